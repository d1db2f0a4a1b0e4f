//! The time of a load, and the names of its files.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use chrono::{DateTime, SubsecRound, Utc};
use uuid::Uuid;

/// It is taken as a load starts, and serves all its tries. So loads that start in order have their
/// times and their files' names in that order, however their work overlaps.
#[derive(Clone)]
pub(crate) struct Stamp {
    pub(crate) load_time: DateTime<Utc>,
    /// A feed's files all have this one, and are numbered.
    pub(super) first_name: Uuid,
    names_used: Arc<AtomicU64>,
}

impl Stamp {
    pub(crate) fn new(stated_time: Option<DateTime<Utc>>) -> Self {
        Self {
            load_time: stated_time.unwrap_or_else(lakeql_table::now).trunc_subsecs(6),
            first_name: Uuid::now_v7(),
            names_used: Arc::default(),
        }
    }

    /// The first name plus a count. Its last 32 bits are random, so the sum keeps its place in time.
    pub(super) fn next_name(&self) -> Uuid {
        let count = self.names_used.fetch_add(1, Relaxed);
        Uuid::from_u128(self.first_name.as_u128() + u128::from(count))
    }
}
