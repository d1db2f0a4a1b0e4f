//! An input's files, with their compression undone.

use std::io::{self, Cursor, Read};
use std::iter;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::failure::Failure;
use super::stored::{ByteStream, Stored};

/// The files of one source: only an archive has several.
pub(crate) type Files = Box<dyn Iterator<Item = io::Result<Opened>> + Send>;

/// A file's bytes, and a copy of the first few.
pub(crate) struct Opened {
    /// Its name in its archive.
    pub(crate) entry: Option<String>,
    pub(crate) start: Vec<u8>,
    pub(crate) bytes: ByteStream,
    pub(crate) is_compressed: bool,
    /// The same bytes, if they can be read at any offset.
    stored: Option<Stored>,
    failure: Failure,
}

impl Opened {
    /// `meter` counts the stored bytes that are read in order.
    pub(super) fn files(
        bytes: ByteStream,
        stored: Option<Stored>,
        failure: &Failure,
        meter: Arc<AtomicU64>,
    ) -> io::Result<Files> {
        let packed =
            Self { stored, ..Self::peek(Box::new(Metered(bytes, meter.clone())), failure)? };
        match packed.start[..] {
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => packed.entries(meter),
            _ => Ok(Box::new(iter::once(packed.decompressed()))),
        }
    }

    /// A plain Parquet file, whose first bytes need not be fetched.
    pub(super) fn parquet(stored: Stored, failure: &Failure) -> Files {
        let (start, bytes, failure) =
            (b"PAR1".to_vec(), Box::new(stored.reader(0)), failure.clone());
        let file =
            Self { entry: None, start, bytes, is_compressed: false, stored: Some(stored), failure };
        Box::new(iter::once(Ok(file)))
    }

    fn peek(mut bytes: ByteStream, failure: &Failure) -> io::Result<Self> {
        let mut start = Vec::with_capacity(64);
        bytes.by_ref().take(64).read_to_end(&mut start)?;
        let bytes = Box::new(Cursor::new(start.clone()).chain(bytes));
        Ok(Self {
            entry: None,
            start,
            bytes,
            is_compressed: false,
            stored: None,
            failure: failure.clone(),
        })
    }

    fn decompressed(self) -> io::Result<Self> {
        let Some(decompress) = decompressor(&self.start) else { return Ok(self) };
        let plain = decompress(self.bytes)?;
        Ok(Self { is_compressed: true, ..Self::peek(plain, &self.failure)? })
    }

    #[cfg(feature = "zip")]
    fn entries(self, meter: Arc<AtomicU64>) -> io::Result<Files> {
        let failure = self.failure.clone();
        let stored = self.into_stored()?;
        meter.store(0, Relaxed);
        Ok(Box::new(super::zip::entries(&stored)?.into_iter().map(move |entry| {
            let bytes = entry.open(&stored, |bytes| Box::new(Metered(bytes, meter.clone())));
            let file = Self::peek(bytes, &failure)?.decompressed()?;
            Ok(Self { entry: Some(entry.name), is_compressed: true, ..file })
        })))
    }

    #[cfg(not(feature = "zip"))]
    fn entries(self, _: Arc<AtomicU64>) -> io::Result<Files> {
        Err(not_built("zip"))
    }

    /// For the formats that are read from their end. Only a stream has to be copied.
    pub(crate) fn into_stored(self) -> io::Result<Stored> {
        match self.stored {
            Some(stored) => Ok(stored),
            None => Stored::copy_of(self.bytes, &self.failure),
        }
    }
}

/// What undoes the compression of a file that starts with these bytes.
pub(super) fn decompressor(start: &[u8]) -> Option<fn(ByteStream) -> io::Result<ByteStream>> {
    Some(match start {
        [0x1f, 0x8b, ..] => |bytes| Ok(Box::new(flate2::read::MultiGzDecoder::new(bytes))),
        // pzstd starts with a skippable frame.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            |bytes| Ok(Box::new(zstd::Decoder::new(bytes)?))
        }
        [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..]
        | [b'B', b'Z', b'h', _, 0x17, b'r', b'E', ..] => bzip2,
        [0xfd, b'7', b'z', b'X', b'Z', ..] => xz,
        [b'P', b'K', 3, 4, ..] => |_| {
            let why = "it is an archive or a spreadsheet within an archive or an open stream; unpack it first";
            Err(io::Error::other(why))
        },
        _ => return None,
    })
}

#[cfg(feature = "bzip2")]
fn bzip2(bytes: ByteStream) -> io::Result<ByteStream> {
    Ok(Box::new(bzip2::read::MultiBzDecoder::new(bytes)))
}

#[cfg(not(feature = "bzip2"))]
fn bzip2(_: ByteStream) -> io::Result<ByteStream> {
    Err(not_built("bzip2"))
}

#[cfg(feature = "xz")]
fn xz(bytes: ByteStream) -> io::Result<ByteStream> {
    Ok(Box::new(lzma_rust2::XzReader::new(io::BufReader::new(bytes), true)))
}

#[cfg(not(feature = "xz"))]
fn xz(_: ByteStream) -> io::Result<ByteStream> {
    Err(not_built("xz"))
}

#[cfg(not(all(feature = "bzip2", feature = "xz", feature = "zip")))]
fn not_built(feature: &str) -> io::Error {
    let why = format!("this build lacks the feature `{feature}`; unpack the file first");
    io::Error::new(io::ErrorKind::Unsupported, why)
}

struct Metered(ByteStream, Arc<AtomicU64>);

impl Read for Metered {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&count| _ = self.1.fetch_add(count as u64, Relaxed))
    }
}
