//! The long-lived writer: when it commits, what a bookmark guarantees, and open streams.

use std::io::Write;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use arrow_array::RecordBatch;
use lakeql_pipeline::LoadStrategy::{Append, FullLoad, Merge};
use lakeql_pipeline::read::Source;
use lakeql_pipeline::{
    Effect, Input, Limit, PipelineError, Table, TableFormat, Writer, WriterOptions,
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::store::{Request, Verdict, judged, recorded};
use crate::support::*;

#[derive(Serialize, Deserialize)]
struct Event {
    id: u64,
}

pub(crate) fn events(ids: Range<u64>) -> Input {
    Input::typed(ids.clone().map(|id| Event { id })).with_bookmark("next", ids.end)
}

async fn open_with(table: &Table, options: WriterOptions) -> Writer {
    Writer::open(table, partitioned(Append, "false"), options).await.unwrap()
}

async fn open(table: &Table) -> Writer {
    open_with(table, WriterOptions::default()).await
}

#[tokio::test]
async fn it_commits_by_age_without_another_call() {
    let (directory, seen) = (tempfile::tempdir().unwrap(), Arc::new(Mutex::new(Vec::new())));
    let (table, record) = (on_disk(&directory), seen.clone());
    let options = WriterOptions::commit_every(Duration::from_millis(20))
        .on_commit(move |commit| record.lock().unwrap().push(commit.bookmarks["next"].clone()));
    let mut writer = open_with(&table, options).await;
    for (commits, ids) in [(1, 0..2), (2, 2..3)] {
        writer.push(events(ids)).await.unwrap();
        eventually(async || seen.lock().unwrap().len() == commits).await;
    }
    assert_eq!(*seen.lock().unwrap(), ["2", "3"]);
    assert_eq!(history(&table).await, [0, 1, 2]);
}

#[tokio::test]
async fn it_commits_by_size_and_holds_a_fast_producer_back() {
    let (table, mut options) = (memory(), WriterOptions::default());
    options.max_bytes = Some(80);
    let mut writer = open_with(&table, options).await;
    for id in 0..100 {
        writer.push(events(id..id + 1)).await.unwrap();
        let committed = writer.bookmark("next").map_or(0, |next| next.parse().unwrap());
        assert!(id < committed + 30);
    }
    writer.close().await.unwrap();
    assert_eq!(history(&table).await, Vec::from_iter(0..100));
    assert_eq!(read(&table).await.len(), 10);
}

/// Its every push is a commit.
pub(crate) fn by_each_push() -> WriterOptions {
    let mut options = WriterOptions::default();
    options.max_bytes = Some(1);
    options
}

#[tokio::test]
async fn the_table_is_not_read_again_between_commits() {
    let (table, calls) = recorded(&memory());
    let mut writer = open(&table).await;
    for id in 0..2 {
        calls.lock().unwrap().clear();
        writer.push(events(id..id + 1)).await.unwrap();
        writer.commit().await.unwrap();
    }
    let calls = calls.lock().unwrap();
    let reads = calls.iter().filter(|call| matches!(call.request, Request::Get | Request::List));
    assert_eq!(reads.filter(|call| !call.path.ends_with("catalog.json")).count(), 0, "{calls:?}");
}

#[tokio::test]
async fn records_of_every_kind_share_a_commit_in_their_order() {
    let (table, batch) = (memory(), RecordBatch::try_from_iter([("id", int64([2]))]).unwrap());
    let mut writer = open(&table).await;
    writer.push(Input::records([json!({ "id": 3, "late": "x" })])).await.unwrap();
    writer.push(Input::batches(vec![batch])).await.unwrap();
    writer.push(events(1..2)).await.unwrap();
    assert_eq!(writer.close().await.unwrap().schema.len(), 2);
    let files = Vec::from_iter(read(&table).await.into_values());
    assert_eq!(integers(&files[0], "id"), [3, 2, 1]);
}

#[tokio::test]
async fn a_refused_push_leaves_nothing_behind() {
    let table = memory();
    let mut writer = open(&table).await;
    writer.push(events(0..1)).await.unwrap();
    let too_large = Input::typed([Event { id: 7 }, Event { id: u64::MAX }]);
    assert_says(writer.push(too_large.with_bookmark("next", 9)).await, &["row 2", "\"id\""]);
    assert_says(writer.push(Input::records([json!({ "id": 8 }), json!(1)])).await, &["struct"]);
    assert_says(writer.push(Input::locations(["-"])).await, &["follow"]);
    writer.commit().await.unwrap();
    assert_eq!((history(&table).await, writer.bookmark("next")), (vec![0], Some("1".into())));
}

#[tokio::test]
async fn a_bookmark_moves_without_records() {
    let table = memory();
    let mut writer = open(&table).await;
    assert_eq!(writer.commit().await.unwrap().records_written, 0);
    for ids in [5..5, 5..6, 9..9] {
        writer.push(events(ids.clone())).await.unwrap();
        writer.commit().await.unwrap();
        assert_eq!(open(&table).await.bookmark("next"), Some(ids.end.to_string()));
    }
    assert_eq!(history(&table).await, [5]);
}

#[tokio::test]
async fn a_bookmark_before_a_delta_table_has_a_record_is_not_taken_for_stored() {
    let (table, mut config) = (memory(), partitioned(Append, "false"));
    config.table_format = Some(TableFormat::Delta);
    let mut writer = Writer::open(&table, config, WriterOptions::default()).await.unwrap();
    for (ids, stored) in [(5..5, None), (5..6, Some("6".to_owned()))] {
        writer.push(events(ids)).await.unwrap();
        writer.commit().await.unwrap();
        assert_eq!(writer.bookmark("next"), stored);
    }
}

#[tokio::test]
async fn a_second_reader_of_the_same_source_cannot_double_it() {
    let table = memory();
    let (mut old, mut new) = (open(&table).await, open(&table).await);
    new.push(events(0..3)).await.unwrap();
    new.close().await.unwrap();
    old.push(events(0..2)).await.unwrap();
    assert_says(old.commit().await, &["moved the bookmark \"next\""]);
    assert!(matches!(old.push(events(2..3)).await, Err(PipelineError::WriterEnded)));
    assert_eq!(history(&table).await, [0, 1, 2]);
}

#[tokio::test]
async fn other_loads_may_come_between_its_commits() {
    let table = memory();
    let mut writer = open(&table).await;
    for id in [0, 2] {
        writer.push(events(id..id + 1)).await.unwrap();
        writer.commit().await.unwrap();
        append_json(&table, json!([{ "id": id + 1, format!("c{id}"): true }])).await.unwrap();
    }
    assert_eq!(history(&table).await, [0, 1, 2, 3]);
}

#[tokio::test]
async fn a_death_at_any_request_is_resumed_with_exact_rows() {
    let ingest = async |table: &Table| {
        let mut writer = Writer::open(table, partitioned(Append, "false"), by_each_push()).await?;
        for id in writer.bookmark("next").map_or(0, |next| next.parse().unwrap())..3 {
            writer.push(events(id..id + 1)).await?;
        }
        writer.close().await
    };
    tokio::time::pause();
    for requests in 0.. {
        let (table, mut left) = (memory(), 0..requests);
        let dying = judged(&table, move |_| left.next().map_or(Verdict::Fail, |_| Verdict::Pass));
        let has_survived = ingest(&dying).await.is_ok();
        ingest(&table).await.unwrap();
        assert_eq!(history(&table).await, [0, 1, 2], "after {requests} requests");
        if has_survived {
            return;
        }
    }
}

#[tokio::test]
async fn settings_for_one_load_are_refused() {
    for (config, word) in
        [(by_day(FullLoad), "replaces"), (with_id(by_day(Append), "a"), "load id")]
    {
        assert_says(Writer::open(&memory(), config, WriterOptions::default()).await, &[word]);
    }
}

/// Sends each part once the commit before it is done, and then stops the writer or ends the stream.
async fn follow(
    table: &Table,
    config: lakeql_pipeline::WriteConfig,
    parts: &[&str],
    stops: bool,
) -> Result<u64, PipelineError> {
    let ((pipe, mut producer), (done, mut commits)) =
        (std::io::pipe().unwrap(), tokio::sync::mpsc::unbounded_channel());
    let options =
        WriterOptions::commit_every(Duration::from_millis(5)).on_commit(move |_| _ = done.send(()));
    let produce = async move {
        for part in parts {
            producer.write_all(part.as_bytes()).unwrap();
            commits.recv().await;
        }
        if !stops {
            drop(producer);
            std::future::pending::<()>().await;
        }
    };
    let input = Input::sources(vec![Source::stream("pipe", pipe)]).with_bookmark("end", true);
    Writer::open(table, config, options).await?.follow(input, produce).await
}

#[tokio::test]
async fn a_stop_leaves_out_the_unfinished_record_and_the_bookmark() {
    for stops in [true, false] {
        let (table, parts) = (memory(), ["id\n1\n2", "0\n3"]);
        follow(&table, partitioned(Append, "false"), &parts, stops).await.unwrap();
        assert_eq!(history(&table).await, if stops { vec![1, 20] } else { vec![1, 3, 20] });
        assert_eq!(open(&table).await.bookmark("end").is_none(), stops);
    }
}

#[tokio::test]
async fn a_late_fault_names_its_line_and_says_what_is_committed() {
    let (table, parts) = (memory(), ["{\"id\":1}\n", "{\"id\":2}\n", "{\"id\":\"x\"}\n"]);
    let result = follow(&table, partitioned(Append, "false"), &parts, false).await;
    assert_eq!(result.as_ref().unwrap_err().effect(), Effect::Committed);
    assert_says(result, &["after 2 earlier", "pipe, line 3"]);
}

#[tokio::test]
async fn rejects_are_counted_over_the_whole_stream() {
    let (table, directory) = (memory(), tempfile::tempdir().unwrap());
    let mut config = partitioned(Append, "false");
    config.rejects = Some(directory.path().join("rejects"));
    config.max_rejects = Some(Limit::Count(1));
    let parts = ["id\n1\n", "x\n", "2\n", "y\n"];
    assert_says(follow(&table, config, &parts, false).await, &["after 2 earlier", "line 5"]);
    let rejects = std::fs::read_to_string(directory.path().join("rejects")).unwrap();
    assert_eq!((history(&table).await, rejects.lines().count()), (vec![1, 2], 2));
}

async fn commits_in_turn(table: &Table, format: TableFormat) {
    for ids in [0..2, 2..4] {
        let mut config = partitioned(Append, "false");
        config.table_format = Some(format);
        let mut writer = Writer::open(table, config, WriterOptions::default()).await.unwrap();
        assert_eq!(writer.bookmark("next").unwrap_or("0".into()), ids.start.to_string());
        for id in ids {
            writer.push(events(id..id + 1)).await.unwrap();
            writer.commit().await.unwrap();
        }
    }
    let files = table.files_with_facts(&Default::default()).await.unwrap();
    assert_eq!(Vec::from_iter(files.into_iter().map(|file| file.facts.unwrap().rows)), [1; 4]);
}

#[tokio::test]
async fn it_writes_every_table_format() {
    for format in [TableFormat::Hive, TableFormat::Bare, TableFormat::Delta] {
        commits_in_turn(&memory(), format).await;
    }
}

#[tokio::test]
#[ignore = "needs MinIO: run `cargo xtask e2e`"]
async fn it_writes_to_s3() {
    for format in [TableFormat::Hive, TableFormat::Delta] {
        commits_in_turn(&on_minio().await, format).await;
    }
}

#[tokio::test]
async fn it_merges_by_key() {
    let (table, mut config) = (memory(), partitioned(Merge, "false"));
    config.key = vec!["id".into()];
    let mut writer = Writer::open(&table, config, by_each_push()).await.unwrap();
    for (first, second) in [(0..2, 1..3), (2..4, 3..5)] {
        writer.push(events(first)).await.unwrap();
        writer.push(events(second)).await.unwrap();
        writer.commit().await.unwrap();
        append_json(&table, json!([{ "id": 9 }])).await.unwrap();
    }
    assert_eq!(history(&table).await, [0, 1, 2, 3, 4, 9, 9]);
}
