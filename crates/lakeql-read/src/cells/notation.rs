//! Numbers as people write them, with decimal commas and marks between the thousands.

use std::net::Ipv4Addr;

use super::number::Number;
use crate::evidence::Evidence;
use crate::options::DecimalMark;

/// No locale takes one of these for a decimal mark.
const NEUTRAL_MARKS: [&str; 5] = [" ", "\u{a0}", "\u{202f}", "'", "’"];

/// A number in plain notation.
pub(super) struct Respelled {
    pub(super) text: Vec<u8>,
    /// The mark that stood between its thousands.
    group_mark: Option<&'static str>,
    has_fraction: bool,
}

/// The plain spelling of `text`, if it is a number where `mark` is the decimal mark.
pub(super) fn respell(text: &[u8], mark: DecimalMark) -> Option<Respelled> {
    let text = str::from_utf8(text).ok()?;
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (whole, fraction) = match unsigned.split_once(char::from(mark.byte())) {
        Some((whole, fraction)) => (whole, Some(fraction)),
        None => (unsigned, None),
    };
    let other_mark = if mark == DecimalMark::Point { "," } else { "." };
    let after_digits = whole.trim_start_matches(|character: char| character.is_ascii_digit());
    let group_mark =
        NEUTRAL_MARKS.into_iter().chain([other_mark]).find(|m| after_digits.starts_with(m));

    let mut plain = text[..text.len() - unsigned.len()].to_owned();
    match group_mark {
        Some(group_mark) if is_grouped(whole, group_mark) => plain.extend(whole.split(group_mark)),
        None if after_digits.is_empty() => plain.push_str(whole),
        _ => return None,
    }
    plain.extend(fraction.into_iter().flat_map(|fraction| [".", fraction]));
    Number::parse(plain.as_bytes())?;
    Some(Respelled { text: plain.into_bytes(), group_mark, has_fraction: fraction.is_some() })
}

/// Groups have three digits, or in India two before the last three.
fn is_grouped(whole: &str, mark: &str) -> bool {
    let groups: Vec<&str> = whole.split(mark).collect();
    let [first, middle @ .., last] = &groups[..] else { return false };
    let has_groups_of =
        |size| (1..=size).contains(&first.len()) && middle.iter().all(|g| g.len() == size);
    groups.iter().all(|group| group.bytes().all(|byte| byte.is_ascii_digit()))
        && !first.starts_with('0')
        && last.len() == 3
        && (has_groups_of(3) || mark == "," && has_groups_of(2))
}

/// Whether a plainly written number could also be thousands, as `1.234` could.
#[inline]
pub(super) fn is_ambiguous(text: &[u8], mark: u8) -> bool {
    let unsigned = text.strip_prefix(b"-").unwrap_or(text);
    matches!(unsigned, [b'1'..=b'9', .., at, _, _, b'0'..=b'9'] if *at == mark && unsigned.len() <= 7)
        && unsigned[unsigned.len() - 3..].iter().all(u8::is_ascii_digit)
}

/// What a CSV field is evidence of, if it is a number in a notation other than the plain one.
pub(super) fn evidence(text: &[u8], is_comma_separated: bool) -> Option<Evidence> {
    let could_be = matches!(text, [b'0'..=b'9' | b'-' | b',', .., b'0'..=b'9']);
    if !could_be || matches!(text, [_, _, _, _, b'-' | b'/', ..] if !text.contains(&b',')) {
        return None;
    }
    let (number, mark) =
        match [DecimalMark::Point, DecimalMark::Comma].map(|mark| respell(text, mark)) {
            [Some(point), Some(comma)] if point.text != comma.text => {
                return Some(
                    Evidence::AMBIGUOUS_COMMA | Evidence::AMONG_COMMAS.when(is_comma_separated),
                );
            }
            [Some(number), _] => (number, DecimalMark::Point),
            [None, number] => (number?, DecimalMark::Comma),
        };
    let is_address = || str::from_utf8(text).is_ok_and(|text| text.parse::<Ipv4Addr>().is_ok());
    let groups = match number.group_mark {
        Some(".") if is_address() => return None,
        Some(".") => Evidence::POINT_GROUPS,
        Some(",") => Evidence::COMMA_GROUPS,
        Some(" ") => Evidence::SPACE_GROUPS.when(!number.has_fraction),
        _ => Evidence::NONE,
    };
    let fraction = match mark {
        DecimalMark::Point => Evidence::DECIMAL_POINT,
        _ if is_comma_separated && number.group_mark.is_none() => Evidence::COMMA_OR_LIST,
        _ => Evidence::DECIMAL_COMMA,
    };
    Some(Number::parse(&number.text)?.evidence() | groups | fraction.when(number.has_fraction))
}
