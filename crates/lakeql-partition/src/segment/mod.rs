//! One part of a partition path.

mod step;
mod text;

use serde::{Deserialize, Serialize};
pub use step::{Step, StepUnit};
pub(crate) use text::SegmentReader;

use crate::error::ConfigError;
use crate::hive::directory_key;
use crate::names::named_enum;
use crate::time::{DatePattern, Field};

/// One part of a partition path: what it reads, and how it prints it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Segment {
    /// The `key` of `key=value`. Without one, the value stands alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// Where the value comes from.
    pub source: Source,
    /// What is printed of it.
    pub transform: Transform,
}

/// Where a [`Segment`] gets its value.
///
/// A name is looked up as a top-level field first, and then as a dotted path into objects.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// The one instant of the load.
    LoadTime,
    /// A field of the record.
    Field(String),
    /// A longitude field and a latitude field.
    LonLat(String, String),
}

/// What a [`Segment`] prints of its value.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Transform {
    /// The value itself.
    Identity,
    /// One number of a date.
    Component {
        /// Which number.
        #[serde(rename = "unit")]
        component: DateComponent,
        /// `03` if true, `3` if false.
        padded: bool,
    },
    /// A date in a pattern, where `/` starts a new level.
    Pattern {
        /// The pattern.
        #[serde(rename = "format")]
        pattern: DatePattern,
        /// What the time is rounded down to first.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        step: Option<Step>,
    },
    /// The number of a point's cell on a Z-order curve over longitude and latitude.
    Z2 {
        /// An even number from 2 to 62; each axis gets half.
        bits: u32,
    },
    /// The number of the cell that holds a geometry's bounding box, in the XZ-ordering.
    Xz2 {
        /// An even number from 2 to 62: twice the depth of the smallest cells.
        bits: u32,
    },
}

/// A number that a custom segment takes from a date.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DateComponent {
    /// `2025`
    Year,
    /// `01` to `12`
    Month,
    /// `01` to `31`
    Day,
    /// `00` to `23`
    Hour,
    /// `00` to `59`
    Minute,
    /// `00` to `59`
    Second,
}

named_enum!(DateComponent, "date component", {
    Year => "year", Month => "month", Day => "day", Hour => "hour", Minute => "minute", Second => "second",
});

impl DateComponent {
    pub(crate) fn field_and_width(self) -> (Field, usize) {
        match self {
            Self::Year => (Field::Year, 4),
            Self::Month => (Field::Month, 2),
            Self::Day => (Field::Day, 2),
            Self::Hour => (Field::Hour, 2),
            Self::Minute => (Field::Minute, 2),
            Self::Second => (Field::Second, 2),
        }
    }
}

impl Transform {
    /// The transform with a name such as `z2-10bit`.
    pub(crate) fn of_curve(name: &str) -> Option<Self> {
        let (curve, bits) = name.strip_suffix("bit")?.split_once('-')?;
        let bits = bits.parse().ok()?;
        match curve {
            "z2" => Some(Self::Z2 { bits }),
            "xz2" => Some(Self::Xz2 { bits }),
            _ => None,
        }
    }

    /// Whether it reads a geometry, or a longitude and a latitude.
    pub fn is_spatial(&self) -> bool {
        matches!(self, Self::Z2 { .. } | Self::Xz2 { .. })
    }
}

impl Segment {
    /// `name=<the field's value>`
    pub fn column(name: &str) -> Self {
        Self {
            key: Some(directory_key(name)),
            source: Source::Field(name.to_owned()),
            transform: Transform::Identity,
        }
    }

    /// `month=03`, or likewise for another component.
    pub fn component(source: Source, component: DateComponent) -> Self {
        Self {
            key: Some(component.to_string()),
            source,
            transform: Transform::Component { component, padded: true },
        }
    }

    pub(crate) fn validate(&self) -> Result<(), ConfigError> {
        let problem = match (&self.source, &self.transform) {
            (source, _) if source.fields().any(str::is_empty) => "a field name is empty",
            (_, Transform::Z2 { bits } | Transform::Xz2 { bits })
                if !(2..=62).contains(bits) || bits % 2 == 1 =>
            {
                "the resolution must be an even number of bits from 2 to 62"
            }
            (Source::LoadTime, curve) if curve.is_spatial() => "Z2 and XZ2 need a geometry",
            (_, curve) if curve.is_spatial() => return Ok(()),
            (Source::LonLat(..), _) => {
                "a longitude and a latitude can only be partitioned by Z2 or XZ2"
            }
            (Source::LoadTime, Transform::Identity) => {
                "the load time needs a component or a pattern"
            }
            (_, Transform::Identity) if self.key.is_none() => "a raw value needs a key",
            (_, Transform::Pattern { step: Some(Step { amount: 0, .. }), .. }) => {
                "the step must be at least 1"
            }
            (_, Transform::Pattern { pattern, .. }) if pattern.resolution_seconds().is_none() => {
                "a path cannot hold a fraction of a second, an offset or a zone"
            }
            (_, Transform::Pattern { pattern, .. }) if pattern.fields().next().is_none() => {
                "the pattern prints nothing of the date"
            }
            _ => return Ok(()),
        };
        Err(self.invalid(problem))
    }

    pub(crate) fn invalid(&self, problem: &'static str) -> ConfigError {
        ConfigError::invalid("partition segment", self, problem)
    }
}

impl Source {
    /// The names of the fields that are read.
    pub fn fields(&self) -> impl Iterator<Item = &str> {
        let names = match self {
            Self::LoadTime => [None, None],
            Self::Field(name) => [Some(name), None],
            Self::LonLat(longitude, latitude) => [Some(longitude), Some(latitude)],
        };
        names.into_iter().flatten().map(String::as_str)
    }
}
