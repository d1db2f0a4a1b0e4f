//! Reads JSON, CSV, Parquet and Arrow IPC into Arrow batches, in parallel and with exact types.
//!
//! Types are inferred from every record, not from a sample, and no value changes silently:
//! `02134` stays text, and a 20-digit integer never becomes a double. The resulting types are ones
//! that Trino and Spark read correctly.
//!
//! ```
//! use lakeql_read::{ReadOptions, Reader, Source, type_name};
//!
//! let csv = Source::bytes("sales.csv", "zip;price;sold\n02134;1,5;2025-03-20\n");
//! let batches = Reader::open(vec![csv], ReadOptions::default())?.read_all()?;
//!
//! let types: Vec<_> = batches[0].columns().iter().map(|c| type_name(c.data_type())).collect();
//! assert_eq!(types, ["string", "double", "date"]);
//! # Ok::<(), lakeql_read::ReadError>(())
//! ```
//!
//! To stream a large input on several threads, share a [`Scan`] between them.

mod cells;
mod column_type;
mod csv;
mod decoded;
mod error;
mod evidence;
mod fault;
mod file_names;
mod findings;
mod inference;
mod join;
mod json;
mod json_schema;
mod limits;
mod lock;
mod names;
mod notes;
mod options;
mod pending;
mod reader;
mod remedy;
mod scan;
mod shape;
mod source;
mod spellings;
mod strings;
mod text;
mod typed;
mod types;

pub use column_type::ColumnType;
pub use decoded::Batch;
pub use error::{OptionError, ReadError};
pub use fault::{BadQuote, Doubt, Fault, Malformed, Position, RowFault};
pub use file_names::{may_be_prose, may_hold_data};
pub use join::{common_type, widened_type, widens_without_loss};
pub use lakeql_partition::Tz;
pub use limits::{MAX_COLUMNS, MAX_DEPTH, MAX_RECORD_BYTES};
pub use options::{ChunkSize, DecimalMark, Format, ReadOptions};
pub use reader::{Reader, Typing};
pub use remedy::{Note, Remedy, shell_word};
pub use scan::chunk::Chunk;
pub use scan::threads::Scan;
pub use source::live::{LiveStream, Piece};
pub use source::{RangeRead, Source};
pub use strings::into_strings;
pub use text::piece::TextPiece;
pub use typed::annotations::Annotations;
pub use typed::convert::convert;
pub use typed::geo::is_same_geometry;
pub use typed::parquet::footer_fields;
pub use types::{TypeOrigin, list_of, map_of, storable, type_name};
pub use {arrow_array, arrow_schema, bytes, parquet, serde_json};
