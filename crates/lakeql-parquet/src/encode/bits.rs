//! Parquet's encodings of integers: the hybrid of runs and packed bits, and packed deltas.

use crate::copy::put;
use crate::thrift::{put_varint, put_zigzag};

pub(super) fn bit_width(max: u64) -> usize {
    (u64::BITS - max.leading_zeros()) as usize
}

/// Writes `count` times one value, in the RLE encoding.
pub(super) fn put_run(value: u16, count: usize, width: usize, out: &mut Vec<u8>) {
    put_varint((count as u64) << 1, out);
    out.extend(&value.to_le_bytes()[..width.div_ceil(8)]);
}

/// Writes values of 1 to 16 bits in the RLE encoding, which packs those that form no run.
pub(super) fn put_runs(values: &[u16], width: usize, out: &mut Vec<u8>) {
    // A run costs its own header and that of the packed values after it.
    let shortest_run = (32 / width).max(8);
    let (mut written, mut next) = (0, 0);
    // Packed values come in eights, so a run can start only after a whole number of those.
    while let Some(eight) = values[next..].first_chunk::<8>() {
        let same = [eight[0]; 8];
        if *eight != same {
            next += 8;
            continue;
        }
        let eights =
            values[next..].as_chunks().0.iter().take_while(|&eight| *eight == same).count();
        let rest = values[next + 8 * eights..].iter().take_while(|&&value| value == eight[0]);
        let run = 8 * eights + rest.count();
        if run < shortest_run {
            next += 8 * eights;
            continue;
        }
        put_packed(&values[written..next], width, out);
        put_run(eight[0], run, width, out);
        next += run;
        written = next;
    }
    put_packed(&values[written..], width, out);
}

fn put_packed(values: &[u16], width: usize, out: &mut Vec<u8>) {
    /// As many eights as a header of one byte can count. Other writers stop there too.
    const MAX_EIGHTS: usize = 63;
    let pack_four = |four: &[u16]| {
        let spread = four.iter().rev().fold(0, |word, &value| word << 16 | u64::from(value));
        let (even, odd) = (spread & 0xffff_0000_ffff, spread >> 16 & 0xffff_0000_ffff);
        let pairs = even | odd << width;
        u128::from(pairs & 0xffff_ffff | pairs >> 32 << (2 * width))
    };
    let pack = |eight: &[u16; 8]| pack_four(&eight[..4]) | pack_four(&eight[4..]) << (4 * width);
    for some in values.chunks(8 * MAX_EIGHTS) {
        let count = some.len().div_ceil(8);
        out.push((count << 1 | 1) as u8);
        // Each eight is stored as 16 bytes, and the next one overwrites those that it does not need.
        let mut end = out.len();
        out.resize(end + count * width + 16, 0);
        let (eights, rest) = some.as_chunks();
        let mut put_eight = |eight: &[u16; 8]| {
            put(pack(eight).to_le_bytes(), &mut out[end..]);
            end += width;
        };
        eights.iter().for_each(&mut put_eight);
        if !rest.is_empty() {
            put_eight(&std::array::from_fn(|place| rest.get(place).copied().unwrap_or(0)));
        }
        out.truncate(end);
    }
}

const MINIBLOCK: usize = 32;
const MINIBLOCKS: usize = 4;

/// Writes the DELTA_BINARY_PACKED encoding.
pub(super) fn put_deltas<T: Copy + Into<i64>>(values: &[T], out: &mut Vec<u8>) {
    for count in [MINIBLOCK * MINIBLOCKS, MINIBLOCKS, values.len()] {
        put_varint(count as u64, out);
    }
    let mut last = values.first().map_or(0, |&first| first.into());
    put_zigzag(last, out);
    // A reader adds the deltas in the values' own width, so they wrap in it.
    let spare_bits = 64 - 8 * size_of::<T>();
    for block in values.get(1..).unwrap_or_default().chunks(MINIBLOCK * MINIBLOCKS) {
        let mut deltas = [0; MINIBLOCK * MINIBLOCKS];
        for (delta, &value) in deltas.iter_mut().zip(block) {
            *delta = value.into().wrapping_sub(last) << spare_bits >> spare_bits;
            last = value.into();
        }
        let least = deltas[..block.len()].iter().copied().min().unwrap_or(0);
        deltas[block.len()..].fill(least);
        let excesses = deltas.map(|delta| delta.wrapping_sub(least) as u64);
        let miniblocks = excesses.as_chunks::<MINIBLOCK>().0;
        let widths: [usize; MINIBLOCKS] = std::array::from_fn(|place| {
            bit_width(miniblocks[place].iter().fold(0, |bits, excess| bits | excess))
        });
        put_zigzag(least, out);
        out.extend(widths.map(|width| width as u8));
        miniblocks.iter().zip(widths).for_each(|(some, width)| put_miniblock(some, width, out));
    }
}

fn put_miniblock(values: &[u64; MINIBLOCK], width: usize, out: &mut Vec<u8>) {
    let (mut pending, mut bits) = (0_u128, 0);
    for &value in values {
        pending |= u128::from(value) << bits;
        bits += width;
        if bits >= 64 {
            out.extend((pending as u64).to_le_bytes());
            (pending, bits) = (pending >> 64, bits - 64);
        }
    }
    out.extend(&pending.to_le_bytes()[..bits / 8]);
}
