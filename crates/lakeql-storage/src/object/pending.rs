//! Stages a file as an unfinished upload to its final name, which no reader sees.
//!
//! A small object, the receipt, stands in the staging directory for the file. It holds what any
//! process needs to complete the upload or to abort it.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, MutexGuard, PoisonError};

use bytes::Bytes;
use futures::FutureExt;
use object_store::ObjectStoreExt;
use object_store::multipart::{MultipartStore, PartId};

use super::failure::{Failure, if_present};
use super::multipart::{Abort, Parts};
use super::storage::ObjectStorage;
use crate::file::Move;
use crate::path;

/// A smaller file is quicker to put and copy, which takes two requests in place of four.
pub(super) const MIN_BYTES: usize = 1 << 20;
const RECEIPT_SUFFIX: &str = ".lakeql-upload";
/// Limits the cache of receipts, which would grow without end if other processes publish the files.
const MAX_REMEMBERED: usize = 4096;

pub(super) fn is_receipt(path: &str) -> bool {
    path.ends_with(RECEIPT_SUFFIX)
}

/// Stored as lines of text: the destination, the upload's id, and the id of each part.
struct Receipt {
    destination: String,
    upload: String,
    parts: Vec<PartId>,
}

impl Receipt {
    fn to_bytes(&self) -> Bytes {
        let parts = self.parts.iter().map(|part| &part.content_id);
        let lines = [&self.destination, &self.upload].into_iter().chain(parts);
        String::from_iter(lines.flat_map(|line| [line, "\n"])).into()
    }

    fn parse(bytes: &[u8]) -> Option<Self> {
        let mut lines = str::from_utf8(bytes).ok()?.lines().map(str::to_owned);
        let (destination, upload) = (lines.next()?, lines.next()?);
        let parts: Vec<_> = lines.map(|content_id| PartId { content_id }).collect();
        let is_sound = path::validate(&destination).is_ok() && !parts.is_empty();
        is_sound.then_some(Self { destination, upload, parts })
    }
}

impl ObjectStorage {
    /// Uploads the parts to `destination`, and returns the path of their receipt.
    pub(super) async fn stage_pending(
        &self,
        uploads: &Arc<dyn MultipartStore>,
        path: &str,
        destination: &str,
        parts: Parts,
    ) -> Result<String, Failure> {
        let (key, receipt_path) = (self.key(destination)?, format!("{path}{RECEIPT_SUFFIX}"));
        let id = uploads.create_multipart(&key).await?;
        let upload = Arc::new((Arc::clone(uploads), key, id.clone()));
        let put_part = |index, part| {
            let upload = Arc::clone(&upload);
            async move { upload.0.put_part(&upload.1, &upload.2, index, part).await }.boxed()
        };
        let work = async {
            let parts = parts.send(put_part).await?;
            let receipt = Receipt { destination: destination.to_owned(), upload: id, parts };
            let receipt = receipt.to_bytes();
            self.store.put(&self.key(&receipt_path)?, receipt.clone().into()).await?;
            Ok(receipt)
        };
        let upload = Arc::clone(&upload);
        let abort = Abort::new(async move { upload.0.abort_multipart(&upload.1, &upload.2).await });
        let receipt = abort.unless_done(work).await?;

        let mut remembered = self.remembered();
        if remembered.len() >= MAX_REMEMBERED {
            remembered.clear();
        }
        remembered.insert(receipt_path.clone(), receipt);
        Ok(receipt_path)
    }

    /// Completes the upload that a move's source is the receipt of. The error is "not found" if
    /// the receipt or the upload is gone, which is also so once the move has been done.
    pub(super) async fn complete_pending(&self, step: &Move) -> Result<(), Failure> {
        let uploads = self.uploads()?;
        let bytes = self.receipt(&step.from).await?;
        let bytes = bytes.ok_or_else(|| io::Error::from(io::ErrorKind::NotFound))?;
        let Receipt { destination, upload, parts } = Receipt::parse(&bytes)
            .ok_or_else(|| path::invalid("it is not the receipt of an upload"))?;
        if destination != step.to {
            let problem = format!("it was staged for {destination:?}, not for {:?}", step.to);
            return Err(path::invalid(problem).into());
        }
        uploads.complete_multipart(&self.key(&destination)?, &upload, parts).await?;
        Ok(())
    }

    /// Aborts the upload that `path` is the receipt of, unless it has ended already.
    pub(super) async fn abort_pending(&self, path: String) -> Result<(), Failure> {
        let receipt = self.receipt(&path).await?.and_then(|bytes| Receipt::parse(&bytes));
        if let Some(Receipt { destination, upload, .. }) = receipt {
            if_present(self.uploads()?.abort_multipart(&self.key(&destination)?, &upload).await)?;
        }
        Ok(())
    }

    async fn receipt(&self, path: &str) -> Result<Option<Bytes>, Failure> {
        let remembered = self.remembered().remove(path);
        match remembered {
            Some(receipt) => Ok(Some(receipt)),
            None => self.read(path).await,
        }
    }

    fn remembered(&self) -> MutexGuard<'_, HashMap<String, Bytes>> {
        self.receipts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn uploads(&self) -> io::Result<&dyn MultipartStore> {
        self.uploads.as_deref().ok_or_else(|| {
            path::invalid("an unfinished upload needs a store that was built `with_multipart`")
        })
    }
}
