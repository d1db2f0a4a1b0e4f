//! Tests of the public API. Those that need Trino or moto are ignored by default.

mod client;
mod definitions;
mod fake_glue;
mod glue;
mod manager;
mod mock;
mod server;
mod suite;

use std::sync::Arc;

use lakeql_hive::arrow_schema::{DataType, Field, Schema, TimeUnit};
use lakeql_hive::{Column, HiveType, Partition};

fn e2e_url(server: &str) -> String {
    std::env::var(format!("LAKEQL_E2E_{server}")).expect("run `cargo xtask e2e`")
}

fn field(name: &str, data_type: DataType) -> Field {
    Field::new(name, data_type, true)
}

fn bigint(name: &str) -> Column {
    Column::new(name, HiveType::BigInt)
}

fn row(name: &str, fields: &[&str]) -> Column {
    Column::new(name, HiveType::Struct(fields.iter().copied().map(bigint).collect()))
}

fn partition(values: &[&str]) -> Partition {
    Partition::new(values.iter().copied().map(Some))
}

fn every_type() -> Schema {
    let instant = DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into()));
    let point =
        DataType::Struct(vec![field("X", DataType::Float64), field("at", instant.clone())].into());
    let key = Field::new("key", DataType::Utf8, false);
    Schema::new(vec![
        field("boolean", DataType::Boolean),
        field("int8", DataType::Int8),
        field("int16", DataType::Int16),
        field("int32", DataType::Int32),
        field("int64", DataType::Int64),
        field("float32", DataType::Float32),
        field("float64", DataType::Float64),
        field("decimal64", DataType::Decimal64(18, 2)),
        field("decimal128", DataType::Decimal128(38, 0)),
        field("text", DataType::Utf8),
        field("bytes", DataType::Binary),
        field("date", DataType::Date32),
        field("instant", instant),
        field("local", DataType::Timestamp(TimeUnit::Nanosecond, None)),
        field("points", DataType::List(Arc::new(field("item", point.clone())))),
        Field::new_map("map", "entries", key, field("value", point), false, true),
    ])
}
