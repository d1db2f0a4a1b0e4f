//! The rules for paths, which every backend shares.

use std::error::Error;
use std::ops::Range;
use std::{fmt, io};

use crate::file::Move;

/// The limit of common file systems, and so of MinIO.
const MAX_NAME_BYTES: usize = 255;

pub(crate) fn invalid(problem: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, problem.into())
}

/// Accepts the path of anything below the root.
pub(crate) fn validate(path: &str) -> io::Result<()> {
    if path.is_empty() {
        Err(invalid("the path must name something below the root"))
    } else if path.split('/').any(|segment| matches!(segment, "" | "." | "..")) {
        Err(invalid("a path segment cannot be empty, `.` or `..`"))
    } else if path.bytes().any(|byte| byte.is_ascii_control()) {
        Err(invalid("a path cannot hold a control character"))
    } else if cfg!(windows) && path.contains(['\\', ':']) {
        Err(invalid("a path cannot hold `\\` or `:` on Windows"))
    } else {
        Ok(())
    }
}

/// Like [`validate`], but accepts the root too.
pub(crate) fn validate_directory(path: &str) -> io::Result<()> {
    if path.is_empty() { Ok(()) } else { validate(path) }
}

pub(crate) fn validate_move(Move { from, to }: &Move) -> io::Result<()> {
    validate(from)?;
    validate(to)?;
    if from == to { Err(invalid("a file cannot be moved onto itself")) } else { Ok(()) }
}

/// What a kind of store can hold as a path.
pub(crate) struct Limits {
    max_path_bytes: usize,
    /// Whether `k=a.` would become `k=a`.
    trims_dots: bool,
}

impl Limits {
    pub(crate) const OBJECT_STORE: Self = Self { max_path_bytes: 1024, trims_dots: false };
    pub(crate) const AZURE: Self = Self { trims_dots: true, ..Self::OBJECT_STORE };
    pub(crate) const DISK: Self = Self {
        max_path_bytes: if cfg!(target_os = "linux") { 4095 } else { 1023 },
        trims_dots: cfg!(windows),
    };

    /// Checks that `path` is valid, and would be stored as it is under `base`.
    pub(crate) fn check(&self, base: &str, path: &str) -> io::Result<()> {
        validate(path)?;
        if self.trims_dots
            && let Some(name) = path.split('/').find(|name| name.ends_with('.'))
        {
            return Err(invalid(format!("this store would drop the trailing dot of {name:?}")));
        }
        let longest = path.split('/').map(str::len).max().unwrap_or(0);
        let total = path.len() + if base.is_empty() { 0 } else { base.len() + 1 };
        check_length("a name in the path", longest, MAX_NAME_BYTES)?;
        check_length("the path", total, self.max_path_bytes)
    }
}

pub(crate) fn is_azure(url: &str) -> bool {
    url.split_once("://").is_some_and(|(scheme, _)| {
        matches!(scheme, "abfss" | "abfs" | "az" | "azure" | "adl" | "wasb" | "wasbs")
    })
}

fn check_length(what: &str, bytes: usize, limit: usize) -> io::Result<()> {
    if bytes <= limit {
        return Ok(());
    }
    Err(invalid(format!("{what} is too long: {bytes} bytes, and the limit is {limit}")))
}

pub(crate) fn join(directory: &str, name: &str) -> String {
    let bare = directory.is_empty() || name.is_empty() || directory.ends_with('/');
    [directory, name].join(if bare { "" } else { "/" })
}

pub(crate) fn out_of_range(range: &Range<u64>) -> io::Error {
    io::Error::new(io::ErrorKind::UnexpectedEof, format!("the file has no bytes {range:?}"))
}

/// The cause of a failed read of a file that is no longer the version that was listed.
#[derive(Debug)]
pub(crate) struct Changed;

impl fmt::Display for Changed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("it changed while it was being read")
    }
}

impl Error for Changed {}

pub(crate) fn lost_move(to: &str) -> io::Error {
    io::Error::new(io::ErrorKind::NotFound, format!("neither it nor its destination {to:?} exists"))
}
