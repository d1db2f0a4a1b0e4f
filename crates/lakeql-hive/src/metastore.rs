//! What the table manager asks of a catalog.

use std::error::Error;

use async_trait::async_trait;

use crate::definition::{Partition, PartitionLayout, TableDefinition};
use crate::error::HiveError;
use crate::live::{ColumnChanges, LiveTable};
use crate::location::S3Scheme;
use crate::name::TableName;

/// A catalog of tables, columns and partitions, under a [`HiveTableManager`](crate::HiveTableManager).
///
/// No method deletes a file. One that loses a race with another writer fails with
/// [`HiveError::Conflict`], and the manager then looks at the table afresh and tries again. The
/// methods for partitions are called only for a table that has some in the catalog.
#[async_trait]
pub trait Metastore: Send + Sync {
    /// Tells this catalog from others that have a table of the same name. It holds no secret.
    fn server(&self) -> &str;

    /// How the catalog's readers spell S3 locations.
    fn s3_scheme(&self) -> S3Scheme {
        S3Scheme::default()
    }

    /// Checks, and changes nothing, that the catalog answers and can hold such a table.
    async fn check_access(
        &self,
        name: &TableName,
        layout: PartitionLayout,
    ) -> Result<(), HiveError>;

    /// What the catalog holds under `name`, if anything.
    async fn find_table(&self, name: &TableName) -> Result<Option<LiveTable>, HiveError>;

    /// Creates a table with no partitions, and its schema if need be. A taken name is a conflict.
    async fn create_table(&self, table: &TableDefinition) -> Result<(), HiveError>;

    /// Applies `changes` to `update.live`, and keeps its comments and partitions.
    async fn change_columns(
        &self,
        update: Update<'_>,
        changes: &ColumnChanges,
    ) -> Result<TableChange, HiveError>;

    /// Gives tables wholly new definitions, and keeps their comments.
    async fn replace_tables(&self, updates: &[Update<'_>]) -> Result<(), HiveError>;

    /// Every partition of a table.
    async fn list_partitions(&self, name: &TableName) -> Result<Vec<Partition>, HiveError>;

    /// Adds those of `partitions` that the catalog lacks, without going through all the others.
    async fn add_partitions(
        &self,
        table: &TableDefinition,
        partitions: &[Partition],
    ) -> Result<(), HiveError>;

    /// Removes those of `partitions` that the catalog has.
    async fn remove_partitions(
        &self,
        table: &TableDefinition,
        partitions: &[Partition],
    ) -> Result<(), HiveError>;

    /// Adds every partition that exists, and returns any that the catalog has and that do not.
    ///
    /// It reads the catalog before `source`, so that it never returns a partition which another
    /// writer has just added. A catalog that lists directories itself may drop those that are gone.
    async fn add_all_partitions(
        &self,
        table: &TableDefinition,
        source: &dyn PartitionSource,
    ) -> Result<Vec<Partition>, HiveError>;
}

/// A table that exists, and what it is to become.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Update<'a> {
    /// The definition that is wanted.
    pub table: &'a TableDefinition,
    /// What the catalog held a moment ago.
    pub live: &'a LiveTable,
    /// The table's partitions, for a catalog that must build it anew.
    pub partitions: &'a dyn PartitionSource,
}

/// Lists a table's partitions, on the rare occasions that a catalog needs them all.
#[async_trait]
pub trait PartitionSource: Send + Sync {
    /// Every partition that has files at this moment.
    async fn partitions(&self) -> Result<Vec<Partition>, Box<dyn Error + Send + Sync>>;
}

#[async_trait]
impl PartitionSource for Vec<Partition> {
    async fn partitions(&self) -> Result<Vec<Partition>, Box<dyn Error + Send + Sync>> {
        Ok(self.clone())
    }
}

pub(crate) async fn read_source(
    table: &TableDefinition,
    source: &dyn PartitionSource,
) -> Result<Vec<Partition>, HiveError> {
    let listed = source.partitions().await;
    let all = listed.map_err(|cause| HiveError::Listing { table: table.name().clone(), cause })?;
    table.validate_partitions(&all)?;
    Ok(all)
}

/// What it took to bring a table in line with its definition.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum TableChange {
    /// The table was already right.
    Unchanged,
    /// Columns were changed in place. The partitions are still registered.
    Altered,
    /// The table was absent.
    Created,
    /// Another table took the place of the old one.
    Recreated,
}

impl TableChange {
    /// Whether the table may lack partitions that were added before, so that all need adding.
    pub fn is_new(self) -> bool {
        matches!(self, Self::Created | Self::Recreated)
    }
}
