use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arrow_array::{ArrayRef, RecordBatch};
use arrow_select::concat::concat_batches;
use bytes::Bytes;
use lakeql_parquet::{Chunk, ChunkSize, Error, FileId, Input, Output, Resources, Rows, Sink};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader, ParquetMetaDataWriter};

/// A batch in chunks of `chunk_rows`.
pub(crate) struct Slices<'a> {
    batch: &'a RecordBatch,
    partitions: &'a [u32],
    chunk_rows: usize,
    next: AtomicUsize,
}

impl Input for Slices<'_> {
    type Error = Error;
    type Worker = ();
    type Payload = ();

    fn worker(&self) {}

    fn read(&self, (): &mut (), _: ChunkSize, rows: &mut Rows<'_>) -> Option<Chunk<Self>> {
        let number = self.next.fetch_add(1, Relaxed);
        let partitions = self.partitions.chunks(self.chunk_rows).nth(number)?;
        let slice = self.batch.slice(number * self.chunk_rows, partitions.len());
        Some(Chunk { number: number as u64, payload: rows.push(0, slice.columns(), partitions) })
    }
}

#[derive(Default)]
pub(crate) struct Files(pub(crate) Mutex<BTreeMap<FileId, Bytes>>);

impl Sink for Files {
    type Error = Error;
    type Stream = (FileId, Vec<u8>);

    fn open(&self, id: FileId) -> Result<Self::Stream, Error> {
        Ok((id, Vec::new()))
    }

    fn append(&self, (_, file): &mut Self::Stream, part: Bytes) -> Result<(), Error> {
        file.extend_from_slice(&part);
        Ok(())
    }

    fn finish(&self, (id, file): Self::Stream, given: &ParquetMetaData) -> Result<(), Error> {
        let file = Bytes::from(file);
        let written = footer(&file);
        assert_eq!(given.file_metadata().num_rows(), written.file_metadata().num_rows());
        assert_eq!(given.file_metadata().column_orders(), written.file_metadata().column_orders());
        assert_ends_as_the_parquet_crate_would(&file, given);
        assert!(self.0.lock().unwrap().insert(id, file).is_none());
        Ok(())
    }
}

/// Byte for byte, except that the crate declares the total order for floats.
fn assert_ends_as_the_parquet_crate_would(file: &[u8], footer: &ParquetMetaData) {
    let mut expected = Vec::new();
    ParquetMetaDataWriter::new(&mut expected, footer).finish().unwrap();
    // Each order takes three bytes. After them come a stop byte, the length and the magic number.
    let orders = expected.iter_mut().rev().skip(9 + 2).step_by(3);
    for kind in orders.take(footer.file_metadata().schema_descr().num_columns()) {
        *kind = 0x1c;
    }
    assert!(file.ends_with(&expected));
}

pub(crate) fn write(
    output: Output,
    resources: Resources,
    batch: &RecordBatch,
    partitions: &[u32],
    chunk_rows: usize,
) -> Result<BTreeMap<FileId, Bytes>, Error> {
    let (input, sink) =
        (Slices { batch, partitions, chunk_rows, next: 0.into() }, Files::default());
    lakeql_parquet::write(&[output], resources, &input, &sink, || Ok(()))?;
    Ok(sink.0.into_inner().unwrap())
}

/// The file of a batch that has one partition.
pub(crate) fn file_of(batch: &RecordBatch, adjust: impl FnOnce(&mut Output)) -> Bytes {
    let mut output = Output::new(batch.schema());
    adjust(&mut output);
    let files = write(output, Resources::default(), batch, &vec![0; batch.num_rows()], 7001);
    let [file] = Vec::from_iter(files.unwrap().into_values()).try_into().unwrap();
    file
}

/// Nullable columns named `c0`, `c1` and so on.
pub(crate) fn batch_of(columns: impl IntoIterator<Item = ArrayRef>) -> RecordBatch {
    let named = columns.into_iter().enumerate().map(|(n, array)| (format!("c{n}"), array, true));
    RecordBatch::try_from_iter_with_nullable(named).unwrap()
}

pub(crate) fn footer(file: &Bytes) -> ParquetMetaData {
    ParquetMetaDataReader::new().parse_and_finish(file).unwrap()
}

pub(crate) fn read(file: &Bytes) -> RecordBatch {
    let builder = ParquetRecordBatchReaderBuilder::try_new(file.clone()).unwrap();
    let schema = builder.schema().clone();
    let batches: Vec<_> =
        builder.with_batch_size(1 << 16).build().unwrap().map(Result::unwrap).collect();
    concat_batches(&schema, &batches).unwrap()
}

/// Bits that look random.
pub(crate) fn noise(seed: u64) -> u64 {
    let mix = |bits: u64| (bits ^ bits >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    mix(mix(mix(seed + 1))).rotate_left(17)
}
