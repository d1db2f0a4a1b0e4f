//! Finds the spelling of directories that exist.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use chrono_tz::Tz;

use super::{Dialect, Key, Notation, Spelling, normal_key};
use crate::hive;
use crate::time::Moment;

impl Spelling {
    /// The spelling that reproduces the most directories of these files, whose paths are relative
    /// to the data directory. Among equals, the names of the files tell which tool is writing.
    pub fn of_files<'a>(files: impl IntoIterator<Item = &'a str>) -> Self {
        let mut values_by_key = BTreeMap::<&str, BTreeSet<&str>>::new();
        let mut writer = None;
        for file in files {
            let (directory, name) = file.rsplit_once('/').unwrap_or(("", file));
            writer = writer.or_else(|| writer_of(name));
            let pairs = directory.split('/').filter_map(|level| level.split_once('='));
            for (key, value) in pairs.filter(|(key, _)| !key.is_empty()) {
                values_by_key.entry(key).or_default().insert(value);
            }
        }
        let values: Vec<_> = values_by_key.values().flatten().copied().collect();
        let candidates = writer.into_iter().chain(Dialect::ALL).flat_map(|dialect| {
            let usual = Self::from(dialect).fraction_digits;
            [usual, 0, 3, 6, 9].map(|fraction_digits| Notation {
                dialect,
                fraction_digits,
                width: 0,
            })
        });
        let best = candidates.min_by_key(|&notation| Reverse(score(notation, &values)));
        let Notation { dialect, fraction_digits, .. } = best.unwrap_or_default();
        let keys = values_by_key
            .iter()
            .map(|(&written, values)| Key { written: written.into(), width: padded_width(values) })
            .filter(|key| key.width > 0 || normal_key(&key.written) != key.written);
        Self { dialect, fraction_digits, keys: keys.collect() }
    }
}

/// The tool whose default name for a file this is.
fn writer_of(file_name: &str) -> Option<Dialect> {
    let stem = file_name.strip_suffix(".parquet")?;
    match stem.trim_end_matches(|character: char| character.is_ascii_digit()) {
        "data_" => Some(Dialect::DuckDb),
        "part-" => Some(Dialect::PyArrow),
        "" if stem.len() == 8 => Some(Dialect::Polars),
        id if id.len() == 33 && id.find('-') == Some(32) => Some(Dialect::PyArrow),
        _ => None,
    }
}

/// How well a notation reproduces these directory values: the number whose escaping it matches,
/// and as a tie-break the number of timestamps and floats whose format it matches.
fn score(notation: Notation, values: &[&str]) -> (usize, usize) {
    let (mut escaped_alike, mut printed_alike) = (0, 0);
    let mut escaped = String::new();
    for &written in values {
        let value = hive::unescape(written);
        escaped.clear();
        notation.dialect.push_escaped(&mut escaped, &value);
        escaped_alike += usize::from(escaped == written);
        // Every tool prints integers alike, so `1` is no sign of one that drops `.0` from floats.
        let printed = match value.parse::<f64>() {
            Ok(number) => value.contains('.').then(|| notation.float(number)),
            Err(_) => Moment::parse(value.as_bytes()).and_then(|at| notation.moment(at, Tz::UTC)),
        };
        printed_alike += usize::from(printed.is_some_and(|printed| printed == value));
    }
    (escaped_alike, printed_alike)
}

/// The length of a key's values if they are all integers of one length and some are padded, or 0.
fn padded_width(values: &BTreeSet<&str>) -> u8 {
    let mut numbers = values.iter().filter(|value| hive::parse_value(value).is_some());
    let padded = numbers.clone().find(|value| value.len() > 1 && value.starts_with('0'));
    let width = padded.map_or(0, |value| value.len());
    let is_uniform = numbers
        .all(|value| value.len() == width && value.bytes().all(|byte| byte.is_ascii_digit()));
    u8::try_from(width).ok().filter(|_| is_uniform).unwrap_or(0)
}
