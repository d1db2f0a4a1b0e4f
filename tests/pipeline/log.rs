//! The log of format 2: its checkpoints, its expiry, and the tables of earlier releases.

use std::fs::File;
use std::path::Path;
use std::time::{Duration, SystemTime};

use lakeql_pipeline::LoadStrategy::{Append, OverwritePartitions};
use lakeql_pipeline::partition::Filter;
use lakeql_pipeline::storage::DiskStorage;
use lakeql_pipeline::{
    CommitOptions, CompactOptions, Table, TableFormat, WriteConfig, execute_write_pipeline,
};
use lakeql_table::{Access, Action, Change, Outcome, Staging};

use crate::store::recorded;
use crate::support::*;

/// Appends the ids 11, 21, 31 and so on, each under itself as the load id.
async fn append_many(table: &Table, count: i64) -> Vec<i64> {
    let ids = Vec::from_iter((1..=count).map(|tens| 10 * tens + 1));
    for id in &ids {
        let config = with_id(by_day(Append), &id.to_string());
        execute_write_pipeline(rows(&[*id]), table, config).await.unwrap();
    }
    ids
}

fn age_the_log(directory: &tempfile::TempDir) {
    let long_ago = SystemTime::now() - Duration::from_secs(31 * 24 * 60 * 60);
    for entry in directory.path().join("table/_lakeql/log").read_dir().unwrap() {
        let file = File::options().write(true).open(entry.unwrap().path()).unwrap();
        file.set_modified(long_ago).unwrap();
    }
}

async fn fixture(name: &str) -> Table {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("data").join(name);
    copy(&DiskStorage::new(path).unwrap(), memory()).await
}

#[tokio::test]
async fn upkeep_makes_few_requests_however_long_the_log_is() {
    let table = memory();
    append_many(&table, 150).await;
    table.compact(CompactOptions::default()).await.unwrap();

    let (client, calls) = recorded(&table);
    let requests = || std::mem::take(&mut *calls.lock().unwrap());
    client.compact(CompactOptions::default()).await.unwrap();
    assert!(requests().len() <= 20);
    recover(&client).await;
    assert!(requests().len() <= 20);
    client.describe().await.unwrap();
    assert!(
        requests().iter().all(|call| !call.path.ends_with(".parquet") || !call.path.contains('/'))
    );
}

#[tokio::test]
async fn checkpoints_that_are_gone_are_made_again() {
    let table = memory();
    append_many(&table, 22).await;
    table.storage().delete_prefix("_lakeql/checkpoints").await.unwrap();
    let findings = table.check().await.unwrap();
    assert_eq!((findings.files_checked, findings.unknown), (22, vec![]));
    recover(&table).await;
    let checkpoint = "_lakeql/checkpoints/0000000001-0000000016.json".to_owned();
    assert!(paths(&table).await.contains(&checkpoint));
}

#[tokio::test]
async fn a_cut_checkpoint_is_read_from_its_entries_and_mended() {
    let (table, path) = (memory(), "_lakeql/checkpoints/0000000001-0000000008.json");
    append_many(&table, 9).await;
    let whole = table.storage().get(path).await.unwrap().unwrap();
    table.storage().upload(path, whole.slice(..100)).await.unwrap();
    let findings = table.check().await.unwrap();
    assert_eq!((findings.is_damaged(), findings.unknown), (false, vec![]));
    recover(&table).await;
    assert_eq!(table.storage().get(path).await.unwrap(), Some(whole));
}

#[tokio::test]
async fn a_check_names_the_part_of_the_log_that_is_lost() {
    let entry = |number: u64| format!("_lakeql/log/{number:010}.json");
    let checkpoint = "_lakeql/checkpoints/0000000001-0000000008.json".to_owned();
    // The last case is an old hint, and no entry after the one that it names.
    for (lost, hint) in [(entry(10), 11), (checkpoint, 11), (entry(10), 9)] {
        let directory = tempfile::tempdir().unwrap();
        let table = on_disk(&directory);
        append_many(&table, 11).await;
        age_the_log(&directory);
        recover(&table).await;
        assert!(!table.check().await.unwrap().is_damaged());

        let hint = format!(r#"{{"format":2,"finished":{hint}}}"#);
        table.storage().upload("_lakeql/hint.json", hint.into()).await.unwrap();
        table.storage().delete_all(std::slice::from_ref(&lost)).await.unwrap();
        let findings = table.check().await.unwrap();
        assert_eq!((findings.is_damaged(), findings.lost_state), (true, vec![lost]));
    }
}

#[tokio::test]
async fn an_emptied_delta_commit_is_damage_and_its_files_stay() {
    let (table, mut config) = (memory(), by_day(Append));
    config.table_format = Some(TableFormat::Delta);
    for id in [11, 21, 31] {
        execute_write_pipeline(rows(&[id]), &table, config.clone()).await.unwrap();
    }
    let path = "_delta_log/00000000000000000001.json";
    table.storage().upload(path, Default::default()).await.unwrap();
    let before = paths(&table).await;
    assert_says(table.check().await, &[path, "empty", "restore"]);
    assert_says(table.recover(Duration::ZERO).await, &[path]);
    assert_eq!(paths(&table).await, before);
}

#[tokio::test]
async fn a_compaction_with_nothing_to_merge_still_sets_what_it_states() {
    let (table, mut options) = (memory(), CompactOptions::default());
    load(&table, Append, &[11]).await.unwrap();
    options.files.parquet.row_group_size = Some(7);
    for _ in 0..2 {
        assert!(table.compact(options.clone()).await.unwrap().files_written.is_empty());
    }
    assert_eq!(table.describe().await.unwrap().rules.row_group_size, Some(7));
    assert_eq!(table.log(9).await.unwrap().len(), 2);
}

#[tokio::test]
async fn old_entries_expire_and_their_files_and_load_ids_are_still_known() {
    let directory = tempfile::tempdir().unwrap();
    let table = on_disk(&directory);
    let ids = append_many(&table, 22).await;
    age_the_log(&directory);
    recover(&table).await;

    let numbers = table.log(100).await.unwrap().into_iter().map(|commit| commit.number);
    assert_eq!(Vec::from_iter(numbers), [22, 21, 20, 19, 18, 17]);
    let findings = table.check().await.unwrap();
    assert_eq!((findings.files_checked, findings.unknown), (22, vec![]));
    let repeat = execute_write_pipeline(rows(&[11]), &table, with_id(by_day(Append), "11")).await;
    assert!(repeat.unwrap().already_loaded);
    assert_eq!(history(&table).await, ids);

    // The checkpoint at 32 is made of parts whose entries are gone.
    for _ in 0..11 {
        load(&table, OverwritePartitions, &[12]).await.unwrap();
    }
    let findings = table.check().await.unwrap();
    assert_eq!((findings.files_checked, findings.is_damaged()), (23, false));
}

#[tokio::test]
async fn a_writer_that_stalled_for_weeks_does_not_commit_into_the_gap() {
    let directory = tempfile::tempdir().unwrap();
    let table = on_disk(&directory);
    load(&table, Append, &[12]).await.unwrap();
    let staging = Staging::new(table.storage().clone(), None);
    let mut stalled = lakeql_table::open(staging, None, Access::Write, None).await.unwrap();
    stalled.head.read_at -= Duration::from_secs(40 * 24 * 60 * 60);
    append_many(&table, 9).await;
    age_the_log(&directory);
    recover(&table).await;

    let mut change = Change::new(Action::Append, 1);
    change.marks.bookmarks.insert("offset".into(), "7".into());
    let outcome = lakeql_table::commit(&*stalled.log, &mut stalled.head, &change, &|| false).await;
    assert!(matches!(outcome.unwrap(), Outcome::Committed(entry) if entry.number == 11));
    assert!(!directory.path().join("table/_lakeql/log/0000000002.json").exists());
}

/// The fixtures are never regenerated: later versions must open them as they are.
#[tokio::test]
async fn a_ticket_of_format_1_still_commits_once() {
    let table = fixture("format-1-ticket").await;
    let ticket = table.storage().get("_lakeql/ticket.json").await.unwrap().unwrap();
    let tickets = [str::from_utf8(&ticket).unwrap().trim().parse().unwrap()];
    load(&table, Append, &[31]).await.unwrap();
    assert_eq!(table.commit(&tickets, CommitOptions::default()).await.unwrap().records_written, 2);
    table.commit(&tickets, CommitOptions::default()).await.unwrap_err();
    assert_eq!(history(&table).await, [11, 21, 22, 31]);
    assert!(!table.check().await.unwrap().is_damaged());
}

#[tokio::test]
async fn a_table_of_format_2_opens_with_its_marks_and_rules() {
    let table = fixture("format-2").await;
    let info = table.describe().await.unwrap();
    assert_eq!(Vec::from_iter(info.bookmarks), [("offset".into(), "9".into())]);
    assert_eq!(info.rules.drop, ["secret"]);
    assert_eq!(table.files(&Filter::default()).await.unwrap().len(), 9);
    let findings = table.check().await.unwrap();
    assert_eq!((findings.is_damaged(), findings.unknown), (false, vec![]));

    let config = WriteConfig::new(Append);
    let repeat = execute_write_pipeline(rows(&[11]), &table, with_id(config.clone(), "1")).await;
    assert!(repeat.unwrap().already_loaded);
    execute_write_pipeline(rows(&[101]), &table, config).await.unwrap();
    assert_eq!(history(&table).await, [11, 21, 31, 41, 51, 61, 71, 81, 91, 101]);
}
