//! Moving, subtracting and building dates and times.

use chrono::{Datelike, NaiveDate};

use super::function::Function;
use crate::cast::cast;
use crate::engine::{Call, Node, Row, Value};
use crate::error::{Fallible, overflow};
use crate::types::Type;
use crate::values::{DAY, SECOND, Step, Unit, Zone, add_months, civil, days};

#[rustfmt::skip]
pub(super) const FUNCTIONS: &[Function] = &[
    Function("now, current_timestamp() -> timestamp", "The time of the load, the same on every row.",
        |call| now(call, Type::Timestamp)),
    Function("current_date, curdate() -> date", "The date of the load. The parentheses are optional.",
        |call| now(call, Type::Date)),
    Function("localtimestamp() -> timestamp_ntz", "The time of the load, on the table's clock.",
        |call| now(call, Type::TimestampNtz)),
    Function("date_add, dateadd(date: date, days: int) -> date", "So many days later.",
        |call| call.map(|row| Ok((row.int(0) + row.int(1)).into()))),
    Function("date_sub(date: date, days: int) -> date", "So many days earlier.",
        |call| call.map(|row| Ok((row.int(0) - row.int(1)).into()))),
    Function("add_months(date: date, months: int) -> date",
        "So many months later, or the last day of that month if it is too short.",
        |call| call.map(|row| in_range(add_months(row.int(0), row.int(1))))),
    Function("datediff, date_diff(end: date, start: date) -> int", "The days from `start` to `end`.",
        |call| call.map(|row| Ok((row.int(0) - row.int(1)).into()))),
    Function("months_between(end: timestamp, start: timestamp, round: boolean = true) -> double",
        "The months from `start` to `end`. Part of a month counts in 31sts, to 8 places if `round`.",
        months_between),
    Function("timestampadd(unit: string, count: bigint, time: datetime) -> as time",
        "So many units later. The unit is a bare word, as in `timestampadd(HOUR, 2, ts)`.",
        timestamp_add),
    Function("timestampdiff(unit: string, start: timestamp, end: timestamp) -> bigint",
        "The whole units from `start` to `end`. The unit is a bare word.",
        timestamp_diff),
    Function("from_utc_timestamp(time: timestamp, zone: string) -> timestamp",
        "Adds the zone's offset from UTC.",
        |call| shift(call, Zone::wall)),
    Function("to_utc_timestamp(time: timestamp, zone: string) -> timestamp",
        "Subtracts the zone's offset from UTC.",
        |call| shift(call, Zone::instant)),
    Function("convert_timezone(from: string, to: any, time: timestamp_ntz?) -> timestamp_ntz",
        "What a clock in `to` shows when one in `from` shows `time`. With two arguments, `from` is the table's zone.",
        convert_timezone),
    Function("make_date(year: int, month: int, day: int) -> date", "The date with these fields.",
        |call| call.map(|row| Ok(make_date(row)?.into()))),
    Function("make_timestamp(year: int, month: int, day: int, hour: int, minute: int, second: double, zone: string?) -> timestamp",
        "The time with these fields.",
        make_timestamp),
];

fn in_range<'a>(value: Option<impl Into<Value<'a>>>) -> Fallible<Value<'a>> {
    value.map(Into::into).ok_or_else(|| overflow(Type::Timestamp))
}

pub(super) fn now(call: Call, ty: Type) -> Fallible<Node> {
    let now = call.context.now.timestamp_micros();
    let instant = call.with_args([]).returning(Type::Timestamp).map(move |_| Ok(now.into()))?;
    cast(call.with_args([instant]), ty)
}

/// `time + interval`, where a `sign` of -1 subtracts.
pub(super) fn add_interval(call: Call, sign: i64) -> Fallible<Node> {
    let interval = call.ty(1);
    let call = match (call.ty(0), interval) {
        (Type::Date, Type::Months) => {
            return call
                .returning(Type::Date)
                .map(move |row| in_range(add_months(row.int(0), sign * row.int(1))));
        }
        (Type::Date, Type::Days) => {
            return call
                .returning(Type::Date)
                .map(move |row| Ok((row.int(0) + row.int(1) / DAY * sign).into()));
        }
        (Type::String, Type::Days | Type::Duration) => {
            let sum = add_interval(call.clone().cast_arg(0, Type::Timestamp)?, sign)?;
            return cast(call.with_args([sum]), Type::String);
        }
        (Type::TimestampNtz, _) => call.returning(Type::TimestampNtz),
        _ => call.cast_arg(0, Type::Timestamp)?.returning(Type::Timestamp),
    };
    let step = if interval == Type::Months { Step::Months } else { Step::Micros };
    let zone = call.zone_of(0);
    call.map(move |row| {
        in_range(row.int(1).checked_mul(sign).and_then(|amount| zone.add(row.int(0), step(amount))))
    })
}

/// `end - start`, as an interval on the wall clock.
pub(super) fn subtract_times(call: Call) -> Fallible<Node> {
    let call =
        if call.ty(0).is_datetime() && call.ty(1).is_datetime() { call } else { call.unify()? };
    let interval =
        if call.ty(0).max(call.ty(1)) == Type::Date { Type::Days } else { Type::Duration };
    call.cast_all(Type::TimestampNtz)?
        .returning(interval)
        .map(|row| in_range(row.int(0).checked_sub(row.int(1))))
}

fn month_number(date: NaiveDate) -> i64 {
    i64::from(date.year()) * 12 + i64::from(date.month0())
}

fn months_between(call: Call) -> Fallible<Node> {
    let zone = call.zone_of(0);
    call.map(move |row| {
        let rounded =
            |months: f64| if row.int(2) == 0 { months } else { (months * 1e8 + 0.5).floor() / 1e8 };
        in_range(fractional_months(row.int(1), row.int(0), zone).map(rounded))
    })
}

fn fractional_months(start: i64, end: i64, zone: Zone) -> Option<f64> {
    let date_and_seconds = |instant: i64| {
        let day = zone.wall(instant)?.div_euclid(DAY);
        Some((civil(day)?, (instant - zone.instant(day.checked_mul(DAY)?)?) / SECOND))
    };
    let ((start, start_seconds), (end, end_seconds)) =
        (date_and_seconds(start)?, date_and_seconds(end)?);
    let months = (month_number(end) - month_number(start)) as f64;
    let ends_month = |date: NaiveDate| date.day() == u32::from(date.num_days_in_month());
    if end.day() == start.day() || (ends_month(end) && ends_month(start)) {
        return Some(months);
    }
    let days = i64::from(end.day()) - i64::from(start.day());
    let seconds = days * (DAY / SECOND) + end_seconds - start_seconds;
    Some(months + seconds as f64 / (31 * DAY / SECOND) as f64)
}

fn timestamp_add(call: Call) -> Fallible<Node> {
    let (unit, zone, ty) = (call.prepare(0, Unit::parse)?, call.zone_of(2), call.ty(2));
    call.returning(ty).map(move |row| {
        let step = match unit.get(row)?.step() {
            Step::Micros(size) if size < DAY => {
                return in_range(
                    row.int(1)
                        .checked_mul(size)
                        .and_then(|elapsed| elapsed.checked_add(row.int(2))),
                );
            }
            Step::Months(size) => row.int(1).checked_mul(size).map(Step::Months),
            Step::Micros(size) => row.int(1).checked_mul(size).map(Step::Micros),
        };
        in_range(step.and_then(|step| zone.add(row.int(2), step)))
    })
}

fn timestamp_diff(call: Call) -> Fallible<Node> {
    let call = call.cast_arg(1, Type::TimestampNtz)?.cast_arg(2, Type::TimestampNtz)?;
    let unit = call.prepare(0, Unit::parse)?;
    call.map(move |row| {
        in_range(match unit.get(row)?.step() {
            Step::Months(size) => whole_months(row.int(1), row.int(2)).map(|months| months / size),
            Step::Micros(size) => row.int(2).checked_sub(row.int(1)).map(|micros| micros / size),
        })
    })
}

fn whole_months(start: i64, end: i64) -> Option<i64> {
    // The last day counts only once it has reached the first day's time.
    let first_day = start.div_euclid(DAY);
    let last_day = first_day + end.checked_sub(start)? / DAY;
    let packed = |day| civil(day).map(|date| month_number(date) * 32 + i64::from(date.day()));
    Some((packed(last_day)? - packed(first_day)?) / 32)
}

fn shift(call: Call, convert: fn(Zone, i64) -> Option<i64>) -> Fallible<Node> {
    let zone = call.prepare(1, Zone::parse)?;
    call.map(move |row| in_range(convert(**zone.get(row)?, row.int(0))))
}

fn convert_timezone(mut call: Call) -> Fallible<Node> {
    if call.args.len() == 2 {
        call.args.insert(0, Node::text(call.context.time_zone.name()));
    }
    let call = call.cast_arg(1, Type::String)?.cast_arg(2, Type::TimestampNtz)?;
    let (from, to) = (call.prepare(0, Zone::parse)?, call.prepare(1, Zone::parse)?);
    call.map(move |row| {
        let (from, to) = (**from.get(row)?, **to.get(row)?);
        in_range(from.instant(row.int(2)).and_then(|instant| to.wall(instant)))
    })
}

fn make_date(row: Row<'_>) -> Fallible<i64> {
    let (year, month, day) = (row.int(0), row.int(1), row.int(2));
    let date = NaiveDate::from_ymd_opt(year as i32, month as u32, day as u32);
    date.map(days).ok_or_else(|| format!("there is no date {year}-{month:02}-{day:02}"))
}

fn make_timestamp(mut call: Call) -> Fallible<Node> {
    if call.args.len() == 6 {
        call.args.push(Node::text(call.context.time_zone.name()));
    }
    let zone = call.prepare(6, Zone::parse)?;
    call.map(move |row| {
        let (hour, minute, second) = (row.int(3), row.int(4), row.float(5));
        if !((0..24).contains(&hour) && (0..60).contains(&minute) && (0.0..=60.0).contains(&second))
        {
            return Err(format!("there is no time {hour:02}:{minute:02}:{second:02}"));
        }
        let time = (hour * 60 + minute) * 60 * SECOND + (second * SECOND as f64).round() as i64;
        in_range(zone.get(row)?.instant(make_date(row)? * DAY + time))
    })
}
