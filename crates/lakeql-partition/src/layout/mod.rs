mod existing;
mod files;
mod level;
mod naming;
mod path;
mod text;

use std::fmt;

pub(crate) use level::{Form, Level};
use level::{levels_of, validate_levels};
pub use naming::{FileName, FileNaming};
pub use path::PartitionPath;
use serde::{Deserialize, Serialize};

use crate::error::ConfigError;
use crate::hive::directory_key;
use crate::record::Input;
use crate::segment::{Segment, Source, Transform};
use crate::spelling::Spelling;
use crate::time::{DatePattern, Field, LevelPattern};

/// How a table is laid out: the segments of its partition paths, and the naming of its files.
///
/// Every kind of config ends up as one of these. Its JSON form is checked like any other config.
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "Definition", into = "Definition")]
pub struct Layout {
    definition: Definition,
    pub(crate) inputs: Vec<Input>,
    pub(crate) levels: Vec<Level>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Definition {
    segments: Vec<Segment>,
    naming: FileNaming,
    #[serde(default, skip_serializing_if = "Spelling::is_default")]
    spelling: Spelling,
}

impl Layout {
    /// Checks the segments, and passes their keys through [`directory_key`].
    pub fn new(mut segments: Vec<Segment>, naming: FileNaming) -> Result<Self, ConfigError> {
        for segment in &mut segments {
            segment.key = segment.key.as_deref().map(directory_key);
            segment.validate()?;
            validate_levels(segment)?;
        }
        let layout = Self::compile(segments, naming, Spelling::default());
        if naming == FileNaming::Leaf && layout.levels.is_empty() {
            return Err(ConfigError::invalid(
                "partitioning",
                layout,
                "leaf storage needs at least one segment",
            ));
        }
        let mut seen = foldhash::HashSet::default();
        for key in layout.level_keys().into_iter().flatten() {
            if !seen.insert(key.to_owned()) {
                return Err(ConfigError::DuplicateKey(key.to_owned()));
            }
        }
        Ok(layout)
    }

    /// No directories.
    pub fn flat() -> Self {
        Self::compile(Vec::new(), FileNaming::Uuid, Spelling::default())
    }

    /// One `name=value` directory level for each column.
    pub fn by_columns(names: &[&str]) -> Result<Self, ConfigError> {
        Self::new(names.iter().map(|name| Segment::column(name)).collect(), FileNaming::Uuid)
    }

    /// A feed's `dt=yyyyMMdd`, by a date field or else by the load time.
    pub fn feed(date_field: Option<&str>) -> Self {
        let source = date_field.map_or(Source::LoadTime, |name| Source::Field(name.to_owned()));
        let pattern = DatePattern::new("yyyyMMdd").expect("the feed pattern is valid");
        let segment = Segment {
            key: Some("dt".to_owned()),
            source,
            transform: Transform::Pattern { pattern, step: None },
        };
        Self::compile(vec![segment], FileNaming::Feed, Spelling::default())
    }

    /// The segments, outermost first.
    pub fn segments(&self) -> &[Segment] {
        &self.definition.segments
    }

    /// How files are named.
    pub fn naming(&self) -> FileNaming {
        self.definition.naming
    }

    /// How directories are spelled.
    pub fn spelling(&self) -> &Spelling {
        &self.definition.spelling
    }

    /// The same partitions, with their directories spelled in another way.
    #[must_use]
    pub fn with_spelling(&self, spelling: Spelling) -> Self {
        Self::compile(self.segments().to_vec(), self.naming(), spelling)
    }

    /// Whether a segment reads the load time.
    pub fn uses_load_time(&self) -> bool {
        self.segments().iter().any(|segment| segment.source == Source::LoadTime)
    }

    /// The number of `/`-separated levels in a [`PartitionPath`].
    pub fn levels(&self) -> usize {
        self.levels.len()
    }

    /// The number of levels that are directories: under leaf storage, the last is not.
    pub fn directory_levels(&self) -> usize {
        self.levels.len() - usize::from(self.naming() == FileNaming::Leaf)
    }

    /// The key of every `key=value` directory, outermost first. Readers turn these into columns.
    pub fn keys(&self) -> Vec<String> {
        self.levels[..self.directory_levels()]
            .iter()
            .filter_map(|level| level.key.clone())
            .collect()
    }

    /// The key of each level, where it has one. Lines up with [`values`](Self::values).
    pub fn level_keys(&self) -> Vec<Option<&str>> {
        self.levels.iter().map(|level| level.key.as_deref()).collect()
    }

    /// The same paths, read from renamed fields.
    #[must_use]
    pub fn map_fields(&self, mut rename: impl FnMut(&str) -> String) -> Self {
        self.map_segments(|segment| match &mut segment.source {
            Source::LoadTime => {}
            Source::Field(name) => *name = rename(name),
            Source::LonLat(longitude, latitude) => {
                (*longitude, *latitude) = (rename(longitude), rename(latitude));
            }
        })
    }

    /// The same layout with date components printed as Spark does: `month=3`.
    #[must_use]
    pub fn without_padding(&self) -> Self {
        self.map_segments(|segment| {
            if let Transform::Component { padded, .. } = &mut segment.transform {
                *padded = false;
            }
        })
    }

    /// The calendar fields that are printed of one input.
    pub(crate) fn date_fields(&self, input: usize) -> impl Iterator<Item = Field> {
        let patterns = self.levels.iter().filter_map(move |level| match &level.form {
            Form::Date(pattern) if level.input == input => Some(pattern),
            _ => None,
        });
        patterns.flat_map(LevelPattern::fields)
    }

    fn map_segments(&self, change: impl FnMut(&mut Segment)) -> Self {
        let mut segments = self.segments().to_vec();
        segments.iter_mut().for_each(change);
        Self::compile(segments, self.naming(), self.spelling().clone())
    }

    fn compile(segments: Vec<Segment>, naming: FileNaming, spelling: Spelling) -> Self {
        let (mut inputs, mut levels) = (Vec::new(), Vec::new());
        for segment in &segments {
            let input = Input::new(segment, &spelling);
            let index = inputs.iter().position(|known| *known == input).unwrap_or_else(|| {
                inputs.push(input);
                inputs.len() - 1
            });
            levels.extend(levels_of(segment, index, &spelling));
        }
        if let (FileNaming::Leaf, Some(leaf)) = (naming, levels.last_mut()) {
            leaf.max_bytes -= naming::MAX_LEAF_SUFFIX_BYTES;
        }
        Self { definition: Definition { segments, naming, spelling }, inputs, levels }
    }
}

impl PartialEq for Layout {
    fn eq(&self, other: &Self) -> bool {
        self.definition == other.definition
    }
}

impl Eq for Layout {}

impl fmt::Debug for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Layout")
            .field("segments", &self.segments())
            .field("naming", &self.naming())
            .field("spelling", self.spelling())
            .finish()
    }
}

impl TryFrom<Definition> for Layout {
    type Error = ConfigError;

    fn try_from(definition: Definition) -> Result<Self, ConfigError> {
        Ok(Self::new(definition.segments, definition.naming)?.with_spelling(definition.spelling))
    }
}

impl From<Layout> for Definition {
    fn from(layout: Layout) -> Self {
        layout.definition
    }
}
