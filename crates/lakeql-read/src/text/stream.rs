//! Cuts a stream of text into chunks of whole records.

use std::io::{self, Read};
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::chunk::{Grammar, TextChunk};
use super::search::PADDING;
use crate::csv::Dialect;
use crate::json::Framing;
use crate::source::opened::ByteStream;
use crate::spellings::Spellings;
use crate::{Format, MAX_RECORD_BYTES, Note, OptionError, Position, ReadError, ReadOptions};

/// The text that has been read and not yet handed on.
pub(crate) struct Pending {
    pub(crate) file: String,
    bytes: ByteStream,
    pub(crate) text: Vec<u8>,
    pub(crate) is_last: bool,
    line: u64,
    /// The byte that ends a line: CR only in files that have no LF.
    newline: u8,
}

impl Pending {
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
    fn hold_back(&mut self, length: usize) {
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
        let rest = self.text.split_off(length);
        self.line += memchr::memchr_iter(self.newline, &self.text).count() as u64;
        std::mem::replace(&mut self.text, rest)
    }

    pub(crate) fn chunk(&mut self, length: usize, grammar: Grammar) -> TextChunk {
        let start = self.position();
        TextChunk::new(self.take(length), start, self.newline, grammar)
    }
}

pub(crate) struct TextStream {
    pending: Pending,
    layout: Layout,
    has_started: bool,
}

enum Layout {
    Csv(Arc<Dialect>),
    Json(Framing),
}

impl TextStream {
    pub(crate) fn open(
        file: &str,
        bytes: ByteStream,
        format: Format,
        options: &ReadOptions,
        notes: &mut Vec<Note>,
        spellings: &mut Spellings,
    ) -> Result<Self, ReadError> {
        const FIRST_READ: usize = 64 << 10;
        let decoder = DecodeReaderBytesBuilder::new()
            .encoding(encoding(options)?.filter(|&encoding| encoding != UTF_8))
            .bom_override(true)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(bytes);
        let mut pending = Pending {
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
        let layout = match format {
            Format::Csv | Format::Tsv => {
                let mut dialect = Dialect::read_header(&mut pending, format, options, notes)?;
                spellings.respell(&mut dialect.names);
                Layout::Csv(Arc::new(dialect))
            }
            _ => Layout::Json(Framing::read_start(&mut pending, format, options, notes)?),
        };
        Ok(Self { pending, layout, has_started: false })
    }

    /// About `size` bytes of whole records.
    pub(crate) fn next_chunk(&mut self, size: usize) -> Result<Option<TextChunk>, ReadError> {
        let pending = &mut self.pending;
        let is_first = !std::mem::replace(&mut self.has_started, true);
        if is_first {
            pending.hold_back(size);
        }
        pending.fill(size.max(1))?;
        match &mut self.layout {
            Layout::Json(framing) => framing.next_chunk(pending),
            Layout::Csv(dialect) => {
                // A header alone makes a chunk too, since it has columns to show.
                if !is_first && pending.text.is_empty() && pending.is_last {
                    return Ok(None);
                }
                let length = dialect.quoting.whole_rows(pending)?;
                Ok(Some(pending.chunk(length, Grammar::Csv(dialect.clone()))))
            }
        }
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
