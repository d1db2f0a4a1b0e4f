//! Whether other writers' commits have changed the files or the inputs that a change depends on.

use foldhash::HashSet;
use futures::{StreamExt, TryStreamExt, stream};

use crate::change::Change;
use crate::entry::Entry;
use crate::error::TableError;
use crate::log::Log;
use crate::paths::CONCURRENCY;

/// Why a [`Change`] must be made again.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Outdated {
    /// Its files no longer fit the table's columns, partitioning or rules.
    #[error("another writer has changed the table's columns, partitioning or rules")]
    Definition,
    /// A file that it has read is gone.
    #[error("another writer has replaced {0}")]
    FileRemoved(String),
    /// It needed to see every file, and there is a new one.
    #[error("another writer has added {0}")]
    FileAdded(String),
    /// The listing of the table's files may be incomplete.
    #[error("another writer has committed while the table's files were listed")]
    Listing,
    /// One of its input files is loaded.
    #[error("another writer has loaded {0}")]
    InputLoaded(String),
    /// A bookmark that it follows has moved, so its records may be loaded.
    #[error("another writer has moved the bookmark {0:?}")]
    BookmarkMoved(String),
    /// The entries to check it against have expired.
    #[error("the commits that were made meanwhile have expired from the log")]
    LogExpired,
}

/// Checks a change against the entries after `checked`, up to `last`. For a plain append, none
/// is read.
pub async fn check_dependencies(
    log: &dyn Log,
    change: &Change,
    checked: u64,
    last: u64,
) -> Result<Option<Outdated>, TableError> {
    let parts = || change.datasets.iter();
    let files: HashSet<&String> =
        parts().flat_map(|part| part.removed.iter().chain(&part.read)).collect();
    let watched = Vec::from_iter(parts().filter(|part| part.needs_all_files));
    if files.is_empty() && watched.is_empty() && change.marks.inputs.is_empty() {
        return Ok(None);
    }

    let clash = |entry: Option<Entry>| {
        let Some(entry) = entry else { return Some(Outdated::LogExpired) };
        let is_watched = |path: &String| {
            entry.number > change.additions_checked
                && watched.iter().any(|part| part.dataset.locate(path).is_some())
        };
        let loaded = entry.inputs.into_keys().find(|name| change.marks.inputs.contains_key(name));
        let removed = entry.removed.into_iter().find(|path| files.contains(path));
        let added = entry.added.into_iter().map(|file| file.path).find(is_watched);
        (loaded.map(Outdated::InputLoaded))
            .or(removed.map(Outdated::FileRemoved))
            .or(added.map(Outdated::FileAdded))
    };
    let numbers = stream::iter(checked + 1..=last);
    let mut entries = numbers.map(|number| log.entry(number)).buffered(CONCURRENCY);
    while let Some(entry) = entries.try_next().await? {
        if let Some(outdated) = clash(entry) {
            return Ok(Some(outdated));
        }
    }
    Ok(None)
}
