//! What the fuzz targets share.

use std::io::{Cursor, Read};

use arrow_select::concat::concat_batches;
use lakeql_read::arrow_array::RecordBatch;
use lakeql_read::{ChunkSize, LiveStream, Piece, ReadError, ReadOptions, Reader, Source};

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
    read_live(name, content, batch_bytes.into(), options);
}

/// Reads it as an open stream whose first `early` bytes arrive alone. That settles its layout from
/// fewer records than a file's, so the only check is that nothing panics.
fn read_live(name: &str, content: &[u8], early: usize, options: &ReadOptions) {
    let (first, rest) = content.split_at(early.min(content.len()));
    let bytes = Cursor::new(first.to_vec()).chain(Cursor::new(rest.to_vec()));
    let Ok(stream) = LiveStream::open(Source::stream(name, bytes), options) else { return };
    let pieces = stream.map_while(|piece| match piece {
        Ok(Piece::Text(piece)) => Some(piece),
        _ => None,
    });
    _ = read(Source::pieces(pieces.collect()), options, ChunkSize::default());
}

fn read(
    source: Source,
    options: &ReadOptions,
    size: ChunkSize,
) -> Result<Option<RecordBatch>, ReadError> {
    let batches = Reader::open(vec![source], options.clone())?.read_in_chunks(size)?;
    Ok(batches.first().map(|first| concat_batches(first.schema_ref(), &batches).unwrap()))
}
