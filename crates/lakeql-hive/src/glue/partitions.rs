//! A table's partitions in Glue, a batch or a page at a time.

use std::collections::{HashMap, HashSet};

use lakeql_partition::{DEFAULT_PARTITION, hive_segment};
use serde_json::{Value, json};

use super::client::{Client, Operation};
use super::table::{STORAGE, items, merge, name_of, settable};
use crate::definition::{Partition, PartitionLayout, TableDefinition};
use crate::error::HiveError;
use crate::metastore::{PartitionSource, read_source};
use crate::name::TableName;
use crate::{backoff, location};

/// An operation on many partitions, the field that lists them, and the most that it takes.
type Batch = (Operation, &'static str, usize);

const GET: Batch = (Operation::GET_PARTITIONS, "PartitionsToGet", 1000);
const CREATE: Batch = (Operation::CREATE_PARTITIONS, "PartitionInputList", 100);
const UPDATE: Batch = (Operation::UPDATE_PARTITIONS, "Entries", 100);
const DELETE: Batch = (Operation::DELETE_PARTITIONS, "PartitionsToDelete", 25);

pub(super) struct Partitions<'a> {
    pub(super) client: &'a Client,
    pub(super) name: &'a TableName,
}

/// A partition that Glue has, and its location.
pub(super) type Registered = (Partition, String);

impl Partitions<'_> {
    /// Lists the partitions. Given the table's `columns`, it also brings theirs in line.
    ///
    /// Each partition has a copy of the columns, and Athena fails a query where a type differs.
    pub(super) async fn list(&self, columns: Option<&Value>) -> Result<Vec<Registered>, HiveError> {
        let mut input = self.input(json!({ "ExcludeColumnSchema": columns.is_none() }));
        let mut all = Vec::new();
        loop {
            let page = self.client.call(Operation::LIST_PARTITIONS, self.name, &input).await?;
            let partitions = items(&page["Partitions"]);
            all.extend(partitions.iter().map(registered));
            let updates = partitions.iter().filter_map(|each| update_of_columns(each, columns?));
            self.send(UPDATE, updates.collect()).await?;
            match page["NextToken"].as_str().filter(|token| !token.is_empty()) {
                Some(token) => input["NextToken"] = token.into(),
                None => return Ok(all),
            }
        }
    }

    pub(super) async fn add(
        &self,
        table: &TableDefinition,
        partitions: &[Partition],
    ) -> Result<(), HiveError> {
        let known = self.find(partitions).await?;
        match missing(table, partitions, &known)? {
            missing if missing.is_empty() => Ok(()),
            missing => self.create(table, &self.storage().await?, missing).await,
        }
    }

    /// Partitions that others have registered outside the table's location are never surplus.
    pub(super) async fn add_all(
        &self,
        table: &TableDefinition,
        source: &dyn PartitionSource,
    ) -> Result<Vec<Partition>, HiveError> {
        let storage = self.storage().await?;
        let known = self.list(Some(&storage["Columns"])).await?;
        let all = read_source(table, source).await?;
        self.create(table, &storage, missing(table, &all, &known)?).await?;
        let wanted: HashSet<_> =
            all.iter().map(|each| location::normal(&location_of(table, each))).collect();
        let is_gone = |(_, location): &Registered| {
            location::is_within(location, table.location())
                && !wanted.contains(&location::normal(location))
        };
        Ok(known.into_iter().filter(is_gone).map(|(partition, _)| partition).collect())
    }

    pub(super) async fn remove(&self, partitions: &[Partition]) -> Result<(), HiveError> {
        self.send(DELETE, partitions.iter().map(key).collect()).await
    }

    /// Glue may leave some keys of a look-up unprocessed, to be asked for again.
    async fn find(&self, partitions: &[Partition]) -> Result<Vec<Registered>, HiveError> {
        let (operation, field, limit) = GET;
        let mut keys: Vec<_> = partitions.iter().map(key).collect();
        let (mut known, mut pauses) = (Vec::new(), backoff::pauses(self.client.config.retries));
        while !keys.is_empty() {
            let asked = keys.split_off(keys.len().saturating_sub(limit));
            let input = self.input(json!({ field: asked }));
            let output = self.client.call(operation, self.name, &input).await?;
            known.extend(items(&output["Partitions"]).iter().map(registered));
            let unprocessed = items(&output["UnprocessedKeys"]);
            if unprocessed.len() >= asked.len() {
                // Creating a partition that exists does no harm, so the look-up can be given up.
                let Some(pause) = pauses.next() else { break };
                tokio::time::sleep(pause).await;
            }
            keys.extend_from_slice(unprocessed);
        }
        Ok(known)
    }

    async fn create(
        &self,
        table: &TableDefinition,
        storage: &Value,
        partitions: Vec<&Partition>,
    ) -> Result<(), HiveError> {
        let input = |partition: &&Partition| {
            let mut input = json!({ STORAGE: storage });
            merge(&mut input, key(partition));
            merge(&mut input, json!({ STORAGE: { "Location": location_of(table, partition) } }));
            input
        };
        // Each input holds all the columns, so only one batch of them is built at a time.
        for batch in partitions.chunks(CREATE.2) {
            self.send(CREATE, batch.iter().map(input).collect()).await?;
        }
        Ok(())
    }

    /// The table's columns and formats as they are now, which a new partition inherits.
    async fn storage(&self) -> Result<Value, HiveError> {
        Ok(self.client.get_table(self.name).await?[STORAGE].clone())
    }

    async fn send(&self, batch: Batch, entries: Vec<Value>) -> Result<(), HiveError> {
        let (operation, field, limit) = batch;
        for entries in entries.chunks(limit) {
            self.client.call(operation, self.name, &self.input(json!({ field: entries }))).await?;
        }
        Ok(())
    }

    fn input(&self, mut fields: Value) -> Value {
        merge(
            &mut fields,
            json!({ "DatabaseName": self.name.schema(), "TableName": self.name.table() }),
        );
        fields
    }
}

/// Those of `wanted` whose directories no known partition points at. It is an error if one's values
/// are taken by a partition elsewhere, since its rows would stay hidden.
fn missing<'p>(
    table: &TableDefinition,
    wanted: &'p [Partition],
    known: &[Registered],
) -> Result<Vec<&'p Partition>, HiveError> {
    let mut locations: HashSet<_> = known.iter().map(|(_, at)| location::normal(at)).collect();
    let by_values: HashMap<_, _> = known.iter().map(|(each, at)| (each.values(), at)).collect();
    let mut missing = Vec::new();
    for partition in wanted {
        let wanted = location_of(table, partition);
        if !locations.insert(location::normal(&wanted)) {
            continue;
        }
        if let Some(&found) = by_values.get(partition.values()) {
            let (table, found) = (table.name().clone(), found.clone());
            return Err(HiveError::PartitionElsewhere { table, found, wanted });
        }
        missing.push(partition);
    }
    Ok(missing)
}

fn update_of_columns(partition: &Value, columns: &Value) -> Option<Value> {
    let types: HashMap<_, _> =
        items(columns).iter().map(|column| (name_of(column), &column["Type"])).collect();
    let differs =
        |own: &Value| types.get(&name_of(own)).is_some_and(|&other| *other != own["Type"]);
    items(&partition[STORAGE]["Columns"]).iter().any(differs).then(|| {
        let mut input = settable(partition);
        merge(&mut input, json!({ STORAGE: { "Columns": columns } }));
        json!({ "PartitionValueList": partition["Values"], "PartitionInput": input })
    })
}

fn location_of(table: &TableDefinition, partition: &Partition) -> String {
    if table.layout() != PartitionLayout::KeyValue || partition.directory().is_some() {
        return table.location_of(partition);
    }
    let pairs = table.partition_columns().iter().zip(partition.values());
    let levels: Vec<_> = pairs
        .map(|(key, value)| hive_segment(&key.name.to_lowercase(), value.as_deref()))
        .collect();
    location::join(table.location(), &levels.join("/"))
}

fn key(partition: &Partition) -> Value {
    json!({ "Values": Value::from_iter(partition.stored_values()) })
}

fn registered(partition: &Value) -> Registered {
    let values = items(&partition["Values"]).iter().map(Value::as_str);
    let location = partition[STORAGE]["Location"].as_str().unwrap_or_default();
    (
        Partition::new(values.map(|value| value.filter(|&text| text != DEFAULT_PARTITION))),
        location.into(),
    )
}
