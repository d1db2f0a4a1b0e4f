//! Where the files go.

use bytes::Bytes;
use parquet::file::metadata::ParquetMetaData;

/// Which file this is. The order of ids is that of a partition's rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct FileId {
    /// The index of its output.
    pub output: usize,
    /// Its partition, as the input has numbered it.
    pub partition: u32,
    /// Its place among the partition's files, from 0.
    pub index: usize,
}

/// Takes the files, from several threads at once. Its calls may block.
///
/// The memory budget leaves a sixteenth for the bytes that a sink has taken and not yet stored.
pub trait Sink: Sync {
    /// The caller's error, which [`write`](crate::write) returns unchanged.
    type Error;
    /// A file that is being written. If the write fails, it is dropped without being finished.
    type Stream: Send;

    /// Starts a file that comes in parts.
    fn open(&self, id: FileId) -> Result<Self::Stream, Self::Error>;

    /// Adds the next part.
    fn append(&self, stream: &mut Self::Stream, part: Bytes) -> Result<(), Self::Error>;

    /// Ends a file that has had all its parts. `footer` is the one that the last part holds.
    fn finish(&self, stream: Self::Stream, footer: &ParquetMetaData) -> Result<(), Self::Error>;

    /// Takes a file that comes whole, as one of a single row group does.
    fn put(&self, id: FileId, file: Bytes, footer: &ParquetMetaData) -> Result<(), Self::Error> {
        let mut stream = self.open(id)?;
        self.append(&mut stream, file)?;
        self.finish(stream, footer)
    }

    /// How many streams may stay open while they wait for rows. The row groups of other files wait
    /// in memory or in the temporary file. Beyond this number, each thread may have one stream
    /// that it fills and finishes at once.
    fn idle_streams(&self) -> usize {
        16
    }
}
