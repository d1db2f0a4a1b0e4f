//! Finds where JSON records end, without parsing them.

use wide::u8x16;

use crate::cells::search::{equals, mask};

/// The last line break between `}` and `{`. Valid JSON has one only between records.
pub(super) fn last_line_gap(text: &[u8]) -> Option<usize> {
    let mut end = text.len();
    loop {
        let newline = memchr::memrchr2(b'\n', b'\r', &text[..end])?;
        let before = text[..newline].trim_ascii_end();
        if before.ends_with(b"}") && text[newline..].trim_ascii_start().starts_with(b"{") {
            return Some(newline + 1);
        }
        end = before.len();
    }
}

/// The last `{"` that follows a `}` directly. Within a string, its quote would be the closing one.
pub(super) fn last_gap_within_line(text: &[u8]) -> Option<usize> {
    let opens_key =
        |at: &usize| text.get(at + 3).is_some_and(|byte| !b",:}] \t\r\n".contains(byte));
    memchr::memmem::rfind_iter(text, b"}{\"").find(opens_key).map(|at| at + 1)
}

/// Where the brackets of the object at the start of `line` close.
pub(super) fn object_end(line: &[u8]) -> Option<usize> {
    first_outside_brackets(line, b'}').map(|at| at + 1)
}

/// Where the brackets of an array's first element close, if another element follows.
pub(super) fn first_element_end(text: &[u8]) -> Option<usize> {
    first_outside_brackets(text, b',').map(|at| text[..at].trim_ascii_end().len())
}

/// The first `wanted` byte after which no bracket or string is open.
fn first_outside_brackets(text: &[u8], wanted: u8) -> Option<usize> {
    let (mut depth, mut in_string) = (0_usize, false);
    let mut bytes = text.iter().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match (byte, in_string) {
            (b'\\', true) => _ = bytes.next(),
            (b'"', _) => in_string = !in_string,
            (b'{' | b'[', false) => depth += 1,
            (b'}' | b']', false) => depth = depth.checked_sub(1)?,
            _ => {}
        }
        if *byte == wanted && depth == 0 && !in_string {
            return Some(at);
        }
    }
    None
}

#[derive(Default)]
pub(super) struct Brackets {
    /// The end of the last whole object or list.
    pub(super) last_value_end: Option<usize>,
    /// The first bracket that closes nothing in the text.
    pub(super) array_end: Option<usize>,
}

impl Brackets {
    /// Follows the nesting 64 bytes at a time. `text` starts between values.
    pub(super) fn scan(text: &[u8]) -> Self {
        let (blocks, tail) = text.as_chunks::<64>();
        let mut last = [0; 64];
        last[..tail.len()].copy_from_slice(tail);

        let mut found = Self::default();
        let (mut depth, mut in_string, mut starts_escaped) = (0_usize, 0_u64, false);
        for (index, block) in blocks.iter().chain([&last]).enumerate() {
            let escaped =
                escaped_bytes(mask(block, |lanes| equals(lanes, b'\\')), &mut starts_escaped);
            let quotes = mask(block, |lanes| equals(lanes, b'"')) & !escaped;
            // A running XOR sets every bit from an opening quote to its closing one.
            let strings =
                [1, 2, 4, 8, 16, 32].iter().fold(quotes, |bits, shift| bits ^ (bits << shift))
                    ^ in_string;
            in_string = ((strings as i64) >> 63) as u64;

            // Setting one bit turns `[` into `{` and `]` into `}`.
            let curly = |bracket| {
                mask(block, |lanes| equals(lanes | u8x16::splat(0x20), bracket)) & !strings
            };
            let opening = curly(b'{');
            let mut brackets = opening | curly(b'}');
            while brackets != 0 {
                let bit = brackets.trailing_zeros() as usize;
                brackets &= brackets - 1;
                let Some(next) = (depth + 2 * (opening >> bit & 1) as usize).checked_sub(1) else {
                    return Self { array_end: Some(index * 64 + bit), ..found };
                };
                depth = next;
                if depth == 0 {
                    found.last_value_end = Some(index * 64 + bit + 1);
                }
            }
        }
        found
    }
}

/// The bytes that follow an escaping backslash.
fn escaped_bytes(mut backslashes: u64, starts_escaped: &mut bool) -> u64 {
    let mut escaped = u64::from(std::mem::take(starts_escaped));
    backslashes &= !escaped;
    while backslashes != 0 {
        let first = backslashes & backslashes.wrapping_neg();
        escaped |= first << 1;
        *starts_escaped = first >> 63 == 1;
        backslashes &= !(first | first << 1);
    }
    escaped
}
