//! Copies of a fixed length. They compile to a few moves, where `copy_from_slice` may call `memcpy`,
//! which is several times slower.

/// The bytes that [`copy_short`] copies at once.
pub(crate) const SHORT: usize = 48;

/// Overwrites the start of `to`, and panics if that is too short.
#[inline(always)]
pub(crate) fn put<const N: usize>(bytes: [u8; N], to: &mut [u8]) {
    to.as_chunks_mut().0[0] = bytes;
}

/// Copies `length` bytes, and may overwrite `to` up to [`SHORT`] bytes.
#[inline(always)]
pub(crate) fn copy_short(from: &[u8], length: usize, to: &mut [u8]) {
    match from.first_chunk::<SHORT>() {
        Some(window) if length <= SHORT => put(*window, to),
        _ => to[..length].copy_from_slice(&from[..length]),
    }
}
