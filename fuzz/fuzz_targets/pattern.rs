//! The first line is a date pattern, and the second a date.
#![no_main]

use lakeql_partition::Tz;
use lakeql_partition::chrono::DateTime;
use lakeql_partition::time::{DatePattern, Moment};

const ZONE: Tz = Tz::America__St_Johns;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (pattern, date) = text.split_once('\n').unwrap_or((text, text));
    convert(Moment::parse(date.as_bytes()));
    let Ok(pattern) = DatePattern::new(pattern) else { return };
    convert(pattern.parse(date));
    for seconds in [-62_200_000_000, -1, 1_742_481_045, 253_402_400_000] {
        let at = DateTime::from_timestamp(seconds, 123_456_789).unwrap();
        let mut printed = String::new();
        pattern.format(&at.with_timezone(&ZONE), &mut printed);
        convert(pattern.parse(&printed));
    }
});

fn convert(moment: Option<Moment>) {
    if let Some(moment) = moment {
        moment.instant(ZONE);
        moment.wall_clock(ZONE);
    }
}
