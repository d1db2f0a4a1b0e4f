//! Operations that are well formed, and that the table's contents or rules forbid.

use lakeql_read::Position;

use crate::remedy::{Remedy, Setting, Upkeep};

/// Why an operation does not suit what the table holds, or breaks one of its guards.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message describes its variant and its fields")]
pub enum Refusal {
    #[error("{location} holds no lakeql {}", feed.as_ref().map_or("table".into(), |feed| format!("feed {feed:?}")))]
    NoTable { location: String, feed: Option<String>, has_feeds: bool },
    #[error("the table's partitioning is {table}, and this load's is {load}")]
    OtherPartitioning { table: String, load: String },
    #[error("the input shares no column with the table: it has {input:?}, and the table {table:?}")]
    UnrelatedInput { input: Vec<String>, table: Vec<String> },
    #[error(
        "earlier loads replaced column {column:?} with {expression}, and this one would store it as it is"
    )]
    MaskLeftOut { column: String, expression: String },
    #[error(
        "field {field:?} is to be masked or dropped, and its parent comes as text or as a map, which would keep it"
    )]
    FieldOutOfReach { field: String },
    #[error(
        "column {column:?} has another reference system or encoding than the table's geometries"
    )]
    OtherGeometry { column: String },
    #[error("{count} input file(s) have changed since they were loaded, such as {first}")]
    ChangedFiles { first: String, count: usize },
    #[error(
        "column {column:?} is masked or dropped, and {twin:?}, another spelling of it, would be stored as it is"
    )]
    SecondSpellingKept { column: String, twin: String },
    #[error(
        "the table renames columns, and the input has its own files, which are renamed already, beside others"
    )]
    PartlyRenamedInput,
    #[error(
        "the table drops or masks {column:?}, which another way of cleaning names might not find"
    )]
    RuleUnderOtherNames { column: String },
    #[error("columns {first:?} and {second:?} would both be stored as {name:?}")]
    RenameClash { first: String, second: String, name: String },
    #[error(
        "the input's rows have had {column} = {expression} applied, and this table would apply it again"
    )]
    AppliedTwice { column: String, expression: String },
    #[error(
        "there is no column to store: the records are empty, or every column is a directory key"
    )]
    NoColumns,
    #[error(
        "{rejected} of {read} records were rejected, which is more than {limit}; the first at {first}"
    )]
    TooManyRejects { rejected: u64, read: u64, limit: String, first: String },
    #[error(
        "the load would replace {before} rows with {after}, which shrinks them by more than {limit}"
    )]
    Shrinks { before: u64, after: u64, limit: String },
    #[error(
        "column {column:?} gets its first values, and giving it their type rewrites {bytes} bytes of older files"
    )]
    LargeRewrite { column: String, bytes: u64 },
    #[error("{position}: column {column:?} cannot become {wanted} without changing {value:?}")]
    LossyType { position: Position, column: String, wanted: String, value: String },
    #[error("{directory}/ holds another tool's files and cannot be adopted: {reason}")]
    NotAdoptable { directory: String, reason: AdoptionProblem },
    #[error("the table's root holds {found:?}, which belongs to a table of another format")]
    OtherTableAtRoot { found: String },
    #[error("the condition fails on row {row} of {path}: {message}")]
    ConditionFails { path: String, row: u64, message: String },
    #[error("{path} cannot be read: {reason}")]
    UnreadableFile { path: String, reason: String },
    #[error("{first} and {second} are one file, through a symbolic link")]
    LinkedFile { first: String, second: String },
    #[error("the tickets disagree on {0}")]
    TicketsDisagree(String),
    #[error("the tickets are for different feeds")]
    TicketsOfManyFeeds,
    #[error("the tickets no longer fit the table: {0}")]
    TicketsOutdated(#[source] lakeql_table::Outdated),
}

/// Why another tool's files cannot become a table's.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message describes its variant and its fields")]
pub enum AdoptionProblem {
    #[error("{0:?} is not named like a Parquet file")]
    OtherFile(String),
    #[error("{path:?} cannot be read: {reason}")]
    Unreadable { path: String, reason: String },
    #[error("its partitioning is not known: {0}")]
    UnknownPartitioning(#[source] lakeql_partition::ConfigError),
    #[error("the keys of {path:?} are not {keys:?}")]
    OtherKeys { path: String, keys: Vec<String> },
    #[error("{path:?} spells a number in another way than the other directories")]
    MixedSpellings { path: String },
}

impl Refusal {
    /// The ways to get past it.
    pub fn remedies(&self) -> Vec<Remedy> {
        let new_table = Remedy::Other("load into a new table");
        match self {
            Self::NoTable { has_feeds: true, .. } => {
                vec![Setting::Feed.with("NAME", "name one of its feeds")]
            }
            Self::NoTable { .. } => {
                vec![Remedy::Other("check the location, or load into it first")]
            }
            Self::OtherPartitioning { .. } => {
                vec![Remedy::Other("leave it out to use the table's"), new_table]
            }
            Self::UnrelatedInput { .. } => vec![
                Remedy::Other("check that it is the right file"),
                Remedy::Read(lakeql_read::Remedy::NoHeader),
                Setting::AllowNewSchema.to("load it all the same"),
            ],
            Self::ChangedFiles { .. } => vec![
                Setting::ChangedFiles.with("skip", "leave them out"),
                Setting::ChangedFiles.with("load", "load all their records again"),
            ],
            Self::SecondSpellingKept { twin, .. } => vec![
                Setting::Drop.with(twin, "leave it out too"),
                Setting::Rename.with(format!("{twin}=NEW"), "keep it"),
            ],
            Self::PartlyRenamedInput => {
                vec![Remedy::Other("load the two kinds one after the other")]
            }
            Self::RuleUnderOtherNames { column } => {
                vec![Setting::Forget.with(column, "state the rule anew, and end the old one")]
            }
            Self::MaskLeftOut { column, expression } => vec![
                Setting::AddedColumns.with(format!("{column}={expression}"), "replace it again"),
                Setting::Forget.with(column, "end that rule"),
            ],
            Self::FieldOutOfReach { field } => {
                vec![
                    Remedy::Other("make its parent an object in every record"),
                    Setting::Forget.with(field, "end that rule"),
                ]
            }
            Self::OtherGeometry { .. } => Vec::new(),
            Self::RenameClash { first, .. } => {
                vec![
                    Setting::Drop.with(first, "leave one out"),
                    Setting::Rename.with("OLD=NEW", "choose another name"),
                ]
            }
            Self::AppliedTwice { .. } => vec![Upkeep::Compact.to("rewrite the files"), new_table],
            Self::TooManyRejects { .. } => vec![Setting::MaxRejects.with("N|P%", "allow more")],
            Self::Shrinks { .. } => vec![
                Remedy::Other("check that the input is whole"),
                Setting::MaxShrink.with("P%", "allow more"),
            ],
            Self::LargeRewrite { .. } => vec![Setting::Widen.to("allow that")],
            Self::LossyType { .. } => {
                vec![Remedy::Other("convert the values by loading the table into a new one")]
            }
            Self::NotAdoptable { .. } => vec![
                Setting::PartitionBy.with("HOW", "give the partitioning that they have"),
                Remedy::Other("load into a new table, with this directory as input"),
            ],
            Self::OtherTableAtRoot { .. } => {
                vec![
                    Remedy::Other("choose another root"),
                    Setting::TableFormat.with("FORMAT", "name that table's format"),
                ]
            }
            Self::ConditionFails { .. } => {
                vec![Remedy::Other("make it hold for every row, as try_cast does")]
            }
            Self::UnreadableFile { .. } => vec![Remedy::Other("restore or remove it")],
            Self::LinkedFile { .. } => vec![Remedy::Other("remove the link")],
            Self::TicketsDisagree(_) => vec![
                Remedy::Other("stage every share with the same settings"),
                Setting::ColumnTypes.with("COL=TYPE", "fix the types"),
            ],
            Self::TicketsOfManyFeeds => vec![Remedy::Other("commit each feed's on their own")],
            Self::TicketsOutdated(_) => vec![Remedy::Other("stage them again")],
            Self::NoColumns => Vec::new(),
        }
    }
}
