//! The AWS Glue Data Catalog as a metastore.

mod client;
mod config;
mod partitions;
mod sign;
mod table;
mod type_text;

use async_trait::async_trait;
use serde_json::{Value, json};

use self::client::{ALREADY_EXISTS, Client, NOT_FOUND, Operation};
pub use self::config::{AwsCredentials, AwsKeys, GlueConfig, GlueConfigError};
use self::partitions::Partitions;
use self::table::STORAGE;
use crate::definition::{Partition, PartitionLayout, TableDefinition};
use crate::error::{HiveError, unless};
use crate::live::{ColumnChanges, LiveFormat, LiveTable};
use crate::location::S3Scheme;
use crate::metastore::{Metastore, PartitionSource, TableChange, Update};
use crate::name::TableName;

/// The AWS Glue Data Catalog, which Athena reads. A [`TableName`]'s schema is the database, and its
/// catalog plays no part.
///
/// Tables are changed in place, on condition that nobody else has changed them meanwhile, and keep
/// the comments and parameters that others have set. Throttled requests are repeated.
///
/// ```no_run
/// use std::sync::Arc;
///
/// use lakeql_hive::*;
///
/// async fn register(keys: AwsKeys) -> Result<(), Box<dyn std::error::Error>> {
///     let glue = GlueMetastore::new(GlueConfig::new("eu-west-1", Arc::new(keys))?)?;
///     let name = TableName::parse_in_database("shop.orders")?;
///     let columns = vec![Column::new("id", HiveType::BigInt)];
///     let table = TableDefinition::new(name, "s3://lake/orders", columns)?;
///     HiveTableManager::over(Arc::new(glue)).ensure_table(&table).await?;
///     Ok(())
/// }
/// ```
#[derive(Debug)]
pub struct GlueMetastore {
    client: Client,
}

impl GlueMetastore {
    /// Checks the settings without connecting.
    pub fn new(config: GlueConfig) -> Result<Self, GlueConfigError> {
        Ok(Self { client: Client::new(config)? })
    }

    fn partitions<'a>(&'a self, name: &'a TableName) -> Partitions<'a> {
        Partitions { client: &self.client, name }
    }

    /// The partitions change first: if this stops halfway, the table still shows that work is due.
    /// They are gone through again afterwards, for those that another writer has added meanwhile.
    async fn update_table(
        &self,
        table: &TableDefinition,
        old: &Value,
        input: Value,
        has_new_types: bool,
    ) -> Result<(), HiveError> {
        let name = table.name();
        let retype_partitions = || async {
            if has_new_types && table.registers_partitions() {
                self.partitions(name).list(Some(&input[STORAGE]["Columns"])).await?;
            }
            Ok::<(), HiveError>(())
        };
        retype_partitions().await?;
        let mut request = json!({ "DatabaseName": name.schema(), "TableInput": input });
        if let Some(version) = old.get("VersionId") {
            request["VersionId"] = version.clone();
        }
        self.client.call(Operation::UPDATE_TABLE, name, &request).await?;
        retype_partitions().await
    }
}

#[async_trait]
impl Metastore for GlueMetastore {
    fn server(&self) -> &str {
        self.client.config.endpoint.as_str()
    }

    fn s3_scheme(&self) -> S3Scheme {
        S3Scheme::S3
    }

    async fn check_access(&self, name: &TableName, _: PartitionLayout) -> Result<(), HiveError> {
        let database = json!({ "Name": name.schema() });
        unless(NOT_FOUND, self.client.call(Operation::GET_DATABASE, name, &database).await)
            .map(drop)
    }

    async fn find_table(&self, name: &TableName) -> Result<Option<LiveTable>, HiveError> {
        Ok(unless(NOT_FOUND, self.client.get_table(name).await)?.as_ref().map(table::read))
    }

    async fn create_table(&self, table: &TableDefinition) -> Result<(), HiveError> {
        let (name, input) = (table.name(), table::define(table, &Value::Null));
        let request = json!({ "DatabaseName": name.schema(), "TableInput": input });
        let create = || self.client.call(Operation::CREATE_TABLE, name, &request);
        // Many roles may create tables but no database, so that is tried only when it is absent.
        if unless(NOT_FOUND, create().await)?.is_none() {
            let database = json!({ "DatabaseInput": { "Name": name.schema() } });
            let created = self.client.call(Operation::CREATE_DATABASE, name, &database).await;
            unless(ALREADY_EXISTS, created)?;
            create().await?;
        }
        Ok(())
    }

    async fn change_columns(
        &self,
        Update { table, live, .. }: Update<'_>,
        changes: &ColumnChanges,
    ) -> Result<TableChange, HiveError> {
        let old = described(live);
        let input = table::change(&old, changes);
        self.update_table(table, &old, input, !changes.retyped.is_empty()).await?;
        Ok(TableChange::Altered)
    }

    async fn replace_tables(&self, updates: &[Update<'_>]) -> Result<(), HiveError> {
        for &Update { table, live, .. } in updates {
            let (name, old) = (table.name(), described(live));
            let keeps_partitions = live.format == LiveFormat::Parquet
                && live.has_keys_of(table)
                && live.points_at(table.location());
            if !keeps_partitions && !live.partitioned_by.is_empty() {
                self.partitions(name).remove(&self.list_partitions(name).await?).await?;
            }
            self.update_table(table, &old, table::define(table, &old), keeps_partitions).await?;
        }
        Ok(())
    }

    async fn list_partitions(&self, name: &TableName) -> Result<Vec<Partition>, HiveError> {
        let registered = self.partitions(name).list(None).await?;
        Ok(registered.into_iter().map(|(partition, _)| partition).collect())
    }

    async fn add_partitions(
        &self,
        table: &TableDefinition,
        partitions: &[Partition],
    ) -> Result<(), HiveError> {
        self.partitions(table.name()).add(table, partitions).await
    }

    async fn remove_partitions(
        &self,
        table: &TableDefinition,
        partitions: &[Partition],
    ) -> Result<(), HiveError> {
        self.partitions(table.name()).remove(partitions).await
    }

    async fn add_all_partitions(
        &self,
        table: &TableDefinition,
        source: &dyn PartitionSource,
    ) -> Result<Vec<Partition>, HiveError> {
        self.partitions(table.name()).add_all(table, source).await
    }
}

fn described(live: &LiveTable) -> Value {
    live.native.parse().unwrap_or_default()
}
