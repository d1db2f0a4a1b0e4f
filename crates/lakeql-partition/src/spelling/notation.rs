//! How each tool prints and escapes a value in a directory name.

use std::fmt::{Display, LowerExp};

use chrono_tz::Tz;

use crate::hive::{self, float_text};
use crate::names::named_enum;
use crate::time::{Moment, naive};

/// A family of tools that spell partition values alike.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dialect {
    /// Hive, Spark and Trino: `New York`, `Köln`, `1.0E7`.
    #[default]
    Hive,
    /// DuckDB: `New%20York`, `K%C3%B6ln`, `10000000.0`.
    DuckDb,
    /// PyArrow and pandas, which escape as DuckDB does: `10000000`.
    PyArrow,
    /// Polars, which escapes spaces and all but ASCII, and leaves most punctuation alone.
    Polars,
}

named_enum!(Dialect, "dialect", {
    Hive => "hive", DuckDb => "duckdb", PyArrow => "pyarrow", Polars => "polars",
});

impl Dialect {
    pub(super) const ALL: [Self; 4] = [Self::Hive, Self::DuckDb, Self::PyArrow, Self::Polars];

    pub(crate) fn push_escaped(self, out: &mut String, text: &str) {
        match self {
            Self::Hive => hive::push_escaped(out, text, hive::needs_escape),
            Self::DuckDb | Self::PyArrow => hive::push_escaped(out, text, |byte| {
                !byte.is_ascii_alphanumeric() && !b"-_.~".contains(&byte)
            }),
            Self::Polars => hive::push_escaped(out, text, |byte| {
                !byte.is_ascii_graphic() || b"%/:=".contains(&byte)
            }),
        }
    }

    /// What follows an instant, which is then printed in UTC. Hive prints the wall clock alone.
    fn utc_suffix(self) -> Option<&'static str> {
        match self {
            Self::Hive => None,
            Self::DuckDb => Some("+00"),
            Self::PyArrow => Some("Z"),
            Self::Polars => Some("+00:00"),
        }
    }
}

/// How the values of one key are printed, before they are escaped.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Notation {
    pub(crate) dialect: Dialect,
    /// The fewest digits in the fraction of a second.
    pub(super) fraction_digits: u8,
    /// The fewest digits in an integer.
    pub(super) width: u8,
}

impl Notation {
    pub(crate) fn integer(self, number: i128) -> String {
        format!("{number:0width$}", width = self.width.into())
    }

    pub(crate) fn float(self, number: impl Into<f64> + Display + LowerExp + Copy) -> String {
        match self.dialect {
            Dialect::Hive => float_text(number),
            Dialect::DuckDb | Dialect::Polars if number.into().fract() == 0.0 => {
                format!("{number}.0")
            }
            _ => number.to_string(),
        }
    }

    /// The zone on whose clock instants are printed.
    pub(crate) fn zone(self, table_zone: Tz) -> Tz {
        if self.dialect.utc_suffix().is_some() { Tz::UTC } else { table_zone }
    }

    /// `None` outside the years 0001 to 9999.
    pub(crate) fn moment(self, moment: Moment, table_zone: Tz) -> Option<String> {
        let at = naive(moment.supported_seconds(self.zone(table_zone))?, 0)?;
        let suffix = match moment {
            Moment::Date(_) => return Some(at.date().to_string()),
            Moment::Local { .. } => "",
            Moment::Instant { .. } => self.dialect.utc_suffix().unwrap_or_default(),
        };
        let nanos = format!("{:09}", moment.parts().1);
        let digits = nanos.trim_end_matches('0').len().max(self.fraction_digits.into());
        let point = if digits == 0 { "" } else { "." };
        Some(format!("{at}{point}{}{suffix}", nanos.get(..digits).unwrap_or(&nanos)))
    }
}
