//! Dates as people write them: `31.12.2025`, `12/31/2025 2:30 PM` or `Wed, 31 Dec 2025 14:30:45 GMT`.

use lakeql_partition::time::Moment;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// A date in each order of its day and month. Both are the same if the month has a name.
#[derive(Clone, Copy)]
pub(super) struct WrittenDate {
    pub(super) day_first: Option<Moment>,
    pub(super) month_first: Option<Moment>,
    pub(super) has_short_year: bool,
}

impl WrittenDate {
    pub(super) fn parse(text: &[u8]) -> Option<Self> {
        let could_be = (6..=64).contains(&text.len()) && text.iter().any(u8::is_ascii_digit);
        let text = str::from_utf8(text).ok().filter(|_| could_be)?;
        let text = match name(text, &WEEKDAYS) {
            Some((_, rest)) => rest.trim_start_matches([',', ' ']),
            None => text,
        };
        let Parts { first, second, is_month_named, year, rest } =
            numeric(text).or_else(|| named(text))?;
        let has_short_year = year.len() == 2;
        let year = match (year.len(), year.parse::<u32>().ok()?) {
            (2, year) => 2000 + year,
            // Other numbers are likelier the end of a code.
            (4, year @ (1 | 1600..=2299 | 9999)) => year,
            _ => return None,
        };
        let time = iso_time(rest)?;
        let moment =
            |day, month| Moment::parse(format!("{year:04}-{month:02}-{day:02}{time}").as_bytes());
        let day_first = moment(first, second);
        let month_first = if is_month_named { day_first } else { moment(second, first) };
        day_first.or(month_first).map(|_| Self { day_first, month_first, has_short_year })
    }
}

struct Parts<'a> {
    /// The day and the month, in this order if the month has a name.
    first: u32,
    second: u32,
    is_month_named: bool,
    year: &'a str,
    rest: &'a str,
}

fn numeric(text: &str) -> Option<Parts<'_>> {
    let (first, rest) = small_number(text)?;
    let separator = rest.chars().next().filter(|character| "/.-".contains(*character))?;
    let (second, rest) = small_number(&rest[1..])?;
    let (year, rest) = digits(rest.strip_prefix(separator)?);
    // `1.2.10` is a version.
    let is_version = year.len() == 2 && separator != '/' && text.len() - rest.len() < 8;
    (!is_version).then_some(Parts { first, second, is_month_named: false, year, rest })
}

fn named(text: &str) -> Option<Parts<'_>> {
    fn gap(text: &str) -> &str {
        let rest = text.trim_start_matches([' ', '-', '/', '.', ',']);
        if text.len() - rest.len() <= 2 { rest } else { text }
    }
    fn day(text: &str) -> Option<(u32, &str)> {
        let (day, rest) = small_number(text)?;
        Some((
            day,
            ["st", "nd", "rd", "th"].iter().find_map(|end| rest.strip_prefix(end)).unwrap_or(rest),
        ))
    }
    let (day, month, (year, rest)) = match (day(text), name(text, &MONTHS), digits(text)) {
        (Some((day, rest)), ..) => {
            name(gap(rest), &MONTHS).map(|(month, rest)| (day, month, digits(gap(rest))))?
        }
        (_, Some((month, rest)), _) => {
            day(gap(rest)).map(|(day, rest)| (day, month, digits(gap(rest))))?
        }
        (.., (year, rest)) => {
            let (month, rest) = name(gap(rest), &MONTHS)?;
            day(gap(rest)).map(|(day, rest)| (day, month, (year, rest)))?
        }
    };
    Some(Parts { first: day, second: month, is_month_named: true, year, rest })
}

/// The time after a date, if there is any, as ISO 8601 writes it there.
fn iso_time(text: &str) -> Option<String> {
    if text.is_empty() {
        return Some(String::new());
    }
    let text = [", ", " at ", " ", "T", ":"].iter().find_map(|gap| text.strip_prefix(gap))?;
    let (hour, rest) = small_number(text.trim_start())?;
    let (minutes, rest) = rest
        .split_at(rest.find(|c: char| !matches!(c, '0'..='9' | ':' | '.')).unwrap_or(rest.len()));
    let rest = rest.trim_start();
    let (hour, zone) = match rest
        .split_at_checked(2)
        .map(|(half, zone)| (half.to_ascii_lowercase(), zone))
    {
        Some((half, zone)) if half == "am" && (1..=12).contains(&hour) => (hour % 12, zone),
        Some((half, zone)) if half == "pm" && (1..=12).contains(&hour) => (hour % 12 + 12, zone),
        _ => (hour, rest),
    };
    Some(format!(" {hour:02}{minutes}{}", zone.trim_start()))
}

fn digits(text: &str) -> (&str, &str) {
    text.split_at(text.find(|character: char| !character.is_ascii_digit()).unwrap_or(text.len()))
}

fn small_number(text: &str) -> Option<(u32, &str)> {
    let (number, rest) = digits(text);
    Some((number.parse().ok().filter(|_| number.len() <= 2)?, rest))
}

/// The number, from 1, of the name that starts `text`, whole or cut to three or four letters.
fn name<'a>(text: &'a str, names: &[&str]) -> Option<(u32, &'a str)> {
    let (word, rest) =
        text.split_at(text.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(text.len()));
    let is = |name: &&str| {
        let is_whole_or_short = word.len() == name.len() || matches!(word.len(), 3 | 4);
        is_whole_or_short
            && name.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
    };
    Some((names.iter().position(is)? as u32 + 1, rest))
}
