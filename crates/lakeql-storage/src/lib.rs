//! Durable file operations on local disk, S3, Azure and GCS, behind one small trait.
//!
//! [`StorageOperations`] has what a commit protocol needs: atomic writes, a create-only write, and
//! moves and deletes that anyone may repeat. [`StorageConfig::open`] turns a path or a URL into a
//! store, and [`ObjectStorage::new`] makes one of any [`object_store`] client. Every call runs on a
//! Tokio runtime, of either flavour and with its timers on, and never blocks it.
//!
//! ```
//! use lakeql_storage::{Move, ObjectStorage, StorageOperations};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), lakeql_storage::StorageError> {
//! let storage = ObjectStorage::memory();
//! storage.upload("staging/0", "rows".into()).await?;
//!
//! // Of several writers, exactly one creates a file.
//! assert!(storage.create("log/1", "mine".into()).await?);
//! assert!(!storage.create("log/1", "yours".into()).await?);
//!
//! let publish = [Move { from: "staging/0".into(), to: "data/city=Köln/a.parquet".into() }];
//! storage.move_all(&publish).await?;
//! storage.move_all(&publish).await?; // Repeating it is harmless.
//! assert_eq!(storage.list("data").await?[0].path, "data/city=Köln/a.parquet");
//! # Ok(())
//! # }
//! ```
//!
//! # Features
//!
//! Disk and memory are always there. No cloud is on by default.
//!
//! | Feature | Adds |
//! |---|---|
//! | `s3` | `s3://` and `s3a://`: Amazon S3, MinIO and the like |
//! | `aws-profile` | `s3`, with credentials from `~/.aws`, including SSO |
//! | `azure` | `az://` and `abfss://` |
//! | `gcs` | `gs://`, which is untested |
//! | `ring` (default) | ring as the clouds' TLS provider, unless the program has installed one |
//! | `conformance` | The `conformance` module: the tests of the trait, for other backends |
//!
//! rustls cannot choose between two providers. A program whose other crates use aws-lc, the default
//! of rustls, turns `ring` off or installs the provider that it wants.

#![cfg_attr(docsrs, feature(doc_cfg))]

mod checks;
mod cloud;
mod config;
#[cfg(feature = "conformance")]
pub mod conformance;
mod disk;
mod error;
mod file;
mod location;
mod object;
mod open;
mod operations;
mod path;

pub use async_trait::async_trait;
pub use config::{Credentials, StorageConfig, StorageType};
pub use disk::DiskStorage;
pub use error::StorageError;
pub use file::{Content, FileInfo, Listing, Move, Published};
pub use futures::stream::BoxStream;
pub use object::storage::ObjectStorage;
pub use operations::StorageOperations;
pub use {bytes, futures, object_store};
