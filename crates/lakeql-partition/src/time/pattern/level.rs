//! Patterns as levels of a partition path.

use chrono::NaiveDateTime;

use super::format::push_token;
use super::parse::read_fields;
use super::{DatePattern, Token};
use crate::time::field::{Field, NameLength};

/// The part of a [`DatePattern`] between two `/`.
#[derive(Clone, Default)]
pub(crate) struct LevelPattern {
    tokens: Vec<Token>,
}

/// One calendar field that a path reveals, such as the month in `month=03`.
#[derive(Clone, Copy)]
pub(crate) struct Clue {
    pub(crate) field: Field,
    pub(crate) value: i64,
    /// Only the last two digits of `value` are known.
    pub(crate) lacks_century: bool,
}

impl Clue {
    pub(crate) fn holds_at(self, at: &NaiveDateTime) -> bool {
        let difference = self.field.of(at) - self.value;
        difference == 0 || (self.lacks_century && difference % 100 == 0)
    }
}

impl DatePattern {
    /// Each level's pattern, with the key in front of it if it starts with a literal `key=`.
    pub(crate) fn split_levels(&self) -> Vec<(Option<String>, LevelPattern)> {
        let mut levels = Vec::new();
        let mut current = LevelPattern::default();
        for token in &self.tokens {
            match token {
                Token::Literal(text) => text.chars().for_each(|character| {
                    match (character, current.tokens.last_mut()) {
                        ('/', _) => levels.push(std::mem::take(&mut current).split_key()),
                        (_, Some(Token::Literal(literal))) => literal.push(character),
                        _ => current.tokens.push(Token::Literal(character.into())),
                    }
                }),
                Token::Optional { .. } => {}
                _ => current.tokens.push(token.clone()),
            }
        }
        levels.push(current.split_key());
        levels
    }
}

impl LevelPattern {
    pub(crate) fn number(field: Field, width: usize) -> Self {
        Self { tokens: vec![Token::Number { field, width, most: 9 }] }
    }

    fn split_key(mut self) -> (Option<String>, Self) {
        let Some(Token::Literal(literal)) = self.tokens.first_mut() else { return (None, self) };
        let Some((key, rest)) = literal.split_once('=') else { return (None, self) };
        let key = key.to_owned();
        *literal = rest.to_owned();
        self.tokens.retain(|token| !matches!(token, Token::Literal(text) if text.is_empty()));
        (Some(key), self)
    }

    /// Appends the escaped text of a wall-clock time.
    pub(crate) fn print(
        &self,
        at: &NaiveDateTime,
        out: &mut String,
        escape: impl Fn(&mut String, &str),
    ) {
        for token in &self.tokens {
            match token {
                Token::Literal(text) => escape(out, text),
                _ => push_token(out, token, at),
            }
        }
    }

    pub(crate) fn fields(&self) -> impl Iterator<Item = Field> {
        self.tokens.iter().filter_map(Token::field)
    }

    /// The padding, if the level is one number and nothing else.
    pub(crate) fn lone_number_width(&self) -> Option<usize> {
        match self.tokens[..] {
            [Token::Number { width, .. }] => Some(width),
            _ => None,
        }
    }

    /// The calendar fields in a directory's unescaped text. There are none if the level's pattern
    /// is ambiguous, since pruning on a guess could hide records.
    pub(crate) fn clues(&self, text: &str) -> Vec<Clue> {
        let fields = if self.is_ambiguous() { None } else { read_fields(&self.tokens, text) };
        let clue = |(field, value)| Clue {
            field,
            value,
            lacks_century: self.tokens.contains(&Token::TwoDigitYear(field)),
        };
        fields.into_iter().flatten().map(clue).collect()
    }

    fn is_ambiguous(&self) -> bool {
        let varies_in_width = |token: &Token| match *token {
            Token::Number { field, width, most } => {
                width < most && !(field.is_year() && width >= 4)
            }
            _ => false,
        };
        let may_start_with_digit = |token: &Token| match token {
            Token::Literal(text) => text.starts_with(|first: char| first.is_ascii_digit()),
            Token::Name(field, _) => *field == Field::Quarter,
            _ => true,
        };
        self.tokens.iter().any(|token| matches!(token, Token::Name(_, NameLength::Narrow)))
            || self
                .tokens
                .windows(2)
                .any(|pair| varies_in_width(&pair[0]) && may_start_with_digit(&pair[1]))
    }
}
