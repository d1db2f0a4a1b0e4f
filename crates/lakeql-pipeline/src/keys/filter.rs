//! A small summary of a load's keys, which rules out most of a table's files and rows.

use super::store::{BUCKETS, KeyStore, Keys};
use crate::error::PipelineError;

/// Up to this many keys, each one is compared with a file's range. Beyond, only their own range is.
const MOST_LISTED_KEYS: u64 = 20_000;
const MOST_LISTED_BYTES: u64 = 2 << 20;

pub(crate) struct KeyFilter {
    /// A Bloom filter with two bits for each key, both in one word.
    words: Vec<u64>,
    /// For each of the key's columns: its values in order, or just the least and the greatest.
    values: Vec<Vec<Vec<u8>>>,
    is_listed: bool,
}

impl KeyFilter {
    /// The summary of keys of this many `columns`, in about `memory` bytes at most.
    pub(crate) fn new(keys: &KeyStore, columns: usize, memory: u64) -> Result<Self, PipelineError> {
        let words = (keys.len() / 2).min(memory / 16).next_power_of_two() as usize;
        let bytes: u64 = (0..BUCKETS).map(|bucket| keys.bytes_in(bucket)).sum();
        let is_listed = keys.len() <= MOST_LISTED_KEYS && bytes <= MOST_LISTED_BYTES;
        let mut filter =
            Self { words: vec![0; words], values: vec![Vec::new(); columns], is_listed };
        for bucket in 0..BUCKETS {
            keys.scan(bucket, |entry| {
                let (word, bits) = filter.place(entry.hash);
                filter.words[word] |= bits;
                for (values, value) in filter.values.iter_mut().zip(entry.parts()) {
                    match &mut values[..] {
                        _ if is_listed => values.push(value.to_vec()),
                        [least, _] if *value < **least => *least = value.to_vec(),
                        [_, greatest] if *value > **greatest => *greatest = value.to_vec(),
                        [_, _] => {}
                        _ => *values = vec![value.to_vec(); 2],
                    }
                }
            })?;
        }
        filter.values.iter_mut().for_each(|values| values.sort_unstable());
        Ok(filter)
    }

    fn place(&self, hash: u64) -> (usize, u64) {
        let word = (hash >> 12) as usize & (self.words.len() - 1);
        (word, 1 << (hash & 63) | 1 << (hash >> 6 & 63))
    }

    /// Whether a key may lie between these bounds in one of its columns. `None` is no bound.
    pub(crate) fn overlaps(
        &self,
        column: usize,
        least: Option<Vec<u8>>,
        greatest: Option<Vec<u8>>,
    ) -> bool {
        let values = &self.values[column];
        let start = values.partition_point(|own| least.as_ref().is_some_and(|least| own < least));
        let end = values.partition_point(|own| greatest.as_ref().is_none_or(|most| own <= most));
        // Two ranges overlap unless one ends before the other starts.
        if self.is_listed { start < end } else { start < values.len() && end > 0 }
    }

    /// The rows that may have one of the keys.
    pub(crate) fn candidates(&self, keys: &Keys) -> Vec<usize> {
        let mut rows = Vec::new();
        for (row, &hash) in keys.hashes.iter().enumerate() {
            let (word, bits) = self.place(hash);
            if self.words[word] & bits == bits && !keys.columns.iter().any(|own| own.is_null(row)) {
                rows.push(row);
            }
        }
        rows
    }
}
