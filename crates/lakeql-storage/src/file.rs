//! The values that the stores take and return.

use std::time::SystemTime;
use std::{fmt, io};

use bytes::Bytes;
use futures::stream::{self, BoxStream, StreamExt};

/// A stored file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileInfo {
    /// Its path from the root.
    pub path: String,
    /// Its length in bytes.
    pub size: u64,
    /// When it was last written, by the store's clock.
    pub modified: SystemTime,
    /// Text that changes when the content does: an object's ETag, or the size, time and inode of a
    /// file on disk. Reads of a file that has none are not checked.
    pub version: Option<String>,
}

/// What one directory holds. Both lists are sorted, and have paths from the root.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Listing {
    /// The files directly in it.
    pub files: Vec<FileInfo>,
    /// The directories directly in it. Only a disk, and Azure with a hierarchical namespace, have
    /// empty ones.
    pub directories: Vec<String>,
}

/// A file to move.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Move {
    /// Where it is.
    pub from: String,
    /// Where it goes: a name that no other content has had.
    pub to: String,
}

/// The outcome of [`publish_all`](crate::StorageOperations::publish_all).
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[must_use = "some of the files may be lost"]
pub struct Published {
    /// The moves that found neither a source nor a destination, in the order given. The files of
    /// all other moves are in place.
    pub lost: Vec<Move>,
}

/// The bytes of a file to [stage](crate::StorageOperations::stage).
pub enum Content {
    /// All of them at once.
    Whole(Bytes),
    /// Bytes that arrive while the file is being written.
    Stream {
        /// Pieces of any size. An error abandons the file.
        pieces: BoxStream<'static, io::Result<Bytes>>,
        /// How much the store may hold in memory for this file. More lets an object store send
        /// more parts at once. It always takes room for two parts, which is 16 MiB.
        buffer_bytes: usize,
    },
}

impl Content {
    /// The content as a stream, however it was given.
    pub fn into_pieces(self) -> BoxStream<'static, io::Result<Bytes>> {
        match self {
            Self::Whole(bytes) => stream::iter([Ok(bytes)]).boxed(),
            Self::Stream { pieces, .. } => pieces,
        }
    }
}

impl<T: Into<Bytes>> From<T> for Content {
    fn from(bytes: T) -> Self {
        Self::Whole(bytes.into())
    }
}

impl fmt::Debug for Content {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Whole(bytes) => write!(f, "Whole({} bytes)", bytes.len()),
            Self::Stream { .. } => f.debug_struct("Stream").finish_non_exhaustive(),
        }
    }
}
