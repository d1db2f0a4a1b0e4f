//! Kills the service again and again while its log grows.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use lakeql_pipeline::Table;
use lakeql_pipeline::arrow_array::cast::AsArray;
use lakeql_pipeline::arrow_array::types::Int64Type;
use lakeql_pipeline::read::{ReadOptions, Reader, Source};

const KILLS: u32 = 20;
const EVENTS_A_ROUND: u32 = 300;

#[tokio::test]
async fn every_event_is_in_the_table_exactly_once() {
    let directory = tempfile::tempdir().unwrap();
    let (log_path, root) = (directory.path().join("log"), directory.path().join("table"));
    let mut log = File::create(&log_path).unwrap();
    let mut add_events = |round: u32| {
        for id in round * EVENTS_A_ROUND..(round + 1) * EVENTS_A_ROUND {
            writeln!(log, r#"{{"id":{id},"at":"2025-03-0{}T10:00:00Z"}}"#, 1 + id % 4).unwrap();
        }
        format!(" {}", log.metadata().unwrap().len())
    };

    for round in 0..=KILLS {
        let mut service = Command::new(env!("CARGO_BIN_EXE_ingest"));
        let mut service =
            service.args([&log_path, &root]).arg("1").stdout(Stdio::piped()).spawn().unwrap();
        let mut commits =
            BufReader::new(service.stdout.take().unwrap()).lines().map(Result::unwrap);
        let mut commit_of = |end: String| assert!(commits.any(|line| line.ends_with(&end)));

        // A commit shows that the service is up, and how long the next one will take.
        let (end, start) = (add_events(2 * round), Instant::now());
        commit_of(end);
        let (took, end) =
            (start.elapsed().min(Duration::from_millis(200)), add_events(2 * round + 1));
        match round {
            KILLS => commit_of(end),
            _ => std::thread::sleep(took * round / KILLS),
        }
        service.kill().unwrap();
        service.wait().unwrap();
    }

    let table = Table::open(root.to_str().unwrap()).await.unwrap();
    let files = table.files(&Default::default()).await.unwrap();
    let sources = files.iter().map(|path| Source::file(root.join(path))).collect();
    let batches = Reader::open(sources, ReadOptions::default()).unwrap().read_all().unwrap();
    let ids = batches.iter().flat_map(|batch| batch["id"].as_primitive::<Int64Type>().values());
    let mut ids = Vec::from_iter(ids.copied());
    ids.sort_unstable();
    assert_eq!(ids, Vec::from_iter(0..i64::from(2 * (KILLS + 1) * EVENTS_A_ROUND)));
}
