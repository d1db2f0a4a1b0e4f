//! The `hive` and `bare` formats, in which the directories are the table.
//!
//! Creating `_lakeql/log/N.json` commits entry N. Its files are then moved into place, by its own
//! writer or by any other. Entry N is created only after entry N−1 is finished, so at most the last
//! entry is unfinished.

mod checkpoint;
mod head;
mod inventory;
mod ledger;
mod listing;
mod publish;
mod recover;
mod spelling;
mod store;

use std::collections::BTreeMap;
use std::time::Duration;

use async_trait::async_trait;
use lakeql_storage::Content;
use uuid::Uuid;

use self::checkpoint::LedgerCache;
use self::store::{ENTRIES, Store};
use crate::change::Change;
use crate::dataset::{Dataset, Role};
use crate::definition::TableFormat;
use crate::entry::{Entry, InputFile, Receipt};
use crate::error::TableError;
use crate::files::{Inventory, Partitions};
use crate::log::{Access, Head, Log, Recovery, Selection};
use crate::staging::Staging;

/// The log of a `hive` or a `bare` table, or of one feed.
#[derive(Debug)]
pub struct DirectoryLog {
    store: Store,
    ledgers: LedgerCache,
}

impl DirectoryLog {
    /// The log beside these staging directories. Nothing is read yet.
    pub fn new(staging: Staging) -> Self {
        Self { store: Store { staging }, ledgers: LedgerCache::default() }
    }

    /// Removes the entries that are older than `age`, as far as checkpoints cover them.
    /// [`Log::recover`] does this with an age of 30 days.
    pub async fn expire(&self, age: Duration) -> Result<(), TableError> {
        let head = self.head(Access::Write, None).await?;
        checkpoint::expire(&self.store, &head, age).await
    }
}

#[async_trait]
impl Log for DirectoryLog {
    fn staging(&self) -> &Staging {
        &self.store.staging
    }

    fn format(&self, head: &Head) -> Option<TableFormat> {
        let is_bare = head.definition.main()?.role == Role::Whole;
        Some(if is_bare { TableFormat::Bare } else { TableFormat::Hive })
    }

    async fn head(&self, access: Access, load_id: Option<&str>) -> Result<Head, TableError> {
        head::read(&self.store, access, load_id).await
    }

    async fn entry(&self, number: u64) -> Result<Option<Entry>, TableError> {
        self.store.entry(number).await
    }

    async fn closing_entry(&self, attempt: Uuid) -> Result<Option<Receipt>, TableError> {
        self.store.receipt(&self.store.closed_path(attempt)).await
    }

    async fn inputs(
        &self,
        head: &Head,
        access: Access,
    ) -> Result<BTreeMap<String, InputFile>, TableError> {
        let ledger = self.ledgers.at(&self.store, head.number, access).await?;
        // Without every entry, a file that is loaded could be taken for new.
        match ledger.gaps.first() {
            Some(path) => Err(TableError::MissingEntry { path: path.clone() }),
            None => Ok(ledger.inputs.clone()),
        }
    }

    async fn files(
        &self,
        _: &Head,
        dataset: &Dataset,
        selection: Selection<'_>,
    ) -> Result<Partitions, TableError> {
        listing::list(self.store.storage(), dataset, selection).await
    }

    async fn inventory(
        &self,
        head: &Head,
        access: Access,
        dataset: &Dataset,
        selection: Selection<'_>,
    ) -> Result<Inventory, TableError> {
        inventory::take(&self.store, &self.ledgers, head, access, dataset, selection).await
    }

    async fn lost_state(&self, head: &Head) -> Result<Vec<String>, TableError> {
        let mut lost = self.ledgers.at(&self.store, head.number, Access::Read).await?.gaps.clone();
        // The search for the head starts at the hint, and stops there if the next entry is missing.
        let (later, next) = (self.store.numbered(ENTRIES, head.number).await?, head.number + 1);
        if later.first().is_some_and(|(number, _)| *number > next) {
            lost.push(self.store.entry_path(next));
        }
        Ok(lost)
    }

    async fn stage(
        &self,
        attempt: Uuid,
        index: usize,
        path: Option<&str>,
        content: Content,
    ) -> Result<String, TableError> {
        // The name lacks `.parquet`, so that a reader's recursive glob does not take it for data.
        let staged = self.staging().path(attempt, &index.to_string());
        Ok(self.store.storage().stage(&staged, path, content).await?)
    }

    async fn check(&self, _: &Head, change: &Change, entry: &Entry) -> Result<(), TableError> {
        // A file that cannot be deleted blocks the log as surely as one that cannot be moved.
        let touched = entry.added.iter().map(|file| &file.path).chain(&entry.removed);
        let (storage, touched) = (self.store.storage(), Vec::from_iter(touched.cloned()));
        // A file that is named before its commit has a UUID in its name.
        match entry.removed.is_empty() && change.files().all(|file| file.path.is_some()) {
            true => storage.check_unique_destinations(&touched).await?,
            false => storage.check_destinations(&touched).await?,
        }
        for part in &change.datasets {
            spelling::check(storage, part).await?;
        }
        Ok(())
    }

    async fn append(&self, head: &Head, entry: &Entry) -> Result<bool, TableError> {
        self.store.append(head, entry).await
    }

    async fn publish(&self, entry: &Entry) -> Result<(), TableError> {
        publish::finish(&self.store, entry).await
    }

    async fn recover(&self, older_than: Duration) -> Result<Recovery, TableError> {
        recover::recover(&self.store, &self.ledgers, older_than).await
    }
}
