use chrono::{Datelike, NaiveDateTime, Timelike};

use super::SECONDS_PER_DAY;

/// A number that can be read off a calendar or a clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Field {
    Era,
    Year,
    YearOfEra,
    WeekYear,
    Quarter,
    Month,
    Week,
    WeekOfMonth,
    DayOfYear,
    Day,
    AlignedWeekday,
    Weekday,
    HalfDay,
    Hour,
    ClockHour,
    HourOfHalfDay,
    ClockHourOfHalfDay,
    Minute,
    Second,
    MilliOfDay,
    Nano,
}

impl Field {
    pub(crate) fn of(self, at: &NaiveDateTime) -> i64 {
        match self {
            Self::Era => (at.year() > 0).into(),
            Self::Year => at.year().into(),
            Self::YearOfEra => at.year_ce().1.into(),
            Self::WeekYear => at.iso_week().year().into(),
            Self::Quarter => at.quarter().into(),
            Self::Month => at.month().into(),
            Self::Week => at.iso_week().week().into(),
            // A week belongs to the month of its Thursday; the days before week 1 are week 0.
            Self::WeekOfMonth => ((at.day() + 10 - at.weekday().number_from_monday()) / 7).into(),
            Self::DayOfYear => at.ordinal().into(),
            Self::Day => at.day().into(),
            Self::AlignedWeekday => (at.day0() % 7 + 1).into(),
            Self::Weekday => at.weekday().number_from_monday().into(),
            Self::HalfDay => (at.hour() / 12).into(),
            Self::Hour => at.hour().into(),
            Self::ClockHour => ((at.hour() + 23) % 24 + 1).into(),
            Self::HourOfHalfDay => (at.hour() % 12).into(),
            Self::ClockHourOfHalfDay => at.hour12().1.into(),
            Self::Minute => at.minute().into(),
            Self::Second => at.second().into(),
            Self::MilliOfDay => {
                (at.num_seconds_from_midnight() * 1000 + at.nanosecond() / 1_000_000).into()
            }
            Self::Nano => at.nanosecond().into(),
        }
    }

    /// The field is constant within each wall-clock bucket of this many seconds.
    pub(crate) fn resolution_seconds(self) -> Option<i64> {
        match self {
            Self::MilliOfDay | Self::Nano => None,
            Self::Second => Some(1),
            Self::Minute => Some(60),
            Self::Hour | Self::ClockHour | Self::HourOfHalfDay | Self::ClockHourOfHalfDay => {
                Some(3600)
            }
            Self::HalfDay => Some(SECONDS_PER_DAY / 2),
            _ => Some(SECONDS_PER_DAY),
        }
    }

    pub(crate) fn is_time_of_day(self) -> bool {
        self.resolution_seconds() != Some(SECONDS_PER_DAY)
    }

    pub(crate) fn is_year(self) -> bool {
        matches!(self, Self::Year | Self::YearOfEra | Self::WeekYear)
    }

    /// Each of the field's values with its English name.
    pub(crate) fn names(self, length: NameLength) -> impl Iterator<Item = (i64, &'static str)> {
        const MONTHS: &[&str] = &[
            "January",
            "February",
            "March",
            "April",
            "May",
            "June",
            "July",
            "August",
            "September",
            "October",
            "November",
            "December",
        ];
        const WEEKDAYS: &[&str] =
            &["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
        let (first, names): (i64, &[&str]) = match (self, length) {
            (Self::Era, NameLength::Short) => (0, &["BC", "AD"]),
            (Self::Era, _) => (0, &["Before Christ", "Anno Domini"]),
            (Self::Quarter, NameLength::Short) => (1, &["Q1", "Q2", "Q3", "Q4"]),
            (Self::Quarter, _) => {
                (1, &["1st quarter", "2nd quarter", "3rd quarter", "4th quarter"])
            }
            (Self::Month, _) => (1, MONTHS),
            (Self::Weekday, _) => (1, WEEKDAYS),
            (Self::HalfDay, _) => (0, &["AM", "PM"]),
            _ => (0, &[]),
        };
        (first..)
            .zip(names)
            .map(move |(value, name)| (value, name.get(..length as usize).unwrap_or(name)))
    }
}

/// How much of a name is printed, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum NameLength {
    Narrow = 1,
    Short = 3,
    Full = 255,
}
