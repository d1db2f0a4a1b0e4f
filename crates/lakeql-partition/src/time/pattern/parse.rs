use chrono::{NaiveDate, NaiveDateTime, NaiveTime, Weekday};
use chrono_tz::Tz;

use super::{DatePattern, Field, Token};
use crate::time::{Moment, iso};

/// The zone abbreviations that are read as fixed offsets, in hours.
const ABBREVIATIONS: [(&str, i64); 13] = [
    ("EST", -5),
    ("EDT", -4),
    ("CST", -6),
    ("CDT", -5),
    ("MST", -7),
    ("MDT", -6),
    ("PST", -8),
    ("PDT", -7),
    ("BST", 1),
    ("CEST", 2),
    ("EEST", 3),
    ("JST", 9),
    ("KST", 9),
];

impl DatePattern {
    /// Describes a field that the pattern seems to lack by mistake, such as the month in
    /// `yyyy-mm-dd`. [`parse`](Self::parse) would silently fill that field with a default.
    pub fn gap(&self) -> Option<&'static str> {
        use Field::*;
        let has = |any_of: &[Field]| self.fields().any(|field| any_of.contains(&field));
        let has_half_day_hour = has(&[HourOfHalfDay, ClockHourOfHalfDay]);
        if has(&[Minute]) && !has(&[Hour, ClockHour]) && !has_half_day_hour {
            Some("minutes and no hour; mm is the minute, and MM the month")
        } else if has(&[Day]) && !has(&[Month]) {
            Some("a day and no month; MM is the month")
        } else if has_half_day_hour && !has(&[HalfDay]) {
            Some("an hour up to 12 and no a for AM or PM; HH is the hour up to 23")
        } else {
            (!self.fields().any(Field::is_year)).then_some("no year; yyyy is the year")
        }
    }

    /// Reads the whole of `text`: a date if the pattern has no time letters, an instant if an offset or a
    /// zone was read, and otherwise a local time.
    ///
    /// Names match in any case, a fraction may be short, a two-digit year is in 2000-2099, and absent fields
    /// come from 1970-01-01 00:00. Impossible dates and fields that contradict each other are refused.
    pub fn parse(&self, text: &str) -> Option<Moment> {
        let mut reader = Reader::new(text);
        reader.read_to_end(&self.tokens)?;
        let at = reader.resolve()?.and_utc();
        let (seconds, nanos) = (at.timestamp(), at.timestamp_subsec_nanos());
        match reader.offset.or(reader.zone) {
            Some(Zone::Offset(offset)) => {
                Some(Moment::Instant { seconds: seconds - offset, nanos })
            }
            Some(Zone::Named(zone)) => Moment::Local { seconds, nanos }
                .instant(zone)
                .map(|(seconds, nanos)| Moment::Instant { seconds, nanos }),
            None if self.has_time() => Some(Moment::Local { seconds, nanos }),
            None => Some(Moment::Date(at.date_naive().to_epoch_days())),
        }
    }
}

/// The fields in `text`, which need not make up a date.
pub(super) fn read_fields(tokens: &[Token], text: &str) -> Option<Vec<(Field, i64)>> {
    let mut reader = Reader::new(text);
    reader.read_to_end(tokens).map(|()| reader.fields().collect())
}

#[derive(Clone, Copy)]
enum Zone {
    Offset(i64),
    Named(Tz),
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    rest: &'a [u8],
    values: [Option<(Field, i32)>; Field::Nano as usize + 1],
    /// An explicit offset wins over `zone`, where a time is ambiguous when the clocks go back.
    offset: Option<Zone>,
    zone: Option<Zone>,
}

impl<'a> Reader<'a> {
    fn new(text: &'a str) -> Self {
        Self { rest: text.as_bytes(), values: Default::default(), offset: None, zone: None }
    }

    fn read_to_end(&mut self, tokens: &[Token]) -> Option<()> {
        self.read_tokens(tokens, 0, tokens.len()).filter(|()| self.rest.is_empty())
    }

    fn read_tokens(&mut self, tokens: &[Token], mut next: usize, end: usize) -> Option<()> {
        while next < end {
            if let Token::Optional { end: section_end } = tokens[next] {
                let mut attempt = *self;
                if attempt.read_tokens(tokens, next + 1, section_end).is_some() {
                    *self = attempt;
                }
                next = section_end;
            } else {
                self.read_token(&tokens[next], &tokens[next + 1..end])?;
                next += 1;
            }
        }
        Some(())
    }

    fn read_token(&mut self, token: &Token, following: &[Token]) -> Option<()> {
        match *token {
            Token::Literal(ref text) => self.skip(text).then_some(()),
            Token::Number { field, width, most } if width == most => {
                self.digits(width, most).and_then(|value| self.set(field, value))
            }
            Token::Number { field, width, most } => {
                self.read_unpadded(field, width, most, following)
            }
            Token::TwoDigitYear(field) => {
                self.digits(2, 2).and_then(|value| self.set(field, 2000 + value))
            }
            Token::Name(field, length) => {
                let (value, _) = field.names(length).find(|(_, name)| self.skip(name))?;
                self.set(field, value.try_into().ok()?)
            }
            Token::Fraction { digits } => {
                let before = self.rest.len();
                let value = self.digits(1, digits)?;
                let unread = 9 - u32::try_from(before - self.rest.len()).ok()?;
                self.set(Field::Nano, value * 10_i32.pow(unread))
            }
            Token::Offset { zero, .. } => {
                let is_zero = zero.is_some_and(|zero| self.skip(zero));
                self.offset = Some(Zone::Offset(if is_zero { 0 } else { self.offset()? }));
                Some(())
            }
            Token::GmtOffset { .. } => {
                self.offset = Some(self.any_zone()?);
                Some(())
            }
            Token::ZoneId | Token::ZoneName => {
                self.zone = Some(self.any_zone()?);
                Some(())
            }
            Token::Optional { .. } => None,
        }
    }

    /// Reads a number of varying width, leaving digits for the numbers right behind it (`yyyyMMdd`).
    fn read_unpadded(
        &mut self,
        field: Field,
        width: usize,
        most: usize,
        following: &[Token],
    ) -> Option<()> {
        let reserved: usize = following.iter().map_while(fewest_digits).sum();
        let is_negative = field == Field::Year && self.skip("-");
        // As in Java, a year overflows four or more letters only behind a sign.
        let may_overflow = !field.is_year() || width < 4 || is_negative || self.skip("+");
        let available = self
            .rest
            .iter()
            .take_while(|byte| byte.is_ascii_digit())
            .count()
            .saturating_sub(reserved);
        let value =
            self.digits(width, if may_overflow { available.clamp(width, most) } else { width })?;
        self.set(field, if is_negative { -value } else { value })
    }

    fn any_zone(&mut self) -> Option<Zone> {
        if ["UTC", "GMT"].iter().any(|name| self.skip(name)) {
            return Some(Zone::Offset(
                self.offset().or_else(|| self.unpadded_offset()).unwrap_or(0),
            ));
        }
        self.offset().map(Zone::Offset).or_else(|| self.zone_name())
    }

    fn zone_name(&mut self) -> Option<Zone> {
        let is_name_byte = |byte: &&u8| byte.is_ascii_alphanumeric() || b"/_+-".contains(byte);
        let longest = self.rest.iter().take(40).take_while(is_name_byte).count();
        let (zone, length) = (1..=longest).rev().find_map(|length| {
            let name = str::from_utf8(&self.rest[..length]).ok()?;
            let zone = match ABBREVIATIONS.iter().find(|(known, _)| *known == name) {
                Some((_, hours)) => Zone::Offset(hours * 3600),
                None if name == "Z" => Zone::Offset(0),
                None => Zone::Named(name.parse().ok()?),
            };
            Some((zone, length))
        })?;
        self.rest = &self.rest[length..];
        Some(zone)
    }

    fn offset(&mut self) -> Option<i64> {
        let (offset, rest) = iso::offset(self.rest)?;
        self.rest = rest;
        Some(offset)
    }

    /// Reads the `+5:30` of `GMT+5:30`.
    fn unpadded_offset(&mut self) -> Option<i64> {
        let [sign @ (b'+' | b'-'), rest @ ..] = self.rest else { return None };
        let padded = [&[*sign, b'0'], &rest[..rest.len().min(7)]].concat();
        let (offset, unread) = iso::offset(&padded)?;
        self.rest = &self.rest[padded.len() - unread.len() - 1..];
        Some(offset)
    }

    fn skip(&mut self, text: &str) -> bool {
        match self.rest.split_at_checked(text.len()) {
            Some((head, rest)) if head.eq_ignore_ascii_case(text.as_bytes()) => {
                self.rest = rest;
                true
            }
            _ => false,
        }
    }

    fn digits(&mut self, fewest: usize, most: usize) -> Option<i32> {
        let (value, rest) = iso::number(self.rest, fewest, most)?;
        self.rest = rest;
        value.try_into().ok()
    }

    fn set(&mut self, field: Field, value: i32) -> Option<()> {
        (*self.values[field as usize].get_or_insert((field, value)) == (field, value)).then_some(())
    }

    fn get(&self, field: Field) -> Option<i32> {
        self.values[field as usize].map(|(_, value)| value)
    }

    fn count(&self, field: Field) -> Option<u32> {
        self.get(field).map(i32::unsigned_abs)
    }

    fn fields(&self) -> impl Iterator<Item = (Field, i64)> {
        self.values.iter().flatten().map(|&(field, value)| (field, value.into()))
    }

    fn resolve(&self) -> Option<NaiveDateTime> {
        let at = self.date()?.and_time(self.time()?);
        self.fields().all(|(field, value)| field.of(&at) == value).then_some(at)
    }

    fn date(&self) -> Option<NaiveDate> {
        if let (Some(week), None, None) =
            (self.count(Field::Week), self.get(Field::Day), self.get(Field::DayOfYear))
        {
            let weekday = u8::try_from(self.get(Field::Weekday).unwrap_or(1) - 1).ok()?;
            let year = self.get(Field::WeekYear).unwrap_or(1970);
            return NaiveDate::from_isoywd_opt(year, week, Weekday::try_from(weekday).ok()?);
        }
        let from_era = |year| if self.get(Field::Era) == Some(0) { 1 - year } else { year };
        let year = self.get(Field::Year).or(self.get(Field::YearOfEra).map(from_era));
        let year = year.or(self.get(Field::WeekYear)).unwrap_or(1970);
        if let Some(ordinal) = self.count(Field::DayOfYear) {
            return NaiveDate::from_yo_opt(year, ordinal);
        }
        let quarter_start =
            self.count(Field::Quarter).map(|quarter| (quarter * 3).saturating_sub(2));
        let month = self.count(Field::Month).or(quarter_start).unwrap_or(1);
        NaiveDate::from_ymd_opt(year, month, self.count(Field::Day).unwrap_or(1))
    }

    fn time(&self) -> Option<NaiveTime> {
        if let Some(millis) = self.count(Field::MilliOfDay) {
            let nanos = self.count(Field::Nano).unwrap_or(millis % 1000 * 1_000_000);
            return NaiveTime::from_num_seconds_from_midnight_opt(millis / 1000, nanos);
        }
        let or_zero = |field| self.count(field).unwrap_or(0);
        let of_half_day =
            self.count(Field::HourOfHalfDay).unwrap_or(or_zero(Field::ClockHourOfHalfDay) % 12);
        let hour = self.count(Field::Hour).or(self.count(Field::ClockHour).map(|hour| hour % 24));
        let hour = hour.unwrap_or(or_zero(Field::HalfDay) * 12 + of_half_day);
        NaiveTime::from_hms_nano_opt(
            hour,
            or_zero(Field::Minute),
            or_zero(Field::Second),
            or_zero(Field::Nano),
        )
    }
}

/// How many digits the token needs, if it is a number.
fn fewest_digits(token: &Token) -> Option<usize> {
    match *token {
        Token::Number { width, .. } | Token::Fraction { digits: width } => Some(width),
        Token::TwoDigitYear(_) => Some(2),
        _ => None,
    }
}
