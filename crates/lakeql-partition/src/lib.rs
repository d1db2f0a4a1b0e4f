//! Hive, date and Z2 partition paths for records, with no I/O.
#![cfg_attr(docsrs, feature(doc_cfg))]

pub mod time;

pub use chrono;
pub use chrono_tz::Tz;
