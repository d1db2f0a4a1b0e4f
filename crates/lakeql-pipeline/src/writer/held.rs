//! The records and the bookmarks that wait for a writer's next commit.

use std::collections::BTreeMap;
use std::time::Duration;

use arrow_array::RecordBatch;
use lakeql_read::{Format, Piece, Source, TextPiece};
use tokio::time::Instant;

use crate::error::PipelineError;
use crate::input::InMemory;
use crate::typed::BatchBuilder;

/// What a batch costs beside its values, for each column.
const ARRAY_BYTES: usize = 256;
/// The size at which typed records start a new batch, well within Arrow's 32-bit offsets.
const BUILDER_BYTES: usize = 4 << 20;

#[derive(Default)]
pub(super) struct Held {
    /// When the oldest of it came. `None` while there is nothing to commit.
    pub(super) since: Option<Instant>,
    pub(super) bytes: usize,
    pub(super) bookmarks: BTreeMap<String, String>,
    /// In the order of their coming. Records join the last run if they are of its kind.
    runs: Vec<Run>,
}

enum Run {
    Json(Vec<u8>),
    Typed(Box<BatchBuilder>),
    Batches(Vec<RecordBatch>),
    Text(Vec<TextPiece>),
}

impl Held {
    /// That of the oldest of it.
    pub(super) fn age(&self) -> Duration {
        self.since.map(|since| since.elapsed()).unwrap_or_default()
    }

    /// After an error, it holds the same records and bookmarks as before.
    pub(super) fn add(
        &mut self,
        records: InMemory,
        bookmarks: BTreeMap<String, String>,
    ) -> Result<(), PipelineError> {
        let before = self.bytes;
        match (records, self.runs.last_mut()) {
            (InMemory::Json(lines), last) => {
                self.bytes += lines.len();
                match last {
                    Some(Run::Json(earlier)) => earlier.extend(lines),
                    _ if lines.is_empty() => {}
                    _ => self.runs.push(Run::Json(lines)),
                }
            }
            (InMemory::Typed(schema, add), Some(Run::Typed(builder)))
                if builder.schema == schema && builder.size() < BUILDER_BYTES =>
            {
                let size = builder.size();
                add(builder)?;
                self.bytes += builder.size() - size;
            }
            (InMemory::Typed(schema, add), _) => {
                let mut builder = Box::new(BatchBuilder::new(schema));
                add(&mut builder)?;
                self.bytes += builder.size();
                self.runs.extend((builder.size() > 0).then_some(Run::Typed(builder)));
            }
            (InMemory::Batches(batches), _) => {
                batches.into_iter().for_each(|own| self.add_batch(own));
            }
            (InMemory::Piece(Piece::Batch(batch)), _) => self.add_batch(batch),
            (InMemory::Piece(Piece::Text(piece)), last) => {
                self.bytes += piece.size();
                match last {
                    Some(Run::Text(earlier)) => piece.add_to(earlier),
                    _ => self.runs.push(Run::Text(vec![piece])),
                }
            }
        }
        if self.bytes > before || !bookmarks.is_empty() {
            self.since.get_or_insert_with(Instant::now);
        }
        self.bookmarks.extend(bookmarks);
        Ok(())
    }

    fn add_batch(&mut self, batch: RecordBatch) {
        let sizes = batch.columns().iter().map(|array| {
            let used = array.to_data().get_slice_memory_size();
            ARRAY_BYTES + used.unwrap_or_else(|_| array.get_array_memory_size())
        });
        self.bytes += sizes.sum::<usize>();
        match self.runs.last_mut() {
            Some(Run::Batches(earlier)) if earlier[0].schema_ref() == batch.schema_ref() => {
                earlier.push(batch);
            }
            _ => self.runs.push(Run::Batches(vec![batch])),
        }
    }

    /// Sources that can be read any number of times.
    pub(super) fn take_sources(&mut self) -> Result<Vec<Source>, PipelineError> {
        let source = |run| {
            Ok(match run {
                Run::Json(lines) => Source::bytes("the records", lines).with_format(Format::Ndjson),
                Run::Typed(builder) => {
                    let batch = builder.finish()?;
                    Source::batches(batch.schema(), vec![batch]).named("the records")
                }
                Run::Batches(batches) => Source::batches(batches[0].schema(), batches),
                Run::Text(pieces) => Source::pieces(pieces),
            })
        };
        self.runs.drain(..).map(source).collect()
    }
}
