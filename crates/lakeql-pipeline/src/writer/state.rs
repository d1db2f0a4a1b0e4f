//! What a writer shares with its committer and its loads.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::channel::oneshot;

use super::basis::Basis;
use super::held::Held;
use crate::report::WriteReport;

/// Each load may use the whole memory budget, so two are staged at once only if they are this small.
const SMALL_BYTES: usize = 256 << 10;

pub(super) struct State {
    pub(super) held: Held,
    max_bytes: u64,
    /// Set by a caller who wants a commit now.
    pub(super) reply: Option<oneshot::Sender<WriteReport>>,
    /// The size of the records that loads have taken and not yet committed.
    pub(super) bytes_in_loads: usize,
    /// Signalled once the newest load is published and reported, and dropped if that fails.
    pub(super) last_load: Option<oneshot::Receiver<()>>,
    /// As of the last commit, which may not be published yet.
    pub(super) basis: Arc<Basis>,
    /// As the writer found them, with its own published commits. Other writers' do not show.
    pub(super) bookmarks: BTreeMap<String, String>,
    /// The records in those commits.
    pub(super) committed: u64,
}

impl State {
    pub(super) fn new(basis: Basis, max_bytes: u64) -> Self {
        Self {
            held: Held::default(),
            max_bytes,
            reply: None,
            bytes_in_loads: 0,
            last_load: None,
            bookmarks: basis.bookmarks.clone(),
            basis: Arc::new(basis),
            committed: 0,
        }
    }

    pub(super) fn is_full(&self) -> bool {
        self.held.bytes as u64 >= self.max_bytes.max(1)
    }

    /// Whether a load of what is held may start.
    pub(super) fn has_room(&self) -> bool {
        self.bytes_in_loads == 0 || self.bytes_in_loads + self.held.bytes <= SMALL_BYTES
    }

    /// Notes the commit of a load of so many `bytes`, and returns whether the next may be waiting for it.
    pub(super) fn committed_load(&mut self, bytes: usize, basis: Arc<Basis>) -> bool {
        let had_room = self.has_room();
        (self.bytes_in_loads, self.basis) = (self.bytes_in_loads - bytes, basis);
        !had_room
    }

    /// Whether a commit is due whatever the age of the records.
    pub(super) fn is_urgent(&self) -> bool {
        self.reply.is_some() || self.is_full()
    }
}
