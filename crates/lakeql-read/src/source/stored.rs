//! Bytes that can be read at any offset.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::Arc;

use bytes::{Buf, Bytes};

use super::failure::{Cause, Failure};
use super::local::LocalFile;
use super::ranged::{AHEAD_BYTES, BLOCK_BYTES, Ranged};

pub(crate) type ByteStream = Box<dyn Read + Send>;

#[derive(Clone)]
pub(crate) enum Stored {
    File(Arc<LocalFile>),
    Bytes(Bytes),
    Ranged(Arc<Ranged>),
}

impl Stored {
    /// Copies a stream to a temporary file.
    pub(super) fn copy_of(mut bytes: impl Read, failure: &Failure) -> io::Result<Self> {
        let temporary = |error| failure.keep(Cause::Temporary(error));
        let mut copy = tempfile::tempfile().map_err(temporary)?;
        let mut buffer = vec![0; 256 << 10];
        loop {
            match bytes.read(&mut buffer) {
                Ok(0) => return Ok(Self::File(Arc::new(LocalFile::new(copy, failure)?))),
                Ok(count) => copy.write_all(&buffer[..count]).map_err(temporary)?,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
    }

    pub(crate) fn size(&self) -> u64 {
        match self {
            Self::File(file) => file.version.size,
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::Ranged(ranged) => ranged.size,
        }
    }

    /// The bytes of `range`. Those that had to be fetched stay at hand, so it suits only a footer.
    pub(crate) fn bytes(&self, range: Range<u64>) -> io::Result<Bytes> {
        if range.start > range.end || range.end > self.size() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        match self {
            Self::File(_) => {
                let mut bytes = vec![0; (range.end - range.start) as usize];
                self.reader(range.start).read_exact(&mut bytes)?;
                Ok(bytes.into())
            }
            Self::Bytes(bytes) => Ok(bytes.slice(range.start as usize..range.end as usize)),
            Self::Ranged(ranged) => ranged.fetch_and_keep(range),
        }
    }

    pub(super) fn ends_with(&self, mark: &[u8]) -> io::Result<bool> {
        let tail = match self {
            Self::Ranged(ranged) => ranged.tail(),
            _ => self.size().saturating_sub(mark.len() as u64)..self.size(),
        };
        Ok(self.bytes(tail)?.ends_with(mark))
    }

    pub(crate) fn reader(&self, position: u64) -> StoredReader {
        StoredReader { stored: self.clone(), position, block: (0, Bytes::new()) }
    }
}

/// Reads stored bytes in order, from a position of its own.
pub(crate) struct StoredReader {
    stored: Stored,
    position: u64,
    /// The last block that was fetched, and its offset.
    block: (u64, Bytes),
}

/// The block that holds `position`, with its offset.
fn fetch_block(ranged: &Ranged, position: u64) -> io::Result<(u64, Bytes)> {
    let block = ranged.block(position);
    ranged.hint(block.clone());
    let ahead = block.end..ranged.size.min(block.end + AHEAD_BYTES);
    ahead.step_by(BLOCK_BYTES as usize).for_each(|start| ranged.hint(ranged.block(start)));
    match block.start {
        0 => Ok((0, ranged.fetch_and_keep(block)?)),
        start => Ok((start, ranged.fetch(block)?)),
    }
}

impl Read for StoredReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let position = self.position;
        let count = match &self.stored {
            Stored::File(file) => file.read_at(position, buffer)?,
            stored if position >= stored.size() => 0,
            Stored::Bytes(bytes) => bytes[position as usize..].reader().read(buffer)?,
            Stored::Ranged(ranged) => {
                let (start, bytes) = &self.block;
                if !(*start..start + bytes.len() as u64).contains(&position) {
                    self.block = fetch_block(ranged, position)?;
                }
                let (start, bytes) = &self.block;
                bytes[(position - start) as usize..].reader().read(buffer)?
            }
        };
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for StoredReader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.stored.size().checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
