//! Paths within a table, and which of them are data.

use futures::{StreamExt, TryStreamExt, stream};
use lakeql_storage::{FileInfo, Listing, StorageError, StorageOperations};

/// The directory that makes a table a Delta table.
pub const DELTA_LOG: &str = "_delta_log";

/// Storage calls in flight, few enough for a small limit on open files.
pub const CONCURRENCY: usize = 16;

/// Joins two paths, either of which may be empty.
pub fn join(directory: &str, name: &str) -> String {
    match (directory, name) {
        ("", path) | (path, "") => path.to_owned(),
        _ => format!("{directory}/{name}"),
    }
}

/// Whether readers skip a path: they do if a name in it starts with `_` or `.`, and is no key.
pub fn is_hidden(path: &str) -> bool {
    path.split('/')
        .any(|name| name.starts_with('.') || name.starts_with('_') && !name.contains('='))
}

/// Whether a file is named as some tool names Parquet files. Hive and Trino give theirs a number
/// and no extension, and Spark ends its Hive tables' files in `.c000`.
pub fn is_named_like_parquet(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default();
    match name.rsplit_once('.') {
        Some((_, "parquet" | "parq" | "pq")) => true,
        Some((_, extension)) => {
            extension.strip_prefix('c').is_some_and(|n| n.parse::<u16>().is_ok())
        }
        None => name.contains(|character: char| character.is_ascii_digit()),
    }
}

/// The files at a table's root, and with `is_deep` those below it, that are not hidden. The
/// table's log is not even listed.
pub(crate) async fn list_root(
    storage: &dyn StorageOperations,
    is_deep: bool,
) -> Result<Vec<FileInfo>, StorageError> {
    let Listing { mut files, mut directories } = storage.list_directory("", None).await?;
    directories.retain(|directory| is_deep && !is_hidden(directory));
    let below = stream::iter(directories).map(|own| async move { storage.list(&own).await });
    files.extend(below.buffered(CONCURRENCY).try_concat().await?);
    files.retain(|file| !is_hidden(&file.path));
    Ok(files)
}

/// Whether an engine named the file, as in `part-0.parquet`, and not a person. A directory of
/// people's files is no table, and a replacement must leave them alone.
pub fn is_named_by_a_writer(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default();
    let is_generated =
        stem.len() >= 8 && stem.chars().all(|c| c.is_ascii_hexdigit() || "-_".contains(c));
    let is_date = stem.len() <= "2025-01-31".len() && !stem.starts_with("00");
    let is_numbered = ["part-", "part.", "data_"].iter().any(|start| {
        name.strip_prefix(start).is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
    });
    is_named_like_parquet(name) && (is_numbered || is_generated && !is_date || !name.contains('.'))
}
