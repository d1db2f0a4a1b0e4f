//! Where the rows come from.

use arrow_array::ArrayRef;

use crate::error::{Error, Result};
use crate::limits::{ChunkSize, Limits};
use crate::output::Output;
use crate::pack::{Packer, Piece, Selection};
use crate::vocabulary::Vocabulary;

/// Supplies rows in numbered chunks, to several threads at once.
pub trait Input: Sync {
    /// The caller's error, which [`write`](crate::write) returns unchanged.
    type Error: Send;
    /// What a thread keeps from one chunk to the next.
    type Worker;
    /// What a chunk yields besides its rows, such as counts.
    type Payload: Send;

    /// Called once on each thread, before it reads.
    fn worker(&self) -> Self::Worker;

    /// Takes the next chunk and pushes its batches to `rows`. Returns `None` at the end.
    fn read(
        &self,
        worker: &mut Self::Worker,
        size: ChunkSize,
        rows: &mut Rows<'_>,
    ) -> Option<Chunk<Self>>;

    /// Gets each payload back: one at a time, in the order of the chunks, and before any of the
    /// chunk's rows is written. The other threads wait meanwhile.
    fn accept(&self, _payload: Self::Payload) -> Result<(), Self::Error> {
        Ok(())
    }

    /// About how many bytes the rows take uncompressed. A short input is given fewer threads.
    fn size_hint(&self) -> Option<u64> {
        None
    }
}

/// A chunk that has been read.
pub struct Chunk<I: Input + ?Sized> {
    /// Its place in the input. The numbers start at 0, and have no gaps.
    pub number: u64,
    /// An error ends the write once the earlier chunks are accepted. So the error that is returned
    /// is the first in the input, whichever thread met one first.
    pub payload: Result<I::Payload, I::Error>,
}

/// The partition of one output.
pub(crate) type PartitionKey = (usize, u32);

/// Takes the batches of a chunk.
pub struct Rows<'a> {
    lanes: Vec<Lane<'a>>,
    pieces: Vec<(PartitionKey, Piece)>,
}

/// One thread's way to one output.
struct Lane<'a> {
    output: &'a Output,
    /// The rows of each partition. All zeros between batches.
    counts: Vec<u32>,
    packer: Packer<'a>,
}

impl<'a> Rows<'a> {
    /// In place of a partition: the row is left out.
    pub const SKIP: u32 = u32::MAX;

    pub(crate) fn new(outputs: impl Iterator<Item = (&'a Output, &'a [Vocabulary])>) -> Self {
        let lane =
            |(output, words)| Lane { output, counts: Vec::new(), packer: Packer::new(words) };
        Self { lanes: outputs.map(lane).collect(), pieces: Vec::new() }
    }

    /// Adds a batch to the output with this index. It copies the rows, and keeps no array.
    ///
    /// `columns` follow the output's schema. Text may also come as `Dictionary(Int32, Utf8)`, and
    /// decimals in any width.
    ///
    /// `partitions` has a number for each row, or [`SKIP`](Self::SKIP). A number means the same
    /// partition on every thread. Count from 0: a number that is passed over takes memory too.
    pub fn push(&mut self, output: usize, columns: &[ArrayRef], partitions: &[u32]) -> Result<()> {
        let Some(lane) = self.lanes.get_mut(output) else {
            return Err(Error::Input(format!("there is no output {output}")));
        };
        lane.output.check_batch(columns, partitions.len())?;
        let max_rows = lane.output.options.row_group_size.unwrap_or(Limits::GROUP_ROWS);
        let (owners, selection) = counting_sort(partitions, &mut lane.counts, max_rows);
        if owners.is_empty() {
            return Ok(());
        }
        if columns.is_empty() {
            return Err(Error::NoColumns);
        }
        let keys = owners.into_iter().map(|partition| (output, partition));
        self.pieces.extend(keys.zip(lane.packer.pack(columns, &selection)));
        Ok(())
    }

    /// The pieces that have been pushed since the last call.
    pub(crate) fn take(&mut self) -> Vec<(PartitionKey, Piece)> {
        std::mem::take(&mut self.pieces)
    }
}

/// Divides the rows into pieces of one partition and at most `max_rows`. Returns the partition of
/// each piece, and the rows of each in their order.
fn counting_sort(ids: &[u32], counts: &mut Vec<u32>, max_rows: usize) -> (Vec<u32>, Selection) {
    if let [first, ..] = *ids
        && first != Rows::SKIP
        && ids.len() <= max_rows
        && ids.last() == Some(&first)
        && ids.iter().fold(true, |is_same, &id| is_same & (id == first))
    {
        return (vec![first], Selection::first(ids.len()));
    }
    // `SKIP` wraps to 0, and so lies beyond the counts.
    let id_count = ids.iter().fold(0, |most, id| id.wrapping_add(1).max(most));
    counts.resize(counts.len().max(id_count as usize), 0);
    let mut present = Vec::new();
    for &id in ids {
        if let Some(count) = counts.get_mut(id as usize) {
            if *count == 0 {
                present.push(id);
            }
            *count += 1;
        }
    }
    let (mut owners, mut bounds, mut end) = (Vec::new(), Vec::new(), 0);
    for &id in &present {
        let start = end;
        end += std::mem::replace(&mut counts[id as usize], start);
        bounds.extend((start as usize..end as usize).step_by(max_rows));
        owners.resize(bounds.len(), id);
    }
    bounds.push(end as usize);
    let mut rows = vec![0; end as usize];
    for (row, &id) in ids.iter().enumerate() {
        if let Some(next) = counts.get_mut(id as usize) {
            rows[*next as usize] = row as u32;
            *next += 1;
        }
    }
    present.iter().for_each(|&id| counts[id as usize] = 0);
    (owners, Selection::new(rows, bounds))
}
