//! Reads one version of a file on disk.
//!
//! Even growth is refused. A file that grows may be a download or an export that is not finished,
//! and its first part would pass for the whole.

use std::fs::{File, Metadata};
use std::io;
use std::path::Path;
use std::time::SystemTime;

use super::failure::{Cause, Failure};

/// What differs once a file is written to or replaced.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Version {
    pub(super) size: u64,
    modified: Option<SystemTime>,
    inode: u64,
}

impl Version {
    pub(super) fn of(file: &Metadata) -> Self {
        #[cfg(unix)]
        let inode = std::os::unix::fs::MetadataExt::ino(file);
        #[cfg(not(unix))]
        let inode = 0;
        Self { size: file.len(), modified: file.modified().ok(), inode }
    }
}

/// An open file that threads can share, since it has no position.
pub(crate) struct LocalFile {
    file: File,
    pub(super) version: Version,
    failure: Failure,
}

impl LocalFile {
    pub(super) fn open(path: &Path, seen: Option<Version>, failure: &Failure) -> io::Result<Self> {
        let file = Self::new(File::open(path)?, failure)?;
        match seen {
            Some(seen) if seen != file.version => Err(failure.keep(Cause::Changed)),
            _ => Ok(file),
        }
    }

    pub(super) fn new(file: File, failure: &Failure) -> io::Result<Self> {
        Ok(Self { version: Version::of(&file.metadata()?), file, failure: failure.clone() })
    }

    /// The check follows the read, so no byte of a later version is ever returned.
    pub(super) fn read_at(&self, position: u64, buffer: &mut [u8]) -> io::Result<usize> {
        #[cfg(unix)]
        let count = std::os::unix::fs::FileExt::read_at(&self.file, buffer, position)?;
        #[cfg(windows)]
        let count = std::os::windows::fs::FileExt::seek_read(&self.file, buffer, position)?;
        match Version::of(&self.file.metadata()?) == self.version {
            true => Ok(count),
            false => Err(self.failure.keep(Cause::Changed)),
        }
    }
}

/// Opened by its first read, since opening waits for a writer.
pub(super) struct Pipe {
    pub(super) path: std::path::PathBuf,
    pub(super) file: Option<File>,
}

impl io::Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match &mut self.file {
            Some(file) => file.read(buffer),
            None => self.file.insert(File::open(&self.path)?).read(buffer),
        }
    }
}
