//! Why an input as a whole cannot be read.

use std::error::Error;
use std::{fmt, io};

use crate::fault::{Fault, Position};
use crate::limits::{MAX_COLUMNS, MAX_RECORD_BYTES};
use crate::remedy::Remedy;

/// Why an input cannot be read. [`remedies`](Self::remedies) says what to do about it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// The bytes could not be fetched or decompressed.
    #[error("cannot read {file}: {source}")]
    Io {
        /// The input's name.
        file: String,
        /// The cause.
        source: io::Error,
    },
    /// A compressed file or an archive ends before its content does.
    #[error("{file} is cut short ({source})")]
    CutShort {
        /// The input's name.
        file: String,
        /// The decompressor's error.
        source: io::Error,
    },
    /// An input that has to be copied could not be written to a temporary file.
    #[error("cannot keep a temporary copy of {file}: {source}")]
    Temporary {
        /// The input's name.
        file: String,
        /// The cause.
        source: io::Error,
    },
    /// A file was written to or replaced after its [`Source`](crate::Source) was made.
    #[error("{file} changed while it was being read")]
    Changed {
        /// The input's name.
        file: String,
    },
    /// The input as a whole is not what its format requires.
    #[error("{file}: {message}")]
    Format {
        /// The input's name.
        file: String,
        /// The fault.
        message: String,
    },
    /// The Parquet or Arrow decoder has failed.
    #[error("{file}: {context} ({source})")]
    Decode {
        /// The input's name.
        file: String,
        /// What could not be done.
        context: &'static str,
        /// The decoder's error.
        source: Box<dyn Error + Send + Sync>,
    },
    /// The input cannot be read without a guess, which a setting would spare.
    #[error("{file}: {message}")]
    Ambiguous {
        /// The input's name.
        file: String,
        /// What is in doubt.
        message: String,
        /// The ways to read it.
        remedies: Vec<Remedy>,
    },
    /// One record is malformed or does not fit its columns' types.
    #[error("{position}: {fault}")]
    Record {
        /// Where the record starts.
        position: Position,
        /// What is wrong with it.
        fault: Box<Fault>,
    },
    /// No record ends within [`MAX_RECORD_BYTES`].
    #[error(
        "{0}: the record is longer than {limit} MiB; check for an unclosed quote or bracket",
        limit = MAX_RECORD_BYTES >> 20
    )]
    RecordTooLong(Position),
    /// The input has more than [`MAX_COLUMNS`] columns, most of them in this object if it is known.
    #[error("the input has more than {MAX_COLUMNS} columns{}", widest_object(.0.as_deref()))]
    TooManyColumns(Option<String>),
    /// A setting is not valid.
    #[error(transparent)]
    Option(#[from] OptionError),
    /// A value needs a wider schema than the scan started with. Call
    /// [`Scan::settle`](crate::Scan::settle), then scan again.
    #[error("a later record needs a wider schema")]
    Widened,
}

/// A setting that is not valid, with its text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum OptionError {
    #[error("{0:?} is not a format; use csv, tsv, json, ndjson, parquet or arrow")]
    Format(String),
    #[error(
        "{0:?} is not a type; use string, json, boolean, tinyint, smallint, int, bigint, float, \
         double, decimal(P,S), date, timestamp or timestamp_ntz, which take _ns for nanoseconds, \
         or array<T> or map<string,T>"
    )]
    Type(String),
    #[error("the pattern {pattern:?} {problem}")]
    DateFormat { pattern: String, problem: String },
    #[error("{0:?} is not an encoding; try windows-1252 or utf-16le")]
    Encoding(String),
    #[error("the separator must be an ASCII character other than a quote")]
    Delimiter,
    #[error("{0:?} is not a way to read numbers or dates")]
    Reading(String),
    #[error(
        "the JSON Schema is not usable{}: {problem}",
        if column.is_empty() { String::new() } else { format!(" at {column:?}") }
    )]
    JsonSchema { column: String, problem: String },
}

impl ReadError {
    /// What can be done about it, the most harmless first.
    pub fn remedies(&self) -> Vec<Remedy> {
        match self {
            Self::Temporary { .. } => vec![Remedy::TemporaryDirectory],
            Self::Changed { .. } => {
                vec![Remedy::ChangeInput("load it when it is complete, or load a copy")]
            }
            Self::CutShort { .. } => vec![Remedy::ChangeInput("export or download it again")],
            Self::Ambiguous { remedies, .. } => remedies.clone(),
            Self::Record { fault, .. } => fault.remedies(),
            Self::TooManyColumns(Some(column)) => {
                ["json", "map<string,string>"].map(|to| Remedy::read_as(column, to)).into()
            }
            Self::TooManyColumns(None) => {
                vec![Remedy::ChangeInput("nest the keys that vary under one field")]
            }
            _ => Vec::new(),
        }
    }

    pub(crate) fn io(file: &str, source: io::Error) -> Self {
        let file = file.to_owned();
        match source.kind() {
            io::ErrorKind::UnexpectedEof => Self::CutShort { file, source },
            _ => Self::Io { file, source },
        }
    }

    pub(crate) fn format(file: &str, message: impl fmt::Display) -> Self {
        Self::Format { file: file.to_owned(), message: message.to_string() }
    }

    pub(crate) fn decode(
        file: &str,
        context: &'static str,
        source: impl Into<Box<dyn Error + Send + Sync>>,
    ) -> Self {
        Self::Decode { file: file.to_owned(), context, source: source.into() }
    }

    pub(crate) fn ambiguous(
        file: &str,
        message: impl fmt::Display,
        remedies: impl Into<Vec<Remedy>>,
    ) -> Self {
        let (file, message) = (file.to_owned(), message.to_string());
        Self::Ambiguous { file, message, remedies: remedies.into() }
    }
}

fn widest_object(column: Option<&str>) -> String {
    column.map_or(String::new(), |column| format!(", since {column:?} has ever more keys"))
}
