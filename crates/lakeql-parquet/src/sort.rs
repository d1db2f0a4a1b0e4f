//! Sorts a partition: in memory if it is one row group, or else by merging sorted runs.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use arrow_array::{Array, ArrayRef, UInt32Array};
use arrow_row::{RowConverter, Rows, SortField};
use arrow_schema::SortOptions;
use arrow_select::interleave::interleave;

use crate::backlog::{Backlog, Loaded};
use crate::error::{Error, Result};
use crate::output::Output;
use crate::pack::{Packer, Piece, Selection};
use crate::spill::{Extent, Spill};
use crate::unpack::{Text, Unpacker};
use crate::vocabulary::Vocabulary;

/// The runs merged at once. One piece of each is in memory.
const FAN_IN: usize = 64;

/// The spilled pieces of some sorted rows.
type Run = VecDeque<Extent>;

pub(crate) struct Sorter<'a> {
    output: &'a Output,
    vocabularies: &'a [Vocabulary],
    converter: RowConverter,
}

/// The current piece of a run.
struct Front {
    columns: Vec<ArrayRef>,
    keys: Rows,
    row: usize,
}

impl<'a> Sorter<'a> {
    pub(crate) fn new(output: &'a Output, vocabularies: &'a [Vocabulary]) -> Result<Self> {
        let ascending = SortOptions { descending: false, nulls_first: false };
        let key = |&column: &usize| {
            SortField::new_with_options(output.schema.field(column).data_type().clone(), ascending)
        };
        let converter = RowConverter::new(output.sort_by.iter().map(key).collect())?;
        Ok(Self { output, vocabularies, converter })
    }

    fn unpack(&self, pieces: Vec<&[u8]>) -> Result<Front> {
        let columns = Unpacker::new(pieces, self.vocabularies, Text::Strings)
            .columns(self.output.schema.fields())?;
        let keys: Vec<ArrayRef> =
            self.output.sort_by.iter().map(|&column| columns[column].clone()).collect();
        Ok(Front { keys: self.converter.convert_columns(&keys)?, columns, row: 0 })
    }

    /// The columns as they are, and the order of their rows. Equal rows keep their input order.
    pub(crate) fn order(&self, backlog: &Loaded) -> Result<(Vec<ArrayRef>, UInt32Array)> {
        let Front { columns, keys, .. } = self.unpack(backlog.pieces())?;
        let mut order: Vec<u32> = backlog.rows.clone().map(|row| row as u32).collect();
        order.sort_by_key(|&row| keys.row(row as usize));
        Ok((columns, order.into()))
    }

    /// Passes all the rows of `backlogs` to `sink`, in order.
    pub(crate) fn sort<E: From<Error>>(
        &self,
        backlogs: Vec<Backlog>,
        spill: &Spill,
        sink: &mut dyn FnMut(Piece) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut packer = Packer::new(self.vocabularies);
        // The pieces of one merge then take as much memory as one backlog.
        let piece_rows = backlogs
            .iter()
            .map(|backlog| backlog.rows)
            .sum::<usize>()
            .div_ceil(backlogs.len() * FAN_IN);
        let mut runs = Vec::new();
        for backlog in backlogs {
            let (columns, order) = self.order(&backlog.load(spill)?)?;
            let bounds = (0..order.len()).step_by(piece_rows).chain([order.len()]).collect();
            let pieces = packer.pack(&columns, &Selection::new(order.values().to_vec(), bounds));
            runs.push(
                pieces
                    .iter()
                    .map(|piece| spill.write([&piece.bytes[..]]))
                    .collect::<Result<Run, _>>()?,
            );
        }
        while runs.len() > FAN_IN {
            let mut merged = Vec::new();
            for some in runs.chunks_mut(FAN_IN) {
                let mut run = Run::new();
                self.merge::<Error>(some, spill, piece_rows, &mut |piece| {
                    run.push_back(spill.write([&piece.bytes[..]])?);
                    Ok(())
                })?;
                merged.push(run);
            }
            runs = merged;
        }
        self.merge(&mut runs, spill, piece_rows, sink)
    }

    fn merge<E: From<Error>>(
        &self,
        runs: &mut [Run],
        spill: &Spill,
        piece_rows: usize,
        sink: &mut dyn FnMut(Piece) -> Result<(), E>,
    ) -> Result<(), E> {
        let next_front = |run: &mut Run| -> Result<Option<Front>> {
            let Some(extent) = run.pop_front() else { return Ok(None) };
            self.unpack(vec![&spill.read(extent)?]).map(Some)
        };
        let mut fronts: Vec<Front> = runs
            .iter_mut()
            .filter_map(|run| next_front(run).transpose())
            .collect::<Result<_, _>>()?;
        // The earlier run wins a tie, which keeps the sort stable.
        let entry = |run: usize, front: &Front| Reverse((front.keys.row(front.row).owned(), run));
        let mut heap: BinaryHeap<_> =
            fronts.iter().enumerate().map(|(run, front)| entry(run, front)).collect();
        let mut packer = Packer::new(self.vocabularies);
        let mut picked = Vec::new();
        while let Some(Reverse((_, run))) = heap.pop() {
            picked.push((run, fronts[run].row));
            fronts[run].row += 1;
            let is_spent = fronts[run].row == fronts[run].keys.num_rows();
            if is_spent || picked.len() == piece_rows {
                let rows = Selection::first(picked.len());
                packer
                    .pack(&gather(&fronts, &picked)?, &rows)
                    .into_iter()
                    .try_for_each(&mut *sink)?;
                picked.clear();
            }
            if is_spent {
                let Some(front) = next_front(&mut runs[run])? else { continue };
                fronts[run] = front;
            }
            heap.push(entry(run, &fronts[run]));
        }
        Ok(())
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
