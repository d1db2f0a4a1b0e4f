//! The files that one operation has staged, and not yet committed.

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::StreamExt;
use futures::future::select;
use lakeql_storage::Content;
use lakeql_table::Log;
use tokio::sync::watch;
use tokio::task::JoinSet;
use uuid::Uuid;

use crate::error::PipelineError;
use crate::pass::upload::Slot;
use crate::sync::lock;

/// How often a writer shows a recovery that it is alive.
const HEARTBEAT: Duration = Duration::from_secs(30);

pub(crate) struct Workspace {
    /// A dry run has none, and stores nothing.
    log: Option<Arc<dyn Log>>,
    /// Where the files of each attempt are, by their indexes.
    attempts: Mutex<BTreeMap<Uuid, BTreeMap<usize, String>>>,
    pulse: Arc<Pulse>,
}

/// Ticks twice in each [`HEARTBEAT`]. Its timer is a task, since one polled from another thread would
/// panic if the runtime shut down meanwhile.
struct Pulse {
    ticks: watch::Receiver<()>,
    _timer: JoinSet<()>,
}

impl Pulse {
    fn start() -> Self {
        let ((ticker, ticks), mut timer) = (watch::channel(()), JoinSet::new());
        timer.spawn(async move {
            loop {
                tokio::time::sleep(HEARTBEAT / 2).await;
                ticker.send_replace(());
            }
        });
        Self { ticks, _timer: timer }
    }
}

impl Workspace {
    pub(crate) fn new(log: Option<Arc<dyn Log>>) -> Self {
        Self { log, attempts: Mutex::default(), pulse: Arc::new(Pulse::start()) }
    }

    /// An empty one, for another operation on the same log.
    pub(crate) fn sibling(&self) -> Self {
        Self { log: self.log.clone(), attempts: Mutex::default(), pulse: self.pulse.clone() }
    }

    pub(crate) async fn stage(
        &self,
        attempt: Uuid,
        slot: Slot,
        content: Content,
    ) -> Result<(), PipelineError> {
        let Some(log) = &self.log else {
            content.into_pieces().for_each(|_| async {}).await;
            return Ok(());
        };
        // A write that fails may still leave a file.
        lock(&self.attempts).entry(attempt).or_default();
        let staged = log.stage(attempt, slot.index, slot.path.as_deref(), content).await?;
        lock(&self.attempts).entry(attempt).or_default().insert(slot.index, staged);
        Ok(())
    }

    /// Where an attempt's files are, by their indexes.
    pub(crate) fn files_of(&self, attempt: Uuid) -> BTreeMap<usize, String> {
        lock(&self.attempts).get(&attempt).cloned().unwrap_or_default()
    }

    /// Removes the files of an attempt.
    pub(crate) async fn discard(&self, attempt: Uuid) {
        let is_own = lock(&self.attempts).remove(&attempt).is_some();
        if let Some(log) = self.log.as_ref().filter(|_| is_own) {
            log.discard(&[attempt]).await;
        }
    }

    pub(crate) async fn discard_all(&self) {
        for attempt in self.attempts() {
            self.discard(attempt).await;
        }
    }

    /// Leaves the files to the entry or the ticket that now refers to them.
    pub(crate) fn hand_over(&self) {
        lock(&self.attempts).clear();
    }

    fn attempts(&self) -> Vec<Uuid> {
        lock(&self.attempts).keys().copied().collect()
    }

    /// Awaits `work`, and meanwhile shows a recovery that the attempts are not abandoned.
    pub(crate) async fn keeping_alive<T>(&self, work: impl Future<Output = T>) -> T {
        select(pin!(work), pin!(self.beat())).await.factor_first().0
    }

    /// Never ends.
    async fn beat<T>(&self) -> T {
        let mut ticks = self.pulse.ticks.clone();
        ticks.mark_unchanged();
        // The first tick may come at once, so it takes two to spare a quick load the request.
        while let Some(log) = &self.log
            && ticks.changed().await.is_ok()
            && ticks.changed().await.is_ok()
        {
            for attempt in self.attempts() {
                log.staging().touch(attempt).await;
            }
        }
        std::future::pending().await
    }
}
