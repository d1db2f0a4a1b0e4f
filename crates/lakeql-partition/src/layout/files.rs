use chrono::{DateTime, Datelike, Timelike, Utc};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Layout, PartitionPath};

const EXTENSION: &str = ".parquet";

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
    fn stem(self) -> String {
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

impl Layout {
    /// The directory that holds a partition's files. Under leaf storage, its neighbours' are there too.
    pub fn directory<'a>(&self, path: &'a PartitionPath) -> &'a str {
        match self.naming() {
            FileNaming::Leaf => split_last(path.as_str()).0,
            _ => path.as_str(),
        }
    }

    /// The path of one of a partition's files, relative to the data directory.
    pub fn file_path(&self, path: &PartitionPath, name: FileName) -> String {
        let separator = match self.naming() {
            FileNaming::Leaf => "_",
            _ if path.as_str().is_empty() => "",
            _ => "/",
        };
        [path.as_str(), separator, &name.stem(), EXTENSION].concat()
    }

    /// The inverse of [`file_path`](Self::file_path): a file's partition, and its number if files have one.
    ///
    /// `None` if the file is at another depth or under other keys. Only leaf storage restricts the file's name.
    pub fn locate(&self, file_path: &str) -> Option<(PartitionPath, Option<u64>)> {
        let (directory, name) = split_last(file_path);
        let (path, number) = match self.naming() {
            _ if name.is_empty() => return None,
            FileNaming::Leaf => {
                let (path, name) = file_path.rsplit_once('_')?;
                (path, Some(file_number(name)?))
            }
            FileNaming::Bucket => (directory, file_number(name)),
            FileNaming::Uuid | FileNaming::Feed => (directory, None),
        };
        Some((self.parse_path(path)?, number))
    }
}

fn split_last(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

fn file_number(name: &str) -> Option<u64> {
    name.strip_suffix(EXTENSION).filter(|stem| !stem.starts_with('+'))?.parse().ok()
}
