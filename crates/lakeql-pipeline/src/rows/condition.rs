//! The condition of a delete, bound to one dataset.

use std::cell::RefCell;

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_buffer::BooleanBuffer;
use arrow_schema::{Field, Schema};
use lakeql_expr::{ColumnRanges, Compiled, Context, Expression, RowError, Verdict};
use lakeql_table::{Dataset, Definition};

use super::lookup::Lookup;
use crate::bind::{bad_expression, batch_of, is_true};
use crate::error::{InvalidSetting, PipelineError, internal};
use crate::remedy::Setting;

#[derive(Clone)]
pub(super) struct Condition {
    /// What it reads. Each is a column of `schema`, under its dotted name.
    pub(super) lookups: Vec<Lookup>,
    schema: Schema,
    expression: Expression,
    compiled: Compiled,
    context: Context,
}

impl Condition {
    pub(super) fn bind(
        expression: &Expression,
        table: &Definition,
        dataset: &Dataset,
        context: Context,
    ) -> Result<Self, PipelineError> {
        if expression.reads_file_name() || expression.reads_load_id() {
            return Err(InvalidSetting::RowsWithoutOrigin.into());
        }
        let find = |path: &[String]| {
            let in_other = |other| {
                find(other, path).map(|(lookup, length)| (lookup.moved(other, dataset), length))
            };
            find(dataset, path).or_else(|| table.datasets.iter().rev().find_map(in_other))
        };
        if let Some(path) = expression.columns().into_iter().find(|path| find(path).is_none()) {
            let (name, columns) = (path.join("."), &dataset.columns);
            return Err(InvalidSetting::unknown_column(Setting::Rows, &name, columns).into());
        }
        let lookups = RefCell::new(Vec::<Lookup>::new());
        let expression = expression.map_columns(|path| {
            let ((lookup, length), lookups) = (find(path)?, &mut *lookups.borrow_mut());
            let flat = [std::slice::from_ref(&lookup.name), &path[length..]].concat();
            if lookups.iter().all(|known| known.name != lookup.name) {
                lookups.push(lookup);
            }
            Some(flat)
        });
        let lookups = lookups.into_inner();
        let field = |lookup: &Lookup| Field::new(&lookup.name, lookup.data_type.clone(), true);
        let schema = Schema::new(Vec::from_iter(lookups.iter().map(field)));
        let compiled = expression.compile_condition(&schema, &context, &|_| None);
        let compiled = compiled.map_err(|error| bad_expression("the condition".into(), error))?;
        Ok(Self { lookups, schema, expression, compiled, context })
    }

    /// For which rows of each of these many files it is true, as far as `ranges` prove.
    pub(super) fn judge(&self, ranges: &[ColumnRanges], files: usize) -> Vec<Verdict> {
        self.expression.judge(&self.schema, &self.context, ranges, files)
    }

    /// The rows for which it is true, or the first on which it fails.
    pub(super) fn test(
        &self,
        columns: Vec<ArrayRef>,
        rows: usize,
    ) -> Result<Result<BooleanBuffer, RowError>, PipelineError> {
        let batch = batch_of(&self.schema.fields, columns, rows).map_err(internal)?;
        Ok(self.compiled.evaluate(&batch).map(|own| is_true(own.as_boolean()).into_parts().0))
    }
}

/// What the start of a dotted path means in a dataset, and how many of its parts that takes.
/// The rest may be a map's key. As for readers, a directory key hides a column of its name.
fn find(dataset: &Dataset, path: &[String]) -> Option<(Lookup, usize)> {
    if let Some(key) = Lookup::computed_key(dataset.layout(), path.first()?) {
        return Some((key, 1));
    }
    let mut lengths = (1..=path.len()).rev();
    lengths.find_map(|length| Some((Lookup::named(dataset, &path[..length].join("."))?, length)))
}
