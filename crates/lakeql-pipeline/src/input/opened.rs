//! An input whose files have been found.

use arrow_schema::FieldRef;
use lakeql_read::Source;
use lakeql_table::InputFile;

use super::tables::SourceTables;
use crate::bind::InputOrigin;
use crate::remedy::Note;

#[derive(Default)]
pub(crate) struct Opened {
    pub(crate) sources: Vec<Source>,
    /// The lasting name and the version of each source that is a file, if only new ones are wanted.
    pub(crate) files: Vec<(String, InputFile)>,
    /// Whether a source is on an object store, so that reading it waits.
    pub(crate) is_remote: bool,
    pub(crate) json_schema: Option<serde_json::Value>,
    /// The columns whose types a Delta table among the inputs declares.
    pub(crate) declared: Vec<FieldRef>,
    pub(crate) notes: Vec<Note>,
    pub(crate) tables: SourceTables,
    /// The sources that are data files of the table being written, from its root.
    pub(crate) own_files: Vec<String>,
    pub(super) has_other_files: bool,
}

impl Opened {
    pub(crate) fn of(sources: Vec<Source>) -> Self {
        Self { sources, ..Self::default() }
    }

    pub(crate) fn origin(&self) -> InputOrigin {
        let (keys, redundant_keys) = self.tables.keys();
        InputOrigin {
            keys,
            redundant_keys,
            has_own_files: !self.own_files.is_empty(),
            is_own_table: !self.own_files.is_empty() && !self.has_other_files,
        }
    }
}
