//! The part of a log that gives one version: a checkpoint, and the commits after it.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use futures::future::{join_all, join3};
use futures::{StreamExt, TryStreamExt, stream};
use lakeql_storage::StorageOperations;

use super::actions::{Actions, Transaction, Visitor};
use super::checkpoint::{Checkpoint, Pointer};
use super::listing::{LogFiles, commit_path};
use super::uri;
use crate::deletion_vector::DeletionVector;
use crate::error::TableError;
use crate::paths::CONCURRENCY;

/// The commits between two checkpoints, unless the table says otherwise.
pub(super) const CHECKPOINT_INTERVAL: u64 = 10;

#[derive(Clone, Debug, Default)]
pub(super) struct Segment {
    checkpoint: Option<Arc<Checkpoint>>,
    /// By their versions.
    pub(super) commits: BTreeMap<u64, Arc<Actions>>,
}

pub(super) async fn read_commit(
    storage: &dyn StorageOperations,
    version: u64,
) -> Result<Option<Actions>, TableError> {
    let path = commit_path(version);
    storage.get(&path).await?.map(|json| Actions::from_json(&path, &json)).transpose()
}

impl Segment {
    /// The number of versions, which is the number of the last one as an entry.
    pub(super) fn number(&self) -> u64 {
        let last = self.commits.keys().next_back().copied().or(self.checkpoint_version());
        last.map_or(0, |version| version + 1)
    }

    pub(super) fn checkpoint_version(&self) -> Option<u64> {
        self.checkpoint.as_ref().map(|checkpoint| checkpoint.version)
    }

    /// Reads the newest version, usually in two requests in a row.
    ///
    /// While the log is being listed, this asks for the files that the listing is likely to name.
    /// A table that `is_expected` to have a log is worth that even before its first checkpoint.
    pub(super) async fn read(
        storage: &dyn StorageOperations,
        is_expected: bool,
    ) -> Result<Self, TableError> {
        let pointer = Pointer::read(storage).await?;
        let start = pointer.as_ref().map(|pointer| pointer.version);
        let first = start.map_or(0, |version| version.saturating_add(1));
        let is_worth_guessing = storage.disk().is_none() && (is_expected || start.is_some());
        let guesses = if is_worth_guessing { CHECKPOINT_INTERVAL - 1 } else { 0 };
        let commits = (first..first.saturating_add(guesses)).map(|version| async move {
            Some((version, Arc::new(read_commit(storage, version).await.ok()??)))
        });
        let checkpoint =
            async { Checkpoint::guess(storage, pointer.as_ref()?).await.map(Arc::new) };
        let (files, checkpoint, commits) =
            join3(LogFiles::list(storage, start.unwrap_or(0)), checkpoint, join_all(commits)).await;
        let guessed = Self { checkpoint, commits: commits.into_iter().flatten().collect() };
        guessed.complete(storage, start, files?, u64::MAX).await
    }

    /// The newest version up to `last`, without reading again what this segment has.
    pub(super) async fn moved_to(
        &self,
        storage: &dyn StorageOperations,
        last: u64,
    ) -> Result<Self, TableError> {
        let start = self.checkpoint_version().filter(|&version| version <= last);
        let files = LogFiles::list(storage, start.unwrap_or(0)).await?;
        self.complete(storage, start, files, last).await
    }

    /// `files` are those from the checkpoint that was expected at `start`.
    async fn complete(
        &self,
        storage: &dyn StorageOperations,
        start: Option<u64>,
        mut files: LogFiles,
        last: u64,
    ) -> Result<Self, TableError> {
        if start.is_some() && files.checkpoint(last).is_none() {
            files = LogFiles::list(storage, 0).await?;
        }
        let listed = files.checkpoint(last);
        let first = listed.as_ref().map_or(0, |(version, _)| version + 1);
        let checkpoint = async {
            let Some((version, parts)) = listed else { return Ok(None) };
            Ok(Some(match &self.checkpoint {
                Some(known) if known.is_in(&parts) => known.clone(),
                _ => Arc::new(Checkpoint::open(storage, version, parts).await?),
            }))
        };
        // Any numbered file proves its commit, so a log that has lost its last ones is not cut short.
        let end = files.0.last().map_or(0, |(version, _)| version.min(&last) + 1);
        let commit = |version: u64| async move {
            let missing = || TableError::damaged_delta(&commit_path(version), "it is missing");
            let actions = match self.commits.get(&version) {
                Some(known) => known.clone(),
                None => Arc::new(read_commit(storage, version).await?.ok_or_else(missing)?),
            };
            Ok::<_, TableError>((version, actions))
        };
        let commits = stream::iter(first..end).map(commit).buffered(CONCURRENCY).try_collect();
        let (checkpoint, commits) = futures::future::try_join(checkpoint, commits).await?;
        Ok(Self { checkpoint, commits })
    }

    /// The protocol, the metadata and the domains that are in force.
    pub(super) async fn settings(
        &self,
        storage: &dyn StorageOperations,
    ) -> Result<Actions, TableError> {
        let saved = match &self.checkpoint {
            Some(checkpoint) => checkpoint.settings(storage).await?,
            None => Vec::new(),
        };
        let all = || saved.iter().chain(self.commits.values().map(Arc::as_ref));
        let domains = all().flat_map(|own| &own.domains).map(|own| (&own.domain, own));
        let domains = BTreeMap::from_iter(domains).into_values().filter(|own| !own.removed);
        Ok(Actions {
            protocol: all().rev().find_map(|own| own.protocol.clone()),
            metadata: all().rev().find_map(|own| own.metadata.clone()),
            domains: domains.cloned().collect(),
            ..Actions::default()
        })
    }

    /// The last transaction of each name that starts with `prefix`, in the order of the names.
    pub(super) async fn transactions(
        &self,
        storage: &dyn StorageOperations,
        prefix: &str,
    ) -> Result<Vec<Transaction>, TableError> {
        let mut all = match &self.checkpoint {
            Some(checkpoint) => checkpoint.transactions(storage, prefix).await?,
            None => Vec::new(),
        };
        let later = self.commits.values().flat_map(|commit| &commit.transactions);
        all.extend(later.filter(|own| own.app_id.starts_with(prefix)).cloned());
        // The sort is stable, and of equal neighbours the first is kept.
        all.reverse();
        all.sort_by(|a, b| a.app_id.cmp(&b.app_id));
        all.dedup_by(|a, b| a.app_id == b.app_id);
        Ok(all)
    }

    /// Gives `visitor` the last `add` or `remove` of each file, oldest first, and nothing else.
    pub(super) async fn visit_files(
        &self,
        storage: &dyn StorageOperations,
        visitor: Visitor<'_>,
    ) -> Result<(), TableError> {
        let mut last_versions = HashMap::default();
        for (&version, commit) in &self.commits {
            let removed = commit.removes.iter().map(|own| file_id(&own.path, &own.deletion_vector));
            let added = commit.adds.iter().map(|own| file_id(&own.path, &own.deletion_vector));
            last_versions.extend(removed.chain(added).map(|id| (id, version)));
        }
        let mut visit = |version: Option<u64>, Actions { mut adds, mut removes, .. }| {
            let is_last = |id| last_versions.get(&id).copied() == version;
            adds.retain(|own| is_last(file_id(&own.path, &own.deletion_vector)));
            removes.retain(|own| is_last(file_id(&own.path, &own.deletion_vector)));
            visitor(Actions { adds, removes, ..Actions::default() })
        };
        if let Some(checkpoint) = &self.checkpoint {
            checkpoint.visit_files(storage, &mut |actions| visit(None, actions)).await?;
        }
        self.commits.iter().try_for_each(|(&version, own)| visit(Some(version), (**own).clone()))
    }
}

/// Writers escape paths in different ways, and one file is another once it has deleted rows.
fn file_id(path: &str, deleted: &Option<DeletionVector>) -> (String, Option<String>) {
    (uri::decode(path).into_owned(), deleted.as_ref().map(DeletionVector::id))
}
