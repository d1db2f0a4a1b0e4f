//! Writes Snappy streams, in the quickest way that is about as small as the `snap` crate's.
//!
//! A stream is its length and then literals and copies of earlier bytes, so its parts can be written
//! in different ways. A general compressor spends most of its time in a search that some pages do
//! not need: random bytes have no matches, and numbers and ids have theirs in the same place in
//! each value.

use std::sync::Mutex;

use super::matches::{self, WINDOW};
use crate::error::{Error, Result};
use crate::sync::lock;
use crate::thrift::put_varint;

/// Anything shorter is searched, since a trial on it would prove little.
const FAIR_TRIAL_BYTES: usize = 4 << 10;
/// A trial's result serves for this many times the bytes of the trial. The data may then change.
const TRIAL_SERVES: usize = 128;
/// How much larger than a search leaves them the bytes may be, if they are only stored.
const STORE_TOLERANCE: f64 = 1.03;
/// The same for the methods that need no search.
const QUICK_TOLERANCE: f64 = 1.05;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Method {
    #[default]
    Search,
    /// As literals.
    Store,
    /// The `phase` and `varying` of [`matches::words`].
    Words(usize, usize),
    /// The `shared` of [`matches::prefixes`].
    Prefixes(usize),
}

impl Method {
    /// Those worth a trial on PLAIN numbers of eight bytes. Integers vary in their low bytes, which
    /// come first. Timestamps of whole seconds vary in the middle, and floats of few digits in their
    /// high bytes, so their words start inside a value.
    pub(super) const FOR_NUMBERS: &[Self] = &[
        Self::Words(0, 1),
        Self::Words(0, 2),
        Self::Words(0, 3),
        Self::Words(0, 4),
        Self::Words(1, 3),
        Self::Words(1, 4),
        Self::Words(4, 3),
        Self::Words(5, 2),
    ];
    /// Those worth a trial on PLAIN byte strings.
    pub(super) const FOR_STRINGS: &[Self] =
        &[Self::Prefixes(5), Self::Prefixes(6), Self::Prefixes(8)];
}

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
    /// The method for `bytes`: a search, none, or one of the `quick` ones.
    pub(super) fn choose(
        &mut self,
        choice: &Choice,
        bytes: &[u8],
        quick: &[Method],
    ) -> Result<Method> {
        if bytes.len() < FAIR_TRIAL_BYTES {
            return Ok(Method::Search);
        }
        let (method, bytes_left) = &mut *lock(&choice.0);
        if *bytes_left == 0 {
            let sample = &bytes[..bytes.len().min(WINDOW)];
            (*method, *bytes_left) = (self.trial(sample, quick)?, TRIAL_SERVES * sample.len());
        }
        *bytes_left = bytes_left.saturating_sub(bytes.len());
        Ok(*method)
    }

    fn trial(&mut self, sample: &[u8], quick: &[Method]) -> Result<Method> {
        let searched = self.block(Method::Search, sample)?.len() as f64;
        if sample.len() as f64 <= searched * STORE_TOLERANCE {
            return Ok(Method::Store);
        }
        let (mut best, mut limit) = (Method::Search, (searched * QUICK_TOLERANCE) as usize);
        for &method in quick {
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
            // A block of strings has to start with one, so it should hold a whole page.
            let block_bytes =
                if matches!(method, Method::Prefixes(_)) { 8 * WINDOW } else { WINDOW };
            for block in part.chunks(block_bytes) {
                if method == Method::Store {
                    out.extend(matches::long_literal_tag(block.len()));
                    out.extend_from_slice(block);
                } else {
                    out.extend_from_slice(self.block(method, block)?);
                }
            }
        }
        Ok(())
    }

    /// The literals and copies for a block.
    fn block(&mut self, method: Method, block: &[u8]) -> Result<&[u8]> {
        let room = snap::raw::max_compress_len(block.len()).max(matches::max_length(block.len()));
        if self.scratch.len() < room {
            self.scratch.resize(room, 0);
        }
        let out = &mut self.scratch[..];
        let range = match method {
            Method::Words(phase, varying) if block.len() >= 16 => {
                0..matches::words(block, phase, varying, out)
            }
            Method::Prefixes(shared) => 0..matches::prefixes(block, shared, out),
            _ => {
                let end = self
                    .search
                    .compress(block, out)
                    .map_err(|error| Error::Internal(error.into()))?;
                // The block is only a part of the stream, so its own length is left out.
                out.iter().take_while(|&&byte| byte >= 0x80).count() + 1..end
            }
        };
        Ok(&out[range])
    }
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
            longest in prop_oneof![Just(0), 1..20_u32, 20..200_u32],
            mask in prop::sample::select(vec![0, 0xff, 0x7_ffff, 0xff_ffff_ffff, 0xfff << 48, u64::MAX]),
            length in prop_oneof![0..100_usize, 65_500..65_600_usize, 0..150_000_usize],
        ) {
            let word = |place: u64| (seed ^ place).wrapping_mul(0x2545_f491_4f6c_dd1d).rotate_left(29) & mask;
            let value = |bits: u64| match longest {
                0 => bits.to_le_bytes().to_vec(),
                _ => {
                    let length = bits.count_ones() * 7 % longest;
                    let bytes = bits.to_be_bytes().into_iter().cycle().take(length as usize);
                    length.to_le_bytes().into_iter().chain(bytes).collect()
                }
            };
            let body: Vec<u8> = (0..).map(word).flat_map(value).take(length).collect();
            for method in [&[Method::Search, Method::Store], Method::FOR_NUMBERS, Method::FOR_STRINGS].concat() {
                let mut stream = Vec::new();
                Snappy::default().write(&head, &body, method, &mut stream).unwrap();
                let back = snap::raw::Decoder::new().decompress_vec(&stream).unwrap();
                prop_assert!(back == [&head[..], &body].concat(), "{method:?}");
            }
        }
    }
}
