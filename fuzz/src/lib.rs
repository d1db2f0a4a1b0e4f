//! What the fuzz targets share.

use arrow_select::concat::concat_batches;
use lakeql_read::arrow_array::RecordBatch;
use lakeql_read::{ChunkSize, ReadError, ReadOptions, Reader, Source};

/// Checks that a file gives the same table whole and in small chunks, or is refused both ways.
/// The last byte of `data` is the chunk size.
pub fn check_decoder(name: &str, data: &[u8], options: &ReadOptions) {
    let Some((&batch_bytes, content)) = data.split_last() else { return };
    let small = ChunkSize { batch_bytes: batch_bytes.into(), ..ChunkSize::default() };
    let read = |size| read(Source::bytes(name, content.to_vec()), options, size);
    match (read(ChunkSize::default()), read(small)) {
        (Ok(whole), Ok(cut)) => assert_eq!(whole, cut),
        (Err(_), Err(_)) => {}
        (whole, cut) => panic!("whole: {whole:?}\nin chunks: {cut:?}"),
    }
}

fn read(
    source: Source,
    options: &ReadOptions,
    size: ChunkSize,
) -> Result<Option<RecordBatch>, ReadError> {
    let batches = Reader::open(vec![source], options.clone())?.read_in_chunks(size)?;
    Ok(batches.first().map(|first| concat_batches(first.schema_ref(), &batches).unwrap()))
}
