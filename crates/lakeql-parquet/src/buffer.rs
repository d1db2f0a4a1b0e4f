//! Every partition's waiting rows and encoded row groups, within a budget.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};

use crate::backlog::{Backlog, push_exact};
use crate::error::Result;
use crate::filing::{Filing, Outbox, Size};
use crate::group::Group;
use crate::input::PartitionKey;
use crate::limits::Limits;
use crate::output::Output;
use crate::pack::Piece;
use crate::spill::Spill;

pub(crate) struct Partition<F> {
    pub(crate) output: usize,
    /// As the input has numbered it.
    pub(crate) number: u32,
    /// Whether its backlogs together are in the order that the output asks for.
    pub(crate) is_sorted: bool,
    full: VecDeque<Backlog>,
    open: Backlog,
    pub(crate) outbox: Outbox<F>,
}

impl<F> Partition<F> {
    fn rows_held(&self) -> usize {
        self.full.iter().chain([&self.open]).map(|backlog| backlog.held).sum()
    }
}

/// A backlog to encode, and the place of its row group.
pub(crate) struct Job {
    pub(crate) partition: usize,
    pub(crate) group: usize,
    pub(crate) backlog: Backlog,
    /// Whether the row group is sure to wait while memory is short. It is then spilled at once,
    /// which unlike [`Buffer::make_room`] does not hold up the other threads.
    pub(crate) spills: bool,
}

/// `F` is a file that is being written.
pub(crate) struct Buffer<'a, F> {
    pub(crate) partitions: Vec<Partition<F>>,
    by_key: HashMap<PartitionKey, usize>,
    /// A partition for each full backlog.
    ready: VecDeque<usize>,
    /// The partitions that have had much of a chunk, and some of each since.
    leaders: HashSet<usize>,
    rows_held: usize,
    groups_held: usize,
    largest_piece: usize,
    /// Unless rows are sorted, a full backlog is encoded before any more input is read.
    pub(crate) encodes_early: bool,
    /// The files that are open before all their rows are there.
    streams: usize,
    has_spilled_groups: bool,
    is_closed: bool,
    outputs: &'a [Output],
    limits: Limits,
    spill: &'a Spill,
}

impl<'a, F> Buffer<'a, F> {
    pub(crate) fn new(outputs: &'a [Output], limits: Limits, spill: &'a Spill) -> Self {
        Self {
            partitions: Vec::new(),
            by_key: HashMap::default(),
            ready: VecDeque::new(),
            leaders: HashSet::default(),
            rows_held: 0,
            groups_held: 0,
            largest_piece: 0,
            encodes_early: outputs.iter().all(|output| output.sort_by.is_empty()),
            streams: 0,
            has_spilled_groups: false,
            is_closed: false,
            outputs,
            limits,
            spill,
        }
    }

    fn partition(&mut self, (output, number): PartitionKey) -> usize {
        *self.by_key.entry((output, number)).or_insert_with(|| {
            self.partitions.push(Partition {
                output,
                number,
                is_sorted: self.outputs[output].sort_by.is_empty(),
                full: VecDeque::new(),
                open: Backlog::default(),
                outbox: Outbox::new(),
            });
            self.partitions.len() - 1
        })
    }

    /// In sorted input, a partition that leads and then stops is complete. Encoding it at once
    /// lets the next one use the same memory.
    pub(crate) fn add_chunk(&mut self, pieces: Vec<(PartitionKey, Piece)>) {
        let (mut shares, mut total) = (HashMap::<usize, usize>::default(), 0);
        for (key, piece) in pieces {
            let id = self.partition(key);
            *shares.entry(id).or_default() += piece.rows;
            total += piece.rows;
            self.add(id, piece);
        }
        let has_stopped = |id: &usize| total > 0 && !shares.contains_key(id);
        for id in Vec::from_iter(self.leaders.extract_if(has_stopped)) {
            if self.is_worth_encoding(id) {
                self.seal(id);
            }
        }
        self.leaders
            .extend(shares.iter().filter(|(_, rows)| **rows > total / 16).map(|(id, _)| id));
    }

    /// Whether the open backlog would make a fair row group, though it is not full.
    fn is_worth_encoding(&self, id: usize) -> bool {
        self.encodes_early
            && self.exact_rows(id).is_none()
            && self.partitions[id].open.rows >= Limits::GROUP_ROWS / 3
    }

    /// The size that the caller wants the partition's row groups to have.
    fn exact_rows(&self, id: usize) -> Option<usize> {
        self.outputs[self.partitions[id].output].options.row_group_size
    }

    pub(crate) fn add(&mut self, id: usize, piece: Piece) {
        self.largest_piece = self.largest_piece.max(piece.bytes.len());
        let exact_rows = self.exact_rows(id);
        // Sorting unpacks all columns at once. Encoding takes one at a time, beside its output.
        let (weight, limit) = match self.encodes_early {
            true if exact_rows.is_some() => (piece.bytes.len(), self.limits.group_bytes / 2),
            true => (piece.bytes.len(), self.limits.full_group_bytes(piece.columns)),
            false => (piece.unpacked_bytes, self.limits.group_bytes),
        };
        let open = &self.partitions[id].open;
        if open.rows >= exact_rows.unwrap_or(Limits::GROUP_ROWS) || open.weight + weight > limit {
            self.seal(id);
        }
        let mut rows = 0..piece.rows;
        let open = &mut self.partitions[id].open;
        // A piece cannot be cut, so one that straddles two row groups is kept by both.
        if let Some(room) = exact_rows.map(|size| size - open.rows).filter(|&room| room < rows.end)
        {
            self.rows_held += open.add(piece.clone(), 0..room, weight);
            self.seal(id);
            rows.start = room;
        }
        self.rows_held += self.partitions[id].open.add(piece, rows, weight);
    }

    fn seal(&mut self, id: usize) {
        let partition = &mut self.partitions[id];
        if partition.open.rows > 0 {
            if self.encodes_early {
                self.rows_held -= std::mem::take(&mut partition.open.held);
            }
            push_exact(&mut partition.full, std::mem::take(&mut partition.open));
            self.ready.push_back(id);
        }
    }

    /// The threads that the memory allows, for the rows so far.
    pub(crate) fn affordable_threads(&self) -> usize {
        self.limits.threads_for(self.largest_piece)
    }

    /// Frees memory if the budget is spent. Encoded rows are the cheapest to spill.
    pub(crate) fn make_room(&mut self) -> Result<()> {
        let budget = self.limits.buffer_bytes(self.partitions.len(), self.largest_piece);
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
            if self.is_worth_encoding(id) {
                self.seal(id);
            } else {
                let Partition { full, open, .. } = &mut self.partitions[id];
                full.iter_mut().chain([open]).try_for_each(|backlog| backlog.spill(self.spill))?;
                self.rows_held -= held;
            }
        }
        Ok(())
    }

    fn spill_groups(&mut self) -> Result<()> {
        for group in self.partitions.iter_mut().flat_map(|partition| partition.outbox.encoded()) {
            group.content.spill(self.spill)?;
        }
        self.groups_held = 0;
        self.has_spilled_groups = true;
        Ok(())
    }

    /// Takes out the backlogs of each unsorted partition that has several, with its index and that of
    /// its output. Its rows are to be added again, in order.
    pub(crate) fn take_unsorted(&mut self) -> Vec<(usize, usize, Vec<Backlog>)> {
        let mut taken = Vec::new();
        for id in 0..self.partitions.len() {
            if !self.partitions[id].is_sorted && !self.partitions[id].full.is_empty() {
                self.seal(id);
                let partition = &mut self.partitions[id];
                self.rows_held -= partition.rows_held();
                partition.is_sorted = true;
                taken.push((id, partition.output, partition.full.drain(..).collect()));
            }
        }
        taken
    }

    /// No more rows will come. The largest partitions go first, so that the threads end together.
    /// Returns the partitions that have row groups already, since no job may be left to file them.
    pub(crate) fn close(&mut self) -> Vec<usize> {
        let mut ids: Vec<usize> = (0..self.partitions.len()).collect();
        ids.sort_by_key(|&id| std::cmp::Reverse(self.partitions[id].open.rows));
        ids.into_iter().for_each(|id| self.seal(id));
        self.by_key = HashMap::default();
        self.is_closed = true;
        (0..self.partitions.len())
            .filter(|&id| self.partitions[id].outbox.has_unfinished_file())
            .collect()
    }

    /// Whether [`next_job`](Self::next_job) may have one.
    pub(crate) fn may_have_job(&self) -> bool {
        !self.ready.is_empty()
    }

    pub(crate) fn next_job(&mut self) -> Option<Job> {
        loop {
            let id = self.ready.pop_front()?;
            let partition = &mut self.partitions[id];
            let Some(backlog) = partition.full.pop_front() else { continue };
            self.rows_held -= backlog.held;
            partition.full.shrink_to(partition.full.len() * 2);
            let streams = partition.outbox.is_streaming() || self.streams < self.limits.streams;
            let spills = self.has_spilled_groups && !streams && !self.is_closed;
            return Some(Job { partition: id, group: partition.outbox.reserve(), backlog, spills });
        }
    }

    pub(crate) fn add_group(&mut self, id: usize, index: usize, group: Group) {
        self.groups_held += group.held();
        self.partitions[id].outbox.put(index, group);
    }

    /// The partition's row groups that can go to storage now.
    pub(crate) fn next_filing(&mut self, id: usize) -> Option<Filing<F>> {
        let groups = self.limits.groups_per_file(self.partitions.len());
        let Partition { outbox, full, output, .. } = &mut self.partitions[id];
        let has_all_rows = self.is_closed && full.is_empty();
        let full_file = Size { bytes: self.outputs[*output].file_size, groups };
        let may_stream = self.streams < self.limits.streams;
        let filing = outbox.next_filing(full_file, has_all_rows, may_stream)?;
        self.groups_held -= filing.groups.iter().map(Group::held).sum::<usize>();
        self.streams += usize::from(!filing.is_complete);
        self.streams -= usize::from(filing.file.is_some());
        Some(filing)
    }
}

#[cfg(test)]
mod tests {
    use arrow_schema::Schema;

    use super::*;
    use crate::group::Content;
    use crate::limits::Resources;

    fn buffer<'a>(outputs: &'a [Output], memory: u64, spill: &'a Spill) -> Buffer<'a, ()> {
        let resources = Resources { memory, threads: Some(1) };
        Buffer::new(outputs, Limits::new(resources, outputs, None, 0), spill)
    }

    #[test]
    fn a_partition_encoded_to_make_room_still_gets_its_file() {
        let (outputs, spill) = ([Output::new(Schema::empty())], Spill::default());
        let mut buffer = buffer(&outputs, 16 << 20, &spill);
        for key in 0..12 {
            let (id, bytes) = (buffer.partition((0, key)), vec![0; 900_000]);
            buffer.add(id, Piece { rows: 50_000, columns: 4, unpacked_bytes: 0, bytes });
        }
        buffer.make_room().unwrap();

        let Job { partition, group, .. } = buffer.next_job().unwrap();
        let content = Content::Spilled(spill.write([&b"rows"[..]]).unwrap());
        buffer.add_group(partition, group, Group { content, bytes: 4, bounds: None });
        assert!(buffer.next_filing(partition).is_none());

        assert_eq!(buffer.close(), [partition]);
        assert_eq!(buffer.next_filing(partition).unwrap().groups[0].bytes, 4);
    }

    #[test]
    fn a_partition_of_sorted_input_is_encoded_once_it_has_ended() {
        let (outputs, spill) = ([Output::new(Schema::empty())], Spill::default());
        let mut buffer = buffer(&outputs, 512 << 20, &spill);
        let (first, second) = ((0, 0), (0, 1));
        let piece = |rows| Piece { rows, columns: 1, unpacked_bytes: 0, bytes: vec![0; rows] };

        buffer.add_chunk(vec![(first, piece(50_000))]);
        buffer.add_chunk(vec![(first, piece(1)), (second, piece(50_000))]);
        assert!(buffer.next_job().is_none());
        buffer.add_chunk(vec![(second, piece(50_000))]);
        assert_eq!(buffer.next_job().unwrap().backlog.rows, 50_001);
    }
}
