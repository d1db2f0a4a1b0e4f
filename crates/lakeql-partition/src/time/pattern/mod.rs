mod compile;
mod format;
mod level;
mod parse;
mod token;

use std::fmt;
use std::str::FromStr;

pub(crate) use level::{Clue, LevelPattern};
use serde::{Deserialize, Serialize};
pub use token::PatternError;
use token::Token;

use super::SECONDS_PER_DAY;
use super::field::Field;

/// A pattern of Java's `DateTimeFormatter`, such as `yyyy-MM-dd'T'HH:mm`, in English.
///
/// Weeks are ISO weeks, and beside `w` the year is the week-based year: `yyyy/ww` prints
/// 30 December 2024 as `2025/01`.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct DatePattern {
    text: String,
    tokens: Vec<Token>,
}

impl DatePattern {
    /// Compiles a pattern. Letters are fields, `'…'` is literal text and `[…]` is optional.
    pub fn new(pattern: &str) -> Result<Self, PatternError> {
        Ok(Self { tokens: compile::tokens(pattern)?, text: pattern.to_owned() })
    }

    /// The pattern as it was written.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether the pattern has a letter for the time of day.
    pub fn has_time(&self) -> bool {
        self.fields().any(Field::is_time_of_day)
    }

    /// Whether the pattern has a letter for an offset or a zone.
    pub fn has_offset(&self) -> bool {
        self.tokens.iter().any(Token::is_zone)
    }

    /// The printed text is constant within each wall-clock bucket of this many seconds, a divisor of a day.
    /// `None` if the pattern prints fractions of a second or an offset.
    pub fn resolution_seconds(&self) -> Option<i64> {
        if self.has_offset() {
            return None;
        }
        self.fields().try_fold(SECONDS_PER_DAY, |finest, field| {
            Some(finest.min(field.resolution_seconds()?))
        })
    }

    pub(crate) fn fields(&self) -> impl Iterator<Item = Field> {
        self.tokens.iter().filter_map(Token::field)
    }
}

impl fmt::Debug for DatePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("DatePattern").field(&self.text).finish()
    }
}

impl fmt::Display for DatePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl FromStr for DatePattern {
    type Err = PatternError;

    fn from_str(pattern: &str) -> Result<Self, PatternError> {
        Self::new(pattern)
    }
}

impl TryFrom<String> for DatePattern {
    type Error = PatternError;

    fn try_from(pattern: String) -> Result<Self, PatternError> {
        Self::new(&pattern)
    }
}

impl From<DatePattern> for String {
    fn from(pattern: DatePattern) -> Self {
        pattern.text
    }
}
