//! Does what a committed entry says. Every step can be repeated, also by several writers at once.

use std::borrow::Cow;

use foldhash::HashSet;
use futures::future::{join, join3};
use futures::{StreamExt, TryStreamExt, stream};
use lakeql_storage::Move;

use super::checkpoint;
use super::store::{HELPED, Store};
use crate::document::to_json;
use crate::entry::{Action, AddedFile, Entry};
use crate::error::TableError;
use crate::paths::CONCURRENCY;

/// Finishes another writer's entry.
///
/// On an object store, one of two publishers can stall in a copy that lands after a later entry has
/// deleted the file. The mark is the evidence by which a recovery tells such a file from one that a
/// person has restored. A disk renames, so nothing lands late there.
pub(super) async fn help(store: &Store, entry: &Entry) -> Result<(), TableError> {
    if store.storage().disk().is_some() {
        return finish(store, entry).await;
    }
    // Among many writers it is mostly the hint that lags, and copying again would only be throttled.
    if is_in_place(store, entry).await? {
        return finish_from(Step::Close, store, entry).await;
    }
    store.mark(HELPED, entry.number).await?;
    finish(store, entry).await
}

async fn is_in_place(store: &Store, entry: &Entry) -> Result<bool, TableError> {
    let is_whole = |index: usize| async move {
        let AddedFile { path, facts, .. } = &entry.added[index];
        let found = store.storage().head(path).await?.zip(facts.as_ref());
        Ok::<_, TableError>(found.is_some_and(|(file, facts)| file.size == facts.bytes))
    };
    let answers = stream::iter(0..entry.added.len()).map(is_whole).buffer_unordered(CONCURRENCY);
    answers.try_all(std::future::ready).await
}

/// Takes two requests in a row, and one more if the entry removes files.
pub(super) async fn finish(store: &Store, entry: &Entry) -> Result<(), TableError> {
    finish_from(Step::Place, store, entry).await
}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Place,
    Close,
}

async fn finish_from(mut first: Step, store: &Store, entry: &Entry) -> Result<(), TableError> {
    let mut entry = Cow::Borrowed(entry);
    loop {
        let (placed, receipts, checkpoint) = join3(
            async { if first == Step::Place { place(store, &entry).await } else { Ok(()) } },
            save_receipts(store, &entry),
            checkpoint::due(store, &entry),
        )
        .await;
        let closing = async {
            placed.and(receipts)?;
            store.storage().delete_all(&entry.removed).await?;
            let checkpoint = async {
                if let Some(own) = checkpoint {
                    own.save(store).await;
                }
            };
            join3(store.save_hint(entry.number), clear_staging(store, &entry), checkpoint).await;
            Ok(())
        };
        let (finished, has_next) = join(closing, store.has_entry(entry.number + 1)).await;
        if !has_next? {
            return finished;
        }
        // Someone else finished it first, so a failure here means nothing. But this writer's copies
        // may have brought back files that a later entry has deleted.
        match redo_later_deletes(store, &entry).await? {
            Some(unfinished) => {
                store.mark(HELPED, unfinished.number).await?;
                (first, entry) = (Step::Place, Cow::Owned(unfinished));
            }
            None => return Ok(()),
        }
    }
}

/// Moves the entry's files into place, and returns the final names of those that are lost.
pub(super) async fn place_what_is_left(
    store: &Store,
    entry: &Entry,
) -> Result<Vec<String>, TableError> {
    let moves = entry
        .added
        .iter()
        .filter_map(|file| Some(Move { from: file.staged.clone()?, to: file.path.clone() }));
    let published = store.storage().publish_all(&Vec::from_iter(moves)).await?;
    Ok(published.lost.into_iter().map(|lost| lost.to).collect())
}

async fn place(store: &Store, entry: &Entry) -> Result<(), TableError> {
    match &place_what_is_left(store, entry).await?[..] {
        [] => Ok(()),
        lost @ [first, ..] => Err(TableError::FilesLost {
            number: entry.number,
            count: lost.len(),
            first: first.clone(),
        }),
    }
}

/// Leaves the entry's receipt under its load id, and under the attempts that it closes.
pub(super) async fn save_receipts(store: &Store, entry: &Entry) -> Result<(), TableError> {
    let closed = entry.attempts.iter().filter(|_| entry.closes_attempts);
    let load = entry.load_id.iter().map(|load_id| store.load_path(load_id));
    let paths: Vec<String> =
        load.chain(closed.map(|&attempt| store.closed_path(attempt))).collect();
    // The first receipt stays: removing what a commit has left in its staging does not undo it.
    let save = |path: String| async move {
        let json = to_json(&entry.receipt());
        let is_saved = store.storage().create(&path, json.clone()).await?
            || store.storage().head(&path).await?.is_some();
        if is_saved { Ok(()) } else { store.storage().upload(&path, json).await }
    };
    Ok(stream::iter(paths).map(Ok).try_for_each_concurrent(CONCURRENCY, save).await?)
}

/// A failure leaves files that nothing refers to, which a recovery removes.
async fn clear_staging(store: &Store, entry: &Entry) {
    let has_unknown_files = matches!(entry.action, Action::Abort | Action::Repair);
    if has_unknown_files || store.storage().disk().is_some() {
        return store.staging.discard(&entry.attempts).await;
    }
    // Naming the files saves an object store the request that lists them.
    let bookkeeping = entry.attempts.iter().flat_map(|&attempt| store.staging.bookkeeping(attempt));
    let staged = entry.added.iter().filter_map(|file| file.staged.clone());
    if let Err(error) = store.storage().delete_all(&Vec::from_iter(staged.chain(bookkeeping))).await
    {
        tracing::warn!(%error, "staged files are left behind");
    }
}

/// Deletes again those of an entry's files that later entries remove. The last entry may not have
/// its own files in place yet, so it is returned instead, to be finished whole.
async fn redo_later_deletes(store: &Store, entry: &Entry) -> Result<Option<Entry>, TableError> {
    if store.storage().disk().is_some() {
        return Ok(None);
    }
    let mut published: HashSet<&str> = entry.added.iter().map(|file| &*file.path).collect();
    let mut number = entry.number;
    while !published.is_empty()
        && let Some(later) = store.entry(number + 1).await?
    {
        number += 1;
        let replaced = Vec::from_iter(
            later.removed.iter().filter(|path| published.remove(path.as_str())).cloned(),
        );
        if replaced.is_empty() {
            continue;
        }
        if !store.has_entry(number + 1).await? {
            return Ok(Some(later));
        }
        store.storage().delete_all(&replaced).await?;
    }
    Ok(None)
}
