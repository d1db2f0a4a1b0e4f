use std::io;

use arrow_schema::{ArrowError, DataType};
use parquet::errors::ParquetError;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure of the writer's own. Those of the input and the sink keep their type.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting has a value that cannot be used.
    #[error("{setting} {problem}")]
    Setting {
        /// The setting in words, such as "the compression level".
        setting: &'static str,
        /// The rest of the sentence, which says what is allowed.
        problem: String,
    },
    /// An output has rows, and no column to hold them.
    #[error("there is no column to store")]
    NoColumns,
    /// A column has a type that [`Output::schema`](crate::Output::schema) does not list.
    #[error("column {column:?} has the type {data_type}, which cannot be stored; cast it first")]
    UnsupportedType {
        /// Its name.
        column: String,
        /// Its type, or the part of it that cannot be stored.
        data_type: DataType,
    },
    /// The input pushed a batch that does not match its output, or misnumbered its chunks.
    #[error("the input is not valid: {0}")]
    Input(String),
    /// The temporary file cannot be created, written or read.
    #[error("cannot use temporary space: {0}")]
    Temporary(#[from] io::Error),
    /// Encoding failed, or a thread panicked.
    #[error("cannot encode the rows: {0}")]
    Internal(#[source] Box<dyn std::error::Error + Send + Sync>),
}

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        Self::Internal(error.into())
    }
}

impl From<ParquetError> for Error {
    fn from(error: ParquetError) -> Self {
        Self::Internal(error.into())
    }
}
