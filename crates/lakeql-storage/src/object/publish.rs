//! The first half of a move: puts a file at its destination, and makes sure that it is complete
//! before the source is deleted.

use std::io;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use object_store::ObjectStoreExt;
use object_store::path::Path as Key;

use super::failure::{Failure, if_new, if_present};
use super::multipart::{self, Parts};
use super::pending::is_receipt;
use super::storage::{Copying, ObjectStorage};
use crate::file::{Content, Move};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
/// Pauses double, so this waits for about 25 seconds in all.
const PAUSES: u32 = 8;
/// How long to give a completion that another caller has begun.
const COMPLETION_PAUSE: Duration = Duration::from_secs(1);

impl ObjectStorage {
    /// Says whether the file is now at its destination, whoever put it there.
    pub(super) async fn publish(&self, step: &Move) -> Result<bool, Failure> {
        if is_receipt(&step.from) { self.complete(step).await } else { self.copy(step).await }
    }

    async fn complete(&self, step: &Move) -> Result<bool, Failure> {
        let Err(Failure(error)) = self.complete_pending(step).await else { return Ok(true) };
        // Another caller may have completed the upload, or our own request whose reply was lost.
        let to = self.key(&step.to)?;
        if error.kind() == io::ErrorKind::InvalidInput {
            return Err(error.into());
        } else if self.size(&to).await?.is_some() {
            return Ok(true);
        }
        tokio::time::sleep(COMPLETION_PAUSE).await;
        match self.size(&to).await? {
            None if error.kind() != io::ErrorKind::NotFound => Err(error.into()),
            size => Ok(size.is_some()),
        }
    }

    async fn copy(&self, step: &Move) -> Result<bool, Failure> {
        let (from, to) = (self.key(&step.from)?, self.key(&step.to)?);
        let outcome = match self.copying {
            Copying::Immediate => self.store.copy(&from, &to).await.map_err(Failure::from),
            Copying::Deferred => self.copy_and_wait(&from, &to).await,
        };
        let Err(Failure(error)) = outcome else { return Ok(true) };

        // Another caller may have finished the move, even in the middle of our copy.
        if error.kind() != io::ErrorKind::NotFound && !matches!(self.size(&from).await, Ok(None)) {
            return Err(error.into());
        }
        Ok(self.size(&to).await?.is_some())
    }

    async fn copy_and_wait(&self, from: &Key, to: &Key) -> Result<(), Failure> {
        // Create-only, because a second copy would empty a destination whose source is about to go.
        if_new(self.store.copy_if_not_exists(from, to).await)?;
        for pause in 0..PAUSES {
            if self.store.head(to).await?.size > 0 || self.store.head(from).await?.size == 0 {
                return Ok(());
            }
            tokio::time::sleep(FIRST_PAUSE * (1 << pause)).await;
        }
        // The copy has probably failed, so carry the bytes over from here. If it is still pending,
        // Azure refuses the write, and the source stays for the next try.
        let content = self.store.get(from).await?.into_stream();
        let pieces = content.map_err(|error| Failure::from(error).0).boxed();
        let parts = Parts::start(Content::Stream { pieces, buffer_bytes: 0 }).await?;
        multipart::upload(&*self.store, to, parts).await
    }

    async fn size(&self, key: &Key) -> Result<Option<u64>, Failure> {
        Ok(if_present(self.store.head(key).await)?.map(|object| object.size))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::operations::StorageOperations;

    /// A store in which a copy of `from` to `to` has begun and not ended.
    async fn with_pending_copy() -> (ObjectStorage, [Move; 1]) {
        let storage = ObjectStorage { copying: Copying::Deferred, ..ObjectStorage::memory() };
        storage.upload("from", "rows".into()).await.unwrap();
        storage.upload("to", "".into()).await.unwrap();
        (storage, [Move { from: "from".into(), to: "to".into() }])
    }

    #[tokio::test(start_paused = true)]
    async fn the_source_outlives_a_pending_copy() {
        let (storage, moves) = with_pending_copy().await;
        let server = async {
            tokio::time::sleep(Duration::from_secs(5)).await;
            let content = storage.get("from").await.unwrap().expect("the source went too early");
            storage.upload("to", content).await
        };
        tokio::try_join!(storage.move_all(&moves), server).unwrap();
        assert_eq!(storage.get("from").await.unwrap(), None);
    }

    #[tokio::test(start_paused = true)]
    async fn a_failed_copy_is_made_good() {
        let (storage, moves) = with_pending_copy().await;
        storage.move_all(&moves).await.unwrap();
        assert_eq!(storage.get("to").await.unwrap().unwrap(), "rows");
    }
}
