//! The requests that each operation of the trait makes.

use std::io;
use std::ops::Range;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use object_store::{ObjectStoreExt, PutMode, PutOptions};

use super::failure::{causes, if_new, if_present};
use super::multipart::{self, Parts};
use super::pending::{self, is_receipt};
use super::storage::{ObjectStorage, OneTry, Throttled};
use crate::error::StorageError;
use crate::file::{Content, FileInfo, Listing, Move, Published};
use crate::operations::StorageOperations;
use crate::path;

/// Copies, completions and aborts carry no content, so many can be in flight.
const CONCURRENT_REQUESTS: usize = 96;
const ONE_TRY_TIMEOUT: Duration = Duration::from_secs(2);

#[async_trait]
impl StorageOperations for ObjectStorage {
    fn url(&self) -> String {
        self.url.clone()
    }

    async fn upload(&self, path: &str, bytes: Bytes) -> Result<(), StorageError> {
        let work = async { Ok(self.store.put(&self.key(path)?, bytes.into()).await?) };
        self.run("upload", path, work).await.map(drop)
    }

    async fn upload_once(&self, path: &str, bytes: Bytes) -> Result<(), StorageError> {
        let work = async {
            let (key, mut options) = (self.key(path)?, PutOptions::default());
            options.extensions.insert(OneTry);
            let put = self.store.put_opts(&key, bytes.into(), options);
            Ok(tokio::time::timeout(ONE_TRY_TIMEOUT, put).await.map_err(io::Error::from)??)
        };
        self.run("upload", path, work).await.map(drop)
    }

    async fn create(&self, path: &str, bytes: Bytes) -> Result<bool, StorageError> {
        let refuse = |error| StorageError::at("create", &self.url, path, error).without_effect();
        let key = self.key(path).map_err(refuse)?;
        let put = |options| self.store.put_opts(&key, bytes.clone().into(), options);
        let work = async {
            let mut options = PutOptions::from(PutMode::Create);
            options.extensions.insert(Throttled);
            Ok(match put(options).await {
                // GCS throttles the losers of a race for one name, and would go on throttling their retries.
                Err(error) if causes(&error).any(|cause| cause.is::<Throttled>()) => {
                    if_present(self.store.head(&key).await)?.is_none()
                        && if_new(put(PutMode::Create.into()).await)?
                }
                outcome => if_new(outcome)?,
            })
        };
        self.run("create", path, work).await
    }

    async fn stage(
        &self,
        path: &str,
        destination: Option<&str>,
        content: Content,
    ) -> Result<String, StorageError> {
        let work = async {
            let key = self.key(path)?;
            let parts = Parts::start(content).await?;
            if let (Some(uploads), Some(destination)) = (&self.uploads, destination)
                && destination != path
                && parts.first_bytes() >= pending::MIN_BYTES
            {
                return self.stage_pending(uploads, path, destination, parts).await;
            }
            multipart::upload(&*self.store, &key, parts).await?;
            Ok(path.to_owned())
        };
        self.run("upload", path, work).await
    }

    async fn get(&self, path: &str) -> Result<Option<Bytes>, StorageError> {
        self.run("read", path, self.read(path)).await
    }

    async fn get_range(&self, file: &FileInfo, range: Range<u64>) -> Result<Bytes, StorageError> {
        self.run("read", &file.path, self.read_version(file, range)).await
    }

    async fn head(&self, path: &str) -> Result<Option<FileInfo>, StorageError> {
        let work = async { Ok(if_present(self.store.head(&self.key(path)?).await)?) };
        Ok(self.run("inspect", path, work).await?.map(|object| self.describe(&object)))
    }

    async fn list(&self, prefix: &str) -> Result<Vec<FileInfo>, StorageError> {
        self.run("list", prefix, self.list_below(prefix)).await
    }

    async fn list_directory(
        &self,
        directory: &str,
        after: Option<&str>,
    ) -> Result<Listing, StorageError> {
        match after {
            Some(after) => {
                self.run("list", directory, self.list_level_after(directory, after)).await
            }
            None => self.run("list", directory, self.list_level(directory)).await,
        }
    }

    async fn publish_all(&self, moves: &[Move]) -> Result<Published, StorageError> {
        for step in moves {
            path::validate_move(step)
                .map_err(|error| StorageError::at("move", &self.url, &step.from, error))?;
        }
        let publish = |index: usize| async move {
            let step = &moves[index];
            let is_in_place = self.run("move", &step.from, self.publish(step)).await?;
            Ok::<_, StorageError>((!is_in_place).then_some(index))
        };
        let outcomes = stream::iter(0..moves.len()).map(publish);
        let mut lost: Vec<_> = outcomes.buffer_unordered(CONCURRENT_REQUESTS).try_collect().await?;
        lost.sort_unstable();
        let lost = lost.into_iter().flatten().map(|index| moves[index].clone()).collect();
        Ok(Published { lost })
    }

    async fn delete_all(&self, paths: &[String]) -> Result<(), StorageError> {
        let key = |path: &String| {
            self.key(path).map_err(|error| StorageError::at("delete", &self.url, path, error))
        };
        let keys = paths.iter().map(key).collect::<Result<_, _>>()?;
        match paths {
            [only] => self.run("delete", only, self.delete_keys(keys)).await,
            _ => self.run("delete files in", "", self.delete_keys(keys)).await,
        }
    }

    async fn delete_prefix(&self, prefix: &str) -> Result<(), StorageError> {
        let work = async {
            let objects = self.store.list(Some(&self.key(prefix)?));
            let keys: Vec<_> = objects.map_ok(|object| object.location).try_collect().await?;
            // Abort the uploads first: once its receipt is deleted, an upload cannot be found.
            let receipts = keys.iter().map(|key| self.path_of(key)).filter(|path| is_receipt(path));
            stream::iter(Vec::from_iter(receipts))
                .map(Ok)
                .try_for_each_concurrent(CONCURRENT_REQUESTS, |path| self.abort_pending(path))
                .await?;
            self.delete_keys(keys).await
        };
        self.run("delete", prefix, work).await
    }
}
