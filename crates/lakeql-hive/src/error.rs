use std::error::Error;

use crate::definition_error::DefinitionError;
use crate::executor::StatementError;
use crate::name::TableName;

/// The errors after which Glue asks for the request again.
pub(crate) const GLUE_TRANSIENT: &[&str] = &[
    "InternalServiceException",
    "OperationTimeoutException",
    "ResourceNotReadyException",
    "ThrottlingException",
];

/// Why a [`HiveTableManager`](crate::HiveTableManager) operation failed.
///
/// Each message is complete: it includes the message of its `cause`.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum HiveError {
    /// The request was refused before any statement was sent.
    #[error(transparent)]
    Definition(#[from] DefinitionError),
    /// A statement, or a request to Glue, failed.
    #[error("cannot {action} {table}: {cause}")]
    Statement {
        /// What the statement was for.
        action: &'static str,
        /// The table that it concerned.
        table: TableName,
        /// The executor's error.
        cause: StatementError,
    },
    /// The catalog's configuration forbids a statement.
    #[error(
        "cannot {action} {table}: {cause}; set {property}=true in the properties of catalog \
         {catalog:?}{versions}, or grant the right if the catalog has access rules",
        catalog = table.catalog(),
        versions = describe_versions(property)
    )]
    Denied {
        /// What the statement was for.
        action: &'static str,
        /// The table that it concerned.
        table: TableName,
        /// The catalog property that allows the statement. Trino 441 and later keep only those
        /// for procedures.
        property: &'static str,
        /// The executor's error.
        cause: StatementError,
    },
    /// The name belongs to a view, or to a table whose files the catalog owns.
    #[error("{0} exists and is not an external table; choose another name")]
    NotExternal(TableName),
    /// The name belongs to a table over other files.
    #[error("{table} points at {found:?}, not at {wanted:?}; choose another name or drop it")]
    OtherLocation {
        /// The name that is taken.
        table: TableName,
        /// Where it points.
        found: String,
        /// Where it was expected to point.
        wanted: String,
    },
    /// A sync succeeded without finding partitions that were said to exist.
    #[error(
        "{table} lacks {count} of its partitions after a sync; check that the server sees the \
         same files at {location:?}, and that the keys in directory names are lower case"
    )]
    PartitionsNotFound {
        /// The table that lacks rows.
        table: TableName,
        /// Where the server looked.
        location: String,
        /// How many partitions are missing.
        count: usize,
    },
    /// The name belongs to a table over the same files that reads them in another way.
    #[error(
        "{table} exists and is {}a Delta table; choose another name or drop it",
        if *wants_delta { "not " } else { "" }
    )]
    OtherFormat {
        /// The name that is taken.
        table: TableName,
        /// Whether the definition, and not the catalog's table, is the Delta one.
        wants_delta: bool,
    },
    /// The Trino catalog is of a connector that cannot hold the table.
    #[error("{table} needs a catalog whose connector is {connector}; name such a catalog")]
    OtherConnector {
        /// The table.
        table: TableName,
        /// The connector that it needs.
        connector: &'static str,
    },
    /// The catalog has a partition with the same values over other files.
    #[error("a partition of {table} points at {found:?}, not at {wanted:?}; drop that partition")]
    PartitionElsewhere {
        /// The partitioned table.
        table: TableName,
        /// Where the catalog's partition points.
        found: String,
        /// Where the files are.
        wanted: String,
    },
    /// A [`PartitionSource`](crate::PartitionSource) failed.
    #[error("cannot list the partitions of {table}: {cause}")]
    Listing {
        /// The partitioned table.
        table: TableName,
        /// The source's error.
        cause: Box<dyn Error + Send + Sync>,
    },
    /// Another writer changed the table at the same time. The manager has tried again already.
    #[error(transparent)]
    Conflict(Box<HiveError>),
    /// The server's answer does not have the form that it should.
    #[error("cannot understand what the server says about {table}: {answer:?}")]
    UnexpectedAnswer {
        /// The table that was asked about.
        table: TableName,
        /// The answer.
        answer: String,
    },
}

impl HiveError {
    /// The error for a failed request, which is a conflict if its code is among `conflicts`.
    pub(crate) fn of_request(
        action: &'static str,
        table: &TableName,
        cause: StatementError,
        conflicts: &[&str],
    ) -> Self {
        let error = Self::Statement { action, table: table.clone(), cause };
        if error.has_code(conflicts) { Self::Conflict(Box::new(error)) } else { error }
    }

    /// Whether the same call may succeed later, with nothing corrected.
    pub fn is_transient(&self) -> bool {
        let is_unanswered = |cause: &StatementError| {
            matches!(cause, StatementError::Unreachable { .. } | StatementError::TimedOut(_))
        };
        matches!(self, Self::Conflict(_))
            || self.statement_error().is_some_and(is_unanswered)
            || self.has_code(&["QUERY_QUEUE_FULL", "SERVER_STARTING_UP", "SERVER_SHUTTING_DOWN"])
            || self.has_code(GLUE_TRANSIENT)
    }

    /// The failure of the statement behind this error, if there is one.
    pub fn statement_error(&self) -> Option<&StatementError> {
        match self {
            Self::Statement { cause, .. } | Self::Denied { cause, .. } => Some(cause),
            Self::Conflict(cause) => cause.statement_error(),
            _ => None,
        }
    }

    /// Whether the server itself refused a statement, as opposed to not answering.
    pub(crate) fn is_rejection(&self) -> bool {
        matches!(self.statement_error(), Some(StatementError::Rejected { .. }))
    }

    pub(crate) fn has_code(&self, codes: &[&str]) -> bool {
        matches!(self.statement_error(),
            Some(StatementError::Rejected { code, .. }) if codes.contains(&code.as_str()))
    }
}

/// Takes the error `code` for an answer of nothing: what was sought is absent, or the work is done.
pub(crate) fn unless<T>(code: &str, result: Result<T, HiveError>) -> Result<Option<T>, HiveError> {
    match result {
        Err(error) if error.has_code(&[code]) => Ok(None),
        result => result.map(Some),
    }
}

fn describe_versions(property: &str) -> &'static str {
    if property.contains("procedure") { "" } else { " (only before Trino 441)" }
}
