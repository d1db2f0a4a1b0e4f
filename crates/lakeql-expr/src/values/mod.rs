//! Spark's rules for single values. Nothing here knows of columns.

mod clock;
mod exact;
mod lenient;
mod unit;

pub(crate) use clock::{
    DAY, SECOND, Step, Zone, add_months, civil, days, micros, wall_clock, year_month_day,
};
pub(crate) use exact::{Exact, Rounding};
pub(crate) use lenient::{parse_date, parse_timestamp};
pub(crate) use unit::{Unit, parse_interval};
