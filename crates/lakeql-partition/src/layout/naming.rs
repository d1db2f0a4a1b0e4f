//! The ways in which data files are named.

use chrono::{DateTime, Datelike, Timelike, Utc};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

pub(super) const EXTENSION: &str = ".parquet";

/// The most that `_<number>.parquet` adds to a leaf's prefix.
pub(super) const MAX_LEAF_SUFFIX_BYTES: usize = "_18446744073709551615".len() + EXTENSION.len();

/// How the files of a partition are named.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileNaming {
    /// `year=2016/<uuid>.parquet`
    Uuid,
    /// `2016/01/01_0000.parquet`: the last level is a prefix, and numbers start at 0.
    Leaf,
    /// `2016/01/01/0001.parquet`: numbers start at 1.
    Bucket,
    /// `dt=20160101/<id>_20160101093000.00000.SNAPPY.parquet`
    Feed,
}

impl FileNaming {
    /// The number of a partition's first file. `None` if files are not numbered across loads.
    pub fn first_number(self) -> Option<u64> {
        match self {
            Self::Leaf => Some(0),
            Self::Bucket => Some(1),
            Self::Uuid | Self::Feed => None,
        }
    }
}

/// What tells a file from the others of its partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileName<'a> {
    /// For [`FileNaming::Uuid`].
    Uuid(Uuid),
    /// For [`FileNaming::Leaf`] and [`FileNaming::Bucket`].
    Number(u64),
    /// For [`FileNaming::Feed`].
    FeedPart {
        /// Unique to the load.
        id: Uuid,
        /// When the load ran.
        load_time: DateTime<Utc>,
        /// The file's position among the load's files in the partition, from 0.
        part: u32,
        /// The compression codec, such as `SNAPPY`.
        codec: &'a str,
    },
}

impl FileName<'_> {
    pub(super) fn stem(self) -> String {
        match self {
            Self::Uuid(id) => id.to_string(),
            Self::Number(number) => format!("{number:04}"),
            Self::FeedPart { id, load_time: at, part, codec } => {
                let date = format!("{:04}{:02}{:02}", at.year(), at.month(), at.day());
                let time = format!("{:02}{:02}{:02}", at.hour(), at.minute(), at.second());
                format!("{id}_{date}{time}.{part:05}.{}", codec.to_ascii_uppercase())
            }
        }
    }
}
