//! A table as Glue's JSON. It is edited in place, so that whatever others have set on it stays.

use serde_json::{Map, Value, json};

use super::type_text;
use crate::definition::TableDefinition;
use crate::live::{ColumnChanges, LiveColumn, LiveFormat, LiveTable};
use crate::types::Column;

pub(super) const STORAGE: &str = "StorageDescriptor";
const PARQUET_SERDE: &str = "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe";

/// The fields of a table, and of a partition, that an update takes. It refuses Glue's own.
const SETTABLE: &[&str] = &[
    "Description",
    "LastAccessTime",
    "LastAnalyzedTime",
    "Name",
    "Owner",
    "Parameters",
    "PartitionKeys",
    "Retention",
    STORAGE,
    "TableType",
    "Values",
];

pub(super) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The input that would set a table or a partition to what it is.
pub(super) fn settable(described: &Value) -> Value {
    let fields = SETTABLE.iter().filter_map(|&key| Some((key.into(), described.get(key)?.clone())));
    Value::Object(fields.collect::<Map<_, _>>())
}

pub(super) fn read(table: &Value) -> LiveTable {
    let text = |value: &Value| value.as_str().map(str::to_owned);
    let parameter = |key: &str| text(&table["Parameters"][key]).unwrap_or_default().to_lowercase();
    let kinds = [parameter("table_type"), parameter("spark.sql.sources.provider")];
    let (storage, serde) = (&table[STORAGE], &table[STORAGE]["SerdeInfo"]);
    let (format, location) = if kinds.iter().any(|kind| kind == "delta") {
        // Spark puts a placeholder in `Location`.
        let path = text(&serde["Parameters"]["path"]);
        (LiveFormat::Delta, path.or_else(|| text(&storage["Location"])))
    } else if serde["SerializationLibrary"] == PARQUET_SERDE {
        (LiveFormat::Parquet, text(&storage["Location"]))
    } else {
        (LiveFormat::Other, text(&storage["Location"]))
    };
    let is_external = table["TableType"].as_str().is_none_or(|kind| kind == "EXTERNAL_TABLE")
        && table["TargetTable"].is_null()
        && !kinds.iter().any(|kind| kind == "iceberg" || kind == "hudi");
    let column = |column: &Value| LiveColumn {
        name: name_of(column),
        data_type: column["Type"].as_str().and_then(type_text::parse),
        comment: text(&column["Comment"]),
    };
    let keys = items(&table["PartitionKeys"]);
    LiveTable {
        location: location.filter(|_| is_external),
        format,
        columns: items(&storage["Columns"]).iter().chain(keys).map(column).collect(),
        partitioned_by: keys.iter().map(name_of).collect(),
        comment: text(&table["Description"]),
        native: table.to_string(),
    }
}

pub(super) fn name_of(column: &Value) -> String {
    column["Name"].as_str().unwrap_or_default().to_lowercase()
}

/// The input for `table`, with all else as it is in `old`, which may be null.
pub(super) fn define(table: &TableDefinition, old: &Value) -> Value {
    let old_columns = || items(&old[STORAGE]["Columns"]).iter().chain(items(&old["PartitionKeys"]));
    let declare = |column: &Column| {
        let old = old_columns().find(|old| column.is_named(&name_of(old)));
        with_type(old.unwrap_or(&Value::Null), column)
    };
    let mut input = settable(old);
    merge(&mut input, if table.is_delta() { delta(table) } else { parquet() });
    let own = json!({
        "Name": table.name().table(),
        "TableType": "EXTERNAL_TABLE",
        "Parameters": { "EXTERNAL": "TRUE" },
        "PartitionKeys": Value::from_iter(table.partition_columns().iter().map(declare)),
        STORAGE: {
            "Location": table.location(),
            "Columns": Value::from_iter(table.columns().iter().map(declare)),
        },
    });
    merge(&mut input, own);
    input
}

/// The input for `old` after `changes`.
pub(super) fn change(old: &Value, changes: &ColumnChanges) -> Value {
    let edit = |columns: &Value| -> Vec<Value> {
        let kept = items(columns).iter().filter(|old| !changes.dropped.contains(&name_of(old)));
        let retype = |old: &Value| {
            let column = changes.retyped.iter().find(|column| column.is_named(&name_of(old)));
            column.map_or_else(|| old.clone(), |column| with_type(old, column))
        };
        kept.map(retype).collect()
    };
    let mut columns = edit(&old[STORAGE]["Columns"]);
    columns.extend(changes.added.iter().map(|column| with_type(&Value::Null, column)));
    let mut input = settable(old);
    let keys = edit(&old["PartitionKeys"]);
    merge(&mut input, json!({ "PartitionKeys": keys, STORAGE: { "Columns": columns } }));
    input
}

fn with_type(old: &Value, column: &Column) -> Value {
    let mut declared = old.clone();
    let (name, data_type) = (column.name.to_lowercase(), type_text::print(&column.data_type));
    merge(&mut declared, json!({ "Name": name, "Type": data_type }));
    declared
}

fn parquet() -> Value {
    json!({
        "Parameters": { "classification": "parquet" },
        STORAGE: {
            "InputFormat": "org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat",
            "OutputFormat": "org.apache.hadoop.hive.ql.io.parquet.MapredParquetOutputFormat",
            "SerdeInfo": {
                "SerializationLibrary": PARQUET_SERDE,
                "Parameters": { "serialization.format": "1" },
            },
        },
    })
}

/// What Athena's own DDL writes for a Delta table, whose formats no reader uses.
fn delta(table: &TableDefinition) -> Value {
    json!({
        "Parameters": { "table_type": "DELTA", "spark.sql.sources.provider": "delta" },
        STORAGE: {
            "InputFormat": "org.apache.hadoop.mapred.SequenceFileInputFormat",
            "OutputFormat": "org.apache.hadoop.hive.ql.io.HiveSequenceFileOutputFormat",
            "SerdeInfo": {
                "SerializationLibrary": "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe",
                "Parameters": { "serialization.format": "1", "path": table.location() },
            },
        },
    })
}

/// Sets the fields of `patch` in `target`, at every depth of objects.
pub(super) fn merge(target: &mut Value, patch: Value) {
    match (target, patch) {
        (Value::Object(target), Value::Object(patch)) => {
            for (key, value) in patch {
                merge(target.entry(key).or_insert(Value::Null), value);
            }
        }
        (target, patch) => *target = patch,
    }
}
