//! Making partitions visible, and forgetting them.

use std::collections::HashSet;

use super::catalog::{Action, Catalogs};
use crate::definition::{Partition, PartitionLayout, TableDefinition};
use crate::error::{HiveError, unless};
use crate::metastore::{PartitionSource, read_source};
use crate::name::TableName;
use crate::sql::trino::{self as sql, SyncMode};
use crate::types::HiveType;

/// Keeps a look-up far below Trino's limit of a million characters a statement.
const PARTITIONS_PER_LOOK_UP: usize = 200;

pub(super) async fn list(
    catalogs: &Catalogs,
    name: &TableName,
) -> Result<Vec<Partition>, HiveError> {
    let rows = catalogs.run(Action::LOOK_UP, name, &sql::list_partitions(name)).await?;
    Ok(rows.into_iter().map(Partition::new).collect())
}

/// Stops after a look-up if the catalog has them all. Otherwise a `key=value` table is synced and
/// checked again, and a table partitioned by location gets one call for each that is missing.
pub(super) async fn add(
    catalogs: &Catalogs,
    table: &TableDefinition,
    partitions: &[Partition],
) -> Result<(), HiveError> {
    let name = table.name();
    let (distinct, ambiguous): (Vec<_>, Vec<_>) =
        partitions.iter().partition(|partition| can_look_up(table, partition));
    let missing = find_missing(catalogs, table, &distinct).await?;
    if table.layout() == PartitionLayout::ByLocation {
        for partition in [missing, ambiguous].concat() {
            let statement = sql::register_partition(table, partition);
            unless("ALREADY_EXISTS", catalogs.run(Action::REGISTER, name, &statement).await)?;
        }
    } else if !missing.is_empty() || !ambiguous.is_empty() {
        catalogs.run(Action::SYNC, name, &sql::sync_partitions(name, SyncMode::Add)).await?;
        let count = find_missing(catalogs, table, &missing).await?.len();
        if count > 0 {
            let (table, location) = (name.clone(), table.location().to_owned());
            return Err(HiveError::PartitionsNotFound { table, location, count });
        }
    }
    Ok(())
}

pub(super) async fn remove(
    catalogs: &Catalogs,
    table: &TableDefinition,
    partitions: &[Partition],
) -> Result<(), HiveError> {
    for partition in partitions {
        let statement = sql::unregister_partition(table, partition);
        unless("NOT_FOUND", catalogs.run(Action::UNREGISTER, table.name(), &statement).await)?;
    }
    Ok(())
}

pub(super) async fn add_all(
    catalogs: &Catalogs,
    table: &TableDefinition,
    source: &dyn PartitionSource,
) -> Result<Vec<Partition>, HiveError> {
    let name = table.name();
    if table.layout() == PartitionLayout::KeyValue {
        catalogs.run(Action::SYNC, name, &sql::sync_partitions(name, SyncMode::Full)).await?;
        return Ok(Vec::new());
    }
    let mut known = list(catalogs, name).await?;
    let all = read_source(table, source).await?;
    add(catalogs, table, &all).await?;
    let wanted: HashSet<_> = all.iter().map(|each| table.registered_values(each)).collect();
    known.retain(|each| !wanted.contains(&table.registered_values(each)));
    Ok(known)
}

async fn find_missing<'a>(
    catalogs: &Catalogs,
    table: &TableDefinition,
    partitions: &[&'a Partition],
) -> Result<Vec<&'a Partition>, HiveError> {
    let mut missing = Vec::new();
    for chunk in partitions.chunks(PARTITIONS_PER_LOOK_UP) {
        let known = catalogs.look_up(table.name(), &sql::find_partitions(table, chunk)).await?;
        let known: HashSet<usize> = known.iter().filter_map(|text| text.parse().ok()).collect();
        missing.extend((0..chunk.len()).filter(|at| !known.contains(at)).map(|at| chunk[at]));
    }
    Ok(missing)
}

/// Whether finding these values in the catalog proves that it has this very directory.
///
/// Trino rounds timestamps, equates `0.0` with `-0.0`, and shows the text `\N` as null.
fn can_look_up(table: &TableDefinition, partition: &Partition) -> bool {
    let mut values = table.partition_columns().iter().zip(partition.values());
    values.all(|(key, value)| match key.data_type {
        HiveType::Timestamp | HiveType::LocalTimestamp | HiveType::Real | HiveType::Double => false,
        HiveType::Varchar => value.as_deref().is_some_and(|text| text != r"\N"),
        _ => true,
    })
}
