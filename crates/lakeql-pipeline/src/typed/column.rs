//! One column, as it is being built.

use std::ops::RangeInclusive;
use std::sync::Arc;

use arrow_array::types::{
    Date32Type, Decimal64Type, Decimal128Type, Float32Type, Int8Type, Int16Type, Int32Type,
    Int64Type, TimestampMicrosecondType, TimestampMillisecondType, TimestampNanosecondType,
    TimestampSecondType,
};
use arrow_array::{
    ArrayRef, ArrowPrimitiveType, BinaryArray, BooleanArray, Float64Array, ListArray, MapArray,
    NullArray, PrimitiveArray, StringArray, StructArray,
};
use arrow_buffer::{NullBuffer, NullBufferBuilder, OffsetBuffer};
use arrow_schema::{ArrowError, DataType, Field, FieldRef, Fields, TimeUnit};
use lakeql_read::{list_of, map_of, storable};

use super::error::{Fitted, misfit};

/// The metadata that marks a text column as holding JSON: Arrow's own extension type for it.
pub(super) const JSON_MARK: (&str, &str) = ("ARROW:extension:name", "arrow.json");

pub(super) struct Column {
    pub(super) field: FieldRef,
    pub(super) is_json: bool,
    pub(super) values: Values,
    pub(super) nulls: NullBufferBuilder,
    /// For a value that is formatted before it is stored, as a time is.
    pub(super) scratch: String,
}

pub(super) enum Values {
    Null,
    Boolean(Vec<bool>),
    /// Also dates and timestamps. The range is that of the column's type.
    Integer(Vec<i64>, RangeInclusive<i64>),
    Float(Vec<f64>),
    Decimal(Vec<i128>),
    /// Text or binary, with the offsets of the values.
    Bytes(Vec<i32>, Vec<u8>),
    /// The items of lists, or the keys and the values of maps, with the offsets of the rows.
    Repeated(Vec<i32>, Vec<Column>),
    Struct(Vec<Column>),
}

impl Column {
    pub(super) fn new(field: &Field) -> Self {
        let integer = |range| Values::Integer(Vec::new(), range);
        let columns = |fields: &Fields| Vec::from_iter(fields.iter().map(|own| Self::new(own)));
        let type_of = |column: &Self| column.field.data_type().clone();
        let (data_type, values) = match field.data_type() {
            DataType::Struct(fields) => {
                let members = columns(fields);
                let fields = members.iter().map(|own| nullable(&own.field));
                (DataType::Struct(fields.collect()), Values::Struct(members))
            }
            DataType::List(item)
            | DataType::LargeList(item)
            | DataType::ListView(item)
            | DataType::LargeListView(item)
            | DataType::FixedSizeList(item, _) => {
                let item = Self::new(item);
                (list_of(type_of(&item)), Values::Repeated(vec![0], vec![item]))
            }
            DataType::Map(entries, _)
                if let DataType::Struct(pair) = entries.data_type()
                    && let [key, value] = &pair[..] =>
            {
                let pair =
                    [Self::new(&key.as_ref().clone().with_nullable(false)), Self::new(value)];
                (
                    map_of(type_of(&pair[0]), type_of(&pair[1])),
                    Values::Repeated(vec![0], pair.into()),
                )
            }
            time @ DataType::Timestamp(..) => (time.clone(), integer(i64::MIN..=i64::MAX)),
            other => {
                let data_type = storable(other);
                let values = match data_type {
                    DataType::Null => Values::Null,
                    DataType::Boolean => Values::Boolean(Vec::new()),
                    DataType::Int8 => integer(i8::MIN.into()..=i8::MAX.into()),
                    DataType::Int16 => integer(i16::MIN.into()..=i16::MAX.into()),
                    DataType::Int32 | DataType::Date32 => {
                        integer(i32::MIN.into()..=i32::MAX.into())
                    }
                    DataType::Int64 => integer(i64::MIN..=i64::MAX),
                    DataType::Float32 | DataType::Float64 => Values::Float(Vec::new()),
                    DataType::Decimal64(..) | DataType::Decimal128(..) => {
                        Values::Decimal(Vec::new())
                    }
                    DataType::Utf8 | DataType::Binary => Values::Bytes(vec![0], Vec::new()),
                    // What a dictionary or a run holds.
                    inner => return Self::new(&field.clone().with_data_type(inner)),
                };
                (data_type, values)
            }
        };
        Self {
            is_json: data_type == DataType::Utf8
                && field.extension_type_name() == Some(JSON_MARK.1),
            field: Arc::new(field.clone().with_data_type(data_type)),
            values,
            nulls: NullBufferBuilder::new(0),
            scratch: String::new(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.nulls.len()
    }

    /// About the bytes that it holds.
    pub(super) fn size(&self) -> usize {
        let sum = |columns: &[Self]| columns.iter().map(Self::size).sum::<usize>();
        match &self.values {
            Values::Null | Values::Boolean(_) => self.len(),
            Values::Integer(..) | Values::Float(_) => 8 * self.len(),
            Values::Decimal(_) => 16 * self.len(),
            Values::Bytes(_, bytes) => 4 * self.len() + bytes.len(),
            Values::Repeated(_, parts) => 4 * self.len() + sum(parts),
            Values::Struct(members) => sum(members).max(self.len()),
        }
    }

    pub(super) fn push_null(&mut self) -> Fitted {
        if !self.field.is_nullable() {
            return Err(misfit("it has no value, and the schema requires one"));
        }
        self.resize(self.len() + 1);
        Ok(())
    }

    /// Cuts it to `rows`, with whatever a record that failed has left behind, or adds nulls.
    pub(super) fn resize(&mut self, rows: usize) {
        let end = |offsets: &mut Vec<i32>| {
            offsets.resize(rows + 1, offsets[offsets.len() - 1]);
            offsets[rows] as usize
        };
        match &mut self.values {
            Values::Null => {}
            Values::Boolean(values) => values.resize(rows, false),
            Values::Integer(values, _) => values.resize(rows, 0),
            Values::Float(values) => values.resize(rows, 0.0),
            Values::Decimal(values) => values.resize(rows, 0),
            Values::Bytes(offsets, bytes) => bytes.truncate(end(offsets)),
            Values::Repeated(offsets, parts) => {
                let items = end(offsets);
                parts.iter_mut().for_each(|part| part.resize(items));
            }
            Values::Struct(members) => members.iter_mut().for_each(|member| member.resize(rows)),
        }
        match rows.checked_sub(self.len()) {
            Some(0) => {}
            Some(more) => self.nulls.append_n_nulls(more),
            None => self.nulls.truncate(rows),
        }
    }

    pub(super) fn finish(mut self) -> Result<ArrayRef, ArrowError> {
        let (rows, nulls, data_type) = (self.len(), self.nulls.finish(), self.field.data_type());
        let offsets = |offsets: Vec<i32>| OffsetBuffer::new(offsets.into());
        let arrays = |columns: Vec<Self>| -> Result<Vec<_>, _> {
            columns.into_iter().map(Self::finish).collect()
        };
        Ok(match (self.values, data_type) {
            (Values::Boolean(values), _) => Arc::new(BooleanArray::new(values.into(), nulls)),
            (Values::Integer(values, _), _) => integers(values, nulls, data_type),
            (Values::Float(values), DataType::Float32) => {
                primitive::<Float32Type, _>(values, |value| value as f32, nulls, data_type)
            }
            (Values::Float(values), _) => Arc::new(Float64Array::new(values.into(), nulls)),
            (Values::Decimal(values), DataType::Decimal64(..)) => {
                primitive::<Decimal64Type, _>(values, |value| value as i64, nulls, data_type)
            }
            (Values::Decimal(values), _) => {
                primitive::<Decimal128Type, _>(values, |value| value, nulls, data_type)
            }
            (Values::Bytes(ends, bytes), DataType::Utf8) => {
                Arc::new(StringArray::try_new(offsets(ends), bytes.into(), nulls)?)
            }
            (Values::Bytes(ends, bytes), _) => {
                Arc::new(BinaryArray::try_new(offsets(ends), bytes.into(), nulls)?)
            }
            (Values::Repeated(ends, parts), DataType::List(item)) => {
                let items = arrays(parts)?.remove(0);
                Arc::new(ListArray::try_new(item.clone(), offsets(ends), items, nulls)?)
            }
            (Values::Repeated(ends, parts), DataType::Map(entries, _))
                if let DataType::Struct(pair) = entries.data_type() =>
            {
                let pairs = StructArray::try_new(pair.clone(), arrays(parts)?, None)?;
                Arc::new(MapArray::try_new(entries.clone(), offsets(ends), pairs, nulls, false)?)
            }
            (Values::Struct(members), DataType::Struct(fields)) => {
                let members = arrays(members)?;
                Arc::new(StructArray::try_new_with_length(fields.clone(), members, nulls, rows)?)
            }
            _ => Arc::new(NullArray::new(rows)),
        })
    }
}

fn nullable(field: &Field) -> Field {
    field.clone().with_nullable(true)
}

/// Each value is within the range of `data_type`.
fn integers(values: Vec<i64>, nulls: Option<NullBuffer>, data_type: &DataType) -> ArrayRef {
    let wide = match data_type {
        DataType::Int8 => return primitive::<Int8Type, _>(values, |v| v as i8, nulls, data_type),
        DataType::Int16 => {
            return primitive::<Int16Type, _>(values, |v| v as i16, nulls, data_type);
        }
        DataType::Int32 => {
            return primitive::<Int32Type, _>(values, |v| v as i32, nulls, data_type);
        }
        DataType::Date32 => {
            return primitive::<Date32Type, _>(values, |v| v as i32, nulls, data_type);
        }
        DataType::Timestamp(TimeUnit::Second, _) => primitive::<TimestampSecondType, _>,
        DataType::Timestamp(TimeUnit::Millisecond, _) => primitive::<TimestampMillisecondType, _>,
        DataType::Timestamp(TimeUnit::Microsecond, _) => primitive::<TimestampMicrosecondType, _>,
        DataType::Timestamp(TimeUnit::Nanosecond, _) => primitive::<TimestampNanosecondType, _>,
        _ => primitive::<Int64Type, _>,
    };
    wide(values, |value| value, nulls, data_type)
}

fn primitive<T: ArrowPrimitiveType, V>(
    values: Vec<V>,
    narrow: fn(V) -> T::Native,
    nulls: Option<NullBuffer>,
    data_type: &DataType,
) -> ArrayRef {
    let values = Vec::from_iter(values.into_iter().map(narrow));
    Arc::new(PrimitiveArray::<T>::new(values.into(), nulls).with_data_type(data_type.clone()))
}
