//! Dates as days since 1970, and times as microseconds since 1970.
//!
//! A time is an *instant*, counted in UTC, or a *wall* time, counted on some zone's clock.
//! `None` means out of range.

use std::ops::RangeInclusive;

use chrono::{DateTime, Months, NaiveDate, NaiveDateTime};
use chrono_tz::Tz;
use lakeql_partition::time::Moment;

use crate::error::{Fallible, quoted};

pub(crate) const SECOND: i64 = 1_000_000;
pub(crate) const DAY: i64 = 86_400 * SECOND;

/// A length of time: months have no fixed number of microseconds.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Step {
    Months(i64),
    Micros(i64),
}

/// The abbreviations that Java takes for regions.
const SHORT_ZONE_NAMES: [(&str, Tz); 13] = [
    ("AET", Tz::Australia__Sydney),
    ("AST", Tz::America__Anchorage),
    ("BET", Tz::America__Sao_Paulo),
    ("BST", Tz::Asia__Dhaka),
    ("CAT", Tz::Africa__Harare),
    ("CST", Tz::America__Chicago),
    ("CTT", Tz::Asia__Shanghai),
    ("EAT", Tz::Africa__Addis_Ababa),
    ("ECT", Tz::Europe__Paris),
    ("IST", Tz::Asia__Kolkata),
    ("JST", Tz::Asia__Tokyo),
    ("NST", Tz::Pacific__Auckland),
    ("PST", Tz::America__Los_Angeles),
];

#[inline]
pub(crate) fn civil(days: i64) -> Option<NaiveDate> {
    NaiveDate::from_epoch_days(days.try_into().ok()?)
}

#[inline]
pub(crate) fn days(date: NaiveDate) -> i64 {
    date.to_epoch_days().into()
}

/// The year, month and day, by Neri and Schneider's method. Three times as fast as [`civil`].
#[inline]
pub(crate) fn year_month_day(days: i32) -> [i64; 3] {
    const DAYS_IN_400_YEARS: u64 = 146_097;
    // Years start in March, and so many cycles early that no count is negative.
    const CYCLES: i64 = 14_700;
    let count = (i64::from(days) + 719_468 + CYCLES * DAYS_IN_400_YEARS as i64).cast_unsigned();
    let (century, rest) =
        ((4 * count + 3) / DAYS_IN_400_YEARS, (4 * count + 3) % DAYS_IN_400_YEARS);
    let (year, day_of_year) = ((rest | 3) / 1461, (rest | 3) % 1461 / 4);
    let packed = 2141 * day_of_year + 197_913;
    let is_next_year = u64::from(day_of_year >= 306);
    let year = (100 * century + year + is_next_year).cast_signed() - 400 * CYCLES;
    [
        year,
        ((packed >> 16) - 12 * is_next_year).cast_signed(),
        (packed % 65_536 / 2141 + 1).cast_signed(),
    ]
}

pub(crate) fn wall_clock(micros: i64) -> Option<NaiveDateTime> {
    DateTime::from_timestamp_micros(micros).map(|at| at.naive_utc())
}

pub(crate) fn micros(seconds: i64, nanos: u32) -> Option<i64> {
    seconds.checked_mul(SECOND)?.checked_add((nanos / 1000).into())
}

/// A day past the end of the new month becomes its last.
pub(crate) fn add_months(day: i64, months: i64) -> Option<i64> {
    let (date, count) = (civil(day)?, Months::new(months.unsigned_abs().try_into().ok()?));
    let moved =
        if months < 0 { date.checked_sub_months(count) } else { date.checked_add_months(count) };
    moved.map(days)
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Zone {
    /// Microseconds ahead of UTC.
    Fixed(i64),
    Region(Tz),
}

impl Zone {
    pub(crate) const UTC: Self = Self::Fixed(0);

    /// Reads `Europe/Paris`, `PST`, `Z`, `+05:30` or `GMT+1`.
    pub(crate) fn parse(name: &str) -> Fallible<Self> {
        let offset = ["UTC", "GMT", "UT", "Z", ""]
            .iter()
            .find_map(|prefix| parse_offset(name.strip_prefix(prefix)?));
        let short =
            || SHORT_ZONE_NAMES.iter().find(|(short, _)| *short == name).map(|(_, zone)| *zone);
        let region = || name.parse().ok().or_else(short).map(Self::Region);
        offset.filter(|_| !name.is_empty()).map(Self::Fixed).or_else(region).ok_or_else(|| {
            format!(
                "unknown time zone {}; use a name like 'Europe/Paris' or an offset like '+01:00'",
                quoted(name)
            )
        })
    }

    #[inline]
    pub(crate) fn wall(self, instant: i64) -> Option<i64> {
        match self {
            Self::Fixed(offset) => instant.checked_add(offset),
            Self::Region(zone) => {
                let moment = Moment::Instant { seconds: instant.div_euclid(SECOND), nanos: 0 };
                micros(moment.wall_clock(zone)?.and_utc().timestamp(), 0)?
                    .checked_add(instant.rem_euclid(SECOND))
            }
        }
    }

    /// A wall time that occurs twice is the earlier, and one that is skipped moves forward.
    #[inline]
    pub(crate) fn instant(self, wall: i64) -> Option<i64> {
        match self {
            Self::Fixed(offset) => wall.checked_sub(offset),
            Self::Region(zone) => {
                let (seconds, _) =
                    Moment::Local { seconds: wall.div_euclid(SECOND), nanos: 0 }.instant(zone)?;
                micros(seconds, 0)?.checked_add(wall.rem_euclid(SECOND))
            }
        }
    }

    /// Changes what the clock shows at `instant`, and keeps the offset if that is still valid.
    pub(crate) fn adjust(
        self,
        instant: i64,
        change: impl FnOnce(i64) -> Option<i64>,
    ) -> Option<i64> {
        let before = self.wall(instant)?;
        let after = change(before)?;
        let same_offset = after.checked_sub(before - instant)?;
        if self.wall(same_offset)? == after { Some(same_offset) } else { self.instant(after) }
    }

    /// Months and whole days move the calendar, and the rest is elapsed time.
    pub(crate) fn add(self, instant: i64, step: Step) -> Option<i64> {
        match step {
            Step::Months(months) => self.adjust(instant, |wall| {
                add_months(wall.div_euclid(DAY), months)?
                    .checked_mul(DAY)?
                    .checked_add(wall.rem_euclid(DAY))
            }),
            Step::Micros(micros) => self
                .adjust(instant, |wall| wall.checked_add(micros - micros % DAY))?
                .checked_add(micros % DAY),
        }
    }
}

impl From<Tz> for Zone {
    fn from(zone: Tz) -> Self {
        if zone == Tz::UTC { Self::UTC } else { Self::Region(zone) }
    }
}

pub(super) fn number(text: &str, widths: RangeInclusive<usize>) -> Option<i64> {
    let push =
        |number, byte: u8| byte.is_ascii_digit().then(|| number * 10 + i64::from(byte - b'0'));
    widths.contains(&text.len()).then(|| text.bytes().try_fold(0, push))?
}

/// Reads `+5`, `+5:30`, `-0800` or `+05:30:15`. No text is no offset.
fn parse_offset(text: &str) -> Option<i64> {
    let Some(digits) = text.strip_prefix(['+', '-']) else { return text.is_empty().then_some(0) };
    let parts: Vec<_> = match digits.len() {
        4 | 6 if !digits.contains(':') => {
            (0..digits.len()).step_by(2).map(|at| digits.get(at..at + 2)).collect()
        }
        _ => digits.splitn(3, ':').map(Some).collect(),
    };
    let mut seconds = 0;
    for (part, size) in parts.into_iter().zip([3600, 60, 1]) {
        seconds += size * number(part?, 1..=2).filter(|count| *count < 60)?;
    }
    let sign = if text.starts_with('-') { -1 } else { 1 };
    (seconds <= 18 * 3600).then_some(sign * seconds * SECOND)
}
