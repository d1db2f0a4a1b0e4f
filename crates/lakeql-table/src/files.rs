//! A dataset's files, as a listing or a log has them.

use std::collections::BTreeMap;

use lakeql_partition::PartitionPath;
use lakeql_storage::FileInfo;

use crate::facts::FileFacts;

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
