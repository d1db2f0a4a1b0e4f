//! The groups of flags that several commands take.

use std::path::PathBuf;

use clap::Args;
use lakeql_pipeline::partition::BoundingBox;
use lakeql_pipeline::partition::time::Moment;
use lakeql_pipeline::{Compression, ParquetVersion};

use crate::values;

// What every command on a table takes. A doc comment here would replace their descriptions.
#[derive(Args)]
#[command(next_help_heading = "General")]
pub(crate) struct Common {
    /// Use this versioned feed under the table's root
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
    /// Split a partition's file at this size, from 1KiB to 4GiB [default: 256MiB]
    #[arg(long, value_name = "SIZE", value_parser = values::size)]
    pub(crate) file_size: Option<u64>,
    /// Sort each partition by these columns
    #[arg(long, value_name = "COL,...", value_delimiter = ',')]
    pub(crate) sort_by: Vec<String>,
    /// The memory budget, at least 16MiB; beyond it, rows spill to TMPDIR [default: 512MiB]
    #[arg(long, value_name = "SIZE", value_parser = values::size)]
    pub(crate) memory: Option<u64>,
    /// The number of worker threads (at most one for each 48MiB of --memory) [default: one a core]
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
    /// The end of the time range, which is left out
    #[arg(long, value_name = "TIME", value_parser = values::moment)]
    pub(crate) until: Option<Moment>,
    /// A box in degrees; west may exceed east, across the antimeridian
    #[arg(long, value_name = "W,S,E,N", allow_hyphen_values = true)]
    pub(crate) bbox: Option<BoundingBox>,
    /// Only the partitions with this value, such as region=eu; repeatable
    #[arg(long = "where", value_name = "KEY=VALUE", value_parser = values::pair)]
    pub(crate) values: Vec<(String, String)>,
}
