//! Why an operation failed, what it has done nonetheless, and what to do next.

mod invalid;
mod refusal;

use std::error::Error;
use std::io;
use std::path::PathBuf;

use lakeql_expr::ExprError;
use lakeql_hive::{DefinitionError, HiveError};
use lakeql_partition::{ConfigError, PartitionFieldError, Reason};
use lakeql_read::{Position, ReadError};
use lakeql_storage::StorageError;
use lakeql_table::{Outdated, TableError};

pub use self::invalid::InvalidSetting;
pub use self::refusal::{AdoptionProblem, Refusal};
use crate::remedy::{Remedy, Setting, Upkeep};

/// Why an operation on a table failed.
///
/// [`effect`](Self::effect) says what readers see, and [`remedies`](Self::remedies) what to do.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PipelineError {
    /// The settings are not valid, or do not suit the input or the table.
    #[error(transparent)]
    Config(#[from] InvalidSetting),
    /// An expression does not suit the input.
    #[error("{subject}: {source}")]
    Expression {
        /// What the expression is for, such as `column "net"` or `the filter`.
        subject: String,
        /// The fault, and its place.
        source: Box<ExprError>,
    },
    /// The input cannot be read, or a value does not fit its column.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// A record has no partition. It is the first such record in the input.
    #[error("{position}: {error}")]
    PartitionField {
        /// The field, the reason, the record's index and the value.
        #[source]
        error: Box<PartitionFieldError>,
        /// Where the record starts.
        position: Position,
    },
    /// An expression fails on a record.
    #[error("{position}: cannot compute {subject} for record {record_index}: {message}")]
    Derive {
        /// What the expression is for.
        subject: String,
        /// The record's index in the input, from 0.
        record_index: u64,
        /// The cause.
        message: String,
        /// Where the record starts.
        position: Position,
    },
    /// A record does not meet a condition that the load or the table requires.
    #[error("{position}: the record does not meet the requirement {condition}")]
    Unmet {
        /// The condition, as it was given.
        condition: String,
        /// Where the record starts.
        position: Position,
    },
    /// A record has no value in a column of the load's key.
    #[error("{position}: the key column {column:?} has no value")]
    NullKey {
        /// The column, as it was given.
        column: String,
        /// Where the record starts.
        position: Position,
    },
    /// The load has more partitions than allowed.
    #[error(
        "the load has more than {limit} partitions, and {key:?} has the most values ({values} so far)"
    )]
    TooManyPartitions {
        /// The limit.
        limit: usize,
        /// The key with the most values.
        key: String,
        /// How many it had shown.
        values: usize,
    },
    /// A replacement has no records.
    #[error("the load has no records, and the strategy replaces data")]
    Empty,
    /// Not one record could be loaded.
    #[error("all {count} records were rejected; the first at {first}")]
    AllRejected {
        /// How many there were.
        count: u64,
        /// The first one's place and reason.
        first: String,
    },
    /// The operation does not suit what the table holds.
    #[error(transparent)]
    Refused(Box<Refusal>),
    /// Other writers changed the table in a way that this operation cannot follow.
    #[error("{0}; the table is unchanged")]
    Conflict(#[from] Outdated),
    /// The table's state cannot be read, or does not allow the change.
    #[error(transparent)]
    Table(Box<TableError>),
    /// A storage call failed.
    #[error(transparent)]
    Storage(#[from] StorageError),
    /// The catalog cannot be reached, or cannot hold the table.
    #[error(transparent)]
    Catalog(Box<HiveError>),
    /// The rejects cannot be written.
    #[error("cannot write the rejects to {}: {source}", path.display())]
    Rejects {
        /// The file.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },
    /// A temporary file or a thread cannot be had.
    #[error("cannot use temporary space: {0}")]
    Temporary(#[from] io::Error),
    /// The operation was cancelled before its commit.
    #[error("stopped; the table is unchanged")]
    Cancelled,
    /// The write that commits failed, and may still have landed.
    #[error("the load may have been committed ({0})")]
    OutcomeUnknown(#[source] Box<PipelineError>),
    /// The load is committed, and not all of its files are in place.
    #[error("data committed, publishing pending ({0})")]
    PublishPending(#[source] Box<PipelineError>),
    /// The load is complete, and the catalog does not show it yet.
    #[error("data committed, catalog pending ({0})")]
    CatalogPending(#[source] Box<PipelineError>),
    /// The table's state cannot be read, so it is not known whether it has the load id.
    #[error(transparent)]
    StateUnknown(Box<PipelineError>),
    /// A stream has failed after some of its records were committed.
    #[error("after {records} earlier record(s) were committed: {cause}")]
    PartlyLoaded {
        /// How many those are.
        records: u64,
        /// Why the rest were not.
        #[source]
        cause: Box<PipelineError>,
    },
    /// A writer is used again after one of its commits has failed.
    #[error("the writer has ended with an earlier error; open a new one")]
    WriterEnded,
    /// A check of lakeql's own work failed.
    #[error("internal error, please report it: {0}")]
    Internal(#[source] Box<dyn Error + Send + Sync>),
}

/// What a failed operation has done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Effect {
    /// Nothing: it was asked wrongly.
    Misconfigured,
    /// Nothing.
    Unchanged,
    /// It has, or may have, committed. Repeating it without a load id can double the data.
    Committed,
    /// Nothing, but an earlier call with the same load id may have committed.
    Unknown,
}

impl PipelineError {
    /// What the operation has done.
    pub fn effect(&self) -> Effect {
        match self {
            Self::Config(_) | Self::Expression { .. } | Self::Read(ReadError::Option(_)) => {
                Effect::Misconfigured
            }
            Self::Storage(error) if error.is_config() => Effect::Misconfigured,
            Self::OutcomeUnknown(_)
            | Self::PublishPending(_)
            | Self::CatalogPending(_)
            | Self::PartlyLoaded { .. } => Effect::Committed,
            Self::StateUnknown(_) => Effect::Unknown,
            _ => Effect::Unchanged,
        }
    }

    /// Whether the same call may succeed if it is made again, as after a timeout or a lost race.
    ///
    /// Where the [`effect`](Self::effect) is `Committed`, repeat a load only with its load id.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Conflict(Outdated::BookmarkMoved(_)) => false,
            Self::Conflict(_) | Self::Read(ReadError::Changed { .. }) => true,
            Self::Read(ReadError::Io { source, .. }) => {
                let cause = source.get_ref().and_then(|cause| cause.downcast_ref::<StorageError>());
                cause.is_some_and(|cause| cause.is_transient() || cause.is_changed())
            }
            Self::Storage(error) => error.is_transient(),
            Self::Table(error) => error.is_transient(),
            Self::Catalog(error) => error.is_transient(),
            Self::OutcomeUnknown(cause)
            | Self::PublishPending(cause)
            | Self::StateUnknown(cause)
            | Self::PartlyLoaded { cause, .. }
            | Self::CatalogPending(cause) => cause.is_transient(),
            _ => false,
        }
    }

    /// A stable name for programs, such as `partition_field`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Config(_) | Self::Read(ReadError::Option(_)) => "config",
            Self::Expression { .. } | Self::Derive { .. } => "expression",
            Self::Read(_)
            | Self::Unmet { .. }
            | Self::NullKey { .. }
            | Self::Empty
            | Self::AllRejected { .. } => "input",
            Self::PartitionField { .. } => "partition_field",
            Self::TooManyPartitions { .. } => "too_many_partitions",
            Self::Refused(_) => "refused",
            Self::Conflict(_) => "conflict",
            Self::Table(error) if error.is_refusal() => "refused",
            Self::Table(_) => "state",
            Self::Storage(_) | Self::Rejects { .. } | Self::Temporary(_) => "storage",
            Self::Catalog(_) => "catalog",
            Self::Cancelled | Self::WriterEnded => "cancelled",
            Self::StateUnknown(cause) | Self::PartlyLoaded { cause, .. } => cause.kind(),
            Self::OutcomeUnknown(_) => "outcome_unknown",
            Self::PublishPending(_) => "publish_pending",
            Self::CatalogPending(_) => "catalog_pending",
            Self::Internal(_) => "internal",
        }
    }

    /// The ways to get past the error. Each is an alternative to the others.
    pub fn remedies(&self) -> Vec<Remedy> {
        let set_aside = Remedy::Read(lakeql_read::Remedy::Rejects);
        match self {
            Self::Config(error) => error.remedies(),
            Self::Refused(refusal) => refusal.remedies(),
            Self::Read(error) => error.remedies().into_iter().map(Remedy::Read).collect(),
            Self::Table(error) => table_remedies(error),
            Self::PartitionField { error, .. } => {
                [partition_remedies(error), vec![set_aside]].concat()
            }
            Self::Derive { .. } | Self::Unmet { .. } | Self::NullKey { .. } => {
                vec![Remedy::Other("fix the record"), set_aside]
            }
            Self::TooManyPartitions { .. } => vec![
                Remedy::Other("partition by something coarser"),
                Setting::MaxPartitions.with("N", "raise the limit"),
            ],
            Self::Empty => vec![Setting::AllowEmpty.to("if that is meant, allow it")],
            Self::StateUnknown(cause) | Self::PartlyLoaded { cause, .. } => cause.remedies(),
            Self::Conflict(Outdated::BookmarkMoved(_)) => vec![Remedy::Other(
                "let only one writer read that source, from the bookmark's new value",
            )],
            Self::Conflict(_) => vec![Remedy::Other("run it again")],
            Self::Temporary(_) => vec![Remedy::Read(lakeql_read::Remedy::TemporaryDirectory)],
            Self::OutcomeUnknown(_) => {
                vec![Remedy::Other("repeat it with its load id"), Upkeep::Recover.to("finish it")]
            }
            Self::PublishPending(_) => {
                vec![Upkeep::Recover.to("finish it"), Remedy::Other("leave that to the next load")]
            }
            Self::CatalogPending(_) => vec![Upkeep::Register.to("finish it")],
            _ => Vec::new(),
        }
    }
}

fn partition_remedies(error: &PartitionFieldError) -> Vec<Remedy> {
    let (column, keep) =
        (error.field_name.clone(), Setting::NullPartitions.to("keep such records"));
    match error.reason {
        Reason::Missing => vec![Remedy::Other("check the name"), keep],
        Reason::Null => vec![keep],
        Reason::InvalidDate => vec![
            Remedy::Read(lakeql_read::Remedy::DateFormat { column: column.clone(), pattern: None }),
            Setting::PartitionColumns.with(column, "partition by the value itself"),
        ],
        _ => vec![Remedy::Other("fix the value")],
    }
}

fn table_remedies(error: &TableError) -> Vec<Remedy> {
    let derive = |example, purpose| vec![Setting::PartitionColumns.with(example, purpose)];
    match error {
        TableError::FilesLost { .. } => vec![Upkeep::Recover.to("get past it")],
        TableError::NotADeltaType { column, .. } => {
            vec![Setting::ColumnTypes.with(format!("{column}=timestamp"), "cut it to microseconds")]
        }
        TableError::CaseClash { .. } => derive("KEY=lower(COL)", "derive one spelling"),
        TableError::SecondSpelling { .. } => {
            derive("KEY=EXPR", "derive their spelling, as by lpad or date_format,")
        }
        _ => Vec::new(),
    }
}

impl From<Refusal> for PipelineError {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(Box::new(refusal))
    }
}

impl From<TableError> for PipelineError {
    fn from(error: TableError) -> Self {
        match error {
            TableError::Storage(error) => Self::Storage(error),
            TableError::OutcomeUnknown(cause) => Self::OutcomeUnknown(Box::new((*cause).into())),
            TableError::UnsupportedFormat(_) => InvalidSetting::value(error).into(),
            error => Self::Table(Box::new(error)),
        }
    }
}

impl From<ConfigError> for PipelineError {
    fn from(error: ConfigError) -> Self {
        InvalidSetting::value(error).into()
    }
}

impl From<HiveError> for PipelineError {
    fn from(error: HiveError) -> Self {
        Self::Catalog(Box::new(error))
    }
}

impl From<DefinitionError> for PipelineError {
    fn from(error: DefinitionError) -> Self {
        HiveError::from(error).into()
    }
}

impl From<lakeql_parquet::Error> for PipelineError {
    fn from(error: lakeql_parquet::Error) -> Self {
        match error {
            lakeql_parquet::Error::Setting { .. } => InvalidSetting::value(error).into(),
            lakeql_parquet::Error::NoColumns => Refusal::NoColumns.into(),
            lakeql_parquet::Error::Temporary(cause) => Self::Temporary(cause),
            _ => internal(error),
        }
    }
}

/// For failures of Arrow or Parquet on data that lakeql has built itself.
pub(crate) fn internal(error: impl Into<Box<dyn Error + Send + Sync>>) -> PipelineError {
    PipelineError::Internal(error.into())
}
