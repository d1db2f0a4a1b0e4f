//! An input's bytes with their compression undone.

use std::io::{self, Cursor, Read};

use super::failure::Failure;
use super::stored::Stored;

pub(crate) type ByteStream = Box<dyn Read + Send>;

/// An input's bytes, and a copy of the first few.
pub(crate) struct Opened {
    pub(crate) start: Vec<u8>,
    pub(crate) bytes: ByteStream,
    pub(crate) is_compressed: bool,
    /// The same bytes, if they can be read at any offset.
    stored: Option<Stored>,
    failure: Failure,
}

impl Opened {
    pub(super) fn new(
        bytes: ByteStream,
        stored: Option<Stored>,
        failure: &Failure,
    ) -> io::Result<Self> {
        let packed = Self { stored, ..Self::peek(bytes, failure)? };
        let plain: ByteStream = match packed.start[..] {
            [0x1f, 0x8b, ..] => Box::new(flate2::read::MultiGzDecoder::new(packed.bytes)),
            // pzstd starts with a skippable frame.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                Box::new(zstd::Decoder::new(packed.bytes)?)
            }
            [b'P', b'K', 3, 4, ..]
            | [0xfd, b'7', b'z', b'X', b'Z', ..]
            | [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] => {
                return Err(io::Error::other(
                    "it is a spreadsheet, or packed by zip, xz or bzip2; export or unpack it first",
                ));
            }
            _ => return Ok(packed),
        };
        Ok(Self { is_compressed: true, ..Self::peek(plain, failure)? })
    }

    /// A plain Parquet file, whose first bytes need not be fetched.
    pub(super) fn parquet(stored: Stored, failure: &Failure) -> Self {
        let (start, bytes) = (b"PAR1".to_vec(), Box::new(stored.reader(0)));
        Self { start, bytes, is_compressed: false, stored: Some(stored), failure: failure.clone() }
    }

    fn peek(mut bytes: ByteStream, failure: &Failure) -> io::Result<Self> {
        let mut start = Vec::with_capacity(64);
        bytes.by_ref().take(64).read_to_end(&mut start)?;
        let bytes = Box::new(Cursor::new(start.clone()).chain(bytes));
        Ok(Self { start, bytes, is_compressed: false, stored: None, failure: failure.clone() })
    }

    /// For the formats that are read from their end. Only a stream has to be copied.
    pub(crate) fn into_stored(self) -> io::Result<Stored> {
        match self.stored {
            Some(stored) => Ok(stored),
            None => Stored::copy_of(self.bytes, &self.failure),
        }
    }
}
