use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempPath};

use super::lookup::{if_present, parent};
use super::root::Disk;
use crate::error::StorageError;
use crate::file::{Move, Published};
use crate::path;

const DRAFT_PREFIX: &str = ".lakeql-";
const DRAFT_SUFFIX: &str = ".tmp";
/// How often to try removing a directory that someone else is still writing to.
const REMOVE_ATTEMPTS: usize = 4;

pub(super) fn is_draft(name: &str) -> bool {
    name.starts_with(DRAFT_PREFIX) && name.ends_with(DRAFT_SUFFIX)
}

impl Disk {
    /// Writes and syncs a temporary file beside `destination`. Dropping it removes it.
    fn draft(&self, destination: &Path, bytes: &[u8]) -> io::Result<TempPath> {
        let directory = parent(destination);
        let mut names = tempfile::Builder::new();
        names.prefix(DRAFT_PREFIX).suffix(DRAFT_SUFFIX).rand_bytes(12);
        // Opening it here gives it the usual permissions: tempfile's own files are private.
        let open = || names.make_in(directory, |name| File::create_new(name));
        let mut draft = self.open_in(directory, open)?;
        draft.as_file_mut().write_all(bytes)?;
        self.sync.file(draft.as_file())?;
        Ok(draft.into_temp_path())
    }

    /// Starts a staged file under its own name. Dropping it removes it, until it is kept.
    pub(super) fn start(&self, path: &str, bytes: &[u8]) -> io::Result<NamedTempFile> {
        let path = self.resolve(path)?;
        let file = self.open_in(parent(&path), || File::create_new(&path))?;
        let mut file = NamedTempFile::from_parts(file, TempPath::try_from_path(path)?);
        file.as_file_mut().write_all(bytes)?;
        Ok(file)
    }

    /// Syncs a staged file's content now, while other files are still being made. Its name is
    /// synced by [`seal`](Self::seal), once for the whole directory.
    pub(super) fn keep(&self, mut file: NamedTempFile) -> io::Result<()> {
        self.sync.file(file.as_file())?;
        file.disable_cleanup(true);
        Ok(())
    }

    pub(super) fn seal(&self, paths: &[String]) -> Result<(), StorageError> {
        let files = self.resolve_all("sync", paths)?;
        self.sync.additions(parents(&files)).map_err(self.fail("sync", ""))
    }

    fn resolve_all(
        &self,
        operation: &'static str,
        paths: &[String],
    ) -> Result<Vec<PathBuf>, StorageError> {
        paths.iter().map(|path| self.resolve(path).map_err(self.fail(operation, path))).collect()
    }

    /// Calls `open`. If the directory is missing, creates it and calls `open` again.
    fn open_in<T>(&self, directory: &Path, open: impl Fn() -> io::Result<T>) -> io::Result<T> {
        match open() {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                self.sync.create_directory(directory).and_then(|()| open())
            }
            outcome => outcome,
        }
    }

    pub(super) fn upload(&self, path: &str, bytes: &[u8]) -> io::Result<()> {
        let destination = self.resolve(path)?;
        self.draft(&destination, bytes)?.persist(&destination)?;
        self.sync.additions([parent(&destination)])
    }

    pub(super) fn create(&self, path: &str, bytes: &[u8]) -> Result<bool, StorageError> {
        let fail = self.fail("create", path);
        let fail_early = |error| fail(error).without_effect();
        let destination = self.resolve(path).map_err(fail_early)?;
        let draft = self.draft(&destination, bytes).map_err(fail_early)?;
        let created = match draft.persist_noclobber(&destination).map_err(|clash| clash.error) {
            Ok(()) => true,
            Err(error) if error.kind() == ErrorKind::AlreadyExists => false,
            Err(error) if is_full(&error) => return Err(fail_early(error)),
            // A network file system can report an error for a link that it has made.
            Err(error) => return Err(fail(error)),
        };
        // The loser syncs too: it will act on a file that the winner may not have synced yet.
        self.sync.additions([parent(&destination)]).map_err(&fail)?;
        Ok(created)
    }

    /// Only the destinations are synced. After a power cut a file may have both names, and
    /// deleting the sources mends that.
    pub(super) fn publish_all(&self, moves: &[Move]) -> Result<Published, StorageError> {
        for step in moves {
            path::validate_move(step).map_err(self.fail("move", &step.from))?;
        }
        let (mut destinations, mut lost) = (Vec::new(), Vec::new());
        for step in moves {
            let (source, destination) = (self.root.join(&step.from), self.root.join(&step.to));
            match self.rename(&source, &destination) {
                Ok(true) => destinations.push(destination),
                Ok(false) => lost.push(step.clone()),
                Err(error) => return Err(self.fail("move a file to", &step.to)(error)),
            }
        }
        self.sync.additions(parents(&destinations)).map_err(self.fail("sync", ""))?;
        Ok(Published { lost })
    }

    /// Says whether the file is now at `destination`, whoever put it there.
    fn rename(&self, source: &Path, destination: &Path) -> io::Result<bool> {
        let attempt = || match fs::rename(source, destination) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            outcome => outcome.map(|()| true),
        };
        if attempt()? {
            return Ok(true);
        }
        if source.try_exists()? {
            self.sync.create_directory(parent(destination))?;
            if attempt()? {
                return Ok(true);
            }
        }
        Ok(if_present(fs::metadata(destination))?.is_some_and(|found| found.is_file()))
    }

    pub(super) fn delete_all(&self, paths: &[String]) -> Result<(), StorageError> {
        let files = self.resolve_all("delete", paths)?;
        for (path, file) in paths.iter().zip(&files) {
            if_present(fs::remove_file(file)).map_err(self.fail("delete", path))?;
        }
        self.sync.removals(parents(&files)).map_err(self.fail("sync", ""))
    }

    pub(super) fn delete_prefix(&self, prefix: &str) -> io::Result<()> {
        let directory = self.resolve(prefix)?;
        // Staging is empty once it is published, and then one call is enough.
        let mut outcome = fs::remove_dir(&directory).or_else(|_| fs::remove_dir_all(&directory));
        for _ in 1..REMOVE_ATTEMPTS {
            if outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::DirectoryNotEmpty) {
                outcome = fs::remove_dir_all(&directory);
            }
        }
        if_present(outcome)?;
        self.sync.removals([parent(&directory)])
    }
}

fn is_full(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded)
}

fn parents(files: &[PathBuf]) -> impl Iterator<Item = &Path> {
    files.iter().map(|file| parent(file))
}
