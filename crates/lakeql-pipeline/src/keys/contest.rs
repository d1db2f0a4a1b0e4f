//! Decides, for each key, which record counts and which of the table's rows it replaces.

use std::ops::Range;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use hashbrown::HashTable;
use lakeql_parquet::Resources;

use super::row_set::{RowId, RowSet};
use super::store::{BUCKETS, Entry, KeyStore};
use crate::control::Run;
use crate::error::PipelineError;

/// What becomes of a load's records and of a table's rows.
#[derive(Debug, Default)]
pub(crate) struct Outcome {
    /// The records that have lost to another one, or to a newer row.
    pub(crate) superseded: RowSet,
    /// The rows that are replaced or deleted.
    pub(crate) removed: RowSet,
    pub(crate) records_superseded: u64,
    pub(crate) inserted: u64,
    pub(crate) updated: u64,
    /// The rows that go, and that no record takes the place of.
    pub(crate) deleted: u64,
    /// Whether any row has the key of a record.
    pub(crate) has_matches: bool,
}

impl Outcome {
    fn and(mut self, other: Self) -> Self {
        self.superseded.absorb(other.superseded);
        self.removed.absorb(other.removed);
        Self {
            records_superseded: self.records_superseded + other.records_superseded,
            inserted: self.inserted + other.inserted,
            updated: self.updated + other.updated,
            deleted: self.deleted + other.deleted,
            has_matches: self.has_matches || other.has_matches,
            ..self
        }
    }

    fn supersede(&mut self, record: RowId) {
        self.superseded.insert(record);
        self.records_superseded += 1;
    }
}

/// Compares a load's `records`, which are in the input's order, with each other and with `rows`.
/// A row may be among those more than once.
pub(crate) fn settle(
    records: &KeyStore,
    rows: &KeyStore,
    resources: Resources,
    run: &Run,
) -> Result<Outcome, PipelineError> {
    const WORTH_A_THREAD: u64 = 20_000;
    /// How much more a key takes in a hash table than in a store, with the table's spare room.
    const GROWTH: u64 = 6;
    let wanted = (records.len() + rows.len()).div_ceil(WORTH_A_THREAD).max(1);
    let threads = wanted.min(resources.thread_count() as u64);
    let (next, room) = (AtomicUsize::new(0), resources.memory / (4 * threads));
    let work = || {
        let mut contest = Contest::default();
        while let bucket @ ..BUCKETS = next.fetch_add(1, Relaxed) {
            let shares = (records.bytes_in(bucket) * GROWTH).div_ceil(room);
            for share in 0..shares {
                run.check()?;
                let is_own =
                    |entry: &Entry<'_>| shares == 1 || (entry.hash >> 24) % shares == share;
                contest.hold(records, rows, bucket, is_own)?;
            }
        }
        Ok::<_, PipelineError>(contest.outcome)
    };
    std::thread::scope(|scope| {
        let others = Vec::from_iter((1..threads).map(|_| scope.spawn(work)));
        others.into_iter().try_fold(work()?, |all, other| {
            Ok(all.and(other.join().unwrap_or_else(|panic| resume_unwind(panic))?))
        })
    })
}

/// The record that counts for a key, so far.
struct Winner {
    hash: u64,
    /// Where its key is in [`Contest::keys`].
    key: Range<usize>,
    order: Vec<u8>,
    id: RowId,
    is_delete: bool,
    /// Whether a delete without an order has come for the key. It removes even newer rows.
    has_cleared: bool,
    /// Whether the table has a newer row.
    is_stale: bool,
    has_rows: bool,
}

#[derive(Default)]
struct Contest {
    winners: HashTable<Winner>,
    keys: Vec<u8>,
    outcome: Outcome,
}

impl Contest {
    /// Settles those keys of one bucket that `is_own` picks.
    fn hold(
        &mut self,
        records: &KeyStore,
        rows: &KeyStore,
        bucket: usize,
        is_own: impl Fn(&Entry<'_>) -> bool,
    ) -> Result<(), PipelineError> {
        records.scan(bucket, |record| {
            if is_own(&record) {
                self.enter(&record);
            }
        })?;
        // A key may have several rows, and none of them goes if any is newer than the record.
        rows.scan(bucket, |row| {
            if let Some(winner) = self.winner_for(&row) {
                winner.has_rows = true;
                winner.is_stale |= !winner.has_cleared && *row.order > *winner.order;
            }
        })?;
        rows.scan(bucket, |row| {
            if let Some(&mut Winner { is_stale: false, is_delete, .. }) = self.winner_for(&row) {
                let is_new = self.outcome.removed.insert(row.id);
                self.outcome.deleted += u64::from(is_delete && is_new);
            }
        })?;
        for winner in self.winners.drain() {
            self.outcome.has_matches |= winner.has_rows;
            match winner {
                Winner { is_stale: true, id, .. } => self.outcome.supersede(id),
                Winner { is_delete: true, .. } => {}
                Winner { has_rows: true, .. } => self.outcome.updated += 1,
                Winner { .. } => self.outcome.inserted += 1,
            }
        }
        self.keys.clear();
        Ok(())
    }

    fn winner_for(&mut self, entry: &Entry<'_>) -> Option<&mut Winner> {
        let keys = &self.keys;
        self.winners.find_mut(entry.hash, |winner| keys[winner.key.clone()] == *entry.key)
    }

    /// Of two records with equal orders, the later one wins.
    fn enter(&mut self, record: &Entry<'_>) {
        let &Entry { hash, id, is_delete, order, key } = record;
        let clears = is_delete && order.is_empty();
        let loser = match self.winner_for(record) {
            Some(winner) if clears || *order >= *winner.order => {
                order.clone_into(&mut winner.order);
                winner.is_delete = is_delete;
                winner.has_cleared |= clears;
                std::mem::replace(&mut winner.id, id)
            }
            Some(_) => id,
            None => {
                self.keys.extend_from_slice(key);
                let winner = Winner {
                    hash,
                    key: self.keys.len() - key.len()..self.keys.len(),
                    order: order.to_vec(),
                    id,
                    is_delete,
                    has_cleared: clears,
                    is_stale: false,
                    has_rows: false,
                };
                self.winners.insert_unique(hash, winner, |winner| winner.hash);
                return;
            }
        };
        self.outcome.supersede(loser);
    }
}
