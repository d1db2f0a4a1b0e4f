use std::fmt;

use crate::types::Type;

/// Characters shown on either side of the caret.
const EXCERPT_RADIUS: usize = 60;

/// An expression that cannot be parsed, or that does not fit the schema.
///
/// It prints as the message, then the offending line with a caret under the place.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub struct ExprError {
    /// What is wrong, with a remedy where one is known.
    pub message: String,
    /// The expression as given.
    pub text: String,
    /// The place in `text`, counted in characters from 0.
    pub position: usize,
}

impl fmt::Display for ExprError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let skipped = self.position.saturating_sub(EXCERPT_RADIUS);
        let printable = self.text.chars().map(|c| if c.is_control() { ' ' } else { c });
        let excerpt: String = printable.skip(skipped).take(2 * EXCERPT_RADIUS).collect();
        let indent = self.position - skipped;
        write!(f, "{}\n  {excerpt}\n  {:indent$}^", self.message, "")
    }
}

/// A row on which an expression fails, such as by dividing by zero.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct RowError {
    /// The row's index in its batch.
    pub row: usize,
    /// What went wrong.
    pub message: String,
}

/// An [`ExprError`] that has yet to be given its text.
#[derive(Debug, Clone)]
pub(crate) struct Problem {
    pub(crate) position: usize,
    pub(crate) message: String,
}

impl Problem {
    pub(crate) fn at(position: usize, message: impl Into<String>) -> Self {
        Self { position, message: message.into() }
    }

    pub(crate) fn within(self, text: &str) -> ExprError {
        ExprError { message: self.message, text: text.to_owned(), position: self.position }
    }
}

/// A result whose error is only a message. The caller adds the place in the text, or the row.
pub(crate) type Fallible<T> = Result<T, String>;

/// Quotes a value for a message: shortened, and with no control characters.
pub(crate) fn quoted(text: &str) -> String {
    let shown: String = text.chars().take(EXCERPT_RADIUS).collect();
    let ellipsis = if shown.len() < text.len() { "..." } else { "" };
    format!("'{}{ellipsis}'", shown.escape_debug())
}

/// "; did you mean ...?" with the candidate nearest to `name`, if any is near.
pub(crate) fn suggestion<'a>(
    name: &str,
    candidates: impl Iterator<Item = &'a str>,
) -> Option<String> {
    let name = name.to_lowercase();
    let (distance, nearest) = candidates
        .map(|candidate| (strsim::osa_distance(&name, &candidate.to_lowercase()), candidate))
        .min_by_key(|(distance, _)| *distance)?;
    let is_near = distance <= name.chars().count().div_ceil(3);
    is_near.then(|| format!("; did you mean {}?", quoted(nearest)))
}

#[cold]
pub(crate) fn overflow(ty: Type) -> String {
    format!("overflow: the value is out of range for {ty}")
}
