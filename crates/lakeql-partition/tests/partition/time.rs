use chrono::{DateTime, NaiveDate};
use lakeql_partition::Tz;
use lakeql_partition::time::{DatePattern, Moment};
use proptest::prelude::*;

use crate::{generate, utc};

fn describe(moment: Moment) -> String {
    let at = moment.wall_clock(Tz::UTC).unwrap();
    match moment {
        Moment::Date(_) => at.date().to_string(),
        Moment::Local { .. } => at.to_string(),
        Moment::Instant { .. } => format!("{at}Z"),
    }
}

fn print(pattern: &DatePattern, at: &DateTime<Tz>) -> String {
    let mut text = String::new();
    pattern.format(at, &mut text);
    text
}

#[test]
fn year_first_spellings_are_read() {
    for (text, expected) in [
        ("2024-02-29", "2024-02-29"),
        ("2001/1/5", "2001-01-05"),
        ("2001/01/31 00:47", "2001-01-31 00:47:00"),
        ("2001-1-31 3:04:05.5", "2001-01-31 03:04:05.500"),
        ("2025-03-20T14:30:45.123456789Z", "2025-03-20 14:30:45.123456789Z"),
        ("2025-03-20 14:30:45 UTC", "2025-03-20 14:30:45Z"),
        ("2025-03-20T14:30+01", "2025-03-20 13:30:00Z"),
        ("2025-03-20T23:30:00-0530", "2025-03-21 05:00:00Z"),
        ("2025-03-20 14:30:45 +05:45", "2025-03-20 08:45:45Z"),
        ("20250320T143045Z", "2025-03-20 14:30:45Z"),
    ] {
        assert_eq!(
            Moment::parse(text.as_bytes()).map(describe).as_deref(),
            Some(expected),
            "{text}"
        );
    }
}

#[test]
fn what_is_not_surely_a_date_is_refused() {
    let refused = "|20250320|2025-03|2025.1.2|2025-03/20|2025-02-29|1900-02-29|2025-13-01|2025-00-10|2025-03-00|\
        2025-03-201|2025-03-20T|2025-03-20 24:00:00|2025-03-20 10:00:60|2025-03-20 10:00:00.|\
        2025-03-20 10:00:00.1234567891|2025-03-20 10:00+19|2025-03-20 10:00+01:|2025-03-20 10:00+01:60|\
        2025-03-20 123456|03/20/2025";
    for text in refused.split('|') {
        assert_eq!(Moment::parse(text.as_bytes()), None, "{text}");
    }
}

#[test]
fn clock_changes_resolve_as_in_java() {
    for (local, instant) in
        [("2025-03-09 02:30", "2025-03-09T07:30:00Z"), ("2025-11-02 01:30", "2025-11-02T05:30:00Z")]
    {
        let moment = Moment::parse(local.as_bytes()).unwrap();
        assert_eq!(moment.instant(Tz::America__New_York), Some((utc(instant).timestamp(), 0)));
    }
}

#[test]
fn patterns_print_what_the_jdk_prints() {
    let mut lines = include_str!("../data/jdk_patterns.tsv").lines().map(|line| line.split('\t'));
    let zoned = |text: &str| {
        let (time, zone) = text.trim_end_matches(']').split_once('[').unwrap();
        let zone: Tz = zone.parse().unwrap();
        let (wall_clock, _offset) =
            chrono::NaiveDateTime::parse_and_remainder(time, "%Y-%m-%dT%H:%M:%S%.f").unwrap();
        wall_clock.and_local_timezone(zone).unwrap()
    };
    let times: Vec<_> = lines.next().unwrap().skip(1).map(zoned).collect();
    let mut differences = Vec::new();
    for mut cells in lines {
        let pattern = cells.next().unwrap();
        let expected: Vec<_> = cells.collect();
        let compiled = DatePattern::new(pattern);
        let printed: Vec<_> =
            compiled.iter().flat_map(|pattern| times.iter().map(|at| print(pattern, at))).collect();
        if printed != expected {
            differences.push(format!("{pattern}: {printed:?} instead of {expected:?}"));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn patterns_read_text() {
    for (pattern, text, expected) in [
        ("M/d/yyyy", "3/20/2025", Some("2025-03-20")),
        ("yyyyMMddHHmmssSSS", "20250320143045123", Some("2025-03-20 14:30:45.123")),
        ("dd-MMM-yy", "20-MAR-25", Some("2025-03-20")),
        ("MMMM d, y h:mm a", "March 2, 2025 12:05 am", Some("2025-03-02 00:05:00")),
        ("yyyy-MM-dd[ HH:mm[XXX]]", "2025-03-20", Some("2025-03-20 00:00:00")),
        ("yyyy-MM-dd[ HH:mm[XXX]]", "2025-03-20 01:00+01:00", Some("2025-03-20 00:00:00Z")),
        ("yyyy-MM-dd HH:mm VV", "2025-07-01 12:00 Europe/Paris", Some("2025-07-01 10:00:00Z")),
        (
            "EEE MMM dd HH:mm:ss z yyyy",
            "Thu Mar 20 14:30:45 PDT 2025",
            Some("2025-03-20 21:30:45Z"),
        ),
        ("yyyy/ww", "2025/01", Some("2024-12-30")),
        ("yyyy-DDD", "2024-366", Some("2024-12-31")),
        ("yyyy-MM-dd", "2025-02-30", None),
        ("yyyy-MM-dd", "2025-3-20", None),
        ("yyyy-MM-dd", "2025-03-20x", None),
        ("EEE yyyy-MM-dd", "Mon 2025-03-20", None),
        ("hh:mm a", "13:00 PM", None),
    ] {
        let moment = DatePattern::new(pattern).unwrap().parse(text);
        assert_eq!(moment.map(describe).as_deref(), expected, "{pattern} on {text}");
    }
}

#[test]
fn a_pattern_knows_its_resolution() {
    for (pattern, expected) in [
        ("yyyy-MM", Some(86_400)),
        ("d a", Some(43_200)),
        ("mm", Some(60)),
        ("ss.S", None),
        ("HX", None),
    ] {
        assert_eq!(DatePattern::new(pattern).unwrap().resolution_seconds(), expected, "{pattern}");
    }
}

proptest! {
    #[test]
    fn dates_agree_with_chrono(year in 0..10_000, month in 0..14_u32, day in 0..33_u32) {
        let expected = NaiveDate::from_ymd_opt(year, month, day).map(|date| Moment::Date(date.to_epoch_days()));
        prop_assert_eq!(Moment::parse(format!("{year:04}-{month:02}-{day:02}").as_bytes()), expected);
        prop_assert_eq!(Moment::parse(format!("{year:04}/{month}/{day}").as_bytes()), expected);
    }

    #[test]
    fn printed_instants_read_back(seconds in generate::seconds(), nanos in 0..1_000_000_000_u32, zone in generate::zones()) {
        let at = DateTime::from_timestamp(seconds, nanos).unwrap().with_timezone(&zone);
        let expected = Some(Moment::Instant { seconds, nanos });
        let patterns = ["yyyy-MM-dd'T'HH:mm:ss.SSSSSSSSSXXXXX", "GGGG y MMMM d EEEE K:m:s a n O", "YYYYwwe kkmmss.n xxxx"]
            .map(|pattern| DatePattern::new(pattern).unwrap());
        prop_assert_eq!(Moment::parse(print(&patterns[0], &at).as_bytes()), expected);
        for pattern in patterns {
            prop_assert_eq!(pattern.parse(&print(&pattern, &at)), expected, "{}", pattern);
        }
    }

    #[test]
    fn damaged_text_reads_as_a_real_time_or_not_at_all(position in 0..29_usize, byte: u8, length in 0..30_usize) {
        let mut text = *b"2025-03-20T14:30:45.123+01:00";
        text[position] = byte;
        prop_assert!(Moment::parse(&text[..length]).is_none_or(|moment| moment.wall_clock(Tz::UTC).is_some()));
    }

    #[test]
    fn any_pattern_is_refused_or_usable(pattern in "[GuyYQMwDdEeaHkKhmsSAnVzOXZ'\\[\\]/é-]{0,8}", text in "[0-9+:GMTZé/-]{0,24}") {
        match DatePattern::new(&pattern) {
            Err(error) => prop_assert!(error.position < pattern.chars().count()),
            Ok(compiled) => for text in [text, print(&compiled, &DateTime::<chrono::Utc>::MAX_UTC.with_timezone(&Tz::Japan))] {
                let is_instant = matches!(compiled.parse(&text), Some(Moment::Instant { .. }));
                prop_assert!(!is_instant || compiled.has_offset());
            }
        }
    }
}
