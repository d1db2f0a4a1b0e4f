//! Pattern text to tokens.

use std::iter::{Enumerate, Peekable};
use std::str::Chars;

use super::token::{PatternError, Token};
use crate::time::field::{Field, NameLength};

const MAX_NESTING: usize = 16;
const KNOWN_LETTERS: &str = "GuyYQqMLwWDdFEecaHkKhmsSAnVzOXxZ";

type Cursor<'a> = Peekable<Enumerate<Chars<'a>>>;

pub(super) fn tokens(pattern: &str) -> Result<Vec<Token>, PatternError> {
    let mut compiler = Compiler::default();
    let mut chars = pattern.chars().enumerate().peekable();
    while let Some((position, first)) = chars.next() {
        let error = |problem| PatternError { pattern: pattern.to_owned(), position, problem };
        compiler.push(first, &mut chars).map_err(error)?;
    }
    Ok(compiler.finish())
}

#[derive(Default)]
struct Compiler {
    tokens: Vec<Token>,
    open_sections: Vec<usize>,
}

impl Compiler {
    fn push(&mut self, first: char, chars: &mut Cursor) -> Result<(), String> {
        let token = match first {
            '\'' => Token::Literal(quoted(chars).ok_or("the quote is never closed")?),
            '[' if self.open_sections.len() == MAX_NESTING => {
                return Err("too many nested sections".into());
            }
            '[' => {
                self.open_sections.push(self.tokens.len());
                Token::Optional { end: 0 }
            }
            ']' => return self.close_section().ok_or_else(|| "`]` has no `[`".into()),
            '{' | '}' | '#' => {
                return Err(format!("`{first}` is reserved; write '{first}' to print it"));
            }
            letter if letter.is_ascii_alphabetic() => {
                let count =
                    1 + std::iter::from_fn(|| chars.next_if(|&(_, next)| next == letter)).count();
                letter_token(letter, count).ok_or_else(|| letter_problem(letter, count))?
            }
            other => Token::Literal(other.into()),
        };
        self.tokens.push(token);
        Ok(())
    }

    fn close_section(&mut self) -> Option<()> {
        let start = self.open_sections.pop()?;
        self.tokens[start] = Token::Optional { end: self.tokens.len() };
        Some(())
    }

    fn finish(mut self) -> Vec<Token> {
        while self.close_section().is_some() {}
        if self.tokens.iter().any(|token| token.field() == Some(Field::Week)) {
            for token in &mut self.tokens {
                if let Token::Number { field, .. } | Token::TwoDigitYear(field) = token
                    && field.is_year()
                {
                    *field = Field::WeekYear;
                }
            }
        }
        self.tokens
    }
}

/// Reads up to the closing quote. Two quotes in a row stand for one.
fn quoted(chars: &mut Cursor) -> Option<String> {
    let mut text = String::new();
    loop {
        let (_, next) = chars.next()?;
        if next == '\'' && chars.next_if(|&(_, after)| after == '\'').is_none() {
            return Some(if text.is_empty() { "'".into() } else { text });
        }
        text.push(next);
    }
}

fn letter_token(letter: char, count: usize) -> Option<Token> {
    let number = |field, most| Token::Number { field, width: count, most };
    let year =
        |field| if count == 2 { Token::TwoDigitYear(field) } else { number(field, count.max(9)) };
    let length = match count {
        4 => NameLength::Full,
        5 => NameLength::Narrow,
        _ => NameLength::Short,
    };
    Some(match (letter, count) {
        ('G', ..=5) => Token::Name(Field::Era, length),
        ('u', ..=19) => year(Field::Year),
        ('y', ..=19) => year(Field::YearOfEra),
        ('Y', ..=19) => year(Field::WeekYear),
        ('Q' | 'q', ..=2) => number(Field::Quarter, count),
        ('Q' | 'q', ..=5) => Token::Name(Field::Quarter, length),
        ('M' | 'L', ..=2) => number(Field::Month, 2),
        ('M' | 'L', ..=5) => Token::Name(Field::Month, length),
        ('w', ..=2) => number(Field::Week, 2),
        ('W', 1) => number(Field::WeekOfMonth, 1),
        ('D', ..=3) => number(Field::DayOfYear, 3),
        ('d', ..=2) => number(Field::Day, 2),
        ('F', 1) => number(Field::AlignedWeekday, 1),
        ('e', ..=2) | ('c', 1) => number(Field::Weekday, count),
        ('E' | 'e', ..=5) | ('c', 3..=5) => Token::Name(Field::Weekday, length),
        ('a', 1) => Token::Name(Field::HalfDay, length),
        ('H', ..=2) => number(Field::Hour, 2),
        ('k', ..=2) => number(Field::ClockHour, 2),
        ('K', ..=2) => number(Field::HourOfHalfDay, 2),
        ('h', ..=2) => number(Field::ClockHourOfHalfDay, 2),
        ('m', ..=2) => number(Field::Minute, 2),
        ('s', ..=2) => number(Field::Second, 2),
        ('S', ..=9) => Token::Fraction { digits: count },
        ('A', ..=9) => number(Field::MilliOfDay, 9),
        ('n', ..=9) => number(Field::Nano, 9),
        ('V', 2) => Token::ZoneId,
        ('z', ..=3) => Token::ZoneName,
        ('O', 1) => Token::GmtOffset { full: false },
        ('O' | 'Z', 4) => Token::GmtOffset { full: true },
        ('X', ..=5) | ('Z', 5) => Token::Offset { letters: count, zero: Some("Z") },
        ('x', ..=5) => Token::Offset { letters: count, zero: None },
        ('Z', ..=3) => Token::Offset { letters: 2, zero: None },
        _ => return None,
    })
}

fn letter_problem(letter: char, count: usize) -> String {
    if KNOWN_LETTERS.contains(letter) {
        format!("`{letter}` cannot be written {count} times in a row")
    } else {
        format!("unknown letter `{letter}`; put literal text in single quotes, as in '{letter}'")
    }
}
