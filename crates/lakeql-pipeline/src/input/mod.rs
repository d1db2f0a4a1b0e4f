//! The records of a load.

mod data_files;
#[cfg(feature = "delta")]
pub(crate) mod delta;
mod finite;
mod locations;
mod managed;
mod opened;
mod patterns;
mod records;
mod stored;
mod tables;
#[cfg(test)]
mod tests;

use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};
use futures::stream::BoxStream;
use futures::{Stream, StreamExt};
use lakeql_read::{Format, Source};
use lakeql_storage::StorageConfig;
use serde::Serialize;

pub(crate) use self::opened::Opened;
use self::records::Ndjson;
pub(crate) use self::stored::stored_source;
use crate::config::WriteConfig;
use crate::error::PipelineError;
use crate::table::Table;

/// What to load: files, Arrow batches, or any records that `serde` can serialize.
pub struct Input {
    kind: Kind,
    json_schema: Option<serde_json::Value>,
}

enum Kind {
    Sources(Vec<Source>),
    /// Made from the number of threads.
    Records(Box<dyn FnOnce(usize) -> Source + Send>),
    Locations(Vec<String>, StorageConfig),
    Stream(SchemaRef, BoxStream<'static, Result<RecordBatch, ArrowError>>),
}

impl Input {
    /// Files, directories, globs, object URLs, and `-` for standard input.
    pub fn locations(locations: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::locations_with(locations, StorageConfig::default())
    }

    /// As [`locations`](Self::locations), reaching URLs through that endpoint and region.
    pub fn locations_with(
        locations: impl IntoIterator<Item = impl Into<String>>,
        storage: StorageConfig,
    ) -> Self {
        Kind::Locations(locations.into_iter().map(Into::into).collect(), storage).into()
    }

    /// Sources of `lakeql-read`, such as bytes in memory.
    pub fn sources(sources: Vec<Source>) -> Self {
        Kind::Sources(sources).into()
    }

    /// Records that serialize as JSON objects. Their types are inferred as for a JSON file.
    pub fn records<I>(records: I) -> Self
    where
        I: IntoIterator<Item: Serialize + Send + 'static, IntoIter: Send + 'static>,
    {
        let records = records.into_iter();
        let source = |threads| {
            Source::stream("the records", Ndjson::new(records, threads)).with_format(Format::Ndjson)
        };
        Kind::Records(Box::new(source)).into()
    }

    /// Arrow batches of one schema.
    pub fn batches(batches: Vec<RecordBatch>) -> Self {
        let schema = batches.first().map(RecordBatch::schema);
        Self::sources(schema.map(|schema| Source::batches(schema, batches)).into_iter().collect())
    }

    /// Arrow batches that are read as the load goes, and only once. If another writer changes the
    /// table's types meanwhile, the load fails with [`PipelineError::Conflict`].
    pub fn batch_reader(reader: impl RecordBatchReader + Send + 'static) -> Self {
        Self::sources(vec![Source::batch_reader(reader)])
    }

    /// As [`batch_reader`](Self::batch_reader), for an asynchronous stream.
    pub fn batch_stream(
        schema: SchemaRef,
        stream: impl Stream<Item = Result<RecordBatch, ArrowError>> + Send + 'static,
    ) -> Self {
        Kind::Stream(schema, stream.boxed()).into()
    }

    /// Sets the types of the columns that a JSON Schema names.
    #[must_use]
    pub fn with_json_schema(self, schema: serde_json::Value) -> Self {
        Self { json_schema: Some(schema), ..self }
    }

    /// The same input once more, if it is one that can be found again.
    pub(crate) fn try_clone(&self) -> Option<Self> {
        let Kind::Locations(locations, storage) = &self.kind else { return None };
        let kind = Kind::Locations(locations.clone(), storage.clone());
        Some(Self { kind, json_schema: self.json_schema.clone() })
    }

    pub(crate) async fn open(
        self,
        destination: &Table,
        config: &WriteConfig,
    ) -> Result<Opened, PipelineError> {
        let of = |sources| Opened { sources, ..Opened::default() };
        let opened = match self.kind {
            Kind::Sources(sources) => of(sources),
            Kind::Records(source) => of(vec![source(config.files.resources().thread_count())]),
            Kind::Locations(locations, storage) => {
                locations::resolve(locations, &storage, destination, config).await?
            }
            Kind::Stream(schema, stream) => {
                let (runtime, mut stream) = (tokio::runtime::Handle::current(), stream.fuse());
                let batches = std::iter::from_fn(move || runtime.block_on(stream.next()));
                of(vec![Source::batch_reader(RecordBatchIterator::new(batches, schema))])
            }
        };
        Ok(Opened { json_schema: self.json_schema, ..opened })
    }
}

impl From<Kind> for Input {
    fn from(kind: Kind) -> Self {
        Self { kind, json_schema: None }
    }
}

impl std::fmt::Debug for Input {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Input").finish_non_exhaustive()
    }
}
