use std::io;
use std::path::PathBuf;

use lakeql_expr::ExprError;
use lakeql_hive::{DefinitionError, HiveError};
use lakeql_partition::{ConfigError, PartitionFieldError, Reason};
use lakeql_read::{Position, ReadError, shell_word};
use lakeql_storage::StorageError;

/// Why an operation on a table failed. [`effect`](Self::effect) says what readers see.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PipelineError {
    /// The settings are not valid, or do not suit the input or the table.
    #[error("{0}")]
    Config(String),
    /// An expression does not suit the input.
    #[error("column {column:?}: {error}")]
    Expression {
        /// The column that it derives.
        column: String,
        /// The fault, and its place.
        error: Box<ExprError>,
    },
    /// The input cannot be read, or a value does not fit its column.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// A record has no partition. It is the first such record in the input.
    #[error("{position}: {error}; {}", partition_remedy(error))]
    PartitionField {
        /// The field, the reason, the record's index and the value.
        error: Box<PartitionFieldError>,
        /// Where the record starts.
        position: Position,
    },
    /// An expression fails on a record.
    #[error("{position}: cannot derive column {column:?} for record {record_index}: {message}")]
    Derive {
        /// The column that it derives.
        column: String,
        /// The record's index in the input, from 0.
        record_index: u64,
        /// The cause.
        message: String,
        /// Where the record starts.
        position: Position,
    },
    /// The load has more partitions than allowed.
    #[error(
        "the load has more than {limit} partitions; {key:?} has the most values ({values} so far): \
         partition by something coarser, or raise --max-partitions"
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
    #[error(
        "the input has no records, and the strategy replaces data; give --allow-empty if that \
         is meant"
    )]
    Empty,
    /// Not one record could be loaded.
    #[error("all {count} records were rejected; the first at {first}")]
    AllRejected {
        /// How many there were.
        count: u64,
        /// The first one's place and reason.
        first: String,
    },
    /// The load does not suit what the table holds.
    #[error("{0}")]
    Refused(String),
    /// Another writer changed the table in a way that this operation cannot follow.
    #[error("{0}")]
    Conflict(String),
    /// The table's state cannot be read.
    #[error("{path}: {problem}")]
    State {
        /// The file, from the table's root.
        path: String,
        /// The fault and its remedy.
        problem: String,
    },
    /// A storage call failed.
    #[error(transparent)]
    Storage(#[from] StorageError),
    /// The catalog cannot be reached, or cannot hold the table.
    #[error(transparent)]
    Catalog(Box<HiveError>),
    /// The rejects cannot be written.
    #[error("cannot write the rejects to {}: {error}", path.display())]
    Rejects {
        /// The file.
        path: PathBuf,
        /// The cause.
        error: io::Error,
    },
    /// A temporary file or a thread cannot be had.
    #[error("cannot use temporary space: {0}; TMPDIR sets its directory")]
    Temporary(#[from] io::Error),
    /// The operation was cancelled before its commit.
    #[error("stopped; the table is unchanged")]
    Cancelled,
    /// The write that commits failed, and may still have landed.
    #[error(
        "the load may have been committed ({0}); run `lakeql recover`, or repeat it with its \
         load id"
    )]
    OutcomeUnknown(Box<PipelineError>),
    /// The load is committed, and not all of its files are in place.
    #[error(
        "data committed, publishing pending ({0}); `lakeql recover` or the next load finishes it"
    )]
    PublishPending(Box<PipelineError>),
    /// The load is complete, and the catalog does not show it yet.
    #[error("data committed, catalog pending ({0}); `lakeql register` finishes it")]
    CatalogPending(Box<PipelineError>),
    /// A check of lakeql's own work failed.
    #[error("internal error, please report it: {0}")]
    Internal(String),
}

/// What a failed operation has done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Nothing: it was asked wrongly.
    Misconfigured,
    /// Nothing.
    Unchanged,
    /// It has, or may have, committed. Repeating it without a load id can double the data.
    Committed,
}

impl PipelineError {
    /// What the operation has done.
    pub fn effect(&self) -> Effect {
        match self {
            Self::Config(_) | Self::Expression { .. } | Self::Read(ReadError::Option(_)) => {
                Effect::Misconfigured
            }
            Self::Storage(error) if error.is_config() => Effect::Misconfigured,
            Self::OutcomeUnknown(_) | Self::PublishPending(_) | Self::CatalogPending(_) => {
                Effect::Committed
            }
            _ => Effect::Unchanged,
        }
    }

    /// A stable name for programs, such as `partition_field`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Config(_) | Self::Read(ReadError::Option(_)) => "config",
            Self::Expression { .. } | Self::Derive { .. } => "expression",
            Self::Read(_) | Self::Empty | Self::AllRejected { .. } => "input",
            Self::PartitionField { .. } => "partition_field",
            Self::TooManyPartitions { .. } => "too_many_partitions",
            Self::Refused(_) => "refused",
            Self::Conflict(_) => "conflict",
            Self::State { .. } => "state",
            Self::Storage(_) | Self::Rejects { .. } | Self::Temporary(_) => "storage",
            Self::Catalog(_) => "catalog",
            Self::Cancelled => "cancelled",
            Self::OutcomeUnknown(_) => "outcome_unknown",
            Self::PublishPending(_) => "publish_pending",
            Self::CatalogPending(_) => "catalog_pending",
            Self::Internal(_) => "internal",
        }
    }
}

fn partition_remedy(error: &PartitionFieldError) -> String {
    let field = shell_word(&error.field_name);
    match error.reason {
        Reason::Missing => "check the name, or give --null-partitions or --rejects FILE".into(),
        Reason::Null => {
            "give --null-partitions to keep such records, or --rejects FILE to set them aside"
                .into()
        }
        Reason::InvalidDate => format!(
            "give its format with --date-format {field}=PATTERN (such as dd/MM/yyyy or epoch_seconds), \
             partition by the value itself with --partition-column {field}, or give --rejects FILE"
        ),
        _ => "fix the value, or give --rejects FILE".into(),
    }
}

impl From<ConfigError> for PipelineError {
    fn from(error: ConfigError) -> Self {
        Self::Config(error.to_string())
    }
}

impl From<lakeql_parquet::Error> for PipelineError {
    fn from(error: lakeql_parquet::Error) -> Self {
        use lakeql_parquet::Error;
        match error {
            Error::Setting { .. } => Self::Config(error.to_string()),
            Error::NoColumns => Self::Refused(format!(
                "{error}: the records are empty, or every column is a directory key"
            )),
            Error::Temporary(cause) => Self::Temporary(cause),
            _ => internal(error),
        }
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

/// For failures of Arrow or Parquet on data that lakeql has built itself.
pub(crate) fn internal(error: impl std::fmt::Display) -> PipelineError {
    PipelineError::Internal(error.to_string())
}
