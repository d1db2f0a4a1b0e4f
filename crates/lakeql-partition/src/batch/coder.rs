//! Gives each row a dense code for the levels that one input prints.

use arrow_array::RecordBatch;

use super::column::{Column, Columns};
use super::names::Names;
use super::rows::{Caches, Rows};
use crate::error::PartitionFieldError;
use crate::partitioner::Partitioner;
use crate::record::Kind;
use crate::time::{Field, SECONDS_PER_DAY};

pub(super) struct Coder {
    names: Names,
    /// Times in one wall-clock bucket of this many seconds print the same.
    bucket_seconds: i64,
    caches: Caches,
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
        let names = Names::new(input, levels, partitioner.settings);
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

    /// The code of each row, or [`Groups::REJECTED`](super::Groups::REJECTED).
    pub(super) fn encode(&mut self, columns: &Columns, count: usize) -> Vec<u32> {
        self.caches.prepare(columns, self.names.texts.len());
        Rows { names: &mut self.names, caches: &mut self.caches, columns, count }
            .codes(self.bucket_seconds)
    }
}
