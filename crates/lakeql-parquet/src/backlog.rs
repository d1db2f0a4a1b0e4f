//! Packed rows that wait, in memory or spilled, to become a row group.

use std::collections::VecDeque;
use std::ops::Range;

use crate::error::Result;
use crate::pack::Piece;
use crate::spill::{Extent, Spill};

/// The allocator's rounding, and the entry in the list.
const PIECE_OVERHEAD: usize = 48;

/// The rows of one future row group.
#[derive(Default)]
pub(crate) struct Backlog {
    pub(crate) rows: usize,
    /// The first piece's rows that belong to the row group before.
    skipped: usize,
    /// The memory that it takes to encode them.
    pub(crate) weight: usize,
    /// The last spilled run of pieces. Each run names the one before, so that memory does not grow
    /// with the number of spills.
    spilled: Extent,
    pieces: Vec<Vec<u8>>,
    /// The memory that counts against the budget.
    pub(crate) held: usize,
}

/// A backlog's pieces, all in memory.
pub(crate) struct Loaded {
    /// Those of the pieces' rows that belong to the row group.
    pub(crate) rows: Range<usize>,
    runs: Vec<Vec<u8>>,
    pieces: Vec<Vec<u8>>,
}

/// A spilled run is the extent of the run before, the number of pieces, their lengths, the pieces.
const RUN_HEADER_WORDS: usize = 3;

fn word(run: &[u8], index: usize) -> u64 {
    u64::from_le_bytes(run.as_chunks().0[index])
}

impl Backlog {
    /// Returns the memory that the piece takes. Only the first and the last piece may be added for
    /// a part of their `rows`.
    pub(crate) fn add(&mut self, piece: Piece, rows: Range<usize>, weight: usize) -> usize {
        let held = piece.bytes.capacity() + piece.bytes.capacity() / 16 + PIECE_OVERHEAD;
        self.skipped += rows.start;
        self.rows += rows.len();
        self.weight += weight;
        self.held += held;
        self.pieces.push(piece.bytes);
        held
    }

    pub(crate) fn spill(&mut self, spill: &Spill) -> Result<()> {
        if self.held > 0 {
            let pieces = std::mem::take(&mut self.pieces);
            let lengths = pieces.iter().map(|piece| piece.len() as u64);
            let words = [self.spilled.offset, self.spilled.length, pieces.len() as u64]
                .into_iter()
                .chain(lengths);
            let header: Vec<u8> = words.flat_map(u64::to_le_bytes).collect();
            self.spilled = spill.write([&header].into_iter().chain(&pieces).map(Vec::as_slice))?;
            self.held = 0;
        }
        Ok(())
    }

    pub(crate) fn load(self, spill: &Spill) -> Result<Loaded> {
        let (mut runs, mut extent) = (Vec::new(), self.spilled);
        while extent.length > 0 {
            let run = spill.read(extent)?;
            extent = Extent { offset: word(&run, 0), length: word(&run, 1) };
            runs.push(run);
        }
        runs.reverse();
        Ok(Loaded { rows: self.skipped..self.skipped + self.rows, runs, pieces: self.pieces })
    }
}

impl Loaded {
    pub(crate) fn pieces(&self) -> Vec<&[u8]> {
        let mut pieces = Vec::new();
        for run in &self.runs {
            let count = word(run, 2) as usize;
            let mut start = 8 * (RUN_HEADER_WORDS + count);
            for length in (0..count).map(|index| word(run, RUN_HEADER_WORDS + index) as usize) {
                pieces.push(&run[start..start + length]);
                start += length;
            }
        }
        pieces.extend(self.pieces.iter().map(Vec::as_slice));
        pieces
    }
}

/// Most partitions have one backlog and one group, and spare room adds up over 100,000 of them.
pub(crate) fn push_exact<T>(queue: &mut VecDeque<T>, item: T) {
    if queue.is_empty() {
        queue.reserve_exact(1);
    }
    queue.push_back(item);
}
