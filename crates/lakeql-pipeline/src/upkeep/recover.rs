//! Finishes what a killed writer committed, and removes what it only staged.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use serde::Serialize;
use uuid::Uuid;

use crate::state::entry::{Action, Entry, now};
use crate::state::log::Log;
use crate::{PipelineError, Table};

/// What [`Table::recover`] did.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Recovery {
    /// Whether a committed load was unfinished.
    pub finished_load: bool,
    /// The abandoned attempts whose staged files were removed.
    pub attempts_removed: usize,
    /// The attempts left alone, as too recent to be abandoned.
    pub attempts_kept: usize,
}

impl Table {
    /// Finishes a committed load, and removes staging that has not changed for `older_than`.
    ///
    /// A live writer touches its staging every 30 seconds; tickets waiting for their commit do
    /// not. Whatever the age, no data is lost: a load whose staging is removed fails to commit.
    pub async fn recover(&self, older_than: Duration) -> Result<Recovery, PipelineError> {
        let log = Log::of(self);
        let finished_load = log.peek().await?.1.is_some();
        let mut head = log.settle().await?;

        let attempts = log.attempts().await?;
        let is_abandoned =
            |touched: &SystemTime| touched.elapsed().unwrap_or_default() >= older_than;
        let abandoned: Vec<Uuid> = attempts
            .iter()
            .filter(|(_, touched)| is_abandoned(touched))
            .map(|(&id, _)| id)
            .collect();
        let recovery = Recovery {
            finished_load,
            attempts_removed: abandoned.len(),
            attempts_kept: attempts.len() - abandoned.len(),
        };
        while !abandoned.is_empty() {
            let entry = Entry {
                id: Uuid::now_v7(),
                time: now(),
                action: Action::Abort,
                load_id: None,
                attempts: abandoned.clone(),
                closes_attempts: true,
                records: 0,
                definition: head.definition,
                moves: Vec::new(),
                deletes: Vec::new(),
            };
            if log.try_append(head.number + 1, &entry).await? {
                return log.finish(head.number + 1, entry).await.map(|()| recovery);
            }
            head = log.settle().await?;
        }
        Ok(recovery)
    }
}

impl Log {
    /// The attempts that have staged files, and when each last wrote one.
    pub(super) async fn attempts(&self) -> Result<BTreeMap<Uuid, SystemTime>, PipelineError> {
        let (root, mut attempts) = (self.staging_root(), BTreeMap::new());
        for file in self.storage.list(&root).await? {
            if let Some(id) =
                file.path[root.len() + 1..].split('/').next().and_then(|name| name.parse().ok())
            {
                let touched = attempts.entry(id).or_insert(file.modified);
                *touched = file.modified.max(*touched);
            }
        }
        Ok(attempts)
    }
}
