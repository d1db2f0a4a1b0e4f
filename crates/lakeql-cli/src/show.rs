//! The text of `lakeql show`.

use indicatif::{HumanBytes, HumanCount};
use lakeql_pipeline::read::shell_word;
use lakeql_pipeline::{CommitInfo, DirectoryInfo, PartitionInfo, Rules, TableInfo};

use crate::output::{counted, first_few, schema};

const CHART_LINES: usize = 24;
const BAR_WIDTH: u64 = 24;

pub(crate) fn describe(table: &TableInfo) -> Vec<String> {
    let mut lines = vec![match &table.source {
        Some(source) => format!("Feed {source} at {}", table.location),
        None => format!("Table {}", table.location),
    }];
    lines.extend(table.format.map(|format| format!("Format: {format}")));
    lines.extend(
        table.partitioning.iter().map(|partitioning| format!("Partitioning: {partitioning}")),
    );
    let bookmarks = table.bookmarks.iter().map(|(name, value)| format!("  {name} = {value}"));
    for (heading, items) in [
        ("Remembered for later loads", rule_lines(&table.rules)),
        ("Bookmarks", bookmarks.collect()),
    ] {
        if !items.is_empty() {
            lines.push(format!("\n{heading}"));
            lines.extend(items);
        }
    }
    table.directories.iter().for_each(|directory| lines.extend(directory_lines(directory)));
    if !table.recent_loads.is_empty() {
        lines.push("\nRecent loads".into());
        lines.extend(table.recent_loads.iter().map(|load| commit_line(&load.commit)));
    }
    let advice = advice(table);
    if !advice.is_empty() {
        lines.push("\nNeeds attention".into());
        lines.extend(advice);
    }
    lines.push(String::new());
    lines
}

/// Each rule as the flag that states it.
fn rule_lines(rules: &Rules) -> Vec<String> {
    let mut lines = Vec::new();
    let mut add = |flag: &str, value: &str| lines.push(format!("  --{flag} {}", shell_word(value)));
    rules.compression.iter().for_each(|codec| add("compression", codec));
    rules.compression_level.iter().for_each(|level| add("compression-level", &level.to_string()));
    rules.row_group_size.iter().for_each(|rows| add("row-group-size", &rows.to_string()));
    rules.parquet_version.iter().for_each(|version| add("parquet-version", version));
    rules.file_size.iter().for_each(|bytes| add("file-size", &bytes.to_string()));
    for (flag, columns) in [
        ("sort-by", &rules.sort_by),
        ("bloom-filter", &rules.bloom_filters),
        ("select", &rules.select),
        ("drop", &rules.drop),
        ("key", &rules.key),
    ] {
        if !columns.is_empty() {
            add(flag, &columns.join(","));
        }
    }
    rules.order_by.iter().for_each(|column| add("order-by", column));
    rules.rename.iter().for_each(|(old, new)| add("rename", &format!("{old}={new}")));
    rules.require.iter().for_each(|condition| add("require", condition));
    let mask = |(column, expression)| {
        format!(
            "  --add-column {}  (must be repeated)",
            shell_word(&format!("{column}={expression}"))
        )
    };
    lines.extend(rules.masks.iter().map(mask));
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
        Self {
            label,
            rows: partitions.iter().map(|partition| partition.rows).sum(),
            files: partitions.iter().map(|partition| partition.files).sum(),
            bytes: partitions.iter().map(|partition| partition.bytes).sum(),
        }
    }
}

fn directory_lines(directory: &DirectoryInfo) -> Vec<String> {
    let total = Bar::of(String::new(), &directory.partitions);
    let (rows, files) = (counted(total.rows, "row"), counted(total.files as u64, "file"));
    let name = if directory.path.is_empty() { "Data" } else { &directory.path };
    let mut lines = vec![format!("\n{name}: {rows}, {files}, {}", HumanBytes(total.bytes))];
    lines.extend(directory.reason.iter().map(|reason| format!("  began because: {reason}")));
    lines.extend(schema(&directory.schema));
    if directory.partitions.iter().any(|partition| !partition.path.is_empty()) {
        lines.extend(chart(&directory.partitions));
    }
    lines
}

fn chart(partitions: &[PartitionInfo]) -> Vec<String> {
    let bars = bars_by_directory(partitions).unwrap_or_else(|| bars_of_equal_runs(partitions));
    let width = bars.iter().map(|bar| bar.label.chars().count()).max().unwrap_or(0).max(20);
    let most = bars.iter().map(|bar| bar.rows).max().unwrap_or(0).max(1);
    let heading = counted(partitions.len() as u64, "partition");
    let mut lines =
        vec![format!("\n  {heading:width$} {:>13} {:>7} {:>11}", "rows", "files", "bytes")];
    for Bar { label, rows, files, bytes } in bars {
        let bar = "█".repeat((rows * BAR_WIDTH).div_ceil(most) as usize);
        let (rows, bytes) = (HumanCount(rows).to_string(), HumanBytes(bytes).to_string());
        lines.push(format!("  {label:width$} {rows:>13} {files:>7} {bytes:>11}  {bar}"));
    }
    lines
}

/// One bar for each directory of the deepest level that fits, unless one bar would hide them all.
fn bars_by_directory(partitions: &[PartitionInfo]) -> Option<Vec<Bar>> {
    let depth = partitions.first()?.path.split('/').count();
    let runs = |levels| partitions.chunk_by(move |a, b| prefix(a, levels) == prefix(b, levels));
    let levels = (1..=depth).rfind(|&levels| runs(levels).count() <= CHART_LINES)?;
    let ellipsis = if levels < depth { "/…" } else { "" };
    let bar =
        |run: &[PartitionInfo]| Bar::of(format!("{}{ellipsis}", prefix(&run[0], levels)), run);
    let bars: Vec<Bar> = runs(levels).map(bar).collect();
    (bars.len() > 1 || levels == depth).then_some(bars)
}

fn bars_of_equal_runs(partitions: &[PartitionInfo]) -> Vec<Bar> {
    let bar =
        |run: &[PartitionInfo]| Bar::of(format!("{} … (+{})", run[0].path, run.len() - 1), run);
    partitions.chunks(partitions.len().div_ceil(CHART_LINES)).map(bar).collect()
}

/// The first `levels` directories of a partition's path.
fn prefix(partition: &PartitionInfo, levels: usize) -> &str {
    match partition.path.match_indices('/').nth(levels - 1) {
        Some((end, _)) => &partition.path[..end],
        None => &partition.path,
    }
}

pub(crate) fn commit_line(commit: &CommitInfo) -> String {
    let CommitInfo { number, action, files_written, files_removed, .. } = commit;
    let id = commit.load_id.as_ref().map(|id| format!("  id {id:?}")).unwrap_or_default();
    let (time, rows) =
        (commit.time.format("%Y-%m-%d %H:%M:%S UTC"), counted(commit.records_written, "row"));
    format!(
        "  {number:>4}  {time}  {action:20} {rows:>16}  +{files_written} -{files_removed} files{id}"
    )
}

fn advice(table: &TableInfo) -> Vec<String> {
    let partitions = table.directories.iter().flat_map(|directory| &directory.partitions);
    let unportable: Vec<_> =
        partitions.clone().flat_map(|partition| &partition.unportable_files).collect();
    let small: usize = partitions.map(|partition| partition.small_files).sum();
    let unreadable: Vec<_> =
        table.directories.iter().flat_map(|directory| &directory.unreadable_files).collect();
    let mut lines = first_few(
        unreadable.iter().map(|file| format!("  {} is unreadable: {}", file.path, file.reason)),
    );
    if !unportable.is_empty() {
        let files = counted(unportable.len() as u64, "file");
        lines.push(format!("  some readers misread or cannot open {files}: run `lakeql compact`"));
        lines.extend(first_few(unportable.iter().map(|path| format!("    {path}"))));
    }
    if small > 0 {
        let files = counted(small as u64, "small file");
        lines.push(format!("  {files} could be merged: run `lakeql compact`"));
    }
    if table.has_unfinished_load {
        lines.push("  the last load is committed but unfinished: run `lakeql recover`".into());
    }
    if table.staged_attempts > 0 {
        let loads = counted(table.staged_attempts as u64, "load");
        lines.push(format!(
            "  {loads} staged and not committed: `lakeql recover` removes abandoned ones"
        ));
    }
    lines
}
