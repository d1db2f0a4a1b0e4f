//! The `delta` format: a Delta Lake table, which other tools may read and write at any time.
//!
//! Files get their final names at once, and creating `_delta_log/N.json` commits them. All that
//! lakeql remembers is in that log: see `definition` and `marks`.

mod actions;
mod checkpoint;
mod constraints;
mod contents;
mod definition;
mod deleted_rows;
mod entries;
mod features;
mod listing;
mod marks;
mod names;
mod partitions;
mod properties;
mod recover;
mod rules;
mod schema;
mod segment;
mod snapshot;
mod statistics;
mod uri;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use foldhash::HashMap;
use futures::lock::Mutex;
use lakeql_storage::{Content, StorageOperations};
use tokio::sync::OnceCell;
use uuid::Uuid;

use self::actions::Actions;
pub use self::contents::{Contents, PartitionValues};
pub use self::deleted_rows::DeletedRows;
use self::listing::{LogFiles, commit_path};
use self::marks::{Mark, Sweep};
use self::recover::SURELY_FRESH;
use self::segment::{Segment, read_commit};
use self::snapshot::{Snapshot, millis, millis_ago};
use crate::change::Change;
use crate::claim::claim;
use crate::dataset::Dataset;
use crate::definition::TableFormat;
pub use crate::deletion_vector::DeletionVector;
use crate::entry::{Action, Entry, InputFile, Receipt};
use crate::error::TableError;
use crate::files::{Inventory, Partitions};
use crate::log::{Access, Head, Log, Recovery, Selection};
use crate::paths::list_root;
use crate::staging::{Staging, start_time};

/// The log of a Delta Lake table.
#[derive(Debug)]
pub struct DeltaLog {
    staging: Staging,
    /// Whether the caller has said that the table is, or is to be, a Delta table.
    is_expected: bool,
    /// The version that was read or committed last.
    known: Mutex<Option<Arc<Snapshot>>>,
    /// Set once a table without a commit is marked as begun.
    begun: OnceCell<bool>,
    /// The files of this process's attempts that are not committed.
    staged: Mutex<HashMap<Uuid, Vec<String>>>,
}

impl DeltaLog {
    /// The log of the table that these staging directories belong to. Nothing is read yet.
    pub fn new(staging: Staging) -> Self {
        Self { is_expected: true, ..Self::probe(staging) }
    }

    /// The log that a table may turn out to have.
    pub(crate) fn probe(staging: Staging) -> Self {
        Self {
            staging,
            is_expected: false,
            known: Mutex::default(),
            begun: OnceCell::new(),
            staged: Mutex::default(),
        }
    }

    fn storage(&self) -> &dyn StorageOperations {
        &*self.staging.storage
    }

    async fn remember(&self, segment: Segment) -> Result<Arc<Snapshot>, TableError> {
        let snapshot = Arc::new(Snapshot::new(self.staging.storage.clone(), segment).await?);
        Ok(self.known.lock().await.insert(snapshot).clone())
    }

    async fn known(&self) -> Option<Arc<Snapshot>> {
        self.known.lock().await.clone()
    }

    async fn newest(&self) -> Result<Arc<Snapshot>, TableError> {
        let segment = match self.known().await {
            Some(known) => known.segment.moved_to(self.storage(), u64::MAX).await?,
            None => Segment::read(self.storage(), self.is_expected).await?,
        };
        self.remember(segment).await
    }

    /// The table as of an entry.
    async fn at(&self, number: u64) -> Result<Arc<Snapshot>, TableError> {
        let segment = match (self.known().await, number.checked_sub(1)) {
            (Some(known), _) if known.number() == number => return Ok(known),
            (_, None) => Segment::default(),
            (known, Some(version)) => {
                let known = known.map(|known| known.segment.clone()).unwrap_or_default();
                known.moved_to(self.storage(), version).await?
            }
        };
        match segment.number() == number {
            true => Ok(Arc::new(Snapshot::new(self.staging.storage.clone(), segment).await?)),
            false => Err(TableError::Expired(number)),
        }
    }

    /// Commits the version after `before`, which was the newest at `read_at`.
    async fn commit(
        &self,
        before: &Snapshot,
        read_at: SystemTime,
        actions: Actions,
    ) -> Result<bool, TableError> {
        let (storage, version) = (self.storage(), before.number());
        if actions.metadata.is_some()
            && before.shape.metadata.property(definition::PROPERTY).is_none()
        {
            storage.check_create_only(&self.staging.state_path("probes")).await?;
        }
        // The name of a version that has come and expired only seems free.
        let fresh = before.shape.metadata.log_retention().unwrap_or_default().min(SURELY_FRESH);
        let is_fresh = || read_at.elapsed().is_ok_and(|age| age < fresh);
        if !is_fresh() && !LogFiles::list(storage, version).await?.0.is_empty() {
            return Ok(false);
        }
        if !claim(storage, &commit_path(version), actions.to_json().into()).await? {
            return Ok(false);
        }
        let mut segment = before.segment.clone();
        segment.commits.insert(version, Arc::new(actions));
        // The commit stands, so a failure here only costs a later call some requests.
        _ = self.remember(segment).await;
        Ok(true)
    }
}

#[async_trait]
impl Log for DeltaLog {
    fn staging(&self) -> &Staging {
        &self.staging
    }

    fn format(&self, _: &Head) -> Option<TableFormat> {
        Some(TableFormat::Delta)
    }

    async fn head(&self, access: Access, load_id: Option<&str>) -> Result<Head, TableError> {
        let read_at = SystemTime::now();
        let snapshot = self.newest().await?;
        if access == Access::Write {
            rules::check_writable(&snapshot.shape)?;
        }
        let earlier_load = match load_id {
            Some(load_id) => snapshot.mark(Mark::LOAD, load_id).await?,
            None => None,
        };
        Ok(Head {
            number: snapshot.number(),
            definition: snapshot.shape.definition.clone(),
            bookmarks: snapshot.state.bookmarks.clone(),
            unfinished: None,
            earlier_load,
            read_at,
        })
    }

    async fn entry(&self, number: u64) -> Result<Option<Entry>, TableError> {
        let Some(version) = number.checked_sub(1) else { return Ok(None) };
        let actions =
            match self.known().await.and_then(|own| own.segment.commits.get(&version).cloned()) {
                Some(known) => Some(known),
                None => read_commit(self.storage(), version).await?.map(Arc::new),
            };
        actions.map(|actions| entries::read(&self.storage().url(), number, &actions)).transpose()
    }

    async fn closing_entry(&self, attempt: Uuid) -> Result<Option<Receipt>, TableError> {
        let snapshot = match self.known().await {
            Some(known) => known,
            None => self.newest().await?,
        };
        snapshot.mark(Mark::CLOSED, &attempt.to_string()).await
    }

    async fn inputs(
        &self,
        head: &Head,
        _: Access,
    ) -> Result<BTreeMap<String, InputFile>, TableError> {
        let snapshot = self.at(head.number).await?;
        let marks = snapshot.segment.transactions(self.storage(), Mark::INPUT.0).await?;
        Ok(Mark::INPUT.read(&marks)?.into_iter().collect())
    }

    async fn files(
        &self,
        head: &Head,
        dataset: &Dataset,
        selection: Selection<'_>,
    ) -> Result<Partitions, TableError> {
        self.at(head.number).await?.partitions(dataset, selection).await
    }

    async fn inventory(
        &self,
        head: &Head,
        _: Access,
        dataset: &Dataset,
        selection: Selection<'_>,
    ) -> Result<Inventory, TableError> {
        Ok(Inventory {
            partitions: self.files(head, dataset, selection).await?,
            ..Inventory::default()
        })
    }

    async fn audit(&self, head: &Head, dataset: &Dataset) -> Result<Inventory, TableError> {
        recover::audit(self.storage(), self.files(head, dataset, Selection::All).await?).await
    }

    async fn stage(
        &self,
        attempt: Uuid,
        _: usize,
        path: Option<&str>,
        content: Content,
    ) -> Result<String, TableError> {
        let path = path.ok_or_else(|| TableError::NotDelta("its files are not numbered".into()))?;
        if self.known().await.is_none_or(|known| known.number() == 0) {
            self.begun
                .get_or_try_init(|| self.storage().create(rules::BEGUN, Default::default()))
                .await?;
        }
        self.staged.lock().await.entry(attempt).or_default().push(path.to_owned());
        Ok(self.storage().stage(path, None, content).await?)
    }

    /// Only files that this log has staged are removed. Those of a ticket may be committed by now.
    async fn discard(&self, attempts: &[Uuid]) {
        let mut staged = self.staged.lock().await;
        let own = Vec::from_iter(attempts.iter().filter_map(|own| staged.remove(own)).flatten());
        drop(staged);
        if let Err(error) = self.storage().delete_all(&own).await {
            tracing::warn!(%error, "uncommitted files are left behind");
        }
        self.staging.discard(attempts).await;
    }

    async fn check(&self, head: &Head, change: &Change, entry: &Entry) -> Result<(), TableError> {
        rules::check(&*self.at(head.number).await?, change, entry).await
    }

    async fn append(&self, head: &Head, entry: &Entry) -> Result<bool, TableError> {
        let before = self.at(head.number).await?;
        let actions = entries::write(&before, entry).await?;
        // While the outcome is open, and for good if it stays so, nothing may discard the files.
        let mut staged = self.staged.lock().await;
        let held = Vec::from_iter(entry.attempts.iter().filter_map(|own| staged.remove_entry(own)));
        drop(staged);
        let outcome = self.commit(&before, head.read_at, actions).await;
        if !matches!(outcome, Ok(true) | Err(TableError::OutcomeUnknown(_))) {
            self.staged.lock().await.extend(held);
        }
        outcome
    }

    async fn publish(&self, entry: &Entry) -> Result<(), TableError> {
        let checkpoint = async {
            if let Err(error) =
                async { self.at(entry.number).await?.checkpoint_if_due().await }.await
            {
                tracing::warn!(%error, "a checkpoint is left to the next commit");
            }
        };
        // A quick load has nothing in its staging directory, and is spared the request.
        let mut attempts = entry.attempts.clone();
        attempts.retain(|&attempt| entry.closes_attempts || self.staging.has_touched(attempt));
        futures::future::join(checkpoint, self.staging.discard(&attempts)).await;
        Ok(())
    }

    async fn recover(&self, older_than: Duration) -> Result<Recovery, TableError> {
        let (abandoned, kept) = self.staging.abandoned_and_kept(older_than).await?;
        let starts = kept.iter().map(|&attempt| millis(start_time(attempt)) - CLOCK_SKEW_MILLIS);
        let abandoned_before = starts.fold(millis_ago(older_than), i64::min);
        let files = list_root(self.storage(), true).await?;
        loop {
            let head = self.head(Access::Write, None).await?;
            if head.number == 0 {
                return Ok(Recovery::default());
            }
            let before = self.at(head.number).await?;
            let survey = recover::survey(&before, &files, abandoned_before).await?;
            // A writer that has only stalled learns from this commit that its files are going.
            if !abandoned.is_empty() || survey.cutoff > 0 {
                let abort = Entry { closes_attempts: true, ..head.next(Action::Abort, &abandoned) };
                let cutoff = survey.cutoff.max(before.state.sweep.cutoff);
                let mut actions = entries::write(&before, &abort).await?;
                actions.transactions.extend(Sweep { number: abort.number, cutoff }.write());
                if !self.commit(&before, head.read_at, actions).await? {
                    continue;
                }
                self.publish(&abort).await?;
            }
            self.storage().delete_all(&survey.unneeded).await?;
            recover::expire_log(&before).await?;
            return Ok(Recovery {
                attempts_removed: abandoned.len(),
                attempts_kept: kept.len(),
                files_removed: survey.unneeded.len(),
                files_missing: survey.missing,
                ..Recovery::default()
            });
        }
    }
}

/// An attempt's start is by its writer's clock, and its files' times are by the store's.
const CLOCK_SKEW_MILLIS: i64 = 5 * 60 * 1000;
