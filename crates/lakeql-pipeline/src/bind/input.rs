//! What binding knows of an input, and what it asks of its reader.

use std::collections::BTreeMap;

use arrow_array::RecordBatch;
use arrow_schema::Fields;
use lakeql_partition::Tz;
use lakeql_read::{Annotations, ColumnType, ReadError, Reader, TypeOrigin, Typing};

/// What the places of an input's files say about it.
#[derive(Clone, Debug, Default)]
pub(crate) struct InputOrigin {
    /// The columns that come from `key=value` directories.
    pub(crate) keys: Vec<String>,
    /// Those of them that only repeat what the files' columns say.
    pub(crate) redundant_keys: Vec<String>,
    /// Whether some of it is the table's own files.
    pub(crate) has_own_files: bool,
    /// Whether all of it is the table's own files, to which its masks have been applied.
    pub(crate) is_own_table: bool,
}

/// An input's columns as they are known so far.
#[derive(Clone, Debug)]
pub(crate) struct InputColumns {
    pub(crate) fields: Fields,
    pub(crate) typing: Typing,
    /// Whether a header or a schema lists the columns, so that an absent one is gone for good.
    pub(crate) is_listed: bool,
    /// Whether the input is known to have no record.
    pub(crate) is_empty: bool,
    /// The first records, if the planner has asked for them.
    pub(crate) sample: Option<RecordBatch>,
    /// The GeoParquet metadata of its files.
    pub(crate) geo: Option<serde_json::Value>,
    pub(crate) annotations: Annotations,
    /// The name that a header has repeated, by the numbered name of the repeat.
    pub(crate) repeats: BTreeMap<String, String>,
    /// The paths at which a value has failed to fit the table's type.
    pub(crate) drifted: Vec<Vec<String>>,
}

impl InputColumns {
    /// An input without records and without columns cannot have those that the settings name.
    pub(crate) fn is_blank(&self) -> bool {
        self.is_empty && self.fields.is_empty()
    }
}

/// The types and readings that a plan needs its input in.
#[derive(Default)]
pub(crate) struct ReadAs {
    pub(crate) time_zone: Tz,
    /// Directory keys of the input that are not to be read.
    pub(crate) dropped_keys: Vec<String>,
    pub(crate) user_types: Vec<(Vec<String>, ColumnType)>,
    /// The table's types, under the input's names. A struct need not be complete.
    pub(crate) table_types: Fields,
    pub(crate) readings: Vec<(Vec<String>, String)>,
    /// The columns whose values name directories, where `3.10` must not become `3.1`.
    pub(crate) keys: Vec<Vec<String>>,
}

impl ReadAs {
    /// Reads nothing. It may show the reader new fields, as when text becomes a struct.
    pub(crate) fn apply(self, reader: &mut Reader) -> Result<(), ReadError> {
        reader.set_time_zone(self.time_zone);
        for (path, column_type) in self.user_types {
            reader.set_type(&path, column_type, TypeOrigin::User);
        }
        reader.set_types(&self.table_types, TypeOrigin::Table);
        self.keys.iter().for_each(|path| reader.keep_spelling(path));
        self.dropped_keys.iter().for_each(|key| reader.drop_key(key));
        self.readings.iter().try_for_each(|(path, reading)| reader.set_reading(path, reading))
    }
}
