//! Finishes what a killed writer committed, and removes what it only staged.

use std::collections::BTreeSet;
use std::time::Duration;

use super::checkpoint::{self, LedgerCache};
use super::store::Store;
use super::{head, inventory, publish};
use crate::entry::{Action, AddedFile, Entry};
use crate::error::TableError;
use crate::log::{Access, Head, Recovery, Selection};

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

    for dataset in &head.definition.datasets {
        let found =
            inventory::take(store, ledgers, &head, Access::Write, dataset, Selection::All).await?;
        store.storage().delete_all(&found.late_copies).await?;
        recovery.late_copies_removed += found.late_copies.len();
        recovery.files_missing.extend(found.missing);
        // The log has never had the files that the dataset was adopted with.
        recovery.files_unknown.extend(found.unknown.into_iter().filter(|_| !dataset.is_adopted));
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
