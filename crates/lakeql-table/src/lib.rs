//! What a lakeql table is: its [`Definition`], its files and its [`Log`], in each table format.
//!
//! An operation describes what it wants as a [`Change`]. [`commit`] checks that against what other
//! writers have done since, and the table's format stores it as an [`Entry`]. This crate does not
//! read inputs or encode Parquet: `lakeql-pipeline` does, and is the one to use for loading.
//!
//! ```
//! use std::sync::Arc;
//!
//! use lakeql_storage::ObjectStorage;
//! use lakeql_table::{Access, Action, Change, OpenTable, Outcome, Staging, commit, open};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), lakeql_table::TableError> {
//! let staging = Staging::new(Arc::new(ObjectStorage::memory()), None);
//! let OpenTable { log, mut head, .. } = open(staging, None, Access::Write, None).await?;
//!
//! let mut change = Change::new(Action::Append, head.number);
//! change.marks.bookmarks.insert("orders".into(), "17".into());
//! if let Outcome::Committed(entry) = commit(&*log, &mut head, &change, &|| false).await? {
//!     log.publish(&entry).await?;
//! }
//! assert_eq!(log.head(Access::Read, None).await?.bookmarks["orders"], "17");
//! # Ok(())
//! # }
//! ```

mod change;
mod claim;
mod cleaning;
mod column;
mod commit;
mod dataset;
mod definition;
#[cfg(feature = "delta")]
mod deletion_vector;
#[cfg(feature = "delta")]
pub mod delta;
mod directory;
pub mod document;
mod entry;
mod error;
mod facts;
mod files;
mod format1;
mod log;
mod naming;
mod open;
pub mod paths;
pub mod schema;
mod staging;

pub use change::{Change, DatasetChange, Marks, NewFile, Replaces};
pub use cleaning::{ColumnNames, MOVED_ASIDE, unique_name};
pub use column::{Column, Kind, described_fields, stored_fields};
pub use commit::{Backoff, Outcome, Outdated, check_dependencies, combine_shares, commit, preview};
pub use dataset::{Dataset, Partitioning, Role, SavedExpression, SchemaChange, key_column};
pub use definition::{Definition, Rules, TableFormat};
pub use directory::DirectoryLog;
pub use entry::{Action, AddedFile, Entry, InputFile, Receipt, now};
pub use error::TableError;
pub use facts::{ColumnFacts, FileFacts, Portability};
pub use files::{DataFile, Inventory, Partitions};
pub use log::{Access, Head, Log, Recovery, Selection};
pub use naming::{columns_along, vacated_name};
pub use open::{OpenTable, open};
pub use staging::{Manifest, Staging};
