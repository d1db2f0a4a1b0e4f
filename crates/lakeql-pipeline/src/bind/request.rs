//! What a load's plan is made from, and the parts of it that come before any expression is bound.

use std::sync::Arc;

use arrow_schema::DataType;
use chrono::{DateTime, Utc};
use lakeql_expr::{Context, Expression, Origin};
use lakeql_partition::{FileNaming, Layout};
use lakeql_read::Typing;
use lakeql_table::{
    Column, ColumnNames, Dataset, Definition, Role, Rules, SchemaChange, TableFormat,
    columns_along, key_column,
};

use super::derive::{Condition, Derived};
use super::destination::Destination;
use super::input::{InputColumns, InputOrigin, ReadAs};
use super::layout::{self, Candidates};
use super::recipe::{self, Recipe, TableNames, bad_expression, names_read};
use super::rules;
use super::scope::{ColumnId, Scope};
use super::shape::input_scope;
use super::steps::Shaped;
use super::types::TypeRule;
use crate::config::{LoadStrategy, PartitionBy, WriteConfig};
use crate::error::PipelineError;
use crate::remedy::Setting;

/// A load, as far as it does not depend on its input's columns.
pub(crate) struct LoadRequest {
    pub(crate) config: Arc<WriteConfig>,
    pub(crate) load_time: DateTime<Utc>,
    pub(crate) format: TableFormat,
    pub(crate) table: Definition,
    pub(crate) destinations: Vec<Destination>,
    pub(crate) input: InputOrigin,
}

/// A request and an input's columns, with every name given its meaning.
pub(super) struct Resolved<'a> {
    pub(super) request: &'a LoadRequest,
    pub(super) input: &'a InputColumns,
    /// The dataset that the first destination builds on.
    pub(super) base: Option<&'a Dataset>,
    pub(super) names: TableNames<'a>,
    /// The rules that shape this input.
    pub(super) rules: Rules,
    /// The rules that the table has after the load.
    pub(super) remembered: Rules,
    pub(super) context: Context,
    /// In the user's words, or as the table has it.
    pub(super) layout: Layout,
    /// What the load says about partitioning, if that concerns its first destination.
    pub(super) partition_by: Option<&'a PartitionBy>,
    pub(super) recipes: Vec<Recipe>,
    pub(super) conditions: Vec<Condition>,
    /// The input's columns.
    pub(super) scope: Scope<'a>,
}

impl<'a> Resolved<'a> {
    pub(super) fn new(
        request: &'a LoadRequest,
        input: &'a InputColumns,
    ) -> Result<Self, PipelineError> {
        let (config, table, first) = (&*request.config, &request.table, &request.destinations[0]);
        let base = table.latest(&first.role);
        let model = base.or(table.main());
        let mode = config.column_names.or(model.map(|own| own.column_names)).unwrap_or_default();
        let time_zone =
            config.time_zone.or(model.map(|own| own.partitioning.time_zone)).unwrap_or_default();
        let known = known_columns(base, first, mode);
        let names = TableNames { known, mode };
        if let Some(earlier) = model.map(|own| own.column_names).filter(|own| *own != mode) {
            rules::check_none_is_lost(&table.rules, config, earlier)?;
        }
        let remembered_rules = rules::of_load(&table.rules, config, mode);
        let rules = rules::for_input(&remembered_rules, &table.rules, &request.input, mode)?;

        let partition_by = config.partition_by.as_ref().filter(|_| first.role != Role::Snapshot);
        let saved = base.map(|base| &base.partitioning);
        let scope = input_scope(&input.fields, known, Vec::new(), &rules, mode);
        let remembered = saved.map_or(&[][..], |saved| &saved.derived);
        let mut resolved = Self {
            recipes: recipe::stated_and_remembered(
                config,
                partition_by,
                remembered,
                &scope,
                names,
            )?,
            conditions: conditions(config, &rules)?,
            layout: match (partition_by, saved) {
                (None, Some(saved)) => saved.layout.clone(),
                _ => layout::requested(partition_by, &first.role)?,
            },
            context: Context { time_zone, now: request.load_time },
            request,
            input,
            base,
            names,
            rules,
            remembered: remembered_rules,
            partition_by,
            scope,
        };
        if input.is_blank() {
            (resolved.recipes, resolved.conditions) = (Vec::new(), Vec::new());
        }
        if let Some(PartitionBy::Scheme(scheme)) = partition_by {
            let saved = saved.filter(|saved| !saved.is_provisional).map(|saved| &saved.layout);
            resolved.layout = layout::of_scheme(scheme, saved, || resolved.candidates())?;
        }

        let read_later =
            [resolved.names_in_conditions(), layout::fields(&resolved.layout)].concat();
        recipe::add_audit_columns(
            &mut resolved.recipes,
            config.audit_columns,
            &read_later,
            &resolved.scope,
        )?;
        if resolved.layout.uses_load_time() && resolved.layout.naming() != FileNaming::Feed {
            resolved.recipes.extend(recipe::load_time_columns()?);
        }
        if let Some(scope) = resolved.scope_for(&resolved.recipes) {
            resolved.scope = scope;
        }
        Ok(resolved)
    }

    /// What the conditions and the key read.
    fn names_in_conditions(&self) -> Vec<String> {
        let conditions = self.conditions.iter().map(|condition| &condition.expression);
        let conditions = conditions.chain(&self.request.config.delete_when).flat_map(names_read);
        let (key, order) = self.key_names();
        conditions.chain(key.iter().chain(order).cloned()).collect()
    }

    /// The names of the load's key, and of the column that orders its records.
    pub(super) fn key_names(&self) -> (&[String], Option<&String>) {
        let config = &self.request.config;
        match config.strategy {
            LoadStrategy::Merge => (&self.rules.key, self.rules.order_by.as_ref()),
            _ => (&config.key, config.order_by.as_ref()),
        }
    }

    /// The input's columns, moved aside for those that `recipes` compute. `None` if they stay as they are.
    fn scope_for(&self, recipes: &[Recipe]) -> Option<Scope<'a>> {
        let (TableNames { known, mode }, reserved) = (self.names, self.names.reserved(recipes));
        let moved = (!reserved.is_empty())
            .then(|| input_scope(&self.input.fields, known, reserved.clone(), &self.rules, mode));
        // A snapshot's earlier columns give it their names. They do not stand in for a listed
        // input's, since it is about to lose them.
        let is_replaced = self.request.destinations[0].schema_change == SchemaChange::Replace;
        if !(is_replaced && self.input.is_listed) {
            return moved;
        }
        let present = moved.as_ref().unwrap_or(&self.scope).present();
        Some(Scope::new(present.to_vec(), &[], reserved, mode))
    }

    /// The input's columns and the added ones, for a scheme to choose from.
    fn candidates(&self) -> Result<Candidates, PipelineError> {
        let mut recipes = self.recipes.clone();
        recipe::add_audit_columns(&mut recipes, false, &[], &self.scope)?;
        let scope = self.scope_for(&recipes).unwrap_or_else(|| self.scope.clone());
        let derived = Derived::new(scope, &self.request.table.rules).bind(
            &recipes,
            &[],
            self.names,
            &self.context,
        )?;
        let mut sample = Vec::new();
        if let Some(records) = &self.input.sample {
            let mut shaped = Shaped::new(records.columns().to_vec(), records.num_rows());
            shaped.apply(&derived.steps, &Origin::default())?;
            sample = shaped.columns;
        }
        let (columns, mode) = (derived.scope.present().to_vec(), self.names.mode);
        Ok(Candidates { columns, mode, sample, has_no_records: self.input.is_empty })
    }

    /// Whether the table has a column that came under exactly this path.
    pub(super) fn has_seen(&self, path: &[String]) -> bool {
        let TableNames { known, mode } = self.names;
        let places = mode.resolve(known, &path.join(".")).unwrap_or_default();
        columns_along(known, &places).last().map(|own| &own.source) == path.last()
    }

    /// The column that one of the layout's fields means.
    pub(super) fn layout_column(&self, scope: &Scope<'_>, field: &str) -> Option<ColumnId> {
        match self.partition_by {
            Some(_) => scope.find(field),
            None => scope.find_by_table_name(field),
        }
    }

    pub(super) fn type_rule(&self, destination: &Destination, scope: &Scope<'_>) -> TypeRule {
        let config = &self.request.config;
        let drifted = self.input.drifted.iter().filter_map(|path| scope.find_start(path));
        let named = config.column_types.iter().filter_map(|(name, _)| scope.find(name));
        TypeRule {
            schema_change: destination.schema_change,
            may_widen: config.widen,
            typing: self.input.typing,
            is_listed: self.input.is_listed,
            drifted: drifted.map(|id| scope.table_path(&id)).collect(),
            named: named.map(|id| scope.table_path(&id)).collect(),
        }
    }

    pub(super) fn read_as(&self) -> Result<ReadAs, PipelineError> {
        let (scope, known) = (&self.scope, self.names.known);
        let mut read_as = ReadAs {
            time_zone: self.context.time_zone,
            dropped_keys: self.recomputed_keys(),
            ..ReadAs::default()
        };
        for (name, column_type) in
            self.request.config.column_types.iter().filter(|_| !self.input.fields.is_empty())
        {
            // A batch of JSON may lack a column that the table has.
            let id = scope.require(name, Setting::ColumnTypes)?;
            read_as.user_types.extend(
                scope.is_present(&id).then(|| (scope.source_path(&id), column_type.clone())),
            );
        }
        // As text, a dropped column cannot fail the load, as by having endless keys.
        for id in self.unread_drops().filter(|_| self.input.typing == Typing::Json) {
            read_as.user_types.push((scope.source_path(&id), DataType::Utf8.into()));
        }

        // An expression reads the input's own type, and a geometry is converted after it is read.
        let replaced =
            self.recipes.iter().filter(|recipe| recipe.replaces).map(|recipe| &*recipe.name);
        let geometry =
            layout::geometry_field(&self.layout).and_then(|field| self.layout_column(scope, field));
        let exempt = replaced
            .chain(self.rules.drop.iter().map(String::as_str))
            .filter_map(|name| scope.find(name));
        let exempt = Vec::from_iter(exempt.chain(geometry).map(|id| scope.table_path(&id)));
        let rule = self.type_rule(&self.request.destinations[0], scope);
        read_as.table_types = rule.to_impose(scope.present(), known, &exempt);
        read_as.readings = remembered_readings(scope.present(), known);
        let keys = self.layout.segments().iter().filter_map(key_column);
        let keys = keys.filter_map(|field| self.layout_column(scope, field));
        read_as.keys =
            keys.filter(|id| scope.is_present(id)).map(|id| scope.source_path(&id)).collect();
        Ok(read_as)
    }

    /// Every name that an expression or the layout reads.
    fn names_read(&self) -> Vec<String> {
        let in_recipes = self.recipes.iter().flat_map(|recipe| names_read(&recipe.expression));
        in_recipes.chain(self.names_in_conditions()).chain(layout::fields(&self.layout)).collect()
    }

    /// The input's top-level columns that are dropped, and that nothing else names.
    fn unread_drops(&self) -> impl Iterator<Item = ColumnId> {
        let (scope, config) = (&self.scope, &self.request.config);
        let typed = config.column_types.iter().map(|(name, _)| name.clone());
        let written = self.recipes.iter().map(|recipe| recipe.name.clone());
        let nested_rules =
            self.rules.drop.iter().chain(self.rules.masks.keys()).filter(|name| name.contains('.'));
        let named =
            self.names_read().into_iter().chain(typed).chain(written).chain(nested_rules.cloned());
        let start =
            |name: String| scope.find(&name).or_else(|| scope.find(name.split('.').next()?));
        let used = Vec::from_iter(named.filter_map(start).map(|id| id.root()));
        let dropped = self.rules.drop.iter().filter_map(|name| scope.find(name));
        dropped.filter(move |id| {
            id.is_top_level() && scope.is_present(id) && !used.contains(&id.root())
        })
    }

    /// The input's redundant keys that this load computes anew. If they were read, each copy of a
    /// table would keep its old `year` as one more `year_source`.
    pub(super) fn recomputed_keys(&self) -> Vec<String> {
        let (names, fields) = (self.names, layout::fields(&self.layout));
        let is_recomputed = |key: &&String| {
            let is_key = |name: &String| !name.contains('.') && names.are_same(name, key);
            let is_derived = self.recipes.iter().any(|own| !own.replaces && is_key(&own.name));
            let is_computed = self.layout.keys().contains(key) && !fields.iter().any(is_key);
            let expressions = self.recipes.iter().map(|own| &own.expression);
            let mut expressions =
                expressions.chain(self.conditions.iter().map(|own| &own.expression));
            (is_derived || is_computed)
                && !expressions.any(|own| names_read(own).any(|name| is_key(&name)))
        };
        self.request.input.redundant_keys.iter().filter(is_recomputed).cloned().collect()
    }
}

/// The columns whose names a load keeps. A dataset that is replaced in another mode keeps none.
pub(super) fn known_columns<'a>(
    base: Option<&'a Dataset>,
    destination: &Destination,
    mode: ColumnNames,
) -> &'a [Column] {
    let keeps_names = |base: &&Dataset| {
        destination.schema_change != SchemaChange::Replace || base.column_names == mode
    };
    base.filter(keeps_names).map_or(&[], |base| &base.columns)
}

fn conditions(config: &WriteConfig, rules: &Rules) -> Result<Vec<Condition>, PipelineError> {
    let filter =
        config.filter.iter().map(|own| Ok(Condition { expression: own.clone(), is_filter: true }));
    let required = rules.require.iter().map(|text| {
        let expression = Expression::parse(text)
            .map_err(|error| bad_expression("a requirement".into(), error))?;
        Ok(Condition { expression, is_filter: false })
    });
    filter.chain(required).collect()
}

/// The readings that the table has for the input's columns, by the input's paths.
fn remembered_readings(input: &[Column], known: &[Column]) -> Vec<(Vec<String>, String)> {
    let (known, mut readings) = (lakeql_table::schema::by_name(known), Vec::new());
    for column in input {
        let Some(known) = known.get(column.name.as_str()) else { continue };
        let own = known.reading.iter().map(|reading| (Vec::new(), reading.clone()));
        for (path, reading) in
            own.chain(remembered_readings(column.kind.members(), known.kind.members()))
        {
            readings.push(([vec![column.source.clone()], path].concat(), reading));
        }
    }
    readings
}
