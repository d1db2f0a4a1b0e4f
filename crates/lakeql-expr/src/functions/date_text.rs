//! Printing and reading dates and times by Java's patterns.

use std::sync::Arc;

use chrono::TimeZone;
use chrono_tz::Tz;
use lakeql_partition::time::{DatePattern, Moment};

use super::date_math::now;
use super::format_cache::FormatCache;
use super::function::Function;
use crate::cast::{cast, remedy};
use crate::engine::{Call, Node, Value};
use crate::error::{Fallible, overflow, quoted};
use crate::types::Type;
use crate::values::{DAY, SECOND, Zone, micros, wall_clock};

const DEFAULT_PATTERN: &str = "yyyy-MM-dd HH:mm:ss";

#[rustfmt::skip]
pub(super) const FUNCTIONS: &[Function] = &[
    Function("date_format(time: any, pattern: string) -> string",
        "Prints a date or a time, as in `date_format(ts, 'yyyy-MM')`.",
        date_format),
    Function("from_unixtime(seconds: bigint, pattern: string = 'yyyy-MM-dd HH:mm:ss') -> string",
        "Prints the time so many seconds after 1970 began in UTC.",
        |call| date_format(call.cast_arg(0, Type::Timestamp)?)),
    Function("monthname(date: date) -> string", "`'Jan'` to `'Dec'`.",
        |call| date_format(with_pattern(call, "MMM"))),
    Function("dayname(date: date) -> string", "`'Mon'` to `'Sun'`.",
        |call| date_format(with_pattern(call, "EEE"))),
    Function("to_date(value: any, pattern: string?) -> date",
        "Reads a date by the pattern, or else as `CAST` does. A number is read as its digits.",
        |call| read(call, Type::Date)),
    Function("to_timestamp, to_timestamp_ltz(value: any, pattern: string?) -> timestamp",
        "Reads a time by the pattern, or else as `CAST` does.",
        |call| read(call, Type::Timestamp)),
    Function("to_timestamp_ntz(value: any, pattern: string?) -> timestamp_ntz", "The same, without a zone.",
        |call| read(call, Type::TimestampNtz)),
    Function("try_to_date(value: any, pattern: string?) -> date", "`to_date`, with NULL for text that does not fit.",
        |call| read(call.or_null(true), Type::Date)),
    Function("try_to_timestamp(value: any, pattern: string?) -> timestamp",
        "`to_timestamp`, with NULL for text that does not fit.",
        |call| read(call.or_null(true), Type::Timestamp)),
    Function("unix_timestamp, to_unix_timestamp(time: any?, pattern: string?) -> bigint",
        "The seconds since 1970 began in UTC. Text is read by the pattern, or else as `'yyyy-MM-dd HH:mm:ss'`.",
        unix_timestamp),
];

fn with_pattern(mut call: Call, pattern: &str) -> Call {
    call.args.push(Node::text(pattern));
    call
}

/// Spark refuses the week-based letters, since `YYYY` is nearly always a slip for `yyyy`.
fn compile_pattern(text: &str) -> Fallible<DatePattern> {
    const NARROW_NAMES: [&str; 6] = ["GGGGG", "MMMMM", "LLLLL", "EEEEE", "QQQQQ", "qqqqq"];
    let unquoted = || text.split('\'').step_by(2);
    if let Some(letter) = unquoted().flat_map(str::chars).find(|letter| "YwWuec".contains(*letter))
    {
        return Err(format!(
            "the pattern letter '{letter}' is week-based; use 'y' for the year and 'E' for the day's name, \
             or weekofyear and EXTRACT(YEAROFWEEK FROM ...)"
        ));
    }
    if unquoted().any(|part| {
        part.contains(['n', 'A']) || NARROW_NAMES.iter().any(|name| part.contains(name))
    }) {
        return Err(format!("the pattern {} has letters that Spark does not allow", quoted(text)));
    }
    DatePattern::new(text).map_err(|error| error.to_string())
}

fn print(pattern: &DatePattern, instant: i64, zone: Tz) -> Option<String> {
    let mut text = String::new();
    pattern.format(&zone.from_utc_datetime(&wall_clock(instant)?), &mut text);
    Some(text)
}

fn date_format(call: Call) -> Fallible<Node> {
    if call.ty(0).is_number() {
        return Err(format!(
            "time must be a date or a timestamp{}",
            remedy(call.ty(0), Type::Date)
        ));
    }
    let (pattern, zone) = (call.prepare(1, compile_pattern)?, call.context.time_zone);
    if let Some(pattern) = pattern.constant()
        && let Some(seconds) = pattern.resolution_seconds().filter(|seconds| *seconds >= 3600)
    {
        return format_by_bucket(call, pattern.clone(), seconds * SECOND);
    }
    call.cast_arg(0, Type::Timestamp)?.map(move |row| {
        Ok(print(&**pattern.get(row)?, row.int(0), zone)
            .ok_or_else(|| overflow(Type::Timestamp))?
            .into())
    })
}

/// For a pattern whose text is the same throughout each `size` microseconds of wall time.
fn format_by_bucket(call: Call, pattern: Arc<DatePattern>, size: i64) -> Fallible<Node> {
    let mut time = call.with_args([call.args[0].clone()]);
    if !(time.ty(0) == Type::Date && size == DAY) {
        time = time.cast_arg(0, Type::Timestamp)?;
    }
    let bucket = if size == DAY {
        cast(time, Type::Date)?
    } else {
        time.cast_arg(0, Type::TimestampNtz)?
            .returning(Type::BigInt)
            .map_ints(move |wall| Some(wall.div_euclid(size)))?
    };
    let cache = FormatCache::new(Box::new(move |bucket| {
        print(&pattern, bucket.checked_mul(size)?, Tz::UTC)
    }));
    call.with_args([bucket]).map_batch(Box::new(move |args, rows| cache.format(&args[0], rows)))
}

fn read(mut call: Call, to: Type) -> Fallible<Node> {
    let from = call.ty(0);
    if call.args.len() == 1 || from.is_datetime() {
        call.args.truncate(1);
        return cast(call, to);
    }
    let call = call.cast_arg(0, Type::String)?.returning(to);
    let (pattern, zone) = (call.prepare(1, compile_pattern)?, Zone::from(call.context.time_zone));
    call.map(move |row| {
        let value =
            pattern.get(row)?.parse(row.text(0)).and_then(|moment| convert(moment, to, zone));
        let mismatch =
            || format!("{} does not fit the pattern {}", quoted(row.text(0)), quoted(row.text(1)));
        value.map(Value::Int).ok_or_else(mismatch)
    })
}

fn convert(moment: Moment, to: Type, zone: Zone) -> Option<i64> {
    let wall = match moment {
        Moment::Date(days) => i64::from(days).checked_mul(DAY)?,
        Moment::Local { seconds, nanos } => micros(seconds, nanos)?,
        Moment::Instant { seconds, nanos } if to == Type::Timestamp => {
            return micros(seconds, nanos);
        }
        Moment::Instant { seconds, nanos } => zone.wall(micros(seconds, nanos)?)?,
    };
    match to {
        Type::Date => Some(wall.div_euclid(DAY)),
        Type::Timestamp => zone.instant(wall),
        _ => Some(wall),
    }
}

fn unix_timestamp(call: Call) -> Fallible<Node> {
    let time = match call.args.as_slice() {
        [] => now(call.clone(), Type::Timestamp)?,
        [time, ..] if time.ty == Type::TimestampNtz => time.clone(),
        [_] => read(with_pattern(call.clone(), DEFAULT_PATTERN), Type::Timestamp)?,
        _ => read(call.clone(), Type::Timestamp)?,
    };
    call.with_args([time]).map_ints(|micros| Some(micros / SECOND))
}
