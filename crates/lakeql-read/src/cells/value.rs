//! The meaning of one cell: what it is evidence of, and its value under its column's reading.

use std::borrow::Cow;

use lakeql_partition::Tz;
use lakeql_partition::time::Moment;

use super::cell::{Cell, Syntax};
use super::dates::WrittenDate;
use super::notation::{self, is_ambiguous, respell};
use super::number::Number;
use super::time::{endless, epoch, moment_evidence, with_end_in_micros, zero_date_evidence};
use crate::column_type::DateFormat;
use crate::evidence::Evidence;
use crate::inference::DateOrder;
use crate::options::DecimalMark;

const NULL_WORDS: [&str; 5] = ["NA", "N/A", "#N/A", "NULL", "\\N"];

/// The ways in which a text's fields may write a number.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Notation {
    /// Only as programs do.
    #[default]
    Plain,
    /// Also as people do.
    Any,
    /// The same, where commas also separate the fields.
    AmongCommas,
}

/// A padded text, and the conventions that its values follow.
#[derive(Clone, Copy)]
pub(crate) struct Text<'a> {
    pub(crate) padded: &'a [u8],
    /// `None` for the usual words.
    pub(crate) null_words: Option<&'a [String]>,
    pub(crate) notation: Notation,
    pub(crate) zone: Tz,
}

impl<'a> Text<'a> {
    pub(crate) fn plain(padded: &'a [u8], zone: Tz) -> Self {
        Self { padded, null_words: None, notation: Notation::Plain, zone }
    }

    #[inline(always)]
    pub(crate) fn bytes(&self, cell: Cell) -> &'a [u8] {
        &self.padded[cell.start as usize..][..cell.len()]
    }

    /// CSV pads its numbers; a JSON string's spaces are part of its value.
    pub(super) fn trimmed(&self, cell: Cell) -> &'a [u8] {
        match cell.syntax() {
            Syntax::Field => self.bytes(cell).trim_ascii(),
            _ => self.bytes(cell),
        }
    }

    pub(super) fn is_null_word(&self, cell: Cell) -> bool {
        let text = self.trimmed(cell);
        let is = |word: &str| text.eq_ignore_ascii_case(word.as_bytes());
        cell.syntax() == Syntax::Field
            && (text.is_empty()
                || match self.null_words {
                    Some(words) => words.iter().any(|word| is(word)),
                    None => NULL_WORDS.into_iter().any(is),
                })
    }

    pub(super) fn is_written_by_people(&self, cell: Cell) -> bool {
        self.notation != Notation::Plain && cell.syntax() == Syntax::Field
    }

    /// The cell in plain notation. `mark` settles a number that can be read in two ways.
    pub(super) fn plain_number(
        &self,
        cell: Cell,
        mark: Option<DecimalMark>,
    ) -> Option<Cow<'a, [u8]>> {
        let text = self.trimmed(cell);
        if !self.is_written_by_people(cell)
            || Number::parse(text).is_some() && !is_ambiguous(text, b'.')
        {
            return Some(text.into());
        }
        let may_be_list = || self.evidence(cell).has(Evidence::COMMA_OR_LIST);
        let number = match (respell(text, DecimalMark::Point), respell(text, DecimalMark::Comma)) {
            (Some(point), Some(comma)) if point.text != comma.text => {
                if mark? == DecimalMark::Point { point } else { comma }
            }
            (None, Some(_)) if mark != Some(DecimalMark::Comma) && may_be_list() => return None,
            (point, comma) => point.or(comma)?,
        };
        Some(number.text.into())
    }

    pub(crate) fn evidence(&self, cell: Cell) -> Evidence {
        let text = self.trimmed(cell);
        match cell.syntax() {
            Syntax::Absent | Syntax::Null => Evidence::NONE,
            Syntax::Object => Evidence::OBJECT,
            Syntax::List => Evidence::LIST,
            Syntax::String => time_evidence(text),
            _ if self.is_null_word(cell) => Evidence::NULL_WORD,
            syntax => match Number::parse(text) {
                Some(number) if syntax == Syntax::Field && number.has_bare_exponent() => {
                    Evidence::TEXT
                }
                Some(_) if self.is_written_by_people(cell) && is_ambiguous(text, b'.') => {
                    Evidence::AMBIGUOUS_POINT
                }
                Some(number) => {
                    number.evidence() | Evidence::DECIMAL_POINT.when(number.has_point())
                }
                None if boolean(text).is_some() => Evidence::BOOLEAN,
                None if non_finite(text).is_some() => Evidence::NON_FINITE,
                None if !self.is_written_by_people(cell) => time_evidence(text),
                None => notation::evidence(text, self.notation == Notation::AmongCommas)
                    .unwrap_or_else(|| time_evidence(text)),
            },
        }
    }

    /// The cell as a time in a stated format.
    pub(super) fn formatted_moment(&self, cell: Cell, format: &DateFormat) -> Option<Moment> {
        let text = self.trimmed(cell);
        let moment = match format {
            DateFormat::Pattern(pattern) => pattern.parse(str::from_utf8(text).ok()?),
            DateFormat::Epoch { nanos_per_unit } => {
                let plain = self.plain_number(cell, Some(DecimalMark::Point))?;
                epoch(Number::parse(&plain)?, *nanos_per_unit)
            }
        };
        moment.map(with_end_in_micros)
    }

    /// The cell as a time in any known spelling. With an `order`, a date in the other one is none.
    pub(super) fn moment(&self, cell: Cell, order: Option<DateOrder>) -> Option<Moment> {
        let text = self.trimmed(cell);
        let written = || {
            let date = WrittenDate::parse(text).filter(|date| !date.has_short_year)?;
            match (order, date.day_first, date.month_first) {
                (Some(DateOrder::DayFirst), moment, _)
                | (Some(DateOrder::MonthFirst), _, moment) => moment,
                (None, Some(one), Some(other)) => (one == other).then_some(one),
                (None, one, other) => one.or(other),
            }
        };
        Moment::parse(text).or_else(written).map(with_end_in_micros)
    }
}

fn time_evidence(text: &[u8]) -> Evidence {
    let of_moment = |moment| moment_evidence(with_end_in_micros(moment));
    let of_written = |date: WrittenDate| match (date.day_first, date.month_first) {
        _ if date.has_short_year => Evidence::SHORT_YEAR,
        (Some(one), Some(other)) => of_moment(one) | Evidence::EITHER_FIRST.when(one != other),
        (Some(moment), None) => of_moment(moment) | Evidence::DAY_FIRST,
        (None, Some(moment)) => of_moment(moment) | Evidence::MONTH_FIRST,
        (None, None) => Evidence::TEXT,
    };
    (Moment::parse(text).map(of_moment))
        .or_else(|| zero_date_evidence(text))
        .or_else(|| endless(text).map(|_| Evidence::ENDLESS_TIME))
        .or_else(|| WrittenDate::parse(text).map(of_written))
        .unwrap_or(Evidence::TEXT)
}

/// What one CSV field is evidence of.
pub(crate) fn field_evidence(field: &[u8]) -> Evidence {
    let text = Text { notation: Notation::Any, ..Text::plain(field, Tz::UTC) };
    text.evidence(Cell::new(Syntax::Field, 0, field.len()))
}

/// The null words of a web server's log, which writes a dash for no value.
pub(crate) fn null_words_of_logs() -> Vec<String> {
    NULL_WORDS.into_iter().chain(["-"]).map(str::to_owned).collect()
}

#[inline]
pub(super) fn boolean(text: &[u8]) -> Option<bool> {
    match text.len() {
        4 if text.eq_ignore_ascii_case(b"true") => Some(true),
        5 if text.eq_ignore_ascii_case(b"false") => Some(false),
        _ => None,
    }
}

/// Only the spellings that programs print: `Nan` is a name.
pub(super) fn non_finite(text: &[u8]) -> Option<f64> {
    match text {
        b"NaN" | b"nan" => Some(f64::NAN),
        b"Infinity" | b"Inf" | b"inf" => Some(f64::INFINITY),
        b"-Infinity" | b"-Inf" | b"-inf" => Some(f64::NEG_INFINITY),
        _ => None,
    }
}
