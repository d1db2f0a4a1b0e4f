//! Tells the keys that describe an API's response from those that hold its data.

use std::sync::Arc;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Deserializer, Value};

use crate::names::Names;

/// A key describes a response if it has one of these words, and no others but fillers.
const RESPONSE_WORDS: &str = "after api before code cols columns complete context continuation count cursor \
    done elapsed error errors etag fields generated header headers incomplete jsonapi kind limit link links \
    message messages meta metadata more msg next object odata offset ok page pages pagination paging \
    prev previous request response schema score self shards size skip start statistics status success \
    timed token took total trace truncated uri url version warnings";
const FILLER_WORDS: &str = "at current data elements entries estimate first found has hits id index info is \
    item items key last max ms names num number of out per record records result results returned row \
    rows time";
/// Words that point to another page, and so show that an object is one.
const CONTINUATION_WORDS: &str = "continuation cursor more next pagination paging";
/// Keys under which the names of rows that are arrays stand.
const COLUMN_KEYS: [&str; 8] =
    ["columns", "column_names", "columnNames", "cols", "fields", "header", "headers", "meta"];

/// A key of an object, and the text from its value on.
pub(super) type Member<'a> = (String, &'a [u8]);

/// The members of the object at the start of `text`, as far as the text goes.
pub(super) fn members(text: &[u8]) -> impl Iterator<Item = Member<'_>> {
    fn parse<T: DeserializeOwned>(text: &[u8], then: u8) -> Option<(T, &[u8])> {
        let (value, rest) = first_value(text).ok()?;
        Some((value, rest.trim_ascii_start().strip_prefix(&[then])?.trim_ascii_start()))
    }
    // A value is passed over only when the next member is asked for, since it may be the records.
    let mut last: Option<&[u8]> = None;
    std::iter::from_fn(move || {
        let rest = match last {
            None => text.strip_prefix(b"{")?,
            Some(value) => parse::<IgnoredAny>(value, b',')?.1,
        };
        parse(rest, b':').inspect(|(_, value)| last = Some(value))
    })
}

/// The value at the start of `text`, and what follows it. The error is whether the text is cut short.
pub(super) fn first_value<T: DeserializeOwned>(text: &[u8]) -> Result<(T, &[u8]), bool> {
    let mut values = Deserializer::from_slice(text).into_iter();
    let value = values.next().ok_or(true)?.map_err(|error| error.is_eof())?;
    Ok((value, &text[values.byte_offset()..]))
}

/// The first byte within an array, which is `]` if it is empty.
pub(super) fn first_in_array(value: &[u8]) -> Option<u8> {
    value.strip_prefix(b"[")?.trim_ascii_start().first().copied()
}

/// The keys that lead to the value of a dotted key, and the text from that value on.
pub(super) fn locate<'a>(text: &'a [u8], dotted: &str) -> Option<(Vec<String>, &'a [u8])> {
    members(text).find_map(|(key, value)| match dotted.strip_prefix(&key)? {
        "" => Some((vec![key], value)),
        rest => {
            let (keys, value) = locate(value, rest.strip_prefix('.')?)?;
            Some(([vec![key], keys].concat(), value))
        }
    })
}

/// Whether an object has no value for a dotted key, not even a null on the way to it.
pub(crate) fn lacks(text: &[u8], dotted: &str) -> bool {
    let mut parents = dotted.match_indices('.').filter_map(|(at, _)| locate(text, &dotted[..at]));
    let is_readable = first_value::<IgnoredAny>(text).is_ok();
    is_readable
        && locate(text, dotted).is_none()
        && !parents.any(|(_, value)| value.starts_with(b"null"))
}

/// The first key that may hold data beside the records, which `keys` lead to.
pub(super) fn data_beside(text: &[u8], keys: &[String]) -> Option<String> {
    let (first, deeper) = keys.split_first()?;
    members(text).find_map(|(key, value)| match key == *first {
        true => data_beside(value, deeper),
        false if key == "index" && is_row_numbers(value) => None,
        // ClickHouse counts its rows under this name.
        false if key == "rows" && value.first().is_some_and(u8::is_ascii_digit) => None,
        false => (!describes_response(&key, &keys[keys.len() - 1])).then_some(key),
    })
}

/// The index that pandas gives a frame which has none.
fn is_row_numbers(value: &[u8]) -> bool {
    first_value::<Vec<usize>>(value)
        .is_ok_and(|(numbers, _)| numbers.iter().copied().eq(0..numbers.len()))
}

/// `records` is the key of the records, whose words are fillers too, as in `total_orders`.
pub(super) fn describes_response(key: &str, records: &str) -> bool {
    let (words, of_records) = (words(key), words(records));
    let is_known = |word: &String| {
        is_among(word, RESPONSE_WORDS)
            || is_among(word, FILLER_WORDS)
            || of_records.iter().any(|own| own.trim_end_matches('s') == word.trim_end_matches('s'))
    };
    words.iter().any(|word| is_among(word, RESPONSE_WORDS)) && words.iter().all(is_known)
}

pub(super) fn points_to_next_page(key: &str) -> bool {
    words(key).iter().any(|word| is_among(word, CONTINUATION_WORDS))
}

/// Whether an object describes a response, and has no records that another key could hold.
pub(super) fn only_describes_response(text: &[u8], records: &str) -> bool {
    members(text).all(|(key, value)| {
        let is_error = words(&key).iter().any(|word| word.starts_with("error"))
            && matches!(value, [b'{' | b'"', ..]);
        describes_response(&key, records) && !is_error && first_in_array(value) != Some(b'{')
    })
}

/// Whether an object has a count of 0.
pub(super) fn counts_none(text: &[u8]) -> bool {
    let is_count = |key: &str| words(key).iter().any(|word| is_among(word, "count size total"));
    members(text)
        .any(|(key, value)| is_count(&key) && matches!(first_value::<u64>(value), Ok((0, _))))
}

/// The names that stand beside the rows that `keys` lead to, as text or as objects with a `name`.
pub(super) fn column_names(text: &[u8], keys: &[String]) -> Option<Arc<Names>> {
    let (_, parents) = keys.split_last()?;
    let parent = if parents.is_empty() { text } else { locate(text, &parents.join("."))?.1 };
    members(parent).filter(|(key, _)| COLUMN_KEYS.contains(&key.as_str())).find_map(|(_, value)| {
        let (columns, _) = first_value::<Vec<Value>>(value).ok()?;
        let name = |column: &Value| match column.get("name").or(column.get("id")).unwrap_or(column)
        {
            Value::String(name) => Some(name.clone()),
            number => number.as_number().map(ToString::to_string),
        };
        let names: Vec<String> = columns.iter().map(name).collect::<Option<_>>()?;
        Some(Names::new(&names).into())
    })
}

fn is_among(word: &str, words: &str) -> bool {
    words.split(' ').any(|known| known == word)
}

/// The lower-case words of a key such as `totalCount` or `@odata.next_link`.
fn words(key: &str) -> Vec<String> {
    let characters: Vec<char> = key.chars().collect();
    let is_one_word = |a: &char, b: &char| {
        a.is_alphabetic() && b.is_alphabetic() && !(a.is_lowercase() && b.is_uppercase())
    };
    let words = characters.chunk_by(is_one_word).filter(|word| word[0].is_alphanumeric());
    words.map(|word| String::from_iter(word).to_lowercase()).collect()
}
