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

/// The text that has been read and not yet handed on.
pub(crate) struct Pending {
    pub(crate) file: String,
    bytes: ByteStream,
    pub(crate) text: Vec<u8>,
    pub(crate) is_last: bool,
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
        const FIRST_READ: usize = 64 << 10;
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
            line: 1,
            newline: b'\n',
        };
        pending.fill(FIRST_READ)?;
        if !pending.text.contains(&b'\n') && pending.text.contains(&b'\r') {
            pending.newline = b'\r';
        }
        Ok(pending)
    }

    /// Reads until there are `length` bytes or the input ends.
    pub(crate) fn fill(&mut self, length: usize) -> Result<(), ReadError> {
        let wanted = length.saturating_sub(self.text.len());
        if wanted > 0 && !self.is_last {
            self.text.reserve_exact(wanted + PADDING);
            let read = self.bytes.by_ref().take(wanted as u64).read_to_end(&mut self.text);
            self.is_last = read.map_err(|error| ReadError::io(&self.file, error))? < wanted;
        }
        Ok(())
    }

    /// Doubles the text, since no record ends in it.
    pub(crate) fn extend(&mut self) -> Result<(), ReadError> {
        if self.text.len() > MAX_RECORD_BYTES {
            return Err(ReadError::RecordTooLong(self.position()));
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
