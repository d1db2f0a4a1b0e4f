//! Asks a Rust type what it holds at one place, without a value of it.
//!
//! A `Deserialize` implementation tells its deserializer what it expects next. A probe leads it
//! along a path, and then fails with what is expected there.

use std::fmt::{self, Display};

use arrow_schema::DataType;
use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, Visitor};

/// One step into a value.
#[derive(Clone, Copy)]
pub(super) enum Step {
    /// A field of a struct, or a variant of an enum.
    Named(&'static str),
    /// The items of a list.
    Item,
    /// The keys of a map.
    Key,
    /// Its values.
    Value,
}

/// What a type expects at the end of a path.
#[derive(Debug, PartialEq)]
pub(super) enum Expected {
    Scalar(DataType),
    Byte,
    /// Text, and whether the probe's own was taken.
    Text {
        is_accepted: bool,
    },
    List,
    Map,
    /// With the name of the Rust type, and those of its fields.
    Struct(&'static str, &'static [&'static str]),
    Enum(&'static [&'static str]),
    UnitVariant,
    /// Something whose shape only a value shows.
    Anything,
}

pub(super) fn probe<T: DeserializeOwned>(path: &[Step], text: &str) -> Expected {
    T::deserialize(Probe { path, text }).err().unwrap_or(Expected::Anything)
}

#[derive(Clone, Copy)]
struct Probe<'a> {
    path: &'a [Step],
    /// What is offered to a type that expects text.
    text: &'a str,
}

type Probed<T> = Result<T, Expected>;

impl Probe<'_> {
    fn inner(self) -> Self {
        Self { path: self.path.get(1..).unwrap_or_default(), ..self }
    }

    /// Fails with `expected` at the path's end.
    fn go_on(self, expected: Expected) -> Probed<Self> {
        if self.path.is_empty() { Err(expected) } else { Ok(self) }
    }
}

macro_rules! expect {
    ($($method:ident($($argument:ty),*) => $expected:expr;)*) => {$(
        fn $method<V: Visitor<'de>>(self, $(_: $argument,)* _: V) -> Probed<V::Value> {
            Err($expected)
        }
    )*};
}

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Expected;

    expect! {
        deserialize_bool() => Expected::Scalar(DataType::Boolean);
        deserialize_i8() => Expected::Scalar(DataType::Int8);
        deserialize_i16() => Expected::Scalar(DataType::Int16);
        deserialize_i32() => Expected::Scalar(DataType::Int32);
        deserialize_i64() => Expected::Scalar(DataType::Int64);
        deserialize_i128() => Expected::Scalar(DataType::Decimal128(38, 0));
        deserialize_u8() => Expected::Byte;
        deserialize_u16() => Expected::Scalar(DataType::Int32);
        deserialize_u32() => Expected::Scalar(DataType::Int64);
        deserialize_u64() => Expected::Scalar(DataType::Int64);
        deserialize_u128() => Expected::Scalar(DataType::Decimal128(38, 0));
        deserialize_f32() => Expected::Scalar(DataType::Float32);
        deserialize_f64() => Expected::Scalar(DataType::Float64);
        deserialize_char() => Expected::Scalar(DataType::Utf8);
        deserialize_bytes() => Expected::Scalar(DataType::Binary);
        deserialize_byte_buf() => Expected::Scalar(DataType::Binary);
        deserialize_unit() => Expected::Scalar(DataType::Null);
        deserialize_unit_struct(&'static str) => Expected::Scalar(DataType::Null);
        deserialize_tuple(usize) => Expected::Anything;
        deserialize_tuple_struct(&'static str, usize) => Expected::Anything;
        deserialize_identifier() => Expected::Anything;
        deserialize_any() => Expected::Anything;
        deserialize_ignored_any() => Expected::Anything;
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Probed<V::Value> {
        Err(Expected::Text { is_accepted: visitor.visit_str::<Expected>(self.text).is_ok() })
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Probed<V::Value> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Probed<V::Value> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Probed<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Probed<V::Value> {
        visitor.visit_seq(self.go_on(Expected::List)?)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Probed<V::Value> {
        visitor.visit_map(self.go_on(Expected::Map)?)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Probed<V::Value> {
        visitor.visit_map(self.go_on(Expected::Struct(std::any::type_name::<V::Value>(), fields))?)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Probed<V::Value> {
        visitor.visit_enum(self.go_on(Expected::Enum(variants))?)
    }
}

impl<'de> de::SeqAccess<'de> for Probe<'_> {
    type Error = Expected;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, item: S) -> Probed<Option<S::Value>> {
        item.deserialize(self.inner()).and(Err(Expected::Anything))
    }
}

impl<'de> de::MapAccess<'de> for Probe<'_> {
    type Error = Expected;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, key: S) -> Probed<Option<S::Value>> {
        match self.path {
            [Step::Named(name), ..] => key.deserialize(StrDeserializer::new(name)).map(Some),
            _ => key.deserialize(self.inner()).and(Err(Expected::Anything)),
        }
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, value: S) -> Probed<S::Value> {
        value.deserialize(self.inner()).and(Err(Expected::Anything))
    }

    /// The standard maps ask for both at once, which spares making up a key.
    fn next_entry_seed<K: DeserializeSeed<'de>, V: DeserializeSeed<'de>>(
        &mut self,
        key: K,
        value: V,
    ) -> Probed<Option<(K::Value, V::Value)>> {
        match self.path {
            [Step::Key, ..] => self.next_key_seed(key).and(Err(Expected::Anything)),
            _ => self.next_value_seed(value).and(Err(Expected::Anything)),
        }
    }
}

impl<'de> de::EnumAccess<'de> for Probe<'_> {
    type Error = Expected;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(mut self, name: S) -> Probed<(S::Value, Self)> {
        let variant = de::MapAccess::next_key_seed(&mut self, name)?;
        Ok((variant.ok_or(Expected::Anything)?, self))
    }
}

impl<'de> de::VariantAccess<'de> for Probe<'_> {
    type Error = Expected;

    fn unit_variant(self) -> Probed<()> {
        Err(Expected::UnitVariant)
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, _: S) -> Probed<S::Value> {
        Err(Expected::Anything)
    }

    expect! {
        tuple_variant(usize) => Expected::Anything;
        struct_variant(&'static [&'static str]) => Expected::Anything;
    }
}

impl Display for Expected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:?}")
    }
}

impl std::error::Error for Expected {}

impl de::Error for Expected {
    fn custom<T: Display>(_: T) -> Self {
        Self::Anything
    }
}
