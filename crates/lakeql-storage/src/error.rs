use std::error::Error;
use std::{fmt, io};

use crate::path::{self, Changed};

type Cause = Box<dyn Error + Send + Sync>;

/// A failed storage call. Its message has the operation, the path and the cause, and no secret.
///
/// Its [`source`](Error::source) is the cause, which is an [`io::Error`] for failed I/O.
#[derive(Debug)]
pub struct StorageError {
    kind: Kind,
    had_no_effect: bool,
    operation: &'static str,
    path: String,
    cause: Cause,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Kind {
    NotFound,
    Changed,
    Transient,
    Config,
    Other,
}

impl Kind {
    fn of(error: &io::Error) -> Self {
        use io::ErrorKind::*;
        match error.kind() {
            NotFound => Self::NotFound,
            TimedOut | Interrupted | ResourceBusy | WouldBlock | NotConnected
            | ConnectionRefused | ConnectionReset | ConnectionAborted | NetworkDown
            | NetworkUnreachable | HostUnreachable => Self::Transient,
            _ if error.get_ref().is_some_and(|inner| inner.is::<Changed>()) => Self::Changed,
            _ => Self::Other,
        }
    }
}

impl StorageError {
    /// An error for another implementation of [`StorageOperations`](crate::StorageOperations) to
    /// return. If `source` is an [`io::Error`], its kind decides whether this
    /// [is "not found"](Self::is_not_found) or [transient](Self::is_transient).
    pub fn other(
        operation: &'static str,
        path: &str,
        source: impl Into<Box<dyn Error + Send + Sync>>,
    ) -> Self {
        let cause = source.into();
        let kind = cause.downcast_ref().map_or(Kind::Other, Kind::of);
        Self { kind, had_no_effect: false, operation, path: path.to_owned(), cause }
    }

    /// The error for a read of a file that [has changed](Self::is_changed).
    pub fn changed(path: &str) -> Self {
        Self::other("read", path, io::Error::other(Changed))
    }

    /// Marks the error as that of a call which [had no effect](Self::had_no_effect).
    pub fn without_effect(self) -> Self {
        Self { had_no_effect: true, ..self }
    }

    pub(crate) fn config(location: &str, problem: impl Into<Cause>) -> Self {
        Self { kind: Kind::Config, ..Self::other("open", location, problem) }.without_effect()
    }

    /// An error about `path` in the store whose root is `url`.
    pub(crate) fn at(operation: &'static str, url: &str, path: &str, cause: io::Error) -> Self {
        let root = url.strip_prefix("file://").unwrap_or(url);
        Self::other(operation, &path::join(root, path), cause)
    }

    pub(crate) fn during(self, operation: &'static str) -> Self {
        Self { operation, ..self }
    }

    /// Whether a file that the call needs is absent.
    pub fn is_not_found(&self) -> bool {
        self.kind == Kind::NotFound
    }

    /// Whether a file was written to after it was listed, so that it cannot be read as it was.
    pub fn is_changed(&self) -> bool {
        self.kind == Kind::Changed
    }

    /// Whether the same call may succeed later: the store was unreachable, slow, throttling or
    /// failing. The clouds' clients have already retried it several times.
    pub fn is_transient(&self) -> bool {
        self.kind == Kind::Transient
    }

    /// Whether the location, the settings or the credentials are unusable, so that nothing was tried.
    pub fn is_config(&self) -> bool {
        self.kind == Kind::Config
    }

    /// Whether it is certain that a failed [`create`](crate::StorageOperations::create) did not
    /// create its file, as on a full disk. Otherwise, only reading the file back can tell.
    pub fn had_no_effect(&self) -> bool {
        self.had_no_effect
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
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&*self.cause)
    }
}
