//! Watching and stopping work in progress.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use futures::future::{Either, FutureExt, select};
use tokio::runtime::Handle;
use tokio::sync::watch;

use crate::error::{PipelineError, internal};
use crate::table::Table;
use crate::threads;

/// A handle on a load or a compaction. Its clones share their state.
#[derive(Clone, Default)]
pub struct Control(Arc<Shared>);

#[derive(Default)]
struct Shared {
    is_cancelled: watch::Sender<bool>,
    may_have_committed: AtomicBool,
    records: AtomicU64,
    bytes_read: AtomicU64,
    bytes_total: AtomicU64,
    files: AtomicU64,
}

/// How far the current pass over the input has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The records read.
    pub records: u64,
    /// The bytes read, as stored.
    pub bytes_read: u64,
    /// The size of the input, if it is known.
    pub bytes_total: Option<u64>,
    /// The files encoded.
    pub files: u64,
}

impl Control {
    /// Stops the work and leaves nothing visible. Work that has already committed is finished.
    pub fn cancel(&self) {
        self.0.is_cancelled.send_replace(true);
    }

    /// Whether the work has begun to commit. If it has not after [`cancel`](Self::cancel), it never will.
    pub fn may_have_committed(&self) -> bool {
        self.0.may_have_committed.load(SeqCst)
    }

    /// The figures so far.
    pub fn progress(&self) -> Progress {
        Progress {
            records: self.0.records.load(Relaxed),
            bytes_read: self.0.bytes_read.load(Relaxed),
            bytes_total: Some(self.0.bytes_total.load(Relaxed)).filter(|&total| total > 0),
            files: self.0.files.load(Relaxed),
        }
    }

    pub(crate) fn start_pass(&self, bytes_total: Option<u64>) {
        self.0.bytes_total.store(bytes_total.unwrap_or(0), Relaxed);
        self.0.files.store(0, Relaxed);
    }

    pub(crate) fn set_read(&self, records: u64, bytes: u64) {
        self.0.records.store(records, Relaxed);
        self.0.bytes_read.store(bytes, Relaxed);
    }

    pub(crate) fn add_file(&self) {
        self.0.files.fetch_add(1, Relaxed);
    }
}

impl fmt::Debug for Control {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.progress().fmt(f)
    }
}

/// What one operation obeys: the caller's [`Control`], and the dropping of its own future.
#[derive(Clone)]
pub(crate) struct Run {
    pub(crate) control: Control,
    dropped: Control,
}

/// Cancels the [`Run`] that it was made with.
pub(crate) struct CancelOnDrop(Control);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl Run {
    pub(crate) fn new(control: Control) -> (Self, CancelOnDrop) {
        let guard = CancelOnDrop(Control::default());
        (Self { control, dropped: guard.0.clone() }, guard)
    }

    /// Runs `operation` apart from the caller. If the returned future is dropped, the operation
    /// still removes its staging, or finishes publishing what it has committed.
    pub(crate) async fn detached<T, F>(
        table: &Table,
        control: Control,
        operation: impl FnOnce(Table, Run) -> F,
    ) -> Result<T, PipelineError>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, PipelineError>> + Send + 'static,
    {
        let (run, _guard) = Self::new(control);
        run.spawn(table, operation).await
    }

    /// Starts `operation`, which only this run's cancellation stops, and awaits it.
    ///
    /// On a disk it gets a thread, which saves a hand-over for each of its many quick calls.
    pub(crate) async fn spawn<T, F>(
        self,
        table: &Table,
        operation: impl FnOnce(Table, Run) -> F,
    ) -> Result<T, PipelineError>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, PipelineError>> + Send + 'static,
    {
        let task = match table.storage.disk() {
            Some(disk) => {
                let storage = Arc::new(disk.blocking());
                let operation = Box::pin(operation(Table { storage, ..table.clone() }, self));
                let runtime = Handle::current();
                threads::spawn(move || runtime.block_on(operation))?
            }
            None => tokio::spawn(Box::pin(operation(table.clone(), self))),
        };
        match task.await {
            Ok(result) => result,
            Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
            Err(_) => Err(PipelineError::Cancelled),
        }
    }

    /// Cancels this run and its clones, but not the caller's other work.
    pub(crate) fn cancel(&self) {
        self.dropped.cancel();
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        [&self.control, &self.dropped].iter().any(|control| *control.0.is_cancelled.borrow())
    }

    /// Says that a commit is about to be tried, and returns whether it may be.
    pub(crate) fn begin_commit(&self) -> bool {
        self.control.0.may_have_committed.store(true, SeqCst);
        !self.is_cancelled()
    }

    pub(crate) fn check(&self) -> Result<(), PipelineError> {
        if self.is_cancelled() { Err(PipelineError::Cancelled) } else { Ok(()) }
    }

    pub(crate) fn cancelled(&self) -> impl Future<Output = ()> + Send + use<> {
        let cancelled = |control: &Control| {
            let (control, mut flag) = (control.clone(), control.0.is_cancelled.subscribe());
            Box::pin(async move {
                // The wait would also end if the sender were dropped.
                let _sender = control;
                _ = flag.wait_for(|&is_set| is_set).await;
            })
        };
        select(cancelled(&self.control), cancelled(&self.dropped)).map(drop)
    }

    /// Drops `work` as soon as the run is cancelled.
    pub(crate) async fn unless_cancelled<T>(
        &self,
        work: impl Future<Output = Result<T, PipelineError>>,
    ) -> Result<T, PipelineError> {
        match select(Box::pin(self.cancelled()), Box::pin(work)).await {
            Either::Left(_) => Err(PipelineError::Cancelled),
            Either::Right((result, _)) => result,
        }
    }

    /// The timer is a task, since one polled from another thread panics if its runtime has ended.
    pub(crate) async fn pause(&self, time: Duration) -> Result<(), PipelineError> {
        let timer = tokio::spawn(async move { tokio::time::sleep(time).await });
        self.unless_cancelled(async { timer.await.map_err(|_| PipelineError::Cancelled) }).await
    }

    /// Runs blocking work off the runtime, and leaves it behind if the run is cancelled.
    pub(crate) async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, PipelineError> + Send + 'static,
    ) -> Result<T, PipelineError> {
        let work = threads::spawn(work)?;
        self.unless_cancelled(async { work.await.map_err(internal)? }).await
    }
}
