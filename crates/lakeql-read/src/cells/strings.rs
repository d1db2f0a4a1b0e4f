//! Copies cells into a column of text.

use arrow_array::{BinaryArray, StringArray};
use arrow_buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};

use super::cell::{Cell, Cells, Syntax};
use super::search::load;
use super::value::Text;
use crate::strings::into_strings;

/// Objects and lists become JSON text.
#[inline(never)]
pub(super) fn strings(text: Text<'_>, cells: Cells<'_>) -> StringArray {
    /// Copying a fixed length is several times quicker than a call to `memcpy`.
    const SHORT: usize = 32;
    let padded = text.padded;
    let mut bytes = vec![0; cells.iter().map(Cell::len).sum::<usize>() + SHORT];
    let mut offsets = vec![0; cells.len() + 1];
    let (mut end, mut has_nulls) = (0, false);
    for (offset, cell) in offsets[1..].iter_mut().zip(cells.iter()) {
        has_nulls |= cell.is_null();
        if matches!(cell.syntax(), Syntax::Object | Syntax::List) {
            end += minify(text.bytes(cell), &mut bytes[end..]);
        } else {
            match cell.len() {
                ..=SHORT => bytes[end..end + SHORT]
                    .copy_from_slice(&load::<SHORT>(padded, cell.start as usize)),
                length => bytes[end..end + length].copy_from_slice(text.bytes(cell)),
            }
            end += cell.len();
        }
        *offset = end as i32;
    }
    bytes.truncate(end);
    let valid = || BooleanBuffer::collect_bool(cells.len(), |row| !cells.get(row).is_null());
    let nulls = has_nulls.then(|| NullBuffer::new(valid()));
    let binary = BinaryArray::new(OffsetBuffer::new(offsets.into()), bytes.into(), nulls);
    into_strings(binary).expect("cells are cut from valid UTF-8 at ASCII bytes")
}

/// Copies valid JSON without the space between its tokens, and returns the length.
pub(crate) fn minify(json: &[u8], out: &mut [u8]) -> usize {
    let (mut length, mut in_string, mut is_escaped) = (0, false, false);
    for &byte in json {
        out[length] = byte;
        length += usize::from(in_string || !byte.is_ascii_whitespace());
        in_string ^= byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
    }
    length
}
