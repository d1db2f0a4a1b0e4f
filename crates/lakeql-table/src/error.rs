//! Why a table cannot be read or changed.

use lakeql_storage::StorageError;
use uuid::Uuid;

use crate::column::Kind;
use crate::definition::TableFormat;
use crate::entry::{Action, Receipt};

/// Why a table cannot be read or changed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TableError {
    /// A storage call failed.
    #[error(transparent)]
    Storage(#[from] StorageError),
    /// A file of the table's state is not what lakeql wrote.
    #[error("{path} is damaged, or not lakeql's: {source}; restore it from a backup")]
    Damaged {
        /// The file, from the table's root.
        path: String,
        /// What is wrong with its JSON.
        source: serde_json::Error,
    },
    /// A later release has written to the table.
    #[error("{path} has format version {found}, newer than this lakeql knows; upgrade lakeql")]
    NewerFormat {
        /// The file, from the table's root.
        path: String,
        /// Its version.
        found: u32,
    },
    /// A log entry or a checkpoint that is needed is gone.
    #[error(
        "{path} is missing or damaged; restore it from a backup. Failing that, move the table's _lakeql \
         directory away, and the next load adopts the files anew. The table then forgets its rules, \
         bookmarks, load ids and input files, so a job that relies on those would load its rows again"
    )]
    MissingEntry {
        /// The file, from the table's root.
        path: String,
    },
    /// The table has another format than the one asked for.
    #[error("the table's format is {found}, not {wanted}; a table's format never changes")]
    OtherFormat {
        /// The table's.
        found: TableFormat,
        /// The one asked for.
        wanted: TableFormat,
    },
    /// This build lacks the table's format.
    #[error("this lakeql was built without the feature `{0}`, which the table's format needs")]
    UnsupportedFormat(TableFormat),
    /// The last commit cannot be finished, which blocks every later one until it is repaired.
    #[error(
        "commit {number} cannot be finished, since it has lost {count} file(s), such as {first}"
    )]
    FilesLost {
        /// The entry's number.
        number: u64,
        /// How many are gone.
        count: usize,
        /// The first one's final name.
        first: String,
    },
    /// The staged files of an attempt are used up or removed.
    #[error("the staged files of attempt {attempt} are gone: {}", fate(closed_by.as_ref()))]
    AttemptGone {
        /// The attempt.
        attempt: Uuid,
        /// The entry that committed or aborted it, if one did.
        closed_by: Option<Receipt>,
    },
    /// Two partitions would share a directory.
    #[error("{new:?} and {existing:?} would be one directory, since this file system ignores case")]
    CaseClash {
        /// The load's directory.
        new: String,
        /// The other one.
        existing: String,
    },
    /// A value would get a second directory, where a later replacement would miss its rows.
    #[error("the load spells {new}, and the table's directories {existing}")]
    SecondSpelling {
        /// The load's `key=value`.
        new: String,
        /// The table's.
        existing: String,
    },
    /// The entry's number is taken, by an entry that cannot be read.
    #[error("the store says that {path} exists, and does not return it")]
    EntryNotReturned {
        /// The entry, from the table's root.
        path: String,
    },
    /// The writer stalled for so long that its place in the log has expired.
    #[error("this writer stalled until the log had expired up to its entry {0}")]
    Expired(u64),
    /// A Delta table's log is not what the protocol describes.
    #[error("the Delta table is damaged at {place}: {source}{}", delta_remedy(place))]
    DamagedDelta {
        /// A file from the table's root, or a part of the log in words.
        place: String,
        /// What is wrong with it.
        source: Cause,
    },
    /// A Delta table has a feature, named here, that lakeql cannot honour in this operation.
    #[error("the Delta table uses {0}, which lakeql does not support here; use another tool")]
    DeltaFeature(String),
    /// A change would break a rule that a Delta table's owner has set.
    #[error("the Delta table's {rule} forbids this change: {problem}")]
    DeltaRule {
        /// The property or the constraint.
        rule: String,
        /// What the change does.
        problem: String,
    },
    /// A change has no form in Delta, for this reason.
    #[error("this cannot be written as a Delta table: {0}")]
    NotDelta(String),
    /// Delta has no type for a column. It can be stored once it is given another.
    #[error("column {column} is a {kind}, and Delta has no such type")]
    NotADeltaType {
        /// The column, or the field of a struct.
        column: String,
        /// Its type.
        kind: Kind,
    },
    /// The writer stalled until a recovery took its files for abandoned. Nothing is committed.
    #[error("a recovery has given up {path} as abandoned; load the records again")]
    Swept {
        /// One of the files.
        path: String,
    },
    /// The write that commits failed, and may still have landed.
    #[error(transparent)]
    OutcomeUnknown(Box<TableError>),
}

type Cause = Box<dyn std::error::Error + Send + Sync>;

#[cfg(feature = "delta")]
impl TableError {
    pub(crate) fn damaged_delta(place: &str, source: impl Into<Cause>) -> Self {
        Self::DamagedDelta { place: place.to_owned(), source: source.into() }
    }

    pub(crate) fn delta_feature(name: impl Into<String>) -> Self {
        Self::DeltaFeature(name.into())
    }
}

fn delta_remedy(place: &str) -> &'static str {
    if place.contains(".checkpoint.") {
        "; restore that file, or move it away if the log still has the commits before it"
    } else if place.ends_with(".json") {
        "; restore that file from a backup"
    } else {
        ""
    }
}

fn fate(closed_by: Option<&Receipt>) -> String {
    match closed_by {
        Some(Receipt { action: Action::Abort, .. }) => {
            "a recovery has removed them as abandoned; stage them again".into()
        }
        Some(Receipt { time, .. }) => {
            format!("they were committed at {time}, so do not load them again")
        }
        None => "this table has not committed them; check its name, or stage them again".into(),
    }
}

impl TableError {
    /// Whether the table is sound, and only does not allow what was asked.
    pub fn is_refusal(&self) -> bool {
        !matches!(
            self,
            Self::Storage(_)
                | Self::Damaged { .. }
                | Self::DamagedDelta { .. }
                | Self::NewerFormat { .. }
                | Self::MissingEntry { .. }
                | Self::FilesLost { .. }
                | Self::EntryNotReturned { .. }
                | Self::Expired(_)
                | Self::OutcomeUnknown(_)
        )
    }

    /// Whether the same call may succeed if it is made again.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Storage(error) => error.is_transient(),
            Self::OutcomeUnknown(cause) => cause.is_transient(),
            Self::EntryNotReturned { .. } => true,
            _ => false,
        }
    }
}
