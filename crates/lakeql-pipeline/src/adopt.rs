//! Gives a definition to data that another tool wrote, so that a load can continue it.

use std::collections::BTreeSet;

use arrow_schema::{DataType, TimeUnit};
use lakeql_partition::time::Moment;
use lakeql_partition::{Layout, PartitionPath, Segment, parse_hive_segment};
use lakeql_storage::{FileInfo, Listing};
use lakeql_table::paths::{is_hidden, is_named_by_a_writer, is_named_like_parquet};
use lakeql_table::{
    Column, ColumnNames, Dataset, Kind, Partitioning, Role, TableFormat, key_column,
};

use crate::bind::layout::{computed_keys, requested};
use crate::config::WriteConfig;
use crate::error::{AdoptionProblem, PipelineError, Refusal};
use crate::facts::{UnreadableFile, read_footer};
use crate::table::Table;

/// The format of a table without a definition: the wanted one, or that of what lies at its root.
pub(crate) async fn format_at_root(
    table: &Table,
    wanted: Option<TableFormat>,
) -> Result<TableFormat, PipelineError> {
    let Listing { files, directories } = table.storage.list_directory("", None).await?;
    let partition =
        directories.iter().find(|name| !is_hidden(name) && parse_hive_segment(name).is_some());
    let hive_directories = [Role::History, Role::Snapshot].map(|role| role.directory());
    let of_hive = directories.iter().find(|name| hive_directories.contains(name));
    let visible =
        Vec::from_iter(files.iter().map(|file| &file.path).filter(|path| !is_hidden(path)));
    let is_unpartitioned_table = directories.iter().all(|name| is_hidden(name))
        && !visible.is_empty()
        && visible.iter().all(|name| is_named_by_a_writer(name));

    let wanted = wanted.or(table.feed.as_ref().map(|_| TableFormat::Hive));
    let is_bare = partition.is_some() || is_unpartitioned_table;
    let format = wanted.unwrap_or(if is_bare && of_hive.is_none() {
        TableFormat::Bare
    } else {
        TableFormat::Hive
    });
    // One table's directories among another's would change what that table's readers see.
    match (format, partition, of_hive) {
        (TableFormat::Hive, Some(found), _)
        | (TableFormat::Bare | TableFormat::Delta, _, Some(found)) => {
            Err(Refusal::OtherTableAtRoot { found: found.clone() }.into())
        }
        _ => Ok(format),
    }
}

/// The dataset that another tool has left where `role` belongs, if there is one.
pub(crate) async fn discover(
    table: &Table,
    role: &Role,
    config: &WriteConfig,
) -> Result<Option<Dataset>, PipelineError> {
    let role = newest_version(table, role).await?;
    let directory = role.directory();
    let refusal = |reason| {
        let directory = lakeql_table::paths::join(&table.storage.url(), &directory);
        PipelineError::from(Refusal::NotAdoptable { directory, reason })
    };
    let within = |file: &FileInfo| file.path[directory.len()..].trim_start_matches('/').to_owned();
    let mut listed = table.storage.list(&directory).await?;
    listed.retain(|file| file.size > 0 && !is_hidden(&within(file)));
    // A table's root may also hold a README and the like.
    listed.retain(|file| is_named_like_parquet(&file.path) || file.path.contains('/'));
    let Some(newest) = listed.iter().max_by_key(|file| file.modified) else { return Ok(None) };
    if let Some(other) = listed.iter().find(|file| !is_named_like_parquet(&file.path)) {
        return Err(refusal(AdoptionProblem::OtherFile(other.path.clone())));
    }
    let (_, fields) = read_footer(&*table.storage, newest).await?.map_err(
        |UnreadableFile { path, reason }| refusal(AdoptionProblem::Unreadable { path, reason }),
    )?;

    let files = Vec::from_iter(listed.iter().map(within));
    let layout = match config.partition_by.is_some() || role.version().is_some() {
        true => requested(config.partition_by.as_ref(), &role)?.spelled_like(&files),
        false => Layout::of_files(&files)
            .map_err(|error| refusal(AdoptionProblem::UnknownPartitioning(error)))?,
    };
    let partitions = partitions(&layout, &files).map_err(refusal)?;
    let columns = ColumnNames::Preserve.name_columns(&fields, &[], &[]);
    let columns = with_key_columns(columns, &layout, &partitions, config);
    let partitioning = Partitioning {
        is_provisional: true,
        ..Partitioning::new(layout, config.time_zone.unwrap_or_default())
    };
    Ok(Some(Dataset { is_adopted: true, ..Dataset::new(role, partitioning, columns) }))
}

/// Restates a dataset whose keys are plain columns so far, for a load that says how to compute them.
pub(crate) fn restate(dataset: &mut Dataset, config: &WriteConfig) -> Result<(), PipelineError> {
    let Some(partition_by) =
        config.partition_by.as_ref().filter(|_| dataset.partitioning.is_provisional)
    else {
        return Ok(());
    };
    let wanted = requested(Some(partition_by), &dataset.role)?;
    let is_computed =
        |column: &Column| computed_keys(&wanted).any(|key| key.eq_ignore_ascii_case(&column.name));
    dataset.columns.retain(|column| !is_computed(column));
    Ok(())
}

/// The partitions of the files, if the layout can have written them.
fn partitions(
    layout: &Layout,
    files: &[String],
) -> Result<BTreeSet<PartitionPath>, AdoptionProblem> {
    let partition = |path: &String| {
        let Some((partition, _)) = layout.locate(path) else {
            return Err(AdoptionProblem::OtherKeys { path: path.clone(), keys: layout.keys() });
        };
        let respelled = layout.respell(&partition);
        match respelled.is_some_and(|own| layout.values(&own) == layout.values(&partition)) {
            true => Ok(partition),
            false => Err(AdoptionProblem::MixedSpellings { path: path.clone() }),
        }
    };
    files.iter().map(partition).collect()
}

/// The columns as readers see them: without those that a computed key hides, and with those that
/// only the directories hold, typed by their values.
fn with_key_columns(
    mut columns: Vec<Column>,
    layout: &Layout,
    partitions: &BTreeSet<PartitionPath>,
    config: &WriteConfig,
) -> Vec<Column> {
    let mode = config.column_names.unwrap_or_default();
    columns
        .retain(|column| computed_keys(layout).all(|key| !key.eq_ignore_ascii_case(&column.name)));
    let key = |segment: &Segment| {
        let field = key_column(segment).filter(|field| mode.resolve(&columns, field).is_none())?;
        let level = layout.level_keys().iter().position(|key| *key == segment.key.as_deref())?;
        let values = partitions.iter().filter_map(|path| layout.values(path)?.swap_remove(level));
        let stated = config.column_types.iter().find(|(name, _)| mode.are_same(name, field));
        let data_type =
            stated.map_or_else(|| key_type(&values.collect()), |(_, own)| own.data_type().clone());
        // A layout that is found in the directories names its columns as they do.
        let name = if config.partition_by.is_some() { mode.clean(field) } else { field.to_owned() };
        Some(Column { name, ..Column::new(field, Kind::Scalar(data_type)) })
    };
    let keys = Vec::from_iter(layout.segments().iter().filter_map(key));
    [columns, keys].concat()
}

/// Fractions stay text, since `1.1` and `1.10` may be two versions.
fn key_type(values: &BTreeSet<String>) -> DataType {
    let all = |test: fn(&String) -> bool| values.iter().all(test);
    if values.is_empty() {
        DataType::Null
    } else if all(|value| value.parse::<i64>().is_ok_and(|number| number.to_string() == *value)) {
        DataType::Int64
    } else if all(|value| matches!(moment(value), Some(Moment::Date(_)))) {
        DataType::Date32
    } else if all(|value| matches!(moment(value), Some(Moment::Local { .. }))) {
        DataType::Timestamp(TimeUnit::Microsecond, None)
    } else if all(|value| matches!(moment(value), Some(Moment::Instant { .. }))) {
        DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into()))
    } else if all(|value| ["true", "false"].contains(&value.as_str())) {
        DataType::Boolean
    } else {
        DataType::Utf8
    }
}

/// The moment that a value spells as a tool would, and not as `2025/1/5`.
fn moment(value: &str) -> Option<Moment> {
    let has_iso_date = matches!(
        value.as_bytes(),
        [_, _, _, _, b'-', _, _, b'-', _, _] | [_, _, _, _, b'-', _, _, b'-', _, _, b' ', ..]
    );
    Moment::parse(value.as_bytes()).filter(|_| has_iso_date)
}

/// `role`, or for a feed the last version that has a directory.
async fn newest_version(table: &Table, role: &Role) -> Result<Role, PipelineError> {
    let Role::FeedVersion { source, .. } = role else { return Ok(role.clone()) };
    let version = |directory: &String| {
        let own = Role::FeedVersion {
            source: source.clone(),
            number: directory.rsplit_once("_v")?.1.parse().ok()?,
        };
        (own.directory() == *directory).then_some(own)
    };
    let listing = table.storage.list_directory(Role::FEEDS, None).await?;
    Ok(listing.directories.iter().filter_map(version).max().unwrap_or_else(|| role.clone()))
}
