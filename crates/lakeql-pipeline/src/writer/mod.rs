//! A writer that stays open, and commits what it is given by size or by age.

mod basis;
mod committer;
mod held;
mod load;
mod options;
mod state;
mod stream;
mod turn;

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::fmt;
use std::pin::pin;

use futures::channel::oneshot;
use futures::future::{Either, select};
use tokio::sync::watch;
use tokio::task::JoinHandle;

use self::committer::Committer;
use self::held::Held;
pub use self::options::{Commit, WriterOptions};
use self::state::State;
use crate::config::WriteConfig;
use crate::control::{CancelOnDrop, Run};
use crate::error::{PipelineError, internal};
use crate::input::Input;
use crate::report::WriteReport;
use crate::table::Table;

/// Takes records as they come, and commits them in the background by size or by age.
///
/// Each commit is a load of its own, and stores the [bookmarks](Input::with_bookmark) of the
/// records in it. After a crash or an error, open a new writer and resume from
/// [`bookmark`](Self::bookmark): no record is then lost or doubled. If another writer moves the
/// same bookmark meanwhile, the commit fails instead of loading the records again.
///
/// Dropping a writer discards what it has not begun to commit. [`close`](Self::close) commits that.
///
/// ```
/// use std::sync::Arc;
///
/// use lakeql_pipeline::storage::ObjectStorage;
/// use lakeql_pipeline::{Input, LoadStrategy, Table, WriteConfig, Writer, WriterOptions};
///
/// #[derive(serde::Serialize, serde::Deserialize)]
/// struct Click {
///     offset: u64,
///     page: Option<String>,
/// }
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let table = Table::new(Arc::new(ObjectStorage::memory()));
/// let config = WriteConfig::new(LoadStrategy::Append);
/// let mut writer = Writer::open(&table, config, WriterOptions::default()).await?;
///
/// let next: u64 = writer.bookmark("clicks").map_or(Ok(0), |offset| offset.parse())?;
/// for offset in next..100 {
///     let click = Click { offset, page: None };
///     writer.push(Input::typed([click]).with_bookmark("clicks", offset + 1)).await?;
/// }
/// writer.close().await?;
/// assert_eq!(table.describe().await?.bookmarks["clicks"], "100");
/// # Ok(())
/// # }
/// ```
pub struct Writer {
    state: watch::Sender<State>,
    /// It ends only with an error. `None` once that has been returned.
    committer: Option<JoinHandle<PipelineError>>,
    table: Table,
    config: WriteConfig,
    _loads: CancelOnDrop,
}

impl Writer {
    /// Reads the table's state. The table need not exist.
    ///
    /// `config` applies to every commit. It cannot have a strategy that replaces data, a load id or
    /// bookmarks. The writer needs a Tokio runtime with timers, of either flavour.
    pub async fn open(
        table: &Table,
        config: WriteConfig,
        options: WriterOptions,
    ) -> Result<Self, PipelineError> {
        let (run, loads) = Run::new(config.control.clone());
        let committer = Committer::open(table, config.clone(), options, run).await?;
        Ok(Self {
            state: committer.state.clone(),
            committer: Some(tokio::spawn(committer.run())),
            table: table.clone(),
            config,
            _loads: loads,
        })
    }

    /// A bookmark's value as of this writer's last commit, or as the writer found it.
    pub fn bookmark(&self, name: &str) -> Option<String> {
        self.state.borrow().bookmarks.get(name).cloned()
    }

    /// All the bookmarks, as for [`bookmark`](Self::bookmark).
    pub fn bookmarks(&self) -> BTreeMap<String, String> {
        self.state.borrow().bookmarks.clone()
    }

    /// Holds records or batches for the next commit, all of them or none.
    ///
    /// It waits while the writer is full and still busy with the commit before. If the future is
    /// dropped, nothing was taken. An input that is refused leaves the writer as it was. The error
    /// of a commit comes from the next call, and ends the writer.
    ///
    /// Only the commit compares records with the table and its settings. A record that does not fit
    /// fails it, along with all that is held, unless [`WriteConfig::rejects`] names a file for such
    /// records. The bookmark then still lies before them.
    pub async fn push(&mut self, input: Input) -> Result<(), PipelineError> {
        self.room().await?;
        let (records, bookmarks) = input.into_memory()?;
        self.hold(|held| held.add(records, bookmarks))
    }

    /// Commits what is held, now. The report is of that commit alone, and empty if nothing was held.
    pub async fn commit(&mut self) -> Result<WriteReport, PipelineError> {
        let (reply, report) = oneshot::channel();
        self.state.send_modify(|state| state.reply = Some(reply));
        match self.unless_failed(report).await? {
            Ok(report) => Ok(report),
            Err(_) => Err(self.failed().await),
        }
    }

    /// Waits until a commit fails, for a service that is idle and must still learn of it.
    pub async fn failed(&mut self) -> PipelineError {
        let Err(error) = self.unless_failed(std::future::pending::<Infallible>()).await;
        error
    }

    /// Commits what is held, and ends the writer.
    pub async fn close(mut self) -> Result<WriteReport, PipelineError> {
        self.commit().await
    }

    async fn room(&mut self) -> Result<(), PipelineError> {
        let mut state = self.state.subscribe();
        self.unless_failed(async { _ = state.wait_for(|state| !state.is_full()).await }).await
    }

    /// Wakes the committer only for what it waits for: the first record, and the last that fits.
    fn hold(
        &self,
        add: impl FnOnce(&mut Held) -> Result<(), PipelineError>,
    ) -> Result<(), PipelineError> {
        let mut outcome = Ok(());
        self.state.send_if_modified(|state| {
            let is_first = state.held.since.is_none();
            outcome = add(&mut state.held);
            is_first || state.is_full()
        });
        outcome
    }

    /// Awaits `work`, or the error of a commit.
    async fn unless_failed<T>(
        &mut self,
        work: impl Future<Output = T>,
    ) -> Result<T, PipelineError> {
        let committer = self.committer.as_mut().ok_or(PipelineError::WriterEnded)?;
        let error = match select(committer, pin!(work)).await {
            Either::Left((error, _)) => error,
            Either::Right((done, _)) => return Ok(done),
        };
        self.committer = None;
        Err(error.unwrap_or_else(|panic| PipelineError::OutcomeUnknown(internal(panic).into())))
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.committer.iter().for_each(JoinHandle::abort);
    }
}

impl fmt::Debug for Writer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Writer").field("bookmarks", &self.bookmarks()).finish_non_exhaustive()
    }
}
