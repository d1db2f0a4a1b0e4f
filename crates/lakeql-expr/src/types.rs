//! Spark's types, and its ANSI rules for mixing them.

use std::fmt;

use arrow_schema::{DataType, TimeUnit};

pub(crate) const MAX_PRECISION: u8 = 38;

/// The order of the numeric variants is the order in which they widen.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Type {
    Null,
    Boolean,
    TinyInt,
    SmallInt,
    Int,
    BigInt,
    /// Precision and scale.
    Decimal(u8, u8),
    Float,
    Double,
    String,
    Binary,
    Date,
    TimestampNtz,
    Timestamp,
    /// An interval in months.
    Months,
    /// An interval of whole days, in microseconds. Added to a date, it gives a date.
    Days,
    /// An interval in microseconds.
    Duration,
    /// A struct, an array or a map.
    Nested,
}

/// The first name of each type is the one that messages use.
const NAMES: &[(Type, &[&str])] = &[
    (Type::Null, &["void"]),
    (Type::Boolean, &["boolean", "bool"]),
    (Type::TinyInt, &["tinyint", "byte"]),
    (Type::SmallInt, &["smallint", "short"]),
    (Type::Int, &["int", "integer"]),
    (Type::BigInt, &["bigint", "long"]),
    (Type::Float, &["float", "real"]),
    (Type::Double, &["double", "double precision"]),
    (Type::String, &["string", "varchar", "char", "character", "text"]),
    (Type::Binary, &["binary"]),
    (Type::Date, &["date"]),
    (Type::Timestamp, &["timestamp", "timestamp_ltz", "timestamp with time zone"]),
    (Type::TimestampNtz, &["timestamp_ntz", "timestamp without time zone"]),
];

impl Type {
    /// The type that SQL spells as `name`, such as `DECIMAL(10,2)`.
    pub(crate) fn from_sql(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase();
        let (name, sizes) = name.split_once('(').unwrap_or((&name, "10"));
        if ["decimal", "dec", "numeric"].contains(&name) {
            let sizes = sizes.trim_end_matches(')');
            let (precision, scale) = sizes.split_once(',').unwrap_or((sizes, "0"));
            return Self::checked_decimal(precision.parse().ok()?, scale.trim().parse().ok()?);
        }
        NAMES.iter().find(|(_, names)| names.contains(&name)).map(|(ty, _)| *ty)
    }

    pub(crate) fn checked_decimal(precision: u8, scale: u8) -> Option<Self> {
        ((1..=MAX_PRECISION).contains(&precision) && scale <= precision)
            .then_some(Self::Decimal(precision, scale))
    }

    pub(crate) fn from_arrow(data_type: &DataType) -> Result<Self, String> {
        let unsupported = || format!("expressions cannot read values of type {data_type}");
        Ok(match data_type {
            DataType::Null => Self::Null,
            DataType::Boolean => Self::Boolean,
            DataType::Int8 => Self::TinyInt,
            DataType::Int16 => Self::SmallInt,
            DataType::Int32 => Self::Int,
            DataType::Int64 => Self::BigInt,
            DataType::Float32 => Self::Float,
            DataType::Float64 => Self::Double,
            DataType::Decimal64(precision, scale) | DataType::Decimal128(precision, scale) => {
                Self::checked_decimal(*precision, scale.cast_unsigned()).ok_or_else(unsupported)?
            }
            DataType::Utf8 => Self::String,
            DataType::Dictionary(keys, values)
                if **keys == DataType::Int32 && **values == DataType::Utf8 =>
            {
                Self::String
            }
            DataType::Binary => Self::Binary,
            DataType::Date32 => Self::Date,
            DataType::Timestamp(TimeUnit::Microsecond | TimeUnit::Nanosecond, zone) => {
                if zone.is_some() { Self::Timestamp } else { Self::TimestampNtz }
            }
            DataType::Struct(_) | DataType::List(_) | DataType::Map(..) => Self::Nested,
            _ => return Err(unsupported()),
        })
    }

    /// The Arrow type of a result. A nested value's is known only to its node.
    pub(crate) fn to_arrow(self) -> DataType {
        match self {
            Self::Boolean => DataType::Boolean,
            Self::TinyInt => DataType::Int8,
            Self::SmallInt => DataType::Int16,
            Self::Int => DataType::Int32,
            Self::BigInt | Self::Months | Self::Days | Self::Duration => DataType::Int64,
            Self::Decimal(precision, scale) => DataType::Decimal128(precision, scale.cast_signed()),
            Self::Float => DataType::Float32,
            Self::Double => DataType::Float64,
            Self::Null | Self::String => DataType::Utf8,
            Self::Binary => DataType::Binary,
            Self::Date => DataType::Date32,
            Self::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
            Self::TimestampNtz => DataType::Timestamp(TimeUnit::Microsecond, None),
            Self::Nested => DataType::Null,
        }
    }

    pub(crate) fn is_integer(self) -> bool {
        (Self::TinyInt..=Self::BigInt).contains(&self)
    }

    pub(crate) fn is_float(self) -> bool {
        matches!(self, Self::Float | Self::Double)
    }

    pub(crate) fn is_number(self) -> bool {
        (Self::TinyInt..=Self::Double).contains(&self)
    }

    pub(crate) fn is_datetime(self) -> bool {
        (Self::Date..=Self::Timestamp).contains(&self)
    }

    pub(crate) fn is_interval(self) -> bool {
        (Self::Months..=Self::Duration).contains(&self)
    }

    /// Whether a type that is held as an `i64` has room for `value`.
    pub(crate) fn holds(self, value: i64) -> bool {
        match self {
            Self::TinyInt => i8::try_from(value).is_ok(),
            Self::SmallInt => i16::try_from(value).is_ok(),
            Self::Int | Self::Date | Self::Months => i32::try_from(value).is_ok(),
            _ => true,
        }
    }

    /// The precision and scale of the decimal that holds every value of an exact type.
    pub(crate) fn digits(self) -> (u8, u8) {
        match self {
            Self::Decimal(precision, scale) => (precision, scale),
            Self::TinyInt => (3, 0),
            Self::SmallInt => (5, 0),
            Self::Int => (10, 0),
            _ => (20, 0),
        }
    }

    /// The type in which two values are compared or chosen between.
    pub(crate) fn common(self, other: Self) -> Result<Self, String> {
        let (low, high) = (self.min(other), self.max(other));
        Ok(match (low, high) {
            _ if low == high || low == Self::Null => high,
            (_, Self::String) if low.is_integer() => Self::BigInt,
            (_, Self::String | Self::Float | Self::Double) if low.is_number() => Self::Double,
            (Self::Boolean, Self::String) => low,
            (Self::String, _) if high == Self::Binary || high.is_datetime() => high,
            (_, Self::Decimal(..)) if low.is_number() => {
                let ((p1, s1), (p2, s2)) = (low.digits(), high.digits());
                let whole = (p1 - s1).max(p2 - s2);
                let scale = s1.max(s2).min(MAX_PRECISION - whole);
                Self::Decimal(whole + scale, scale)
            }
            _ if low.is_integer() && high.is_integer() => high,
            _ if low.is_datetime() && high.is_datetime() => high,
            (Self::Days, Self::Duration) => high,
            _ => {
                return Err(format!("{self} and {other} do not mix; CAST one to the other's type"));
            }
        })
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Decimal(precision, scale) => write!(f, "DECIMAL({precision},{scale})"),
            Self::Months => f.write_str("INTERVAL MONTH"),
            Self::Days => f.write_str("INTERVAL DAY"),
            Self::Duration => f.write_str("INTERVAL DAY TO SECOND"),
            _ => match NAMES.iter().find(|(ty, _)| ty == self) {
                Some((_, names)) => f.write_str(&names[0].to_ascii_uppercase()),
                None => f.write_str("STRUCT, ARRAY or MAP"),
            },
        }
    }
}
