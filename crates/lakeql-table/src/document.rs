//! The JSON documents under `_lakeql/`, each of which starts with the version of the format.

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::TableError;

/// The version of everything under `_lakeql/`.
const FORMAT: u32 = 2;

/// A document as JSON, led by the format's version.
pub fn to_json(document: &impl Serialize) -> Bytes {
    #[derive(Serialize)]
    struct Versioned<T> {
        format: u32,
        #[serde(flatten)]
        document: T,
    }
    let json = serde_json::to_vec(&Versioned { format: FORMAT, document });
    json.expect("a document is a struct whose maps have text keys").into()
}

/// Reads a document whose form is the same in every format. `path` is for errors.
pub fn from_json<T: DeserializeOwned>(path: &str, json: &[u8]) -> Result<T, TableError> {
    format_of(path, json)?;
    parse(path, json)
}

/// The version that a document states, unless it is newer than this release.
pub(crate) fn format_of(path: &str, json: &[u8]) -> Result<u32, TableError> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    // lakeql writes the version first, so its own documents need no parsing here.
    if json.starts_with(format!(r#"{{"format":{FORMAT},"#).as_bytes()) {
        return Ok(FORMAT);
    }
    match parse(path, json)? {
        Versioned { format } if format <= FORMAT => Ok(format),
        Versioned { format } => Err(TableError::NewerFormat { path: path.into(), found: format }),
    }
}

pub(crate) fn parse<T: DeserializeOwned>(path: &str, json: &[u8]) -> Result<T, TableError> {
    let mut deserializer = serde_json::Deserializer::from_slice(json);
    // A nested column takes three levels of JSON for each of its own.
    deserializer.disable_recursion_limit();
    T::deserialize(&mut deserializer)
        .map_err(|source| TableError::Damaged { path: path.to_owned(), source })
}
