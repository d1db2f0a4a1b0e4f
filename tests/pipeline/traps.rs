//! The ways in which a redo log without a lock goes wrong.

use std::time::Duration;

use lakeql_pipeline::LoadStrategy::{Append, FullLoad, FullLoadAppend, OverwritePartitions};
use lakeql_pipeline::{
    CommitOptions, CompactOptions, DeleteOptions, Effect, Table, WriteConfig,
    execute_write_pipeline,
};
use serde_json::{Value, json};

use crate::store::{Request, Stalled, Verdict, judged, killed_at};
use crate::support::*;

async fn stalled_load(
    table: &Table,
    at: Request,
    config: WriteConfig,
    ids: &[i64],
) -> Stalled<Loaded> {
    let input = rows(ids);
    Stalled::at(
        table,
        at,
        |client| async move { execute_write_pipeline(input, &client, config).await },
    )
    .await
}

/// `late` is about to commit when `early` overtakes it.
async fn race(late: Value, early: Value) -> (Table, Loaded) {
    let table = memory();
    let stalled =
        Stalled::at(
            &table,
            Request::Create,
            |client| async move { append_json(&client, late).await },
        )
        .await;
    append_json(&table, early).await.unwrap();
    let result = stalled.finish().await;
    assert_eq!(staged_paths(&table).await, [""; 0]);
    (table, result)
}

async fn stalled_compaction(table: &Table) -> Stalled<Loaded> {
    for ids in [[11], [21]] {
        load(table, Append, &ids).await.unwrap();
    }
    Stalled::at(table, Request::Create, |client| async move {
        client.compact(CompactOptions::default()).await
    })
    .await
}

#[tokio::test]
async fn the_load_id_is_checked_again_after_a_clash() {
    let (table, config) = (memory(), with_id(by_day(Append), "once"));
    let stalled = stalled_load(&table, Request::Create, config.clone(), &[11]).await;
    let rival = killed_at(&table, Request::CopyStarts);
    execute_write_pipeline(rows(&[11]), &rival, config).await.unwrap_err();
    assert!(stalled.finish().await.unwrap().already_loaded);
    assert_eq!((history(&table).await, staged_paths(&table).await), (vec![11], vec![]));
}

#[tokio::test]
async fn after_a_clash_new_columns_merge() {
    let (_, result) = race(json!([{ "id": 1, "a": 1 }]), json!([{ "id": 2, "b": 1 }])).await;
    assert!(result.unwrap().schema.iter().map(|column| &column.name).eq(["id", "b", "a"]));
}

#[tokio::test]
async fn after_a_clash_other_types_and_names_are_encoded_again() {
    let late = json!([{ "v": 1, "Cost $": 1 }]);
    let (table, result) = race(late, json!([{ "v": 1.5, "Cost €": 2 }])).await;
    assert_eq!(result.unwrap().schema.len(), 3);
    assert!(read(&table).await.values().all(|file| file["v"].data_type().is_floating()));
}

#[tokio::test]
async fn after_a_clash_values_that_no_longer_fit_are_refused() {
    let (table, result) = race(json!([{ "id": 1.5 }]), json!([{ "id": 2 }])).await;
    assert_says(result, &["id", "1.5"]);
    assert_eq!(history(&table).await, [2]);
}

#[tokio::test]
async fn after_a_clash_another_partitioning_is_refused() {
    let table = memory();
    let stalled = stalled_load(&table, Request::Create, partitioned(Append, "false"), &[11]).await;
    load(&table, Append, &[21]).await.unwrap();
    assert_says(stalled.finish().await, &["partitioning"]);
    assert_eq!(history(&table).await, [21]);
}

#[tokio::test]
async fn after_a_clash_the_feed_version_is_chosen_again() {
    let root = memory();
    let add = |root: Table, column: &'static str| async move {
        let records = json_records(json!([{ "dtg": "2025-01-01", column: 1 }]));
        execute_write_pipeline(records, &root.feed("orders")?, by_day(Append)).await
    };
    let stalled = Stalled::at(&root, Request::Create, |client| add(client, "a")).await;
    assert_eq!(add(root.clone(), "b").await.unwrap().feed_version, Some(1));
    assert!(stalled.finish().await.unwrap().files_written[0].starts_with("parquet/orders_v2/"));
}

#[tokio::test]
async fn an_aborted_attempt_cannot_commit() {
    let table = memory();
    let stalled = stalled_load(&table, Request::Create, by_day(Append), &[11]).await;
    assert_eq!(table.recover(Duration::from_secs(3600)).await.unwrap().attempts_kept, 1);
    assert_eq!(recover(&table).await.attempts_removed, 1);
    assert_eq!(stalled.finish().await.unwrap_err().effect(), Effect::Unchanged);
    load(&table, Append, &[21]).await.unwrap();
    assert_eq!(history(&table).await, [21]);
}

#[tokio::test]
async fn a_ticket_commits_only_once() {
    let table = memory();
    let tickets = stage(&table, &by_day(Append), &[&[11], &[21], &[31]]).await.unwrap();
    let twice =
        [&tickets[0], &tickets[1], &tickets[0]].map(|ticket| ticket.to_string().parse().unwrap());
    let replayed = tickets[1..].to_vec();
    let replay =
        |client: Table| async move { client.commit(&replayed, CommitOptions::default()).await };
    let stalled = Stalled::at(&table, Request::Create, replay).await;

    table.commit(&twice, CommitOptions::default()).await.unwrap();
    assert_says(stalled.finish().await, &["gone"]);
    // What a failed clean-up leaves is removed later, by an entry of its own.
    let attempt: Value = tickets[0].to_string().parse().unwrap();
    let leftover = format!("_lakeql/staging/{}/alive", attempt["attempt"].as_str().unwrap());
    table.storage().upload(&leftover, Default::default()).await.unwrap();
    assert_eq!(table.recover(Duration::ZERO).await.unwrap().attempts_removed, 2);
    let again = table.commit(&twice, CommitOptions::default()).await;
    assert_says(again, &["do not load them again"]);
    assert_says(table.commit(&tickets[2..], CommitOptions::default()).await, &["stage them again"]);
    assert_eq!(history(&table).await, [11, 21]);
}

#[tokio::test]
async fn tickets_that_disagree_are_refused() {
    let table = memory();
    append_json(&table, json!([{ "a": 1, "b": 1 }])).await.unwrap();
    let share = async |strategy, records| {
        table.stage(json_records(records), WriteConfig::new(strategy)).await.unwrap()
    };
    let disagreements = [
        [
            share(Append, json!([{ "a": 1, "c": 1 }])).await,
            share(Append, json!([{ "a": 1, "c": "x" }])).await,
        ],
        [share(Append, json!([{ "a": 1 }])).await, share(FullLoad, json!([{ "a": 1 }])).await],
        // These agree in all.parquet/, which fills in the absent column, and not in latest.parquet/.
        [
            share(FullLoadAppend, json!([{ "a": 1 }])).await,
            share(FullLoadAppend, json!([{ "b": 1 }])).await,
        ],
    ];
    for tickets in disagreements {
        assert_says(
            table.commit(&tickets, CommitOptions::default()).await,
            &["disagree", "column_types"],
        );
    }
}

#[tokio::test]
async fn a_commit_whose_outcome_is_unknown_is_read_back() {
    for verdict in [Verdict::FailAfter, Verdict::ClashWithItself] {
        let table = memory();
        let client =
            judged(
                &table,
                move |call| if call.request == Request::Create { verdict } else { Verdict::Pass },
            );
        load(&client, Append, &[11]).await.unwrap();
        assert_eq!(history(&table).await, [11]);
    }
}

#[tokio::test]
async fn a_missing_source_does_not_prove_a_move() {
    let table = memory();
    load(&table, FullLoad, &[11]).await.unwrap();
    load(&killed_at(&table, Request::CopyStarts), FullLoad, &[21]).await.unwrap_err();
    table.storage().delete_prefix("_lakeql/staging").await.unwrap();
    assert_says(load(&table, FullLoad, &[31]).await, &["recover"]);
    assert_eq!(recover(&table).await.files_missing.len(), 1);
    assert_eq!(Contents::of(&table).await.snapshot, [11]);
}

#[tokio::test]
async fn a_copy_that_lands_after_later_commits_is_deleted_again() {
    for later_loads in 1..=2 {
        let table = memory();
        let stalled = stalled_load(&table, Request::CopyLands, by_day(Append), &[11]).await;
        for _ in 0..later_loads {
            load(&table, OverwritePartitions, &[21]).await.unwrap();
        }
        stalled.finish().await.unwrap();
        assert_eq!(history(&table).await, [21]);
    }
}

#[tokio::test]
async fn a_late_copy_whose_writer_died_is_never_merged_and_recover_deletes_it() {
    let table = memory();
    load(&killed_at(&table, Request::CopyStarts), Append, &[11]).await.unwrap_err();
    recover(&table).await;
    let replaced = table.storage().list("all.parquet").await.unwrap().remove(0).path;
    let content = table.storage().get(&replaced).await.unwrap().unwrap();
    load(&table, OverwritePartitions, &[21]).await.unwrap();
    load(&table, Append, &[31]).await.unwrap();
    table.storage().upload(&replaced, content).await.unwrap();

    assert_eq!(table.compact(CompactOptions::default()).await.unwrap().records_written, 2);
    assert_eq!(recover(&table).await.late_copies_removed, 1);
    assert_eq!(history(&table).await, [21, 31]);
}

#[tokio::test]
async fn a_file_name_is_never_used_twice() {
    for (is_leaf, names) in
        [(true, ["01_0000", "01_0001", "01_0002"]), (false, ["01/0001", "01/0002", "01/0003"])]
    {
        let table = memory();
        for name in names {
            let report =
                execute_write_pipeline(rows(&[11]), &table, numbered(OverwritePartitions, is_leaf))
                    .await;
            assert_eq!(
                report.unwrap().files_written,
                [format!("all.parquet/2025/01/{name}.parquet")]
            );
        }
    }
}

#[tokio::test]
async fn the_name_of_a_deleted_file_is_not_used_again() {
    let (table, config) = (memory(), numbered(Append, false));
    execute_write_pipeline(rows(&[11]), &table, config.clone()).await.unwrap();
    table.delete("id = 11".parse().unwrap(), DeleteOptions::default()).await.unwrap();
    let report = execute_write_pipeline(rows(&[21]), &table, config).await.unwrap();
    assert_eq!(report.files_written, ["all.parquet/2025/01/01/0002.parquet"]);
}

#[tokio::test]
async fn what_cannot_be_published_is_not_committed() {
    let table = memory();
    let with_keys_of = |length: usize| {
        let key = "x".repeat(length);
        json_records(json!([{ "id": 1, "a": key, "b": key, "c": key, "d": key, "e": key }]))
    };
    let mut config = partitioned(Append, "a/b/c/d/e");
    // Too long for a key, and for a directory.
    for (length, dry_run) in [(240, false), (240, true), (300, false)] {
        config.dry_run = dry_run;
        let error =
            execute_write_pipeline(with_keys_of(length), &table, config.clone()).await.unwrap_err();
        assert_eq!((error.effect(), paths(&table).await), (Effect::Unchanged, vec![]), "{error}");
    }
    execute_write_pipeline(with_keys_of(100), &table, config.clone()).await.unwrap();
    config.files.file_size = Some(5 << 30);
    assert_says(execute_write_pipeline(with_keys_of(1), &table, config).await, &["file_size"]);
}

#[tokio::test]
async fn each_feed_has_its_own_log_definition_and_load_ids() {
    let root = memory();
    let tables = [root.feed("a").unwrap(), root.feed("b").unwrap(), root.clone()];
    for (table, column) in tables.iter().zip(["x", "y", "z"]) {
        let records = json_records(json!([{ "dtg": "2025-01-01", column: 1 }]));
        let report =
            execute_write_pipeline(records, table, with_id(by_day(Append), "same")).await.unwrap();
        assert!(report.schema.iter().map(|column| &column.name).eq(["dtg", column]));
        assert_eq!(table.describe().await.unwrap().recent_loads.len(), 1);
    }
}

#[tokio::test]
async fn compaction_keeps_a_concurrent_append() {
    let table = memory();
    let stalled = stalled_compaction(&table).await;
    load(&table, Append, &[31]).await.unwrap();
    assert_eq!(stalled.finish().await.unwrap().files_removed.len(), 2);
    assert_eq!(history(&table).await, [11, 21, 31]);
}

#[tokio::test]
async fn compaction_starts_again_when_its_inputs_are_replaced() {
    let table = memory();
    let stalled = stalled_compaction(&table).await;
    load(&table, OverwritePartitions, &[31]).await.unwrap();
    assert_eq!(stalled.finish().await.unwrap().files_removed, [""; 0]);
    assert_eq!((history(&table).await, staged_paths(&table).await), (vec![31], vec![]));
}
