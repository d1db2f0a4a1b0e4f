//! Delta tables on S3, which delta-rs, Polars and Trino read and write too.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::thread;

use crate::lake::{Lake, Store, setting, succeeds};

const BY_KEY: &str = "--table-format delta --partition-column k";

/// `delta.py` with one of its verbs.
fn python(lake: &Lake, verb: &str) -> Command {
    let mut command = Command::new(setting("LAKEQL_E2E_CURRENT_READERS"));
    command.args([
        concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/delta.py"),
        verb,
        &lake.location,
    ]);
    command
}

#[test]
#[ignore = "needs servers and readers"]
fn every_reader_sees_one_whole_load_during_overwrites() {
    const READS_EACH: usize = 5;
    /// More than lie between two checkpoints.
    const LEAST_LOADS: usize = 25;
    let lake = Lake::in_catalog("delta", Store::S3);
    let keys = ["a b", "50%", "a/b", "Köln", "x=y+z", "plain"];
    let load = |v: usize, flags: &str| {
        let records = keys.map(|k| format!("{}\n", serde_json::json!({ "k": k, "v": v })));
        lake.write(&records.concat(), &format!("overwrite_partitions {flags}"));
    };
    load(0, &format!("{BY_KEY} TRINO"));

    let mut reading = python(&lake, "read");
    let mut reading = reading.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(reading.stdout.take().unwrap()).lines().map(Result::unwrap);
    let is_whole = |line: String| assert!(line.ends_with(" 6 1"), "{line}");
    let ask_trino =
        || assert_eq!(lake.query("SELECT count(v), count(DISTINCT v) FROM {t}"), ["6|1"]);
    thread::scope(|scope| {
        let readers = [
            scope.spawn(|| (0..2 * READS_EACH).for_each(|_| is_whole(lines.next().unwrap()))),
            scope.spawn(|| (0..READS_EACH).for_each(|_| ask_trino())),
        ];
        let is_read = || readers.iter().all(|reader| reader.is_finished());
        (1..).take_while(|&v| v < LEAST_LOADS || !is_read()).for_each(|v| load(v, ""));
    });
    drop(reading.stdin.take());
    lines.for_each(is_whole);
    assert!(reading.wait().unwrap().success());
    assert_eq!(lake.query("SELECT k FROM {t}"), crate::lake::sorted(keys.map(String::from)));
}

#[test]
#[ignore = "needs servers and readers"]
fn nothing_is_forgotten_when_others_write_vacuum_and_checkpoint() {
    let lake = Lake::in_catalog("delta", Store::S3);
    let first = || {
        lake.load("k,v\na b,1\n", &format!("append {BY_KEY} TRINO --load-id one --bookmark to=17"))
    };
    succeeds(first());
    assert!(python(&lake, "maintain").status().unwrap().success());
    // Trino writes a checkpoint after ten commits.
    for v in 200..211 {
        lake.query(&format!("INSERT INTO {{t}} (k, v) VALUES ('c', {v})"));
    }
    lake.query("DELETE FROM {t} WHERE v > 201");

    assert_eq!(succeeds(first())["already_loaded"], true);
    assert_eq!(lake.run("show TABLE")["bookmarks"]["to"], "17");
    lake.write("k,v,at\nc,2,2025-01-31 10:00:00.123456\n", "append TRINO");
    lake.run("compact TABLE");
    assert_eq!(lake.run("ls TABLE")["files"].as_array().unwrap().len(), 2);
    let rows = ["a b|100|1.5", "a b|1|NULL", "c|200|NULL", "c|201|NULL", "c|2|NULL"];
    assert_eq!(lake.query("SELECT k, v, new FROM {t}"), rows);
    assert_eq!(
        lake.query("SELECT v FROM {t} WHERE at > TIMESTAMP '2025-01-31 10:00:00.1234'"),
        ["2"]
    );
}
