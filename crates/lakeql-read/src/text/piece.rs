//! Whole records that were cut from an open stream, and are read later.

use std::fmt;

use super::chunk::{Grammar, TextChunk};
use crate::cells::search::PADDING;
use crate::fault::Position;
use crate::options::ChunkSize;
use crate::remedy::Note;
use crate::spellings::Spellings;

/// Whole JSON or CSV records of a [`LiveStream`](crate::LiveStream).
/// [`Source::pieces`](crate::Source::pieces) reads them.
pub struct TextPiece {
    pub(crate) text: Vec<u8>,
    pub(crate) start: Position,
    pub(crate) newline: u8,
    pub(crate) grammar: Grammar,
    pub(crate) is_utf8: bool,
    pub(crate) is_last: bool,
    /// What the stream's start has shown. Only the first piece has any.
    pub(crate) notes: Vec<Note>,
}

impl TextPiece {
    /// The bytes of its text.
    pub fn size(&self) -> usize {
        self.text.len()
    }

    /// Whether only the stream's end has ended it. If the producer was killed, it may be cut short.
    pub fn is_last(&self) -> bool {
        self.is_last
    }

    /// Adds this to the `earlier` pieces of its stream, joining small ones.
    pub fn add_to(self, earlier: &mut Vec<Self>) {
        let has_room = |last: &Self| last.size() + self.size() <= ChunkSize::default().batch_bytes;
        match earlier.last_mut() {
            Some(last) if has_room(last) && last.grammar.is_same(&self.grammar) => {
                last.text.extend(self.text);
            }
            _ => earlier.push(self),
        }
    }

    pub(crate) fn chunk(&self, spellings: &Spellings) -> TextChunk {
        let mut grammar = self.grammar.clone();
        if let Grammar::Csv(dialect) = &mut grammar {
            spellings.respell(&mut std::sync::Arc::make_mut(dialect).names.unique);
        }
        let mut text = Vec::with_capacity(self.text.len() + PADDING);
        text.extend_from_slice(&self.text);
        TextChunk::new(text, self.start.clone(), self.newline, grammar, self.is_utf8)
    }
}

impl fmt::Debug for TextPiece {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes from {}", self.size(), self.start)
    }
}
