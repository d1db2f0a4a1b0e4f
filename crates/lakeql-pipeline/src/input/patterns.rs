//! Expands globs, and walks local directories.

use std::path::Path;

use glob::{MatchOptions, Pattern};
use lakeql_read::ReadError;
use lakeql_storage::FileInfo;

use super::tables::unreadable;
use crate::error::PipelineError;

pub(super) const AS_A_SHELL: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: true,
};

/// What one location stands for.
pub(super) enum Found {
    File,
    /// Paths from the location's directory: all its files, or those that its pattern matches.
    Directory {
        base: String,
        files: Vec<FileInfo>,
        is_pattern: bool,
    },
}

/// The directory before the first wildcard, and the pattern from there.
pub(super) fn split_pattern(location: &str) -> Option<(&str, &str)> {
    let wildcard = location.find(['*', '?', '['])?;
    Some(location.split_at(location[..wildcard].rfind('/').map_or(0, |slash| slash + 1)))
}

/// A pattern stands for the files that it matches, and for those in the directories that it does.
pub(super) fn with_contents(pattern: &str) -> [String; 2] {
    [pattern.to_owned(), format!("{}/**/*", pattern.trim_end_matches('/'))]
}

pub(super) fn find_local(location: &str) -> Result<Found, PipelineError> {
    let (base, pattern) = match (Path::new(location).metadata(), split_pattern(location)) {
        (Ok(found), _) if found.is_dir() => (format!("{}/", location.trim_end_matches('/')), None),
        (Ok(_), _) => return Ok(Found::File),
        (Err(_), Some((base, pattern))) => (base.to_owned(), Some(pattern)),
        (Err(source), None) => {
            return Err(ReadError::Io { file: location.to_owned(), source }.into());
        }
    };
    // An absolute base comes back as it was given, and so can be cut off again.
    let root = std::path::absolute(if base.is_empty() { "." } else { &base })?;
    let escaped_root = Pattern::escape(root.to_string_lossy().trim_end_matches('/'));
    let walks = pattern
        .map_or(vec!["**/*".to_owned()], |pattern| with_contents(pattern).into())
        .into_iter()
        .map(|pattern| glob::glob_with(&format!("{escaped_root}/{pattern}"), AS_A_SHELL))
        .collect::<Result<Vec<_>, _>>()
        .map_err(|error| unreadable(location, error.to_string()))?;
    let mut files = Vec::new();
    for path in walks.into_iter().flatten() {
        let path = path.map_err(|error| unreadable(location, error.to_string()))?;
        if path.is_dir() {
            continue;
        }
        let relative = path
            .strip_prefix(&root)
            .ok()
            .and_then(Path::to_str)
            .ok_or_else(|| unreadable(location, format!("the name {path:?} is not UTF-8")))?;
        files.push(FileInfo {
            path: relative.to_owned(),
            size: 0,
            modified: std::time::UNIX_EPOCH,
            version: None,
        });
    }
    Ok(Found::Directory { base, files, is_pattern: pattern.is_some() })
}
