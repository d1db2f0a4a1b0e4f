//! The blocking side of a disk store. Its operations are in `read`, `write` and `destinations`.

use std::io;
use std::path::{Path, PathBuf};

use super::lookup::absolute;
use super::sync::Syncer;
use crate::error::StorageError;
use crate::path;

#[derive(Debug)]
pub(super) struct Disk {
    pub(super) root: PathBuf,
    pub(super) url: String,
    pub(super) sync: Syncer,
}

impl Disk {
    pub(super) fn new(given: &Path) -> io::Result<Self> {
        let root = absolute(given)?;
        let text = root.to_str().ok_or_else(|| path::invalid("the path is not UTF-8"))?;
        if root.is_file() {
            return Err(path::invalid("it is a file, not a directory"));
        }
        let segments = text.replace(std::path::MAIN_SEPARATOR, "/");
        let url = format!("file:///{}", segments.trim_start_matches('/'));
        Ok(Self { sync: Syncer::new(&root), root, url })
    }

    pub(super) fn resolve(&self, path: &str) -> io::Result<PathBuf> {
        path::validate(path).map(|()| self.root.join(path))
    }

    /// Like [`resolve`](Self::resolve), but accepts the root too.
    pub(super) fn resolve_directory(&self, path: &str) -> io::Result<PathBuf> {
        if path.is_empty() { Ok(self.root.clone()) } else { self.resolve(path) }
    }

    pub(super) fn fail(
        &self,
        operation: &'static str,
        path: &str,
    ) -> impl Fn(io::Error) -> StorageError {
        move |error| StorageError::at(operation, &self.url, path, error)
    }
}
