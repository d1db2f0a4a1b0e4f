use arrow_schema::DataType;

/// Why a table cannot be defined. No server is involved.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DefinitionError {
    /// A catalog, schema or table name is unusable.
    #[error("table name {name:?} {reason}")]
    TableName {
        /// The name as given.
        name: String,
        /// What is wrong with it.
        reason: &'static str,
    },
    /// A location is not one that a catalog can point at.
    #[error("location {location:?} {reason}")]
    Location {
        /// The location as given.
        location: String,
        /// What is wrong with it.
        reason: &'static str,
    },
    /// A metastore cannot hold a column or struct field.
    #[error("column {column:?} {reason}")]
    Column {
        /// The column, followed by the struct fields that lead to the fault.
        column: String,
        /// What is wrong with it.
        reason: &'static str,
    },
    /// Hive has no type that reads an Arrow type correctly.
    #[error("column {column:?} has type {data_type}, which Hive cannot read; cast it to {cast_to}")]
    UnsupportedType {
        /// The column, followed by the struct fields that lead to the type.
        column: String,
        /// The type without a counterpart.
        data_type: DataType,
        /// A type that would work.
        cast_to: &'static str,
    },
    /// The table has no columns besides its partition columns.
    #[error("table {0} needs a column that is not a partition column")]
    NoColumns(String),
    /// HiveQL has no way to register a Delta table.
    #[error("{0} is a Delta table, for which there are statements only for Trino and Spark")]
    DeltaInHive(String),
    /// Two directories spell the same partition, so a catalog would show the rows of only one.
    #[error(
        "{one:?} and {other:?} are one partition to a catalog; move the files into one of them"
    )]
    SameValues {
        /// One directory.
        one: String,
        /// The other.
        other: String,
    },
    /// A partition does not have one value for each partition column.
    #[error("table {table} has {columns} partition columns, but a partition has {values} values")]
    PartitionValues {
        /// The partitioned table.
        table: String,
        /// The number of partition columns.
        columns: usize,
        /// The number of values.
        values: usize,
    },
}
