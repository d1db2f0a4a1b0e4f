//! Functions of text. Positions and lengths count characters, from 1.

use arrow_schema::DataType;

use super::function::{Function, invoke};
use crate::engine::{Call, Node, Row, Value};
use crate::error::Fallible;
use crate::types::Type;

/// Keeps a huge count in `repeat` or `lpad` from exhausting memory.
const MAX_GENERATED_BYTES: usize = 1 << 24;

#[rustfmt::skip]
pub(super) const FUNCTIONS: &[Function] = &[
    Function("lower, lcase(text: string) -> string", "In lower case.",
        |call| call.map(|row| Ok(row.text(0).to_lowercase().into()))),
    Function("upper, ucase(text: string) -> string", "In upper case.",
        |call| call.map(|row| Ok(row.text(0).to_uppercase().into()))),
    Function("initcap(text: string) -> string", "In lower case, with a capital after each space.",
        |call| call.map(|row| Ok(initcap(row.text(0)).into()))),
    Function("length, len, char_length, character_length(text: binary) -> int",
        "The count of characters, or of bytes in a binary value.",
        length),
    Function("octet_length(text: binary) -> int", "The count of bytes.",
        |call| call.map(|row| Ok(count(row.bytes(0).len())))),
    Function("btrim, trim(text: string, characters: string = ' ') -> string",
        "Strips the characters from both ends. SQL's `TRIM(BOTH 'x' FROM text)` works, with `LEADING` and `TRAILING`. `trim` takes the characters first.",
        |call| call.map(|row| Ok(row.text(0).trim_matches(|c| row.text(1).contains(c)).into()))),
    Function("ltrim(characters: string, text: string?) -> string",
        "Strips the characters from the start. `ltrim(text)` strips spaces.",
        |call| trim_side(call, |text, set| text.trim_start_matches(|c| set.contains(c)))),
    Function("rtrim(characters: string, text: string?) -> string", "The same, from the end.",
        |call| trim_side(call, |text, set| text.trim_end_matches(|c| set.contains(c)))),
    Function("substring, substr(text: string, position: int, length: int = 2147483647) -> string",
        "The part that starts at `position`, which counts from the end if it is negative.",
        |call| call.map(|row| Ok(substring(row.text(0), row.int(1), row.int(2)).into()))),
    Function("left(text: string, length: int) -> string", "The first characters.",
        |call| call.map(|row| Ok(split_at(row.text(0), row.int(1)).0.into()))),
    Function("right(text: string, length: int) -> string", "The last characters.",
        |call| call.map(|row| Ok(split_at(row.text(0), characters(row.text(0)) - row.int(1)).1.into()))),
    Function("lpad(text: string, length: int, pad: string = ' ') -> string", "Pads on the left, or cuts, to `length`.",
        |call| call.map(|row| pad(row).map(|(text, padding)| (padding + text).into()))),
    Function("rpad(text: string, length: int, pad: string = ' ') -> string", "Pads on the right, or cuts, to `length`.",
        |call| call.map(|row| pad(row).map(|(text, padding)| [text, &padding].concat().into()))),
    Function("concat, ||(texts: string?...) -> string", "Joins the texts, as `a || b` does. Any NULL gives NULL.",
        |call| call.map(|row| Ok((0..row.len()).map(|arg| row.text(arg)).collect::<String>().into()))),
    Function("concat_ws(separator: string, texts: any?...) -> string",
        "Joins the texts, and the elements of arrays of text, with the separator between them. NULL is skipped.",
        concat_ws),
    Function("replace(text: string, search: string, replacement: string = '') -> string", "Replaces each occurrence.",
        |call| call.map(|row| Ok(replace(row.text(0), row.text(1), row.text(2))))),
    Function("translate(text: string, from: string, to: string) -> string",
        "Replaces each character in `from` by its counterpart in `to`, or drops it if it has none.",
        |call| call.map(|row| Ok(translate(row.text(0), row.text(1), row.text(2)).into()))),
    Function("repeat(text: string, count: int) -> string", "The text so many times.",
        |call| call.map(|row| Ok(repeat(row.text(0), row.int(1))?.into()))),
    Function("reverse(text: string) -> string", "The characters in reverse order.",
        |call| call.map(|row| Ok(row.text(0).chars().rev().collect::<String>().into()))),
    Function("split_part(text: string, delimiter: string, part: int) -> string",
        "One part, counted from the end if `part` is negative. A missing part is empty.",
        |call| call.map(|row| Ok(split_part(row.text(0), row.text(1), row.int(2))?.into()))),
    Function("substring_index(text: string, delimiter: string, count: int) -> string",
        "The first `count` parts, or the last if it is negative.",
        |call| call.map(|row| Ok(substring_index(row.text(0), row.text(1), row.int(2)).into()))),
    Function("instr(text: string, search: string) -> int", "The position of the first occurrence, or 0.",
        |call| call.map(|row| Ok(locate(row.text(1), row.text(0), 1).into()))),
    Function("locate, position(search: string, text: string, start: int = 1) -> int",
        "The same, looking from `start`. SQL's `POSITION(search IN text)` works.",
        |call| call.accepting_nulls().map(|row| Ok(locate_from(row).into()))),
    Function("contains(text: string, search: string) -> boolean", "Whether the text has `search` in it.",
        |call| call.map(|row| Ok(row.text(0).contains(row.text(1)).into()))),
    Function("startswith(text: string, search: string) -> boolean", "Whether it starts with `search`.",
        |call| call.map(|row| Ok(row.text(0).starts_with(row.text(1)).into()))),
    Function("endswith(text: string, search: string) -> boolean", "Whether it ends with `search`.",
        |call| call.map(|row| Ok(row.text(0).ends_with(row.text(1)).into()))),
    Function("ascii(text: string) -> int", "The code point of the first character, or 0.",
        |call| call.map(|row| Ok(row.text(0).chars().next().map_or(0, u32::from).into()))),
];

fn count(count: usize) -> Value<'static> {
    Value::Int(count as i64)
}

fn characters(text: &str) -> i64 {
    text.chars().count() as i64
}

/// Splits after so many characters, or at the nearer end.
fn split_at(text: &str, characters: i64) -> (&str, &str) {
    let characters = usize::try_from(characters).unwrap_or(0);
    if characters >= text.len() {
        return (text, "");
    }
    text.split_at(text.char_indices().nth(characters).map_or(text.len(), |(at, _)| at))
}

fn concat_ws(mut call: Call) -> Fallible<Node> {
    for arg in 1..call.args.len() {
        if !matches!(&call.args[arg].data_type, DataType::List(item) if item.data_type() == &DataType::Utf8)
        {
            call = call.cast_arg(arg, Type::String)?;
        }
    }
    call.accepting_nulls().map(|row| {
        if row.is_null(0) {
            return Ok(Value::Null);
        }
        let (mut joined, mut separator) = (String::new(), "");
        for arg in 1..row.len() {
            row.visit(arg, Type::String, &mut |value, _| {
                if let Value::Text(text) = value {
                    joined.extend([std::mem::replace(&mut separator, row.text(0)), text]);
                }
            });
        }
        Ok(joined.into())
    })
}

fn initcap(text: &str) -> String {
    let lower = text.to_lowercase();
    let words = lower.split_inclusive(' ').map(|word| split_at(word, 1));
    words.map(|(initial, rest)| initial.to_uppercase() + rest).collect()
}

fn length(call: Call) -> Fallible<Node> {
    if call.ty(0) == Type::Binary {
        return invoke(FUNCTIONS, "octet_length", call);
    }
    call.map(|row| Ok(characters(row.text(0)).into()))
}

fn trim_side(call: Call, trim: for<'a> fn(&'a str, &str) -> &'a str) -> Fallible<Node> {
    let text = call.args.len() - 1;
    call.map(move |row| Ok(trim(row.text(text), if text == 0 { " " } else { row.text(0) }).into()))
}

fn substring(text: &str, position: i64, length: i64) -> &str {
    let start = if position < 0 { characters(text) + position } else { (position - 1).max(0) };
    split_at(split_at(text, start).1, length + start.min(0)).0
}

fn repeat(text: &str, count: i64) -> Fallible<String> {
    let count = usize::try_from(count).unwrap_or(0);
    if text.len().saturating_mul(count) > MAX_GENERATED_BYTES {
        return Err("the text would be longer than 16 MiB".into());
    }
    Ok(text.repeat(count))
}

/// The text, cut to length, and the padding that it needs.
fn pad(row: Row<'_>) -> Fallible<(&str, String)> {
    let (text, pad) = (split_at(row.text(0), row.int(1)).0, row.text(2));
    let (missing, width) = ((row.int(1) - characters(text)).max(0), characters(pad).max(1));
    Ok((text, repeat(pad, missing / width)? + split_at(pad, missing % width).0))
}

fn replace<'a>(text: &'a str, search: &str, replacement: &str) -> Value<'a> {
    if search.is_empty() { text.into() } else { text.replace(search, replacement).into() }
}

fn translate(text: &str, from: &str, to: &str) -> String {
    let counterpart =
        |c| from.chars().position(|known| known == c).map_or(Some(c), |at| to.chars().nth(at));
    text.chars().filter_map(counterpart).collect()
}

fn split_part<'a>(text: &'a str, delimiter: &str, part: i64) -> Fallible<&'a str> {
    let skipped = (part.unsigned_abs() as usize)
        .checked_sub(1)
        .ok_or("split_part counts parts from 1, not 0")?;
    let found = match part {
        _ if delimiter.is_empty() => (skipped == 0).then_some(text),
        1.. => text.split(delimiter).nth(skipped),
        _ => text.split(delimiter).collect::<Vec<_>>().into_iter().nth_back(skipped),
    };
    Ok(found.unwrap_or(""))
}

fn substring_index<'a>(text: &'a str, delimiter: &str, count: i64) -> &'a str {
    let skipped = (count.unsigned_abs() as usize).saturating_sub(1);
    // Occurrences may overlap.
    let mut starts =
        text.char_indices().map(|(at, _)| at).filter(|at| text[*at..].starts_with(delimiter));
    match count {
        _ if count == 0 || delimiter.is_empty() => "",
        1.. => starts.nth(skipped).map_or(text, |at| &text[..at]),
        _ => starts.nth_back(skipped).map_or(text, |at| &text[at + delimiter.len()..]),
    }
}

fn locate_from(row: Row<'_>) -> Option<i64> {
    if row.is_null(2) {
        return Some(0);
    }
    (!row.is_null(0) && !row.is_null(1)).then(|| locate(row.text(0), row.text(1), row.int(2)))
}

fn locate(search: &str, text: &str, start: i64) -> i64 {
    let rest = split_at(text, start - 1).1;
    match rest.find(search) {
        Some(_) if start >= 1 && search.is_empty() => 1,
        Some(at) if start >= 1 => start + characters(&rest[..at]),
        _ => 0,
    }
}
