//! Tests of the public API. Property tests read `PROPTEST_CASES` and `PROPTEST_RNG_SEED`.

mod apis;
mod csv;
mod databases;
mod engines;
mod inference;
mod json;
mod limits;
mod live;
mod order;
mod ranged;
mod schema;
mod soup;
mod sources;
mod spreadsheets;
mod typed;

use arrow_array::{Array, RecordBatch};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use lakeql_read::{ChunkSize, ReadError, ReadOptions, Reader, Source, TypeOrigin, type_name};

fn file(name: &str, content: impl AsRef<[u8]>) -> Source {
    Source::bytes(name, content.as_ref().to_vec())
}

fn open(name: &str, content: impl AsRef<[u8]>) -> Result<Reader, ReadError> {
    open_with(name, content, ReadOptions::default())
}

fn options(change: impl FnOnce(&mut ReadOptions)) -> ReadOptions {
    let mut options = ReadOptions::default();
    change(&mut options);
    options
}

fn open_with(
    name: &str,
    content: impl AsRef<[u8]>,
    options: ReadOptions,
) -> Result<Reader, ReadError> {
    Reader::open(vec![file(name, content)], options)
}

fn open_all(sources: Vec<Source>) -> Result<Reader, ReadError> {
    Reader::open(sources, ReadOptions::default())
}

fn pinned(mut reader: Reader, column: &str, type_name: &str) -> Reader {
    reader.set_type(&[column.to_owned()], type_name.parse().unwrap(), TypeOrigin::User);
    reader
}

fn chunks_of(batch_bytes: usize) -> ChunkSize {
    ChunkSize { batch_bytes, max_bytes: 4 * batch_bytes }
}

/// Each value as text, with `∅` for null.
fn rows(batches: &[RecordBatch]) -> Vec<Vec<String>> {
    let options = FormatOptions::new().with_null("∅");
    let text = |array: &dyn Array, row| {
        ArrayFormatter::try_new(array, &options).unwrap().value(row).to_string()
    };
    let all = batches.iter().flat_map(|batch| (0..batch.num_rows()).map(move |row| (batch, row)));
    all.map(|(batch, row)| batch.columns().iter().map(|array| text(array, row)).collect()).collect()
}

/// The columns, as in `id:bigint city:string`.
fn columns(batches: &[RecordBatch]) -> String {
    let fields = batches.first().into_iter().flat_map(|batch| batch.schema_ref().fields().iter());
    let named = fields.map(|field| match field.data_type() {
        arrow_schema::DataType::Dictionary(..) => format!("{}:string", field.name()),
        other => format!("{}:{}", field.name(), type_name(other)),
    });
    named.collect::<Vec<_>>().join(" ")
}

/// The table as in `id:bigint city:string / 1|Köln / 2|Oslo`, or the error's message.
/// Checks that the size of the chunks makes no difference.
#[track_caller]
fn table(reader: Result<Reader, ReadError>) -> String {
    let reader = match reader {
        Ok(reader) => reader,
        Err(error) => return error.to_string(),
    };
    let [whole, cut @ ..] = [1 << 20, 1, 7, 64].map(|size| {
        let batches = reader.clone().read_in_chunks(chunks_of(size)).map_err(|e| e.to_string())?;
        let lines = rows(&batches).into_iter().map(|row| format!(" / {}", row.join("|")));
        Ok(columns(&batches) + &lines.collect::<String>())
    });
    for cut in cut {
        assert_eq!(cut.as_ref().ok(), whole.as_ref().ok(), "{cut:?}");
    }
    whole.unwrap_or_else(|message| message)
}

/// Each of `words` is in the error's message or in the debug form of its remedies.
#[track_caller]
fn assert_refused(reader: Result<Reader, ReadError>, words: &[&str]) {
    let error = reader.and_then(Reader::read_all).map(drop).unwrap_err();
    let message = format!("{error} {:?}", error.remedies());
    assert!(words.iter().all(|word| message.contains(word)), "{message}");
}

/// The number of good records, and the line and raw text of each faulty one.
fn rejects(reader: Reader, size: usize) -> (usize, Vec<(u64, String)>) {
    let scan = reader.scan().survey(1, &|| false).unwrap().scan();
    let (mut good, mut faulty) = (0, Vec::new());
    while let Some(mut chunk) = scan.next_chunk(chunks_of(size)) {
        while let Some(batch) = chunk.next_batch().unwrap() {
            good += batch.records.num_rows() - batch.faults.len();
            let rows = batch.faults.iter().map(|fault| fault.row);
            faulty.extend(rows.map(|row| (chunk.position(row).line, chunk.raw_record(row))));
        }
    }
    (good, faulty)
}

/// What the reader has to say after the whole input.
fn notes(reader: Result<Reader, ReadError>) -> String {
    let notes = reader.unwrap().scan().survey(2, &|| false).unwrap().notes();
    notes.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n")
}
