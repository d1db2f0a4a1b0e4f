//! A writer stages each load while the previous one is under way. No one can tell from the table.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use lakeql_pipeline::LoadStrategy::{Append, Merge};
use lakeql_pipeline::{
    Compression, DerivedColumn, Effect, Input, Table, TableFormat, WriteConfig, Writer,
};
use lakeql_table::Recovery;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::metastore::ForgetfulMetastore;
use crate::store::{Request, Verdict, gated_out_of_turn};
use crate::support::*;
use crate::writer::{by_each_push, events};

#[tokio::test]
async fn a_load_is_staged_while_the_last_is_published_and_commits_only_after_that() {
    for publishing in [Verdict::Pass, Verdict::Fail] {
        let (table, (release, released)) = (memory(), tokio::sync::watch::channel(true));
        let client = gated_out_of_turn(&table, move |call| {
            let mut released = released.clone();
            Box::pin(async move {
                if call.request != Request::CopyStarts || released.has_changed().is_ok_and(|is| !is)
                {
                    return Verdict::Pass;
                }
                released.wait_for(|&is_released| is_released).await.unwrap();
                publishing
            })
        });
        let open = async |table| {
            Writer::open(table, partitioned(Append, "false"), by_each_push()).await.unwrap()
        };
        let mut writer = open(&client).await;
        writer.push(events(0..1)).await.unwrap();
        writer.commit().await.unwrap();

        release.send_replace(false);
        writer.push(events(1..2)).await.unwrap();
        writer.push(events(2..3)).await.unwrap();
        eventually(async || staged_paths(&table).await.len() == 2).await;
        tokio::time::sleep(Duration::from_millis(50)).await;
        let entries = table.storage().list("_lakeql/log").await.unwrap().len();
        assert_eq!((entries, writer.bookmark("next")), (2, Some("1".into())));

        release.send_replace(true);
        let closed = writer.close().await.map(drop).map_err(|error| error.effect());
        let expected = match publishing {
            Verdict::Pass => (Ok(()), Some("3".into()), vec![0, 1, 2]),
            _ => (Err(Effect::Committed), Some("2".into()), vec![0, 1]),
        };
        assert_eq!((closed, open(&table).await.bookmark("next"), history(&table).await), expected);
        assert_eq!(staged_paths(&table).await, [""; 0]);
    }
}

#[tokio::test]
async fn a_failed_load_takes_the_next_one_s_files_with_it() {
    for format in [TableFormat::Hive, TableFormat::Delta] {
        let (table, mut config) = (memory(), partitioned(Append, "false"));
        config.table_format = Some(format);
        let mut writer = Writer::open(&table, config, by_each_push()).await.unwrap();
        writer.push(events(0..1)).await.unwrap();
        writer.commit().await.unwrap();
        let before = paths(&table).await;
        writer.push(json_records(json!([{ "id": "x" }]))).await.unwrap();
        _ = writer.push(events(2..3)).await;
        assert!(writer.close().await.is_err());
        assert_eq!(paths(&table).await, before);
    }
}

#[tokio::test]
async fn files_that_a_recovery_has_removed_meanwhile_are_staged_again() {
    for format in [TableFormat::Hive, TableFormat::Delta] {
        let (table, (release, released)) = (memory(), tokio::sync::watch::channel(true));
        let client = gated_out_of_turn(&table, move |call| {
            let mut released = released.clone();
            Box::pin(async move {
                if call.path.contains("log/") {
                    released.wait_for(|&is_released| is_released).await.unwrap();
                }
                Verdict::Pass
            })
        });
        let mut config = partitioned(Append, "false");
        config.table_format = Some(format);
        let mut writer = Writer::open(&client, config, by_each_push()).await.unwrap();
        writer.push(events(0..1)).await.unwrap();
        writer.commit().await.unwrap();

        // A load without files is held back, so the recovery finds only those of the next.
        release.send_replace(false);
        let before = paths(&table).await.len();
        let stalled = Input::records(Vec::<Value>::new()).with_bookmark("other", 1);
        writer.push(stalled).await.unwrap();
        let _ = tokio::time::timeout(Duration::from_millis(20), writer.commit()).await;
        writer.push(events(1..2)).await.unwrap();
        eventually(async || paths(&table).await.len() > before).await;
        tokio::time::sleep(Duration::from_millis(20)).await;
        let Recovery { attempts_removed, files_removed, .. } = recover(&table).await;
        assert!(attempts_removed + files_removed > 0);

        release.send_replace(true);
        writer.close().await.unwrap();
        assert_eq!(history(&table).await, [0, 1]);
    }
}

#[tokio::test]
async fn a_recovery_is_not_taken_for_a_load_that_committed_nothing() {
    let (directory, mut config) = (tempfile::tempdir().unwrap(), partitioned(Append, "false"));
    let (table, metastore) = (on_disk(&directory), Arc::<ForgetfulMetastore>::default());
    (config.catalog, config.filter) = (Some(metastore.catalog()), "id >= 0".parse().ok());
    let mut writer = Writer::open(&table, config, by_each_push()).await.unwrap();
    writer.push(events(0..1)).await.unwrap();
    writer.commit().await.unwrap();

    // The filtered load's second try reads the state that the recovery has left.
    let outage = metastore.start_outage();
    writer.push(json_records(json!([{ "id": -1 }]))).await.unwrap();
    writer.push(events(1..2)).await.unwrap();
    eventually(async || staged_paths(&table).await.len() == 1).await;
    tokio::time::sleep(Duration::from_millis(20)).await;
    assert_eq!(recover(&table).await.attempts_removed, 1);

    drop(outage);
    writer.close().await.unwrap();
    assert_eq!(history(&table).await, [0, 1]);
}

#[tokio::test]
async fn a_few_records_may_make_more_bytes_than_can_wait_in_memory() {
    let (directory, mut config) = (tempfile::tempdir().unwrap(), by_day(Append));
    let expression = "repeat('x', 1000000)".parse().unwrap();
    config.added_columns = vec![DerivedColumn { name: "long".into(), expression }];
    config.files.compression = Some(Compression::None);
    let (release, released) = mpsc::channel::<()>();
    let released = std::sync::Mutex::new(released);
    // The first commit does not end before the second has been staged.
    let options = by_each_push().on_commit(move |_| _ = released.lock().unwrap().recv());
    let table = on_disk(&directory);
    let mut writer = Writer::open(&table, config, options).await.unwrap();
    writer.push(rows(&[1]).with_bookmark("next", 2)).await.unwrap();
    eventually(async || writer.bookmark("next").is_some()).await;
    writer.push(rows(&[2, 3, 4, 5, 6, 7, 8, 9])).await.unwrap();
    eventually(async || staged_paths(&table).await.len() == 8).await;
    drop(release);
    writer.close().await.unwrap();
    let files = table.files_with_facts(&Default::default()).await.unwrap();
    assert_eq!(Vec::from_iter(files.into_iter().map(|file| file.facts.unwrap().rows)), [1; 9]);
    assert_eq!(staged_paths(&table).await, [""; 0]);
}

#[tokio::test]
async fn load_times_and_file_names_keep_the_order_of_the_records() {
    let (directory, mut config) = (tempfile::tempdir().unwrap(), partitioned(Append, "false"));
    let expression = "unix_micros(now())".parse().unwrap();
    config.added_columns = vec![DerivedColumn { name: "loaded".into(), expression }];
    let table = on_disk(&directory);
    let mut writer = Writer::open(&table, config, by_each_push()).await.unwrap();
    for id in 0..60 {
        let record = json!({ "id": id, format!("c{}", id / 7): true });
        writer.push(Input::records([record])).await.unwrap();
    }
    writer.close().await.unwrap();
    let files = read(&table).await;
    let column = |name| Vec::from_iter(files.values().flat_map(|file| integers(file, name)));
    assert_eq!(column("id"), Vec::from_iter(0..60));
    assert!(column("loaded").is_sorted());
}

/// Each row with its file's columns, and whether every load has fitted the table.
async fn ingest(
    table: &Table,
    config: WriteConfig,
    records: &[Value],
    waits: bool,
) -> (Vec<String>, bool) {
    let mut writer = Writer::open(table, config, by_each_push()).await.unwrap();
    let ingest = async {
        for record in records {
            writer.push(Input::records([record.clone()])).await?;
            if waits {
                writer.commit().await?;
            }
        }
        writer.close().await
    };
    let has_fitted = ingest.await.is_ok();
    let mut rows = Vec::new();
    for file in read(table).await.values() {
        rows.extend((0..file.num_rows()).map(|row| format!("{:?}", file.slice(row, 1))));
    }
    rows.sort();
    (rows, has_fitted)
}

fn record() -> impl Strategy<Value = Value> {
    let name = prop::sample::select(vec!["a", "A", "b", "c d", "c_d", "e"]);
    let values = [json!(1), json!(2), json!(1.5), json!("7"), json!("2025-01-02"), json!(null)];
    let extra = prop::option::weighted(0.4, (name, prop::sample::select(values.to_vec())));
    (0..6, extra).prop_map(|(id, extra)| match extra {
        Some((name, value)) => json!({ "id": id, name: value }),
        None => json!({ "id": id }),
    })
}

proptest! {
    #![proptest_config(proptest_config(48))]

    #[test]
    fn overlapping_loads_write_what_loads_in_turn_do(
        records in prop::collection::vec(record(), 1..16),
        format in prop::sample::select(vec![TableFormat::Hive, TableFormat::Delta]),
        (is_on_disk, widen) in any::<(bool, bool)>(),
        merges in prop::bool::weighted(0.25),
    ) {
        let mut config = partitioned(if merges { Merge } else { Append }, "false");
        (config.table_format, config.widen) = (Some(format), widen);
        config.key.extend(merges.then(|| "id".to_owned()));
        let [in_turn, overlapping] = [true, false].map(|waits| {
            let directory = tempfile::tempdir().unwrap();
            let table = if is_on_disk { on_disk(&directory) } else { memory() };
            block_on(ingest(&table, config.clone(), &records, waits))
        });
        prop_assert_eq!(overlapping, in_turn);
    }
}
