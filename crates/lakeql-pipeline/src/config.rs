//! What a load is asked to do.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use chrono::{DateTime, Utc};
use lakeql_expr::Expression;
use lakeql_parquet::{Compression, ParquetOptions, ParquetVersion, Resources};
use lakeql_partition::{Partitioning, PartitioningConfig, SchemeConfig, Tz};
use lakeql_read::{ColumnType, ReadOptions};
use serde::de::value::{Error as ValueError, StrDeserializer};
use serde::{Deserialize, Serialize};

use crate::{Catalog, Control, PipelineError};

/// The settings of one load. Only the strategy has no default.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct WriteConfig {
    /// What the load adds and replaces.
    pub strategy: LoadStrategy,
    /// By default the table's own, or for a new table the load's date.
    pub partition_by: Option<PartitionBy>,
    /// The zone of date components and of times without an offset. By default the table's, or UTC.
    pub time_zone: Option<Tz>,
    /// The load's one instant. By default the time when it starts.
    pub load_time: Option<DateTime<Utc>>,
    /// Files null partition values under `__HIVE_DEFAULT_PARTITION__` instead of failing.
    pub null_partitions: bool,
    /// Lets a replacement have no records.
    pub allow_empty: bool,
    /// Any text. A load whose id the table has seen writes nothing.
    pub load_id: Option<String>,
    /// Reads and checks everything, and creates nothing.
    pub dry_run: bool,
    /// Columns to derive, in order. One with an input column's name replaces it.
    pub added_columns: Vec<DerivedColumn>,
    /// Adds `__created_at`, `__updated_at` and `__updated_by`.
    pub audit_columns: bool,
    /// How names are cleaned. By default as in the table, or [`ColumnNames::Lower`].
    pub column_names: Option<ColumnNames>,
    /// Types for single columns, by source or clean name.
    pub column_types: Vec<(String, ColumnType)>,
    /// How the input is parsed. Its time zone is the table's.
    pub read: ReadOptions,
    /// A file for the records that cannot be loaded. Without it, the first one fails the load.
    pub rejects: Option<PathBuf>,
    /// How files are written.
    pub files: FileOptions,
    /// Where to register the table after the load.
    pub catalog: Option<Catalog>,
    /// Reports progress, and stops the load on request.
    pub control: Control,
}

impl WriteConfig {
    /// The defaults for a strategy.
    pub fn new(strategy: LoadStrategy) -> Self {
        Self {
            strategy,
            partition_by: None,
            time_zone: None,
            load_time: None,
            null_partitions: false,
            allow_empty: false,
            load_id: None,
            dry_run: false,
            added_columns: Vec::new(),
            audit_columns: false,
            column_names: None,
            column_types: Vec::new(),
            read: ReadOptions::default(),
            rejects: None,
            files: FileOptions::default(),
            catalog: None,
            control: Control::default(),
        }
    }

    /// Partitions by `true`, `false`, a date field, or segments such as `region/day:year`.
    pub fn partitioning(self, text: &str) -> Result<Self, PipelineError> {
        let config = PartitioningConfig {
            partitioning: text.parse::<Partitioning>()?,
            ..Default::default()
        };
        config.resolve()?;
        Ok(Self { partition_by: Some(PartitionBy::Mode(config)), ..self })
    }
}

/// What a load adds and replaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LoadStrategy {
    /// Replaces `latest.parquet/`.
    FullLoad,
    /// Replaces `latest.parquet/` and adds to `all.parquet/`.
    FullLoadAppend,
    /// Adds to `all.parquet/`.
    Append,
    /// Replaces the partitions of `all.parquet/` that the load has rows for.
    OverwritePartitions,
}

impl LoadStrategy {
    pub(crate) fn writes_snapshot(self) -> bool {
        matches!(self, Self::FullLoad | Self::FullLoadAppend)
    }

    pub(crate) fn writes_history(self) -> bool {
        self != Self::FullLoad
    }
}

/// The three ways to say how a table is partitioned.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum PartitionBy {
    /// Off, by the load's time, by a date field, or by custom segments.
    Mode(PartitioningConfig),
    /// Date and Z2 schemes.
    Scheme(SchemeConfig),
    /// Columns, which may be derived.
    Columns(Vec<PartitionColumn>),
}

/// A column to partition by.
#[derive(Clone, Debug)]
pub struct PartitionColumn {
    /// Its name.
    pub name: String,
    /// How to derive it, unless the input has it.
    pub expression: Option<Expression>,
}

/// A column computed from others.
#[derive(Clone, Debug)]
pub struct DerivedColumn {
    /// Its name.
    pub name: String,
    /// Spark SQL over the input's columns and the earlier derived ones.
    pub expression: Expression,
}

/// How column names are cleaned.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ColumnNames {
    /// `Order Date` becomes `order_date`, and `userID` becomes `userid`.
    #[default]
    Lower,
    /// As `Lower`, but `userID` becomes `user_id`.
    Snake,
    /// Nothing changes.
    Preserve,
}

/// Gives enums the spellings that they have in config files.
macro_rules! spelled_as_in_serde {
    ($($name:ty),*) => {$(
        impl FromStr for $name {
            type Err = PipelineError;

            fn from_str(text: &str) -> Result<Self, PipelineError> {
                Self::deserialize(StrDeserializer::<ValueError>::new(&text.to_ascii_lowercase()))
                    .map_err(|error| PipelineError::Config(error.to_string().replace("variant", "value")))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.serialize(f)
            }
        }
    )*};
}
spelled_as_in_serde!(LoadStrategy, ColumnNames);

/// How files are written, and with what resources.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FileOptions {
    /// The codec.
    pub compression: Compression,
    /// The encodings that may be used.
    pub parquet_version: ParquetVersion,
    /// Row groups, the codec's level, bloom filters and metadata.
    pub parquet: ParquetOptions,
    /// The size at which a partition's file is split. By default 256 MiB.
    pub file_size: u64,
    /// The columns to sort each partition by, ascending with nulls last.
    pub sort_by: Vec<String>,
    /// The budget for reading, buffers, encoders and uploads. By default 512 MiB.
    pub memory: u64,
    /// By default one for each core, as far as the memory allows.
    pub threads: Option<usize>,
    /// The most partitions that one load may write. By default 100,000.
    pub max_partitions: usize,
}

impl Default for FileOptions {
    fn default() -> Self {
        Self {
            compression: Compression::default(),
            parquet_version: ParquetVersion::default(),
            parquet: ParquetOptions::default(),
            file_size: 256 << 20,
            sort_by: Vec::new(),
            memory: 512 << 20,
            threads: None,
            max_partitions: 100_000,
        }
    }
}

impl FileOptions {
    pub(crate) fn resources(&self) -> Resources {
        let mut resources = Resources::default();
        (resources.memory, resources.threads) = (self.memory, self.threads);
        resources
    }

    /// Every file that is split off at `file_size` is at least this large.
    pub(crate) fn small_file_size(&self) -> u64 {
        self.file_size / 2
    }

    pub(crate) fn validate(&self) -> Result<(), PipelineError> {
        let problem = match self {
            // S3 copies at most 5 GiB, and publishing is a copy.
            _ if !(1 << 10..=4 << 30).contains(&self.file_size) => {
                "--file-size must be from 1 KiB to 4 GiB"
            }
            _ if self.memory < 16 << 20 => "--memory must be at least 16 MiB",
            _ if self.threads == Some(0) => "--threads must be at least 1",
            _ if self.max_partitions == 0 => "--max-partitions must be at least 1",
            _ => return Ok(self.parquet.validate(self.compression)?),
        };
        Err(PipelineError::Config(problem.into()))
    }
}
