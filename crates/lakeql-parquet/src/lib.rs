//! Writes Arrow batches as partitioned Parquet, on several threads and within a memory budget.
//!
//! However many partitions there are, each gets one file, up to a size, with its rows in the order
//! of the input. The files use only the parts of Parquet that every deployed reader gets right.
//!
//! You describe the [`Output`]s, an [`Input`] supplies the rows and their partitions, and a
//! [`Sink`] takes the files. Everything here blocks; nothing needs a runtime.
//!
//! ```
//! use std::collections::BTreeMap;
//! use std::sync::atomic::{AtomicU64, Ordering};
//! use std::sync::{Arc, Mutex};
//!
//! use lakeql_parquet::arrow_array::{ArrayRef, Int64Array};
//! use lakeql_parquet::arrow_schema::{DataType, Field, Schema};
//! use lakeql_parquet::bytes::Bytes;
//! use lakeql_parquet::parquet::file::metadata::ParquetMetaData;
//! use lakeql_parquet::{Chunk, ChunkSize, Error, FileId, Input, Output, Resources, Rows, Sink};
//!
//! /// The numbers below 3,000, in chunks of 1,000.
//! #[derive(Default)]
//! struct Numbers(AtomicU64);
//!
//! impl Input for Numbers {
//!     type Error = Error;
//!     type Worker = ();
//!     type Payload = ();
//!
//!     fn worker(&self) {}
//!
//!     fn read(&self, _: &mut (), _: ChunkSize, rows: &mut Rows<'_>) -> Option<Chunk<Self>> {
//!         let number = Some(self.0.fetch_add(1, Ordering::Relaxed)).filter(|&number| number < 3)?;
//!         let values = number as i64 * 1000..(number as i64 + 1) * 1000;
//!         let even_or_odd: Vec<u32> = values.clone().map(|value| value as u32 % 2).collect();
//!         let column: ArrayRef = Arc::new(Int64Array::from_iter_values(values));
//!         Some(Chunk { number, payload: rows.push(0, &[column], &even_or_odd) })
//!     }
//! }
//!
//! #[derive(Default)]
//! struct InMemory(Mutex<BTreeMap<FileId, (Vec<u8>, i64)>>);
//!
//! impl Sink for InMemory {
//!     type Error = Error;
//!     type Stream = (FileId, Vec<u8>);
//!
//!     fn open(&self, id: FileId) -> Result<Self::Stream, Error> {
//!         Ok((id, Vec::new()))
//!     }
//!
//!     fn append(&self, (_, file): &mut Self::Stream, part: Bytes) -> Result<(), Error> {
//!         Ok(file.extend(part))
//!     }
//!
//!     fn finish(&self, (id, file): Self::Stream, footer: &ParquetMetaData) -> Result<(), Error> {
//!         self.0.lock().unwrap().insert(id, (file, footer.file_metadata().num_rows()));
//!         Ok(())
//!     }
//! }
//!
//! let output = Output::new(Schema::new(vec![Field::new("n", DataType::Int64, true)]));
//! let sink = InMemory::default();
//! lakeql_parquet::write(&[output], Resources::default(), &Numbers::default(), &sink, || Ok(()))?;
//!
//! let files = sink.0.into_inner().unwrap();
//! let rows: Vec<_> = files.iter().map(|(id, (_, rows))| (id.partition, *rows)).collect();
//! assert_eq!(rows, [(0, 1500), (1, 1500)]);
//! # Ok::<(), Error>(())
//! ```
//!
//! [`summarize`] and [`is_portable`] read a footer, whoever wrote the file.
//!
//! # How it works
//!
//! ```text
//! chunk ─ pack ─ backlog (memory, or spilled) ─ unpack ─ encode ─ assemble ─ sink
//! ```
//!
//! Rows wait in a packed form, a backlog for each partition. A full backlog becomes a row group,
//! and row groups wait, encoded, until their file is complete. Only the first large partitions
//! stream theirs as they come, so open files stay few. What does not fit in the budget waits in one
//! unnamed temporary file.

mod assemble;
mod backlog;
mod buffer;
mod copy;
mod drain;
mod encode;
mod error;
mod filing;
mod fill;
mod footer;
mod geo;
mod group;
mod input;
mod limits;
mod merge;
mod output;
mod pack;
mod pass;
mod portable;
mod rank;
mod settings;
mod sink;
mod sort;
mod spill;
mod summary;
mod sync;
mod thrift;
mod unpack;
mod vocabulary;
mod workers;

pub use error::Error;
pub use input::{Chunk, Input, Rows};
pub use limits::{ChunkSize, Resources};
pub use output::Output;
pub use pass::write;
pub use portable::is_portable;
pub use settings::{Compression, ParquetOptions, ParquetVersion};
pub use sink::{FileId, Sink};
pub use spill::{Extent, Spill};
pub use summary::{ColumnSummary, Value, summarize};
pub use {arrow_array, arrow_schema, bytes, parquet};
