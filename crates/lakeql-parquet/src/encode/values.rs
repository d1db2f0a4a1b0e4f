//! The values of a scalar column without its nulls, in the form that Parquet stores.

use std::borrow::Cow;
use std::ops::Range;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_buffer::ToByteSlice;
use arrow_data::ArrayData;
use arrow_schema::DataType;
use parquet::basic::Type;
use parquet::schema::types::ColumnDescriptor;

use crate::copy::{SHORT, copy_short, put};
use crate::pack::Integer;

/// A page is copied and compressed, which is quick while it fits in the cache.
const PAGE_BYTES: usize = 256 << 10;

/// Where a value starts and ends.
pub(super) type Span = [u32; 2];

/// Floats count as the integers that have their bits.
pub(super) enum Values<'a> {
    Booleans(Vec<bool>),
    Int32(Cow<'a, [i32]>),
    Int64(Cow<'a, [i64]>),
    /// Decimals that take `width` bytes each.
    Wide {
        values: Cow<'a, [i128]>,
        width: usize,
    },
    Bytes {
        spans: Vec<Span>,
        data: &'a [u8],
    },
    /// Byte strings by their codes in a list of words.
    Coded {
        codes: Cow<'a, [i32]>,
        offsets: &'a [i32],
        data: &'a [u8],
    },
}

impl<'a> Values<'a> {
    /// The values at `places`, or all. `data` is that of `array`.
    pub(super) fn of(
        array: &'a dyn Array,
        data: &'a ArrayData,
        places: Option<&[u32]>,
        column: &ColumnDescriptor,
    ) -> Self {
        let count = array.len();
        match (array.data_type(), column.physical_type()) {
            (DataType::Null, _) => Self::Int32(Cow::Borrowed(&[])),
            (DataType::Boolean, _) => {
                let bits = array.as_boolean().values();
                Self::Booleans(gather(places, count, |place| bits.value(place)))
            }
            (DataType::Utf8 | DataType::Binary, _) => {
                let offsets = data.buffer::<i32>(0);
                let spans = gather(places, count, |place| span(offsets, place));
                Self::Bytes { spans, data: &data.buffers()[1] }
            }
            (DataType::Dictionary(..), _) => {
                let words = array.as_dictionary::<Int32Type>().values().as_string::<i32>();
                let codes = integers(data, places);
                Self::Coded { codes, offsets: words.offsets(), data: words.value_data() }
            }
            (_, Type::INT32 | Type::FLOAT) => Self::Int32(integers(data, places)),
            (_, Type::INT64 | Type::DOUBLE) => Self::Int64(integers(data, places)),
            _ => {
                Self::Wide { values: integers(data, places), width: column.type_length() as usize }
            }
        }
    }

    pub(super) fn len(&self) -> usize {
        match self {
            Self::Booleans(values) => values.len(),
            Self::Int32(values) | Self::Coded { codes: values, .. } => values.len(),
            Self::Int64(values) => values.len(),
            Self::Wide { values, .. } => values.len(),
            Self::Bytes { spans, .. } => spans.len(),
        }
    }

    /// Replaces codes with their words.
    pub(super) fn decoded(self) -> Self {
        let Self::Coded { codes, offsets, data } = self else { return self };
        Self::Bytes {
            spans: codes.iter().map(|&code| span(offsets, code as usize)).collect(),
            data,
        }
    }

    /// How many values from `start` on make a PLAIN page.
    pub(super) fn page_from(&self, start: usize) -> usize {
        let Self::Bytes { spans, .. } = self else { return PAGE_BYTES / 8 };
        let mut bytes = 0;
        let fits = |[start, end]: &&Span| {
            bytes += (end - start) as usize + 4;
            bytes <= PAGE_BYTES
        };
        spans[start..].iter().take_while(fits).count().max(1)
    }

    /// Some values in the PLAIN encoding. They are put in `scratch` unless they have that form.
    pub(super) fn plain<'s>(&'s self, range: Range<usize>, scratch: &'s mut Vec<u8>) -> &'s [u8] {
        scratch.clear();
        match self {
            Self::Int32(values) => return values[range].to_byte_slice(),
            Self::Int64(values) => return values[range].to_byte_slice(),
            Self::Booleans(values) => {
                let byte =
                    |bits: &[bool]| bits.iter().rfold(0, |byte, &bit| byte << 1 | u8::from(bit));
                scratch.extend(values[range].chunks(8).map(byte));
            }
            Self::Wide { values, width } => {
                for value in &values[range] {
                    scratch.extend_from_slice(&value.to_be_bytes()[16 - width..]);
                }
            }
            Self::Bytes { spans, data } => put_with_lengths(&spans[range], data, scratch),
            Self::Coded { .. } => unreachable!("codes are decoded before they are written"),
        }
        scratch
    }
}

pub(super) fn bytes_at(data: &[u8], [start, end]: Span) -> &[u8] {
    &data[start as usize..end as usize]
}

fn span(offsets: &[i32], place: usize) -> Span {
    [offsets[place] as u32, offsets[place + 1] as u32]
}

fn gather<T>(places: Option<&[u32]>, count: usize, value: impl Fn(usize) -> T) -> Vec<T> {
    match places {
        Some(places) => places.iter().map(|&place| value(place as usize)).collect(),
        None => (0..count).map(value).collect(),
    }
}

/// The array's integers in the width of `T`, which can hold them.
fn integers<'a, T: Integer>(data: &'a ArrayData, places: Option<&[u32]>) -> Cow<'a, [T]> {
    fn converted<From: Integer, T: Integer>(data: &ArrayData, places: Option<&[u32]>) -> Vec<T> {
        let values = &data.buffer::<From>(0)[..data.len()];
        gather(places, values.len(), |place| T::truncate(values[place].into()))
    }
    Cow::Owned(match data.data_type().primitive_width().unwrap_or(size_of::<i32>()) {
        width if width == size_of::<T>() && places.is_none() => {
            return Cow::Borrowed(&data.buffer(0)[..data.len()]);
        }
        1 => converted::<i8, T>(data, places),
        2 => converted::<i16, T>(data, places),
        4 => converted::<i32, T>(data, places),
        8 => converted::<i64, T>(data, places),
        _ => converted::<i128, T>(data, places),
    })
}

fn put_with_lengths(spans: &[Span], data: &[u8], out: &mut Vec<u8>) {
    let total: usize = spans.iter().map(|[start, end]| (end - start) as usize + 4).sum();
    out.resize(total + SHORT, 0);
    let mut written = 0;
    for &[start, end] in spans {
        let length = end - start;
        put(length.to_le_bytes(), &mut out[written..]);
        copy_short(&data[start as usize..], length as usize, &mut out[written + 4..]);
        written += 4 + length as usize;
    }
    out.truncate(total);
}
