//! A layout as text: its segments, then how files are named and directories are spelled.

use std::fmt;
use std::str::FromStr;

use super::{FileNaming, Layout};
use crate::error::ConfigError;
use crate::segment::{Segment, SegmentReader};
use crate::spelling::Spelling;

const NO_SEGMENTS: &str = "none";
const SPELLED_AS: &str = "; spelled as ";
const NAMINGS: [(FileNaming, &str); 3] = [
    (FileNaming::Leaf, " in leaf storage"),
    (FileNaming::Bucket, " in bucket storage"),
    (FileNaming::Feed, " as a feed"),
];

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let segments: Vec<_> = self.segments().iter().map(Segment::to_string).collect();
        f.write_str(&if segments.is_empty() { NO_SEGMENTS.into() } else { segments.join("/") })?;
        if let Some((_, words)) = NAMINGS.iter().find(|(naming, _)| *naming == self.naming()) {
            f.write_str(words)?;
        }
        if !self.spelling().is_default() {
            write!(f, "{SPELLED_AS}{}", self.spelling())?;
        }
        Ok(())
    }
}

/// Reads what a layout prints, such as `region/at:year` or `dtg:(yyyy/MM) in leaf storage`.
impl FromStr for Layout {
    type Err = ConfigError;

    fn from_str(text: &str) -> Result<Self, ConfigError> {
        let mut reader = SegmentReader { rest: text, endings: &NAMINGS.map(|(_, words)| words) };
        let mut segments = vec![reader.segment()?];
        while reader.take("/") {
            segments.push(reader.segment()?);
        }
        if text.strip_suffix(reader.rest) == Some(NO_SEGMENTS) {
            segments.clear();
        }
        let naming = NAMINGS.into_iter().find(|(_, words)| reader.take(words));
        let spelling = match reader.rest.strip_prefix(SPELLED_AS) {
            Some(spelling) => spelling.parse()?,
            None if reader.rest.is_empty() => Spelling::default(),
            None => {
                let problem = "expected segments such as region/event_date:year; \
                     a name with punctuation goes in `backticks`";
                return Err(ConfigError::invalid("layout", text, problem));
            }
        };
        let naming = naming.map_or(FileNaming::Uuid, |(naming, _)| naming);
        Ok(Self::new(segments, naming)?.with_spelling(spelling))
    }
}
