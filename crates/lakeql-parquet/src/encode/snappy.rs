//! Writes Snappy streams, in the quickest way that is about as small as the `snap` crate's.
//!
//! A stream is its length and then literals and copies of earlier bytes, so its parts can be written
//! in different ways. A general compressor spends most of its time in a search that some pages do
//! not need: random bytes have no matches, and numbers have theirs in the same place in each value.

use std::sync::Mutex;

use super::bits::put_varint;
use crate::error::{Error, Result};
use crate::sync::lock;

/// No copy reaches outside its block.
const BLOCK_BYTES: usize = 64 << 10;
/// Anything shorter is searched, since a trial on it would prove little.
const FAIR_TRIAL_BYTES: usize = 4 << 10;
/// A trial's result serves for this many times the bytes of the trial. The data may then change.
const TRIAL_SERVES: usize = 64;
/// The size that a quicker method may add, as a fraction.
const TOLERANCE: f64 = 0.03;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Method {
    #[default]
    Search,
    /// One literal.
    Store,
    /// From `phase` on, the bytes are words of eight. Each ends like an earlier word, and mostly
    /// differs from that in no more than its first `varying` bytes.
    Words { phase: usize, varying: usize },
}

/// Integers vary in their low bytes, which come first. Floats with few digits vary in their high
/// bytes, so their words start inside a value.
const WORD_METHODS: [(usize, usize); 7] = [(0, 1), (0, 2), (0, 3), (0, 4), (6, 2), (5, 3), (4, 4)];

/// The method for one kind of page of one column, and the bytes that are left until its next trial.
#[derive(Default)]
pub(super) struct Choice(Mutex<(Method, usize)>);

pub(super) struct Snappy {
    search: snap::raw::Encoder,
    /// The compressed form of one block.
    scratch: Vec<u8>,
}

impl Default for Snappy {
    fn default() -> Self {
        Self { search: snap::raw::Encoder::new(), scratch: Vec::new() }
    }
}

impl Snappy {
    /// `has_words` says that `bytes` holds values of eight bytes.
    pub(super) fn choose(
        &mut self,
        choice: &Choice,
        bytes: &[u8],
        has_words: bool,
    ) -> Result<Method> {
        if bytes.len() < FAIR_TRIAL_BYTES {
            return Ok(Method::Search);
        }
        let (method, bytes_left) = &mut *lock(&choice.0);
        if *bytes_left == 0 {
            let sample = &bytes[..bytes.len().min(BLOCK_BYTES)];
            (*method, *bytes_left) = (self.trial(sample, has_words)?, TRIAL_SERVES * sample.len());
        }
        *bytes_left = bytes_left.saturating_sub(bytes.len());
        Ok(*method)
    }

    fn trial(&mut self, sample: &[u8], has_words: bool) -> Result<Method> {
        let mut limit =
            (self.block(Method::Search, sample)?.len() as f64 * (1.0 + TOLERANCE)) as usize;
        if sample.len() <= limit {
            return Ok(Method::Store);
        }
        let mut best = Method::Search;
        for (phase, varying) in WORD_METHODS.into_iter().filter(|_| has_words) {
            let method = Method::Words { phase, varying };
            let size = self.block(method, sample)?.len();
            if size < limit {
                (best, limit) = (method, size);
            }
        }
        Ok(best)
    }

    /// Appends the stream of `head` and `body` together. `method` is for the body.
    pub(super) fn write(
        &mut self,
        head: &[u8],
        body: &[u8],
        method: Method,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        put_varint((head.len() + body.len()) as u64, out);
        for (part, method) in [(head, Method::Search), (body, method)] {
            for block in part.chunks(BLOCK_BYTES) {
                if method == Method::Store || block.len() < 32 {
                    put_literal(block, out);
                } else {
                    out.extend_from_slice(self.block(method, block)?);
                }
            }
        }
        Ok(())
    }

    /// The literals and copies for a block of at least 32 bytes.
    fn block(&mut self, method: Method, block: &[u8]) -> Result<&[u8]> {
        let room = snap::raw::max_compress_len(block.len());
        if self.scratch.len() < room {
            self.scratch.resize(room, 0);
        }
        if let Method::Words { phase, varying } = method {
            let length = compress_words(block, phase, varying, &mut self.scratch);
            return Ok(&self.scratch[..length]);
        }
        let length = (self.search.compress(block, &mut self.scratch))
            .map_err(|error| Error::Internal(error.into()))?;
        let header = self.scratch.iter().take_while(|&&byte| byte >= 0x80).count() + 1;
        Ok(&self.scratch[header..length])
    }
}

/// The tag of a literal of 1 to 60 bytes.
fn literal_tag(length: usize) -> u8 {
    (length.wrapping_sub(1) << 2) as u8
}

fn put_literal(bytes: &[u8], out: &mut Vec<u8>) {
    const LENGTH_IN_TWO_BYTES: u8 = 61 << 2;
    match bytes.len() {
        ..=60 => out.push(literal_tag(bytes.len())),
        length => {
            out.push(LENGTH_IN_TWO_BYTES);
            out.extend(((length - 1) as u16).to_le_bytes());
        }
    }
    out.extend_from_slice(bytes);
}

/// Writes each word as a literal of the bytes in which it differs from an earlier word, and a copy
/// of the rest. Returns the length.
fn compress_words(block: &[u8], phase: usize, varying: usize, out: &mut [u8]) -> usize {
    const TABLE_BITS: u32 = 12;
    /// A copy of four bytes is the shortest that saves anything.
    const MOST_DIFFERENT: u64 = u32::MAX as u64;
    let put_whole = |bytes: &[u8], out: &mut [u8]| {
        out[0] = literal_tag(bytes.len());
        out[1..=bytes.len()].copy_from_slice(bytes);
        1 + bytes.len()
    };
    let (words, tail) = block[phase..].as_chunks::<8>();
    let word = |place: usize| u64::from_le_bytes(words[place]);
    // For each hash of an ending, the last word that had it.
    let mut latest = [0_u16; 1 << TABLE_BITS];
    let mut end = put_whole(&block[..phase + 8], out);
    for (place, bytes) in words.iter().enumerate().skip(1) {
        let value = u64::from_le_bytes(*bytes);
        let hash =
            (value >> (8 * varying)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - TABLE_BITS);
        let mut earlier = usize::from(std::mem::replace(&mut latest[hash as usize], place as u16));
        if value ^ word(earlier) > MOST_DIFFERENT {
            earlier = place - 1;
        }
        let difference = value ^ word(earlier);
        let room = &mut out[end..end + 16];
        if difference > MOST_DIFFERENT {
            end += put_whole(bytes, room);
            continue;
        }
        // The whole word is stored, and the copy's tag overwrites the part that is not needed.
        let differing = ((difference << 8 | 1).ilog2() / 8) as usize;
        room[0] = literal_tag(differing);
        room[1..9].copy_from_slice(bytes);
        let literal = differing + usize::from(differing > 0);
        let (offset, length) = (8 * (place - earlier) as u32, 8 - differing as u32);
        let near = 1 | (length - 4) << 2 | (offset >> 8) << 5 | (offset & 0xff) << 8;
        let far = 2 | (length - 1) << 2 | offset << 8;
        let is_far = offset >= 2048;
        let tag = std::hint::select_unpredictable(is_far, far, near);
        room[literal..literal + 4].copy_from_slice(&tag.to_le_bytes());
        end += literal + 2 + usize::from(is_far);
    }
    if tail.is_empty() { end } else { end + put_whole(tail, &mut out[end..]) }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { cases: 32, rng_seed: RngSeed::Fixed(1), ..Config::default() })]

        #[test]
        fn every_method_decompresses_to_its_input(
            head in vec(0..3_u8, 0..200),
            seed: u64,
            mask in prop::sample::select(vec![0, 0xff, 0x7_ffff, 0xff_ffff_ffff, 0xfff << 48, u64::MAX]),
            length in prop_oneof![0..100_usize, 65_500..65_600_usize, 0..150_000_usize],
        ) {
            let word = |place: u64| (seed ^ place).wrapping_mul(0x2545_f491_4f6c_dd1d).rotate_left(29) & mask;
            let body: Vec<u8> = (0..).map(word).flat_map(u64::to_le_bytes).take(length).collect();
            let words = WORD_METHODS.map(|(phase, varying)| Method::Words { phase, varying });
            for method in [Method::Search, Method::Store].into_iter().chain(words) {
                let mut stream = Vec::new();
                Snappy::default().write(&head, &body, method, &mut stream).unwrap();
                let back = snap::raw::Decoder::new().decompress_vec(&stream).unwrap();
                prop_assert!(back == [&head[..], &body].concat(), "{method:?}");
            }
        }
    }
}
