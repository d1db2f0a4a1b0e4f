//! Settings that are wrong whatever the records hold.

use std::error::Error;

use lakeql_table::{Column, TableFormat};

use crate::remedy::{Remedy, Setting};

/// Why the settings are not valid, or do not suit the input's columns or the table.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message describes its variant and its fields")]
pub enum InvalidSetting {
    /// A layer below has refused a value.
    #[error(transparent)]
    Value(Box<dyn Error + Send + Sync>),
    #[error("{subject} must be {allowed}")]
    OutOfRange { setting: Setting, subject: &'static str, allowed: &'static str },
    #[error("there is no column {name:?}{}", alternatives(nearest.as_deref(), columns))]
    UnknownColumn { setting: Setting, name: String, nearest: Option<String>, columns: Vec<String> },
    #[error("column {name:?} {problem}")]
    UnsuitableColumn { setting: Setting, name: String, problem: &'static str },
    #[error("an expression reads column {0:?}, which only a later one derives")]
    DerivedLater(String),
    #[error(
        "{0:?} cannot name a feed: use up to 200 letters, digits, `_`, `-` and `.`, starting with \
         a letter or a digit"
    )]
    FeedName(String),
    #[error("a feed takes append or overwrite_partitions, and is partitioned by day")]
    NotForFeeds(Setting),
    #[error("a {what} needs a hive table, and this table's format is {format}")]
    NotForFormat { format: TableFormat, what: &'static str },
    #[error("the scheme needs one {what}, and {}", candidates_in_words(candidates))]
    SchemeColumn { setting: Setting, what: &'static str, candidates: Vec<String> },
    #[error("overwrite_partitions would erase every earlier load, since partitioning is off")]
    OverwriteWithoutPartitions,
    #[error(
        "overwrite_partitions would erase unrelated loads, since the load's time is the partition"
    )]
    OverwriteByLoadTime,
    #[error("column {column:?} cannot change its type, since it {reason}")]
    FixedType { column: String, reason: &'static str },
    #[error(
        "a type can change only in all of a table's partitions, and not in a feed or a snapshot"
    )]
    PartialTypeChange,
    #[error("a snapshot is sorted by the load that replaces it")]
    SortedSnapshot,
    #[error("{0} needs a key")]
    KeyNeeded(&'static str),
    #[error("only a merge can take records as deletes")]
    DeletesWithoutMerge,
    #[error("a table's rows do not say which input file or load they came from")]
    RowsWithoutOrigin,
    #[error("shares of a load cannot see each other's keys, so they take no key and no merge")]
    KeyedShare,
    #[error("the rejects would be added to the input {0:?}")]
    RejectsAmongInputs(String),
    #[error(
        "loading only new files takes append or merge, since another strategy would replace the rows of the old files"
    )]
    NewFilesReplace,
    #[error(
        "only files and objects can be told from those that are loaded, and this input has others"
    )]
    NewFilesWithoutNames,
    #[error(
        "staging a share of a load takes no dry run, load id, catalog, choice of new files or limit on shrinking"
    )]
    NotForShares(Setting),
    #[error("a load that commits again and again takes no {what}")]
    NotForWriters { setting: Setting, what: &'static str },
    #[error(
        "committing at intervals needs one open stream, such as standard input or a named pipe"
    )]
    NotOneStream,
    #[error("a writer is pushed only records or Arrow batches, without a JSON Schema of their own")]
    NotInMemory,
    #[error("the type {0} does not list its fields, as a struct without `flatten` does")]
    RecordType(&'static str),
    #[error("there is no ticket to commit")]
    NoTickets,
}

fn alternatives(nearest: Option<&str>, columns: &[String]) -> String {
    match nearest {
        Some(nearest) => format!(" (did you mean {nearest:?}?)"),
        None => format!(" among {columns:?}"),
    }
}

fn candidates_in_words(candidates: &[String]) -> String {
    match candidates {
        [] => "no column holds only such values".into(),
        _ => format!("could take any of {candidates:?}"),
    }
}

impl InvalidSetting {
    pub(crate) fn value(cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self::Value(cause.into())
    }

    pub(crate) fn unknown_column(setting: Setting, name: &str, columns: &[Column]) -> Self {
        const LISTED: usize = 30;
        let distance =
            |other: &String| strsim::osa_distance(&name.to_lowercase(), &other.to_lowercase());
        let nearest = dotted_names(columns).into_iter().min_by_key(distance);
        Self::UnknownColumn {
            setting,
            name: name.to_owned(),
            nearest: nearest
                .filter(|nearest| distance(nearest) <= name.chars().count().div_ceil(3)),
            columns: columns.iter().take(LISTED).map(|column| column.source.clone()).collect(),
        }
    }

    /// The ways to put it right.
    pub fn remedies(&self) -> Vec<Remedy> {
        let new_table = Remedy::Other("load the table into a new one with the type that you want");
        vec![match self {
            Self::OutOfRange { setting, .. } => setting.to("give another value"),
            Self::UnknownColumn { setting, .. } | Self::UnsuitableColumn { setting, .. } => {
                setting.to("check the name given")
            }
            Self::NotForFeeds(setting) => setting.to("check what is given"),
            Self::NotForShares(setting) | Self::NotForWriters { setting, .. } => {
                setting.to("leave out what is given")
            }
            Self::SchemeColumn { setting, .. } => setting.with("COL", "name it"),
            Self::NotOneStream => Remedy::Other("load files in one commit"),
            Self::NotInMemory => Remedy::Other(
                "read a stream with `Writer::follow`, and give the schema in `WriteConfig::read`",
            ),
            Self::RecordType(_) => Remedy::Other(
                "give its schema to `Input::typed_as`, or infer one with `Input::records`",
            ),
            Self::DerivedLater(_) => Remedy::Other("derive it first"),
            Self::OverwriteWithoutPartitions | Self::SortedSnapshot => {
                Setting::Strategy.with("full_load", "replace everything")
            }
            Self::OverwriteByLoadTime => Setting::LoadTime.with("TIME", "name the time to replace"),
            Self::NewFilesReplace | Self::NewFilesWithoutNames => {
                Setting::NewFiles.to("check the input and the strategy that go")
            }
            Self::FixedType { .. } => new_table,
            Self::PartialTypeChange => {
                Remedy::Other("give a feed or a full_load the type in its next load")
            }
            Self::KeyNeeded(_) => Setting::Key.with("COL,...", "name its columns"),
            Self::DeletesWithoutMerge => Setting::Strategy.with("merge", "apply them"),
            Self::RowsWithoutOrigin => Remedy::Other("name a column that holds it"),
            Self::KeyedShare => Remedy::Other("load all the input in one process"),
            Self::RejectsAmongInputs(_) => Setting::Rejects.with("FILE", "choose another file"),
            Self::Value(_) | Self::FeedName(_) | Self::NotForFormat { .. } | Self::NoTickets => {
                return Vec::new();
            }
        }]
    }
}

fn dotted_names(columns: &[Column]) -> Vec<String> {
    let names = |column: &Column| {
        let nested = dotted_names(column.kind.members()).into_iter();
        let nested = Vec::from_iter(nested.map(|member| format!("{}.{member}", column.source)));
        [vec![column.source.clone()], nested].concat()
    };
    columns.iter().flat_map(names).collect()
}
