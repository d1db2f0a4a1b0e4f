//! Races, signals and pipes.

use std::io::{self, Write};
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::Instant;

#[cfg(unix)]
use tokio::signal::unix;

use crate::lake::{Lake, succeed};

const OVERWRITE: &str = "--strategy overwrite_partitions --partition-column k";

/// One row for each partition.
fn spread(partitions: usize, value: u32) -> String {
    (0..partitions).fold("k,v\n".into(), |text, k| format!("{text}{k},{value}\n"))
}

/// Whether each succeeded.
fn together(commands: impl Iterator<Item = Command>) -> Vec<bool> {
    let start = |mut command: Command| command.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    let children: Vec<_> = commands.map(start).collect();
    children.into_iter().map(|child| child.unwrap().wait().unwrap().success()).collect()
}

/// The value of the one load that the table shows, in all its partitions.
#[track_caller]
fn whole_load(lake: &Lake, partitions: usize) -> u32 {
    let rows = lake.rows("v");
    assert_eq!(rows, vec![rows[0].clone(); partitions]);
    rows[0].parse().unwrap()
}

#[test]
fn concurrent_appends_all_land() {
    let lake = Lake::new();
    let loads = (0..8).map(|n| lake.load(&format!("dtg,v\n2025-01-01,{n}"), "--scheme daily"));
    assert_eq!(together(loads), [true; 8]);
    assert_eq!(lake.rows("v"), ["0", "1", "2", "3", "4", "5", "6", "7"]);
}

#[test]
fn concurrent_replacements_do_not_blend() {
    let lake = Lake::new();
    assert_eq!(together((0..6).map(|n| lake.load(&spread(20, n), OVERWRITE))), [true; 6]);
    whole_load(&lake, 20);
}

#[test]
fn racing_first_loads_leave_one_type() {
    let lake = Lake::new();
    let inputs = ["v\n1", "v\n1.5"].into_iter().cycle().take(8);
    let landed = together(inputs.map(|input| lake.load(input, "--partitioning false")));
    let rows = lake.rows("v");
    assert_eq!(rows.len(), landed.iter().filter(|&&landed| landed).count());
    assert!(rows.iter().all(|row| row.contains('.') == rows[0].contains('.')), "{rows:?}");
}

#[test]
fn a_killed_load_is_all_or_nothing() {
    let (start, lake) = (Instant::now(), Lake::with(&spread(60, 0), OVERWRITE));
    let (span, mut current) = (start.elapsed(), 0);
    for n in 1..=12 {
        let mut child = lake.load(&spread(60, n), OVERWRITE).stdout(Stdio::null()).spawn().unwrap();
        sleep(span * n / 10);
        child.kill().unwrap();
        child.wait().unwrap();
        lake.run("recover table");
        let shown = whole_load(&lake, 60);
        assert!(shown == current || shown == n);
        current = shown;
    }
}

#[cfg(unix)]
#[test]
fn a_signal_stops_a_load_and_leaves_nothing() {
    // Under `nohup` the load would inherit that SIGHUP is ignored. A handler is not inherited.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
    let _handler = runtime.block_on(async { unix::signal(unix::SignalKind::hangup()) }).unwrap();

    for signal in ["TERM", "INT", "HUP"] {
        if signal == "HUP" && !cfg!(target_os = "linux") {
            continue;
        }
        let lake = Lake::new();
        let mut load = lake.load("@-", "--format ndjson");
        let mut child = load
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        // Enough for a file to be on its way to storage. The pipe stays open.
        let mut input = child.stdin.take().unwrap();
        input.write_all("{\"v\":1}\n".repeat(1_000_000).as_bytes()).unwrap();
        let mut kill = Command::new("sh");
        kill.args(["-c", &format!("kill -{signal} {}", child.id())]);
        succeed(kill);

        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert!(String::from_utf8_lossy(&output.stdout).contains(r#""kind":"cancelled""#));
        assert!(lake.paths().is_empty());
    }
}

#[test]
fn a_file_that_is_streaming_is_given_up_when_a_late_value_widens_its_column() {
    let lake = Lake::new();
    let report =
        lake.write(&format!("v\n{}0.5\n", "1000000\n".repeat(700_000)), "--partitioning false");
    assert_eq!(report["schema"][0]["type"], "double");
    let [path] = &lake.paths()[..] else { panic!("{report}") };
    assert_eq!(lake.open(path).metadata().file_metadata().num_rows(), 700_001);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let lake = Lake::with("v\n1", "");
    for line in [
        "write in0.csv --to table --strategy append",
        "ls table",
        "show table --json",
        "completions bash",
        "--help",
    ] {
        let (_, writer) = io::pipe().unwrap();
        let output = lake.command(line).stdout(writer).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{line}: {output:?}");
    }
}

#[cfg(unix)]
#[test]
fn named_pipes_are_opened_in_their_turn() {
    let lake = Lake::new();
    let mut make = Command::new("mkfifo");
    make.args([lake.path("first"), lake.path("second")]);
    succeed(make);
    let pipes = [lake.path("first"), lake.path("second")];
    std::thread::spawn(|| pipes.map(|pipe| std::fs::write(pipe, spread(50_000, 1))));
    assert_eq!(lake.write("@first second", "")["records_written"], 100_000);
}
