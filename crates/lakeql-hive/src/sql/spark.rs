//! Spark SQL and HiveQL, which differ only in `CREATE TABLE` and one type.

use super::dialect::Dialect;
use super::lists::{comma_separated, one_per_line};
use crate::definition::{Partition, PartitionLayout, TableDefinition};
use crate::types::{Column, HiveType};

pub(super) fn script(
    table: &TableDefinition,
    partitions: &[Partition],
    dialect: Dialect,
) -> Vec<String> {
    let schema = identifier(table.name().schema());
    let name = format!("{schema}.{}", identifier(table.name().table()));
    let mut script =
        vec![format!("CREATE SCHEMA IF NOT EXISTS {schema}"), create_table(&name, table, dialect)];
    match table.layout() {
        PartitionLayout::DeltaLog => {}
        _ if !table.is_partitioned() => {}
        PartitionLayout::KeyValue => script.push(format!("MSCK REPAIR TABLE {name}")),
        PartitionLayout::ByLocation => {
            script.extend(partitions.iter().map(|each| add_partition(&name, table, each)));
        }
    }
    // Both engines expand `${...}` before they parse a statement, even inside quotes.
    if script.iter().any(|statement| statement.contains("${")) {
        script.insert(0, "SET spark.sql.variable.substitute=false".to_owned());
        if dialect == Dialect::Hive {
            script.insert(0, "SET hive.variable.substitute=false".to_owned());
        }
    }
    script
}

fn create_table(name: &str, table: &TableDefinition, dialect: Dialect) -> String {
    let location = literal(table.location());
    if table.is_delta() {
        return format!("CREATE TABLE IF NOT EXISTS {name} USING DELTA LOCATION {location}");
    }
    let declare = |column: &Column| {
        format!("{} {}", identifier(&column.name), type_name(&column.data_type, dialect))
    };
    let partitioned_by = match comma_separated(table.partition_columns().iter().map(declare)) {
        keys if keys.is_empty() => keys,
        keys => format!("\nPARTITIONED BY ({keys})"),
    };
    let (kind, storage) = match dialect {
        Dialect::Spark => ("TABLE", format!("\nUSING PARQUET{partitioned_by}")),
        _ => ("EXTERNAL TABLE", format!("{partitioned_by}\nSTORED AS PARQUET")),
    };
    let columns = one_per_line(table.columns().iter().map(declare));
    format!("CREATE {kind} IF NOT EXISTS {name} {columns}{storage}\nLOCATION {location}")
}

fn add_partition(name: &str, table: &TableDefinition, partition: &Partition) -> String {
    let pairs = table.partition_columns().iter().zip(partition.values());
    let values = comma_separated(pairs.map(|(key, value)| {
        let value = value.as_deref().map_or_else(|| "NULL".to_owned(), literal);
        format!("{} = {value}", identifier(&key.name))
    }));
    let location = literal(&table.location_of(partition));
    format!("ALTER TABLE {name} ADD IF NOT EXISTS PARTITION ({values}) LOCATION {location}")
}

fn type_name(data_type: &HiveType, dialect: Dialect) -> String {
    let inner = |data_type| type_name(data_type, dialect);
    match data_type {
        HiveType::Boolean => "BOOLEAN".into(),
        HiveType::TinyInt => "TINYINT".into(),
        HiveType::SmallInt => "SMALLINT".into(),
        HiveType::Integer => "INT".into(),
        HiveType::BigInt => "BIGINT".into(),
        HiveType::Real => "FLOAT".into(),
        HiveType::Double => "DOUBLE".into(),
        HiveType::Decimal { precision, scale } => format!("DECIMAL({precision}, {scale})"),
        HiveType::Varchar => "STRING".into(),
        HiveType::Varbinary => "BINARY".into(),
        HiveType::Date => "DATE".into(),
        HiveType::LocalTimestamp if dialect == Dialect::Spark => "TIMESTAMP_NTZ".into(),
        HiveType::Timestamp | HiveType::LocalTimestamp => "TIMESTAMP".into(),
        HiveType::Array(item) => format!("ARRAY<{}>", inner(item)),
        HiveType::Map(key, value) => format!("MAP<{}, {}>", inner(key), inner(value)),
        HiveType::Struct(fields) => {
            let fields = fields
                .iter()
                .map(|field| format!("{}: {}", identifier(&field.name), inner(&field.data_type)));
            format!("STRUCT<{}>", comma_separated(fields))
        }
    }
}

fn identifier(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

fn literal(text: &str) -> String {
    let escape = |c: char| match c {
        '\\' | '\'' => format!("\\{c}"),
        _ if c.is_control() => format!("\\u{:04X}", u32::from(c)),
        _ => c.to_string(),
    };
    format!("'{}'", text.chars().map(escape).collect::<String>())
}
