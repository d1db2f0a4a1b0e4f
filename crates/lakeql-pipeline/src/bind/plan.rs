//! What binding produces.

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_schema::Fields;
use lakeql_table::{Column, Dataset, Rules};

use super::input::{InputColumns, ReadAs};
use super::keying::Keying;
use super::steps::Step;
use super::target::Target;
use crate::error::PipelineError;
use crate::keys::RowId;
use crate::remedy::Note;
use crate::report::Rename;

/// Everything that a pass does to each batch.
pub(crate) struct Plan {
    /// The input's columns.
    pub(crate) input: Fields,
    pub(crate) steps: Vec<Step>,
    pub(crate) targets: Vec<Target>,
    /// With a key, records are held until it is known which of them count.
    pub(crate) keying: Option<Keying>,
    pub(crate) sieve: Option<Arc<dyn Sieve>>,
    /// The table's rules after the load.
    pub(crate) rules: Rules,
    /// Whether a value that does not fit the table's type changes that type, and is no fault.
    pub(crate) follows_drift: bool,
    /// The path in the input and the path in the first target of each stored column.
    pub(crate) paths: Vec<(Vec<String>, Vec<String>)>,
    pub(crate) notes: Vec<Note>,
}

impl Plan {
    /// Has a dataset remember how the input's dates and numbers were read, by the input's paths.
    pub(crate) fn keep_readings(&self, dataset: &mut Dataset, readings: &[(Vec<String>, String)]) {
        for (source, reading) in readings {
            let path = self.paths.iter().find(|(own, _)| own == source);
            if let Some(column) = path.and_then(|(_, path)| column_at(&mut dataset.columns, path)) {
                column.reading = Some(reading.clone());
            }
        }
    }

    /// The stored columns whose names in the table are not those of the input.
    pub(crate) fn renames(&self) -> Vec<Rename> {
        let renamed = self.paths.iter().filter(|(from, to)| from.last() != to.last());
        renamed.map(|(from, to)| Rename { from: from.join("."), to: to.join(".") }).collect()
    }

    /// The input's columns that something reads, unless that is all of them.
    pub(crate) fn needed_columns(&self) -> Option<Vec<String>> {
        let mut is_needed = vec![false; self.input.len()];
        let in_steps = self.steps.iter().flat_map(Step::places_read);
        let in_key = self.keying.iter().flat_map(Keying::places_read);
        for place in in_steps.chain(in_key).chain(self.targets.iter().flat_map(Target::places_read))
        {
            is_needed.get_mut(place).into_iter().for_each(|own| *own = true);
        }
        let needed = self.input.iter().zip(&is_needed).filter(|(_, is_needed)| **is_needed);
        let needed = Vec::from_iter(needed.map(|(field, _)| field.name().clone()));
        // A batch without columns would not say how many rows it has.
        (1..self.input.len()).contains(&needed.len()).then_some(needed)
    }
}

fn column_at<'a>(columns: &'a mut [Column], path: &[String]) -> Option<&'a mut Column> {
    let (name, rest) = path.split_first()?;
    let column = columns.iter_mut().find(|column| column.name == *name)?;
    if rest.is_empty() { Some(column) } else { column_at(column.kind.members_mut(), rest) }
}

/// A batch of one of a table's own files.
pub(crate) struct StoredRows<'a> {
    /// Its unit is the index of the file among the reader's sources.
    pub(crate) first: RowId,
    pub(crate) count: usize,
    /// The stored columns of the target's dataset.
    pub(crate) columns: &'a [ArrayRef],
}

/// Sees the rows of a table's own files, and says which of them are written again.
pub(crate) trait Sieve: Send + Sync {
    /// Sets the partition of each row that is left out to [`Rows::SKIP`](lakeql_parquet::Rows::SKIP).
    /// It sees a batch again if the plan is revised.
    fn sift(&self, rows: &StoredRows<'_>, partitions: &mut [u32]) -> Result<(), PipelineError>;
}

/// A plan that is still to be finished, since reading the input as it asks may change the columns.
pub(crate) struct Draft<'a> {
    pub(crate) read_as: ReadAs,
    /// It is of use only if the columns stay as they are.
    pub(crate) finish: Box<dyn FnOnce() -> Result<Plan, PipelineError> + 'a>,
}

/// Makes plans for an input, as far as that is known. It is a pure function.
pub(crate) trait Planner: Send + Sync {
    /// Whether it looks at [`InputColumns::sample`].
    fn needs_sample(&self) -> bool {
        false
    }

    fn draft<'a>(&'a self, input: &'a InputColumns) -> Result<Draft<'a>, PipelineError>;
}
