//! Writes Thrift's compact form, in which Parquet has its page headers and its footer.
//!
//! Parquet's encodings and Snappy write their integers in the same way.

pub(crate) fn put_varint(mut value: u64, out: &mut Vec<u8>) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

pub(crate) fn put_zigzag(value: i64, out: &mut Vec<u8>) {
    put_varint((value << 1 ^ value >> 63) as u64, out);
}

fn put_bytes(value: &[u8], out: &mut Vec<u8>) {
    put_varint(value.len() as u64, out);
    out.extend_from_slice(value);
}

#[derive(Clone, Copy)]
enum Kind {
    True = 1,
    False = 2,
    I16 = 4,
    I32 = 5,
    I64 = 6,
    Bytes = 8,
    List = 9,
    Struct = 12,
}

/// The fields of a struct. Their ids must ascend, in steps of at most 15. `None` leaves one out.
pub(crate) struct Fields<'a> {
    out: &'a mut Vec<u8>,
    last_id: u8,
}

/// Writes a struct, or the rest of one whose fields up to `last_id` are in `out` already.
pub(crate) fn put_struct(last_id: u8, out: &mut Vec<u8>, fields: impl FnOnce(&mut Fields<'_>)) {
    fields(&mut Fields { out, last_id });
    out.push(0);
}

impl Fields<'_> {
    fn start(&mut self, id: u8, kind: Kind) {
        debug_assert!((1..=15).contains(&(id - self.last_id)));
        self.out.push((id - self.last_id) << 4 | kind as u8);
        self.last_id = id;
    }

    fn integer(&mut self, id: u8, kind: Kind, value: Option<i64>) {
        if let Some(value) = value {
            self.start(id, kind);
            put_zigzag(value, self.out);
        }
    }

    fn start_list(&mut self, id: u8, kind: Kind, length: usize) {
        self.start(id, Kind::List);
        self.out.push((length.min(15) as u8) << 4 | kind as u8);
        if length >= 15 {
            put_varint(length as u64, self.out);
        }
    }

    pub(crate) fn bool(&mut self, id: u8, value: bool) {
        self.start(id, if value { Kind::True } else { Kind::False });
    }

    pub(crate) fn i16(&mut self, id: u8, value: Option<i16>) {
        self.integer(id, Kind::I16, value.map(i64::from));
    }

    pub(crate) fn i32(&mut self, id: u8, value: impl Into<Option<i32>>) {
        self.integer(id, Kind::I32, value.into().map(i64::from));
    }

    pub(crate) fn i64(&mut self, id: u8, value: impl Into<Option<i64>>) {
        self.integer(id, Kind::I64, value.into());
    }

    pub(crate) fn bytes(&mut self, id: u8, value: Option<impl AsRef<[u8]>>) {
        if let Some(value) = value {
            self.start(id, Kind::Bytes);
            put_bytes(value.as_ref(), self.out);
        }
    }

    pub(crate) fn nested(&mut self, id: u8, fields: impl FnOnce(&mut Fields<'_>)) {
        self.start(id, Kind::Struct);
        put_struct(0, self.out, fields);
    }

    pub(crate) fn i32_list<I: Iterator<Item = i32>>(&mut self, id: u8, values: impl Fn() -> I) {
        self.start_list(id, Kind::I32, values().count());
        values().for_each(|value| put_zigzag(value.into(), self.out));
    }

    pub(crate) fn string_list(&mut self, id: u8, values: &[String]) {
        self.start_list(id, Kind::Bytes, values.len());
        values.iter().for_each(|value| put_bytes(value.as_bytes(), self.out));
    }

    pub(crate) fn struct_list<T>(
        &mut self,
        id: u8,
        items: Option<&[T]>,
        fields: impl Fn(&mut Fields<'_>, &T),
    ) {
        let Some(items) = items else { return };
        self.start_list(id, Kind::Struct, items.len());
        items.iter().for_each(|item| put_struct(0, self.out, |own| fields(own, item)));
    }
}
