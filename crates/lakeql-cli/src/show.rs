//! The text of `lakeql show`.

use indicatif::{HumanBytes, HumanCount};
use lakeql_pipeline::{DirectoryInfo, LoadInfo, PartitionInfo, TableInfo};

use crate::output::{counted, first_few, schema};

const CHART_LINES: usize = 24;
const BAR_WIDTH: u64 = 24;

pub(crate) fn describe(table: &TableInfo) -> Vec<String> {
    let mut lines = vec![match &table.source {
        Some(source) => format!("Feed {source} at {}", table.location),
        None => format!("Table {}", table.location),
    }];
    lines.extend(
        table.partitioning.iter().map(|partitioning| format!("Partitioning: {partitioning}")),
    );
    table.directories.iter().for_each(|directory| lines.extend(directory_lines(directory)));
    if !table.recent_loads.is_empty() {
        lines.push("\nRecent loads".into());
        lines.extend(table.recent_loads.iter().map(load_line));
    }
    let advice = advice(table);
    if !advice.is_empty() {
        lines.push("\nNeeds attention".into());
        lines.extend(advice);
    }
    lines.push(String::new());
    lines
}

/// Consecutive partitions, summed.
struct Bar {
    label: String,
    rows: u64,
    files: usize,
    bytes: u64,
}

impl Bar {
    fn of(label: String, partitions: &[PartitionInfo]) -> Self {
        let (rows, bytes) =
            (partitions.iter().map(|p| p.rows).sum(), partitions.iter().map(|p| p.bytes).sum());
        Self { label, rows, files: partitions.iter().map(|p| p.files).sum(), bytes }
    }
}

fn directory_lines(directory: &DirectoryInfo) -> Vec<String> {
    let total = Bar::of(String::new(), &directory.partitions);
    let (rows, files) = (counted(total.rows, "row"), counted(total.files as u64, "file"));
    let mut lines =
        vec![format!("\n{}: {rows}, {files}, {}", directory.path, HumanBytes(total.bytes))];
    lines.extend(directory.reason.iter().map(|reason| format!("  began because: {reason}")));
    lines.extend(schema(&directory.schema));
    if directory.partitions.iter().any(|partition| !partition.path.is_empty()) {
        let bars = bars(&directory.partitions);
        let width = bars.iter().map(|bar| bar.label.chars().count()).max().unwrap_or(0).max(20);
        let most = bars.iter().map(|bar| bar.rows).max().unwrap_or(0).max(1);
        let heading = counted(directory.partitions.len() as u64, "partition");
        lines.push(format!("\n  {heading:width$} {:>13} {:>7} {:>11}", "rows", "files", "bytes"));
        lines.extend(bars.iter().map(|Bar { label, rows, files, bytes }| {
            let bar = "█".repeat((rows * BAR_WIDTH).div_ceil(most) as usize);
            format!(
                "  {label:width$} {:>13} {files:>7} {:>11}  {bar}",
                HumanCount(*rows).to_string(),
                HumanBytes(*bytes).to_string()
            )
        }));
    }
    lines
}

/// One bar for each directory of the deepest level that fits, or else for equal runs of partitions.
fn bars(partitions: &[PartitionInfo]) -> Vec<Bar> {
    fn prefix(partition: &PartitionInfo, levels: usize) -> &str {
        partition
            .path
            .match_indices('/')
            .nth(levels - 1)
            .map_or(&partition.path, |(end, _)| &partition.path[..end])
    }
    let depth = partitions[0].path.split('/').count();
    let runs = |levels: usize| {
        partitions.chunk_by(|a, b| prefix(a, levels) == prefix(b, levels)).collect::<Vec<_>>()
    };
    let fitting = (1..=depth)
        .rev()
        .map(|levels| (levels, runs(levels)))
        .find(|(_, runs)| runs.len() <= CHART_LINES);
    if let Some((levels, runs)) =
        fitting.filter(|(levels, runs)| runs.len() > 1 || *levels == depth)
    {
        return runs
            .into_iter()
            .map(|run| {
                Bar::of(
                    format!(
                        "{}{}",
                        prefix(&run[0], levels),
                        if levels < depth { "/…" } else { "" }
                    ),
                    run,
                )
            })
            .collect();
    }
    let range =
        |run: &[PartitionInfo]| Bar::of(format!("{} … (+{})", run[0].path, run.len() - 1), run);
    partitions.chunks(partitions.len().div_ceil(CHART_LINES)).map(range).collect()
}

fn load_line(load: &LoadInfo) -> String {
    let id = load.load_id.as_ref().map(|id| format!("  id {id:?}")).unwrap_or_default();
    let (time, rows) = (load.time.format("%Y-%m-%d %H:%M:%S UTC"), counted(load.records, "row"));
    format!(
        "  {time}  {:20} {rows:>16}  +{} -{} files{id}",
        load.action, load.files_written, load.files_removed
    )
}

fn advice(table: &TableInfo) -> Vec<String> {
    let partitions = table.directories.iter().flat_map(|directory| &directory.partitions);
    let small: usize = partitions.map(|partition| partition.small_files).sum();
    let unreadable: Vec<_> =
        table.directories.iter().flat_map(|directory| &directory.unreadable_files).collect();
    let mut lines = first_few(
        unreadable.iter().map(|file| format!("  {} is unreadable: {}", file.path, file.reason)),
    );
    lines.extend((small > 0).then(|| {
        format!("  {} could be merged: run `lakeql compact`", counted(small as u64, "small file"))
    }));
    lines.extend(
        table
            .has_unfinished_load
            .then(|| "  the last load is committed but unfinished: run `lakeql recover`".into()),
    );
    lines.extend((table.staged_attempts > 0).then(|| {
        format!(
            "  {} staged and not committed: `lakeql recover` removes abandoned ones",
            counted(table.staged_attempts as u64, "load")
        )
    }));
    lines
}
