//! Cuts a JSON input into runs of whole records.
//!
//! Whatever wraps the records is overwritten with spaces. One run can so span many pages, and its
//! lines keep their numbers.

use std::io::Read;

use serde::de::IgnoredAny;
use serde_json::{Deserializer, json};

use super::boundaries::{Brackets, last_gap_within_line, last_line_gap};
use super::envelope::{
    column_names, data_beside, first_in_array, first_value, locate, only_describes_response,
};
pub(crate) use super::layout::Objects;
use super::layout::{Layout, Pages, detect, page_or_record};
use super::tokenizer::RecordStyle;
use crate::error::ReadError;
use crate::names::Names;
use crate::options::ReadOptions;
use crate::pending::Pending;
use crate::remedy::{Note, Remedy};

pub(crate) struct Framing {
    pages: Option<Pages>,
    place: Place,
    pub(crate) style: RecordStyle,
    /// Whether the caller has named the values of rows that are arrays.
    has_stated_columns: bool,
}

enum Place {
    /// Among records that nothing wraps.
    Sequence,
    /// Before the next array or page.
    Between,
    /// In an array of records, which these keys lead to.
    InArray(Vec<String>),
    /// In the rest of its page.
    AfterArray(Vec<String>),
    Done,
}

/// How far a step has turned the text into bare records.
enum Step {
    To(usize),
    /// That far, and it cannot go on with this text.
    StuckAt(usize),
}

impl Framing {
    pub(crate) fn read_start(
        pending: &mut Pending,
        objects: Objects,
        options: &ReadOptions,
        notes: &mut Vec<Note>,
    ) -> Result<Self, ReadError> {
        let mut style = options
            .columns
            .as_deref()
            .map_or(RecordStyle::Elements, |names| RecordStyle::Rows(Names::new(names).into()));
        let (place, pages) = match detect(pending, objects, options, notes)? {
            Layout::Sequence => (Place::Sequence, None),
            Layout::Empty => (Place::Done, None),
            Layout::Arrays => (Place::Between, None),
            Layout::Pages(pages) => (Place::Between, Some(pages)),
        };
        if matches!(place, Place::Sequence) {
            style = RecordStyle::Sequence;
        } else if pages.as_ref().is_some_and(|pages| pages.is_geojson) {
            style = RecordStyle::Features;
        }
        if pages.as_ref().is_some_and(|pages| pages.in_array) {
            pending.take(pending.text.len() - pending.text.trim_ascii_start().len() + 1);
        }
        Ok(Self { pages, place, style, has_stated_columns: options.columns.is_some() })
    }

    /// The length of the whole records that are pending. Reads on until there is one.
    pub(crate) fn whole_records(
        &mut self,
        pending: &mut Pending,
    ) -> Result<Option<usize>, ReadError> {
        let mut ready = 0;
        loop {
            let step = match &self.place {
                Place::Done => return Ok(Some(ready).filter(|&ready| ready > 0)),
                Place::Sequence => self.in_sequence(pending),
                Place::Between => self.between(pending, ready)?,
                Place::InArray(keys) => self.in_array(keys.clone(), pending, ready)?,
                Place::AfterArray(keys) => self.after_array(&keys.clone(), pending, ready)?,
            };
            match step {
                Step::To(end) => ready = end,
                Step::StuckAt(0) => pending.extend()?,
                Step::StuckAt(end) => return Ok(Some(end)),
            }
        }
    }

    fn in_sequence(&mut self, pending: &Pending) -> Step {
        let text = &pending.text;
        if pending.is_last {
            self.place = Place::Done;
            return Step::To(text.len());
        }
        let end = last_line_gap(text).or_else(|| last_gap_within_line(text));
        Step::StuckAt(end.or_else(|| Brackets::scan(text).last_value_end).unwrap_or(0))
    }

    fn between(&mut self, pending: &mut Pending, at: usize) -> Result<Step, ReadError> {
        let rest = pending.text[at..].trim_ascii_start();
        let start = pending.text.len() - rest.len();
        let in_array = self.pages.as_ref().is_some_and(|pages| pages.in_array);
        let length = match (rest, &mut self.pages) {
            ([] | [b'n'] | [b'n', _] | [b'n', _, _], _) if !pending.is_last => {
                return Ok(Step::StuckAt(start));
            }
            ([], _) if in_array => return Err(cut_short(pending, start)),
            ([], _) => {
                self.place = Place::Done;
                0
            }
            ([b'n', b'u', b'l', b'l', ..], _) => 4,
            ([b',', ..], _) if in_array => 1,
            ([b']', ..], Some(pages)) if in_array => {
                pages.in_array = false;
                1
            }
            ([b'[', ..], None) => {
                self.place = Place::InArray(Vec::new());
                1
            }
            ([b'{', ..], Some(_)) => match self.enter_page(pending, start)? {
                Some(length) => length,
                None => return Ok(Step::StuckAt(start)),
            },
            _ => return Err(unexpected_text(pending, start)),
        };
        Ok(Step::To(blank(pending, start, length)))
    }

    /// The length of the page at `start` up to its first record, if that much can be told.
    fn enter_page(&mut self, pending: &Pending, start: usize) -> Result<Option<usize>, ReadError> {
        let (Some(Pages { key, is_certain, .. }), text) = (&self.pages, &pending.text[start..])
        else {
            return Ok(None);
        };
        let whole = || first_value::<IgnoredAny>(text).map(|(_, rest)| text.len() - rest.len());
        let found = locate(text, key);
        let check = |length: usize, keys: &[String]| match data_beside(&text[..length], keys)
            .filter(|_| !is_certain)
        {
            Some(beside) => Err(page_or_record(&pending.file, key, Some(&beside))),
            None => Ok(Some(length)),
        };
        let Some((keys, array)) =
            found.clone().filter(|(_, value)| first_in_array(value).is_some())
        else {
            return match (whole(), found) {
                (Err(true), _) if pending.is_last => Err(cut_short(pending, start)),
                (Err(true), _) => Ok(None),
                (Ok(length), Some((keys, [b'n', ..]))) => check(length, &keys),
                (Ok(length), None) if only_describes_response(text, key) => Ok(Some(length)),
                _ => {
                    let why = format!(
                        "the object at line {} has no array under {key:?}",
                        pending.line_at(start)
                    );
                    Err(ReadError::ambiguous(
                        &pending.file,
                        why,
                        Vec::from_iter((!is_certain).then_some(Remedy::WholeObjects)),
                    ))
                }
            };
        };
        if first_in_array(array) == Some(b'[') && !self.has_stated_columns {
            match column_names(text, &keys).map(RecordStyle::Rows) {
                // The records before it are read by other names.
                Some(style) if style != self.style && start > 0 => return Ok(None),
                Some(style) => self.style = style,
                None if whole() == Err(true) && !pending.is_last => return Ok(None),
                None => {}
            }
        }
        let length = check(text.len() - array.len() + 1, &keys)?;
        self.place = Place::InArray(keys);
        Ok(length)
    }

    fn in_array(
        &mut self,
        keys: Vec<String>,
        pending: &mut Pending,
        at: usize,
    ) -> Result<Step, ReadError> {
        let brackets = Brackets::scan(&pending.text[at..]);
        let Some(end) = brackets.array_end.map(|end| at + end) else {
            let end = at + brackets.last_value_end.unwrap_or(0);
            return if end == 0 && pending.is_last {
                Err(cut_short(pending, 0))
            } else {
                Ok(Step::StuckAt(end))
            };
        };
        if pending.text[end] != b']' {
            return Err(unexpected_text(pending, end));
        }
        pending.text[end] = b',';
        self.place = if keys.is_empty() { Place::Between } else { Place::AfterArray(keys) };
        Ok(Step::To(end + 1))
    }

    fn after_array(
        &mut self,
        keys: &[String],
        pending: &mut Pending,
        at: usize,
    ) -> Result<Step, ReadError> {
        // With a stand-in for its start, the rest of the page parses as an object.
        let start: String =
            keys.iter().map(|key| format!("{{{}:", json!(key))).chain(["[]".into()]).collect();
        let rest = &pending.text[at..];
        let mut values =
            Deserializer::from_reader(start.as_bytes().chain(rest)).into_iter::<IgnoredAny>();
        let length = match values.next() {
            Some(Ok(_)) => values.byte_offset() - start.len(),
            Some(Err(error)) if error.is_eof() && !pending.is_last => return Ok(Step::StuckAt(at)),
            _ => return Err(unexpected_text(pending, at)),
        };
        if let Some(pages) = self.pages.as_ref().filter(|pages| !pages.is_certain)
            && let Some(beside) = data_beside(&[start.as_bytes(), &rest[..length]].concat(), keys)
        {
            return Err(page_or_record(&pending.file, &pages.key, Some(&beside)));
        }
        self.place = Place::Between;
        Ok(Step::To(blank(pending, at, length)))
    }
}

/// Overwrites all but the line breaks with spaces, and returns where that ends.
fn blank(pending: &mut Pending, start: usize, length: usize) -> usize {
    let text = &mut pending.text[start..start + length];
    text.iter_mut().filter(|byte| !matches!(byte, b'\n' | b'\r')).for_each(|byte| *byte = b' ');
    start + length
}

fn cut_short(pending: &Pending, at: usize) -> ReadError {
    let why = format!(
        "a bracket is not closed after line {}; is the file cut short?",
        pending.line_at(at)
    );
    ReadError::format(&pending.file, why)
}

fn unexpected_text(pending: &Pending, at: usize) -> ReadError {
    let why =
        format!("unexpected text at line {}, after the array of records", pending.line_at(at));
    ReadError::format(&pending.file, why)
}
