use foldhash::HashMap;

use super::groups::Groups;

/// The most entries in a dense table: 1 MiB.
const MAX_DENSE: usize = 1 << 18;

/// Gives a dense id to each pair of dense ids that occurs.
#[derive(Default)]
pub(super) struct Pairs {
    pub(super) by_id: Vec<(u32, u32)>,
    ids: HashMap<(u32, u32), u32>,
    /// A copy of `ids`, indexed by `left << right_bits | right`. Empty when that would be large.
    dense: Vec<u32>,
    right_bits: u32,
}

impl Pairs {
    /// Replaces each of `lefts` by the id of its pair. The counts are those of the ids on each side.
    pub(super) fn combine(
        &mut self,
        lefts: &mut [u32],
        left_count: usize,
        rights: &[u32],
        right_count: usize,
    ) {
        self.fit(left_count, right_count);
        let right_bits = self.right_bits;
        for (left, &right) in lefts.iter_mut().zip(rights) {
            // A rejected id has all its bits set, which puts the index past the table's end.
            let index = usize::try_from(u64::from(*left) << right_bits | u64::from(right))
                .unwrap_or(usize::MAX);
            *left = match self.dense.get(index) {
                Some(&id) if id != Groups::REJECTED => id,
                _ => self.look_up(*left, right, index),
            };
        }
    }

    fn fit(&mut self, left_count: usize, right_count: usize) {
        let right_bits = right_count.next_power_of_two().ilog2();
        let size = left_count.next_power_of_two().saturating_mul(1 << right_bits);
        if right_bits != self.right_bits || size > MAX_DENSE {
            self.dense.clear();
        }
        self.right_bits = right_bits;
        self.dense.resize(if size > MAX_DENSE { 0 } else { size }, Groups::REJECTED);
    }

    fn look_up(&mut self, left: u32, right: u32, index: usize) -> u32 {
        if left == Groups::REJECTED || right == Groups::REJECTED {
            return Groups::REJECTED;
        }
        let id = *self.ids.entry((left, right)).or_insert_with(|| {
            self.by_id.push((left, right));
            self.by_id.len() as u32 - 1
        });
        if let Some(entry) = self.dense.get_mut(index) {
            *entry = id;
        }
        id
    }
}
