//! A description of a table, from its log and its files' footers.

use chrono::{DateTime, Utc};
use futures::{StreamExt, TryStreamExt, stream};
use lakeql_parquet::{ParquetVersion, is_portable};
use lakeql_partition::PartitionPath;
use serde::Serialize;

use crate::state::Column;
use crate::state::entry::{Action, Entry};
use crate::state::files::{CONCURRENCY, DataDirectory, DataFile, read_footer};
use crate::state::log::Log;
use crate::{ColumnInfo, FileOptions, PipelineError, Table};

const RECENT_LOADS: u64 = 10;

/// What a table or a feed holds.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct TableInfo {
    /// Its root.
    pub location: String,
    /// The feed's name, if it is one.
    pub source: Option<String>,
    /// How the history is partitioned, in words.
    pub partitioning: Option<String>,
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
    /// The files that a compaction with default settings would merge.
    pub small_files: usize,
    /// The files that some deployed readers misread or cannot open, from the table's root.
    pub unportable_files: Vec<String>,
}

/// A data file that is not valid Parquet.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct UnreadableFile {
    /// From the table's root.
    pub path: String,
    /// What is wrong with it.
    pub reason: String,
}

/// One entry of the log.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LoadInfo {
    /// When it committed.
    pub time: DateTime<Utc>,
    /// Its strategy, or `compact`.
    pub action: String,
    /// Its id, if it had one.
    pub load_id: Option<String>,
    /// The records that it wrote.
    pub records: u64,
    /// The files that it added.
    pub files_written: usize,
    /// The files that it replaced.
    pub files_removed: usize,
}

impl Table {
    /// Describes the table. It reads every file's footer, and changes nothing.
    pub async fn describe(&self) -> Result<TableInfo, PipelineError> {
        let log = Log::of(self);
        let (head, unfinished) = log.peek().await?;
        let staged_attempts = log
            .attempts()
            .await?
            .into_keys()
            .filter(|id| unfinished.as_ref().is_none_or(|entry| !entry.attempts.contains(id)))
            .count();
        self.check_begun(&head.definition).await?;
        let mut info = TableInfo {
            location: self.storage.url(),
            source: self.feed.clone(),
            has_unfinished_load: unfinished.is_some(),
            staged_attempts,
            ..TableInfo::default()
        };
        if let Some(snapshot) = &head.definition.snapshot {
            info.directories
                .push(describe_directory(&self.snapshot(), &snapshot.columns, 0).await?);
        }
        if let Some(history) = &head.definition.history {
            info.partitioning = Some(history.partitioning.to_string());
            for version in &history.versions {
                let directory = describe_directory(
                    &self.history(history, version.number),
                    &version.columns,
                    FileOptions::default().small_file_size(),
                )
                .await?;
                info.directories
                    .push(DirectoryInfo { reason: version.reason.clone(), ..directory });
            }
        }
        for number in (head.number.saturating_sub(RECENT_LOADS) + 1..=head.number).rev() {
            let entry = log.entry(number).await?.filter(|entry| entry.action != Action::Abort);
            info.recent_loads.extend(entry.map(describe_load));
        }
        Ok(info)
    }
}

fn describe_load(entry: Entry) -> LoadInfo {
    LoadInfo {
        time: entry.time,
        action: entry.action.to_string(),
        load_id: entry.load_id,
        records: entry.records,
        files_written: entry.moves.len(),
        files_removed: entry.deletes.len(),
    }
}

async fn describe_directory(
    directory: &DataDirectory<'_>,
    columns: &[Column],
    small: u64,
) -> Result<DirectoryInfo, PipelineError> {
    let partitions = stream::iter(directory.files(None).await?)
        .map(|(path, files)| describe_partition(directory, path, files, small));
    let (partitions, unreadable): (Vec<_>, Vec<Vec<_>>) =
        partitions.buffered(CONCURRENCY / 2).try_collect().await?;
    let schema = columns.iter().map(Column::info).collect();
    Ok(DirectoryInfo {
        path: directory.path.clone(),
        reason: None,
        schema,
        partitions,
        unreadable_files: unreadable.concat(),
    })
}

async fn describe_partition(
    directory: &DataDirectory<'_>,
    path: PartitionPath,
    files: Vec<DataFile>,
    small: u64,
) -> Result<(PartitionInfo, Vec<UnreadableFile>), PipelineError> {
    let small_files = Some(files.iter().filter(|file| file.info.size < small).count())
        .filter(|&count| count > 1)
        .unwrap_or(0);
    let bytes = files.iter().map(|file| file.info.size).sum();
    let mut partition = PartitionInfo {
        path: path.to_string(),
        files: files.len(),
        bytes,
        small_files,
        ..PartitionInfo::default()
    };
    let mut unreadable = Vec::new();
    let footer = |file: DataFile| async move {
        (read_footer(directory.storage, &file.info).await, file.info.path)
    };
    let mut footers = stream::iter(files).map(footer).buffered(4);
    while let Some((footer, path)) = footers.next().await {
        match footer {
            Ok(Ok(footer)) => {
                partition.rows += footer.file_metadata().num_rows() as u64;
                if !is_portable(&footer, ParquetVersion::default()) {
                    partition.unportable_files.push(path);
                }
            }
            Ok(Err(reason)) => unreadable.push(UnreadableFile { path, reason }),
            Err(PipelineError::Storage(error)) if error.is_not_found() => {}
            Err(error) => return Err(error),
        }
    }
    Ok((partition, unreadable))
}
