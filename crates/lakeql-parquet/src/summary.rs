//! What a footer's statistics prove about a column, over the whole file.

use parquet::basic::{ColumnOrder, ConvertedType, LogicalType, TimeUnit};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};
use parquet::file::statistics::Statistics;
use parquet::schema::types::ColumnDescriptor;

/// A bound of a column. Bounds of one column compare as its values do.
#[derive(Clone, Debug, PartialEq, PartialOrd)]
#[non_exhaustive]
pub enum Value {
    /// A boolean.
    Boolean(bool),
    /// A signed integer of any width.
    Integer(i64),
    /// A float of either width. It is never NaN, and may be infinite.
    Float(f64),
    /// A decimal.
    Decimal {
        /// Its digits, without the point.
        unscaled: i128,
        /// How many of them follow the point.
        scale: i32,
    },
    /// Days since 1970.
    Date(i32),
    /// Nanoseconds since 1970, whatever the column's unit.
    Timestamp(i128),
    /// Text, in the order of its bytes. It need not be one of the column's values.
    Text(String),
}

/// The statistics of one column, over all row groups.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ColumnSummary {
    /// The number of nulls, if every row group gives it.
    pub nulls: Option<u64>,
    /// No value is less than this.
    pub min: Option<Value>,
    /// No value is greater than this.
    pub max: Option<Value>,
}

/// Summarizes the scalar column that has the index `leaf` in the Parquet schema.
///
/// Text is cut to `max_text_bytes`, and a maximum that is cut is rounded up. There are no bounds
/// where the footer does not prove them: for a column that is all null, floats that may include
/// NaN, types that [`Value`] lacks, and the statistics of old writers.
pub fn summarize(footer: &ParquetMetaData, leaf: usize, max_text_bytes: usize) -> ColumnSummary {
    if leaf >= footer.file_metadata().schema_descr().num_columns() {
        return ColumnSummary::default();
    }
    let chunks = || footer.row_groups().iter().map(|group| group.column(leaf));
    let nulls = |chunk: &ColumnChunkMetaData| chunk.statistics()?.null_count_opt();
    let has_order = matches!(
        footer.file_metadata().column_order(leaf),
        ColumnOrder::TYPE_DEFINED_ORDER(_) | ColumnOrder::IEEE_754_TOTAL_ORDER
    );
    let ranges = chunks()
        .filter(|chunk| nulls(chunk) != Some(chunk.num_values() as u64))
        .map(|chunk| range(chunk).filter(|_| has_order));
    let whole = ranges.reduce(|all, own| {
        let ((min, max), (low, high)) = all.zip(own)?;
        Some((if low < min { low } else { min }, if high > max { high } else { max }))
    });
    let (min, max) = match whole.flatten() {
        Some((Value::Text(min), Value::Text(max))) if min.len().max(max.len()) > max_text_bytes => {
            (
                Some(Value::Text(lower_bound(&min, max_text_bytes).into())),
                upper_bound(&max, max_text_bytes).map(Value::Text),
            )
        }
        other => other.unzip(),
    };
    let nulls = chunks().try_fold(0, |sum: u64, chunk| sum.checked_add(nulls(chunk)?));
    ColumnSummary { nulls, min, max }
}

/// The longest start of `text` that fits.
pub(crate) fn lower_bound(text: &str, max_bytes: usize) -> &str {
    &text[..text.floor_char_boundary(max_bytes)]
}

/// Text that fits and is not less than `text`, if there is any.
pub(crate) fn upper_bound(text: &str, max_bytes: usize) -> Option<String> {
    if text.len() <= max_bytes {
        return Some(text.into());
    }
    lower_bound(text, max_bytes).char_indices().rev().find_map(|(start, last)| {
        let next = (last..=char::MAX).nth(1).filter(|next| start + next.len_utf8() <= max_bytes)?;
        Some(format!("{}{next}", &text[..start]))
    })
}

fn range(chunk: &ColumnChunkMetaData) -> Option<(Value, Value)> {
    fn both<T>(
        bounds: [Option<T>; 2],
        value: impl Fn(T) -> Option<Value>,
    ) -> Option<(Value, Value)> {
        let [min, max] = bounds.map(|bound| value(bound?));
        min.zip(max)
    }
    let column = chunk.column_descr();
    let statistics = chunk.statistics().filter(|found| !found.is_min_max_deprecated())?;
    let float = |value: f64| {
        (statistics.nan_count_opt() == Some(0) && !value.is_nan()).then_some(Value::Float(value))
    };
    match statistics {
        Statistics::Boolean(of) => both([of.min_opt(), of.max_opt()], |&v| Some(Value::Boolean(v))),
        Statistics::Int32(of) => both([of.min_opt(), of.max_opt()], |&v| integer(v.into(), column)),
        Statistics::Int64(of) => both([of.min_opt(), of.max_opt()], |&v| integer(v, column)),
        Statistics::Float(of) => both([of.min_opt(), of.max_opt()], |&v| float(v.into())),
        Statistics::Double(of) => both([of.min_opt(), of.max_opt()], |&v| float(v)),
        Statistics::ByteArray(_) | Statistics::FixedLenByteArray(_) => {
            both([statistics.min_bytes_opt(), statistics.max_bytes_opt()], |v| bytes(v, column))
        }
        Statistics::Int96(_) => None,
    }
}

fn integer(value: i64, column: &ColumnDescriptor) -> Option<Value> {
    use ConvertedType as Converted;
    let timestamp = |nanos_per_unit: i128| Value::Timestamp(i128::from(value) * nanos_per_unit);
    Some(match (column.converted_type(), column.logical_type_ref()) {
        (_, Some(LogicalType::Timestamp(time))) => timestamp(match time.unit {
            TimeUnit::MILLIS => 1_000_000,
            TimeUnit::MICROS => 1_000,
            TimeUnit::NANOS => 1,
        }),
        (Converted::TIMESTAMP_MILLIS, _) => timestamp(1_000_000),
        (Converted::TIMESTAMP_MICROS, _) => timestamp(1_000),
        (Converted::DATE, _) => Value::Date(value as i32),
        (Converted::DECIMAL, _) => {
            Value::Decimal { unscaled: value.into(), scale: column.type_scale() }
        }
        (Converted::NONE, None)
        | (Converted::INT_8 | Converted::INT_16 | Converted::INT_32 | Converted::INT_64, _) => {
            Value::Integer(value)
        }
        _ => return None,
    })
}

fn bytes(value: &[u8], column: &ColumnDescriptor) -> Option<Value> {
    match column.converted_type() {
        ConvertedType::UTF8 => Some(Value::Text(str::from_utf8(value).ok()?.into())),
        ConvertedType::DECIMAL if value.len() <= 16 => {
            let sign = i128::from(*value.first()? as i8 >> 7);
            let unscaled = value.iter().fold(sign, |high, &byte| high << 8 | i128::from(byte));
            Some(Value::Decimal { unscaled, scale: column.type_scale() })
        }
        _ => None,
    }
}
