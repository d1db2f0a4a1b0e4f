//! Turns a change into an entry: names its numbered files, and finds the files that it replaces.

use std::collections::BTreeSet;

use foldhash::HashMap;
use lakeql_partition::{FileName, PartitionPath};
use uuid::Uuid;

use crate::change::{Change, DatasetChange, Replaces};
use crate::definition::Definition;
use crate::entry::{AddedFile, Entry, now};
use crate::error::TableError;
use crate::files::Partitions;
use crate::log::{Head, Log, Selection};

pub(super) async fn draft(
    log: &dyn Log,
    head: &Head,
    change: &Change,
    mut definition: Definition,
) -> Result<Entry, TableError> {
    let (mut added, mut removed) = (Vec::new(), BTreeSet::new());
    for part in &change.datasets {
        let existing = existing_files(log, head, part).await?;
        let replaced = existing.iter().filter(|(partition, _)| part.replaces.covers(partition));
        removed.extend(replaced.flat_map(|(_, files)| files).map(|file| file.info.path.clone()));
        removed.extend(part.removed.iter().cloned());
        added.extend(named_files(part, &existing, definition.first_free_number));
        definition.first_free_number = definition.first_free_number.max(after_vacated(part));
    }
    let mut bookmarks = head.bookmarks.clone();
    bookmarks.extend(change.marks.bookmarks.clone());
    Ok(Entry {
        number: head.number + 1,
        id: Uuid::now_v7(),
        time: now(),
        action: change.action.clone(),
        load_id: change.marks.load_id.clone(),
        records: change.records,
        attempts: change.attempts.clone(),
        closes_attempts: change.has_tickets,
        definition,
        bookmarks,
        inputs: change.marks.inputs.clone(),
        added,
        removed: removed.into_iter().collect(),
    })
}

/// The files of the partitions that are replaced, or that get a numbered file.
async fn existing_files(
    log: &dyn Log,
    head: &Head,
    part: &DatasetChange,
) -> Result<Partitions, TableError> {
    let mut wanted = match &part.replaces {
        Replaces::Everything => return log.files(head, &part.dataset, Selection::All).await,
        Replaces::Partitions(partitions) => partitions.clone(),
        Replaces::Nothing => BTreeSet::new(),
    };
    let unnamed = part.added.iter().filter(|file| file.path.is_none());
    wanted.extend(unnamed.map(|file| file.partition.clone()));
    match wanted.is_empty() {
        true => Ok(Partitions::new()),
        false => log.files(head, &part.dataset, Selection::Only(&wanted)).await,
    }
}

/// The number after those of the removed files that no new file of their partition follows.
fn after_vacated(part: &DatasetChange) -> u64 {
    let continued = BTreeSet::from_iter(part.added.iter().map(|file| &file.partition));
    let removed = part.removed.iter().filter_map(|path| part.dataset.locate(path));
    let vacated = removed.filter(|(partition, _)| !continued.contains(partition));
    vacated.filter_map(|(_, number)| number).max().map_or(0, |last| last.saturating_add(1))
}

fn named_files(part: &DatasetChange, existing: &Partitions, least: u64) -> Vec<AddedFile> {
    let layout = part.dataset.layout();
    // Numbers continue past the files that are being replaced, so that no name is used twice.
    let first_free = |partition: &PartitionPath| {
        let numbers = existing.get(partition).into_iter().flatten().filter_map(|file| file.number);
        let after_last = numbers.max().map(|last| last.saturating_add(1));
        after_last.or(layout.naming().first_number()).unwrap_or_default().max(least)
    };
    let mut next_numbers = HashMap::<&PartitionPath, u64>::default();
    let mut added = Vec::with_capacity(part.added.len());
    for file in &part.added {
        let path = file.path.clone().unwrap_or_else(|| {
            let next =
                next_numbers.entry(&file.partition).or_insert_with_key(|key| first_free(key));
            let name = FileName::Number(std::mem::replace(next, next.saturating_add(1)));
            part.dataset.path(&layout.file_path(&file.partition, name))
        });
        let staged = Some(file.staged.clone()).filter(|staged| *staged != path);
        added.push(AddedFile { path, staged, facts: Some(file.facts.clone()) });
    }
    added
}
