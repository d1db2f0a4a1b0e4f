//! The flags of the commands other than `write`.

use std::time::Duration;

use clap::{Args, ValueEnum};
use lakeql_pipeline::expr::Expression;
use lakeql_pipeline::hive::Dialect;
use lakeql_pipeline::read::ColumnType;

use super::shared::{CatalogArgs, Common, Files, FilterArgs, OnTable};
use crate::values;

#[derive(Args)]
pub(crate) struct Ls {
    #[command(flatten)]
    pub(crate) on: OnTable,
    #[command(flatten)]
    pub(crate) filter: FilterArgs,
}

#[derive(Args)]
pub(crate) struct Log {
    /// The most commits to list
    #[arg(long, value_name = "N", default_value_t = 20)]
    pub(crate) limit: u64,
    #[command(flatten)]
    pub(crate) on: OnTable,
}

#[derive(Args)]
pub(crate) struct Delete {
    /// Remove the rows for which this Spark SQL is true; it may name directory keys
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    pub(crate) rows: Expression,
    /// Count the rows and list the files, and change nothing
    #[arg(long)]
    pub(crate) dry_run: bool,
    #[command(flatten)]
    pub(crate) on: OnTable,
    #[command(flatten)]
    pub(crate) files: Files,
    #[command(flatten)]
    pub(crate) catalog: CatalogArgs,
}

#[derive(Args)]
pub(crate) struct Compact {
    /// Widen a column across the table; repeatable
    #[arg(long = "type", value_name = "COL=TYPE", value_parser = values::column_type)]
    pub(crate) types: Vec<(String, ColumnType)>,
    /// Report the files that it would write and remove, and change nothing
    #[arg(long)]
    pub(crate) dry_run: bool,
    #[command(flatten)]
    pub(crate) on: OnTable,
    #[command(flatten)]
    pub(crate) filter: FilterArgs,
    #[command(flatten)]
    pub(crate) files: Files,
    #[command(flatten)]
    pub(crate) catalog: CatalogArgs,
}

#[derive(Args)]
pub(crate) struct Recover {
    /// Remove the files of loads that have not committed and have been idle this long; at least 2m
    #[arg(long, value_name = "AGE", default_value = "24h", value_parser = values::age)]
    pub(crate) older_than: Duration,
    #[command(flatten)]
    pub(crate) on: OnTable,
}

#[derive(Args)]
pub(crate) struct Register {
    /// Print the statements instead of running them
    #[arg(long, value_name = "DIALECT")]
    pub(crate) print: Option<Engine>,
    #[command(flatten)]
    pub(crate) on: OnTable,
    #[command(flatten)]
    pub(crate) catalog: CatalogArgs,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Engine {
    Trino,
    Spark,
    Hive,
}

impl From<Engine> for Dialect {
    fn from(engine: Engine) -> Self {
        match engine {
            Engine::Trino => Self::Trino,
            Engine::Spark => Self::Spark,
            Engine::Hive => Self::Hive,
        }
    }
}

#[derive(Args)]
pub(crate) struct Commit {
    /// A path, or an s3://, s3a://, az:// or gs:// URL
    #[arg(value_name = "TABLE")]
    pub(crate) location: String,
    /// Files of tickets, one a line; - for standard input; or the tickets themselves
    #[arg(value_name = "TICKET", required = true)]
    pub(crate) tickets: Vec<String>,
    /// Make a retry safe: a load with an id that the table has seen writes nothing
    #[arg(long, value_name = "ID", allow_hyphen_values = true, value_parser = values::load_id)]
    pub(crate) load_id: Option<String>,
    /// Let a load without records replace data
    #[arg(long)]
    pub(crate) allow_empty: bool,
    /// Rewrite any amount of older files, to give a column the workers' type
    #[arg(long)]
    pub(crate) widen: bool,
    #[command(flatten)]
    pub(crate) catalog: CatalogArgs,
    #[command(flatten)]
    pub(crate) common: Common,
}
