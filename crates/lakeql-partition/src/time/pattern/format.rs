use chrono::{DateTime, NaiveDateTime, Offset, Timelike};
use chrono_tz::Tz;

use super::{DatePattern, Token};
use crate::time::push_number;

impl DatePattern {
    /// Appends `at`, as a clock in its zone shows it, to `out`.
    pub fn format(&self, at: &DateTime<Tz>, out: &mut String) {
        let offset = at.offset().fix();
        let wall_clock = at.naive_utc().checked_add_offset(offset).unwrap_or(at.naive_utc());
        for token in &self.tokens {
            match *token {
                Token::Offset { letters, zero } => {
                    push_offset(out, offset.local_minus_utc(), letters, zero);
                }
                Token::GmtOffset { full } => push_gmt_offset(out, offset.local_minus_utc(), full),
                Token::ZoneId => out.push_str(at.timezone().name()),
                Token::ZoneName => out.push_str(&at.offset().to_string()),
                _ => push_token(out, token, &wall_clock),
            }
        }
    }
}

pub(super) fn push_token(out: &mut String, token: &Token, at: &NaiveDateTime) {
    match *token {
        Token::Literal(ref text) => out.push_str(text),
        Token::Number { field, width, .. } => {
            let value = field.of(at);
            if value < 0 {
                out.push('-');
            } else if value > 9999
                && field.is_year()
                && width >= 4
                && value.ilog10() as usize >= width
            {
                out.push('+');
            }
            push_number(out, value.unsigned_abs(), width);
        }
        Token::TwoDigitYear(field) => push_number(out, field.of(at).unsigned_abs() % 100, 2),
        Token::Name(field, length) => {
            let wanted = field.of(at);
            out.extend(
                field.names(length).find(|&(value, _)| value == wanted).map(|(_, name)| name),
            );
        }
        Token::Fraction { digits } => {
            let end = out.len() + digits;
            push_number(out, (at.nanosecond() % 1_000_000_000).into(), 9);
            out.truncate(end);
        }
        _ => {}
    }
}

fn push_offset(out: &mut String, offset: i32, letters: usize, zero: Option<&str>) {
    if let (0, Some(zero)) = (offset, zero) {
        return out.push_str(zero);
    }
    let separator = if matches!(letters, 3 | 5) { ":" } else { "" };
    push_offset_parts(out, offset, 2, separator, [letters > 1, letters > 3]);
}

fn push_gmt_offset(out: &mut String, offset: i32, full: bool) {
    out.push_str("GMT");
    if offset != 0 {
        push_offset_parts(out, offset, if full { 2 } else { 1 }, ":", [full, true]);
    }
}

fn push_offset_parts(
    out: &mut String,
    offset: i32,
    hour_width: usize,
    separator: &str,
    shown: [bool; 2],
) {
    let [always_minutes, may_show_seconds] = shown;
    let total = u64::from(offset.unsigned_abs());
    let (minutes, seconds) = (total / 60 % 60, if may_show_seconds { total % 60 } else { 0 });
    out.push(if offset < 0 { '-' } else { '+' });
    push_number(out, total / 3600, hour_width);
    for (value, is_shown) in
        [(minutes, always_minutes || minutes + seconds > 0), (seconds, seconds > 0)]
    {
        if is_shown {
            out.push_str(separator);
            push_number(out, value, 2);
        }
    }
}
