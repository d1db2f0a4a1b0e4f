//! Carries finished files from the encoding threads to storage.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use futures::executor::block_on;
use futures::{FutureExt, StreamExt, stream};
use lakeql_storage::{Content, StorageError, StorageOperations};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};

use super::Limits;
use crate::PipelineError;

/// The encoding threads' end. It blocks them while too much is on its way.
pub(crate) struct Uploader {
    directory: String,
    count: AtomicUsize,
    files: mpsc::UnboundedSender<(String, Body)>,
    room: Room,
    /// Fewer than the files stored at once. Otherwise streams that wait for room could keep out the
    /// very files that hold it.
    stream_places: Arc<Semaphore>,
}

/// The runtime's end.
pub(crate) struct Uploads {
    files: mpsc::UnboundedReceiver<(String, Body)>,
    at_once: usize,
}

/// The bytes that may be on their way.
#[derive(Clone)]
struct Room {
    free: Arc<Semaphore>,
    bytes: usize,
}

/// Bytes, and the room that they take.
type Parcel = (Bytes, OwnedSemaphorePermit);

enum Body {
    Whole(Parcel),
    /// `None` marks the end, so that a writer that fails leaves no short file.
    Stream(mpsc::UnboundedReceiver<Option<Parcel>>, OwnedSemaphorePermit),
}

pub(crate) fn channel(directory: String, limits: &Limits) -> (Uploader, Uploads) {
    let (sender, files) = mpsc::unbounded_channel();
    let bytes = limits.upload_bytes();
    let room = Room { free: Arc::new(Semaphore::new(bytes)), bytes };
    let stream_places = Arc::new(Semaphore::new(limits.open_files - 1));
    (
        Uploader { directory, count: AtomicUsize::new(0), files: sender, room, stream_places },
        Uploads { files, at_once: limits.open_files },
    )
}

/// The other end is gone only if it has failed or been stopped, which it reports itself.
fn stopped<E>(_: E) -> PipelineError {
    PipelineError::Cancelled
}

impl Room {
    fn admit(&self, bytes: Bytes) -> Result<Parcel, PipelineError> {
        let room = self.free.clone().acquire_many_owned(bytes.len().min(self.bytes) as u32);
        Ok((bytes, block_on(room).map_err(stopped)?))
    }
}

impl Uploader {
    /// Returns the file's path. No reader takes it for data, since it lacks `.parquet`.
    fn send(&self, body: Body) -> Result<String, PipelineError> {
        let path = format!("{}/{}", self.directory, self.count.fetch_add(1, Relaxed));
        self.files.send((path.clone(), body)).map_err(stopped)?;
        Ok(path)
    }

    pub(super) fn send_whole(&self, bytes: Bytes) -> Result<String, PipelineError> {
        self.send(Body::Whole(self.room.admit(bytes)?))
    }

    pub(super) fn open_stream(&self) -> Result<Upload, PipelineError> {
        let (parts, receiver) = mpsc::unbounded_channel();
        let place = block_on(self.stream_places.clone().acquire_owned()).map_err(stopped)?;
        Ok(Upload {
            path: self.send(Body::Stream(receiver, place))?,
            parts,
            room: self.room.clone(),
        })
    }

    pub(super) fn has_failed(&self) -> bool {
        self.files.is_closed()
    }
}

/// A file that is sent in parts. Unless it is finished, it is given up.
pub(super) struct Upload {
    path: String,
    parts: mpsc::UnboundedSender<Option<Parcel>>,
    room: Room,
}

impl Upload {
    pub(super) fn send(&self, part: Bytes) -> Result<(), PipelineError> {
        self.parts.send(Some(self.room.admit(part)?)).map_err(stopped)
    }

    /// Returns the file's path.
    pub(super) fn finish(self) -> Result<String, PipelineError> {
        self.parts.send(None).map(|()| self.path).map_err(stopped)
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
        let (failure, stop) = (OnceLock::new(), stop.shared());
        let files = stream::poll_fn(|context| {
            if failure.get().is_some() {
                self.files.close();
            }
            self.files.poll_recv(context)
        });
        let store = |(path, body): (String, Body)| {
            let (failure, stop) = (&failure, stop.clone());
            async move {
                if failure.get().is_none()
                    && let Err(error) = store(storage, &path, body, stop).await
                {
                    _ = failure.set(error);
                }
            }
        };
        files.take_until(stop.clone()).for_each_concurrent(self.at_once, store).await;
        failure.into_inner().map_or(Ok(()), Err)
    }
}

async fn store(
    storage: Option<&dyn StorageOperations>,
    path: &str,
    body: Body,
    stop: impl Future<Output = ()> + Send + 'static,
) -> Result<(), StorageError> {
    let (mut parts, _place) = match (body, storage) {
        (Body::Whole((bytes, _room)), Some(storage)) => {
            return storage.stage(path, None, bytes.into()).await.map(drop);
        }
        (Body::Whole(..), None) => return Ok(()),
        (Body::Stream(parts, place), _) => (parts, place),
    };
    // A stream without its end mark is given up. Its writer has a reason of its own to report.
    let (given_up, mut was_given_up) = oneshot::channel();
    let give_up = async {
        _ = given_up.send(());
        Some(Err(io::Error::other("its writer stopped")))
    };
    let marked = stream::poll_fn(move |context| parts.poll_recv(context))
        .take_until(stop)
        .map(|parcel| parcel.map(|(part, _room)| Ok(part)));
    let parts = marked
        .chain(give_up.into_stream())
        .scan((), |(), part| std::future::ready(part))
        .fuse()
        .boxed();
    let stored = match storage {
        Some(storage) => storage
            .stage(path, None, Content::Stream { pieces: parts, buffer_bytes: 24 << 20 })
            .await
            .map(drop),
        None => return parts.for_each(|_| async {}).map(Ok).await,
    };
    if was_given_up.try_recv().is_ok() { Ok(()) } else { stored }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use lakeql_storage::ObjectStorage;

    use super::*;
    use crate::FileOptions;

    #[tokio::test]
    async fn more_streams_than_can_be_stored_at_once_all_arrive() {
        const WRITERS: usize = 16;
        let limits = Limits::new(&FileOptions::default(), true);
        let (mut uploader, uploads) = channel("staging".into(), &limits);
        uploader.room = Room { free: Arc::new(Semaphore::new(4)), bytes: 4 };
        std::thread::spawn(move || {
            let open = || uploader.open_stream().unwrap();
            let waiting: Vec<_> = (0..limits.streams).map(|_| open()).collect();
            let send_file = || {
                let upload = open();
                // Lets the other writers open theirs.
                std::thread::sleep(Duration::from_millis(20));
                (0..3).for_each(|_| upload.send("rows".into()).unwrap());
                upload.finish().unwrap();
            };
            std::thread::scope(|scope| (0..WRITERS).for_each(|_| _ = scope.spawn(send_file)));
            waiting.into_iter().for_each(|upload| _ = upload.finish().unwrap());
        });

        let storage = ObjectStorage::memory();
        let stored = uploads.run(Some(&storage), std::future::pending());
        tokio::time::timeout(Duration::from_secs(30), stored).await.unwrap().unwrap();
        assert_eq!(storage.list("staging").await.unwrap().len(), limits.streams + WRITERS);
    }
}
