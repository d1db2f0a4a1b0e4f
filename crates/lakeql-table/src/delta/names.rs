//! What the name of a file that the log does not have tells about it.

use uuid::Uuid;

/// The name of a file that lies where data does: at the root, or under `key=value` directories.
pub(super) fn name_in_partition(path: &str) -> Option<&str> {
    let mut names = path.rsplit('/');
    names.next().filter(|_| names.all(|directory| directory.contains('=')))
}

pub(super) fn is_named_by_lakeql(path: &str) -> bool {
    let stem = name_in_partition(path).and_then(|name| name.strip_suffix(".parquet"));
    stem.and_then(|stem| stem.parse::<Uuid>().ok()).is_some_and(|id| id.get_version_num() == 7)
}
