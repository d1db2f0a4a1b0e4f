//! A segment as text: `[key=]source[:transform]`, which extends the syntax of custom partitioning.
//!
//! A name or a pattern that could be misread goes in backticks, inside which a backtick is doubled.

use std::fmt;

use super::{Segment, Source, Step, Transform};
use crate::error::ConfigError;
use crate::hive::directory_key;
use crate::time::DatePattern;

const LOAD_TIME: &str = "<load time>";
const UNPADDED: &str = "(unpadded)";
/// What ends a name that is not in backticks.
const NAME_ENDS: [char; 5] = ['/', ':', '=', ',', ';'];

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::LoadTime => f.write_str(LOAD_TIME),
            Self::Field(name) => write_name(f, name),
            Self::LonLat(longitude, latitude) => {
                write_name(f, longitude)?;
                f.write_str(",")?;
                write_name(f, latitude)
            }
        }
    }
}

impl fmt::Display for Segment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.key != implied_key(&self.source, &self.transform) {
            write!(f, "{}=", self.key.as_deref().unwrap_or_default())?;
        }
        write!(f, "{}", self.source)?;
        match &self.transform {
            Transform::Identity => Ok(()),
            Transform::Component { component, padded } => {
                write!(f, ":{component}{}", if *padded { "" } else { UNPADDED })
            }
            Transform::Pattern { pattern, step } => {
                f.write_str(":(")?;
                write_quoted_if(f, pattern.as_str(), pattern.as_str().contains([')', '`']))?;
                if let Some(Step { amount, unit }) = step {
                    write!(f, " every {amount} {unit}")?;
                }
                f.write_str(")")
            }
            Transform::Z2 { bits } => write!(f, ":z2-{bits}bit"),
            Transform::Xz2 { bits } => write!(f, ":xz2-{bits}bit"),
        }
    }
}

fn implied_key(source: &Source, transform: &Transform) -> Option<String> {
    match transform {
        Transform::Identity => source.fields().next().map(directory_key),
        Transform::Component { component, .. } => Some(component.to_string()),
        _ => None,
    }
}

fn write_name(f: &mut fmt::Formatter<'_>, name: &str) -> fmt::Result {
    // A layout prints `none` for no segments, and ends in words such as `as a feed`.
    let is_reserved = matches!(name, LOAD_TIME | "none")
        || [" feed", " storage"].iter().any(|word| name.ends_with(word));
    write_quoted_if(f, name, is_reserved || name.contains(NAME_ENDS) || name.contains('`'))
}

fn write_quoted_if(f: &mut fmt::Formatter<'_>, text: &str, is_quoted: bool) -> fmt::Result {
    if is_quoted { write!(f, "`{}`", text.replace('`', "``")) } else { f.write_str(text) }
}

/// Reads segments from the front of some text.
pub(crate) struct SegmentReader<'a> {
    pub(crate) rest: &'a str,
    /// What may follow the last segment with no punctuation before it.
    pub(crate) endings: &'a [&'a str],
}

impl SegmentReader<'_> {
    pub(crate) fn take(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    pub(crate) fn segment(&mut self) -> Result<Segment, ConfigError> {
        let start = self.rest;
        let name = self.text_until(&NAME_ENDS);
        let key = self.take("=").then_some(name);
        if key.is_none() {
            self.rest = start;
        }
        let source = self.source();
        let transform = if self.take(":") { self.transform()? } else { Transform::Identity };
        let key = match key {
            Some(key) => Some(key).filter(|key| !key.is_empty()),
            None => implied_key(&source, &transform),
        };
        Ok(Segment { key, source, transform })
    }

    fn source(&mut self) -> Source {
        let is_quoted = self.rest.starts_with('`');
        match self.text_until(&NAME_ENDS) {
            name if self.take(",") => Source::LonLat(name, self.text_until(&NAME_ENDS)),
            name if name == LOAD_TIME && !is_quoted => Source::LoadTime,
            name => Source::Field(name),
        }
    }

    fn transform(&mut self) -> Result<Transform, ConfigError> {
        if self.take("(") {
            return self.pattern();
        }
        let name = self.text_until(&NAME_ENDS);
        if let Some(transform) = Transform::of_curve(&name) {
            return Ok(transform);
        }
        let unpadded = name.strip_suffix(UNPADDED);
        let component = unpadded.unwrap_or(&name).parse()?;
        Ok(Transform::Component { component, padded: unpadded.is_none() })
    }

    fn pattern(&mut self) -> Result<Transform, ConfigError> {
        let quoted = self.quoted().unwrap_or_default();
        let (inside, rest) = self.rest.split_once(')').ok_or_else(|| {
            ConfigError::invalid("partition segment", self.rest, "the pattern lacks its `)`")
        })?;
        self.rest = rest;
        let stepped = inside.rsplit_once(" every ").and_then(|(pattern, step)| {
            let (amount, unit) = step.split_once(' ')?;
            Some((pattern, Some(Step { amount: amount.parse().ok()?, unit: unit.parse().ok()? })))
        });
        let (pattern, step) = stepped.unwrap_or((inside, None));
        Ok(Transform::Pattern { pattern: DatePattern::new(&(quoted + pattern))?, step })
    }

    fn text_until(&mut self, ends: &[char]) -> String {
        self.quoted().unwrap_or_else(|| {
            let text = &self.rest[..self.rest.find(ends).unwrap_or(self.rest.len())];
            let text = self.endings.iter().find_map(|end| text.strip_suffix(end)).unwrap_or(text);
            self.rest = &self.rest[text.len()..];
            text.to_owned()
        })
    }

    fn quoted(&mut self) -> Option<String> {
        let mut parts = Vec::new();
        while let Some((part, rest)) = self.rest.strip_prefix('`').and_then(|s| s.split_once('`')) {
            parts.push(part);
            self.rest = rest;
        }
        (!parts.is_empty()).then(|| parts.join("`"))
    }
}
