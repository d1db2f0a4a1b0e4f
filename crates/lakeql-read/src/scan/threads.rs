//! One pass over the input, shared by any number of threads.

use std::panic::resume_unwind;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use super::chunk::Chunk;
use super::cursor::Cursor;
use super::pass::{Pass, Work, guarded};
use crate::error::ReadError;
use crate::lock::lock;
use crate::options::ChunkSize;
use crate::reader::Reader;

/// A pass over the input. Threads take [`Chunk`]s from it and decode them side by side.
pub struct Scan {
    pass: Pass,
    cursor: Mutex<Cursor>,
    bytes_read: AtomicU64,
}

impl Scan {
    pub(super) fn new(mut reader: Reader) -> Self {
        let (outline, shape) = (reader.shape.outline(), Mutex::new(reader.shape.clone()));
        let pass = Pass { reader, outline, shape, needs_survey: false.into() };
        Self { pass, cursor: Mutex::default(), bytes_read: AtomicU64::new(0) }
    }

    /// The next records. A failure to read them shows when the chunk is decoded.
    pub fn next_chunk(&self, size: ChunkSize) -> Option<Chunk<'_>> {
        let sources = &self.pass.reader.sources;
        let mut cursor = lock(&self.cursor);
        let next = guarded(sources.get(cursor.source), || cursor.next(&self.pass.reader, size));
        let source_index = Some(cursor.source).filter(|&index| index < sources.len())?;
        let work = next.transpose()?.unwrap_or_else(|error| {
            cursor.source = sources.len();
            Work::Failed(Some(error))
        });
        self.bytes_read.store(cursor.bytes_read(), Relaxed);
        let sequence = cursor.chunks;
        cursor.chunks += 1;
        Some(Chunk::new(&self.pass, source_index, sequence, work))
    }

    /// Infers the types of the first records.
    pub(super) fn sample(&self) -> Result<(), ReadError> {
        let size = ChunkSize { batch_bytes: 16 << 10, max_bytes: 1 << 20 };
        // A typed source's first chunk has no rows, and its keys need one.
        let has_keys =
            self.pass.reader.sources.first().is_some_and(|source| !source.keys.is_empty());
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
        let mut cursor = self.cursor.into_inner().unwrap_or_else(PoisonError::into_inner);
        // The shape keeps the columns of sources that only an earlier scan has reached.
        cursor.seen.repeats.extend(self.pass.reader.seen.repeats.clone());
        let mut shape = self.pass.shape.into_inner().unwrap_or_else(PoisonError::into_inner);
        shape.share_marks();
        Reader { shape, seen: cursor.seen, ..self.pass.reader }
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
        if *self.pass.needs_survey.get_mut() {
            // The chunks that were under way may have been dropped unread.
            return Self::new(self.finish()).survey(threads, is_cancelled);
        }
        let early = self.pass.reader.size().map_or(EARLY_BYTES_OF_A_STREAM, |size| size / 8);
        self.pass.reader.restarts += 1;
        if self.bytes_read() < early && self.pass.reader.restarts <= EARLY_RESTARTS {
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
                && lock(&self.pass.shape).overflow().is_none()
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
