//! Small helpers for paths and for calls on files that may be absent.

use std::io;
use std::path::{Component, Path, PathBuf};

/// An absolute form with no `.` or `..`, which other programs can take from the URL.
pub(super) fn absolute(path: &Path) -> io::Result<PathBuf> {
    let mut clean = PathBuf::new();
    for component in std::path::absolute(path)?.components() {
        if component == Component::ParentDir {
            if clean.is_symlink() {
                clean = clean.canonicalize()?;
            }
            clean.pop();
        } else {
            clean.push(component);
        }
    }
    Ok(clean)
}

pub(super) fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// Turns "there is no such thing" into `None`. As on an object store, nothing lies below a file,
/// and a directory is not a file.
pub(super) fn if_present<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    use io::ErrorKind::{IsADirectory, NotADirectory, NotFound};
    match outcome {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory | IsADirectory) => Ok(None),
        outcome => outcome.map(Some),
    }
}
