//! Copies cells into a column of text.

use arrow_array::{BinaryArray, StringArray};
use arrow_buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};

use super::cell::{Cells, Syntax};
use super::search::load;
use super::value::Text;
use crate::strings::into_strings;

/// Objects and lists become JSON text.
#[inline(never)]
pub(super) fn strings(text: Text<'_>, cells: Cells<'_>) -> StringArray {
    /// Copying a fixed length is several times quicker than a call to `memcpy`.
    const SHORT: usize = 32;
    let padded = text.padded;
    let (length, syntaxes) = cells.iter().fold((0, 0_u8), |(length, syntaxes), cell| {
        (length + cell.len(), syntaxes | 1 << cell.syntax() as u8)
    });
    let has = |one: Syntax, other: Syntax| syntaxes & (1 << one as u8 | 1 << other as u8) != 0;
    let (has_nulls, has_json) =
        (has(Syntax::Absent, Syntax::Null), has(Syntax::Object, Syntax::List));
    let mut bytes = vec![0; length + SHORT];
    let mut offsets = vec![0; cells.len() + 1];
    let (room, mut end) = (&mut bytes[..], 0);
    for (offset, cell) in offsets[1..].iter_mut().zip(cells.iter()) {
        end += if cell.len() <= SHORT && !has_json {
            room[end..end + SHORT].copy_from_slice(&load::<SHORT>(padded, cell.start as usize));
            cell.len()
        } else {
            copy_long(text.bytes(cell), cell.syntax(), &mut room[end..])
        };
        *offset = end as i32;
    }
    bytes.truncate(end);
    let valid = || BooleanBuffer::collect_bool(cells.len(), |row| !cells.get(row).is_null());
    let nulls = has_nulls.then(|| NullBuffer::new(valid()));
    let binary = BinaryArray::new(OffsetBuffer::new(offsets.into()), bytes.into(), nulls);
    into_strings(binary).expect("cells are cut from valid UTF-8 at ASCII bytes")
}

/// Returns the length of the copy.
#[inline(never)]
fn copy_long(value: &[u8], syntax: Syntax, out: &mut [u8]) -> usize {
    if matches!(syntax, Syntax::Object | Syntax::List) {
        return minify(value, out);
    }
    out[..value.len()].copy_from_slice(value);
    value.len()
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
