use std::collections::HashSet;

use arrow_schema::{DataType, Fields, TimeUnit};
use unicode_properties::{GeneralCategory, GeneralCategoryGroup, UnicodeGeneralCategory};

use crate::definition_error::DefinitionError;

const MAX_DECIMAL_PRECISION: u8 = 38;

/// Columns that Trino adds to every Hive table.
const HIDDEN_COLUMNS: [&str; 5] =
    ["$path", "$bucket", "$file_size", "$file_modified_time", "$partition"];

/// A type that a Hive metastore can hold.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum HiveType {
    /// True or false.
    Boolean,
    /// An 8-bit integer.
    TinyInt,
    /// A 16-bit integer.
    SmallInt,
    /// A 32-bit integer.
    Integer,
    /// A 64-bit integer.
    BigInt,
    /// A 32-bit float.
    Real,
    /// A 64-bit float.
    Double,
    /// An exact number.
    Decimal {
        /// The number of digits, at most 38.
        precision: u8,
        /// The number of digits after the point.
        scale: u8,
    },
    /// Text of any length.
    Varchar,
    /// Bytes.
    Varbinary,
    /// A calendar day.
    Date,
    /// An instant.
    Timestamp,
    /// A date and time without a zone. Only Spark tells it from [`Timestamp`](Self::Timestamp).
    LocalTimestamp,
    /// A list of one type.
    Array(Box<HiveType>),
    /// Keys of the first type, which is not nested, to values of the second.
    Map(Box<HiveType>, Box<HiveType>),
    /// Named fields.
    Struct(Vec<Column>),
}

/// A column of a table, or a field of a struct.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Column {
    /// The name, which catalogs match regardless of case.
    pub name: String,
    /// The type.
    pub data_type: HiveType,
}

impl Column {
    /// A column of a Hive type. [`TableDefinition`](crate::TableDefinition) checks the name.
    pub fn new(name: impl Into<String>, data_type: HiveType) -> Self {
        Self { name: name.into(), data_type }
    }

    /// The column that reads a Parquet column written from this Arrow type.
    ///
    /// Types that Trino cannot read, or reads wrongly as it does `UInt32`, are refused.
    pub fn from_arrow(name: &str, data_type: &DataType) -> Result<Self, DefinitionError> {
        Ok(Self::new(name, HiveType::from_arrow(data_type, name)?))
    }

    pub(crate) fn is_named(&self, name: &str) -> bool {
        self.name.to_lowercase() == name.to_lowercase()
    }
}

impl HiveType {
    fn from_arrow(data_type: &DataType, path: &str) -> Result<Self, DefinitionError> {
        use DataType::*;
        let inner = |data_type| Self::from_arrow(data_type, path).map(Box::new);
        let unsupported = || DefinitionError::UnsupportedType {
            column: path.to_owned(),
            data_type: data_type.clone(),
            cast_to: readable_alternative(data_type),
        };
        Ok(match data_type {
            Boolean => Self::Boolean,
            Int8 => Self::TinyInt,
            Int16 | UInt8 => Self::SmallInt,
            // Parquet stores an untyped column as 32-bit integers.
            Int32 | UInt16 | Null => Self::Integer,
            Int64 => Self::BigInt,
            Float32 => Self::Real,
            Float64 => Self::Double,
            Decimal32(p, s) | Decimal64(p, s) | Decimal128(p, s) | Decimal256(p, s) => {
                Self::Decimal { precision: *p, scale: (*s).try_into().map_err(|_| unsupported())? }
            }
            Utf8 | LargeUtf8 | Utf8View => Self::Varchar,
            Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => Self::Varbinary,
            Date32 => Self::Date,
            Timestamp(TimeUnit::Second, _) => return Err(unsupported()),
            Timestamp(_, Some(_)) => Self::Timestamp,
            Timestamp(_, None) => Self::LocalTimestamp,
            List(item) | LargeList(item) | ListView(item) | LargeListView(item) => {
                Self::Array(inner(item.data_type())?)
            }
            FixedSizeList(item, _) => Self::Array(inner(item.data_type())?),
            Map(entries, _) => match entries.data_type() {
                Struct(pair) if pair.len() == 2 => {
                    Self::Map(inner(pair[0].data_type())?, inner(pair[1].data_type())?)
                }
                _ => return Err(unsupported()),
            },
            Struct(fields) => Self::Struct(columns_from_arrow(fields, Some(path))?),
            Dictionary(_, values) => *inner(values)?,
            RunEndEncoded(_, values) => *inner(values.data_type())?,
            _ => return Err(unsupported()),
        })
    }

    /// Whether a column of this type returns every value of files that hold `stored`.
    pub(crate) fn reads(&self, stored: &Self) -> bool {
        match (self, stored) {
            (Self::Array(item), Self::Array(stored)) => item.reads(stored),
            (Self::Map(key, value), Self::Map(stored_key, stored_value)) => {
                key.reads(stored_key) && value.reads(stored_value)
            }
            (Self::Struct(fields), Self::Struct(stored)) => stored.iter().all(|stored| {
                fields.iter().any(|field| {
                    field.is_named(&stored.name) && field.data_type.reads(&stored.data_type)
                })
            }),
            (Self::Timestamp, Self::LocalTimestamp) => true,
            _ => match (self.integer_bits(), stored.integer_bits()) {
                (Some(bits), Some(stored_bits)) => bits >= stored_bits,
                _ => self == stored,
            },
        }
    }

    /// A type that reads `stored`, and keeps this one's struct fields where they are.
    pub(crate) fn grown(&self, stored: &Self) -> Self {
        match (self, stored) {
            _ if self.reads(stored) => self.clone(),
            (Self::Array(item), Self::Array(stored)) => Self::Array(item.grown(stored).into()),
            (Self::Map(key, value), Self::Map(stored_key, stored_value)) => {
                Self::Map(key.grown(stored_key).into(), value.grown(stored_value).into())
            }
            (Self::Struct(fields), Self::Struct(stored)) => {
                let mut fields = fields.clone();
                for stored in stored {
                    match fields.iter_mut().find(|field| field.is_named(&stored.name)) {
                        Some(field) => field.data_type = field.data_type.grown(&stored.data_type),
                        None => fields.push(stored.clone()),
                    }
                }
                Self::Struct(fields)
            }
            _ => stored.clone(),
        }
    }

    pub(crate) fn integer_bits(&self) -> Option<u8> {
        match self {
            Self::TinyInt => Some(8),
            Self::SmallInt => Some(16),
            Self::Integer => Some(32),
            Self::BigInt => Some(64),
            _ => None,
        }
    }

    pub(crate) fn is_nested(&self) -> bool {
        matches!(self, Self::Array(_) | Self::Map(..) | Self::Struct(_))
    }

    pub(crate) fn has_timestamp(&self) -> bool {
        match self {
            Self::Array(item) => item.has_timestamp(),
            Self::Map(key, value) => key.has_timestamp() || value.has_timestamp(),
            Self::Struct(fields) => fields.iter().any(|field| field.data_type.has_timestamp()),
            other => matches!(other, Self::Timestamp | Self::LocalTimestamp),
        }
    }

    fn validate(&self, path: &str) -> Result<(), DefinitionError> {
        let reason = match self {
            Self::Decimal { precision, scale }
                if !(1..=MAX_DECIMAL_PRECISION).contains(precision) || scale > precision =>
            {
                "is a decimal beyond Hive's 38 digits; cast it to a smaller one, a float or text"
            }
            Self::Array(item) => return item.validate(path),
            Self::Map(key, _) if key.is_nested() => "is a map with nested keys, which Hive lacks",
            Self::Map(key, value) => return key.validate(path).and(value.validate(path)),
            Self::Struct(fields) if fields.is_empty() => "is a struct without fields; remove it",
            Self::Struct(fields) => return validate_columns(fields, Some(path)),
            _ => return Ok(()),
        };
        Err(DefinitionError::Column { column: path.to_owned(), reason })
    }
}

fn readable_alternative(data_type: &DataType) -> &'static str {
    match data_type {
        DataType::UInt32 | DataType::Duration(_) => "Int64",
        DataType::UInt64 => "Decimal128(20, 0)",
        DataType::Float16 => "Float32",
        DataType::Date64 => "Date32",
        DataType::Timestamp(..) => "a timestamp in microseconds",
        _ => "Utf8",
    }
}

/// Maps a table's fields or, given the path of its `parent`, a struct's.
pub(crate) fn columns_from_arrow(
    fields: &Fields,
    parent: Option<&str>,
) -> Result<Vec<Column>, DefinitionError> {
    let columns = fields.iter().map(|field| {
        let data_type = HiveType::from_arrow(field.data_type(), &path(parent, field.name()))?;
        Ok(Column::new(field.name(), data_type))
    });
    columns.collect()
}

/// Checks a table's columns or, given the path of its `parent`, a struct's fields.
pub(crate) fn validate_columns<'a>(
    columns: impl IntoIterator<Item = &'a Column>,
    parent: Option<&str>,
) -> Result<(), DefinitionError> {
    let mut seen = HashSet::new();
    for Column { name, data_type } in columns {
        let column = path(parent, name);
        let lower_case = name.to_lowercase();
        let reason = if name.is_empty() || name.trim() != name {
            "has a name that is empty, or starts or ends with a space; rename it"
        } else if parent.is_some() && !lower_case.chars().all(fits_in_type_string) {
            "is a struct field whose name would corrupt a Hive metastore; rename it using only \
             letters, digits, spaces and _ . $"
        } else if name.contains(|c: char| c == ',' || c.is_control()) {
            "has a comma or a control character in its name, which Hive forbids; rename it"
        } else if parent.is_none() && HIDDEN_COLUMNS.contains(&lower_case.as_str()) {
            "has the name of one of Trino's hidden columns; rename it"
        } else if !seen.insert(lower_case) {
            "occurs twice, since Hive ignores case; rename one"
        } else {
            data_type.validate(&column)?;
            continue;
        };
        return Err(DefinitionError::Column { column, reason });
    }
    Ok(())
}

/// A metastore keeps a struct type as one unquoted string. It accepts any, but reads back only
/// names made of `_ . $`, spaces and what Java calls a letter or digit in a single UTF-16 unit.
fn fits_in_type_string(c: char) -> bool {
    let is_letter_or_digit = c.general_category_group() == GeneralCategoryGroup::Letter
        || c.general_category() == GeneralCategory::DecimalNumber;
    "_ .$".contains(c) || (is_letter_or_digit && c.len_utf16() == 1)
}

fn path(parent: Option<&str>, name: &str) -> String {
    parent.map_or_else(|| name.to_owned(), |parent| format!("{parent}.{name}"))
}
