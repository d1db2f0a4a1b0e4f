//! Finishes what a killed writer committed, and removes what it only staged.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};

use super::checkpoint::{self, LedgerCache};
use super::store::Store;
use super::{head, inventory, publish};
use crate::dataset::{Dataset, Role};
use crate::entry::{Action, AddedFile, Entry};
use crate::error::TableError;
use crate::log::{Access, Head, Recovery, Selection};
use crate::paths::CONCURRENCY;

const ENTRY_LIFETIME: Duration = Duration::from_secs(30 * 24 * 60 * 60);

pub(super) async fn recover(
    store: &Store,
    ledgers: &LedgerCache,
    older_than: Duration,
) -> Result<Recovery, TableError> {
    let mut recovery = Recovery::default();
    let mut head = loop {
        match head::read(store, Access::Write, None).await {
            Err(TableError::FilesLost { number, .. }) => {
                recovery.files_missing.extend(repair(store, number).await?);
            }
            head => break head?,
        }
    };
    recovery.loads_finished = usize::from(head.unfinished.is_some());

    let mut made_good = Vec::new();
    for dataset in &head.definition.datasets {
        let found =
            inventory::take(store, ledgers, &head, Access::Write, dataset, Selection::All).await?;
        store.storage().delete_all(&found.late_copies).await?;
        recovery.late_copies_removed += found.late_copies.len();
        let replaced = replaced_since(store, &head, dataset, &found.missing).await?;
        recovery
            .files_missing
            .extend(found.missing.into_iter().filter(|path| !replaced.contains(path)));
        made_good.extend(replaced);
        // The log has never had the files that the dataset was adopted with.
        recovery.files_unknown.extend(found.unknown.into_iter().filter(|_| !dataset.is_adopted));
    }
    let repair = Entry { removed: made_good, ..head.next(Action::Repair, &[]) };
    // If another writer is first, the next recovery does it.
    if !repair.removed.is_empty() && store.append(&head, &repair).await? {
        publish::finish(store, &repair).await?;
        head = Head::after(Some(&repair));
        recovery.files_given_up = repair.removed;
    }
    checkpoint::expire(store, &head, ENTRY_LIFETIME).await?;

    let (abandoned, kept) = store.staging.abandoned_and_kept(older_than).await?;
    (recovery.attempts_removed, recovery.attempts_kept) = (abandoned.len(), kept.len());
    // Staging is removed through the log, so that its writer can no longer commit it.
    while !abandoned.is_empty() {
        let abort = Entry { closes_attempts: true, ..head.next(Action::Abort, &abandoned) };
        if store.append(&head, &abort).await? {
            publish::finish(store, &abort).await?;
            break;
        }
        head = head::read(store, Access::Write, None).await?;
    }
    Ok(recovery)
}

/// Those of the `missing` files whose partition a later load has replaced. That load removed only the
/// files that it found, so the log still has these.
async fn replaced_since(
    store: &Store,
    head: &Head,
    dataset: &Dataset,
    missing: &[String],
) -> Result<Vec<String>, TableError> {
    let partition = |path: &String| dataset.locate(path).map(|(partition, _)| partition);
    let is_whole = matches!(dataset.role, Role::Snapshot | Role::Whole);
    let (mut open, mut replaced) = (BTreeSet::from_iter(missing), Vec::new());
    let newest_first = stream::iter((1..=head.number).rev()).map(|number| store.entry(number));
    let mut entries = newest_first.buffered(CONCURRENCY);
    while !open.is_empty()
        && let Some(Some(entry)) = entries.try_next().await?
    {
        entry.added.iter().for_each(|file| _ = open.remove(&file.path));
        let loaded =
            BTreeSet::from_iter(entry.added.iter().filter_map(|file| partition(&file.path)));
        let is_replaced = |path: &&String| match entry.action {
            Action::OverwritePartitions => partition(path).is_some_and(|own| loaded.contains(&own)),
            Action::FullLoad | Action::FullLoadAppend => is_whole && !loaded.is_empty(),
            _ => false,
        };
        replaced.extend(open.extract_if(.., is_replaced).cloned());
    }
    Ok(replaced)
}

/// Gets past an entry that has lost some of its files, and returns those.
///
/// In a directory that lost a file, the files that the entry would replace stay, and its other new
/// ones go. So no row is there twice, and no old row is lost along with the new.
async fn repair(store: &Store, number: u64) -> Result<Vec<String>, TableError> {
    let Some(entry) = store.entry(number).await? else { return Ok(Vec::new()) };
    let lost = publish::place_what_is_left(store, &entry).await?;
    publish::save_receipts(store, &entry).await?;

    let directory = |path: &str| path.rsplit_once('/').unwrap_or_default().0.to_owned();
    let damaged: BTreeSet<String> = lost.iter().map(|path| directory(path)).collect();
    let mut kept = Vec::new();
    for path in entry.removed.iter().filter(|path| damaged.contains(&directory(path))) {
        kept.extend(store.storage().head(path).await?.map(|file| file.path));
    }
    let restored: BTreeSet<String> = kept.iter().map(|path| directory(path)).collect();
    let added = entry.added.iter().map(|file| &file.path);
    let given_up = added.filter(|path| lost.contains(path) || restored.contains(&directory(path)));
    let replaced = entry.removed.iter().filter(|path| !kept.contains(path));

    let head = Head::after(Some(&entry));
    let repair = Entry {
        removed: given_up.chain(replaced).cloned().collect(),
        added: Vec::from_iter(kept.iter().map(|path| AddedFile {
            path: path.clone(),
            staged: None,
            facts: None,
        })),
        ..head.next(Action::Repair, &entry.attempts)
    };
    let is_ours = store.append(&head, &repair).await?;
    Ok(if is_ours { lost } else { Vec::new() })
}
