//! Spark's CAST in ANSI mode.

use lakeql_partition::float_text;

use crate::engine::{Call, Node, Row, Value};
use crate::error::{Fallible, overflow, quoted};
use crate::types::Type;
use crate::values::{
    DAY, Exact, Rounding, SECOND, Zone, civil, parse_date, parse_timestamp, wall_clock,
};

impl Call {
    /// Casts one argument.
    pub(crate) fn cast_arg(mut self, arg: usize, to: Type) -> Fallible<Self> {
        self.args[arg] = cast(self.with_args([self.args[arg].clone()]), to)?;
        Ok(self)
    }

    /// Casts every argument to `to`, which also becomes the result's type.
    pub(crate) fn cast_all(self, to: Type) -> Fallible<Self> {
        (0..self.args.len()).try_fold(self.returning(to), |call, arg| call.cast_arg(arg, to))
    }

    /// Casts every argument to their common type, which also becomes the result's.
    pub(crate) fn unify(self) -> Fallible<Self> {
        match common_type(&self.args)? {
            Type::Nested => {
                Err("structs, arrays and maps cannot be compared; compare their fields".into())
            }
            common => self.cast_all(common),
        }
    }

    /// The zone in which an argument's wall time is read.
    pub(crate) fn zone_of(&self, arg: usize) -> Zone {
        if self.ty(arg) == Type::Timestamp { self.context.time_zone.into() } else { Zone::UTC }
    }
}

pub(crate) fn common_type<'a>(nodes: impl IntoIterator<Item = &'a Node>) -> Fallible<Type> {
    nodes.into_iter().try_fold(Type::Null, |common, node| common.common(node.ty))
}

/// Casts the call's only argument.
pub(crate) fn cast(call: Call, to: Type) -> Fallible<Node> {
    let (from, zone) = (call.ty(0), Zone::from(call.context.time_zone));
    let call = call.returning(to);
    match (from, to) {
        _ if from == to => Ok(call.args[0].clone()),
        (Type::Null, _) => call.null(),
        _ if is_held_alike(from, to, zone) => Ok(call.args[0].clone().relabel(to)),
        (Type::String, _) => from_text(call, to, zone),
        (_, Type::String) => to_text(call, zone),
        (Type::Timestamp, Type::Date) if zone == Zone::UTC => {
            call.map_ints(|instant| Some(instant.div_euclid(DAY)))
        }
        (Type::Timestamp, Type::Date) => {
            call.map_ints(move |instant| Some(zone.wall(instant)?.div_euclid(DAY)))
        }
        (Type::Timestamp, Type::TimestampNtz) => call.map_ints(move |instant| zone.wall(instant)),
        (Type::TimestampNtz, Type::Date) => call.map_ints(|wall| Some(wall.div_euclid(DAY))),
        (Type::TimestampNtz, Type::Timestamp) => call.map_ints(move |wall| zone.instant(wall)),
        (Type::Date, Type::Timestamp) => {
            call.map_ints(move |days| zone.instant(days.checked_mul(DAY)?))
        }
        (Type::Date, Type::TimestampNtz) => call.map_ints(|days| days.checked_mul(DAY)),
        (Type::Days, _) if to.is_integer() => {
            call.map_ints(move |micros| Some(micros / DAY).filter(|v| to.holds(*v)))
        }
        _ if from.is_integer() && to.is_integer() => {
            call.map_ints(move |value| to.holds(value).then_some(value))
        }
        (Type::Boolean | Type::Timestamp, _) if to.is_number() => between_numbers(call, to),
        (_, Type::Boolean | Type::Timestamp) if from.is_number() => between_numbers(call, to),
        _ if from.is_number() && to.is_number() => between_numbers(call, to),
        _ => Err(impossible(from, to)),
    }
}

fn impossible(from: Type, to: Type) -> String {
    format!("cannot cast {from} to {to}{}", remedy(from, to))
}

/// The end of a message about a value that is not of the type wanted.
pub(crate) fn remedy(from: Type, to: Type) -> &'static str {
    match to {
        _ if to.is_datetime() && from.is_number() => {
            "; use timestamp_seconds(x) for an epoch, or to_date(x, 'yyyyMMdd') for digits"
        }
        _ if from.is_interval() => "; datediff and timestampdiff give a number",
        _ => "",
    }
}

fn is_held_alike(from: Type, to: Type, zone: Zone) -> bool {
    match (from, to) {
        (Type::Float, Type::Double) | (Type::Days, Type::Duration) => true,
        (Type::Timestamp, Type::TimestampNtz) | (Type::TimestampNtz, Type::Timestamp) => {
            zone == Zone::UTC
        }
        _ => (from == Type::Boolean || from.is_integer()) && to.is_integer() && from < to,
    }
}

/// Casts one number to another. A timestamp counts as seconds with six decimal places.
fn between_numbers(call: Call, to: Type) -> Fallible<Node> {
    let from = call.ty(0);
    let scale = if from == Type::Timestamp { 6 } else { from.digits().1 };
    if from.is_float() {
        return call.map(move |row| from_float(row.float(0), to).ok_or_else(|| overflow(to)));
    }
    call.map(move |row| {
        let exact = Exact::new(row.unscaled(0), scale);
        let value = match to {
            Type::Boolean => Some((row.unscaled(0) != 0).into()),
            Type::Double if from.is_integer() => Some((row.int(0) as f64).into()),
            Type::Float | Type::Double => Some(exact.to_float().into()),
            Type::Timestamp => {
                exact.round(6, Rounding::TowardZero).and_then(|exact| int_value(exact, 6))
            }
            Type::Decimal(..) => exact_value(exact, to),
            _ if from == Type::Timestamp => Some(row.int(0).div_euclid(SECOND).into()),
            _ => exact.round(0, Rounding::TowardZero).and_then(|exact| exact_value(exact, to)),
        };
        value.ok_or_else(|| overflow(to))
    })
}

fn from_float(value: f64, to: Type) -> Option<Value<'static>> {
    match to {
        Type::Boolean => Some((value != 0.0).into()),
        Type::Float | Type::Double => Some(value.into()),
        Type::Decimal(..) if !value.is_finite() => Some(Value::Null),
        Type::Decimal(..) => exact_value(Exact::from_float(value)?, to),
        Type::Timestamp => truncate(value * SECOND as f64).map(Value::Int),
        _ => truncate(value).map(Value::Int),
    }
}

pub(crate) fn truncate(value: f64) -> Option<i64> {
    (i64::MIN as f64..=i64::MAX as f64).contains(&value).then_some(value as i64)
}

/// `exact` as a value of a decimal or an integer type, rounded half up.
pub(crate) fn exact_value(exact: Exact, ty: Type) -> Option<Value<'static>> {
    match ty {
        Type::Decimal(_, scale) => exact.unscaled(scale).map(Value::Decimal),
        _ => int_value(exact, 0),
    }
}

fn int_value(exact: Exact, scale: u8) -> Option<Value<'static>> {
    exact.unscaled(scale)?.try_into().ok().map(Value::Int)
}

fn from_text(call: Call, to: Type, zone: Zone) -> Fallible<Node> {
    if to == Type::Binary {
        return call.map(|row| Ok(Value::Bytes(row.bytes(0).into())));
    }
    call.map(move |row| {
        let text = row.text(0);
        parse(text.trim_matches(|c| c <= ' ' || c == '\x7f'), to, zone).ok_or_else(|| {
            format!("cannot cast {} to {to}; TRY_CAST gives NULL instead", quoted(text))
        })
    })
}

fn parse(text: &str, to: Type, zone: Zone) -> Option<Value<'static>> {
    let is_any = |words: [&str; 5]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    let float_digits = || {
        text.strip_suffix(['d', 'D', 'f', 'F']).filter(|rest| !rest.ends_with(char::is_alphabetic))
    };
    Some(match to {
        Type::Boolean if is_any(["true", "t", "yes", "y", "1"]) => true.into(),
        Type::Boolean if is_any(["false", "f", "no", "n", "0"]) => false.into(),
        Type::Boolean => return None,
        Type::Float => f64::from(float_digits().unwrap_or(text).parse::<f32>().ok()?).into(),
        Type::Double => Value::Float(float_digits().unwrap_or(text).parse().ok()?),
        Type::Decimal(..) => exact_value(Exact::parse(text)?, to)?,
        Type::Date => parse_date(text)?.into(),
        Type::TimestampNtz => parse_timestamp(text)?.0.into(),
        Type::Timestamp => {
            parse_timestamp(text).and_then(|(wall, own)| own.unwrap_or(zone).instant(wall))?.into()
        }
        _ => Value::Int(text.parse().ok().filter(|value| to.holds(*value))?),
    })
}

fn to_text(call: Call, zone: Zone) -> Fallible<Node> {
    let from = call.ty(0);
    if from == Type::Nested || from.is_interval() {
        return Err(impossible(from, Type::String));
    }
    call.map(move |row| print(row, from, zone).map(Value::from).ok_or_else(|| overflow(from)))
}

fn print(row: Row<'_>, ty: Type, zone: Zone) -> Option<String> {
    Some(match ty {
        Type::Boolean => (row.int(0) != 0).to_string(),
        Type::Float => float_text(row.float(0) as f32),
        Type::Double => float_text(row.float(0)),
        Type::Decimal(_, scale) => Exact::new(row.unscaled(0), scale).to_string(),
        Type::Binary => String::from_utf8_lossy(row.bytes(0)).into_owned(),
        Type::Date => civil(row.int(0))?.to_string(),
        Type::TimestampNtz => timestamp_text(row.int(0))?,
        Type::Timestamp => timestamp_text(zone.wall(row.int(0))?)?,
        _ => row.int(0).to_string(),
    })
}

fn timestamp_text(wall: i64) -> Option<String> {
    let mut text = wall_clock(wall)?.to_string();
    if wall % SECOND != 0 {
        text.truncate(text.trim_end_matches('0').len());
    }
    Some(text)
}
