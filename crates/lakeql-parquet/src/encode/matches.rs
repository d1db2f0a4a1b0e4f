//! Snappy compressors that know where the matches are, and so need no search.
//!
//! Each writes the literals and copies for a block, and returns their length. Any bytes give a valid
//! result, but only those of the expected form shrink. `out` needs room for [`max_length`].

use super::bits::bit_width;
use crate::copy::{SHORT, copy_short, put};

/// A copy reaches less far back than this.
pub(super) const WINDOW: usize = 64 << 10;
/// A shorter copy saves nothing.
const MIN_COPY: usize = 4;
const TABLE_BITS: u32 = 12;

pub(super) fn max_length(block: usize) -> usize {
    block + block / 4 + 2 * SHORT
}

/// For numbers of eight bytes. From `phase` on, it takes the block as words. Each becomes a literal
/// of the first bytes, in which it differs from an earlier word, and a copy of the rest. That word
/// is the last one that was equal after its first `varying` bytes.
///
/// The block has from 16 bytes to a [`WINDOW`].
pub(super) fn words(block: &[u8], phase: usize, varying: usize, out: &mut [u8]) -> usize {
    match varying {
        1 => words_varying::<1>(block, phase, out),
        2 => words_varying::<2>(block, phase, out),
        3 => words_varying::<3>(block, phase, out),
        _ => words_varying::<4>(block, phase, out),
    }
}

fn words_varying<const VARYING: usize>(block: &[u8], phase: usize, out: &mut [u8]) -> usize {
    let (words, tail) = block[phase..].as_chunks::<8>();
    let word = |place: usize| u64::from_le_bytes(words[place]);
    // For each hash of an ending, the last word that had it.
    let mut latest = [0_u16; 1 << TABLE_BITS];
    let mut end = put_literal(block, phase + 8, out);
    for (place, &bytes) in words.iter().enumerate().skip(1) {
        let (value, room) = (u64::from_le_bytes(bytes), &mut out[end..][..16]);
        let slot = &mut latest[hash(value >> (8 * VARYING))];
        let like = usize::from(std::mem::replace(slot, place as u16));
        // The whole word is stored, and a copy then overwrites the part that it stands for.
        put(bytes, &mut room[1..]);
        let mut put_copy_after = |differing: usize, earlier: usize| {
            room[0] = literal_tag(differing);
            let literal = differing + usize::from(differing > 0);
            literal + put_copy(8 * (place - earlier), 8 - differing, &mut room[literal..])
        };
        // The usual case is spelled out, so that its lengths are constants.
        if (1..1 << (8 * VARYING)).contains(&(value ^ word(like))) {
            end += put_copy_after(VARYING, like);
            continue;
        }
        let differing = |earlier| bit_width(value ^ word(earlier)).div_ceil(8);
        match (differing(like), like).min((differing(place - 1), place - 1)) {
            (differing, earlier) if 8 - differing >= MIN_COPY => {
                end += put_copy_after(differing, earlier);
            }
            _ => {
                room[0] = literal_tag(8);
                end += 9;
            }
        }
    }
    end + put_literal(tail, tail.len(), &mut out[end..])
}

/// For byte strings that follow their lengths, where only the start repeats, as in hashes and ids.
/// Each becomes a copy of the start that it has in common with an earlier one, and a literal of the
/// rest. That string is the last one whose first `shared` bytes were equal, its length included.
pub(super) fn prefixes(block: &[u8], shared: usize, out: &mut [u8]) -> usize {
    // For each hash of a start, the place of the last value that had it.
    let mut latest = [0_u32; 1 << TABLE_BITS];
    let start_at =
        |place: usize| block[place..].first_chunk().map(|bytes| u128::from_le_bytes(*bytes));
    let (mut place, mut previous, mut end) = (0, 0, 0);
    while let Some(start) = start_at(place) {
        let size = (start as u32 as usize).saturating_add(4).min(block.len() - place);
        let slot = &mut latest[hash(start as u64 & u64::MAX >> (64 - 8 * shared))];
        let like = std::mem::replace(slot, place as u32) as usize;
        let common = |earlier: usize| match (place - earlier, start_at(earlier)) {
            (1..WINDOW, Some(other)) => ((start ^ other).trailing_zeros() as usize / 8).min(size),
            _ => 0,
        };
        let (mut earlier, mut copied) = (like, common(like));
        if copied < MIN_COPY {
            (earlier, copied) = (previous, common(previous));
        }
        if copied < MIN_COPY {
            copied = 0;
        } else {
            end += put_copy(place - earlier, copied, &mut out[end..]);
        }
        end += put_literal(&block[place + copied..], size - copied, &mut out[end..]);
        (previous, place) = (place, place + size);
    }
    end + put_literal(&block[place..], block.len() - place, &mut out[end..])
}

fn hash(key: u64) -> usize {
    (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - TABLE_BITS)) as usize
}

/// The tag of a literal of 1 to 60 bytes.
fn literal_tag(length: usize) -> u8 {
    (length.wrapping_sub(1) << 2) as u8
}

/// The tag of a literal of up to 16 MiB.
pub(super) fn long_literal_tag(length: usize) -> [u8; 4] {
    const LENGTH_IN_THREE_BYTES: u32 = 62 << 2;
    (LENGTH_IN_THREE_BYTES | (length as u32 - 1) << 8).to_le_bytes()
}

/// Writes a literal of the first `length` bytes, if there are any, and returns its size.
#[inline(always)]
fn put_literal(bytes: &[u8], length: usize, out: &mut [u8]) -> usize {
    if length <= 60 {
        out[0] = literal_tag(length);
        copy_short(bytes, length, &mut out[1..]);
        return length + usize::from(length > 0);
    }
    put(long_literal_tag(length), out);
    out[4..4 + length].copy_from_slice(&bytes[..length]);
    4 + length
}

/// Writes a copy of 4 to 64 bytes from less than 64 KiB back, and returns its size.
#[inline(always)]
fn put_copy(offset: usize, length: usize, out: &mut [u8]) -> usize {
    let (offset, length) = (offset as u32, length as u32);
    let short = 1 | (length - 4) << 2 | (offset >> 8) << 5 | (offset & 0xff) << 8;
    let long = 2 | (length - 1) << 2 | offset << 8;
    let is_long = (offset >= 2048) | (length > 11);
    put(std::hint::select_unpredictable(is_long, long, short).to_le_bytes(), out);
    2 + usize::from(is_long)
}
