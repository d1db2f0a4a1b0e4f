//! Lets the Parquet reader read a file of which only some ranges have been fetched.

use std::ops::Range;

use bytes::buf::Reader;
use bytes::{Buf, Bytes};
use lakeql_storage::{FileInfo, StorageOperations};
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};

use super::checksums;
use crate::error::TableError;

/// Some of a file's bytes.
#[derive(Clone, Debug)]
pub(super) struct Piece {
    pub(super) start: u64,
    pub(super) bytes: Bytes,
}

impl Piece {
    /// It may have more than `range`, at both ends.
    pub(super) async fn read(
        storage: &dyn StorageOperations,
        file: &FileInfo,
        range: Range<u64>,
    ) -> Result<Self, TableError> {
        let range = checksums::whole_blocks(range, file.size);
        Ok(Self { start: range.start, bytes: storage.get_range(file, range).await? })
    }

    fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }
}

/// The pieces of a file that have been fetched. The last is the file's end.
pub(super) struct Pieces(pub(super) Vec<Piece>);

impl Pieces {
    /// At least `length` bytes, from `start` on.
    fn from(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        let piece = self.0.iter().filter(|own| own.start <= start).max_by_key(|own| own.end());
        let piece = piece.filter(|own| start.saturating_add(length as u64) <= own.end());
        let piece = piece.ok_or_else(|| ParquetError::EOF("a page is out of place".into()))?;
        Ok(piece.bytes.slice((start - piece.start) as usize..))
    }
}

impl Length for Pieces {
    fn len(&self) -> u64 {
        self.0.last().map_or(0, Piece::end)
    }
}

impl ChunkReader for Pieces {
    type T = Reader<Bytes>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        Ok(self.from(start, 0)?.reader())
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        Ok(self.from(start, length)?.slice(..length))
    }
}
