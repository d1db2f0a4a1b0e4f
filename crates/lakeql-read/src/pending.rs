//! A window on a stream of text, in UTF-8.

use std::io::{self, Read};

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::cells::search::PADDING;
use crate::error::{OptionError, ReadError};
use crate::fault::Position;
use crate::limits::MAX_RECORD_BYTES;
use crate::options::ReadOptions;
use crate::source::stored::ByteStream;

const FIRST_READ: usize = 64 << 10;

/// The text that has been read and not yet handed on.
pub(crate) struct Pending {
    pub(crate) file: String,
    bytes: ByteStream,
    pub(crate) text: Vec<u8>,
    pub(crate) is_last: bool,
    /// Whether the stream stays open, so that a read must not wait for more than has arrived.
    pub(crate) is_live: bool,
    line: u64,
    /// The byte that ends a line: CR only in files that have no LF.
    pub(crate) newline: u8,
}

impl Pending {
    pub(crate) fn open(
        file: &str,
        bytes: ByteStream,
        options: &ReadOptions,
    ) -> Result<Self, ReadError> {
        Self::new(file, bytes, options, false)
    }

    pub(crate) fn live(
        file: &str,
        bytes: ByteStream,
        options: &ReadOptions,
    ) -> Result<Self, ReadError> {
        Self::new(file, bytes, options, true)
    }

    fn new(
        file: &str,
        bytes: ByteStream,
        options: &ReadOptions,
        is_live: bool,
    ) -> Result<Self, ReadError> {
        let decoder = DecodeReaderBytesBuilder::new()
            .encoding(encoding(options)?.filter(|&encoding| encoding != UTF_8))
            .bom_override(true)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(bytes);
        let mut pending = Self {
            file: file.to_owned(),
            bytes: Box::new(decoder),
            text: Vec::new(),
            is_last: false,
            is_live,
            line: 1,
            newline: b'\n',
        };
        pending.fill(FIRST_READ)?;
        if !is_live && !pending.text.contains(&b'\n') && pending.text.contains(&b'\r') {
            pending.newline = b'\r';
        }
        Ok(pending)
    }

    /// Reads until there are `length` bytes or the input ends. Of an open stream, any will do.
    pub(crate) fn fill(&mut self, length: usize) -> Result<(), ReadError> {
        if self.is_live {
            return if self.text.is_empty() { self.read_arrived() } else { Ok(()) };
        }
        let wanted = length.saturating_sub(self.text.len());
        if wanted > 0 && !self.is_last {
            self.text.reserve_exact(wanted + PADDING);
            let read = self.bytes.by_ref().take(wanted as u64).read_to_end(&mut self.text);
            self.is_last = read.map_err(|error| ReadError::io(&self.file, error))? < wanted;
        }
        Ok(())
    }

    /// Waits for at least one more byte, or for the input's end.
    fn read_arrived(&mut self) -> Result<(), ReadError> {
        let mut block = [0; FIRST_READ];
        while !self.is_last {
            match self.bytes.read(&mut block) {
                Ok(0) => self.is_last = true,
                Ok(count) => {
                    self.text.extend_from_slice(&block[..count]);
                    break;
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(ReadError::io(&self.file, error)),
            }
        }
        Ok(())
    }

    /// The text with its padding, for finding whole rows.
    ///
    /// A row counts as whole once another follows it. In an open stream that may take long, so a
    /// stand-in for the next row follows the last line break.
    pub(crate) fn padded(&self) -> Vec<u8> {
        let is_between_lines = self.is_live && !self.is_last && self.text.ends_with(b"\n");
        let next_row: &[u8] = if is_between_lines { b"x" } else { b"" };
        [&self.text[..], next_row, &[0; PADDING]].concat()
    }

    /// Doubles the text, since no record ends in it.
    pub(crate) fn extend(&mut self) -> Result<(), ReadError> {
        if self.text.len() > MAX_RECORD_BYTES {
            return Err(ReadError::RecordTooLong(self.position()));
        }
        if self.is_live {
            return self.read_arrived();
        }
        self.fill((self.text.len() * 2).clamp(1, MAX_RECORD_BYTES + 4))
    }

    /// Puts all but the first `length` bytes back, to be read again.
    pub(crate) fn hold_back(&mut self, length: usize) {
        if self.text.len() > length {
            let later = std::mem::replace(&mut self.bytes, Box::new(io::empty()));
            self.bytes = Box::new(io::Cursor::new(self.text.split_off(length)).chain(later));
            self.is_last = false;
        }
    }

    pub(crate) fn position(&self) -> Position {
        Position { file: self.file.clone(), line: self.line, is_text: true }
    }

    /// Removes the first `length` bytes, and returns them.
    pub(crate) fn take(&mut self, length: usize) -> Vec<u8> {
        self.line = self.line_at(length);
        let rest = self.text.split_off(length);
        std::mem::replace(&mut self.text, rest)
    }

    /// The line of the byte at `offset`.
    pub(crate) fn line_at(&self, offset: usize) -> u64 {
        self.line + memchr::memchr_iter(self.newline, &self.text[..offset]).count() as u64
    }
}

pub(crate) fn encoding(options: &ReadOptions) -> Result<Option<&'static Encoding>, ReadError> {
    let find = |label: &str| {
        let known = |label: &str| Encoding::for_label_no_replacement(label.as_bytes());
        known(label)
            .or_else(|| known(&label.replace('-', "")))
            .ok_or_else(|| OptionError::Encoding(label.to_owned()).into())
    };
    options.encoding.as_deref().map(find).transpose()
}
