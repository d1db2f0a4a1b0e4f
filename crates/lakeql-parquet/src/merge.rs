//! Sorts a partition of several backlogs: each becomes a sorted run, and the runs are merged.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{Array, ArrayRef, DictionaryArray, new_empty_array};
use arrow_row::Rows;
use arrow_select::interleave::interleave;

use crate::backlog::Backlog;
use crate::error::{Error, Result};
use crate::pack::{Packer, Piece, Selection};
use crate::rank::{Rank, Tournament};
use crate::sort::Sorter;
use crate::spill::{Extent, Spill};
use crate::unpack::Text;

/// The runs to merge at once. One piece of each is in memory.
const FAN_IN: usize = 64;
/// What an Arrow array takes besides its values.
const BYTES_PER_ARRAY: usize = 256;
/// Pieces of no more rows stay in the cache while they are merged.
const PIECE_ROWS: usize = 4096;

/// The spilled pieces of some sorted rows.
#[derive(Default)]
pub(crate) struct Run {
    /// Each with the memory that it takes when it is unpacked.
    pieces: VecDeque<(Extent, usize)>,
    largest_piece: usize,
}

impl Run {
    fn add(&mut self, piece: &Piece, spill: &Spill) -> Result<()> {
        self.largest_piece = self.largest_piece.max(piece.unpacked_bytes);
        self.pieces.push_back((spill.write([&piece.bytes[..]])?, piece.unpacked_bytes));
        Ok(())
    }
}

/// The current piece of a run.
struct Front {
    columns: Vec<ArrayRef>,
    keys: Rows,
    row: usize,
    /// The average size of its rows.
    row_bytes: usize,
}

pub(crate) struct Merger<'a> {
    sorter: Sorter<'a>,
    spill: &'a Spill,
    /// About what the pieces of one merge may take.
    memory: usize,
    /// What an unpacked piece takes, however few rows it has.
    overhead: usize,
    piece_bytes: usize,
    piece_rows: usize,
}

impl<'a> Merger<'a> {
    pub(crate) fn new(
        sorter: Sorter<'a>,
        run_count: usize,
        memory: usize,
        spill: &'a Spill,
    ) -> Self {
        let overhead = BYTES_PER_ARRAY * sorter.output.schema.fields().len();
        // Where there are very many columns, fewer runs are merged at once, in larger pieces.
        let fan_in = (memory / (2 * overhead)).clamp(2, FAN_IN).min(run_count);
        let piece_bytes = (memory / fan_in).saturating_sub(overhead).max(overhead);
        let piece_rows = sorter.output.options.row_group_size.unwrap_or(PIECE_ROWS).min(PIECE_ROWS);
        Self { sorter, spill, memory, overhead, piece_bytes, piece_rows }
    }

    pub(crate) fn sorted_run(&self, backlog: Backlog) -> Result<Run> {
        let piece_rows = backlog.rows.saturating_mul(self.piece_bytes) / backlog.weight.max(1);
        let (columns, order) = self.sorter.order(&backlog.load(self.spill)?, Text::Packable)?;
        let starts = (0..order.len()).step_by(piece_rows.clamp(1, self.piece_rows));
        let selection =
            Selection::new(order.values().to_vec(), starts.chain([order.len()]).collect());
        let pieces = Packer::new(self.sorter.vocabularies).pack(&columns, &selection);
        let mut run = Run::default();
        pieces.iter().try_for_each(|piece| run.add(piece, self.spill))?;
        Ok(run)
    }

    /// Passes all the rows to `sink`, in order. `check` can stop the work before each merge.
    pub(crate) fn merge_all<E: From<Error>>(
        &self,
        mut runs: Vec<Run>,
        check: impl Fn() -> Result<(), E>,
        sink: &mut dyn FnMut(Piece) -> Result<(), E>,
    ) -> Result<(), E> {
        loop {
            let mut merged = Vec::new();
            while !runs.is_empty() {
                check()?;
                let some: Vec<Run> = runs.drain(..self.mergeable(&runs)).collect();
                if runs.is_empty() && merged.is_empty() {
                    return self.merge(some, sink);
                }
                let mut run = Run::default();
                self.merge(some, &mut |piece| run.add(&piece, self.spill))?;
                merged.push(run);
            }
            runs = merged;
        }
    }

    /// How many of the first runs can be merged at once. Two can, whatever they take.
    fn mergeable(&self, runs: &[Run]) -> usize {
        let mut bytes = 0;
        let fits = |run: &&Run| {
            bytes += run.largest_piece + self.overhead;
            // Pieces are cut by estimate, so they get some slack.
            bytes <= 2 * self.memory
        };
        runs.iter().take_while(fits).count().max(2).min(runs.len())
    }

    fn merge<E: From<Error>>(
        &self,
        mut runs: Vec<Run>,
        sink: &mut dyn FnMut(Piece) -> Result<(), E>,
    ) -> Result<(), E> {
        let fronts = runs.iter_mut().filter_map(|run| self.next_front(run).transpose());
        let mut fronts: Vec<Front> = fronts.collect::<Result<_>>()?;
        let mut tournament = Tournament::new(fronts.len());
        (0..fronts.len()).for_each(|run| enter(run, &fronts, &mut tournament));
        let mut packer = Packer::new(self.sorter.vocabularies);
        let (mut picked, mut picked_bytes) = (Vec::new(), 0);
        while let Some(run) = tournament.winner() {
            let front = &mut fronts[run];
            picked.push((run, front.row));
            picked_bytes += front.row_bytes;
            front.row += 1;
            let is_spent = front.row == front.keys.num_rows();
            if is_spent || picked_bytes >= self.piece_bytes || picked.len() == self.piece_rows {
                let pieces =
                    packer.pack(&gather(&fronts, &picked)?, &Selection::first(picked.len()));
                pieces.into_iter().try_for_each(&mut *sink)?;
                picked.clear();
                picked_bytes = 0;
            }
            if is_spent {
                self.release(&mut fronts[run]);
                if let Some(front) = self.next_front(&mut runs[run])? {
                    fronts[run] = front;
                }
            }
            enter(run, &fronts, &mut tournament);
        }
        Ok(())
    }

    fn next_front(&self, run: &mut Run) -> Result<Option<Front>> {
        let Some((extent, bytes)) = run.pieces.pop_front() else { return Ok(None) };
        let columns = self.sorter.unpack(vec![&self.spill.read(extent)?], Text::Packable)?;
        let keys = self.sorter.keys(&columns)?;
        Ok(Some(Front { row_bytes: bytes / keys.num_rows(), columns, keys, row: 0 }))
    }

    /// Frees the rows of a front that is spent.
    fn release(&self, front: &mut Front) {
        front.keys = self.sorter.converter.empty_rows(0, 0);
        front.columns.iter_mut().for_each(|column| *column = new_empty_array(column.data_type()));
    }
}

/// Enters the next row of a run. The earlier run wins a tie, which keeps the sort stable.
#[inline]
fn enter(run: usize, fronts: &[Front], tournament: &mut Tournament) {
    let key = |run: usize| fronts[run].keys.row(fronts[run].row).data();
    let has_row = fronts[run].row < fronts[run].keys.num_rows();
    let rank = if has_row { Rank::new(key(run), run) } else { Rank::LAST };
    tournament.set(run, rank, |a, b| (key(a), a) < (key(b), b));
}

fn gather(fronts: &[Front], picked: &[(usize, usize)]) -> Result<Vec<ArrayRef>> {
    let column = |index: usize| {
        let arrays: Vec<&dyn Array> =
            fronts.iter().map(|front| front.columns[index].as_ref()).collect();
        let dictionaries: Option<Vec<_>> =
            arrays.iter().map(|array| array.as_any_dictionary_opt()).collect();
        let Some(dictionaries) = dictionaries else { return Ok(interleave(&arrays, picked)?) };
        // The dictionaries are all the column's vocabulary, so their codes can be mixed.
        let codes: Vec<_> = dictionaries.iter().map(|dictionary| dictionary.keys()).collect();
        let words = dictionaries[picked[0].0].values().clone();
        let codes = interleave(&codes, picked)?.as_primitive::<Int32Type>().clone();
        Ok(Arc::new(DictionaryArray::try_new(codes, words)?) as ArrayRef)
    };
    (0..fronts[0].columns.len()).map(column).collect()
}
