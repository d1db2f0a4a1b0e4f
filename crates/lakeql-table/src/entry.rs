//! One commit, as a log holds it.

use std::collections::BTreeMap;
use std::fmt;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::definition::Definition;
use crate::facts::FileFacts;

/// One commit: the files that it adds and removes, and the table's state after it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// Its place in the log, from 1.
    pub number: u64,
    /// Tells a writer whether an entry is its own.
    pub id: Uuid,
    /// When it was made, by its writer's clock.
    pub time: DateTime<Utc>,
    /// What made it.
    pub action: Action,
    /// The id of its load.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub load_id: Option<String>,
    /// The records that it writes.
    pub records: u64,
    /// The staging directories that it uses up.
    pub attempts: Vec<Uuid>,
    /// Whether someone else may still try to commit those attempts, so that they need marking.
    pub closes_attempts: bool,
    /// The whole definition after it.
    pub definition: Definition,
    /// Every bookmark after it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub bookmarks: BTreeMap<String, String>,
    /// The input files that it loads, by their locations.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub inputs: BTreeMap<String, InputFile>,
    /// The files that it adds.
    pub added: Vec<AddedFile>,
    /// The files that it removes, from the table's root.
    pub removed: Vec<String>,
}

/// A file that an [`Entry`] adds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AddedFile {
    /// Its final name, from the table's root.
    pub path: String,
    /// Where it waits until it is published, unless it is in place already.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub staged: Option<String>,
    /// Format 1 has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub facts: Option<FileFacts>,
}

/// An input file that has been loaded.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InputFile {
    /// Its size.
    pub bytes: u64,
    /// What its store called this version of it. While that stays, the content does too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// A hash of its content.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
}

/// What made an [`Entry`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Action {
    /// A load that adds rows.
    Append,
    /// A load that replaces the partitions that it has rows for.
    OverwritePartitions,
    /// A load that replaces the snapshot, or a whole table.
    FullLoad,
    /// A load that replaces the snapshot and adds to the history.
    FullLoadAppend,
    /// A load that replaces the rows that have its keys.
    Merge,
    /// The removal of the rows that meet a condition.
    Delete,
    /// A rewrite that changes no row.
    Compact,
    /// The removal of abandoned staging.
    Abort,
    /// The giving up of files that are lost, before or after they were published.
    Repair,
    /// Another tool's operation on a Delta table, by the name that it gave, such as `OPTIMIZE`.
    #[serde(untagged)]
    Other(String),
}

impl Action {
    /// Whether it is a load that removes rows whatever its own records are.
    pub fn is_replacement(&self) -> bool {
        match self {
            Self::FullLoad | Self::FullLoadAppend | Self::OverwritePartitions => true,
            Self::Append | Self::Merge => false,
            Self::Delete | Self::Compact | Self::Abort | Self::Repair | Self::Other(_) => false,
        }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The few facts of an [`Entry`] that outlive it, under its load id and its tickets.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Receipt {
    /// The entry's number.
    pub number: u64,
    /// When it was made.
    pub time: DateTime<Utc>,
    /// What made it.
    pub action: Action,
    /// The records that it wrote.
    pub records: u64,
}

impl Receipt {
    /// All that is known of a load of format 1 whose entry has expired.
    pub(crate) fn of_expired(number: u64) -> Self {
        Self { number, time: DateTime::UNIX_EPOCH, action: Action::Append, records: 0 }
    }
}

impl Entry {
    /// The summary that outlives the entry.
    pub fn receipt(&self) -> Receipt {
        let &Self { number, time, records, .. } = self;
        Receipt { number, time, action: self.action.clone(), records }
    }
}

/// The time by this machine's clock.
pub fn now() -> DateTime<Utc> {
    std::time::SystemTime::now().into()
}
