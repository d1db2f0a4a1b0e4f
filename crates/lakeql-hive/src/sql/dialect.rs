//! The engines whose SQL differs.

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
