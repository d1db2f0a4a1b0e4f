//! What an operation wants to do to a table, before it is checked against other writers.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, Utc};
use lakeql_partition::PartitionPath;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::dataset::{Dataset, SchemaChange};
use crate::definition::Rules;
use crate::entry::{Action, InputFile};
use crate::facts::FileFacts;

/// The files to add and remove, the new definition, the marks, and what all that depends on.
///
/// Loads, compactions and tickets each build one, and [`commit`](crate::commit) takes it from there.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    /// What makes the change.
    pub action: Action,
    /// The records that it writes.
    pub records: u64,
    /// The last entry that its writer had seen before it looked at any of the table's files.
    pub since: u64,
    /// A later entry, up to which its writer has found that the added files do not concern it.
    #[serde(default)]
    pub additions_checked: u64,
    /// The staging directories that hold its files.
    pub attempts: Vec<Uuid>,
    /// Whether others hold tickets for those attempts, and so may commit them too.
    pub has_tickets: bool,
    /// Its part for each dataset that it touches.
    pub datasets: Vec<DatasetChange>,
    /// The table's rules as its writer found them, and as they will be. Unless this is `None`, the
    /// rows were shaped by those rules, so other rules outdate the change.
    pub rules: Option<(Rules, Rules)>,
    /// What is committed along with the data.
    pub marks: Marks,
}

/// What is committed along with a load's data.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Marks {
    /// A change whose id the table has seen is not committed.
    pub load_id: Option<String>,
    /// The bookmarks to set. Others keep their values.
    pub bookmarks: BTreeMap<String, String>,
    /// The values that bookmarks must still have, or `None` for no value. If one has another, the
    /// change is outdated.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub follows: BTreeMap<String, Option<String>>,
    /// The input files that it loads. If another commit loads one first, the change is outdated.
    pub inputs: BTreeMap<String, InputFile>,
}

/// The part of a [`Change`] that concerns one dataset.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DatasetChange {
    /// The dataset that the writer built on, if there was one.
    pub base: Option<Dataset>,
    /// The dataset as it will be.
    pub dataset: Dataset,
    /// How `dataset` came from `base`, and so how it combines with another writer's columns.
    pub schema_change: SchemaChange,
    /// The new files, in the order of their rows within each partition.
    pub added: Vec<NewFile>,
    /// The partitions whose files go, whichever they are at the time of the commit.
    pub replaces: Replaces,
    /// Further files to remove. If another commit removes one first, the change is outdated.
    pub removed: Vec<String>,
    /// Files that stay, and whose removal by another commit outdates the change too.
    pub read: Vec<String>,
    /// Whether its writer has left out the deleted rows of the files that it rewrites or reads.
    #[serde(default)]
    pub applies_deletion_vectors: bool,
    /// Whether a file that another commit adds outdates the change, as when a type changes.
    pub needs_all_files: bool,
    /// The load time that the user gave. A dataset that is newer outdates the change.
    pub unless_newer_than: Option<DateTime<Utc>>,
}

/// The partitions that a [`DatasetChange`] empties before it adds its files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Replaces {
    /// None.
    #[default]
    Nothing,
    /// These.
    Partitions(BTreeSet<PartitionPath>),
    /// All.
    Everything,
}

/// A file that is written and not yet committed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NewFile {
    /// Its partition.
    pub partition: PartitionPath,
    /// Its final name, from the table's root. A numbered file gets it only at the commit.
    pub path: Option<String>,
    /// What [`Log::stage`](crate::Log::stage) returned for it.
    pub staged: String,
    /// What the log will know of it.
    pub facts: FileFacts,
}

impl Change {
    /// A change that does nothing yet, by a writer that has seen the entries up to `since`.
    pub fn new(action: Action, since: u64) -> Self {
        Self {
            action,
            records: 0,
            since,
            additions_checked: 0,
            attempts: Vec::new(),
            has_tickets: false,
            datasets: Vec::new(),
            rules: None,
            marks: Marks::default(),
        }
    }

    /// The new files of all its datasets.
    pub fn files(&self) -> impl Iterator<Item = &NewFile> {
        self.datasets.iter().flat_map(|part| &part.added)
    }
}

impl DatasetChange {
    /// A change from `base` to `dataset` that adds and removes no file yet.
    pub fn new(base: Option<Dataset>, dataset: Dataset, schema_change: SchemaChange) -> Self {
        Self {
            base,
            dataset,
            schema_change,
            added: Vec::new(),
            replaces: Replaces::Nothing,
            removed: Vec::new(),
            read: Vec::new(),
            applies_deletion_vectors: false,
            needs_all_files: false,
            unless_newer_than: None,
        }
    }
}

impl Replaces {
    /// Whether the files of this partition go.
    pub fn covers(&self, partition: &PartitionPath) -> bool {
        match self {
            Self::Nothing => false,
            Self::Partitions(partitions) => partitions.contains(partition),
            Self::Everything => true,
        }
    }
}
