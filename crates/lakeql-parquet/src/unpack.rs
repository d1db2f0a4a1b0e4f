//! Joins a partition's pieces into Arrow arrays. The inverse of [`pack`](crate::pack).

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    ArrayRef, BinaryArray, BooleanArray, DictionaryArray, Int32Array, ListArray, MapArray,
    NullArray, StringArray, StructArray, make_array,
};
use arrow_buffer::{BooleanBufferBuilder, Buffer, NullBuffer, NullBufferBuilder, OffsetBuffer};
use arrow_data::ArrayData;
use arrow_schema::{ArrowError, DataType, Field, FieldRef};

use crate::pack::{ALL_NULL, CODED, Integer, NO_NULLS};
use crate::vocabulary::Vocabulary;

type Result<T> = std::result::Result<T, ArrowError>;

/// How a text column comes out.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Text {
    /// As a dictionary if it has few values, or else as binary, which needs no check.
    Quickest,
    /// As a dictionary if all the column's rows so far have few values, or else as strings.
    Packable,
    Strings,
}

/// Gives the columns one at a time, so that each can be used while it is in the cache.
pub(crate) struct Unpacker<'a> {
    /// The unread part of each piece.
    pieces: Vec<&'a [u8]>,
    runs: Vec<Run>,
    vocabularies: std::slice::Iter<'a, Vocabulary>,
    /// That of the current column.
    text_form: Text,
}

/// One piece's share of a column.
#[derive(Clone, Copy)]
struct Run {
    rows: usize,
    /// Whether the piece holds nothing for them, since they are all null.
    is_absent: bool,
}

fn take<'a>(piece: &mut &'a [u8], length: usize) -> &'a [u8] {
    let (taken, rest) = piece.split_at(length);
    *piece = rest;
    taken
}

fn total(runs: &[Run]) -> usize {
    runs.iter().map(|run| run.rows).sum()
}

impl<'a> Unpacker<'a> {
    pub(crate) fn new(mut pieces: Vec<&'a [u8]>, vocabularies: &'a [Vocabulary]) -> Self {
        let run = |piece: &mut &[u8]| {
            let rows =
                take(piece, 4).iter().rev().fold(0, |rows, &byte| rows << 8 | usize::from(byte));
            Run { rows, is_absent: false }
        };
        let runs = pieces.iter_mut().map(run).collect();
        Self { pieces, runs, vocabularies: vocabularies.iter(), text_form: Text::Quickest }
    }

    pub(crate) fn next_column(
        &mut self,
        data_type: &DataType,
        text_form: Text,
    ) -> Result<ArrayRef> {
        self.text_form = text_form;
        self.column(data_type, self.runs.clone())
    }

    fn column(&mut self, data_type: &DataType, mut runs: Vec<Run>) -> Result<ArrayRef> {
        let nulls = self.nulls(&mut runs);
        let rows = total(&runs);
        Ok(match data_type {
            DataType::Null => Arc::new(NullArray::new(rows)),
            DataType::Boolean => {
                let mut bits = BooleanBufferBuilder::new(rows);
                for (piece, run) in self.pieces.iter_mut().zip(&runs) {
                    match run.is_absent {
                        true => bits.append_n(run.rows, false),
                        false => {
                            bits.append_packed_range(
                                0..run.rows,
                                take(piece, run.rows.div_ceil(8)),
                            );
                        }
                    }
                }
                Arc::new(BooleanArray::new(bits.finish(), nulls))
            }
            DataType::Utf8 => self.text(&runs, nulls)?,
            DataType::Binary => {
                let (offsets, bytes) = self.bytes(&runs, |_| None)?;
                Arc::new(BinaryArray::try_new(offsets, bytes, nulls)?)
            }
            DataType::Struct(fields) => {
                let members = fields
                    .iter()
                    .map(|field| self.column(field.data_type(), runs.clone()))
                    .collect::<Result<Vec<_>>>()?;
                let fields = fields
                    .iter()
                    .zip(&members)
                    .map(|(field, member)| retyped(field, member))
                    .collect();
                Arc::new(StructArray::try_new_with_length(fields, members, nulls, rows)?)
            }
            DataType::List(item) => {
                let (offsets, items) = self.lists(item.data_type(), &runs)?;
                Arc::new(ListArray::try_new(retyped(item, &items), offsets, items, nulls)?)
            }
            DataType::Map(entry, _) => {
                let (offsets, entries) = self.lists(entry.data_type(), &runs)?;
                Arc::new(MapArray::try_new(
                    retyped(entry, &entries),
                    offsets,
                    entries.as_struct().clone(),
                    nulls,
                    false,
                )?)
            }
            _ => {
                let values = match data_type.primitive_width() {
                    Some(1) => Buffer::from_vec(self.integers::<i8>(&runs)),
                    Some(2) => Buffer::from_vec(self.integers::<i16>(&runs)),
                    Some(4) => Buffer::from_vec(self.integers::<i32>(&runs)),
                    Some(8) => Buffer::from_vec(self.integers::<i64>(&runs)),
                    _ => Buffer::from_vec(self.integers::<i128>(&runs)),
                };
                make_array(
                    ArrayData::builder(data_type.clone())
                        .len(rows)
                        .add_buffer(values)
                        .nulls(nulls)
                        .build()?,
                )
            }
        })
    }

    fn nulls(&mut self, runs: &mut [Run]) -> Option<NullBuffer> {
        let mut nulls = NullBufferBuilder::new(total(runs));
        for (piece, run) in self.pieces.iter_mut().zip(runs) {
            match if run.is_absent { ALL_NULL } else { take(piece, 1)[0] } {
                NO_NULLS => nulls.append_n_non_nulls(run.rows),
                ALL_NULL => {
                    run.is_absent = true;
                    nulls.append_n_nulls(run.rows);
                }
                _ => {
                    let bits = Buffer::from(take(piece, run.rows.div_ceil(8)));
                    nulls.append_buffer(&NullBuffer::new(arrow_buffer::BooleanBuffer::new(
                        bits, 0, run.rows,
                    )));
                }
            }
        }
        nulls.finish().filter(|nulls| nulls.null_count() > 0)
    }

    fn integers<T: Integer>(&mut self, runs: &[Run]) -> Vec<T> {
        let mut values = Vec::with_capacity(total(runs));
        for (piece, &run) in self.pieces.iter_mut().zip(runs) {
            read_integers(piece, run, &mut values);
        }
        values
    }

    fn text(&mut self, runs: &[Run], nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        let vocabulary = self.vocabularies.next();
        let vocabulary =
            vocabulary.ok_or_else(|| ArrowError::SchemaError("no vocabulary".into()))?;
        let words = vocabulary.words();
        let may_stay_coded = match self.text_form {
            Text::Quickest => true,
            Text::Packable => !vocabulary.is_full(),
            Text::Strings => false,
        };
        let is_coded =
            |(piece, run): (&mut &[u8], &Run)| run.is_absent || take(piece, 1)[0] == CODED;
        let coded: Vec<bool> = self.pieces.iter_mut().zip(runs).map(is_coded).collect();
        if may_stay_coded && !coded.contains(&false) && !words.is_empty() {
            let keys = Int32Array::new(self.integers::<i32>(runs).into(), nulls);
            return Ok(Arc::new(DictionaryArray::try_new(keys, words)?));
        }
        let (offsets, bytes) = self.bytes(runs, |index| {
            (coded[index] && !runs[index].is_absent).then(|| words.as_string())
        })?;
        Ok(match self.text_form {
            Text::Quickest => Arc::new(BinaryArray::try_new(offsets, bytes, nulls)?),
            Text::Packable | Text::Strings => {
                Arc::new(StringArray::try_new(offsets, bytes, nulls)?)
            }
        })
    }

    /// `words` gives the vocabulary of the pieces that hold codes.
    fn bytes<'w>(
        &mut self,
        runs: &[Run],
        words: impl Fn(usize) -> Option<&'w StringArray>,
    ) -> Result<(OffsetBuffer<i32>, Buffer)> {
        let mut lengths: Vec<i32> = Vec::with_capacity(total(runs) + 1);
        lengths.push(0);
        let mut parts: Vec<&[u8]> = Vec::with_capacity(runs.len());
        for (index, (piece, &run)) in self.pieces.iter_mut().zip(runs).enumerate() {
            let first = lengths.len();
            read_integers(piece, run, &mut lengths);
            let Some(words) = words(index) else {
                parts.push(take(piece, lengths[first..].iter().sum::<i32>() as usize));
                continue;
            };
            for code in &mut lengths[first..] {
                let word = words.value(*code as usize);
                parts.push(word.as_bytes());
                *code = word.len() as i32;
            }
        }
        Ok((offsets(lengths)?, Buffer::from_vec(parts.concat())))
    }

    fn lists(&mut self, item: &DataType, runs: &[Run]) -> Result<(OffsetBuffer<i32>, ArrayRef)> {
        let mut lengths = vec![0];
        let items_of = |(piece, &run): (&mut &[u8], &Run)| {
            let first = lengths.len();
            read_integers(piece, run, &mut lengths);
            Run { rows: lengths[first..].iter().sum::<i32>() as usize, ..run }
        };
        let item_runs = self.pieces.iter_mut().zip(runs).map(items_of).collect();
        Ok((offsets(lengths)?, self.column(item, item_runs)?))
    }
}

/// Turns a zero and the lengths after it into offsets.
fn offsets(mut lengths: Vec<i32>) -> Result<OffsetBuffer<i32>> {
    let mut end = 0_i64;
    for length in &mut lengths {
        end += i64::from(*length);
        *length = end as i32;
    }
    i32::try_from(end).map_err(|_| ArrowError::OffsetOverflowError(end as usize))?;
    Ok(OffsetBuffer::new(lengths.into()))
}

fn retyped(field: &FieldRef, array: &ArrayRef) -> FieldRef {
    Arc::new(Field::clone(field).with_data_type(array.data_type().clone()))
}

#[inline(always)]
fn read_integers<T: Integer>(piece: &mut &[u8], run: Run, values: &mut Vec<T>) {
    #[inline(always)]
    fn widen<T: Integer, const WIDTH: usize>(
        bytes: &[u8],
        values: &mut Vec<T>,
        read: impl Fn([u8; WIDTH]) -> i128,
    ) {
        values.extend(bytes.as_chunks().0.iter().map(|&value| T::truncate(read(value))));
    }
    if run.is_absent {
        return values.resize(values.len() + run.rows, T::default());
    }
    let width = usize::from(take(piece, 1)[0]);
    let bytes = take(piece, run.rows * width);
    match width {
        1 => widen(bytes, values, |value| i8::from_le_bytes(value).into()),
        2 => widen(bytes, values, |value| i16::from_le_bytes(value).into()),
        4 => widen(bytes, values, |value| i32::from_le_bytes(value).into()),
        8 => widen(bytes, values, |value| i64::from_le_bytes(value).into()),
        _ => widen(bytes, values, i128::from_le_bytes),
    }
}
