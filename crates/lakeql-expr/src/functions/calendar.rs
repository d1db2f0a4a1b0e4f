//! Splitting dates and times into fields, and cutting them down to a unit.

use chrono::{Datelike, NaiveDate, Weekday};

use super::function::{Function, invoke};
use crate::engine::{Call, Node, Value};
use crate::error::{Fallible, overflow, quoted};
use crate::types::Type;
use crate::values::{DAY, SECOND, Step, Unit, Zone, add_months, civil, days, year_month_day};

#[rustfmt::skip]
pub(super) const FUNCTIONS: &[Function] = &[
    Function("year(date: date) -> int", "The year.",
        |call| ymd(call, |[year, _, _]| year)),
    Function("quarter(date: date) -> int", "The quarter, 1 to 4.",
        |call| ymd(call, |[_, month, _]| (month + 2) / 3)),
    Function("month(date: date) -> int", "The month, 1 to 12.",
        |call| ymd(call, |[_, month, _]| month)),
    Function("weekofyear(date: date) -> int", "The ISO week, 1 to 53.",
        |call| field(call, |date| date.iso_week().week())),
    Function("day, dayofmonth(date: date) -> int", "The day of the month.",
        |call| ymd(call, |[_, _, day]| day)),
    Function("dayofyear(date: date) -> int", "The day of the year, from 1.",
        |call| field(call, |date| date.ordinal())),
    Function("dayofweek(date: date) -> int", "1 for Sunday, up to 7 for Saturday.",
        |call| call.map_ints(|day| Some(weekday(day + 1) + 1))),
    Function("weekday(date: date) -> int", "0 for Monday, up to 6 for Sunday.",
        |call| call.map_ints(|day| Some(weekday(day)))),
    Function("hour(time: wallclock) -> int", "The hour, 0 to 23.",
        |call| call.map_ints(|wall| Some(wall.rem_euclid(DAY) / (3600 * SECOND)))),
    Function("minute(time: wallclock) -> int", "The minute.",
        |call| call.map_ints(|wall| Some(wall.rem_euclid(3600 * SECOND) / (60 * SECOND)))),
    Function("second(time: wallclock) -> int", "The whole second.",
        |call| call.map_ints(|wall| Some(wall.rem_euclid(60 * SECOND) / SECOND))),
    Function("date_part, datepart(field: string, source: any) -> int or decimal",
        "The same as `EXTRACT(field FROM source)`. The fields are `YEAR`, `YEAROFWEEK`, `QUARTER`, \
         `MONTH`, `WEEK`, `DAY`, `DOW`, `DOW_ISO`, `DOY`, `HOUR`, `MINUTE`, and `SECOND` with its fraction.",
        date_part),
    Function("trunc(date: date, unit: string) -> date",
        "The first day of the `'year'`, `'quarter'`, `'month'` or `'week'`. Any other unit gives NULL.",
        trunc),
    Function("date_trunc(unit: string, time: timestamp) -> timestamp",
        "The start of the unit, from `'year'` down to `'microsecond'`. An unknown unit gives NULL.",
        date_trunc),
    Function("last_day(date: date) -> date", "The last day of the month.",
        |call| call.map_ints(|day| Some(add_months(first_day(day, Unit::Month)?, 1)? - 1))),
    Function("next_day(date: date, weekday: string) -> date",
        "The first later day that is a `'Mon'`, `'Tuesday'` and so on.",
        next_day),
];

fn ymd(call: Call, read: impl Fn([i64; 3]) -> i64 + Send + Sync + 'static) -> Fallible<Node> {
    call.map_ints(move |day| Some(read(year_month_day(day as i32))))
}

fn field<T: Into<i64>>(
    call: Call,
    read: impl Fn(NaiveDate) -> T + Send + Sync + 'static,
) -> Fallible<Node> {
    call.map_ints(move |day| Some(read(civil(day)?).into()))
}

/// Days since Monday. Day 0 was a Thursday.
fn weekday(day: i64) -> i64 {
    (day + 3).rem_euclid(7)
}

fn date_part(call: Call) -> Fallible<Node> {
    let Value::Text(name) = call.constant(0)? else { return call.returning(Type::Double).null() };
    let source = call.with_args([call.args[1].clone()]).returning(Type::Int);
    let function = match name.to_ascii_lowercase().as_str() {
        "year" | "y" | "years" | "yr" | "yrs" => "year",
        "quarter" | "qtr" => "quarter",
        "month" | "mon" | "mons" | "months" => "month",
        "week" | "w" | "weeks" => "weekofyear",
        "day" | "d" | "days" => "day",
        "dayofweek" | "dow" => "dayofweek",
        "doy" => "dayofyear",
        "hour" | "h" | "hours" | "hr" | "hrs" => "hour",
        "minute" | "m" | "min" | "mins" | "minutes" => "minute",
        "yearofweek" => {
            return field(source.cast_arg(0, Type::Date)?, |date| date.iso_week().year());
        }
        "dayofweek_iso" | "dow_iso" => {
            return source.cast_arg(0, Type::Date)?.map_ints(|day| Some(weekday(day) + 1));
        }
        "second" | "s" | "sec" | "seconds" | "secs" => {
            let source = source.cast_arg(0, Type::TimestampNtz)?.returning(Type::Decimal(8, 6));
            return source.map(|row| Ok(Value::Decimal(row.int(0).rem_euclid(60 * SECOND).into())));
        }
        _ => {
            return Err(format!(
                "unknown field {}; use YEAR, YEAROFWEEK, QUARTER, MONTH, WEEK, DAY, DOW, DOW_ISO, DOY, HOUR, MINUTE or SECOND",
                quoted(&name)
            ));
        }
    };
    invoke(FUNCTIONS, function, source)
}

fn truncation_unit(name: &str) -> Fallible<Option<Unit>> {
    Ok(match name.to_ascii_lowercase().as_str() {
        "yyyy" | "yy" => Some(Unit::Year),
        "mon" | "mm" => Some(Unit::Month),
        "dd" => Some(Unit::Day),
        plural if plural.ends_with('s') => None,
        name => Unit::parse(name).ok(),
    })
}

fn first_day(day: i64, unit: Unit) -> Option<i64> {
    match unit.step() {
        Step::Months(months) => {
            let date = civil(day)?;
            let month = date.month() - date.month0() % months as u32;
            NaiveDate::from_ymd_opt(date.year(), month, 1).map(days)
        }
        Step::Micros(_) if unit == Unit::Week => Some(day - weekday(day)),
        Step::Micros(_) => Some(day),
    }
}

fn trunc(call: Call) -> Fallible<Node> {
    let unit = call.prepare(1, truncation_unit)?;
    call.map(move |row| match **unit.get(row)? {
        Some(unit) if unit >= Unit::Week => {
            Ok(first_day(row.int(0), unit).ok_or_else(|| overflow(Type::Date))?.into())
        }
        _ => Ok(Value::Null),
    })
}

fn date_trunc(call: Call) -> Fallible<Node> {
    let (unit, zone) = (call.prepare(0, truncation_unit)?, call.zone_of(1));
    call.map(move |row| {
        let Some(unit) = **unit.get(row)? else { return Ok(Value::Null) };
        Ok(start_of(unit, row.int(1), zone).ok_or_else(|| overflow(Type::Timestamp))?.into())
    })
}

fn start_of(unit: Unit, instant: i64, zone: Zone) -> Option<i64> {
    match unit.step() {
        Step::Micros(size) if size <= DAY => {
            zone.adjust(instant, |wall| wall.checked_sub(wall.rem_euclid(size)))
        }
        _ => zone.instant(first_day(zone.wall(instant)?.div_euclid(DAY), unit)?.checked_mul(DAY)?),
    }
}

fn next_day(call: Call) -> Fallible<Node> {
    let wanted = call.prepare(1, |name| {
        let by_initials = ["mo", "tu", "we", "th", "fr", "sa", "su"]
            .iter()
            .position(|day| day.eq_ignore_ascii_case(name));
        let by_name = name.parse().ok().map(|day: Weekday| day as usize);
        by_initials.or(by_name).ok_or_else(|| format!("{} is not a day of the week", quoted(name)))
    })?;
    call.map(move |row| {
        let tomorrow = row.int(0) + 1;
        Ok((tomorrow + (**wanted.get(row)? as i64 - weekday(tomorrow)).rem_euclid(7)).into())
    })
}
