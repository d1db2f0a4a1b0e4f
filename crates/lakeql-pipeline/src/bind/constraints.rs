//! A Delta table's constraints. Unlike a load's requirements, they concern rows as they are stored.

use std::collections::BTreeMap;

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_schema::{Fields, Schema};
use lakeql_expr::{Compiled, Context, Expression};
use lakeql_table::{Column, stored_fields};

use super::arrays::batch_of;
use super::recipe::bad_expression;
use super::steps::{StepFault, is_true};
use crate::error::{PipelineError, internal};

#[derive(Default)]
pub(crate) struct Constraints {
    /// The dataset's columns.
    fields: Fields,
    /// Each with the words for it in an error.
    conditions: Vec<(String, Compiled)>,
}

impl Constraints {
    pub(super) fn bind(
        rules: &BTreeMap<String, String>,
        columns: &[Column],
        context: &Context,
    ) -> Result<Self, PipelineError> {
        let schema = Schema::new(stored_fields(columns));
        let bind = |(rule, text): (&String, &String)| {
            let parsed = Expression::parse(text);
            match parsed.and_then(|own| own.compile_condition(&schema, context, &|_| None)) {
                Ok(compiled) => Ok((format!("{text}, which is the table's {rule}"), compiled)),
                Err(error) => Err(bad_expression(format!("the table's {rule}"), error)),
            }
        };
        let conditions = rules.iter().map(bind).collect::<Result<_, _>>()?;
        Ok(Self { fields: schema.fields, conditions })
    }

    /// The rows for which a condition is not true, given all the dataset's columns.
    pub(crate) fn faults(
        &self,
        columns: &[ArrayRef],
        rows: usize,
    ) -> Result<Vec<(usize, StepFault)>, PipelineError> {
        let mut faults = Vec::new();
        for (condition, compiled) in &self.conditions {
            let batch = batch_of(&self.fields, columns.to_vec(), rows).map_err(internal)?;
            // A row on which the condition fails gives null.
            let is_met = is_true(compiled.evaluate_rows(&batch).0.as_boolean());
            let unmet = |row| (row, StepFault::Unmet { condition: condition.clone() });
            faults.extend((!is_met.values()).set_indices().map(unmet));
        }
        Ok(faults)
    }
}
