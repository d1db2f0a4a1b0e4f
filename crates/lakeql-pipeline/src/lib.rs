//! Write records as Hive-partitioned Parquet, without losing or doubling any.
