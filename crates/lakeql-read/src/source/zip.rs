//! The files in a zip archive.

use std::io::{self, BufReader, Read};

use flate2::CrcReader;
use flate2::read::DeflateDecoder;
use zip::{CompressionMethod, ZipArchive};

use super::stored::{ByteStream, Stored};
use crate::file_names::{may_be_prose, may_hold_data};
use crate::options::Format;

/// Where one file lies in its archive.
pub(super) struct Entry {
    pub(super) name: String,
    start: u64,
    packed_size: u64,
    is_deflated: bool,
    checksum: u32,
}

/// The files that may hold data, in the archive's order.
pub(super) fn entries(stored: &Stored) -> io::Result<Vec<Entry>> {
    let mut archive = ZipArchive::new(BufReader::new(stored.reader(0)))?;
    let mut entries = Vec::new();
    for index in 0..archive.len() {
        let file = archive.by_index_raw(index)?;
        let name = file.name().to_owned();
        if ["[Content_Types].xml", "mimetype"].contains(&name.as_str()) {
            return Err(io::Error::other(
                "it is a spreadsheet or another document; export it as CSV",
            ));
        }
        let is_hidden =
            name.split('/').any(|part| part.starts_with('.') && part != "." || part == "__MACOSX");
        if file.is_dir() || is_hidden || !may_hold_data(&name) {
            continue;
        }
        let is_deflated = file.compression() == CompressionMethod::DEFLATE;
        let is_readable =
            !file.encrypted() && (is_deflated || file.compression() == CompressionMethod::STORE);
        let Some(start) = file.data_start().filter(|_| is_readable) else {
            return Err(io::Error::other(format!(
                "{name:?} is encrypted, or packed in a rare way; unpack it first"
            )));
        };
        entries.push(Entry {
            name,
            start,
            packed_size: file.compressed_size(),
            is_deflated,
            checksum: file.crc32(),
        });
    }
    if entries.iter().any(|entry| Format::of_file(&entry.name).is_some())
        && let Some(Entry { name, .. }) = entries.iter().find(|entry| may_be_prose(&entry.name))
    {
        let why = format!(
            "{name:?} may hold data, but does not show its format; unpack the files to load"
        );
        return Err(io::Error::other(why));
    }
    if entries.is_empty() {
        Err(io::Error::other("the archive has no data file"))
    } else {
        Ok(entries)
    }
}

impl Entry {
    /// The archive's own reader borrows it, and so cannot be kept in a scan.
    pub(super) fn open(
        &self,
        stored: &Stored,
        metered: impl Fn(ByteStream) -> ByteStream,
    ) -> ByteStream {
        let mut bytes = metered(Box::new(stored.reader(self.start).take(self.packed_size)));
        if self.is_deflated {
            bytes = Box::new(DeflateDecoder::new(bytes));
        }
        Box::new(Checked { bytes: CrcReader::new(bytes), checksum: self.checksum })
    }
}

struct Checked {
    bytes: CrcReader<ByteStream>,
    checksum: u32,
}

impl Read for Checked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.bytes.read(buffer)? {
            0 if !buffer.is_empty() && self.bytes.crc().sum() != self.checksum => {
                Err(io::Error::new(io::ErrorKind::InvalidData, "its checksum does not match"))
            }
            count => Ok(count),
        }
    }
}
