//! Units of time, and the intervals that are written with them.

use super::clock::{DAY, SECOND, Step};
use super::exact::Exact;
use crate::error::{Fallible, overflow, quoted};
use crate::types::Type;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Unit {
    Microsecond,
    Millisecond,
    Second,
    Minute,
    Hour,
    Day,
    Week,
    Month,
    Quarter,
    Year,
}

impl Unit {
    /// Reads a unit's English name, singular or plural.
    pub(crate) fn parse(name: &str) -> Fallible<Self> {
        let lower = name.to_ascii_lowercase();
        Ok(match lower.strip_suffix('s').unwrap_or(&lower) {
            "microsecond" => Self::Microsecond,
            "millisecond" => Self::Millisecond,
            "second" => Self::Second,
            "minute" => Self::Minute,
            "hour" => Self::Hour,
            "day" => Self::Day,
            "week" => Self::Week,
            "month" => Self::Month,
            "quarter" => Self::Quarter,
            "year" => Self::Year,
            _ => {
                return Err(format!(
                    "unknown unit {}; use YEAR, QUARTER, MONTH, WEEK, DAY, HOUR, MINUTE, SECOND, MILLISECOND or MICROSECOND",
                    quoted(name)
                ));
            }
        })
    }

    pub(crate) fn step(self) -> Step {
        match self {
            Self::Microsecond => Step::Micros(1),
            Self::Millisecond => Step::Micros(1000),
            Self::Second => Step::Micros(SECOND),
            Self::Minute => Step::Micros(60 * SECOND),
            Self::Hour => Step::Micros(3600 * SECOND),
            Self::Day => Step::Micros(DAY),
            Self::Week => Step::Micros(7 * DAY),
            Self::Month => Step::Months(1),
            Self::Quarter => Step::Months(3),
            Self::Year => Step::Months(12),
        }
    }
}

/// The type and the size of an interval such as `1 day -2 hours`.
pub(crate) fn parse_interval(text: &str) -> Fallible<(Type, i64)> {
    let invalid =
        || format!("invalid interval {}; write it like INTERVAL 1 DAY 12 HOURS", quoted(text));
    let words: Vec<_> =
        text.split_whitespace().skip_while(|word| word.eq_ignore_ascii_case("interval")).collect();
    let (terms @ [_, ..], []) = words.as_chunks() else { return Err(invalid()) };
    let (mut ty, mut total) = (Type::Null, 0_i64);
    for [amount, unit] in terms {
        let unit = Unit::parse(unit)?;
        let (kind, size) = match unit.step() {
            Step::Months(months) => (Type::Months, months),
            Step::Micros(micros) => {
                (if unit >= Unit::Day { Type::Days } else { Type::Duration }, micros)
            }
        };
        let is_allowed = unit == Unit::Second || !amount.contains('.');
        let amount = Exact::parse(amount).filter(|_| is_allowed).ok_or_else(invalid)?;
        ty = ty
            .common(kind)
            .map_err(|_| "an interval cannot mix months with days or hours; add two intervals")?;
        let sum = || {
            total.checked_add(
                amount.multiply(Exact::new(size.into(), 0))?.unscaled(0)?.try_into().ok()?,
            )
        };
        total = sum().ok_or_else(|| overflow(ty))?;
    }
    Ok((ty, total))
}
