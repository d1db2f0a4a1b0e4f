use std::borrow::Cow;

use chrono::{DateTime, NaiveDateTime, Utc};
use chrono_tz::Tz;
use serde_json::Value;

use super::refusal::Refusal;
use super::scalar::Scalar;
use crate::error::{PartitionFieldError, Reason};
use crate::geo::z2::MAX_DEGREES;
use crate::geo::{Curve, Geometry, Point};
use crate::hive::DEFAULT_PARTITION;
use crate::segment::{Segment, Source, Step, Transform};
use crate::spelling::{Notation, Spelling};
use crate::time::{Moment, naive};

/// A source, read in one way. Segments that share one, as `d:year/d:month` do, read it once.
#[derive(Clone, PartialEq)]
pub(crate) struct Input {
    pub(crate) source: Source,
    pub(crate) kind: Kind,
    notation: Notation,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Raw,
    Time { step: Option<Step> },
    Place(Curve),
}

impl Kind {
    fn of(transform: &Transform) -> Self {
        match *transform {
            Transform::Identity => Self::Raw,
            Transform::Component { .. } => Self::Time { step: None },
            Transform::Pattern { step, .. } => Self::Time { step },
            Transform::Z2 { bits } => Self::Place(Curve::Z2(bits)),
            Transform::Xz2 { bits } => Self::Place(Curve::Xz2(bits)),
        }
    }
}

/// What a load brings to its records.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    pub(crate) load_time: DateTime<Utc>,
    pub(crate) zone: Tz,
    pub(crate) null_partitions: bool,
}

/// An input's value in one record, ready to print.
pub(crate) enum Reading<'a> {
    Null,
    Text(Cow<'a, str>),
    Time(NaiveDateTime),
    Cell(u64),
}

impl Input {
    pub(crate) fn new(segment: &Segment, spelling: &Spelling) -> Self {
        let kind = Kind::of(&segment.transform);
        let notation = spelling.notation(segment.key.as_deref().filter(|_| kind == Kind::Raw));
        Self { source: segment.source.clone(), kind, notation }
    }

    /// Reads one record, given the way to get the source's first and second field.
    #[inline]
    pub(crate) fn read<'a>(
        &self,
        settings: &Settings,
        field: impl Fn(usize) -> Scalar<'a>,
    ) -> Result<Reading<'a>, Refusal> {
        let reading = match (&self.source, self.kind) {
            (Source::LoadTime, _) => {
                let load_time =
                    Moment::Instant { seconds: settings.load_time.timestamp(), nanos: 0 };
                read_scalar(self, Scalar::Moment(load_time), settings.zone)
            }
            (Source::LonLat(..), Kind::Place(curve)) => read_degrees([field(0), field(1)], curve),
            _ => read_scalar(self, field(0), settings.zone),
        };
        match reading {
            Err(Refusal { reason: Reason::Missing | Reason::Null, .. })
                if settings.null_partitions =>
            {
                Ok(Reading::Null)
            }
            Ok(Reading::Text(text))
                if text == "\\N" || (text == DEFAULT_PARTITION && !settings.null_partitions) =>
            {
                Err(Refusal::READ_AS_NULL)
            }
            reading => reading,
        }
    }

    pub(crate) fn error(
        &self,
        refusal: Refusal,
        record_index: u64,
        value: Option<Value>,
    ) -> PartitionFieldError {
        let field_name = self
            .source
            .fields()
            .nth(refusal.field)
            .map_or_else(|| self.source.to_string(), str::to_owned);
        PartitionFieldError {
            field_name,
            reason: refusal.reason,
            record_index,
            value,
            detail: refusal.detail,
        }
    }
}

fn present(scalar: Scalar) -> Result<Scalar, Refusal> {
    match scalar {
        Scalar::Missing => Err(Refusal::new(Reason::Missing)),
        Scalar::Null | Scalar::Text("") => Err(Refusal::new(Reason::Null)),
        _ => Ok(scalar),
    }
}

fn read_scalar<'a>(input: &Input, scalar: Scalar<'a>, zone: Tz) -> Result<Reading<'a>, Refusal> {
    let scalar = present(scalar)?;
    match input.kind {
        Kind::Raw => scalar.text(input.notation, zone).map(Reading::Text),
        Kind::Time { step } => {
            let moment = scalar.moment().ok_or(Refusal::new(Reason::InvalidDate))?;
            let seconds = moment.supported_seconds(zone).ok_or(Refusal::YEAR_OUT_OF_RANGE)?;
            let rounded = step.map_or(seconds, |step| step.round_down(seconds));
            naive(rounded, 0).map(Reading::Time).ok_or(Refusal::YEAR_OUT_OF_RANGE)
        }
        Kind::Place(curve) => {
            read_geometry(&scalar.geometry().ok_or(Refusal::NOT_A_GEOMETRY)?, curve)
        }
    }
}

fn read_geometry(geometry: &Geometry, curve: Curve) -> Result<Reading<'static>, Refusal> {
    if matches!(curve, Curve::Z2(_)) && geometry.as_point().is_none() {
        return Err(Refusal::NOT_A_POINT);
    }
    let bounds = geometry.bounds().ok_or(Refusal::EMPTY_GEOMETRY)?;
    curve.number(bounds).map(Reading::Cell).ok_or(Refusal::OFF_THE_MAP)
}

fn read_degrees(scalars: [Scalar; 2], curve: Curve) -> Result<Reading<'static>, Refusal> {
    let degrees = |field: usize| {
        let on_the_map =
            |scalar: Scalar| scalar.number().filter(|degrees| degrees.abs() <= MAX_DEGREES[field]);
        let degrees = present(scalars[field])
            .and_then(|scalar| on_the_map(scalar).ok_or(Refusal::NOT_DEGREES[field]));
        degrees.map_err(|refusal| Refusal { field, ..refusal })
    };
    read_geometry(&Point { x: degrees(0)?, y: degrees(1)?, z: None }.into(), curve)
}
