//! Building columns a value at a time.

use arrow_array::builder::{
    BinaryBuilder, Decimal128Builder, Float64Builder, Int64Builder, ListBuilder, StringBuilder,
};

use super::{Column, Value};
use crate::error::{Fallible, overflow};
use crate::types::Type;

/// Collects values, and refuses those that the type has no room for.
pub(super) enum Builder {
    Ints(Int64Builder),
    Floats(Float64Builder),
    /// The second field is the smallest magnitude that overflows the precision.
    Decimals(Decimal128Builder, u128),
    Texts(StringBuilder),
    Bytes(BinaryBuilder),
    Lists(ListBuilder<StringBuilder>),
}

impl Builder {
    pub(super) fn new(ty: Type, len: usize) -> Self {
        match ty {
            Type::Float | Type::Double => Self::Floats(Float64Builder::with_capacity(len)),
            Type::Decimal(precision, _) => {
                Self::Decimals(Decimal128Builder::with_capacity(len), 10_u128.pow(precision.into()))
            }
            Type::Null | Type::String => Self::Texts(StringBuilder::with_capacity(len, 8 * len)),
            Type::Binary => Self::Bytes(BinaryBuilder::with_capacity(len, 8 * len)),
            Type::Nested => Self::Lists(ListBuilder::new(StringBuilder::new())),
            _ => Self::Ints(Int64Builder::with_capacity(len)),
        }
    }

    #[inline]
    pub(super) fn push(&mut self, value: &Value<'_>, ty: Type) -> Fallible<()> {
        let has_room = |used: &[u8], more: usize| used.len() + more <= i32::MAX as usize;
        match (&mut *self, value) {
            (_, Value::Null) => self.push_null(),
            (Self::Ints(ints), Value::Int(int)) if ty.holds(*int) => ints.append_value(*int),
            (Self::Floats(floats), Value::Float(float)) if ty == Type::Float => {
                floats.append_value((*float as f32).into());
            }
            (Self::Floats(floats), Value::Float(float)) => floats.append_value(*float),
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
            Self::Ints(builder) => builder.append_null(),
            Self::Floats(builder) => builder.append_null(),
            Self::Decimals(builder, _) => builder.append_null(),
            Self::Texts(builder) => builder.append_null(),
            Self::Bytes(builder) => builder.append_null(),
            Self::Lists(builder) => builder.append_null(),
        }
    }

    pub(super) fn finish(self) -> Column {
        match self {
            Self::Ints(mut builder) => Column::new(builder.finish()),
            Self::Floats(mut builder) => Column::new(builder.finish()),
            Self::Decimals(mut builder, _) => Column::new(builder.finish()),
            Self::Texts(mut builder) => Column::new(builder.finish()),
            Self::Bytes(mut builder) => Column::new(builder.finish()),
            Self::Lists(mut builder) => Column::new(builder.finish()),
        }
    }
}
