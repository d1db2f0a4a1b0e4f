//! One database's worth of Glue, with the limits and checks of its API reference that moto lacks.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};

use lakeql_hive::*;
use serde_json::{Value, json};

use crate::mock::{Mock, Reply};

const PAGE: usize = 40;

/// What happens to the next call of an operation.
pub(crate) enum Fault {
    /// It is refused with this status and exception, and has no effect.
    Refuse(&'static str, &'static str),
    /// Every second entry of its batch fails with this exception, or goes unprocessed.
    FailHalf(&'static str),
    /// It takes effect, and the connection closes.
    LoseAnswer,
    /// Another writer changes the table just before it.
    Precede(fn(&mut Value)),
}

#[derive(Default)]
pub(crate) struct State {
    has_database: bool,
    pub(crate) tables: BTreeMap<String, Value>,
    /// By table, and then by values.
    pub(crate) partitions: BTreeMap<String, BTreeMap<String, Value>>,
    pub(crate) faults: VecDeque<(&'static str, Fault)>,
    pub(crate) calls: Vec<String>,
    version: u64,
}

pub(crate) struct FakeGlue {
    pub(crate) url: String,
    state: Arc<Mutex<State>>,
}

pub(crate) fn glue_config(url: &str) -> GlueConfig {
    let session_token = Some("secret-token".into());
    let keys = AwsKeys { key_id: "test".into(), secret_key: "test".into(), session_token };
    GlueConfig::new("us-east-1", Arc::new(keys)).unwrap().with_endpoint(url).unwrap()
}

pub(crate) fn manager_of(config: GlueConfig) -> HiveTableManager {
    HiveTableManager::over(Arc::new(GlueMetastore::new(config).unwrap()))
}

impl FakeGlue {
    pub(crate) fn start() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        let mock = Mock::answering(None, move |request| shared.lock().unwrap().answer(request));
        Self { url: mock.url, state }
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl State {
    fn answer(&mut self, request: &str) -> Reply {
        let (head, body) = request.split_once("\r\n\r\n").unwrap();
        let target = head.lines().find_map(|line| line.strip_prefix("x-amz-target: AWSGlue."));
        let operation = target.unwrap();
        self.calls.push(operation.to_owned());
        let fault =
            self.faults.pop_front_if(|(name, _)| *name == operation).map(|(_, fault)| fault);
        let error = |status, code| {
            let body = json!({ "__type": format!("glue#{code}"), "Message": head });
            Reply::Http(status, body.to_string())
        };
        let mut failure = None;
        match fault {
            Some(Fault::Refuse(status, code)) => return error(status, code),
            Some(Fault::FailHalf(code)) => failure = Some(code),
            Some(Fault::Precede(change)) => {
                let mut table = self.tables["t"].clone();
                change(&mut table);
                self.store(table);
            }
            _ => {}
        }
        match self.apply(operation, &body.parse().unwrap(), failure) {
            _ if matches!(fault, Some(Fault::LoseAnswer)) => Reply::Hangup,
            Ok(output) => Reply::Http("200 OK", output.to_string()),
            Err(code) => error("400 Bad Request", code),
        }
    }

    fn apply(
        &mut self,
        operation: &str,
        input: &Value,
        failure: Option<&'static str>,
    ) -> Result<Value, &'static str> {
        let (new, names) = (&input["TableInput"], [&input["TableName"], &input["Name"]]);
        let name = names.into_iter().chain([&new["Name"]]).find_map(Value::as_str).unwrap_or("");
        match (operation, self.tables.get(name)) {
            ("CreateDatabase", _) => self.has_database = true,
            _ if !self.has_database => return Err("EntityNotFoundException"),
            ("GetDatabase", _) => {}
            ("CreateTable", Some(_)) => return Err("AlreadyExistsException"),
            ("CreateTable", None) => self.store(new.clone()),
            (_, None) => return Err("EntityNotFoundException"),
            ("GetTable", Some(table)) => return Ok(json!({ "Table": table })),
            ("UpdateTable", _) if !new["CreateTime"].is_null() => {
                return Err("InvalidInputException");
            }
            ("UpdateTable", Some(old))
                if input.get("VersionId").is_some_and(|read| *read != old["VersionId"]) =>
            {
                return Err("ConcurrentModificationException");
            }
            ("UpdateTable", _) => self.store(new.clone()),
            _ => {
                let partitions = self.partitions.entry(name.to_owned()).or_default();
                return apply_to_partitions(partitions, operation, input, failure);
            }
        }
        Ok(json!({}))
    }

    fn store(&mut self, mut table: Value) {
        self.version += 1;
        (table["VersionId"], table["CreateTime"]) = (self.version.to_string().into(), 1.into());
        self.tables.insert(table["Name"].as_str().unwrap().to_owned(), table);
    }
}

fn apply_to_partitions(
    partitions: &mut BTreeMap<String, Value>,
    operation: &str,
    input: &Value,
    failure: Option<&'static str>,
) -> Result<Value, &'static str> {
    let (field, limit) = match operation {
        "BatchGetPartition" => ("PartitionsToGet", 1000),
        "BatchCreatePartition" => ("PartitionInputList", 100),
        "BatchUpdatePartition" => ("Entries", 100),
        "BatchDeletePartition" => ("PartitionsToDelete", 25),
        _ => {
            let from = input["NextToken"].as_str().unwrap_or_default().to_owned();
            let mut rest = partitions.range(from..);
            let page: Vec<_> = rest.by_ref().take(PAGE).map(|(_, partition)| partition).collect();
            return Ok(json!({ "Partitions": page, "NextToken": rest.next().map(|(key, _)| key) }));
        }
    };
    let entries = input[field].as_array().filter(|entries| entries.len() <= limit);
    let (mut found, mut unprocessed, mut errors) = (Vec::new(), Vec::new(), Vec::new());
    for (index, entry) in entries.ok_or("InvalidInputException")?.iter().enumerate() {
        let partition = entry.get("PartitionInput").unwrap_or(entry);
        let key = partition["Values"].to_string();
        let mut fail = |code| errors.push(json!({ "ErrorDetail": { "ErrorCode": code } }));
        match (operation, failure.filter(|_| index % 2 == 0), partitions.get(&key)) {
            ("BatchGetPartition", Some(_), _) => unprocessed.push(entry),
            ("BatchGetPartition", _, known) => found.extend(known.cloned()),
            (_, Some(code), _) => fail(code),
            ("BatchCreatePartition", _, Some(_)) => fail("AlreadyExistsException"),
            ("BatchCreatePartition", ..) | ("BatchUpdatePartition", _, Some(_)) => {
                partitions.insert(key, partition.clone());
            }
            (_, _, None) => fail("EntityNotFoundException"),
            _ => drop(partitions.remove(&key)),
        }
    }
    Ok(json!({ "Partitions": found, "UnprocessedKeys": unprocessed, "Errors": errors }))
}
