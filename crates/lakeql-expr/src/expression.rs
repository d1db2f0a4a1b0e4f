use std::fmt;
use std::str::FromStr;

use arrow_array::{ArrayRef, BooleanArray, RecordBatch, new_null_array};
use arrow_schema::{DataType, Schema};
use arrow_select::nullif::nullif;

use crate::bind::Binder;
use crate::context::{Context, Origin};
use crate::engine::{Node, Rows};
use crate::error::{ExprError, Problem, RowError};
use crate::ranges::{ColumnRanges, Judge, Verdict};
use crate::syntax::Syntax;
use crate::types::Type;

/// A parsed expression. It prints as the text that it was given.
#[derive(Debug, Clone)]
pub struct Expression {
    text: String,
    syntax: Syntax,
}

impl Expression {
    /// Checks the syntax. Functions, columns and types are checked by [`Self::compile`].
    pub fn parse(text: &str) -> Result<Self, ExprError> {
        let syntax = Syntax::parse(text).map_err(|problem| problem.within(text))?;
        Ok(Self { text: text.to_owned(), syntax })
    }

    /// The dotted column paths that the expression names, each once.
    pub fn columns(&self) -> Vec<Vec<String>> {
        let mut paths = Vec::new();
        self.syntax.collect_columns(&mut paths);
        paths
    }

    /// Whether it reads [`Context::now`].
    pub fn reads_clock(&self) -> bool {
        // Every other function that can be called with no arguments tells the time.
        self.syntax.calls_without_arguments(|name| {
            !matches!(name, "concat" | "input_file_name" | "load_id")
        })
    }

    /// Whether it reads [`Origin::file_name`], so that a batch must not mix files.
    pub fn reads_file_name(&self) -> bool {
        self.syntax.calls_without_arguments(|name| name == "input_file_name")
    }

    /// Whether it reads [`Origin::load_id`].
    pub fn reads_load_id(&self) -> bool {
        self.syntax.calls_without_arguments(|name| name == "load_id")
    }

    /// The same expression over other columns. `rename` is given each whole dotted path, and
    /// returns `None` to leave it. The result still prints as the text that was parsed.
    #[must_use]
    pub fn map_columns(&self, rename: impl Fn(&[String]) -> Option<Vec<String>>) -> Self {
        let mut mapped = self.clone();
        mapped.syntax.rename_columns(&rename);
        mapped
    }

    /// Text that is equal for spellings that differ only in spacing, or in the case of keywords
    /// and functions. It is for comparing, not for parsing.
    pub fn canonical(&self) -> String {
        self.syntax.to_string()
    }

    /// Resolves names, checks types and computes the constant parts.
    ///
    /// A column path is matched exactly, then ignoring case, then through `alias`, which turns
    /// another name for a column into its path in `schema`.
    pub fn compile(
        &self,
        schema: &Schema,
        context: &Context,
        alias: &dyn Fn(&[String]) -> Option<Vec<String>>,
    ) -> Result<Compiled, ExprError> {
        let root = Binder::new(schema, *context, alias).bind_result(&self.syntax);
        Ok(Compiled { root: root.map_err(|problem| problem.within(&self.text))? })
    }

    /// As [`Self::compile`], for an expression that must be true or false. Its results are
    /// [`BooleanArray`]s.
    pub fn compile_condition(
        &self,
        schema: &Schema,
        context: &Context,
        alias: &dyn Fn(&[String]) -> Option<Vec<String>>,
    ) -> Result<Compiled, ExprError> {
        let compiled = self.compile(schema, context, alias)?;
        match compiled.root.ty {
            Type::Boolean => Ok(compiled),
            Type::Null => Ok(Compiled { root: Node::null(Type::Boolean, DataType::Boolean) }),
            other => {
                let message = format!(
                    "a condition must be BOOLEAN, but this is {other}; compare it with a value"
                );
                Err(Problem::at(0, message).within(&self.text))
            }
        }
    }

    /// For which rows of each of `groups` groups a condition is true, as far as the ranges of the
    /// columns prove it. `ranges` has one for each field of `schema`, which the condition must name
    /// exactly.
    pub fn judge(
        &self,
        schema: &Schema,
        context: &Context,
        ranges: &[ColumnRanges],
        groups: usize,
    ) -> Vec<Verdict> {
        Judge { schema, context: *context, ranges, groups }.verdicts(&self.syntax)
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl FromStr for Expression {
    type Err = ExprError;

    fn from_str(text: &str) -> Result<Self, ExprError> {
        Self::parse(text)
    }
}

/// An expression that is ready for batches of one schema, on any number of threads.
///
/// Columns are found by their index in that schema. Text may come in, and go out, as
/// `Dictionary(Int32, Utf8)`, whose values may be repeated or unused.
#[derive(Clone)]
pub struct Compiled {
    root: Node,
}

impl Compiled {
    /// The type of the result. Timestamps are in microseconds, and a bare `NULL` is text.
    pub fn data_type(&self) -> &DataType {
        &self.root.data_type
    }

    /// A value for each row, or else the first row that fails.
    pub fn evaluate(&self, batch: &RecordBatch) -> Result<ArrayRef, RowError> {
        let (values, failures) = self.run(batch, &Origin::default());
        failures.into_iter().min_by_key(|failure| failure.row).map_or(Ok(values), Err)
    }

    /// A value for each row, and the rows that fail, in order. Their values are null.
    pub fn evaluate_rows(&self, batch: &RecordBatch) -> (ArrayRef, Vec<RowError>) {
        self.evaluate_rows_with(batch, &Origin::default())
    }

    /// As [`Self::evaluate_rows`], for a batch whose file or load is known.
    pub fn evaluate_rows_with(
        &self,
        batch: &RecordBatch,
        origin: &Origin<'_>,
    ) -> (ArrayRef, Vec<RowError>) {
        let (values, failures) = self.run(batch, origin);
        if failures.is_empty() {
            return (values, failures);
        }
        let mut by_row = vec![None; batch.num_rows()];
        for failure in failures {
            let row = failure.row;
            by_row[row].get_or_insert(failure);
        }
        let has_failed: BooleanArray =
            by_row.iter().map(|failure| Some(failure.is_some())).collect();
        let values = nullif(&values, &has_failed).unwrap_or(values);
        (values, by_row.into_iter().flatten().collect())
    }

    fn run(&self, batch: &RecordBatch, origin: &Origin<'_>) -> (ArrayRef, Vec<RowError>) {
        Rows::run(batch.columns(), *origin, batch.num_rows(), |rows| {
            self.root.evaluate(rows).export(self.data_type(), rows.len).unwrap_or_else(|error| {
                rows.fail_all(&error.to_string());
                new_null_array(self.data_type(), rows.len)
            })
        })
    }
}

impl fmt::Debug for Compiled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Compiled").field("data_type", self.data_type()).finish_non_exhaustive()
    }
}
