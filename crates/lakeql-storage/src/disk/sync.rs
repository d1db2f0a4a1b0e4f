//! Makes changes durable, with as few syncs as that takes.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use foldhash::HashSet;

use super::lookup::{if_present, parent};

/// The most syncs of one batch that run at once. Each holds a file descriptor.
const MAX_THREADS: usize = 16;
/// A batch this small is synced on the calling thread. That covers the parent directories of a
/// single file, so an upload holds one file descriptor at a time.
const SMALL_BATCH: usize = 8;
/// A sync that takes this long has waited for a device.
const SLOW_SYNC: Duration = Duration::from_micros(100);
const MAX_REMEMBERED: usize = 256;

#[derive(Debug)]
pub(super) struct Syncer {
    /// The nearest directory above the root that existed at the start. Syncing stops there.
    top: PathBuf,
    /// Directories that are known to be durably reachable from `top`. Merely existing is not
    /// enough: whoever made one may not have synced its parent yet.
    linked: Mutex<HashSet<OsString>>,
    is_slow: AtomicBool,
}

impl Syncer {
    pub(super) fn new(root: &Path) -> Self {
        let top = root.ancestors().skip(1).find(|ancestor| ancestor.exists()).unwrap_or(root);
        Self { top: top.to_owned(), linked: Mutex::default(), is_slow: AtomicBool::default() }
    }

    /// Whether the last file to be synced has waited for a device.
    pub(super) fn is_slow(&self) -> bool {
        self.is_slow.load(Relaxed)
    }

    pub(super) fn file(&self, file: &File) -> io::Result<()> {
        let start = Instant::now();
        file.sync_all()?;
        self.is_slow.store(start.elapsed() > SLOW_SYNC, Relaxed);
        Ok(())
    }

    /// Creates a directory and its missing ancestors, for [`Self::additions`] to sync later.
    pub(super) fn create_directory(&self, directory: &Path) -> io::Result<()> {
        self.linked().remove(directory.as_os_str());
        let create = || match fs::create_dir(directory) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
            outcome => outcome,
        };
        match (create(), directory.parent()) {
            (Err(error), Some(above)) if error.kind() == ErrorKind::NotFound => {
                self.create_directory(above).and_then(|()| create())
            }
            (outcome, _) => outcome,
        }
    }

    /// Syncs directories that have gained files, and the ancestors that lead to them.
    pub(super) fn additions<'a>(
        &self,
        directories: impl IntoIterator<Item = &'a Path>,
    ) -> io::Result<()> {
        let mut changed = distinct(directories);
        let unlinked = {
            let linked = self.linked();
            let unknown = |own: &&Path| !linked.contains(own.as_os_str()) && *own != self.top;
            distinct(changed.iter().flat_map(|own| Path::new(*own).ancestors().take_while(unknown)))
        };
        changed.extend(unlinked.iter().map(|own| parent(Path::new(*own)).as_os_str()));
        sync_all(&Vec::from_iter(changed.into_iter().map(Path::new)))?;

        let mut linked = self.linked();
        if linked.len() >= MAX_REMEMBERED {
            linked.clear();
        }
        linked.extend(unlinked.into_iter().take(MAX_REMEMBERED).map(OsStr::to_owned));
        Ok(())
    }

    /// Syncs directories that have lost files.
    pub(super) fn removals<'a>(
        &self,
        directories: impl IntoIterator<Item = &'a Path>,
    ) -> io::Result<()> {
        sync_all(&Vec::from_iter(distinct(directories).into_iter().map(Path::new)))
    }

    fn linked(&self) -> MutexGuard<'_, HashSet<OsString>> {
        self.linked.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Text is hashed much faster than a path, which is first split into its components.
fn distinct<'a>(directories: impl IntoIterator<Item = &'a Path>) -> HashSet<&'a OsStr> {
    directories.into_iter().map(Path::as_os_str).collect()
}

/// Starts on this thread, and brings in others only once a sync has proved slow.
fn sync_all(mut directories: &[&Path]) -> io::Result<()> {
    while let [first, rest @ ..] = directories {
        let start = Instant::now();
        sync(first)?;
        if rest.len() > SMALL_BATCH && start.elapsed() > SLOW_SYNC {
            return sync_concurrently(rest);
        }
        directories = rest;
    }
    Ok(())
}

fn sync_concurrently(directories: &[&Path]) -> io::Result<()> {
    let next = AtomicUsize::new(0);
    let work = || {
        std::iter::from_fn(|| directories.get(next.fetch_add(1, Relaxed)))
            .try_for_each(|directory| sync(directory))
    };
    thread::scope(|scope| {
        // A thread that cannot start just leaves its share to the others.
        let others: Vec<_> = (1..MAX_THREADS.min(directories.len() / 2))
            .filter_map(|_| thread::Builder::new().spawn_scoped(scope, work).ok())
            .collect();
        others.into_iter().fold(work(), |outcome, other| {
            outcome.and(other.join().unwrap_or_else(|_| Err(io::Error::other("a sync panicked"))))
        })
    })
}

fn sync(directory: &Path) -> io::Result<()> {
    use ErrorKind::{InvalidInput, PermissionDenied, ReadOnlyFilesystem, Unsupported};
    match if_present(File::open(directory).and_then(|handle| handle.sync_all())) {
        // Windows and some network file systems cannot sync a directory, and an ancestor of the
        // root may be closed to us. There is nothing more to be done in either case.
        Err(error)
            if matches!(
                error.kind(),
                InvalidInput | Unsupported | PermissionDenied | ReadOnlyFilesystem
            ) =>
        {
            Ok(())
        }
        outcome => outcome.map(drop),
    }
}
