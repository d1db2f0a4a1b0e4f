//! Places in the text of an expression, for its errors.

use sqlparser::parser::ParserError;
use sqlparser::tokenizer::Location;

use crate::error::Problem;

pub(super) const TOO_DEEP: &str =
    "the expression is too long or too deeply nested; split it into several columns";

/// The text, for turning sqlparser's lines and columns into positions.
#[derive(Clone, Copy)]
pub(super) struct Source<'a>(pub(super) &'a str);

impl Source<'_> {
    pub(super) fn position(self, location: Location) -> usize {
        let Some(lines_before) = (location.line as usize).checked_sub(1) else {
            return self.0.chars().count();
        };
        let before: usize =
            self.0.split_inclusive('\n').take(lines_before).map(|line| line.chars().count()).sum();
        before + (location.column as usize).saturating_sub(1)
    }

    /// sqlparser gives the place only as the tail of its message.
    pub(super) fn explain(self, error: ParserError) -> Problem {
        let (ParserError::ParserError(message) | ParserError::TokenizerError(message)) = error
        else {
            return Problem::at(0, TOO_DEEP);
        };
        let located = message.rsplit_once(" at Line: ").and_then(|(message, place)| {
            let (line, column) = place.split_once(", Column: ")?;
            Some((message, Location::new(line.parse().ok()?, column.parse().ok()?)))
        });
        let (message, location) = located.unwrap_or((&message, Location::empty()));
        let message =
            message.replacen("Expected:", "expected", 1).replace("found: EOF", "found the end");
        let message = message.replacen("found:", "found", 1).replace(char::is_control, " ");
        Problem::at(self.position(location), message)
    }
}
