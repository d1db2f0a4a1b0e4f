//! Delta finds a file's partition in its `partitionValues`, and lakeql in a path.

use arrow_schema::DataType;
use chrono::{DateTime, NaiveDate, NaiveDateTime};
use lakeql_partition::{DEFAULT_PARTITION, FileNaming, Layout, PartitionPath, Transform, Tz};

use super::actions::TextMap;
use super::uri;
use crate::column::{Column, Kind};
use crate::dataset::{Dataset, key_column};
use crate::error::TableError;

/// The partition column for each level of a new table. A level that is not a column's own value,
/// such as `month=03`, becomes a column under its key.
pub(super) fn columns_for(dataset: &Dataset) -> Result<Vec<Column>, TableError> {
    let layout = dataset.layout();
    if layout.naming() != FileNaming::Uuid || layout.keys().len() != layout.levels() {
        let problem = format!("the directories of {layout} are not all named key=value");
        return Err(TableError::NotDelta(problem));
    }
    let column = |key: &String| {
        let segment = layout.segments().iter().find(|segment| segment.key.as_ref() == Some(key));
        let source = segment.and_then(key_column);
        if let Some(own) = dataset.columns.iter().find(|column| Some(&*column.name) == source) {
            return own.clone();
        }
        let kind = match segment.map(|segment| &segment.transform) {
            Some(Transform::Component { .. }) => Some(Kind::Scalar(DataType::Int32)),
            _ => source.and_then(|name| dataset.column(name)).map(|nested| nested.kind.clone()),
        };
        Column::new(key, kind.unwrap_or(Kind::Scalar(DataType::Utf8)))
    };
    Ok(layout.keys().iter().map(column).collect())
}

/// A layout, with the partition column of each of its levels.
pub(super) struct PartitionColumns<'a> {
    pub(super) layout: &'a Layout,
    /// Their names in `partitionValues`, and their types.
    pub(super) columns: &'a [(String, DataType)],
    pub(super) time_zone: Tz,
}

impl PartitionColumns<'_> {
    /// The `partitionValues` of a file in this partition.
    pub(super) fn values(&self, path: &PartitionPath) -> Result<TextMap, TableError> {
        let unfit = |why: &str| TableError::NotDelta(format!("the partition {path} {why}"));
        let texts = self.layout.values(path).ok_or_else(|| unfit("has other keys"))?;
        let value = |((name, data_type), text): (&(String, DataType), Option<String>)| {
            let value = text.map(|text| normal_value(&text, data_type, self.time_zone));
            let value = value.map(|own| own.ok_or_else(|| unfit(&format!("does not fit {name}"))));
            Ok((name.clone(), value.transpose()?))
        };
        self.columns.iter().zip(texts).map(value).collect()
    }

    /// One path for all files with equal values, however their writers have spelled them.
    pub(super) fn path(&self, values: &TextMap) -> PartitionPath {
        let level = |((name, data_type), key): (&(String, DataType), String)| {
            let text = value_of(values, name);
            let value = match text.map(|text| (text, normal_value(text, data_type, Tz::UTC))) {
                None => DEFAULT_PARTITION.to_owned(),
                Some((_, Some(value))) if matches!(data_type, DataType::Timestamp(_, Some(_))) => {
                    value + "Z"
                }
                Some((text, value)) => value.unwrap_or_else(|| text.to_owned()),
            };
            format!("{key}={}", uri::escape(&value))
        };
        let levels = Vec::from_iter(self.columns.iter().zip(self.layout.keys()).map(level));
        let path = self.layout.parse_path(&levels.join("/")).unwrap_or_default();
        self.layout.respell(&path).unwrap_or(path)
    }
}

/// Empty text is null too.
pub(super) fn value_of<'a>(values: &'a TextMap, column: &str) -> Option<&'a str> {
    values.get(column)?.as_deref().filter(|text| !text.is_empty())
}

/// The one text that lakeql writes for a value. An instant with no offset is on the clock of `zone`.
pub(super) fn normal_value(text: &str, data_type: &DataType, zone: Tz) -> Option<String> {
    fn reprint<T: std::str::FromStr + ToString>(text: &str) -> Option<String> {
        text.parse::<T>().ok().map(|value| value.to_string())
    }
    match data_type {
        DataType::Boolean => reprint::<bool>(&text.to_ascii_lowercase()),
        DataType::Int8 => reprint::<i8>(text),
        DataType::Int16 => reprint::<i16>(text),
        DataType::Int32 => reprint::<i32>(text),
        DataType::Int64 => reprint::<i64>(text),
        DataType::Float32 => Some(reprint::<f32>(text)?.replace("inf", "Infinity")),
        DataType::Float64 => Some(reprint::<f64>(text)?.replace("inf", "Infinity")),
        DataType::Date32 => reprint::<NaiveDate>(text),
        DataType::Decimal64(_, scale) | DataType::Decimal128(_, scale) => {
            normal_decimal(text, usize::try_from(*scale).ok()?)
        }
        DataType::Timestamp(_, own_zone) => {
            let time = parse_timestamp(text, if own_zone.is_some() { zone } else { Tz::UTC })?;
            // Trino 434 cannot read the newer form, which has a `T` and a `Z`.
            Some(format!("{}", time.format("%Y-%m-%d %H:%M:%S%.6f")))
        }
        _ => Some(text.to_owned()),
    }
}

/// The time in UTC. Text with no offset is on the clock of `zone`, and must be one instant there.
pub(super) fn parse_timestamp(text: &str, zone: Tz) -> Option<NaiveDateTime> {
    let text = text.replacen(' ', "T", 1);
    match text.parse::<NaiveDateTime>() {
        Ok(local) => Some(local.and_local_timezone(zone).single()?.naive_utc()),
        Err(_) => {
            Some(DateTime::parse_from_str(&text, "%Y-%m-%dT%H:%M:%S%.f%#z").ok()?.naive_utc())
        }
    }
}

/// A decimal with exactly `scale` digits after its point. Java prints small ones as `1E-8`.
fn normal_decimal(text: &str, scale: usize) -> Option<String> {
    let (number, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: i128 = format!("{whole}{fraction}").parse().ok()?;
    let shift = i64::from(exponent.parse::<i32>().ok()?) + scale as i64 - fraction.len() as i64;
    let factor = 10_i128.checked_pow(shift.unsigned_abs().try_into().ok()?)?;
    let unscaled = match shift {
        0.. => digits.checked_mul(factor)?,
        _ => (digits % factor == 0).then(|| digits / factor)?,
    };
    let mut text = format!("{:01$}", unscaled.unsigned_abs(), scale + 1);
    if scale > 0 {
        text.insert(text.len() - scale, '.');
    }
    Some(if unscaled < 0 { format!("-{text}") } else { text })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::column::scalar_named;

    #[test]
    fn every_spelling_of_a_value_has_one_normal_form() {
        let cases = [
            ("int", "03", Some("3")),
            ("tinyint", "2025", None),
            ("string", "03", Some("03")),
            ("double", "1.0E7", Some("10000000")),
            ("float", "-inf", Some("-Infinity")),
            ("decimal(10,2)", "-.5", Some("-0.50")),
            ("decimal(10,8)", "1E-8", Some("0.00000001")),
            ("decimal(10,2)", "1.005", None),
            ("timestamp", "2025-01-31T10:00:00.5Z", Some("2025-01-31 10:00:00.500000")),
            ("timestamp", "2025-01-31 10:00:00+00", Some("2025-01-31 10:00:00.000000")),
            ("timestamp", "2025-01-31 10:00:00", Some("2025-01-31 09:00:00.000000")),
            ("timestamp", "2025-10-26 02:30:00", None),
            ("timestamp_ntz", "2025-10-26 02:30:00", Some("2025-10-26 02:30:00.000000")),
        ];
        for (name, text, expected) in cases {
            let value = normal_value(text, &scalar_named(name).unwrap(), Tz::Europe__Berlin);
            assert_eq!(value.as_deref(), expected, "{name} {text}");
        }
    }
}
