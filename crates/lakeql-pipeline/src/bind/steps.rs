//! What is done to each batch before it is stored: derived columns, the filter and the requirements.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray};
use arrow_select::filter::FilterBuilder;
use lakeql_expr::{Origin, RowError};

use super::arrays::put;
use super::formula::Formula;
use super::scope::ColumnId;
use crate::error::{PipelineError, internal};

pub(crate) struct Step {
    pub(super) formula: Formula,
    pub(super) effect: Effect,
}

impl Step {
    /// The places of the batch's columns that it needs.
    pub(super) fn places_read(&self) -> impl Iterator<Item = usize> {
        let changed = match &self.effect {
            Effect::Put(id, _) if !id.is_top_level() => Some(id),
            _ => None,
        };
        self.formula.reads_present.iter().chain(changed).map(ColumnId::root)
    }
}

pub(super) enum Effect {
    /// Puts the values at a column, which has this name if it is a new field of a struct.
    Put(ColumnId, String),
    /// Leaves out the rows for which the value is not true.
    Filter,
    /// Makes those rows faulty. It holds the condition's text.
    Require(String),
}

/// Why a step has made a row faulty.
#[derive(Clone)]
pub(crate) enum StepFault {
    Failed { subject: String, message: String },
    Unmet { condition: String },
    NullKey { column: String },
}

/// A batch on its way through the steps.
pub(crate) struct Shaped {
    pub(crate) columns: Vec<ArrayRef>,
    pub(crate) rows: usize,
    /// The row of the reader's batch that each row is, once some are filtered out.
    kept: Option<Vec<usize>>,
    /// By the rows of the reader's batch.
    pub(crate) faults: Vec<(usize, StepFault)>,
}

impl Shaped {
    pub(crate) fn new(columns: Vec<ArrayRef>, rows: usize) -> Self {
        Self { columns, rows, kept: None, faults: Vec::new() }
    }

    /// Where a row was in the reader's batch.
    pub(crate) fn original_row(&self, row: usize) -> usize {
        self.kept.as_ref().map_or(row, |kept| kept[row])
    }

    /// Where a row of the reader's batch is now, unless it is filtered out.
    pub(crate) fn current_row(&self, original: usize) -> Option<usize> {
        self.kept.as_ref().map_or(Some(original), |kept| kept.binary_search(&original).ok())
    }

    pub(crate) fn apply(
        &mut self,
        steps: &[Step],
        origin: &Origin<'_>,
    ) -> Result<(), PipelineError> {
        for Step { formula, effect } in steps {
            let (values, failures) = formula.evaluate(&self.columns, self.rows, origin)?;
            for RowError { row, message, .. } in failures {
                self.blame(row, StepFault::Failed { subject: formula.subject.clone(), message });
            }
            match effect {
                Effect::Put(id, name) => {
                    put(&mut self.columns, &id.0, name, values).map_err(internal)?;
                }
                Effect::Filter => self.keep(values.as_boolean())?,
                Effect::Require(condition) => {
                    let is_met = is_true(values.as_boolean());
                    for row in (!is_met.values()).set_indices() {
                        self.blame(row, StepFault::Unmet { condition: condition.clone() });
                    }
                }
            }
        }
        Ok(())
    }

    fn blame(&mut self, row: usize, fault: StepFault) {
        self.faults.push((self.original_row(row), fault));
    }

    fn keep(&mut self, condition: &BooleanArray) -> Result<(), PipelineError> {
        let is_kept = is_true(condition);
        let kept = Vec::from_iter(is_kept.values().set_indices().map(|row| self.original_row(row)));
        if kept.len() < self.rows {
            let filter = FilterBuilder::new(&is_kept).optimize().build();
            let columns = self.columns.iter().map(|column| filter.filter(column));
            self.columns = columns.collect::<Result<_, _>>().map_err(internal)?;
            (self.rows, self.kept) = (kept.len(), Some(kept));
        }
        Ok(())
    }
}

/// `condition`, with false for null.
pub(crate) fn is_true(condition: &BooleanArray) -> BooleanArray {
    match condition.nulls() {
        Some(nulls) => BooleanArray::new(condition.values() & nulls.inner(), None),
        None => condition.clone(),
    }
}
