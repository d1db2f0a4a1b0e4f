use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::{fmt, io};

use bytes::Bytes;
use futures::{StreamExt, stream};
use object_store::ObjectStore;
use object_store::memory::InMemory;
use object_store::multipart::MultipartStore;
use object_store::path::Path as Key;

use super::failure::{Failure, if_present};
use crate::error::StorageError;
use crate::path;

/// A prefix in an object store. [`StorageConfig::open`](crate::StorageConfig::open) opens the
/// clouds, and [`ObjectStorage::new`] takes a client that the caller has built.
///
/// Clones share their files.
#[derive(Clone)]
pub struct ObjectStorage {
    pub(super) store: Arc<dyn ObjectStore>,
    pub(super) url: String,
    pub(super) base: String,
    pub(super) copying: Copying,
    /// Present if an upload can be left unfinished, for another process to complete.
    pub(super) uploads: Option<Arc<dyn MultipartStore>>,
    /// The receipts that this process has written, by path, so that it need not read them back.
    pub(super) receipts: Arc<Mutex<HashMap<String, Bytes>>>,
}

/// When a store's copy is complete.
#[derive(Debug, Clone, Copy)]
pub(super) enum Copying {
    /// When the request returns.
    Immediate,
    /// Perhaps later, as on Azure. The destination is empty until then, and if the copy fails.
    Deferred,
}

/// Marks a request that must not be retried.
#[derive(Debug, Clone, Copy)]
pub(crate) struct OneTry;

/// Marks a request that is not retried if the store throttles it, and is then its error.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Throttled;

impl fmt::Display for Throttled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the store throttles writes to this object")
    }
}

impl std::error::Error for Throttled {}

impl ObjectStorage {
    /// A new, empty store in memory.
    pub fn memory() -> Self {
        Self::in_bucket(Arc::new(InMemory::new()), "memory://", "")
    }

    /// A store on any client of the [`object_store`] crate, with that client's credentials, retries
    /// and timeouts. The client must support [`PutMode::Create`](object_store::PutMode::Create).
    ///
    /// `url` is the root as other programs know it, such as `s3://lake/events`. The client is taken
    /// to be that of the whole bucket, so here every key starts with `events/`. The URL of a
    /// store on Azure must have a scheme such as `abfss` or `az`, since its copies are waited for.
    ///
    /// ```
    /// use std::sync::Arc;
    /// use lakeql_storage::object_store::memory::InMemory;
    /// use lakeql_storage::{ObjectStorage, StorageOperations};
    ///
    /// let storage = ObjectStorage::new(Arc::new(InMemory::new()), "s3://lake/events")?;
    /// assert_eq!(storage.url(), "s3://lake/events");
    /// # Ok::<(), lakeql_storage::StorageError>(())
    /// ```
    pub fn new(store: Arc<dyn ObjectStore>, url: &str) -> Result<Self, StorageError> {
        let refuse = |error| StorageError::config(url, error);
        let no_scheme = || refuse(path::invalid("the root must be a URL like s3://bucket/base"));
        let (scheme, rest) = url.split_once("://").ok_or_else(no_scheme)?;
        let (bucket, base) = rest.split_once('/').unwrap_or((rest, ""));
        let base = base.trim_matches('/');
        path::validate_directory(base).map_err(refuse)?;
        let root = if bucket.is_empty() && !base.is_empty() { "/" } else { bucket };
        Ok(Self::in_bucket(store, &format!("{scheme}://{root}"), base))
    }

    /// Publishes large files by completing an upload, which saves a copy of each. `uploads` is the
    /// same client as the store's, and must be one for S3 or a server like it.
    ///
    /// Every process that writes to the same root then needs this too, since any of them may have
    /// to finish another's move.
    pub fn with_multipart(self, uploads: Arc<dyn MultipartStore>) -> Self {
        Self { uploads: Some(uploads), ..self }
    }

    pub(crate) fn in_bucket(store: Arc<dyn ObjectStore>, bucket: &str, base: &str) -> Self {
        let copying = if path::is_azure(bucket) { Copying::Deferred } else { Copying::Immediate };
        let (url, base) = (path::join(bucket, base), base.to_owned());
        Self { store, url, base, copying, uploads: None, receipts: Arc::default() }
    }

    pub(super) fn key(&self, path: &str) -> io::Result<Key> {
        path::validate(path).and_then(|()| self.directory_key(path))
    }

    pub(super) fn directory_key(&self, directory: &str) -> io::Result<Key> {
        path::validate_directory(directory)?;
        // `Key::from` would escape the path a second time.
        Key::parse(path::join(&self.base, directory)).map_err(io::Error::other)
    }

    pub(super) fn path_of(&self, key: &Key) -> String {
        let key = key.as_ref();
        key.strip_prefix(&self.base).unwrap_or(key).trim_start_matches('/').to_owned()
    }

    /// Awaits `work`, and names the operation and the path if it fails.
    pub(super) async fn run<T>(
        &self,
        operation: &'static str,
        path: &str,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, StorageError> {
        work.await.map_err(|Failure(error)| StorageError::at(operation, &self.url, path, error))
    }

    pub(super) async fn delete_keys(&self, keys: Vec<Key>) -> Result<(), Failure> {
        let mut outcomes = self.store.delete_stream(stream::iter(keys).map(Ok).boxed());
        while let Some(outcome) = outcomes.next().await {
            if_present(outcome)?;
        }
        Ok(())
    }
}

// The client's own `Debug` prints its configuration.
impl fmt::Debug for ObjectStorage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ObjectStorage").field(&self.url).finish()
    }
}
