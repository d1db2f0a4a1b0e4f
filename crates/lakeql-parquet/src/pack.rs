//! Splits a batch into one compact piece for each partition.
//!
//! A piece is its row count, then each column in turn:
//!
//! ```text
//! column   = ALL_NULL | (NO_NULLS | SOME_NULLS bits) values
//! values   = bits | integers | text | column* (a struct) | integers column (a list's lengths and items)
//! integers = width byte, then each value in that many bytes
//! text     = CODED integers | PLAIN integers bytes
//! ```
//!
//! Floats, dates and decimals count as integers. Most need a fraction of their width, so about
//! twice as many rows fit in memory as in Arrow's form.

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, OffsetBuffer};
use arrow_schema::DataType;

use crate::copy::{SHORT, copy_short};
use crate::vocabulary::{Coder, Vocabulary, text_columns};

pub(crate) const NO_NULLS: u8 = 0;
pub(crate) const SOME_NULLS: u8 = 1;
pub(crate) const ALL_NULL: u8 = 2;
pub(crate) const PLAIN: u8 = 0;
pub(crate) const CODED: u8 = 1;

/// Consecutive rows of one partition.
#[derive(Clone)]
pub(crate) struct Piece {
    pub(crate) rows: usize,
    /// Nested ones too.
    pub(crate) columns: usize,
    /// About what the rows take as Arrow arrays.
    pub(crate) unpacked_bytes: usize,
    pub(crate) bytes: Vec<u8>,
}

/// Rows of an array, in the order of their pieces.
pub(crate) struct Selection {
    rows: Vec<u32>,
    /// Where each piece's rows start, and where the last one's end.
    bounds: Vec<usize>,
    /// Whether it is one piece of the first rows, which need no gathering.
    is_prefix: bool,
}

impl Selection {
    pub(crate) fn new(rows: Vec<u32>, bounds: Vec<usize>) -> Self {
        Self { rows, bounds, is_prefix: false }
    }

    pub(crate) fn first(count: usize) -> Self {
        Self { rows: (0..count as u32).collect(), bounds: vec![0, count], is_prefix: true }
    }

    fn pieces(&self) -> impl Iterator<Item = &[u32]> {
        self.bounds.array_windows().map(|&[start, end]| &self.rows[start..end])
    }
}

/// The signed integers that stand in for every type of their width.
pub(crate) trait Integer:
    ArrowNativeType + Into<i128> + std::ops::BitOr<Output = Self>
{
    fn truncate(value: i128) -> Self;
    /// The bits other than the sign's.
    fn magnitude(self) -> Self;
}

macro_rules! integers {
    ($($name:ty),*) => {$(
        impl Integer for $name {
            #[inline(always)]
            fn truncate(value: i128) -> Self {
                value as Self
            }

            #[inline(always)]
            fn magnitude(self) -> Self {
                self ^ (self >> (Self::BITS - 1))
            }
        }
    )*};
}
integers!(i8, i16, i32, i64, i128);

pub(crate) struct Packer<'a> {
    coders: Vec<Coder<'a>>,
    next_coder: usize,
    pieces: Vec<Vec<u8>>,
    /// One column's values for all pieces, before they are dealt out.
    scratch: Vec<u8>,
    columns: usize,
    unpacked_bytes: usize,
    /// From the last batch, to give each piece its room at once.
    bytes_per_row: f64,
}

impl<'a> Packer<'a> {
    pub(crate) fn new(vocabularies: &'a [Vocabulary]) -> Self {
        let coders = vocabularies.iter().map(Coder::new).collect();
        Self {
            coders,
            next_coder: 0,
            pieces: Vec::new(),
            scratch: Vec::new(),
            columns: 0,
            unpacked_bytes: 0,
            bytes_per_row: 0.0,
        }
    }

    pub(crate) fn pack(&mut self, columns: &[ArrayRef], selection: &Selection) -> Vec<Piece> {
        let start = |rows: &[u32]| {
            let room = rows.len() as f64 * self.bytes_per_row
                + 4.0 * (rows.len() as f64 * self.bytes_per_row).sqrt();
            let mut bytes = Vec::with_capacity(room as usize + 4 * columns.len() + 4);
            bytes.extend((rows.len() as u32).to_le_bytes());
            bytes
        };
        self.pieces = selection.pieces().map(start).collect();
        (self.next_coder, self.columns, self.unpacked_bytes) = (0, 0, 0);
        for column in columns {
            self.column(column, selection);
        }

        let rows = selection.rows.len().max(1);
        let headers = self.pieces.len() * 2 * columns.len();
        self.bytes_per_row = self.pieces.iter().map(Vec::len).sum::<usize>().saturating_sub(headers)
            as f64
            / rows as f64;
        let unpacked_per_row = self.unpacked_bytes.div_ceil(rows);
        let finish = |(bytes, rows): (Vec<u8>, &[u32])| {
            let bytes = if bytes.capacity() > bytes.len() + bytes.len() / 8 + 64 {
                bytes.clone()
            } else {
                bytes
            };
            Piece {
                rows: rows.len(),
                columns: self.columns,
                unpacked_bytes: bytes.len().max(rows.len() * unpacked_per_row),
                bytes,
            }
        };
        self.pieces.drain(..).zip(selection.pieces()).map(finish).collect()
    }

    fn mark(&mut self, tag: u8) {
        self.pieces.iter_mut().for_each(|piece| piece.push(tag));
    }

    fn column(&mut self, array: &dyn Array, selection: &Selection) {
        let width = array.data_type().primitive_width();
        self.columns += 1;
        self.unpacked_bytes += selection.rows.len() * width.unwrap_or(4);
        match array.logical_nulls().filter(|nulls| nulls.null_count() > 0) {
            None => self.mark(NO_NULLS),
            Some(nulls) if nulls.null_count() == array.len() => {
                self.next_coder += text_columns(array.data_type());
                return self.mark(ALL_NULL);
            }
            Some(nulls) => {
                self.mark(SOME_NULLS);
                self.bits(nulls.inner(), selection);
            }
        }
        match array.data_type() {
            DataType::Null => {}
            DataType::Boolean => self.bits(array.as_boolean().values(), selection),
            DataType::Utf8 | DataType::Dictionary(..) => self.text(array, selection),
            DataType::Binary => {
                let binary = array.as_binary::<i32>();
                self.bytes(binary.offsets(), binary.value_data(), selection);
            }
            DataType::Struct(_) => {
                array
                    .as_struct()
                    .columns()
                    .iter()
                    .for_each(|member| self.column(member, selection));
            }
            DataType::List(_) => self.lists(
                array.as_list::<i32>().offsets(),
                array.as_list::<i32>().values(),
                selection,
            ),
            DataType::Map(..) => {
                self.lists(array.as_map().offsets(), array.as_map().entries(), selection);
            }
            _ => {
                let data = array.to_data();
                match width {
                    Some(1) => self.integers(data.buffer::<i8>(0), selection),
                    Some(2) => self.integers(data.buffer::<i16>(0), selection),
                    Some(4) => self.integers(data.buffer::<i32>(0), selection),
                    Some(8) => self.integers(data.buffer::<i64>(0), selection),
                    _ => self.integers(data.buffer::<i128>(0), selection),
                }
            }
        }
    }

    fn bits(&mut self, bits: &BooleanBuffer, selection: &Selection) {
        let byte = |rows: &[u32]| {
            rows.iter().rev().fold(0, |byte, &row| byte << 1 | u8::from(bits.value(row as usize)))
        };
        for (piece, rows) in self.pieces.iter_mut().zip(selection.pieces()) {
            piece.extend(rows.chunks(8).map(byte));
        }
    }

    fn integers<T: Integer>(&mut self, values: &[T], selection: &Selection) {
        let magnitudes: i128 =
            values.iter().fold(T::default(), |bits, value| bits | value.magnitude()).into();
        match i128::BITS - magnitudes.leading_zeros() {
            ..8 => self.narrowed::<T, 1>(values, selection),
            8..16 => self.narrowed::<T, 2>(values, selection),
            16..32 => self.narrowed::<T, 4>(values, selection),
            32..64 => self.narrowed::<T, 8>(values, selection),
            _ => self.narrowed::<T, 16>(values, selection),
        }
    }

    fn narrowed<T: Integer, const WIDTH: usize>(&mut self, values: &[T], selection: &Selection) {
        let scratch = room(&mut self.scratch, selection.rows.len() * WIDTH);
        let slots = scratch.as_chunks_mut::<WIDTH>().0.iter_mut();
        let put = |(slot, value): (&mut [u8; WIDTH], &T)| {
            *slot = (*value).into().to_le_bytes().as_chunks().0[0];
        };
        if selection.is_prefix {
            slots.zip(values).for_each(put);
        } else {
            slots.zip(selection.rows.iter().map(|&row| &values[row as usize])).for_each(put);
        }
        for (piece, &[start, end]) in self.pieces.iter_mut().zip(selection.bounds.array_windows()) {
            piece.push(WIDTH as u8);
            piece.extend_from_slice(&scratch[start * WIDTH..end * WIDTH]);
        }
    }

    fn text(&mut self, array: &dyn Array, selection: &Selection) {
        self.next_coder += 1;
        if let Some(codes) = self.coders[self.next_coder - 1].codes(array) {
            self.mark(CODED);
            self.unpacked_bytes +=
                array.as_string_opt::<i32>().map_or(0, |strings| span(strings.offsets()));
            return self.integers(&codes, selection);
        }
        self.mark(PLAIN);
        let Some(dictionary) = array.as_dictionary_opt::<Int32Type>() else {
            return self.bytes(
                array.as_string::<i32>().offsets(),
                array.as_string::<i32>().value_data(),
                selection,
            );
        };
        let (keys, words) = (dictionary.keys().values(), dictionary.values().as_string::<i32>());
        let word = |&row: &u32| (keys[row as usize] as u32).min(words.len() as u32 - 1);
        let words_used =
            Selection::new(selection.rows.iter().map(word).collect(), selection.bounds.clone());
        self.bytes(words.offsets(), words.value_data(), &words_used);
    }

    fn bytes(&mut self, offsets: &OffsetBuffer<i32>, data: &[u8], selection: &Selection) {
        let lengths = self.lengths(offsets, selection);
        if selection.is_prefix {
            let all = &data[offsets[0] as usize..offsets[selection.rows.len()] as usize];
            self.unpacked_bytes += all.len();
            return self.pieces[0].extend_from_slice(all);
        }
        for (piece, rows) in self.pieces.iter_mut().zip(selection.pieces()) {
            let total: usize = rows.iter().map(|&row| lengths[row as usize] as usize).sum();
            self.unpacked_bytes += total;
            if total > 2 * SHORT * rows.len() {
                piece.reserve_exact(total);
                let value = |&row: &u32| {
                    &data[offsets[row as usize] as usize..offsets[row as usize + 1] as usize]
                };
                rows.iter().map(value).for_each(|value| piece.extend_from_slice(value));
                continue;
            }
            let scratch = room(&mut self.scratch, total + SHORT);
            let mut end = 0;
            for &row in rows {
                let (start, length) =
                    (offsets[row as usize] as usize, lengths[row as usize] as usize);
                copy_short(&data[start..], length, &mut scratch[end..]);
                end += length;
            }
            piece.extend_from_slice(&scratch[..total]);
        }
    }

    fn lengths(&mut self, offsets: &OffsetBuffer<i32>, selection: &Selection) -> Vec<i32> {
        let lengths: Vec<i32> = offsets.array_windows().map(|[start, end]| end - start).collect();
        self.integers(&lengths, selection);
        lengths
    }

    fn lists(&mut self, offsets: &OffsetBuffer<i32>, items: &dyn Array, selection: &Selection) {
        self.lengths(offsets, selection);
        let mut items_used = Selection::new(Vec::with_capacity(span(offsets)), vec![0]);
        for rows in selection.pieces() {
            for &row in rows {
                items_used
                    .rows
                    .extend(offsets[row as usize] as u32..offsets[row as usize + 1] as u32);
            }
            items_used.bounds.push(items_used.rows.len());
        }
        self.column(items, &items_used);
    }
}

fn span(offsets: &OffsetBuffer<i32>) -> usize {
    (offsets[offsets.len() - 1] - offsets[0]) as usize
}

/// The first `length` bytes of a buffer that only grows.
fn room(scratch: &mut Vec<u8>, length: usize) -> &mut [u8] {
    if scratch.len() < length {
        scratch.resize(length, 0);
    }
    &mut scratch[..length]
}
