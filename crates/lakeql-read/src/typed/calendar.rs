//! Spark 2 counts days in the Julian calendar before 1582-10-15, and so does its successors' legacy mode.

use lakeql_partition::Tz;
use lakeql_partition::time::Moment;

const SECONDS_PER_DAY: i64 = 86_400;
/// 1582-10-15, in days since 1970.
const FIRST_GREGORIAN_DAY: i64 = -141_427;
/// 1900-01-01, before which Java's old time zones know no change of offset.
const FIRST_ZONED_SECOND: i64 = -2_208_988_800;

/// Which of a file's columns count in the legacy calendar.
#[derive(Clone, Copy, Default)]
pub(super) struct LegacyCalendar {
    pub(super) has_dates: bool,
    pub(super) has_int96: bool,
    /// The writer's zone.
    pub(super) zone: Tz,
}

impl LegacyCalendar {
    pub(super) fn of<'a>(metadata: impl Fn(&str) -> Option<&'a String>) -> Self {
        let spark = |key: &str| metadata(&format!("org.apache.spark.{key}"));
        let is_before =
            |release: &str| spark("version").is_some_and(|version| version.as_str() < release);
        Self {
            has_dates: is_before("3.0.0") || spark("legacyDateTime").is_some(),
            has_int96: is_before("3.1.0") || spark("legacyINT96").is_some(),
            zone: spark("timeZone").and_then(|zone| zone.parse().ok()).unwrap_or_default(),
        }
    }
}

/// The day that has, in today's calendar, the date that `day` has in the legacy one.
pub(super) fn rebase_day(day: i64) -> i64 {
    if day >= FIRST_GREGORIAN_DAY {
        return day;
    }
    // The calendars agree from March 200 on, and part by a day in each century year that only the
    // Julian one takes for a leap year.
    const JULIAN_MARCH_OF_YEAR_0: i64 = -719_470;
    const DAYS_PER_JULIAN_CENTURY: i64 = 36_525;
    let century = (day - JULIAN_MARCH_OF_YEAR_0).div_euclid(DAYS_PER_JULIAN_CENTURY);
    day - (century - century.div_euclid(4) - 2)
}

/// The instant at which a clock in `zone` shows what Spark's showed at `second`.
pub(super) fn rebase_second(second: i64, zone: Tz) -> i64 {
    if second >= FIRST_ZONED_SECOND {
        return second;
    }
    let instant =
        |seconds| Moment::Local { seconds, nanos: 0 }.instant(zone).map_or(seconds, |(at, _)| at);
    // Java gives early times the zone's present standard offset: that of January or July 2025.
    let offset = [1_736_899_200, 1_752_537_600].map(|local| local - instant(local));
    let local = second.saturating_add(offset[0].min(offset[1]));
    let day = rebase_day(local.div_euclid(SECONDS_PER_DAY));
    instant(day.saturating_mul(SECONDS_PER_DAY).saturating_add(local.rem_euclid(SECONDS_PER_DAY)))
}
