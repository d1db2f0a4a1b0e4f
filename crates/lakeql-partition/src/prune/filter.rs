//! What a query asks for.

use chrono::{DateTime, Utc};

use crate::geo::BoundingBox;

/// The records that a query wants. Every condition that is given must hold.
///
/// If a layout reads several dates or geometries, the conditions are about the first of each.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    /// The earliest time, inclusive.
    pub from: Option<DateTime<Utc>>,
    /// The end of the time range, exclusive.
    pub until: Option<DateTime<Utc>>,
    /// The area that geometries touch.
    pub bbox: Option<BoundingBox>,
    /// Keys and their unescaped values. A key that is given twice may have either value, and `3` matches `03` and `3.0`.
    pub values: Vec<(String, String)>,
}
