//! A table's data directories, as a catalog sees them.

use std::collections::{BTreeMap, BTreeSet};

use arrow_schema::Schema;
use lakeql_hive::{
    Column as HiveColumn, HiveType, Partition, PartitionLayout, TableDefinition, TableName,
};
use lakeql_partition::{PartitionPath, Segment, Transform};
use lakeql_table::{
    Dataset, Definition, Entry, Head, Log, Role, Selection, TableFormat, key_column, stored_fields,
    unique_name,
};

use crate::error::PipelineError;

/// One dataset as a table of the catalog.
pub(super) struct View<'a> {
    pub(super) dataset: &'a Dataset,
    pub(super) suffix: String,
    format: Option<TableFormat>,
}

pub(super) fn views(definition: &Definition, format: Option<TableFormat>) -> Vec<View<'_>> {
    let suffix = |role: &Role| match role {
        Role::FeedVersion { number, .. } => format!("_v{number}"),
        _ if definition.datasets.len() == 1 => String::new(),
        Role::Snapshot => "_latest".into(),
        _ => "_all".into(),
    };
    definition
        .datasets
        .iter()
        .map(|dataset| View { dataset, suffix: suffix(&dataset.role), format })
        .collect()
}

impl View<'_> {
    pub(super) fn partition_layout(&self) -> PartitionLayout {
        let layout = self.dataset.layout();
        if self.format == Some(TableFormat::Delta) {
            PartitionLayout::DeltaLog
        } else if layout.keys().len() == layout.directory_levels() {
            PartitionLayout::KeyValue
        } else {
            PartitionLayout::ByLocation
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
                self.format == Some(TableFormat::Delta)
                    && self.dataset.columns.iter().any(|column| column.name == *own)
            });
            keys.push(self.key_column(own.unwrap_or(&name), segment)?);
        }
        Ok(TableDefinition::from_arrow(name, location, &Schema::new(stored_fields(&stored)))?
            .partitioned_by(keys, self.partition_layout())?)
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

    fn partitions<'p>(&self, paths: impl IntoIterator<Item = &'p PartitionPath>) -> Vec<Partition> {
        let layout = self.dataset.layout();
        let by_directory: BTreeMap<&str, &PartitionPath> =
            paths.into_iter().map(|path| (layout.directory(path), path)).collect();
        let partition = |(directory, path): (&str, &PartitionPath)| {
            Some(
                Partition::new(layout.values(path)?.into_iter().take(layout.directory_levels()))
                    .at(directory),
            )
        };
        by_directory
            .into_iter()
            .filter(|(directory, _)| !directory.is_empty())
            .filter_map(partition)
            .collect()
    }

    pub(super) async fn all_partitions(
        &self,
        log: &dyn Log,
        head: &Head,
    ) -> Result<Vec<Partition>, PipelineError> {
        match self.partition_layout() {
            // The server finds these itself.
            PartitionLayout::KeyValue | PartitionLayout::DeltaLog => Ok(Vec::new()),
            _ => Ok(self.partitions(log.files(head, self.dataset, Selection::All).await?.keys())),
        }
    }

    /// The partitions of this directory that an entry has added files to.
    pub(super) fn partitions_of(&self, entry: &Entry) -> Vec<Partition> {
        let added = entry.added.iter().filter_map(|file| self.dataset.locate(&file.path));
        self.partitions(&BTreeSet::from_iter(added.map(|(path, _)| path)))
    }
}
