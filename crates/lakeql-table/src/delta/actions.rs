//! The actions of a Delta log, as its JSON commits and its checkpoints hold them.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::deletion_vector::DeletionVector;
use crate::error::TableError;

/// Any of Delta's maps of text. Writers put nulls in all of them.
pub(super) type TextMap = BTreeMap<String, Option<String>>;

/// The key under which a `commitInfo` counts the lines of its commit. A commit that is cut at the end
/// of a line is still valid JSON.
const LINES: &str = "lakeqlLines";

/// The actions of one commit, or some of a checkpoint's.
#[derive(Clone, Debug, Default)]
pub(super) struct Actions {
    /// Free-form JSON about the operation. Checkpoints leave it out.
    pub(super) info: Option<Value>,
    pub(super) protocol: Option<Protocol>,
    pub(super) metadata: Option<Metadata>,
    pub(super) transactions: Vec<Transaction>,
    pub(super) adds: Vec<Add>,
    pub(super) removes: Vec<Remove>,
    pub(super) domains: Vec<Domain>,
    pub(super) sidecars: Vec<Sidecar>,
}

/// Takes a table's actions, some at a time.
pub(super) type Visitor<'a> = &'a mut (dyn FnMut(Actions) -> Result<(), TableError> + Send);

/// One line of a commit, or one row of a checkpoint. Unknown actions are to be ignored.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Row {
    commit_info: Option<Value>,
    protocol: Option<Protocol>,
    meta_data: Option<Metadata>,
    txn: Option<Transaction>,
    add: Option<Add>,
    remove: Option<Remove>,
    domain_metadata: Option<Domain>,
    sidecar: Option<Sidecar>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Protocol {
    pub(super) min_reader_version: u32,
    pub(super) min_writer_version: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) reader_features: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) writer_features: Option<Vec<String>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Metadata {
    pub(super) id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) description: Option<String>,
    pub(super) format: Format,
    pub(super) schema_string: String,
    #[serde(default, deserialize_with = "null_as_empty")]
    pub(super) partition_columns: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) created_time: Option<i64>,
    #[serde(default, deserialize_with = "null_as_empty")]
    pub(super) configuration: TextMap,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Format {
    pub(super) provider: String,
    #[serde(default, deserialize_with = "null_as_empty")]
    options: TextMap,
}

impl Default for Format {
    fn default() -> Self {
        Self { provider: "parquet".into(), options: TextMap::new() }
    }
}

/// A number that an application keeps in the log under a name of its choice.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Transaction {
    pub(super) app_id: String,
    pub(super) version: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) last_updated: Option<i64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Add {
    /// A URI, usually relative to the table's root.
    pub(super) path: String,
    #[serde(default, deserialize_with = "null_as_empty")]
    pub(super) partition_values: TextMap,
    pub(super) size: u64,
    #[serde(default)]
    pub(super) modification_time: i64,
    #[serde(default)]
    pub(super) data_change: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) stats: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) tags: Option<TextMap>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) deletion_vector: Option<DeletionVector>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Remove {
    pub(super) path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) deletion_timestamp: Option<i64>,
    #[serde(default)]
    pub(super) data_change: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) extended_file_metadata: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) partition_values: Option<TextMap>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) size: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) deletion_vector: Option<DeletionVector>,
}

/// Another application's settings, which a checkpoint must carry along.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Domain {
    pub(super) domain: String,
    configuration: String,
    pub(super) removed: bool,
}

/// A file that holds some of a V2 checkpoint's `add` and `remove` actions.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Sidecar {
    pub(super) path: String,
    pub(super) size_in_bytes: u64,
}

fn null_as_empty<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(
    deserializer: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

impl Actions {
    /// Reads one action from each line. `path` is for errors.
    pub(super) fn from_json(path: &str, json: &[u8]) -> Result<Self, TableError> {
        // Taken for a commit without actions, it would make its files look abandoned.
        if json.trim_ascii().is_empty() {
            return Err(TableError::damaged_delta(path, "it is empty"));
        }
        let (mut actions, mut lines) = (Self::default(), 0);
        for row in serde_json::Deserializer::from_slice(json).into_iter() {
            actions.push(row.map_err(|error| TableError::damaged_delta(path, error))?);
            lines += 1;
        }
        match actions.info.as_ref().and_then(|info| info.get(LINES)?.as_u64()) {
            Some(written) if lines < written => {
                let problem = format!("it has only {lines} of its {written} lines");
                Err(TableError::damaged_delta(path, problem))
            }
            _ => Ok(actions),
        }
    }

    pub(super) fn push(&mut self, row: Row) {
        self.info = row.commit_info.or(self.info.take());
        self.protocol = row.protocol.or(self.protocol.take());
        self.metadata = row.meta_data.or(self.metadata.take());
        self.transactions.extend(row.txn);
        self.adds.extend(row.add);
        self.removes.extend(row.remove);
        self.domains.extend(row.domain_metadata);
        self.sidecars.extend(row.sidecar);
    }

    /// Each action as an object with one key. The `commitInfo` must come first.
    pub(super) fn rows(&self) -> impl Iterator<Item = Value> {
        fn rows<'a, T: Serialize + 'a>(
            key: &str,
            actions: impl IntoIterator<Item = &'a T>,
        ) -> impl Iterator<Item = Value> {
            actions.into_iter().map(move |action| serde_json::json!({ key: action }))
        }
        rows("commitInfo", &self.info)
            .chain(rows("protocol", &self.protocol))
            .chain(rows("metaData", &self.metadata))
            .chain(rows("domainMetadata", &self.domains))
            .chain(rows("txn", &self.transactions))
            .chain(rows("remove", &self.removes))
            .chain(rows("add", &self.adds))
    }

    pub(super) fn to_json(&self) -> String {
        let mut rows = Vec::from_iter(self.rows());
        let lines = rows.len();
        if let Some(Value::Object(info)) =
            rows.first_mut().and_then(|row| row.get_mut("commitInfo"))
        {
            info.insert(LINES.into(), lines.into());
        }
        rows.iter().map(|row| format!("{row}\n")).collect()
    }
}

impl Add {
    /// The action that takes this file out of the table.
    pub(super) fn removal(&self, time: i64, data_change: bool) -> Remove {
        Remove {
            path: self.path.clone(),
            deletion_timestamp: Some(time),
            data_change,
            extended_file_metadata: Some(true),
            partition_values: Some(self.partition_values.clone()),
            size: Some(self.size),
            deletion_vector: self.deletion_vector.clone(),
        }
    }
}
