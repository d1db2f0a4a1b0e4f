//! The meaning of string and number literals.

use super::tree::Kind;
use crate::error::{Fallible, quoted};
use crate::types::Type;
use crate::values::Exact;

/// Resolves backslashes and doubled quotes. `\%` and `\_` stay as they are, for LIKE.
pub(super) fn unescape(body: &str, quote: char) -> String {
    let mut text = String::with_capacity(body.len());
    let mut chars = body.chars();
    while let Some(c) = chars.next() {
        if c == quote {
            chars.next();
        }
        if c != '\\' {
            text.push(c);
        } else if let Some((c, rest)) = coded_character(chars.as_str()) {
            text.push(c);
            chars = rest.chars();
        } else {
            match chars.next() {
                Some('0') => text.push('\0'),
                Some('b') => text.push('\u{8}'),
                Some('n') => text.push('\n'),
                Some('r') => text.push('\r'),
                Some('t') => text.push('\t'),
                Some('Z') => text.push('\u{1a}'),
                Some(wildcard @ ('%' | '_')) => text.extend(['\\', wildcard]),
                other => text.extend(other),
            }
        }
    }
    text
}

/// Reads `u00e9`, `U0001F600` or the octal `101`.
fn coded_character(text: &str) -> Option<(char, &str)> {
    let (digits, radix) = match text.as_bytes().first()? {
        b'u' => (1..5, 16),
        b'U' => (1..9, 16),
        b'0' | b'1' => (0..3, 8),
        _ => return None,
    };
    let code = u32::from_str_radix(text.get(digits.clone())?, radix).ok()?;
    Some((char::from_u32(code)?, &text[digits.end..]))
}

/// Types a number by its suffix, or else by its form and size.
pub(super) fn number(text: &str) -> Fallible<Kind> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let decimal = || Exact::parse(digits)?.narrowest_type();
    let ty = match text[digits.len()..].to_ascii_uppercase().as_str() {
        "Y" => Some(Type::TinyInt),
        "S" => Some(Type::SmallInt),
        "L" => Some(Type::BigInt),
        "F" => Some(Type::Float),
        "D" => Some(Type::Double),
        "BD" => decimal(),
        "" if digits.contains(['e', 'E']) => Some(Type::Double),
        "" if digits.parse::<i32>().is_ok() => Some(Type::Int),
        "" if digits.parse::<i64>().is_ok() => Some(Type::BigInt),
        "" => decimal(),
        _ => None,
    };
    let invalid =
        || format!("{} is not a valid number; a name like it goes in `backticks`", quoted(text));
    Ok(Kind::Literal(ty.ok_or_else(invalid)?, digits.to_owned()))
}
