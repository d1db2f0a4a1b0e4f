//! Compares the log with storage: what is missing, what no version needs, and what has expired.

use std::time::Duration;

use foldhash::{HashMap, HashSet};
use lakeql_storage::{FileInfo, StorageOperations};

use super::actions::Actions;
use super::listing::LogFiles;
use super::names::{is_named_by_lakeql, name_in_partition};
use super::snapshot::{Snapshot, millis, millis_ago};
use super::uri;
use crate::deletion_vector::DeletionVector;
use crate::error::TableError;
use crate::files::{Inventory, Partitions};
use crate::paths::list_root;

/// The files on storage, sorted by what the log says of them.
#[derive(Debug, Default)]
pub(super) struct Survey {
    /// Those that can go.
    pub(super) unneeded: Vec<String>,
    /// The millisecond after the last write to any of those that no commit has claimed, or 0.
    pub(super) cutoff: i64,
    /// Those that the version has, and that are not there.
    pub(super) missing: Vec<String>,
}

/// A file stays for the table's retention after its removal, or after its writing if no commit has
/// it. One of lakeql's own that no commit has stays only until `abandoned_before`.
pub(super) async fn survey(
    snapshot: &Snapshot,
    files: &[FileInfo],
    abandoned_before: i64,
) -> Result<Survey, TableError> {
    let (root, expiry) =
        (snapshot.storage.url(), millis_ago(snapshot.shape.metadata.file_retention()?));
    let (mut live, mut removed_at) = (HashSet::default(), HashMap::<String, i64>::default());
    let paths = |path: &str, deleted: &Option<DeletionVector>| {
        let vector = deleted.as_ref().map(|own| own.path(&root)).transpose()?.flatten();
        Ok::<_, TableError>([uri::to_path(&root, path)?].into_iter().chain(vector))
    };
    let mut note = |actions: Actions| {
        for add in &actions.adds {
            live.extend(paths(&add.path, &add.deletion_vector)?);
        }
        for remove in &actions.removes {
            for path in paths(&remove.path, &remove.deletion_vector).into_iter().flatten() {
                let last = removed_at.entry(path).or_default();
                *last = remove.deletion_timestamp.unwrap_or(0).max(*last);
            }
        }
        Ok(())
    };
    snapshot.segment.visit_files(&*snapshot.storage, &mut note).await?;

    let mut survey = Survey::default();
    for FileInfo { path, modified, .. } in files.iter().filter(|file| !live.remove(&file.path)) {
        let (written, removed) = (millis(*modified), removed_at.get(path));
        let is_unneeded = match removed {
            Some(&removed) => removed.max(written) <= expiry,
            None if is_named_by_lakeql(path) => written <= abandoned_before,
            None => written <= expiry && name_in_partition(path).is_some_and(is_table_file),
        };
        if is_unneeded {
            survey.unneeded.push(path.clone());
            survey.cutoff = survey.cutoff.max(if removed.is_none() { written + 1 } else { 0 });
        }
    }
    // A file may have been committed since the listing, or lie in a hidden directory.
    for path in live {
        if snapshot.storage.head(&path).await?.is_none() {
            survey.missing.push(path);
        }
    }
    survey.missing.sort_unstable();
    Ok(survey)
}

/// Looks for each of a version's files. Those that are missing or resized leave the partitions.
pub(super) async fn audit(
    storage: &dyn StorageOperations,
    mut partitions: Partitions,
) -> Result<Inventory, TableError> {
    let (root, listed) = (storage.url(), list_root(storage, true).await?);
    let sizes = HashMap::from_iter(listed.iter().map(|file| (&file.path, file.size)));
    let size_of = async |path: &String| match sizes.get(path) {
        Some(&size) => Ok::<_, TableError>(Some(size)),
        None => Ok(storage.head(path).await?.map(|file| file.size)),
    };
    let mut found = Inventory::default();
    for files in partitions.values_mut() {
        for file in std::mem::take(files) {
            let vector = file.deletion_vector.as_ref().map(|own| own.path(&root)).transpose()?;
            if let Some(path) = vector.flatten()
                && size_of(&path).await?.is_none()
            {
                found.missing.push(path);
            }
            match size_of(&file.info.path).await? {
                Some(size) if size == file.info.size => files.push(file),
                Some(_) => found.resized.push(file.info.path),
                None => found.missing.push(file.info.path),
            }
        }
    }
    Ok(Inventory { partitions, ..found })
}

fn is_table_file(name: &str) -> bool {
    name.ends_with(".parquet") || name.starts_with("deletion_vector_") && name.ends_with(".bin")
}

/// Removes the log up to the last checkpoint that is older than the log's retention.
pub(super) async fn expire_log(snapshot: &Snapshot) -> Result<(), TableError> {
    let (storage, metadata) = (&*snapshot.storage, &snapshot.shape.metadata);
    if metadata.flag("delta.enableExpiredLogCleanup") == Some(false) {
        return Ok(());
    }
    // A writer that has just read the log trusts that the next version's name was never in use.
    let expiry = millis_ago(metadata.log_retention()?.max(2 * SURELY_FRESH));
    let files = LogFiles::list(storage, 0).await?;
    let last_old = files.commits().take_while(|(_, file)| millis(file.modified) <= expiry).last();
    let Some((kept, _)) = last_old.and_then(|(version, _)| files.checkpoint(*version)) else {
        return Ok(());
    };
    let expired = files.0.into_iter().filter(|(version, _)| *version < kept);
    Ok(storage.delete_all(&Vec::from_iter(expired.map(|(_, file)| file.path))).await?)
}

/// A version that was read this recently cannot have been followed by one that has expired.
pub(super) const SURELY_FRESH: Duration = Duration::from_secs(60);
