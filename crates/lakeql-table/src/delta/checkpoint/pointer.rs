//! The file that says where the last checkpoint is.

use lakeql_storage::StorageOperations;
use serde::{Deserialize, Serialize};

use crate::error::TableError;
use crate::paths::DELTA_LOG;

/// `_last_checkpoint`, which saves a listing of the whole log. It may lag, or be missing.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::delta) struct Pointer {
    pub(in crate::delta) version: u64,
    /// The number of actions.
    #[serde(default)]
    pub(super) size: u64,
    pub(super) size_in_bytes: Option<u64>,
}

impl Pointer {
    pub(super) fn path() -> String {
        format!("{DELTA_LOG}/_last_checkpoint")
    }

    pub(in crate::delta) async fn read(
        storage: &dyn StorageOperations,
    ) -> Result<Option<Self>, TableError> {
        Ok(storage.get(&Self::path()).await?.and_then(|json| serde_json::from_slice(&json).ok()))
    }
}
