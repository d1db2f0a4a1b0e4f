//! A catalog that keeps nothing, and whose answers a test can hold back.

use std::sync::{Arc, Mutex};

use futures::channel::oneshot;
use lakeql_hive::{
    ColumnChanges, HiveError, HiveTableManager, LiveTable, Metastore, Partition, PartitionLayout,
    PartitionSource, TableChange, TableDefinition, TableName, Update, async_trait,
};
use lakeql_pipeline::Catalog;

#[derive(Debug, Default)]
pub(crate) struct ForgetfulMetastore {
    outage: Mutex<Option<oneshot::Receiver<()>>>,
}

impl ForgetfulMetastore {
    pub(crate) fn catalog(self: &Arc<Self>) -> Catalog {
        Catalog::new(HiveTableManager::over(self.clone()), "hive.lake.events".parse().unwrap())
    }

    /// The next check of access hangs until the returned value is dropped, and then fails.
    pub(crate) fn start_outage(&self) -> oneshot::Sender<()> {
        let (end, outage) = oneshot::channel();
        *self.outage.lock().unwrap() = Some(outage);
        end
    }
}

#[async_trait]
impl Metastore for ForgetfulMetastore {
    fn server(&self) -> &str {
        "forgetful"
    }

    async fn check_access(&self, name: &TableName, _: PartitionLayout) -> Result<(), HiveError> {
        let Some(outage) = self.outage.lock().unwrap().take() else { return Ok(()) };
        _ = outage.await;
        Err(HiveError::NotExternal(name.clone()))
    }

    async fn find_table(&self, _: &TableName) -> Result<Option<LiveTable>, HiveError> {
        Ok(None)
    }

    async fn create_table(&self, _: &TableDefinition) -> Result<(), HiveError> {
        Ok(())
    }

    async fn change_columns(
        &self,
        _: Update<'_>,
        _: &ColumnChanges,
    ) -> Result<TableChange, HiveError> {
        unreachable!("no table is ever found")
    }

    async fn replace_tables(&self, _: &[Update<'_>]) -> Result<(), HiveError> {
        Ok(())
    }

    async fn list_partitions(&self, _: &TableName) -> Result<Vec<Partition>, HiveError> {
        Ok(Vec::new())
    }

    async fn add_partitions(&self, _: &TableDefinition, _: &[Partition]) -> Result<(), HiveError> {
        Ok(())
    }

    async fn remove_partitions(
        &self,
        _: &TableDefinition,
        _: &[Partition],
    ) -> Result<(), HiveError> {
        Ok(())
    }

    async fn add_all_partitions(
        &self,
        _: &TableDefinition,
        _: &dyn PartitionSource,
    ) -> Result<Vec<Partition>, HiveError> {
        Ok(Vec::new())
    }
}
