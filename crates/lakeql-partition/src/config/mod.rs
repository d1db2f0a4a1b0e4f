//! The two kinds of settings, modes and schemes, that describe a [`Layout`](crate::Layout).

mod modes;
mod scheme;

use std::fmt::Display;
use std::str::FromStr;

pub use modes::{
    PartitionMode, PartitionSegment, Partitioning, PartitioningConfig, PartitioningFormat,
    ResolvedPartitioning,
};
pub use scheme::{SchemeConfig, SchemeOptions};
use serde::de::{Deserialize, Deserializer, Error};
use serde_json::Value;

/// Reads a setting that may be written with or without quotes.
fn from_scalar<'de, D, T>(deserializer: D) -> Result<Option<T>, D::Error>
where
    D: Deserializer<'de>,
    T: FromStr<Err: Display>,
{
    let text = match Value::deserialize(deserializer)? {
        Value::Null => return Ok(None),
        Value::String(text) => text,
        other => other.to_string(),
    };
    text.trim()
        .parse()
        .map(Some)
        .map_err(|error| D::Error::custom(format_args!("invalid setting {text:?}: {error}")))
}
