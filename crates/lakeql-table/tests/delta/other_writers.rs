//! Tables that other tools have made or changed.

use std::time::Duration;

use lakeql_table::{Action, ColumnNames, Replaces, Selection};
use roaring::RoaringTreemap;
use serde_json::{Value, json};

use crate::support::{Lake, commit_path};

fn version(writer: u32) -> Value {
    json!({"minReaderVersion": 1, "minWriterVersion": writer})
}

fn features(readers: &[&str], writers: &[&str]) -> Value {
    json!({
        "minReaderVersion": 3, "minWriterVersion": 7,
        "readerFeatures": readers, "writerFeatures": writers,
    })
}

fn v(metadata: Value) -> Value {
    json!({"name": "V", "type": "integer", "nullable": true, "metadata": metadata})
}

fn add(path: &str, key: &str) -> Value {
    json!({"add": {
        "path": path, "partitionValues": {"k": key}, "size": 4, "modificationTime": 0,
        "dataChange": true, "stats": r#"{"numRecords":5}"#,
    }})
}

#[tokio::test]
async fn values_find_a_partition_and_its_schema_is_kept() {
    let lake =
        Lake::foreign(version(2), v(json!({"comment": "kept"})), json!({"owner": "x"})).await;
    lake.put_commit(1, &[add("xy/1.parquet", "a b"), add("k=a%20b/2.parquet", "other")]).await;
    let mut writer = lake.writer(&["k=a%20b"]).await;
    let part = writer.part();
    assert!(part.dataset.partitioning.is_provisional);
    assert_eq!(part.dataset.column_names, ColumnNames::Preserve);
    part.dataset.partitioning.is_provisional = false;
    part.replaces = Replaces::Partitions([part.added[0].partition.clone()].into());
    assert_eq!(writer.commit().await.removed, ["xy/1.parquet"]);

    let (before, after) = (lake.actions(0, "metaData").await, lake.actions(2, "metaData").await);
    let schema = |all: &[Value]| all[0]["schemaString"].as_str().unwrap().parse::<Value>().unwrap();
    assert_eq!(schema(&before), schema(&after));
    assert_eq!((&after[0]["id"], &after[0]["configuration"]["owner"]), (&json!("t"), &json!("x")));

    let entry = lake.open(None).await.unwrap().log.entry(2).await.unwrap().unwrap();
    assert_eq!((entry.action.to_string(), entry.records), ("unknown".into(), 10));
}

#[tokio::test]
async fn rules_and_features_are_refused_by_name() {
    let mapped = json!({"minReaderVersion": 2, "minWriterVersion": 5});
    let required = json!({"name": "V", "type": "integer", "nullable": false, "metadata": {}});
    let cases = [
        (features(&[], &["rowTracking"]), v(json!({})), json!({}), "rowTracking"),
        (features(&["catalogManaged"], &[]), v(json!({})), json!({}), "catalogManaged"),
        (version(8), v(json!({})), json!({}), "writer version 8"),
        (mapped, v(json!({})), json!({"delta.columnMapping.mode": "name"}), "columnMapping"),
        (version(6), v(json!({"delta.identity.start": 1})), json!({}), "identityColumns"),
        (version(3), v(json!({})), json!({"delta.constraints.Big": "V > 9"}), "constraint Big"),
        (version(2), required, json!({}), "NOT NULL on V"),
    ];
    for (protocol, column, configuration, name) in cases {
        let lake = Lake::foreign(protocol, column, configuration).await;
        let refusal = match lake.open(None).await {
            Ok(_) => lake.writer(&["k=a"]).await.refusal().await,
            Err(error) => error.to_string(),
        };
        assert!(refusal.contains(name), "{refusal}");
    }
}

#[tokio::test]
async fn only_a_compaction_rewrites_a_table_that_is_append_only_or_has_a_change_feed() {
    for property in ["delta.appendOnly", "delta.enableChangeDataFeed"] {
        let lake = Lake::foreign(version(4), v(json!({})), json!({property: "true"})).await;
        let old = lake.writer(&["k=a"]).await.commit().await.added.remove(0).path;
        let rewrite = async |action| {
            let mut writer = lake.writer(&["k=a"]).await;
            writer.change.action = action;
            writer.part().removed.push(old.clone());
            writer
        };
        assert!(rewrite(Action::Append).await.refusal().await.contains(property));
        rewrite(Action::Compact).await.commit().await;
        assert_eq!(lake.actions(2, "add").await[0]["dataChange"], false);
        assert_eq!(lake.actions(2, "remove").await[0]["dataChange"], false);
    }
}

#[tokio::test]
async fn deletion_vectors_are_read_kept_and_removed_with_their_file() {
    let mut bitmap = 1_681_511_377_u32.to_le_bytes().to_vec();
    RoaringTreemap::from_iter([1, 3]).serialize_into(&mut bitmap).unwrap();
    let (size, checksum) = (bitmap.len() as u32, crc32fast::hash(&bitmap));
    let file = [&[1][..], &size.to_be_bytes(), &bitmap, &checksum.to_be_bytes()].concat();
    let in_file = json!({
        "storageType": "u", "pathOrInlineDv": "ab^-aqEH.-t@S}K{vb[*k^", "offset": 1,
        "sizeInBytes": size, "cardinality": 2,
    });
    let inline = json!({
        "storageType": "i", "pathOrInlineDv": z85::encode(&bitmap), "sizeInBytes": size,
        "cardinality": 2,
    });
    for vector in [in_file, inline] {
        let protocol = features(&["deletionVectors"], &["deletionVectors"]);
        let lake = Lake::foreign(protocol, v(json!({})), json!({})).await;
        lake.put("ab/deletion_vector_d2c639aa-8816-431a-aaf6-d3fe2512ff61.bin", file.clone()).await;
        let mut with_vector = add("1.parquet", "a");
        lake.put_commit(1, std::slice::from_ref(&with_vector)).await;
        with_vector["add"]["deletionVector"] = vector.clone();
        lake.put_commit(2, &[with_vector, json!({"remove": {"path": "1.parquet"}})]).await;
        for _ in 3..10 {
            lake.writer(&["k=b"]).await.commit().await;
        }

        let mut writer = lake.writer(&["k=a"]).await;
        let (log, head) = (&writer.table.log, &writer.table.head);
        let files = log.files(head, &head.definition.datasets[0], Selection::All).await.unwrap();
        let [file] = &files.values().next().unwrap()[..] else { panic!("{files:?}") };
        assert_eq!(file.facts.as_ref().unwrap().rows, 3);
        let deleted = file.deletion_vector.as_ref().unwrap().read(&*lake.0).await.unwrap();
        assert!(deleted.are_live(0..5).eq([true, false, true, false, true]));

        writer.part().replaces =
            Replaces::Partitions([writer.part().added[0].partition.clone()].into());
        writer.commit().await;
        assert_eq!(lake.actions(10, "remove").await[0]["deletionVector"], vector);
        assert_eq!(lake.files().await.len(), 8);
    }
}

#[tokio::test]
async fn checkpoints_in_parts_and_with_sidecars_are_read() {
    let source = Lake::new();
    for _ in 0..10 {
        source.writer(&["k=a"]).await.commit().await;
    }
    let name = |rest: &str| format!("_delta_log/00000000000000000009.checkpoint.{rest}");
    let checkpoint = source.0.get(&name("parquet")).await.unwrap().unwrap();

    let lake = Lake::new();
    lake.put(&name("0000000001.0000000002.parquet"), checkpoint.clone()).await;
    assert!(lake.open(None).await.unwrap_err().to_string().contains("is missing"));
    lake.put(&name("0000000002.0000000002.parquet"), checkpoint.clone()).await;
    assert_eq!(lake.files().await.len(), 20);

    let lake = Lake::new();
    let top = [
        json!({"checkpointMetadata": {"version": 9}}),
        json!({"protocol": features(&["v2Checkpoint"], &["v2Checkpoint"])}),
        json!({"metaData": source.actions(0, "metaData").await[0]}),
        json!({"sidecar": {"path": "a%20b.parquet", "sizeInBytes": checkpoint.len()}}),
        add("own.parquet", "b"),
    ];
    lake.put(&name("80a083e8.json"), top.map(|action| action.to_string()).join("\n")).await;
    lake.put("_delta_log/_sidecars/a b.parquet", checkpoint).await;
    assert_eq!(lake.files().await.len(), 11);
}

#[tokio::test]
async fn a_gap_in_the_log_is_never_filled() {
    let retention = json!({"delta.logRetentionDuration": "interval 0 days"});
    let lake = Lake::foreign(version(2), v(json!({})), retention).await;
    let stalled = lake.writer(&["k=late"]).await;
    for _ in 1..10 {
        lake.writer(&["k=a"]).await.commit().await;
    }
    lake.0.delete_all(&Vec::from_iter((0..9).map(commit_path))).await.unwrap();
    assert_eq!(stalled.commit().await.number, 11);

    lake.put_commit(12, &[]).await;
    assert!(lake.open(None).await.unwrap_err().to_string().contains(&commit_path(11)));
}

#[tokio::test]
async fn a_recovery_removes_only_table_files_past_their_retention() {
    let retention = json!({"delta.deletedFileRetentionDuration": "interval 0 hours"});
    let lake = Lake::foreign(version(2), v(json!({})), retention).await;
    let kept = ["k=a/live.parquet", "notes.txt", "exports/1.parquet", "_change_data/1.parquet"];
    for path in kept.iter().chain(&["k=a/old", "k=a/orphan.parquet"]) {
        lake.put(path, "rows").await;
    }
    lake.put_commit(1, &[add(kept[0], "a"), add("k=a/old", "a"), add("gone.parquet", "a")]).await;
    lake.put_commit(2, &[json!({"remove": {"path": "k=a/old", "deletionTimestamp": 1}})]).await;

    let recovery = lake.open(None).await.unwrap().log.recover(Duration::MAX).await.unwrap();
    assert_eq!((recovery.files_removed, recovery.files_missing), (2, vec!["gone.parquet".into()]));
    for path in kept {
        assert!(lake.has(path).await, "{path}");
    }
}
