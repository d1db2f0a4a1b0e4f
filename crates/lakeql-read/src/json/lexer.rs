//! JSON's scalars. Every function takes padded text, whose zero bytes end any token.

use wide::u8x16;

use crate::cells::cell::{Cell, Syntax};
use crate::cells::search::{equals, find};

/// What is wrong, and at which byte.
pub(super) struct SyntaxError {
    pub(super) at: usize,
    pub(super) problem: Problem,
}

#[derive(Clone, Copy)]
pub(super) enum Problem {
    Expected(&'static str),
    RepeatedKey,
    TooDeep,
    TooSparse,
    RowLength { found: usize, expected: usize },
}

/// The strings that had escapes, without them.
#[derive(Default)]
pub(super) struct Unescaped {
    pub(super) bytes: Vec<u8>,
    pub(super) has_lone_surrogate: bool,
}

/// A result and the position after it.
pub(super) type Lexed<T> = Result<(T, usize), SyntaxError>;

#[cold]
pub(super) fn expected(what: &'static str, at: usize) -> SyntaxError {
    SyntaxError { at, problem: Problem::Expected(what) }
}

#[inline(always)]
pub(super) fn skip_space(text: &[u8], mut at: usize) -> usize {
    while text[at] <= b' ' && matches!(text[at], b' ' | b'\n' | b'\r' | b'\t') {
        at += 1;
    }
    at
}

#[inline(always)]
fn plain_run_end(text: &[u8], at: usize) -> usize {
    find(text, at, |lanes| equals(lanes, b'"') | equals(lanes, b'\\') | is_at_most(lanes, 0x1f))
}

#[inline(always)]
fn is_at_most(lanes: u8x16, limit: u8) -> u8x16 {
    lanes.min(u8x16::splat(limit)).simd_eq(lanes)
}

/// The string whose opening quote is at `at`.
#[inline(always)]
pub(super) fn string(text: &[u8], at: usize, unescaped: &mut Unescaped) -> Lexed<Cell> {
    let end = plain_run_end(text, at + 1);
    match text[end] {
        b'"' => Ok((Cell::new(Syntax::String, at + 1, end), end + 1)),
        _ => escaped_string(text, at + 1, end, unescaped),
    }
}

fn escaped_string(
    text: &[u8],
    mut from: usize,
    mut at: usize,
    Unescaped { bytes: unescaped, has_lone_surrogate }: &mut Unescaped,
) -> Lexed<Cell> {
    let start = text.len() + unescaped.len();
    loop {
        unescaped.extend_from_slice(&text[from..at]);
        let (character, length) = match (text[at], text[at + 1]) {
            (b'"', _) => {
                return Ok((
                    Cell::new(Syntax::String, start, text.len() + unescaped.len()),
                    at + 1,
                ));
            }
            (b'\\', b'u') => {
                let (character, length) =
                    code_point(text, at).ok_or_else(|| expected("a whole Unicode escape", at))?;
                *has_lone_surrogate |= character.is_none();
                (character.unwrap_or(char::REPLACEMENT_CHARACTER), length)
            }
            (b'\\', same @ (b'"' | b'\\' | b'/')) => (char::from(same), 2),
            (b'\\', b'n') => ('\n', 2),
            (b'\\', b'r') => ('\r', 2),
            (b'\\', b't') => ('\t', 2),
            (b'\\', b'b') => ('\u{8}', 2),
            (b'\\', b'f') => ('\u{c}', 2),
            (b'\\', _) => return Err(expected("a known escape", at)),
            _ => return Err(expected("a closing quote", at)),
        };
        match u8::try_from(character) {
            Ok(ascii @ ..0x80) => unescaped.push(ascii),
            _ => unescaped.extend(character.encode_utf8(&mut [0; 4]).bytes()),
        }
        from = at + length;
        at = plain_run_end(text, from);
    }
}

/// The character of the `\u` escape or pair of escapes at `at`, and the length that it takes.
/// Half a surrogate pair, as where JavaScript has cut a string, is no character.
fn code_point(text: &[u8], at: usize) -> Option<(Option<char>, usize)> {
    let unit = |at: usize| {
        let digits = text[at..at + 6].strip_prefix(b"\\u")?;
        digits
            .iter()
            .try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
    };
    let first = unit(at)?;
    let pair = || char::decode_utf16([first, unit(at + 6)?]).next()?.ok();
    let character = char::from_u32(first.into()).or_else(pair);
    Some((character, 6 * character.map_or(1, char::len_utf16)))
}

#[inline(always)]
fn digits_end(text: &[u8], at: usize) -> Result<usize, SyntaxError> {
    let end = find(text, at, |lanes| !is_at_most(lanes - u8x16::splat(b'0'), 9));
    if end > at { Ok(end) } else { Err(expected("a digit", at)) }
}

/// The number, boolean or null at `at`.
#[inline(always)]
pub(super) fn literal(text: &[u8], at: usize) -> Lexed<Cell> {
    let end = match text[at..] {
        [b'0'..=b'9', ..] => number_end(text, at)?,
        [b'n', b'u', b'l', b'l', ..] => return Ok((Cell::new(Syntax::Null, at, at), at + 4)),
        [b't', b'r', b'u', b'e', ..] => at + 4,
        [b'f', b'a', b'l', b's', b'e', ..] => at + 5,
        [b'-', b'0'..=b'9', ..] => number_end(text, at + 1)?,
        _ => non_finite_end(text, at)?,
    };
    Ok((Cell::new(Syntax::Literal, at, end), end))
}

#[inline(always)]
fn number_end(text: &[u8], at: usize) -> Result<usize, SyntaxError> {
    let mut end = digits_end(text, at)?;
    if (text[at] == b'0') & (end > at + 1) {
        return Err(expected("a number without leading zeros", at));
    }
    if text[end] == b'.' {
        end = digits_end(text, end + 1)?;
    }
    if text[end] | 0x20 == b'e' {
        end = digits_end(text, end + 1 + usize::from(matches!(text[end + 1], b'+' | b'-')))?;
    }
    Ok(end)
}

/// These are not JSON, but Python writes them.
#[cold]
fn non_finite_end(text: &[u8], at: usize) -> Result<usize, SyntaxError> {
    let word = ["NaN", "Infinity", "-Infinity"]
        .into_iter()
        .find(|word| text[at..].starts_with(word.as_bytes()));
    word.map(|word| at + word.len()).ok_or_else(|| expected("a value", at))
}
