//! The flags of `write`.

use std::time::Duration;

use clap::Args;
use lakeql_pipeline::expr::Expression;
use lakeql_pipeline::partition::time::Moment;
use lakeql_pipeline::partition::{Partitioning, PartitioningFormat, Tz};
use lakeql_pipeline::{
    ChangedFiles, ColumnNames, DerivedColumn, Limit, LoadStrategy, PartitionColumn, TableFormat,
};

use super::input::Reading;
use super::shared::{CatalogArgs, Common, Files};
use crate::values;

const REPEATED: &str = "Repeated loads";

#[derive(Args)]
pub(crate) struct Write {
    /// Files, directories, globs, object URLs, or - for standard input
    #[arg(value_name = "INPUT", required = true)]
    pub(crate) inputs: Vec<String>,
    /// The table: a path, or an s3://, s3a://, az:// or gs:// URL
    #[arg(long, value_name = "TABLE")]
    pub(crate) to: Option<String>,
    /// Required: append, merge, overwrite_partitions, full_load or full_load_append
    ///
    /// append adds to all.parquet/. merge replaces the rows there that have the load's keys, and
    /// overwrite_partitions the partitions that the load has rows for. full_load replaces
    /// latest.parquet/. full_load_append does that and appends.
    #[arg(long)]
    pub(crate) strategy: Option<LoadStrategy>,
    /// hive, bare or delta, which suits queries during loads [default: what is there, or hive]
    #[arg(long, value_name = "FORMAT")]
    pub(crate) table_format: Option<TableFormat>,
    /// Read and check everything, print the columns and files, and write nothing
    #[arg(long)]
    pub(crate) dry_run: bool,
    /// Write one worker's files, and print a ticket for `lakeql commit` instead of committing
    #[arg(long)]
    pub(crate) stage_only: bool,
    /// Make a retry safe: a load with an id that the table has seen writes nothing
    #[arg(long, value_name = "ID", allow_hyphen_values = true, value_parser = values::load_id)]
    #[arg(help_heading = REPEATED)]
    pub(crate) load_id: Option<String>,
    /// Load each input file once: leave out those that an earlier --new-files has loaded
    #[arg(long)]
    #[arg(help_heading = REPEATED)]
    pub(crate) new_files: bool,
    /// What to do with a loaded file whose content has changed [default: refuse the load]
    #[arg(long, value_name = "skip|load", requires = "new_files", value_parser = values::changed_files)]
    #[arg(help_heading = REPEATED)]
    pub(crate) changed_files: Option<ChangedFiles>,
    /// Commit a source's offset or high-water mark along with the data; repeatable
    #[arg(long, value_name = "NAME=VALUE", value_parser = values::pair)]
    #[arg(help_heading = REPEATED)]
    pub(crate) bookmark: Vec<(String, String)>,
    /// Commit an open stream at this interval, such as 30s or 5m; SIGTERM commits and exits 0
    #[arg(long, value_name = "AGE", value_parser = values::commit_interval, conflicts_with = "stage_only")]
    #[arg(help_heading = REPEATED)]
    pub(crate) commit_every: Option<Duration>,
    #[command(flatten)]
    pub(crate) partitions: Partitions,
    #[command(flatten)]
    pub(crate) columns: Columns,
    #[command(flatten)]
    pub(crate) keys: Keys,
    #[command(flatten)]
    pub(crate) guards: Guards,
    #[command(flatten)]
    pub(crate) reading: Reading,
    #[command(flatten)]
    pub(crate) files: Files,
    #[command(flatten)]
    pub(crate) catalog: CatalogArgs,
    #[command(flatten)]
    pub(crate) common: Common,
}

#[derive(Args)]
#[command(next_help_heading = "Partitioning")]
pub(crate) struct Partitions {
    /// A date column; segments such as region/placed:year; true for the load's day; or false
    /// [default: true in a hive table, and otherwise false]
    #[arg(long, value_name = "HOW")]
    pub(crate) partitioning: Option<Partitioning>,
    /// For a date column or the load's time: year, year/month or year/month/day (the default)
    #[arg(long, value_name = "FORMAT")]
    pub(crate) partitioning_format: Option<PartitioningFormat>,
    /// Partition by a column, derived in Spark SQL if EXPR is given; repeatable
    #[arg(long, value_name = "NAME[=EXPR]", value_parser = values::partition_column)]
    pub(crate) partition_column: Vec<PartitionColumn>,
    /// Date and map schemes, such as daily, hourly,z2-4bit or xz2-10bit
    #[arg(long)]
    pub(crate) scheme: Option<String>,
    /// The scheme's date column
    #[arg(long, value_name = "COL")]
    pub(crate) dtg_attribute: Option<String>,
    /// The scheme's point column, or its two coordinates
    #[arg(long, value_name = "COL|LON,LAT")]
    pub(crate) geom_attribute: Option<String>,
    /// Make a scheme's last level a directory, not a prefix of file names
    #[arg(long)]
    pub(crate) bucket_storage: bool,
    /// Put null values under __HIVE_DEFAULT_PARTITION__ instead of failing
    #[arg(long)]
    pub(crate) null_partitions: bool,
    /// The zone in which dates and times are read, such as Europe/Berlin [default: UTC]
    #[arg(long, value_name = "ZONE")]
    pub(crate) time_zone: Option<Tz>,
    /// The time that the load counts as, in ISO 8601 [default: now]
    #[arg(long, value_name = "TIME", value_parser = values::moment)]
    pub(crate) load_time: Option<Moment>,
}

#[derive(Args)]
#[command(next_help_heading = "Columns")]
pub(crate) struct Columns {
    /// Derive a column in Spark SQL; repeatable
    #[arg(long, value_name = "NAME=EXPR", value_parser = values::derived_column)]
    pub(crate) add_column: Vec<DerivedColumn>,
    /// Add __created_at, __updated_at and __updated_by
    #[arg(long)]
    pub(crate) audit_columns: bool,
    /// Load only the records for which this is true
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    pub(crate) filter: Option<Expression>,
    /// Store only these columns, or all with '*'; the table remembers it
    #[arg(long, value_name = "COL,...", value_delimiter = ',')]
    pub(crate) select: Vec<String>,
    /// Leave out these columns or nested fields; the table remembers each
    #[arg(long, value_name = "COL,...", value_delimiter = ',')]
    pub(crate) drop: Vec<String>,
    /// Store a column under another name; repeatable, and the table remembers each
    #[arg(long, value_name = "OLD=NEW", value_parser = values::pair)]
    pub(crate) rename: Vec<(String, String)>,
    /// End the rules that the table remembers about a column; repeatable
    #[arg(long, value_name = "COL")]
    pub(crate) forget: Vec<String>,
    /// Let a column take a wider type, and rewrite the older files in the same commit
    #[arg(long)]
    pub(crate) widen: bool,
    /// How names are cleaned: lower (the default), snake or preserve
    #[arg(long, value_name = "MODE")]
    pub(crate) column_names: Option<ColumnNames>,
}

#[derive(Args)]
#[command(next_help_heading = "Keys")]
pub(crate) struct Keys {
    /// Keep one record for each value of these columns; the table remembers a merge's
    #[arg(long, value_name = "COL,...", value_delimiter = ',')]
    pub(crate) key: Vec<String>,
    /// Of records with one key, keep the one with the greatest value here [default: the last]
    #[arg(long, value_name = "COL")]
    pub(crate) order_by: Option<String>,
    /// In a merge, a record for which this is true removes its key
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    pub(crate) delete_when: Option<Expression>,
}

#[derive(Args)]
#[command(next_help_heading = "Guards")]
pub(crate) struct Guards {
    /// Fail on, or reject, a record for which this is not true; repeatable, and the table remembers it
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    pub(crate) require: Vec<Expression>,
    /// Refuse a load that rejects more records [default: any number, but half if it replaces data]
    #[arg(long, value_name = "N|P%")]
    pub(crate) max_rejects: Option<Limit>,
    /// Refuse a load that would leave this much fewer rows than it replaces, such as 20%
    #[arg(long, value_name = "P%", value_parser = values::percentage)]
    pub(crate) max_shrink: Option<Limit>,
    /// Refuse a load with more partitions [default: 100000]
    #[arg(long, value_name = "N")]
    pub(crate) max_partitions: Option<usize>,
    /// Let a load without records replace data
    #[arg(long)]
    pub(crate) allow_empty: bool,
    /// Let the input share no column with the table
    #[arg(long)]
    pub(crate) allow_new_schema: bool,
}
