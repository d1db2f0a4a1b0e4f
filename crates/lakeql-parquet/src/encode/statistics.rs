//! A column's statistics in the type-defined order, and its bloom filter.

use parquet::basic::{ConvertedType, Type};
use parquet::bloom_filter::Sbbf;
use parquet::data_type::{ByteArray, FixedLenByteArray};
use parquet::file::statistics::{Statistics, ValueStatistics};
use parquet::schema::types::ColumnDescriptor;

use super::values::{Span, Values, bytes_at};
use crate::error::Result;
use crate::pack::Integer;
use crate::summary::{lower_bound, upper_bound};

/// Longer bounds are cut.
const MAX_BOUND_BYTES: usize = 64;
const FALSE_POSITIVES: f64 = 0.01;

/// The least and the greatest value, if the column holds integers and has any.
pub(super) fn integer_range(values: &Values<'_>, column: &ColumnDescriptor) -> Option<[i128; 2]> {
    fn widened<T: Integer + Ord>(values: &[T]) -> Option<[i128; 2]> {
        Some(range(values, |value| value)?.map(T::into))
    }
    match (values, column.physical_type()) {
        (Values::Int32(values), Type::INT32) => widened(values),
        (Values::Int64(values), Type::INT64) => widened(values),
        (Values::Wide { values, .. }, _) => widened(values),
        _ => None,
    }
}

fn range<T: Copy, K: Copy + Ord>(values: &[T], key: impl Fn(T) -> K) -> Option<[K; 2]> {
    let keys = values.iter().map(|&value| key(value));
    Some(keys.fold([key(*values.first()?); 2], |[min, max], key| [min.min(key), max.max(key)]))
}

/// `values` may leave out repeats. `integers` is their [`integer_range`].
pub(super) fn statistics(
    values: &Values<'_>,
    integers: Option<[i128; 2]>,
    nulls: usize,
    column: &ColumnDescriptor,
) -> Statistics {
    // Flipping the other bits of negative floats gives integers that are ordered as the floats are,
    // with every NaN at one of the two ends. Doing so again gives back the floats.
    let flip32 = |bits: i32| bits ^ (bits >> 31 & i32::MAX);
    let flip64 = |bits: i64| bits ^ (bits >> 63 & i64::MAX);
    match (values, column.physical_type()) {
        (Values::Booleans(values), _) => exact(range(values, |value| value), nulls).into(),
        (Values::Int32(values), Type::FLOAT) => {
            let float = |key| f32::from_bits(flip32(key) as u32);
            of_floats(range(values, flip32).map(|keys| keys.map(float)), nulls).into()
        }
        (Values::Int64(values), Type::DOUBLE) => {
            let float = |key| f64::from_bits(flip64(key) as u64);
            of_floats(range(values, flip64).map(|keys| keys.map(float)), nulls).into()
        }
        (Values::Int32(_), _) => exact(integers.map(|both| both.map(i32::truncate)), nulls).into(),
        (Values::Int64(_), _) => exact(integers.map(|both| both.map(i64::truncate)), nulls).into(),
        (Values::Wide { width, .. }, _) => {
            let bytes =
                |value: i128| FixedLenByteArray::from(value.to_be_bytes()[16 - width..].to_vec());
            exact(integers.map(|both| both.map(bytes)), nulls).into()
        }
        (Values::Bytes { spans, data }, _) => {
            let is_text = column.converted_type() == ConvertedType::UTF8;
            of_bytes(bytes_range(spans, data), is_text, nulls).into()
        }
        (Values::Coded { .. }, _) => unreachable!("codes are decoded before they are written"),
    }
}

fn exact<T>(range: Option<[T; 2]>, nulls: usize) -> ValueStatistics<T> {
    let (min, max) = range.map(<(T, T)>::from).unzip();
    ValueStatistics::new(min, max, None, Some(nulls as u64), false)
}

fn of_floats<T: Copy + From<f32> + Into<f64>>(
    range: Option<[T; 2]>,
    nulls: usize,
) -> ValueStatistics<T> {
    // Readers disagree on where NaN sorts, so bounds that leave it out could hide its rows.
    if range.iter().flatten().any(|&bound| bound.into().is_nan()) {
        return exact(None, nulls);
    }
    let with_sign = |bound: T, zero: f32| if bound.into() == 0.0 { zero.into() } else { bound };
    exact(range.map(|[min, max]| [with_sign(min, -0.0), with_sign(max, 0.0)]), nulls)
        .with_nan_count(Some(0))
}

fn bytes_range<'a>(spans: &[Span], data: &'a [u8]) -> Option<[&'a [u8]; 2]> {
    // The first eight bytes, as a number, decide most comparisons.
    let start_of = |[start, end]: Span| {
        let length = (end - start).min(8);
        match data[start as usize..].first_chunk() {
            Some(eight) => u64::from_be_bytes(*eight) & !u64::MAX.unbounded_shr(8 * length),
            None => {
                (0..length).map(|at| u64::from(data[(start + at) as usize]) << (56 - 8 * at)).sum()
            }
        }
    };
    let first = *spans.first()?;
    let [mut min, mut max] = [(start_of(first), bytes_at(data, first)); 2];
    for &span in spans {
        let start = start_of(span);
        if start <= min.0 || start >= max.0 {
            let value = (start, bytes_at(data, span));
            (min, max) = (min.min(value), max.max(value));
        }
    }
    Some([min.1, max.1])
}

fn of_bytes(range: Option<[&[u8]; 2]>, is_text: bool, nulls: usize) -> ValueStatistics<ByteArray> {
    let bounds = range.and_then(|[min, max]| match is_text {
        true => {
            // A character more than a bound may have shows that the text has to be cut.
            let start = |text: &'_ [u8]| {
                let start = text[..text.len().min(MAX_BOUND_BYTES + 4)].utf8_chunks().next();
                start.map_or(String::new(), |chunk| chunk.valid().to_owned())
            };
            let low = lower_bound(&start(min), MAX_BOUND_BYTES).into();
            Some([low, upper_bound(&start(max), MAX_BOUND_BYTES)?.into_bytes()])
        }
        false => Some([min[..min.len().min(MAX_BOUND_BYTES)].to_vec(), binary_upper_bound(max)?]),
    });
    let [is_min_exact, is_max_exact] = (range.filter(|_| bounds.is_some()))
        .map_or([false; 2], |both| both.map(|value| value.len() <= MAX_BOUND_BYTES));
    exact(bounds.map(|both| both.map(ByteArray::from)), nulls)
        .with_min_is_exact(is_min_exact)
        .with_max_is_exact(is_max_exact)
}

fn binary_upper_bound(value: &[u8]) -> Option<Vec<u8>> {
    if value.len() <= MAX_BOUND_BYTES {
        return Some(value.to_vec());
    }
    let last = value[..MAX_BOUND_BYTES].iter().rposition(|&byte| byte < u8::MAX)?;
    Some([&value[..last], &[value[last] + 1]].concat())
}

/// Booleans get none.
pub(super) fn bloom_filter(values: &Values<'_>) -> Result<Option<Sbbf>> {
    let mut filter = Sbbf::new_with_ndv_fpp(values.len() as u64, FALSE_POSITIVES)?;
    match values {
        Values::Booleans(_) => return Ok(None),
        Values::Bytes { spans, data } => {
            spans.iter().for_each(|&span| filter.insert(bytes_at(data, span)));
        }
        numbers => {
            let mut scratch = Vec::new();
            let plain = numbers.plain(0..numbers.len(), &mut scratch);
            let width = plain.len().checked_div(numbers.len()).unwrap_or(1);
            plain.chunks(width).for_each(|value| filter.insert(value));
        }
    }
    filter.fold_to_target_fpp(FALSE_POSITIVES);
    Ok(Some(filter))
}
