//! Intermediate results.
//!
//! Between nodes, booleans, integers, dates, timestamps and intervals are all held as `i64`, and
//! both floats as `f64`. So each function is compiled once, whatever the width of its input.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Date32Type, Decimal64Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type,
    Int32Type, Int64Type, TimestampMicrosecondType, TimestampNanosecondType,
};
use arrow_array::{
    Array, ArrayRef, BooleanArray, DictionaryArray, Int32Array, Int64Array, new_null_array,
};
use arrow_buffer::BooleanBuffer;
use arrow_schema::{ArrowError, DataType, TimeUnit};
use arrow_select::take::take;

#[derive(Debug, Clone)]
pub(crate) struct Column {
    pub(crate) array: ArrayRef,
    /// The array has one value, which stands for every row.
    pub(crate) is_constant: bool,
}

impl Column {
    pub(crate) fn new(array: impl Array + 'static) -> Self {
        Self::from(Arc::new(array) as ArrayRef)
    }

    pub(crate) fn null(data_type: &DataType) -> Self {
        Self { is_constant: true, ..Self::import(&new_null_array(data_type, 1)) }
    }

    /// Widens an input array.
    pub(crate) fn import(array: &ArrayRef) -> Self {
        match array.data_type() {
            DataType::Null => Self::from(new_null_array(&DataType::Utf8, array.len())),
            DataType::Boolean => {
                let values = array.as_boolean().values().iter().map(i64::from).collect();
                Self::new(Int64Array::new(values, array.nulls().cloned()))
            }
            DataType::Int8 => {
                Self::new(array.as_primitive::<Int8Type>().unary::<_, Int64Type>(i64::from))
            }
            DataType::Int16 => {
                Self::new(array.as_primitive::<Int16Type>().unary::<_, Int64Type>(i64::from))
            }
            DataType::Int32 => {
                Self::new(array.as_primitive::<Int32Type>().unary::<_, Int64Type>(i64::from))
            }
            DataType::Date32 => {
                Self::new(array.as_primitive::<Date32Type>().unary::<_, Int64Type>(i64::from))
            }
            DataType::Float32 => {
                Self::new(array.as_primitive::<Float32Type>().unary::<_, Float64Type>(f64::from))
            }
            DataType::Decimal64(..) => Self::new(
                array.as_primitive::<Decimal64Type>().unary::<_, Decimal128Type>(i128::from),
            ),
            DataType::Decimal128(..) => Self::new(
                array.as_primitive::<Decimal128Type>().reinterpret_cast::<Decimal128Type>(),
            ),
            DataType::Timestamp(TimeUnit::Microsecond, _) => Self::new(
                array.as_primitive::<TimestampMicrosecondType>().reinterpret_cast::<Int64Type>(),
            ),
            DataType::Timestamp(TimeUnit::Nanosecond, _) => {
                let nanos = array.as_primitive::<TimestampNanosecondType>();
                Self::new(nanos.unary::<_, Int64Type>(|nanos| nanos.div_euclid(1000)))
            }
            _ => Self::from(array.clone()),
        }
    }

    /// Narrows a result of `len` rows to `data_type`. Its node has checked the values' range.
    pub(crate) fn export(&self, data_type: &DataType, len: usize) -> Result<ArrayRef, ArrowError> {
        let array = self.expand(len)?;
        if let Some(ints) = array.as_primitive_opt::<Int64Type>() {
            return Ok(narrow(ints, data_type));
        }
        Ok(match data_type {
            DataType::Float32 => {
                Arc::new(array.as_primitive::<Float64Type>().unary::<_, Float32Type>(|v| v as f32))
            }
            DataType::Decimal128(..) => Arc::new(
                array.as_primitive::<Decimal128Type>().clone().with_data_type(data_type.clone()),
            ),
            _ => array,
        })
    }

    /// The array with a value for each of `len` rows.
    pub(crate) fn expand(&self, len: usize) -> Result<ArrayRef, ArrowError> {
        if !self.is_constant {
            return Ok(self.array.clone());
        }
        Self::lookup(&self.array, Int32Array::from_value(0, len)).map(|column| column.array)
    }

    /// Picks `values` by `keys`. Text stays a dictionary while that is the smaller form.
    pub(crate) fn lookup(values: &ArrayRef, keys: Int32Array) -> Result<Self, ArrowError> {
        if values.data_type() == &DataType::Utf8
            && values.null_count() == 0
            && (1..=keys.len()).contains(&values.len())
        {
            return DictionaryArray::try_new(keys, values.clone()).map(Self::new);
        }
        take(values, &keys, None).map(Self::from)
    }

    /// The array, with a dictionary unpacked.
    pub(crate) fn plain(&self) -> Result<ArrayRef, ArrowError> {
        match self.array.as_dictionary_opt::<Int32Type>() {
            Some(coded) => take(coded.values(), coded.keys(), None),
            None => Ok(self.array.clone()),
        }
    }

    /// The rows that are not null, or `None` for all of them.
    pub(crate) fn valid(&self, len: usize) -> Option<BooleanBuffer> {
        let nulls = self.array.logical_nulls().filter(|nulls| nulls.null_count() > 0)?;
        Some(if self.is_constant { BooleanBuffer::new_unset(len) } else { nulls.into_inner() })
    }
}

impl From<ArrayRef> for Column {
    fn from(array: ArrayRef) -> Self {
        Self { array, is_constant: false }
    }
}

fn narrow(ints: &Int64Array, data_type: &DataType) -> ArrayRef {
    match data_type {
        DataType::Boolean => Arc::new(BooleanArray::from_unary(ints, |value| value != 0)),
        DataType::Int8 => Arc::new(ints.unary::<_, Int8Type>(|value| value as i8)),
        DataType::Int16 => Arc::new(ints.unary::<_, Int16Type>(|value| value as i16)),
        DataType::Int32 => Arc::new(ints.unary::<_, Int32Type>(|value| value as i32)),
        DataType::Date32 => Arc::new(ints.unary::<_, Date32Type>(|value| value as i32)),
        DataType::Timestamp(_, zone) => Arc::new(
            ints.reinterpret_cast::<TimestampMicrosecondType>().with_timezone_opt(zone.clone()),
        ),
        _ => Arc::new(ints.clone()),
    }
}
