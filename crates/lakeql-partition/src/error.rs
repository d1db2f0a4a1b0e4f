use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::time::PatternError;

/// A partitioning, a scheme or a filter that cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ConfigError {
    /// A name that is not one of a fixed set.
    #[error("unknown {what} {name:?}; expected one of: {expected}")]
    Unknown {
        /// The kind of name, such as `date component`.
        what: &'static str,
        /// The name that was given.
        name: String,
        /// The names that exist.
        expected: String,
    },
    /// A setting that is malformed or out of range.
    #[error("invalid {what} {value:?}: {problem}")]
    Invalid {
        /// The kind of setting, such as `bounding box`.
        what: &'static str,
        /// The setting as it was given.
        value: String,
        /// What is wrong, and the remedy.
        problem: &'static str,
    },
    /// Two directory levels with one key.
    #[error("two partition segments have the key {0:?}; give one its own, as in other_{0}=FIELD")]
    DuplicateKey(String),
    /// A date pattern that does not compile.
    #[error(transparent)]
    Pattern(#[from] PatternError),
    /// A filter on something that the paths do not record.
    #[error("cannot filter by {what}: the partitioning ({layout}) does not record it")]
    CannotFilter {
        /// What the filter asks about, such as `time`.
        what: String,
        /// The table's partitioning, as text.
        layout: String,
    },
}

impl ConfigError {
    pub(crate) fn invalid(what: &'static str, value: impl ToString, problem: &'static str) -> Self {
        Self::Invalid { what, value: value.to_string(), problem }
    }
}

/// Why a record has no partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    /// The record has no such field.
    Missing,
    /// The field is null or empty text.
    Null,
    /// The field is not a date in the years 0001 to 9999.
    InvalidDate,
    /// The field cannot be a directory name, or is not a point on the map.
    InvalidValue,
}

impl Reason {
    /// The reason as it is serialized, such as `invalid_date`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Missing => "missing",
            Self::Null => "null",
            Self::InvalidDate => "invalid_date",
            Self::InvalidValue => "invalid_value",
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// A record whose partition field is missing, null or invalid.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct PartitionFieldError {
    /// The field, as the layout names it.
    pub field_name: String,
    /// What is wrong with it.
    pub reason: Reason,
    /// The record's position in the input, from 0.
    pub record_index: u64,
    /// The field's value, unless it is missing.
    pub value: Option<Value>,
    /// A more exact cause than `reason`, worded to follow the field's name.
    #[serde(skip)]
    pub detail: Option<&'static str>,
}

impl PartitionFieldError {
    /// An error with no further detail.
    pub fn new(
        field_name: impl Into<String>,
        reason: Reason,
        record_index: u64,
        value: Option<Value>,
    ) -> Self {
        Self { field_name: field_name.into(), reason, record_index, value, detail: None }
    }
}

impl std::error::Error for PartitionFieldError {}

impl fmt::Display for PartitionFieldError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cause = self.detail.unwrap_or(match (self.reason, &self.value) {
            (Reason::Missing, _) => "is missing",
            (Reason::Null, Some(Value::String(_))) => "is empty, which counts as null",
            (Reason::Null, _) => "is null",
            (Reason::InvalidDate, _) => "is not an ISO 8601 date",
            (Reason::InvalidValue, _) => "cannot be a directory name",
        });
        write!(f, "partition field {:?} of record {} {cause}", self.field_name, self.record_index)?;
        match &self.value {
            Some(value) if self.reason != Reason::Null => write_shortened(f, value),
            _ => Ok(()),
        }
    }
}

fn write_shortened(f: &mut fmt::Formatter<'_>, value: &Value) -> fmt::Result {
    const SHOWN: usize = 80;
    f.write_str(": ")?;
    for (index, character) in value.to_string().chars().enumerate() {
        match character {
            _ if index == SHOWN => return f.write_str("…"),
            '"' | '\'' | '\\' => write!(f, "{character}")?,
            _ => write!(f, "{}", character.escape_debug())?,
        }
    }
    Ok(())
}
