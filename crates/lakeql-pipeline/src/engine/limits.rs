//! How the memory budget is shared out.

use lakeql_read::ChunkSize;

use crate::FileOptions;

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;
/// A thread that reads Parquet holds a page and a dictionary of every column.
const BYTES_PER_THREAD: usize = 48 * MIB;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub(crate) threads: usize,
    memory: usize,
    /// The most memory that encoding one row group may take.
    pub(super) group_bytes: usize,
    pub(super) file_bytes: u64,
    pub(super) max_partitions: usize,
}

impl Limits {
    pub(super) const GROUP_ROWS: usize = 128 * KIB;

    pub(crate) fn new(options: &FileOptions) -> Self {
        let memory = usize::try_from(options.memory).unwrap_or(usize::MAX);
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let threads = options.threads.unwrap_or_else(cores).min(memory / BYTES_PER_THREAD).max(1);
        // Half a file, so that every file but a partition's last is at least half full.
        let group_bytes =
            (memory / (8 * threads)).min(64 * MIB).min((options.file_size / 2) as usize);
        Self {
            threads,
            memory,
            group_bytes,
            file_bytes: options.file_size,
            max_partitions: options.max_partitions,
        }
    }

    /// For rows that wait. Each partition also costs its path and its bookkeeping.
    pub(super) fn buffer_bytes(&self, partitions: usize) -> usize {
        let bookkeeping = partitions * (512 + 256 * self.threads);
        (self.memory / 2).saturating_sub(bookkeeping).max(self.memory / 16)
    }

    pub(super) fn upload_bytes(&self) -> usize {
        (self.memory / 16).min(256 * MIB)
    }

    /// The files that may stream while they wait for rows. An object store buffers three parts of each.
    pub(super) fn streams(&self) -> usize {
        (self.memory / (128 * MIB)).min(4)
    }

    pub(super) fn vocabulary_bytes(&self) -> usize {
        self.memory / (32 * (self.threads + 1))
    }

    /// Small batches stay in the cache; many partitions or columns need larger ones, or each would
    /// get too few values to pay for its bookkeeping.
    pub(super) fn chunk_size(&self, partitions: usize, columns: usize) -> ChunkSize {
        let wanted = (partitions * 8 * KIB).max(columns * 4 * KIB).clamp(512 * KIB, 8 * MIB);
        let batch_bytes = wanted.min(self.memory / (32 * self.threads)).min(self.group_bytes / 2);
        ChunkSize { batch_bytes, max_bytes: self.memory / (8 * self.threads) }
    }

    /// How far reading may run ahead of the oldest unfinished chunk.
    pub(super) fn chunks_ahead(&self) -> u64 {
        2 * self.threads as u64
    }
}
