use std::error::Error;
use std::{fmt, io};

use crate::path;

type Cause = Box<dyn Error + Send + Sync>;

/// A failed storage call. Its message has the operation, the path and the cause, and no secret.
#[derive(Debug)]
pub struct StorageError {
    kind: Kind,
    operation: &'static str,
    path: String,
    cause: Cause,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Kind {
    NotFound,
    Config,
    Other,
}

impl StorageError {
    /// An error for another implementation of [`StorageOperations`](crate::StorageOperations) to
    /// return. It [is "not found"](Self::is_not_found) if `source` is an [`io::Error`] of that kind.
    pub fn other(
        operation: &'static str,
        path: &str,
        source: impl Into<Box<dyn Error + Send + Sync>>,
    ) -> Self {
        let cause = source.into();
        let kind = match cause.downcast_ref::<io::Error>().map(io::Error::kind) {
            Some(io::ErrorKind::NotFound) => Kind::NotFound,
            _ => Kind::Other,
        };
        Self { kind, operation, path: path.to_owned(), cause }
    }

    pub(crate) fn config(location: &str, problem: impl Into<Cause>) -> Self {
        Self { kind: Kind::Config, ..Self::other("open", location, problem) }
    }

    /// An error about `path` in the store whose root is `url`.
    pub(crate) fn at(operation: &'static str, url: &str, path: &str, cause: io::Error) -> Self {
        let root = url.strip_prefix("file://").unwrap_or(url);
        Self::other(operation, &path::join(root, path), cause)
    }

    /// Whether a file that the call needs is absent.
    pub fn is_not_found(&self) -> bool {
        self.kind == Kind::NotFound
    }

    /// Whether the location, the settings or the credentials are unusable, so that nothing was tried.
    pub fn is_config(&self) -> bool {
        self.kind == Kind::Config
    }

    /// What was being done, such as `upload`.
    pub fn operation(&self) -> &'static str {
        self.operation
    }

    /// The file or directory concerned. The built-in stores give its full path or URL.
    pub fn path(&self) -> &str {
        &self.path
    }
}

impl fmt::Display for StorageError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cannot {} {:?}: {}", self.operation, self.path, self.cause)
    }
}

impl Error for StorageError {
    // The cause is in the message already, so the chain goes on from below it.
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.cause.source()
    }
}
