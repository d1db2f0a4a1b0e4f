//! What the log knows of a data file, so that planning need not open it.

use std::collections::BTreeMap;

use lakeql_partition::PartitionPath;
use lakeql_storage::FileInfo;
use serde::{Deserialize, Serialize};

/// The size, shape and value ranges of a data file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FileFacts {
    /// Its size. Facts are ignored for a file that has another size by now.
    pub bytes: u64,
    /// Its rows.
    pub rows: u64,
    /// A fingerprint of its columns and their types: its schema version. It is empty if only
    /// another writer's statistics are known, and so are the three fields below.
    pub schema: String,
    /// The codec of its pages, unless none is compressed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub codec: Option<String>,
    /// The columns that it records being sorted by.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sorted_by: Vec<String>,
    /// Which readers get its values right.
    pub portability: Portability,
    /// The ranges of up to 32 columns outside lists and maps, by their dotted names.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub columns: BTreeMap<String, ColumnFacts>,
}

/// Which readers get a file's values right.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Portability {
    /// All of them.
    #[default]
    Everywhere,
    /// Those that know the encodings of Parquet version 2.
    Version2,
    /// Not all deployed readers do, even among those.
    Misread,
}

/// The range of one column within a file. Whatever is `None` is unknown.
///
/// Bounds are text that casts to the column's type. They leave out nulls and NaN. The bounds of
/// text are cut to 32 bytes, so they enclose the values and need not be among them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Compact", into = "Compact")]
pub struct ColumnFacts {
    /// No value is less.
    pub min: Option<String>,
    /// No value is greater.
    pub max: Option<String>,
    /// The number of nulls.
    pub nulls: Option<u64>,
}

/// An array takes half the room of an object, and the log holds many.
type Compact = (Option<String>, Option<String>, Option<u64>);

impl From<Compact> for ColumnFacts {
    fn from((min, max, nulls): Compact) -> Self {
        Self { min, max, nulls }
    }
}

impl From<ColumnFacts> for Compact {
    fn from(ColumnFacts { min, max, nulls }: ColumnFacts) -> Self {
        (min, max, nulls)
    }
}

/// One of a dataset's files.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DataFile {
    /// Its path from the table's root, and its size.
    pub info: FileInfo,
    /// Its number, in a layout that numbers files.
    pub number: Option<u64>,
    /// What the log knows of it. There is nothing for a file that another tool has added.
    pub facts: Option<FileFacts>,
    /// The rows that are deleted though the file has them. Its facts do not count them.
    #[cfg(feature = "delta")]
    pub deletion_vector: Option<crate::deletion_vector::DeletionVector>,
}

impl DataFile {
    /// A file that is known only from a listing.
    pub fn new(info: FileInfo) -> Self {
        Self {
            info,
            number: None,
            facts: None,
            #[cfg(feature = "delta")]
            deletion_vector: None,
        }
    }

    /// How many of the rows that it holds are deleted.
    pub fn deleted_rows(&self) -> u64 {
        #[cfg(feature = "delta")]
        if let Some(vector) = &self.deletion_vector {
            return vector.rows();
        }
        0
    }
}

/// The files of each partition, in the order that they were written.
pub type Partitions = BTreeMap<PartitionPath, Vec<DataFile>>;

/// A dataset's files, compared with its log.
#[derive(Clone, Debug, Default)]
pub struct Inventory {
    /// The files that hold its rows.
    pub partitions: Partitions,
    /// Those of them that the log does not know.
    pub unknown: Vec<String>,
    /// Those of them whose size is not the one that the log has.
    pub resized: Vec<String>,
    /// The files that the log has, and that are not there.
    pub missing: Vec<String>,
    /// Replaced files that a stalled writer has copied back. They are not among the partitions.
    pub late_copies: Vec<String>,
}
