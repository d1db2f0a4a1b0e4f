//! Decides what a catalog needs, and tries again after losing a race.

use std::error::Error;
use std::fmt;
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;

use crate::backoff;
use crate::definition::{Partition, PartitionLayout, TableDefinition};
use crate::definition_error::DefinitionError;
use crate::error::HiveError;
use crate::executor::StatementExecutor;
use crate::live::{ColumnChanges, ExtraColumns, LiveFormat, LiveTable};
use crate::location::{self, S3Scheme};
use crate::metastore::{Metastore, PartitionSource, TableChange, Update};
use crate::name::TableName;
use crate::trino::TrinoMetastore;

const CONFLICT_RETRIES: u32 = 7;

/// Keeps external tables in a catalog in step with their files. It never deletes data.
///
/// Every operation can be repeated. Its methods need a Tokio runtime with timers.
#[derive(Clone)]
pub struct HiveTableManager {
    metastore: Arc<dyn Metastore>,
    s3_scheme: S3Scheme,
}

impl HiveTableManager {
    /// A manager of Trino's catalogs, which sends its statements through `executor`.
    pub fn new(executor: Arc<dyn StatementExecutor>) -> Self {
        Self::over(Arc::new(TrinoMetastore::new(executor)))
    }

    /// A manager of any catalog, such as Glue.
    pub fn over(metastore: Arc<dyn Metastore>) -> Self {
        Self { s3_scheme: metastore.s3_scheme(), metastore }
    }

    /// Sets the scheme that [`build_external_location`](Self::build_external_location) gives S3.
    #[must_use]
    pub fn with_s3_scheme(self, s3_scheme: S3Scheme) -> Self {
        Self { s3_scheme, ..self }
    }

    /// The metastore's [`server`](Metastore::server).
    pub fn server(&self) -> &str {
        self.metastore.server()
    }

    /// [`build_external_location`](crate::build_external_location) with this manager's S3 scheme.
    pub fn build_external_location(
        &self,
        root: &str,
        directory: &str,
    ) -> Result<String, DefinitionError> {
        location::build_external_location(root, directory, self.s3_scheme)
    }

    /// Checks that the server answers, accepts the credentials, has the catalog of `name` and
    /// allows tables of this layout. It changes nothing, so call it before writing data.
    pub async fn check_access(
        &self,
        name: &TableName,
        layout: PartitionLayout,
    ) -> Result<(), HiveError> {
        self.metastore.check_access(name, layout).await
    }

    /// What the catalog holds under `name`, if anything.
    pub async fn find_table(&self, name: &TableName) -> Result<Option<LiveTable>, HiveError> {
        retry_conflicts(|| self.metastore.find_table(name)).await
    }

    /// Like [`find_table`](Self::find_table), but fails if the name is taken by anything other than
    /// an external table over `location`.
    pub async fn find_table_at(
        &self,
        name: &TableName,
        location: &str,
    ) -> Result<Option<LiveTable>, HiveError> {
        match self.find_table(name).await? {
            Some(live) if !live.points_at(location) => Err(match live.location {
                None => HiveError::NotExternal(name.clone()),
                Some(found) => {
                    HiveError::OtherLocation { table: name.clone(), found, wanted: location.into() }
                }
            }),
            live => Ok(live),
        }
    }

    /// Makes the catalog's table read every column of `table`. Follow it with
    /// [`add_partitions`](Self::add_partitions).
    ///
    /// It creates the schema and the table if they are absent, and adds columns and struct fields.
    /// Those that `table` lacks are kept, as are comments. It fails if the name belongs to a view, a
    /// managed table or a table over another location.
    ///
    /// For a changed type or a new struct field, Trino must build the table anew. If its partitions
    /// are [by location](PartitionLayout::ByLocation), that takes
    /// [`ensure_table_with`](Self::ensure_table_with).
    pub async fn ensure_table(&self, table: &TableDefinition) -> Result<TableChange, HiveError> {
        self.ensure_table_with(table, ExtraColumns::Keep, &Unlisted).await
    }

    /// [`ensure_table`](Self::ensure_table) with [`ExtraColumns::Drop`], for a table whose files
    /// have all been replaced.
    pub async fn ensure_snapshot_table(
        &self,
        table: &TableDefinition,
    ) -> Result<TableChange, HiveError> {
        self.ensure_table_with(table, ExtraColumns::Drop, &Unlisted).await
    }

    /// [`ensure_table`](Self::ensure_table), given a way to list the partitions.
    pub async fn ensure_table_with(
        &self,
        table: &TableDefinition,
        extra: ExtraColumns,
        partitions: &dyn PartitionSource,
    ) -> Result<TableChange, HiveError> {
        // A creation can take effect and still end in a conflict, when its answer is lost.
        let was_absent = OnceLock::new();
        let change = retry_conflicts(|| async {
            match self.find_table_at(table.name(), table.location()).await? {
                Some(live) => self.update(Update { table, live: &live, partitions }, extra).await,
                None => {
                    was_absent.get_or_init(|| ());
                    self.metastore.create_table(table).await.map(|()| TableChange::Created)
                }
            }
        })
        .await?;
        Ok(was_absent.get().map_or(change, |()| TableChange::Created))
    }

    async fn update(
        &self,
        update: Update<'_>,
        extra: ExtraColumns,
    ) -> Result<TableChange, HiveError> {
        let Update { table, live, .. } = update;
        check_format(table, live)?;
        if !table.is_delta() && (live.format != LiveFormat::Parquet || !live.has_keys_of(table)) {
            return self.metastore.replace_tables(&[update]).await.map(|()| TableChange::Recreated);
        }
        match live.changes_for(table, extra) {
            changes if changes == ColumnChanges::default() => Ok(TableChange::Unchanged),
            changes => self.metastore.change_columns(update, &changes).await,
        }
    }

    /// Gives the name to `table`, whatever external table has it now. Follow it with
    /// [`set_partitions`](Self::set_partitions).
    ///
    /// Trino builds the new table under another name and then renames it, so a query may fail but
    /// never sees part of the rows, and a failure leaves the old table.
    pub async fn recreate_table(&self, table: &TableDefinition) -> Result<(), HiveError> {
        retry_conflicts(|| self.recreate(std::slice::from_ref(&table))).await
    }

    /// [`recreate_table`](Self::recreate_table) for a snapshot and its history. Trino replaces
    /// neither unless it has built both.
    pub async fn recreate_table_pair(
        &self,
        latest: &TableDefinition,
        all: &TableDefinition,
    ) -> Result<(), HiveError> {
        let pair = [latest, all];
        retry_conflicts(|| self.recreate(&pair)).await
    }

    async fn recreate(&self, tables: &[&TableDefinition]) -> Result<(), HiveError> {
        let (mut present, mut absent) = (Vec::new(), Vec::new());
        for &table in tables {
            match self.find_table(table.name()).await? {
                None => absent.push(table),
                Some(live) => present.push((table, check_format(table, &live).map(|()| live)?)),
            }
        }
        let updates =
            present.iter().map(|(table, live)| Update { table, live, partitions: &Unlisted });
        self.metastore.replace_tables(&updates.collect::<Vec<_>>()).await?;
        for table in absent {
            self.metastore.create_table(table).await?;
        }
        Ok(())
    }

    /// Makes `partitions`, whose directories must exist, visible to queries. It asks the catalog
    /// about just these. An unpartitioned table and a Delta table need nothing.
    pub async fn add_partitions(
        &self,
        table: &TableDefinition,
        partitions: &[Partition],
    ) -> Result<(), HiveError> {
        if !table.registers_partitions() {
            return Ok(());
        }
        table.validate_partitions(partitions)?;
        retry_conflicts(|| self.metastore.add_partitions(table, partitions)).await
    }

    /// Takes `partitions` out of the catalog, if it has them. Their files stay.
    pub async fn remove_partitions(
        &self,
        table: &TableDefinition,
        partitions: &[Partition],
    ) -> Result<(), HiveError> {
        if !table.registers_partitions() {
            return Ok(());
        }
        table.validate_partitions(partitions)?;
        retry_conflicts(|| self.metastore.remove_partitions(table, partitions)).await
    }

    /// Adds every partition that exists, and drops those that are gone. It is safe beside writers
    /// that add partitions.
    pub async fn set_partitions(
        &self,
        table: &TableDefinition,
        source: &dyn PartitionSource,
    ) -> Result<(), HiveError> {
        if !table.registers_partitions() {
            return Ok(());
        }
        let add_all = || retry_conflicts(|| self.metastore.add_all_partitions(table, source));
        let gone = add_all().await?;
        if !gone.is_empty() {
            self.remove_partitions(table, &gone).await?;
            // Another writer may have filled one of them again, and found it still registered.
            add_all().await?;
        }
        Ok(())
    }

    /// [`set_partitions`](Self::set_partitions) for a catalog that lists the directories itself, as
    /// Trino does those named `key=value`.
    pub async fn sync_partitions(&self, table: &TableDefinition) -> Result<(), HiveError> {
        self.set_partitions(table, &Unlisted).await
    }

    /// Every partition of a partitioned table. Trino gives `3` for an integer `month=03`.
    pub async fn list_partitions(&self, name: &TableName) -> Result<Vec<Partition>, HiveError> {
        self.metastore.list_partitions(name).await
    }
}

impl fmt::Debug for HiveTableManager {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HiveTableManager").field("server", &self.server()).finish_non_exhaustive()
    }
}

/// The source of a caller who has given none.
struct Unlisted;

#[async_trait]
impl PartitionSource for Unlisted {
    async fn partitions(&self) -> Result<Vec<Partition>, Box<dyn Error + Send + Sync>> {
        Err("the catalog cannot find them itself; give a PartitionSource".into())
    }
}

/// Replacing a managed table would delete its files, and a Delta table is never turned into a
/// listed one or back.
fn check_format(table: &TableDefinition, live: &LiveTable) -> Result<(), HiveError> {
    if live.location.is_none() {
        Err(HiveError::NotExternal(table.name().clone()))
    } else if table.is_delta() != (live.format == LiveFormat::Delta) {
        Err(HiveError::OtherFormat { table: table.name().clone(), wants_delta: table.is_delta() })
    } else {
        Ok(())
    }
}

async fn retry_conflicts<T, F>(attempt: impl Fn() -> F) -> Result<T, HiveError>
where
    F: Future<Output = Result<T, HiveError>>,
{
    for pause in backoff::pauses(CONFLICT_RETRIES) {
        match attempt().await {
            Err(HiveError::Conflict(error)) => tracing::debug!(%error, "trying again"),
            result => return result,
        }
        tokio::time::sleep(pause).await;
    }
    attempt().await
}
