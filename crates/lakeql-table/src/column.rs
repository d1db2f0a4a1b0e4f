//! A table's columns and their types.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use arrow_schema::{DataType, Field, Fields, TimeUnit};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A column, or a field of a struct.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Column {
    /// Its name in the table.
    pub name: String,
    /// Its name in the input that first had it.
    pub source: String,
    /// Its type.
    #[serde(rename = "type")]
    pub kind: Kind,
    /// How its text was read where there were two ways, such as day-first dates. Later loads keep
    /// to it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reading: Option<String>,
    /// What GeoParquet says of a column of geometries: its encoding and its reference system.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub geometry: Option<serde_json::Value>,
    /// The metadata of its Arrow field, such as a unit.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub metadata: BTreeMap<String, String>,
}

/// The type of a [`Column`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// Named fields.
    Struct(Vec<Column>),
    /// Items of one type.
    List(Box<Kind>),
    /// Keys and values.
    Map(Box<Kind>, Box<Kind>),
    /// One value. [`DataType::Null`] marks a column that has only been null, and has no type yet.
    #[serde(untagged, serialize_with = "write_scalar", deserialize_with = "read_scalar")]
    Scalar(DataType),
}

impl Column {
    /// A column that has the same name in the input and in the table.
    pub fn new(name: &str, kind: Kind) -> Self {
        Self {
            name: name.to_owned(),
            source: name.to_owned(),
            kind,
            reading: None,
            geometry: None,
            metadata: BTreeMap::new(),
        }
    }

    /// The same column in another type.
    #[must_use]
    pub fn with_kind(&self, kind: Kind) -> Self {
        Self {
            name: self.name.clone(),
            source: self.source.clone(),
            kind,
            reading: self.reading.clone(),
            geometry: self.geometry.clone(),
            metadata: self.metadata.clone(),
        }
    }

    /// Its metadata, with the keys and values of a later load's column.
    pub fn metadata_with(&self, later: &Self) -> BTreeMap<String, String> {
        self.metadata.clone().into_iter().chain(later.metadata.clone()).collect()
    }
}

/// The columns as files hold them. See [`Kind::stored_type`].
pub fn stored_fields(columns: &[Column]) -> Fields {
    fields_with(columns, &DataType::Utf8)
}

/// The columns for other programs: as [`stored_fields`], with their metadata, and with decimals in
/// the one width that every Arrow library knows.
pub fn described_fields(columns: &[Column]) -> Fields {
    describe(&stored_fields(columns), columns)
}

fn describe(fields: &Fields, columns: &[Column]) -> Fields {
    fn retyped(field: &Field, members: &[Column]) -> Field {
        field.clone().with_data_type(match field.data_type() {
            &DataType::Decimal64(precision, scale) => DataType::Decimal128(precision, scale),
            DataType::Struct(fields) => DataType::Struct(describe(fields, members)),
            DataType::List(item) => DataType::List(Arc::new(retyped(item, members))),
            DataType::Map(entries, is_sorted)
                if let DataType::Struct(pair) = entries.data_type() =>
            {
                let pair = Fields::from_iter(pair.iter().map(|part| retyped(part, members)));
                DataType::Map(Arc::new(Field::new_struct(entries.name(), pair, false)), *is_sorted)
            }
            other => other.clone(),
        })
    }
    let pairs = fields.iter().zip(columns);
    pairs
        .map(|(field, column)| {
            retyped(field, column.kind.members()).with_metadata(column.metadata.clone())
        })
        .collect()
}

fn fields_with(columns: &[Column], untyped: &DataType) -> Fields {
    let field = |column: &Column| Field::new(&column.name, column.kind.type_with(untyped), true);
    columns.iter().map(field).collect()
}

impl Kind {
    /// The type of a column that has only been null.
    pub const UNTYPED: Self = Self::Scalar(DataType::Null);

    /// The Arrow type, with [`DataType::Null`] for what has no type yet.
    pub fn data_type(&self) -> DataType {
        self.type_with(&DataType::Null)
    }

    /// The Arrow type in files. What has no type yet is text there, since Trino cannot read
    /// Parquet's null type.
    pub fn stored_type(&self) -> DataType {
        self.type_with(&DataType::Utf8)
    }

    fn type_with(&self, untyped: &DataType) -> DataType {
        let field =
            |name, kind: &Kind, nullable| Field::new(name, kind.type_with(untyped), nullable);
        match self {
            Self::Struct(members) => DataType::Struct(fields_with(members, untyped)),
            Self::List(item) => DataType::List(Arc::new(field("element", item, true))),
            Self::Map(key, value) => {
                let pair = [field("key", key, false), field("value", value, true)];
                DataType::Map(Arc::new(Field::new_struct("key_value", pair.to_vec(), false)), false)
            }
            Self::Scalar(DataType::Null) => untyped.clone(),
            Self::Scalar(data_type) => data_type.clone(),
        }
    }

    /// The fields of a struct, also within lists and as a map's values.
    pub fn members(&self) -> &[Column] {
        match self {
            Self::Struct(members) => members,
            Self::List(inner) | Self::Map(_, inner) => inner.members(),
            Self::Scalar(_) => &[],
        }
    }

    /// As [`members`](Self::members), to change them.
    pub fn members_mut(&mut self) -> &mut [Column] {
        match self {
            Self::Struct(members) => members,
            Self::List(inner) | Self::Map(_, inner) => inner.members_mut(),
            Self::Scalar(_) => &mut [],
        }
    }
}

/// Prints Hive's spelling, such as `array<bigint>`.
impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Struct(members) => {
                let member = |Column { name, kind, .. }: &Column| format!("{name}:{kind}");
                write!(f, "struct<{}>", Vec::from_iter(members.iter().map(member)).join(","))
            }
            Self::List(item) => write!(f, "array<{item}>"),
            Self::Map(key, value) => write!(f, "map<{key},{value}>"),
            Self::Scalar(DataType::Decimal64(p, s) | DataType::Decimal128(p, s)) => {
                write!(f, "decimal({p},{s})")
            }
            Self::Scalar(scalar) => match scalars().into_iter().find(|(_, own)| own == scalar) {
                Some((name, _)) => f.write_str(name),
                None => write!(f, "{scalar}"),
            },
        }
    }
}

/// The names that the log gives to scalar types, besides `decimal(P,S)`. They never change.
fn scalars() -> [(&'static str, DataType); 15] {
    use DataType::*;
    use TimeUnit::{Microsecond, Nanosecond};
    [
        ("string", Utf8),
        ("bigint", Int64),
        ("double", Float64),
        ("boolean", Boolean),
        ("date", Date32),
        ("int", Int32),
        ("smallint", Int16),
        ("tinyint", Int8),
        ("float", Float32),
        ("binary", Binary),
        ("void", Null),
        ("timestamp", Timestamp(Microsecond, Some("UTC".into()))),
        ("timestamp_ns", Timestamp(Nanosecond, Some("UTC".into()))),
        ("timestamp_ntz", Timestamp(Microsecond, None)),
        ("timestamp_ntz_ns", Timestamp(Nanosecond, None)),
    ]
}

pub(crate) fn scalar_named(name: &str) -> Option<DataType> {
    let decimal = || {
        let (precision, scale) =
            name.strip_prefix("decimal(")?.strip_suffix(')')?.split_once(',')?;
        match (precision.trim().parse().ok()?, scale.trim().parse().ok()?) {
            (precision @ 1..=18, scale) => Some(DataType::Decimal64(precision, scale)),
            (precision, scale) => Some(DataType::Decimal128(precision, scale)),
        }
    };
    scalars().into_iter().find(|(own, _)| *own == name).map(|(_, scalar)| scalar).or_else(decimal)
}

fn write_scalar<S: Serializer>(scalar: &DataType, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&Kind::Scalar(scalar.clone()))
}

fn read_scalar<'de, D: Deserializer<'de>>(deserializer: D) -> Result<DataType, D::Error> {
    let name = String::deserialize(deserializer)?;
    scalar_named(&name).ok_or_else(|| serde::de::Error::custom(format!("{name:?} is not a type")))
}
