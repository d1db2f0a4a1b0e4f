//! Parses the values of flags.

use std::time::Duration;

use lakeql_pipeline::partition::time::Moment;
use lakeql_pipeline::read::ColumnType;
use lakeql_pipeline::{DerivedColumn, PartitionColumn};

pub(crate) type Parsed<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

pub(crate) fn pair(text: &str) -> Parsed<(String, String)> {
    let (name, value) = text
        .split_once('=')
        .filter(|(name, _)| !name.trim().is_empty())
        .ok_or("expected NAME=VALUE")?;
    Ok((name.trim().to_owned(), value.to_owned()))
}

pub(crate) fn derived_column(text: &str) -> Parsed<DerivedColumn> {
    let (name, expression) = pair(text)?;
    Ok(DerivedColumn { name, expression: expression.parse()? })
}

pub(crate) fn partition_column(text: &str) -> Parsed<PartitionColumn> {
    if !text.contains('=') {
        return Ok(PartitionColumn { name: text.to_owned(), expression: None });
    }
    derived_column(text).map(|DerivedColumn { name, expression }| PartitionColumn {
        name,
        expression: Some(expression),
    })
}

pub(crate) fn column_type(text: &str) -> Parsed<(String, ColumnType)> {
    let (name, type_name) = text.rsplit_once('=').ok_or("expected COL=TYPE")?;
    Ok((name.to_owned(), type_name.parse()?))
}

pub(crate) fn date_format(text: &str) -> Parsed<(String, ColumnType)> {
    let (name, format) = pair(text)?;
    Ok((name, ColumnType::date_format(&format)?))
}

/// An unset shell variable would otherwise make every later load a repeat of the first.
pub(crate) fn load_id(text: &str) -> Parsed<String> {
    if text.is_empty() { Err("a load id cannot be empty".into()) } else { Ok(text.to_owned()) }
}

pub(crate) fn moment(text: &str) -> Parsed<Moment> {
    Ok(Moment::parse(text.as_bytes())
        .ok_or("expected a date or a time, such as 2025-03-20 or 2025-03-20T14:30:00Z")?)
}

pub(crate) fn delimiter(text: &str) -> Parsed<u8> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] => Ok(byte),
        _ => Err("expected one ASCII character, or `tab`".into()),
    }
}

/// A number times the factor of the unit after it.
fn with_unit(text: &str, factor: impl Fn(&str) -> Option<u64>) -> Option<u64> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let number: f64 = number.trim().parse().ok().filter(|number| *number >= 0.0)?;
    Some((number * factor(&unit.to_ascii_lowercase())? as f64) as u64)
}

pub(crate) fn size(text: &str) -> Parsed<u64> {
    let factor = |unit: &str| {
        let power = |prefix: &str| {
            ["", "k", "m", "g", "t"]
                .iter()
                .zip(0..)
                .find(|(known, _)| **known == prefix)
                .map(|(_, power)| power)
        };
        match unit.strip_suffix('b') {
            Some(decimal) if !decimal.ends_with('i') => Some(1000_u64.pow(power(decimal)?)),
            _ => Some(1024_u64.pow(power(unit.trim_end_matches(['i', 'b']))?)),
        }
    };
    Ok(with_unit(text, factor).ok_or("expected a size, such as 64MiB or 2GB")?)
}

pub(crate) fn age(text: &str) -> Parsed<Duration> {
    /// Several of a live writer's heartbeats.
    const SHORTEST: u64 = 120;
    let factor = |unit: &str| {
        [("s", 1), ("m", 60), ("h", 3600), ("d", 86_400)]
            .iter()
            .find(|(known, _)| *known == unit)
            .map(|(_, seconds)| *seconds)
    };
    match with_unit(text, factor).ok_or("expected an age, such as 30m, 6h or 2d")? {
        ..SHORTEST => {
            Err("it must be at least 2m, or a running load could be taken for abandoned".into())
        }
        seconds => Ok(Duration::from_secs(seconds)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_binary_unless_they_say_otherwise() {
        let sizes =
            ["512", "4B", "1KB", "128MiB", "128m", "1.5 GiB"].map(|text| size(text).unwrap());
        assert_eq!(sizes, [512, 4, 1000, 128 << 20, 128 << 20, 3 << 29]);
        assert!(size("-1MB").is_err() && size("12 parsecs").is_err());
    }
}
