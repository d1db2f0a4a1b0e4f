//! Bytes that are fetched by ranges, as those of an object store are.

use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use foldhash::HashSet;

use super::failure::{Cause, Failure};
use crate::lock::lock;

/// The length of one request, where bytes are read in order.
pub(crate) const BLOCK_BYTES: u64 = 2 << 20;
/// How far the hints run ahead of the reading, within a source and into the next ones.
pub(crate) const AHEAD_BYTES: u64 = 6 * BLOCK_BYTES;
/// Holds the footer of most Parquet files.
const TAIL_BYTES: u64 = 256 << 10;

/// One version of some bytes, for [`Source::ranged`](crate::Source::ranged).
pub trait RangeRead: Send + Sync {
    /// All the bytes of `range`, which is not empty. It may block, and several threads may call it at
    /// once. It must fail rather than return bytes of another version.
    ///
    /// [`io::ErrorKind::StaleNetworkFileHandle`] says that the content has changed.
    fn read(&self, range: Range<u64>) -> io::Result<Bytes>;

    /// Says that `range` will be read soon, with exactly these bounds, unless the scan ends early.
    /// It must not block. A range is not hinted again before it is read, and the reader limits how
    /// far it looks ahead, so every hint can start a request.
    fn prefetch(&self, range: Range<u64>) {
        let _ = range;
    }
}

pub(crate) struct Ranged {
    pub(crate) size: u64,
    reader: Arc<dyn RangeRead>,
    failure: Failure,
    hinted: Mutex<HashSet<Range<u64>>>,
    /// What opening the source has fetched, by its offset. A sample and a scan both need it.
    kept: Mutex<Vec<(u64, Bytes)>>,
}

impl Ranged {
    pub(super) fn new(size: u64, reader: Arc<dyn RangeRead>, failure: Failure) -> Self {
        Self { size, reader, failure, hinted: Mutex::default(), kept: Mutex::default() }
    }

    /// The block that holds `position`.
    pub(super) fn block(&self, position: u64) -> Range<u64> {
        let start = position - position % BLOCK_BYTES;
        start..self.size.min(start + BLOCK_BYTES)
    }

    /// What is fetched first of a file that is read from its end.
    pub(super) fn tail(&self) -> Range<u64> {
        if self.size <= BLOCK_BYTES { 0..self.size } else { self.size - TAIL_BYTES..self.size }
    }

    pub(crate) fn hint(&self, range: Range<u64>) {
        let is_needed = !range.is_empty() && range.end <= self.size && self.kept(&range).is_none();
        if is_needed && lock(&self.hinted).insert(range.clone()) {
            self.reader.prefetch(range);
        }
    }

    pub(crate) fn fetch(&self, range: Range<u64>) -> io::Result<Bytes> {
        if range.end > self.size {
            return Err(io::ErrorKind::UnexpectedEof.into());
        } else if range.is_empty() {
            return Ok(Bytes::new());
        } else if let Some(bytes) = self.kept(&range) {
            return Ok(bytes);
        }
        lock(&self.hinted).remove(&range);
        match self.reader.read(range.clone()) {
            Ok(bytes) if bytes.len() as u64 == range.end - range.start => Ok(bytes),
            Ok(_) => Err(self.failure.keep(Cause::Changed)),
            Err(error) if error.kind() == io::ErrorKind::StaleNetworkFileHandle => {
                Err(self.failure.keep(Cause::Changed))
            }
            Err(error) => Err(self.failure.keep(Cause::Io(error))),
        }
    }

    /// As [`fetch`](Self::fetch), and keeps the bytes until [`release`](Self::release).
    pub(crate) fn fetch_and_keep(&self, range: Range<u64>) -> io::Result<Bytes> {
        if let Some(bytes) = self.kept(&range) {
            return Ok(bytes);
        }
        let bytes = self.fetch(range.clone())?;
        lock(&self.kept).push((range.start, bytes.clone()));
        Ok(bytes)
    }

    pub(super) fn release(&self) {
        lock(&self.kept).clear();
    }

    pub(crate) fn kept(&self, range: &Range<u64>) -> Option<Bytes> {
        lock(&self.kept).iter().find_map(|(start, bytes)| {
            let (from, to) = (range.start.checked_sub(*start)?, range.end.checked_sub(*start)?);
            (from <= to && to <= bytes.len() as u64)
                .then(|| bytes.slice(from as usize..to as usize))
        })
    }
}
