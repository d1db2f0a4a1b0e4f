//! Refuses a commit that would break one of the table's rules, or name a file that may be gone.

use foldhash::HashSet;
use futures::{StreamExt, TryStreamExt, stream};
use lakeql_partition::DEFAULT_PARTITION;
use lakeql_storage::{FileInfo, StorageOperations};

use super::constraints::check_expressible;
use super::entries::{changes_data, shape_for};
use super::features::ColumnMapping;
use super::listing::LogFiles;
use super::names::is_named_by_lakeql;
use super::snapshot::{Shape, Snapshot, millis};
use crate::change::{Change, DatasetChange};
use crate::entry::{Action, Entry};
use crate::error::TableError;
use crate::paths::{CONCURRENCY, is_named_like_parquet, list_root};

/// Refuses a table that lakeql cannot change at all.
pub(super) fn check_writable(Shape { protocol, metadata, .. }: &Shape) -> Result<(), TableError> {
    protocol.check_writable()?;
    match protocol.column_mapping(metadata)? {
        ColumnMapping::None => Ok(()),
        _ => Err(TableError::delta_feature("columnMapping (delta.columnMapping.mode)")),
    }
}

pub(super) async fn check(
    before: &Snapshot,
    change: &Change,
    entry: &Entry,
) -> Result<(), TableError> {
    check_writable(&before.shape)?;
    let after = shape_for(&before.shape, &entry.definition)?;
    if before.number() == 0 {
        check_no_other_data(&*before.storage).await?;
    }
    if changes_data(&before.shape, entry) {
        check_new_rows(&before.shape, change)?;
        check_removals(&before.shape, change, entry)?;
    }
    for part in &change.datasets {
        check_rewrites(before, part).await?;
    }
    if after.metadata.partition_columns != before.shape.metadata.partition_columns
        && before.live_files().await?.len() > entry.removed.len()
    {
        let rule =
            format!("partitioning by [{}]", before.shape.metadata.partition_columns.join(", "));
        return Err(TableError::DeltaRule { rule, problem: "it has other keys".into() });
    }
    check_not_swept(before, change).await
}

/// Created before the first file of a table that has no commit.
pub(super) const BEGUN: &str = "_lakeql/delta-begun";

/// Files that a new log does not list would vanish from readers, and a vacuum would delete them.
/// Those that lakeql has written since the table was begun are a rival's, or a failed load's.
async fn check_no_other_data(storage: &dyn StorageOperations) -> Result<(), TableError> {
    let files = list_root(storage, true).await?;
    let begun = storage.head(BEGUN).await?.map(|marker| marker.modified);
    let is_own = |file: &FileInfo| {
        is_named_by_lakeql(&file.path) && begun.is_some_and(|begun| begun <= file.modified)
    };
    match files.iter().find(|file| is_named_like_parquet(&file.path) && !is_own(file)) {
        // Another tool may have created the table meanwhile. The commit then clashes with it.
        Some(_) if !LogFiles::list(storage, 0).await?.0.is_empty() => Ok(()),
        Some(FileInfo { path, .. }) => Err(TableError::NotDelta(format!(
            "the directory has data of another format, such as {path}; load that into a new table"
        ))),
        None => Ok(()),
    }
}

fn check_new_rows(shape: &Shape, change: &Change) -> Result<(), TableError> {
    if change.records == 0 {
        return Ok(());
    }
    check_expressible(&shape.fields)?;
    // A writer that states the rules it has found has applied them.
    let applied = change.rules.as_ref().map(|(found, _)| &found.constraints);
    let mut rules = shape.definition.rules.constraints.iter();
    match rules.find(|(rule, own)| applied.and_then(|applied| applied.get(*rule)) != Some(own)) {
        Some((rule, _)) => {
            let problem = "its rows have not been checked".into();
            Err(TableError::DeltaRule { rule: rule.clone(), problem })
        }
        None => Ok(()),
    }
}

fn check_removals(shape: &Shape, change: &Change, entry: &Entry) -> Result<(), TableError> {
    let refuse_if =
        |property: &str, applies: bool, problem: &str| match shape.metadata.flag(property) {
            Some(true) if applies => {
                Err(TableError::DeltaRule { rule: property.into(), problem: problem.into() })
            }
            _ => Ok(()),
        };
    refuse_if("delta.appendOnly", !entry.removed.is_empty(), "it removes or rewrites rows")?;
    // Whole files that come and go need no change files: their rows are the changes.
    let drops_files = change.action == Action::Delete && entry.added.is_empty();
    let rewrites = !drops_files && change.datasets.iter().any(|part| !part.removed.is_empty());
    let problem = "it rewrites files, and lakeql writes no change files";
    refuse_if("delta.enableChangeDataFeed", rewrites, problem)
}

async fn check_rewrites(before: &Snapshot, part: &DatasetChange) -> Result<(), TableError> {
    let rewritten = HashSet::from_iter(&part.removed);
    let read = HashSet::from_iter(part.read.iter().chain(&part.removed));
    if read.is_empty() {
        return Ok(());
    }
    for (path, add) in before.live_files().await?.iter().filter(|(path, _)| read.contains(path)) {
        if add.deletion_vector.is_some() && !part.applies_deletion_vectors {
            return Err(TableError::delta_feature(format!("deletionVectors (in {path})")));
        }
        // In a path this text means null, so the new file's rows would lose it.
        let mut values = add.partition_values.values().flatten();
        if rewritten.contains(path) && values.any(|value| value == DEFAULT_PARTITION) {
            return Err(TableError::delta_feature(format!("the value {DEFAULT_PARTITION}")));
        }
    }
    Ok(())
}

/// A recovery commits before it removes unclaimed files. So a writer that has stalled sees that
/// commit before it can make its own, and here finds out whether its files are among them.
async fn check_not_swept(before: &Snapshot, change: &Change) -> Result<(), TableError> {
    let sweep = before.state.sweep;
    // Tickets are older than the state that their committer has read.
    if sweep.number <= if change.has_tickets { 0 } else { change.since } {
        return Ok(());
    }
    let check = |path: String| async move {
        match before.storage.head(&path).await? {
            Some(file) if millis(file.modified) >= sweep.cutoff => Ok(()),
            _ => Err(TableError::Swept { path }),
        }
    };
    let paths = Vec::from_iter(change.files().map(|file| file.staged.clone()));
    stream::iter(paths).map(Ok).try_for_each_concurrent(CONCURRENCY, check).await
}
