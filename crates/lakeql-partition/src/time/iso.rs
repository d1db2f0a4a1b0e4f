//! The ISO 8601 parser. The usual fixed-width spellings are read eight bytes at a time.

use super::{Moment, SECONDS_PER_DAY};

impl Moment {
    /// Reads ISO 8601 and other year-first text, such as `2025-03-20T14:30:45.5+01:00` or `2001/1/5 0:47`.
    ///
    /// Type inference relies on what this refuses: bare numbers (`20250320`), partial dates (`2025-03`),
    /// versions (`2025.1.2`), impossible dates, and fractions finer than a nanosecond.
    #[inline(always)]
    pub fn parse(text: &[u8]) -> Option<Self> {
        parse(text)
    }
}

#[inline(always)]
fn parse(text: &[u8]) -> Option<Moment> {
    let (days, rest) = match padded_date(text) {
        Some(found) => found,
        None => loose_date(text)?,
    };
    let [separator @ (b'T' | b' ' | b't'), rest @ ..] = rest else {
        return rest.is_empty().then_some(Moment::Date(days));
    };
    let (second_of_day, nanos, rest) = match padded_time(rest) {
        Some((second_of_day, rest)) => {
            let (nanos, rest) = fraction(rest)?;
            (second_of_day, nanos, rest)
        }
        None => loose_time(rest).or_else(|| basic_time(rest).filter(|_| *separator == b'T'))?,
    };
    let seconds = i64::from(days) * SECONDS_PER_DAY + i64::from(second_of_day);
    Some(match rest {
        [] => Moment::Local { seconds, nanos },
        [b'Z'] => Moment::Instant { seconds, nanos },
        _ => Moment::Instant { seconds: seconds - zone_suffix(rest)?, nanos },
    })
}

/// The three numbers of `12-34-56`, if `separator` stands between them.
#[inline(always)]
fn three_pairs(bytes: [u8; 8], separator: u8) -> Option<[u32; 3]> {
    const LIMITS: u64 = u64::from_le_bytes([0x76, 0x76, 0x7f, 0x76, 0x76, 0x7f, 0x76, 0x76]);
    let zeros = u64::from_le_bytes([b'0', b'0', separator, b'0', b'0', separator, b'0', b'0']);
    let digits = u64::from_le_bytes(bytes) ^ zeros;
    // Adding its limit sets a byte's top bit if a digit is above 9 or a separator differs.
    if (digits | digits.wrapping_add(LIMITS)) & 0x8080_8080_8080_8080 != 0 {
        return None;
    }
    let pairs = (digits * 10 + (digits >> 8)).to_le_bytes();
    Some([pairs[0].into(), pairs[3].into(), pairs[6].into()])
}

#[inline(always)]
fn padded_date(text: &[u8]) -> Option<(i32, &[u8])> {
    let (century, rest) = number(text, 2, 2)?;
    let (bytes, rest) = rest.split_first_chunk()?;
    let [year, month, day] = three_pairs(*bytes, b'-').or_else(|| three_pairs(*bytes, b'/'))?;
    Some((days_since_epoch(century * 100 + year, month, day)?, rest))
}

#[inline(always)]
fn padded_time(text: &[u8]) -> Option<(u32, &[u8])> {
    let (bytes, rest) = text.split_first_chunk()?;
    let [hour, minute, second] = three_pairs(*bytes, b':')?;
    Some((second_of_day(hour, minute, second)?, rest))
}

#[cold]
fn loose_date(text: &[u8]) -> Option<(i32, &[u8])> {
    let (year, rest) = number(text, 4, 4)?;
    let (month, day, rest) = match rest {
        [separator @ (b'-' | b'/'), rest @ ..] => {
            let (month, rest) = number(rest, 1, 2)?;
            let (day, rest) = number(rest.strip_prefix(&[*separator])?, 1, 2)?;
            (month, day, rest)
        }
        // The basic format is told from a number by its `T`.
        [_, _, _, _, b'T', ..] => {
            number(rest, 4, 4).map(|(digits, rest)| (digits / 100, digits % 100, rest))?
        }
        _ => return None,
    };
    Some((days_since_epoch(year, month, day)?, rest))
}

#[cold]
fn basic_time(text: &[u8]) -> Option<(u32, u32, &[u8])> {
    let (digits, rest) = number(text, 6, 6)?;
    let (nanos, rest) = fraction(rest)?;
    Some((second_of_day(digits / 10_000, digits / 100 % 100, digits % 100)?, nanos, rest))
}

#[cold]
fn loose_time(text: &[u8]) -> Option<(u32, u32, &[u8])> {
    let (hour, rest) = number(text, 1, 2)?;
    let (minute, rest) = number(rest.strip_prefix(b":")?, 2, 2)?;
    let Some(rest) = rest.strip_prefix(b":") else {
        return Some((second_of_day(hour, minute, 0)?, 0, rest));
    };
    let (second, rest) = number(rest, 2, 2)?;
    let (nanos, rest) = fraction(rest)?;
    Some((second_of_day(hour, minute, second)?, nanos, rest))
}

#[inline]
fn fraction(text: &[u8]) -> Option<(u32, &[u8])> {
    const SCALES: [u32; 9] =
        [100_000_000, 10_000_000, 1_000_000, 100_000, 10_000, 1_000, 100, 10, 1];
    let [b'.' | b',', digits @ ..] = text else { return Some((0, text)) };
    let (value, rest) = number(digits, 1, 9)?;
    Some((value * SCALES[digits.len() - rest.len() - 1], rest))
}

fn zone_suffix(text: &[u8]) -> Option<i64> {
    match text.strip_prefix(b" ").unwrap_or(text) {
        b"Z" | b"z" | b"UTC" | b"GMT" => Some(0),
        text => offset(text).filter(|(_, rest)| rest.is_empty()).map(|(seconds, _)| seconds),
    }
}

/// Reads `+hh`, `+hhmm`, `+hh:mm` or `+hh:mm:ss`, as seconds ahead of UTC.
pub(super) fn offset(text: &[u8]) -> Option<(i64, &[u8])> {
    let [sign @ (b'+' | b'-'), rest @ ..] = text else { return None };
    let (hours, mut rest) = number(rest, 2, 2)?;
    let mut seconds = hours * 3600;
    for unit in [60, 1] {
        let Some((count @ 0..60, after)) = number(rest.strip_prefix(b":").unwrap_or(rest), 2, 2)
        else {
            break;
        };
        seconds += count * unit;
        rest = after;
    }
    let seconds = i64::from(seconds);
    (seconds <= 18 * 3600).then_some((if *sign == b'-' { -seconds } else { seconds }, rest))
}

/// Reads between `fewest` and `most` digits, nine at most.
#[inline]
pub(super) fn number(text: &[u8], fewest: usize, most: usize) -> Option<(u32, &[u8])> {
    let (mut value, mut count) = (0, 0);
    while count < most.min(9)
        && let Some(digit @ b'0'..=b'9') = text.get(count)
    {
        value = value * 10 + u32::from(digit - b'0');
        count += 1;
    }
    (count >= fewest).then(|| (value, &text[count..]))
}

#[inline]
fn second_of_day(hour: u32, minute: u32, second: u32) -> Option<u32> {
    (hour < 24 && minute < 60 && second < 60).then_some(hour * 3600 + minute * 60 + second)
}

#[inline(always)]
fn days_since_epoch(year: u32, month: u32, day: u32) -> Option<i32> {
    const LENGTHS: [u32; 12] = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    const DAYS_SINCE_MARCH: [u32; 12] = [306, 337, 0, 31, 61, 92, 122, 153, 184, 214, 245, 275];
    const EPOCH: i32 = 719_468 + 146_097;
    let month_index = month.wrapping_sub(1) as usize;
    if day.wrapping_sub(1) >= *LENGTHS.get(month_index)? && !is_leap_day(year, month, day) {
        return None;
    }
    // Years start in March, so that the leap day comes last, and 400 years early, so that none is negative.
    let year = year + 400 - u32::from(month < 3);
    let days =
        year * 365 + year / 4 - year / 100 + year / 400 + DAYS_SINCE_MARCH[month_index] + day - 1;
    Some(days.cast_signed() - EPOCH)
}

#[cold]
fn is_leap_day(year: u32, month: u32, day: u32) -> bool {
    (month, day) == (2, 29)
        && year.is_multiple_of(4)
        && (!year.is_multiple_of(100) || year.is_multiple_of(400))
}
