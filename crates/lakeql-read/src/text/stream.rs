//! Cuts a stream of text into chunks of whole records.

use std::sync::Arc;

use super::chunk::{Grammar, TextChunk};
use super::utf8::is_mostly_valid;
use crate::csv::dialect::Dialect;
use crate::csv::header::read_header;
use crate::error::ReadError;
use crate::json::framing::{Framing, Objects};
use crate::options::{Format, ReadOptions};
use crate::pending::Pending;
use crate::remedy::Note;
use crate::spellings::Spellings;

pub(crate) struct TextStream {
    pending: Pending,
    layout: Layout,
    has_started: bool,
    /// Whether the first bytes have shown the text to be UTF-8, and not just ASCII.
    is_utf8: bool,
}

enum Layout {
    Csv(Arc<Dialect>),
    Json(Framing),
}

impl TextStream {
    pub(crate) fn csv(
        mut pending: Pending,
        format: Format,
        options: &ReadOptions,
        spellings: &Spellings,
        notes: &mut Vec<Note>,
    ) -> Result<Self, ReadError> {
        let mut dialect = read_header(&mut pending, format, options, notes)?;
        spellings.respell(&mut dialect.names);
        Ok(Self::new(pending, Layout::Csv(Arc::new(dialect))))
    }

    pub(crate) fn json(
        mut pending: Pending,
        objects: Objects,
        options: &ReadOptions,
        notes: &mut Vec<Note>,
    ) -> Result<Self, ReadError> {
        let framing = Framing::read_start(&mut pending, objects, options, notes)?;
        Ok(Self::new(pending, Layout::Json(framing)))
    }

    fn new(pending: Pending, layout: Layout) -> Self {
        Self { is_utf8: is_mostly_valid(&pending.text), pending, layout, has_started: false }
    }

    /// About `size` bytes of whole records.
    pub(crate) fn next_chunk(&mut self, size: usize) -> Result<Option<TextChunk>, ReadError> {
        let pending = &mut self.pending;
        let is_first = !std::mem::replace(&mut self.has_started, true);
        if is_first {
            pending.hold_back(size);
        }
        pending.fill(size.max(1))?;
        let (length, grammar) = match &mut self.layout {
            Layout::Json(framing) => match framing.whole_records(pending)? {
                Some(length) => (length, Grammar::Json(framing.style.clone())),
                None => return Ok(None),
            },
            // A header alone makes a chunk too, since it has columns to show.
            Layout::Csv(_) if !is_first && pending.text.is_empty() && pending.is_last => {
                return Ok(None);
            }
            Layout::Csv(dialect) => (dialect.whole_rows(pending)?, Grammar::Csv(dialect.clone())),
        };
        let start = pending.position();
        Ok(Some(TextChunk::new(
            pending.take(length),
            start,
            pending.newline,
            grammar,
            self.is_utf8,
        )))
    }
}
