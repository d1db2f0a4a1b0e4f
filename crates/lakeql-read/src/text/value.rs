//! The meaning of one cell: what it is evidence of, and its value in a given type.

use arrow_schema::{DataType, TimeUnit};
use lakeql_partition::Tz;
use lakeql_partition::time::Moment;

use super::cell::{Cell, Syntax};
use super::number::Number;
use crate::column_type::DateFormat;
use crate::evidence::Evidence;
use crate::types::list_of;

const SECONDS_PER_DAY: i64 = 86_400;
const NANOS_PER_SECOND: i64 = 1_000_000_000;
/// 64 bits of nanoseconds reach this far from 1970, less a day for any zone.
const NANOSECOND_RANGE: u64 = (i64::MAX / NANOS_PER_SECOND - SECONDS_PER_DAY) as u64;

/// A padded text, and the conventions that its values follow.
#[derive(Clone, Copy)]
pub(crate) struct Text<'a> {
    pub(crate) padded: &'a [u8],
    /// `None` for the usual words.
    pub(crate) null_words: Option<&'a [String]>,
    pub(crate) decimal_comma: bool,
    pub(crate) zone: Tz,
}

impl<'a> Text<'a> {
    #[inline(always)]
    pub(crate) fn bytes(&self, cell: Cell) -> &'a [u8] {
        &self.padded[cell.start as usize..][..cell.len()]
    }

    /// CSV pads its numbers; a JSON string's spaces are part of its value.
    pub(crate) fn trimmed(&self, cell: Cell) -> &'a [u8] {
        match cell.syntax() {
            Syntax::Field => self.bytes(cell).trim_ascii(),
            _ => self.bytes(cell),
        }
    }

    pub(crate) fn is_null_word(&self, cell: Cell) -> bool {
        let text = self.trimmed(cell);
        let is = |word: &str| text.eq_ignore_ascii_case(word.as_bytes());
        cell.syntax() == Syntax::Field
            && (text.is_empty()
                || match self.null_words {
                    Some(words) => words.iter().any(|word| is(word)),
                    None => ["NA", "N/A", "NULL", "\\N"].into_iter().any(is),
                })
    }

    pub(crate) fn number(&self, cell: Cell) -> Option<Number<'a>> {
        Number::parse(self.trimmed(cell), self.decimal_comma)
    }

    pub(crate) fn evidence(&self, cell: Cell) -> Evidence {
        let text = self.trimmed(cell);
        let time = || Moment::parse(text).map_or(Evidence::TEXT, moment_evidence);
        match cell.syntax() {
            Syntax::Absent | Syntax::Null => Evidence::NONE,
            Syntax::Object => Evidence::OBJECT,
            Syntax::List => Evidence::LIST,
            Syntax::String => time(),
            _ if self.is_null_word(cell) => Evidence::NULL_WORD,
            syntax => match self.number(cell) {
                Some(number) if syntax == Syntax::Field && number.has_bare_exponent() => {
                    Evidence::TEXT
                }
                Some(number) => number.evidence(),
                None if boolean(text).is_some() => Evidence::BOOLEAN,
                None if non_finite(text).is_some() => Evidence::FRACTION,
                None => time(),
            },
        }
    }

    /// The type that this value alone would get.
    pub(crate) fn own_type(&self, cell: Cell) -> DataType {
        match cell.syntax() {
            Syntax::Object => DataType::Struct(Default::default()),
            Syntax::List => list_of(DataType::Utf8),
            _ => self.evidence(cell).scalar_type().unwrap_or(DataType::Utf8),
        }
    }

    pub(crate) fn moment(&self, cell: Cell, format: Option<&DateFormat>) -> Option<Moment> {
        let text = self.trimmed(cell);
        match format {
            None => Moment::parse(text),
            Some(DateFormat::Pattern(pattern)) => pattern.parse(str::from_utf8(text).ok()?),
            Some(DateFormat::Epoch { nanos_per_unit }) => {
                let nanos = self.number(cell)?.scaled(nanos_per_unit.ilog10() as i32)?;
                Some(Moment::Instant {
                    seconds: nanos.div_euclid(NANOS_PER_SECOND.into()).try_into().ok()?,
                    nanos: nanos.rem_euclid(NANOS_PER_SECOND.into()) as u32,
                })
            }
        }
    }
}

#[inline]
pub(crate) fn boolean(text: &[u8]) -> Option<bool> {
    match text.len() {
        4 if text.eq_ignore_ascii_case(b"true") => Some(true),
        5 if text.eq_ignore_ascii_case(b"false") => Some(false),
        _ => None,
    }
}

/// Only the spellings that programs print: `Nan` is a name.
pub(crate) fn non_finite(text: &[u8]) -> Option<f64> {
    match text {
        b"NaN" | b"nan" => Some(f64::NAN),
        b"Infinity" | b"Inf" | b"inf" => Some(f64::INFINITY),
        b"-Infinity" | b"-Inf" | b"-inf" => Some(f64::NEG_INFINITY),
        _ => None,
    }
}

pub(super) fn moment_evidence(moment: Moment) -> Evidence {
    let (mut evidence, seconds, nanos) = match moment {
        Moment::Date(days) => (Evidence::DATE, i64::from(days) * SECONDS_PER_DAY, 0),
        Moment::Local { seconds, nanos } => (Evidence::LOCAL_TIME, seconds, nanos),
        Moment::Instant { seconds, nanos } => (Evidence::INSTANT, seconds, nanos),
    };
    if nanos % 1000 != 0 {
        evidence |= Evidence::NANOS;
    }
    if seconds.unsigned_abs() > NANOSECOND_RANGE {
        evidence |= Evidence::DISTANT;
    }
    evidence
}

/// Days since 1970, unless there is a time of day to lose.
pub(crate) fn days(moment: Moment) -> Option<i32> {
    match moment {
        Moment::Date(days) => Some(days),
        Moment::Local { seconds, nanos: 0 } if seconds % SECONDS_PER_DAY == 0 => {
            (seconds / SECONDS_PER_DAY).try_into().ok()
        }
        _ => None,
    }
}

/// How a timestamp column counts.
#[derive(Clone, Copy)]
pub(crate) struct Clock {
    pub(crate) unit: TimeUnit,
    /// The zone of wall-clock values, in a column of instants.
    pub(crate) zone: Option<Tz>,
    pub(crate) may_truncate: bool,
}

impl Clock {
    #[inline]
    pub(crate) fn ticks(self, moment: Moment) -> Option<i64> {
        let (seconds, nanos) = match (moment, self.zone) {
            (Moment::Instant { seconds, nanos }, Some(_))
            | (Moment::Local { seconds, nanos }, None) => (seconds, nanos),
            (Moment::Instant { .. }, None) => return None,
            (_, zone) => moment.instant(zone.unwrap_or(Tz::UTC))?,
        };
        if self.unit == TimeUnit::Nanosecond {
            return seconds.checked_mul(NANOS_PER_SECOND)?.checked_add(nanos.into());
        }
        let micros = seconds.checked_mul(1_000_000)?.checked_add((nanos / 1000).into())?;
        (nanos % 1000 == 0 || self.may_truncate).then_some(micros)
    }
}
