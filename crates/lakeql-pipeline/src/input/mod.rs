//! The records of a load.

mod data_files;
#[cfg(feature = "delta")]
pub(crate) mod delta;
mod locations;
mod managed;
mod opened;
mod patterns;
mod records;
mod stored;
mod tables;
#[cfg(test)]
mod tests;
mod values;

use std::collections::BTreeMap;

use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};
use futures::stream::BoxStream;
use futures::{Stream, StreamExt};
use lakeql_read::Source;
use lakeql_storage::StorageConfig;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use self::opened::Opened;
pub(crate) use self::stored::stored_source;
pub(crate) use self::values::InMemory;
use self::values::Values;
use crate::config::WriteConfig;
use crate::error::{InvalidSetting, PipelineError, internal};
use crate::table::Table;
use crate::threads;
use crate::typed::record_schema;

/// What to load: files, Arrow batches, or any records that `serde` can serialize.
pub struct Input {
    kind: Kind,
    json_schema: Option<serde_json::Value>,
    bookmarks: BTreeMap<String, String>,
}

enum Kind {
    Sources(Vec<Source>),
    Batches(Vec<RecordBatch>),
    /// With the schema that decides their columns, if one does.
    Records(Box<dyn Values>, Result<Option<SchemaRef>, PipelineError>),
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

    /// Records that serialize as JSON objects. Their types are inferred as for a JSON file, which
    /// suits `serde_json::Value`. For a struct, [`typed`](Self::typed) is exact and faster.
    pub fn records<I>(records: I) -> Self
    where
        I: IntoIterator<Item: Serialize + Send + 'static, IntoIter: Send + 'static>,
    {
        Kind::Records(Box::new(records.into_iter()), Ok(None)).into()
    }

    /// Structs whose Rust type decides the columns, as [`record_schema`] describes.
    ///
    /// `Deserialize` is needed only to learn the type's fields.
    pub fn typed<I>(records: I) -> Self
    where
        I: IntoIterator<
                Item: Serialize + DeserializeOwned + Send + 'static,
                IntoIter: Send + 'static,
            >,
    {
        Kind::Records(Box::new(records.into_iter()), record_schema::<I::Item>().map(Some)).into()
    }

    /// Structs or maps whose columns `schema` decides.
    ///
    /// A field that the schema lacks is an error, and so is a value that its column cannot hold.
    /// Decimals take numbers and their text. Dates and timestamps take ISO 8601 text, cut to
    /// their unit, or a count of that unit. A text field of the extension type `arrow.json` takes
    /// any value, as JSON.
    pub fn typed_as<I>(schema: SchemaRef, records: I) -> Self
    where
        I: IntoIterator<Item: Serialize + Send + 'static, IntoIter: Send + 'static>,
    {
        Kind::Records(Box::new(records.into_iter()), Ok(Some(schema))).into()
    }

    /// Arrow batches of one schema.
    pub fn batches(batches: Vec<RecordBatch>) -> Self {
        Kind::Batches(batches).into()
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

    /// Sets a bookmark in the commit that holds these records, such as the offset after them.
    #[must_use]
    pub fn with_bookmark(mut self, name: impl Into<String>, value: impl ToString) -> Self {
        self.bookmarks.insert(name.into(), value.to_string());
        self
    }

    pub(crate) fn take_bookmarks(&mut self) -> BTreeMap<String, String> {
        std::mem::take(&mut self.bookmarks)
    }

    /// The records and their bookmarks, for a writer to hold.
    pub(crate) fn into_memory(self) -> Result<(InMemory, BTreeMap<String, String>), PipelineError> {
        let records = match (self.kind, self.json_schema) {
            (Kind::Batches(batches), None) => InMemory::Batches(batches),
            (Kind::Records(values, schema), None) => values.into_memory(schema?)?,
            _ => return Err(InvalidSetting::NotInMemory.into()),
        };
        Ok((records, self.bookmarks))
    }

    /// The same input once more, if it is one that can be found again.
    pub(crate) fn try_clone(&self) -> Option<Self> {
        let Kind::Locations(locations, storage) = &self.kind else { return None };
        let kind = Kind::Locations(locations.clone(), storage.clone());
        Some(Self { json_schema: self.json_schema.clone(), ..kind.into() })
    }

    pub(crate) async fn open(
        self,
        destination: &Table,
        config: &WriteConfig,
    ) -> Result<Opened, PipelineError> {
        let of = Opened::of;
        let opened = match self.kind {
            Kind::Sources(sources) => of(sources),
            Kind::Batches(batches) => {
                let schema = batches.first().map(RecordBatch::schema);
                of(Vec::from_iter(schema.map(|schema| Source::batches(schema, batches))))
            }
            Kind::Records(values, schema) => {
                let (is_bounded, options) = (values.is_bounded(), config.files.clone());
                let source = move || values.into_source(schema?, &options);
                of(vec![match is_bounded {
                    true => threads::briefly(source).await?,
                    false => threads::spawn(source)?.await.map_err(internal)??,
                }])
            }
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
        Self { kind, json_schema: None, bookmarks: BTreeMap::new() }
    }
}

impl std::fmt::Debug for Input {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Input").finish_non_exhaustive()
    }
}
