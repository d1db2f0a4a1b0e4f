use std::str::FromStr;

use lakeql_partition::Tz;

use crate::error::{OptionError, ReadError};

/// How to read the inputs. The defaults suit ordinary files.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// The format of every input. By default each one's extension or first bytes tell.
    pub format: Option<Format>,
    /// A JSON Schema that sets the types of the columns that it names.
    pub json_schema: Option<serde_json::Value>,
    /// The key of the array of records, where one JSON object wraps it. It may be dotted.
    pub records: Option<String>,
    /// The CSV separator, an ASCII character. By default the first rows tell.
    pub delimiter: Option<u8>,
    /// Whether quotes enclose CSV fields, or are plain text. By default they enclose, but not
    /// lines that look like whole rows of a tab-separated file: that is a fault.
    pub quotes: Option<bool>,
    /// The text encoding's label, such as `windows-1252`. By default UTF-8, or UTF-16 by its mark.
    pub encoding: Option<String>,
    /// The CSV words for null among numbers, dates and booleans, in any case.
    /// By default `NA`, `N/A`, `NULL` and `\N`.
    pub null_words: Option<Vec<String>>,
    /// The lines above the CSV header. By default a title is recognised.
    pub skip_rows: Option<usize>,
    /// The zone of times that have no offset, in a column where others have one.
    pub time_zone: Tz,
}

/// An input format. gzip and zstd are recognised around any of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Separated values, with a header.
    Csv,
    /// Tab-separated values, with a header.
    Tsv,
    /// An array of objects, possibly wrapped in one object, or a GeoJSON feature collection, or
    /// objects one after another.
    Json,
    /// Objects one after another, each a record.
    Ndjson,
    /// Apache Parquet.
    Parquet,
    /// Arrow IPC, as a file or a stream.
    Arrow,
}

impl Format {
    /// The format that a file's name shows, as in `events.JSONL.gz`.
    pub fn of_file(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase();
        let mut extensions = name.rsplit_once('/').map_or(&*name, |(_, base)| base).split('.');
        extensions.next();
        extensions.rfind(|last| !["gz", "gzip", "zst", "zstd"].contains(last))?.parse().ok()
    }
}

impl FromStr for Format {
    type Err = ReadError;

    fn from_str(name: &str) -> Result<Self, ReadError> {
        Ok(match name.to_ascii_lowercase().as_str() {
            "csv" | "psv" => Self::Csv,
            "tsv" | "tab" => Self::Tsv,
            "json" | "geojson" => Self::Json,
            "ndjson" | "jsonl" | "ldjson" => Self::Ndjson,
            "parquet" | "parq" | "pq" | "geoparquet" => Self::Parquet,
            "arrow" | "arrows" | "ipc" | "feather" => Self::Arrow,
            _ => return Err(OptionError::Format(name.to_owned()).into()),
        })
    }
}

/// How much to read at a time.
#[derive(Clone, Copy, Debug)]
pub struct ChunkSize {
    /// The bytes to aim for in one batch.
    pub batch_bytes: usize,
    /// The most that a chunk of several batches may hold.
    pub max_bytes: usize,
}

impl Default for ChunkSize {
    fn default() -> Self {
        Self { batch_bytes: 512 << 10, max_bytes: 32 << 20 }
    }
}
