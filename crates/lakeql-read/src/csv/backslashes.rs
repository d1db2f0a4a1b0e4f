//! Tells a database's dump, whose backslashes are escapes, from text that has backslashes in it.

use memchr::memchr;

use super::quoting::Quoting;
use crate::findings::Findings;

/// What the backslashes of one row are evidence of, if it has any.
pub(super) fn examine(row: &[u8], quoting: Quoting) -> Findings {
    let mut found = Findings::default();
    let mut from = 0;
    while let Some(at) = row.get(from..).and_then(|rest| memchr(b'\\', rest)).map(|at| from + at) {
        let (before, after) = (&row[..at], &row[at + 1..]);
        let is_whole_field = || {
            before.last().is_none_or(|&byte| byte == quoting.delimiter)
                && after.get(1).is_none_or(|&byte| byte == quoting.delimiter)
        };
        match after.first().copied() {
            Some(b'N') if is_whole_field() => found.dump = true,
            Some(b'\\') => found.escape = true,
            _ if ends_with_drive(before) => found.plain_backslash = true,
            // MySQL puts a backslash before a line break or a separator.
            None | Some(b'n' | b't' | b'r' | b'0' | b'b' | b'f' | b'v') => found.escape = true,
            Some(byte) if quoting.ends_field(byte) => found.escape = true,
            Some(b'"') => {}
            Some(_) => found.plain_backslash = true,
        }
        from = at + 2;
    }
    found.dump |= found.escape && quoting.is_for_dumps();
    found
}

/// As in `C:`
fn ends_with_drive(text: &[u8]) -> bool {
    match text {
        [.., before, b'A'..=b'Z' | b'a'..=b'z', b':'] => !before.is_ascii_alphanumeric(),
        other => matches!(other, [b'A'..=b'Z' | b'a'..=b'z', b':']),
    }
}
