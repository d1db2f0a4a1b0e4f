//! A table at one version.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use arrow_schema::DataType;
use futures::future::try_join;
use lakeql_storage::{FileInfo, StorageOperations};
use serde::de::DeserializeOwned;
use tokio::sync::OnceCell;

use super::actions::{Actions, Add, Metadata, Protocol};
use super::checkpoint::CheckpointWriter;
use super::definition;
use super::features::ColumnMapping;
use super::marks::{Mark, STATE, State};
use super::partitions::PartitionColumns;
use super::schema::{self, Field};
use super::segment::{CHECKPOINT_INTERVAL, Segment};
use super::statistics::Leaves;
use super::uri;
use crate::dataset::Dataset;
use crate::definition::Definition;
use crate::entry::now;
use crate::error::TableError;
use crate::files::{DataFile, Partitions};
use crate::log::Selection;
use crate::paths::DELTA_LOG;

/// A table's `metaData` and `protocol`, and what follows from them.
#[derive(Clone, Debug, Default)]
pub(super) struct Shape {
    pub(super) protocol: Protocol,
    pub(super) metadata: Metadata,
    pub(super) fields: Vec<Field>,
    /// The partition columns' names in `partitionValues`, and their types.
    pub(super) keys: Vec<(String, DataType)>,
    pub(super) definition: Definition,
}

impl Shape {
    pub(super) fn new(protocol: Protocol, metadata: Metadata) -> Result<Self, TableError> {
        protocol.check_readable()?;
        if metadata.format.provider != "parquet" {
            return Err(TableError::delta_feature(format!("{} files", metadata.format.provider)));
        }
        let mut fields = schema::parse(&metadata.schema_string)?;
        if protocol.column_mapping(&metadata)? == ColumnMapping::None {
            fields.iter_mut().for_each(Field::forget_physical_names);
        }
        let definition = definition::read(&metadata, &fields)?;
        let key = |name: &String| {
            let field = fields.iter().find(|field| field.name.eq_ignore_ascii_case(name));
            let key = field.and_then(|own| Some((own.physical_name().into(), own.kind.scalar()?)));
            let problem = format!("it has no scalar column {name}, which is a partition column");
            key.ok_or_else(|| TableError::damaged_delta("the schema", problem))
        };
        let keys = metadata.partition_columns.iter().map(key).collect::<Result<_, _>>()?;
        Ok(Self { protocol, metadata, fields, keys, definition })
    }

    pub(super) fn partition_columns<'a>(&'a self, dataset: &'a Dataset) -> PartitionColumns<'a> {
        let time_zone = dataset.partitioning.time_zone;
        PartitionColumns { layout: dataset.layout(), columns: &self.keys, time_zone }
    }
}

/// A file that a version has, with its path from the table's root.
pub(super) type LiveFile = (String, Add);

#[derive(Debug)]
pub(super) struct Snapshot {
    pub(super) storage: Arc<dyn StorageOperations>,
    pub(super) segment: Segment,
    /// It is empty until the first commit.
    pub(super) shape: Shape,
    pub(super) state: State,
    live_files: OnceCell<Vec<LiveFile>>,
}

impl Snapshot {
    pub(super) async fn new(
        storage: Arc<dyn StorageOperations>,
        segment: Segment,
    ) -> Result<Self, TableError> {
        let (settings, state) =
            try_join(segment.settings(&*storage), segment.transactions(&*storage, STATE)).await?;
        let shape = match settings.protocol.zip(settings.metadata) {
            Some((protocol, metadata)) => Shape::new(protocol, metadata)?,
            None if segment.number() == 0 => Shape::default(),
            None => {
                return Err(TableError::damaged_delta(DELTA_LOG, "it has no protocol or metaData"));
            }
        };
        let state = State::read(&state)?;
        Ok(Self { storage, segment, shape, state, live_files: OnceCell::new() })
    }

    pub(super) fn number(&self) -> u64 {
        self.segment.number()
    }

    /// The value of one mark.
    pub(super) async fn mark<T: DeserializeOwned>(
        &self,
        kind: Mark,
        key: &str,
    ) -> Result<Option<T>, TableError> {
        let found = self.segment.transactions(&*self.storage, &kind.prefix(key)).await?;
        // Removing what a commit has left in its staging does not undo it, so the first one counts.
        Ok(kind.read(&found)?.into_iter().next().map(|(_, value)| value))
    }

    /// Its files, oldest first.
    pub(super) async fn live_files(&self) -> Result<&[LiveFile], TableError> {
        let read = || async {
            let (root, mut files) = (self.storage.url(), Vec::new());
            let mut keep = |actions: Actions| {
                for add in actions.adds {
                    files.push((uri::to_path(&root, &add.path)?, add));
                }
                Ok(())
            };
            self.segment.visit_files(&*self.storage, &mut keep).await?;
            Ok::<_, TableError>(files)
        };
        Ok(self.live_files.get_or_try_init(read).await?)
    }

    pub(super) async fn partitions(
        &self,
        dataset: &Dataset,
        selection: Selection<'_>,
    ) -> Result<Partitions, TableError> {
        let Some(own) = self.shape.definition.main() else { return Ok(Partitions::new()) };
        let has_same_keys = own.layout().keys() == dataset.layout().keys();
        let columns = self.shape.partition_columns(if has_same_keys { dataset } else { own });
        let mut wanted = BTreeMap::new();
        if let Selection::Only(paths) = selection {
            for path in paths {
                wanted.insert(columns.path(&columns.values(path)?), path);
            }
        }
        let (leaves, mut paths) = (Leaves::new(&self.shape.fields), BTreeMap::new());
        let mut partitions = Partitions::new();
        for (path, add) in self.live_files().await? {
            let selected = paths.entry(&add.partition_values).or_insert_with_key(|values| {
                let own = columns.path(values);
                match selection {
                    Selection::All => Some(own),
                    Selection::Matching(pruner) => pruner.may_match(own.as_str()).then_some(own),
                    Selection::Only(_) => wanted.get(&own).map(|&path| path.clone()),
                }
            });
            if let Some(partition) = selected {
                partitions.entry(partition.clone()).or_default().push(DataFile {
                    info: file_info(path, add),
                    number: None,
                    facts: leaves.read(add),
                    deletion_vector: add.deletion_vector.clone(),
                });
            }
        }
        Ok(partitions)
    }

    /// Writes a checkpoint if enough commits have followed the last.
    pub(super) async fn checkpoint_if_due(&self) -> Result<(), TableError> {
        let (storage, metadata) = (&*self.storage, &self.shape.metadata);
        let interval =
            metadata.property("delta.checkpointInterval").and_then(|own| own.parse().ok());
        let is_due =
            self.segment.commits.len() as u64 >= interval.unwrap_or(CHECKPOINT_INTERVAL).max(1);
        // These ask for statistics in typed columns, which is left to the writer that set them.
        let wants_typed_statistics = metadata.flag("delta.checkpoint.writeStatsAsJson")
            == Some(false)
            || metadata.flag("delta.checkpoint.writeStatsAsStruct") == Some(true);
        if !is_due || wants_typed_statistics {
            return Ok(());
        }
        let expiry = millis_ago(metadata.file_retention()?);
        let mut writer = CheckpointWriter::new(self.number() - 1)?;
        let mut write_files = |mut files: Actions| {
            files.removes.retain(|own| own.deletion_timestamp.unwrap_or(0) >= expiry);
            files.adds.iter_mut().for_each(|own| own.data_change = false);
            files.removes.iter_mut().for_each(|own| own.data_change = false);
            writer.write(&files)
        };
        self.segment.visit_files(storage, &mut write_files).await?;

        // What every command needs comes last, where it is fetched along with the footer.
        let mut marks = self.segment.transactions(storage, "").await?;
        let mut settings = self.segment.settings(storage).await?;
        settings.transactions = marks.extract_if(.., |own| own.app_id.starts_with(STATE)).collect();
        for actions in [Actions { transactions: marks, ..Actions::default() }, settings] {
            writer.end_group()?;
            writer.write(&actions)?;
        }
        writer.save(storage).await
    }
}

/// A file as the log describes it. Its name is never reused, so it needs no version.
pub(super) fn file_info(path: &str, add: &Add) -> FileInfo {
    let age = Duration::from_millis(add.modification_time.try_into().unwrap_or(0));
    let modified = SystemTime::UNIX_EPOCH.checked_add(age).unwrap_or(SystemTime::UNIX_EPOCH);
    FileInfo { path: path.to_owned(), size: add.size, modified, version: None }
}

/// A time as the log has it: in milliseconds since 1970.
pub(super) fn millis(time: SystemTime) -> i64 {
    time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |since| since.as_millis() as i64)
}

pub(super) fn millis_ago(age: Duration) -> i64 {
    now().timestamp_millis().saturating_sub(age.as_millis().try_into().unwrap_or(i64::MAX))
}
