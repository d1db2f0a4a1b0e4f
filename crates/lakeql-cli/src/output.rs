//! Text for people and JSON for programs.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::time::Duration;

use indicatif::{HumanBytes, HumanCount};
use lakeql_pipeline::{ColumnInfo, WriteReport};
use serde::Serialize;

use crate::remedy::with_advice;

/// The longest list in a summary. `--json` has them whole.
const LISTED: usize = 12;

/// Names and values come from users' files, and must not steer the terminal.
fn printable(text: &str) -> String {
    let is_safe = |character: char| character == '\n' || !character.is_control();
    text.chars()
        .map(|c| if is_safe(c) { c.to_string() } else { c.escape_default().to_string() })
        .collect()
}

/// A reader that has left, as `head` does, is no error.
pub(crate) fn raw(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

pub(crate) fn lines(lines: impl IntoIterator<Item = String>) -> io::Result<()> {
    let is_terminal = io::stdout().is_terminal();
    raw(|out| {
        lines.into_iter().try_for_each(|line| {
            writeln!(out, "{}", if is_terminal { printable(&line) } else { line })
        })
    })
}

pub(crate) fn json(value: &impl Serialize) -> io::Result<()> {
    raw(|out| {
        serde_json::to_writer(&mut *out, value)
            .map_err(io::Error::from)
            .and_then(|()| writeln!(out))
    })
}

/// Prints `items` under `key` in a JSON object, or else their `text`.
pub(crate) fn list(
    as_json: bool,
    key: &str,
    items: &[impl Serialize],
    text: impl IntoIterator<Item = String>,
) -> io::Result<()> {
    if as_json { json(&serde_json::json!({ key: items })) } else { lines(text) }
}

pub(crate) fn warn(label: &str, message: &str) {
    _ = writeln!(io::stderr(), "{label}: {}", printable(message));
}

pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}

pub(crate) fn first_few(items: impl ExactSizeIterator<Item = String>) -> Vec<String> {
    let more = items.len().saturating_sub(LISTED);
    items
        .take(LISTED)
        .chain((more > 0).then(|| format!("  and {} more", HumanCount(more as u64))))
        .collect()
}

pub(crate) fn schema(columns: &[ColumnInfo]) -> impl Iterator<Item = String> {
    let width = columns.iter().map(|column| column.name.chars().count()).max().unwrap_or(0).min(40);
    columns.iter().map(move |column| {
        format!("  {:width$}  {}", column.name.escape_debug().to_string(), column.data_type)
    })
}

pub(crate) fn report(report: &WriteReport, as_json: bool, elapsed: Duration) {
    print_report(report, as_json, summary(report, elapsed));
}

pub(crate) fn deletion(report: &WriteReport, as_json: bool, elapsed: Duration) {
    let (rows, files) = (report.records_deleted, report.files_removed.len() as u64);
    let what = format!("{} from {}", counted(rows, "row"), counted(files, "file"));
    let last = match report.dry_run {
        true => format!("Would delete {what}"),
        false => format!("Deleted {what} in {:.2} s", elapsed.as_secs_f64()),
    };
    print_report(report, as_json, [effects(report), vec![last]].concat());
}

/// The work is done by now, so a report that cannot be printed must not make it look failed.
fn print_report(report: &WriteReport, as_json: bool, text: Vec<String>) {
    let mut report = report.clone();
    for note in &mut report.notes {
        *note = with_advice(&note.text, &note.remedies).into();
    }
    let printed = if as_json {
        json(&report)
    } else {
        report.notes.iter().for_each(|note| warn("note", &note.text));
        lines(text)
    };
    if let Err(error) = printed {
        warn("note", &format!("done, but the report cannot be printed: {error}"));
    }
}

/// The files that come and go, and the names in a catalog.
fn effects(report: &WriteReport) -> Vec<String> {
    let mut lines = first_few(report.files_written.iter().map(|path| format!("  + {path}")));
    lines.extend(first_few(report.files_removed.iter().map(|path| format!("  - {path}"))));
    lines.extend(report.tables_registered.iter().map(|name| format!("  registered as {name}")));
    lines
}

fn summary(report: &WriteReport, elapsed: Duration) -> Vec<String> {
    let mut lines = Vec::new();
    if report.dry_run {
        lines.extend(schema(&report.schema));
    }
    lines.extend(first_few(
        report.renamed.iter().map(|name| format!("  {:?} is stored as {}", name.from, name.to)),
    ));
    lines.extend(effects(report));

    let mut parts = vec![
        counted(report.records_written, "row"),
        counted(report.files_written.len() as u64, "file"),
    ];
    if report.partitions > 0 {
        parts.push(counted(report.partitions as u64, "partition"));
    }
    parts.push(HumanBytes(report.bytes_written).to_string());
    let fates = [
        (report.records_inserted, "row", "inserted"),
        (report.records_updated, "row", "updated"),
        (report.records_deleted, "row", "deleted"),
        (report.records_superseded, "record", "superseded"),
        (report.records_rejected, "record", "rejected"),
        (report.records_filtered, "record", "filtered out"),
    ];
    let fates = fates.into_iter().filter(|(count, ..)| *count > 0);
    parts.extend(fates.map(|(count, noun, fate)| format!("{} {fate}", counted(count, noun))));
    lines.push(match (report.already_loaded, report.dry_run) {
        (true, _) => "Already loaded: there is nothing new, so nothing was written".into(),
        (false, true) => format!("Would write {}", parts.join(", ")),
        (false, false) => format!("Wrote {} in {:.2} s", parts.join(", "), elapsed.as_secs_f64()),
    });
    lines
}
