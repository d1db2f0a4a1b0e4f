//! Hive's rules for `key=value` directory names.

use std::borrow::Cow;
use std::fmt::{Display, LowerExp};

/// The value that Hive gives to the partition of nulls.
pub const DEFAULT_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";

/// The key under which a column appears in paths: lower case, with one `_` for each run of
/// punctuation and spaces, and none at the ends. A name with nothing else in it becomes `column`.
pub fn directory_key(name: &str) -> String {
    let lower = name.to_lowercase();
    let words: Vec<_> = lower.split(is_word_break).filter(|word| !word.is_empty()).collect();
    if words.is_empty() { "column".to_owned() } else { words.join("_") }
}

fn is_word_break(character: char) -> bool {
    // These blocks hold the accents, viramas and tone marks that words need.
    let may_be_mark = matches!(character, '\u{300}'..='\u{1dff}' | '\u{3099}' | '\u{309a}');
    character.is_whitespace() || !(character.is_alphanumeric() || may_be_mark)
}

/// An `f32` or `f64` as Hive and Spark print it, in a path or a cast: `1.0`, `1.0E7`, `Infinity`.
///
/// There is always a fraction, and an exponent outside `0.001..10000000`.
pub fn float_text(number: impl Into<f64> + Display + LowerExp + Copy) -> String {
    let size = number.into().abs();
    if !size.is_finite() {
        return number.to_string().replace("inf", "Infinity");
    }
    let is_plain = size == 0.0 || (1e-3..1e7).contains(&size);
    let mut text = if is_plain { number.to_string() } else { format!("{number:e}") };
    if !text.contains('.') {
        text.insert_str(text.find('e').unwrap_or(text.len()), ".0");
    }
    text.make_ascii_uppercase();
    text
}

/// The `key=value` directory name that Hive gives a value, or null. The key is not escaped.
pub fn hive_segment(key: &str, value: Option<&str>) -> String {
    let mut name = format!("{key}=");
    push_escaped(&mut name, value.unwrap_or(DEFAULT_PARTITION), needs_escape);
    name
}

/// Splits any `key=value` directory name and unescapes both halves. The null partition has no value.
pub fn parse_hive_segment(name: &str) -> Option<(String, Option<String>)> {
    let (key, value) = name.split_once('=').filter(|(key, _)| !key.is_empty())?;
    Some((unescape(key).into_owned(), parse_value(value).map(Cow::into_owned)))
}

pub(crate) fn parse_value(escaped: &str) -> Option<Cow<'_, str>> {
    Some(unescape(escaped)).filter(|value| !value.is_empty() && value != DEFAULT_PARTITION)
}

/// Appends `text` with `%XX` for the bytes that need it, which must be all or none of those beyond ASCII.
pub(crate) fn push_escaped(out: &mut String, text: &str, needs_escape: impl Fn(u8) -> bool) {
    const DIGITS: &[u8; 16] = b"0123456789ABCDEF";
    let mut copied = 0;
    for (at, byte) in text.bytes().enumerate().filter(|&(_, byte)| needs_escape(byte)) {
        if copied < at {
            out.push_str(&text[copied..at]);
        }
        let byte = usize::from(byte);
        out.extend([b'%', DIGITS[byte >> 4], DIGITS[byte & 15]].map(char::from));
        copied = at + 1;
    }
    out.push_str(&text[copied..]);
}

pub(crate) fn needs_escape(byte: u8) -> bool {
    matches!(
        byte,
        0..=0x1f
            | 0x7f
            | b'"'
            | b'#'
            | b'%'
            | b'\''
            | b'*'
            | b'/'
            | b':'
            | b'='
            | b'?'
            | b'\\'
            | b'{'
            | b'['
            | b']'
            | b'^'
    )
}

/// Decodes `%XX`, leaving a stray `%` alone. The bytes are UTF-8 if they can be, as most writers mean
/// them, and otherwise Latin-1, as Hive reads them.
pub(crate) fn unescape(text: &str) -> Cow<'_, str> {
    if !text.contains('%') {
        return Cow::Borrowed(text);
    }
    let mut bytes = Vec::with_capacity(text.len());
    let mut rest = text.as_bytes();
    while let [first, after @ ..] = rest {
        let escaped = after.first_chunk().filter(|_| *first == b'%').and_then(hex_byte);
        bytes.push(escaped.unwrap_or(*first));
        rest = &after[if escaped.is_some() { 2 } else { 0 }..];
    }
    let mut decoded = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        decoded.push_str(chunk.valid());
        decoded.extend(chunk.invalid().iter().copied().map(char::from));
    }
    Cow::Owned(decoded)
}

pub(crate) fn hex_byte(digits: &[u8; 2]) -> Option<u8> {
    let [high, low] = digits.map(|digit| char::from(digit).to_digit(16));
    u8::try_from(high? * 16 + low?).ok()
}
