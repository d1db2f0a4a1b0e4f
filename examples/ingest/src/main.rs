//! Follows a growing log of JSON events into a table: `ingest LOG TABLE [MILLISECONDS]`.
//!
//! The log's offset is committed along with the events before it. So the service can be killed at
//! any time, and after a restart the table has each event exactly once. A message queue's offsets
//! work in the same way.

use std::error::Error;
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::time::Duration;

use lakeql_pipeline::chrono::{DateTime, Utc};
use lakeql_pipeline::{Input, LoadStrategy, Table, WriteConfig, Writer, WriterOptions, serde_json};
use serde::{Deserialize, Serialize};

const BOOKMARK: &str = "log-offset";
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// Its fields are the table's columns.
#[derive(Serialize, Deserialize)]
struct Event {
    id: u64,
    at: DateTime<Utc>,
    user: Option<String>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (log, table, millis) = match &arguments[..] {
        [log, table] => (log, table, 5_000),
        [log, table, millis] => (log, table, millis.parse()?),
        _ => return Err("usage: ingest LOG TABLE [MILLISECONDS between commits]".into()),
    };

    let config = WriteConfig::new(LoadStrategy::Append).partitioning("at")?;
    let options = WriterOptions::commit_every(Duration::from_millis(millis)).on_commit(|commit| {
        let (events, offset) = (commit.report.records_written, &commit.bookmarks[BOOKMARK]);
        println!("committed {events} events, up to offset {offset}");
    });
    let mut writer = Writer::open(&Table::open(table).await?, config, options).await?;

    tokio::select! {
        failure = follow(log, &mut writer) => failure?,
        signal = tokio::signal::ctrl_c() => signal?,
    }
    writer.close().await?;
    Ok(())
}

/// Ends only with an error.
async fn follow(log: &str, writer: &mut Writer) -> Result<(), Box<dyn Error>> {
    let mut offset = writer.bookmark(BOOKMARK).map_or(Ok(0), |offset| offset.parse())?;
    let (mut log, mut line) = (BufReader::new(File::open(log)?), Vec::new());
    log.seek(SeekFrom::Start(offset))?;
    loop {
        log.read_until(b'\n', &mut line)?;
        // The log's own writer may be in the middle of a line.
        if !line.ends_with(b"\n") {
            tokio::select! {
                error = writer.failed() => return Err(error.into()),
                () = tokio::time::sleep(POLL_INTERVAL) => continue,
            }
        }
        let event: Event = serde_json::from_slice(&line)
            .map_err(|error| format!("the line at offset {offset} is no event: {error}"))?;
        offset += line.len() as u64;
        line.clear();
        writer.push(Input::typed([event]).with_bookmark(BOOKMARK, offset)).await?;
    }
}
