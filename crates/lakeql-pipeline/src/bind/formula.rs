//! An expression that is bound to the columns of a scope.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow_array::{ArrayRef, NullArray, new_null_array};
use arrow_schema::{DataType, FieldRef, Fields, Schema};
use lakeql_expr::{Compiled, Context, Expression, Origin, RowError};
use lakeql_table::{Kind, unique_name};

use super::arrays::{batch_of, filled};
use super::recipe::bad_expression;
use super::scope::{ColumnId, Scope, source_field};
use crate::error::{PipelineError, internal};

/// What an expression must give.
#[derive(Clone, Copy)]
pub(crate) enum Gives {
    AnyValue,
    Boolean,
}

pub(crate) struct Formula {
    /// What the expression is for, as an error names it.
    pub(crate) subject: String,
    /// The columns that it reads, with those that only the table has.
    reads: Vec<ColumnId>,
    /// Those of them that the batch has. Only their ids outlast the next step.
    pub(crate) reads_present: Vec<ColumnId>,
    compiled: Compiled,
    /// The scope's columns, with those that only the table has.
    fields: Fields,
    /// Whether it can only give null, since it reads nothing but columns that have no type yet.
    is_untyped: bool,
}

impl Formula {
    pub(crate) fn bind(
        subject: String,
        expression: &Expression,
        gives: Gives,
        scope: &Scope<'_>,
        context: &Context,
    ) -> Result<Self, PipelineError> {
        // A computed column and the one that has moved aside for it have the same source.
        let mut taken = Default::default();
        let distinct = |field: FieldRef| match unique_name(field.name(), &mut taken) {
            name if name == *field.name() => field,
            name => Arc::new(field.as_ref().clone().with_name(name)),
        };
        let fields: Fields = scope.all().iter().map(source_field).map(distinct).collect();
        let exact = expression.map_columns(|path| {
            let id = scope.find_start(path)?;
            let mut exact = [scope.source_path(&id), path[id.0.len()..].to_vec()].concat();
            exact[0].clone_from(fields[id.root()].name());
            Some(exact)
        });

        let schema = Schema::new(fields.clone());
        let compiled = match gives {
            Gives::AnyValue => exact.compile(&schema, context, &|_| None),
            Gives::Boolean => exact.compile_condition(&schema, context, &|_| None),
        };
        let compiled = compiled.map_err(|error| bad_expression(subject.clone(), error))?;
        let reads =
            Vec::from_iter(expression.columns().iter().filter_map(|path| scope.find_start(path)));
        let reads_present = reads.iter().filter(|id| scope.is_present(id)).cloned().collect();
        let mut formula =
            Self { subject, reads, reads_present, compiled, fields, is_untyped: false };

        let reads_only_nulls = !formula.reads.is_empty()
            && formula.reads.iter().all(|id| scope.column(id).kind == Kind::UNTYPED)
            && !expression.reads_file_name()
            && !expression.reads_load_id();
        if reads_only_nulls && matches!(gives, Gives::AnyValue) {
            let (value, failures) = formula.evaluate(&[], 1, &Origin::default())?;
            formula.is_untyped = failures.is_empty() && value.logical_null_count() == 1;
        }
        Ok(formula)
    }

    pub(crate) fn data_type(&self) -> &DataType {
        if self.is_untyped { &DataType::Null } else { self.compiled.data_type() }
    }

    /// A value for each row, and the rows on which the expression fails.
    pub(crate) fn evaluate(
        &self,
        columns: &[ArrayRef],
        rows: usize,
        origin: &Origin<'_>,
    ) -> Result<(ArrayRef, Vec<RowError>), PipelineError> {
        let nulls: ArrayRef = Arc::new(NullArray::new(rows));
        if self.is_untyped {
            return Ok((nulls, Vec::new()));
        }
        let mut input = vec![nulls; self.fields.len()];
        for place in BTreeSet::from_iter(self.reads.iter().map(ColumnId::root)) {
            let data_type = self.fields[place].data_type();
            input[place] = match columns.get(place) {
                Some(column) => filled(column, data_type).map_err(internal)?,
                None => new_null_array(data_type, rows),
            };
        }
        let batch = batch_of(&self.fields, input, rows).map_err(internal)?;
        Ok(self.compiled.evaluate_rows_with(&batch, origin))
    }
}
