//! `log` and `check`, and what `recover` leaves alone.

use std::fs;

use serde_json::Value;

use crate::lake::{Lake, fail};

#[test]
fn the_log_lists_commits_newest_first() {
    let lake = Lake::with("v\n1\n2", "--partitioning false --load-id first");
    lake.write("v\n3", "");
    lake.run("compact table");
    let log: Value = lake.run("log table --json").parse().unwrap();
    let line = |own: &Value| format!("{} {} {}", own["number"], own["action"], own["load_id"]);
    assert_eq!(
        Vec::from_iter(log["commits"].as_array().unwrap().iter().map(line)),
        ["3 \"compact\" null", "2 \"append\" null", "1 \"append\" \"first\""]
    );
}

#[test]
fn a_recovery_gives_up_a_missing_file_only_once_its_partition_is_replaced() {
    let lake = Lake::with("k,v\na,1\nb,2", "--partition-column k");
    let paths = lake.paths();
    paths.iter().for_each(|path| fs::remove_file(lake.path("table").join(path)).unwrap());
    lake.write("k,v\nb,3", "");
    lake.write("k,v\na,1", "--strategy overwrite_partitions");
    let done = lake.command("recover table --json").output().unwrap();
    let done: Value = serde_json::from_slice(&done.stdout).unwrap();
    assert_eq!(done["files_given_up"], serde_json::json!([paths[0]]));

    let found = lake.command("check table --json").output().unwrap();
    let found: Value = serde_json::from_slice(&found.stdout).unwrap();
    assert_eq!(found["missing"], serde_json::json!([paths[1]]));
    assert_eq!(found["files_checked"], 2);
}

#[test]
fn check_names_missing_and_cut_files_and_an_unknown_one_is_no_damage() {
    let lake = Lake::with("k,v\na,1\nb,2", "--partition-column k");
    let paths = lake.paths();
    let [first, second] = [0, 1].map(|place| lake.path("table").join(&paths[place]));
    fs::copy(&first, first.with_file_name("restored.parquet")).unwrap();
    assert!(lake.run("check table").contains("restored.parquet"));

    fs::remove_file(first).unwrap();
    fs::write(&second, &fs::read(&second).unwrap()[..20]).unwrap();
    let said = String::from_utf8(fail(lake.command("check table"), 1, &[]).stdout).unwrap();
    assert!(paths.iter().all(|path| said.contains(path)), "{said}");
}

#[test]
fn recover_spares_a_file_that_was_restored() {
    let lake = Lake::with("k,v\na,1", "--partition-column k");
    let path = lake.path("table").join(&lake.paths()[0]);
    let backup = fs::read(&path).unwrap();
    lake.write("k,v\na,2", "--strategy overwrite_partitions");
    fs::write(path, backup).unwrap();
    lake.run("recover table");
    assert_eq!(lake.rows("v"), ["1", "2"]);
}
