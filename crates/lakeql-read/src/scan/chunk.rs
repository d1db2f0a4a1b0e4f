//! The records that one thread decodes.

use std::sync::atomic::Ordering::Relaxed;

use super::pass::{Pass, Work, guarded};
use crate::decoded::{Batch, Decoded};
use crate::error::ReadError;
use crate::fault::Position;
use crate::lock::lock;
use crate::shape::Shape;
use crate::shape::outline::Outline;
use crate::source::Source;

/// Consecutive records of one source, not yet decoded.
pub struct Chunk<'a> {
    pub(super) pass: &'a Pass,
    pub(super) source: &'a Source,
    source_index: usize,
    pub(super) sequence: u64,
    work: Work,
    pub(super) shape: Shape,
    is_declared: bool,
}

impl<'a> Chunk<'a> {
    pub(super) fn new(pass: &'a Pass, source_index: usize, sequence: u64, work: Work) -> Self {
        let source = &pass.reader.sources[source_index];
        let shape = lock(&pass.shape).clone();
        Self { pass, source, source_index, sequence, work, shape, is_declared: false }
    }

    /// The chunk's place in the input, from 0 and without gaps.
    pub fn sequence(&self) -> u64 {
        self.sequence
    }

    /// The index of the source that it comes from.
    pub fn source_index(&self) -> usize {
        self.source_index
    }

    /// The name of the source that it comes from.
    pub fn source_name(&self) -> &str {
        &self.source.name
    }

    /// The number of rows before the last batch in its source, if that is Parquet or Arrow.
    pub fn first_row(&self) -> Option<u64> {
        match &self.work {
            Work::Typed(typed) => Some(typed.position(0).line - 1),
            _ => None,
        }
    }

    /// Decodes the next batch.
    pub fn next_batch(&mut self) -> Result<Option<Batch>, ReadError> {
        let decoded = self.decode()?;
        let mut faults = decoded.iter().flat_map(|decoded| &decoded.faults);
        let is_in_doubt = !self.pass.reader.is_surveyed
            && matches!(self.work, Work::Text(_))
            && faults.any(|found| found.fault.may_be_settled_later());
        let is_outdated = self.shape.outline() != self.pass.outline;
        if is_outdated || is_in_doubt {
            self.pass.needs_survey.fetch_or(!is_outdated, Relaxed);
            self.survey()?;
            return Err(ReadError::Widened);
        }
        let batch = match decoded {
            Some(decoded) => decoded.into_batch(&self.pass.outline.fields),
            None if self.share() == self.pass.outline => return Ok(None),
            None => return Err(ReadError::Widened),
        };
        batch.map(Some).map_err(|error| ReadError::format(&self.source.name, error))
    }

    /// Says that a row of the last batch is set aside, for [`Reader::forget_rejects`](crate::Reader::forget_rejects).
    pub fn reject(&mut self, row: usize) {
        if let Work::Text(text) = &mut self.work {
            text.reject(row);
        }
    }

    /// Where a row of the last batch starts.
    pub fn position(&self, row: usize) -> Position {
        match &self.work {
            Work::Text(text) => text.position(row),
            Work::Typed(typed) => typed.position(row),
            Work::Failed(_) => self.start_of_file(),
        }
    }

    /// A row of the last batch as it was written, or as JSON if the input is not text.
    pub fn raw_record(&self, row: usize) -> String {
        match &self.work {
            Work::Text(text) => text.raw_record(row),
            Work::Typed(typed) => typed.raw_record(row),
            Work::Failed(_) => String::new(),
        }
    }

    /// Whether a row of the last batch is a JSON record without the dotted `field`.
    /// The batch shows that and null alike.
    pub fn lacks(&self, row: usize, field: &str) -> bool {
        matches!(&self.work, Work::Text(text) if text.lacks(row, field))
    }

    pub(super) fn start_of_file(&self) -> Position {
        Position { file: self.source.name.clone(), line: 1, is_text: true }
    }

    /// Learns the types of the remaining records.
    pub(super) fn survey(&mut self) -> Result<(), ReadError> {
        if self.declare()? {
            while self.decode()?.is_some() && self.shape.overflow().is_none() {}
        } else if !self.source.keys.is_empty() {
            self.decode()?;
        }
        self.share();
        Ok(())
    }

    /// Adds a typed input's columns to the shape. Returns whether its values have more to tell.
    fn declare(&mut self) -> Result<bool, ReadError> {
        self.is_declared = true;
        match &self.work {
            Work::Typed(typed) => typed.declare(&mut self.shape, self.sequence),
            _ => Ok(true),
        }
    }

    /// Passes on what this chunk has learned, and returns what follows from it all.
    fn share(&self) -> Outline {
        let mut shared = lock(&self.pass.shape);
        shared.merge(self.shape.clone());
        shared.outline()
    }

    fn decode(&mut self) -> Result<Option<Decoded>, ReadError> {
        if !self.is_declared {
            self.declare()?;
        }
        let (shape, options, sequence) =
            (&mut self.shape, &self.pass.reader.options, self.sequence);
        let mut decoded = match &mut self.work {
            Work::Text(text) => text.decode(shape, options, sequence)?,
            Work::Typed(typed) => {
                guarded(Some(self.source), || typed.decode(shape, options, sequence))?
            }
            Work::Failed(error) => return error.take().map_or(Ok(None), Err),
        };
        if let Some(decoded) = &mut decoded {
            for (name, value) in &self.source.keys {
                if self.shape.wants(name) {
                    self.add_key(decoded, name, value.as_deref())?;
                }
            }
        }
        Ok(decoded)
    }
}
