//! Writes JSON, and refuses the floats that it would silently turn into null.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::ser::{self, Serialize, Serializer};

pub(crate) fn write_json<T: Serialize + ?Sized>(value: &T, json: &mut Vec<u8>) -> Checked {
    static NULL: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new("null"));
    let start = json.len();
    serde_json::to_writer(&mut *json, value)?;
    NULL.find(&json[start..]).map_or(Ok(()), |_| value.serialize(Finite))
}

/// Walks a value, and fails at a float that is not finite.
#[derive(Clone, Copy)]
struct Finite;

type Checked<T = ()> = Result<T, serde_json::Error>;

/// Each method takes the listed arguments, and gives `()` or goes on as `Finite`.
macro_rules! accept {
    ($($method:ident($($argument:ty),*) -> $output:tt;)*) => {$(
        fn $method(self, $(_: $argument),*) -> Checked<$output> {
            Ok($output)
        }
    )*};
}

/// Each method checks the value that follows the listed arguments.
macro_rules! descend {
    ($receiver:ty: $($method:ident($($argument:ty),*);)*) => {$(
        fn $method<T: Serialize + ?Sized>(self: $receiver, $(_: $argument,)* value: &T) -> Checked {
            value.serialize(Finite)
        }
    )*};
}

macro_rules! compounds {
    ($($name:ident { $($method:ident($($argument:ty),*);)* })*) => {$(
        impl ser::$name for Finite {
            type Ok = ();
            type Error = serde_json::Error;

            descend! { &mut Self: $($method($($argument),*);)* }
            accept! { end() -> (); }
        }
    )*};
}

impl Serializer for Finite {
    type Ok = ();
    type Error = serde_json::Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    fn serialize_f32(self, value: f32) -> Checked {
        self.serialize_f64(value.into())
    }

    fn serialize_f64(self, value: f64) -> Checked {
        let refusal = || {
            ser::Error::custom(format!(
                "a record holds {value}, which JSON cannot; use None, typed records or Arrow batches"
            ))
        };
        if value.is_finite() { Ok(()) } else { Err(refusal()) }
    }

    accept! {
        serialize_bool(bool) -> (); serialize_char(char) -> (); serialize_str(&str) -> (); serialize_bytes(&[u8]) -> ();
        serialize_i8(i8) -> (); serialize_i16(i16) -> (); serialize_i32(i32) -> (); serialize_i64(i64) -> ();
        serialize_u8(u8) -> (); serialize_u16(u16) -> (); serialize_u32(u32) -> (); serialize_u64(u64) -> ();
        serialize_i128(i128) -> (); serialize_u128(u128) -> (); serialize_none() -> (); serialize_unit() -> ();
        serialize_unit_struct(&'static str) -> ();
        serialize_unit_variant(&'static str, u32, &'static str) -> ();
        serialize_seq(Option<usize>) -> Self;
        serialize_map(Option<usize>) -> Self;
        serialize_tuple(usize) -> Self;
        serialize_struct(&'static str, usize) -> Self;
        serialize_tuple_struct(&'static str, usize) -> Self;
        serialize_tuple_variant(&'static str, u32, &'static str, usize) -> Self;
        serialize_struct_variant(&'static str, u32, &'static str, usize) -> Self;
    }

    descend! {
        Self:
        serialize_some();
        serialize_newtype_struct(&'static str);
        serialize_newtype_variant(&'static str, u32, &'static str);
    }
}

compounds! {
    SerializeSeq { serialize_element(); }
    SerializeTuple { serialize_element(); }
    SerializeTupleStruct { serialize_field(); }
    SerializeTupleVariant { serialize_field(); }
    SerializeMap { serialize_key(); serialize_value(); }
    SerializeStruct { serialize_field(&'static str); }
    SerializeStructVariant { serialize_field(&'static str); }
}
