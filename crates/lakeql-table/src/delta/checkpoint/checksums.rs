//! Checksums of a checkpoint. Damaged pages often still decode, as if a load id or a file were absent.
//!
//! They lie between the last page and the footer, where other readers do not look:
//!
//! ```text
//! pages │ CRC-32 of each block of the pages │ of the footer │ size of the pages │ MARK │ footer
//! ```

use std::ops::Range;

const BLOCK_BYTES: u64 = 64 << 10;
const MARK: &[u8; 8] = b"lakeql:1";

/// The bytes of the footer that ends `file`, with its length and its magic number.
pub(super) fn footer_bytes(file: &[u8]) -> Option<u64> {
    let &[a, b, c, d, ..] = file.last_chunk::<8>()?;
    Some(u64::from(u32::from_le_bytes([a, b, c, d])) + 8)
}

fn split_off_footer(file: &[u8]) -> Option<(&[u8], &[u8])> {
    file.split_at_checked(file.len().checked_sub(footer_bytes(file)?.try_into().ok()?)?)
}

fn checksum(bytes: &[u8]) -> [u8; 4] {
    crc32fast::hash(bytes).to_le_bytes()
}

/// Adds the checksums to a Parquet file.
pub(super) fn add_to(file: &mut Vec<u8>) {
    let Some((pages, footer)) = split_off_footer(file) else { return };
    let (end, parts) = (pages.len(), pages.chunks(BLOCK_BYTES as usize).chain([footer]));
    let sums = parts.flat_map(checksum).chain((end as u64).to_le_bytes()).chain(*MARK);
    let sums = Vec::from_iter(sums);
    file.splice(end..end, sums);
}

/// What to read of a file of `size` bytes, so that `range` can be checked.
pub(super) fn whole_blocks(range: Range<u64>, size: u64) -> Range<u64> {
    let end = range.end.checked_next_multiple_of(BLOCK_BYTES).unwrap_or(range.end);
    range.start - range.start % BLOCK_BYTES..end.min(size.max(range.end))
}

/// Another writer's checkpoint has none, and passes every check.
#[derive(Debug, Default)]
pub(super) struct Checksums {
    of_blocks: Vec<[u8; 4]>,
    page_bytes: u64,
}

/// Bytes that are not as they were written.
#[derive(Debug, thiserror::Error)]
#[error("its bytes do not match their checksum")]
pub(super) struct Mismatch;

impl Checksums {
    /// Finds them in the `end` of a file, and checks its footer.
    pub(super) fn read(end: &[u8]) -> Result<Self, Mismatch> {
        let Some((before, footer)) = split_off_footer(end) else { return Ok(Self::default()) };
        let Some(before) = before.strip_suffix(MARK) else { return Ok(Self::default()) };
        let (before, page_bytes) = before.split_last_chunk().ok_or(Mismatch)?;
        let (before, of_footer) = before.split_last_chunk().ok_or(Mismatch)?;
        let (page_bytes, (_, sums)) = (u64::from_le_bytes(*page_bytes), before.as_rchunks());
        let first = (sums.len() as u64).checked_sub(page_bytes.div_ceil(BLOCK_BYTES));
        let first = first.filter(|_| page_bytes > 0 && *of_footer == checksum(footer));
        Ok(Self { of_blocks: sums[first.ok_or(Mismatch)? as usize..].to_vec(), page_bytes })
    }

    /// Checks the pages among `bytes`, which are [`whole_blocks`] from `start` on.
    pub(super) fn check(&self, start: u64, bytes: &[u8]) -> Result<(), Mismatch> {
        let pages =
            &bytes[..self.page_bytes.saturating_sub(start).min(bytes.len() as u64) as usize];
        let expected = self.of_blocks.iter().skip((start / BLOCK_BYTES) as usize);
        let mut blocks = pages.chunks(BLOCK_BYTES as usize).zip(expected);
        blocks.all(|(block, sum)| checksum(block) == *sum).then_some(()).ok_or(Mismatch)
    }
}
