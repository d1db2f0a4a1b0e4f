//! Builds a column's dictionary, if that makes the column smaller.

use std::hash::Hash;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use foldhash::{HashMap, HashMapExt};

use super::values::{Values, bytes_at};
use crate::pack::Integer;

/// What a codec leaves of PLAIN values of 8 bytes or more, roughly.
const COMPRESSED: f64 = 0.62;
/// The header of the dictionary's page, and its mention in the footer.
const OVERHEAD_BITS: f64 = 256.0;

pub(super) struct Dictionary<T> {
    pub(super) entries: T,
    /// For each value, its place among the entries.
    pub(super) indexes: Vec<u16>,
}

impl<T> Dictionary<T> {
    fn map<U>(self, change: impl FnOnce(T) -> U) -> Dictionary<U> {
        Dictionary { entries: change(self.entries), indexes: self.indexes }
    }
}

/// The attempts at a dictionary for one column. After a failure, they pause for this many values.
#[derive(Default)]
pub(super) struct Attempts(AtomicUsize);

impl Attempts {
    /// `range` has the least and the greatest of the values, if they are integers. `rival_bits` is
    /// what a value takes in an encoding other than PLAIN.
    pub(super) fn build<'a>(
        &self,
        values: &Values<'a>,
        range: Option<[i128; 2]>,
        rival_bits: Option<f64>,
    ) -> Option<Dictionary<Values<'a>>> {
        // A row group that is much larger than the one that failed has its own chance.
        let (count, pause) = (values.len(), self.0.load(Relaxed));
        if pause > 4 * count {
            self.0.store(pause - count, Relaxed);
            return None;
        }
        let dictionary = build(values, range, rival_bits);
        self.0.store(if dictionary.is_some() { 0 } else { 8 * count }, Relaxed);
        dictionary
    }
}

fn build<'a>(
    values: &Values<'a>,
    range: Option<[i128; 2]>,
    rival_bits: Option<f64>,
) -> Option<Dictionary<Values<'a>>> {
    let limit = |entry_bytes: f64| {
        let entry_bits = 8.0 * entry_bytes * if entry_bytes < 8.0 { 1.0 } else { COMPRESSED };
        max_entries(values.len(), entry_bits, rival_bits.unwrap_or(entry_bits).min(entry_bits))
    };
    let with_length = |bytes: usize, count: usize| 4.0 + bytes as f64 / count.max(1) as f64;
    Some(match *values {
        Values::Booleans(_) => return None,
        Values::Int32(ref all) => {
            of_integers(all, range, limit(4.0))?.map(|e| Values::Int32(e.into()))
        }
        Values::Int64(ref all) => {
            of_integers(all, range, limit(8.0))?.map(|e| Values::Int64(e.into()))
        }
        Values::Wide { ref values, width } => of_integers(values, range, limit(width as f64))?
            .map(|entries| Values::Wide { values: entries.into(), width }),
        Values::Coded { ref codes, offsets, data } => {
            let words = offsets.len() - 1;
            of_integers(codes, Some([0, words as i128]), limit(with_length(data.len(), words)))?
                .map(|codes| Values::Coded { codes: codes.into(), offsets, data }.decoded())
        }
        Values::Bytes { ref spans, data } => {
            /// Readers hold a dictionary whole, so one of many long values is not worth it.
            const MAX_BYTES: f64 = 2e6;
            let entry_bytes = with_length(data.len(), spans.len());
            let limit = limit(entry_bytes).min((MAX_BYTES / entry_bytes) as usize);
            // The codec finds repeated text too, so a few repeats gain little.
            let limit = limit.min(spans.len() * 2 / 3);
            by_hash(spans, limit, |span| bytes_at(data, span))?
                .map(|spans| Values::Bytes { spans, data })
        }
    })
}

/// The most entries with which a dictionary takes clearly fewer bits than `rival_bits` a value.
fn max_entries(count: usize, entry_bits: f64, rival_bits: f64) -> usize {
    let count = count as f64;
    let with_indexes_of = |bits: u32| {
        let for_entries = count * (0.9 * rival_bits - f64::from(bits)) - OVERHEAD_BITS;
        ((for_entries / entry_bits) as usize).min(1 << bits)
    };
    // One entry needs no bits for its indexes, since they make a single run.
    (0..=u16::BITS).map(with_indexes_of).max().unwrap_or(0)
}

fn of_integers<T: Integer + Hash + Eq>(
    values: &[T],
    range: Option<[i128; 2]>,
    max_entries: usize,
) -> Option<Dictionary<Vec<T>>> {
    let max_span = (4 * values.len()).min(1 << 18) as u128;
    match range {
        Some([min, max]) if max.abs_diff(min) < max_span => {
            by_table(values, min, (max - min) as usize + 1, max_entries)
        }
        _ => by_hash(values, max_entries, |value| value),
    }
}

/// For values from `min` to below `min + span`. The entries come out sorted, and so compress well.
fn by_table<T: Integer>(
    values: &[T],
    min: i128,
    span: usize,
    max_entries: usize,
) -> Option<Dictionary<Vec<T>>> {
    let place = |&value: &T| (value.into() as usize).wrapping_sub(min as usize);
    let mut table = vec![0_u16; span];
    values.iter().for_each(|value| table[place(value)] = 1);
    let count = table.iter().map(|&is_seen| u32::from(is_seen)).sum::<u32>() as usize;
    if count > max_entries {
        return None;
    }
    // Every number is written, and kept only if it was seen. That spares the loop a branch.
    let (mut entries, mut next) = (vec![T::default(); count + 1], 0);
    for (place, slot) in table.iter_mut().enumerate() {
        entries[next] = T::truncate(min + place as i128);
        next += usize::from(std::mem::replace(slot, next as u16));
    }
    entries.truncate(count);
    Some(Dictionary { entries, indexes: values.iter().map(|value| table[place(value)]).collect() })
}

fn by_hash<T: Copy, K: Hash + Eq>(
    values: &[T],
    max_entries: usize,
    key: impl Fn(T) -> K,
) -> Option<Dictionary<Vec<T>>> {
    if max_entries == 0 {
        return None;
    }
    // The first sample shows some dozens of repeats, if the dictionary is anywhere near worth it.
    // Later ones correct its forecast, which is too low where a few values are far more common.
    let mut sample = 10 * values.len().isqrt();
    let (mut known, mut entries, mut indexes) =
        (HashMap::with_capacity(sample), Vec::new(), Vec::new());
    loop {
        sample = sample.min(values.len());
        indexes.extend(values[indexes.len()..sample].iter().map(|&value| {
            *known.entry(key(value)).or_insert_with(|| {
                entries.push(value);
                (entries.len() - 1) as u16
            })
        }));
        if sample == values.len() {
            return (entries.len() <= max_entries).then_some(Dictionary { entries, indexes });
        }
        if expected_distinct(entries.len(), sample, values.len()) > max_entries {
            return None;
        }
        sample *= 4;
    }
}

/// The number of different values among `count`, if the first `sample` of them had `seen`.
fn expected_distinct(seen: usize, sample: usize, count: usize) -> usize {
    // Drawing n times from a population of p shows this many. Solve for p, and draw `count` times.
    let shown =
        |population: f64, draws: usize| -population * (-(draws as f64) / population).exp_m1();
    let (mut low, mut high) = (seen.max(1) as f64, 1e9_f64);
    for _ in 0..12 {
        let middle = (low * high).sqrt();
        *(if shown(middle, sample) < seen as f64 { &mut low } else { &mut high }) = middle;
    }
    (shown(low, count) as usize).max(seen)
}
