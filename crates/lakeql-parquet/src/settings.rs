//! The choices that shape a file.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// The key under which Arrow's writers store the Arrow schema.
pub(crate) const ARROW_SCHEMA_KEY: &str = "ARROW:schema";

/// The codec of the pages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Compression {
    /// Snappy, except in columns that it does not shrink.
    #[default]
    Snappy,
    /// Zstandard, at level 1 by default.
    Zstd,
    /// gzip, at level 6 by default.
    Gzip,
    /// No codec.
    None,
}

impl Compression {
    /// The name that Parquet's metadata has for it, such as `SNAPPY`.
    pub fn parquet_name(self) -> &'static str {
        match self {
            Self::Snappy => "SNAPPY",
            Self::Zstd => "ZSTD",
            Self::Gzip => "GZIP",
            Self::None => "UNCOMPRESSED",
        }
    }

    fn levels(self) -> Option<RangeInclusive<i32>> {
        match self {
            Self::Zstd => Some(1..=22),
            Self::Gzip => Some(1..=9),
            Self::Snappy | Self::None => None,
        }
    }
}

impl FromStr for Compression {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        spelled(text, "the compression", &[Self::Snappy, Self::Zstd, Self::Gzip, Self::None])
    }
}

impl fmt::Display for Compression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Which encodings a file may use. It is spelled `1` or `2`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ParquetVersion {
    /// PLAIN, RLE and dictionary pages, which every reader gets right.
    #[default]
    #[serde(rename = "1")]
    V1,
    /// Also DELTA_BINARY_PACKED, which makes integers, dates and timestamps smaller. fastparquet
    /// and Polars 0.20 return wrong values for it, and Spark 3.2 cannot read it.
    #[serde(rename = "2")]
    V2,
}

impl FromStr for ParquetVersion {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        spelled(text, "the Parquet version", &[Self::V1, Self::V2])
    }
}

impl fmt::Display for ParquetVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The one of `values` that is spelled as `text`, in any case.
fn spelled<T: Copy + ToString>(text: &str, setting: &'static str, values: &[T]) -> Result<T> {
    let names: Vec<String> = values.iter().map(T::to_string).collect();
    match names.iter().position(|name| name.eq_ignore_ascii_case(text)) {
        Some(place) => Ok(values[place]),
        None => {
            let problem = format!("must be one of {}, not {text:?}", names.join(", "));
            Err(Error::Setting { setting, problem })
        }
    }
}

/// The finer settings of a file. By default none is set.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ParquetOptions {
    /// The rows of a row group. A group has fewer only if it is a partition's last, or would not
    /// fit in the memory budget or in half a file. By default a group has about 130,000 rows, or
    /// about 1 MiB for each column.
    pub row_group_size: Option<usize>,
    /// From 1 to 22 for zstd, and from 1 to 9 for gzip. The other codecs have no levels.
    pub compression_level: Option<i32>,
    /// The columns that get a bloom filter in each row group. A dotted path names a struct's field,
    /// and the name of a nested column stands for all that it holds.
    pub bloom_filters: Vec<String>,
    /// Keys and values for each footer. They replace those of the Arrow schema's metadata.
    pub metadata: Vec<(String, String)>,
}

impl ParquetOptions {
    /// Checks all that can be checked without a schema. [`write`](crate::write) does so too.
    pub fn validate(&self, compression: Compression) -> Result<()> {
        let invalid = |setting, problem| Err(Error::Setting { setting, problem });
        if self.row_group_size == Some(0) {
            return invalid("the row group size", "must be at least 1".into());
        }
        if self.metadata.iter().any(|(key, _)| key.is_empty() || key == ARROW_SCHEMA_KEY) {
            return invalid("a metadata key", format!("cannot be empty or {ARROW_SCHEMA_KEY}"));
        }
        let problem = match (self.compression_level, compression.levels()) {
            (Some(_), None) => format!("applies to zstd and gzip, not to {compression}"),
            (Some(level), Some(levels)) if !levels.contains(&level) => {
                format!("of {compression} must be from {} to {}", levels.start(), levels.end())
            }
            _ => return Ok(()),
        };
        invalid("the compression level", problem)
    }
}
