//! The flags that say how `write` reads its input.

use std::path::PathBuf;

use clap::Args;
use lakeql_pipeline::read::{ColumnType, DecimalMark, Format};

use crate::values;

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub(crate) struct Reading {
    /// csv, tsv, json, ndjson, parquet or arrow [default: by extension]
    #[arg(long)]
    pub(crate) format: Option<Format>,
    /// A JSON Schema that sets the columns' types
    #[arg(long, value_name = "FILE")]
    pub(crate) schema: Option<PathBuf>,
    /// Set one column's type: string, json, bigint, double, decimal(P,S), date...; repeatable
    #[arg(long = "type", value_name = "COL=TYPE", value_parser = values::column_type)]
    pub(crate) types: Vec<(String, ColumnType)>,
    /// Read dates in a Java pattern, or as epoch_seconds, _millis, _micros or _nanos; repeatable
    #[arg(long, value_name = "COL=PATTERN", value_parser = values::date_format)]
    pub(crate) date_format: Vec<(String, ColumnType)>,
    /// The CSV separator; also `tab`, `space` or a byte such as \x01 [default: from the first rows]
    #[arg(long, value_name = "CHAR", value_parser = values::delimiter)]
    pub(crate) delimiter: Option<u8>,
    /// Whether quotes enclose CSV fields; false makes them plain text
    #[arg(long, value_name = "BOOL")]
    pub(crate) quotes: Option<bool>,
    /// `backslash` reads a database's dump, with \t, \n and \N; `none` makes backslashes plain text
    #[arg(long, value_name = "STYLE", value_parser = values::escape)]
    pub(crate) escape: Option<bool>,
    /// Whether the first CSV row names the columns; with false they are c1, c2...
    #[arg(long, value_name = "BOOL")]
    pub(crate) header: Option<bool>,
    /// The names of the columns of a CSV file without a header
    #[arg(long = "columns", id = "columns", value_name = "A,B,...", value_delimiter = ',')]
    pub(crate) column_list: Vec<String>,
    /// Skip the CSV lines that start with this text
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub(crate) comment: Option<String>,
    /// comma or point: the decimal mark in CSV numbers such as 1.234 [default: from the others]
    #[arg(long, value_name = "MARK", value_parser = values::decimal_mark)]
    pub(crate) decimal: Option<DecimalMark>,
    /// The text encoding, such as windows-1252 [default: UTF-8, or UTF-16 by its mark]
    #[arg(long)]
    pub(crate) encoding: Option<String>,
    /// A CSV word for null among numbers, dates and booleans; repeatable [default: NA N/A #N/A NULL \N]
    #[arg(long, value_name = "WORD", allow_hyphen_values = true)]
    pub(crate) null: Vec<String>,
    /// The number of lines above the CSV header [default: a title is recognised]
    #[arg(long, value_name = "N")]
    pub(crate) skip_rows: Option<usize>,
    /// The key of the records' array, in each JSON object that wraps one; it may be dotted
    #[arg(long, value_name = "KEY")]
    pub(crate) records: Option<String>,
    /// Add the records that cannot be loaded to this file, and load the rest
    #[arg(long, value_name = "FILE")]
    pub(crate) rejects: Option<PathBuf>,
}
