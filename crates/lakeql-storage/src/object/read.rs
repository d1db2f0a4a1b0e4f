//! Reads whole objects, and ranges of one version.

use std::io;
use std::ops::Range;

use bytes::Bytes;
use object_store::{GetOptions, ObjectMeta, ObjectStoreExt};

use super::failure::{Failure, if_present, may_be_past_the_end};
use super::storage::ObjectStorage;
use crate::file::FileInfo;
use crate::path::{self, Changed};

impl ObjectStorage {
    pub(super) async fn read(&self, path: &str) -> Result<Option<Bytes>, Failure> {
        match if_present(self.store.get(&self.key(path)?).await)? {
            Some(response) => Ok(Some(response.bytes().await?)),
            None => Ok(None),
        }
    }

    pub(super) async fn read_version(
        &self,
        file: &FileInfo,
        range: Range<u64>,
    ) -> Result<Bytes, Failure> {
        let key = self.key(&file.path)?;
        if range.start > range.end || range.end > file.size {
            return Err(path::out_of_range(&range).into());
        }
        // HTTP cannot ask for an empty range, so that takes a request for the headers alone.
        let options = GetOptions {
            head: range.is_empty(),
            range: (!range.is_empty()).then(|| range.clone().into()),
            ..GetOptions::default()
        };
        // The reply's own ETag is compared, since some servers ignore `If-Match`.
        let is_as_listed =
            |now: &ObjectMeta| file.version.is_none() || self.describe(now).version == file.version;
        let response = match self.store.get_opts(&key, options).await {
            Ok(response) if is_as_listed(&response.meta) => response,
            Ok(_) => return Err(io::Error::other(Changed).into()),
            // A file that has shrunk may not reach the range any more.
            Err(error) if may_be_past_the_end(&error) => {
                return Err(match self.store.head(&key).await {
                    Ok(now) if !is_as_listed(&now) => io::Error::other(Changed).into(),
                    _ => error.into(),
                });
            }
            Err(error) => return Err(error.into()),
        };
        let bytes = if range.is_empty() { Bytes::new() } else { response.bytes().await? };
        if bytes.len() as u64 != range.end - range.start {
            return Err(path::out_of_range(&range).into());
        }
        Ok(bytes)
    }
}
