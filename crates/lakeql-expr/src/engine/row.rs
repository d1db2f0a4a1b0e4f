//! Reading and building columns a value at a time.

use std::borrow::Cow;
use std::cmp::Ordering;

use arrow_array::builder::{
    BinaryBuilder, Decimal128Builder, Float64Builder, Int64Builder, ListBuilder, StringBuilder,
};
use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Float64Type, Int32Type, Int64Type};
use arrow_array::{Array, BinaryArray, StringArray};
use arrow_buffer::NullBuffer;
use arrow_schema::DataType;

use super::Column;
use crate::error::{Fallible, overflow};
use crate::types::Type;

/// One value. Its [`Type`] is known to the node that makes or reads it.
#[derive(Debug, Clone, PartialEq, PartialOrd)]
pub(crate) enum Value<'a> {
    Null,
    Int(i64),
    Float(f64),
    Decimal(i128),
    Text(Cow<'a, str>),
    Bytes(Cow<'a, [u8]>),
    Texts(Vec<&'a str>),
}

impl Value<'_> {
    /// Orders two values of one type as Spark does: NaN equals itself and exceeds all else.
    pub(crate) fn compare(&self, other: &Self) -> Ordering {
        let is_nan = |value: &Self| matches!(value, Self::Float(float) if float.is_nan());
        self.partial_cmp(other).unwrap_or_else(|| is_nan(self).cmp(&is_nan(other)))
    }
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl<'a> From<$source> for Value<'a> {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

value_from!(bool => Int, i32 => Int, u32 => Int, i64 => Int, f64 => Float, &'a str => Text, String => Text, Vec<u8> => Bytes);

impl<'a, T: Into<Value<'a>>> From<Option<T>> for Value<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

enum Values<'a> {
    Ints(&'a [i64]),
    Floats(&'a [f64]),
    Decimals(&'a [i128]),
    Texts(&'a StringArray),
    Coded(&'a [i32], &'a StringArray),
    Bytes(&'a BinaryArray),
    Nested,
}

/// Random access to a column.
pub(crate) struct Reader<'a> {
    values: Values<'a>,
    nulls: Option<NullBuffer>,
    /// Zero for a constant, so that every row reads its one value.
    index_mask: usize,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(column: &'a Column) -> Self {
        let array = &column.array;
        let values = match array.data_type() {
            DataType::Int64 => Values::Ints(array.as_primitive::<Int64Type>().values()),
            DataType::Float64 => Values::Floats(array.as_primitive::<Float64Type>().values()),
            DataType::Decimal128(..) => {
                Values::Decimals(array.as_primitive::<Decimal128Type>().values())
            }
            DataType::Utf8 => Values::Texts(array.as_string()),
            DataType::Binary => Values::Bytes(array.as_binary()),
            _ => array
                .as_dictionary_opt::<Int32Type>()
                .and_then(|coded| {
                    Some(Values::Coded(coded.keys().values(), coded.values().as_string_opt()?))
                })
                .unwrap_or(Values::Nested),
        };
        let index_mask = if column.is_constant { 0 } else { usize::MAX };
        Self { values, nulls: array.logical_nulls(), index_mask }
    }

    pub(crate) fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row & self.index_mask))
    }

    pub(crate) fn value(&self, row: usize) -> Value<'a> {
        let index = row & self.index_mask;
        match self.values {
            _ if self.is_null(row) => Value::Null,
            Values::Ints(values) => Value::Int(values[index]),
            Values::Floats(values) => Value::Float(values[index]),
            Values::Decimals(values) => Value::Decimal(values[index]),
            Values::Texts(_) | Values::Coded(..) => self.text(row).into(),
            Values::Bytes(values) => Value::Bytes(values.value(index).into()),
            Values::Nested => Value::Null,
        }
    }

    pub(crate) fn int(&self, row: usize) -> i64 {
        if let Values::Ints(values) = self.values { values[row & self.index_mask] } else { 0 }
    }

    fn text(&self, row: usize) -> &'a str {
        match self.values {
            Values::Texts(values) => values.value(row & self.index_mask),
            Values::Coded(keys, values) => values.value(keys[row & self.index_mask] as usize),
            _ => "",
        }
    }
}

/// A function's arguments on one row. The typed getters are for arguments that are not null.
#[derive(Clone, Copy)]
pub(crate) struct Row<'a> {
    pub(super) args: &'a [Reader<'a>],
    pub(super) index: usize,
}

impl<'a> Row<'a> {
    pub(crate) fn is_null(self, arg: usize) -> bool {
        self.args[arg].is_null(self.index)
    }

    pub(crate) fn value(self, arg: usize) -> Value<'a> {
        self.args[arg].value(self.index)
    }

    /// The arguments that are not null.
    pub(crate) fn values(self) -> impl Iterator<Item = Value<'a>> {
        (0..self.args.len())
            .map(move |arg| self.value(arg))
            .filter(|value| !matches!(value, Value::Null))
    }

    pub(crate) fn int(self, arg: usize) -> i64 {
        self.args[arg].int(self.index)
    }

    pub(crate) fn float(self, arg: usize) -> f64 {
        let reader = &self.args[arg];
        if let Values::Floats(values) = reader.values {
            values[self.index & reader.index_mask]
        } else {
            0.0
        }
    }

    /// The digits of a decimal or an integer.
    pub(crate) fn unscaled(self, arg: usize) -> i128 {
        let reader = &self.args[arg];
        match reader.values {
            Values::Decimals(values) => values[self.index & reader.index_mask],
            _ => self.int(arg).into(),
        }
    }

    pub(crate) fn text(self, arg: usize) -> &'a str {
        self.args[arg].text(self.index)
    }

    /// The bytes of a binary value or of text.
    pub(crate) fn bytes(self, arg: usize) -> &'a [u8] {
        let reader = &self.args[arg];
        match reader.values {
            Values::Bytes(values) => values.value(self.index & reader.index_mask),
            _ => self.text(arg).as_bytes(),
        }
    }
}

/// Collects values, and refuses those that the type has no room for.
pub(super) enum Builder {
    Ints(Int64Builder, Type),
    Floats(Float64Builder, Type),
    /// With the first magnitude that is too large.
    Decimals(Decimal128Builder, u128),
    Texts(StringBuilder),
    Bytes(BinaryBuilder),
    Lists(ListBuilder<StringBuilder>),
}

impl Builder {
    pub(super) fn new(ty: Type, len: usize) -> Self {
        match ty {
            Type::Float | Type::Double => Self::Floats(Float64Builder::with_capacity(len), ty),
            Type::Decimal(precision, _) => {
                Self::Decimals(Decimal128Builder::with_capacity(len), 10_u128.pow(precision.into()))
            }
            Type::Null | Type::String => Self::Texts(StringBuilder::with_capacity(len, 8 * len)),
            Type::Binary => Self::Bytes(BinaryBuilder::with_capacity(len, 8 * len)),
            Type::Nested => Self::Lists(ListBuilder::new(StringBuilder::new())),
            _ => Self::Ints(Int64Builder::with_capacity(len), ty),
        }
    }

    #[inline]
    pub(super) fn push(&mut self, value: &Value<'_>, ty: Type) -> Fallible<()> {
        let has_room = |used: &[u8], more: usize| used.len() + more <= i32::MAX as usize;
        match (&mut *self, value) {
            (_, Value::Null) => self.push_null(),
            (Self::Ints(ints, ty), Value::Int(int)) if ty.holds(*int) => ints.append_value(*int),
            (Self::Floats(floats, Type::Float), Value::Float(float)) => {
                floats.append_value((*float as f32).into())
            }
            (Self::Floats(floats, _), Value::Float(float)) => floats.append_value(*float),
            (Self::Decimals(decimals, limit), Value::Decimal(digits))
                if digits.unsigned_abs() < *limit =>
            {
                decimals.append_value(*digits);
            }
            (Self::Texts(texts), Value::Text(text))
                if has_room(texts.values_slice(), text.len()) =>
            {
                texts.append_value(text);
            }
            (Self::Bytes(all), Value::Bytes(bytes))
                if has_room(all.values_slice(), bytes.len()) =>
            {
                all.append_value(bytes);
            }
            (Self::Lists(lists), Value::Texts(texts))
                if has_room(
                    lists.values_ref().values_slice(),
                    texts.iter().map(|text| text.len()).sum(),
                ) =>
            {
                lists.append_value(texts.iter().map(Some));
            }
            _ => return Err(overflow(ty)),
        }
        Ok(())
    }

    pub(super) fn push_null(&mut self) {
        match self {
            Self::Ints(builder, _) => builder.append_null(),
            Self::Floats(builder, _) => builder.append_null(),
            Self::Decimals(builder, _) => builder.append_null(),
            Self::Texts(builder) => builder.append_null(),
            Self::Bytes(builder) => builder.append_null(),
            Self::Lists(builder) => builder.append_null(),
        }
    }

    pub(super) fn finish(self) -> Column {
        match self {
            Self::Ints(mut builder, _) => Column::new(builder.finish()),
            Self::Floats(mut builder, _) => Column::new(builder.finish()),
            Self::Decimals(mut builder, _) => Column::new(builder.finish()),
            Self::Texts(mut builder) => Column::new(builder.finish()),
            Self::Bytes(mut builder) => Column::new(builder.finish()),
            Self::Lists(mut builder) => Column::new(builder.finish()),
        }
    }
}
