//! Points in time: what they are evidence of, and their value in a column's unit.

use std::ops::Range;

use arrow_schema::TimeUnit;
use lakeql_partition::Tz;
use lakeql_partition::time::Moment;

use super::number::Number;
use crate::evidence::Evidence;

const SECONDS_PER_DAY: i64 = 86_400;
const NANOS_PER_SECOND: i64 = 1_000_000_000;
/// 64 bits of nanoseconds reach this far from 1970, less a day for any zone.
const NANOSECOND_RANGE: u64 = (i64::MAX / NANOS_PER_SECOND - SECONDS_PER_DAY) as u64;
/// 0001-01-01 00:00:00 and 9999-12-31 23:59:59.
const FIRST_SECOND: i64 = -62_135_596_800;
const LAST_SECOND: i64 = 253_402_300_799;
const LAST_MICROSECOND: u32 = 999_999_000;
/// The seconds from 1990 to 2100.
const OUR_TIMES: Range<i128> = 631_152_000..4_102_444_800;

/// MySQL's stand-in for no date, with or without a time.
pub(super) fn zero_date_evidence(text: &[u8]) -> Option<Evidence> {
    let time = text.strip_prefix(b"0000-00-00")?;
    let kind = if time.is_empty() { Evidence::DATE } else { Evidence::LOCAL_TIME };
    time.iter().all(|byte| b" T0:.Z".contains(byte)).then_some(Evidence::ZERO_DATE | kind)
}

/// The first or last second and nanosecond that SQL has, for PostgreSQL's infinities.
pub(super) fn endless(text: &[u8]) -> Option<(i64, u32)> {
    match text {
        b"infinity" => Some((LAST_SECOND, LAST_MICROSECOND)),
        b"-infinity" => Some((FIRST_SECOND, 0)),
        _ => None,
    }
}

/// The last instant of 9999 means "no end", however many nines a database gives it.
pub(super) fn with_end_in_micros(mut moment: Moment) -> Moment {
    if let Moment::Local { seconds: LAST_SECOND, nanos }
    | Moment::Instant { seconds: LAST_SECOND, nanos } = &mut moment
    {
        *nanos = LAST_MICROSECOND.min(*nanos);
    }
    moment
}

/// A count of some unit since 1970, if it falls in the years 1 to 9999.
pub(super) fn epoch(count: Number<'_>, nanos_per_unit: i64) -> Option<Moment> {
    let nanos = count.scaled(nanos_per_unit.ilog10() as i32)?;
    let seconds = nanos.div_euclid(NANOS_PER_SECOND.into()).try_into().ok()?;
    let nanos = nanos.rem_euclid(NANOS_PER_SECOND.into()) as u32;
    (FIRST_SECOND..=LAST_SECOND).contains(&seconds).then_some(Moment::Instant { seconds, nanos })
}

/// The unit, in nanoseconds, in which `count` falls between 1990 and 2100.
pub(super) fn likely_epoch_unit(count: Number<'_>) -> Option<i64> {
    let in_nanos = count.scaled(9)?;
    let is_likely = |unit: &i64| {
        OUR_TIMES.contains(&(in_nanos / i128::from(NANOS_PER_SECOND / unit * NANOS_PER_SECOND)))
    };
    [1, 1000, 1_000_000, NANOS_PER_SECOND].into_iter().find(is_likely)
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

pub(super) fn day_of(second: i64) -> Option<i32> {
    second.div_euclid(SECONDS_PER_DAY).try_into().ok()
}

/// Days since 1970, unless there is a time of day to lose.
pub(super) fn days(moment: Moment) -> Option<i32> {
    match moment {
        Moment::Date(days) => Some(days),
        Moment::Local { seconds, nanos: 0 } if seconds % SECONDS_PER_DAY == 0 => day_of(seconds),
        _ => None,
    }
}

/// How a timestamp column counts.
#[derive(Clone, Copy)]
pub(super) struct Clock {
    pub(super) unit: TimeUnit,
    /// The zone of wall-clock values, in a column of instants.
    pub(super) zone: Option<Tz>,
    pub(super) may_truncate: bool,
}

impl Clock {
    /// As [`ticks`](Self::ticks), for a time that is the same in every zone.
    pub(super) fn zoneless_ticks(self, (seconds, nanos): (i64, u32)) -> Option<i64> {
        Self { zone: None, ..self }.ticks(Moment::Local { seconds, nanos })
    }

    #[inline]
    pub(super) fn ticks(self, moment: Moment) -> Option<i64> {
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
