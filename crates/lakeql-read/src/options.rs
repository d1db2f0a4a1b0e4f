use std::str::FromStr;

use lakeql_partition::Tz;

use crate::error::{OptionError, ReadError};
use crate::file_names::{extension, has_plain_name};
use crate::remedy::Remedy;

/// How to read the inputs. The defaults suit ordinary files.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReadOptions {
    /// The format of every input. By default each one's extension or first bytes tell.
    pub format: Option<Format>,
    /// A JSON Schema that sets the types of the columns that it names.
    pub json_schema: Option<serde_json::Value>,
    /// The key of the array of records, in each JSON object that wraps one. It may be dotted.
    pub records: Option<String>,
    /// The CSV separator, an ASCII character. By default the first rows tell.
    pub delimiter: Option<u8>,
    /// Whether quotes enclose CSV fields, or are plain text. By default they enclose, but not
    /// lines that look like whole rows of a tab-separated file: that is a fault.
    pub quotes: Option<bool>,
    /// The text encoding's label, such as `windows-1252`. By default UTF-8, or UTF-16 by its mark.
    pub encoding: Option<String>,
    /// The CSV words for null among numbers, dates and booleans, in any case.
    /// By default `NA`, `N/A`, `#N/A`, `NULL` and `\N`.
    pub null_words: Option<Vec<String>>,
    /// The lines above the CSV header. By default a title is recognised.
    pub skip_rows: Option<usize>,
    /// Whether the first CSV row names the columns. By default it does, unless `columns` is given,
    /// and one that looks like a record is an error. Columns without a name are `c1`, `c2` and so on.
    pub header: Option<bool>,
    /// The names of a CSV file's columns, or of the values of JSON rows that are arrays.
    pub columns: Option<Vec<String>>,
    /// Whether backslashes in CSV start escapes, as in a database's dump. By default they are text,
    /// a field that is `\N` is null, and a row that seems to have escapes is a fault.
    pub backslash_escapes: Option<bool>,
    /// The decimal mark of CSV numbers that can be read in two ways, such as `1.234`. By default the
    /// other numbers tell.
    pub decimal_mark: Option<DecimalMark>,
    /// What starts a CSV line that is to be skipped, or empty text if nothing does. By default a line
    /// that looks like a comment is a fault.
    pub comment: Option<String>,
    /// The zone of times that have no offset, in a column where others have one.
    pub time_zone: Tz,
}

/// What stands between a number's whole part and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    /// As in `1,234.5`.
    Point,
    /// As in `1.234,5`.
    Comma,
}

impl DecimalMark {
    pub(crate) fn byte(self) -> u8 {
        if self == Self::Point { b'.' } else { b',' }
    }
}

/// An input format. Compression is recognised around any of them.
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
    /// The format that a file's name shows, as in `events.JSONL.gz` or the rotated `app.json.1`.
    pub fn of_file(name: &str) -> Option<Self> {
        extension(name).parse().ok()
    }

    /// The format of a file whose name does not show it, by its first bytes.
    pub(crate) fn guess(name: &str, start: &[u8]) -> Result<Self, ReadError> {
        let (text, ..) = encoding_rs::UTF_8.decode(start);
        let text = text.trim_start();
        match start {
            [b'P', b'A', b'R', b'1', ..] => Ok(Self::Parquet),
            [b'A', b'R', b'R', b'O', b'W', b'1', ..] | [0xff, 0xff, 0xff, 0xff, ..] => {
                Ok(Self::Arrow)
            }
            _ if text.strip_prefix("null").unwrap_or(text).trim_start().starts_with(['{', '[']) => {
                Ok(Self::Json)
            }
            _ if has_plain_name(name) => Ok(Self::Csv),
            _ => Err(ReadError::ambiguous(name, "the format is unknown", [Remedy::Format(None)])),
        }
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
