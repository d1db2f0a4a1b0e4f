//! A type or a date format that is set for a column.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use arrow_schema::{DataType, TimeUnit};
use lakeql_partition::time::DatePattern;

use crate::error::{OptionError, ReadError};
use crate::inference::DateOrder;
use crate::limits::MAX_DEPTH;
use crate::types::{decimal, instant, list_of, map_of, timestamp};

/// How to read a column, in place of inferring it.
#[derive(Clone, Debug)]
pub struct ColumnType {
    pub(crate) data_type: DataType,
    pub(crate) date_format: Option<DateFormat>,
    /// Whether the type was asked for, and does not just follow from the format.
    pub(crate) is_named: bool,
    /// Whether a value may still ask for nanoseconds.
    pub(crate) has_open_unit: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum DateFormat {
    Pattern(Arc<DatePattern>),
    Epoch { nanos_per_unit: i64 },
}

const EPOCHS: [(&str, i64); 4] = [
    ("epoch_seconds", 1_000_000_000),
    ("epoch_millis", 1_000_000),
    ("epoch_micros", 1000),
    ("epoch_nanos", 1),
];

pub(crate) fn epoch_name(nanos_per_unit: i64) -> &'static str {
    EPOCHS.iter().find(|(_, nanos)| *nanos == nanos_per_unit).map_or("epoch", |(name, _)| name)
}

impl DateFormat {
    /// The order of a pattern that starts with its day and month as numbers.
    pub(crate) fn order(&self) -> Option<DateOrder> {
        let Self::Pattern(pattern) = self else { return None };
        match pattern.as_str().as_bytes() {
            _ if pattern.as_str().contains("MMM") => None,
            [b'd', ..] => Some(DateOrder::DayFirst),
            [b'M', ..] => Some(DateOrder::MonthFirst),
            _ => None,
        }
    }
}

impl fmt::Display for DateFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Pattern(pattern) => pattern.as_str(),
            Self::Epoch { nanos_per_unit } => epoch_name(*nanos_per_unit),
        })
    }
}

impl ColumnType {
    /// Dates written in a Java pattern such as `dd/MM/yyyy`, or counted from 1970 in
    /// `epoch_seconds`, `epoch_millis`, `epoch_micros` or `epoch_nanos`.
    pub fn date_format(format: &str) -> Result<Self, ReadError> {
        let (data_type, format) = match EPOCHS.iter().find(|(name, _)| *name == format) {
            Some(&(_, nanos_per_unit)) => (instant(), DateFormat::Epoch { nanos_per_unit }),
            None => {
                let pattern = whole_pattern(format).map_err(|problem| OptionError::DateFormat {
                    pattern: format.to_owned(),
                    problem,
                })?;
                let data_type = match (pattern.has_offset(), pattern.has_time()) {
                    (false, false) => DataType::Date32,
                    (zoned, _) => timestamp(TimeUnit::Microsecond, zoned),
                };
                (data_type, DateFormat::Pattern(Arc::new(pattern)))
            }
        };
        Ok(Self { data_type, date_format: Some(format), is_named: false, has_open_unit: true })
    }

    /// A date format and a type of date or time apply together. Otherwise this one wins.
    pub(crate) fn over(self, earlier: &Self) -> Self {
        let (named, formatted) = if self.is_named { (&self, earlier) } else { (earlier, &self) };
        match named.is_named && named.data_type.is_temporal() && formatted.date_format.is_some() {
            true => Self { date_format: formatted.date_format.clone(), ..named.clone() },
            false => self,
        }
    }

    /// The Arrow type that the column gets.
    pub fn data_type(&self) -> &DataType {
        &self.data_type
    }
}

fn whole_pattern(text: &str) -> Result<DatePattern, String> {
    if ["%Y", "%y"].iter().any(|year| text.contains(year)) {
        return Err("is for strftime; give a Java pattern, as in yyyy-MM-dd HH:mm:ss".into());
    }
    let pattern = DatePattern::new(text).map_err(|error| format!("is not valid: {error}"))?;
    pattern.gap().map_or(Ok(pattern), |gap| Err(format!("has {gap}")))
}

impl From<DataType> for ColumnType {
    fn from(data_type: DataType) -> Self {
        Self { data_type, date_format: None, is_named: true, has_open_unit: false }
    }
}

/// Takes the names that [`type_name`](crate::type_name) gives to scalars, lists and maps, and their usual synonyms.
impl FromStr for ColumnType {
    type Err = ReadError;

    fn from_str(name: &str) -> Result<Self, ReadError> {
        let data_type = parse_type(&name.to_ascii_lowercase(), 0);
        Ok(data_type.ok_or_else(|| OptionError::Type(name.to_owned()))?.into())
    }
}

fn parse_type(name: &str, depth: usize) -> Option<DataType> {
    let name = name.trim();
    let within =
        |open: &str| name.strip_prefix(open)?.strip_suffix('>').filter(|_| depth < MAX_DEPTH);
    if let Some(item) = within("array<") {
        return Some(list_of(parse_type(item, depth + 1)?));
    }
    if let Some((key, value)) = within("map<").and_then(|pair| pair.split_once(',')) {
        let key = parse_type(key, depth + 1).filter(|key| !key.is_nested() && !key.is_null())?;
        return Some(map_of(key, parse_type(value, depth + 1)?));
    }
    Some(match name {
        "void" => DataType::Null,
        "string" | "text" | "varchar" | "json" => DataType::Utf8,
        "boolean" | "bool" => DataType::Boolean,
        "tinyint" | "int8" => DataType::Int8,
        "smallint" | "int16" => DataType::Int16,
        "int" | "integer" | "int32" => DataType::Int32,
        "bigint" | "long" | "int64" => DataType::Int64,
        "float" | "real" | "float32" => DataType::Float32,
        "double" | "number" | "float64" => DataType::Float64,
        "binary" | "varbinary" => DataType::Binary,
        "date" => DataType::Date32,
        "timestamp" | "timestamptz" => instant(),
        "timestamp_ntz" => timestamp(TimeUnit::Microsecond, false),
        "timestamp_ns" => timestamp(TimeUnit::Nanosecond, true),
        "timestamp_ntz_ns" => timestamp(TimeUnit::Nanosecond, false),
        other => parse_decimal_name(other)?,
    })
}

fn parse_decimal_name(name: &str) -> Option<DataType> {
    let arguments = name.strip_prefix("decimal(")?.strip_suffix(')')?;
    let (precision, scale) = arguments.split_once(',').unwrap_or((arguments, "0"));
    decimal(precision.trim().parse().ok()?, scale.trim().parse().ok()?)
}
