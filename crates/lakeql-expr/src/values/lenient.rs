//! The dates and times that Spark's CAST reads: `2025`, `2025-3`, `2025-03-20T14`, `... 14:30 PST`.

use chrono::NaiveDate;

use super::clock::{DAY, SECOND, Zone, days, number};

/// Days since 1970. Whatever follows a whole date and a space or `T` is ignored.
pub(crate) fn parse_date(text: &str) -> Option<i64> {
    split_date(text).map(|(days, _)| days)
}

/// The wall time, and its zone if the text names one.
pub(crate) fn parse_timestamp(text: &str) -> Option<(i64, Option<Zone>)> {
    let (days, time) = split_date(text)?;
    let midnight = days.checked_mul(DAY)?;
    let Some(time) = time else { return Some((midnight, None)) };
    let (clock, zone) =
        time.split_at(time.find(|c| !matches!(c, '0'..='9' | ':' | '.')).unwrap_or(time.len()));
    let (clock, fraction) =
        clock.split_once('.').map_or((clock, None), |(clock, digits)| (clock, Some(digits)));
    let mut parts = clock.splitn(3, ':');
    let hour = number(parts.next()?, 1..=2).filter(|hour| *hour < 24)?;
    let (minute, second) = (parts.next(), parts.next());
    if second.is_none() && (fraction.is_some() || !zone.is_empty()) {
        return None;
    }
    let sexagesimal =
        |part: Option<&str>| number(part.unwrap_or("0"), 1..=2).filter(|count| *count < 60);
    let seconds = hour * 3600 + sexagesimal(minute)? * 60 + sexagesimal(second)?;
    let zone = if zone.is_empty() { None } else { Some(Zone::parse(zone.trim()).ok()?) };
    Some((midnight + seconds * SECOND + fraction_micros(fraction.unwrap_or(""))?, zone))
}

fn fraction_micros(digits: &str) -> Option<i64> {
    let (kept, dropped) = digits.split_at(digits.len().min(6));
    if !dropped.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    Some(number(kept, 0..=6)? * 10_i64.pow(6 - kept.len() as u32))
}

fn split_date(text: &str) -> Option<(i64, Option<&str>)> {
    let (date, time) =
        text.split_once([' ', 'T']).map_or((text, None), |(date, time)| (date, Some(time)));
    let mut parts = date.strip_prefix(['+', '-']).unwrap_or(date).splitn(3, '-');
    let year = number(parts.next()?, 4..=7)? * if date.starts_with('-') { -1 } else { 1 };
    let (month, day) = (parts.next(), parts.next());
    if day.is_none() && time.is_some() {
        return None;
    }
    let [month, day] = [month, day].map(|part| number(part.unwrap_or("1"), 1..=2));
    Some((days(NaiveDate::from_ymd_opt(year as i32, month? as u32, day? as u32)?), time))
}
