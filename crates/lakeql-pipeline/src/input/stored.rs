//! Makes a stored file readable as a source. An object is fetched by ranges, as they are needed.

use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use foldhash::HashMap;
use futures::executor::block_on;
use lakeql_read::{RangeRead, Source};
use lakeql_storage::{FileInfo, StorageError, StorageOperations};
use lakeql_table::paths::join;
use tokio::runtime::Handle;
use tokio::task::JoinHandle;

use crate::sync::lock;

pub(crate) fn stored_source(storage: &Arc<dyn StorageOperations>, file: FileInfo) -> Source {
    if let Some(path) = storage.disk().and_then(|disk| disk.local_path(&file.path)) {
        return Source::file(path);
    }
    let (name, size) = (join(&storage.url(), &file.path), file.size);
    let object = Object {
        storage: storage.clone(),
        file,
        runtime: Handle::current(),
        ahead: Mutex::default(),
    };
    Source::ranged(name, size, Arc::new(object))
}

type Request = JoinHandle<Result<Bytes, StorageError>>;

/// One version of an object. A read fails if the object has changed since it was listed.
struct Object {
    storage: Arc<dyn StorageOperations>,
    file: FileInfo,
    runtime: Handle,
    /// The requests for ranges that will be read soon.
    ahead: Mutex<HashMap<Range<u64>, Request>>,
}

impl Object {
    fn request(&self, range: Range<u64>) -> Request {
        let (storage, file) = (self.storage.clone(), self.file.clone());
        self.runtime.spawn(async move { storage.get_range(&file, range).await })
    }
}

impl RangeRead for Object {
    fn read(&self, range: Range<u64>) -> io::Result<Bytes> {
        let started = lock(&self.ahead).remove(&range);
        block_on(started.unwrap_or_else(|| self.request(range)))?.map_err(|error| {
            match error.is_changed() {
                true => io::ErrorKind::StaleNetworkFileHandle.into(),
                false => io::Error::other(error),
            }
        })
    }

    fn prefetch(&self, range: Range<u64>) {
        lock(&self.ahead).entry(range.clone()).or_insert_with(|| self.request(range));
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        lock(&self.ahead).values().for_each(JoinHandle::abort);
    }
}
