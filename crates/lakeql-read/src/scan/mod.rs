//! One pass over the input, shared by any number of threads.

mod chunk;
mod cursor;
mod keys;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use arrow_schema::Fields;

pub(crate) use self::chunk::Decoded;
use self::chunk::Work;
pub use self::chunk::{Batch, Chunk};
use self::cursor::Cursor;
use crate::lock::lock;
use crate::shape::Shape;
use crate::source::Source;
use crate::{ChunkSize, ReadError, Reader};

/// A pass over the input. Threads take [`Chunk`]s from it and decode them side by side.
pub struct Scan {
    reader: Reader,
    fields: Fields,
    shape: Mutex<Shape>,
    cursor: Mutex<Cursor>,
    bytes_read: AtomicU64,
}

/// The Parquet and IPC decoders panic on some corrupt files.
fn guarded<T>(
    source: Option<&Source>,
    read: impl FnOnce() -> Result<T, ReadError>,
) -> Result<T, ReadError> {
    let name = source.map_or("the input", |source| &source.name);
    catch_unwind(AssertUnwindSafe(read))
        .unwrap_or_else(|_| Err(ReadError::format(name, "decoding failed; is the file corrupt?")))
        .map_err(|error| source.and_then(Source::failure).unwrap_or(error))
}

impl Scan {
    pub(crate) fn new(reader: Reader) -> Self {
        let (fields, shape) = (reader.shape.fields(), Mutex::new(reader.shape.clone()));
        let cursor = Mutex::new(Cursor::new(reader.spellings.clone()));
        Self { reader, fields, shape, cursor, bytes_read: AtomicU64::new(0) }
    }

    /// The next records. A failure to read them shows when the chunk is decoded.
    pub fn next_chunk(&self, size: ChunkSize) -> Option<Chunk<'_>> {
        let sources = &self.reader.sources;
        let mut cursor = lock(&self.cursor);
        let next = guarded(sources.get(cursor.source), || cursor.next(&self.reader, size));
        let source_index = Some(cursor.source).filter(|&index| index < sources.len())?;
        let work = next.transpose()?.unwrap_or_else(|error| {
            cursor.source = sources.len();
            Work::Failed(Some(error))
        });
        self.bytes_read.store(cursor.bytes_read(), Relaxed);
        let sequence = cursor.chunks;
        cursor.chunks += 1;
        Some(Chunk::new(self, source_index, sequence, work))
    }

    /// Infers the types of the first records.
    pub(crate) fn sample(&self) -> Result<(), ReadError> {
        let size = ChunkSize { batch_bytes: 16 << 10, max_bytes: 1 << 20 };
        // A typed source's first chunk has no rows, and its keys need one.
        let has_keys = self.reader.sources.first().is_some_and(|source| !source.keys.is_empty());
        std::iter::from_fn(|| self.next_chunk(size))
            .take(1 + usize::from(has_keys))
            .try_for_each(|mut chunk| chunk.survey())
    }

    /// The stored bytes read so far.
    pub fn bytes_read(&self) -> u64 {
        self.bytes_read.load(Relaxed)
    }

    /// Ends the pass, keeping what it learned.
    pub fn finish(self) -> Reader {
        let cursor = self.cursor.into_inner().unwrap_or_else(PoisonError::into_inner);
        let shape = self.shape.into_inner().unwrap_or_else(PoisonError::into_inner);
        let Cursor { notes, typing, has_compression, .. } = cursor;
        Reader { shape, notes, typing, has_compression, ..self.reader }
    }

    /// Prepares the next pass after [`ReadError::Widened`]. Early in the input, starting again is
    /// cheap. Later, the rest is inferred first, so that the next pass is the last.
    pub fn settle(
        mut self,
        threads: usize,
        is_cancelled: &(dyn Fn() -> bool + Sync),
    ) -> Result<Reader, ReadError> {
        const EARLY_RESTARTS: u32 = 3;
        const EARLY_BYTES_OF_A_STREAM: u64 = 16 << 20;
        let early = self.reader.size().map_or(EARLY_BYTES_OF_A_STREAM, |size| size / 8);
        self.reader.restarts += 1;
        if self.bytes_read() < early && self.reader.restarts <= EARLY_RESTARTS {
            return Ok(self.finish());
        }
        self.survey(threads, is_cancelled)
    }

    /// Infers the rest of the input, and keeps none of it.
    pub fn survey(
        self,
        threads: usize,
        is_cancelled: &(dyn Fn() -> bool + Sync),
    ) -> Result<Reader, ReadError> {
        let work = || {
            while !is_cancelled()
                && lock(&self.shape).overflow().is_none()
                && let Some(mut chunk) = self.next_chunk(ChunkSize::default())
            {
                chunk.survey()?;
            }
            Ok(())
        };
        std::thread::scope(|scope| {
            let others: Vec<_> = (1..threads).map(|_| scope.spawn(work)).collect();
            let joined = others
                .into_iter()
                .map(|other| other.join().unwrap_or_else(|panic| resume_unwind(panic)));
            std::iter::once(work()).chain(joined).collect::<Result<(), ReadError>>()
        })?;
        Ok(Reader { is_surveyed: !is_cancelled(), ..self.finish() })
    }
}
