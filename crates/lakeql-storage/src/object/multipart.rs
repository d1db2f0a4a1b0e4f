//! Uploads of unknown length, in bounded memory.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use futures::future::BoxFuture;
use futures::stream::{BoxStream, Fuse};
use futures::{FutureExt, StreamExt, TryStreamExt};
use object_store::path::Path as Key;
use object_store::{ObjectStore, ObjectStoreExt, PutPayload};
use tokio::runtime::Handle;
use tokio::sync::Mutex;
use tokio::task::JoinSet;

use super::failure::Failure;
use crate::file::Content;

const PART_BYTES: usize = 8 << 20;
const MAX_PARTS_IN_FLIGHT: usize = 16;

type Request<T> = BoxFuture<'static, object_store::Result<T>>;

/// Writes a new object, with one plain put if it fits in a part.
pub(super) async fn upload(
    store: &dyn ObjectStore,
    key: &Key,
    mut parts: Parts,
) -> Result<(), Failure> {
    if !parts.has_more().await? {
        store.put(key, parts.first).await?;
        return Ok(());
    }
    let upload = Arc::new(Mutex::new(store.put_multipart(key).await?));
    let work = async {
        let (mut upload, mut size) = (upload.lock().await, 0);
        let put_part = |_, part: PutPayload| {
            size += part.content_length() as u64;
            upload.put_part(part)
        };
        parts.send(put_part).await?;
        let Err(error) = upload.complete().await else { return Ok(()) };
        // If the reply to a completion is lost, its retry is told that there is no such upload.
        let is_complete = store.head(key).await.is_ok_and(|object| object.size == size);
        if is_complete { Ok(()) } else { Err(error.into()) }
    };
    let upload = Arc::clone(&upload);
    Abort::new(async move { upload.lock().await.abort().await }).unless_done(work).await
}

/// Content that is cut into equal parts, without copying.
pub(super) struct Parts {
    first: PutPayload,
    /// What is left of the piece that the last part ended in.
    rest: Bytes,
    pieces: Fuse<BoxStream<'static, io::Result<Bytes>>>,
    max_in_flight: usize,
}

impl Parts {
    /// Waits for the first part, whose size decides how the file is sent.
    pub(super) async fn start(content: Content) -> io::Result<Self> {
        let max_in_flight = match content {
            Content::Whole(_) => MAX_PARTS_IN_FLIGHT,
            // Leave room in the buffer for the part that is being filled.
            Content::Stream { buffer_bytes, .. } => {
                (buffer_bytes / PART_BYTES).saturating_sub(1).clamp(1, MAX_PARTS_IN_FLIGHT)
            }
        };
        let pieces = content.into_pieces().fuse();
        let mut parts =
            Self { first: PutPayload::new(), rest: Bytes::new(), pieces, max_in_flight };
        parts.first = parts.next().await?;
        Ok(parts)
    }

    pub(super) fn first_bytes(&self) -> usize {
        self.first.content_length()
    }

    /// Gives each part and its index to `put`, and returns the replies in the order of the parts.
    pub(super) async fn send<T: Send + 'static>(
        mut self,
        mut put: impl FnMut(usize, PutPayload) -> Request<T>,
    ) -> Result<Vec<T>, Failure> {
        let (mut in_flight, mut replies) = (JoinSet::new(), Vec::new());
        let mut part = std::mem::take(&mut self.first);
        for index in 0.. {
            in_flight.spawn(put(index, part).map(move |reply| reply.map(|reply| (index, reply))));
            part = self.next().await?;
            let is_last = part.content_length() == 0;
            while in_flight.len() >= if is_last { 1 } else { self.max_in_flight }
                && let Some(reply) = in_flight.join_next().await
            {
                replies.push(reply.map_err(io::Error::other)??);
            }
            if is_last {
                break;
            }
        }
        replies.sort_unstable_by_key(|(index, _)| *index);
        Ok(replies.into_iter().map(|(_, reply)| reply).collect())
    }

    async fn has_more(&mut self) -> io::Result<bool> {
        while self.rest.is_empty() {
            let Some(piece) = self.pieces.try_next().await? else { return Ok(false) };
            self.rest = piece;
        }
        Ok(true)
    }

    /// The next part, which is empty at the end.
    async fn next(&mut self) -> io::Result<PutPayload> {
        let mut part = Vec::new();
        let mut room = PART_BYTES;
        while room > 0 && self.has_more().await? {
            let piece = self.rest.split_to(room.min(self.rest.len()));
            room -= piece.len();
            part.push(piece);
        }
        Ok(part.into_iter().collect())
    }
}

/// The request that aborts an upload. S3 and GCS keep, and bill for, the parts of an upload that is
/// neither completed nor aborted.
pub(super) struct Abort(Option<Request<()>>);

impl Abort {
    pub(super) fn new(
        request: impl Future<Output = object_store::Result<()>> + Send + 'static,
    ) -> Self {
        Self(Some(request.boxed()))
    }

    /// Runs `work`, and aborts the upload if it fails or is dropped.
    pub(super) async fn unless_done<T>(
        mut self,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let outcome = work.await;
        if let (Some(request), Err(_)) = (self.0.take(), &outcome) {
            // Awaited, since the process may be about to exit. The first error is the one to report.
            let _ = request.await;
        }
        outcome
    }
}

impl Drop for Abort {
    fn drop(&mut self) {
        if let (Some(request), Ok(runtime)) = (self.0.take(), Handle::try_current()) {
            runtime.spawn(request);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn all_parts_but_the_last_are_equal() {
        let sizes = [1, 0, 2 * PART_BYTES, 5, PART_BYTES];
        let pieces = futures::stream::iter(sizes).map(|size| Ok(vec![0; size].into()));
        let content = Content::Stream { pieces: pieces.boxed(), buffer_bytes: 0 };
        let measure = |_, part: PutPayload| async move { Ok(part.content_length()) }.boxed();
        let lengths = Parts::start(content).await.unwrap().send(measure).await.unwrap();
        assert_eq!(lengths, [PART_BYTES, PART_BYTES, PART_BYTES, 6]);
    }
}
