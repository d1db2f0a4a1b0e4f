//! A description of a table, from its log. Only files that the log does not know are opened.

use std::collections::BTreeMap;

use lakeql_parquet::ParquetVersion;
use lakeql_partition::PartitionPath;
use lakeql_table::{
    Access, Action, DataFile, OpenTable, Portability, Role, Rules, Selection, TableFormat,
};
use serde::Serialize;

use super::history::{CommitInfo, last_entries};
use crate::bind::rules;
use crate::error::PipelineError;
use crate::facts::{UnreadableFile, describe_the_rest};
use crate::report::ColumnInfo;
use crate::table::Table;

const RECENT_LOADS: u64 = 10;

/// What a table or a feed holds.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct TableInfo {
    /// Its root.
    pub location: String,
    /// The feed's name, if it is one.
    pub source: Option<String>,
    /// Its format, once it has a commit.
    pub format: Option<TableFormat>,
    /// How the history is partitioned, in words.
    pub partitioning: Option<String>,
    /// What it applies to later loads.
    pub rules: Rules,
    /// The bookmarks that loads have committed.
    pub bookmarks: BTreeMap<String, String>,
    /// `latest.parquet`, `all.parquet`, or each version of the feed.
    pub directories: Vec<DirectoryInfo>,
    /// The last loads and compactions, newest first.
    pub recent_loads: Vec<LoadInfo>,
    /// Whether the last load is committed and may not be wholly published.
    pub has_unfinished_load: bool,
    /// The loads that are running, wait for a commit, or were abandoned.
    pub staged_attempts: usize,
}

/// One data directory.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct DirectoryInfo {
    /// From the table's root.
    pub path: String,
    /// Why this version of a feed began.
    pub reason: Option<String>,
    /// Its columns.
    pub schema: Vec<ColumnInfo>,
    /// In the order of their paths.
    pub partitions: Vec<PartitionInfo>,
    /// The files whose footers cannot be read. Their rows are not counted.
    pub unreadable_files: Vec<UnreadableFile>,
}

/// One partition.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct PartitionInfo {
    /// From the data directory. Empty where there is no partitioning.
    pub path: String,
    /// The rows of its files.
    pub rows: u64,
    /// The number of its files.
    pub files: usize,
    /// Their size.
    pub bytes: u64,
    /// The files that a compaction would merge.
    pub small_files: usize,
    /// The files that some deployed readers misread or cannot open, from the table's root.
    pub unportable_files: Vec<String>,
}

/// One of a table's recent commits.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LoadInfo {
    /// The commit.
    #[serde(flatten)]
    pub commit: CommitInfo,
    /// The records that it wrote.
    pub records: u64,
}

impl Table {
    /// Describes the table, and changes nothing.
    pub async fn describe(&self) -> Result<TableInfo, PipelineError> {
        let state = self.existing(Access::Read).await?;
        let OpenTable { log, head, format } = &state;
        let mut attempts = log.staging().attempts().await?;
        attempts.retain(|id, _| {
            head.unfinished.as_ref().is_none_or(|entry| !entry.attempts.contains(id))
        });
        let partitioned = head.definition.main().filter(|dataset| dataset.role != Role::Snapshot);
        let mut info = TableInfo {
            location: self.storage.url(),
            source: self.feed.clone(),
            format: *format,
            partitioning: partitioned.map(|dataset| dataset.partitioning.to_string()),
            rules: head.definition.rules.clone(),
            bookmarks: head.bookmarks.clone(),
            has_unfinished_load: head.unfinished.is_some(),
            staged_attempts: attempts.len(),
            ..TableInfo::default()
        };

        let settings = rules::output(&head.definition.rules)?;
        for dataset in &head.definition.datasets {
            let mut partitions =
                log.inventory(head, Access::Read, dataset, Selection::All).await?.partitions;
            let unreadable_files = describe_the_rest(&*self.storage, &mut partitions).await?;
            let small = if dataset.role == Role::Snapshot {
                0
            } else {
                small_file_size(settings.file_size)
            };
            let describe =
                |(path, files)| describe_partition(&path, files, small, settings.version);
            info.directories.push(DirectoryInfo {
                path: dataset.role.directory(),
                reason: dataset.reason.clone(),
                schema: ColumnInfo::of(&dataset.columns),
                partitions: partitions.into_iter().map(describe).collect(),
                unreadable_files,
            });
        }
        for entry in last_entries(&state, RECENT_LOADS)
            .await?
            .into_iter()
            .filter(|own| own.action != Action::Abort)
        {
            info.recent_loads.push(LoadInfo { records: entry.records, commit: entry.into() });
        }
        Ok(info)
    }
}

/// Every file that is split off at `file_size` is at least this large.
pub(super) fn small_file_size(file_size: u64) -> u64 {
    file_size / 2
}

/// Whether the readers that a table is written for may get the file wrong.
pub(super) fn is_unportable(file: &DataFile, version: ParquetVersion) -> bool {
    let allowed =
        if version == ParquetVersion::V1 { Portability::Everywhere } else { Portability::Version2 };
    file.facts.as_ref().is_some_and(|facts| facts.portability > allowed)
}

fn describe_partition(
    path: &PartitionPath,
    files: Vec<DataFile>,
    small: u64,
    version: ParquetVersion,
) -> PartitionInfo {
    let small_files = files.iter().filter(|file| file.info.size < small).count();
    PartitionInfo {
        path: path.to_string(),
        rows: files.iter().filter_map(|file| Some(file.facts.as_ref()?.rows)).sum(),
        files: files.len(),
        bytes: files.iter().map(|file| file.info.size).sum(),
        small_files: if small_files > 1 { small_files } else { 0 },
        unportable_files: files
            .into_iter()
            .filter(|file| is_unportable(file, version))
            .map(|file| file.info.path)
            .collect(),
    }
}
