//! One entry of a table's log, and the form of every saved document.

use bytes::Bytes;
use chrono::{DateTime, Utc};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::Definition;
use crate::error::internal;
use crate::{LoadStrategy, PipelineError};

/// The version of everything under `_lakeql/`.
pub(crate) const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Entry {
    /// Tells a writer whether an entry is its own.
    pub(crate) id: Uuid,
    pub(crate) time: DateTime<Utc>,
    pub(crate) action: Action,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) load_id: Option<String>,
    /// The staging directories that it publishes or gives up.
    pub(crate) attempts: Vec<Uuid>,
    /// Whether someone may still try to commit those attempts, so that they need marking.
    pub(crate) closes_attempts: bool,
    pub(crate) records: u64,
    pub(crate) definition: Definition,
    /// Pairs of a staged path and its destination.
    pub(crate) moves: Vec<(String, String)>,
    pub(crate) deletes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Action {
    Compact,
    Abort,
    #[serde(untagged)]
    Load(LoadStrategy),
}

impl std::fmt::Display for Action {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

pub(crate) fn now() -> DateTime<Utc> {
    std::time::SystemTime::now().into()
}

/// The document as JSON, led by the format's version.
pub(crate) fn to_json(document: &impl Serialize) -> Result<Bytes, PipelineError> {
    #[derive(Serialize)]
    struct Versioned<T> {
        format: u32,
        #[serde(flatten)]
        document: T,
    }
    serde_json::to_vec(&Versioned { format: FORMAT, document }).map(Bytes::from).map_err(internal)
}

pub(crate) fn from_json<T: DeserializeOwned>(path: &str, json: &[u8]) -> Result<T, PipelineError> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    let unreadable = |problem: String| PipelineError::State { path: path.to_owned(), problem };
    let damaged =
        |error: serde_json::Error| unreadable(format!("it is damaged, or not lakeql's: {error}"));
    let Versioned { format } = serde_json::from_slice(json).map_err(damaged)?;
    if format > FORMAT {
        return Err(unreadable(format!(
            "it has format version {format}, newer than the version {FORMAT} that this lakeql \
             knows; upgrade lakeql"
        )));
    }
    // A column takes three levels of JSON for each of its own.
    let mut deserializer = serde_json::Deserializer::from_slice(json);
    deserializer.disable_recursion_limit();
    T::deserialize(&mut deserializer).map_err(damaged)
}
