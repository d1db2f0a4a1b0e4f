//! Records that are Rust values, on their way to one load or to a writer.

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use lakeql_read::{Format, Piece, ReadError, Source};
use serde::Serialize;

use super::records::{Ndjson, write_line};
use crate::config::FileOptions;
use crate::error::PipelineError;
use crate::typed::{self, BatchBuilder};

const NAME: &str = "the records";

/// An iterator of records, whatever their type. A schema decides their columns; without one, the
/// columns are inferred from their JSON.
pub(super) trait Values: Send {
    /// Whether the iterator is known to end, and so is unlikely to wait for a producer.
    fn is_bounded(&self) -> bool;

    fn into_source(
        self: Box<Self>,
        schema: Option<SchemaRef>,
        options: &FileOptions,
    ) -> Result<Source, PipelineError>;

    fn into_memory(self: Box<Self>, schema: Option<SchemaRef>) -> Result<InMemory, PipelineError>;
}

/// Records that a writer can hold.
pub(crate) enum InMemory {
    /// One record a line.
    Json(Vec<u8>),
    /// With what adds them to a batch of that schema.
    Typed(SchemaRef, AddRecords),
    Batches(Vec<RecordBatch>),
    Piece(Piece),
}

type AddRecords = Box<dyn FnOnce(&mut BatchBuilder) -> Result<(), PipelineError>>;

impl<I: Iterator<Item: Serialize + Send + 'static> + Send + 'static> Values for I {
    fn is_bounded(&self) -> bool {
        self.size_hint().1.is_some()
    }

    fn into_source(
        self: Box<Self>,
        schema: Option<SchemaRef>,
        options: &FileOptions,
    ) -> Result<Source, PipelineError> {
        let Some(schema) = schema else {
            let lines = Ndjson::new(*self, options.resources().thread_count());
            return Ok(Source::stream(NAME, lines).with_format(Format::Ndjson));
        };
        typed::source(schema, *self, options)
    }

    fn into_memory(
        mut self: Box<Self>,
        schema: Option<SchemaRef>,
    ) -> Result<InMemory, PipelineError> {
        let Some(schema) = schema else {
            let mut lines = Vec::new();
            self.try_for_each(|record| write_line(&record, &mut lines))
                .map_err(|source| ReadError::Io { file: NAME.into(), source })?;
            return Ok(InMemory::Json(lines));
        };
        let records = Vec::from_iter(*self);
        Ok(InMemory::Typed(schema, Box::new(move |builder| builder.extend(&records, 0))))
    }
}
