//! Parses the values of flags.

use std::time::Duration;

use lakeql_pipeline::partition::time::Moment;
use lakeql_pipeline::read::{ColumnType, DecimalMark};
use lakeql_pipeline::{ChangedFiles, DerivedColumn, Limit, PartitionColumn};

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
    let DerivedColumn { name, expression } = derived_column(text)?;
    Ok(PartitionColumn { name, expression: Some(expression) })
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
    let byte = match text.as_bytes() {
        b"tab" | b"\\t" => Some(b'\t'),
        b"space" => Some(b' '),
        &[byte] => Some(byte),
        [b'\\', b'x' | b'u', ..] => u8::from_str_radix(&text[2..], 16).ok(),
        [b'\\', ..] => u8::from_str_radix(&text[1..], 8).ok(),
        _ => None,
    };
    byte.ok_or_else(|| {
        r"expected one ASCII character, `tab`, `space`, or a byte such as \x01".into()
    })
}

/// Whether backslashes start escapes.
pub(crate) fn escape(text: &str) -> Parsed<bool> {
    match text {
        "backslash" | "\\" => Ok(true),
        "none" => Ok(false),
        _ => Err("expected backslash or none".into()),
    }
}

pub(crate) fn decimal_mark(text: &str) -> Parsed<DecimalMark> {
    match text {
        "comma" | "," => Ok(DecimalMark::Comma),
        "point" | "." => Ok(DecimalMark::Point),
        _ => Err("expected comma or point".into()),
    }
}

/// A number times the factor of the unit after it.
fn with_unit(text: &str, factor: impl Fn(&str) -> Option<u64>) -> Option<u64> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let number: f64 = number.trim().parse().ok().filter(|number| *number >= 0.0)?;
    Some((number * factor(&unit.to_ascii_lowercase())? as f64) as u64)
}

pub(crate) fn size(text: &str) -> Parsed<u64> {
    let factor = |unit: &str| match unit {
        "" | "b" => Some(1),
        "kb" => Some(1_000),
        "mb" => Some(1_000_000),
        "gb" => Some(1_000_000_000),
        "tb" => Some(1_000_000_000_000),
        "k" | "ki" | "kib" => Some(1 << 10),
        "m" | "mi" | "mib" => Some(1 << 20),
        "g" | "gi" | "gib" => Some(1 << 30),
        "t" | "ti" | "tib" => Some(1 << 40),
        _ => None,
    };
    Ok(with_unit(text, factor).ok_or("expected a size, such as 64MiB or 2GB")?)
}

fn interval(text: &str) -> Parsed<Duration> {
    let factor = |unit: &str| match unit {
        "ms" => Some(1),
        "s" => Some(1_000),
        "m" => Some(60_000),
        "h" => Some(3_600_000),
        "d" => Some(86_400_000),
        _ => None,
    };
    let millis = with_unit(text, factor).ok_or("expected an age, such as 30s, 30m, 6h or 2d")?;
    Ok(Duration::from_millis(millis))
}

pub(crate) fn commit_interval(text: &str) -> Parsed<Duration> {
    Ok(Some(interval(text)?).filter(|age| !age.is_zero()).ok_or("it must be at least 1ms")?)
}

pub(crate) fn age(text: &str) -> Parsed<Duration> {
    /// Several of a live writer's heartbeats.
    const SHORTEST: Duration = Duration::from_secs(120);
    let too_short = "it must be at least 2m, or a running load could be taken for abandoned";
    Ok(Some(interval(text)?).filter(|age| *age >= SHORTEST).ok_or(too_short)?)
}

/// A bare number would be taken for a count of rows.
pub(crate) fn percentage(text: &str) -> Parsed<Limit> {
    if text.trim().ends_with('%') {
        Ok(text.parse()?)
    } else {
        Err("give a share, such as 20%".into())
    }
}

pub(crate) fn changed_files(text: &str) -> Parsed<ChangedFiles> {
    match text {
        "skip" => Ok(ChangedFiles::Skip),
        "load" => Ok(ChangedFiles::Load),
        _ => Err("expected skip or load".into()),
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
