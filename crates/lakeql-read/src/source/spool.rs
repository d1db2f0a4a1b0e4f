//! Makes a stream that can be read once readable from its start again.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex};

use tempfile::SpooledTempFile;

use super::failure::{Cause, Failure};
use crate::lock::lock;

const IN_MEMORY_BYTES: usize = 1 << 20;

/// A position in the stream. A clone of an unread one reads from the start.
#[derive(Clone)]
pub(crate) struct Spool {
    shared: Arc<Mutex<Shared>>,
    position: u64,
}

struct Shared {
    /// `None` once it has ended: a terminal would wait for more.
    stream: Option<Box<dyn Read + Send>>,
    copy: SpooledTempFile,
    copied: u64,
    /// Bytes may be lost after a failure, so every later read fails too.
    broken_by: Option<String>,
    failure: Failure,
}

impl Spool {
    pub(crate) fn new(stream: Box<dyn Read + Send>, failure: Failure) -> Self {
        let copy = SpooledTempFile::new(IN_MEMORY_BYTES);
        let shared = Shared { stream: Some(stream), copy, copied: 0, broken_by: None, failure };
        Self { shared: Arc::new(Mutex::new(shared)), position: 0 }
    }

    /// The stream itself, to be read without a copy, unless some of it has been read.
    pub(crate) fn take_unread(&self) -> Option<Box<dyn Read + Send>> {
        let mut shared = lock(&self.shared);
        let is_unread = shared.copied == 0;
        let stream = shared.stream.take_if(|_| is_unread)?;
        shared.broken_by = Some("it can be read only once".into());
        Some(stream)
    }

    /// Known once the stream has ended. It does not wait for a read that is under way.
    pub(crate) fn size(&self) -> Option<u64> {
        let shared = self.shared.try_lock().ok()?;
        shared.stream.is_none().then_some(shared.copied)
    }
}

impl Shared {
    fn read_at(&mut self, position: u64, buffer: &mut [u8]) -> io::Result<usize> {
        self.copy.seek(SeekFrom::Start(position))?;
        if position < self.copied {
            return self.copy.read(buffer);
        }
        if let Some(error) = &self.broken_by {
            return Err(io::Error::other(error.clone()));
        }
        let Some(stream) = &mut self.stream else { return Ok(0) };
        let read =
            stream.read(buffer).and_then(|count| match self.copy.write_all(&buffer[..count]) {
                Ok(()) => Ok(count),
                Err(error) => Err(self.failure.keep(Cause::Temporary(error))),
            });
        match &read {
            Ok(0) if !buffer.is_empty() => self.stream = None,
            Ok(count) => self.copied += *count as u64,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => self.broken_by = Some(error.to_string()),
        }
        read
    }
}

impl Read for Spool {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = lock(&self.shared).read_at(self.position, buffer)?;
        self.position += count as u64;
        Ok(count)
    }
}
