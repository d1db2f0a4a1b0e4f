//! Turns the `key=value` directories above a file into columns of its records.

use arrow_array::{Array, ArrayRef, BooleanArray, Scalar, UInt32Array};
use arrow_buffer::BooleanBuffer;
use arrow_cast::cast;
use arrow_schema::ArrowError;
use arrow_select::take::take;
use arrow_select::zip::zip;

use super::chunk::Chunk;
use crate::cells::cell::{Cell, Cells, Column, Syntax};
use crate::cells::column::ColumnBuilder;
use crate::cells::number::is_respelled_as_double;
use crate::cells::search::PADDING;
use crate::cells::value::Text;
use crate::decoded::Decoded;
use crate::error::ReadError;
use crate::evidence::Evidence;
use crate::fault::{Fault, RowFault};
use crate::shape::Spelling;

impl Chunk<'_> {
    /// Gives a key to the records that have no column of its name.
    pub(super) fn add_key(
        &mut self,
        decoded: &mut Decoded,
        name: &str,
        value: Option<&str>,
    ) -> Result<(), ReadError> {
        let own = (self.shape.members.iter().zip(&decoded.arrays))
            .position(|(member, array)| array.is_some() && member.name.eq_ignore_ascii_case(name));
        let seen = || self.shape.members.iter().position(|own| own.name.eq_ignore_ascii_case(name));
        let place = own.or_else(seen).unwrap_or_else(|| {
            self.shape.places_by_spelling([(name, Spelling::AnyCase)], self.sequence)[0]
        });
        decoded.arrays.resize(self.shape.members.len(), None);
        let (column, own_name) = (&decoded.arrays[place], &self.shape.members[place].name);
        let lacking = BooleanArray::from(match column {
            None => BooleanBuffer::new_set(decoded.rows),
            Some(column) if column.logical_null_count() == 0 => return Ok(()),
            Some(column) => {
                let nulls = column.logical_nulls();
                let is_null = |row| nulls.as_ref().is_some_and(|nulls| nulls.is_null(row));
                BooleanBuffer::collect_bool(decoded.rows, |row| {
                    is_null(row) && self.lacks(row, own_name)
                })
            }
        });
        if own.is_some() && lacking.true_count() == 0 {
            return Ok(());
        }

        let one = self.key_value(place, name, value)?;
        let filled = match column {
            Some(column) => filled(column, &lacking, &one),
            None => take(&one, &UInt32Array::from(vec![0; decoded.rows]), None),
        };
        decoded.arrays[place] =
            Some(filled.map_err(|error| ReadError::format(&self.source.name, error))?);
        // The key is the value that a JSON Schema may require.
        let required = Fault::Required(name.to_owned());
        let is_supplied = |row| value.is_some() && lacking.value(row);
        decoded.faults.retain(|found| found.fault != required || !is_supplied(found.row));
        Ok(())
    }

    /// An array of one value for the member at `place`, typed as a CSV field is.
    fn key_value(
        &mut self,
        place: usize,
        name: &str,
        value: Option<&str>,
    ) -> Result<ArrayRef, ReadError> {
        let bytes = value.unwrap_or_default().as_bytes();
        let syntax = if value.is_some() { Syntax::Field } else { Syntax::Null };
        let cells = [Cell::new(syntax, 0, bytes.len())];
        let padded = &[bytes, &[0; PADDING]].concat();
        let zone = self.pass.reader.options.time_zone;
        let start = self.start_of_file();
        let mut builder = ColumnBuilder {
            text: Text { null_words: Some(&[]), ..Text::plain(padded, zone) },
            chunk: self.sequence,
            locate: &|_, _| start.clone(),
            faults: Vec::new(),
        };
        let shape = &mut self.shape.members[place].shape;
        if is_respelled_as_double(bytes) {
            shape.evidence |= Evidence::TEXT;
        }
        let array =
            builder.array(&Column::flat(Cells::strided(&cells, 1)), shape, &[name.to_owned()]);
        // `month=03` is no stray cell.
        shape.stray = None;
        shape.kept = None;
        match builder.faults.pop() {
            Some(RowFault { fault, .. }) => {
                Err(ReadError::Record { position: start, fault: Box::new(fault) })
            }
            None => Ok(array),
        }
    }
}

/// `column`, with the value of `one` on those `rows`. If that has widened the type, the chunk is
/// decoded again anyway.
fn filled(column: &ArrayRef, rows: &BooleanArray, one: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    match cast(column, one.data_type()) {
        Ok(column) if column.data_type().is_null() => Ok(column),
        Ok(column) => zip(rows, &Scalar::new(one), &column),
        Err(_) => Ok(column.clone()),
    }
}
