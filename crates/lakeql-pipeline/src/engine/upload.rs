//! Carries finished files from the encoding threads to storage.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use bytes::Bytes;
use futures::executor::block_on;
use futures::{FutureExt, StreamExt, stream};
use lakeql_storage::{StorageError, StorageOperations};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};
use tokio::time::timeout;

use super::Limits;
use crate::PipelineError;
use crate::state::files::CONCURRENCY;

const PART_BYTES: usize = 1 << 20;
const QUICK_DISK: Duration = Duration::from_millis(3);

/// The encoding threads' end. It blocks them while too much is on its way.
pub(crate) struct Uploader {
    directory: String,
    count: AtomicUsize,
    files: mpsc::UnboundedSender<(String, Body)>,
    room: Arc<Semaphore>,
    max_bytes: usize,
}

/// The runtime's end.
pub(crate) struct Uploads {
    files: mpsc::UnboundedReceiver<(String, Body)>,
}

enum Body {
    Whole(Bytes, OwnedSemaphorePermit),
    /// `None` marks the end, so that a writer that fails leaves no short file.
    Stream(mpsc::Receiver<Option<Bytes>>),
}

pub(crate) fn channel(directory: String, limits: &Limits) -> (Uploader, Uploads) {
    let (sender, files) = mpsc::unbounded_channel();
    let max_bytes = limits.upload_bytes();
    let room = Arc::new(Semaphore::new(max_bytes));
    (
        Uploader { directory, count: AtomicUsize::new(0), files: sender, room, max_bytes },
        Uploads { files },
    )
}

impl Uploader {
    /// Returns the file's path. No reader takes it for data, since it lacks `.parquet`.
    fn send(&self, body: Body) -> Result<String, PipelineError> {
        let path = format!("{}/{}", self.directory, self.count.fetch_add(1, Relaxed));
        self.files.send((path.clone(), body)).map_err(|_| PipelineError::Cancelled)?;
        Ok(path)
    }

    pub(super) fn send_whole(&self, bytes: Bytes) -> Result<String, PipelineError> {
        let room = self.room.clone().acquire_many_owned(bytes.len().min(self.max_bytes) as u32);
        self.send(Body::Whole(bytes, block_on(room).map_err(|_| PipelineError::Cancelled)?))
    }

    pub(super) fn open_stream(&self) -> Result<(String, StreamWriter), PipelineError> {
        let (parts, receiver) = mpsc::channel(2);
        Ok((
            self.send(Body::Stream(receiver))?,
            StreamWriter { parts, part: Vec::with_capacity(PART_BYTES) },
        ))
    }

    pub(super) fn has_failed(&self) -> bool {
        self.files.is_closed()
    }
}

pub(super) struct StreamWriter {
    parts: mpsc::Sender<Option<Bytes>>,
    part: Vec<u8>,
}

impl StreamWriter {
    fn send_part(&mut self, capacity: usize) -> io::Result<()> {
        let part = std::mem::replace(&mut self.part, Vec::with_capacity(capacity));
        self.parts.blocking_send(Some(part.into())).map_err(io::Error::other)
    }

    pub(super) fn finish(&mut self) -> io::Result<()> {
        self.send_part(0)?;
        self.parts.blocking_send(None).map_err(io::Error::other)
    }
}

impl Write for StreamWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.part.len() == PART_BYTES {
            self.send_part(PART_BYTES)?;
        }
        let count = bytes.len().min(PART_BYTES - self.part.len());
        self.part.extend_from_slice(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Uploads {
    /// Stores files until the uploader is dropped, one fails or `stop` resolves. It then waits for
    /// those under way, so that none lands after its directory is removed. Without a store, as in
    /// a dry run, files are discarded.
    pub(crate) async fn run(
        mut self,
        storage: Option<&dyn StorageOperations>,
        stop: impl Future<Output = ()> + Send + 'static,
    ) -> Result<(), StorageError> {
        let (failure, stop) = (std::sync::OnceLock::new(), stop.shared());
        let files = stream::poll_fn(|context| {
            if failure.get().is_some() {
                self.files.close();
            }
            self.files.poll_recv(context)
        });
        let lane = Semaphore::new(1);
        if storage.is_none_or(|storage| storage.local_path("").is_none()) {
            lane.close();
        }
        let store = |(path, body): (String, Body)| {
            let (failure, lane, stop) = (&failure, &lane, stop.clone());
            async move {
                // Each write to a disk takes a thread, so they go in turn while that keeps up.
                let _turn = timeout(QUICK_DISK, lane.acquire()).await.inspect_err(|_| lane.close());
                if failure.get().is_none()
                    && let Err(error) = store(storage, &path, body, stop).await
                {
                    _ = failure.set(error);
                }
            }
        };
        files.take_until(stop.clone()).for_each_concurrent(CONCURRENCY, store).await;
        failure.into_inner().map_or(Ok(()), Err)
    }
}

async fn store(
    storage: Option<&dyn StorageOperations>,
    path: &str,
    body: Body,
    stop: impl Future<Output = ()> + Send + 'static,
) -> Result<(), StorageError> {
    let mut parts = match (body, storage) {
        (Body::Whole(bytes, _room), Some(storage)) => return storage.upload(path, bytes).await,
        (Body::Whole(..), None) => return Ok(()),
        (Body::Stream(parts), _) => parts,
    };
    // A stream without its end mark is given up. Its writer has a reason of its own to report.
    let (given_up, mut was_given_up) = oneshot::channel();
    let give_up = async {
        _ = given_up.send(());
        Some(Err(io::Error::other("its writer stopped")))
    };
    let marked = stream::poll_fn(move |context| parts.poll_recv(context))
        .take_until(stop)
        .map(|part| part.map(Ok));
    let parts = marked
        .chain(give_up.into_stream())
        .scan((), |(), part| std::future::ready(part))
        .fuse()
        .boxed();
    let stored = match storage {
        Some(storage) => storage.upload_stream(path, parts).await,
        None => return parts.for_each(|_| async {}).map(Ok).await,
    };
    if was_given_up.try_recv().is_ok() { Ok(()) } else { stored }
}
