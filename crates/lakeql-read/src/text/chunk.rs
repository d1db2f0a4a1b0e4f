//! A run of whole text records, and its decoding.

use std::ops::{BitOr, Range};
use std::sync::Arc;

use super::utf8::{is_mostly_valid, mask_invalid};
use crate::cells::cell::{Cell, Column, Records};
use crate::cells::column::ColumnBuilder;
use crate::cells::search::PADDING;
use crate::cells::value::{Notation, Text, null_words_of_logs};
use crate::csv::dialect::Dialect;
use crate::csv::tokenizer as csv;
use crate::decoded::Decoded;
use crate::error::ReadError;
use crate::evidence::Evidence;
use crate::fault::{Malformed, Position, RowFault};
use crate::json::envelope::lacks;
use crate::json::tokenizer::{self as json, RecordStyle};
use crate::names::Names;
use crate::options::ReadOptions;
use crate::shape::Shape;

#[derive(Clone)]
pub(crate) enum Grammar {
    Csv(Arc<Dialect>),
    Json(RecordStyle),
}

impl Grammar {
    pub(super) fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Csv(own), Self::Csv(other)) => Arc::ptr_eq(own, other),
            (Self::Json(own), Self::Json(other)) => own == other,
            _ => false,
        }
    }
}

/// What each row of a batch is evidence of, in the columns that rejects may narrow.
type Shown = Vec<(usize, Vec<Evidence>)>;

pub(crate) struct TextChunk {
    /// The text, its padding, and then the current batch's unescaped values.
    padded: Vec<u8>,
    length: usize,
    start: Position,
    newline: u8,
    grammar: Grammar,
    /// `None` before the first batch.
    resume_at: Option<usize>,
    invalid_bytes: Vec<usize>,
    /// Whether the text around those bytes shows that it is meant to be UTF-8.
    is_utf8: bool,
    spans: Vec<Range<u32>>,
    shown: Shown,
    /// An offset and the lines before it, so that a run of look-ups reads the text once.
    counted: std::cell::Cell<(usize, u64)>,
}

impl TextChunk {
    pub(crate) fn new(
        text: Vec<u8>,
        start: Position,
        newline: u8,
        grammar: Grammar,
        is_utf8: bool,
    ) -> Self {
        Self {
            length: text.len(),
            padded: text,
            start,
            newline,
            grammar,
            is_utf8,
            resume_at: None,
            invalid_bytes: Vec::new(),
            spans: Vec::new(),
            shown: Vec::new(),
            counted: Default::default(),
        }
    }

    /// The names of its rows' values, unless each record has its own.
    pub(crate) fn names(&self) -> Option<&Names> {
        match &self.grammar {
            Grammar::Csv(dialect) => Some(&dialect.names),
            Grammar::Json(RecordStyle::Rows(names)) => Some(names),
            Grammar::Json(_) => None,
        }
    }

    /// Decodes the next records: all that are left, unless they are sparse and the schema is wide.
    pub(crate) fn decode(
        &mut self,
        shape: &mut Shape,
        options: &ReadOptions,
        chunk: u64,
    ) -> Result<Option<Decoded>, ReadError> {
        self.count_kept(shape);
        let from = match self.resume_at {
            Some(at) if at >= self.length => return Ok(None),
            Some(at) => at,
            None => {
                if simdutf8::basic::from_utf8(&self.padded).is_err() {
                    self.is_utf8 |= is_mostly_valid(&self.padded);
                    self.invalid_bytes = mask_invalid(&mut self.padded);
                }
                0
            }
        };
        self.padded.truncate(self.length);
        self.padded.resize(self.length + PADDING, 0);
        let mut records =
            Records { resume_at: from, findings: shape.findings, ..Records::default() };
        let max_cells = self.length.max(1 << 20);
        let (mut decoded, shown) = match &self.grammar {
            Grammar::Csv(dialect) => {
                let dialect = dialect.clone();
                let mut table =
                    csv::tokenize(&self.padded, &dialect, max_cells / shape.width(), &mut records);
                self.keep(&mut records);
                self.encoding_faults().for_each(|fault| table.clear(fault.row, &dialect));
                self.build(&table.columns(&dialect), Some(&dialect), shape, options, chunk)
            }
            Grammar::Json(style) => {
                let tree = json::tokenize(&self.padded, style, shape, max_cells, &mut records);
                self.keep(&mut records);
                self.build(&tree.columns(), None, shape, options, chunk)
            }
        };
        if let Some((at, why)) = records.dead_end {
            return Err(ReadError::format(&self.position_at(at).to_string(), why));
        }
        shape.findings = records.findings;
        self.shown = shown;
        decoded.faults.splice(0..0, self.encoding_faults().chain(records.faults));
        Ok(Some(decoded))
    }

    fn keep(&mut self, records: &mut Records) {
        self.resume_at = Some(records.resume_at);
        self.spans = std::mem::take(&mut records.spans);
        if !records.unescaped.is_empty() {
            self.padded.append(&mut records.unescaped);
            self.padded.extend([0; PADDING]);
        }
    }

    fn build(
        &self,
        root: &Column<'_>,
        dialect: Option<&Dialect>,
        shape: &mut Shape,
        options: &ReadOptions,
        chunk: u64,
    ) -> (Decoded, Shown) {
        let of_logs =
            dialect.and_then(|dialect| dialect.log_fields.as_ref()).map(|_| null_words_of_logs());
        let null_words = options.null_words.as_deref().or(of_logs.as_deref());
        let notation = match dialect.map(|dialect| dialect.quoting.delimiter) {
            Some(b',') => Notation::AmongCommas,
            Some(_) => Notation::Any,
            None => Notation::Plain,
        };
        let mut builder = ColumnBuilder {
            text: Text { padded: &self.padded, null_words, notation, zone: options.time_zone },
            chunk,
            locate: &|cell: Cell, row: usize| match (cell.start as usize) < self.length {
                true => self.position_at(cell.start as usize),
                false => self.position(row.min(self.spans.len() - 1)),
            },
            faults: Vec::new(),
        };
        shape.has_endless_keys |= root.has_endless_keys;
        let arrays = builder.members(root, shape, &[]);
        let shown = shape.members.iter().enumerate().filter_map(|(place, member)| {
            member.shape.kept?;
            let named = |is: fn(&str, &str) -> bool| {
                root.members.iter().find(|(name, _)| is(name, &member.name))
            };
            arrays[place].as_ref()?;
            let (_, column) = named(|a, b| a == b)
                .or_else(|| named(|a, b| a.to_lowercase() == b.to_lowercase()))?;
            Some((place, column.cells.iter().map(|cell| builder.text.evidence(cell)).collect()))
        });
        let shown = shown.collect();
        (Decoded { rows: self.spans.len(), arrays, faults: builder.faults }, shown)
    }

    /// Takes a row of the last batch out of what [`count_kept`](Self::count_kept) counts.
    pub(crate) fn reject(&mut self, row: usize) {
        self.shown.iter_mut().for_each(|(_, rows)| rows[row] = Evidence::NONE);
    }

    fn count_kept(&mut self, shape: &mut Shape) {
        for (place, rows) in self.shown.drain(..) {
            let kept = &mut shape.members[place].shape.kept;
            *kept = kept.map(|earlier| rows.into_iter().fold(earlier, BitOr::bitor));
        }
    }

    fn encoding_faults(&self) -> impl Iterator<Item = RowFault> {
        self.invalid_bytes.iter().filter_map(|&at| {
            let row = self.spans.partition_point(|span| span.end as usize <= at);
            (self.spans.get(row)?.start as usize <= at).then(|| {
                RowFault::malformed(
                    row,
                    if self.is_utf8 {
                        Malformed::BrokenCharacter
                    } else {
                        Malformed::OtherEncoding
                    },
                )
            })
        })
    }

    pub(crate) fn position(&self, row: usize) -> Position {
        self.position_at(self.spans[row].start as usize)
    }

    fn position_at(&self, offset: usize) -> Position {
        let (from, lines) =
            Some(self.counted.get()).filter(|(from, _)| *from <= offset).unwrap_or_default();
        let lines =
            lines + memchr::memchr_iter(self.newline, &self.padded[from..offset]).count() as u64;
        self.counted.set((offset, lines));
        Position { line: self.start.line + lines, ..self.start.clone() }
    }

    pub(crate) fn lacks(&self, row: usize, field: &str) -> bool {
        let Grammar::Json(style) = &self.grammar else { return false };
        let span = &self.spans[row];
        let record = &self.padded[span.start as usize..span.end as usize];
        let is_property =
            || *style == RecordStyle::Features && !lacks(record, &format!("properties.{field}"));
        record.starts_with(b"{") && lacks(record, field) && !is_property()
    }

    pub(crate) fn raw_record(&self, row: usize) -> String {
        let span = &self.spans[row];
        String::from_utf8_lossy(&self.padded[span.start as usize..span.end as usize]).into_owned()
    }
}
