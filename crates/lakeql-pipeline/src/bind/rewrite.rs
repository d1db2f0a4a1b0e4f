//! The plan that rewrites a dataset's own files, each within its partition.

use std::sync::Arc;

use lakeql_partition::PartitionPath;
use lakeql_read::Typing;
use lakeql_table::schema::by_name;
use lakeql_table::{
    Column, ColumnNames, Dataset, DatasetChange, Kind, MOVED_ASIDE, Rules, SchemaChange,
    columns_along, stored_fields, unique_name,
};

use super::input::{InputColumns, ReadAs};
use super::layout::{computed_keys, geometry_field};
use super::plan::{Draft, Plan, Planner, Sieve};
use super::scope::Scope;
use super::shape::Shape;
use super::target::{Placement, Target};
use super::types::TypeRule;
use super::{geometry, output, rules};
use crate::error::PipelineError;

/// Files have the table's names already, though another tool's may have them in another case.
const MODE: ColumnNames = ColumnNames::Preserve;

pub(crate) struct RewriteRequest {
    /// The dataset as it is to be. Values are converted to its types.
    pub(crate) dataset: Dataset,
    pub(crate) rules: Rules,
    /// The keys and values for each footer, besides those that all the old files have.
    pub(crate) metadata: Vec<(String, String)>,
    /// The partition of each of the reader's sources.
    pub(crate) partitions: Vec<PartitionPath>,
    pub(crate) sieve: Option<Arc<dyn Sieve>>,
}

impl Planner for RewriteRequest {
    fn draft<'a>(&'a self, input: &'a InputColumns) -> Result<Draft<'a>, PipelineError> {
        // The dataset's columns as files hold them, and the files' columns under those names.
        let known = MODE.name_columns(&stored_fields(&self.dataset.columns), &[], &[]);
        let named = MODE.name_columns(&input.fields, &known, &[]);
        let read_as = self.read_as(&known, &named);
        Ok(Draft { read_as, finish: Box::new(|| self.plan(input, named)) })
    }
}

impl RewriteRequest {
    /// Another tool's files may hold a column that a computed key hides. This is each such key, and
    /// the name under which its column joins the table.
    pub(crate) fn hidden_columns(&self) -> Vec<(String, String)> {
        let columns = &self.dataset.columns;
        let mut taken = columns.iter().map(|column| column.name.clone()).collect();
        let with_name = |key: &str| {
            let moved_aside = columns.iter().find(|column| column.source.eq_ignore_ascii_case(key));
            let name = moved_aside.map(|column| column.name.clone());
            (
                key.to_owned(),
                name.unwrap_or_else(|| unique_name(&format!("{key}{MOVED_ASIDE}"), &mut taken)),
            )
        };
        computed_keys(self.dataset.layout()).map(with_name).collect()
    }

    fn read_as(&self, known: &[Column], named: &[Column]) -> ReadAs {
        let rule = TypeRule {
            schema_change: SchemaChange::Extend,
            may_widen: false,
            typing: Typing::Declared,
            is_listed: false,
            drifted: Vec::new(),
            named: Vec::new(),
        };
        let keys = self.dataset.columns.iter().filter(|column| self.dataset.is_key(column));
        let table_types =
            rule.to_impose(named, known, &Vec::from_iter(keys.map(|key| vec![key.name.clone()])));
        ReadAs { time_zone: self.dataset.partitioning.time_zone, table_types, ..ReadAs::default() }
    }

    fn plan(&self, input: &InputColumns, named: Vec<Column>) -> Result<Plan, PipelineError> {
        let scope = Scope::new(named, &[], Vec::new(), MODE);
        let mut stored = Shape::new(&Rules::default(), &scope, Vec::new()).apply(scope.present());
        for (key, name) in self.hidden_columns() {
            let hidden = stored.columns.iter_mut().filter(|column| column.name == name);
            hidden.for_each(|column| column.source.clone_from(&key));
        }
        let mut dataset = self.dataset.clone();
        add_new_columns(&mut dataset.columns, &stored.columns);

        // Another tool's files may describe geometries that the table does not know of.
        let geo = input.geo.as_ref().filter(|_| dataset.is_adopted);
        for column in dataset.columns.iter_mut().filter(|column| column.geometry.is_none()) {
            column.geometry = geometry::description(geo, &column.name);
        }

        let geometry = geometry_field(self.dataset.layout());
        let change = DatasetChange::new(Some(self.dataset.clone()), dataset, SchemaChange::Extend);
        let placement = Placement::BySource(self.partitions.clone());
        let mut target =
            Target::new(change, placement, &stored, rules::output(&self.rules)?, geometry);
        // A feed's other versions may have columns that this one lacks, so no name is an error here.
        let find = |name: &str, _| {
            let places = self.dataset.column_names.resolve(&self.dataset.columns, name);
            Ok(places.map(|places| {
                columns_along(&self.dataset.columns, &places).into_iter().cloned().collect()
            }))
        };
        output::configure(&mut target.output, &self.rules, &find)?;
        output::set_metadata(&mut target.output, &input.annotations, &self.metadata);
        Ok(Plan {
            input: input.fields.clone(),
            steps: Vec::new(),
            targets: vec![target],
            keying: None,
            sieve: self.sieve.clone(),
            rules: self.rules.clone(),
            follows_drift: false,
            paths: Vec::new(),
            notes: Vec::new(),
        })
    }
}

/// A column that only the files know of joins the dataset. One without a type stays so, though
/// files hold it as text.
fn add_new_columns(columns: &mut Vec<Column>, in_files: &[Column]) {
    let by_name = by_name(in_files);
    for column in columns.iter_mut() {
        let Some(own) = by_name.get(column.name.as_str()) else { continue };
        let mut kind = &mut column.kind;
        while let Kind::List(inner) | Kind::Map(_, inner) = kind {
            kind = inner;
        }
        if let Kind::Struct(members) = kind {
            add_new_columns(members, own.kind.members());
        }
    }
    let known: foldhash::HashSet<String> =
        columns.iter().map(|column| column.name.clone()).collect();
    columns.extend(in_files.iter().filter(|column| !known.contains(&column.name)).cloned());
}
