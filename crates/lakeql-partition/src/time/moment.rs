use chrono::{DateTime, NaiveDateTime, Offset, TimeZone};
use chrono_tz::Tz;

use super::{SECONDS_PER_DAY, SUPPORTED_SECONDS};

/// A point in time, as precisely as its text or its column places it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Moment {
    /// A calendar day, in days since 1970-01-01.
    Date(i32),
    /// A wall-clock time with no offset.
    Local {
        /// Seconds since 1970-01-01 00:00:00 on the same clock.
        seconds: i64,
        /// Nanoseconds past `seconds`.
        nanos: u32,
    },
    /// A time whose offset from UTC is known.
    Instant {
        /// Seconds since 1970-01-01T00:00:00Z.
        seconds: i64,
        /// Nanoseconds past `seconds`.
        nanos: u32,
    },
}

impl Moment {
    /// What a clock in `zone` shows. Only an instant is converted. `None` beyond chrono's range.
    pub fn wall_clock(self, zone: Tz) -> Option<NaiveDateTime> {
        naive(self.wall_clock_seconds(zone)?, self.parts().1)
    }

    /// What a clock in `zone` shows, in seconds since 1970, if that is in the years 0001 to 9999.
    #[inline]
    pub(crate) fn supported_seconds(self, zone: Tz) -> Option<i64> {
        self.wall_clock_seconds(zone).filter(|seconds| SUPPORTED_SECONDS.contains(seconds))
    }

    #[inline]
    fn wall_clock_seconds(self, zone: Tz) -> Option<i64> {
        match self {
            Self::Instant { seconds, .. } => seconds.checked_add(offset_at(seconds, zone)?),
            _ => Some(self.parts().0),
        }
    }

    /// Seconds since the epoch and nanoseconds. A date or a local time is wall-clock time in `zone`.
    ///
    /// As in Java, a time that a clock change skips moves forward by the length of the gap, and a
    /// time that occurs twice is the earlier one.
    #[inline]
    pub fn instant(self, zone: Tz) -> Option<(i64, u32)> {
        let (seconds, nanos) = self.parts();
        if matches!(self, Self::Instant { .. }) || zone == Tz::UTC {
            return Some((seconds, nanos));
        }
        Some((seconds - offset_of_wall_clock(seconds, zone)?, nanos))
    }

    /// Whether a clock in `zone` has shown the same at an earlier instant.
    pub(crate) fn repeats_wall_clock(self, zone: Tz) -> bool {
        let Self::Instant { seconds, nanos } = self else { return false };
        let shown = self.wall_clock_seconds(zone).map(|seconds| Self::Local { seconds, nanos });
        shown.and_then(|shown| shown.instant(zone)).is_some_and(|(first, _)| first != seconds)
    }

    /// Seconds and nanoseconds since 1970, on whichever clock the moment uses.
    #[inline]
    pub(crate) fn parts(self) -> (i64, u32) {
        match self {
            Self::Date(days) => (i64::from(days) * SECONDS_PER_DAY, 0),
            Self::Local { seconds, nanos } | Self::Instant { seconds, nanos } => (seconds, nanos),
        }
    }
}

pub(crate) fn naive(seconds: i64, nanos: u32) -> Option<NaiveDateTime> {
    DateTime::from_timestamp(seconds, nanos).map(|at| at.naive_utc())
}

/// How many seconds `zone` is ahead of UTC at an instant.
#[inline]
pub(crate) fn offset_at(epoch_seconds: i64, zone: Tz) -> Option<i64> {
    if zone == Tz::UTC {
        return Some(0);
    }
    Some(zone.offset_from_utc_datetime(&naive(epoch_seconds, 0)?).fix().local_minus_utc().into())
}

fn offset_of_wall_clock(seconds: i64, zone: Tz) -> Option<i64> {
    match zone.offset_from_local_datetime(&naive(seconds, 0)?).earliest() {
        Some(offset) => Some(offset.fix().local_minus_utc().into()),
        None => offset_at(seconds - SECONDS_PER_DAY, zone),
    }
}
