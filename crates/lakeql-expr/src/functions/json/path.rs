//! The part of JSONPath that Spark has, with its rules for when matches are wrapped in an array.

use super::cursor::Cursor;

pub(super) struct JsonPath(Vec<Step>);

#[derive(PartialEq)]
enum Step {
    Member(String),
    Index(usize),
    /// `[*]`
    Each,
}

/// Where a match is going.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// The match is the whole result, so text loses its quotes.
    Result,
    /// Into an array of matches.
    Array,
    /// Into the one flat array that `[*][*]` makes of nested arrays.
    FlatArray,
}

/// The JSON that a search has produced.
#[derive(Default)]
struct Found {
    values: Vec<String>,
    /// This can be false although there are values: `[*]` leaves `[]` where nothing matches.
    has_match: bool,
}

impl JsonPath {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let (mut rest, mut steps) = (text.strip_prefix('$')?, Vec::new());
        while !rest.is_empty() {
            let (step, after) = Step::parse(rest)?;
            steps.push(step);
            rest = after;
        }
        Some(Self(steps))
    }

    pub(super) fn select(&self, json: &str) -> Option<String> {
        let mut found = search(&mut Cursor::new(json), &self.0, Place::Result)?;
        found.values.pop().filter(|_| found.has_match)
    }
}

impl Step {
    fn parse(text: &str) -> Option<(Self, &str)> {
        let member = |name: &str| (!matches!(name, "" | "*")).then(|| Self::Member(name.into()));
        if let Some(rest) = text.strip_prefix('.') {
            let (name, rest) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
            return Some((member(name)?, rest));
        }
        if let Some(rest) = text.strip_prefix("['") {
            let (name, rest) = rest.split_once('\'')?;
            return Some((member(name)?, rest.strip_prefix(']')?));
        }
        let (index, rest) = text.strip_prefix('[')?.split_once(']')?;
        Some((if index == "*" { Self::Each } else { Self::Index(index.parse().ok()?) }, rest))
    }
}

impl Found {
    fn one(value: String) -> Self {
        Self { values: vec![value], has_match: true }
    }

    fn into_array(self) -> Self {
        Self { values: vec![format!("[{}]", self.values.join(","))], ..self }
    }
}

/// Reads one value, and follows `steps` inside it.
fn search(cursor: &mut Cursor<'_>, steps: &[Step], place: Place) -> Option<Found> {
    match (cursor.peek()?, steps) {
        (b'"' | b'\'', []) if place == Place::Result => Some(Found::one(cursor.string()?.into())),
        (b'[', []) if place == Place::FlatArray => Some(search_each(cursor, steps, place)?.0),
        (_, []) => {
            let mut json = String::new();
            cursor.copy(&mut json).map(|()| Found::one(json))
        }
        (b'{', [Step::Member(name), rest @ ..]) => search_member(cursor, name, rest, place),
        (b'[', [Step::Index(index), rest @ ..]) => {
            let place = if rest.first() == Some(&Step::Each) { Place::Array } else { place };
            search_element(cursor, *index, rest, place)
        }
        (b'[', [Step::Each, Step::Each, rest @ ..]) => {
            Some(search_each(cursor, rest, Place::FlatArray)?.0.into_array())
        }
        (b'[', [Step::Each, rest @ ..]) => {
            let inner = if place == Place::Result { Place::Array } else { place };
            let (found, matches) = search_each(cursor, rest, inner)?;
            Some(match matches {
                0 if place != Place::Array => Found::default(),
                1 if place != Place::Array => Found::one(found.values.join(",")),
                _ => found.into_array(),
            })
        }
        _ => cursor.skip().map(|()| Found::default()),
    }
}

/// Of members that share a name, the first that matches counts. A null matches nothing.
fn search_member(
    cursor: &mut Cursor<'_>,
    wanted: &str,
    steps: &[Step],
    place: Place,
) -> Option<Found> {
    let mut found = Found::default();
    cursor.members(|cursor, name| {
        if found.has_match || name != wanted || cursor.peek()? == b'n' {
            return cursor.skip();
        }
        found = search(cursor, steps, place)?;
        Some(())
    })?;
    Some(found)
}

fn search_element(
    cursor: &mut Cursor<'_>,
    wanted: usize,
    steps: &[Step],
    place: Place,
) -> Option<Found> {
    let (mut found, mut indexes) = (Found::default(), 0..);
    cursor.elements(|cursor| {
        if indexes.next() != Some(wanted) {
            return cursor.skip();
        }
        found = search(cursor, steps, place)?;
        Some(())
    })?;
    Some(found)
}

/// Searches every element of an array, and counts those that match.
fn search_each(cursor: &mut Cursor<'_>, steps: &[Step], place: Place) -> Option<(Found, usize)> {
    let (mut values, mut matches) = (Vec::new(), 0);
    cursor.elements(|cursor| {
        let found = search(cursor, steps, place)?;
        values.extend(found.values);
        matches += usize::from(found.has_match);
        Some(())
    })?;
    Some((Found { values, has_match: matches > 0 }, matches))
}
