//! How a load's rows become the files of one dataset.

use arrow_schema::DataType;
use lakeql_partition::{Layout, Partitioner};
use lakeql_table::{
    Column, Dataset, DatasetChange, Kind, Partitioning, Role, SchemaChange, columns_along,
};

use super::binder::Binder;
use crate::bind::arrays::Pick;
use crate::bind::constraints::Constraints;
use crate::bind::destination::Destination;
use crate::bind::recipe::TableNames;
use crate::bind::request::known_columns;
use crate::bind::scope::{ColumnId, Origin};
use crate::bind::shape::Stored;
use crate::bind::target::{KeyInput, KeyValues, Placement, Target};
use crate::bind::{geometry, layout, output, rules};
use crate::error::{InvalidSetting, PipelineError};
use crate::remedy::Setting;

impl Binder<'_> {
    pub(super) fn target(
        &mut self,
        destination: &Destination,
    ) -> Result<(Target, Stored), PipelineError> {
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
        output::configure(output, &resolved.rules, &find)?;
        let stated = &request.config.files.parquet.metadata;
        output::set_metadata(output, &resolved.input.annotations, stated);
        Ok((target, stored))
    }

    /// The time by which a load that also adds to a history must not precede the snapshot.
    pub(super) fn stated_time(
        &self,
        destination: &Destination,
    ) -> Option<chrono::DateTime<chrono::Utc>> {
        let request = self.resolved.request;
        let is_beside_history =
            destination.role == Role::Snapshot && request.destinations.len() > 1;
        request.config.load_time.filter(|_| is_beside_history).map(|_| request.load_time)
    }

    /// The name of the top-level column that the scheme's geometries are stored in.
    fn geometry(&self, stored: &Stored, known: &[Column]) -> Option<String> {
        let name = self.table_name(layout::geometry_field(&self.resolved.layout)?, stored);
        stored.columns.iter().chain(known).any(|column| column.name == name).then_some(name)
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
        let stated =
            if setting == Setting::SortBy { &files.sort_by } else { &files.parquet.bloom_filters };
        let is_stated = !stated.is_empty();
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
}
