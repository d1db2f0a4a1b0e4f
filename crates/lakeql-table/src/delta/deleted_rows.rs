//! Reads a deletion vector: a Roaring bitmap in a file, or in the log itself.

use std::ops::Range;

use bytes::{Buf, Bytes};
use lakeql_storage::StorageOperations;
use roaring::RoaringTreemap;
use uuid::Uuid;

use super::uri;
use crate::deletion_vector::DeletionVector;
use crate::error::TableError;
use crate::paths::join;

/// The positions of a file's deleted rows, counted from 0.
#[derive(Clone, Debug, Default)]
pub struct DeletedRows(RoaringTreemap);

impl DeletedRows {
    /// For each of these rows, whether it is still in the table.
    pub fn are_live(&self, rows: Range<u64>) -> impl Iterator<Item = bool> {
        rows.map(|row| !self.0.contains(row))
    }
}

impl DeletionVector {
    /// Reads the positions from the table at the root of `storage`.
    pub async fn read(&self, storage: &dyn StorageOperations) -> Result<DeletedRows, TableError> {
        let path = self.path(&storage.url())?;
        let damaged = |problem: &str| {
            TableError::damaged_delta(path.as_deref().unwrap_or("a deletion vector"), problem)
        };
        let bitmap = match &path {
            None => z85::decode(&self.path_or_inline_dv).ok().map(Bytes::from),
            Some(path) => {
                let file = storage.head(path).await?.ok_or_else(|| damaged("it is missing"))?;
                let start = u64::from(self.offset.unwrap_or(0));
                let range = start..start + u64::from(self.size_in_bytes) + FRAME_BYTES;
                unframe(storage.get_range(&file, range).await?)
            }
        };
        let rows = bitmap.and_then(parse).filter(|rows| rows.len() == self.cardinality);
        rows.map(DeletedRows).ok_or_else(|| damaged("it does not hold the rows that the log says"))
    }

    /// Its file, from the root of the table at `root`, unless the log itself holds it.
    pub(super) fn path(&self, root: &str) -> Result<Option<String>, TableError> {
        const ENCODED_UUID_BYTES: usize = 20;
        let text = &self.path_or_inline_dv;
        let by_uuid = || {
            let (prefix, id) =
                text.split_at_checked(text.len().checked_sub(ENCODED_UUID_BYTES)?)?;
            let id = Uuid::from_slice(&z85::decode(id).ok()?).ok()?;
            Some(join(prefix, &format!("deletion_vector_{id}.bin")))
        };
        match self.storage_type.as_str() {
            "i" => Ok(None),
            "p" => uri::to_path(root, text).map(Some),
            "u" if let Some(path) = by_uuid() => Ok(Some(path)),
            _ => Err(TableError::damaged_delta("a deletion vector", "it names no file")),
        }
    }
}

/// In a file, a bitmap follows its size and precedes its checksum.
const FRAME_BYTES: u64 = 8;

fn unframe(mut framed: Bytes) -> Option<Bytes> {
    let size = usize::try_from(framed.try_get_u32().ok()?).ok()?;
    let bitmap = (size <= framed.len()).then(|| framed.split_to(size))?;
    (framed.try_get_u32().ok()? == crc32fast::hash(&bitmap)).then_some(bitmap)
}

fn parse(mut bitmap: Bytes) -> Option<RoaringTreemap> {
    const PORTABLE_FORMAT: u32 = 1_681_511_377;
    let is_portable = bitmap.try_get_u32_le().ok()? == PORTABLE_FORMAT;
    is_portable.then(|| RoaringTreemap::deserialize_from(bitmap.reader()).ok())?
}
