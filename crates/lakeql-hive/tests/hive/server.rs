//! The client and the manager against the Trino at `LAKEQL_E2E_TRINO`, which shares this machine's
//! disk. Its catalog `hive` allows everything, `stock` has the default settings, and `delta` is
//! of the Delta Lake connector.

use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use lakeql_hive::*;
use serde_json::json;
use tempfile::TempDir;

use crate::{bigint, e2e_url, every_type, partition, row};

/// A schema and a directory of its own, and a record of the statements that change the catalog.
struct Lake {
    client: TrinoClient,
    schema: String,
    directory: TempDir,
    changes: Mutex<Vec<String>>,
}

#[async_trait]
impl StatementExecutor for Lake {
    async fn execute(&self, sql: &str) -> Result<Vec<Row>, StatementError> {
        if !sql.starts_with("SELECT") && !sql.starts_with("SHOW") {
            self.changes.lock().unwrap().push(sql.to_owned());
        }
        self.client.execute(sql).await
    }
}

impl Lake {
    fn open(catalog: &str) -> (Arc<Self>, HiveTableManager) {
        let url = e2e_url("TRINO");
        let client = TrinoClient::new(TrinoConfig::new(&url).unwrap()).unwrap();
        let directory = TempDir::with_prefix("lake_").unwrap();
        let schema = format!("{catalog}.{}", directory.path().file_name().unwrap().display());
        let lake = Arc::new(Self { client, schema, directory, changes: Mutex::default() });
        (lake.clone(), HiveTableManager::new(lake))
    }

    fn make_directory(&self, relative: &str) -> PathBuf {
        let path = self.directory.path().join(relative);
        fs::create_dir_all(&path).unwrap();
        path
    }

    fn table_at(&self, name: &str, directory: &str, columns: Vec<Column>) -> TableDefinition {
        let location = format!("file://{}", self.make_directory(directory).display());
        TableDefinition::new(format!("{}.{name}", self.schema).parse().unwrap(), location, columns)
            .unwrap()
    }

    fn table(&self, columns: Vec<Column>) -> TableDefinition {
        self.table_at("t", "t", columns)
    }

    fn partitioned(&self, keys: &[(&str, HiveType)], layout: PartitionLayout) -> TableDefinition {
        let keys = keys.iter().map(|(name, key)| Column::new(*name, key.clone())).collect();
        self.table(vec![bigint("id")]).partitioned_by(keys, layout).unwrap()
    }

    /// Puts a Parquet file with one row, which Trino writes, in each directory under the table's.
    async fn put_rows(&self, directories: &[&str]) {
        let seed = self.directory.path().join("seed");
        let name = format!("{}.seed", self.schema);
        let create =
            format!("CREATE TABLE {name} WITH (format = 'PARQUET') AS SELECT BIGINT '1' id");
        self.client.execute(&create).await.unwrap();
        let path = self.value(&format!(r#"SELECT "$path" FROM {name}"#)).await;
        fs::copy(path.trim_start_matches("file:"), &seed).unwrap();
        for directory in directories {
            fs::copy(&seed, self.make_directory(&format!("t/{directory}")).join("0.parquet"))
                .unwrap();
        }
    }

    async fn value(&self, query: &str) -> String {
        self.client.execute(query).await.unwrap().remove(0).remove(0).unwrap()
    }

    async fn count(&self) -> usize {
        self.value(&format!("SELECT count(id) FROM {}.t", self.schema)).await.parse().unwrap()
    }

    async fn tables(&self) -> Vec<String> {
        let rows = self.client.execute(&format!("SHOW TABLES FROM {}", self.schema)).await;
        rows.unwrap().into_iter().flatten().flatten().collect()
    }

    fn take_changes(&self) -> Vec<String> {
        std::mem::take(&mut self.changes.lock().unwrap())
    }
}

#[tokio::test]
#[ignore = "needs Trino"]
async fn a_repeated_definition_gets_no_ddl() {
    let (lake, manager) = Lake::open("stock");
    let names =
        ["userId", "a b", "a.b", "a-b", "Ü", "名", "😀", "it's", "\"", "(", "select", "1", r"\"];
    let fields = ["userId", "a b", "a.d", "a$b", "Ü", "名", "1a", "1", "_", "row", "select", "int"];
    let mut awkward: Vec<_> = names.map(bigint).into();
    awkward.extend([row("fields", &fields), row("single", &["double"])]);
    let mut tables = vec![
        lake.table_at("awkward", "t", awkward)
            .partitioned_by(vec![bigint("My Key")], <_>::default()),
        TableDefinition::from_arrow(
            format!("{}.it's \"a-ü\"x", lake.schema).parse().unwrap(),
            format!("{}/", lake.make_directory("t").display()),
            &every_type(),
        ),
    ];
    for (index, directory) in
        ["a b", "ü名😀", "it's", "a%20b", "a+b=c&d", "(a,[b", r"a\b", "a:b"].iter().enumerate()
    {
        tables.push(Ok(lake.table_at(&format!("t{index}"), directory, vec![bigint("id")])));
    }
    for table in tables.into_iter().map(Result::unwrap) {
        assert_eq!(manager.ensure_table(&table).await.unwrap(), TableChange::Created);
        lake.take_changes();
        assert_eq!(manager.ensure_snapshot_table(&table).await.unwrap(), TableChange::Unchanged);
        assert_eq!(lake.take_changes(), [""; 0]);
    }
}

#[tokio::test]
#[ignore = "needs Trino"]
async fn a_table_follows_its_schema() {
    let (lake, manager) = Lake::open("hive");
    let ensure = async |columns| manager.ensure_table(&lake.table(columns)).await.unwrap();
    assert_eq!(ensure(vec![bigint("id")]).await, TableChange::Created);
    lake.put_rows(&[""]).await;
    assert_eq!(ensure(vec![bigint("id"), row("s", &["a"])]).await, TableChange::Altered);
    assert_eq!(ensure(vec![bigint("id"), row("s", &["a", "b"])]).await, TableChange::Recreated);
    assert_eq!(ensure(vec![bigint("id"), row("s", &["a"])]).await, TableChange::Unchanged);
    let narrow = lake.table(vec![bigint("id")]);
    assert_eq!(manager.ensure_snapshot_table(&narrow).await.unwrap(), TableChange::Altered);
    let rows = lake.execute(&format!("SELECT * FROM {}", narrow.name())).await.unwrap();
    assert_eq!(rows, [[Some("1".into())]]);
}

#[tokio::test]
#[ignore = "needs Trino"]
async fn a_stock_catalog_is_told_what_to_allow() {
    let (lake, manager) = Lake::open("stock");
    let refusal = async |table| manager.ensure_table(&table).await.unwrap_err().to_string();
    let by_location = lake.partitioned(&[("y", HiveType::Integer)], PartitionLayout::ByLocation);
    let name = by_location.name().clone();
    assert!(refusal(by_location).await.contains("hive.allow-register-partition-procedure=true"));
    assert!(manager.find_table(&name).await.unwrap().is_none());

    manager.check_access(&name, PartitionLayout::KeyValue).await.unwrap();
    manager.ensure_table(&lake.table(vec![bigint("id"), bigint("old")])).await.unwrap();
    assert!(refusal(lake.table(vec![bigint("new")])).await.contains("hive.allow-add-column=true"));
    assert!(
        refusal(lake.table(vec![row("id", &["a"])])).await.contains("hive.allow-rename-table=true")
    );
    let narrow = manager.ensure_snapshot_table(&lake.table(vec![bigint("id")])).await;
    assert_eq!(narrow.unwrap(), TableChange::Unchanged);

    let unknown = manager.check_access(&"nowhere.s.t".parse().unwrap(), <_>::default()).await;
    assert!(unknown.unwrap_err().to_string().contains("CATALOG_NOT_FOUND"));
}

#[tokio::test]
#[ignore = "needs Trino"]
async fn views_and_managed_tables_are_left_alone() {
    let (lake, manager) = Lake::open("hive");
    manager.ensure_table(&lake.table(vec![bigint("id")])).await.unwrap();
    for (kind, name) in [("VIEW", "v"), ("TABLE", "m")] {
        lake.execute(&format!("CREATE {kind} {}.{name} AS SELECT 1 a", lake.schema)).await.unwrap();
        let result = manager.ensure_table(&lake.table_at(name, "t", vec![bigint("id")])).await;
        assert!(matches!(result, Err(HiveError::NotExternal(_))), "{result:?}");
    }
    let moved = manager.ensure_table(&lake.table_at("t", "other", vec![bigint("id")])).await;
    assert!(matches!(moved, Err(HiveError::OtherLocation { .. })), "{moved:?}");
}

#[tokio::test]
#[ignore = "needs Trino"]
async fn concurrent_writers_sync_once_and_then_skip() {
    let (lake, manager) = Lake::open("stock");
    let keys = [
        ("k", HiveType::Varchar),
        ("m", HiveType::Integer),
        ("d", HiveType::Date),
        ("b", HiveType::Boolean),
    ];
    let table = lake.partitioned(&keys, PartitionLayout::KeyValue);
    let values = [
        ("it%27s", "it's"),
        ("a%2Fb ü", "a/b ü"),
        ("%0A%5C", "\n\\"),
        (" a ", " a "),
        ("%2520", "%20"),
    ];
    let mut directories = values.map(|(k, _)| format!("k={k}/m=03/d=2025-03-01/b=true")).to_vec();
    let mut partitions = values.map(|(_, k)| partition(&[k, "03", "2025-03-01", "true"])).to_vec();
    directories.push("k=a/m=__HIVE_DEFAULT_PARTITION__/d=2025-03-01/b=false".into());
    partitions.push(partition(&["a", "", "2025-03-01", "false"]));
    let load = async || {
        manager.ensure_table(&table).await.unwrap();
        manager.add_partitions(&table, &partitions).await.unwrap();
    };
    futures::future::try_join_all([(); 4].map(|()| manager.ensure_table(&table))).await.unwrap();
    lake.put_rows(&directories.iter().map(String::as_str).collect::<Vec<_>>()).await;
    futures::future::join_all([(); 4].map(|()| load())).await;
    assert_eq!(lake.count().await, 6);
    lake.take_changes();
    load().await;
    assert_eq!(lake.take_changes(), [""; 0]);

    fs::remove_dir_all(lake.make_directory("t/k=a")).unwrap();
    manager.sync_partitions(&table).await.unwrap();
    assert_eq!(lake.count().await, 5);
    let unseen = manager.add_partitions(&table, &partitions).await;
    assert!(matches!(unseen, Err(HiveError::PartitionsNotFound { count: 1, .. })), "{unseen:?}");
}

#[tokio::test]
#[ignore = "needs Trino"]
async fn many_partitions_are_looked_up_in_chunks() {
    let (lake, manager) = Lake::open("stock");
    let table = lake.partitioned(&[("n", HiveType::Integer)], PartitionLayout::KeyValue);
    let numbers = (0..450).inspect(|n| drop(lake.make_directory(&format!("t/n={n}"))));
    let partitions: Vec<_> = numbers.map(|n| partition(&[&n.to_string()])).collect();
    manager.ensure_table(&table).await.unwrap();
    manager.add_partitions(&table, &partitions).await.unwrap();
    assert_eq!(manager.list_partitions(table.name()).await.unwrap().len(), 450);
}

#[tokio::test]
#[ignore = "needs Trino"]
async fn partitions_by_location_come_and_go() {
    let (lake, manager) = Lake::open("hive");
    let keys = [("y", HiveType::Integer), ("m", HiveType::Integer)];
    let table = lake.partitioned(&keys, PartitionLayout::ByLocation);
    let partitions = [partition(&["2016", "01"]), partition(&["2016", "02"]).at("it's here")];
    manager.ensure_table(&table).await.unwrap();
    manager.check_access(table.name(), table.layout()).await.unwrap();
    lake.put_rows(&["2016/01", "it's here"]).await;
    futures::future::try_join_all([(); 3].map(|()| manager.add_partitions(&table, &partitions)))
        .await
        .unwrap();
    assert_eq!(lake.count().await, 2);
    for _ in 0..2 {
        manager.remove_partitions(&table, &partitions[..1]).await.unwrap();
    }
    assert_eq!(manager.list_partitions(table.name()).await.unwrap(), [partition(&["2016", "2"])]);

    lake.execute(&format!("DROP TABLE {}", table.name())).await.unwrap();
    for statement in table.statements(Dialect::Trino, &partitions).unwrap() {
        lake.execute(&statement).await.unwrap();
    }
    assert_eq!(lake.count().await, 2);
}

#[tokio::test]
#[ignore = "needs Trino"]
async fn a_pair_is_replaced_together_or_not_at_all() {
    let (lake, manager) = Lake::open("hive");
    let history = lake.partitioned(&[("y", HiveType::Integer)], PartitionLayout::KeyValue);
    manager.ensure_table(&history).await.unwrap();
    lake.put_rows(&["y=1"]).await;
    let snapshot = lake.table_at("latest", "latest", vec![bigint("id")]);
    manager.recreate_table_pair(&snapshot, &history).await.unwrap();
    assert_eq!(lake.count().await, 1);

    let nowhere = lake.table_at("t", "removed", vec![bigint("id")]);
    fs::remove_dir(lake.make_directory("removed")).unwrap();
    let other = lake.table_at("latest", "latest", vec![bigint("other")]);
    manager.recreate_table_pair(&other, &nowhere).await.unwrap_err();
    assert_eq!(manager.ensure_table(&snapshot).await.unwrap(), TableChange::Unchanged);
    assert_eq!(lake.count().await, 1);
    assert_eq!(lake.tables().await, ["latest", "seed", "t"]);
}

#[tokio::test]
#[ignore = "needs Trino"]
async fn a_rebuilt_table_is_never_wrong_and_keeps_its_comments() {
    let (lake, manager) = Lake::open("hive");
    let with_fields = |fields: &[&str]| {
        let table = lake.table(vec![bigint("id"), row("s", fields)]);
        table.partitioned_by(vec![bigint("y")], PartitionLayout::KeyValue).unwrap()
    };
    let (first, fields) = (with_fields(&["a"]), ["a", "b", "c", "d"]);
    manager.ensure_table(&first).await.unwrap();
    lake.put_rows(&["y=1", "y=2", "y=3"]).await;
    manager.sync_partitions(&first).await.unwrap();
    let name = first.name();
    for target in [format!("TABLE {name}"), format!("COLUMN {name}.s")] {
        lake.execute(&format!("COMMENT ON {target} IS 'it''s ü'")).await.unwrap();
    }
    let rebuild = async {
        for count in 2..=fields.len() {
            let table = with_fields(&fields[..count]);
            futures::future::try_join_all([(); 2].map(|()| manager.ensure_table(&table))).await?;
        }
        Ok::<(), HiveError>(())
    };
    let read = async {
        loop {
            if let Ok(rows) = lake.execute(&format!("SELECT count(id) FROM {name}")).await {
                assert_eq!(rows, [[Some("3".into())]]);
            }
        }
    };
    tokio::select! { rebuilt = rebuild => rebuilt.unwrap(), () = read => {} }
    assert_eq!(lake.tables().await, ["seed", "t"]);

    // This is what a writer leaves if it is killed between two renames.
    lake.execute(&format!("ALTER TABLE {name} RENAME TO {name}__lakeql_old_1")).await.unwrap();
    assert!(manager.ensure_table(&first).await.unwrap().is_new());
    let live = manager.find_table(name).await.unwrap().unwrap();
    assert_eq!(live.column("s").unwrap().data_type, Some(row("s", &fields).data_type));
    for comment in [&live.comment, &live.column("s").unwrap().comment] {
        assert_eq!(comment.as_deref(), Some("it's ü"));
    }
    assert_eq!(lake.count().await, 3);
}

#[tokio::test]
#[ignore = "needs Trino"]
async fn a_delta_table_is_registered_and_never_altered() {
    let (lake, manager) = Lake::open("delta");
    let log = [
        json!({ "protocol": { "minReaderVersion": 1, "minWriterVersion": 2 } }),
        json!({ "metaData": {
            "id": "t", "format": { "provider": "parquet", "options": {} },
            "schemaString": r#"{"type":"struct","fields":[{"name":"id","type":"long","nullable":true,"metadata":{}}]}"#,
            "partitionColumns": [], "configuration": {},
        } }),
    ];
    let first_commit = lake.make_directory("t/_delta_log").join(format!("{:020}.json", 0));
    fs::write(first_commit, format!("{}\n{}\n", log[0], log[1])).unwrap();
    let delta =
        |columns| lake.table(columns).partitioned_by(vec![], PartitionLayout::DeltaLog).unwrap();
    let table = delta(vec![bigint("id")]);
    manager.check_access(table.name(), table.layout()).await.unwrap();
    assert_eq!(manager.ensure_table(&table).await.unwrap(), TableChange::Created);
    assert_eq!(
        manager.ensure_table(&delta(vec![bigint("new")])).await.unwrap(),
        TableChange::Unchanged
    );
    assert_eq!(lake.count().await, 0);

    let in_hive = manager.check_access(&"hive.s.t".parse().unwrap(), table.layout()).await;
    assert!(matches!(in_hive, Err(HiveError::OtherConnector { .. })), "{in_hive:?}");
}
