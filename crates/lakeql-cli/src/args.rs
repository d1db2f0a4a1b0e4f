//! The command line.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};
use lakeql_pipeline::expr::Expression;
use lakeql_pipeline::hive::Dialect;
use lakeql_pipeline::partition::time::Moment;
use lakeql_pipeline::partition::{BoundingBox, Partitioning, PartitioningFormat, Tz};
use lakeql_pipeline::read::{ColumnType, DecimalMark, Format};
use lakeql_pipeline::{
    ChangedFiles, ColumnNames, Compression, DerivedColumn, Limit, LoadStrategy, ParquetVersion,
    PartitionColumn, TableFormat,
};

use crate::values;

const EXIT_STATUS: &str = "\
Exit status:
  0  done
  1  failed, and nothing changed
  2  bad usage or config
  3  committed, but publishing or registering is still to do";

const WRITE_EXAMPLES: &str = "\
Examples:
  lakeql write orders.csv --to lake/orders --strategy append --partitioning order_date
  lakeql write 'logs/*.json.gz' --to s3://lake/logs --strategy append \\
      --partitioning region/ts:year/ts:month --load-id logs-2025-03-20
  lakeql write day.parquet --to lake/sales --strategy overwrite_partitions \\
      --partition-column 'month=date_format(sold, \"yyyy-MM\")'
  lakeql write changes.json --to lake/users --strategy merge --key id --order-by updated
  lakeql write customers.json --to s3://lake/customers --strategy full_load \\
      --trino http://localhost:8080 --table hive.shop.customers";

/// Turns JSON, CSV, Parquet and Arrow into Hive-partitioned Parquet, on disk or object storage.
#[derive(Parser)]
#[command(name = "lakeql", version, after_help = EXIT_STATUS, max_term_width = 100)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Load records into a table
    #[command(after_help = WRITE_EXAMPLES)]
    Write(Box<Write>),
    /// Remove the rows that meet a condition
    Delete(Box<Delete>),
    /// Describe a table: schema, partitions, recent loads
    Show(OnTable),
    /// List the data files that can hold a time, a place or a key
    Ls(Ls),
    /// List a table's commits, newest first
    Log(Log),
    /// Look for missing, cut, unreadable and unknown files; exit 1 on damage
    Check(OnTable),
    /// Merge small files, and bring old ones to the current schema
    Compact(Box<Compact>),
    /// Finish a committed load, and remove abandoned staging
    Recover(Recover),
    /// Bring Trino or Glue in step with a table, or print the statements
    Register(Register),
    /// Publish the tickets of `write --stage-only` as one load
    Commit(Commit),
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

// What every command on a table takes. A doc comment here would replace their descriptions.
#[derive(Args)]
#[command(next_help_heading = "General")]
pub(crate) struct Common {
    /// A versioned feed under the table's root
    #[arg(long, value_name = "NAME")]
    pub(crate) source: Option<String>,
    /// A JSON or HOCON file of settings; flags win over it
    #[arg(long, value_name = "FILE")]
    pub(crate) config: Option<PathBuf>,
    /// The URL of an S3-compatible or Azure server
    #[arg(long, value_name = "URL")]
    pub(crate) endpoint: Option<String>,
    /// The region of S3 and Glue
    #[arg(long)]
    pub(crate) region: Option<String>,
    /// Print the result as one JSON object
    #[arg(long)]
    pub(crate) json: bool,
}

#[derive(Args)]
pub(crate) struct OnTable {
    /// A path, or an s3://, s3a://, az:// or gs:// URL [default: the config file's]
    #[arg(value_name = "TABLE", required_unless_present = "config")]
    pub(crate) location: Option<String>,
    #[command(flatten)]
    pub(crate) common: Common,
}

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
    /// hive, bare or delta [default: the table's, or that of the files there, or hive]
    #[arg(long, value_name = "FORMAT")]
    pub(crate) table_format: Option<TableFormat>,
    /// Load each input file once: leave out those that an earlier --new-files has loaded
    #[arg(long)]
    pub(crate) new_files: bool,
    /// What to do with a loaded file whose content has changed [default: refuse the load]
    #[arg(long, value_name = "skip|load", requires = "new_files", value_parser = values::changed_files)]
    pub(crate) changed_files: Option<ChangedFiles>,
    /// Commit a source's offset or high-water mark along with the data; repeatable
    #[arg(long, value_name = "NAME=VALUE", value_parser = values::pair)]
    pub(crate) bookmark: Vec<(String, String)>,
    /// Commit an open stream at this interval, such as 30s or 5m; SIGTERM commits and exits 0
    #[arg(long, value_name = "AGE", value_parser = values::commit_interval, conflicts_with = "stage_only")]
    pub(crate) commit_every: Option<Duration>,
    /// Any text; a load whose id the table has seen writes nothing
    #[arg(long, value_name = "ID", allow_hyphen_values = true, value_parser = values::load_id)]
    pub(crate) load_id: Option<String>,
    /// Read and check everything, and create nothing
    #[arg(long)]
    pub(crate) dry_run: bool,
    /// Stage the files and print a ticket for `lakeql commit`
    #[arg(long)]
    pub(crate) stage_only: bool,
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
#[command(next_help_heading = "Partitioning (a table remembers it)")]
pub(crate) struct Partitions {
    /// true (by load time, the default), false, a date field, or segments: region/ts:year
    #[arg(long, value_name = "HOW")]
    pub(crate) partitioning: Option<Partitioning>,
    /// For true or a date field: year, year/month or year/month/day (the default)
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
    /// File null values under __HIVE_DEFAULT_PARTITION__ instead of failing
    #[arg(long)]
    pub(crate) null_partitions: bool,
    /// The zone of date components, such as Europe/Berlin [default: UTC]
    #[arg(long, value_name = "ZONE")]
    pub(crate) time_zone: Option<Tz>,
    /// The load's one instant, in ISO 8601 [default: now]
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
    /// A key's newest record has the greatest value here [default: the last record is]
    #[arg(long, value_name = "COL")]
    pub(crate) order_by: Option<String>,
    /// In a merge, a record for which this is true removes its key
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    pub(crate) delete_when: Option<Expression>,
}

#[derive(Args)]
#[command(next_help_heading = "Guards")]
pub(crate) struct Guards {
    /// A record for which this is not true is faulty; repeatable, and the table remembers them
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    pub(crate) require: Vec<Expression>,
    /// Refuse a load that rejects more records [default: any number, but half in a replacement]
    #[arg(long, value_name = "N|P%")]
    pub(crate) max_rejects: Option<Limit>,
    /// Refuse a replacement that has this much fewer rows than it replaces
    #[arg(long, value_name = "P%", value_parser = values::percentage)]
    pub(crate) max_shrink: Option<Limit>,
    /// Refuse a load with more partitions [default: 100000]
    #[arg(long, value_name = "N")]
    pub(crate) max_partitions: Option<usize>,
    /// Let a replacement have no records
    #[arg(long)]
    pub(crate) allow_empty: bool,
    /// Let the input share no column with the table
    #[arg(long)]
    pub(crate) allow_new_schema: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub(crate) struct Reading {
    /// csv, tsv, json, ndjson, parquet or arrow [default: by extension]
    #[arg(long)]
    pub(crate) format: Option<Format>,
    /// A JSON Schema that sets the columns' types
    #[arg(long, value_name = "FILE")]
    pub(crate) schema: Option<PathBuf>,
    /// Set one column's type: string, json, bigint, double, decimal(P,S), date...; repeatable
    #[arg(long = "type", value_name = "COL=TYPE", value_parser = values::column_type)]
    pub(crate) types: Vec<(String, ColumnType)>,
    /// Read dates in a Java pattern, or as epoch_seconds, _millis, _micros or _nanos; repeatable
    #[arg(long, value_name = "COL=PATTERN", value_parser = values::date_format)]
    pub(crate) date_format: Vec<(String, ColumnType)>,
    /// The CSV separator; also `tab`, `space` or a byte such as \x01 [default: from the first rows]
    #[arg(long, value_name = "CHAR", value_parser = values::delimiter)]
    pub(crate) delimiter: Option<u8>,
    /// Whether quotes enclose CSV fields; false makes them plain text
    #[arg(long, value_name = "BOOL")]
    pub(crate) quotes: Option<bool>,
    /// `backslash` reads a database's dump, with \t, \n and \N; `none` makes backslashes plain text
    #[arg(long, value_name = "STYLE", value_parser = values::escape)]
    pub(crate) escape: Option<bool>,
    /// Whether the first CSV row names the columns; with false they are c1, c2...
    #[arg(long, value_name = "BOOL")]
    pub(crate) header: Option<bool>,
    /// The names of the columns of a CSV file without a header
    #[arg(long = "columns", id = "columns", value_name = "A,B,...", value_delimiter = ',')]
    pub(crate) column_list: Vec<String>,
    /// Skip the CSV lines that start with this text
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub(crate) comment: Option<String>,
    /// comma or point: the decimal mark in CSV numbers such as 1.234 [default: from the others]
    #[arg(long, value_name = "MARK", value_parser = values::decimal_mark)]
    pub(crate) decimal: Option<DecimalMark>,
    /// The text encoding, such as windows-1252 [default: UTF-8, or UTF-16 by its mark]
    #[arg(long)]
    pub(crate) encoding: Option<String>,
    /// A CSV word for null among numbers, dates and booleans; repeatable [default: NA N/A #N/A NULL \N]
    #[arg(long, value_name = "WORD", allow_hyphen_values = true)]
    pub(crate) null: Vec<String>,
    /// The number of lines above the CSV header [default: a title is recognised]
    #[arg(long, value_name = "N")]
    pub(crate) skip_rows: Option<usize>,
    /// The key of the records' array, in each JSON object that wraps one; it may be dotted
    #[arg(long, value_name = "KEY")]
    pub(crate) records: Option<String>,
    /// Add the records that cannot be loaded to this file, and load the rest
    #[arg(long, value_name = "FILE")]
    pub(crate) rejects: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Files")]
pub(crate) struct Files {
    /// snappy (the default), zstd, gzip or none
    #[arg(long, value_name = "CODEC")]
    pub(crate) compression: Option<Compression>,
    /// The level of zstd (1 to 22) or gzip (1 to 9)
    #[arg(long, value_name = "N")]
    pub(crate) compression_level: Option<i32>,
    /// 1 (the default) suits every reader; 2 makes integers smaller, and some readers misread them
    #[arg(long, value_name = "1|2")]
    pub(crate) parquet_version: Option<ParquetVersion>,
    /// The rows of a row group [default: about 130,000]
    #[arg(long, value_name = "ROWS")]
    pub(crate) row_group_size: Option<usize>,
    /// Write bloom filters for these columns
    #[arg(long, value_name = "COL,...", value_delimiter = ',')]
    pub(crate) bloom_filter: Vec<String>,
    /// A key and value for each file's footer; repeatable
    #[arg(long, value_name = "KEY=VALUE", value_parser = values::pair)]
    pub(crate) metadata: Vec<(String, String)>,
    /// Split a partition's file at this size [default: 256MiB]
    #[arg(long, value_name = "SIZE", value_parser = values::size)]
    pub(crate) file_size: Option<u64>,
    /// Sort each partition by these columns
    #[arg(long, value_name = "COL,...", value_delimiter = ',')]
    pub(crate) sort_by: Vec<String>,
    /// The memory budget; beyond it, rows spill to TMPDIR [default: 512MiB]
    #[arg(long, value_name = "SIZE", value_parser = values::size)]
    pub(crate) memory: Option<u64>,
    /// The number of worker threads [default: one a core]; at most one for each 48MiB of --memory
    #[arg(long, value_name = "N")]
    pub(crate) threads: Option<usize>,
}

#[derive(Args)]
#[command(next_help_heading = "Catalog")]
pub(crate) struct CatalogArgs {
    /// The Trino server; TRINO_USER, TRINO_PASSWORD, TRINO_TOKEN and TRINO_CA_FILE apply
    #[arg(long, value_name = "URL")]
    pub(crate) trino: Option<String>,
    /// Use the AWS Glue Data Catalog; credentials and region are found as for S3
    #[arg(long, conflicts_with = "trino")]
    pub(crate) glue: bool,
    /// The table's name: CATALOG.SCHEMA.NAME in Trino, DATABASE.NAME in Glue
    #[arg(long, value_name = "NAME")]
    pub(crate) table: Option<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Filter")]
pub(crate) struct FilterArgs {
    /// The start of a time range, in ISO 8601
    #[arg(long, value_name = "TIME", value_parser = values::moment)]
    pub(crate) from: Option<Moment>,
    /// Its end, which is left out
    #[arg(long, value_name = "TIME", value_parser = values::moment)]
    pub(crate) until: Option<Moment>,
    /// A box in degrees; west may exceed east, across the antimeridian
    #[arg(long, value_name = "W,S,E,N", allow_hyphen_values = true)]
    pub(crate) bbox: Option<BoundingBox>,
    /// A directory key's value; repeatable
    #[arg(long = "where", value_name = "KEY=VALUE", value_parser = values::pair)]
    pub(crate) values: Vec<(String, String)>,
}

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
    /// Remove staging untouched for this long, such as 30m, 6h or 2d; at least 2m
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
    /// Any text; a load whose id the table has seen writes nothing
    #[arg(long, value_name = "ID", allow_hyphen_values = true, value_parser = values::load_id)]
    pub(crate) load_id: Option<String>,
    /// Let a replacement have no records
    #[arg(long)]
    pub(crate) allow_empty: bool,
    /// Rewrite any amount of older files, to give a column the shares' type
    #[arg(long)]
    pub(crate) widen: bool,
    #[command(flatten)]
    pub(crate) catalog: CatalogArgs,
    #[command(flatten)]
    pub(crate) common: Common,
}
