use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::root::Disk;
use crate::error::StorageError;

/// A directory on a local or mounted file system.
///
/// An upload is written as `.lakeql-*.tmp` beside its destination and then renamed. Listings leave
/// such names out, and [`delete_prefix`](crate::StorageOperations::delete_prefix) removes any that
/// a killed process left. Symbolic links are followed.
#[derive(Debug, Clone)]
pub struct DiskStorage {
    pub(super) disk: Arc<Disk>,
    /// Whether the caller's thread may do the work.
    blocks: bool,
}

impl DiskStorage {
    /// A store rooted at `path`, which is not created until the first write.
    pub fn new(path: impl AsRef<Path>) -> Result<Self, StorageError> {
        let given = path.as_ref();
        let refuse = |error| StorageError::config(&given.to_string_lossy(), error);
        Ok(Self { disk: Arc::new(Disk::new(given).map_err(refuse)?), blocks: false })
    }

    /// The root directory, as an absolute path.
    pub fn root(&self) -> &Path {
        &self.disk.root
    }

    /// Where a path of the store is on the file system, or `None` if it is not a valid path.
    pub fn local_path(&self, path: &str) -> Option<PathBuf> {
        self.disk.resolve_directory(path).ok()
    }

    /// The same store for a thread that may block, which is quicker.
    ///
    /// Its calls do their work on the calling thread. Only uploads that have to wait for the
    /// device still go to other threads, so that they overlap.
    pub fn blocking(&self) -> Self {
        Self { blocks: true, ..self.clone() }
    }

    pub(crate) async fn check_directories(&self, paths: &[String]) -> Result<(), StorageError> {
        self.run_all("write", paths, Disk::check_directories).await
    }

    pub(crate) async fn check_no_directory_at(&self, paths: &[String]) -> Result<(), StorageError> {
        self.run_all("write", paths, Disk::check_no_directory_at).await
    }

    /// The store to upload with. Working on the caller's thread means one file at a time, so once
    /// syncs have proved slow, uploads go to other threads and overlap.
    pub(super) fn for_uploads(&self) -> Self {
        Self { blocks: self.blocks && !self.disk.sync.is_slow(), ..self.clone() }
    }

    /// Runs work on one path off the runtime.
    pub(super) async fn run<T: Send + 'static>(
        &self,
        operation: &'static str,
        path: &str,
        work: impl FnOnce(&Disk, &str) -> io::Result<T> + Send + 'static,
    ) -> Result<T, StorageError> {
        let path = path.to_owned();
        self.run_batch(operation, move |disk| {
            work(disk, &path).map_err(disk.fail(operation, &path))
        })
        .await
    }

    /// Runs work that names the failing path itself.
    pub(super) async fn run_batch<T: Send + 'static>(
        &self,
        operation: &'static str,
        work: impl FnOnce(&Disk) -> Result<T, StorageError> + Send + 'static,
    ) -> Result<T, StorageError> {
        if self.blocks {
            return work(&self.disk);
        }
        let disk = Arc::clone(&self.disk);
        let outcome = tokio::task::spawn_blocking(move || work(&disk)).await;
        outcome.map_err(io::Error::other).map_err(self.disk.fail(operation, ""))?
    }

    /// Runs work on a list, unless the list is empty.
    pub(super) async fn run_all<Item: Clone + Send + 'static, T: Default + Send + 'static>(
        &self,
        operation: &'static str,
        items: &[Item],
        work: fn(&Disk, &[Item]) -> Result<T, StorageError>,
    ) -> Result<T, StorageError> {
        if items.is_empty() {
            return Ok(T::default());
        }
        if self.blocks {
            return work(&self.disk, items);
        }
        let items = items.to_vec();
        self.run_batch(operation, move |disk| work(disk, &items)).await
    }
}
