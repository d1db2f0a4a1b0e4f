//! What each of a writer's loads leaves to the next.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use crate::config::WriteConfig;
use crate::guards::Tally;
use crate::transaction::{Decision, Transaction};
use crate::write::Load;

/// A state that is older than this is read again, in case the table was removed or made anew.
const FRESH: Duration = Duration::from_secs(10);

/// A writer's knowledge as of its last commit.
pub(super) struct Basis {
    /// The table's state.
    pub(super) transaction: Transaction,
    /// Where the writer last saw each bookmark. The table's state may have another writer's values.
    pub(super) bookmarks: BTreeMap<String, String>,
    pub(super) tally: Tally,
    /// Whether the writer has committed a record.
    pub(super) has_written: bool,
}

impl Basis {
    pub(super) fn new(transaction: Transaction) -> Self {
        Self {
            bookmarks: transaction.head.bookmarks.clone(),
            transaction,
            tally: Tally::default(),
            has_written: false,
        }
    }

    /// The basis after one more load, which has left the table's state in `transaction`.
    pub(super) fn after(&self, load: &Load, decision: &Decision, transaction: Transaction) -> Self {
        let (counts, mut bookmarks) = (decision.counts(), self.bookmarks.clone());
        if decision.has_committed() {
            bookmarks.extend(load.config.bookmarks.clone());
        }
        Self {
            transaction,
            bookmarks,
            tally: Tally {
                read: self.tally.read + counts.records_read,
                rejected: self.tally.rejected + counts.records_rejected,
            },
            has_written: self.has_written || decision.has_committed() && counts.records_written > 0,
        }
    }

    /// The writer's settings, as they apply to its next load.
    pub(super) fn config(&self, mut config: WriteConfig) -> WriteConfig {
        if self.has_written {
            // The stream has shown itself to belong to this table, whatever kinds of record follow.
            config.allow_new_schema = true;
            config.forget.clear();
        }
        config
    }

    pub(super) fn is_fresh(&self) -> bool {
        self.transaction.head.read_at.elapsed().is_ok_and(|age| age < FRESH)
    }

    /// Whether files that were staged on an `earlier` state are as good as any staged now.
    ///
    /// Only the writer's own previous load may have come between. A recovery that removes the files
    /// says so by a commit, which this load must not skip. A state that was read anew has another
    /// `log`, and may have anyone's commit.
    pub(super) fn agrees_with(&self, earlier: &Transaction) -> bool {
        let Transaction { log, head, .. } = &self.transaction;
        Arc::ptr_eq(log, &earlier.log)
            && head.number <= earlier.head.number + 1
            && head.definition == earlier.head.definition
    }
}
