//! What a load is asked to do.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use chrono::{DateTime, Utc};
use lakeql_expr::Expression;
use lakeql_parquet::{Compression, ParquetOptions, ParquetVersion, Resources};
use lakeql_partition::{Partitioning, PartitioningConfig, SchemeConfig, Tz};
use lakeql_read::{ColumnType, ReadOptions};
use lakeql_table::{Action, ColumnNames, TableFormat};
use serde::de::value::{Error as ValueError, StrDeserializer};
use serde::{Deserialize, Serialize};

use crate::catalog::Catalog;
use crate::control::Control;
use crate::error::{InvalidSetting, PipelineError};
use crate::limit::Limit;
use crate::remedy::Setting;

/// The settings of one load. Only the strategy has no default.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct WriteConfig {
    /// What the load adds and replaces.
    pub strategy: LoadStrategy,
    /// By default the table's own, or that of the files that are there, or [`TableFormat::Hive`].
    pub table_format: Option<TableFormat>,
    /// By default the table's own. A new `hive` table is partitioned by the load's date, and so gains
    /// the columns `load_timestamp`, `load_timestamp_year` and `load_timestamp_month`.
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
    /// Named positions in the sources, such as an offset, to commit along with the data.
    pub bookmarks: BTreeMap<String, String>,
    /// Loads only the input files that no earlier load with this setting has loaded.
    pub new_files: bool,
    /// What [`new_files`](Self::new_files) does with a loaded file whose content has changed.
    pub changed_files: ChangedFiles,
    /// Lets the input share no column with the table.
    pub allow_new_schema: bool,
    /// Lets a column take a wider type, rewriting the older files in the same commit.
    pub widen: bool,
    /// Columns whose remembered rules end with this load.
    pub forget: Vec<String>,
    /// Reads and checks everything, and creates nothing.
    pub dry_run: bool,
    /// Columns to derive, in order. One with an input column's name replaces it.
    pub added_columns: Vec<DerivedColumn>,
    /// Adds `__created_at`, `__updated_at` and `__updated_by`.
    pub audit_columns: bool,
    /// Leaves out the records for which this is not true.
    pub filter: Option<Expression>,
    /// A record for which one of these is not true is faulty. The table remembers them.
    pub require: Vec<Expression>,
    /// Keeps one record for each value of these columns. The table remembers a merge's.
    pub key: Vec<String>,
    /// The column whose greatest value marks a key's newest record. Without it, the last one counts.
    /// The table remembers a merge's.
    pub order_by: Option<String>,
    /// In a merge, a record for which this is true removes its key.
    pub delete_when: Option<Expression>,
    /// The only columns to store, or `*` for all. The table remembers them.
    pub select: Vec<String>,
    /// Columns not to store. The table remembers each.
    pub drop: Vec<String>,
    /// Pairs of a column and the name to store it under. The table remembers each.
    pub rename: Vec<(String, String)>,
    /// How names are cleaned. By default as in the table, or [`ColumnNames::Lower`].
    pub column_names: Option<ColumnNames>,
    /// Types for single columns, by source or clean name.
    pub column_types: Vec<(String, ColumnType)>,
    /// How the input is parsed. Its time zone is the table's.
    pub read: ReadOptions,
    /// A file to add faulty records to. Without it, the first one fails the load.
    pub rejects: Option<PathBuf>,
    /// The most records that may be rejected. By default any, but half in a replacement.
    pub max_rejects: Option<Limit>,
    /// The most by which a replacement may have fewer rows than it replaces.
    pub max_shrink: Option<Limit>,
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
            table_format: None,
            partition_by: None,
            time_zone: None,
            load_time: None,
            null_partitions: false,
            allow_empty: false,
            load_id: None,
            bookmarks: BTreeMap::new(),
            new_files: false,
            changed_files: ChangedFiles::default(),
            allow_new_schema: false,
            widen: false,
            forget: Vec::new(),
            dry_run: false,
            added_columns: Vec::new(),
            audit_columns: false,
            filter: None,
            require: Vec::new(),
            key: Vec::new(),
            order_by: None,
            delete_when: None,
            select: Vec::new(),
            drop: Vec::new(),
            rename: Vec::new(),
            column_names: None,
            column_types: Vec::new(),
            read: ReadOptions::default(),
            rejects: None,
            max_rejects: None,
            max_shrink: None,
            files: FileOptions::default(),
            catalog: None,
            control: Control::default(),
        }
    }

    /// Partitions as `text` says.
    ///
    /// | `text` | Directories |
    /// |---|---|
    /// | `placed` | One for each day of that date field: `year=2025/month=03/day=30` |
    /// | `region/placed:year` | One level for each segment: `region=eu/year=2025` |
    /// | `true` | One for each day of the load's time |
    /// | `false` | None |
    ///
    /// A segment `placed:day` is the day of the month alone.
    pub fn partitioning(self, text: &str) -> Result<Self, PipelineError> {
        let config = PartitioningConfig {
            partitioning: text.parse::<Partitioning>()?,
            ..Default::default()
        };
        config.resolve()?;
        Ok(Self { partition_by: Some(PartitionBy::Mode(config)), ..self })
    }
}

/// What to do with an input file whose content has changed since it was loaded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ChangedFiles {
    /// Fail the load.
    #[default]
    Refuse,
    /// Leave the file out.
    Skip,
    /// Load all of it again. The rows of its earlier content stay.
    Load,
}

/// What a load adds and replaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum LoadStrategy {
    /// Replaces `latest.parquet/`, or all of a bare or a Delta table.
    FullLoad,
    /// Replaces `latest.parquet/` and adds to `all.parquet/`.
    FullLoadAppend,
    /// Adds to `all.parquet/`.
    Append,
    /// Replaces the partitions of `all.parquet/` that the load has rows for.
    OverwritePartitions,
    /// Replaces the rows of `all.parquet/` that have the load's keys, and adds the other records.
    Merge,
}

impl LoadStrategy {
    pub(crate) fn action(self) -> Action {
        match self {
            Self::FullLoad => Action::FullLoad,
            Self::FullLoadAppend => Action::FullLoadAppend,
            Self::Append => Action::Append,
            Self::OverwritePartitions => Action::OverwritePartitions,
            Self::Merge => Action::Merge,
        }
    }
}

impl FromStr for LoadStrategy {
    type Err = PipelineError;

    fn from_str(text: &str) -> Result<Self, PipelineError> {
        let strategy =
            Self::deserialize(StrDeserializer::<ValueError>::new(&text.to_ascii_lowercase()));
        Ok(strategy.map_err(InvalidSetting::value)?)
    }
}

impl fmt::Display for LoadStrategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The three ways to say how a table is partitioned.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum PartitionBy {
    /// Off, by the load's time, by a date field, or by custom segments.
    Mode(PartitioningConfig),
    /// Date, Z2 and XZ2 schemes.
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

/// How files are written, and with what resources.
///
/// The table remembers the first five settings, but for [`ParquetOptions::metadata`]. One that is left
/// out is the table's. A codec that is stated without a level has its default level.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FileOptions {
    /// The codec. By default Snappy.
    pub compression: Option<Compression>,
    /// The encodings that may be used. By default those that every reader gets right.
    pub parquet_version: Option<ParquetVersion>,
    /// The size at which a partition's file is split. By default 256 MiB.
    pub file_size: Option<u64>,
    /// The columns to sort each partition by, ascending with nulls last.
    pub sort_by: Vec<String>,
    /// Row groups, the codec's level, bloom filters and metadata.
    pub parquet: ParquetOptions,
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
            compression: None,
            parquet_version: None,
            file_size: None,
            sort_by: Vec::new(),
            parquet: ParquetOptions::default(),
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

    pub(crate) fn validate(&self) -> Result<(), InvalidSetting> {
        let (setting, subject, allowed) = match self {
            // S3 copies at most 5 GiB, and publishing may be a copy.
            _ if self.file_size.is_some_and(|size| !(1 << 10..=4 << 30).contains(&size)) => {
                (Setting::FileSize, "the file size", "from 1 KiB to 4 GiB")
            }
            _ if self.memory < 16 << 20 => (Setting::Memory, "the memory", "at least 16 MiB"),
            _ if self.threads == Some(0) => {
                (Setting::Threads, "the number of threads", "at least 1")
            }
            _ if self.max_partitions == 0 => {
                (Setting::MaxPartitions, "the limit on partitions", "at least 1")
            }
            _ => return Ok(()),
        };
        Err(InvalidSetting::OutOfRange { setting, subject, allowed })
    }
}
