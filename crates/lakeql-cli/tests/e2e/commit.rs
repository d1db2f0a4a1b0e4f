//! Concurrent, killed and stopped loads on MinIO.

use std::process::{Child, Command};
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::lake::{Lake, Store, all_succeed, exited, together};

const BY_DAY: &str = "--partition-column day";

/// One record with the value `v` for each of so many days.
fn days(count: usize, v: usize) -> String {
    format!("day,v\n{}", String::from_iter((0..count).map(|day| format!("{day},{v}\n"))))
}

/// Returns once `is_reached`, or the process has ended.
fn watch(child: &mut Child, is_reached: impl Fn() -> bool) {
    while !is_reached() && child.try_wait().unwrap().is_none() {
        sleep(Duration::from_millis(1));
    }
}

#[test]
#[ignore = "needs servers"]
fn concurrent_appends_all_land_and_all_register() {
    let lake = Lake::on(Store::S3);
    all_succeed((0..16).map(|v| lake.load(&days(2, v), &format!("append {BY_DAY} TRINO"))));
    assert_eq!(lake.query("SELECT count(*), count(DISTINCT (day, v)) FROM {t}"), ["32|32"]);
}

#[test]
#[ignore = "needs servers"]
fn concurrent_replacements_do_not_blend() {
    let lake = Lake::on(Store::S3);
    all_succeed((0..8).map(|v| lake.load(&days(28, v), &format!("overwrite_partitions {BY_DAY}"))));
    all_succeed((0..8).map(|v| lake.load(&days(28, v), "full_load")));
    lake.run("register TABLE TRINO");
    assert_eq!(lake.query("SELECT count(*), count(DISTINCT v) FROM {t}_all"), ["28|1"]);
    assert_eq!(lake.query("SELECT count(*), count(DISTINCT v) FROM {t}_latest"), ["28|1"]);
}

#[test]
#[ignore = "needs servers"]
fn racing_retries_of_one_load_id_write_once() {
    let lake = Lake::on(Store::S3);
    let flags = format!("append {BY_DAY} --load-id run/1");
    let reports = all_succeed((0..8).map(|_| lake.load(&days(2, 0), &flags)));
    assert_eq!(reports.iter().filter(|report| report["already_loaded"] == false).count(), 1);
    assert_eq!(lake.partitions(), ["day=0", "day=1"]);
    assert_eq!(lake.files("_lakeql/staging"), [""; 0]);
}

#[test]
#[ignore = "needs servers"]
fn racing_first_loads_leave_one_type() {
    let lake = Lake::on(Store::S3);
    let records = ["v\n1\n", "v\n1.5\n"].repeat(6);
    let outputs = together(records.iter().map(|v| lake.load(v, "append --partitioning false")));
    let landed = records.iter().zip(outputs).filter(|(_, output)| output.status.success());
    let sum: f64 = landed.map(|(v, _)| v[1..].trim().parse::<f64>().unwrap()).sum();
    lake.run("register TABLE TRINO");
    // Trino fails on a mix of integer and double files.
    assert_eq!(lake.query("SELECT sum(v) FROM {t}")[0].parse(), Ok(sum));
}

#[test]
#[ignore = "needs servers"]
fn a_killed_load_is_all_or_nothing() {
    const DAYS: usize = 30;
    const KILLS: u32 = 8;
    let lake = Lake::on(Store::S3);
    lake.write(&days(DAYS, 0), &format!("append {BY_DAY} TRINO"));
    let start = Instant::now();
    lake.write(&days(DAYS, 0), "overwrite_partitions");
    let span = start.elapsed();

    let whole = |v| vec![format!("{DAYS}|{v}|{v}")];
    let mut current = whole(0);
    for kill in 1..=KILLS {
        let (v, entries) = (kill as usize, lake.files("_lakeql/log").len());
        let is_committed = || lake.files("_lakeql/log").len() > entries;
        let mut child = lake.load(&days(DAYS, v), "overwrite_partitions").spawn().unwrap();
        // Every other kill comes right after the commit point, however fast the machine is.
        match kill % 2 {
            0 => watch(&mut child, is_committed),
            _ => sleep(span * kill / KILLS),
        }
        child.kill().unwrap();
        child.wait().unwrap();

        let was_committed = is_committed();
        lake.run("recover TABLE");
        let found = lake.query("SELECT count(*), min(v), max(v) FROM {t}");
        assert!(found == whole(v) || (found == current && !was_committed), "kill {v}: {found:?}");
        current = found;
    }
}

#[cfg(unix)]
#[test]
#[ignore = "needs servers"]
fn sigterm_leaves_nothing() {
    const DAYS: usize = 2_000;
    let lake = Lake::on(Store::S3);
    let mut child = lake.load(&days(DAYS, 0), &format!("append {BY_DAY}")).spawn().unwrap();
    watch(&mut child, || lake.files("_lakeql/staging").len() > 10);

    let signal = format!("kill -TERM {}", child.id());
    assert!(Command::new("sh").args(["-c", &signal]).status().unwrap().success());
    assert_eq!(exited(&child.wait_with_output().unwrap(), 1)["error"]["kind"], "cancelled");
    assert_eq!(lake.files(""), [""; 0]);
}

#[test]
#[ignore = "needs servers"]
fn only_committed_tickets_are_seen() {
    let lake = Lake::on(Store::S3);
    let flags = format!("append {BY_DAY} --stage-only");
    let tickets = all_succeed([1, 2, 2].map(|v| lake.load(&days(2, v), &flags)));
    assert_eq!(lake.partitions(), [""; 0]);

    let commit = format!("commit TABLE {} {} --load-id job TRINO", tickets[0], tickets[2]);
    assert_eq!(lake.run(&commit)["records_written"], 4);
    assert_eq!(lake.run(&commit)["already_loaded"], true);
    assert_eq!(lake.query("SELECT day, v FROM {t}"), ["0|1", "0|2", "1|1", "1|2"]);
}
