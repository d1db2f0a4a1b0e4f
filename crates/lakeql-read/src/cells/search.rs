//! Vectorised byte searches. They read past the text, into its [`PADDING`].

use wide::u8x16;

/// The zero bytes that follow every text, so that a wide load at any of its bytes is in bounds.
pub(crate) const PADDING: usize = 128;

#[inline(always)]
pub(crate) fn load<const N: usize>(text: &[u8], at: usize) -> [u8; N] {
    let mut bytes = [0; N];
    bytes.copy_from_slice(&text[at..at + N]);
    bytes
}

#[inline(always)]
pub(crate) fn equals(lanes: u8x16, byte: u8) -> u8x16 {
    lanes.simd_eq(u8x16::splat(byte))
}

/// One bit for each of 64 bytes, set where `test` holds.
#[inline(always)]
pub(crate) fn mask(block: &[u8; 64], test: impl Fn(u8x16) -> u8x16) -> u64 {
    let quarter =
        |at: usize| u64::from(test(u8x16::from_array(load(block, at))).to_bitmask()) << at;
    quarter(0) | quarter(16) | quarter(32) | quarter(48)
}

/// The first position from `at` where `test` holds, as it must for a zero byte.
#[inline(always)]
pub(crate) fn find(text: &[u8], mut at: usize, test: impl Fn(u8x16) -> u8x16) -> usize {
    loop {
        let bits = test(u8x16::from_array(load(text, at))).to_bitmask();
        if bits != 0 {
            return at + bits.trailing_zeros() as usize;
        }
        at += 16;
    }
}
