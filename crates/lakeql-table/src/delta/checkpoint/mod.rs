//! Checkpoints: a table's whole state at one version, in Parquet.
//!
//! All three kinds are read: in one part, in several, and V2 with its sidecars. A reader fetches
//! only the row groups and the columns that can hold what it asks for, so an append need not read
//! the table's files or its other load ids.

mod part;
mod rows;
mod write;

use std::time::SystemTime;

use futures::future::try_join_all;
use lakeql_storage::{FileInfo, StorageOperations};
use serde::{Deserialize, Serialize};

use self::part::{Part, Subject};
pub(super) use self::write::CheckpointWriter;
use super::actions::{Actions, Transaction};
use super::listing::checkpoint_path;
use crate::error::TableError;
use crate::paths::DELTA_LOG;
use crate::uri;

/// Takes a table's actions, some at a time.
pub(super) type Visitor<'a> = &'a mut (dyn FnMut(Actions) -> Result<(), TableError> + Send);

/// `_last_checkpoint`, which saves a listing of the whole log. It may lag, or be missing.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Pointer {
    pub(super) version: u64,
    /// The number of actions.
    #[serde(default)]
    size: u64,
    size_in_bytes: Option<u64>,
}

impl Pointer {
    fn path() -> String {
        format!("{DELTA_LOG}/_last_checkpoint")
    }

    pub(super) async fn read(storage: &dyn StorageOperations) -> Result<Option<Self>, TableError> {
        Ok(storage.get(&Self::path()).await?.and_then(|json| serde_json::from_slice(&json).ok()))
    }

    /// The checkpoint that it points to, if that is in one part and has the size that it says.
    pub(super) async fn follow(&self, storage: &dyn StorageOperations) -> Option<Checkpoint> {
        let file = unlisted_file(checkpoint_path(self.version), self.size_in_bytes?);
        Checkpoint::open(storage, self.version, vec![file]).await.ok()
    }
}

fn unlisted_file(path: String, size: u64) -> FileInfo {
    FileInfo { path, size, modified: SystemTime::UNIX_EPOCH, version: None }
}

#[derive(Debug)]
pub(super) struct Checkpoint {
    pub(super) version: u64,
    parts: Vec<Part>,
}

impl Checkpoint {
    pub(super) async fn open(
        storage: &dyn StorageOperations,
        version: u64,
        files: Vec<FileInfo>,
    ) -> Result<Self, TableError> {
        let parts = try_join_all(files.into_iter().map(|file| Part::open(storage, file))).await?;
        Ok(Self { version, parts })
    }

    /// Whether it was opened from these files.
    pub(super) fn is_in(&self, files: &[FileInfo]) -> bool {
        let own = self.parts.iter().map(|part| (&part.file.path, part.file.size));
        own.eq(files.iter().map(|file| (&file.path, file.size)))
    }

    /// Its protocol, its metadata, and other applications' settings.
    pub(super) async fn settings(
        &self,
        storage: &dyn StorageOperations,
    ) -> Result<Vec<Actions>, TableError> {
        let read = self.parts.iter().map(|part| part.collect(storage, Subject::Settings));
        Ok(try_join_all(read).await?.into_iter().flatten().collect())
    }

    /// Its transactions whose names start with `prefix`.
    pub(super) async fn transactions(
        &self,
        storage: &dyn StorageOperations,
        prefix: &str,
    ) -> Result<Vec<Transaction>, TableError> {
        let read = self.parts.iter().map(|part| part.transactions(storage, prefix));
        Ok(try_join_all(read).await?.concat())
    }

    /// Gives its `add` and `remove` actions to `visitor`.
    pub(super) async fn visit_files(
        &self,
        storage: &dyn StorageOperations,
        visitor: Visitor<'_>,
    ) -> Result<(), TableError> {
        let mut sidecars = Vec::new();
        for part in &self.parts {
            let mut visitor = |mut actions: Actions| {
                sidecars.append(&mut actions.sidecars);
                visitor(actions)
            };
            part.visit(storage, Subject::Files, &mut visitor).await?;
        }
        for sidecar in sidecars {
            let name = uri::decode(sidecar.path.rsplit('/').next().unwrap_or_default());
            let file =
                unlisted_file(format!("{DELTA_LOG}/_sidecars/{name}"), sidecar.size_in_bytes);
            Part::open(storage, file).await?.visit(storage, Subject::Files, visitor).await?;
        }
        Ok(())
    }
}
