//! Cuts a stream of text into chunks of whole records.

use std::sync::Arc;

use super::chunk::{Grammar, TextChunk};
use super::piece::TextPiece;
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
    /// What the start of an open stream has shown, until its first piece takes that along.
    notes: Vec<Note>,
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
        spellings.respell(&mut dialect.names.unique);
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

    pub(crate) fn live_csv(
        pending: Pending,
        format: Format,
        options: &ReadOptions,
    ) -> Result<Self, ReadError> {
        let mut notes = Vec::new();
        let stream = Self::csv(pending, format, options, &Spellings::default(), &mut notes)?;
        Ok(Self { notes, ..stream })
    }

    pub(crate) fn live_json(
        pending: Pending,
        objects: Objects,
        options: &ReadOptions,
    ) -> Result<Self, ReadError> {
        let mut notes = Vec::new();
        let stream = Self::json(pending, objects, options, &mut notes)?;
        Ok(Self { notes, ..stream })
    }

    fn new(pending: Pending, layout: Layout) -> Self {
        let is_utf8 = is_mostly_valid(&pending.text);
        Self { is_utf8, pending, layout, has_started: false, notes: Vec::new() }
    }

    /// The whole records that have arrived. It waits only if there is none.
    pub(crate) fn next_piece(&mut self) -> Result<Option<TextPiece>, ReadError> {
        let Some((length, grammar)) = self.whole_records(false)? else { return Ok(None) };
        let (start, mut text) = (self.pending.position(), self.pending.take(length));
        text.shrink_to_fit();
        self.is_utf8 = self.is_utf8 || is_mostly_valid(&text);
        Ok(Some(TextPiece {
            text,
            start,
            newline: self.pending.newline,
            grammar,
            is_utf8: self.is_utf8,
            is_last: self.pending.is_last,
            notes: std::mem::take(&mut self.notes),
        }))
    }

    /// About `size` bytes of whole records.
    pub(crate) fn next_chunk(&mut self, size: usize) -> Result<Option<TextChunk>, ReadError> {
        let pending = &mut self.pending;
        let is_first = !std::mem::replace(&mut self.has_started, true);
        if is_first {
            pending.hold_back(size);
        }
        pending.fill(size.max(1))?;
        let Some((length, grammar)) = self.whole_records(is_first)? else { return Ok(None) };
        let (start, text) = (self.pending.position(), self.pending.take(length));
        Ok(Some(TextChunk::new(text, start, self.pending.newline, grammar, self.is_utf8)))
    }

    /// The length of the whole records that are pending, and how they are written.
    fn whole_records(&mut self, is_first: bool) -> Result<Option<(usize, Grammar)>, ReadError> {
        let pending = &mut self.pending;
        Ok(match &mut self.layout {
            Layout::Json(framing) => {
                let length = framing.whole_records(pending)?;
                length.map(|length| (length, Grammar::Json(framing.style.clone())))
            }
            // A header alone makes a chunk too, since it has columns to show.
            Layout::Csv(_) if !is_first && pending.text.is_empty() && pending.is_last => None,
            Layout::Csv(dialect) => {
                Some((dialect.whole_rows(pending)?, Grammar::Csv(dialect.clone())))
            }
        })
    }
}
