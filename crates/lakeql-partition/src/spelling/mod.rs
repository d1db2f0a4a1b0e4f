//! The ways in which tools spell one and the same partition.

mod detect;
mod notation;

use std::fmt;
use std::str::FromStr;

pub use notation::Dialect;
pub(crate) use notation::Notation;
use serde::{Deserialize, Serialize};

use crate::error::ConfigError;
use crate::hive::{self, directory_key, hive_segment, parse_hive_segment};

/// How a layout spells its directories. The default is Hive's way, with keys in lower case.
///
/// As text it is a [`Dialect`], the digits of a second's fraction if they are fixed, and each key
/// that has its own case or pads its integers: `pyarrow.6/Region/month=00`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Spelling {
    dialect: Dialect,
    fraction_digits: u8,
    keys: Vec<Key>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Key {
    /// As it is on storage, escapes included.
    written: String,
    /// The digits to which integers are padded, or 0.
    width: u8,
}

impl Spelling {
    /// Whose rules the values follow.
    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// Whether every key is written as the layout has it, in lower case and without escapes.
    pub fn has_plain_keys(&self) -> bool {
        self.keys.iter().all(|key| normal_key(&key.written) == key.written)
    }

    pub(crate) fn is_default(&self) -> bool {
        *self == Self::default()
    }

    /// How a layout's key is written on storage.
    pub(crate) fn written_key<'a>(&'a self, key: &'a str) -> &'a str {
        self.find(key).map_or(key, |found| &found.written)
    }

    pub(crate) fn notation(&self, key: Option<&str>) -> Notation {
        let width = key.and_then(|key| self.find(key)).map_or(0, |found| found.width);
        Notation { dialect: self.dialect, fraction_digits: self.fraction_digits, width }
    }

    fn find(&self, key: &str) -> Option<&Key> {
        self.keys.iter().find(|known| normal_key(&known.written) == key)
    }
}

impl From<Dialect> for Spelling {
    fn from(dialect: Dialect) -> Self {
        let has_microseconds = matches!(dialect, Dialect::PyArrow | Dialect::Polars);
        Self { dialect, fraction_digits: if has_microseconds { 6 } else { 0 }, keys: Vec::new() }
    }
}

impl fmt::Display for Spelling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.dialect)?;
        if self.fraction_digits > 0 {
            write!(f, ".{}", self.fraction_digits)?;
        }
        self.keys.iter().try_for_each(|Key { written, width }| match usize::from(*width) {
            0 => write!(f, "/{written}"),
            width => write!(f, "/{written}={:0width$}", 0),
        })
    }
}

impl FromStr for Spelling {
    type Err = ConfigError;

    fn from_str(text: &str) -> Result<Self, ConfigError> {
        let invalid = || {
            ConfigError::invalid("spelling", text, "expected one like pyarrow.6/Region/month=00")
        };
        let key = |part: &str| {
            let (written, zeros) = part.split_once('=').unwrap_or((part, ""));
            let width = u8::try_from(zeros.len()).ok().filter(|_| !written.is_empty());
            Ok(Key { written: written.to_owned(), width: width.ok_or_else(invalid)? })
        };
        let mut parts = text.split('/');
        let first = parts.next().unwrap_or_default();
        let (dialect, digits) = first.split_once('.').unwrap_or((first, "0"));
        Ok(Self {
            dialect: dialect.parse()?,
            fraction_digits: digits.parse().map_err(|_| invalid())?,
            keys: parts.map(key).collect::<Result<_, ConfigError>>()?,
        })
    }
}

impl TryFrom<String> for Spelling {
    type Error = ConfigError;

    fn try_from(text: String) -> Result<Self, ConfigError> {
        text.parse()
    }
}

impl From<Spelling> for String {
    fn from(spelling: Spelling) -> Self {
        spelling.to_string()
    }
}

/// The one form of a partition path, whatever its escaping and the case of its keys: Hive's.
///
/// `City=New%20York` gives `city=New York`. Values are compared as text, so `3` is not `03`;
/// [`Layout::respell`](crate::Layout::respell) knows where those are the same.
pub fn normal_form(path: &str) -> String {
    let normal = |name: &str| match parse_hive_segment(name) {
        Some((key, value)) => hive_segment(&directory_key(&key), value.as_deref()),
        None => name.to_owned(),
    };
    path.split('/').map(normal).collect::<Vec<_>>().join("/")
}

/// The layout's key for one that is written on storage.
pub(crate) fn normal_key(written: &str) -> String {
    directory_key(&hive::unescape(written))
}
