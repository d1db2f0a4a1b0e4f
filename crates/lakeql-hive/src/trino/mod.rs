//! Trino's Hive and Delta Lake connectors as a metastore.

mod catalog;
#[cfg(feature = "trino")]
pub(crate) mod client;
#[cfg(feature = "trino")]
pub(crate) mod config;
mod partitions;
mod rebuild;
mod show_create;
mod tokens;

use std::sync::Arc;

use async_trait::async_trait;

use self::catalog::{Action, Catalogs};
use crate::definition::{Partition, PartitionLayout, TableDefinition};
use crate::error::HiveError;
use crate::executor::StatementExecutor;
use crate::live::{ColumnChanges, LiveTable};
use crate::metastore::{Metastore, PartitionSource, TableChange, Update};
use crate::name::TableName;
use crate::sql::trino as sql;

/// The catalogs of a Trino server, changed through SQL.
pub(crate) struct TrinoMetastore(Catalogs);

impl TrinoMetastore {
    pub(crate) fn new(executor: Arc<dyn StatementExecutor>) -> Self {
        Self(Catalogs(executor))
    }

    /// Returns whether it has dropped any.
    async fn drop_columns(&self, name: &TableName, columns: &[String]) -> Result<bool, HiveError> {
        for (dropped, column) in columns.iter().enumerate() {
            match self.0.run(Action::DROP_COLUMN, name, &sql::drop_column(name, column)).await {
                Err(error) if error.has_code(&["PERMISSION_DENIED", "NOT_SUPPORTED"]) => {
                    tracing::warn!(%error, column, "a column that no file has reads as null");
                    return Ok(dropped > 0);
                }
                result => drop(result?),
            }
        }
        Ok(!columns.is_empty())
    }
}

#[async_trait]
impl Metastore for TrinoMetastore {
    fn server(&self) -> &str {
        self.0.0.server()
    }

    async fn check_access(
        &self,
        name: &TableName,
        layout: PartitionLayout,
    ) -> Result<(), HiveError> {
        self.0.schema_exists(name).await?;
        self.0.check_layout(name, layout).await
    }

    async fn find_table(&self, name: &TableName) -> Result<Option<LiveTable>, HiveError> {
        self.0.find_table(name).await
    }

    async fn create_table(&self, table: &TableDefinition) -> Result<(), HiveError> {
        let (catalogs, name) = (&self.0, table.name());
        // A table whose partitions cannot be registered would return no rows and no error, and a
        // stock catalog would not let it be dropped again.
        catalogs.check_layout(name, table.layout()).await?;
        // Even with IF NOT EXISTS, CREATE SCHEMA takes a right that many users lack.
        if catalogs.schema_exists(name).await? {
            rebuild::bring_back(catalogs, table).await?;
        } else {
            catalogs.run(Action::CREATE_SCHEMA, name, &sql::create_schema(name)).await?;
        }
        let (action, statement) = if table.is_delta() {
            (Action::REGISTER_DELTA, sql::register_delta(name, table.location()))
        } else {
            let precision = catalogs.timestamp_precision(table).await?;
            (Action::CREATE, sql::create_table(table, &LiveTable::default(), precision))
        };
        catalogs.run(action, name, &statement).await.map(drop)
    }

    async fn change_columns(
        &self,
        update: Update<'_>,
        changes: &ColumnChanges,
    ) -> Result<TableChange, HiveError> {
        let (table, name) = (update.table, update.table.name());
        // The connector takes the columns from the log, and altering them would write to it.
        if table.is_delta() {
            return Ok(TableChange::Unchanged);
        }
        if !changes.retyped.is_empty() {
            let table = &table.with_columns(update.live.columns_after(changes))?;
            rebuild::replace(&self.0, &[Update { table, ..update }]).await?;
            return Ok(TableChange::Recreated);
        }
        for column in &changes.added {
            let statement = sql::add_column(name, column, self.0.timestamp_precision(table).await?);
            self.0.run(Action::ADD_COLUMN, name, &statement).await?;
        }
        let is_altered =
            self.drop_columns(name, &changes.dropped).await? || !changes.added.is_empty();
        Ok(if is_altered { TableChange::Altered } else { TableChange::Unchanged })
    }

    async fn replace_tables(&self, updates: &[Update<'_>]) -> Result<(), HiveError> {
        // Dropping a table that the Delta connector created deletes its files.
        match updates.iter().find(|update| update.table.is_delta()) {
            Some(delta) => Err(HiveError::NotExternal(delta.table.name().clone())),
            None => rebuild::replace(&self.0, updates).await,
        }
    }

    async fn list_partitions(&self, name: &TableName) -> Result<Vec<Partition>, HiveError> {
        partitions::list(&self.0, name).await
    }

    async fn add_partitions(
        &self,
        table: &TableDefinition,
        partitions: &[Partition],
    ) -> Result<(), HiveError> {
        partitions::add(&self.0, table, partitions).await
    }

    async fn remove_partitions(
        &self,
        table: &TableDefinition,
        partitions: &[Partition],
    ) -> Result<(), HiveError> {
        partitions::remove(&self.0, table, partitions).await
    }

    async fn add_all_partitions(
        &self,
        table: &TableDefinition,
        source: &dyn PartitionSource,
    ) -> Result<Vec<Partition>, HiveError> {
        partitions::add_all(&self.0, table, source).await
    }
}
