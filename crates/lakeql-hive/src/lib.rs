//! Makes directories of Parquet files queryable as Hive tables.
//!
//! - [`TableDefinition`] describes an external table, from an Arrow schema or by hand, and renders
//!   its [statements](TableDefinition::statements) for Trino, Spark or Hive without any I/O.
//! - [`HiveTableManager`] keeps a live catalog in step with definitions and partitions, through any
//!   [`Metastore`].
//! - For Trino it takes a [`StatementExecutor`], such as `TrinoClient` of the default feature `trino`.
//! - `GlueMetastore`, behind the feature `glue`, is the AWS Glue Data Catalog.
//!
//! ```
//! use lakeql_hive::arrow_schema::{DataType, Field, Schema};
//! use lakeql_hive::*;
//!
//! let schema = Schema::new(vec![Field::new("id", DataType::Int64, false)]);
//! let location = build_external_location("s3://lake/orders", "all.parquet", S3Scheme::default())?;
//! let table = TableDefinition::from_arrow("hive.shop.orders".parse()?, location, &schema)?
//!     .partitioned_by(vec![Column::new("year", HiveType::Integer)], PartitionLayout::KeyValue)?;
//!
//! let statements = table.statements(Dialect::Spark, &[])?;
//! assert!(statements[1].ends_with("LOCATION 's3a://lake/orders/all.parquet'"));
//! assert_eq!(statements[2], "MSCK REPAIR TABLE `shop`.`orders`");
//!
//! // With a server, after each load:
//! # #[cfg(feature = "trino")]
//! async fn register(table: &TableDefinition) -> Result<(), Box<dyn std::error::Error>> {
//!     let client = TrinoClient::from_env("http://localhost:8080")?;
//!     let manager = HiveTableManager::new(std::sync::Arc::new(client));
//!     manager.ensure_table(table).await?;
//!     manager.add_partitions(table, &[Partition::new([Some("2025")])]).await?;
//!     Ok(())
//! }
//! # Ok::<(), DefinitionError>(())
//! ```
//!
//! # What a Trino catalog must allow
//!
//! Creating tables and syncing `key=value` partitions work on a stock catalog. The rest needs a
//! catalog property, which [`HiveError::Denied`] names:
//!
//! | For | Set to `true` |
//! |---|---|
//! | A new column | `hive.allow-add-column` |
//! | A changed type, a new struct field, other partition columns | `hive.allow-rename-table`, `hive.allow-drop-table` |
//! | Removing a column from a snapshot | `hive.allow-drop-column` |
//! | [`PartitionLayout::ByLocation`] | `hive.allow-register-partition-procedure` |
//! | [`PartitionLayout::DeltaLog`], in a `delta_lake` catalog | `delta.register-table-procedure.enabled` |
//!
//! `hive.security=allow-all` covers the first three rows. From Trino 441 it is the default, and
//! their properties do not exist.
//!
//! # TLS
//!
//! The clients use the program's rustls provider if it has installed one, and otherwise ring. A
//! program that builds rustls with another provider turns off the default feature `ring`, because
//! with two compiled in, rustls cannot choose one for the program's other crates.

#![cfg_attr(docsrs, feature(doc_cfg))]

mod backoff;
mod definition;
mod definition_error;
mod error;
mod executor;
#[cfg(feature = "glue")]
mod glue;
#[cfg(any(feature = "glue", feature = "trino"))]
mod http;
mod live;
mod location;
mod manager;
mod metastore;
mod name;
mod sql;
mod trino;
mod types;

pub use arrow_schema;
pub use async_trait::async_trait;

pub use crate::definition::{Partition, PartitionLayout, TableDefinition};
pub use crate::definition_error::DefinitionError;
pub use crate::error::HiveError;
pub use crate::executor::{Row, StatementError, StatementExecutor};
#[cfg(feature = "glue")]
#[cfg_attr(docsrs, doc(cfg(feature = "glue")))]
pub use crate::glue::{AwsCredentials, AwsKeys, GlueConfig, GlueConfigError, GlueMetastore};
pub use crate::live::{ColumnChanges, ExtraColumns, LiveColumn, LiveFormat, LiveTable};
pub use crate::location::{S3Scheme, build_external_location};
pub use crate::manager::HiveTableManager;
pub use crate::metastore::{Metastore, PartitionSource, TableChange, Update};
pub use crate::name::TableName;
pub use crate::sql::Dialect;
#[cfg(feature = "trino")]
#[cfg_attr(docsrs, doc(cfg(feature = "trino")))]
pub use crate::trino::{
    client::TrinoClient,
    config::{TrinoConfig, TrinoConfigError},
};
pub use crate::types::{Column, HiveType};
