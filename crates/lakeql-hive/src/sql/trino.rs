//! Trino's dialect.

use std::collections::BTreeSet;

use super::lists::{comma_separated, one_per_line};
use crate::definition::{Partition, PartitionLayout, TableDefinition};
use crate::live::LiveTable;
use crate::name::TableName;
use crate::types::{Column, HiveType};

/// The digits of a second in `timestamp(p)`. A catalog refuses DDL with any but its own setting.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Precision(u8);

impl Precision {
    pub(crate) const DEFAULT: Self = Self(3);

    pub(crate) fn from_setting(setting: &str) -> Self {
        match setting {
            "MICROSECONDS" => Self(6),
            "NANOSECONDS" => Self(9),
            _ => Self::DEFAULT,
        }
    }
}

/// What a sync does about the differences between directories and partitions.
#[derive(Debug, Clone, Copy)]
pub(crate) enum SyncMode {
    Add,
    /// Also drops the partitions whose directories are gone.
    Full,
}

pub(super) fn script(table: &TableDefinition, partitions: &[Partition]) -> Vec<String> {
    if table.is_delta() {
        return vec![create_schema(table.name()), register_delta(table.name(), table.location())];
    }
    let mut script = Vec::new();
    if table.has_timestamp() {
        let catalog = identifier(table.name().catalog());
        script.push(format!("SET SESSION {catalog}.timestamp_precision = 'MILLISECONDS'"));
    }
    script.push(create_schema(table.name()));
    let declaration = declaration(table, &LiveTable::default(), Precision::DEFAULT);
    script.push(format!("CREATE TABLE IF NOT EXISTS {declaration}"));
    match table.layout() {
        _ if !table.is_partitioned() => {}
        PartitionLayout::KeyValue => script.push(sync_partitions(table.name(), SyncMode::Add)),
        _ => {
            script.extend(partitions.iter().map(|each| register_partition(table, each)));
        }
    }
    script
}

pub(crate) fn find_schema(name: &TableName) -> String {
    let (catalog, schema) = (identifier(name.catalog()), literal(name.schema()));
    format!("SELECT 1 FROM {catalog}.information_schema.schemata WHERE schema_name = {schema}")
}

pub(crate) fn show_timestamp_precision() -> &'static str {
    "SHOW SESSION LIKE '%.timestamp_precision'"
}

pub(crate) fn show_create_table(name: &TableName) -> String {
    format!("SHOW CREATE TABLE {}", qualified(name, ""))
}

pub(crate) fn create_schema(name: &TableName) -> String {
    let (catalog, schema) = (identifier(name.catalog()), identifier(name.schema()));
    format!("CREATE SCHEMA IF NOT EXISTS {catalog}.{schema}")
}

/// Lacks `IF NOT EXISTS`, which would hide that another writer's definition has won.
/// The comments are those of `old`.
pub(crate) fn create_table(
    table: &TableDefinition,
    old: &LiveTable,
    precision: Precision,
) -> String {
    format!("CREATE TABLE {}", declaration(table, old, precision))
}

pub(crate) fn register_delta(name: &TableName, location: &str) -> String {
    call("register_table", name, &literal(location))
}

pub(crate) fn rename(from: &TableName, to: &TableName) -> String {
    format!("ALTER TABLE {} RENAME TO {}", qualified(from, ""), qualified(to, ""))
}

pub(crate) fn find_tables_starting_with(start: &TableName) -> String {
    format!(
        "SELECT table_name FROM {}.information_schema.tables \
         WHERE table_schema = {} AND starts_with(table_name, {})",
        identifier(start.catalog()),
        literal(start.schema()),
        literal(start.table())
    )
}

pub(crate) fn drop_table(name: &TableName) -> String {
    format!("DROP TABLE {}", qualified(name, ""))
}

pub(crate) fn add_column(name: &TableName, column: &Column, precision: Precision) -> String {
    format!("ALTER TABLE {} ADD COLUMN {}", qualified(name, ""), declare(column, precision))
}

pub(crate) fn drop_column(name: &TableName, column: &str) -> String {
    format!("ALTER TABLE {} DROP COLUMN {}", qualified(name, ""), identifier(column))
}

pub(crate) fn sync_partitions(name: &TableName, mode: SyncMode) -> String {
    let mode = match mode {
        SyncMode::Add => "ADD",
        SyncMode::Full => "FULL",
    };
    call("sync_partition_metadata", name, &literal(mode))
}

pub(crate) fn register_partition(table: &TableDefinition, partition: &Partition) -> String {
    let location = literal(&table.location_of(partition));
    let arguments = format!("{}, {location}", keys_and_values(table, partition));
    call("register_partition", table.name(), &arguments)
}

/// A call that can register nothing, because no table has a partition without keys.
pub(crate) fn register_no_partition(name: &TableName) -> String {
    call("register_partition", name, "ARRAY[], ARRAY[]")
}

pub(crate) fn unregister_partition(table: &TableDefinition, partition: &Partition) -> String {
    call("unregister_partition", table.name(), &keys_and_values(table, partition))
}

pub(crate) fn list_partitions(name: &TableName) -> String {
    format!("SELECT * FROM {}", qualified(name, "$partitions"))
}

/// Selects the positions in `partitions` of those that the catalog has.
///
/// The server compares typed values, so `03` finds `month=3`. The join alone would be enough; the
/// `WHERE` clause is what reaches the metastore and spares it the other partitions.
pub(crate) fn find_partitions(table: &TableDefinition, partitions: &[&Partition]) -> String {
    let keys = table.partition_columns();
    let rows = comma_separated(partitions.iter().enumerate().map(|(position, partition)| {
        let values = keys.iter().zip(partition.values());
        let values = comma_separated(values.map(|(key, value)| typed(value.as_deref(), key)));
        format!("({position}, {values})")
    }));
    let aliases = comma_separated((0..keys.len()).map(|index| format!("k{index}")));
    let conditions = keys.iter().enumerate().map(|(index, key)| {
        let column = format!("known.{}", identifier(&key.name));
        let values = partitions.iter().map(|each| each.values()[index].as_deref());
        let filter = is_one_of(&column, key, &values.collect());
        format!("{column} IS NOT DISTINCT FROM wanted.k{index} AND ({filter})")
    });
    format!(
        "SELECT wanted.n FROM {} AS known, (VALUES {rows}) AS wanted (n, {aliases}) WHERE {}",
        qualified(table.name(), "$partitions"),
        conditions.collect::<Vec<_>>().join(" AND ")
    )
}

fn is_one_of(column: &str, key: &Column, values: &BTreeSet<Option<&str>>) -> String {
    let list = comma_separated(values.iter().map(|value| typed(*value, key)));
    if values.contains(&None) {
        format!("{column} IN ({list}) OR {column} IS NULL")
    } else {
        format!("{column} IN ({list})")
    }
}

fn typed(value: Option<&str>, key: &Column) -> String {
    let value = value.map_or_else(|| "NULL".to_owned(), literal);
    format!("CAST({value} AS {})", type_name(&key.data_type, Precision::DEFAULT))
}

fn declaration(table: &TableDefinition, old: &LiveTable, precision: Precision) -> String {
    let comment = |text: Option<&String>| {
        text.map(|text| format!(" COMMENT {}", literal(text))).unwrap_or_default()
    };
    let columns = one_per_line(table.all_columns().map(|column| {
        let old = old.column(&column.name);
        declare(column, precision) + &comment(old.and_then(|old| old.comment.as_ref()))
    })) + &comment(old.comment.as_ref());
    let mut properties = vec![
        format!("external_location = {}", literal(table.location())),
        "format = 'PARQUET'".to_owned(),
    ];
    if table.is_partitioned() {
        properties.push(format!("partitioned_by = {}", key_names(table)));
    }
    format!("{} {columns}\nWITH {}", qualified(table.name(), ""), one_per_line(properties))
}

fn declare(column: &Column, precision: Precision) -> String {
    format!("{} {}", identifier(&column.name), type_name(&column.data_type, precision))
}

fn type_name(data_type: &HiveType, precision: Precision) -> String {
    let inner = |data_type| type_name(data_type, precision);
    match data_type {
        HiveType::Boolean => "boolean".into(),
        HiveType::TinyInt => "tinyint".into(),
        HiveType::SmallInt => "smallint".into(),
        HiveType::Integer => "integer".into(),
        HiveType::BigInt => "bigint".into(),
        HiveType::Real => "real".into(),
        HiveType::Double => "double".into(),
        HiveType::Decimal { precision, scale } => format!("decimal({precision}, {scale})"),
        HiveType::Varchar => "varchar".into(),
        HiveType::Varbinary => "varbinary".into(),
        HiveType::Date => "date".into(),
        HiveType::Timestamp | HiveType::LocalTimestamp => format!("timestamp({})", precision.0),
        HiveType::Array(item) => format!("array({})", inner(item)),
        HiveType::Map(key, value) => format!("map({}, {})", inner(key), inner(value)),
        HiveType::Struct(fields) => {
            format!("row({})", comma_separated(fields.iter().map(|each| declare(each, precision))))
        }
    }
}

fn call(procedure: &str, name: &TableName, arguments: &str) -> String {
    let (schema, table) = (literal(name.schema()), literal(name.table()));
    format!(
        "CALL {}.system.{procedure}({schema}, {table}, {arguments})",
        identifier(name.catalog())
    )
}

fn keys_and_values(table: &TableDefinition, partition: &Partition) -> String {
    let values = table.registered_values(partition).into_iter().map(|value| literal(&value));
    format!("{}, ARRAY[{}]", key_names(table), comma_separated(values))
}

fn key_names(table: &TableDefinition) -> String {
    let names = table.partition_columns().iter().map(|key| literal(&key.name.to_lowercase()));
    format!("ARRAY[{}]", comma_separated(names))
}

fn qualified(name: &TableName, suffix: &str) -> String {
    let table = format!("{}{suffix}", name.table());
    [name.catalog(), name.schema(), &table].map(identifier).join(".")
}

fn identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

fn literal(text: &str) -> String {
    let text = text.replace('\'', "''");
    if !text.contains(char::is_control) {
        return format!("'{text}'");
    }
    // Statements get printed, and a control character must not reach a terminal.
    let escape = |c: char| match c {
        _ if c == '\\' || c.is_control() => format!("\\{:04X}", u32::from(c)),
        _ => c.to_string(),
    };
    format!("U&'{}'", text.chars().map(escape).collect::<String>())
}
