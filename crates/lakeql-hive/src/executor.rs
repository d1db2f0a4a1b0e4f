use std::error::Error;
use std::time::Duration;

use async_trait::async_trait;

/// One row of a result, with each value as text and SQL's null as `None`.
pub type Row = Vec<Option<String>>;

/// Runs statements in Trino's dialect. Implement it to use a client of your own.
#[async_trait]
pub trait StatementExecutor: Send + Sync {
    /// Runs one statement to its end and returns all its rows.
    ///
    /// A failure that the server reports must be [`StatementError::Rejected`] with Trino's name for
    /// it: the manager tells absent tables, denials and collisions apart by that name.
    async fn execute(&self, sql: &str) -> Result<Vec<Row>, StatementError>;

    /// Tells this server from others that have a table of the same name. It holds no secret.
    fn server(&self) -> &str {
        ""
    }
}

/// Why a statement, or a request to Glue, failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StatementError {
    /// The server ran the statement and reported a failure.
    #[error("{message} ({code})")]
    Rejected {
        /// Trino's `errorName`, such as `TABLE_NOT_FOUND`, or the name of Glue's exception.
        code: String,
        /// The server's explanation.
        message: String,
    },
    /// The server did not answer, or stayed too busy to take the request.
    #[error("no answer from {server}: {reason}; check the URL, and that the server is up")]
    Unreachable {
        /// The server's URL.
        server: String,
        /// What happened instead.
        reason: String,
    },
    /// The server refused the credentials, or their absence.
    #[error("{server} refused the credentials: {reason}")]
    Unauthorized {
        /// The server's URL.
        server: String,
        /// The server's explanation, and the remedy.
        reason: String,
    },
    /// The statement took too long, and the server was asked to cancel it.
    #[error("the statement did not finish within {0:?}; check the server's queue, and try again")]
    TimedOut(Duration),
    /// The answer does not follow the protocol.
    #[error("{server} does not answer like a catalog: {reason}")]
    Protocol {
        /// The server's URL.
        server: String,
        /// What was wrong with the answer.
        reason: String,
    },
    /// Any other failure of a custom executor, or of a source of credentials.
    #[error(transparent)]
    Other(Box<dyn Error + Send + Sync>),
}
