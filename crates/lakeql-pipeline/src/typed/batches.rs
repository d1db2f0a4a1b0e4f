//! Turns runs of records into batches.

use std::collections::VecDeque;
use std::iter::Fuse;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchOptions};
use arrow_schema::{ArrowError, Field, Schema, SchemaRef};
use futures::executor::block_on;
use lakeql_read::{ChunkSize, Source};
use serde::Serialize;
use tokio::task::JoinHandle;

use super::column::Column;
use crate::config::FileOptions;
use crate::error::{PipelineError, internal};
use crate::threads;

/// The first batch is small, and shows how large a record is.
const FIRST_ROWS: usize = 64;

/// The records of one batch so far.
pub(crate) struct BatchBuilder {
    /// As it was given.
    pub(crate) schema: SchemaRef,
    records: Column,
}

impl BatchBuilder {
    pub(crate) fn new(schema: SchemaRef) -> Self {
        let records = Column::new(&Field::new_struct("", schema.fields().clone(), false));
        Self { schema, records }
    }

    /// Adds all the records or none. `first` is the first one's index in its input.
    pub(crate) fn extend(
        &mut self,
        records: &[impl Serialize],
        first: usize,
    ) -> Result<(), PipelineError> {
        let rows = self.records.len();
        for (record, index) in records.iter().zip(first..) {
            if let Err(misfit) = self.records.push(record) {
                self.records.resize(rows);
                return Err(misfit.in_record(index));
            }
        }
        Ok(())
    }

    /// About the bytes that it holds.
    pub(crate) fn size(&self) -> usize {
        self.records.size()
    }

    pub(crate) fn finish(self) -> Result<RecordBatch, PipelineError> {
        let rows = RecordBatchOptions::new().with_row_count(Some(self.records.len()));
        let records = self.records.finish().map_err(internal)?;
        let (fields, columns, _) = records.as_struct().clone().into_parts();
        let schema = Schema::new_with_metadata(fields, self.schema.metadata().clone());
        RecordBatch::try_new_with_options(Arc::new(schema), columns, &rows).map_err(internal)
    }
}

/// The records as a source. It blocks while it takes as many as a quarter of the memory holds.
///
/// If those are all, the load can read them again, as it must after a rival's change of the table.
pub(crate) fn source<I>(
    schema: SchemaRef,
    records: I,
    options: &FileOptions,
) -> Result<Source, PipelineError>
where
    I: Iterator<Item: Serialize + Send + 'static> + Send + 'static,
{
    let threads = options.resources().thread_count();
    let mut batches = Batches {
        schema,
        records: records.fuse(),
        taken: 0,
        rows: FIRST_ROWS,
        threads,
        ahead: VecDeque::new(),
    };
    let first = batches.first()?;
    let (schema, mut room, mut held) = (first.schema(), options.memory / 4, vec![first]);
    let source = loop {
        let Some(batch) = batches.next().transpose()? else { break Source::batches(schema, held) };
        room = room.saturating_sub(batch.get_array_memory_size() as u64);
        held.push(batch);
        if room == 0 {
            let rest =
                batches.map(|own| own.map_err(|error| ArrowError::ExternalError(error.into())));
            let all = held.into_iter().map(Ok).chain(rest);
            break Source::batch_reader(RecordBatchIterator::new(all, schema));
        }
    };
    Ok(source.named("the records"))
}

/// A batch, and the rows that the next one should have.
type Built = Result<(RecordBatch, usize), PipelineError>;

/// Builds batches ahead of time, on other threads.
struct Batches<I> {
    schema: SchemaRef,
    records: Fuse<I>,
    taken: usize,
    rows: usize,
    threads: usize,
    ahead: VecDeque<JoinHandle<Built>>,
}

impl<I: Iterator<Item: Serialize + Send + 'static>> Batches<I> {
    /// Takes the next records, and returns the work of building their batch.
    fn take_block(&mut self) -> (usize, impl FnOnce() -> Built + use<I>) {
        let records = Vec::from_iter(self.records.by_ref().take(self.rows));
        let (schema, first, rows) = (self.schema.clone(), self.taken, records.len());
        self.taken += rows;
        let build = move || {
            let mut builder = BatchBuilder::new(schema);
            builder.extend(&records, first)?;
            let row_bytes = builder.size().div_ceil(rows.max(1)).max(16);
            Ok((builder.finish()?, (ChunkSize::default().batch_bytes / row_bytes).max(1)))
        };
        (rows, build)
    }

    /// A small load needs no other thread.
    fn first(&mut self) -> Result<RecordBatch, PipelineError> {
        let built = self.take_block().1();
        self.adapt(built)
    }

    fn adapt(&mut self, built: Built) -> Result<RecordBatch, PipelineError> {
        let (batch, rows) = built?;
        self.rows = rows;
        Ok(batch)
    }
}

impl<I: Iterator<Item: Serialize + Send + 'static> + 'static> Iterator for Batches<I> {
    type Item = Result<RecordBatch, PipelineError>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.ahead.len() <= self.threads
            && let (1.., build) = self.take_block()
        {
            match threads::spawn(build) {
                Ok(building) => self.ahead.push_back(building),
                Err(error) => return Some(Err(error)),
            }
        }
        let built = block_on(self.ahead.pop_front()?).map_err(internal);
        Some(built.and_then(|built| self.adapt(built)))
    }
}
