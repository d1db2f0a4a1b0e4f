//! A table's data directories, as a catalog sees them.

use std::collections::BTreeSet;

use arrow_schema::Schema;
use lakeql_hive::{
    Column as HiveColumn, HiveTableManager, HiveType, Partition, PartitionLayout, TableDefinition,
    TableName,
};
use lakeql_partition::{Dialect, PartitionPath, Segment, Transform};
use lakeql_table::{
    Dataset, Definition, Head, Log, Role, Selection, TableFormat, key_column, stored_fields,
    unique_name,
};

use crate::error::PipelineError;
use crate::table::Table;

/// One dataset as a table of the catalog.
pub(super) struct View<'a> {
    pub(super) dataset: &'a Dataset,
    pub(super) suffix: String,
    is_delta: bool,
}

pub(super) fn views(definition: &Definition, format: Option<TableFormat>) -> Vec<View<'_>> {
    let is_delta = format == Some(TableFormat::Delta);
    let suffix = |role: &Role| match role {
        Role::FeedVersion { number, .. } => format!("_v{number}"),
        _ if definition.datasets.len() == 1 => String::new(),
        Role::Snapshot => "_latest".into(),
        _ => "_all".into(),
    };
    definition
        .datasets
        .iter()
        .map(|dataset| View { dataset, suffix: suffix(&dataset.role), is_delta })
        .collect()
}

impl View<'_> {
    pub(super) fn location(
        &self,
        manager: &HiveTableManager,
        table: &Table,
    ) -> Result<String, PipelineError> {
        Ok(manager.build_external_location(&table.storage.url(), &self.dataset.role.directory())?)
    }

    /// Trino discovers only directories that are spelled as Hive spells them. It misses `Region=`,
    /// and garbles or fails on `K%C3%B6ln`. Numbers and dates have nothing to escape.
    fn partition_layout(&self, keys: &[HiveColumn]) -> PartitionLayout {
        let layout = self.dataset.layout();
        let may_be_escaped = |key: &HiveColumn| {
            matches!(
                key.data_type,
                HiveType::Varchar | HiveType::Timestamp | HiveType::LocalTimestamp
            )
        };
        let is_discoverable = layout.keys().len() == layout.directory_levels()
            && layout.spelling().has_plain_keys()
            && (layout.spelling().dialect() == Dialect::Hive || !keys.iter().any(may_be_escaped));
        match is_discoverable {
            _ if self.is_delta => PartitionLayout::DeltaLog,
            true => PartitionLayout::KeyValue,
            false => PartitionLayout::ByLocation,
        }
    }

    pub(super) fn definition(
        &self,
        name: TableName,
        location: String,
    ) -> Result<TableDefinition, PipelineError> {
        let layout = self.dataset.layout();
        let stored = self.dataset.stored_columns();
        let mut taken = stored.iter().map(|column| column.name.to_lowercase()).collect();
        let mut keys = Vec::new();
        for (level, key) in
            layout.level_keys().into_iter().take(layout.directory_levels()).enumerate()
        {
            let segment = layout
                .segments()
                .iter()
                .find(|segment| key.is_some() && segment.key.as_deref() == key);
            let name = key.map_or_else(
                || unique_name(&format!("partition_{}", level + 1), &mut taken),
                str::to_owned,
            );
            // A Delta table has the column under its own name, whatever its directories say.
            let own = segment.and_then(key_column).filter(|own| {
                self.is_delta && self.dataset.columns.iter().any(|column| column.name == *own)
            });
            keys.push(self.key_column(own.unwrap_or(&name), segment)?);
        }
        let partition_layout = self.partition_layout(&keys);
        Ok(TableDefinition::from_arrow(name, location, &Schema::new(stored_fields(&stored)))?
            .partitioned_by(keys, partition_layout)?)
    }

    fn key_column(
        &self,
        name: &str,
        segment: Option<&Segment>,
    ) -> Result<HiveColumn, PipelineError> {
        let own = segment.and_then(key_column).and_then(|field| self.dataset.column(field));
        Ok(match (own, segment.map(|segment| &segment.transform)) {
            (Some(column), _) => HiveColumn::from_arrow(name, &column.kind.stored_type())?,
            (None, Some(Transform::Component { .. })) => HiveColumn::new(name, HiveType::Integer),
            _ => HiveColumn::new(name, HiveType::Varchar),
        })
    }

    /// One for each directory, in order.
    fn partitions(&self, paths: impl IntoIterator<Item = PartitionPath>) -> Vec<Partition> {
        let layout = self.dataset.layout();
        let partition = |path: PartitionPath| {
            let directory = Some(layout.directory(&path)).filter(|own| !own.is_empty())?;
            let values = layout.values(&path)?.into_iter().take(layout.directory_levels());
            Some(Partition::new(values).at(directory))
        };
        Vec::from_iter(BTreeSet::from_iter(paths.into_iter().filter_map(partition)))
    }

    pub(super) async fn all_partitions(
        &self,
        log: &dyn Log,
        head: &Head,
    ) -> Result<Vec<Partition>, PipelineError> {
        Ok(self.partitions(log.files(head, self.dataset, Selection::All).await?.into_keys()))
    }

    /// The partitions, in order, of those files that are this dataset's. A catalog holds none of a
    /// Delta table's.
    pub(super) fn partitions_of<'f>(
        &self,
        files: impl IntoIterator<Item = &'f String>,
    ) -> Vec<Partition> {
        let located = files.into_iter().filter_map(|file| self.dataset.locate(file));
        if self.is_delta { Vec::new() } else { self.partitions(located.map(|(path, _)| path)) }
    }
}
