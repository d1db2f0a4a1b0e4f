//! What the text of a pattern is compiled to.

use crate::time::field::{Field, NameLength};

/// Text that is not a [`DatePattern`](super::DatePattern).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid date pattern {pattern:?} at character {}: {problem}", position + 1)]
#[non_exhaustive]
pub struct PatternError {
    /// The whole pattern.
    pub pattern: String,
    /// Where the problem is, in characters from 0.
    pub position: usize,
    pub(super) problem: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Token {
    Literal(String),
    /// Zero-padded to `width`, and never longer than `most` digits.
    Number {
        field: Field,
        width: usize,
        most: usize,
    },
    TwoDigitYear(Field),
    Name(Field, NameLength),
    Fraction {
        digits: usize,
    },
    /// `letters` is the count of `X` or `x`; `zero` replaces an offset of nothing.
    Offset {
        letters: usize,
        zero: Option<&'static str>,
    },
    GmtOffset {
        full: bool,
    },
    ZoneId,
    ZoneName,
    /// Opens an optional section, which ends before the token at `end`.
    Optional {
        end: usize,
    },
}

impl Token {
    pub(super) fn field(&self) -> Option<Field> {
        match *self {
            Self::Number { field, .. } | Self::TwoDigitYear(field) | Self::Name(field, _) => {
                Some(field)
            }
            Self::Fraction { .. } => Some(Field::Nano),
            _ => None,
        }
    }

    pub(super) fn is_zone(&self) -> bool {
        matches!(self, Self::Offset { .. } | Self::GmtOffset { .. } | Self::ZoneId | Self::ZoneName)
    }
}
