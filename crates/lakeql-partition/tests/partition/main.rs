//! Tests of the public API. Property tests read `PROPTEST_CASES` and `PROPTEST_RNG_SEED`.

#[cfg(feature = "arrow")]
mod batch;
mod config;
mod files;
mod generate;
mod geometries;
mod points;
mod pruning;
mod records;
mod spelling;
mod text;
mod time;

use chrono::{DateTime, Utc};
use lakeql_partition::{Layout, Partitioner, PartitioningConfig, SchemeConfig};
use serde_json::{Value, json};

fn utc(text: &str) -> DateTime<Utc> {
    text.parse().unwrap()
}

/// The layout of a scheme config or a partitioning config, or the message that refuses it.
fn try_layout(config: Value) -> Result<Layout, String> {
    let layout = if config.get("scheme").is_some() {
        serde_json::from_value::<SchemeConfig>(config).map(|config| config.layout())
    } else {
        serde_json::from_value::<PartitioningConfig>(config)
            .map(|config| config.resolve()?.layout())
    };
    layout.map_err(|error| error.to_string())?.map_err(|error| error.to_string())
}

fn mode(partitioning: &str) -> Layout {
    try_layout(json!({ "partitioning": partitioning })).unwrap()
}

fn scheme(names: &str) -> Layout {
    SchemeConfig::new(names).layout().unwrap()
}

fn datetime(format: &str, step: u32, unit: &str) -> Value {
    json!({ "scheme": "datetime", "options": { "datetime-format": format, "step": step, "step-unit": unit } })
}

fn partitioner(layout: &Layout) -> Partitioner {
    Partitioner::new(layout.clone(), utc("2025-01-15T08:00:00Z"))
}

fn path(layout: &Layout, record: Value) -> String {
    partitioner(layout).path(&record, 0).unwrap().to_string()
}
