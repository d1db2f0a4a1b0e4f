//! Loads that take each input file once.

use std::fs;

use lakeql_pipeline::LoadStrategy::Append;
use lakeql_pipeline::{ChangedFiles, Input, Table, execute_write_pipeline};
use tempfile::TempDir;

use crate::store::{Request, Stalled, Verdict, judged, recorded};
use crate::support::*;

fn arrive(inbox: &TempDir, name: &str, ids: &[i64]) {
    let lines = ids.iter().map(|id| format!("{id},2025-01-0{}\n", id % 10));
    fs::write(inbox.path().join(name), format!("id,dtg\n{}", String::from_iter(lines))).unwrap();
}

fn run(
    inbox: &TempDir,
    table: &Table,
    changed: ChangedFiles,
) -> impl Future<Output = Loaded> + use<> {
    let (input, table) = (Input::locations(inbox.path().to_str()), table.clone());
    let mut config = by_day(Append);
    (config.new_files, config.changed_files) = (true, changed);
    async move { execute_write_pipeline(input, &table, config).await }
}

fn load_new(inbox: &TempDir, table: &Table) -> impl Future<Output = Loaded> + use<> {
    run(inbox, table, ChangedFiles::Refuse)
}

#[tokio::test]
async fn with_nothing_new_nothing_is_committed() {
    let (inbox, table) = (TempDir::new().unwrap(), memory());
    load_new(&inbox, &table).await.unwrap();
    fs::write(inbox.path().join("a.csv"), "").unwrap();
    arrive(&inbox, "b.csv.part", &[21]);
    load_new(&inbox, &table).await.unwrap();
    assert_eq!(paths(&table).await, [""; 0]);

    for is_repeat in [false, true] {
        arrive(&inbox, "a.csv", &[11]);
        assert_eq!(load_new(&inbox, &table).await.unwrap().already_loaded, is_repeat);
    }
    assert_eq!((history(&table).await, table.log(9).await.unwrap().len()), (vec![11], 1));
}

#[tokio::test]
async fn a_changed_file_needs_a_decision_even_if_its_size_and_time_are_the_same() {
    let (inbox, table) = (TempDir::new().unwrap(), memory());
    let path = inbox.path().join("a.csv");
    arrive(&inbox, "a.csv", &[11]);
    let time = path.metadata().unwrap().modified().unwrap();
    load_new(&inbox, &table).await.unwrap();
    // A file system's clock ticks in milliseconds.
    tokio::time::sleep(std::time::Duration::from_millis(30)).await;
    arrive(&inbox, "a.csv", &[21]);
    fs::File::options().write(true).open(&path).unwrap().set_modified(time).unwrap();
    arrive(&inbox, "b.csv", &[31]);

    assert_says(load_new(&inbox, &table).await, &["a.csv", "changed_files"]);
    run(&inbox, &table, ChangedFiles::Skip).await.unwrap();
    assert_eq!(history(&table).await, [11, 31]);
    run(&inbox, &table, ChangedFiles::Load).await.unwrap();
    load_new(&inbox, &table).await.unwrap();
    assert_eq!(history(&table).await, [11, 21, 31]);
}

#[tokio::test]
async fn the_loser_of_a_race_loads_only_what_is_left() {
    let (inbox, table) = (TempDir::new().unwrap(), memory());
    arrive(&inbox, "a.csv", &[11]);
    arrive(&inbox, "b.csv", &[21]);
    let stalled = Stalled::at(&table, Request::Create, |client| load_new(&inbox, &client)).await;
    let (mut config, one) = (by_day(Append), inbox.path().join("./a.csv"));
    config.new_files = true;
    execute_write_pipeline(Input::locations(one.to_str()), &table, config).await.unwrap();
    assert_eq!(stalled.finish().await.unwrap().records_written, 1);
    assert_eq!(history(&table).await, [11, 21]);
}

#[tokio::test]
async fn a_kill_at_any_request_neither_loses_nor_doubles_a_file() {
    let inbox = TempDir::new().unwrap();
    arrive(&inbox, "a.csv", &[11, 12]);
    for lifetime in 0.. {
        let (table, mut numbers) = (memory(), 0..);
        let is_alive = move |_| match numbers.next() < Some(lifetime) {
            true => Verdict::Pass,
            false => Verdict::Fail,
        };
        let has_survived = load_new(&inbox, &judged(&table, is_alive)).await.is_ok();
        load_new(&inbox, &table).await.unwrap();
        assert_eq!(history(&table).await, [11, 12]);
        if has_survived {
            return assert!(lifetime > 5);
        }
    }
}

#[tokio::test]
async fn a_long_history_costs_few_requests() {
    let (inbox, table) = (TempDir::new().unwrap(), memory());
    for tens in 1..=63 {
        arrive(&inbox, &format!("{tens}.csv"), &[10 * tens + 1]);
        load_new(&inbox, &table).await.unwrap();
    }
    let (client, calls) = recorded(&table);
    load_new(&inbox, &client).await.unwrap();
    assert!(calls.lock().unwrap().len() <= 17);
}
