//! The files of a log under `_lakeql/`, and how each is read and written.

use std::time::Duration;

use lakeql_storage::{FileInfo, StorageOperations};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::claim::claim;
use crate::document::{format_of, parse, to_json};
use crate::entry::{Entry, Receipt};
use crate::error::TableError;
use crate::format1::OldEntry;
use crate::log::Head;
use crate::staging::Staging;

/// The directories of files that are named by an entry's number.
pub(super) const ENTRIES: &str = "log";
/// Marks an entry that a second writer has helped to publish. Only such files can land late.
pub(super) const HELPED: &str = "helped";
/// Marks the entry up to which the log has expired.
pub(super) const EXPIRED: &str = "expired";

#[derive(Debug)]
pub(super) struct Store {
    pub(super) staging: Staging,
}

/// Saves a search for the last entry. It may lag, since its write may fail or land late.
#[derive(Serialize, Deserialize)]
struct Hint {
    finished: u64,
}

impl Store {
    pub(super) fn storage(&self) -> &dyn StorageOperations {
        &*self.staging.storage
    }

    pub(super) fn numbered_path(&self, directory: &str, number: u64) -> String {
        self.staging.state_path(&format!("{directory}/{number:010}.json"))
    }

    pub(super) fn entry_path(&self, number: u64) -> String {
        self.numbered_path(ENTRIES, number)
    }

    /// Any text is a load id, so its receipt is named by its hash.
    pub(super) fn load_path(&self, load_id: &str) -> String {
        let hash = Uuid::new_v5(&Uuid::NAMESPACE_OID, load_id.as_bytes());
        self.staging.state_path(&format!("loads/{hash}"))
    }

    pub(super) fn closed_path(&self, attempt: Uuid) -> String {
        self.staging.state_path(&format!("closed/{attempt}"))
    }

    /// The files of a directory whose numbers are greater than `after`, in order.
    pub(super) async fn numbered(
        &self,
        directory: &str,
        after: u64,
    ) -> Result<Vec<(u64, FileInfo)>, TableError> {
        let (after, path) =
            (self.numbered_path(directory, after), self.staging.state_path(directory));
        let files = self.storage().list_directory(&path, Some(&after)).await?.files;
        let number =
            |file: &FileInfo| file.path.rsplit('/').next()?.strip_suffix(".json")?.parse().ok();
        Ok(files.into_iter().filter_map(|file| Some((number(&file)?, file))).collect())
    }

    /// Creates an empty file in a directory of numbered files.
    pub(super) async fn mark(&self, directory: &str, number: u64) -> Result<(), TableError> {
        // Several writers may set one mark at once, and only a create-only write can yield to another.
        self.storage().create(&self.numbered_path(directory, number), Default::default()).await?;
        Ok(())
    }

    pub(super) async fn entry(&self, number: u64) -> Result<Option<Entry>, TableError> {
        let path = self.entry_path(number);
        let Some(json) = self.storage().get(&path).await? else { return Ok(None) };
        Ok(Some(match format_of(&path, &json)? {
            1 => self.upgraded_entry(number, &json)?,
            _ => parse(&path, &json)?,
        }))
    }

    /// Reads an entry of format 1.
    pub(super) fn upgraded_entry(&self, number: u64, json: &[u8]) -> Result<Entry, TableError> {
        let old: OldEntry = parse(&self.entry_path(number), json)?;
        Ok(old.upgraded(number, self.staging.feed.as_deref()))
    }

    pub(super) async fn has_entry(&self, number: u64) -> Result<bool, TableError> {
        Ok(self.storage().head(&self.entry_path(number)).await?.is_some())
    }

    pub(super) async fn receipt(&self, path: &str) -> Result<Option<Receipt>, TableError> {
        let Some(json) = self.storage().get(path).await? else { return Ok(None) };
        // In format 1 a receipt holds only the number of its entry.
        let Ok(number) = serde_json::from_slice(&json) else { return parse(path, &json).map(Some) };
        Ok(Some(self.entry(number).await?.map_or(Receipt::of_expired(number), |own| own.receipt())))
    }

    /// The last entry that is known to be finished, or 0.
    pub(super) async fn hint(&self) -> Result<u64, TableError> {
        let json = self.storage().get(&self.staging.state_path("hint.json")).await?;
        let hint = json.and_then(|json| serde_json::from_slice::<Hint>(&json).ok());
        Ok(hint.map_or(0, |hint| hint.finished))
    }

    pub(super) async fn save_hint(&self, finished: u64) {
        let path = self.staging.state_path("hint.json");
        if let Err(error) = self.storage().upload_once(&path, to_json(&Hint { finished })).await {
            tracing::debug!(%error, "the hint lags");
        }
    }

    /// Commits `entry`, unless another writer has taken its number.
    pub(super) async fn append(&self, head: &Head, entry: &Entry) -> Result<bool, TableError> {
        if head.number == 0 {
            self.storage().check_create_only(&self.staging.state_path("probes")).await?;
        }
        if self.has_expired(head).await? {
            return Ok(false);
        }
        let is_ours = claim(self.storage(), &self.entry_path(entry.number), to_json(entry)).await?;
        let unknown = |cause| TableError::OutcomeUnknown(Box::new(cause));
        if is_ours && self.has_expired(head).await.map_err(unknown)? {
            return Err(unknown(TableError::Expired(entry.number)));
        }
        Ok(is_ours)
    }

    /// Whether the entry after `head` has come and gone, so that its number only seems free.
    async fn has_expired(&self, head: &Head) -> Result<bool, TableError> {
        // Entries live for weeks, so a quick writer is spared the request.
        const SURELY_FRESH: Duration = Duration::from_secs(60);
        if head.read_at.elapsed().is_ok_and(|age| age < SURELY_FRESH) {
            return Ok(false);
        }
        Ok(!self.numbered(EXPIRED, head.number).await?.is_empty())
    }
}
