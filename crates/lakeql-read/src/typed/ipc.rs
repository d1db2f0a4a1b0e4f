//! Opens Arrow's file and stream formats.

use std::io::{BufRead, BufReader};
use std::iter;
use std::sync::Arc;

use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::{ArrowError, SchemaRef};

use super::range_index::RangeIndex;
use crate::source::Batches;
use crate::source::opened::Opened;
use crate::source::stored::{ByteStream, Stored};

pub(super) fn open(opened: Opened) -> Result<(SchemaRef, Batches), ArrowError> {
    match opened.start.starts_with(b"ARROW1") {
        true => open_file(&opened.into_stored()?),
        false => open_stream(opened.bytes),
    }
}

fn open_file(file: &Stored) -> Result<(SchemaRef, Batches), ArrowError> {
    let read = |columns| FileReader::try_new_buffered(file.reader(0), columns);
    let rows =
        || read(Some(Vec::new())).ok()?.map(|batch| Some(batch.ok()?.num_rows() as i64)).sum();
    let reader = read(None)?;
    let schema = reader.schema();
    Ok(match RangeIndex::of(schema.metadata().get(RangeIndex::KEY), &schema, rows) {
        Some(index) => (
            Arc::new(
                index.before(&schema).as_ref().clone().with_metadata(schema.metadata().clone()),
            ),
            index.add_to(Box::new(reader), 0),
        ),
        None => (schema, Box::new(reader)),
    })
}

pub(crate) fn open_stream(bytes: ByteStream) -> Result<(SchemaRef, Batches), ArrowError> {
    const FOLLOWED: &str = "more bytes follow the stream's end; give each stream as its own input";
    let mut reader = StreamReader::try_new(BufReader::new(bytes), None)?;
    let schema = reader.schema();
    let batches = iter::from_fn(move || {
        reader.next().or_else(|| match reader.get_mut().fill_buf() {
            Ok([]) => None,
            Ok(_) => Some(Err(ArrowError::IpcError(FOLLOWED.into()))),
            Err(error) => Some(Err(error.into())),
        })
    });
    Ok((schema, Box::new(batches.fuse())))
}
