//! A stream that stays open, cut into whole records as they arrive.

use std::io::{self, Cursor, Read};

use arrow_array::RecordBatch;

use super::stored::ByteStream;
use super::{Batches, Content, Source, opened};
use crate::error::ReadError;
use crate::json::framing::Objects;
use crate::options::{Format, ReadOptions};
use crate::pending::Pending;
use crate::remedy::Remedy;
use crate::text::piece::TextPiece;
use crate::text::stream::TextStream;
use crate::typed::ipc;

/// The records of a [`Source`] that stays open, without a temporary copy.
///
/// [`next`](Iterator::next) waits only while no whole record has arrived. A CSV header and the
/// numbers of lines carry over from one piece to the next.
pub struct LiveStream {
    name: String,
    records: Records,
}

enum Records {
    Text(Box<TextStream>),
    Batches(Batches),
}

/// Whole records of a [`LiveStream`].
#[derive(Debug)]
pub enum Piece {
    /// JSON or CSV, not yet decoded.
    Text(TextPiece),
    /// Arrow.
    Batch(RecordBatch),
}

impl LiveStream {
    /// Waits for the first records of a source that [is a stream](Source::is_stream).
    pub fn open(source: Source, options: &ReadOptions) -> Result<Self, ReadError> {
        let bytes = match &source.content {
            Content::Stream(spool) => spool.take_unread(),
            _ => None,
        };
        let records = match (bytes, source.open_batches()) {
            (Some(bytes), _) => Records::of(&source, bytes, options)?,
            (None, Some((_, batches))) => Records::Batches(batches),
            (None, None) => return Err(ReadError::format(&source.name, "it is not a stream")),
        };
        Ok(Self { name: source.name, records })
    }
}

impl Records {
    fn of(source: &Source, bytes: ByteStream, options: &ReadOptions) -> Result<Self, ReadError> {
        let name = &source.name;
        let (start, bytes) = plain(bytes).map_err(|error| ReadError::io(name, error))?;
        let stated = options.format.or(source.format.filter(|_| source.has_stated_format));
        let format = stated.or(source.format).map_or_else(|| Format::guess(name, &start), Ok)?;
        let text = match format {
            Format::Parquet => {
                let remedy = Remedy::ChangeInput("send it as Arrow IPC, CSV or JSON");
                let why = "Parquet cannot be read before its end";
                return Err(ReadError::ambiguous(name, why, [remedy]));
            }
            Format::Arrow => {
                let (_, batches) = ipc::open_stream(bytes)
                    .map_err(|error| ReadError::decode(name, "not an Arrow IPC stream", error))?;
                return Ok(Self::Batches(batches));
            }
            Format::Csv | Format::Tsv => {
                TextStream::live_csv(Pending::live(name, bytes, options)?, format, options)?
            }
            Format::Json | Format::Ndjson => {
                // Whether an object is alone, and so may be a page, would depend on its timing.
                let objects = Objects::of(stated.unwrap_or(Format::Ndjson), true);
                TextStream::live_json(Pending::live(name, bytes, options)?, objects, options)?
            }
        };
        Ok(Self::Text(Box::new(text)))
    }
}

impl Iterator for LiveStream {
    type Item = Result<Piece, ReadError>;

    fn next(&mut self) -> Option<Self::Item> {
        let undecodable = |error| ReadError::decode(&self.name, "cannot decode its rows", error);
        Some(match &mut self.records {
            Records::Text(text) => text.next_piece().transpose()?.map(Piece::Text),
            Records::Batches(batches) => batches.next()?.map(Piece::Batch).map_err(undecodable),
        })
    }
}

/// The stream with its compression undone, and a copy of its first bytes.
fn plain(bytes: ByteStream) -> io::Result<(Vec<u8>, ByteStream)> {
    let (start, bytes) = peek(bytes)?;
    match opened::decompressor(&start) {
        Some(decompress) => peek(decompress(bytes)?),
        None => Ok((start, bytes)),
    }
}

/// Waits for enough bytes to tell the format, but not beyond the end of a short first record.
fn peek(mut bytes: ByteStream) -> io::Result<(Vec<u8>, ByteStream)> {
    const LONGEST_MARK: usize = 8;
    let mut start = Vec::new();
    while start.len() < LONGEST_MARK
        && !matches!(start[..], [.., b' '..=b'~', b'\n'] | [b'{', .., b'}'])
        && bytes.by_ref().take(1).read_to_end(&mut start)? > 0
    {}
    Ok((start.clone(), Box::new(Cursor::new(start).chain(bytes))))
}
