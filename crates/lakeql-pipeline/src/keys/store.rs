//! Keys with their rows' positions, split into buckets by hash, in memory or spilled.

use lakeql_parquet::{Extent, Spill};

use super::row_set::RowId;
use super::values::Values;
use crate::error::PipelineError;

pub(super) const BUCKETS: usize = 256;

/// The keys of a batch.
pub(crate) struct Keys {
    pub(crate) columns: Vec<Values>,
    /// What says which of two records is the newer.
    order: Option<Values>,
    pub(super) hashes: Vec<u64>,
}

impl Keys {
    pub(crate) fn new(columns: Vec<Values>, order: Option<Values>, rows: usize) -> Self {
        let mut hashes = vec![0x243f_6a88_85a3_08d3; rows];
        columns.iter().for_each(|column| column.mix_into(&mut hashes));
        Self { columns, order, hashes }
    }
}

/// One record's or row's key.
pub(super) struct Entry<'a> {
    pub(super) hash: u64,
    pub(super) id: RowId,
    pub(super) is_delete: bool,
    /// Empty for null, which so comes before every value.
    pub(super) order: &'a [u8],
    /// The value of each column, after its length.
    pub(super) key: &'a [u8],
}

impl<'a> Entry<'a> {
    fn read(bytes: &mut &'a [u8]) -> Option<Self> {
        let (hash, unit, row) = (take(bytes)?, take(bytes)?, take(bytes)?);
        Some(Self {
            hash: u64::from_le_bytes(hash),
            id: RowId { unit: u32::from_le_bytes(unit), row: u32::from_le_bytes(row) },
            is_delete: take(bytes)? == [1],
            order: read_sized(bytes)?,
            key: read_sized(bytes)?,
        })
    }

    /// The key's value in each column.
    pub(super) fn parts(&self) -> impl Iterator<Item = &'a [u8]> {
        let mut rest = self.key;
        std::iter::from_fn(move || read_sized(&mut rest))
    }
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}

fn read_sized<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = u32::from_le_bytes(take(bytes)?);
    bytes.split_off(..length as usize)
}

/// Puts the length of what `write` appends before it.
fn write_sized(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len() + size_of::<u32>();
    out.resize(start, 0);
    write(out);
    let length = (out.len() - start) as u32;
    out[start - size_of::<u32>()..start].copy_from_slice(&length.to_le_bytes());
}

/// Each bucket keeps its entries in the order in which they came.
pub(crate) struct KeyStore {
    buckets: Vec<Bucket>,
    /// The bytes that a bucket may have in memory.
    bucket_limit: usize,
    spill: Spill,
    entries: u64,
}

#[derive(Clone, Default)]
struct Bucket {
    spilled: Vec<Extent>,
    recent: Vec<u8>,
    bytes: u64,
}

impl KeyStore {
    /// A store that takes about `memory` bytes at most.
    pub(crate) fn new(memory: u64) -> Self {
        // A vector may have twice the room that it uses.
        let bucket_limit = usize::try_from(memory / (2 * BUCKETS as u64)).unwrap_or(usize::MAX);
        let buckets = vec![Bucket::default(); BUCKETS];
        Self { buckets, bucket_limit, spill: Spill::default(), entries: 0 }
    }

    /// Adds some `rows` of a batch that starts at `first`, each with whether it deletes its key.
    pub(crate) fn add(
        &mut self,
        keys: &Keys,
        first: RowId,
        rows: impl IntoIterator<Item = (usize, bool)>,
    ) -> Result<(), PipelineError> {
        for (row, is_delete) in rows {
            let (hash, id) = (keys.hashes[row], first.plus(row));
            let Bucket { spilled, recent, bytes } = &mut self.buckets[bucket_of(hash)];
            let start = recent.len();
            recent.extend(hash.to_le_bytes());
            recent.extend(id.unit.to_le_bytes());
            recent.extend(id.row.to_le_bytes());
            recent.push(is_delete.into());
            write_sized(recent, |out| {
                if let Some(order) = keys.order.as_ref().filter(|order| !order.is_null(row)) {
                    // Empty text must still differ from null.
                    out.push(0);
                    order.write(row, out);
                }
            });
            write_sized(recent, |out| {
                keys.columns.iter().for_each(|own| write_sized(out, |out| own.write(row, out)));
            });
            *bytes += (recent.len() - start) as u64;
            self.entries += 1;
            if recent.len() >= self.bucket_limit {
                spilled.push(self.spill.write([&recent[..]])?);
                recent.clear();
            }
        }
        Ok(())
    }

    pub(crate) fn len(&self) -> u64 {
        self.entries
    }

    pub(super) fn bytes_in(&self, bucket: usize) -> u64 {
        self.buckets[bucket].bytes
    }

    /// Calls `visit` with each of a bucket's entries.
    pub(super) fn scan(
        &self,
        bucket: usize,
        mut visit: impl FnMut(Entry<'_>),
    ) -> Result<(), PipelineError> {
        let mut scan_block = |mut block: &[u8]| {
            std::iter::from_fn(|| Entry::read(&mut block)).for_each(&mut visit);
        };
        for &extent in &self.buckets[bucket].spilled {
            scan_block(&self.spill.read(extent)?);
        }
        scan_block(&self.buckets[bucket].recent);
        Ok(())
    }
}

/// A hash table takes a hash's lowest and highest bits, so buckets take those between.
fn bucket_of(hash: u64) -> usize {
    (hash >> 48) as usize % BUCKETS
}
