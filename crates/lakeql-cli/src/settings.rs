//! Turns parsed flags into the library's settings.

use lakeql_pipeline::chrono::{DateTime, Utc};
use lakeql_pipeline::partition::time::Moment;
use lakeql_pipeline::partition::{Filter, PartitioningConfig, SchemeConfig, Tz};
use lakeql_pipeline::read::ReadOptions;
use lakeql_pipeline::storage::StorageConfig;
use lakeql_pipeline::{Catalog, FileOptions, PartitionBy, PipelineError, Table, WriteConfig};

use crate::args::{CatalogArgs, Common, Files, FilterArgs, Partitions, Reading, Write};
use crate::config_file::{ConfigFile, read_json};
use crate::failure::{Failure, usage};

pub(crate) fn storage(common: &Common, file: &ConfigFile) -> StorageConfig {
    let mut storage = file.storage.clone();
    (storage.endpoint, storage.region) = (common.endpoint.clone(), common.region.clone());
    storage
}

pub(crate) async fn table(
    location: Option<&str>,
    common: &Common,
    file: &ConfigFile,
) -> Result<Table, Failure> {
    let location = location.or(file.location.as_deref());
    if location.is_none() && file.storage.bucket.is_none() {
        return usage(
            "name the table with --to TABLE, or with `to` or `bucket` in a --config file",
        );
    }
    let storage = storage(common, file).open(location).await.map_err(PipelineError::from)?;
    let table = Table::new(storage);
    match &common.source {
        Some(name) => Ok(table.feed(name)?),
        None => Ok(table),
    }
}

pub(crate) async fn write_config(
    args: &Write,
    file: &ConfigFile,
    table: &Table,
) -> Result<WriteConfig, Failure> {
    let Some(strategy) = args.strategy else {
        return usage(
            "give --strategy append, merge, overwrite_partitions, full_load or full_load_append; \
             there is no default, since some of them delete",
        );
    };
    let mut config = WriteConfig::new(strategy);
    config.partition_by = partition_by(&args.partitions, file)?;
    config.time_zone = args.partitions.time_zone;
    config.load_time = instant(args.partitions.load_time, config.time_zone, table).await?;
    config.null_partitions = args.partitions.null_partitions;
    config.table_format = args.table_format;
    config.bookmarks = args.bookmark.iter().cloned().collect();
    config.new_files = args.new_files;
    config.changed_files = args.changed_files.unwrap_or_default();
    config.require = args.guards.require.clone();
    config.max_rejects = args.guards.max_rejects;
    config.max_shrink = args.guards.max_shrink;
    config.allow_empty = args.guards.allow_empty;
    config.allow_new_schema = args.guards.allow_new_schema;
    config.load_id = args.load_id.clone();
    config.dry_run = args.dry_run;
    config.added_columns = flags_or(&args.columns.add_column, &file.added_columns);
    config.audit_columns = args.columns.audit_columns;
    config.filter = args.columns.filter.clone();
    config.key = args.keys.key.clone();
    config.order_by = args.keys.order_by.clone();
    config.delete_when = args.keys.delete_when.clone();
    config.select = args.columns.select.clone();
    config.drop = args.columns.drop.clone();
    config.rename = args.columns.rename.clone();
    config.forget = args.columns.forget.clone();
    config.widen = args.columns.widen;
    config.column_names = args.columns.column_names;
    config.column_types = [&args.reading.types[..], &args.reading.date_format].concat();
    config.read = read_options(&args.reading, file)?;
    config.rejects = args.reading.rejects.clone();
    config.files = file_options(&args.files);
    config.files.max_partitions = args.guards.max_partitions.unwrap_or(config.files.max_partitions);
    config.catalog = catalog(&args.catalog, &args.common, file).await?;
    Ok(config)
}

fn flags_or<T: Clone>(flags: &[T], in_file: &[T]) -> Vec<T> {
    if flags.is_empty() { in_file } else { flags }.to_vec()
}

fn partition_by(args: &Partitions, file: &ConfigFile) -> Result<Option<PartitionBy>, Failure> {
    let has_options = file.scheme_options.is_some()
        || args.dtg_attribute.is_some()
        || args.geom_attribute.is_some()
        || args.bucket_storage;
    if has_options && args.scheme.is_none() {
        return usage("a scheme's options need --scheme");
    }
    let mode = (args.partitioning.is_some() || args.partitioning_format.is_some()).then(|| {
        PartitioningConfig {
            partitioning: args.partitioning.clone().unwrap_or_default(),
            partitioning_format: args.partitioning_format.unwrap_or_default(),
        }
    });
    let scheme = args.scheme.clone().map(|scheme| {
        let mut options = file.scheme_options.clone().unwrap_or_default();
        options.dtg_attribute = args.dtg_attribute.clone().or(options.dtg_attribute);
        options.geom_attribute = args.geom_attribute.clone().or(options.geom_attribute);
        options.leaf_storage = if args.bucket_storage { Some(false) } else { options.leaf_storage };
        SchemeConfig { scheme, options }
    });
    let columns = Some(flags_or(&args.partition_column, &file.partition_columns))
        .filter(|columns| !columns.is_empty());
    let mut given = [
        mode.map(PartitionBy::Mode),
        scheme.map(PartitionBy::Scheme),
        columns.map(PartitionBy::Columns),
    ]
    .into_iter()
    .flatten();
    match (given.next(), given.next()) {
        (only, None) => Ok(only),
        _ => usage(
            "give only one of --partitioning (with its format), --scheme and --partition-column, \
             as flags or in a --config file",
        ),
    }
}

fn read_options(args: &Reading, file: &ConfigFile) -> Result<ReadOptions, Failure> {
    let json_schema = match &args.schema {
        Some(path) => Some(read_json(path).map_err(|why| Failure::unusable(path.display(), why))?),
        None => file.json_schema.clone(),
    };
    let mut options = ReadOptions::default();
    options.format = args.format;
    options.json_schema = json_schema;
    options.records = args.records.clone();
    options.delimiter = args.delimiter;
    options.quotes = args.quotes;
    options.backslash_escapes = args.escape;
    options.header = args.header;
    options.columns = Some(args.column_list.clone()).filter(|names| !names.is_empty());
    options.comment = args.comment.clone();
    options.decimal_mark = args.decimal;
    options.encoding = args.encoding.clone();
    options.null_words = Some(args.null.clone()).filter(|words| !words.is_empty());
    options.skip_rows = args.skip_rows;
    Ok(options)
}

pub(crate) fn file_options(args: &Files) -> FileOptions {
    let mut options = FileOptions::default();
    options.compression = args.compression;
    options.parquet_version = args.parquet_version;
    options.parquet.compression_level = args.compression_level;
    options.parquet.row_group_size = args.row_group_size;
    options.parquet.bloom_filters = args.bloom_filter.clone();
    options.parquet.metadata = args.metadata.clone();
    options.file_size = args.file_size;
    options.sort_by = args.sort_by.clone();
    options.memory = args.memory.unwrap_or(options.memory);
    options.threads = args.threads;
    options
}

#[cfg_attr(not(feature = "glue"), expect(unused_variables))]
pub(crate) async fn catalog(
    args: &CatalogArgs,
    common: &Common,
    file: &ConfigFile,
) -> Result<Option<Catalog>, Failure> {
    match (&args.trino, args.glue, &args.table) {
        #[cfg(feature = "trino")]
        (Some(url), _, Some(name)) => Ok(Some(Catalog::trino(url, name)?)),
        #[cfg(not(feature = "trino"))]
        (Some(_), _, Some(_)) => usage("this lakeql was built without the feature `trino`"),
        #[cfg(feature = "glue")]
        (_, true, Some(name)) => Ok(Some(Catalog::glue(name, common.region.as_deref()).await?)),
        #[cfg(not(feature = "glue"))]
        (_, true, Some(_)) => usage("this lakeql was built without the feature `glue`"),
        (Some(_), _, None) => usage("--trino needs --table CATALOG.SCHEMA.NAME"),
        (_, true, None) => usage("--glue needs --table DATABASE.NAME"),
        (.., Some(_)) if !file.has_table => usage("--table needs --trino URL or --glue"),
        _ => Ok(None),
    }
}

pub(crate) async fn filter(args: &FilterArgs, table: &Table) -> Result<Filter, Failure> {
    let (from, until) =
        (instant(args.from, None, table).await?, instant(args.until, None, table).await?);
    Ok(Filter { from, until, bbox: args.bbox, values: args.values.clone() })
}

/// A time without an offset is wall-clock time in the given zone, or else the table's.
async fn instant(
    moment: Option<Moment>,
    zone: Option<Tz>,
    table: &Table,
) -> Result<Option<DateTime<Utc>>, Failure> {
    let Some(moment) = moment else { return Ok(None) };
    let zone = match zone {
        Some(zone) => zone,
        None if matches!(moment, Moment::Instant { .. }) => Tz::UTC,
        None => table.time_zone().await?,
    };
    match moment.instant(zone).and_then(|(seconds, nanos)| DateTime::from_timestamp(seconds, nanos))
    {
        Some(instant) => Ok(Some(instant)),
        None => usage("the time is out of range"),
    }
}
