//! Tables that only lakeql writes.

use std::time::Duration;

use arrow_schema::{DataType, TimeUnit};
use lakeql_table::{
    Access, Action, ColumnFacts, InputFile, Outcome, Replaces, Selection, Staging, TableError,
    TableFormat, open,
};
use serde_json::json;

use crate::support::{Lake, column, commit_path};

#[tokio::test]
async fn a_first_commit_has_the_lowest_protocol_values_and_statistics() {
    let lake = Lake::new();
    let mut writer = lake.writer(&["k=a%20b", "k=__HIVE_DEFAULT_PARTITION__"]).await;
    let range = ColumnFacts { min: Some("3".into()), max: Some("9".into()), nulls: Some(1) };
    writer.part().added[0].facts.columns.insert("v".into(), range);
    writer.part().added[0].facts.codec = Some("zstd".into());
    let entry = writer.commit().await;

    let protocol = json!({"minReaderVersion": 1, "minWriterVersion": 2});
    assert_eq!(lake.actions(0, "protocol").await, [protocol]);
    let adds = lake.actions(0, "add").await;
    assert!(adds[0]["path"].as_str().unwrap().starts_with("k=a%2520b/"));
    assert_eq!(adds[0]["partitionValues"], json!({"k": "a b"}));
    assert_eq!(adds[1]["partitionValues"], json!({"k": null}));
    let statistics =
        r#"{"numRecords":1,"minValues":{"v":3},"maxValues":{"v":9},"nullCount":{"v":1}}"#;
    assert_eq!(adds[0]["stats"], statistics);

    let table = lake.open(None).await.unwrap();
    assert_eq!(table.head.definition, entry.definition);
    let files = table.log.files(&table.head, &entry.definition.datasets[0], Selection::All).await;
    assert_eq!(files.unwrap().pop_last().unwrap().1[0].facts, entry.added[0].facts);

    lake.writer(&["k=c"]).await.commit().await;
    assert!(lake.actions(1, "metaData").await.is_empty());
}

#[tokio::test]
async fn types_raise_the_protocol_or_are_refused() {
    let lake = Lake::new();
    lake.writer(&["k=a"]).await.commit().await;
    let with_time = async |unit| {
        let mut writer = lake.writer(&["k=a"]).await;
        writer.part().dataset.columns.push(column("at", DataType::Timestamp(unit, None)));
        writer
    };
    assert!(with_time(TimeUnit::Nanosecond).await.refusal().await.contains("column at"));
    with_time(TimeUnit::Microsecond).await.commit().await;
    let features = json!(["appendOnly", "invariants", "timestampNtz"]);
    assert_eq!(lake.actions(1, "protocol").await[0]["writerFeatures"], features);
}

#[tokio::test]
async fn everything_is_remembered_by_a_checkpoint_alone() {
    let lake = Lake::new();
    let input = |bytes| InputFile { bytes, version: Some("\"e\"".into()), digest: None };
    let mut attempts = Vec::new();
    for n in 0..20 {
        let mut writer = lake.writer(&["k=a", "k=b"]).await;
        writer.part().replaces =
            Replaces::Partitions([writer.part().added[0].partition.clone()].into());
        writer.change.has_tickets = true;
        writer.change.marks.load_id = Some(format!("load \"{n}"));
        writer.change.marks.bookmarks.insert("to".into(), "é".repeat(20 - n));
        writer.change.marks.inputs.insert("in.csv".into(), input(n as u64));
        attempts.extend(writer.commit().await.attempts);
    }
    lake.0.delete_all(&Vec::from_iter((0..20).map(commit_path))).await.unwrap();

    let table = lake.open(Some("load \"1")).await.unwrap();
    let receipt = table.head.earlier_load.clone().unwrap();
    assert_eq!((table.head.number, receipt.number, receipt.records), (20, 2, 2));
    assert_eq!(table.head.bookmarks["to"], "é");
    assert_eq!(table.log.inputs(&table.head, Access::Read).await.unwrap()["in.csv"], input(19));
    assert_eq!(table.log.closing_entry(attempts[1]).await.unwrap(), Some(receipt));
    assert_eq!(lake.open(Some("load ")).await.unwrap().head.earlier_load, None);
    assert_eq!(lake.files().await.len(), 21);
}

#[tokio::test]
async fn a_large_checkpoint_is_read_in_pieces() {
    let lake = Lake::new();
    lake.writer(&["k=a"]).await.commit().await;
    let names = (0..20_000).map(|_| uuid::Uuid::now_v7());
    let names = Vec::from_iter(names.map(|own| uuid::Uuid::new_v5(&own, b"")));
    let others = names.iter().map(|name| json!({"txn": {"appId": name, "version": 1}}));
    lake.put_commit(1, &Vec::from_iter(others)).await;
    for n in 2..11 {
        let mut writer = lake.writer(&["k=a"]).await;
        writer.change.marks.load_id = Some(n.to_string());
        writer.commit().await;
    }
    let checkpoint = lake.0.head("_delta_log/00000000000000000009.checkpoint.parquet").await;
    assert!(checkpoint.unwrap().unwrap().size > 600 << 10);
    assert_eq!(lake.open(Some("2")).await.unwrap().head.earlier_load.unwrap().number, 3);
    assert_eq!(lake.files().await.len(), 10);
}

#[tokio::test]
async fn a_clash_is_checked_again() {
    let lake = Lake::new();
    let (first, mut second) = (lake.writer(&["k=a"]).await, lake.writer(&["k=a"]).await);
    let replaced = first.commit().await.added.remove(0).path;
    second.part().replaces = Replaces::Everything;
    let entry = second.commit().await;
    assert_eq!(entry.removed, [replaced]);

    let mut compaction = lake.writer(&["k=a"]).await;
    compaction.change.action = Action::Compact;
    compaction.part().removed.push(entry.added[0].path.clone());
    let mut overwrite = lake.writer(&["k=b"]).await;
    overwrite.part().replaces = Replaces::Everything;
    overwrite.commit().await;
    assert!(matches!(compaction.try_commit().await.unwrap(), Outcome::Outdated(_)));
    compaction.table.log.discard(&compaction.change.attempts).await;
    assert!(!lake.has(&compaction.part().added[0].staged).await);
}

#[tokio::test]
async fn committed_files_are_never_discarded() {
    let lake = Lake::new();
    let mut writer = lake.writer(&["k=a"]).await;
    writer.try_commit().await.unwrap();
    writer.table.log.discard(&writer.change.attempts).await;
    assert!(lake.has(&lake.files().await[0].1).await);
}

#[tokio::test]
async fn a_stalled_writer_cannot_commit_what_a_recovery_has_removed() {
    let lake = Lake::new();
    let replaced = lake.writer(&["k=a"]).await.commit().await.added.remove(0).path;
    let mut overwrite = lake.writer(&["k=a"]).await;
    overwrite.part().replaces = Replaces::Everything;
    overwrite.commit().await;
    lake.put("k=a/part-0.parquet", "another writer's, not committed yet").await;
    let (mut stalled, log) = (lake.writer(&["k=b"]).await, lake.open(None).await.unwrap().log);

    assert_eq!(log.recover(Duration::from_secs(60)).await.unwrap().files_removed, 0);
    assert_eq!(log.recover(Duration::ZERO).await.unwrap().files_removed, 1);
    assert!(lake.has(&replaced).await && lake.has("k=a/part-0.parquet").await);
    assert!(matches!(stalled.try_commit().await, Err(TableError::Swept { .. })));
    lake.writer(&["k=b"]).await.commit().await;
    assert_eq!(lake.files().await.len(), 2);
}

#[tokio::test]
async fn the_format_is_found_and_never_changes() {
    let lake = Lake::new();
    lake.writer(&["k=a"]).await.commit().await;
    let format = async |wanted, feed| {
        let staging = Staging::new(lake.0.clone(), feed);
        open(staging, wanted, Access::Write, None).await.map(|table| table.format)
    };
    assert_eq!(format(None, None).await.unwrap(), Some(TableFormat::Delta));
    assert!(matches!(
        format(Some(TableFormat::Bare), None).await,
        Err(TableError::OtherFormat { .. })
    ));
    assert!(matches!(format(None, Some("feed".into())).await, Err(TableError::OtherFormat { .. })));

    // The second is from a bare table that has lost its log.
    for name in ["k=a/part-0.parquet", "k=a/01a2e120-4fc9-701b-be55-42e19d2090a9.parquet"] {
        let lake = Lake::new();
        lake.put(name, "rows").await;
        std::thread::sleep(Duration::from_millis(2));
        assert!(lake.writer(&["k=a"]).await.refusal().await.contains(name));
    }
}
