//! Lets `serde` hand a value to a column.

use std::fmt::{Display, Write};

use arrow_schema::DataType;
use serde::ser::{self, Impossible, Serialize, Serializer};

use super::column::{Column, Values};
use super::error::{Fitted, Misfit, misfit};
use super::finite::write_json;

impl Column {
    /// Adds one row. After an error, the column must be [cut](Self::resize) to its last whole one.
    #[inline]
    pub(super) fn push<T: Serialize + ?Sized>(&mut self, value: &T) -> Fitted {
        if self.is_json { self.push_json(value) } else { value.serialize(self) }
    }

    fn push_json<T: Serialize + ?Sized>(&mut self, value: &T) -> Fitted {
        let Values::Bytes(_, bytes) = &mut self.values else { return Err(self.refusal("JSON")) };
        let start = bytes.len();
        write_json(value, bytes).map_err(misfit)?;
        if bytes[start..] == *b"null" { self.push_null() } else { self.end_value() }
    }

    fn compound(&mut self, what: &str, fits: bool) -> Fitted<Compound<'_>> {
        if !fits {
            return Err(self.refusal(what));
        }
        Ok(Compound { column: self, member: 0, filled: 0 })
    }

    fn refuse_variant<T>(&self, variant: &str) -> Fitted<T> {
        Err(self.refusal(format_args!("the variant {variant}, which has fields,")))
    }
}

/// A list, a map or a struct, while its parts are added.
pub(super) struct Compound<'a> {
    column: &'a mut Column,
    /// The member of a struct that is likely to come next.
    member: usize,
    filled: usize,
}

macro_rules! integers {
    ($($method:ident($integer:ty))*) => {$(
        #[inline]
        fn $method(self, value: $integer) -> Fitted {
            self.push_integer(value.into())
        }
    )*};
}

impl<'a> Serializer for &'a mut Column {
    type Ok = ();
    type Error = Box<Misfit>;
    type SerializeSeq = Compound<'a>;
    type SerializeTuple = Compound<'a>;
    type SerializeTupleStruct = Compound<'a>;
    type SerializeMap = Compound<'a>;
    type SerializeStruct = Compound<'a>;
    type SerializeTupleVariant = Impossible<(), Box<Misfit>>;
    type SerializeStructVariant = Impossible<(), Box<Misfit>>;

    integers! {
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64)
        serialize_i128(i128)
    }

    fn serialize_u128(self, value: u128) -> Fitted {
        self.push_integer(value.try_into().map_err(|_| self.refusal(value))?)
    }

    #[inline]
    fn serialize_bool(self, value: bool) -> Fitted {
        self.push_bool(value)
    }

    #[inline]
    fn serialize_f32(self, value: f32) -> Fitted {
        self.push_float(value.into())
    }

    #[inline]
    fn serialize_f64(self, value: f64) -> Fitted {
        self.push_float(value)
    }

    fn serialize_char(self, value: char) -> Fitted {
        self.push_text(value.encode_utf8(&mut [0; 4]))
    }

    #[inline]
    fn serialize_str(self, value: &str) -> Fitted {
        self.push_text(value)
    }

    #[inline]
    fn collect_str<T: Display + ?Sized>(self, value: &T) -> Fitted {
        let mut text = std::mem::take(&mut self.scratch);
        text.clear();
        write!(text, "{value}").map_err(misfit)?;
        self.push_text(&text)?;
        self.scratch = text;
        Ok(())
    }

    fn serialize_bytes(self, value: &[u8]) -> Fitted {
        self.extend_bytes(value)?;
        self.end_value()
    }

    fn serialize_none(self) -> Fitted {
        self.push_null()
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Fitted {
        value.serialize(self)
    }

    fn serialize_unit(self) -> Fitted {
        self.push_null()
    }

    fn serialize_unit_struct(self, _: &str) -> Fitted {
        self.push_null()
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Fitted {
        self.push_text(variant)
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Fitted {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: ?Sized>(self, _: &str, _: u32, variant: &str, _: &T) -> Fitted {
        self.refuse_variant(variant)
    }

    fn serialize_seq(self, _: Option<usize>) -> Fitted<Compound<'a>> {
        self.compound(
            "a list",
            matches!(self.field.data_type(), DataType::List(_) | DataType::Binary),
        )
    }

    fn serialize_tuple(self, _: usize) -> Fitted<Compound<'a>> {
        self.serialize_seq(None)
    }

    fn serialize_tuple_struct(self, _: &str, _: usize) -> Fitted<Compound<'a>> {
        self.serialize_seq(None)
    }

    fn serialize_map(self, _: Option<usize>) -> Fitted<Compound<'a>> {
        self.compound(
            "a map",
            matches!(self.field.data_type(), DataType::Map(..) | DataType::Struct(_)),
        )
    }

    #[inline]
    fn serialize_struct(self, _: &str, _: usize) -> Fitted<Compound<'a>> {
        self.compound("a struct", matches!(self.values, Values::Struct(_)))
    }

    fn serialize_tuple_variant(
        self,
        _: &str,
        _: u32,
        variant: &str,
        _: usize,
    ) -> Fitted<Self::SerializeTupleVariant> {
        self.refuse_variant(variant)
    }

    fn serialize_struct_variant(
        self,
        _: &str,
        _: u32,
        variant: &str,
        _: usize,
    ) -> Fitted<Self::SerializeStructVariant> {
        self.refuse_variant(variant)
    }
}

impl Compound<'_> {
    #[inline]
    fn push_item<T: Serialize + ?Sized>(&mut self, item: &T) -> Fitted {
        if let Values::Repeated(_, parts) = &mut self.column.values {
            return parts[0].push(item);
        }
        // A `Vec<u8>` serializes as a list of numbers.
        let number = item.serialize(serde_json::value::Serializer).ok();
        let byte = number.and_then(|number| u8::try_from(number.as_u64()?).ok());
        self.column.extend_bytes(&[byte.ok_or_else(|| self.column.refusal("a list"))?])
    }

    #[inline(always)]
    fn find_member(&mut self, name: &str) -> Fitted {
        let Values::Struct(members) = &self.column.values else { return Ok(()) };
        let is_it = |member: &Column| member.field.name() == name;
        if !members.get(self.member).is_some_and(is_it) {
            let unknown = || misfit("the schema has no column for it").within(name);
            self.member = members.iter().position(is_it).ok_or_else(unknown)?;
        }
        match members[self.member].len() > self.column.len() {
            true => Err(misfit("the record has it twice").within(name)),
            false => Ok(()),
        }
    }

    /// Adds the value of the member or the key that came last.
    #[inline]
    fn push_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Fitted {
        match &mut self.column.values {
            Values::Struct(members) => {
                let member = &mut members[self.member];
                (self.member, self.filled) = (self.member + 1, self.filled + 1);
                member.push(value).map_err(|error| error.within(member.field.name()))
            }
            Values::Repeated(_, pair) => pair[1].push(value),
            _ => Err(self.column.refusal("a map")),
        }
    }

    #[inline]
    fn finish(self) -> Fitted {
        let rows = self.column.len();
        if let Values::Struct(members) = &mut self.column.values
            && self.filled < members.len()
        {
            for absent in members.iter_mut().filter(|member| member.len() == rows) {
                absent.push_null().map_err(|error| error.within(absent.field.name()))?;
            }
        }
        self.column.end_value()
    }
}

macro_rules! compound {
    ($name:ident { $($methods:tt)* }) => {
        impl ser::$name for Compound<'_> {
            type Ok = ();
            type Error = Box<Misfit>;

            $($methods)*

            #[inline]
            fn end(self) -> Fitted {
                self.finish()
            }
        }
    };
    ($name:ident, $method:ident) => {
        compound!($name {
            fn $method<T: Serialize + ?Sized>(&mut self, item: &T) -> Fitted {
                self.push_item(item)
            }
        });
    };
}

compound!(SerializeSeq, serialize_element);
compound!(SerializeTuple, serialize_element);
compound!(SerializeTupleStruct, serialize_field);

compound!(SerializeStruct {
    #[inline]
    fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Fitted {
        self.find_member(name)?;
        self.push_value(value)
    }
});

compound!(SerializeMap {
    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Fitted {
        if let Values::Repeated(_, pair) = &mut self.column.values {
            return pair[0].push(key);
        }
        // A struct with a flattened field serializes as a map, and so does a JSON object.
        match key.serialize(serde_json::value::Serializer) {
            Ok(serde_json::Value::String(name)) => self.find_member(&name),
            _ => Err(self.column.refusal("a map whose keys are not text")),
        }
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Fitted {
        self.push_value(value)
    }
});
