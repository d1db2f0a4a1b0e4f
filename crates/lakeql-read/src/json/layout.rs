//! Decides from a JSON input's start whether its objects are records, or pages that hold them.

use serde::de::IgnoredAny;

use super::envelope::{
    Member, column_names, counts_none, data_beside, describes_response, first_in_array,
    first_value, locate, members, only_describes_response, points_to_next_page,
};
use crate::error::ReadError;
use crate::options::{Format, ReadOptions};
use crate::pending::Pending;
use crate::remedy::{Note, Remedy};

/// How far into an object its array may start, unless the array is named.
const ENVELOPE_BYTES: usize = 1 << 20;
/// Keys under which APIs put their records.
const RECORD_KEYS: [&str; 6] = ["data", "features", "records", "results", "rows", "value"];
/// Keys under which they put an object that holds the records.
const BODY_KEYS: [&str; 7] = ["data", "result", "response", "hits", "d", "_embedded", "payload"];

pub(super) enum Layout {
    /// Objects one after another, each a record.
    Sequence,
    /// Arrays of records.
    Arrays,
    Pages(Pages),
    /// A page that has no array, since it has no records.
    Empty,
}

/// Objects that each have an array of records.
pub(super) struct Pages {
    /// The array's key, dotted if nested.
    pub(super) key: String,
    /// Whether the array is surely all that is wanted, whatever stands beside it.
    pub(super) is_certain: bool,
    pub(super) is_geojson: bool,
    /// Whether the pages are the elements of an array.
    pub(super) in_array: bool,
}

/// What the input's name or the caller says of its objects.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Objects {
    MayBePages,
    LikelyRecords,
    Records,
}

impl Objects {
    pub(crate) fn of(format: Format, is_stated: bool) -> Self {
        match format {
            Format::Ndjson if is_stated => Self::Records,
            Format::Ndjson => Self::LikelyRecords,
            _ => Self::MayBePages,
        }
    }
}

pub(super) fn detect(
    pending: &mut Pending,
    mut objects: Objects,
    options: &ReadOptions,
    notes: &mut Vec<Note>,
) -> Result<Layout, ReadError> {
    let in_array = loop {
        match pending.text.trim_ascii_start() {
            [b'n', b'u', b'l', b'l', rest @ ..]
                if rest.first().is_none_or(u8::is_ascii_whitespace) =>
            {
                pending.take(pending.text.len() - rest.len());
            }
            [] if !pending.is_last => {
                pending.take(pending.text.len());
                pending.fill(ENVELOPE_BYTES)?;
            }
            text @ [b'[', ..]
                if pending.is_live && !pending.is_last && text[1..].trim_ascii().is_empty() =>
            {
                pending.extend()?;
            }
            // Among lines, `[INFO] started` is one faulty record.
            text @ [b'[', ..]
                if objects == Objects::MayBePages
                    || matches!(first_in_array(text), Some(b'{' | b']')) =>
            {
                break true;
            }
            [b'{', ..] => break false,
            _ => return Ok(Layout::Sequence),
        }
    };
    let plain = if in_array { Layout::Arrays } else { Layout::Sequence };
    if objects == Objects::Records && options.records.is_none() {
        return Ok(plain);
    }
    let start = pending.text.len()
        - pending.text.trim_ascii_start()[usize::from(in_array)..].trim_ascii_start().len();
    let rest = |pending: &Pending| {
        first_value::<IgnoredAny>(&pending.text[start..])
            .map(|(_, rest)| rest.trim_ascii_start().len())
    };
    if !matches!(rest(pending), Ok(1..)) {
        pending.fill(ENVELOPE_BYTES)?;
    }
    // An open stream's first object may not have arrived whole, or as far as its named array.
    let is_located = |text: &[u8]| options.records.iter().any(|key| locate(text, key).is_some());
    while pending.is_live
        && !pending.is_last
        && pending.text.len() < ENVELOPE_BYTES
        && rest(pending) == Err(true)
        && !is_located(&pending.text[start..])
    {
        pending.extend()?;
    }
    if in_array {
        objects = Objects::LikelyRecords;
    }
    let first = FirstObject {
        text: &pending.text[start..],
        file: &pending.file,
        objects,
        is_alone: !matches!(rest(pending), Ok(1..)),
    };
    let (key, is_certain) = match &options.records {
        // An array of records may be among pages that need the key.
        Some(key) if in_array && locate(first.text, key).is_none() => return Ok(plain),
        Some(key) => (key.clone(), true),
        None if first.is_geojson() => ("features".into(), true),
        None if first.is_page_without_array() => {
            notes.push(Note::new(
                format!("{}: it is a page without records", first.file),
                [Remedy::WholeObjects],
            ));
            return Ok(Layout::Empty);
        }
        None => match first.key_of_records(in_array, notes)? {
            Some(key) => (key, false),
            None => return Ok(plain),
        },
    };
    let is_geojson = key == "features" && first.is_geojson();
    Ok(Layout::Pages(Pages { key, is_certain, is_geojson, in_array }))
}

/// The error for an object that may be a page or a record.
pub(super) fn page_or_record(file: &str, key: &str, beside: Option<&str>) -> ReadError {
    let why = match beside {
        Some(beside) => format!("an object has {beside:?} beside an array under {key:?}"),
        None => format!("its objects may be pages, with their records under {key:?}"),
    };
    ReadError::ambiguous(file, why, [Remedy::Records(key.to_owned()), Remedy::WholeObjects])
}

struct FirstObject<'a> {
    /// The text from its brace on.
    text: &'a [u8],
    file: &'a str,
    objects: Objects,
    /// Whether nothing is known to follow it.
    is_alone: bool,
}

impl FirstObject<'_> {
    fn is_geojson(&self) -> bool {
        let is = |text, kind: &str| {
            locate(text, "type").is_some_and(|(_, value)| value.starts_with(kind.as_bytes()))
        };
        let Some((_, [b'[', features @ ..])) = locate(self.text, "features") else { return false };
        let feature = features.trim_ascii_start();
        is(self.text, "\"FeatureCollection\"")
            || is(feature, "\"Feature\"") && locate(feature, "geometry").is_some()
    }

    fn is_page_without_array(&self) -> bool {
        let is_whole_file = self.is_alone
            && self.objects == Objects::MayBePages
            && first_value::<IgnoredAny>(self.text).is_ok();
        is_whole_file
            && match members(self.text).count() {
                0 => true,
                1 => false,
                _ => only_describes_response(self.text, "") && counts_none(self.text),
            }
    }

    /// Whether one of the next few objects is no page with an array under `key`.
    fn is_followed_by_record(&self, key: &str) -> bool {
        let after =
            |text| first_value::<IgnoredAny>(text).ok().map(|(_, rest)| rest.trim_ascii_start());
        let whole = std::iter::successors(after(self.text), |text| after(text))
            .filter(|text| after(text).is_some());
        whole.take(16).filter(|text| text.starts_with(b"{")).any(|text| {
            locate(text, key).is_none_or(|(keys, _)| data_beside(text, &keys).is_some())
        })
    }

    /// The key of the array, if the object is a page. It is an error if it may be one.
    fn key_of_records(
        &self,
        in_array: bool,
        notes: &mut Vec<Note>,
    ) -> Result<Option<String>, ReadError> {
        let Some((keys, value)) = likeliest_array(self.text) else { return Ok(None) };
        let key = keys.join(".");
        let has_records = !matches!(first_in_array(value), Some(b']') | None);
        let is_usual_key =
            RECORD_KEYS.contains(&keys[keys.len() - 1].as_str()) && value.starts_with(b"[");
        let may_be_pages = self.objects == Objects::MayBePages;
        if let Some(beside) = data_beside(self.text, &keys) {
            let is_in_doubt =
                may_be_pages && self.is_alone && keys.len() == 1 && (has_records || is_usual_key);
            return if is_in_doubt {
                Err(page_or_record(self.file, &key, Some(&beside)))
            } else {
                Ok(None)
            };
        }
        let is_surely_page = members(self.text).any(|(key, _)| points_to_next_page(&key))
            || first_in_array(value) == Some(b'[')
            || may_be_pages && (self.is_alone || is_usual_key);
        if !is_surely_page && self.is_followed_by_record(&key) {
            return Ok(None);
        }
        if is_surely_page {
            let text = format!(
                "{}: the records are the array under {key:?}; nothing beside it is loaded",
                self.file
            );
            notes.push(Note::new(text, []));
            return Ok(Some(key));
        }
        if !in_array && (is_usual_key || may_be_pages) {
            return Err(page_or_record(self.file, &key, None));
        }
        if has_records {
            let text = format!("{}: each object is one record, though it may be a page", self.file);
            notes.push(Note::new(text, [Remedy::Records(key)]));
        }
        Ok(None)
    }
}

/// The keys that lead to the value that is likeliest an object's records, and the text from it on.
fn likeliest_array(text: &[u8]) -> Option<(Vec<String>, &[u8])> {
    let all: Vec<Member<'_>> = members(text).collect();
    let has_columns = || column_names(text, &[String::new()]).is_some();
    let rank = |(key, value): &Member<'_>| {
        let (is_usual, is_data) =
            (RECORD_KEYS.contains(&key.as_str()), !describes_response(key, ""));
        match first_in_array(value) {
            Some(b'{') if is_usual => Some(0),
            Some(b'[') if is_data && has_columns() => Some(0),
            Some(b']') if is_usual => Some(1),
            Some(b'{') if is_data => Some(2),
            Some(b']') if is_data && key != "index" => Some(3),
            None if is_usual
                && key != "value"
                && value.starts_with(b"null")
                && !has_errors(&all) =>
            {
                Some(4)
            }
            Some(b'{') if all.len() == 1 && !key.starts_with("error") => Some(5),
            _ => None,
        }
    };
    let own =
        all.iter().filter_map(|member| Some((rank(member)?, member))).min_by_key(|(rank, _)| *rank);
    own.map(|(_, (key, value))| (vec![key.clone()], *value)).or_else(|| {
        let (key, body) = all
            .iter()
            .find(|(key, value)| BODY_KEYS.contains(&key.as_str()) && value.starts_with(b"{"))?;
        // Each level looks at all that is within it, so the levels are few.
        let has_body = members(body)
            .any(|(key, value)| BODY_KEYS.contains(&key.as_str()) && value.starts_with(b"{"));
        let (keys, value) = (!has_body).then(|| likeliest_array(body))??;
        Some(([vec![key.clone()], keys].concat(), value))
    })
}

/// A response that has failed is not an empty page.
fn has_errors(all: &[Member<'_>]) -> bool {
    all.iter().any(|(key, value)| {
        key.starts_with("error")
            && !value.starts_with(b"null")
            && first_in_array(value) != Some(b']')
    })
}
