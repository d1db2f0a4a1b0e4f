//! Checkpoints: a table's whole state at one version, in Parquet.
//!
//! All three kinds are read: in one part, in several, and V2 with its sidecars. A reader fetches
//! only the row groups and the columns that can hold what it asks for, so an append need not read
//! the table's files or its other load ids.

mod checksums;
mod part;
mod pieces;
mod pointer;
mod rows;
mod write;

use std::time::SystemTime;

use futures::future::try_join_all;
use lakeql_storage::{FileInfo, StorageOperations};

use self::part::{Part, Subject};
pub(super) use self::pointer::Pointer;
pub(super) use self::write::CheckpointWriter;
use super::actions::{Actions, Transaction, Visitor};
use super::listing::checkpoint_path;
use super::uri;
use crate::error::TableError;
use crate::paths::DELTA_LOG;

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

    /// The one that `pointer` names, if that is in one part and has the size that it says.
    pub(super) async fn guess(storage: &dyn StorageOperations, pointer: &Pointer) -> Option<Self> {
        let file = unlisted_file(checkpoint_path(pointer.version), pointer.size_in_bytes?);
        Self::open(storage, pointer.version, vec![file]).await.ok()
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
