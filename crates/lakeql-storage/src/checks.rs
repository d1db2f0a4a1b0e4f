//! Questions to ask a store before committing to it.

use std::hash::{BuildHasher, RandomState};
use std::io;

use crate::error::StorageError;
use crate::operations::StorageOperations;
use crate::path::{self, Limits};

impl dyn StorageOperations + '_ {
    /// Checks that files could be moved to these paths, and creates nothing.
    ///
    /// It checks the lengths of names and keys. On Azure and Windows it refuses a name that ends in
    /// a dot, which they would trim. On a disk it also looks for a file where a directory is
    /// needed, a directory that cannot be written or that has a file's name, and another file system.
    pub async fn check_destinations(&self, paths: &[String]) -> Result<(), StorageError> {
        self.check_unique_destinations(paths).await?;
        match self.disk() {
            Some(disk) => disk.check_no_directory_at(paths).await,
            None => Ok(()),
        }
    }

    /// The same for names that nothing can have yet, such as UUIDs, which spares a disk a lookup of each.
    pub async fn check_unique_destinations(&self, paths: &[String]) -> Result<(), StorageError> {
        if let Some(disk) = self.disk() {
            return disk.check_directories(paths).await;
        }
        let url = self.url();
        // What follows `scheme://bucket/` counts towards the key.
        let base = url.splitn(4, '/').nth(3).unwrap_or("");
        let limits = if path::is_azure(&url) { Limits::AZURE } else { Limits::OBJECT_STORE };
        paths.iter().try_for_each(|path| {
            limits.check(base, path).map_err(|error| StorageError::at("write", &url, path, error))
        })
    }

    /// Checks that [`create`](StorageOperations::create) leaves an existing file alone. Some
    /// S3-like servers ignore `If-None-Match`, and two writers would then both win.
    ///
    /// It writes a small file in `directory` twice and deletes it, which is three requests in a
    /// row. A disk and memory need no check, and get none.
    pub async fn check_create_only(&self, directory: &str) -> Result<(), StorageError> {
        const OPERATION: &str = "test a create-only write (If-None-Match) of";
        let url = self.url();
        if url.starts_with("file://") || url.starts_with("memory://") {
            return Ok(());
        }
        let probe = path::join(directory, &format!("probe-{:x}", RandomState::new().hash_one(0)));
        self.upload(&probe, "first".into()).await?;
        let replaced = self.create(&probe, "second".into()).await;
        // A probe that is left behind harms nothing, so the answer matters more.
        let _ = self.delete_all(std::slice::from_ref(&probe)).await;
        if replaced.map_err(|error| error.during(OPERATION))? {
            let problem = "the server ignores If-None-Match, so concurrent writers would overwrite \
                           each other; upgrade it, or use one that supports conditional writes";
            return Err(StorageError::at("use", &url, "", io::Error::other(problem)));
        }
        Ok(())
    }
}
