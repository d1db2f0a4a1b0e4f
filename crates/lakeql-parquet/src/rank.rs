//! Compares sort keys by their first bytes, which decides most comparisons without a look at the rest.

use std::hint::select_unpredictable;

/// Twelve bytes of a key and then an index, as one number.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank(u128);

impl Rank {
    pub(crate) const KEY_BYTES: usize = 12;
    /// Comes after every row.
    pub(crate) const LAST: Self = Self(u128::MAX);

    #[inline]
    pub(crate) fn new(key: &[u8], index: usize) -> Self {
        let word = |start: usize| {
            let bytes = key.get(start..).unwrap_or_default();
            u128::from(match bytes.first_chunk() {
                Some(word) => u32::from_be_bytes(*word),
                None => bytes.iter().rfold(0, |word, &byte| word >> 8 | u32::from(byte) << 24),
            })
        };
        Self(word(0) << 96 | word(4) << 64 | word(8) << 32 | index as u128)
    }

    pub(crate) fn index(self) -> usize {
        self.0 as u32 as usize
    }

    /// Whether only the rest of the keys can tell the order.
    pub(crate) fn ties_with(self, other: Self) -> bool {
        self.0 >> 32 == other.0 >> 32
    }
}

/// Finds the least of several ranks, as they are replaced one at a time.
///
/// It is a binary tree in an array: the ranks are its second half, and each node has its lesser child.
pub(crate) struct Tournament(Vec<Rank>);

impl Tournament {
    /// Every place starts with [`Rank::LAST`].
    pub(crate) fn new(places: usize) -> Self {
        Self(vec![Rank::LAST; 2 * places.max(1)])
    }

    /// The index of the least rank, unless all are [`Rank::LAST`].
    pub(crate) fn winner(&self) -> Option<usize> {
        Some(self.0[1]).filter(|&rank| rank != Rank::LAST).map(Rank::index)
    }

    /// `precedes` decides a tie, by the two indexes.
    #[inline]
    pub(crate) fn set(
        &mut self,
        place: usize,
        rank: Rank,
        precedes: impl Fn(usize, usize) -> bool,
    ) {
        let (mut node, mut least) = (self.0.len() / 2 + place, rank);
        self.0[node] = least;
        while node > 1 {
            let rival = self.0[node ^ 1];
            let rival_wins = match rival.ties_with(least) && rival.max(least) != Rank::LAST {
                true => precedes(rival.index(), least.index()),
                false => rival < least,
            };
            (node, least) = (node / 2, select_unpredictable(rival_wins, rival, least));
            self.0[node] = least;
        }
    }
}
