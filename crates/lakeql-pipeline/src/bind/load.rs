//! The plan of a load.

use arrow_schema::DataType;
use foldhash::HashSet;
use lakeql_partition::{Layout, Partitioner};
use lakeql_table::schema::{differences, type_changes};
use lakeql_table::{
    Column, Dataset, DatasetChange, Kind, MOVED_ASIDE, Partitioning, Replaces, Role, SchemaChange,
    TableFormat, columns_along, key_column, unique_name,
};

use super::arrays::Pick;
use super::constraints::Constraints;
use super::derive::Derived;
use super::destination::Destination;
use super::input::{InputColumns, ReadAs};
use super::keying::Keying;
use super::plan::{Plan, Planner};
use super::recipe::TableNames;
use super::request::{LoadRequest, Resolved, known_columns};
use super::scope::{ColumnId, Origin};
use super::secrets::Secrets;
use super::shape::{Shape, Stored};
use super::target::{KeyInput, KeyValues, Placement, Target};
use super::types::check_directories_stay;
use super::{geometry, guards, layout, notes, output, rules};
use crate::error::{InvalidSetting, PipelineError, Refusal};
use crate::remedy::{Note, Setting, Upkeep};

impl Planner for LoadRequest {
    fn needs_sample(&self) -> bool {
        layout::needs_sample(self.config.partition_by.as_ref())
    }

    fn read_as(&self, input: &InputColumns) -> Result<ReadAs, PipelineError> {
        Resolved::new(self, input)?.read_as()
    }

    fn plan(&self, input: &InputColumns) -> Result<Plan, PipelineError> {
        Binder::new(&Resolved::new(self, input)?)?.plan()
    }
}

/// A load whose expressions are bound, and whose datasets are yet to be.
struct Binder<'a> {
    resolved: &'a Resolved<'a>,
    derived: Derived<'a>,
    shape: Shape,
    /// Each of the layout's fields, and the column that it means.
    keys: Vec<(String, Option<ColumnId>)>,
    notes: Vec<Note>,
}

impl<'a> Binder<'a> {
    fn new(resolved: &'a Resolved<'a>) -> Result<Self, PipelineError> {
        let Resolved { recipes, conditions, names, context, layout, .. } = resolved;
        let mut derived = Derived::bind(
            resolved.scope.clone(),
            recipes,
            conditions,
            (*names, &resolved.request.table.rules),
            context,
        )?;
        let column = |field: &str| resolved.layout_column(&derived.scope, field);
        let keys = layout::fields(layout)
            .into_iter()
            .map(|field| (field.clone(), column(&field)))
            .collect();
        let directory_columns = layout.segments().iter().filter_map(key_column).filter_map(column);
        let pinned = directory_columns.filter(ColumnId::is_top_level).collect();
        let shape = Shape::new(&resolved.rules, &derived.scope, pinned);
        Ok(Self { notes: std::mem::take(&mut derived.notes), resolved, derived, shape, keys })
    }

    fn key_ids(&self) -> Vec<ColumnId> {
        let ids = self.keys.iter().filter_map(|(_, id)| id.clone());
        ids.filter(|id| self.derived.scope.is_present(id)).collect()
    }

    fn plan(mut self) -> Result<Plan, PipelineError> {
        let (resolved, config) = (self.resolved, &self.resolved.request.config);
        guards::check_overwrite(resolved, &self.derived, &self.key_ids())?;
        if !resolved.input.is_blank() {
            guards::check_stated_names(resolved, &self.derived)?;
            guards::check_related(resolved, &self.derived, &self.key_ids())?;
            guards::check_namesakes(resolved)?;
            Secrets { resolved, derived: &self.derived, shape: &self.shape }.check()?;
            self.shape.check_renames(&self.derived.scope)?;
        }

        let (mut targets, mut paths, mut keying) = (Vec::new(), Vec::new(), None);
        for destination in &resolved.request.destinations {
            if !self.is_backfill(destination) {
                let (target, mut stored) = self.target(destination)?;
                if targets.is_empty() {
                    let scope = &self.derived.scope;
                    keying = Keying::bind(resolved, scope, &stored, &target.change.dataset)?;
                    paths = stored.paths(scope);
                }
                targets.push(target);
            }
        }
        self.add_notes(&targets[0]);

        let mut rules = resolved.remembered.clone();
        for mask in &self.derived.masks {
            rules.masks.insert(mask.name.clone(), mask.expression.to_string());
        }
        Ok(Plan {
            input: resolved.input.fields.clone(),
            steps: self.derived.steps,
            follows_drift: config.widen || targets[0].change.schema_change == SchemaChange::Follow,
            targets,
            keying,
            sieve: None,
            rules,
            paths,
            notes: self.notes,
        })
    }

    /// The time by which a load that also adds to a history must not precede the snapshot.
    fn stated_time(&self, destination: &Destination) -> Option<chrono::DateTime<chrono::Utc>> {
        let request = self.resolved.request;
        let is_beside_history =
            destination.role == Role::Snapshot && request.destinations.len() > 1;
        request.config.load_time.filter(|_| is_beside_history).map(|_| request.load_time)
    }

    fn is_backfill(&mut self, destination: &Destination) -> bool {
        let as_of = self.resolved.request.table.latest(&destination.role).and_then(|own| own.as_of);
        let Some((time, as_of)) =
            self.stated_time(destination).zip(as_of).filter(|(time, as_of)| time < as_of)
        else {
            return false;
        };
        let text = format!(
            "this is a backfill: its time {time} is before the snapshot's {as_of}, so it adds to the history, and neither replaces the snapshot nor is compared with it"
        );
        self.notes.push(text.into());
        true
    }

    fn target(&mut self, destination: &Destination) -> Result<(Target, Stored), PipelineError> {
        let (resolved, request) = (self.resolved, self.resolved.request);
        let (base, mode) = (request.table.latest(&destination.role), resolved.names.mode);
        let known = known_columns(base, destination, mode);
        let mut stored = self.shape.apply(self.derived.scope.present());
        stored.name(&self.derived.scope, known, |source| TableNames { known, mode }.of(source));

        let partitioning = match destination.role {
            Role::Snapshot => Partitioning::new(Layout::flat(), resolved.context.time_zone),
            _ => self.partitioning(&mut stored, known)?,
        };
        let geometry = self.geometry(&stored, known);
        let mut input = stored.columns.clone();
        if let Some(column) =
            input.iter_mut().find(|column| Some(&column.name) == geometry.as_ref())
        {
            column.kind = Kind::Scalar(DataType::Binary);
        }
        self.describe_geometries(&mut input, &stored);
        self.annotate(&mut input, &stored.picks, &[]);
        if destination.schema_change != SchemaChange::Replace {
            geometry::check_same(known, &input)?;
        }
        let columns = resolved.type_rule(destination, &self.derived.scope).columns(known, &input);
        let dataset = self.dataset(destination, base, partitioning, columns)?;

        let placement = self.placement(&dataset, &stored);
        let change = DatasetChange {
            replaces: destination.replaces.clone(),
            unless_newer_than: self.stated_time(destination),
            ..DatasetChange::new(base.cloned(), dataset, destination.schema_change)
        };
        let settings = rules::output(&resolved.rules)?;
        let mut target = Target::new(change, placement, &stored, settings, geometry.as_deref());
        let Target { output, change, constraints, .. } = &mut target;
        let (rules, columns) = (&request.table.rules.constraints, &change.dataset.columns);
        *constraints = Constraints::bind(rules, columns, &resolved.context)?;
        let find =
            |name: &str, setting| self.column_for_files(name, setting, &stored, &change.dataset);
        output::configure(output, &resolved.rules.sort_by, &request.config.files.parquet, &find)?;
        // What the settings give comes later, and so wins.
        output.options.metadata.splice(0..0, resolved.input.annotations.of_schema());
        Ok((target, stored))
    }

    /// Gives the stored `columns` what GeoParquet says of them, unless the load replaces their values.
    fn describe_geometries(&self, columns: &mut [Column], stored: &Stored) {
        let (scope, geo) = (&self.derived.scope, self.resolved.input.geo.as_ref());
        for (column, pick) in columns.iter_mut().zip(&stored.picks) {
            let id = ColumnId(vec![pick.place]);
            let description = geometry::description(geo, &scope.column(&id).source);
            column.geometry = description.filter(|_| !self.derived.writes(&id));
        }
    }

    /// Gives the stored `columns` the metadata of the input's fields, unless the load replaces their
    /// values. `parents` are the places of the structs around them.
    fn annotate(&self, columns: &mut [Column], picks: &[Pick], parents: &[usize]) {
        for (column, pick) in columns.iter_mut().zip(picks) {
            let id = ColumnId([parents, &[pick.place]].concat());
            let source =
                |depth| self.derived.scope.column(&ColumnId(id.0[..depth].to_vec())).source.clone();
            if !self.derived.writes(&id) {
                let path = Vec::from_iter((1..=id.0.len()).map(source));
                column.metadata = self.resolved.input.annotations.of_field(&path);
            }
            self.annotate(column.kind.members_mut(), &pick.members, &id.0);
        }
    }

    /// The dataset's columns that lead to the one that a setting of its files names.
    fn column_for_files(
        &self,
        name: &str,
        setting: Setting,
        stored: &Stored,
        dataset: &Dataset,
    ) -> Result<Option<Vec<Column>>, InvalidSetting> {
        let (scope, files) = (&self.derived.scope, &self.resolved.request.config.files);
        let is_stated = setting != Setting::SortBy || !files.sort_by.is_empty();
        let in_dataset = dataset.column_names.resolve(&dataset.columns, name);
        let path = match (scope.find(name).and_then(|id| stored.along(&id)), in_dataset) {
            (Some(path), _) => path,
            (None, Some(places)) => columns_along(&dataset.columns, &places),
            (None, None) if is_stated && !self.resolved.input.is_blank() => {
                return Err(InvalidSetting::unknown_column(setting, name, &dataset.columns));
            }
            (None, None) => return Ok(None),
        };
        Ok(Some(path.into_iter().cloned().collect()))
    }

    /// The dotted name in the table of the column that one of the layout's fields means.
    fn table_name(&self, field: &str, stored: &Stored) -> String {
        let id = self.keys.iter().find(|(own, _)| own == field).and_then(|(_, id)| id.as_ref());
        let path = match id.map(|id| (id, stored.along(id))) {
            Some((_, Some(path))) => path.into_iter().map(|column| column.name.clone()).collect(),
            Some((id, None)) => self.derived.scope.table_path(id),
            None => {
                Vec::from_iter(field.split('.').map(|part| self.resolved.names.mode.clean(part)))
            }
        };
        path.join(".")
    }

    /// The load's partitioning, which must be the table's once that is settled.
    fn partitioning(
        &mut self,
        stored: &mut Stored,
        known: &[Column],
    ) -> Result<Partitioning, PipelineError> {
        let resolved = self.resolved;
        let saved = resolved.base.map(|base| &base.partitioning);
        let in_table_names = |binder: &Self, stored: &Stored| match (resolved.partition_by, saved) {
            (None, Some(saved)) => Ok(saved.layout.clone()),
            _ => layout::renamed(&resolved.layout, |field| binder.table_name(field, stored)),
        };
        self.move_aside_for_keys(stored, known, &in_table_names(self, stored)?);
        let mut wanted =
            Partitioning::new(in_table_names(self, stored)?, resolved.context.time_zone);
        wanted.derived = self.derived.to_remember(&self.key_ids());
        let Some(saved) = saved else {
            return Ok(Partitioning {
                layout: resolved.request.format.spelled(&wanted.layout),
                ..wanted
            });
        };

        wanted.layout = layout::spelled_as(&wanted.layout, &saved.layout);
        let is_same = wanted.layout == saved.layout
            && wanted.time_zone == saved.time_zone
            && resolved.names.derive_alike(&saved.derived, &wanted.derived);
        if saved.is_provisional && wanted.layout.level_keys() == saved.layout.level_keys() {
            Ok(wanted)
        } else if is_same || resolved.input.is_blank() {
            Ok(saved.clone())
        } else {
            Err(Refusal::OtherPartitioning { table: saved.to_string(), load: wanted.to_string() }
                .into())
        }
    }

    /// Readers let a directory key hide a column of its name, so such a column gets another.
    fn move_aside_for_keys(&mut self, stored: &mut Stored, known: &[Column], layout: &Layout) {
        let keys = Vec::from_iter(layout.keys().iter().map(|key| key.to_lowercase()));
        let names = known.iter().chain(&stored.columns).map(|column| column.name.clone());
        let mut taken: HashSet<String> = names.chain(keys.iter().cloned()).collect();
        for Column { name, source, .. } in &mut stored.columns {
            let is_own_key =
                layout.segments().iter().any(|segment| key_column(segment) == Some(name));
            if !is_own_key && keys.contains(&name.to_lowercase()) {
                *name = unique_name(&format!("{name}{MOVED_ASIDE}"), &mut taken);
                self.notes.push(format!("column {source:?} is stored as {name:?}, since a directory key has its name").into());
            }
        }
    }

    /// The name of the top-level column that the scheme's geometries are stored in.
    fn geometry(&self, stored: &Stored, known: &[Column]) -> Option<String> {
        let name = self.table_name(layout::geometry_field(&self.resolved.layout)?, stored);
        stored.columns.iter().chain(known).any(|column| column.name == name).then_some(name)
    }

    fn dataset(
        &mut self,
        destination: &Destination,
        base: Option<&Dataset>,
        partitioning: Partitioning,
        columns: Vec<Column>,
    ) -> Result<Dataset, PipelineError> {
        let is_replaced = destination.replaces == Replaces::Everything;
        let mut dataset = Dataset {
            column_names: self.resolved.names.mode,
            as_of: is_replaced.then_some(self.resolved.request.load_time),
            ..Dataset::new(destination.role.clone(), partitioning, columns)
        };
        let Some(base) = base else { return Ok(dataset) };
        (dataset.role, dataset.reason) = (base.role.clone(), base.reason.clone());
        (dataset.is_adopted, dataset.as_of) = (base.is_adopted, dataset.as_of.or(base.as_of));

        let changes = differences(&base.columns, &dataset.columns).join("; ");
        match base.role.successor() {
            _ if changes.is_empty() || is_replaced => {}
            Some(next) => {
                self.notes.push(
                    format!("the feed's next version starts in {}: {changes}", next.directory())
                        .into(),
                );
                (dataset.role, dataset.reason, dataset.is_adopted) = (next, Some(changes), false);
            }
            None => {
                let retyped = type_changes(&base.columns, &dataset.columns);
                retyped.iter().try_for_each(|change| check_directories_stay(base, change))?;
                // Readers of a Delta table take its columns from the log.
                let may_be_missed =
                    retyped.is_empty() && self.resolved.request.format != TableFormat::Delta;
                self.notes.push(match may_be_missed {
                    true => Note::with(
                        format!(
                            "{changes}, which DuckDB and Spark may miss while older files lack it"
                        ),
                        Upkeep::Compact.to("rewrite those"),
                    ),
                    false => changes.into(),
                });
            }
        }
        Ok(dataset)
    }

    fn placement(&self, dataset: &Dataset, stored: &Stored) -> Placement {
        let (scope, request) = (&self.derived.scope, self.resolved.request);
        let key = |((given, id), field): (&(String, Option<ColumnId>), String)| {
            let id = id.as_ref().filter(|id| scope.is_present(id));
            let root = match id.map(|id| stored.along(id)) {
                Some(Some(path)) => Some(path[0].name.as_str()),
                _ => None,
            };
            let place =
                root.and_then(|root| dataset.columns.iter().position(|own| own.name == root));
            KeyInput {
                field,
                source: id.map_or(given.clone(), |id| scope.source_path(id).join(".")),
                is_from_input: id.is_none_or(|id| {
                    scope.origin(id) == Some(Origin::Input) && !self.derived.writes(id)
                }),
                values: match (place, id) {
                    (Some(place), _) => KeyValues::Stored(place),
                    (None, Some(id)) if scope.is_in_structs(id) => KeyValues::Unstored(id.clone()),
                    _ => KeyValues::Missing,
                },
            }
        };
        // The dataset's layout reads the same columns in the same order as the requested one.
        let fields = |layout: &Layout| {
            Vec::from_iter(
                layout.segments().iter().flat_map(|own| own.source.fields().map(String::from)),
            )
        };
        let given = fields(&self.resolved.layout)
            .into_iter()
            .filter_map(|field| self.keys.iter().find(|(own, _)| *own == field));
        let mut keys = Vec::from_iter(given.zip(fields(dataset.layout())).map(key));
        keys.dedup_by(|a, b| a.field == b.field);
        let partitioner = Partitioner::new(dataset.layout().clone(), request.load_time)
            .with_time_zone(self.resolved.context.time_zone)
            .with_null_partitions(request.config.null_partitions);
        Placement::ByValues(partitioner, keys)
    }

    fn add_notes(&mut self, first: &Target) {
        let (resolved, config, scope) =
            (self.resolved, &self.resolved.request.config, &self.derived.scope);
        let recomputed = resolved.recomputed_keys();
        if !recomputed.is_empty() {
            self.notes.push(
                format!("the input's directory keys {recomputed:?} are computed anew").into(),
            );
        }
        if config.partition_by.is_some() && resolved.partition_by.is_none() {
            self.notes.push(
                String::from(
                    "full_load ignores the partitioning: latest.parquet is never partitioned",
                )
                .into(),
            );
        }
        // A selection that this load states may well leave out a column that only served a step.
        let added = config
            .added_columns
            .iter()
            .filter(|_| config.select.is_empty() && config.drop.is_empty());
        for column in
            added.filter(|own| scope.find(&own.name).is_some_and(|id| !self.shape.keeps(&id)))
        {
            let text = format!(
                "the added column {:?} is not stored, by a rule that the table remembers",
                column.name
            );
            self.notes.push(Note::with(text, Setting::Forget.with(&column.name, "store it")));
        }
        self.notes.extend(notes::on_nanoseconds(&first.change.dataset.columns));
    }
}
