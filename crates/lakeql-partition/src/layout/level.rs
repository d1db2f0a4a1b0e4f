use std::borrow::Cow;

use chrono::NaiveDateTime;

use crate::error::ConfigError;
use crate::geo::Curve;
use crate::hive::{self, DEFAULT_PARTITION, directory_key};
use crate::record::{Reading, Refusal};
use crate::segment::{Segment, Transform};
use crate::spelling::{Dialect, Spelling, normal_key};
use crate::time::{LevelPattern, push_number};

/// The longest file or directory name that common file systems take, in bytes.
const MAX_NAME_BYTES: usize = 255;

/// The null partition of a level without a key. Readers skip a name that starts with `_` and has
/// no `=`, so the first `_` is escaped.
const KEYLESS_DEFAULT_PARTITION: &str = "%5F_HIVE_DEFAULT_PARTITION__";

/// One `/`-separated level of a partition path. A segment makes one or more.
#[derive(Clone)]
pub(crate) struct Level {
    pub(crate) key: Option<String>,
    /// The key as it is on storage, and its `=`. Empty if there is no key.
    prefix: String,
    dialect: Dialect,
    /// Which of the layout's inputs it prints.
    pub(crate) input: usize,
    pub(crate) form: Form,
    pub(super) max_bytes: usize,
}

#[derive(Clone)]
pub(crate) enum Form {
    Raw,
    Date(LevelPattern),
    Cell(Curve),
}

impl Level {
    /// Appends the level's name. All partition paths are spelled here.
    pub(crate) fn print(&self, reading: &Reading, out: &mut String) -> Result<(), Refusal> {
        let start = out.len();
        out.push_str(&self.prefix);
        let escape = |out: &mut String, text: &str| self.dialect.push_escaped(out, text);
        match (reading, &self.form) {
            (Reading::Text(text), _) => escape(out, text),
            (Reading::Time(at), Form::Date(pattern)) => pattern.print(at, out, escape),
            (Reading::Cell(number), Form::Cell(curve)) => push_number(out, *number, curve.digits()),
            _ if self.key.is_some() => out.push_str(DEFAULT_PARTITION),
            _ => out.push_str(KEYLESS_DEFAULT_PARTITION),
        }
        if out.len() - start > self.max_bytes { Err(Refusal::TOO_LONG) } else { Ok(()) }
    }

    /// The unescaped value in a name of this level: `None` if the key differs, `Some(None)` for null.
    pub(crate) fn value<'a>(&self, name: &'a str) -> Option<Option<Cow<'a, str>>> {
        let escaped = match &self.key {
            Some(key) => name.strip_prefix(&self.prefix).or_else(|| {
                let (written, value) = name.split_once('=')?;
                (normal_key(written) == *key).then_some(value)
            })?,
            None if name.is_empty() || name.contains('=') => return None,
            None => name,
        };
        Some(hive::parse_value(escaped))
    }

    /// Pads a number as this level does. `None` if the level prints a number and `value` is not one.
    pub(crate) fn repad<'a>(&self, value: Cow<'a, str>) -> Option<Cow<'a, str>> {
        let width = match &self.form {
            Form::Raw => None,
            Form::Date(pattern) => pattern.lone_number_width(),
            Form::Cell(curve) => Some(curve.digits()),
        };
        let Some(width) = width else { return Some(value) };
        let mut padded = String::new();
        push_number(&mut padded, value.parse().ok()?, width);
        Some(Cow::Owned(padded))
    }
}

pub(super) fn levels_of(segment: &Segment, input: usize, spelling: &Spelling) -> Vec<Level> {
    let level = |key: Option<String>, form| {
        let key = key.or(segment.key.clone());
        let prefix = key.as_ref().map(|key| format!("{}=", spelling.written_key(key)));
        let (prefix, dialect) = (prefix.unwrap_or_default(), spelling.dialect());
        Level { key, prefix, dialect, input, form, max_bytes: MAX_NAME_BYTES }
    };
    match segment.transform {
        Transform::Identity => vec![level(None, Form::Raw)],
        Transform::Z2 { bits } => vec![level(None, Form::Cell(Curve::Z2(bits)))],
        Transform::Xz2 { bits } => vec![level(None, Form::Cell(Curve::Xz2(bits)))],
        Transform::Component { component, padded } => {
            let (field, width) = component.field_and_width();
            let pattern = LevelPattern::number(field, if padded { width } else { 1 });
            vec![level(None, Form::Date(pattern))]
        }
        Transform::Pattern { ref pattern, .. } => pattern
            .split_levels()
            .into_iter()
            .map(|(key, part)| level(key, Form::Date(part)))
            .collect(),
    }
}

/// Refuses a date pattern whose names could leave the table, or be skipped or misread by readers.
pub(super) fn validate_levels(segment: &Segment) -> Result<(), ConfigError> {
    let Transform::Pattern { pattern, .. } = &segment.transform else { return Ok(()) };
    if pattern.as_str().contains(|character: char| character == '\\' || character.is_control()) {
        return Err(segment.invalid("a path cannot hold a backslash or a control character"));
    }
    let levels = levels_of(segment, 0, &Spelling::default());
    for level in &levels {
        let mut sample = String::new();
        let fits = level.print(&Reading::Time(NaiveDateTime::default()), &mut sample).is_ok();
        let problem = match &level.key {
            _ if sample.is_empty() || sample.ends_with('=') => {
                "a level is empty; remove the stray `/` or `=`"
            }
            _ if sample.starts_with(['.', '_']) => {
                "a level starts with `.` or `_`, so it is hidden or outside the table"
            }
            _ if !fits => "a level is too long for a directory name",
            Some(key) if *key != directory_key(key) => {
                "a key may hold only lower-case letters, digits and inner `_`"
            }
            _ if segment.key.is_some() && (levels.len() > 1 || level.key != segment.key) => {
                "a pattern under a key cannot hold `/` or a key of its own"
            }
            _ => continue,
        };
        return Err(segment.invalid(problem));
    }
    Ok(())
}
