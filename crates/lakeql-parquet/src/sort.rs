//! Sorts the rows of one backlog, in memory.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type};
use arrow_array::{ArrayRef, UInt32Array};
use arrow_row::{RowConverter, Rows, SortField};
use arrow_schema::{DataType, FieldRef, SortOptions};

use crate::backlog::Loaded;
use crate::error::Result;
use crate::output::Output;
use crate::rank::Rank;
use crate::unpack::{Text, Unpacker};
use crate::vocabulary::Vocabulary;

pub(crate) struct Sorter<'a> {
    pub(crate) output: &'a Output,
    pub(crate) vocabularies: &'a [Vocabulary],
    pub(crate) converter: RowConverter,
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

    /// Sort columns and nested ones have their text as strings, and the others as `text` says.
    pub(crate) fn unpack(&self, pieces: Vec<&[u8]>, text: Text) -> Result<Vec<ArrayRef>> {
        let mut unpacker = Unpacker::new(pieces, self.vocabularies);
        let column = |(place, field): (usize, &FieldRef)| {
            let needs_strings =
                self.output.sort_by.contains(&place) || field.data_type().is_nested();
            Ok(unpacker
                .next_column(field.data_type(), if needs_strings { Text::Strings } else { text })?)
        };
        self.output.schema.fields().iter().enumerate().map(column).collect()
    }

    pub(crate) fn keys(&self, columns: &[ArrayRef]) -> Result<Rows> {
        let keys: Vec<_> =
            self.output.sort_by.iter().map(|&place| comparable(&columns[place])).collect();
        Ok(self.converter.convert_columns(&keys)?)
    }

    /// The columns as they are, and the order of their rows. Equal rows keep their input order.
    pub(crate) fn order(
        &self,
        backlog: &Loaded,
        text: Text,
    ) -> Result<(Vec<ArrayRef>, UInt32Array)> {
        let columns = self.unpack(backlog.pieces(), text)?;
        // One row needs no key, which would be another copy of what may be a very long value.
        if backlog.rows.len() == 1 {
            return Ok((columns, vec![backlog.rows.start as u32].into()));
        }
        let keys = self.keys(&columns)?;
        let mut ranks = Vec::from_iter(backlog.rows.clone().map(|row| Rank::new(&[], row)));
        sort(&mut ranks, &keys, 0);
        Ok((columns, UInt32Array::from_iter_values(ranks.iter().map(|rank| rank.index() as u32))))
    }
}

/// Arrow orders floats by their bits, which puts a NaN with the sign bit first. In SQL every NaN is
/// greatest, and the two zeros are equal.
fn comparable(column: &ArrayRef) -> ArrayRef {
    match column.data_type() {
        DataType::Float32 => {
            let canonical = |value: f32| if value.is_nan() { f32::NAN.abs() } else { value + 0.0 };
            Arc::new(column.as_primitive::<Float32Type>().unary::<_, Float32Type>(canonical))
        }
        DataType::Float64 => {
            let canonical = |value: f64| if value.is_nan() { f64::NAN.abs() } else { value + 0.0 };
            Arc::new(column.as_primitive::<Float64Type>().unary::<_, Float64Type>(canonical))
        }
        _ => column.clone(),
    }
}

/// Sorts the ranks of rows whose keys agree in their first `depth` bytes, and keeps equal ones in order.
fn sort(ranks: &mut [Rank], keys: &Rows, depth: usize) {
    /// Beyond this, keys are more likely to be equal than to have a long start in common.
    const MOST_DEPTH: usize = 120;
    const FEW: usize = 8;
    let rest = |rank: &Rank| keys.row(rank.index()).data().get(depth..).unwrap_or_default();
    if ranks.len() <= FEW || depth > MOST_DEPTH {
        return ranks.sort_by_key(rest);
    }
    let mut longest = 0;
    for rank in ranks.iter_mut() {
        longest = longest.max(rest(rank).len());
        *rank = Rank::new(rest(rank), rank.index());
    }
    ranks.sort_unstable();
    if longest > Rank::KEY_BYTES {
        let ties = ranks.chunk_by_mut(|a, b| a.ties_with(*b)).filter(|ties| ties.len() > 1);
        ties.for_each(|ties| sort(ties, keys, depth + Rank::KEY_BYTES));
    }
}
