//! A table's `delta.*` properties.

use std::time::Duration;

use super::actions::Metadata;
use crate::error::TableError;

const DAY: u64 = 24 * 60 * 60;

impl Metadata {
    /// Spark reads the names of properties in any case.
    pub(super) fn property(&self, name: &str) -> Option<&str> {
        let found = self.configuration.iter().find(|(own, _)| own.eq_ignore_ascii_case(name));
        Some(found?.1.as_ref()?.trim())
    }

    pub(super) fn flag(&self, name: &str) -> Option<bool> {
        self.property(name)?.to_ascii_lowercase().parse().ok()
    }

    /// How long a file stays after the last version that has it.
    pub(super) fn file_retention(&self) -> Result<Duration, TableError> {
        self.interval("delta.deletedFileRetentionDuration", Duration::from_secs(7 * DAY))
    }

    /// How long a commit stays in the log.
    pub(super) fn log_retention(&self) -> Result<Duration, TableError> {
        self.interval("delta.logRetentionDuration", Duration::from_secs(30 * DAY))
    }

    fn interval(&self, name: &str, default: Duration) -> Result<Duration, TableError> {
        let Some(text) = self.property(name) else { return Ok(default) };
        parse_interval(text).ok_or_else(|| TableError::delta_feature(format!("{name} = {text:?}")))
    }
}

/// Reads Spark's `interval 1 week 2 days`.
fn parse_interval(text: &str) -> Option<Duration> {
    let text = text.to_ascii_lowercase();
    let words = Vec::from_iter(text.trim_start_matches("interval").split_whitespace());
    let term = |term: &[&str]| {
        let [count, unit] = term else { return None };
        let unit = match unit.trim_end_matches('s') {
            "nanosecond" => Duration::from_nanos(1),
            "microsecond" => Duration::from_micros(1),
            "millisecond" => Duration::from_millis(1),
            "second" => Duration::from_secs(1),
            "minute" => Duration::from_secs(60),
            "hour" => Duration::from_secs(60 * 60),
            "day" => Duration::from_secs(DAY),
            "week" => Duration::from_secs(7 * DAY),
            _ => return None,
        };
        unit.checked_mul(count.parse().ok()?)
    };
    words.chunks(2).map(term).reduce(|sum, next| sum?.checked_add(next?))?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_intervals_and_guesses_at_none() {
        let seconds = |text| parse_interval(text).map(|interval| interval.as_secs());
        assert_eq!(seconds("interval 1 week 2 days"), Some(9 * DAY));
        assert_eq!(seconds("168 HOURS"), Some(7 * DAY));
        assert_eq!(seconds("interval 0 seconds"), Some(0));
        for text in ["", "interval", "7", "interval 1 month", "-1 days", "1 day 2"] {
            assert_eq!(seconds(text), None, "{text}");
        }
    }
}
