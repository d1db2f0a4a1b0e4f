//! Hive table definitions, DDL and a table manager for Trino.
