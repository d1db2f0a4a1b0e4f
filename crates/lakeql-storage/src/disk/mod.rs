//! The local file system. Each operation is at most one hop to a blocking thread.

mod destinations;
mod lookup;
mod operations;
mod read;
mod root;
mod storage;
mod sync;
mod write;

pub use self::storage::DiskStorage;
