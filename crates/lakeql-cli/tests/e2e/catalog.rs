//! Names in the catalog, and loads that it refuses or misses.

use std::net::TcpListener;
use std::process::Command;
use std::sync::{Arc, Mutex};

use lakeql_pipeline::hive::*;
use lakeql_pipeline::{Catalog, Table};
use serde_json::json;

use crate::lake::{Lake, QUERYABLE, Store, fails, python, setting, succeeds};

const APPEND: &str = "append --partition-column k TRINO";

#[test]
#[ignore = "needs servers"]
fn a_stock_catalog_takes_repeated_loads() {
    for store in QUERYABLE {
        let lake = Lake::in_catalog("stock", store);
        for records in ["id,k\n1,a\n", "id,k\n2,a\n", "id,k\n3,b\n"] {
            lake.write(records, "full_load_append --partition-column k TRINO");
        }
        assert_eq!(lake.query("SELECT id, k FROM {t}_all"), ["1|a", "2|a", "3|b"]);
        assert_eq!(lake.query("SELECT id, k FROM {t}_latest"), ["3|b"]);
    }
}

#[test]
#[ignore = "needs servers"]
fn the_first_name_stays_in_step() {
    let history = Lake::on(Store::S3);
    history.write("id,k\n1,a\n", APPEND);
    history.write("id,k\n2,b\n", "full_load_append TRINO");
    history.write("id,k,new\n3,c,x\n", "append TRINO");
    assert_eq!(history.tables(), ["t", "t_all", "t_latest"]);
    for name in ["{t}", "{t}_all"] {
        let found = history.query(&format!("SELECT id, new FROM {name}"));
        assert_eq!(found, ["1|NULL", "2|NULL", "3|x"]);
    }
    assert_eq!(history.query("SELECT id FROM {t}_latest"), ["2"]);

    let snapshot = Lake::on(Store::Disk);
    snapshot.write("id,k\n1,a\n", "full_load TRINO");
    snapshot.write("id,k,new\n2,b,x\n", "full_load_append TRINO");
    assert_eq!(snapshot.query("SELECT id, new FROM {t}"), ["2|x"]);
}

#[test]
#[ignore = "needs servers"]
fn a_load_without_the_catalog_shows_after_the_next_with_it() {
    let lake = Lake::on(Store::S3);
    lake.write("id,k\n1,a\n", APPEND);
    let report = lake.write("id,k\n2,b\n", "append");
    assert!(report["notes"].to_string().contains("lakeql register"), "{report}");
    lake.write("id,k\n3,a\n", APPEND);
    assert_eq!(lake.query("SELECT id FROM {t}"), ["1", "2", "3"]);
}

#[test]
#[ignore = "needs servers"]
fn a_server_is_not_taken_to_show_what_another_was_told() {
    let lake = Lake::on(Store::S3);
    lake.write("id,k\n1,a\n", APPEND);
    lake.write("id,k\n2,b\n", APPEND);
    lake.query(&format!(
        "CALL hive.system.unregister_partition('{}', 't', ARRAY['k'], ARRAY['b'])",
        lake.id
    ));
    let other_url = setting("LAKEQL_E2E_TRINO").replace("127.0.0.1", "localhost");
    lake.write("id,k\n3,a\n", &format!("append --trino {other_url} --table hive.{}.t", lake.id));
    assert_eq!(lake.query("SELECT id FROM {t}"), ["1", "2", "3"]);
}

#[test]
#[ignore = "needs servers"]
fn a_catalog_that_cannot_take_the_load_stops_it_before_it_writes() {
    let lake = Lake::in_catalog("absent", Store::S3);
    // The listener is dropped at once, which leaves a closed port.
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let flags = format!("append --trino http://{closed} --table hive.a.b");
    fails(lake.load("id\n1\n", &flags), 1, &[&closed]);
    fails(lake.load("id\n1\n", "append TRINO"), 1, &["absent"]);
    assert_eq!(lake.files(""), [""; 0]);
}

#[test]
#[ignore = "needs servers"]
fn a_name_that_is_taken_is_left_alone() {
    let (owner, mut other) = (Lake::on(Store::S3), Lake::on(Store::S3));
    owner.write("id,k\n1,a\n", APPEND);
    other.name.clone_from(&owner.name);
    fails(other.load("id,k\n2,a\n", APPEND), 1, &[&owner.id, "another name"]);
    assert_eq!(other.files(""), [""; 0]);
    assert_eq!(owner.query("SELECT id FROM {t}"), ["1"]);
}

#[test]
#[ignore = "needs servers"]
fn a_pending_registration_is_completed_by_register_or_by_a_retry() {
    for is_retried in [false, true] {
        let mut lake = Lake::in_catalog("stock", Store::S3);
        let (records, flags) = ("id,k,new\n2,b,x\n", format!("{APPEND} --load-id second"));
        lake.write("id,k\n1,a\n", APPEND);
        let says = [
            "data committed, catalog pending",
            "hive.allow-add-column",
            "lakeql register ",
            " --trino ",
        ];
        fails(lake.load(records, &flags), 3, &says);
        assert_eq!(lake.query("SELECT id FROM {t}"), ["1", "2"]);
        fails(lake.load(records, &flags), 3, &says);

        // The same table, once its catalog allows the column.
        lake.name = lake.name.replace("stock.", "permissive.");
        let report = succeeds(match is_retried {
            true => lake.load(records, &flags),
            false => lake.command("register TABLE TRINO"),
        });
        assert_eq!(report["tables_registered"], json!([lake.name]));
        assert_eq!(lake.query("SELECT id, new FROM {t}"), ["1|NULL", "2|x"]);
    }
}

#[test]
#[ignore = "needs servers"]
fn a_dropped_table_comes_back_whole() {
    let lake = Lake::on(Store::S3);
    lake.write("id,k\n1,a\n", APPEND);
    lake.query("DROP TABLE {t}");
    lake.write("id,k\n2,b\n", APPEND);
    assert_eq!(lake.query("SELECT id FROM {t}"), ["1", "2"]);
}

#[test]
#[ignore = "needs servers"]
fn partitions_that_are_emptied_or_gone_are_dropped() {
    let partitions =
        |lake: &Lake| lake.query(&format!(r#"SELECT k FROM hive.{}."t$partitions""#, lake.id));
    for store in QUERYABLE {
        let lake = Lake::on(store);
        lake.write("id,k\n1,a\n2,b\n", &format!("{APPEND} --table-format bare"));
        lake.write("id,k\n3,b\n4,c\n", "full_load TRINO");
        assert_eq!(partitions(&lake), ["b", "c"]);
    }
    let lake = Lake::on(Store::Disk);
    lake.write("id,k\n1,a\n2,b\n", APPEND);
    std::fs::remove_dir_all(lake.directory.join("all.parquet/k=a")).unwrap();
    lake.run("register TABLE TRINO");
    assert_eq!(lake.query("SELECT id FROM {t}"), ["2"]);
}

#[test]
#[ignore = "needs servers"]
fn directories_in_another_tools_spelling_are_registered_by_location() {
    let lake = Lake::on(Store::Disk);
    let script = "import sys, pyarrow as pa, pyarrow.parquet as pq\n\
        pq.write_to_dataset(pa.table({'City': ['Köln Süd'], 's': [{'a': 1}]}), sys.argv[1], ['City'])";
    python(script, &[&lake.location]);
    lake.write(r#"{"City":"São Paulo","s":{"a":2}}"#, "append TRINO");
    lake.write(r#"{"City":"Oslo","s":{"a":3,"b":4}}"#, "append TRINO");
    assert_eq!(lake.query("SELECT s.a, city FROM {t}"), ["1|Köln Süd", "2|São Paulo", "3|Oslo"]);
}

#[test]
#[ignore = "needs servers"]
fn a_new_type_without_the_catalog_is_noted() {
    let lake = Lake::on(Store::Disk);
    lake.write("id,k\n1,a\n", APPEND);
    let notes = lake.run("compact TABLE --type id=double")["notes"].to_string();
    assert!(notes.contains("queries of") && notes.contains("lakeql register"), "{notes}");
    lake.run("register TABLE TRINO");
    assert_eq!(lake.query("SELECT id FROM {t}"), ["1.0"]);
}

/// A client that lets a whole other load pass before its first statement.
struct Overtaken {
    client: TrinoClient,
    by: Mutex<Option<Command>>,
}

#[async_trait]
impl StatementExecutor for Overtaken {
    async fn execute(&self, sql: &str) -> Result<Vec<Row>, StatementError> {
        self.by.lock().unwrap().take().map(succeeds);
        self.client.execute(sql).await
    }
}

#[tokio::test]
#[ignore = "needs servers"]
async fn a_slow_writer_does_not_bring_back_old_columns() {
    let lake = Lake::on(Store::Disk);
    lake.write("old\n1\n", "full_load");
    let slow = Overtaken {
        client: TrinoClient::from_env(&setting("LAKEQL_E2E_TRINO")).unwrap(),
        by: Mutex::new(Some(lake.load("new\n2\n", "full_load --allow-new-schema TRINO"))),
    };
    let catalog = Catalog::new(HiveTableManager::new(Arc::new(slow)), lake.name.parse().unwrap());
    Table::open(&lake.location).await.unwrap().register(&catalog).await.unwrap();
    let rows = tokio::task::spawn_blocking(move || lake.query("SELECT * FROM {t}"));
    assert_eq!(rows.await.unwrap(), ["2"]);
}
