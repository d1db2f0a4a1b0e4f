//! Finishes what a killed writer committed, and removes what it only staged.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use lakeql_partition::Filter;
use serde::Serialize;
use uuid::Uuid;

use crate::state::entry::{Action, Entry, now};
use crate::state::log::{Head, Log};
use crate::{PipelineError, Table};

/// What [`Table::recover`] did.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Recovery {
    /// The committed loads that were unfinished: at most one for a table or a feed.
    pub loads_finished: usize,
    /// The abandoned attempts whose staged files were removed.
    pub attempts_removed: usize,
    /// The attempts left alone, as too recent to be abandoned.
    pub attempts_kept: usize,
    /// The replaced files that a stalled writer had copied back, and that are deleted again.
    pub late_copies_removed: usize,
}

impl Recovery {
    /// The sum of two recoveries, such as those of two feeds.
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        Self {
            loads_finished: self.loads_finished + other.loads_finished,
            attempts_removed: self.attempts_removed + other.attempts_removed,
            attempts_kept: self.attempts_kept + other.attempts_kept,
            late_copies_removed: self.late_copies_removed + other.late_copies_removed,
        }
    }
}

impl Table {
    /// Finishes a committed load, and removes staging that has not changed for `older_than`.
    ///
    /// A live writer touches its staging every 30 seconds; tickets waiting for their commit do
    /// not. Whatever the age, no data is lost: a load whose staging is removed fails to commit.
    pub async fn recover(&self, older_than: Duration) -> Result<Recovery, PipelineError> {
        let log = Log::of(self);
        let loads_finished = usize::from(log.peek().await?.1.is_some());
        let head = log.settle().await?;

        let listings = self.listings(&head.definition, &Filter::default()).await?;
        let strays = Vec::from_iter(log.strays(&listings, head.number).await?);
        self.storage.delete_all(&strays).await?;

        let mut attempts = log.attempts().await?;
        let is_abandoned = |_: &Uuid, touched: &mut SystemTime| {
            touched.elapsed().unwrap_or_default() >= older_than
        };
        let abandoned: Vec<Uuid> =
            attempts.extract_if(.., is_abandoned).map(|(id, _)| id).collect();
        let recovery = Recovery {
            loads_finished,
            attempts_removed: abandoned.len(),
            attempts_kept: attempts.len(),
            late_copies_removed: strays.len(),
        };
        if !abandoned.is_empty() {
            log.abort(abandoned, head).await?;
        }
        Ok(recovery)
    }
}

impl Log {
    /// The attempts that have a staging directory, and when each last showed life.
    pub(super) async fn attempts(&self) -> Result<BTreeMap<Uuid, SystemTime>, PipelineError> {
        let root = self.staging_root();
        let attempt_of = |path: &str| path.get(root.len() + 1..)?.split('/').next()?.parse().ok();
        let mut attempts = BTreeMap::new();
        for file in self.storage.list(&root).await? {
            if let Some(id) = attempt_of(&file.path) {
                let touched = attempts.entry(id).or_insert(file.modified);
                *touched = file.modified.max(*touched);
            }
        }
        // A disk does not list a half-written file, and that may be all that an attempt left.
        // Elsewhere an empty directory means nothing: Azure's hierarchical accounts keep them all.
        if self.storage.disk().is_some() {
            let directories = self.storage.list_directory(&root, None).await?.directories;
            for id in directories.iter().filter_map(|path| attempt_of(path)) {
                attempts.entry(id).or_insert_with(|| started(id));
            }
        }
        Ok(attempts)
    }

    /// Removes staging through the log, so that its writer can no longer commit it.
    async fn abort(&self, attempts: Vec<Uuid>, mut head: Head) -> Result<(), PipelineError> {
        loop {
            let entry = Entry {
                id: Uuid::now_v7(),
                time: now(),
                action: Action::Abort,
                load_id: None,
                attempts: attempts.clone(),
                closes_attempts: true,
                records: 0,
                definition: head.definition,
                moves: Vec::new(),
                deletes: Vec::new(),
            };
            if self.try_append(head.number + 1, &entry).await? {
                return self.finish(head.number + 1, &entry).await;
            }
            head = self.settle().await?;
        }
    }
}

fn started(attempt: Uuid) -> SystemTime {
    let (seconds, nanoseconds) = attempt.get_timestamp().map_or((0, 0), |time| time.to_unix());
    SystemTime::UNIX_EPOCH
        .checked_add(Duration::new(seconds, nanoseconds))
        .unwrap_or_else(SystemTime::now)
}
