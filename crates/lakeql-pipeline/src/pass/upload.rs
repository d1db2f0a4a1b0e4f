//! Carries finished files from the encoding threads to storage.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use futures::executor::block_on;
use futures::{FutureExt, StreamExt, stream};
use lakeql_storage::Content;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};

use super::limits::Limits;
use crate::error::PipelineError;

/// The encoding threads' end. It blocks them while too much is on its way, if they may wait.
pub(crate) struct Uploader {
    count: AtomicUsize,
    files: mpsc::UnboundedSender<(Slot, Body)>,
    room: Room,
    /// Fewer than the files stored at once. Otherwise streams that wait for room could keep out the
    /// very files that hold it.
    stream_places: Arc<Semaphore>,
}

/// The runtime's end.
pub(crate) struct Uploads {
    files: mpsc::UnboundedReceiver<(Slot, Body)>,
    limits: Limits,
}

/// Which of a pass's files this is.
#[derive(Clone, Debug)]
pub(crate) struct Slot {
    /// From 0, in the order in which they are started.
    pub(crate) index: usize,
    /// Its final name, if that is known.
    pub(crate) path: Option<String>,
}

/// The bytes that may be on their way.
#[derive(Clone)]
struct Room {
    free: Arc<Semaphore>,
    bytes: usize,
    may_wait: bool,
}

/// Bytes, and the room that they take.
type Parcel = (Bytes, OwnedSemaphorePermit);

enum Body {
    Whole(Parcel),
    /// `None` marks the end, so that a writer that fails leaves no short file.
    Stream(mpsc::UnboundedReceiver<Option<Parcel>>, OwnedSemaphorePermit),
}

/// A pass may not wait if its files are stored only after it has ended.
pub(crate) fn channel(limits: Limits, may_wait: bool) -> (Uploader, Uploads) {
    let (sender, files) = mpsc::unbounded_channel();
    let bytes = limits.upload_bytes;
    let room = Room { free: Arc::new(Semaphore::new(bytes)), bytes, may_wait };
    let stream_places = Arc::new(Semaphore::new(limits.open_files - 1));
    (
        Uploader { count: AtomicUsize::new(0), files: sender, room, stream_places },
        Uploads { files, limits },
    )
}

/// The other end is gone only if it has failed or been stopped, which it reports itself.
fn stopped<E>(_: E) -> PipelineError {
    PipelineError::Cancelled
}

impl Room {
    fn admit(&self, bytes: Bytes) -> Result<Parcel, PipelineError> {
        let room = self.acquire(&self.free, bytes.len().min(self.bytes))?;
        Ok((bytes, room))
    }

    fn acquire(
        &self,
        permits: &Arc<Semaphore>,
        count: usize,
    ) -> Result<OwnedSemaphorePermit, PipelineError> {
        if self.may_wait {
            return block_on(permits.clone().acquire_many_owned(count as u32)).map_err(stopped);
        }
        let acquired = permits.clone().try_acquire_many_owned(count as u32);
        acquired.inspect_err(|_| self.free.close()).map_err(stopped)
    }
}

impl Uploader {
    fn send(&self, path: Option<String>, body: Body) -> Result<Slot, PipelineError> {
        let slot = Slot { index: self.count.fetch_add(1, Relaxed), path };
        self.files.send((slot.clone(), body)).map(|()| slot).map_err(stopped)
    }

    pub(super) fn send_whole(
        &self,
        path: Option<String>,
        bytes: Bytes,
    ) -> Result<Slot, PipelineError> {
        self.send(path, Body::Whole(self.room.admit(bytes)?))
    }

    pub(super) fn open_stream(&self, path: Option<String>) -> Result<Upload, PipelineError> {
        let (parts, receiver) = mpsc::unbounded_channel();
        let place = self.room.acquire(&self.stream_places, 1)?;
        Ok(Upload {
            slot: self.send(path, Body::Stream(receiver, place))?,
            parts,
            room: self.room.clone(),
        })
    }

    /// Whether it has been given a file.
    pub(crate) fn has_started(&self) -> bool {
        self.count.load(Relaxed) > 0
    }

    /// Whether it has refused a file that it would have had to wait with.
    pub(super) fn has_overflowed(&self) -> bool {
        self.room.free.is_closed()
    }

    pub(super) fn has_failed(&self) -> bool {
        self.files.is_closed()
    }
}

/// A file that is sent in parts. Unless it is finished, it is given up.
pub(super) struct Upload {
    slot: Slot,
    parts: mpsc::UnboundedSender<Option<Parcel>>,
    room: Room,
}

impl Upload {
    pub(super) fn send(&self, part: Bytes) -> Result<(), PipelineError> {
        self.parts.send(Some(self.room.admit(part)?)).map_err(stopped)
    }

    pub(super) fn finish(self) -> Result<Slot, PipelineError> {
        self.parts.send(None).map(|()| self.slot).map_err(stopped)
    }
}

impl Uploads {
    /// Stores files until the uploader is dropped, one fails or `stop` resolves. It then waits for
    /// those under way, so that none lands after its directory is removed.
    pub(crate) async fn run<F: Future<Output = Result<(), PipelineError>>>(
        mut self,
        store: impl Fn(Slot, Content) -> F,
        stop: impl Future<Output = ()> + Send + 'static,
    ) -> Result<(), PipelineError> {
        let (failure, stop, limits) = (OnceLock::new(), stop.shared(), self.limits);
        let files = stream::poll_fn(|context| {
            if failure.get().is_some() {
                self.files.close();
            }
            self.files.poll_recv(context)
        });
        let turns = &Semaphore::new(Limits::WHOLE_FILES);
        let store_one = |(slot, body): (Slot, Body)| {
            let (failure, stop, store) = (&failure, stop.clone(), &store);
            async move {
                let _turn =
                    if let Body::Whole(_) = body { Some(turns.acquire().await) } else { None };
                if failure.get().is_some() {
                    return;
                }
                let (content, _permit, mut was_given_up) = content_of(body, limits, stop);
                // The writer of a file that is given up has a reason of its own to report.
                if let Err(error) = store(slot, content).await
                    && was_given_up.try_recv().is_err()
                {
                    _ = failure.set(error);
                }
            }
        };
        files.take_until(stop.clone()).for_each_concurrent(limits.open_files, store_one).await;
        failure.into_inner().map_or(Ok(()), Err)
    }
}

/// The content, the room or the place that it holds, and a signal if it ends without its end mark.
fn content_of(
    body: Body,
    limits: Limits,
    stop: impl Future<Output = ()> + Send + 'static,
) -> (Content, OwnedSemaphorePermit, oneshot::Receiver<()>) {
    let (given_up, was_given_up) = oneshot::channel();
    let (mut parts, place) = match body {
        Body::Whole((bytes, room)) => return (bytes.into(), room, was_given_up),
        Body::Stream(parts, place) => (parts, place),
    };
    let give_up = async {
        _ = given_up.send(());
        Some(Err(io::Error::other("its writer stopped")))
    };
    let marked = stream::poll_fn(move |context| parts.poll_recv(context))
        .take_until(stop)
        .map(|parcel| parcel.map(|(part, _room)| Ok(part)));
    let pieces = marked.chain(give_up.into_stream()).scan((), |(), part| std::future::ready(part));
    let buffer_bytes = limits.stream_buffer_bytes();
    (Content::Stream { pieces: pieces.fuse().boxed(), buffer_bytes }, place, was_given_up)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use lakeql_storage::{ObjectStorage, StorageOperations};

    use super::*;
    use crate::config::FileOptions;

    #[tokio::test]
    async fn more_streams_than_can_be_stored_at_once_all_arrive() {
        const WRITERS: usize = 16;
        let mut limits = Limits::new(&FileOptions::default(), true);
        (limits.open_files, limits.streams) = (40, 32);
        let (mut uploader, uploads) = channel(limits, true);
        uploader.room = Room { free: Arc::new(Semaphore::new(4)), bytes: 4, may_wait: true };
        std::thread::spawn(move || {
            let open = || uploader.open_stream(None).unwrap();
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

        let storage = &ObjectStorage::memory();
        let store = |slot: Slot, content| async move {
            storage.stage(&format!("staging/{}", slot.index), None, content).await?;
            Ok(())
        };
        let stored = uploads.run(store, std::future::pending());
        tokio::time::timeout(Duration::from_secs(30), stored).await.unwrap().unwrap();
        assert_eq!(storage.list("staging").await.unwrap().len(), limits.streams + WRITERS);
    }
}
