//! Keys, merges and deletes.

use std::sync::Arc;

use arrow_array::{
    ArrayRef, Decimal128Array, Float64Array, RecordBatch, RecordBatchIterator, StringArray,
    TimestampNanosecondArray,
};
use futures::future::try_join_all;
use lakeql_pipeline::LoadStrategy::{self, Append, FullLoadAppend, Merge};
use lakeql_pipeline::read::Source;
use lakeql_pipeline::{DeleteOptions, Input, Table, WriteConfig, execute_write_pipeline};
use parquet::arrow::ArrowWriter;
use serde_json::{Value, json};

use crate::store::{Request, Stalled, recorded};
use crate::support::*;

fn keyed(strategy: LoadStrategy, by: &str, key: &str) -> WriteConfig {
    let mut config = partitioned(strategy, by);
    config.key = key.split_terminator(',').map(Into::into).collect();
    config
}

async fn merge(table: &Table, key: &str, records: Value) -> Loaded {
    execute_write_pipeline(json_records(records), table, keyed(Merge, "false", key)).await
}

async fn merge_ids(table: &Table, ids: &[i64]) -> Loaded {
    execute_write_pipeline(rows(ids), table, keyed(Merge, "dtg", "id")).await
}

async fn delete(table: &Table, condition: &str) -> Loaded {
    table.delete(condition.parse().unwrap(), DeleteOptions::default()).await
}

fn batch(columns: Vec<(&str, ArrayRef)>) -> RecordBatch {
    RecordBatch::try_from_iter(columns).unwrap()
}

/// A client, and a way to ask which days' files it has read.
fn watching_days(table: &Table) -> (Table, impl Fn() -> Vec<String>) {
    let (client, calls) = recorded(table);
    let days = move || {
        let calls = std::mem::take(&mut *calls.lock().unwrap());
        let reads = calls.into_iter().filter(|call| call.request == Request::Get);
        let days = reads.filter_map(|call| Some(call.path.split_once("day=")?.1[..2].to_owned()));
        Vec::from_iter(std::collections::BTreeSet::from_iter(days))
    };
    (client, days)
}

#[tokio::test]
async fn a_change_feed_is_applied_and_counted() {
    let table = memory();
    load(&table, Append, &[11, 21, 12, 13]).await.unwrap();
    let mut config = keyed(Merge, "dtg", "id");
    config.delete_when = Some("op = 'D'".parse().unwrap());
    (config.drop, config.require) = (vec!["op".into()], vec!["dtg IS NOT NULL".parse().unwrap()]);
    let changes = json!([
        { "id": 11, "op": "D" },
        { "id": 31, "dtg": "2025-01-01" },
        { "id": 31, "op": "D" },
        { "id": 99, "op": "D" },
        { "id": 12, "dtg": "2025-01-04" },
        { "id": 14, "dtg": "2025-01-04" },
    ]);
    let report =
        execute_write_pipeline(json_records(changes), &table, config.clone()).await.unwrap();
    let counts = [report.records_inserted, report.records_updated, report.records_deleted];
    assert_eq!((counts, report.records_superseded, report.records_written), ([1, 1, 1], 1, 2));
    assert_eq!(history(&table).await, [12, 13, 14, 21]);
    assert!(!paths(&table).await.iter().any(|path| path.contains("day=02")));
    let without_marker = execute_write_pipeline(rows(&[13]), &table, config).await.unwrap();
    assert_eq!(without_marker.records_updated, 1);
}

#[tokio::test]
async fn only_merges_use_the_remembered_key_and_order() {
    let (table, mut config) = (memory(), keyed(Merge, "false", "k"));
    config.order_by = Some("seq".into());
    let record = |id: i64, seq: i64| json!({ "k": "a", "id": id, "seq": seq });
    let first = json_records(json!([record(1, 5), record(2, 4)]));
    execute_write_pipeline(first, &table, config).await.unwrap();
    let report = merge(&table, "", json!([record(3, 3)])).await.unwrap();
    assert_eq!((report.records_superseded, history(&table).await), (1, vec![1]));
    append_json(&table, json!([record(4, 1), record(5, 1)])).await.unwrap();
    assert_eq!(history(&table).await, [1, 4, 5]);
    merge(&table, "", json!([record(6, 5)])).await.unwrap();
    assert_eq!(history(&table).await, [6]);
}

#[tokio::test]
async fn a_new_key_neither_outdates_tickets_nor_is_undone_by_them() {
    let table = memory();
    load(&table, Append, &[11]).await.unwrap();
    let tickets = stage(&table, &by_day(Append), &[&[21]]).await.unwrap();
    merge_ids(&table, &[11]).await.unwrap();
    table.commit(&tickets, Default::default()).await.unwrap();
    execute_write_pipeline(rows(&[21]), &table, by_day(Merge)).await.unwrap();
    assert_eq!(history(&table).await, [11, 21]);
}

#[tokio::test]
async fn unsound_keys_are_refused() {
    let table = memory();
    let record = json!([{ "id": 1, "tags": ["a"], "none": null }]);
    append_json(&table, record.clone()).await.unwrap();
    for (key, says) in [
        ("", "needs a key"),
        ("idd", "did you mean"),
        ("tags", "several values"),
        ("id,none", "\"none\" has no value"),
    ] {
        assert_says(merge(&table, key, record.clone()).await, &[says]);
    }
    let mut config = keyed(Merge, "false", "id");
    config.drop = vec!["id".into()];
    let dropped = execute_write_pipeline(json_records(record.clone()), &table, config).await;
    assert_says(dropped, &["not stored"]);
    let share = table.stage(json_records(record), keyed(Append, "false", "id")).await;
    assert_says(share, &["each other's keys"]);
    assert_eq!(history(&table).await, [1]);
}

#[tokio::test]
async fn a_rejected_record_neither_wins_nor_replaces_a_row() {
    let (table, directory) = (memory(), tempfile::tempdir().unwrap());
    load(&table, Append, &[11]).await.unwrap();
    let mut config = keyed(Merge, "dtg", "id");
    config.rejects = Some(directory.path().join("rejects"));
    let records = json!([
        { "id": 12, "dtg": "2025-01-02" },
        { "id": 12 },
        { "id": 11 },
        { "dtg": "2025-01-02" },
    ]);
    let report = execute_write_pipeline(json_records(records), &table, config).await.unwrap();
    assert_eq!((report.records_rejected, history(&table).await), (3, vec![11, 12]));
}

#[tokio::test]
async fn keys_of_every_type_find_their_rows() {
    let decimals = Decimal128Array::from(vec![-5, 7]).with_precision_and_scale(9, 2).unwrap();
    let long = |end: &str| format!("{}{end}", "x".repeat(40));
    let keys: [ArrayRef; 4] = [
        Arc::new(decimals),
        Arc::new(Float64Array::from(vec![f64::NAN, 1.0])),
        Arc::new(StringArray::from(vec![long("b"), long("a")])),
        Arc::new(TimestampNanosecondArray::from(vec![1_001, 1_002])),
    ];
    for key in keys {
        let table = memory();
        for (key, ids) in [(key.clone(), vec![1, 2]), (key.slice(0, 1), vec![3])] {
            let input = Input::batches(vec![batch(vec![("k", key), ("id", int64(ids))])]);
            execute_write_pipeline(input, &table, keyed(Merge, "false", "k")).await.unwrap();
        }
        assert_eq!(history(&table).await, [2, 3], "{key:?}");
    }
}

#[tokio::test]
async fn a_key_may_be_nested_or_a_directory_or_newer_than_a_file() {
    let table = memory();
    let merge = async |key: &str, records| {
        let config = keyed(Merge, "region=region", key);
        execute_write_pipeline(json_records(records), &table, config).await.unwrap();
        history(&table).await
    };
    assert_eq!(merge("id", json!([{ "id": 1, "region": "a/b" }])).await, [1]);
    let user = |id: i64, region: &str| json!({ "id": id, "region": region, "user": { "n": 7 } });
    assert_eq!(merge("region,user.n", json!([user(2, "a/b"), user(3, "c")])).await, [1, 2, 3]);
    assert_eq!(merge("", json!([user(4, "c")])).await, [1, 2, 4]);
    assert_eq!(merge("region", json!([user(5, "a/b")])).await, [4, 5]);
}

#[tokio::test]
async fn keys_and_records_beyond_the_budget_spill() {
    const ROWS: i64 = 150_000;
    let (table, mut config) = (memory(), keyed(Merge, "false", "k"));
    config.files.memory = 16 << 20;
    let merge = async |ids: Vec<i64>| {
        let slice = |ids: &[i64]| {
            let keys = StringArray::from_iter_values(ids.iter().map(|id| (id % ROWS).to_string()));
            Ok(batch(vec![("k", Arc::new(keys)), ("id", int64(ids.to_vec()))]))
        };
        let (schema, batches) = (slice(&[]).unwrap().schema(), ids.chunks(9_000).map(slice));
        // Such a source can be read only once.
        let source =
            Source::batch_reader(RecordBatchIterator::new(Vec::from_iter(batches), schema));
        execute_write_pipeline(Input::sources(vec![source]), &table, config.clone()).await.unwrap()
    };
    assert_eq!(merge((0..ROWS + 1_000).collect()).await.records_superseded, 1_000);
    let report = merge((2 * ROWS..3 * ROWS).step_by(2).collect()).await;
    assert_eq!((report.records_inserted, report.records_updated), (0, ROWS as u64 / 2));
    let kept = (1_001..ROWS + 1_000).step_by(2);
    assert!(history(&table).await.into_iter().eq(kept.chain((2 * ROWS..3 * ROWS).step_by(2))));
}

#[tokio::test]
async fn files_are_read_only_if_their_facts_leave_doubt() {
    let table = memory();
    load(&table, Append, &[11, 21, 52, 62, 83, 103, 204]).await.unwrap();
    let (client, days_read) = watching_days(&table);
    let report = merge_ids(&client, &[11, 93, 305]).await.unwrap();
    assert_eq!((days_read(), report.files_removed.len()), (vec!["01".into(), "03".into()], 1));
    let report = delete(&client, "id BETWEEN 50 AND 70 OR day = 4 OR id IN (1, 2)").await.unwrap();
    assert_eq!((days_read(), report.records_deleted, report.files_written), (vec![], 3, vec![]));
    assert_eq!(history(&table).await, [11, 21, 83, 93, 103, 305]);
}

#[tokio::test]
async fn statistics_never_hide_a_row() {
    let long = |end: &str| Some(format!("{}{end}", "x".repeat(40)));
    let rows = batch(vec![
        ("id", int64(1..=3)),
        ("f", Arc::new(Float64Array::from(vec![Some(1.0), Some(f64::NAN), None]))),
        ("g", Arc::new(Float64Array::from(vec![Some(-0.0), Some(-0.0), None]))),
        ("long", Arc::new(StringArray::from(vec![long("a"), long("b"), long("c")]))),
        ("digits", Arc::new(StringArray::from(vec!["10", "200", "9"]))),
    ]);
    let second = format!("long = '{}'", long("b").unwrap());
    for (condition, left) in [
        ("f > 100", &[1, 3][..]),
        ("f <= 1", &[2, 3]),
        ("NOT f = 1", &[1, 3]),
        ("f IS NULL", &[1, 2]),
        ("g = 0", &[3]),
        (&second, &[1, 3]),
        ("digits > 100", &[1, 3]),
        ("digits < 50", &[2]),
        ("id <> NULL", &[1, 2, 3]),
    ] {
        let (table, input) = (memory(), Input::batches(vec![rows.clone()]));
        execute_write_pipeline(input, &table, partitioned(Append, "false")).await.unwrap();
        delete(&table, condition).await.unwrap();
        assert_eq!(history(&table).await, left, "{condition}");
    }
}

#[tokio::test]
async fn the_bounds_of_another_type_are_not_trusted() {
    let table = memory();
    append_json(&table, json!([{ "id": 1, "code": "x" }])).await.unwrap();
    let (mut file, foreign) =
        (Vec::new(), batch(vec![("id", int64(2..5)), ("code", int64(8..11))]));
    let mut writer = ArrowWriter::try_new(&mut file, foreign.schema(), None).unwrap();
    writer.write(&foreign).unwrap();
    writer.close().unwrap();
    table.storage().upload("all.parquet/other.parquet", file.into()).await.unwrap();
    delete(&table, "code = '9'").await.unwrap();
    assert_eq!(history(&table).await, [1, 2, 4]);
}

#[tokio::test]
async fn a_column_that_older_files_lack_is_null_there() {
    let table = memory();
    append_json(&table, json!([{ "id": 1 }, { "id": 2 }])).await.unwrap();
    append_json(&table, json!([{ "id": 3, "o": { "a": 1 } }, { "id": 4 }])).await.unwrap();
    assert_eq!(delete(&table, "o.a IS NULL").await.unwrap().records_deleted, 3);
    assert_eq!(history(&table).await, [3]);
}

#[tokio::test]
async fn a_delete_reaches_the_snapshot_and_every_version_of_a_feed() {
    let table = memory();
    load(&table, FullLoadAppend, &[11, 12, 22]).await.unwrap();
    delete(&table, "day = 2 AND id < 20").await.unwrap();
    assert_eq!(
        Contents::of(&table).await,
        Contents { history: vec![11, 22], snapshot: vec![11, 22] }
    );

    let root = memory();
    let feed = root.feed("orders").unwrap();
    load(&feed, Append, &[11, 12]).await.unwrap();
    let drifted = json_records(json!([{ "id": 21, "dtg": "2025-01-01", "note": "x" }]));
    execute_write_pipeline(drifted, &feed, by_day(Append)).await.unwrap();
    delete(&feed, "note = 'x' OR dt = '20250102'").await.unwrap();
    assert_eq!(history(&root).await, [11]);
}

#[tokio::test]
async fn a_condition_that_fails_deletes_nothing() {
    let table = memory();
    append_json(&table, json!([{ "id": 1, "v": "1" }, { "id": 2, "v": "x" }])).await.unwrap();
    assert_says(delete(&table, "v = 1").await, &["row 2 of all.parquet/", "try_cast"]);
    assert_says(delete(&table, "idd = 1").await, &["did you mean"]);
    assert_says(delete(&table, "id").await, &["BOOLEAN"]);
    assert_eq!(history(&table).await, [1, 2]);
}

#[tokio::test]
async fn a_merge_starts_again_only_for_new_files_with_its_keys() {
    for (rival, stages) in [(41, 1), (31, 2)] {
        let table = memory();
        load(&table, Append, &[11]).await.unwrap();
        let (client, calls) = recorded(&table);
        let merging = |client| async move { merge_ids(&client, &[31]).await };
        let stalled = Stalled::at(&client, Request::Create, merging).await;
        load(&table, Append, &[21, rival]).await.unwrap();
        stalled.finish().await.unwrap();

        let mut expected = vec![11, 21, 31, rival];
        expected.dedup();
        assert_eq!(history(&table).await, expected);
        let calls = calls.lock().unwrap();
        let staged = calls.iter().filter(|call| call.request == Request::Put);
        let staged = staged.filter(|call| call.path.contains("/staging/")).count();
        // The second try also rewrites the rival's file.
        assert_eq!(staged, 2 * stages - 1);
    }
}

#[tokio::test]
async fn concurrent_merges_and_deletes_leave_one_row_a_key() {
    let table = memory();
    let loads = Vec::from_iter((1..=6).map(|n| [101, 10 + n]));
    try_join_all(loads.iter().map(|ids| merge_ids(&table, ids))).await.unwrap();
    let deletes = ["id = 11", "id = 101", "id = 12"].map(|condition| delete(&table, condition));
    try_join_all(deletes).await.unwrap();
    assert_eq!(history(&table).await, [13, 14, 15, 16]);
}
