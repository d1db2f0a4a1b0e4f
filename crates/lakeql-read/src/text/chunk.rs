//! A run of whole text records, and its decoding.

use std::ops::{BitOr, Range};
use std::sync::Arc;

use serde_json::Value;

use super::cell::{Cell, Column, Records};
use super::column::ColumnBuilder;
use super::search::PADDING;
use super::value::Text;
use crate::csv::{self, Dialect};
use crate::evidence::Evidence;
use crate::json::{self, RecordStyle};
use crate::scan::Decoded;
use crate::shape::Shape;
use crate::{Malformed, Position, ReadOptions, RowFault};

pub(crate) enum Grammar {
    Csv(Arc<Dialect>),
    Json(RecordStyle),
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
    spans: Vec<Range<u32>>,
    shown: Shown,
    /// An offset and the lines before it, so that a run of look-ups reads the text once.
    counted: std::cell::Cell<(usize, u64)>,
}

impl TextChunk {
    pub(crate) fn new(text: Vec<u8>, start: Position, newline: u8, grammar: Grammar) -> Self {
        Self {
            length: text.len(),
            padded: text,
            start,
            newline,
            grammar,
            resume_at: None,
            invalid_bytes: Vec::new(),
            spans: Vec::new(),
            shown: Vec::new(),
            counted: Default::default(),
        }
    }

    /// Decodes the next records: all that are left, unless they are sparse and the schema is wide.
    pub(crate) fn decode(
        &mut self,
        shape: &mut Shape,
        options: &ReadOptions,
        chunk: u64,
    ) -> Option<Decoded> {
        self.count_kept(shape);
        let from = match self.resume_at {
            Some(at) if at >= self.length => return None,
            Some(at) => at,
            None => {
                self.invalid_bytes = mask_invalid_utf8(&mut self.padded);
                0
            }
        };
        self.padded.truncate(self.length);
        self.padded.resize(self.length + PADDING, 0);
        let mut records = Records { resume_at: from, ..Records::default() };
        let max_cells = self.length.max(1 << 20);
        let (mut decoded, shown) = match &self.grammar {
            Grammar::Csv(dialect) => {
                let dialect = dialect.clone();
                let mut table =
                    csv::tokenize(&self.padded, &dialect, max_cells / shape.width(), &mut records);
                self.keep(&mut records);
                self.encoding_faults().for_each(|fault| table.clear(fault.row, &dialect));
                self.build(
                    &table.columns(&dialect),
                    dialect.quoting.delimiter != b',',
                    shape,
                    options,
                    chunk,
                )
            }
            Grammar::Json(style) => {
                let tree = json::tokenize(&self.padded, *style, shape, max_cells, &mut records);
                self.keep(&mut records);
                self.build(&tree.columns(), false, shape, options, chunk)
            }
        };
        self.shown = shown;
        decoded.faults.splice(0..0, self.encoding_faults().chain(records.faults));
        Some(decoded)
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
        decimal_comma: bool,
        shape: &mut Shape,
        options: &ReadOptions,
        chunk: u64,
    ) -> (Decoded, Shown) {
        let null_words = options.null_words.as_deref();
        let mut builder = ColumnBuilder {
            text: Text { padded: &self.padded, null_words, decimal_comma, zone: options.time_zone },
            chunk,
            locate: &|cell: Cell, row: usize| match (cell.start as usize) < self.length {
                true => self.position_at(cell.start as usize),
                false => self.position(row.min(self.spans.len() - 1)),
            },
            faults: Vec::new(),
        };
        if root.has_endless_keys {
            shape.evidence |= Evidence::ENDLESS_KEYS;
        }
        let arrays = builder.members(root, shape, &[]);
        let shown = shape.members.iter().enumerate().filter_map(|(place, member)| {
            member.shape.kept?;
            let (_, column) = root.members.iter().find(|(name, _)| *name == member.name)?;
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
            (self.spans.get(row)?.start as usize <= at)
                .then(|| RowFault::malformed(row, Malformed::OtherEncoding))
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
        let Grammar::Json(style) = self.grammar else { return false };
        let Ok(record) = serde_json::from_str::<Value>(&self.raw_record(row)) else { return false };
        let is_absent = |record: &Value| {
            let nested = field.split('.').try_fold(record, |value, key| match value {
                Value::Null => Some(value),
                _ => value.get(key),
            });
            record.get(field).or(nested).is_none()
        };
        is_absent(&record) && (style != RecordStyle::Features || is_absent(&record["properties"]))
    }

    pub(crate) fn raw_record(&self, row: usize) -> String {
        let span = &self.spans[row];
        String::from_utf8_lossy(&self.padded[span.start as usize..span.end as usize]).into_owned()
    }
}

/// Overwrites what is not UTF-8 with `?`, so that the other records can still be read.
fn mask_invalid_utf8(text: &mut [u8]) -> Vec<usize> {
    let mut positions = Vec::new();
    let mut from = 0;
    while let Err(error) = simdutf8::compat::from_utf8(&text[from..]) {
        from += error.valid_up_to();
        text[from] = b'?';
        positions.push(from);
    }
    positions
}
