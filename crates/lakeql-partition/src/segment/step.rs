use chrono::{Datelike, NaiveDate, NaiveTime};
use serde::{Deserialize, Serialize};

use crate::names::named_enum;
use crate::time::{SECONDS_PER_DAY, SUPPORTED_SECONDS, naive};

/// A length of time to which a scheme rounds down, on the wall clock.
///
/// Multiples are counted from 1970-01-01 for days and shorter units, from the Monday before it for weeks,
/// and from year 0 for months and longer units, so that 3 months are quarters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    /// How many units.
    pub amount: u32,
    /// The unit.
    pub unit: StepUnit,
}

/// The units of Java's `ChronoUnit` that a [`Step`] can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum StepUnit {
    Seconds,
    Minutes,
    Hours,
    HalfDays,
    Days,
    Weeks,
    Months,
    Years,
    Decades,
    Centuries,
}

named_enum!(StepUnit, "step unit", {
    Seconds => "SECONDS", Minutes => "MINUTES", Hours => "HOURS", HalfDays => "HALF_DAYS", Days => "DAYS",
    Weeks => "WEEKS", Months => "MONTHS", Years => "YEARS", Decades => "DECADES", Centuries => "CENTURIES",
});

enum Length {
    Seconds(i64),
    Months(i64),
}

impl Step {
    fn length(self) -> Length {
        let amount = i64::from(self.amount.max(1));
        match self.unit {
            StepUnit::Seconds => Length::Seconds(amount),
            StepUnit::Minutes => Length::Seconds(amount * 60),
            StepUnit::Hours => Length::Seconds(amount * 3600),
            StepUnit::HalfDays => Length::Seconds(amount * SECONDS_PER_DAY / 2),
            StepUnit::Days => Length::Seconds(amount * SECONDS_PER_DAY),
            StepUnit::Weeks => Length::Seconds(amount * 7 * SECONDS_PER_DAY),
            StepUnit::Months => Length::Months(amount),
            StepUnit::Years => Length::Months(amount * 12),
            StepUnit::Decades => Length::Months(amount * 120),
            StepUnit::Centuries => Length::Months(amount * 1200),
        }
    }

    /// For at most a day's `seconds`.
    pub(crate) fn is_longer_than(self, seconds: i64) -> bool {
        !matches!(self.length(), Length::Seconds(length) if length <= seconds)
    }

    /// The start of the step that holds a supported wall-clock time. The first step starts in year 1.
    pub(crate) fn round_down(self, seconds: i64) -> i64 {
        let start = match self.length() {
            Length::Seconds(length) => {
                let origin = if self.unit == StepUnit::Weeks { -3 * SECONDS_PER_DAY } else { 0 };
                Some(seconds - (seconds - origin).rem_euclid(length))
            }
            Length::Months(length) => round_to_months(seconds, length),
        };
        start.unwrap_or(seconds).max(*SUPPORTED_SECONDS.start())
    }

    /// The greatest common divisor of `seconds`, which must divide a day, and the step's length.
    /// No step starts inside a bucket of that length, so a path can be cached for each bucket.
    #[cfg(feature = "arrow")]
    pub(crate) fn common_divisor(self, mut seconds: i64) -> i64 {
        let Length::Seconds(mut length) = self.length() else { return seconds };
        while length != 0 {
            (seconds, length) = (length, seconds % length);
        }
        seconds
    }
}

fn round_to_months(seconds: i64, length: i64) -> Option<i64> {
    let at = naive(seconds, 0)?;
    let months = i64::from(at.year()) * 12 + i64::from(at.month0());
    let start = u32::try_from(months - months % length).ok()?;
    let date = NaiveDate::from_ymd_opt((start / 12).cast_signed(), start % 12 + 1, 1)?;
    Some(date.and_time(NaiveTime::MIN).and_utc().timestamp())
}
