//! The `partitioning` and `partitioningFormat` settings.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::error::ConfigError;
use crate::layout::{FileNaming, Layout};
use crate::names::named_enum;
use crate::segment::{DateComponent, Segment, Source};

/// The four ways in which `partitioning` lays out a table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum PartitionMode {
    /// No directories.
    Disabled,
    /// By the time of the load.
    #[default]
    Timestamp,
    /// By the date in one field.
    Field,
    /// By a list of fields and date components.
    Custom,
}

named_enum!(PartitionMode, "partition mode", {
    Disabled => "disabled", Timestamp => "timestamp", Field => "field", Custom => "custom",
});

/// How fine the directories of the timestamp and field modes are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum PartitioningFormat {
    /// `year=2025`
    Year,
    /// `year=2025/month=01`
    YearMonth,
    /// `year=2025/month=01/day=15`
    #[default]
    YearMonthDay,
}

named_enum!(PartitioningFormat, "partitioning format", {
    Year => "year", YearMonth => "year/month", YearMonthDay => "year/month/day",
});

impl PartitioningFormat {
    /// The component of each directory level.
    pub fn components(self) -> &'static [DateComponent] {
        use DateComponent::{Day, Month, Year};
        match self {
            Self::Year => &[Year],
            Self::YearMonth => &[Year, Month],
            Self::YearMonthDay => &[Year, Month, Day],
        }
    }
}

/// The `partitioning` setting: a boolean, a date field, or a list of segments.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Partitioning {
    /// `false`
    Disabled,
    /// `true`
    #[default]
    Timestamp,
    /// The name of a date field.
    Field(String),
    /// Text with `/`, `:` or `=` in it, such as `region/event_date:year`.
    Custom(String),
}

impl From<bool> for Partitioning {
    fn from(enabled: bool) -> Self {
        if enabled { Self::Timestamp } else { Self::Disabled }
    }
}

impl FromStr for Partitioning {
    type Err = ConfigError;

    fn from_str(text: &str) -> Result<Self, ConfigError> {
        Ok(match text.parse::<bool>() {
            Ok(enabled) => enabled.into(),
            Err(_) if text.contains(['/', ':', '=']) => Self::Custom(text.to_owned()),
            Err(_) => Self::Field(field_name(text, text)?),
        })
    }
}

impl fmt::Display for Partitioning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Disabled => "false",
            Self::Timestamp => "true",
            Self::Field(text) | Self::Custom(text) => text,
        })
    }
}

impl Serialize for Partitioning {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Disabled | Self::Timestamp => serializer.serialize_bool(*self == Self::Timestamp),
            Self::Field(text) | Self::Custom(text) => serializer.serialize_str(text),
        }
    }
}

impl<'de> Deserialize<'de> for Partitioning {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(
            untagged,
            expecting = "partitioning must be true, false, a field name or a list such as \
                 \"region/date:year\""
        )]
        enum Written {
            Enabled(bool),
            Text(String),
        }
        match Written::deserialize(deserializer)? {
            Written::Enabled(enabled) => Ok(enabled.into()),
            Written::Text(text) => text.parse().map_err(de::Error::custom),
        }
    }
}

/// Partitioning as config files give it: `{ "partitioning": "event_date", "partitioningFormat": "year/month" }`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct PartitioningConfig {
    /// What to partition by.
    pub partitioning: Partitioning,
    /// How finely, in the timestamp and field modes.
    pub partitioning_format: PartitioningFormat,
}

impl PartitioningConfig {
    /// Works out the mode, and checks that the settings describe a valid layout.
    pub fn resolve(&self) -> Result<ResolvedPartitioning, ConfigError> {
        let (mode, field_name, format_string) = match &self.partitioning {
            Partitioning::Disabled => (PartitionMode::Disabled, None, None),
            Partitioning::Timestamp => (PartitionMode::Timestamp, None, None),
            Partitioning::Field(name) => (PartitionMode::Field, Some(name.clone()), None),
            Partitioning::Custom(text) => (PartitionMode::Custom, None, Some(text.clone())),
        };
        let resolved = ResolvedPartitioning {
            mode,
            format: self.partitioning_format,
            field_name,
            format_string,
        };
        resolved.layout().map(|_| resolved)
    }
}

/// A [`PartitioningConfig`] with its mode worked out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ResolvedPartitioning {
    /// The mode.
    pub mode: PartitionMode,
    /// How fine the directories are, in the timestamp and field modes.
    pub format: PartitioningFormat,
    /// The date field, in field mode.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field_name: Option<String>,
    /// The list of segments, in custom mode.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub format_string: Option<String>,
}

impl ResolvedPartitioning {
    /// The layout that these settings describe.
    pub fn layout(&self) -> Result<Layout, ConfigError> {
        let by_date = |source: Source| {
            self.format
                .components()
                .iter()
                .map(|&component| Segment::component(source.clone(), component))
                .collect()
        };
        let segments = match self.mode {
            PartitionMode::Disabled => Vec::new(),
            PartitionMode::Timestamp => by_date(Source::LoadTime),
            PartitionMode::Field => {
                by_date(Source::Field(self.field_name.clone().unwrap_or_default()))
            }
            PartitionMode::Custom => {
                let list = self.format_string.as_deref().unwrap_or_default();
                PartitionSegment::parse_list(list)?.into_iter().map(Segment::from).collect()
            }
        };
        Layout::new(segments, FileNaming::Uuid)
    }
}

/// One segment of a custom partitioning, written `[key=]field[:component]`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PartitionSegment {
    /// The field to read.
    pub field_name: String,
    /// The part of the field's date to take. Without one, the value is taken as it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub component: Option<DateComponent>,
    /// The directory key, in place of the name of the component or the field.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
}

impl PartitionSegment {
    /// Reads segments separated by `/`.
    pub fn parse_list(list: &str) -> Result<Vec<Self>, ConfigError> {
        list.split('/').map(|segment| Self::parse(segment, list)).collect()
    }

    fn parse(segment: &str, list: &str) -> Result<Self, ConfigError> {
        let (key, rest) = match segment.split_once('=') {
            Some((key, rest)) => (Some(field_name(key, list)?), rest),
            None => (None, segment),
        };
        let (field, component) = match rest.rsplit_once(':') {
            Some((field, component)) => (field, Some(component.parse()?)),
            None => (rest, None),
        };
        Ok(Self { field_name: field_name(field, list)?, component, key })
    }
}

impl From<PartitionSegment> for Segment {
    fn from(segment: PartitionSegment) -> Self {
        let plain = match segment.component {
            Some(component) => Self::component(Source::Field(segment.field_name), component),
            None => Self::column(&segment.field_name),
        };
        Self { key: segment.key.or(plain.key), ..plain }
    }
}

fn field_name(name: &str, setting: &str) -> Result<String, ConfigError> {
    let problem = "a name is empty; write true, false, a date field, or segments such as \
         region/event_date:year";
    match name.trim() {
        "" => Err(ConfigError::invalid("partitioning", setting, problem)),
        name => Ok(name.to_owned()),
    }
}
