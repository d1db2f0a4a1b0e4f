use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use arrow_array::{ArrayRef, Int64Array, RecordBatch};
use arrow_ipc::writer::FileWriter;
use arrow_select::concat::concat_batches;
use bytes::Bytes;
use lakeql_read::{ChunkSize, RangeRead, ReadError, Reader, Source};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;

use crate::{chunks_of, open_all, table};

#[derive(Default)]
struct Object {
    bytes: Bytes,
    hints: Mutex<Vec<Range<u64>>>,
    reads: Mutex<Vec<Range<u64>>>,
    fails_from: Option<u64>,
}

impl RangeRead for Object {
    fn read(&self, range: Range<u64>) -> io::Result<Bytes> {
        if self.fails_from == Some(range.start) {
            return Err(io::ErrorKind::TimedOut.into());
        }
        self.reads.lock().unwrap().push(range.clone());
        Ok(self.bytes.slice(range.start as usize..range.end as usize))
    }

    fn prefetch(&self, range: Range<u64>) {
        self.hints.lock().unwrap().push(range);
    }
}

impl Object {
    fn of(bytes: impl Into<Bytes>) -> Arc<Self> {
        Arc::new(Self { bytes: bytes.into(), ..Self::default() })
    }

    fn source(self: &Arc<Self>, name: &str) -> Source {
        Source::ranged(name, self.bytes.len() as u64, self.clone())
    }

    /// The number of requests and of bytes. Checks that no hint was in vain.
    fn cost(&self) -> (usize, usize) {
        let reads = self.reads.lock().unwrap();
        assert!(self.hints.lock().unwrap().iter().all(|hint| reads.contains(hint)));
        (reads.len(), reads.iter().map(|range| (range.end - range.start) as usize).sum())
    }
}

fn numbers(rows: i64) -> RecordBatch {
    let column =
        |step| Arc::new(Int64Array::from_iter_values((0..rows).map(|n| n * step))) as ArrayRef;
    RecordBatch::try_from_iter_with_nullable([
        ("a", column(1), true),
        ("b", column(2), true),
        ("c", column(3), true),
    ])
    .unwrap()
}

fn parquet(batch: &RecordBatch, group_rows: usize) -> Vec<u8> {
    let properties = WriterProperties::builder()
        .set_dictionary_enabled(false)
        .set_max_row_group_row_count(Some(group_rows));
    let mut writer =
        ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build())).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap()
}

fn whole(source: Source, size: ChunkSize) -> RecordBatch {
    let batches = open_all(vec![source]).unwrap().read_in_chunks(size).unwrap();
    concat_batches(batches[0].schema_ref(), &batches).unwrap()
}

#[test]
fn text_is_fetched_once() {
    let rows: String = (0..250_000).map(|n| format!("{n},{},{}\n", 2 * n, 3 * n)).collect();
    let object = Object::of(format!("a,b,c\n{rows}"));
    assert_eq!(whole(object.source("a.csv"), ChunkSize::default()), numbers(250_000));
    assert_eq!(object.cost(), (3, object.bytes.len()));
}

#[test]
fn small_objects_are_hinted_together_and_take_one_request_each() {
    let objects = [Object::of("a\n7\n"), Object::of(parquet(&numbers(2), 1)), Object::of("")];
    let sources =
        objects.iter().zip(["a.csv", "b.parquet", "c.csv"]).map(|(o, name)| o.source(name));
    let reader = open_all(sources.collect());
    assert_eq!(objects[1].hints.lock().unwrap().len(), 1);
    let scan = reader.as_ref().unwrap().clone().scan();
    scan.survey(1, &|| false).unwrap();
    assert_eq!(objects.each_ref().map(|object| object.cost().0), [1, 1, 0]);
    assert_eq!(table(reader), "a:bigint b:bigint c:bigint / 7|∅|∅ / 0|0|0 / 1|2|3");
}

#[test]
fn parquet_is_fetched_once_whether_its_row_groups_are_held_or_streamed() {
    for (rows, group_rows) in [(300_000, 100_000), (1_500_000, 1_500_000)] {
        let batch = numbers(rows);
        let object = Object::of(parquet(&batch, group_rows));
        assert_eq!(whole(object.source("a.parquet"), chunks_of(256 << 10)), batch);
        assert!(object.cost().1 <= object.bytes.len() + (256 << 10));
    }
}

#[test]
fn columns_that_are_not_kept_are_not_fetched() {
    let object = Object::of(parquet(&numbers(300_000), 100_000));
    let mut reader = open_all(vec![object.source("a.parquet")]).unwrap();
    reader.keep_columns(&["b".into()]);
    let batches = reader.read_all().unwrap();
    assert_eq!(
        concat_batches(batches[0].schema_ref(), &batches).unwrap(),
        numbers(300_000).project(&[1]).unwrap()
    );
    assert!(matches!(object.cost(), (4, bytes) if bytes < object.bytes.len() / 2));
}

#[test]
fn an_arrow_file_is_read_in_place() {
    let batch = numbers(300_000);
    let mut writer = FileWriter::try_new(Vec::new(), batch.schema_ref()).unwrap();
    writer.write(&batch).unwrap();
    let object = Object::of(writer.into_inner().unwrap());
    assert_eq!(whole(object.source("a.arrow"), ChunkSize::default()), batch);
}

#[test]
fn a_failed_request_keeps_its_cause() {
    let bytes = parquet(&numbers(300_000), 100_000).into();
    let object = Arc::new(Object { bytes, fails_from: Some(4), ..Object::default() });
    let error = open_all(vec![object.source("a.parquet")]).unwrap().read_all().unwrap_err();
    assert!(
        matches!(error, ReadError::Io { source, .. } if source.kind() == io::ErrorKind::TimedOut)
    );
}

#[test]
fn a_source_that_is_copied_and_kept_is_fetched_once() {
    let text = format!("n\n{}", "1234567\n".repeat(400_000));
    for (keep_up_to, times) in [(u64::MAX, 1), (0, 2)] {
        let (object, mut copy) = (Object::of(text.clone()), Vec::new());
        let source = object.source("in.csv");
        source.copy_stored_bytes(&mut copy, keep_up_to).unwrap();
        assert_eq!(copy, text.as_bytes());

        let batches = Reader::open(vec![source], Default::default()).unwrap().read_all().unwrap();
        assert_eq!(batches.iter().map(RecordBatch::num_rows).sum::<usize>(), 400_000);
        let reads = object.reads.lock().unwrap();
        assert_eq!(
            reads.iter().map(|range| range.end - range.start).sum::<u64>(),
            times * text.len() as u64
        );
    }
}
