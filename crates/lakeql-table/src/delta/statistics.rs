//! A file's facts as Delta's statistics, and back. A bound that could be wrong is left out.

use arrow_schema::DataType;
use chrono::{Datelike, DurationRound, NaiveDate, NaiveDateTime, TimeDelta};
use foldhash::HashSet;
use lakeql_partition::Tz;
use serde_json::{Value, json};

use super::actions::{Add, TextMap};
use super::partitions::parse_timestamp;
use super::schema::Field;
use crate::facts::{ColumnFacts, FileFacts};

/// The tag of an `add` that holds the facts which statistics have no place for.
const TAG: &str = "lakeql.facts";

/// Writers and readers pass decimals through doubles, which keep this many digits.
const EXACT_DIGITS: u8 = 15;

/// Other writers cut text from this length on, and not all round its maximum up.
const SHORTEST_CUT_BYTES: usize = 32;

/// Statistics keep times to the millisecond.
const MILLISECOND: TimeDelta = TimeDelta::milliseconds(1);

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Min,
    Max,
}

/// A table's scalar columns outside lists and maps.
pub(super) struct Leaves<'a> {
    fields: &'a [Field],
    /// The dotted names that stand for two columns, as `a.b` may.
    ambiguous: HashSet<String>,
}

impl<'a> Leaves<'a> {
    pub(super) fn new(fields: &'a [Field]) -> Self {
        let (mut seen, mut ambiguous) = (HashSet::default(), HashSet::default());
        walk(fields, "", [&Value::Null; 3], &mut |name, _, _| {
            ambiguous.extend(seen.replace(name));
        });
        Self { fields, ambiguous }
    }

    /// The `stats` and the `tags` of a new file.
    pub(super) fn write(&self, facts: &FileFacts) -> (String, TextMap) {
        let object = |value: &dyn Fn(&ColumnFacts, &DataType) -> Option<String>| {
            self.members(self.fields, "", &|name, kind| value(facts.columns.get(name)?, kind))
        };
        let min = object(&|own, kind| write_bound(own.min.as_ref()?, kind, Side::Min));
        let max = object(&|own, kind| write_bound(own.max.as_ref()?, kind, Side::Max));
        let nulls = object(&|own, _| Some(own.nulls?.to_string()));
        let statistics = format!(
            r#"{{"numRecords":{},"minValues":{{{min}}},"maxValues":{{{max}}},"nullCount":{{{nulls}}}}}"#,
            facts.rows
        );
        let rest = json!(FileFacts { columns: Default::default(), ..facts.clone() });
        (statistics, TextMap::from([(TAG.into(), Some(rest.to_string()))]))
    }

    /// The members of a JSON object. They are put together as text, so decimals keep their form.
    fn members(
        &self,
        fields: &[Field],
        prefix: &str,
        value: &dyn Fn(&str, &DataType) -> Option<String>,
    ) -> String {
        let member = |field: &Field| {
            let name = format!("{prefix}{}", field.name);
            let json = match field.kind.scalar() {
                Some(_) if self.ambiguous.contains(&name) => return None,
                Some(kind) => value(&name, &kind)?,
                None => match self.members(field.kind.fields(), &format!("{name}."), value) {
                    none if none.is_empty() => return None,
                    members => format!("{{{members}}}"),
                },
            };
            Some(format!("{}:{json}", json!(field.name)))
        };
        Vec::from_iter(fields.iter().filter_map(member)).join(",")
    }

    /// The facts of a file's live rows, if its writer has counted them.
    pub(super) fn read(&self, add: &Add) -> Option<FileFacts> {
        let statistics: Value = serde_json::from_str(add.stats.as_ref()?).ok()?;
        let tag = add.tags.as_ref().and_then(|tags| tags.get(TAG)?.as_ref());
        let tagged = tag.and_then(|json| serde_json::from_str::<FileFacts>(json).ok());
        // Another writer may carry tags over to the file that it makes of this one.
        let tagged = tagged.filter(|own| own.bytes == add.size);
        let is_ours = tagged.is_some();
        let deleted = add.deletion_vector.as_ref().map_or(0, |vector| vector.rows());
        let rows = statistics["numRecords"].as_u64()?.checked_sub(deleted)?;
        let mut facts = FileFacts { bytes: add.size, rows, ..tagged.unwrap_or_default() };

        let objects = ["minValues", "maxValues", "nullCount"].map(|key| &statistics[key]);
        walk(self.fields, "", objects, &mut |name, kind, [min, max, nulls]| {
            let is_cut = max.as_str().is_some_and(|text| text.len() >= SHORTEST_CUT_BYTES);
            let column = ColumnFacts {
                min: read_bound(min, kind, Side::Min),
                max: read_bound(max, kind, Side::Max).filter(|_| is_ours || !is_cut),
                nulls: nulls.as_u64().filter(|&nulls| deleted == 0 || nulls == 0),
            };
            if column != ColumnFacts::default() && !self.ambiguous.contains(&name) {
                facts.columns.insert(name, column);
            }
        });
        Some(facts)
    }
}

/// Visits each leaf with its dotted name, and with its value in each of three nested objects.
fn walk(
    fields: &[Field],
    prefix: &str,
    objects: [&Value; 3],
    visit: &mut dyn FnMut(String, &DataType, [&Value; 3]),
) {
    for field in fields {
        let name = format!("{prefix}{}", field.name);
        let values = objects.map(|object| &object[field.physical_name()]);
        match field.kind.scalar() {
            Some(kind) => visit(name, &kind, values),
            None => walk(field.kind.fields(), &format!("{name}."), values, visit),
        }
    }
}

/// Readers parse years of four digits only.
fn has_plain_year(date: &impl Datelike) -> bool {
    (1..=9999).contains(&date.year())
}

/// A bound as JSON.
fn write_bound(text: &str, kind: &DataType, side: Side) -> Option<String> {
    let value = match kind {
        DataType::Utf8 => json!(text),
        _ if kind.is_integer() => json!(text.parse::<i64>().ok()?),
        _ if kind.is_floating() => json!(text.parse::<f64>().ok().filter(|own| own.is_finite())?),
        DataType::Date32 => json!(text.parse::<NaiveDate>().ok().filter(has_plain_year)?),
        DataType::Decimal64(..) | DataType::Decimal128(..) => {
            let digits =
                text.trim_start_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit);
            let is_number = serde_json::from_str::<f64>(text).is_ok();
            return (is_number && digits.count() <= EXACT_DIGITS.into()).then(|| text.to_owned());
        }
        DataType::Timestamp(_, zone) => {
            let time = text.parse::<NaiveDateTime>().ok()?;
            let rounded = match side {
                Side::Min => time.duration_trunc(MILLISECOND),
                Side::Max => time.duration_round_up(MILLISECOND),
            };
            let rounded = rounded.ok().filter(has_plain_year)?.format("%Y-%m-%dT%H:%M:%S%.3f");
            json!(format!("{rounded}{}", if zone.is_some() { "Z" } else { "" }))
        }
        _ => return None,
    };
    Some(value.to_string())
}

/// Floats have no bounds here, since writers differ over NaN.
fn read_bound(value: &Value, kind: &DataType, side: Side) -> Option<String> {
    match kind {
        DataType::Utf8 => value.as_str().map(str::to_owned),
        _ if kind.is_integer() => Some(value.as_i64()?.to_string()),
        DataType::Date32 => Some(value.as_str()?.parse::<NaiveDate>().ok()?.to_string()),
        DataType::Decimal64(..=EXACT_DIGITS, scale) => {
            Some(format!("{:.*}", usize::try_from(*scale).ok()?, value.as_f64()?))
        }
        DataType::Timestamp(..) => {
            let time = parse_timestamp(value.as_str()?, Tz::UTC)?;
            let cut_off = if side == Side::Max { MILLISECOND } else { TimeDelta::zero() };
            Some(format!("{}", time.checked_add_signed(cut_off)?.format("%Y-%m-%dT%H:%M:%S%.6f")))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::column::scalar_named;

    #[test]
    fn bounds_are_rounded_outwards_or_left_out() {
        let written = |name, text, side| write_bound(text, &scalar_named(name).unwrap(), side);
        let time = "2025-01-31T10:00:00.123456";
        assert_eq!(written("timestamp", time, Side::Min).unwrap(), r#""2025-01-31T10:00:00.123Z""#);
        assert_eq!(
            written("timestamp_ntz", time, Side::Max).unwrap(),
            r#""2025-01-31T10:00:00.124""#
        );
        assert_eq!(written("timestamp", "9999-12-31T23:59:59.999999", Side::Max), None);
        assert_eq!(written("decimal(38,8)", "0.00000010", Side::Min).unwrap(), "0.00000010");
        assert_eq!(written("decimal(38,2)", "12345678901234567.89", Side::Min), None);
        assert_eq!(written("double", "inf", Side::Max), None);

        let read = |name, value, side| read_bound(&value, &scalar_named(name).unwrap(), side);
        let spark = json!("2025-01-31T02:00:00.123-08:00");
        assert_eq!(read("timestamp", spark, Side::Max).unwrap(), "2025-01-31T10:00:00.124000");
        assert_eq!(read("decimal(9,2)", json!(0.30000000000000004), Side::Min).unwrap(), "0.30");
        assert_eq!(read("decimal(18,2)", json!(0.3), Side::Min), None);
    }
}
