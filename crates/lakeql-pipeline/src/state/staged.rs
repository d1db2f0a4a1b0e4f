//! Files that are written and not yet committed.

use chrono::{DateTime, Utc};
use lakeql_partition::PartitionPath;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::entry::Action;
use super::{Area, Definition};
use crate::{Compression, Rename};

/// All that a commit needs to know of one or more attempts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Staged {
    pub(crate) attempts: Vec<Uuid>,
    pub(crate) action: Action,
    pub(crate) load_time: DateTime<Utc>,
    pub(crate) compression: Compression,
    /// The parts of the table's definition that the files were written for.
    pub(crate) definition: Definition,
    /// In the order of their rows within each partition.
    pub(crate) files: Vec<StagedFile>,
    pub(crate) records_read: u64,
    pub(crate) records_rejected: u64,
    pub(crate) renamed: Vec<Rename>,
    pub(crate) notes: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StagedFile {
    /// From the table's root.
    pub(crate) path: String,
    pub(crate) area: Area,
    /// The feed version, or 1.
    pub(crate) version: u32,
    pub(crate) partition: PartitionPath,
    pub(crate) rows: u64,
    pub(crate) bytes: u64,
}
