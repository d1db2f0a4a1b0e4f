//! Finds the records of a JSON input, in whatever array or object wraps them.

use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Deserializer, Map, Value};

use super::boundaries::{Brackets, last_line_gap};
use crate::text::chunk::{Grammar, TextChunk};
use crate::text::stream::Pending;
use crate::{Format, Note, ReadError, ReadOptions, Remedy};

/// How far into a wrapping object its array may start.
const ENVELOPE_BYTES: usize = 1 << 20;
/// Keys under which APIs put their records, whatever stands beside them.
const RECORD_KEYS: [&str; 6] = ["data", "features", "records", "results", "rows", "value"];
/// Keys under which an empty array is a page without records, if the rest describes a response.
const PAGE_KEYS: [&str; 4] = ["items", "entries", "elements", "objects"];
/// Words in the keys that describe a response rather than a record.
const ENVELOPE_WORDS: &str = "count cursor error errors generated limit link links meta metadata \
    more next offset ok page pages pagination paging prev previous schema status success total \
    version";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RecordStyle {
    /// Objects one after another.
    Sequence,
    Elements,
    Features,
}

pub(crate) struct Framing {
    style: RecordStyle,
    wrapper: Option<Wrapper>,
    is_done: bool,
}

/// Where the array lies in the objects around it.
struct Wrapper {
    key: String,
    depth: usize,
    /// Whether the array is surely the records.
    is_certain: bool,
}

impl Framing {
    /// Consumes everything up to the first record.
    pub(crate) fn read_start(
        pending: &mut Pending,
        format: Format,
        options: &ReadOptions,
        notes: &mut Vec<Note>,
    ) -> Result<Self, ReadError> {
        let mut framing = Self { style: RecordStyle::Sequence, wrapper: None, is_done: false };
        match first_token(pending)? {
            // Among lines, `[INFO] started` is one faulty record.
            Some(b'[')
                if format == Format::Ndjson
                    && !matches!(pending.text[1..].trim_ascii_start(), [b'{' | b']', ..]) => {}
            Some(b'[') => {
                pending.take(1);
                framing.style = RecordStyle::Elements;
            }
            Some(b'{') if format == Format::Json || options.records.is_some() => {
                pending.fill(ENVELOPE_BYTES)?;
                framing.open_wrapper(pending, options.records.as_deref(), notes)?;
            }
            _ => {}
        }
        Ok(framing)
    }

    fn open_wrapper(
        &mut self,
        pending: &mut Pending,
        wanted: Option<&str>,
        notes: &mut Vec<Note>,
    ) -> Result<(), ReadError> {
        let mut values = Deserializer::from_slice(&pending.text).into_iter::<IgnoredAny>();
        let is_one_of_many = matches!(values.next(), Some(Ok(_))) && values.next().is_some();
        let text = &pending.text[..];
        let find = |is_records: &dyn Fn(&str, Option<u8>) -> bool| find_array(text, is_records);
        let found = match wanted {
            _ if is_one_of_many => None,
            Some(wanted) => array_at(text, wanted),
            None => find(&|key, first| RECORD_KEYS.contains(&key) && first == Some(b'{'))
                .or_else(|| find(&|key, first| RECORD_KEYS.contains(&key) && first == Some(b']')))
                .or_else(|| find(&|_, first| first == Some(b'{')))
                .or_else(|| empty_page(text)),
        };
        let Some(Array { key, depth, items }) = found else {
            return match wanted {
                Some(key) => Err(ReadError::format(
                    &pending.file,
                    format!("it is not one object with an array under {key:?}"),
                )),
                None => Ok(()),
            };
        };
        let is_certain = wanted.is_some() || RECORD_KEYS.contains(&key.as_str());
        if !is_certain {
            let before = members(text).take_while(|(_, value)| value.len() > items.len() + 1);
            check_siblings(&pending.file, &key, before.map(|(key, _)| key))?;
        }
        let has = |text: &str| memchr::memmem::find(&pending.text, text.as_bytes()).is_some();
        let is_geojson = key == "features"
            && (has("\"FeatureCollection\"") || (has("\"Feature\"") && has("\"geometry\"")));
        self.style = if is_geojson { RecordStyle::Features } else { RecordStyle::Elements };
        if wanted.is_none() && !is_geojson {
            let text = format!(
                "{}: the records are the array under {key:?}; nothing beside it is loaded",
                pending.file
            );
            notes.push(Note::new(text, []));
        }
        self.wrapper = Some(Wrapper { key, depth, is_certain });
        pending.take(text.len() - items.len());
        Ok(())
    }

    pub(crate) fn next_chunk(
        &mut self,
        pending: &mut Pending,
    ) -> Result<Option<TextChunk>, ReadError> {
        let grammar = Grammar::Json(self.style);
        while !self.is_done {
            if self.style == RecordStyle::Sequence {
                self.is_done = pending.is_last;
                let text = &pending.text;
                let end = if self.is_done {
                    Some(text.len())
                } else {
                    last_line_gap(text).or_else(|| Brackets::scan(text).last_value_end)
                };
                if let Some(end) = end {
                    return Ok(Some(pending.chunk(end, grammar)));
                }
            } else {
                let brackets = Brackets::scan(&pending.text);
                if let Some(end) = brackets.array_end {
                    let chunk = pending.chunk(end, grammar);
                    self.read_end(pending)?;
                    return Ok(Some(chunk));
                } else if let Some(end) = brackets.last_value_end {
                    return Ok(Some(pending.chunk(end, grammar)));
                } else if pending.is_last {
                    let message = format!(
                        "the array is not closed after line {}; is the file cut short?",
                        pending.position().line
                    );
                    return Err(ReadError::format(&pending.file, message));
                }
            }
            pending.extend()?;
        }
        Ok(None)
    }

    /// Consumes the array's closing bracket and checks what follows it.
    fn read_end(&mut self, pending: &mut Pending) -> Result<(), ReadError> {
        let unexpected = |pending: &Pending| {
            let message = format!(
                "unexpected text at line {}, after the array of records",
                pending.position().line
            );
            ReadError::format(&pending.file, message)
        };
        if pending.take(1) != b"]" {
            return Err(unexpected(pending));
        }
        self.is_done = true;
        let Some(Wrapper { key, depth, is_certain }) = &self.wrapper else {
            return match first_token(pending)? {
                None => Ok(()),
                Some(b'[') => {
                    pending.take(1);
                    self.is_done = false;
                    Ok(())
                }
                Some(_) => Err(unexpected(pending)),
            };
        };
        while !pending.is_last {
            pending.extend()?;
        }
        let rest = [&br#"{"":"#.repeat(*depth)[..], b"0", &pending.text].concat();
        let after: Map<String, Value> =
            serde_json::from_slice(&rest).map_err(|_| unexpected(pending))?;
        if *is_certain {
            Ok(())
        } else {
            check_siblings(&pending.file, key, after.keys().skip(1).cloned())
        }
    }
}

/// Drops leading space and returns the byte after it.
fn first_token(pending: &mut Pending) -> Result<Option<u8>, ReadError> {
    loop {
        let space = pending.text.len() - pending.text.trim_ascii_start().len();
        if space > 0 {
            pending.take(space);
        }
        if !pending.text.is_empty() || pending.is_last {
            return Ok(pending.text.first().copied());
        }
        pending.extend()?;
    }
}

/// The keys of the object at the start of `text`, each with the text from its value on.
fn members(text: &[u8]) -> impl Iterator<Item = (String, &[u8])> {
    fn parse<T: DeserializeOwned>(text: &[u8], then: u8) -> Option<(T, &[u8])> {
        let mut values = Deserializer::from_slice(text).into_iter();
        let value = values.next()?.ok()?;
        let rest = text[values.byte_offset()..].trim_ascii_start().strip_prefix(&[then])?;
        Some((value, rest.trim_ascii_start()))
    }
    let first = text.strip_prefix(b"{").and_then(|rest| parse(rest, b':'));
    std::iter::successors(first, |(_, value)| parse(parse::<IgnoredAny>(value, b',')?.1, b':'))
}

/// An array within the wrapping object.
struct Array<'a> {
    key: String,
    /// The number of objects around it.
    depth: usize,
    /// The text after its bracket.
    items: &'a [u8],
}

/// The first array whose key and first byte `is_records` accepts.
fn find_array<'a>(
    text: &'a [u8],
    is_records: &dyn Fn(&str, Option<u8>) -> bool,
) -> Option<Array<'a>> {
    members(text).find_map(|(key, value)| {
        let items = value.strip_prefix(b"[")?;
        let is_records = is_records(&key, items.trim_ascii_start().first().copied());
        is_records.then_some(Array { key, depth: 1, items })
    })
}

fn array_at<'a>(text: &'a [u8], dotted: &str) -> Option<Array<'a>> {
    find_array(text, &|key, _| key == dotted).or_else(|| {
        members(text).find_map(|(key, value)| {
            let within = array_at(value, dotted.strip_prefix(&key)?.strip_prefix('.')?)?;
            Some(Array { depth: within.depth + 1, ..within })
        })
    })
}

/// Refuses to leave out what may be data.
fn check_siblings(
    file: &str,
    key: &str,
    mut siblings: impl Iterator<Item = String>,
) -> Result<(), ReadError> {
    let Some(sibling) = siblings.find(|key| !describes_response(key)) else { return Ok(()) };
    let message = format!("it is one object, with {sibling:?} beside an array under {key:?}");
    Err(ReadError::ambiguous(
        file,
        message,
        [Remedy::Records(key.to_owned()), Remedy::WholeObjects],
    ))
}

fn describes_response(key: &str) -> bool {
    words(key).iter().any(|word| ENVELOPE_WORDS.split(' ').any(|known| known == word))
}

/// The array of a response without records, as in `{"items": [], "total": 0}`.
fn empty_page(text: &[u8]) -> Option<Array<'_>> {
    let array = find_array(text, &|key, first| first == Some(b']') && PAGE_KEYS.contains(&key))?;
    members(text).all(|(key, _)| key == array.key || describes_response(&key)).then_some(array)
}

/// The lower-case words of a key such as `totalCount` or `@odata.next_link`.
fn words(key: &str) -> Vec<String> {
    let characters: Vec<char> = key.chars().collect();
    let is_one_word = |a: &char, b: &char| {
        a.is_alphabetic() && b.is_alphabetic() && !(a.is_lowercase() && b.is_uppercase())
    };
    characters.chunk_by(is_one_word).map(|word| String::from_iter(word).to_lowercase()).collect()
}
