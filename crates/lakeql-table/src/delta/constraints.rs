//! What a table's owner asks of every row, as conditions in SQL.

use std::collections::BTreeMap;

use serde_json::Value;

use super::actions::Metadata;
use super::schema::{Field, Type};
use crate::error::TableError;

/// Each condition, under words that name the rule.
pub(super) fn conditions(metadata: &Metadata, fields: &[Field]) -> BTreeMap<String, String> {
    let mut conditions = BTreeMap::new();
    for (key, condition) in &metadata.configuration {
        if let Some(name) = key.to_ascii_lowercase().strip_prefix("delta.constraints.") {
            let name = &key[key.len() - name.len()..];
            let condition = in_spark_sql(condition.as_deref().unwrap_or_default(), fields);
            conditions.insert(format!("constraint {name}"), condition);
        }
    }
    add_field_conditions(fields, &[], &mut conditions);
    conditions
}

/// delta-rs puts a column's name in double quotes, where Spark would read text.
fn in_spark_sql(condition: &str, fields: &[Field]) -> String {
    let (mut rest, mut converted) = (condition, String::new());
    while let Some(start) = rest.find(['\'', '"', '`'])
        && let Some(length) = rest[start + 1..].find(&rest[start..=start])
    {
        let (token, name) = (&rest[start..start + length + 2], &rest[start + 1..][..length]);
        converted.push_str(&rest[..start]);
        let is_name = converted.ends_with('.') || fields.iter().any(|field| field.name == name);
        converted +=
            &if token.starts_with('"') && is_name { quoted(&[name]) } else { token.into() };
        rest = &rest[start + token.len()..];
    }
    converted + rest
}

fn quoted(path: &[&str]) -> String {
    Vec::from_iter(path.iter().map(|name| format!("`{}`", name.replace('`', "``")))).join(".")
}

fn add_field_conditions(
    fields: &[Field],
    parents: &[&str],
    conditions: &mut BTreeMap<String, String>,
) {
    for field in fields {
        let path = [parents, &[&field.name]].concat();
        let column = quoted(&path);
        let mut add = |rule: &str, condition: Option<String>| {
            conditions.extend(condition.map(|own| (format!("{rule} on {}", path.join(".")), own)));
        };
        let not_null = match parents {
            [] => format!("{column} IS NOT NULL"),
            _ => format!("{} IS NULL OR {column} IS NOT NULL", quoted(parents)),
        };
        add("NOT NULL", Some(not_null).filter(|_| !field.nullable));
        add("invariant", field.text("delta.invariants").map(invariant));
        let generated = field.text("delta.generationExpression");
        add("generated column rule", generated.map(|own| format!("{column} <=> ({own})")));
        let length = field.text("__CHAR_VARCHAR_TYPE_STRING").and_then(longest_text);
        add("length limit", length.map(|own| format!("coalesce(length({column}), 0) <= {own}")));
        add_field_conditions(field.kind.fields(), &path, conditions);
    }
}

/// Text that is not in the expected form is kept, so that it fails as a condition.
fn invariant(json: &str) -> String {
    let parsed: Value = serde_json::from_str(json).unwrap_or_default();
    parsed["expression"]["expression"].as_str().unwrap_or(json).to_owned()
}

/// The 10 of Spark's `varchar(10)` or `char(10)`.
fn longest_text(name: &str) -> Option<u32> {
    name.trim_start_matches("var").strip_prefix("char(")?.strip_suffix(')')?.parse().ok()
}

/// Refuses new rows for a table with a rule that no condition can express.
pub(super) fn check_expressible(fields: &[Field]) -> Result<(), TableError> {
    let has_rule = |field: &Field| !field.nullable || field.text("delta.invariants").is_some();
    let has_rule = |kind: &Type| kind.fields().iter().any(has_rule);
    for Field { name, kind, metadata, .. } in fields {
        let restricts_items = kind.any(&|kind| match kind {
            Type::Array { element_type: item, contains_null: allows_null }
            | Type::Map { value_type: item, value_contains_null: allows_null, .. } => {
                !allows_null || item.any(&has_rule)
            }
            _ => false,
        });
        let feature = match () {
            () if metadata.contains_key("delta.identity.start") => "identityColumns",
            () if metadata.contains_key("CURRENT_DEFAULT") => "allowColumnDefaults",
            () if restricts_items => "NOT NULL or invariants within a list or a map",
            () => continue,
        };
        return Err(TableError::delta_feature(format!("{feature} (in {name})")));
    }
    Ok(())
}
