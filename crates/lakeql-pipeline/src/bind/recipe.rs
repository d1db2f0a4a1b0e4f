//! The columns that a load computes: added, audit and partition columns, in that order.

use lakeql_expr::{ExprError, Expression};
use lakeql_table::{Column, ColumnNames, SavedExpression, columns_along, vacated_name};

use super::scope::Scope;
use crate::config::{PartitionBy, WriteConfig};
use crate::error::PipelineError;

const AUDIT_COLUMNS: [(&str, &str); 3] =
    [("__created_at", "now()"), ("__updated_at", "now()"), ("__updated_by", "'lakeql'")];
const LOAD_TIME_COLUMNS: [(&str, &str); 3] = [
    ("load_timestamp", "now()"),
    ("load_timestamp_year", "year(now())"),
    ("load_timestamp_month", "month(now())"),
];

/// One column to compute.
#[derive(Clone, Debug)]
pub(super) struct Recipe {
    pub(super) name: String,
    pub(super) expression: Expression,
    /// Whether an input column of this name is replaced, or moves aside to `NAME_source`.
    pub(super) replaces: bool,
}

impl Recipe {
    fn parse(name: &str, expression: &str, replaces: bool) -> Result<Self, PipelineError> {
        let expression =
            Expression::parse(expression).map_err(|error| bad_expression(subject(name), error))?;
        Ok(Self { name: name.to_owned(), expression, replaces })
    }

    pub(super) fn saved(&self) -> SavedExpression {
        let (column, expression) = (self.name.clone(), self.expression.to_string());
        SavedExpression { column, expression, replaces: self.replaces }
    }
}

/// How an error names the expression of a column.
pub(super) fn subject(column: &str) -> String {
    format!("column {column:?}")
}

pub(crate) fn bad_expression(subject: String, error: ExprError) -> PipelineError {
    PipelineError::Expression { subject, source: Box::new(error) }
}

/// The dotted names that an expression reads.
pub(super) fn names_read(expression: &Expression) -> impl Iterator<Item = String> {
    expression.columns().into_iter().map(|path| path.join("."))
}

pub(super) fn is_audit_column(name: &str) -> bool {
    AUDIT_COLUMNS.iter().any(|(audit, _)| audit.eq_ignore_ascii_case(name))
}

/// Compares the names of derived columns, which exist in the table before they do in any batch.
#[derive(Clone, Copy)]
pub(super) struct TableNames<'a> {
    pub(super) known: &'a [Column],
    pub(super) mode: ColumnNames,
}

impl TableNames<'_> {
    /// The dotted name that a derived column has in the table, or will have.
    pub(super) fn of(self, name: &str) -> String {
        let known =
            self.mode.resolve(self.known, name).map(|places| columns_along(self.known, &places));
        match known.filter(|path| vacated_name(path[0]).is_none() || path[0].name == name) {
            Some(path) => Vec::from_iter(path.iter().map(|column| &*column.name)).join("."),
            None => self.mode.clean(name),
        }
    }

    pub(super) fn are_same(self, a: &str, b: &str) -> bool {
        self.of(a) == self.of(b)
    }

    /// The names that no input column may take.
    pub(super) fn reserved(self, recipes: &[Recipe]) -> Vec<String> {
        recipes
            .iter()
            .filter(|recipe| !recipe.replaces)
            .map(|recipe| self.of(&recipe.name))
            .collect()
    }

    /// Whether both compute the same columns, whichever of their names they call the table's by.
    pub(super) fn derive_alike(self, a: &[SavedExpression], b: &[SavedExpression]) -> bool {
        let meaning = |saved: &SavedExpression| {
            // An expression reads the column that has moved aside by the name that it had.
            let by_table_name =
                |path: &[String]| Some(vec![self.mode.clean(&self.of(&path.join(".")))]);
            let parsed = Expression::parse(&saved.expression).ok();
            (self.of(&saved.column), parsed.map(|own| own.map_columns(by_table_name).canonical()))
        };
        let b = Vec::from_iter(b.iter().map(meaning));
        a.len() == b.len() && a.iter().all(|saved| b.contains(&meaning(saved)))
    }
}

/// The added columns, the partition columns, and those of the table's that the load does not repeat.
///
/// `input` has the input's columns alone.
pub(super) fn stated_and_remembered(
    config: &WriteConfig,
    partition_by: Option<&PartitionBy>,
    saved: &[SavedExpression],
    input: &Scope<'_>,
    names: TableNames<'_>,
) -> Result<Vec<Recipe>, PipelineError> {
    let recipe = |name: &String, expression: &Expression, replaces| Recipe {
        name: name.clone(),
        expression: expression.clone(),
        replaces,
    };
    let mut recipes = Vec::from_iter(
        config.added_columns.iter().map(|own| recipe(&own.name, &own.expression, true)),
    );
    if let Some(PartitionBy::Columns(keys)) = partition_by {
        recipes.extend(
            keys.iter().filter_map(|key| Some(recipe(&key.name, key.expression.as_ref()?, false))),
        );
    }

    // Each remembered column goes before the later ones, and before whatever else reads it.
    let mut place = recipes.len();
    for SavedExpression { column, expression, replaces } in saved.iter().rev() {
        let is_in_input = input.find(column).is_some_and(|id| input.is_present(&id));
        let is_repeated = recipes.iter().any(|recipe| names.are_same(&recipe.name, column));
        // A load that names its own partitioning means the input's column, if there is one.
        if is_repeated || (is_in_input && partition_by.is_some()) {
            continue;
        }
        if !is_in_input {
            let reads = |recipe: &Recipe| {
                names_read(&recipe.expression).any(|name| names.are_same(&name, column))
            };
            place = recipes[..place].iter().position(reads).unwrap_or(place);
        }
        recipes.insert(place, Recipe::parse(column, expression, *replaces)?);
    }
    Ok(recipes)
}

/// Puts the audit columns after the added ones, if they are asked for or something reads them.
/// `read_later` has the names that the conditions and the layout read.
pub(super) fn add_audit_columns(
    recipes: &mut Vec<Recipe>,
    is_asked: bool,
    read_later: &[String],
    input: &Scope<'_>,
) -> Result<(), PipelineError> {
    let is_wanted = |name: &String| {
        is_audit_column(name) && input.find(name).is_none_or(|id| !input.is_present(&id))
    };
    let first_use =
        recipes.iter().position(|own| names_read(&own.expression).any(|name| is_wanted(&name)));
    if is_asked || first_use.is_some() || read_later.iter().any(is_wanted) {
        let after_added = recipes.iter().take_while(|recipe| recipe.replaces).count();
        let place = first_use.unwrap_or(after_added).min(after_added);
        recipes.splice(place..place, built_in(AUDIT_COLUMNS)?);
    }
    Ok(())
}

/// What a history that is partitioned by the load's time stores of that time.
pub(super) fn load_time_columns() -> Result<Vec<Recipe>, PipelineError> {
    built_in(LOAD_TIME_COLUMNS)
}

fn built_in(columns: [(&str, &str); 3]) -> Result<Vec<Recipe>, PipelineError> {
    columns.iter().map(|(name, expression)| Recipe::parse(name, expression, false)).collect()
}
