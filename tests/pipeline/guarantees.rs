//! The six guarantees, and stopping a load.

use std::sync::Arc;
use std::time::Duration;

use arrow_array::RecordBatch;
use futures::future::try_join_all;
use lakeql_pipeline::LoadStrategy::{self, Append, FullLoad, FullLoadAppend, OverwritePartitions};
use lakeql_pipeline::read::Source;
use lakeql_pipeline::{Effect, Input, PipelineError, Table, execute_write_pipeline};

use crate::store::{Request, Stalled, killed_at, recorded};
use crate::support::*;

#[tokio::test]
async fn a_load_that_fails_before_its_commit_changes_nothing() {
    let table = memory();
    load(&table, FullLoadAppend, &[11]).await.unwrap();
    let before = paths(&table).await;
    let cut = Source::bytes("cut.ndjson", "{\"id\":21,\"dtg\":\"2025-01-01\"}\n{\"id\":");
    for input in [Input::sources(vec![cut]), rows(&[]), rows(&[21, 20])] {
        let error =
            execute_write_pipeline(input, &table, by_day(FullLoadAppend)).await.unwrap_err();
        assert_eq!((error.effect(), &paths(&table).await), (Effect::Unchanged, &before), "{error}");
    }
}

#[tokio::test]
async fn a_load_killed_after_its_commit_is_finished_by_recover_or_the_next_load() {
    let table = memory();
    let killed = killed_at(&table, Request::CopyLands);
    assert!(matches!(
        load(&killed, Append, &[11, 12]).await,
        Err(PipelineError::PublishPending(_))
    ));
    assert!(table.describe().await.unwrap().has_unfinished_load);

    let recovered = copy(&**table.storage(), memory()).await;
    assert_eq!(recover(&recovered).await.loads_finished, 1);
    assert_eq!(history(&recovered).await, [11, 12]);
    load(&table, Append, &[21]).await.unwrap();
    assert_eq!(history(&table).await, [11, 12, 21]);
}

#[tokio::test]
async fn only_its_own_old_files_are_deleted_and_only_after_the_new_ones_are_there() {
    let table = memory();
    let old = load(&table, FullLoadAppend, &[11]).await.unwrap().files_written;
    let bystanders = [
        "NOTES.txt",
        "latest.parquet/_SUCCESS",
        "latest.parquet/README",
        "latest.parquet2/a.parquet",
    ];
    for path in bystanders {
        table.storage().upload(path, "kept".into()).await.unwrap();
    }
    let (client, calls) = recorded(&table);
    let report = load(&client, FullLoad, &[21]).await.unwrap();

    assert_eq!(report.files_removed, old[1..]);
    let changes: Vec<_> = calls
        .lock()
        .unwrap()
        .iter()
        .map(|call| (call.request, call.path.clone()))
        .filter(|(request, path)| *request != Request::List && !path.starts_with('_'))
        .collect();
    assert_eq!(
        changes,
        [(Request::CopyLands, report.files_written[0].clone()), (Request::Delete, old[1].clone())]
    );
}

#[tokio::test]
async fn a_repeated_load_id_writes_nothing() {
    let table = memory();
    let ids = ["", "run/1", "RUN/1", "../\0\n", &"é".repeat(5000)];
    for is_repeat in [false, true] {
        for load_id in ids {
            let report =
                execute_write_pipeline(rows(&[11]), &table, with_id(by_day(Append), load_id))
                    .await
                    .unwrap();
            assert_eq!(
                (report.already_loaded, report.files_written.is_empty()),
                (is_repeat, is_repeat)
            );
        }
    }
    assert_eq!(history(&table).await, [11; 5]);
}

/// Runs eight loads of the same days at once. Returns their ids.
async fn load_together(table: &Table, strategy: LoadStrategy) -> Vec<Vec<i64>> {
    let loads: Vec<Vec<_>> =
        (1..=8).map(|tens| (1..=4).map(|day| 10 * tens + day).collect()).collect();
    try_join_all(loads.iter().map(|ids| load(table, strategy, ids))).await.unwrap();
    loads
}

#[tokio::test(flavor = "multi_thread")]
async fn concurrent_appends_all_land_and_one_replacement_wins_whole() {
    check_concurrent_loads(memory()).await;
    check_concurrent_loads(on_disk(&tempfile::tempdir().unwrap())).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs MinIO: run `cargo xtask e2e`"]
async fn concurrent_loads_on_minio() {
    check_concurrent_loads(on_minio().await).await;
}

async fn check_concurrent_loads(table: Table) {
    assert_eq!(load_together(&table, Append).await.concat(), history(&table).await);
    assert!(load_together(&table, OverwritePartitions).await.contains(&history(&table).await));
}

#[tokio::test]
async fn an_append_makes_the_same_few_requests_however_many_loads_came_before() {
    let table = memory();
    let requests = async |config| {
        let (client, calls) = recorded(&table);
        execute_write_pipeline(rows(&[11]), &client, config).await.unwrap();
        let mut calls = calls.lock().unwrap().clone();
        calls.retain(|call| !call.path.starts_with("_delta_log"));
        assert!(
            calls
                .iter()
                .all(|call| call.request != Request::List || call.path.contains("/staging/"))
        );
        calls.retain(|call| call.request != Request::CopyStarts);
        calls.len()
    };
    load(&table, Append, &[11]).await.unwrap();
    let early = requests(by_day(Append)).await;
    // Every eighth commit also writes a checkpoint, and those that are counted do not.
    for number in 0..202 {
        let config = with_id(by_day(Append), &number.to_string());
        execute_write_pipeline(rows(&[2 + number % 8]), &table, config).await.unwrap();
    }
    assert_eq!((early, requests(by_day(Append)).await), (12, 12));
    assert_eq!(requests(with_id(by_day(Append), "last")).await, 14);
}

#[tokio::test]
async fn a_dropped_future_leaves_nothing() {
    let table = memory();
    let stalled = Stalled::at(&table, Request::Put, |client| async move {
        load(&client, Append, &[11, 12]).await
    })
    .await;
    // The load's own task holds a client of the store until it has cleaned up.
    stalled.drop_future().await;
    eventually(async || Arc::strong_count(table.storage()) == 1).await;
    assert_eq!(paths(&table).await, [""; 0]);
}

#[tokio::test]
async fn a_future_dropped_after_the_commit_still_publishes() {
    let table = memory();
    let stalled = Stalled::at(&table, Request::CopyLands, |client| async move {
        load(&client, Append, &[11, 12]).await
    })
    .await;
    stalled.drop_future().await;
    eventually(async || history(&table).await == [11, 12]).await;
}

#[tokio::test]
async fn cancelling_stops_a_load_until_it_has_committed() {
    for (request, expected) in [(Request::Put, &[][..]), (Request::CopyLands, &[11, 12])] {
        let (table, config) = (memory(), by_day(Append));
        let control = config.control.clone();
        let work =
            |client| async move { execute_write_pipeline(rows(&[11, 12]), &client, config).await };
        let stalled = Stalled::at(&table, request, work).await;
        control.cancel();
        assert_eq!(
            matches!(stalled.finish().await, Err(PipelineError::Cancelled)),
            expected.is_empty()
        );
        assert_eq!(
            (history(&table).await, staged_paths(&table).await),
            (expected.to_vec(), vec![])
        );
    }
}

#[tokio::test]
async fn a_dry_run_reports_and_creates_nothing() {
    let directory = tempfile::tempdir().unwrap();
    let (table, mut config) = (on_disk(&directory), by_day(OverwritePartitions));
    config.dry_run = true;
    let report = execute_write_pipeline(rows(&[11, 12]), &table, config.clone()).await.unwrap();
    assert_eq!((report.dry_run, report.files_written.len(), report.schema.len()), (true, 2, 2));
    assert!(!directory.path().join("table").exists());

    let old = load(&table, Append, &[11, 12]).await.unwrap().files_written;
    let before = paths(&table).await;
    let report = execute_write_pipeline(rows(&[21]), &table, config).await.unwrap();
    assert_eq!((report.files_removed, paths(&table).await), (old[..1].to_vec(), before));
}

#[tokio::test]
async fn an_empty_load_changes_nothing_unless_it_is_allowed_to() {
    let table = memory();
    load(&table, FullLoadAppend, &[11]).await.unwrap();
    let before = paths(&table).await;
    assert_eq!(load(&table, Append, &[]).await.unwrap().records_written, 0);
    assert_says(load(&table, OverwritePartitions, &[]).await, &["allow_empty"]);
    assert_eq!(paths(&table).await, before);

    let mut config = by_day(FullLoad);
    config.allow_empty = true;
    execute_write_pipeline(rows(&[]), &table, config).await.unwrap();
    assert_eq!(Contents::of(&table).await, Contents { history: vec![11], snapshot: vec![] });
}

#[tokio::test]
async fn recover_removes_an_attempt_that_left_only_a_half_written_file() {
    let directory = tempfile::tempdir().unwrap();
    let attempt =
        directory.path().join("table/_lakeql/staging/01900000-0000-7000-8000-000000000000");
    std::fs::create_dir_all(&attempt).unwrap();
    std::fs::write(attempt.join(".lakeql-a1b2c3.tmp"), "PAR1").unwrap();
    assert_eq!(recover(&on_disk(&directory)).await.attempts_removed, 1);
    assert!(!attempt.exists());
}

#[tokio::test(start_paused = true)]
async fn a_load_that_waits_for_input_shows_that_it_is_alive_and_can_be_cancelled() {
    let (table, mut config) = (memory(), partitioned(Append, "false"));
    config.files.file_size = Some(64 << 10);
    let batch = RecordBatch::try_from_iter([("id", int64(0..100_000))]).unwrap();
    let (schema, (upstream, silence)) = (batch.schema(), futures::channel::mpsc::unbounded());
    (0..10).for_each(|_| upstream.unbounded_send(Ok(batch.clone())).unwrap());
    let control = config.control.clone();
    let watch = async {
        // The paused clock races ahead of the load's threads, so no timeout can be set on it.
        while !staged_paths(&table).await.iter().any(|path| path.ends_with("/alive")) {
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        assert_eq!(table.recover(Duration::from_secs(60)).await.unwrap().attempts_kept, 1);
        control.cancel();
    };
    let (result, ()) = tokio::join!(
        execute_write_pipeline(Input::batch_stream(schema, silence), &table, config),
        watch
    );
    assert!(matches!(result, Err(PipelineError::Cancelled)));
    assert_eq!(paths(&table).await, [""; 0]);
}

#[test]
fn a_load_that_outlives_its_runtime_removes_its_staging() {
    let directory = tempfile::tempdir().unwrap();
    let (table, mut config) = (on_disk(&directory), partitioned(Append, "false"));
    config.files.file_size = Some(64 << 10);
    let batch = RecordBatch::try_from_iter([("id", int64(0..100_000))]).unwrap();
    let (upstream, batches) = futures::channel::mpsc::unbounded();
    let input = Input::batch_stream(batch.schema(), batches);
    (0..10).for_each(|_| upstream.unbounded_send(Ok(batch.clone())).unwrap());
    block_on(async {
        tokio::select! {
            result = execute_write_pipeline(input, &table, config) => panic!("{result:?}"),
            () = eventually(async || !staged_paths(&table).await.is_empty()) => {}
        }
    });
    drop(upstream);
    let staging = directory.path().join("table/_lakeql/staging");
    block_on(eventually(async || staging.read_dir().unwrap().count() == 0));
}
