//! The batch kernel: a partition id for every row of an Arrow record batch.

mod coder;
mod column;
mod geometries;
mod groups;
mod memo;
mod names;
mod pairs;
mod rows;

use std::fmt;

use arrow_array::RecordBatch;
use coder::Coder;
pub use geometries::geometries_to_wkb;
pub use groups::Groups;
use pairs::Pairs;

use crate::layout::PartitionPath;
use crate::partitioner::Partitioner;

/// Finds the partitions of Arrow batches, agreeing with [`Partitioner::path`] on every row.
///
/// Keep one for each thread, across batches: a partition keeps its id, and its path is built once.
pub struct BatchGrouper {
    /// The input that each level prints.
    level_inputs: Vec<usize>,
    /// One for each input.
    coders: Vec<Coder>,
    /// `pairs[n]` joins the ids of the inputs up to `n` with the codes of the next one.
    pairs: Vec<Pairs>,
    paths: Vec<PartitionPath>,
}

#[cfg_attr(docsrs, doc(cfg(feature = "arrow")))]
impl Partitioner {
    /// A grouper that has seen no partitions yet.
    pub fn batch_grouper(&self) -> BatchGrouper {
        let inputs = self.layout().inputs.len();
        BatchGrouper {
            level_inputs: self.layout().levels.iter().map(|level| level.input).collect(),
            coders: (0..inputs).map(|input| Coder::new(self, input)).collect(),
            pairs: (1..inputs).map(|_| Pairs::default()).collect(),
            paths: Vec::new(),
        }
    }
}

impl BatchGrouper {
    /// Finds each row's partition. A column that the batch lacks is `missing` in every row.
    pub fn group(&mut self, batch: &RecordBatch) -> Groups {
        let rows = batch.num_rows();
        let mut groups = Groups::default();
        let mut id_count = rows.min(1);
        for (input, coder) in self.coders.iter_mut().enumerate() {
            let columns = coder.columns(batch);
            let codes = coder.encode(&columns, rows);
            // Unlike `contains`, this has no early exit, so it is vectorized.
            if codes.iter().fold(false, |found, &code| found | (code == Groups::REJECTED)) {
                let is_new = |row: &usize| {
                    codes[*row] == Groups::REJECTED
                        && groups.ids.get(*row) != Some(&Groups::REJECTED)
                };
                groups
                    .errors
                    .extend((0..rows).filter(is_new).filter_map(|row| coder.error(&columns, row)));
            }
            if input == 0 {
                (groups.ids, id_count) = (codes, coder.code_count());
            } else {
                let pairs = &mut self.pairs[input - 1];
                pairs.combine(&mut groups.ids, id_count, &codes, coder.code_count());
                id_count = pairs.by_id.len();
            }
        }
        groups.ids.resize(rows, 0);
        groups.errors.sort_by_key(|error| error.record_index);
        for id in self.paths.len()..id_count {
            self.paths.push(self.assemble(id as u32));
        }
        groups
    }

    /// The path of a partition.
    ///
    /// # Panics
    ///
    /// If `id` is [`Groups::REJECTED`], or comes from another grouper.
    pub fn path(&self, id: u32) -> &PartitionPath {
        &self.paths[id as usize]
    }

    /// The path of every partition that has had a row so far, by id. No two are equal.
    pub fn paths(&self) -> &[PartitionPath] {
        &self.paths
    }

    fn assemble(&self, id: u32) -> PartitionPath {
        let mut codes = vec![id; self.coders.len()];
        for (index, pairs) in self.pairs.iter().enumerate().rev() {
            (codes[index], codes[index + 1]) = pairs.by_id[codes[index + 1] as usize];
        }
        let mut names: Vec<_> =
            self.coders.iter().zip(codes).map(|(coder, code)| coder.level_names(code)).collect();
        let levels: Vec<_> =
            self.level_inputs.iter().filter_map(|&input| names[input].next()).collect();
        PartitionPath(levels.join("/"))
    }
}

impl fmt::Debug for BatchGrouper {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BatchGrouper")
            .field("partitions", &self.paths.len())
            .finish_non_exhaustive()
    }
}
