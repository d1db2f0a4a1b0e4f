//! One unnamed temporary file for all that does not fit in memory.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::sync::Mutex;

use crate::error::Result;
use crate::sync::lock;

/// Where some bytes lie in a [`Spill`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extent {
    pub(crate) offset: u64,
    pub(crate) length: u64,
}

/// An unnamed temporary file that threads share. It is created by the first write.
#[derive(Default)]
pub struct Spill(Mutex<Option<SpillFile>>);

struct SpillFile {
    writer: BufWriter<File>,
    length: u64,
    is_at_end: bool,
}

impl Spill {
    /// Adds `parts` at the end, as one extent.
    pub fn write<'a>(&self, parts: impl IntoIterator<Item = &'a [u8]>) -> Result<Extent> {
        let mut slot = lock(&self.0);
        let file = match &mut *slot {
            Some(file) => file,
            empty => {
                let writer = BufWriter::with_capacity(256 << 10, tempfile::tempfile()?);
                empty.insert(SpillFile { writer, length: 0, is_at_end: true })
            }
        };
        if !std::mem::replace(&mut file.is_at_end, true) {
            file.writer.seek(SeekFrom::End(0))?;
        }
        let offset = file.length;
        for part in parts {
            file.writer.write_all(part)?;
            file.length += part.len() as u64;
        }
        Ok(Extent { offset, length: file.length - offset })
    }

    /// The bytes of an extent that [`write`](Self::write) has returned.
    pub fn read(&self, extent: Extent) -> Result<Vec<u8>> {
        let mut slot = lock(&self.0);
        let file = slot.as_mut().ok_or_else(|| io::Error::from(io::ErrorKind::NotFound))?;
        file.is_at_end = false;
        file.writer.seek(SeekFrom::Start(extent.offset))?;
        let mut bytes = Vec::with_capacity(extent.length as usize);
        file.writer.get_ref().take(extent.length).read_to_end(&mut bytes)?;
        if bytes.len() as u64 == extent.length {
            Ok(bytes)
        } else {
            Err(io::Error::from(io::ErrorKind::UnexpectedEof).into())
        }
    }
}
