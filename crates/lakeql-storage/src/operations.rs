use std::fmt::Debug;
use std::ops::Range;

use async_trait::async_trait;
use bytes::Bytes;

use crate::disk::DiskStorage;
use crate::error::StorageError;
use crate::file::{Content, FileInfo, Listing, Move, Published};
use crate::path;

/// A tree of files under one root.
///
/// Paths are relative to the root, separated by `/`, and taken literally: nothing is escaped or
/// decoded. A path with a control character, or an empty, `.` or `..` segment, is an error.
///
/// A call that returns an error, or whose future is dropped, may still have taken effect, unless
/// the error [says otherwise](StorageError::had_no_effect).
#[async_trait]
pub trait StorageOperations: Debug + Send + Sync {
    /// The root, with no trailing slash, secret or percent-encoding: `file:///abs/path`,
    /// `s3://bucket/base`, `abfss://container@account.dfs.core.windows.net/base`,
    /// `gs://bucket/base` or `memory://`.
    fn url(&self) -> String;

    /// Writes a file atomically and durably, replacing any that is there.
    async fn upload(&self, path: &str, bytes: Bytes) -> Result<(), StorageError>;

    /// Like [`upload`](Self::upload), for a file that the caller can do without.
    ///
    /// An object store gets one try and two seconds, so a store that throttles writes to one
    /// object does not hold the caller up.
    async fn upload_once(&self, path: &str, bytes: Bytes) -> Result<(), StorageError> {
        self.upload(path, bytes).await
    }

    /// Writes a file atomically and durably unless it exists, and says whether it did.
    ///
    /// A put that is retried can find its own first attempt and report `false`. So can one that S3
    /// keeps refusing for a conflict, though no file is there. To be sure who won, put something
    /// unique in the content and read it back.
    async fn create(&self, path: &str, bytes: Bytes) -> Result<bool, StorageError>;

    /// Writes a new file that nothing reads yet, and returns the path to use as [`Move::from`].
    ///
    /// The file may be seen half written, and is durable only after [`seal`](Self::seal). A failure
    /// or a dropped future abandons it.
    ///
    /// With no `destination`, or with `path` as the destination, the file is at `path`, and that
    /// is what is returned. A file that needs no move is written under its final name in this way.
    ///
    /// Any other `destination` is a promise: **the file can be moved there and nowhere else**. S3
    /// then takes a large file as an unfinished upload to that name, which the move completes
    /// without a copy. The returned path is beside `path`, and holds a small receipt in place of
    /// the content. Any process can do the move. To give the file up, use
    /// [`delete_prefix`](Self::delete_prefix), which aborts the upload.
    async fn stage(
        &self,
        path: &str,
        destination: Option<&str>,
        content: Content,
    ) -> Result<String, StorageError>;

    /// Makes files durable, given the paths that [`stage`](Self::stage) returned for them.
    async fn seal(&self, files: &[String]) -> Result<(), StorageError> {
        let _ = files;
        Ok(())
    }

    /// Reads a whole file, if it exists.
    async fn get(&self, path: &str) -> Result<Option<Bytes>, StorageError>;

    /// Reads exactly these bytes of the version of a file that a listing or [`head`](Self::head)
    /// described.
    ///
    /// If the file has been written since, the error [is "changed"](StorageError::is_changed). A
    /// range that passes the file's end is an error too.
    async fn get_range(&self, file: &FileInfo, range: Range<u64>) -> Result<Bytes, StorageError>;

    /// Describes a file, if it exists.
    async fn head(&self, path: &str) -> Result<Option<FileInfo>, StorageError>;

    /// Lists every file below a directory, sorted by path. `""` is the root.
    ///
    /// Whole segments match, so `day=1` leaves out `day=10`. An absent directory is empty, and
    /// files that vanish meanwhile are no error.
    async fn list(&self, prefix: &str) -> Result<Vec<FileInfo>, StorageError>;

    /// Like [`list`](Self::list), one level deep.
    ///
    /// `after` is a path from the root, and need not exist. Only paths that sort after it are
    /// listed, and an object store skips the others without sending them. It does read through any
    /// subdirectories that follow, so `after` suits a directory of files.
    async fn list_directory(
        &self,
        directory: &str,
        after: Option<&str>,
    ) -> Result<Listing, StorageError>;

    /// Puts files at their destinations, durably. Their sources may remain, for the caller to
    /// [delete](Self::delete_all) later.
    ///
    /// It can be repeated, also by several callers at once: a move whose source is missing and
    /// whose destination exists is done. If neither exists, the move is reported as lost and the
    /// others go ahead. Each file appears whole, but not all at once.
    ///
    /// On Azure a destination is empty while its copy is pending. S3 copies files of up to 5 GiB.
    async fn publish_all(&self, moves: &[Move]) -> Result<Published, StorageError>;

    /// [Publishes](Self::publish_all) files and then deletes their sources.
    ///
    /// If a file is lost, the error [is "not found"](StorageError::is_not_found).
    async fn move_all(&self, moves: &[Move]) -> Result<(), StorageError> {
        if let Some(Move { from, to }) = self.publish_all(moves).await?.lost.first() {
            return Err(StorageError::at("move", &self.url(), from, path::lost_move(to)));
        }
        self.delete_all(&Vec::from_iter(moves.iter().map(|step| step.from.clone()))).await
    }

    /// Deletes files durably, in one request where the store allows. Absent ones are no error.
    /// Directories stay.
    async fn delete_all(&self, paths: &[String]) -> Result<(), StorageError>;

    /// Deletes a directory and all that it holds, by whole segments, and aborts the unfinished
    /// uploads of files that were [staged](Self::stage) in it. It refuses the root.
    async fn delete_prefix(&self, prefix: &str) -> Result<(), StorageError>;

    /// The store as a disk, if it is one.
    fn disk(&self) -> Option<&DiskStorage> {
        None
    }
}
