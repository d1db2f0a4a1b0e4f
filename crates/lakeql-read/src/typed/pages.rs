//! Serves the Parquet decoder's reads. Those of a remote file are gathered into few requests.

use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use bytes::{Buf, Bytes};
use parquet::errors::Result;
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::reader::{ChunkReader, Length};

use crate::lock::lock;
use crate::source::ranged::{BLOCK_BYTES, Ranged};
use crate::source::stored::Stored;

/// A gap of this size costs less to fetch than a request of its own does.
const MAX_GAP_BYTES: u64 = 256 << 10;
const MIN_PIECE_BYTES: u64 = 64 << 10;

#[derive(Clone)]
pub(super) struct Pages {
    stored: Stored,
    /// The planned requests, in order. Only a remote file has any.
    pieces: Arc<[Piece]>,
    /// Whether each column is read once from start to end, so that only a window on it is held.
    pub(super) is_streamed: bool,
}

struct Piece {
    range: Range<u64>,
    /// Whether it continues the piece before it.
    continues: bool,
    bytes: Mutex<Option<Bytes>>,
}

impl Pages {
    /// For the footer.
    pub(super) fn unplanned(stored: &Stored) -> Self {
        Self { stored: stored.clone(), pieces: Arc::new([]), is_streamed: false }
    }

    /// For readers that share some columns of a row group. Each byte is fetched once and then held.
    pub(super) fn held(stored: &Stored, group: &RowGroupMetaData, leaves: &[usize]) -> Self {
        let mut runs: Vec<Range<u64>> = Vec::new();
        for chunk in column_chunks(stored, group, leaves) {
            match runs.last_mut() {
                Some(run) if chunk.start <= run.end + MAX_GAP_BYTES => {
                    run.end = run.end.max(chunk.end);
                }
                _ => runs.push(chunk),
            }
        }
        Self { pieces: cut(runs, BLOCK_BYTES), ..Self::unplanned(stored) }
    }

    /// For one reader, which holds about `max_bytes` at a time.
    pub(super) fn streamed(
        stored: &Stored,
        group: &RowGroupMetaData,
        leaves: &[usize],
        max_bytes: usize,
    ) -> Self {
        let piece_bytes = (max_bytes / (2 * leaves.len().max(1))) as u64;
        let pieces = cut(
            column_chunks(stored, group, leaves),
            piece_bytes.clamp(MIN_PIECE_BYTES, BLOCK_BYTES),
        );
        Self { stored: stored.clone(), pieces, is_streamed: true }
    }

    /// Hints at the pieces that are needed first, up to `max_bytes`. Returns their length.
    pub(super) fn hint(&self, max_bytes: u64) -> u64 {
        let Stored::Ranged(ranged) = &self.stored else { return 0 };
        let mut hinted = 0;
        for piece in self.pieces.iter().filter(|piece| !(self.is_streamed && piece.continues)) {
            if hinted >= max_bytes {
                break;
            }
            ranged.hint(piece.range.clone());
            hinted += piece.range.end - piece.range.start;
        }
        hinted
    }

    /// Some bytes from `position` on.
    fn fetch(&self, ranged: &Ranged, position: u64) -> io::Result<Bytes> {
        let index = self.pieces.partition_point(|piece| piece.range.end <= position);
        let Some(piece) = self.pieces.get(index).filter(|piece| piece.range.start <= position)
        else {
            return ranged.fetch(position..ranged.size.min(position + MIN_PIECE_BYTES));
        };
        let mut held = lock(&piece.bytes);
        let bytes = match &*held {
            Some(bytes) => bytes,
            None => {
                if self.is_streamed {
                    self.move_window(ranged, index);
                }
                held.insert(ranged.fetch(piece.range.clone())?)
            }
        };
        Ok(bytes.slice((position - piece.range.start) as usize..))
    }

    fn move_window(&self, ranged: &Ranged, index: usize) {
        if self.pieces[index].continues {
            *lock(&self.pieces[index - 1].bytes) = None;
        }
        if let Some(next) = self.pieces.get(index + 1).filter(|next| next.continues) {
            ranged.hint(next.range.clone());
        }
    }

    /// Takes over what is fetched already, since the source lets go of it when the scan moves on.
    pub(super) fn with_kept_bytes(self) -> Self {
        if let Stored::Ranged(ranged) = &self.stored {
            self.pieces.iter().for_each(|piece| *lock(&piece.bytes) = ranged.kept(&piece.range));
        }
        self
    }
}

/// Where those columns lie in a remote file, in order.
fn column_chunks(stored: &Stored, group: &RowGroupMetaData, leaves: &[usize]) -> Vec<Range<u64>> {
    let Stored::Ranged(ranged) = stored else { return Vec::new() };
    let mut chunks: Vec<_> = leaves
        .iter()
        .map(|&leaf| group.column(leaf).byte_range())
        .map(|(start, length)| start..ranged.size.min(start.saturating_add(length)))
        .filter(|chunk| !chunk.is_empty())
        .collect();
    chunks.sort_by_key(|chunk| chunk.start);
    chunks
}

fn cut(runs: Vec<Range<u64>>, piece_bytes: u64) -> Arc<[Piece]> {
    let pieces = runs.into_iter().flat_map(|run| {
        run.clone().step_by(piece_bytes as usize).map(move |start| Piece {
            range: start..run.end.min(start + piece_bytes),
            continues: start > run.start,
            bytes: Mutex::default(),
        })
    });
    pieces.collect()
}

impl Length for Pages {
    fn len(&self) -> u64 {
        self.stored.size()
    }
}

impl ChunkReader for Pages {
    type T = Box<dyn Read + Send>;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        Ok(match &self.stored {
            Stored::Ranged(ranged) => {
                let (pages, ranged) = (self.clone(), ranged.clone());
                Box::new(PieceReader { pages, ranged, position: start, rest: Bytes::new() })
            }
            // The decoder reads a page's header this way, a byte at a time.
            stored => Box::new(BufReader::with_capacity(1024, stored.reader(start))),
        })
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        let range = start..start.saturating_add(length as u64);
        let ranged = match &self.stored {
            Stored::Ranged(ranged) if !self.pieces.is_empty() && range.end <= ranged.size => ranged,
            stored => return Ok(stored.bytes(range)?),
        };
        let first = self.fetch(ranged, start)?;
        if first.len() >= length {
            return Ok(first.slice(..length));
        }
        let mut bytes = vec![0; length];
        self.get_read(start)?.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}

struct PieceReader {
    pages: Pages,
    ranged: Arc<Ranged>,
    /// Where `rest` ends.
    position: u64,
    rest: Bytes,
}

impl Read for PieceReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.rest.is_empty() {
            self.rest = self.pages.fetch(&self.ranged, self.position)?;
            self.position += self.rest.len() as u64;
        }
        (&mut self.rest).reader().read(buffer)
    }
}
