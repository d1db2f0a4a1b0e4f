use lakeql_read::{ReadError, Reader};
use serde_json::{Value, json};

use crate::{assert_refused, open_with, options, table};

fn read(schema: Value, name: &str, text: &str) -> Result<Reader, ReadError> {
    open_with(name, text, options(|o| o.json_schema = Some(schema)))
}

fn read_value(property: Value, value: &str) -> Result<Reader, ReadError> {
    let schema = json!({ "properties": { "v": property }, "$defs": { "n": { "type": "number" } } });
    read(schema, "a.ndjson", &format!("{{\"v\":{value}}}"))
}

#[test]
fn properties_set_types() {
    let k = json!({ "k": { "type": "number" } });
    for (property, value, expected) in [
        (json!({ "type": "number" }), "1", "double / 1.0"),
        (json!({ "type": "integer" }), "1.0", "bigint / 1"),
        (json!({ "type": ["boolean", "null"] }), "null", "boolean / ∅"),
        (json!({ "type": "string" }), "\"2025-01-01\"", "string / 2025-01-01"),
        (json!({ "type": "string", "format": "date" }), "\"2025-01-01\"", "date / 2025-01-01"),
        (
            json!({ "type": "string", "format": "date-time" }),
            "\"2025-01-01T01:00:00+01:00\"",
            "timestamp / 2025-01-01T00:00:00Z",
        ),
        (
            json!({ "type": "array", "items": { "$ref": "#/$defs/n" } }),
            "[1]",
            "array<double> / [1.0]",
        ),
        (json!({ "anyOf": [{ "type": "number" }, { "type": "null" }] }), "null", "double / ∅"),
        (json!({ "allOf": [{ "$ref": "#/$defs/n" }] }), "1", "double / 1.0"),
        (
            json!({ "allOf": [{ "properties": k }, { "properties": { "j": { "type": "boolean" } } }] }),
            "{}",
            "struct<k:double,j:boolean> / {k: ∅, j: ∅}",
        ),
        (
            json!({ "properties": k, "oneOf": [{ "required": ["k"] }, { "required": ["j"] }] }),
            "{\"k\":1}",
            "struct<k:double> / {k: 1.0}",
        ),
        (
            json!({ "properties": k }),
            "{\"k\":1,\"j\":2}",
            "struct<k:double,j:bigint> / {k: 1.0, j: 2}",
        ),
        (
            json!({ "allOf": [{ "properties": k }, { "properties": { "k": { "title": "K" } } }] }),
            "{\"k\":1}",
            "struct<k:double> / {k: 1.0}",
        ),
        (
            json!({ "type": "array", "items": { "minimum": 0 }, "allOf": [{ "items": k["k"] }] }),
            "[1]",
            "array<double> / [1.0]",
        ),
        (json!({ "$ref": "#/$defs/n", "nullable": true }), "null", "double / ∅"),
        (json!({ "type": "object" }), "{\"k\": 1}", "string / {\"k\":1}"),
        (json!({ "type": ["string", "integer"] }), "1", "string / 1"),
        (json!({}), "1", "bigint / 1"),
    ] {
        assert_eq!(table(read_value(property, value)), format!("v:{expected}"));
    }
}

#[test]
fn values_that_do_not_fit_are_faults() {
    let k = json!({ "k": { "type": "integer" } });
    for (property, value, column) in [
        (json!({ "type": "integer" }), "1.5", "v"),
        (json!({ "type": "integer" }), "\"1\"", "v"),
        (json!({ "type": "number" }), "9007199254740993", "v"),
        (json!({ "type": "string" }), "1", "v"),
        (json!({ "type": "string" }), "null", "v"),
        (json!({ "type": "array" }), "1", "v"),
        (json!({ "properties": k, "required": ["k"] }), "{}", "v.k"),
        (json!({ "properties": k, "required": ["j"] }), "{}", "v.j"),
        (json!({ "properties": k, "additionalProperties": false }), "{\"j\":1}", "v.j"),
    ] {
        assert_refused(read_value(property, value), &["line 1", &format!("{column:?}")]);
    }
}

#[test]
fn a_schema_of_the_whole_array_types_csv_too() {
    let properties = json!({ "zip": { "type": "string" }, "n": { "type": "number" } });
    let schema = json!({ "type": "array", "items": { "properties": properties } });
    assert_eq!(table(read(schema, "a.csv", "n,zip\nNA,90210\n")), "zip:string n:double / 90210|∅");
}

#[test]
fn unusable_schemas() {
    assert_refused(read(json!({ "type": "string" }), "a.json", "{}"), &["properties"]);
    for (property, word) in [
        (json!({ "type": "text" }), "not a type"),
        (json!({ "$ref": "#" }), "itself"),
        (json!({ "allOf": [{ "$ref": "#/properties/v" }] }), "itself"),
        (json!({ "$ref": "other.json" }), "$ref"),
    ] {
        assert_refused(read_value(property, "1"), &[word]);
    }
}
