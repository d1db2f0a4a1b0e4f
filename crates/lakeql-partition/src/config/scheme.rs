//! Date, Z2 and XZ2 schemes, under the names and options that GeoMesa gives them.

use serde::{Deserialize, Serialize};

use super::from_scalar;
use crate::error::ConfigError;
use crate::layout::{FileNaming, Layout};
use crate::segment::{Segment, Source, Step, StepUnit, Transform};
use crate::time::DatePattern;

const DATE_SCHEMES: [(&str, &str, StepUnit); 8] = [
    ("minute", "yyyy/MM/dd/HH/mm", StepUnit::Minutes),
    ("hourly", "yyyy/MM/dd/HH", StepUnit::Hours),
    ("daily", "yyyy/MM/dd", StepUnit::Days),
    ("weekly", "yyyy/ww", StepUnit::Weeks),
    ("monthly", "yyyy/MM", StepUnit::Months),
    ("julian-minute", "yyyy/DDD/HH/mm", StepUnit::Minutes),
    ("julian-hourly", "yyyy/DDD/HH", StepUnit::Hours),
    ("julian-daily", "yyyy/DDD", StepUnit::Days),
];

/// A partition scheme: `{ "scheme": "daily,z2-2bit", "options": { "leaf-storage": false } }`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SchemeConfig {
    /// Scheme names, separated by commas.
    #[serde(alias = "name")]
    pub scheme: String,
    /// The schemes' options.
    #[serde(default)]
    pub options: SchemeOptions,
}

/// The options of a [`SchemeConfig`]. Numbers and booleans may also be written as text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub struct SchemeOptions {
    /// The Java date pattern of the `datetime` scheme, with `/` between directories.
    pub datetime_format: Option<String>,
    /// The unit of `step`. A named date scheme defaults to its own.
    pub step_unit: Option<StepUnit>,
    /// Above 1, times are rounded down to a multiple of this many units. See [`Step`].
    #[serde(deserialize_with = "from_scalar")]
    pub step: Option<u32>,
    /// The date field. Defaults to `dtg`.
    pub dtg_attribute: Option<String>,
    /// The geometry field, or `"x,y"` for longitude and latitude fields. Defaults to `geom`.
    pub geom_attribute: Option<String>,
    /// The bits of the `z2` scheme. Defaults to 2.
    #[serde(deserialize_with = "from_scalar")]
    pub z2_resolution: Option<u32>,
    /// The bits of the `xz2` scheme. Defaults to 2.
    #[serde(deserialize_with = "from_scalar")]
    pub xz2_resolution: Option<u32>,
    /// Whether the last level is a prefix of file names (the default) instead of a directory.
    #[serde(deserialize_with = "from_scalar")]
    pub leaf_storage: Option<bool>,
}

impl SchemeConfig {
    /// The named schemes, with default options.
    pub fn new(scheme: impl Into<String>) -> Self {
        Self { scheme: scheme.into(), options: SchemeOptions::default() }
    }

    /// Whether one of the schemes reads a date.
    pub fn needs_time(&self) -> bool {
        self.names().any(|name| name == "datetime" || date_scheme(&name).is_some())
    }

    /// Whether one of the schemes reads a geometry.
    pub fn needs_geometry(&self) -> bool {
        self.names().any(|name| self.options.curve(&name).is_some())
    }

    /// The layout that the schemes describe.
    pub fn layout(&self) -> Result<Layout, ConfigError> {
        let segments =
            self.names().map(|name| self.options.segment(&name)).collect::<Result<_, _>>()?;
        self.refuse_ignored_options()?;
        let is_leaf = self.options.leaf_storage.unwrap_or(true);
        Layout::new(segments, if is_leaf { FileNaming::Leaf } else { FileNaming::Bucket })
    }

    fn names(&self) -> impl Iterator<Item = String> {
        self.scheme.split(',').map(|name| name.trim().to_ascii_lowercase())
    }

    /// A name such as `daily` fixes its own format, so an option that says otherwise is a mistake.
    fn refuse_ignored_options(&self) -> Result<(), ConfigError> {
        if let Some(format) = &self.options.datetime_format
            && self.needs_time()
            && !self.names().any(|name| {
                name == "datetime" || date_scheme(&name).is_some_and(|(own, _)| own == format)
            })
        {
            return Err(ConfigError::invalid(
                "datetime-format",
                format,
                "it applies only to the scheme `datetime`",
            ));
        }
        for (own, option, problem) in [
            ("z2", "z2-resolution", "it applies only to the scheme `z2`"),
            ("xz2", "xz2-resolution", "it applies only to the scheme `xz2`"),
        ] {
            if let Some(bits) = self.options.resolution(own)
                && self.needs_geometry()
                && !self.names().any(|name| self.options.curve(&name) == self.options.curve(own))
            {
                return Err(ConfigError::invalid(option, bits, problem));
            }
        }
        Ok(())
    }
}

impl SchemeOptions {
    fn segment(&self, name: &str) -> Result<Segment, ConfigError> {
        if name == "datetime" {
            let problem = "it needs the option datetime-format, such as \"yyyy/MM/dd\"";
            let format = self
                .datetime_format
                .as_ref()
                .ok_or_else(|| ConfigError::invalid("scheme", name, problem))?;
            self.date_segment(format, None)
        } else if let Some((format, unit)) = date_scheme(name) {
            self.date_segment(format, Some(unit))
        } else if let Some(transform) = self.curve(name) {
            Ok(Segment { key: None, source: self.geometry_source(), transform })
        } else {
            let expected = DATE_SCHEMES.map(|(known, ..)| known).join(", ")
                + ", datetime, z2, z2-<N>bit, xz2, xz2-<N>bit";
            Err(ConfigError::Unknown { what: "scheme", name: name.to_owned(), expected })
        }
    }

    fn date_segment(&self, format: &str, own: Option<StepUnit>) -> Result<Segment, ConfigError> {
        let pattern = DatePattern::new(format)?;
        let step = match (self.step, self.step_unit.or(own)) {
            (None | Some(1), unit) => (unit.filter(|&unit| Some(unit) != own))
                .map(|unit| Step { amount: 1, unit })
                .filter(|step| step.is_longer_than(pattern.resolution_seconds().unwrap_or(0))),
            (Some(amount), Some(unit)) => Some(Step { amount, unit }),
            (Some(amount), None) => {
                return Err(ConfigError::invalid(
                    "step",
                    amount,
                    "it needs a step-unit, such as HOURS",
                ));
            }
        };
        let source = Source::Field(self.dtg_attribute.as_deref().unwrap_or("dtg").to_owned());
        Ok(Segment { key: None, source, transform: Transform::Pattern { pattern, step } })
    }

    /// The transform of `z2`, `xz2` or a name such as `xz2-10bit`.
    fn curve(&self, name: &str) -> Option<Transform> {
        let bits = self.resolution(name).unwrap_or(2);
        Transform::of_curve(name).or_else(|| Transform::of_curve(&format!("{name}-{bits}bit")))
    }

    fn resolution(&self, curve: &str) -> Option<u32> {
        if curve == "xz2" { self.xz2_resolution } else { self.z2_resolution }
    }

    fn geometry_source(&self) -> Source {
        let attribute = self.geom_attribute.as_deref().unwrap_or("geom");
        match attribute.split_once(',') {
            Some((longitude, latitude)) => {
                Source::LonLat(longitude.trim().to_owned(), latitude.trim().to_owned())
            }
            None => Source::Field(attribute.to_owned()),
        }
    }
}

fn date_scheme(name: &str) -> Option<(&'static str, StepUnit)> {
    DATE_SCHEMES
        .into_iter()
        .find(|(known, ..)| *known == name)
        .map(|(_, format, unit)| (format, unit))
}
