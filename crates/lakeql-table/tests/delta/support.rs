//! A Delta table in memory.

use std::sync::Arc;

use arrow_schema::DataType;
use lakeql_partition::{FileName, Layout, Tz};
use lakeql_storage::{ObjectStorage, StorageOperations};
use lakeql_table::{
    Access, Action, Change, Column, Dataset, DatasetChange, Entry, FileFacts, Kind, NewFile,
    OpenTable, Outcome, Partitioning, Role, SchemaChange, Selection, Staging, TableError,
    TableFormat, commit, open,
};
use serde_json::{Value, json};
use uuid::Uuid;

pub(crate) struct Lake(pub(crate) Arc<dyn StorageOperations>);

/// A writer that has opened the table and staged its files.
pub(crate) struct Writer {
    pub(crate) table: OpenTable,
    pub(crate) change: Change,
}

impl Lake {
    pub(crate) fn new() -> Self {
        Self(Arc::new(ObjectStorage::memory()))
    }

    /// A table of `k` and `v`, by `k`, whose first commit is another tool's.
    pub(crate) async fn foreign(protocol: Value, v: Value, configuration: Value) -> Self {
        let k = json!({"name": "k", "type": "string", "nullable": true, "metadata": {}});
        let schema = json!({"type": "struct", "fields": [k, v]}).to_string();
        let metadata = json!({
            "id": "t", "format": {"provider": "parquet"}, "schemaString": schema,
            "partitionColumns": ["k"], "configuration": configuration,
        });
        let lake = Self::new();
        lake.put_commit(0, &[json!({"protocol": protocol}), json!({"metaData": metadata})]).await;
        lake
    }

    pub(crate) async fn put(&self, path: &str, content: impl Into<Vec<u8>>) {
        self.0.upload(path, content.into().into()).await.unwrap();
    }

    pub(crate) async fn put_commit(&self, version: u64, actions: &[Value]) {
        let lines = String::from_iter(actions.iter().map(|action| format!("{action}\n")));
        self.put(&commit_path(version), lines).await;
    }

    /// The actions of one kind in a commit.
    pub(crate) async fn actions(&self, version: u64, kind: &str) -> Vec<Value> {
        let json = self.0.get(&commit_path(version)).await.unwrap().unwrap();
        let lines = serde_json::Deserializer::from_slice(&json).into_iter::<Value>();
        lines.filter_map(|line| line.unwrap().get(kind).cloned()).collect()
    }

    pub(crate) async fn open(&self, load_id: Option<&str>) -> Result<OpenTable, TableError> {
        let staging = Staging::new(self.0.clone(), None);
        open(staging, Some(TableFormat::Delta), Access::Write, load_id).await
    }

    /// Stages a file of one row in each of these partitions.
    pub(crate) async fn writer(&self, partitions: &[&str]) -> Writer {
        let table = self.open(None).await.unwrap();
        let base = table.head.definition.main().cloned();
        let dataset = base.clone().unwrap_or_else(|| {
            let layout = TableFormat::Delta.spelled(&Layout::by_columns(&["k"]).unwrap());
            let columns = vec![column("k", DataType::Utf8), column("v", DataType::Int64)];
            Dataset::new(Role::Whole, Partitioning::new(layout, Tz::UTC), columns)
        });
        let (attempt, layout) = (Uuid::now_v7(), dataset.layout().clone());
        let mut part = DatasetChange::new(base, dataset, SchemaChange::Extend);
        for partition in partitions {
            let partition = layout.parse_path(partition).unwrap();
            let path = layout.file_path(&partition, FileName::Uuid(Uuid::now_v7()));
            let staged = table.log.stage(attempt, 0, Some(&path), "rows".into()).await.unwrap();
            let facts = FileFacts { bytes: 4, rows: 1, ..FileFacts::default() };
            part.added.push(NewFile { partition, path: Some(path), staged, facts });
        }
        let change = Change {
            records: partitions.len() as u64,
            attempts: vec![attempt],
            datasets: vec![part],
            ..Change::new(Action::Append, table.head.number)
        };
        Writer { table, change }
    }

    /// Each live file's partition and path.
    pub(crate) async fn files(&self) -> Vec<(String, String)> {
        let OpenTable { log, head, .. } = self.open(None).await.unwrap();
        let all = log.files(&head, head.definition.main().unwrap(), Selection::All).await.unwrap();
        let each = all.iter().flat_map(|(own, files)| files.iter().map(move |file| (own, file)));
        each.map(|(partition, file)| (partition.to_string(), file.info.path.clone())).collect()
    }

    pub(crate) async fn has(&self, path: &str) -> bool {
        self.0.head(path).await.unwrap().is_some()
    }
}

impl Writer {
    pub(crate) fn part(&mut self) -> &mut DatasetChange {
        &mut self.change.datasets[0]
    }

    pub(crate) async fn try_commit(&mut self) -> Result<Outcome, TableError> {
        commit(&*self.table.log, &mut self.table.head, &self.change, &|| false).await
    }

    pub(crate) async fn commit(mut self) -> Entry {
        let Outcome::Committed(entry) = self.try_commit().await.unwrap() else {
            panic!("no commit")
        };
        self.table.log.publish(&entry).await.unwrap();
        *entry
    }

    pub(crate) async fn refusal(mut self) -> String {
        self.try_commit().await.unwrap_err().to_string()
    }
}

pub(crate) fn commit_path(version: u64) -> String {
    format!("_delta_log/{version:020}.json")
}

pub(crate) fn column(name: &str, data_type: DataType) -> Column {
    Column::new(name, Kind::Scalar(data_type))
}
