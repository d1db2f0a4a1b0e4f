//! Arrow columns, one row at a time. The coder's fast loops fall back on this.

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, RecordBatch, StructArray, downcast_dictionary_array};
use arrow_buffer::NullBuffer;
use arrow_schema::{DataType, Fields, TimeUnit};
use chrono_tz::Tz;
use serde_json::Value;

use crate::geo::{Geometry, Point};
use crate::record::{Object, Scalar, splits};
use crate::spelling::Notation;
use crate::time::Moment;

pub(super) struct Column<'a> {
    pub(super) array: &'a dyn Array,
    /// The array's own nulls, and those of the structs around it.
    pub(super) nulls: Option<NullBuffer>,
}

impl<'a> Column<'a> {
    /// Finds a column by its whole name, or else by a dotted path into structs.
    pub(super) fn find(batch: &'a RecordBatch, name: &str) -> Option<Self> {
        Self::find_among(batch.schema_ref().fields(), batch.columns(), name)
    }

    pub(super) fn new(array: &'a dyn Array) -> Self {
        Self { array, nulls: array.logical_nulls() }
    }

    fn find_among(fields: &Fields, arrays: &'a [ArrayRef], name: &str) -> Option<Self> {
        let named = |name| fields.find(name).map(|(index, _)| arrays[index].as_ref());
        named(name).map(Self::new).or_else(|| {
            splits(name).find_map(|(parent, rest)| Self::find_inside(named(parent)?, rest))
        })
    }

    fn find_inside(parent: &'a dyn Array, name: &str) -> Option<Self> {
        if parent.data_type().is_null() {
            return Some(Self::new(parent));
        }
        let parent = parent.as_struct_opt()?;
        let child = Self::find_among(parent.fields(), parent.columns(), name)?;
        Some(Self { nulls: NullBuffer::union(parent.nulls(), child.nulls.as_ref()), ..child })
    }

    fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    pub(super) fn scalar(&self, row: usize) -> Scalar<'a> {
        if self.is_null(row) { Scalar::Null } else { scalar(self.array, row) }
    }

    /// The row's value, for an error.
    pub(super) fn json(&self, row: usize) -> Value {
        if self.is_null(row) { Value::Null } else { json(self.array, row) }
    }
}

/// The columns that an input reads in one batch. `None` stands for an absent one.
pub(super) struct Columns<'a>(pub(super) Vec<Option<Column<'a>>>);

impl<'a> Columns<'a> {
    pub(super) fn get(&self, field: usize) -> Option<&Column<'a>> {
        self.0.get(field)?.as_ref()
    }

    pub(super) fn nulls(&self) -> Option<NullBuffer> {
        self.0
            .iter()
            .flatten()
            .fold(None, |nulls, column| NullBuffer::union(nulls.as_ref(), column.nulls.as_ref()))
    }
}

fn scalar(array: &dyn Array, row: usize) -> Scalar<'_> {
    fn at<T: ArrowPrimitiveType>(array: &dyn Array, row: usize) -> T::Native {
        array.as_primitive::<T>().value(row)
    }
    match *array.data_type() {
        _ if array.is_null(row) => Scalar::Null,
        DataType::Null => Scalar::Null,
        DataType::Boolean => Scalar::Boolean(array.as_boolean().value(row)),
        DataType::Int8 => Scalar::integer(at::<Int8Type>(array, row)),
        DataType::Int16 => Scalar::integer(at::<Int16Type>(array, row)),
        DataType::Int32 => Scalar::integer(at::<Int32Type>(array, row)),
        DataType::Int64 => Scalar::integer(at::<Int64Type>(array, row)),
        DataType::UInt8 => Scalar::integer(at::<UInt8Type>(array, row)),
        DataType::UInt16 => Scalar::integer(at::<UInt16Type>(array, row)),
        DataType::UInt32 => Scalar::integer(at::<UInt32Type>(array, row)),
        DataType::UInt64 => Scalar::integer(at::<UInt64Type>(array, row)),
        DataType::Float16 => Scalar::Float(at::<Float16Type>(array, row).into()),
        DataType::Float32 => Scalar::Float(at::<Float32Type>(array, row)),
        DataType::Float64 => Scalar::Double(at::<Float64Type>(array, row)),
        DataType::Decimal32(_, scale) => {
            Scalar::Decimal { digits: at::<Decimal32Type>(array, row).into(), scale }
        }
        DataType::Decimal64(_, scale) => {
            Scalar::Decimal { digits: at::<Decimal64Type>(array, row).into(), scale }
        }
        DataType::Decimal128(_, scale) => {
            Scalar::Decimal { digits: at::<Decimal128Type>(array, row), scale }
        }
        DataType::Date32 => Scalar::Moment(Moment::Date(at::<Date32Type>(array, row))),
        DataType::Date64 => {
            let days = at::<Date64Type>(array, row).div_euclid(86_400_000);
            Scalar::Moment(Moment::Date(days.try_into().unwrap_or(i32::MAX)))
        }
        DataType::Timestamp(unit, ref zone) => {
            let (ticks, per_second) = ticks(array, unit);
            let seconds = ticks[row].div_euclid(per_second);
            let nanos = (ticks[row].rem_euclid(per_second) * (1_000_000_000 / per_second)) as u32;
            Scalar::Moment(if zone.is_some() {
                Moment::Instant { seconds, nanos }
            } else {
                Moment::Local { seconds, nanos }
            })
        }
        DataType::Utf8 => Scalar::Text(array.as_string::<i32>().value(row)),
        DataType::LargeUtf8 => Scalar::Text(array.as_string::<i64>().value(row)),
        DataType::Utf8View => Scalar::Text(array.as_string_view().value(row)),
        DataType::Binary => Scalar::Binary(array.as_binary::<i32>().value(row)),
        DataType::LargeBinary => Scalar::Binary(array.as_binary::<i64>().value(row)),
        DataType::BinaryView => Scalar::Binary(array.as_binary_view().value(row)),
        DataType::FixedSizeBinary(_) => Scalar::Binary(array.as_fixed_size_binary().value(row)),
        DataType::Struct(_) => Scalar::Object(array.as_struct(), row),
        _ => downcast_dictionary_array!(
            array => array.key(row).map_or(Scalar::Null, |key| scalar(array.values(), key)),
            _ => Scalar::Other,
        ),
    }
}

/// The values of a timestamp array, and how many of them make a second.
pub(super) fn ticks(array: &dyn Array, unit: TimeUnit) -> (&[i64], i64) {
    match unit {
        TimeUnit::Second => (array.as_primitive::<TimestampSecondType>().values(), 1),
        TimeUnit::Millisecond => (array.as_primitive::<TimestampMillisecondType>().values(), 1_000),
        TimeUnit::Microsecond => {
            (array.as_primitive::<TimestampMicrosecondType>().values(), 1_000_000)
        }
        TimeUnit::Nanosecond => {
            (array.as_primitive::<TimestampNanosecondType>().values(), 1_000_000_000)
        }
    }
}

impl Object for StructArray {
    fn geometry(&self, row: usize) -> Option<Geometry> {
        geojson_point(self, row)
            .map(Geometry::from)
            .or_else(|| Geometry::from_geojson(&geojson(self, row)))
    }
}

/// The usual case, which needs no JSON value.
fn geojson_point(geometries: &StructArray, row: usize) -> Option<Point> {
    let Scalar::Text("Point") = scalar(geometries.column_by_name("type")?, row) else {
        return None;
    };
    let (numbers, range) = list_items(geometries.column_by_name("coordinates")?, row)?;
    Point::from_coordinates(range.map(|index| scalar(numbers, index).number()))
}

/// A column that mixes kinds of geometry holds their coordinates, from some depth on, as JSON text.
fn geojson(array: &dyn Array, row: usize) -> Value {
    match scalar(array, row) {
        Scalar::Null => Value::Null,
        Scalar::Text(text) => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
        other => other.number().map(Value::from).or_else(|| nested(array, row, geojson)).into(),
    }
}

fn list_items(array: &dyn Array, row: usize) -> Option<(&ArrayRef, std::ops::Range<usize>)> {
    let (items, start, length) = match array.data_type() {
        _ if array.is_null(row) => return None,
        DataType::List(_) => {
            let list = array.as_list::<i32>();
            (list.values(), list.value_offsets()[row] as usize, list.value_length(row) as usize)
        }
        DataType::LargeList(_) => {
            let list = array.as_list::<i64>();
            (list.values(), list.value_offsets()[row] as usize, list.value_length(row) as usize)
        }
        DataType::FixedSizeList(_, length) => {
            (array.as_fixed_size_list().values(), row * *length as usize, *length as usize)
        }
        _ => return None,
    };
    Some((items, start..start + length))
}

fn json(array: &dyn Array, row: usize) -> Value {
    let scalar = scalar(array, row);
    let text = || {
        scalar
            .text(Notation::default(), Tz::UTC)
            .map_or_else(|_| format!("<{}>", array.data_type()), Into::into)
    };
    match scalar {
        Scalar::Null => Value::Null,
        Scalar::Boolean(flag) => flag.into(),
        Scalar::Decimal { .. } | Scalar::Float(_) | Scalar::Double(_) => {
            text().parse().unwrap_or_else(|_| text().into())
        }
        Scalar::Binary(bytes) => {
            Point::from_wkb(bytes).map_or_else(|| hex(bytes), |point| point.to_string()).into()
        }
        Scalar::Moment(moment) => {
            moment.wall_clock(Tz::UTC).map_or_else(text, |at| at.to_string()).into()
        }
        _ => nested(array, row, json).unwrap_or_else(|| text().into()),
    }
}

/// A struct or a list, with `json` for what is in it.
fn nested(array: &dyn Array, row: usize, json: fn(&dyn Array, usize) -> Value) -> Option<Value> {
    let Some(parent) = array.as_struct_opt() else {
        return list_items(array, row)
            .map(|(items, range)| range.map(|index| json(items, index)).collect());
    };
    Some(
        parent
            .fields()
            .iter()
            .zip(parent.columns())
            .map(|(field, child)| (field.name(), json(child, row)))
            .collect(),
    )
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
