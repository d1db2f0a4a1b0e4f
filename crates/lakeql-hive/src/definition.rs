use std::collections::HashMap;

use arrow_schema::Schema;

use crate::definition_error::DefinitionError;
use crate::location;
use crate::name::TableName;
use crate::types::{Column, HiveType};
use crate::types::{columns_from_arrow, validate_columns};

/// How a catalog's readers find a table's partitions.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum PartitionLayout {
    /// `region=eu/month=03`, in Hive's escaping, which Trino discovers by itself.
    #[default]
    KeyValue,
    /// Any other way, such as `2016/01/01`. Each partition is registered with its location, which
    /// Trino allows only with `hive.allow-register-partition-procedure=true`.
    ByLocation,
    /// The table is a Delta table, whose log lists its files. The catalog holds no partitions.
    DeltaLog,
}

/// One directory of a partitioned table.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Partition {
    values: Vec<Option<String>>,
    directory: Option<String>,
}

impl Partition {
    /// A partition with one value for each partition column, where `None` or empty text is null.
    ///
    /// Values are unescaped, but otherwise spelled as in the directory's name: `03`, not `3`.
    pub fn new(values: impl IntoIterator<Item = Option<impl Into<String>>>) -> Self {
        let text =
            |value: Option<_>| value.map(Into::into).filter(|text: &String| !text.is_empty());
        Self { values: values.into_iter().map(text).collect(), directory: None }
    }

    /// Sets the directory, relative to the table's location. The default is Hive's name for it, or
    /// for [`PartitionLayout::ByLocation`] the values joined by `/`.
    #[must_use]
    pub fn at(self, directory: impl Into<String>) -> Self {
        Self { directory: Some(directory.into()), ..self }
    }

    /// The values, in the order of the partition columns.
    pub fn values(&self) -> &[Option<String>] {
        &self.values
    }

    /// The directory, if [`at`](Self::at) has set it.
    pub fn directory(&self) -> Option<&str> {
        self.directory.as_deref()
    }

    /// The values as a metastore keeps them, with a marker for null.
    pub(crate) fn stored_values(&self) -> impl Iterator<Item = &str> {
        self.values.iter().map(|value| value.as_deref().unwrap_or("__HIVE_DEFAULT_PARTITION__"))
    }
}

/// An external Parquet table. Every value of this type is one that a metastore can hold.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TableDefinition {
    name: TableName,
    location: String,
    columns: Vec<Column>,
    partition_columns: Vec<Column>,
    layout: PartitionLayout,
}

impl TableDefinition {
    /// An unpartitioned table over the files directly in `location`. Trino ignores subdirectories.
    pub fn new(
        name: TableName,
        location: impl Into<String>,
        columns: Vec<Column>,
    ) -> Result<Self, DefinitionError> {
        let (location, layout) = (location.into(), PartitionLayout::default());
        Self { name, location, columns, partition_columns: Vec::new(), layout }.validated()
    }

    /// Like [`new`](Self::new), with the columns mapped by [`Column::from_arrow`].
    pub fn from_arrow(
        name: TableName,
        location: impl Into<String>,
        schema: &Schema,
    ) -> Result<Self, DefinitionError> {
        Self::new(name, location, columns_from_arrow(schema.fields(), None)?)
    }

    /// Sets the partition columns, outermost first. Each replaces a data column of the same name.
    /// With none, the table is unpartitioned. [`PartitionLayout::DeltaLog`] makes it a Delta table
    /// either way.
    pub fn partitioned_by(
        mut self,
        keys: Vec<Column>,
        layout: PartitionLayout,
    ) -> Result<Self, DefinitionError> {
        let is_unfit =
            |key: &&Column| key.data_type.is_nested() || key.data_type == HiveType::Varbinary;
        if let Some(key) = keys.iter().find(is_unfit) {
            let reason = "is nested or binary, so it cannot be a partition column";
            return Err(DefinitionError::Column { column: key.name.clone(), reason });
        }
        self.columns.retain(|column| !keys.iter().any(|key| key.is_named(&column.name)));
        self.layout = if keys.is_empty() && layout == PartitionLayout::ByLocation {
            PartitionLayout::default()
        } else {
            layout
        };
        self.partition_columns = keys;
        self.validated()
    }

    /// The table's name.
    pub fn name(&self) -> &TableName {
        &self.name
    }

    /// The directory that holds the files or the partitions.
    pub fn location(&self) -> &str {
        &self.location
    }

    /// The columns that the files hold.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The columns that the directories stand for.
    pub fn partition_columns(&self) -> &[Column] {
        &self.partition_columns
    }

    /// How the directories are named.
    pub fn layout(&self) -> PartitionLayout {
        self.layout
    }

    pub(crate) fn is_delta(&self) -> bool {
        self.layout == PartitionLayout::DeltaLog
    }

    pub(crate) fn registers_partitions(&self) -> bool {
        self.is_partitioned() && !self.is_delta()
    }

    pub(crate) fn renamed(&self, name: TableName) -> Self {
        Self { name, ..self.clone() }
    }

    /// The same table with other columns, among which are its partition columns.
    pub(crate) fn with_columns(&self, all: Vec<Column>) -> Result<Self, DefinitionError> {
        let is_key =
            |column: &Column| self.partition_columns.iter().any(|key| key.is_named(&column.name));
        let (partition_columns, columns) = all.into_iter().partition(is_key);
        Self { columns, partition_columns, ..self.clone() }.validated()
    }

    pub(crate) fn is_partitioned(&self) -> bool {
        !self.partition_columns.is_empty()
    }

    pub(crate) fn all_columns(&self) -> impl Iterator<Item = &Column> {
        self.columns.iter().chain(&self.partition_columns)
    }

    pub(crate) fn has_timestamp(&self) -> bool {
        self.all_columns().any(|column| column.data_type.has_timestamp())
    }

    pub(crate) fn location_of(&self, partition: &Partition) -> String {
        let from_values = || partition.stored_values().collect::<Vec<_>>().join("/");
        location::join(&self.location, &partition.directory.clone().unwrap_or_else(from_values))
    }

    /// With its own location a partition can have any name, so it gets the one that the catalog lists
    /// it under: whichever way a caller spells a number, it is one partition.
    pub(crate) fn registered_values(&self, partition: &Partition) -> Vec<String> {
        let is_by_location = self.layout == PartitionLayout::ByLocation;
        let values = self.partition_columns.iter().zip(partition.stored_values());
        let values = values.map(|(key, value)| match value.parse::<i64>() {
            Ok(number) if is_by_location && key.data_type.integer_bits().is_some() => {
                number.to_string()
            }
            _ => value.to_owned(),
        });
        values.collect()
    }

    pub(crate) fn validate_partitions(&self, all: &[Partition]) -> Result<(), DefinitionError> {
        let mut directories = HashMap::new();
        for partition in all {
            let (columns, values) = (self.partition_columns.len(), partition.values.len());
            if columns != values {
                let table = self.name.to_string();
                return Err(DefinitionError::PartitionValues { table, columns, values });
            }
            if self.layout == PartitionLayout::ByLocation || partition.directory.is_some() {
                location::validate(&self.location_of(partition))?;
            }
            if let Some(one) = partition.directory()
                && let Some(other) = directories.insert(self.registered_values(partition), one)
                && one != other
            {
                return Err(DefinitionError::SameValues { one: one.into(), other: other.into() });
            }
        }
        Ok(())
    }

    fn validated(self) -> Result<Self, DefinitionError> {
        location::validate(&self.location)?;
        validate_columns(self.all_columns(), None)?;
        if self.columns.is_empty() {
            return Err(DefinitionError::NoColumns(self.name.to_string()));
        }
        Ok(self)
    }
}
