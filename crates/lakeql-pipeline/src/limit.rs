//! How many records a guard lets through.

use std::fmt;
use std::str::FromStr;

use crate::error::{InvalidSetting, PipelineError};

/// A number of records, or a share of them. It parses from `25` or `2.5%`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Limit {
    /// At most this many.
    Count(u64),
    /// At most this many in a hundred.
    Percent(f64),
}

impl Limit {
    pub(crate) fn allows(self, part: u64, whole: u64) -> bool {
        match self {
            Self::Count(most) => part <= most,
            Self::Percent(most) => part as f64 * 100.0 <= most * whole as f64,
        }
    }
}

impl FromStr for Limit {
    type Err = PipelineError;

    fn from_str(text: &str) -> Result<Self, PipelineError> {
        let limit = match text.trim().strip_suffix('%') {
            Some(share) => share
                .trim()
                .parse()
                .ok()
                .filter(|share| (0.0..=100.0).contains(share))
                .map(Self::Percent),
            None => text.trim().parse().ok().map(Self::Count),
        };
        let problem = "give a number of records, or a share from 0% to 100%";
        limit.ok_or_else(|| InvalidSetting::value(problem).into())
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Count(count) => write!(f, "{count}"),
            Self::Percent(share) => write!(f, "{share}%"),
        }
    }
}
