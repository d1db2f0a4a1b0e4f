//! How the memory budget is shared out.

use std::sync::LazyLock;

use crate::footer::BYTES_PER_CHUNK;
use crate::output::Output;

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;
const MIN_BATCH_BYTES: usize = 512 * KIB;
/// The forms that a value has at one time on its way from the input to the sink.
const COPIES: usize = 6;

/// What a write may use.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Resources {
    /// The bytes for the input's chunks, waiting rows, encoders and the sink. By default 512 MiB.
    pub memory: u64,
    /// The most threads, the caller's among them. By default one for each core.
    pub threads: Option<usize>,
}

impl Default for Resources {
    fn default() -> Self {
        Self { memory: 512 << 20, threads: None }
    }
}

impl Resources {
    /// The threads that the memory allows: one for each 48 MiB.
    pub fn thread_count(&self) -> usize {
        /// A thread that reads Parquet holds a page and a dictionary of every column.
        const BYTES_PER_THREAD: u64 = 48 << 20;
        static CORES: LazyLock<usize> =
            LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
        let affordable = usize::try_from(self.memory / BYTES_PER_THREAD).unwrap_or(usize::MAX);
        self.threads.unwrap_or_else(|| *CORES).min(affordable).max(1)
    }
}

/// How much an [`Input`](crate::Input) should read at a time, for the budget to hold.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ChunkSize {
    /// The bytes to aim for in one batch.
    pub batch_bytes: usize,
    /// The most that a chunk of several batches may hold.
    pub max_bytes: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    threads: usize,
    memory: usize,
    /// The most memory that encoding one row group may take.
    pub(crate) group_bytes: usize,
    /// The files that may stream while they wait for rows.
    pub(crate) streams: usize,
    /// The scalar columns of the widest output.
    columns: usize,
    /// The size of an input that is too short to fill a batch on each thread.
    short_input: Option<usize>,
}

impl Limits {
    pub(crate) const GROUP_ROWS: usize = 128 * KIB;

    pub(crate) fn new(
        resources: Resources,
        outputs: &[Output],
        input_bytes: Option<u64>,
        streams: usize,
    ) -> Self {
        let memory = usize::try_from(resources.memory).unwrap_or(usize::MAX);
        let threads = resources.thread_count();
        // Half a file, so that every file but a partition's last is at least half full.
        let half_file =
            outputs.iter().fold(64 << 20, |half, output| (output.file_size / 2).min(half));
        let short_input = input_bytes.filter(|&bytes| bytes < (threads * MIN_BATCH_BYTES) as u64);
        let columns = outputs.iter().map(Output::scalar_columns).fold(1, usize::max);
        // Every row group costs memory in its file's footer, so very many columns get larger ones.
        let group_bytes = (columns * 4 * KIB).clamp(memory / (8 * threads), memory / (4 * threads));
        let group_bytes = group_bytes.min(half_file as usize);
        let usual_footer = columns * BYTES_PER_CHUNK * 64;
        Self {
            threads,
            memory,
            group_bytes,
            streams: streams.min((memory / 8 / usual_footer).max(1)),
            columns,
            short_input: short_input.map(|bytes| bytes as usize),
        }
    }

    pub(crate) fn reading_threads(&self) -> usize {
        const WORTH_A_THREAD: usize = 64 * KIB;
        self.short_input
            .map_or(self.threads, |bytes| (bytes / WORTH_A_THREAD).clamp(1, self.threads))
    }

    pub(crate) fn encoding_threads(&self, partitions: usize) -> usize {
        const PARTITIONS_PER_THREAD: usize = 16;
        partitions.div_ceil(PARTITIONS_PER_THREAD).clamp(self.reading_threads(), self.threads)
    }

    /// The packed bytes that fill a row group before its rows do: a mebibyte a column.
    pub(crate) fn full_group_bytes(&self, columns: usize) -> usize {
        (columns.max(4) * MIB).min(self.group_bytes / 2)
    }

    /// The most row groups whose footer fits in memory. A footer is held until its file ends, and
    /// is then copied. Each thread may be ending the file of another partition.
    pub(crate) fn groups_per_file(&self, partitions: usize) -> usize {
        let share = (self.memory / (2 * (self.threads.min(partitions) + 1))).max(16 * MIB);
        (share / (2 * self.columns * BYTES_PER_CHUNK)).max(1)
    }

    /// The threads that can work at once on pieces as large as `largest_piece`. That is all of them,
    /// unless some record is far larger than a chunk should be.
    pub(crate) fn threads_for(&self, largest_piece: usize) -> usize {
        (self.memory / 4 * 3 / (COPIES * largest_piece).max(1)).clamp(1, self.threads)
    }

    /// For rows that wait. Each partition also costs its path and its bookkeeping.
    pub(crate) fn buffer_bytes(&self, partitions: usize, largest_piece: usize) -> usize {
        /// What reading takes whatever the budget, since Parquet pages come whole.
        const READING: usize = 96 * MIB;
        let share = self.memory.saturating_sub(READING).clamp(self.memory / 4, self.memory / 2);
        let at_work = self.threads_for(largest_piece) * COPIES * largest_piece;
        let share = share.min(self.memory.saturating_sub(at_work));
        let bookkeeping = partitions * (512 + 256 * self.threads);
        share.saturating_sub(bookkeeping).max(self.memory / 16)
    }

    /// In a short input, numbering the words takes longer than it saves.
    pub(crate) fn vocabulary_bytes(&self) -> usize {
        if self.short_input.is_some() { 0 } else { self.memory / (32 * (self.threads + 1)) }
    }

    /// Small batches stay in the cache; many partitions or columns need larger ones, or each would
    /// get too few values to pay for its bookkeeping.
    pub(crate) fn chunk_size(&self, partitions: usize) -> ChunkSize {
        let wanted = match self.short_input {
            // An equal share each, and room for the record that straddles its end.
            Some(bytes) => bytes / self.reading_threads() + 4 * KIB,
            None => {
                (partitions * 8 * KIB).max(self.columns * 4 * KIB).clamp(MIN_BATCH_BYTES, 8 * MIB)
            }
        };
        let batch_bytes = wanted.min(self.memory / (32 * self.threads)).min(self.group_bytes / 2);
        ChunkSize { batch_bytes, max_bytes: self.memory / (8 * self.threads) }
    }

    /// How far reading may run ahead of the oldest unfinished chunk.
    pub(crate) fn chunks_ahead(&self) -> usize {
        2 * self.threads
    }
}
