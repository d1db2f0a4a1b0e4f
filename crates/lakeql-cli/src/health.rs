//! The text of `lakeql check` and `lakeql recover`.

use lakeql_pipeline::{Findings, Recovery};

use crate::output::{counted, first_few};

/// Every damaged file is named, since each needs attention.
pub(crate) fn findings(found: &Findings) -> Vec<String> {
    let each = |paths: &[String], what: &str| {
        Vec::from_iter(paths.iter().map(|path| format!("  {path} {what}")))
    };
    let mut lines = each(&found.lost_state, "is missing from the log, or damaged: restore it");
    lines.extend(each(&found.missing, "is missing"));
    lines.extend(each(
        &found.resized,
        "is cut or changed: its size is not the one that was committed",
    ));
    lines.extend(
        found
            .unreadable
            .iter()
            .map(|file| format!("  {} is unreadable: {}", file.path, file.reason)),
    );
    if !found.missing.is_empty() || !found.resized.is_empty() {
        lines.push(
            "  restore each, or overwrite its partition and then run `lakeql recover`".into(),
        );
    }
    lines.extend(each(&found.late_copies, "was replaced, and has come back: run `lakeql recover`"));
    lines.extend(first_few(
        each(&found.unknown, "is not in the log, and counts as data").into_iter(),
    ));
    if found.has_unfinished_load {
        lines.push("  the last load is committed but unfinished: run `lakeql recover`".into());
    }
    let verdict = if found.is_damaged() { "the table is damaged" } else { "no damage" };
    lines.push(format!("Checked {}: {verdict}", counted(found.files_checked as u64, "file")));
    lines
}

pub(crate) fn recovery(done: &Recovery) -> Vec<String> {
    let loads = counted(done.loads_finished as u64, "committed load");
    let attempts = counted(done.attempts_removed as u64, "abandoned load");
    let kept = done.attempts_kept;
    let mut lines = vec![format!(
        "Finished {loads}; removed the files of {attempts}; kept {kept} newer than --older-than"
    )];
    if done.files_removed > 0 {
        lines.push(format!(
            "Removed {} that no version needs",
            counted(done.files_removed as u64, "file")
        ));
    }
    if done.late_copies_removed > 0 {
        let copies = counted(done.late_copies_removed as u64, "replaced file");
        lines.push(format!("Removed {copies} that a stalled writer had put back"));
    }
    lines.extend(first_few(done.files_missing.iter().map(|path| format!("  {path} is missing"))));
    lines.extend(first_few(done.files_given_up.iter().map(|path| {
        format!("  {path} was missing, and is given up: a later load has replaced its partition")
    })));
    lines.extend(first_few(
        done.files_unknown
            .iter()
            .map(|path| format!("  {path} is not in the log, and is left alone")),
    ));
    lines
}
