//! Reads the entries and tickets of format 1 as those of the current format.
//!
//! Nothing is rewritten: a table's old entries stay as they are, and new ones follow them.

use chrono::{DateTime, Utc};
use lakeql_partition::{FileName, FileNaming, Layout, PartitionPath, Tz};
use serde::Deserialize;
use uuid::Uuid;

use crate::change::{Change, DatasetChange, NewFile, Replaces};
use crate::cleaning::{ColumnNames, MOVED_ASIDE};
use crate::column::Column;
use crate::dataset::{Dataset, Partitioning, Role, SchemaChange};
use crate::definition::Definition;
use crate::entry::{Action, AddedFile, Entry};
use crate::facts::FileFacts;

#[derive(Deserialize)]
pub(crate) struct OldEntry {
    id: Uuid,
    time: DateTime<Utc>,
    action: Action,
    load_id: Option<String>,
    attempts: Vec<Uuid>,
    closes_attempts: bool,
    records: u64,
    definition: OldDefinition,
    moves: Vec<(String, String)>,
    deletes: Vec<String>,
}

/// What a ticket stands for.
#[derive(Deserialize)]
pub(crate) struct OldManifest {
    attempts: Vec<Uuid>,
    action: Action,
    load_time: DateTime<Utc>,
    compression: String,
    definition: OldDefinition,
    files: Vec<OldFile>,
    records_read: u64,
    pub(crate) records_rejected: u64,
}

#[derive(Deserialize)]
struct OldFile {
    path: String,
    area: Area,
    partition: PartitionPath,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Area {
    History,
    Snapshot,
}

#[derive(Deserialize)]
struct OldDefinition {
    snapshot: Option<OldSnapshot>,
    history: Option<OldHistory>,
}

#[derive(Deserialize)]
struct OldSnapshot {
    column_names: ColumnNames,
    columns: Vec<Column>,
    #[serde(default)]
    time_zone: Tz,
}

#[derive(Deserialize)]
struct OldHistory {
    partitioning: Partitioning,
    column_names: ColumnNames,
    versions: Vec<OldVersion>,
}

#[derive(Deserialize)]
struct OldVersion {
    number: u32,
    reason: Option<String>,
    columns: Vec<Column>,
}

impl OldEntry {
    pub(crate) fn upgraded(self, number: u64, feed: Option<&str>) -> Entry {
        let Self { id, time, action, load_id, attempts, closes_attempts, records, .. } = self;
        let added = |(staged, path)| AddedFile { path, staged: Some(staged), facts: None };
        Entry {
            number,
            id,
            time,
            action,
            load_id,
            records,
            attempts,
            closes_attempts,
            definition: self.definition.upgraded(feed),
            bookmarks: Default::default(),
            inputs: Default::default(),
            added: self.moves.into_iter().map(added).collect(),
            removed: self.deletes,
        }
    }
}

impl OldManifest {
    pub(crate) fn upgraded(self, feed: Option<&str>) -> Change {
        let mut change = Change::new(self.action.clone(), 0);
        (change.records, change.has_tickets) = (self.records_read - self.records_rejected, true);
        change.attempts.clone_from(&self.attempts);
        let codec = self.compression.replace("none", "uncompressed");
        let Definition { datasets, .. } = self.definition.upgraded(feed);

        for (place, dataset) in datasets.iter().enumerate() {
            if datasets.get(place + 1).is_some_and(|next| next.role.is_like(&dataset.role)) {
                continue;
            }
            let (area, schema_change) = match dataset.role {
                Role::Snapshot => (Area::Snapshot, SchemaChange::Replace),
                Role::FeedVersion { .. } => (Area::History, SchemaChange::Follow),
                _ => (Area::History, SchemaChange::Extend),
            };
            let earlier = datasets[..place].last().filter(|own| own.role.is_like(&dataset.role));
            let mut part = DatasetChange::new(earlier.cloned(), dataset.clone(), schema_change);
            let (id, load_time) = (Uuid::now_v7(), self.load_time);
            for (file, index) in self.files.iter().filter(|file| file.area == area).zip(0..) {
                let name = match dataset.layout().naming() {
                    FileNaming::Uuid => Some(FileName::Uuid(Uuid::now_v7())),
                    FileNaming::Feed => {
                        Some(FileName::FeedPart { id, load_time, part: index, codec: &codec })
                    }
                    _ => None,
                };
                let within = name.map(|name| dataset.layout().file_path(&file.partition, name));
                part.added.push(NewFile {
                    partition: file.partition.clone(),
                    path: within.map(|within| dataset.path(&within)),
                    staged: file.path.clone(),
                    // Facts of another size than the file's are ignored, so its footer will be read.
                    facts: FileFacts::default(),
                });
            }
            let partitions = part.added.iter().map(|file| file.partition.clone());
            part.replaces = match (area, &self.action) {
                (Area::Snapshot, _) => Replaces::Everything,
                (_, Action::OverwritePartitions) => Replaces::Partitions(partitions.collect()),
                _ => Replaces::Nothing,
            };
            change.datasets.push(part);
        }
        change
    }
}

impl OldDefinition {
    fn upgraded(self, feed: Option<&str>) -> Definition {
        let mut definition = Definition::default();
        if let Some(OldSnapshot { column_names, columns, time_zone }) = self.snapshot {
            let partitioning = Partitioning::new(Layout::flat(), time_zone);
            let snapshot = Dataset::new(Role::Snapshot, partitioning, columns);
            definition.put(Dataset { column_names, ..snapshot });
        }
        let Some(OldHistory { partitioning, column_names, versions }) = self.history else {
            return definition;
        };
        for OldVersion { number, reason, columns } in versions {
            let role = feed.map_or(Role::History, |source| Role::FeedVersion {
                source: source.to_owned(),
                number,
            });
            let history = Dataset::new(role, partitioning.clone(), columns);
            definition.put(Dataset { column_names, reason, ..history });
        }
        for dataset in &mut definition.datasets {
            for derived in partitioning.derived.iter().filter(|derived| !derived.replaces) {
                restore_source(&mut dataset.columns, &derived.column, column_names);
            }
        }
        definition
    }
}

/// Format 1 gave the column that moved aside for a derived key the source `NAME_source`, or the
/// last of `NAME_source_2` and so on. The current format keeps the input's own name for it.
fn restore_source(columns: &mut [Column], key: &str, mode: ColumnNames) {
    let original = |column: &Column| {
        let (source, number) = column.source.rsplit_once(MOVED_ASIDE)?;
        let number = if number.is_empty() { 1 } else { number.strip_prefix('_')?.parse().ok()? };
        (mode.clean(source) == mode.clean(key)).then(|| (number, source.to_owned()))
    };
    let mut moved: Vec<((u32, String), &mut Column)> =
        columns.iter_mut().filter_map(|column| Some((original(column)?, column))).collect();
    moved.sort_by(|((a, source_a), _), ((b, source_b), _)| (source_a, b).cmp(&(source_b, a)));
    moved.dedup_by(|((_, a), _), ((_, b), _)| a == b);
    moved.into_iter().for_each(|((_, source), column)| column.source = source);
}
