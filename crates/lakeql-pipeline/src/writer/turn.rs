//! Keeps a writer's loads in order, though each starts before the previous one has ended.

use std::collections::BTreeMap;
use std::mem::take;
use std::time::Duration;

use chrono::{DateTime, Utc};
use futures::channel::oneshot;
use tokio::sync::watch;
use tokio::time::Instant;

use super::held::Held;
use super::options::{Commit, Listener};
use super::state::State;
use crate::pass::Stamp;
use crate::report::WriteReport;

/// One load's place among a writer's others. Dropping it stops all the later ones.
pub(super) struct Turn {
    pub(super) stamp: Stamp,
    /// `None` once the previous load is known to have succeeded.
    previous: Option<oneshot::Receiver<()>>,
    ended: oneshot::Sender<()>,
    reply: Option<oneshot::Sender<WriteReport>>,
    start: Instant,
}

impl Turn {
    /// Takes what the writer holds, if a commit is due and there is room for it.
    pub(super) fn take_if_due(
        state: &watch::Sender<State>,
        max_age: Duration,
        load_time: Option<DateTime<Utc>>,
    ) -> Option<(Self, Held)> {
        let mut taken = None;
        state.send_if_modified(|state| {
            let is_old = state.held.since.is_some() && state.held.age() >= max_age;
            if !state.has_room() || !(is_old || state.is_urgent()) {
                return false;
            }
            let (ended, signal) = oneshot::channel();
            let turn = Self {
                stamp: Stamp::new(load_time),
                previous: state.last_load.replace(signal),
                ended,
                reply: state.reply.take(),
                start: Instant::now(),
            };
            state.bytes_in_loads += state.held.bytes;
            taken = Some((turn, take(&mut state.held)));
            true
        });
        taken
    }

    pub(super) fn previous_has_succeeded(&mut self) -> bool {
        self.previous.take_if(|previous| previous.try_recv() == Ok(Some(())));
        self.previous.is_none()
    }

    /// Returns whether that has succeeded.
    pub(super) async fn wait_for_previous(&mut self) -> bool {
        if let Some(previous) = &mut self.previous
            && previous.await.is_ok()
        {
            self.previous = None;
        }
        self.previous.is_none()
    }

    /// Tells of a load that is published, and lets the next one commit.
    pub(super) fn end(
        self,
        (report, bookmarks): (WriteReport, BTreeMap<String, String>),
        state: &watch::Sender<State>,
        listener: Option<&Listener>,
    ) {
        if !report.dry_run {
            // No task waits for these fields, so none is notified.
            state.send_if_modified(|state| {
                state.bookmarks.extend(bookmarks.clone());
                state.committed += report.records_written;
                false
            });
        }
        let commit = Commit { report, bookmarks, elapsed: self.start.elapsed() };
        if commit.report.records_read > 0 || !commit.bookmarks.is_empty() {
            listener.iter().for_each(|listener| listener(&commit));
        }
        _ = self.ended.send(());
        _ = self.reply.map(|reply| reply.send(commit.report).is_ok());
    }
}
