//! Every partition's waiting rows and encoded row groups, within a budget.

use std::collections::VecDeque;
use std::io;

use foldhash::HashMap;
use lakeql_partition::PartitionPath;

use super::Limits;
use super::encode::{Content, Group};
use super::pack::Piece;
use super::spill::{Extent, Spill};

/// The allocator's rounding, and the entry in the list.
const PIECE_OVERHEAD: usize = 48;

/// The rows of one future row group.
#[derive(Default)]
pub(super) struct Backlog {
    pub(super) rows: usize,
    unpacked_bytes: usize,
    /// The last spilled run of pieces. Each run names the one before, so that memory does not grow
    /// with the number of spills.
    spilled: Extent,
    pieces: Vec<Vec<u8>>,
    held: usize,
}

/// A backlog's pieces, all in memory.
pub(super) struct Loaded {
    runs: Vec<Vec<u8>>,
    pieces: Vec<Vec<u8>>,
}

/// A spilled run is the extent of the run before, the number of pieces, their lengths, the pieces.
const RUN_HEADER_WORDS: usize = 3;

fn word(run: &[u8], index: usize) -> u64 {
    u64::from_le_bytes(run.as_chunks().0[index])
}

impl Backlog {
    fn spill(&mut self, spill: &Spill) -> io::Result<()> {
        if !self.pieces.is_empty() {
            let pieces = std::mem::take(&mut self.pieces);
            let lengths = pieces.iter().map(|piece| piece.len() as u64);
            let words = [self.spilled.offset, self.spilled.length, pieces.len() as u64]
                .into_iter()
                .chain(lengths);
            let header: Vec<u8> = words.flat_map(u64::to_le_bytes).collect();
            self.spilled = spill.write([&header].into_iter().chain(&pieces).map(Vec::as_slice))?;
            self.held = 0;
        }
        Ok(())
    }

    pub(super) fn load(self, spill: &Spill) -> io::Result<Loaded> {
        let (mut runs, mut extent) = (Vec::new(), self.spilled);
        while extent.length > 0 {
            let run = spill.read(extent)?;
            extent = Extent { offset: word(&run, 0), length: word(&run, 1) };
            runs.push(run);
        }
        runs.reverse();
        Ok(Loaded { runs, pieces: self.pieces })
    }
}

impl Loaded {
    pub(super) fn pieces(&self) -> Vec<&[u8]> {
        let mut pieces = Vec::new();
        for run in &self.runs {
            let count = word(run, 2) as usize;
            let mut start = 8 * (RUN_HEADER_WORDS + count);
            for length in (0..count).map(|index| word(run, RUN_HEADER_WORDS + index) as usize) {
                pieces.push(&run[start..start + length]);
                start += length;
            }
        }
        pieces.extend(self.pieces.iter().map(Vec::as_slice));
        pieces
    }
}

pub(super) struct Partition {
    pub(super) target: usize,
    pub(super) path: PartitionPath,
    /// Whether its backlogs together are in the order of `--sort-by` already.
    pub(super) is_sorted: bool,
    full: VecDeque<Backlog>,
    open: Backlog,
    /// The row groups that are in no file yet. `None` is being encoded.
    groups: VecDeque<Option<Group>>,
    groups_filed: usize,
    files: usize,
}

impl Partition {
    fn held(&self) -> usize {
        let groups = self.groups.iter().flatten().map(Group::held);
        self.full.iter().chain([&self.open]).map(|backlog| backlog.held).chain(groups).sum()
    }

    fn spill(&mut self, spill: &Spill) -> io::Result<()> {
        for group in self.groups.iter_mut().flatten() {
            if let Content::Memory(bytes) = &group.content {
                group.content = Content::Spilled(spill.write([&bytes[..]])?);
            }
        }
        self.full.iter_mut().chain([&mut self.open]).try_for_each(|backlog| backlog.spill(spill))
    }
}

/// A backlog to encode, and the place of its row group.
pub(super) struct Job {
    pub(super) partition: usize,
    pub(super) group: usize,
    pub(super) backlog: Backlog,
}

/// The row groups of one file, and its place among its partition's files.
pub(super) struct FileParts {
    pub(super) index: usize,
    pub(super) groups: Vec<Group>,
}

pub(super) struct Buffer<'a> {
    pub(super) partitions: Vec<Partition>,
    by_path: HashMap<(usize, PartitionPath), usize>,
    /// A partition for each full backlog.
    ready: VecDeque<usize>,
    held: usize,
    is_closed: bool,
    limits: Limits,
    spill: &'a Spill,
}

impl<'a> Buffer<'a> {
    pub(super) fn new(limits: Limits, spill: &'a Spill) -> Self {
        Self {
            partitions: Vec::new(),
            by_path: HashMap::default(),
            ready: VecDeque::new(),
            held: 0,
            is_closed: false,
            limits,
            spill,
        }
    }

    pub(super) fn partition(&mut self, target: usize, path: &PartitionPath) -> usize {
        *self.by_path.entry((target, path.clone())).or_insert_with(|| {
            self.partitions.push(Partition {
                target,
                path: path.clone(),
                is_sorted: false,
                full: VecDeque::new(),
                open: Backlog::default(),
                groups: VecDeque::new(),
                groups_filed: 0,
                files: 0,
            });
            self.partitions.len() - 1
        })
    }

    pub(super) fn add(&mut self, id: usize, piece: Piece) {
        let open = &self.partitions[id].open;
        if open.rows >= Limits::GROUP_ROWS
            || open.unpacked_bytes + piece.unpacked_bytes > self.limits.group_bytes
        {
            self.seal(id);
        }
        let open = &mut self.partitions[id].open;
        let held = piece.bytes.capacity() + piece.bytes.capacity() / 16 + PIECE_OVERHEAD;
        open.rows += piece.rows;
        open.unpacked_bytes += piece.unpacked_bytes;
        open.held += held;
        open.pieces.push(piece.bytes);
        self.held += held;
    }

    fn seal(&mut self, id: usize) {
        let partition = &mut self.partitions[id];
        if partition.open.rows > 0 {
            partition.full.push_back(std::mem::take(&mut partition.open));
            self.ready.push_back(id);
        }
    }

    /// Spills the largest partitions if the budget is spent.
    pub(super) fn make_room(&mut self) -> io::Result<()> {
        let budget = self.limits.buffer_bytes(self.partitions.len());
        if self.held <= budget {
            return Ok(());
        }
        let mut by_size: Vec<(usize, usize)> =
            self.partitions.iter().map(Partition::held).zip(0..).collect();
        by_size.sort_unstable();
        while self.held > budget - budget / 8
            && let Some((held, id)) = by_size.pop()
        {
            self.partitions[id].spill(self.spill)?;
            self.held -= held;
        }
        Ok(())
    }

    /// Takes out all the backlogs of a partition that has several, to be sorted together.
    pub(super) fn take_unsorted(&mut self, id: usize) -> Option<Vec<Backlog>> {
        if self.partitions[id].full.is_empty() {
            return None;
        }
        self.seal(id);
        let partition = &mut self.partitions[id];
        self.held -= partition.held();
        partition.is_sorted = true;
        Some(partition.full.drain(..).collect())
    }

    /// No more rows will come. The largest partitions go first, so that the threads end together.
    pub(super) fn close(&mut self) {
        let mut ids: Vec<usize> = (0..self.partitions.len()).collect();
        ids.sort_by_key(|&id| std::cmp::Reverse(self.partitions[id].open.rows));
        ids.into_iter().for_each(|id| self.seal(id));
        self.by_path = HashMap::default();
        self.is_closed = true;
    }

    pub(super) fn next_job(&mut self) -> Option<Job> {
        loop {
            let id = self.ready.pop_front()?;
            let partition = &mut self.partitions[id];
            let Some(backlog) = partition.full.pop_front() else { continue };
            self.held -= backlog.held;
            partition.groups.push_back(None);
            return Some(Job {
                partition: id,
                group: partition.groups_filed + partition.groups.len() - 1,
                backlog,
            });
        }
    }

    pub(super) fn add_group(&mut self, id: usize, index: usize, group: Group) {
        self.held += group.held();
        let partition = &mut self.partitions[id];
        partition.groups[index - partition.groups_filed] = Some(group);
    }

    /// The partition's next file, if it is full or no more row groups will come.
    pub(super) fn next_file(&mut self, id: usize) -> Option<FileParts> {
        let partition = &mut self.partitions[id];
        let (mut count, mut bytes) = (0, 0);
        for group in &partition.groups {
            bytes += group.as_ref()?.bytes;
            if count > 0 && bytes > self.limits.file_bytes {
                break;
            }
            count += 1;
        }
        let is_last = self.is_closed && partition.full.is_empty();
        if count == 0 || (count == partition.groups.len() && !is_last) {
            return None;
        }
        let groups: Vec<Group> = partition.groups.drain(..count).flatten().collect();
        self.held -= groups.iter().map(Group::held).sum::<usize>();
        partition.groups_filed += count;
        partition.files += 1;
        Some(FileParts { index: partition.files - 1, groups })
    }
}
