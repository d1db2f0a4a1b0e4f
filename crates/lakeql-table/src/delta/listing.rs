//! The names of the files in `_delta_log/`.

use std::collections::BTreeMap;

use lakeql_storage::{FileInfo, StorageOperations};

use crate::error::TableError;
use crate::paths::DELTA_LOG;

pub(super) fn commit_path(version: u64) -> String {
    format!("{DELTA_LOG}/{version:020}.json")
}

/// The name of a checkpoint in one part.
pub(super) fn checkpoint_path(version: u64) -> String {
    format!("{DELTA_LOG}/{version:020}.checkpoint.parquet")
}

/// The log's files whose names start with a version, in order.
pub(super) struct LogFiles(pub(super) Vec<(u64, FileInfo)>);

impl LogFiles {
    pub(super) async fn list(
        storage: &dyn StorageOperations,
        first_version: u64,
    ) -> Result<Self, TableError> {
        let start = format!("{DELTA_LOG}/{first_version:020}");
        let files = storage.list_directory(DELTA_LOG, Some(&start)).await?.files;
        let numbered = files.into_iter().filter_map(|file| {
            let version = name_parts(&file).next().filter(|digits| digits.len() == 20)?;
            Some((version.parse::<i64>().ok()?.try_into().ok()?, file))
        });
        Ok(Self(numbered.collect()))
    }

    pub(super) fn commits(&self) -> impl DoubleEndedIterator<Item = &(u64, FileInfo)> {
        self.0.iter().filter(|(_, file)| name_parts(file).skip(1).eq(["json"]))
    }

    /// The newest checkpoint up to a version that has all its parts.
    pub(super) fn checkpoint(&self, last_version: u64) -> Option<(u64, Vec<FileInfo>)> {
        let mut in_parts = BTreeMap::<(u64, usize), Vec<FileInfo>>::new();
        let candidates = self.0.iter().rev();
        for (version, file) in
            candidates.filter(|(own, file)| *own <= last_version && file.size > 0)
        {
            match Vec::from_iter(name_parts(file).skip(1))[..] {
                ["checkpoint", "parquet"] | ["checkpoint", _, "parquet" | "json"] => {
                    return Some((*version, vec![file.clone()]));
                }
                ["checkpoint", _, count, "parquet"] if let Ok(count) = count.parse() => {
                    let parts = in_parts.entry((*version, count)).or_default();
                    parts.insert(0, file.clone());
                    if parts.len() == count {
                        return Some((*version, std::mem::take(parts)));
                    }
                }
                _ => {}
            }
        }
        None
    }
}

fn name_parts(file: &FileInfo) -> impl Iterator<Item = &str> {
    file.path.rsplit('/').next().unwrap_or_default().split('.')
}
