//! Chooses the files to load among those of a directory or a glob.
//!
//! A file that may hold records is loaded or refused. Only one that cannot is skipped.

use lakeql_read::{Format, may_be_prose, may_hold_data};
use lakeql_storage::FileInfo;
use lakeql_table::paths::is_hidden;

use super::managed::{ManagedTable, check_not_manifest};
use super::tables::unreadable;
use crate::error::PipelineError;

/// What writers call the files beside their data, after an underscore.
const SIDECARS: [&str; 7] =
    ["metadata", "common_metadata", "schema", "manifest", "stats", "success", "committed"];
/// How the names of copies and of unfinished files end.
const UNFINISHED: [&str; 11] = [
    ".tmp",
    ".temp",
    ".part",
    ".partial",
    ".inprogress",
    ".crdownload",
    "._copying_",
    ".bak",
    ".old",
    ".orig",
    "~",
];

/// What a location and the settings say about the files that are wanted.
#[derive(Clone, Copy)]
pub(super) struct Wanted<'a> {
    pub(super) location: &'a str,
    pub(super) is_pattern: bool,
    pub(super) has_format: bool,
}

impl Wanted<'_> {
    /// Takes the hidden files out of `files`, and then the documents and the like, which it returns.
    pub(super) fn leave_out_others(
        self,
        files: &mut Vec<FileInfo>,
    ) -> Result<Vec<FileInfo>, PipelineError> {
        let hidden: Vec<_> = files.extract_if(.., |file| is_hidden(&file.path)).collect();
        if let Some(file) = hidden.iter().find(|file| is_hidden_data(&file.path)) {
            return Err(self.doubt(file, "starts with _, as files that readers skip do"));
        }
        let is_asked_for = self.is_pattern && !files.iter().any(|file| may_hold_data(&file.path));
        Ok(files.extract_if(.., |file| !is_asked_for && !may_hold_data(&file.path)).collect())
    }

    /// Refuses what is not plain data. `tables` are those among the directory's files, wanted or not.
    pub(super) fn check(
        self,
        files: &[FileInfo],
        tables: &[ManagedTable],
    ) -> Result<(), PipelineError> {
        if let Some(table) =
            tables.iter().find(|table| files.iter().any(|file| table.holds(&file.path)))
        {
            return Err(table.refusal(self.location));
        }
        let has_known = files.iter().any(|file| Format::of_file(&file.path).is_some());
        for file in files {
            check_not_manifest(&file.path)?;
            let name = file.path.rsplit('/').next().unwrap_or_default().to_ascii_lowercase();
            if has_known && is_unfinished(&name) {
                return Err(self.doubt(file, "is named as a copy or an unfinished file"));
            } else if has_known && may_be_prose(&name) && !self.has_format {
                return Err(self.doubt(file, "does not show its format, unlike the others"));
            }
        }
        Ok(())
    }

    fn doubt(self, file: &FileInfo, why: &str) -> PipelineError {
        let path = &file.path;
        let why = format!(
            "{path:?} may hold data, but {why}; name the files to load, or give a glob that leaves it out"
        );
        unreadable(self.location, why)
    }
}

pub(super) fn is_unfinished(path: &str) -> bool {
    UNFINISHED.iter().any(|end| path.to_ascii_lowercase().ends_with(end))
}

/// Whether only its own underscore hides a file of a known format.
fn is_hidden_data(path: &str) -> bool {
    let (directory, name) = path.rsplit_once('/').unwrap_or(("", path));
    let is_data =
        |name: &str| !SIDECARS.iter().any(|sidecar| name.to_ascii_lowercase().starts_with(sidecar));
    !is_hidden(directory)
        && name.strip_prefix('_').is_some_and(is_data)
        && Format::of_file(name).is_some()
}
