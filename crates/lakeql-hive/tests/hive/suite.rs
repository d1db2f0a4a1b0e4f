//! What every metastore does alike, against the fake Glue, moto's Glue and Trino.

use std::fs;

use lakeql_hive::*;
use tempfile::TempDir;

use crate::fake_glue::{FakeGlue, glue_config, manager_of};
use crate::{bigint, e2e_url, every_type, partition, row};

type Connect = fn() -> HiveTableManager;

struct Lake {
    manager: HiveTableManager,
    directory: TempDir,
}

impl Lake {
    fn new(connect: Connect) -> Self {
        Self { manager: connect(), directory: TempDir::with_prefix("lake_").unwrap() }
    }

    fn name(&self) -> TableName {
        let schema = self.directory.path().file_name().unwrap().to_str().unwrap();
        TableName::new("hive", schema, "t").unwrap()
    }

    fn location(&self, directory: &str) -> String {
        let path = self.directory.path().join(directory);
        fs::create_dir_all(&path).unwrap();
        format!("file://{}", path.display())
    }

    fn table(&self, columns: Vec<Column>, layout: PartitionLayout) -> TableDefinition {
        let keys = vec![Column::new("k", HiveType::Varchar), Column::new("m", HiveType::Integer)];
        let table = TableDefinition::new(self.name(), self.location("t"), columns).unwrap();
        table.partitioned_by(keys, layout).unwrap()
    }

    /// Makes the directories of three partitions.
    fn partitions(&self, layout: PartitionLayout) -> Vec<Partition> {
        let names = [("a b", "a b"), ("it's/ü", "it%27s%2Fü"), ("", "__HIVE_DEFAULT_PARTITION__")];
        let make = |(index, (value, escaped))| {
            let directory = match layout {
                PartitionLayout::KeyValue => format!("k={escaped}/m=3"),
                _ => format!("{index}/03"),
            };
            self.location(&format!("t/{directory}"));
            partition(&[value, "3"]).at(directory)
        };
        names.into_iter().enumerate().map(make).collect()
    }

    async fn assert_has(&self, expected: &[Partition]) {
        let values = |partitions: &[Partition]| {
            let mut values: Vec<_> = partitions.iter().map(|each| each.values().to_vec()).collect();
            values.sort();
            values
        };
        let listed = self.manager.list_partitions(&self.name()).await.unwrap();
        assert_eq!(values(&listed), values(expected));
    }

    async fn columns(&self) -> Vec<Column> {
        let live = self.manager.find_table(&self.name()).await.unwrap().unwrap();
        live.columns
            .into_iter()
            .map(|live| Column::new(live.name, live.data_type.unwrap()))
            .collect()
    }
}

const LAYOUTS: [PartitionLayout; 2] = [PartitionLayout::KeyValue, PartitionLayout::ByLocation];

async fn a_table_of_every_type_is_created_once(connect: Connect) {
    let lake = Lake::new(connect);
    let table =
        TableDefinition::from_arrow(lake.name(), lake.location("t"), &every_type()).unwrap();
    lake.manager.check_access(table.name(), table.layout()).await.unwrap();
    assert!(lake.manager.find_table(table.name()).await.unwrap().is_none());
    assert_eq!(lake.manager.ensure_table(&table).await.unwrap(), TableChange::Created);
    assert_eq!(lake.manager.ensure_snapshot_table(&table).await.unwrap(), TableChange::Unchanged);

    let moved = TableDefinition::new(lake.name(), lake.location("t2"), vec![bigint("id")]).unwrap();
    let refused = lake.manager.ensure_table(&moved).await;
    assert!(matches!(refused, Err(HiveError::OtherLocation { .. })), "{refused:?}");
    lake.manager.recreate_table(&moved).await.unwrap();
    assert_eq!(lake.manager.ensure_table(&moved).await.unwrap(), TableChange::Unchanged);
}

async fn columns_grow_and_partitions_stay(connect: Connect) {
    for layout in LAYOUTS {
        let lake = Lake::new(connect);
        let manager = &lake.manager;
        let partitions = lake.partitions(layout);
        let ensure = async |columns, extra| {
            let table = lake.table(columns, layout);
            manager.ensure_table_with(&table, extra, &partitions).await.unwrap();
            table
        };
        let first = ensure(vec![bigint("old"), row("s", &["a"])], ExtraColumns::Keep).await;
        manager.add_partitions(&first, &partitions).await.unwrap();

        let text = Column::new("text", HiveType::Varchar);
        ensure(vec![text.clone(), row("s", &["b"])], ExtraColumns::Keep).await;
        assert_eq!(lake.columns().await[..3], [bigint("old"), row("s", &["a", "b"]), text]);
        lake.assert_has(&partitions).await;
        assert_eq!(manager.ensure_table(&first).await.unwrap(), TableChange::Unchanged);

        let last = ensure(vec![bigint("text")], ExtraColumns::Drop).await;
        assert_eq!(lake.columns().await, [last.columns(), last.partition_columns()].concat());
        lake.assert_has(&partitions).await;
    }
}

async fn partitions_come_and_go(connect: Connect) {
    for layout in LAYOUTS {
        let lake = Lake::new(connect);
        let manager = &lake.manager;
        let (table, partitions) = (lake.table(vec![bigint("id")], layout), lake.partitions(layout));
        manager.ensure_table(&table).await.unwrap();
        for _ in 0..2 {
            manager.add_partitions(&table, &partitions).await.unwrap();
        }
        lake.assert_has(&partitions).await;
        for _ in 0..2 {
            manager.remove_partitions(&table, &partitions[1..]).await.unwrap();
        }
        lake.assert_has(&partitions[..1]).await;

        let gone = lake.directory.path().join("t").join(partitions[0].directory().unwrap());
        fs::remove_dir(gone).unwrap();
        manager.set_partitions(&table, &partitions[1..].to_vec()).await.unwrap();
        lake.assert_has(&partitions[1..]).await;
    }
}

async fn concurrent_writers_all_succeed(connect: Connect) {
    let lake = Lake::new(connect);
    let table = lake.table(vec![bigint("id")], PartitionLayout::KeyValue);
    let partitions = lake.partitions(table.layout());
    let load = async || {
        lake.manager.ensure_table(&table).await?;
        lake.manager.add_partitions(&table, &partitions).await
    };
    futures::future::try_join_all([(); 3].map(|()| load())).await.unwrap();
    lake.assert_has(&partitions).await;
}

macro_rules! suite {
    ($name:ident, $manager:expr $(, #[$attribute:meta])?) => {
        mod $name {
            use super::*;

            suite!(@each a_table_of_every_type_is_created_once, $manager $(, #[$attribute])?);
            suite!(@each columns_grow_and_partitions_stay, $manager $(, #[$attribute])?);
            suite!(@each partitions_come_and_go, $manager $(, #[$attribute])?);
            suite!(@each concurrent_writers_all_succeed, $manager $(, #[$attribute])?);
        }
    };
    (@each $case:ident, $manager:expr $(, #[$attribute:meta])?) => {
        #[tokio::test]
        $(#[$attribute])?
        async fn $case() {
            super::$case(|| $manager).await;
        }
    };
}

fn trino() -> HiveTableManager {
    let client = TrinoClient::new(TrinoConfig::new(&e2e_url("TRINO")).unwrap()).unwrap();
    HiveTableManager::new(std::sync::Arc::new(client))
}

suite!(on_fake_glue, manager_of(glue_config(&FakeGlue::start().url)));
suite!(on_moto, manager_of(glue_config(&e2e_url("GLUE"))), #[ignore = "needs moto"]);
suite!(on_trino, trino(), #[ignore = "needs Trino"]);
