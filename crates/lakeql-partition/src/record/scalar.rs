use std::borrow::Cow;

use chrono_tz::Tz;
use serde_json::Value;

use super::refusal::Refusal;
use crate::geo::Geometry;
use crate::spelling::Notation;
use crate::time::Moment;

/// One field of one record, whether it came from JSON or from Arrow.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "arrow"), expect(dead_code, reason = "JSON has fewer types than Arrow"))]
pub(crate) enum Scalar<'a> {
    Missing,
    Null,
    Boolean(bool),
    /// `digits × 10^-scale`; an integer has scale 0.
    Decimal {
        digits: i128,
        scale: i8,
    },
    Float(f32),
    Double(f64),
    Text(&'a str),
    Binary(&'a [u8]),
    Moment(Moment),
    /// A row of a nested value.
    Object(&'a dyn Object, usize),
    Other,
}

/// A nested value, of which a layout can use only a GeoJSON geometry.
pub(crate) trait Object {
    fn geometry(&self, row: usize) -> Option<Geometry>;
}

impl Object for Value {
    fn geometry(&self, _row: usize) -> Option<Geometry> {
        Geometry::from_geojson(self)
    }
}

impl<'a> Scalar<'a> {
    pub(crate) fn from_json(value: Option<&'a Value>) -> Self {
        match value {
            None => Self::Missing,
            Some(Value::Null) => Self::Null,
            Some(Value::Bool(flag)) => Self::Boolean(*flag),
            Some(Value::String(text)) => Self::Text(text),
            Some(Value::Number(number)) => number
                .as_i128()
                .map(Self::integer)
                .or_else(|| number.as_f64().map(Self::Double))
                .unwrap_or(Self::Other),
            Some(nested) => Self::Object(nested, 0),
        }
    }

    pub(crate) fn integer(digits: impl Into<i128>) -> Self {
        Self::Decimal { digits: digits.into(), scale: 0 }
    }

    pub(crate) fn moment(self) -> Option<Moment> {
        match self {
            Self::Moment(moment) => Some(moment),
            Self::Text(text) => Moment::parse(text.as_bytes().trim_ascii()),
            _ => None,
        }
    }

    pub(crate) fn number(self) -> Option<f64> {
        match self {
            Self::Decimal { digits, scale } => Some(digits as f64 / 10_f64.powi(scale.into())),
            Self::Float(number) => Some(number.into()),
            Self::Double(number) => Some(number),
            Self::Text(text) => text.trim_ascii().parse().ok(),
            _ => None,
        }
    }

    pub(crate) fn geometry(self) -> Option<Geometry> {
        match self {
            Self::Object(object, row) => object.geometry(row),
            Self::Text(text) => Geometry::from_text(text),
            Self::Binary(bytes) => Geometry::from_wkb(bytes),
            _ => None,
        }
    }

    /// The value as it is printed in a path, before escaping.
    pub(crate) fn text(self, notation: Notation, zone: Tz) -> Result<Cow<'a, str>, Refusal> {
        Ok(match self {
            Self::Text(text) => text.into(),
            Self::Boolean(flag) => if flag { "true" } else { "false" }.into(),
            Self::Decimal { digits, scale: 0 } => notation.integer(digits).into(),
            Self::Decimal { digits, scale } => decimal_text(digits, scale).into(),
            Self::Float(number) => notation.float(number).into(),
            Self::Double(number) => notation.float(number).into(),
            Self::Moment(moment) if moment.repeats_wall_clock(notation.zone(zone)) => {
                return Err(Refusal::REPEATED_HOUR);
            }
            Self::Moment(moment) => {
                notation.moment(moment, zone).ok_or(Refusal::YEAR_OUT_OF_RANGE)?.into()
            }
            _ => return Err(Refusal::NOT_PLAIN),
        })
    }
}

fn decimal_text(digits: i128, scale: i8) -> String {
    let places = usize::from(scale.unsigned_abs());
    if scale <= 0 {
        let zeros = if digits == 0 { 0 } else { places };
        return digits.to_string() + &"0".repeat(zeros);
    }
    let (sign, width) = (if digits < 0 { "-" } else { "" }, places + 1);
    let mut text = format!("{sign}{:0width$}", digits.unsigned_abs());
    text.insert(text.len() - places, '.');
    text
}
