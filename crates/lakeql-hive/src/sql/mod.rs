//! Statements as text. Every name and value passes through the quoting functions of a dialect.

mod dialect;
mod lists;
pub(crate) mod spark;
pub(crate) mod trino;

pub use self::dialect::Dialect;
use crate::definition::{Partition, TableDefinition};
use crate::definition_error::DefinitionError;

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
