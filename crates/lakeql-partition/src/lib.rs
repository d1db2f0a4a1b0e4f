//! Hive, date, Z2 and XZ2 partition paths for records, with no I/O and no clock.
//!
//! ```
//! use lakeql_partition::serde_json::{self, json};
//! use lakeql_partition::{Partitioner, PartitioningConfig};
//!
//! let config: PartitioningConfig = serde_json::from_value(json!({ "partitioning": "region/event_date:month" }))?;
//! let partitioner = Partitioner::new(config.resolve()?.layout()?, "2025-04-01T00:00:00Z".parse()?);
//!
//! let path = partitioner.path(&json!({ "region": "eu/west", "event_date": "2025-03-20" }), 0)?;
//! assert_eq!(path.as_str(), "region=eu%2Fwest/month=03");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Describe a table's [`Layout`] | [`PartitioningConfig`], [`SchemeConfig`], [`Layout::feed`], [`Layout::by_columns`] |
//! | Find the partition of JSON records | [`Partitioner::path`], [`Partitioner::group`] |
//! | Do the same for Arrow batches | `Partitioner::batch_grouper`, with the `arrow` feature |
//! | Name files, and read names back | [`Layout::file_path`], [`Layout::locate`], [`Layout::values`] |
//! | Continue another tool's directories | [`Layout::of_files`], [`Layout::spelled_like`], [`normal_form`] |
//! | Skip partitions that a query cannot touch | [`Layout::pruner`] |
//! | Parse and print dates | [`time`] |
#![cfg_attr(docsrs, feature(doc_cfg))]

#[cfg(feature = "arrow")]
mod batch;
mod config;
mod error;
mod geo;
mod hive;
mod layout;
mod names;
mod partitioner;
mod prune;
mod record;
mod segment;
mod spelling;
pub mod time;

pub use chrono_tz::Tz;
pub use config::{
    PartitionMode, PartitionSegment, Partitioning, PartitioningConfig, PartitioningFormat,
    ResolvedPartitioning, SchemeConfig, SchemeOptions,
};
pub use error::{ConfigError, PartitionFieldError, Reason};
pub use geo::{BoundingBox, Geometry, GeometryTypes, Point};
pub use hive::{DEFAULT_PARTITION, directory_key, float_text, hive_segment, parse_hive_segment};
pub use layout::{FileName, FileNaming, Layout, PartitionPath};
pub use partitioner::Partitioner;
pub use prune::{Filter, Pruner};
pub use segment::{DateComponent, Segment, Source, Step, StepUnit, Transform};
pub use spelling::{Dialect, Spelling, normal_form};
#[cfg(feature = "arrow")]
#[cfg_attr(docsrs, doc(cfg(feature = "arrow")))]
pub use {
    arrow_array,
    batch::{BatchGrouper, Groups, geometries_to_wkb},
};
pub use {chrono, serde_json, uuid};
