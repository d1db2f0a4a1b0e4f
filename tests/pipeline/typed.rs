//! Records whose Rust type, or a given schema, decides their columns.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::sync::Arc;

use arrow_cast::display::array_value_to_string;
use arrow_schema::{DataType, Field, Schema, TimeUnit};
use lakeql_pipeline::LoadStrategy::Append;
use lakeql_pipeline::chrono::{DateTime, NaiveDate, NaiveDateTime, Utc};
use lakeql_pipeline::{Effect, Input, Table, execute_write_pipeline};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::support::*;

async fn append(table: &Table, input: Input) -> Loaded {
    execute_write_pipeline(input, table, partitioned(Append, "false")).await
}

/// Each column as `name type: value | value`.
async fn loaded(input: Input) -> Vec<String> {
    let table = memory();
    let schema = append(&table, input).await.unwrap().schema;
    let batch = read(&table).await.into_values().next().unwrap();
    let describe = |column: &lakeql_pipeline::ColumnInfo| {
        let array = &batch[column.name.as_str()];
        let values = (0..array.len()).map(|row| match array.is_null(row) {
            true => "null".into(),
            false => array_value_to_string(array, row).unwrap(),
        });
        format!("{} {}: {}", column.name, column.data_type, Vec::from_iter(values).join(" | "))
    };
    schema.iter().map(describe).collect()
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    Low,
}

#[derive(Serialize, Deserialize)]
enum Shape {
    Circle { radius: u8 },
}

#[derive(Serialize, Deserialize)]
struct Node {
    name: String,
    next: Option<Box<Node>>,
}

#[tokio::test]
async fn the_rust_type_decides_the_columns() {
    #[derive(Serialize, Deserialize)]
    struct Record {
        id: u64,
        #[serde(skip_serializing_if = "Option::is_none")]
        absent: Option<i32>,
        text: String,
        ratio: f64,
        bytes: Vec<u8>,
        at: DateTime<Utc>,
        local: NaiveDateTime,
        day: Option<NaiveDate>,
        host: Ipv4Addr,
        level: Level,
        counts: BTreeMap<String, Vec<u16>>,
        node: Option<Node>,
        shape: Shape,
        any: Value,
    }
    let at: DateTime<Utc> = "2025-03-20T14:30:45.5Z".parse().unwrap();
    let record = |id: u64| Record {
        id,
        absent: None,
        text: "2025-03-20".into(),
        ratio: [f64::NAN, f64::INFINITY][id as usize],
        bytes: vec![255; id as usize],
        at,
        local: at.naive_utc(),
        day: (id == 0).then(|| at.date_naive()),
        host: Ipv4Addr::LOCALHOST,
        level: Level::Low,
        counts: (0..id).map(|_| ("k".into(), vec![1, 2])).collect(),
        node: (id == 1).then(|| Node { name: "a".into(), next: None }),
        shape: Shape::Circle { radius: 1 },
        any: [json!(null), json!([1, "a"])][id as usize].clone(),
    };
    let expected = [
        "id bigint: 0 | 1",
        "absent int: null | null",
        "text string: 2025-03-20 | 2025-03-20",
        "ratio double: NaN | inf",
        "bytes binary:  | ff",
        "at timestamp: 2025-03-20T14:30:45.500Z | 2025-03-20T14:30:45.500Z",
        "local timestamp_ntz: 2025-03-20T14:30:45.500 | 2025-03-20T14:30:45.500",
        "day date: 2025-03-20 | null",
        "host string: 127.0.0.1 | 127.0.0.1",
        "level string: low | low",
        "counts map<string,array<int>>: {} | {k: [1, 2]}",
        "node struct<name:string,next:string>: null | {name: a, next: }",
        r#"shape string: {"Circle":{"radius":1}} | {"Circle":{"radius":1}}"#,
        r#"any string: null | [1,"a"]"#,
    ];
    assert_eq!(loaded(Input::typed([record(0), record(1)])).await, expected);
}

#[tokio::test]
async fn a_given_schema_takes_only_what_it_can_hold() {
    let schema = Arc::new(Schema::new(vec![
        Field::new("id", DataType::Int8, false),
        Field::new("price", DataType::Decimal128(4, 2), true),
        Field::new("at", DataType::Timestamp(TimeUnit::Millisecond, Some("UTC".into())), true),
    ]));
    let input = |records: Vec<Value>| Input::typed_as(schema.clone(), records);
    let records = vec![
        json!({ "at": 1000, "id": 1, "price": "-0.5" }),
        json!({ "id": 2, "price": 12.25, "at": "9999-12-31T00:00:00Z" }),
    ];
    let expected = [
        "id tinyint: 1 | 2",
        "price decimal(4,2): -0.50 | 12.25",
        "at timestamp: 1970-01-01T00:00:01Z | 9999-12-31T00:00:00Z",
    ];
    assert_eq!(loaded(input(records)).await, expected);
    for (record, words) in [
        (json!({ "id": 128 }), ["\"id\"", "128"]),
        (json!({ "id": 1.5 }), ["\"id\"", "1.5"]),
        (json!({ "price": 1 }), ["\"id\"", "no value"]),
        (json!({ "id": 1, "price": 1.234 }), ["\"price\"", "1.234"]),
        (json!({ "id": 1, "price": 100 }), ["\"price\"", "100"]),
        (json!({ "id": 1, "at": "2025-03-20T00:00:00" }), ["\"at\"", "2025"]),
        (json!({ "id": 1, "other": 1 }), ["\"other\"", "no column"]),
    ] {
        assert_says(append(&memory(), input(vec![record])).await, &words);
    }
}

#[tokio::test]
async fn a_type_that_hides_its_fields_is_refused() {
    let result = append(&memory(), Input::typed([json!({ "id": 1 })])).await;
    assert_eq!(result.as_ref().unwrap_err().effect(), Effect::Misconfigured);
    assert_says(result, &["Value", "typed_as"]);
}

#[tokio::test]
async fn more_records_than_the_memory_holds_keep_their_order_and_nanoseconds() {
    #[derive(Serialize, Deserialize)]
    struct Record {
        id: i64,
        at: DateTime<Utc>,
        text: String,
    }
    const ROWS: i64 = 6_000;
    let record = |id| Record {
        id,
        at: DateTime::from_timestamp_nanos(id / (ROWS - 1)),
        text: "x".repeat(1000),
    };
    let (table, mut config) = (memory(), partitioned(Append, "false"));
    config.files.memory = 16 << 20;
    let report = execute_write_pipeline(Input::typed((0..ROWS).map(record)), &table, config).await;
    assert_eq!(report.unwrap().schema[1].data_type, "timestamp_ns");
    let ids = read(&table).await.into_values().flat_map(|batch| integers(&batch, "id"));
    assert!(ids.eq(0..ROWS));
}
