//! Every partition's waiting rows and encoded row groups, within a budget.

use std::collections::VecDeque;
use std::io;

use foldhash::HashMap;
use lakeql_partition::PartitionPath;

use super::Limits;
use super::backlog::Backlog;
use super::encode::{Content, Group};
use super::pack::Piece;
use super::spill::Spill;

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
    fn rows_held(&self) -> usize {
        self.full.iter().chain([&self.open]).map(|backlog| backlog.held).sum()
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
    rows_held: usize,
    groups_held: usize,
    /// Unless rows are sorted, a full backlog is encoded before any more input is read.
    encodes_early: bool,
    is_closed: bool,
    limits: Limits,
    spill: &'a Spill,
}

impl<'a> Buffer<'a> {
    pub(super) fn new(limits: Limits, spill: &'a Spill, encodes_early: bool) -> Self {
        Self {
            partitions: Vec::new(),
            by_path: HashMap::default(),
            ready: VecDeque::new(),
            rows_held: 0,
            groups_held: 0,
            encodes_early,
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
        self.rows_held += self.partitions[id].open.add(piece);
    }

    fn seal(&mut self, id: usize) {
        let partition = &mut self.partitions[id];
        if partition.open.rows > 0 {
            if self.encodes_early {
                self.rows_held -= std::mem::take(&mut partition.open.held);
            }
            partition.full.push_back(std::mem::take(&mut partition.open));
            self.ready.push_back(id);
        }
    }

    /// Frees memory if the budget is spent. Encoded rows are the cheapest to spill, and a backlog
    /// that makes a fair row group is better encoded than spilled.
    pub(super) fn make_room(&mut self) -> io::Result<()> {
        let budget = self.limits.buffer_bytes(self.partitions.len());
        if self.rows_held + self.groups_held <= budget {
            return Ok(());
        }
        if self.groups_held > budget / 4 {
            return self.spill_groups();
        }
        let mut by_size: Vec<(usize, usize)> =
            self.partitions.iter().map(Partition::rows_held).zip(0..).collect();
        by_size.sort_unstable();
        while self.rows_held + self.groups_held > budget - budget / 8
            && let Some((held, id)) = by_size.pop()
        {
            let Partition { full, open, .. } = &mut self.partitions[id];
            if self.encodes_early && open.rows >= Limits::GROUP_ROWS / 3 {
                self.seal(id);
            } else {
                full.iter_mut().chain([open]).try_for_each(|backlog| backlog.spill(self.spill))?;
                self.rows_held -= held;
            }
        }
        Ok(())
    }

    fn spill_groups(&mut self) -> io::Result<()> {
        for group in
            self.partitions.iter_mut().flat_map(|partition| &mut partition.groups).flatten()
        {
            if let Content::Memory(bytes) = &group.content {
                group.content = Content::Spilled(self.spill.write([&bytes[..]])?);
            }
        }
        self.groups_held = 0;
        Ok(())
    }

    /// Takes out all the backlogs of a partition that has several, to be sorted together.
    pub(super) fn take_unsorted(&mut self, id: usize) -> Option<Vec<Backlog>> {
        if self.partitions[id].full.is_empty() {
            return None;
        }
        self.seal(id);
        let partition = &mut self.partitions[id];
        self.rows_held -= partition.rows_held();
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
            self.rows_held -= backlog.held;
            partition.groups.push_back(None);
            return Some(Job {
                partition: id,
                group: partition.groups_filed + partition.groups.len() - 1,
                backlog,
            });
        }
    }

    pub(super) fn add_group(&mut self, id: usize, index: usize, group: Group) {
        self.groups_held += group.held();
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
        self.groups_held -= groups.iter().map(Group::held).sum::<usize>();
        partition.groups_filed += count;
        partition.files += 1;
        Some(FileParts { index: partition.files - 1, groups })
    }
}
