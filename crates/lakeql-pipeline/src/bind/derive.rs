//! Binds a load's expressions one after another, each to the columns that the earlier ones leave.

use lakeql_expr::{Context, Expression};
use lakeql_table::{Column, Kind, Rules, SavedExpression};

use super::formula::{Formula, Gives};
use super::recipe::{Recipe, TableNames, is_audit_column, names_read, subject};
use super::rules;
use super::scope::{ColumnId, Origin, Scope};
use super::steps::{Effect, Step};
use crate::error::{InvalidSetting, PipelineError};
use crate::remedy::{Note, Setting};

/// A filter or a requirement.
pub(super) struct Condition {
    pub(super) expression: Expression,
    pub(super) is_filter: bool,
}

/// The steps of a load, and the columns that a batch has after them.
pub(super) struct Derived<'a> {
    pub(super) scope: Scope<'a>,
    pub(super) steps: Vec<Step>,
    /// The recipe of each step that puts a column, by the step's index.
    recipes: Vec<(usize, Recipe)>,
    /// The added columns that replace one of the input's, or would if this batch had it.
    pub(super) masks: Vec<Recipe>,
    pub(super) notes: Vec<Note>,
    /// The paths that earlier loads have shown to be columns, stored or not.
    remembered: Vec<Vec<String>>,
}

impl<'a> Derived<'a> {
    /// An input's columns, before any step.
    pub(super) fn new(scope: Scope<'a>, table_rules: &Rules) -> Self {
        let (steps, recipes, masks, notes) = Default::default();
        Self { scope, steps, recipes, masks, notes, remembered: rules::paths(table_rules) }
    }

    /// The conditions come after the added and the audit columns, and after any key that they read.
    pub(super) fn bind(
        mut self,
        recipes: &[Recipe],
        conditions: &[Condition],
        names: TableNames<'_>,
        context: &Context,
    ) -> Result<Self, PipelineError> {
        let last_added = recipes.iter().rposition(|own| own.replaces || is_audit_column(&own.name));
        let mut conditions = conditions.iter().peekable();
        for index in 0..=recipes.len() {
            let later = &recipes[index..];
            let is_due = |condition: &&Condition, derived: &Self| {
                last_added.is_none_or(|last_added| index > last_added)
                    && derived.read_too_early(&condition.expression, later, names).is_none()
            };
            while let Some(condition) = conditions.next_if(|own| is_due(own, &self)) {
                self.add_condition(condition, context)?;
            }
            let Some((recipe, later)) = later.split_first() else { break };
            if let Some(name) = self.read_too_early(&recipe.expression, later, names) {
                return Err(InvalidSetting::DerivedLater(name).into());
            }
            self.add_column(recipe, names, context)?;
        }
        Ok(self)
    }

    /// A name that the batch lacks so far, and that one of the `later` recipes gives it.
    fn read_too_early(
        &self,
        expression: &Expression,
        later: &[Recipe],
        names: TableNames<'_>,
    ) -> Option<String> {
        names_read(expression).find(|name| {
            self.scope.find(name).is_none_or(|id| !self.scope.is_present(&id))
                && later.iter().any(|recipe| names.are_same(&recipe.name, name))
        })
    }

    /// A column that the table drops or renames is null if the batch lacks it, as a stored one is.
    fn formula(
        &self,
        subject: String,
        expression: &Expression,
        gives: Gives,
        context: &Context,
    ) -> Result<Formula, PipelineError> {
        let is_remembered = |path: &&Vec<String>| {
            let is_same = |(own, read): (&String, &String)| self.scope.mode.are_same(own, read);
            self.remembered
                .iter()
                .any(|own| own.len() <= path.len() && own.iter().zip(*path).all(is_same))
        };
        let scope = self.scope.with_nulls_at(expression.columns().iter().filter(is_remembered));
        Formula::bind(subject, expression, gives, &scope, context)
    }

    fn add_condition(
        &mut self,
        condition: &Condition,
        context: &Context,
    ) -> Result<(), PipelineError> {
        let (subject, effect) = match condition.is_filter {
            true => ("the filter", Effect::Filter),
            false => ("a requirement", Effect::Require(condition.expression.to_string())),
        };
        let formula =
            self.formula(subject.into(), &condition.expression, Gives::Boolean, context)?;
        self.steps.push(Step { formula, effect });
        Ok(())
    }

    fn add_column(
        &mut self,
        recipe: &Recipe,
        names: TableNames<'_>,
        context: &Context,
    ) -> Result<(), PipelineError> {
        let formula =
            self.formula(subject(&recipe.name), &recipe.expression, Gives::AnyValue, context)?;
        let (target, origin) = match recipe.replaces {
            true => (self.added_column(recipe)?, Origin::Added),
            false => (Some(self.computed_column(recipe, names)), Origin::Computed),
        };
        let Some((id, column)) = target else {
            self.masks.push(recipe.clone());
            return Ok(());
        };
        let is_input = self.scope.origin(&id) == Some(Origin::Input);
        let reads_itself =
            names_read(&recipe.expression).any(|name| names.are_same(&name, &recipe.name));
        if (is_input || recipe.replaces && reads_itself) && !self.writes(&id) {
            self.masks.push(recipe.clone());
        }
        let kind = self.scope.mode.name_kind(formula.data_type(), Some(&column.kind));
        let id = self.scope.put(&id, column.with_kind(kind), origin);
        self.recipes.push((self.steps.len(), recipe.clone()));
        self.steps.push(Step { formula, effect: Effect::Put(id, column.source) });
        Ok(())
    }

    fn computed_column(&mut self, recipe: &Recipe, names: TableNames<'_>) -> (ColumnId, Column) {
        let name = names.of(&recipe.name);
        let has_moved_aside = |own: &&Column| lakeql_table::vacated_name(own) == Some(&name);
        self.notes.extend(self.scope.present().iter().filter(has_moved_aside).map(
            |Column { source, name, .. }| {
                Note::from(format!(
                    "the input's column {source:?} is stored as {name:?}, beside the derived one"
                ))
            },
        ));
        (ColumnId(vec![usize::MAX]), Column { name, ..Column::new(&recipe.name, Kind::UNTYPED) })
    }

    /// The column that an added one replaces, or where it joins. `None` for a field of a struct
    /// that is null throughout the batch.
    fn added_column(
        &mut self,
        recipe: &Recipe,
    ) -> Result<Option<(ColumnId, Column)>, InvalidSetting> {
        let (scope, name) = (&self.scope, recipe.name.as_str());
        let new = |parent: Option<&ColumnId>, source: &str| {
            let siblings = parent.map_or(scope.all(), |parent| scope.column(parent).kind.members());
            let column = Column {
                name: scope.name_for(source, siblings),
                ..Column::new(source, Kind::UNTYPED)
            };
            (ColumnId::child(parent, usize::MAX), column)
        };
        let parent =
            name.rsplit_once('.').and_then(|(parent, field)| Some((scope.find(parent)?, field)));
        let (id, column) = match (scope.find(name), parent) {
            (Some(id), _) => (id.clone(), scope.column(&id).clone()),
            (None, Some((parent, field))) => new(Some(&parent), field),
            (None, None) => new(None, name),
        };
        if scope.is_in_structs(&id) {
            let source = scope.is_present(&id).then(|| scope.source_path(&id).join("."));
            if let Some(source) = source.filter(|source| !source.eq_ignore_ascii_case(name)) {
                self.notes.push(format!("the added column {name:?} replaces {source:?}").into());
            }
            return Ok(Some((id, column)));
        }
        let mut level = scope.present();
        for &place in &id.0 {
            match level.get(place).map(|column| &column.kind) {
                Some(Kind::Struct(members)) => level = members,
                Some(kind) if *kind != Kind::UNTYPED => {
                    let problem =
                        "lies in a list, a map or text, where no expression can replace it";
                    return Err(InvalidSetting::UnsuitableColumn {
                        setting: Setting::AddedColumns,
                        name: name.into(),
                        problem,
                    });
                }
                _ => break,
            }
        }
        Ok(None)
    }

    /// Whether a step has put values at this column, or at one around it.
    pub(super) fn writes(&self, id: &ColumnId) -> bool {
        self.steps
            .iter()
            .any(|step| matches!(&step.effect, Effect::Put(own, _) if own.contains(id)))
    }

    /// The recipes that these columns depend on, directly or not, in their order.
    pub(super) fn needed_for(&self, columns: &[ColumnId]) -> Vec<&Recipe> {
        let (mut wanted, mut needed) = (columns.to_vec(), Vec::new());
        for (index, recipe) in self.recipes.iter().rev() {
            let Step { formula, effect: Effect::Put(id, _) } = &self.steps[*index] else {
                continue;
            };
            if wanted.iter().any(|own| own.contains(id) || id.contains(own)) {
                wanted.extend(formula.reads_present.iter().cloned());
                needed.insert(0, recipe);
            }
        }
        needed
    }

    /// What the table must remember, so that later loads can compute these columns.
    pub(super) fn to_remember(&self, columns: &[ColumnId]) -> Vec<SavedExpression> {
        let needed = self.needed_for(columns).into_iter();
        needed.filter(|recipe| !is_audit_column(&recipe.name)).map(Recipe::saved).collect()
    }
}
