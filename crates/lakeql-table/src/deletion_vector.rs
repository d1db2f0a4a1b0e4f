//! The rows of a file that another writer has deleted without rewriting it.

use serde::{Deserialize, Serialize};

/// Where a Delta table keeps the positions of a file's deleted rows.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DeletionVector {
    pub(crate) storage_type: String,
    pub(crate) path_or_inline_dv: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) offset: Option<u32>,
    pub(crate) size_in_bytes: u32,
    pub(crate) cardinality: u64,
}

impl DeletionVector {
    /// The number of deleted rows.
    pub fn rows(&self) -> u64 {
        self.cardinality
    }

    /// With a file's path, this tells one state of the file from another.
    pub(crate) fn id(&self) -> String {
        format!("{}{}@{:?}", self.storage_type, self.path_or_inline_dv, self.offset)
    }
}
