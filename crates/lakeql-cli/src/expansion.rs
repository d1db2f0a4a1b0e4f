//! Undoes what a shell's `table/*` adds to the inputs that a user means.

use crate::output;

/// The directories in which writers keep their logs.
const LOGS: [&str; 3] = ["_lakeql", "_delta_log", "_spark_metadata"];
/// What else they leave beside their data.
const LEFTOVERS: [&str; 4] = ["_temporary", "_metadata", "_common_metadata", "_SUCCESS"];

/// Leaves out a writer's bookkeeping, with a note, unless nothing else is named.
pub(crate) fn without_bookkeeping(inputs: &[String]) -> Vec<&String> {
    let (skipped, data): (Vec<_>, Vec<_>) = inputs.iter().partition(|path| is_bookkeeping(path));
    if data.is_empty() {
        return skipped;
    }
    if let Some(first) = skipped.first() {
        let count = output::counted(skipped.len() as u64, "input");
        output::warn(
            "note",
            &format!("skipped {count} of a writer's bookkeeping, such as {first:?}"),
        );
    }
    data
}

fn is_bookkeeping(path: &str) -> bool {
    let names = Vec::from_iter(path.split_terminator('/'));
    let is_hadoop_job = |pair: &[&str]| pair[0] == "_temporary" && pair[1].parse::<u32>().is_ok();
    names.iter().any(|name| LOGS.contains(name))
        || names.last().is_some_and(|name| LEFTOVERS.contains(name))
        || names.windows(2).any(is_hadoop_job)
}
