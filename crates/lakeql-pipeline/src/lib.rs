//! Writes records as Hive-partitioned Parquet, on disk or object storage, without ever losing or
//! doubling any, and registers the table in Trino.
//!
//! ```
//! use std::sync::Arc;
//!
//! use lakeql_pipeline::storage::ObjectStorage;
//! use lakeql_pipeline::{Input, LoadStrategy, Table, WriteConfig, execute_write_pipeline};
//! use serde_json::json;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), lakeql_pipeline::PipelineError> {
//! // Or `Table::open("s3://lake/orders").await?`.
//! let table = Table::new(Arc::new(ObjectStorage::memory()));
//! let orders = vec![
//!     json!({ "id": 1, "region": "eu", "placed": "2025-03-20" }),
//!     json!({ "id": 2, "region": "us", "placed": "2025-03-21" }),
//! ];
//!
//! let mut config = WriteConfig::new(LoadStrategy::Append).partitioning("region/placed:year")?;
//! config.load_id = Some("orders-2025-03".into());
//!
//! let report = execute_write_pipeline(Input::records(orders.clone()), &table, config.clone()).await?;
//! assert!(report.files_written[0].starts_with("all.parquet/region=eu/year=2025/"));
//!
//! let retry = execute_write_pipeline(Input::records(orders), &table, config).await?;
//! assert!(retry.already_loaded);
//! # Ok(())
//! # }
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Load files, Arrow batches or `Serialize` records | [`execute_write_pipeline`], [`Input`] |
//! | Change or remove rows | [`LoadStrategy::Merge`], [`Table::delete`] |
//! | Let a struct's Rust type decide the columns | [`Input::typed`], [`record_schema`] |
//! | Take records as they come, and resume after a crash | [`Writer`] |
//! | Use your own store or credentials | [`Table::on_object_store`], [`Table::open_with`] |
//! | Decide whether to try again | [`PipelineError::is_transient`], [`PipelineError::effect`] |
//! | Read its files | [`Table::schema`], [`Table::layout`], [`Table::files_with_facts`] |
//! | Load from many machines | [`Table::stage`], [`Table::commit`] |
//! | Make a table queryable | [`Catalog`], [`Table::register`] |
//! | Look at a table | [`Table::describe`], [`Table::files`], [`Table::log`] |
//! | Look after it | [`Table::compact`], [`Table::recover`], [`Table::check`] |
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `s3`, `aws-profile`, `azure`, `gcs` | Object stores by their URLs |
//! | `delta` | Delta tables |
//! | `trino`, `glue` | Catalogs |
//! | `bzip2`, `xz`, `zip` | Inputs in these compressions |
//! | `conformance` | The tests for a storage backend |
//! | `ring` (default) | ring as their TLS provider, unless the program has installed one |

#![cfg_attr(docsrs, feature(doc_cfg))]

mod adopt;
mod bind;
mod catalog;
mod config;
mod control;
mod error;
mod facts;
mod guards;
mod input;
mod keys;
mod limit;
mod new_files;
mod pass;
mod rejects;
mod remedy;
mod report;
mod revision;
mod rewrite;
mod rows;
mod stage;
mod sync;
mod table;
mod threads;
mod tickets;
mod transaction;
mod typed;
mod upkeep;
mod workspace;
mod write;
mod writer;

pub use catalog::Catalog;
pub use config::{
    ChangedFiles, DerivedColumn, FileOptions, LoadStrategy, PartitionBy, PartitionColumn,
    WriteConfig,
};
pub use control::{Control, Progress};
pub use error::{AdoptionProblem, Effect, InvalidSetting, PipelineError, Refusal};
pub use facts::UnreadableFile;
pub use input::Input;
pub use lakeql_parquet::{Compression, ParquetOptions, ParquetVersion};
pub use lakeql_table::{
    ColumnFacts, ColumnNames, DataFile, FileFacts, Outdated, Recovery, Rules, TableError,
    TableFormat,
};
pub use limit::Limit;
pub use remedy::{Note, Remedy, Setting, Upkeep};
pub use report::{ColumnInfo, Rename, WriteReport};
pub use rows::DeleteOptions;
pub use table::Table;
pub use tickets::{CommitOptions, Ticket};
pub use typed::record_schema;
pub use upkeep::{
    CommitInfo, CompactOptions, DirectoryInfo, Findings, LoadInfo, PartitionInfo, TableInfo,
};
pub use write::execute_write_pipeline;
pub use writer::{Commit, Writer, WriterOptions};
pub use {arrow_array, arrow_schema, chrono, futures, serde_json};
pub use {
    lakeql_expr as expr, lakeql_hive as hive, lakeql_partition as partition, lakeql_read as read,
    lakeql_storage as storage,
};
