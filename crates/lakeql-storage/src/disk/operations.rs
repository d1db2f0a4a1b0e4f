//! Hands each operation of the trait to the blocking side.

use std::io::{self, Write};
use std::ops::Range;

use async_trait::async_trait;
use bytes::Bytes;
use futures::TryStreamExt;
use futures::stream::BoxStream;

use super::root::Disk;
use super::storage::DiskStorage;
use crate::error::StorageError;
use crate::file::{Content, FileInfo, Listing, Move, Published};
use crate::operations::StorageOperations;

#[async_trait]
impl StorageOperations for DiskStorage {
    fn url(&self) -> String {
        self.disk.url.clone()
    }

    async fn upload(&self, path: &str, bytes: Bytes) -> Result<(), StorageError> {
        self.for_uploads().run("upload", path, move |disk, path| disk.upload(path, &bytes)).await
    }

    async fn create(&self, path: &str, bytes: Bytes) -> Result<bool, StorageError> {
        let path = path.to_owned();
        self.run_batch("create", move |disk| disk.create(&path, &bytes)).await
    }

    async fn stage(
        &self,
        path: &str,
        _destination: Option<&str>,
        content: Content,
    ) -> Result<String, StorageError> {
        match content {
            Content::Whole(bytes) => {
                let write = move |disk: &Disk, path: &str| disk.keep(disk.start(path, &bytes)?);
                self.for_uploads().run("upload", path, write).await?;
            }
            Content::Stream { pieces, .. } => self.stage_stream(path, pieces).await?,
        }
        Ok(path.to_owned())
    }

    async fn seal(&self, files: &[String]) -> Result<(), StorageError> {
        self.run_all("sync", files, Disk::seal).await
    }

    async fn get(&self, path: &str) -> Result<Option<Bytes>, StorageError> {
        self.run("read", path, Disk::get).await
    }

    async fn get_range(&self, file: &FileInfo, range: Range<u64>) -> Result<Bytes, StorageError> {
        let listed = file.clone();
        self.run("read", &file.path, move |disk, _| disk.get_range(&listed, range)).await
    }

    async fn head(&self, path: &str) -> Result<Option<FileInfo>, StorageError> {
        self.run("inspect", path, Disk::head).await
    }

    async fn list(&self, prefix: &str) -> Result<Vec<FileInfo>, StorageError> {
        let prefix = prefix.to_owned();
        self.run_batch("list", move |disk| disk.list(prefix)).await
    }

    async fn list_directory(
        &self,
        directory: &str,
        after: Option<&str>,
    ) -> Result<Listing, StorageError> {
        let after = after.unwrap_or("").to_owned();
        self.run("list", directory, move |disk, directory| disk.list_directory(directory, &after))
            .await
    }

    async fn publish_all(&self, moves: &[Move]) -> Result<Published, StorageError> {
        self.run_all("move", moves, Disk::publish_all).await
    }

    async fn delete_all(&self, paths: &[String]) -> Result<(), StorageError> {
        self.run_all("delete", paths, Disk::delete_all).await
    }

    async fn delete_prefix(&self, prefix: &str) -> Result<(), StorageError> {
        self.run("delete", prefix, Disk::delete_prefix).await
    }

    fn disk(&self) -> Option<&DiskStorage> {
        Some(self)
    }
}

impl DiskStorage {
    async fn stage_stream(
        &self,
        path: &str,
        mut pieces: BoxStream<'static, io::Result<Bytes>>,
    ) -> Result<(), StorageError> {
        let mut file = self.run("upload", path, |disk, path| disk.start(path, &[])).await?;
        while let Some(piece) = pieces.try_next().await.map_err(self.disk.fail("upload", path))? {
            let append = move |_: &Disk, _: &str| file.as_file().write_all(&piece).map(|()| file);
            file = self.run("upload", path, append).await?;
        }
        self.for_uploads().run("upload", path, move |disk, _| disk.keep(file)).await
    }
}
