//! What an operation that writes files tells its caller.

use lakeql_table::Column;
use serde::Serialize;

use crate::remedy::Note;

/// What a load, a commit of tickets, a delete or a compaction did, or in a dry run would do.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct WriteReport {
    /// The records in the input.
    pub records_read: u64,
    /// The records in the new files. One that went to both directories counts once.
    pub records_written: u64,
    /// The records set aside.
    pub records_rejected: u64,
    /// The records that the filter left out.
    pub records_filtered: u64,
    /// The records that have lost to another with their key, or to a newer row.
    pub records_superseded: u64,
    /// The records of a merge whose keys the table did not have.
    pub records_inserted: u64,
    /// The records of a merge that have replaced a row.
    pub records_updated: u64,
    /// The rows that a delete, or a merge's deletes, have removed.
    pub records_deleted: u64,
    /// The new files, from the table's root.
    pub files_written: Vec<String>,
    /// The files that they replace.
    pub files_removed: Vec<String>,
    /// The partitions that got a file.
    pub partitions: usize,
    /// The size of the new files.
    pub bytes_written: u64,
    /// Whether the table had this load id or all these files already, so that nothing was written.
    pub already_loaded: bool,
    /// Whether this was a dry run.
    pub dry_run: bool,
    /// The table's columns after the load.
    pub schema: Vec<ColumnInfo>,
    /// The columns that are stored under another name than the input's.
    pub renamed: Vec<Rename>,
    /// The version that a feed's load went to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub feed_version: Option<u32>,
    /// The catalog's tables that show the load.
    pub tables_registered: Vec<String>,
    /// What a person should know about how the input was taken.
    pub notes: Vec<Note>,
}

impl WriteReport {
    /// The two reports as one, with the later one's schema.
    #[must_use]
    pub fn and(self, later: Self) -> Self {
        Self {
            records_read: self.records_read + later.records_read,
            records_written: self.records_written + later.records_written,
            records_rejected: self.records_rejected + later.records_rejected,
            records_filtered: self.records_filtered + later.records_filtered,
            records_superseded: self.records_superseded + later.records_superseded,
            records_inserted: self.records_inserted + later.records_inserted,
            records_updated: self.records_updated + later.records_updated,
            records_deleted: self.records_deleted + later.records_deleted,
            files_written: [self.files_written, later.files_written].concat(),
            files_removed: [self.files_removed, later.files_removed].concat(),
            partitions: self.partitions + later.partitions,
            bytes_written: self.bytes_written + later.bytes_written,
            dry_run: self.dry_run || later.dry_run,
            notes: [self.notes, later.notes].concat(),
            ..later
        }
    }
}

/// A column of a table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ColumnInfo {
    /// Its name in the table.
    pub name: String,
    /// Its type, in Hive's spelling. It is `void` while the column has only been null.
    #[serde(rename = "type")]
    pub data_type: String,
}

impl ColumnInfo {
    pub(crate) fn of(columns: &[Column]) -> Vec<Self> {
        let info = |column: &Column| Self {
            name: column.name.clone(),
            data_type: column.kind.to_string(),
        };
        columns.iter().map(info).collect()
    }
}

/// A column's name in the input and in the table. Nested names are dotted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Rename {
    /// In the input.
    pub from: String,
    /// In the table.
    pub to: String,
}
