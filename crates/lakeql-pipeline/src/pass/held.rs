//! The records of a load with a key, which wait until it is known which of them count.
//!
//! The input is still read only once. Its records wait as they will be written, in memory or spilled.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use arrow_array::cast::AsArray;
use arrow_array::types::UInt32Type;
use arrow_array::{ArrayRef, RecordBatch, UInt32Array};
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::ArrowError;
use lakeql_parquet::{Chunk, ChunkSize, Extent, Input, Rows, Spill};

use super::partitions::PartitionNumbers;
use crate::bind::Keyed;
use crate::error::{PipelineError, internal};
use crate::keys::{KeyStore, RowId, RowSet};
use crate::sync::lock;

/// Keeps batches in memory while there is room, and in a temporary file after that.
pub(super) struct Shelf {
    room: u64,
    offered: AtomicU64,
    spill: Spill,
}

/// A target's columns, followed by each row's partition.
pub(super) enum Shelved {
    InMemory(RecordBatch),
    Spilled(Extent),
}

impl Shelf {
    pub(super) fn new(room: u64) -> Self {
        Self { room, offered: AtomicU64::new(0), spill: Spill::default() }
    }

    pub(super) fn put(
        &self,
        mut columns: Vec<ArrayRef>,
        partitions: Vec<u32>,
    ) -> Result<Shelved, PipelineError> {
        columns.push(Arc::new(UInt32Array::from(partitions)));
        let columns = columns.into_iter().map(|column| ("", column, true));
        let batch = RecordBatch::try_from_iter_with_nullable(columns).map_err(internal)?;
        let bytes = batch.get_array_memory_size() as u64;
        if self.offered.fetch_add(bytes, Relaxed) + bytes <= self.room {
            return Ok(Shelved::InMemory(batch));
        }
        let encode = || {
            let mut writer = StreamWriter::try_new(Vec::new(), batch.schema_ref())?;
            writer.write(&batch)?;
            writer.into_inner()
        };
        Ok(Shelved::Spilled(self.spill.write([&encode().map_err(internal)?[..]])?))
    }

    fn take(&self, shelved: Shelved) -> Result<(Vec<ArrayRef>, Vec<u32>), PipelineError> {
        let decode = |bytes: Vec<u8>| {
            let batch = StreamReader::try_new(&bytes[..], None)?.next();
            batch.unwrap_or_else(|| Err(ArrowError::IpcError("a spilled batch is empty".into())))
        };
        let (_, mut columns, _) = match shelved {
            Shelved::InMemory(batch) => batch,
            Shelved::Spilled(extent) => decode(self.spill.read(extent)?).map_err(internal)?,
        }
        .into_parts();
        let partitions = columns.pop().ok_or_else(|| internal("a held batch has no columns"))?;
        Ok((columns, partitions.as_primitive::<UInt32Type>().values().to_vec()))
    }
}

/// One batch of a chunk.
pub(super) struct KeyedBatch {
    /// One for each target.
    pub(super) shelved: Vec<Shelved>,
    pub(super) keyed: Keyed,
    pub(super) rows: usize,
    /// The rows that are rejected, in order.
    pub(super) faulty: Vec<usize>,
}

/// All of a load's records, and their keys.
pub(crate) struct Held {
    pub(crate) keys: KeyStore,
    pub(crate) records: HeldRecords,
}

pub(crate) struct HeldRecords {
    shelf: Arc<Shelf>,
    /// In the input's order. Their places here are the units of their rows' ids.
    batches: Vec<Mutex<Vec<Shelved>>>,
    /// One for each target.
    pub(super) partitions: Arc<[Mutex<PartitionNumbers>]>,
}

impl Held {
    /// The keys may take `memory` bytes.
    pub(super) fn new(
        shelf: Arc<Shelf>,
        partitions: Arc<[Mutex<PartitionNumbers>]>,
        memory: u64,
    ) -> Self {
        let records = HeldRecords { shelf, batches: Vec::new(), partitions };
        Self { keys: KeyStore::new(memory), records }
    }

    pub(super) fn add(&mut self, batch: KeyedBatch) -> Result<(), PipelineError> {
        let KeyedBatch { shelved, keyed: Keyed { keys, is_delete }, rows, faulty } = batch;
        let unit = u32::try_from(self.records.batches.len()).map_err(internal)?;
        self.records.batches.push(Mutex::new(shelved));
        let rows = (0..rows).filter(|row| faulty.binary_search(row).is_err());
        let rows = rows.map(|row| (row, is_delete.value(row)));
        self.keys.add(&keys, RowId { unit, row: 0 }, rows)
    }
}

/// The held records, but for those that are superseded.
pub(super) struct Survivors<'a> {
    pub(super) held: &'a HeldRecords,
    pub(super) superseded: &'a RowSet,
    pub(super) next: AtomicUsize,
}

impl Input for Survivors<'_> {
    type Error = PipelineError;
    type Worker = ();
    type Payload = ();

    fn worker(&self) {}

    fn read(&self, _: &mut (), _: ChunkSize, rows: &mut Rows<'_>) -> Option<Chunk<Self>> {
        let number = self.next.fetch_add(1, Relaxed);
        let targets = std::mem::take(&mut *lock(self.held.batches.get(number)?));
        let payload = targets.into_iter().enumerate().try_for_each(|(target, shelved)| {
            let (columns, mut partitions) = self.held.shelf.take(shelved)?;
            for row in
                self.superseded.among(RowId { unit: number as u32, row: 0 }, partitions.len())
            {
                partitions[row] = Rows::SKIP;
            }
            Ok(rows.push(target, &columns, &partitions)?)
        });
        Some(Chunk { number: number as u64, payload })
    }
}
