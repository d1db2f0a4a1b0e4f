//! The seam between a table's operations and its format.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use lakeql_partition::{PartitionPath, Pruner};
use lakeql_storage::Content;
use serde::Serialize;
use uuid::Uuid;

use crate::change::Change;
use crate::dataset::Dataset;
use crate::definition::{Definition, TableFormat};
use crate::entry::{Action, Entry, InputFile, Receipt, now};
use crate::error::TableError;
use crate::files::{Inventory, Partitions};
use crate::staging::Staging;

/// A table's state as of one entry.
#[derive(Clone, Debug)]
pub struct Head {
    /// The entry's number. It is 0 for a table without a commit.
    pub number: u64,
    /// The definition after that entry.
    pub definition: Definition,
    /// The bookmarks after it.
    pub bookmarks: BTreeMap<String, String>,
    /// The entry, if it was found committed and not yet known to be published.
    pub unfinished: Option<Entry>,
    /// The commit of the load id that was asked about, if the table has it.
    pub earlier_load: Option<Receipt>,
    /// When this was the table's state.
    pub read_at: SystemTime,
}

impl Head {
    /// The state after `entry`, or else that of a table without a commit.
    pub fn after(entry: Option<&Entry>) -> Self {
        Self {
            number: entry.map_or(0, |entry| entry.number),
            definition: entry.map(|entry| entry.definition.clone()).unwrap_or_default(),
            bookmarks: entry.map(|entry| entry.bookmarks.clone()).unwrap_or_default(),
            unfinished: None,
            earlier_load: None,
            read_at: SystemTime::now(),
        }
    }

    /// The entry after this state that changes nothing, and uses up these attempts.
    pub(crate) fn next(&self, action: Action, attempts: &[Uuid]) -> Entry {
        Entry {
            number: self.number + 1,
            id: Uuid::now_v7(),
            time: now(),
            action,
            load_id: None,
            records: 0,
            attempts: attempts.to_vec(),
            closes_attempts: false,
            definition: self.definition.clone(),
            bookmarks: self.bookmarks.clone(),
            inputs: BTreeMap::new(),
            added: Vec::new(),
            removed: Vec::new(),
        }
    }
}

/// Whether a call may write to the table's state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// It changes nothing.
    Read,
    /// It finishes another writer's commit, and may write a missing checkpoint.
    Write,
}

/// Which of a dataset's partitions to list.
#[derive(Clone, Copy, Debug)]
pub enum Selection<'a> {
    /// All.
    All,
    /// Those that can hold a match.
    Matching(&'a Pruner),
    /// Just these. Files under another spelling of one are listed under the given path.
    Only(&'a BTreeSet<PartitionPath>),
}

/// What a recovery did.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Recovery {
    /// The committed loads that were unfinished: at most one for a table or a feed.
    pub loads_finished: usize,
    /// The abandoned attempts whose staged files were removed.
    pub attempts_removed: usize,
    /// The attempts left alone, as too recent to be abandoned.
    pub attempts_kept: usize,
    /// The replaced files that a stalled writer had copied back, and that are deleted again.
    pub late_copies_removed: usize,
    /// The files of a Delta table that no version has needed for its retention, and that are deleted.
    pub files_removed: usize,
    /// The files that the log has and that are gone.
    pub files_missing: Vec<String>,
    /// The missing files that the log no longer has, since a later load has replaced their partitions.
    pub files_given_up: Vec<String>,
    /// The data files that the log does not have. They are left alone, and count as data.
    pub files_unknown: Vec<String>,
}

impl Recovery {
    /// The sum of two recoveries, such as those of two feeds.
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        Self {
            loads_finished: self.loads_finished + other.loads_finished,
            attempts_removed: self.attempts_removed + other.attempts_removed,
            attempts_kept: self.attempts_kept + other.attempts_kept,
            late_copies_removed: self.late_copies_removed + other.late_copies_removed,
            files_removed: self.files_removed + other.files_removed,
            files_missing: [self.files_missing, other.files_missing].concat(),
            files_given_up: [self.files_given_up, other.files_given_up].concat(),
            files_unknown: [self.files_unknown, other.files_unknown].concat(),
        }
    }
}

/// A table format: a numbered log of [`Entry`]s, and a way to find the files that they leave.
///
/// A format stores and publishes entries. Whether a change may follow other writers' entries is
/// decided for all formats by [`commit`](crate::commit).
#[async_trait]
pub trait Log: Debug + Send + Sync {
    /// Where writers keep their attempts.
    fn staging(&self) -> &Staging;

    /// The format of the table, unless it has no dataset yet and could become more than one.
    fn format(&self, head: &Head) -> Option<TableFormat>;

    /// The current state, with the commit of `load_id` if there is one.
    async fn head(&self, access: Access, load_id: Option<&str>) -> Result<Head, TableError>;

    /// One entry, unless it has expired or is yet to come. One of a Delta table lacks the
    /// definition, the bookmarks and the files' facts.
    async fn entry(&self, number: u64) -> Result<Option<Entry>, TableError>;

    /// The entry that has committed or aborted an attempt. The answer holds for the entries up to a
    /// head that was read with [`Access::Write`].
    async fn closing_entry(&self, attempt: Uuid) -> Result<Option<Receipt>, TableError>;

    /// Every input file that the entries up to `head` have loaded.
    async fn inputs(
        &self,
        head: &Head,
        access: Access,
    ) -> Result<BTreeMap<String, InputFile>, TableError>;

    /// A dataset's files, by the cheapest means. They may lack their facts.
    async fn files(
        &self,
        head: &Head,
        dataset: &Dataset,
        selection: Selection<'_>,
    ) -> Result<Partitions, TableError>;

    /// A dataset's files with their facts, and how they differ from what the log has.
    async fn inventory(
        &self,
        head: &Head,
        access: Access,
        dataset: &Dataset,
        selection: Selection<'_>,
    ) -> Result<Inventory, TableError>;

    /// As [`inventory`](Self::inventory), and looks at storage even if the log alone is the truth.
    async fn audit(&self, head: &Head, dataset: &Dataset) -> Result<Inventory, TableError> {
        self.inventory(head, Access::Read, dataset, Selection::All).await
    }

    /// The log's own files that are gone, and that a load may need. Damage within one is an error.
    async fn lost_state(&self, head: &Head) -> Result<Vec<String>, TableError> {
        self.inputs(head, Access::Read).await.map(|_| Vec::new())
    }

    /// Writes the file numbered `index` of an attempt, where no reader sees it. `path` is its
    /// final name, if that is known. Returns [`NewFile::staged`](crate::NewFile::staged).
    async fn stage(
        &self,
        attempt: Uuid,
        index: usize,
        path: Option<&str>,
        content: Content,
    ) -> Result<String, TableError>;

    /// Removes attempts that will never be committed, with the files that this log has staged.
    async fn discard(&self, attempts: &[Uuid]) {
        self.staging().discard(attempts).await;
    }

    /// Refuses an entry that breaks a rule of the format, or that could not be published.
    async fn check(&self, head: &Head, change: &Change, entry: &Entry) -> Result<(), TableError>;

    /// Commits the entry that follows `head`. Returns `false` if another writer was first.
    async fn append(&self, head: &Head, entry: &Entry) -> Result<bool, TableError>;

    /// Makes a committed entry visible to readers, where committing has not done that.
    async fn publish(&self, entry: &Entry) -> Result<(), TableError>;

    /// Finishes the last commit, and removes what no writer or reader can need. Staging that has
    /// not changed for `older_than` counts as abandoned.
    async fn recover(&self, older_than: Duration) -> Result<Recovery, TableError>;
}
