//! Gives each row a dense code for the levels that one input prints.

use arrow_array::RecordBatch;
use foldhash::HashMap;

use super::Groups;
use super::column::{Column, Columns};
use super::rows::{Caches, Rows};
use crate::error::PartitionFieldError;
use crate::layout::Level;
use crate::partitioner::Partitioner;
use crate::record::{Input, Kind, Reading, Refusal, Scalar, Settings};
use crate::time::{Field, SECONDS_PER_DAY};

pub(super) struct Coder {
    names: Names,
    /// Times in one wall-clock bucket of this many seconds print the same.
    bucket_seconds: i64,
    caches: Caches,
}

/// The text that each code stands for: the input's levels, each followed by `/`.
pub(super) struct Names {
    pub(super) input: Input,
    levels: Vec<Level>,
    pub(super) settings: Settings,
    texts: Vec<Box<str>>,
    codes: HashMap<Box<str>, u32>,
    scratch: String,
}

impl Coder {
    pub(super) fn new(partitioner: &Partitioner, index: usize) -> Self {
        let layout = partitioner.layout();
        let input = layout.inputs[index].clone();
        let finest = layout
            .date_fields(index)
            .filter_map(Field::resolution_seconds)
            .min()
            .unwrap_or(SECONDS_PER_DAY);
        let bucket_seconds = match input.kind {
            Kind::Time { step: Some(step) } => step.common_divisor(finest),
            _ => finest,
        };
        let levels = layout.levels.iter().filter(|level| level.input == index).cloned().collect();
        let (texts, codes, scratch) = Default::default();
        let names = Names { input, levels, settings: partitioner.settings, texts, codes, scratch };
        Self { names, bucket_seconds, caches: Caches::default() }
    }

    pub(super) fn code_count(&self) -> usize {
        self.names.texts.len()
    }

    /// The name of each of the input's levels.
    pub(super) fn level_names(&self, code: u32) -> std::str::Split<'_, char> {
        self.names.texts[code as usize].split('/')
    }

    pub(super) fn columns<'a>(&self, batch: &'a RecordBatch) -> Columns<'a> {
        Columns(self.names.input.source.fields().map(|name| Column::find(batch, name)).collect())
    }

    /// Why a row has no code.
    pub(super) fn error(&mut self, columns: &Columns, row: usize) -> Option<PartitionFieldError> {
        let refusal = self.names.spell(columns, row).err()?;
        let value = columns.get(refusal.field).map(|column| column.json(row));
        Some(self.names.input.error(refusal, row as u64, value))
    }

    /// The code of each row, or [`Groups::REJECTED`].
    pub(super) fn encode(&mut self, columns: &Columns, count: usize) -> Vec<u32> {
        self.caches.prepare(columns, self.names.texts.len());
        Rows { names: &mut self.names, caches: &mut self.caches, columns, count }
            .codes(self.bucket_seconds)
    }
}

impl Names {
    pub(super) fn read<'a>(
        &self,
        columns: &Columns<'a>,
        row: usize,
    ) -> Result<Reading<'a>, Refusal> {
        self.input.read(&self.settings, |field| {
            columns.get(field).map_or(Scalar::Missing, |column| column.scalar(row))
        })
    }

    fn spell(&mut self, columns: &Columns, row: usize) -> Result<(), Refusal> {
        let reading = self.read(columns, row)?;
        self.scratch.clear();
        for level in &self.levels {
            level.print(&reading, &mut self.scratch)?;
            self.scratch.push('/');
        }
        Ok(())
    }

    /// Spells a row out, as the one-record form does, and finds the code of that text.
    #[inline(never)]
    pub(super) fn code(&mut self, columns: &Columns, row: usize) -> u32 {
        if self.spell(columns, row).is_err() {
            return Groups::REJECTED;
        }
        if let Some(&code) = self.codes.get(self.scratch.as_str()) {
            return code;
        }
        let code = self.texts.len() as u32;
        self.texts.push(self.scratch.as_str().into());
        self.codes.insert(self.scratch.as_str().into(), code);
        code
    }
}
