//! What an expression knows besides its row.

use chrono::{DateTime, Utc};
use chrono_tz::Tz;

/// What an expression knows when it is compiled.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Context {
    /// The zone in which timestamps are read, printed and split into fields.
    pub time_zone: Tz,
    /// The instant that `now()` and `current_date` give on every row.
    pub now: DateTime<Utc>,
}

/// Where a batch comes from. It is given at evaluation, so one compiled expression serves every
/// file and every load.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Origin<'a> {
    /// What `input_file_name()` gives. Without a file it gives empty text, as in Spark.
    pub file_name: Option<&'a str>,
    /// What `load_id()` gives. Without an id it gives NULL.
    pub load_id: Option<&'a str>,
}

impl<'a> Origin<'a> {
    /// The origin of a batch that this load read from this file.
    pub fn new(file_name: Option<&'a str>, load_id: Option<&'a str>) -> Self {
        Self { file_name, load_id }
    }
}
