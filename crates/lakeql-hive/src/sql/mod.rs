//! Statements as text. Every name and value passes through the quoting functions of a dialect.

pub(crate) mod spark;
pub(crate) mod trino;

use crate::definition::{Partition, TableDefinition};
use crate::definition_error::DefinitionError;

/// The engine that statements are written for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dialect {
    /// Trino's Hive connector.
    Trino,
    /// Spark SQL's own tables (`USING PARQUET`), which need no Hive support in the session.
    Spark,
    /// HiveQL (`STORED AS PARQUET`), which Spark also runs if it has Hive support.
    Hive,
}

impl TableDefinition {
    /// The statements, without semicolons, that create the schema and the table if they are absent
    /// and make the partitions visible.
    ///
    /// `partitions` matters only to [`PartitionLayout::ByLocation`](crate::PartitionLayout), which
    /// needs them all. Spark and Hive get `schema.table`, since the catalog's name is Trino's.
    pub fn statements(
        &self,
        dialect: Dialect,
        partitions: &[Partition],
    ) -> Result<Vec<String>, DefinitionError> {
        self.validate_partitions(partitions)?;
        Ok(match dialect {
            Dialect::Trino => trino::script(self, partitions),
            Dialect::Hive if self.is_delta() => {
                return Err(DefinitionError::DeltaInHive(self.name().to_string()));
            }
            Dialect::Spark | Dialect::Hive => spark::script(self, partitions, dialect),
        })
    }
}

fn comma_separated(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

fn one_per_line(items: impl IntoIterator<Item = String>) -> String {
    format!("(\n  {}\n)", items.into_iter().collect::<Vec<_>>().join(",\n  "))
}
