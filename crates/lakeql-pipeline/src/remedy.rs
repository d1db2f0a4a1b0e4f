//! What a caller can do about an error or a note.

use std::fmt;

use serde::{Serialize, Serializer};

/// One way to settle an error or a note. It displays as an instruction in plain words. A program
/// with settings of its own, such as the `lakeql` command, puts their names in.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Remedy {
    /// Read the input in another way.
    Read(lakeql_read::Remedy),
    /// Give or change a setting.
    Set {
        /// What that achieves, as in "keep such records".
        purpose: &'static str,
        /// The setting.
        setting: Setting,
        /// The value to give it, or a word in capitals that stands for one.
        value: Option<String>,
    },
    /// Run an operation on the table.
    Run {
        /// What that achieves.
        purpose: &'static str,
        /// The operation.
        operation: Upkeep,
    },
    /// Something for which there is no setting.
    Other(&'static str),
}

/// A setting of an operation. It displays as the name of its field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant is named after the field that describes it")]
pub enum Setting {
    AddedColumns,
    AllowEmpty,
    AllowNewSchema,
    BloomFilters,
    Bookmarks,
    Catalog,
    ChangedFiles,
    ColumnTypes,
    DeleteWhen,
    Drop,
    DryRun,
    DtgAttribute,
    Feed,
    FileSize,
    Filter,
    Forget,
    GeomAttribute,
    Key,
    LoadId,
    LoadTime,
    MaxPartitions,
    MaxRejects,
    MaxShrink,
    Memory,
    NewFiles,
    NullPartitions,
    OrderBy,
    PartitionBy,
    PartitionColumns,
    Rejects,
    Rename,
    Require,
    Rows,
    Select,
    SortBy,
    Strategy,
    TableFormat,
    Threads,
    Widen,
}

/// An operation that looks after a table. It displays as the name of its method.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Upkeep {
    /// [`Table::compact`](crate::Table::compact)
    Compact,
    /// [`Table::recover`](crate::Table::recover)
    Recover,
    /// [`Table::register`](crate::Table::register)
    Register,
}

impl Setting {
    /// The remedy of giving this setting.
    pub(crate) fn to(self, purpose: &'static str) -> Remedy {
        Remedy::Set { purpose, setting: self, value: None }
    }

    /// The remedy of giving this setting a value.
    pub(crate) fn with(self, value: impl Into<String>, purpose: &'static str) -> Remedy {
        Remedy::Set { purpose, setting: self, value: Some(value.into()) }
    }
}

impl Upkeep {
    pub(crate) fn to(self, purpose: &'static str) -> Remedy {
        Remedy::Run { purpose, operation: self }
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Upkeep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Remedy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Read(remedy) => remedy.fmt(f),
            Self::Set { purpose, setting, value: None } => write!(f, "{purpose} with `{setting}`"),
            Self::Set { purpose, setting, value: Some(value) } => {
                write!(f, "{purpose} with `{setting}` set to {value}")
            }
            Self::Run { purpose, operation } => write!(f, "{purpose} with `Table::{operation}`"),
            Self::Other(advice) => f.write_str(advice),
        }
    }
}

/// Something that a person should know about an operation that succeeded.
///
/// It displays and serializes as its text, followed by its remedies.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Note {
    /// What was found or assumed.
    pub text: String,
    /// What can be done about it.
    pub remedies: Vec<Remedy>,
}

impl Note {
    pub(crate) fn with(text: String, remedy: Remedy) -> Self {
        Self { text, remedies: vec![remedy] }
    }
}

impl From<String> for Note {
    fn from(text: String) -> Self {
        Self { text, remedies: Vec::new() }
    }
}

impl From<lakeql_read::Note> for Note {
    fn from(lakeql_read::Note { text, remedies }: lakeql_read::Note) -> Self {
        Self { text, remedies: remedies.into_iter().map(Remedy::Read).collect() }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)?;
        let separators = std::iter::once("; ").chain(std::iter::repeat(", or "));
        separators
            .zip(&self.remedies)
            .try_for_each(|(before, remedy)| write!(f, "{before}{remedy}"))
    }
}

impl Serialize for Note {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
