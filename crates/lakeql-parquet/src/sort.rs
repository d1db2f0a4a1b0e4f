//! Sorts a partition: in memory if it is one row group, or else by merging sorted runs.

use std::collections::VecDeque;

use arrow_array::{Array, ArrayRef, UInt32Array, new_empty_array};
use arrow_row::{RowConverter, Rows, SortField};
use arrow_schema::{FieldRef, SortOptions};
use arrow_select::interleave::interleave;

use crate::backlog::{Backlog, Loaded};
use crate::error::{Error, Result};
use crate::output::Output;
use crate::pack::{Packer, Piece, Selection};
use crate::spill::{Extent, Spill};
use crate::unpack::{Text, Unpacker};
use crate::vocabulary::Vocabulary;

/// The runs to merge at once. One piece of each is in memory.
const FAN_IN: usize = 64;
/// What an Arrow array takes besides its values.
const BYTES_PER_ARRAY: usize = 256;

/// The spilled pieces of some sorted rows.
#[derive(Default)]
struct Run {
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

pub(crate) struct Sorter<'a> {
    output: &'a Output,
    vocabularies: &'a [Vocabulary],
    converter: RowConverter,
    /// The memory that an unpacked piece takes, however few rows it has.
    overhead: usize,
}

/// The current piece of a run.
struct Front {
    columns: Vec<ArrayRef>,
    keys: Rows,
    row: usize,
    /// The average size of its rows.
    row_bytes: usize,
}

impl<'a> Sorter<'a> {
    pub(crate) fn new(output: &'a Output, vocabularies: &'a [Vocabulary]) -> Result<Self> {
        let ascending = SortOptions { descending: false, nulls_first: false };
        let key = |&column: &usize| {
            SortField::new_with_options(output.schema.field(column).data_type().clone(), ascending)
        };
        let converter = RowConverter::new(output.sort_by.iter().map(key).collect())?;
        let overhead = BYTES_PER_ARRAY * output.schema.fields().len();
        Ok(Self { output, vocabularies, converter, overhead })
    }

    /// The sort columns always have their text as strings, and the others as `text` says.
    fn unpack(&self, pieces: Vec<&[u8]>, text: Text) -> Result<Vec<ArrayRef>> {
        let mut unpacker = Unpacker::new(pieces, self.vocabularies);
        let column = |(place, field): (usize, &FieldRef)| {
            let text = if self.output.sort_by.contains(&place) { Text::Strings } else { text };
            Ok(unpacker.next_column(field.data_type(), text)?)
        };
        self.output.schema.fields().iter().enumerate().map(column).collect()
    }

    fn keys(&self, columns: &[ArrayRef]) -> Result<Rows> {
        let keys: Vec<_> =
            self.output.sort_by.iter().map(|&place| columns[place].clone()).collect();
        Ok(self.converter.convert_columns(&keys)?)
    }

    /// The columns as they are, and the order of their rows. Equal rows keep their input order.
    pub(crate) fn order(
        &self,
        backlog: &Loaded,
        text: Text,
    ) -> Result<(Vec<ArrayRef>, UInt32Array)> {
        let columns = self.unpack(backlog.pieces(), text)?;
        if backlog.rows.len() == 1 {
            return Ok((columns, vec![backlog.rows.start as u32].into()));
        }
        let keys = self.keys(&columns)?;
        // The start of a key, as a number, decides most comparisons without a look at the key.
        let entry = |row: usize| {
            let start = keys.row(row).data().iter().chain(&[0; 12]).take(12);
            start.fold(0, |start, &byte| start << 8 | u128::from(byte)) << 32 | row as u128
        };
        let mut entries: Vec<u128> = backlog.rows.clone().map(entry).collect();
        entries.sort_unstable();
        for ties in entries.chunk_by_mut(|a, b| a >> 32 == b >> 32) {
            ties.sort_by_key(|&entry| keys.row(entry as u32 as usize));
        }
        Ok((columns, UInt32Array::from_iter_values(entries.into_iter().map(|entry| entry as u32))))
    }

    /// Passes all the rows of `backlogs` to `sink`, in order. A merge holds about `memory` bytes.
    pub(crate) fn sort<E: From<Error>>(
        &self,
        backlogs: Vec<Backlog>,
        memory: usize,
        spill: &Spill,
        sink: &mut dyn FnMut(Piece) -> Result<(), E>,
    ) -> Result<(), E> {
        // Where there are very many columns, fewer runs are merged at once, in larger pieces.
        let fan_in = (memory / (2 * self.overhead).max(1)).clamp(2, FAN_IN).min(backlogs.len());
        let piece_bytes = (memory / fan_in).saturating_sub(self.overhead).max(self.overhead);
        let mut packer = Packer::new(self.vocabularies);
        let mut runs = Vec::new();
        for backlog in backlogs {
            let piece_rows = (backlog.rows * piece_bytes / backlog.weight.max(1))
                .clamp(1, self.max_piece_rows());
            let (columns, order) = self.order(&backlog.load(spill)?, Text::Strings)?;
            let bounds = (0..order.len()).step_by(piece_rows).chain([order.len()]).collect();
            let pieces = packer.pack(&columns, &Selection::new(order.values().to_vec(), bounds));
            let mut run = Run::default();
            pieces.iter().try_for_each(|piece| run.add(piece, spill))?;
            runs.push(run);
        }
        loop {
            let mut merged = Vec::new();
            while !runs.is_empty() {
                let some: Vec<Run> = runs.drain(..self.mergeable(&runs, memory)).collect();
                if runs.is_empty() && merged.is_empty() {
                    return self.merge(some, piece_bytes, spill, sink);
                }
                let mut run = Run::default();
                self.merge(some, piece_bytes, spill, &mut |piece| run.add(&piece, spill))?;
                merged.push(run);
            }
            runs = merged;
        }
    }

    fn max_piece_rows(&self) -> usize {
        const FITS_IN_CACHE: usize = 4096;
        self.output.options.row_group_size.unwrap_or(usize::MAX).min(FITS_IN_CACHE)
    }

    /// How many of the first runs can be merged at once. Two can, whatever they take.
    fn mergeable(&self, runs: &[Run], memory: usize) -> usize {
        let mut bytes = 0;
        let fits = |run: &&Run| {
            bytes += run.largest_piece + self.overhead;
            // Pieces are cut by estimate, so they get some slack.
            bytes <= 2 * memory
        };
        runs.iter().take_while(fits).count().max(2).min(runs.len())
    }

    fn merge<E: From<Error>>(
        &self,
        mut runs: Vec<Run>,
        piece_bytes: usize,
        spill: &Spill,
        sink: &mut dyn FnMut(Piece) -> Result<(), E>,
    ) -> Result<(), E> {
        let next_front = |run: &mut Run| -> Result<Option<Front>> {
            let Some((extent, bytes)) = run.pieces.pop_front() else { return Ok(None) };
            let columns = self.unpack(vec![&spill.read(extent)?], Text::Strings)?;
            let keys = self.keys(&columns)?;
            Ok(Some(Front { row_bytes: bytes / keys.num_rows(), columns, keys, row: 0 }))
        };
        let mut fronts: Vec<Front> = runs
            .iter_mut()
            .filter_map(|run| next_front(run).transpose())
            .collect::<Result<_, _>>()?;
        // The runs that have rows left, with the one whose row is next at the end. The earlier run
        // wins a tie, which keeps the sort stable.
        let mut queue = Vec::new();
        let enqueue = |queue: &mut Vec<usize>, fronts: &[Front], run: usize| {
            let key = |run: usize| (fronts[run].keys.row(fronts[run].row), run);
            queue.insert(queue.partition_point(|&other| key(other) > key(run)), run);
        };
        (0..fronts.len()).for_each(|run| enqueue(&mut queue, &fronts, run));
        let mut packer = Packer::new(self.vocabularies);
        let (mut picked, mut picked_bytes) = (Vec::new(), 0);
        while let Some(run) = queue.pop() {
            let front = &mut fronts[run];
            picked.push((run, front.row));
            picked_bytes += front.row_bytes;
            front.row += 1;
            let is_spent = front.row == front.keys.num_rows();
            if is_spent || picked_bytes >= piece_bytes || picked.len() == self.max_piece_rows() {
                let pieces =
                    packer.pack(&gather(&fronts, &picked)?, &Selection::first(picked.len()));
                pieces.into_iter().try_for_each(&mut *sink)?;
                picked.clear();
                picked_bytes = 0;
            }
            if is_spent {
                self.release(&mut fronts[run]);
                let Some(front) = next_front(&mut runs[run])? else { continue };
                fronts[run] = front;
            }
            enqueue(&mut queue, &fronts, run);
        }
        Ok(())
    }

    /// Frees the rows of a front that is spent.
    fn release(&self, front: &mut Front) {
        front.keys = self.converter.empty_rows(0, 0);
        front.columns.iter_mut().for_each(|column| *column = new_empty_array(column.data_type()));
    }
}

fn gather(fronts: &[Front], picked: &[(usize, usize)]) -> Result<Vec<ArrayRef>> {
    let column = |index: usize| {
        let arrays: Vec<&dyn Array> =
            fronts.iter().map(|front| front.columns[index].as_ref()).collect();
        Ok(interleave(&arrays, picked)?)
    };
    (0..fronts[0].columns.len()).map(column).collect()
}
