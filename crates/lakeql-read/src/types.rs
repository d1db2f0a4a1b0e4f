//! The column types that every lake reader understands, and their names.

use std::sync::Arc;

use arrow_schema::{DataType, Field, Fields, TimeUnit};

/// The most digits that Trino and Spark allow a decimal.
pub(crate) const MAX_DECIMAL_DIGITS: u8 = 38;

/// What gave a column its type. A later variant outranks an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum TypeOrigin {
    /// The input's own values.
    Input,
    /// The table that is being added to.
    Table,
    /// A JSON Schema.
    Schema,
    /// The user, for this column. Such a type also takes `007` as 7 and drops nanoseconds.
    User,
}

impl TypeOrigin {
    pub(crate) fn place(self) -> &'static str {
        match self {
            Self::Input => "in the rest of the input",
            Self::Table => "in the table",
            Self::Schema => "in the JSON Schema",
            Self::User => "as requested",
        }
    }
}

/// A type's name in Hive's spelling, such as `bigint` or `array<string>`.
pub fn type_name(data_type: &DataType) -> String {
    let list = |fields: &Fields, show: fn(&Field) -> String| {
        fields.iter().map(|field| show(field)).collect::<Vec<_>>().join(",")
    };
    match data_type {
        DataType::Null => "void".into(),
        DataType::Utf8 => "string".into(),
        DataType::Int8 => "tinyint".into(),
        DataType::Int16 => "smallint".into(),
        DataType::Int32 => "int".into(),
        DataType::Int64 => "bigint".into(),
        DataType::Float32 => "float".into(),
        DataType::Float64 => "double".into(),
        DataType::Date32 => "date".into(),
        DataType::Decimal64(p, s) | DataType::Decimal128(p, s) => format!("decimal({p},{s})"),
        DataType::Timestamp(unit, zone) => format!(
            "timestamp{}{}",
            if zone.is_some() { "" } else { "_ntz" },
            if *unit == TimeUnit::Nanosecond { "_ns" } else { "" }
        ),
        DataType::List(item) => format!("array<{}>", type_name(item.data_type())),
        DataType::Struct(fields) => format!(
            "struct<{}>",
            list(fields, |field| format!("{}:{}", field.name(), type_name(field.data_type())))
        ),
        DataType::Map(entries, _) => match entries.data_type() {
            DataType::Struct(pair) => format!("map<{}>", list(pair, |f| type_name(f.data_type()))),
            other => type_name(other),
        },
        other => other.to_string().to_lowercase(),
    }
}

pub(crate) fn timestamp(unit: TimeUnit, zoned: bool) -> DataType {
    DataType::Timestamp(unit, zoned.then(|| "UTC".into()))
}

pub(crate) fn instant() -> DataType {
    timestamp(TimeUnit::Microsecond, true)
}

/// The narrowest decimal type of that size, if Trino and Spark have one.
pub(crate) fn decimal(precision: u8, scale: u8) -> Option<DataType> {
    match precision {
        _ if scale > precision => None,
        1..=18 => Some(DataType::Decimal64(precision, scale as i8)),
        19..=MAX_DECIMAL_DIGITS => Some(DataType::Decimal128(precision, scale as i8)),
        _ => None,
    }
}

/// A list type, with the item name that the Parquet format asks for.
pub fn list_of(item: DataType) -> DataType {
    DataType::List(Arc::new(Field::new("element", item, true)))
}

/// The type of the items, for every kind of list.
pub(crate) fn item_type(data_type: &DataType) -> Option<&DataType> {
    use DataType::*;
    match data_type {
        List(item)
        | LargeList(item)
        | ListView(item)
        | LargeListView(item)
        | FixedSizeList(item, _) => Some(item.data_type()),
        _ => None,
    }
}

/// A map type, with the field names that the Parquet format asks for.
pub fn map_of(key: DataType, value: DataType) -> DataType {
    let entries = DataType::Struct(entry_fields(key, value));
    DataType::Map(Arc::new(Field::new("key_value", entries, false)), false)
}

pub(crate) fn entry_fields(key: DataType, value: DataType) -> Fields {
    vec![Field::new("key", key, false), Field::new("value", value, true)].into()
}

/// The type that holds every value of `data_type` and that Trino and Spark read correctly.
/// Timestamps start as microseconds; only a value can ask for nanoseconds.
pub fn storable(data_type: &DataType) -> DataType {
    use DataType::*;
    match data_type {
        Null | Boolean | Int8 | Int16 | Int32 | Int64 | Float32 | Float64 => data_type.clone(),
        UInt8 => Int16,
        UInt16 => Int32,
        UInt32 => Int64,
        UInt64 => Decimal128(20, 0),
        Float16 => Float32,
        Date32 | Date64 => Date32,
        Timestamp(_, zone) => timestamp(TimeUnit::Microsecond, zone.is_some()),
        Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => Binary,
        Decimal32(p, s) | Decimal64(p, s) | Decimal128(p, s) | Decimal256(p, s) => {
            let zeros = s.min(&0).unsigned_abs();
            decimal(p.saturating_add(zeros), *s.max(&0) as u8).unwrap_or(Utf8)
        }
        Dictionary(_, values) => storable(values),
        RunEndEncoded(_, values) => storable(values.data_type()),
        Struct(fields) => Struct(
            fields.iter().map(|f| Field::new(f.name(), storable(f.data_type()), true)).collect(),
        ),
        Map(entries, _) => match entries.data_type() {
            Struct(pair) if pair.len() == 2 => {
                map_of(storable(pair[0].data_type()), storable(pair[1].data_type()))
            }
            _ => Utf8,
        },
        other => item_type(other).map_or(Utf8, |item| list_of(storable(item))),
    }
}

/// The digits before and after the point that an exact numeric type can hold.
pub(crate) fn digits(data_type: &DataType) -> Option<(u8, u8)> {
    Some(match *data_type {
        DataType::Int8 | DataType::UInt8 => (3, 0),
        DataType::Int16 | DataType::UInt16 => (5, 0),
        DataType::Int32 | DataType::UInt32 => (10, 0),
        DataType::Int64 => (19, 0),
        DataType::UInt64 => (20, 0),
        DataType::Decimal32(p, s) | DataType::Decimal64(p, s) | DataType::Decimal128(p, s) => {
            (p.checked_sub(u8::try_from(s).ok()?)?, s as u8)
        }
        _ => return None,
    })
}

/// The types of a map's keys and values.
pub(crate) fn entry_types(data_type: &DataType) -> Option<(&DataType, &DataType)> {
    let DataType::Map(entries, _) = data_type else { return None };
    let DataType::Struct(pair) = entries.data_type() else { return None };
    Some((pair.first()?.data_type(), pair.get(1)?.data_type()))
}
