//! Checkpoints, which spare readers the whole log and writers the whole table.
//!
//! Entry N is followed by a checkpoint of the last L entries, where L is the largest power of two
//! that divides N, if that is at least 8. So the state at 42 is in `1-32`, `33-40`, and the entries
//! 41 and 42. Any state takes a logarithmic number of files, whose names follow from its number.
//!
//! A checkpoint is never needed while its parts exist. One that is damaged, or is missing because its
//! writer died or because it would be too large, is read from them.

use std::borrow::Borrow;
use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use futures::lock::Mutex;
use futures::{FutureExt, StreamExt, TryStreamExt, stream};

use super::ledger::Ledger;
use super::store::{ENTRIES, EXPIRED, HELPED, Store};
use crate::document::{format_of, from_json, to_json};
use crate::entry::Entry;
use crate::error::TableError;
use crate::log::{Access, Head};
use crate::paths::CONCURRENCY;

const DIRECTORY: &str = "checkpoints";
const SHORTEST: u64 = 8;
/// Bounds the time and the memory that writing a checkpoint adds to a load.
const MAX_BYTES: usize = 4 << 20;
/// Loads that record their input files read the whole ledger anyway, and gain from fewer pieces.
const MAX_BYTES_WITH_INPUTS: usize = 64 << 20;

/// The entries from `first` to `last`: one entry, or those of a checkpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Span {
    first: u64,
    last: u64,
}

impl Span {
    /// The longest span that ends with an entry.
    fn ending_at(last: u64) -> Self {
        let length = Some(1 << last.trailing_zeros()).filter(|&length| length >= SHORTEST);
        Self { first: last + 1 - length.unwrap_or(1), last }
    }

    /// The fewest spans that cover the entries from `first` to `last`, in order.
    fn cover(first: u64, last: u64) -> Vec<Self> {
        let ending_at = |last| (last >= first).then(|| Self::ending_at(last));
        let mut spans = Vec::from_iter(std::iter::successors(ending_at(last), |span| {
            ending_at(span.first - 1)
        }));
        spans.reverse();
        spans
    }

    /// What a checkpoint is made from.
    fn parts(self) -> Vec<Self> {
        [Self::cover(self.first, self.last - 1), vec![Self { first: self.last, ..self }]].concat()
    }

    fn path(self, store: &Store) -> String {
        match self.first == self.last {
            true => store.entry_path(self.last),
            false => store
                .staging
                .state_path(&format!("{DIRECTORY}/{:010}-{:010}.json", self.first, self.last)),
        }
    }

    async fn read(self, store: &Store) -> Result<Option<Ledger>, TableError> {
        let path = self.path(store);
        let Some(json) = store.storage().get(&path).await? else { return Ok(None) };
        if self.first < self.last {
            return match from_json(&path, &json) {
                Err(TableError::Damaged { .. }) => Ok(None),
                ledger => ledger.map(Some),
            };
        }
        Ok(Some(match format_of(&path, &json)? {
            1 => Ledger::of(&store.upgraded_entry(self.last, &json)?),
            _ => Ledger::of_stored_entry(&path, &json)?,
        }))
    }
}

/// A checkpoint that is ready to be written.
pub(super) struct Checkpoint<L = Ledger>(Span, L);

impl<L: Borrow<Ledger>> Checkpoint<L> {
    /// Nothing depends on a checkpoint being there, so a failure is not reported.
    pub(super) async fn save(self, store: &Store) {
        let ledger = self.1.borrow();
        let json = to_json(ledger);
        if json.len() <= if ledger.inputs.is_empty() { MAX_BYTES } else { MAX_BYTES_WITH_INPUTS }
            && let Err(error) = store.storage().upload_once(&self.0.path(store), json).await
        {
            tracing::debug!(%error, "a checkpoint is left out");
        }
    }
}

/// The checkpoint that follows `entry`, if one does and all its parts are there.
pub(super) async fn due(store: &Store, entry: &Entry) -> Option<Checkpoint> {
    let span = Some(Span::ending_at(entry.number)).filter(|span| span.first < span.last)?;
    let earlier = stream::iter(Span::cover(span.first, span.last - 1));
    let earlier = earlier.map(|part| part.read(store)).buffered(CONCURRENCY);
    let earlier: Vec<Option<Ledger>> = earlier.try_collect().await.ok()?;
    let parts = earlier.into_iter().chain([Some(Ledger::of(entry))]);
    let ledger = parts.collect::<Option<Vec<_>>>()?.into_iter().reduce(Ledger::then)?;
    Some(Checkpoint(span, ledger))
}

/// A ledger, and the files that it was read from.
#[derive(Default)]
struct Replay {
    ledger: Ledger,
    sources: Vec<Span>,
}

/// With write access, it also writes the checkpoints that it finds missing.
fn replay(
    store: &Store,
    spans: Vec<Span>,
    access: Access,
) -> BoxFuture<'_, Result<Replay, TableError>> {
    let one = move |span: Span| async move {
        let ledger = match span.read(store).await? {
            Some(ledger) => ledger,
            None if span.first == span.last => {
                let ledger = Ledger { gaps: vec![span.path(store)], ..Ledger::default() };
                return Ok(Replay { ledger, sources: Vec::new() });
            }
            None => {
                let mut parts = replay(store, span.parts(), access).await?;
                // With none of its parts left, they have expired: the checkpoint is what to restore.
                if parts.sources.is_empty() {
                    parts.ledger.gaps = vec![span.path(store)];
                }
                if access == Access::Write && parts.ledger.gaps.is_empty() {
                    Checkpoint(span, &parts.ledger).save(store).await;
                }
                return Ok(parts);
            }
        };
        Ok(Replay { ledger, sources: vec![span] })
    };
    let join = |all: Replay, next: Replay| async {
        Ok(Replay {
            ledger: all.ledger.then(next.ledger),
            sources: [all.sources, next.sources].concat(),
        })
    };
    // A disk is no faster for more, and nested replays would multiply its open files.
    let at_once = if store.storage().disk().is_some() { 1 } else { CONCURRENCY };
    stream::iter(spans).map(one).buffered(at_once).try_fold(Replay::default(), join).boxed()
}

/// Keeps the last ledger of the whole log, since an operation asks for it once for each dataset.
#[derive(Debug, Default)]
pub(super) struct LedgerCache(Mutex<(u64, Arc<Ledger>)>);

impl LedgerCache {
    /// The net effect of the entries up to `number`.
    pub(super) async fn at(
        &self,
        store: &Store,
        number: u64,
        access: Access,
    ) -> Result<Arc<Ledger>, TableError> {
        let mut cached = self.0.lock().await;
        if cached.0 != number {
            *cached =
                (number, Arc::new(replay(store, Span::cover(1, number), access).await?.ledger));
        }
        Ok(cached.1.clone())
    }
}

/// Removes the entries and checkpoints that are older than `age` and that a checkpoint as old covers.
pub(super) async fn expire(store: &Store, head: &Head, age: Duration) -> Result<(), TableError> {
    let entries = store.numbered(ENTRIES, 0).await?;
    let old = entries.iter().take_while(|(number, file)| {
        *number < head.number && file.modified.elapsed().is_ok_and(|own| own >= age)
    });
    let Some(&(horizon, _)) = old.last() else { return Ok(()) };
    let Replay { ledger, sources } = replay(store, Span::cover(1, horizon), Access::Write).await?;
    if !ledger.gaps.is_empty() {
        return Ok(());
    }

    // The entries after the last checkpoint stay, so nothing newer than it has expired.
    let Some(horizon) = sources.iter().rfind(|span| span.first < span.last).map(|span| span.last)
    else {
        return Ok(());
    };
    let is_expired = |(number, _): &&(u64, _)| *number <= horizon;
    let (helped, marks) = (store.numbered(HELPED, 0).await?, store.numbered(EXPIRED, 0).await?);
    let earlier_marks = marks.iter().filter(|(number, _)| *number < horizon);
    let numbered = entries.iter().chain(&helped).filter(is_expired).chain(earlier_marks);
    let checkpoints = store.storage().list(&store.staging.state_path(DIRECTORY)).await?;
    let last_of = |path: &str| path.rsplit('-').next()?.strip_suffix(".json")?.parse::<u64>().ok();
    let covered =
        checkpoints.iter().filter(|file| last_of(&file.path).is_some_and(|last| last <= horizon));

    let needed: Vec<String> = sources.iter().map(|span| span.path(store)).collect();
    let mut paths =
        Vec::from_iter(numbered.map(|(_, file)| file).chain(covered).map(|file| file.path.clone()));
    paths.retain(|path| !needed.contains(path));
    // The mark comes first, so that a stalled writer cannot take a freed number for the next one.
    store.mark(EXPIRED, horizon).await?;
    Ok(store.storage().delete_all(&paths).await?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_cover_every_entry_once_and_stay_few() {
        let spans = Vec::from_iter(Span::cover(1, 42).iter().map(|span| (span.first, span.last)));
        assert_eq!(spans, [(1, 32), (33, 40), (41, 41), (42, 42)]);
        for last in 0..3000 {
            let spans = Span::cover(1, last);
            assert!(spans.len() <= 8 + 7);
            let expanded = spans.iter().flat_map(|span| span.parts());
            assert!(expanded.flat_map(|part| part.first..=part.last).eq(1..=last));
        }
    }
}
