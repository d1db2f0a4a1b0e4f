//! Uploads of unknown length, in bounded memory.

use std::io;

use bytes::Bytes;
use futures::stream::{BoxStream, Fuse};
use futures::{StreamExt, TryStreamExt};
use object_store::{MultipartUpload, ObjectStore, ObjectStoreExt, PutPayload};
use tokio::runtime::Handle;
use tokio::task::JoinSet;

use super::{Failure, Key};

const PART_BYTES: usize = 8 << 20;
const PARTS_IN_FLIGHT: usize = 2;

pub(super) async fn upload(
    store: &dyn ObjectStore,
    key: &Key,
    pieces: BoxStream<'static, io::Result<Bytes>>,
) -> Result<(), Failure> {
    let mut parts = Parts { pieces: pieces.fuse(), rest: Bytes::new() };
    let first = parts.next().await?;
    if !parts.has_more().await? {
        store.put(key, first).await?;
        return Ok(());
    }
    let mut guard = AbortOnDrop(None);
    let upload = guard.0.insert(store.put_multipart(key).await?);
    let outcome = send(upload.as_mut(), first, parts).await;
    if outcome.is_err() {
        // Awaited, since the process may be about to exit. The first error is the one to report.
        let _ = upload.abort().await;
    }
    guard.0 = None;
    outcome
}

async fn send(
    upload: &mut dyn MultipartUpload,
    first: PutPayload,
    mut parts: Parts,
) -> Result<(), Failure> {
    let mut in_flight = JoinSet::new();
    in_flight.spawn(upload.put_part(first));
    while parts.has_more().await? {
        let part = parts.next().await?;
        drain(&mut in_flight, PARTS_IN_FLIGHT - 1).await?;
        in_flight.spawn(upload.put_part(part));
    }
    drain(&mut in_flight, 0).await?;
    upload.complete().await?;
    Ok(())
}

async fn drain(tasks: &mut JoinSet<object_store::Result<()>>, keep: usize) -> Result<(), Failure> {
    while tasks.len() > keep
        && let Some(outcome) = tasks.join_next().await
    {
        outcome.map_err(io::Error::other)??;
    }
    Ok(())
}

/// Cuts pieces of any size into equal parts, without copying.
struct Parts {
    pieces: Fuse<BoxStream<'static, io::Result<Bytes>>>,
    rest: Bytes,
}

impl Parts {
    async fn has_more(&mut self) -> io::Result<bool> {
        while self.rest.is_empty() {
            let Some(piece) = self.pieces.try_next().await? else { return Ok(false) };
            self.rest = piece;
        }
        Ok(true)
    }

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

/// S3 and GCS keep, and bill for, the parts of an upload that is neither completed nor aborted.
struct AbortOnDrop(Option<Box<dyn MultipartUpload>>);

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        if let (Some(mut upload), Ok(runtime)) = (self.0.take(), Handle::try_current()) {
            runtime.spawn(async move { upload.abort().await });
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
        let mut parts = Parts { pieces: pieces.boxed().fuse(), rest: Bytes::new() };
        let mut lengths = Vec::new();
        while parts.has_more().await.unwrap() {
            lengths.push(parts.next().await.unwrap().content_length());
        }
        assert_eq!(lengths, [PART_BYTES, PART_BYTES, PART_BYTES, 6]);
    }
}
