//! The system calls of a commit on disk, as `strace` sees them and makes them fail.
//!
//! Each test runs [`commit`] in a process of its own.

use std::fs;
use std::path::Path;
use std::process::Command;

use futures::{StreamExt, stream};
use lakeql_storage::{Content, DiskStorage, Move, StorageError, StorageOperations};
use tempfile::TempDir;

use crate::support::{paths, step};

const ROOT_VARIABLE: &str = "LAKEQL_TRACED_ROOT";
const RENAMES: &str = "?rename,?renameat,renameat2,?link,linkat";

fn moves() -> [Move; 2] {
    [step("staging/a/0", "data/k=1/0"), step("staging/a/1", "data/k=2/1")]
}

/// Stages two files, commits them and publishes them.
async fn commit(storage: &DiskStorage) -> Result<(), StorageError> {
    let pieces = stream::iter(["ro", "ws"]).map(|piece| Ok(piece.into())).boxed();
    let contents = ["rows".into(), Content::Stream { pieces, buffer_bytes: 0 }];
    let mut staged = Vec::new();
    for (Move { from, to }, content) in moves().iter().zip(contents) {
        staged.push(storage.stage(from, Some(to), content).await?);
    }
    storage.seal(&staged).await?;
    storage.create("log/1", "entry".into()).await?;
    storage.move_all(&moves()).await
}

/// In the traced process, commits and says so. In the test's own, does nothing.
async fn commits_if_traced() -> bool {
    let Some(root) = std::env::var_os(ROOT_VARIABLE) else { return false };
    match commit(&DiskStorage::new(root).unwrap().blocking()).await {
        Ok(()) => println!("outcome: done"),
        Err(error) if error.had_no_effect() => println!("outcome: no effect"),
        Err(_) => println!("outcome: failed"),
    }
    true
}

/// Runs a test again under `strace`, and returns what it printed and its calls.
fn trace(test: &str, root: &Path, filters: &[String]) -> (String, String) {
    let calls = tempfile::NamedTempFile::new().unwrap();
    let mut strace = Command::new("strace");
    strace.args(["-f", "-y", "-o"]).arg(calls.path());
    strace.args(filters.iter().flat_map(|filter| ["-e", filter]));
    strace.arg(std::env::current_exe().unwrap()).args([
        "--ignored",
        "--nocapture",
        "--exact",
        test,
    ]);
    let output = strace.env(ROOT_VARIABLE, root).output().expect("install strace");
    let calls = fs::read_to_string(calls).unwrap().replace(root.to_str().unwrap(), "");
    (String::from_utf8(output.stdout).unwrap(), calls)
}

#[tokio::test]
#[ignore = "needs strace: run `cargo xtask e2e`"]
async fn files_are_synced_before_anything_refers_to_them() {
    if commits_if_traced().await {
        return;
    }
    let root = TempDir::new().unwrap();
    let test = "durability::files_are_synced_before_anything_refers_to_them";
    let filter = format!("trace=write,fsync,{RENAMES}");
    let (report, calls) = trace(test, &root.path().canonicalize().unwrap(), &[filter]);
    assert!(report.contains("outcome: done"), "{report}");

    let lines = Vec::from_iter(calls.lines());
    let all = |call: &str, text: &str| {
        let matches = |index: &usize| lines[*index].contains(call) && lines[*index].contains(text);
        let found = Vec::from_iter((0..lines.len()).filter(matches));
        assert!(!found.is_empty(), "no {call} of {text} in:\n{calls}");
        found
    };
    let last = |call, text| *all(call, text).last().unwrap();
    let is_synced = |path: &str, after: usize, before: usize| {
        all("fsync(", &format!("<{path}")).iter().any(|index| (after..before).contains(index))
    };
    let committed = last("", "\"/log/1\"");
    for file in ["/staging/a/0>", "/staging/a/1>"] {
        assert!(is_synced(file, last("write(", file), committed), "{file} in:\n{calls}");
    }
    let staged = last("write(", "/staging/a/1>");
    for directory in ["/staging/a>", "/staging>", ">"] {
        assert!(is_synced(directory, staged, committed), "{directory} in:\n{calls}");
    }
    assert!(is_synced("/log/.lakeql-", last("write(", "/log/.lakeql-"), committed), "{calls}");
    assert!(is_synced("/log>", committed, all("", "\"/data/")[0]), "{calls}");
    // A power cut must not leave a file with neither name.
    let (moved, sources_synced) = (last("", "\"/data/"), last("fsync(", "</staging/a>"));
    for directory in ["/data/k=1>", "/data/k=2>", "/data>", ">"] {
        assert!(is_synced(directory, moved, sources_synced), "{directory} in:\n{calls}");
    }
}

#[tokio::test]
#[ignore = "needs strace: run `cargo xtask e2e`"]
async fn a_commit_survives_a_fault_at_each_call() {
    if commits_if_traced().await {
        return;
    }
    let test = "durability::a_commit_survives_a_fault_at_each_call";
    let mut outcomes = String::new();
    for (calls, fault) in [
        ("fsync", "error=EIO"),
        ("fsync", "signal=KILL"),
        (RENAMES, "error=ENOSPC"),
        (RENAMES, "signal=KILL"),
        ("?mkdir,mkdirat", "error=ENOSPC"),
    ] {
        // `strace` counts the calls of each thread, so the fault moves on until none is left to hit.
        for nth in 1.. {
            let root = TempDir::new().unwrap();
            let filters = [format!("trace={calls}"), format!("inject={calls}:{fault}:when={nth}")];
            let (report, trace) = trace(test, root.path(), &filters);
            if !trace.contains("INJECTED") && !trace.contains("SIGKILL") {
                assert!(nth > 1 && report.contains("outcome: done"), "{report}");
                break;
            }
            assert!(!report.contains("outcome: done"), "a fault was swallowed:\n{trace}");
            check_recovery(&DiskStorage::new(root.path()).unwrap(), &report).await;
            outcomes += &report;
        }
    }
    assert!(outcomes.contains("outcome: no effect") && outcomes.contains("outcome: failed"));
}

/// Either nothing is visible, or the entry is whole and its moves can be finished.
async fn check_recovery(storage: &DiskStorage, report: &str) {
    let Some(entry) = storage.get("log/1").await.unwrap() else {
        return assert_eq!(storage.list("data").await.unwrap(), []);
    };
    assert!(entry == "entry" && !report.contains("outcome: no effect"), "{report}");
    storage.move_all(&moves()).await.unwrap();
    assert_eq!(paths(storage, "").await, ["data/k=1/0", "data/k=2/1", "log/1"]);
    for Move { to, .. } in moves() {
        assert_eq!(storage.get(&to).await.unwrap().unwrap(), "rows");
    }
}
