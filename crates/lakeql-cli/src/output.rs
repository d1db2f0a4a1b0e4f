//! Text for people and JSON for programs.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::time::Duration;

use indicatif::{HumanBytes, HumanCount, ProgressBar, ProgressStyle};
use lakeql_pipeline::{ColumnInfo, Control, WriteReport};
use serde::Serialize;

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

/// The work is done by now, so a report that cannot be printed must not make it look failed.
pub(crate) fn report(report: &WriteReport, as_json: bool, elapsed: Duration) {
    if !as_json {
        report.notes.iter().for_each(|note| warn("note", note));
    }
    if let Err(error) = if as_json { json(report) } else { lines(summary(report, elapsed)) } {
        warn("note", &format!("done, but the report cannot be printed: {error}"));
    }
}

fn summary(report: &WriteReport, elapsed: Duration) -> Vec<String> {
    let mut lines = Vec::new();
    if report.dry_run {
        lines.extend(schema(&report.schema));
    }
    lines.extend(first_few(
        report.renamed.iter().map(|name| format!("  {:?} is stored as {}", name.from, name.to)),
    ));
    lines.extend(first_few(report.files_written.iter().map(|path| format!("  + {path}"))));
    lines.extend(first_few(report.files_removed.iter().map(|path| format!("  - {path}"))));
    lines.extend(report.tables_registered.iter().map(|name| format!("  registered as {name}")));

    let mut parts = vec![
        counted(report.records_written, "row"),
        counted(report.files_written.len() as u64, "file"),
    ];
    parts.extend((report.partitions > 0).then(|| counted(report.partitions as u64, "partition")));
    parts.push(HumanBytes(report.bytes_written).to_string());
    parts.extend(
        (report.records_rejected > 0)
            .then(|| format!("{} rejected", counted(report.records_rejected, "record"))),
    );
    lines.push(match (report.already_loaded, report.dry_run) {
        (true, _) => "Already loaded: the table has this load id, so nothing was written".into(),
        (false, true) => format!("Would write {}", parts.join(", ")),
        (false, false) => format!("Wrote {} in {:.2} s", parts.join(", "), elapsed.as_secs_f64()),
    });
    lines
}

/// Draws a progress bar on a terminal until it is dropped.
pub(crate) async fn show_progress(control: &Control) -> std::convert::Infallible {
    if !io::stderr().is_terminal() {
        return std::future::pending().await;
    }
    let style = |template| {
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar())
    };
    let bar = ProgressBar::no_length().with_finish(indicatif::ProgressFinish::AndClear);
    loop {
        tokio::time::sleep(Duration::from_millis(100)).await;
        let progress = control.progress();
        bar.set_style(style(if progress.bytes_total.is_some() {
            "{bar:30} {percent:>3}%  {msg}"
        } else {
            "{spinner} {msg}"
        }));
        bar.set_length(progress.bytes_total.unwrap_or(0));
        bar.set_position(progress.bytes_read);
        bar.set_message(format!(
            "{} read, {} written",
            counted(progress.records, "record"),
            counted(progress.files, "file")
        ));
    }
}
