//! Stores one number, text or run of bytes in a column, unless that would change it.

use std::fmt::Display;

use arrow_schema::{DataType, TimeUnit};
use lakeql_partition::time::Moment;
use lakeql_read::type_name;

use super::column::{Column, Values};
use super::error::{Fitted, Misfit, misfit};

impl Column {
    #[cold]
    pub(super) fn refusal(&self, value: impl Display) -> Box<Misfit> {
        let column = type_name(self.field.data_type());
        misfit(format!("{value} does not fit its type, {column}; give a schema with another"))
    }

    #[inline]
    pub(super) fn push_bool(&mut self, value: bool) -> Fitted {
        let Values::Boolean(values) = &mut self.values else { return Err(self.refusal(value)) };
        values.push(value);
        self.end_value()
    }

    #[inline]
    pub(super) fn push_integer(&mut self, value: i128) -> Fitted {
        match &mut self.values {
            Values::Integer(values, range)
                if let Ok(value) = i64::try_from(value)
                    && range.contains(&value) =>
            {
                values.push(value);
                self.end_value()
            }
            _ => self.push_integer_as_other(value),
        }
    }

    fn push_integer_as_other(&mut self, value: i128) -> Fitted {
        match self.field.data_type() {
            DataType::Float32 if value as f32 as i128 == value => self.push_float(value as f64),
            DataType::Float64 if value as f64 as i128 == value => self.push_float(value as f64),
            _ => self.push_decimal(&value.to_string()),
        }
    }

    #[inline]
    pub(super) fn push_float(&mut self, value: f64) -> Fitted {
        let Values::Float(values) = &mut self.values else {
            return self.push_decimal(&value.to_string());
        };
        let overflows = (value as f32).is_infinite() && value.is_finite();
        if overflows && *self.field.data_type() == DataType::Float32 {
            return Err(self.refusal(value));
        }
        values.push(value);
        self.end_value()
    }

    fn push_decimal(&mut self, text: &str) -> Fitted {
        match (&mut self.values, self.field.data_type()) {
            (
                Values::Decimal(values),
                &DataType::Decimal64(precision, scale) | &DataType::Decimal128(precision, scale),
            ) if let Some(value) = unscaled(text, precision, scale as usize) => {
                values.push(value);
                self.end_value()
            }
            _ => Err(self.refusal(text)),
        }
    }

    #[inline]
    pub(super) fn push_text(&mut self, text: &str) -> Fitted {
        match &mut self.values {
            Values::Bytes(_, bytes) => bytes.extend_from_slice(text.as_bytes()),
            Values::Integer(values, _) if let Some(time) = time(text, self.field.data_type()) => {
                values.push(time);
            }
            Values::Decimal(_) => return self.push_decimal(text),
            _ => return Err(self.refusal(format_args!("{text:?}"))),
        }
        self.end_value()
    }

    /// Adds to the current value of a binary column.
    pub(super) fn extend_bytes(&mut self, more: &[u8]) -> Fitted {
        match (&mut self.values, self.field.data_type()) {
            (Values::Bytes(_, bytes), DataType::Binary) => bytes.extend_from_slice(more),
            _ => return Err(self.refusal("a run of bytes")),
        }
        Ok(())
    }

    /// Counts what has been added since the last row as one that is not null.
    #[inline]
    pub(super) fn end_value(&mut self) -> Fitted {
        let offset = |end| i32::try_from(end).map_err(|_| misfit("one batch holds at most 2 GiB"));
        match &mut self.values {
            Values::Bytes(offsets, bytes) => offsets.push(offset(bytes.len())?),
            Values::Repeated(offsets, parts) => offsets.push(offset(parts[0].len())?),
            _ => {}
        }
        self.nulls.append_non_null();
        Ok(())
    }
}

/// ISO 8601 text as a count of the type's unit. Digits finer than the unit are dropped.
#[inline]
fn time(text: &str, data_type: &DataType) -> Option<i64> {
    let (seconds, nanos, unit) = match (Moment::parse(text.as_bytes())?, data_type) {
        (Moment::Date(days), DataType::Date32) => return Some(days.into()),
        (Moment::Instant { seconds, nanos }, DataType::Timestamp(unit, Some(_)))
        | (Moment::Local { seconds, nanos }, DataType::Timestamp(unit, None)) => {
            (seconds, i64::from(nanos), unit)
        }
        _ => return None,
    };
    let (per_second, fraction) = match unit {
        TimeUnit::Second => (1, 0),
        TimeUnit::Millisecond => (1_000, nanos / 1_000_000),
        TimeUnit::Microsecond => (1_000_000, nanos / 1_000),
        TimeUnit::Nanosecond => (1_000_000_000, nanos),
    };
    seconds.checked_mul(per_second)?.checked_add(fraction)
}

/// The digits of a plain decimal number at `scale`, if none is lost.
fn unscaled(text: &str, precision: u8, scale: usize) -> Option<i128> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let fraction = fraction.trim_end_matches('0');
    let is_number = whole.ends_with(|last: char| last.is_ascii_digit());
    let value: i128 = format!("{whole}{fraction:0<scale$}").parse().ok()?;
    let fits = fraction.len() <= scale && value.unsigned_abs() < 10_u128.pow(precision.into());
    (is_number && fits).then_some(value)
}
