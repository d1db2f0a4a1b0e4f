//! An entry as a commit's actions, and back. Entry 1 is Delta's version 0.

use chrono::DateTime;
use foldhash::HashSet;
use serde::Deserialize;
use serde_json::{Value, json};

use super::actions::{Actions, Add, Protocol};
use super::marks::{self, Mark};
use super::schema::{LOCAL_TIMESTAMP, Type};
use super::segment::read_commit;
use super::snapshot::{Shape, Snapshot};
use super::statistics::Leaves;
use super::uri;
use super::{definition, schema};
use crate::definition::Definition;
use crate::entry::{Action, AddedFile, Entry, Receipt};
use crate::error::TableError;
use crate::schema::type_changes;

/// The table's shape once it has this definition.
pub(super) fn shape_for(before: &Shape, definition: &Definition) -> Result<Shape, TableError> {
    let existing = before.definition.main().map(|own| (&before.metadata, &before.fields[..], own));
    if existing.is_some() && before.definition == *definition {
        return Ok(before.clone());
    }
    let metadata = definition::write(definition, existing)?;
    let is_local = |kind: &Type| matches!(kind, Type::Scalar(name) if name == LOCAL_TIMESTAMP);
    let fields = schema::parse(&metadata.schema_string)?;
    let protocol = match (existing, fields.iter().any(|field| field.kind.any(&is_local))) {
        (None, has_local_timestamps) => Protocol::lowest(has_local_timestamps),
        (Some(_), true) => before.protocol.with_local_timestamps(),
        (Some(_), false) => before.protocol.clone(),
    };
    Shape::new(protocol, metadata)
}

/// Whether a reader that follows the table's changes must see this entry's files.
pub(super) fn changes_data(before: &Shape, entry: &Entry) -> bool {
    let datasets = before.definition.main().zip(entry.definition.main());
    entry.action != Action::Compact
        || datasets.is_some_and(|(old, new)| !type_changes(&old.columns, &new.columns).is_empty())
}

/// The actions that commit `entry` after `before`.
pub(super) async fn write(before: &Snapshot, entry: &Entry) -> Result<Actions, TableError> {
    let shape = shape_for(&before.shape, &entry.definition)?;
    let (time, data_change) = (entry.time.timestamp_millis(), changes_data(&before.shape, entry));
    let mut actions = Actions {
        info: Some(commit_info(before, &shape, entry).await?),
        protocol: Some(shape.protocol.clone()).filter(|own| *own != before.shape.protocol),
        metadata: Some(shape.metadata.clone()).filter(|own| *own != before.shape.metadata),
        transactions: marks::of_entry(entry, &before.state.bookmarks),
        ..Actions::default()
    };
    if !entry.removed.is_empty() {
        let removed = HashSet::from_iter(&entry.removed);
        let files = before.live_files().await?.iter().filter(|(path, _)| removed.contains(path));
        actions.removes = files.map(|(_, add)| add.removal(time, data_change)).collect();
    }
    let Some(dataset) = entry.definition.main() else { return Ok(actions) };
    let (leaves, columns) = (Leaves::new(&shape.fields), shape.partition_columns(dataset));
    for AddedFile { path, staged, facts } in &entry.added {
        let (Some((partition, _)), None, Some(facts)) = (dataset.locate(path), staged, facts)
        else {
            return Err(TableError::NotDelta(format!("{path} is not written in its partition")));
        };
        let (statistics, tags) = leaves.write(facts);
        actions.adds.push(Add {
            path: uri::of_path(path),
            partition_values: columns.values(&partition)?,
            size: facts.bytes,
            modification_time: time,
            data_change,
            stats: Some(statistics),
            tags: Some(tags),
            deletion_vector: None,
        });
    }
    Ok(actions)
}

/// What other tools show as the table's history, in the words that Spark uses.
async fn commit_info(before: &Snapshot, shape: &Shape, entry: &Entry) -> Result<Value, TableError> {
    let keys = json!(shape.metadata.partition_columns).to_string();
    let (operation, parameters) = match &entry.action {
        Action::Append => ("WRITE".into(), json!({ "mode": "Append", "partitionBy": keys })),
        Action::OverwritePartitions | Action::FullLoad => {
            ("WRITE".into(), json!({ "mode": "Overwrite", "partitionBy": keys }))
        }
        Action::Compact => ("OPTIMIZE".into(), json!({})),
        Action::Abort => ("VACUUM START".into(), json!({})),
        other => (other.to_string().to_uppercase(), json!({})),
    };
    let time = entry.time.timestamp_millis();
    let mut info = json!({
        "timestamp": time,
        "operation": operation,
        "operationParameters": parameters,
        "operationMetrics": {
            "numFiles": entry.added.len().to_string(),
            "numOutputRows": entry.records.to_string(),
        },
        "isBlindAppend": entry.action == Action::Append && entry.removed.is_empty(),
        "engineInfo": concat!("lakeql/", env!("CARGO_PKG_VERSION")),
        "txnId": entry.id,
        "lakeql": entry.receipt(),
    });
    if let Some(version) = before.number().checked_sub(1) {
        info["readVersion"] = version.into();
        if shape.metadata.flag("delta.enableInCommitTimestamps") == Some(true) {
            let last = read_commit(&*before.storage, version).await?.and_then(|own| own.info);
            let last = last.and_then(|info| info["inCommitTimestamp"].as_i64()).unwrap_or(0);
            info["inCommitTimestamp"] = time.max(last.saturating_add(1)).into();
        }
    }
    Ok(info)
}

/// Any writer's commit in the table at `root`, without the definition and the bookmarks.
pub(super) fn read(root: &str, number: u64, actions: &Actions) -> Result<Entry, TableError> {
    let info = actions.info.as_ref().unwrap_or(&Value::Null);
    let receipt = Receipt::deserialize(&info["lakeql"]).unwrap_or_else(|_| {
        let leaves = Leaves::new(&[]);
        let written = actions.adds.iter().filter(|add| add.data_change);
        let written = written.filter(|add| add.deletion_vector.is_none());
        let time = info["inCommitTimestamp"].as_i64().or(info["timestamp"].as_i64());
        let time = time.or(actions.adds.first().map(|add| add.modification_time));
        let operation = info["operation"].as_str().unwrap_or("unknown");
        Receipt {
            number,
            time: time.and_then(DateTime::from_timestamp_millis).unwrap_or_default(),
            action: Action::Other(operation.to_owned()),
            records: written.filter_map(|add| leaves.read(add)).map(|facts| facts.rows).sum(),
        }
    });
    // A file outside the table is none of those that a change depends on.
    let path = |text: &str| uri::to_path(root, text).unwrap_or_else(|_| text.to_owned());
    let added = |add: &Add| AddedFile { path: path(&add.path), staged: None, facts: None };
    let closed = Mark::CLOSED.read::<Receipt>(&actions.transactions)?;
    Ok(Entry {
        number,
        id: info["txnId"].as_str().and_then(|id| id.parse().ok()).unwrap_or_default(),
        time: receipt.time,
        action: receipt.action,
        load_id: Mark::LOAD.read::<Receipt>(&actions.transactions)?.pop().map(|(id, _)| id),
        records: receipt.records,
        closes_attempts: !closed.is_empty(),
        attempts: closed.iter().filter_map(|(attempt, _)| attempt.parse().ok()).collect(),
        definition: Definition::default(),
        bookmarks: Default::default(),
        inputs: Mark::INPUT.read(&actions.transactions)?.into_iter().collect(),
        added: actions.adds.iter().map(added).collect(),
        removed: actions.removes.iter().map(|remove| path(&remove.path)).collect(),
    })
}
