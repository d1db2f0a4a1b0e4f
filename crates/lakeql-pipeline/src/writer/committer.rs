//! The task that commits a writer's records, one load after another.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::FutureExt;
use futures::future::try_join;
use lakeql_read::Source;
use tokio::sync::{oneshot, watch};
use tokio::time::{Instant, sleep, timeout};

use super::held::Held;
use super::options::{Commit, Listener, WriterOptions};
use super::part::{Decided, Part, Publishing};
use crate::config::WriteConfig;
use crate::control::Run;
use crate::error::{Effect, InvalidSetting, PipelineError};
use crate::guards::Tally;
use crate::predecessor::Predecessor;
use crate::remedy::Setting;
use crate::report::WriteReport;
use crate::table::Table;
use crate::transaction::Transaction;
use crate::write::Load;

/// The pauses before a commit is tried again. The records of a pipe cannot be had a second time.
const PAUSES: [Duration; 3] =
    [Duration::from_millis(200), Duration::from_secs(2), Duration::from_secs(10)];

/// What a writer shares with its committer.
pub(super) struct State {
    pub(super) held: Held,
    max_bytes: u64,
    /// Set by a caller who wants a commit now.
    pub(super) reply: Option<oneshot::Sender<WriteReport>>,
    /// As the writer found them, with its own commits. Other writers' later ones do not show.
    pub(super) bookmarks: BTreeMap<String, String>,
    /// The records that it has committed.
    pub(super) committed: u64,
}

impl State {
    pub(super) fn is_full(&self) -> bool {
        self.held.bytes as u64 >= self.max_bytes.max(1)
    }
}

pub(super) struct Committer {
    table: Table,
    config: WriteConfig,
    options: WriterOptions,
    state: watch::Sender<State>,
    /// The table's state after the last commit, unless a try has failed since.
    transaction: Option<Transaction>,
    /// The bookmarks that the next commit must find. They are ahead of [`State`]'s while a commit is
    /// being published.
    bookmarks: BTreeMap<String, String>,
    tally: Tally,
}

impl Committer {
    pub(super) async fn open(
        table: &Table,
        mut config: WriteConfig,
        options: WriterOptions,
    ) -> Result<(Self, watch::Sender<State>), PipelineError> {
        check_settings(&config)?;
        let settings = Load::commit_settings(&config, table)?;
        let transaction = Run::detached(table, config.control.clone(), |table, run| async move {
            let transaction = Transaction::open(table, settings, run).await?;
            if let Some(catalog) = &transaction.settings.catalog {
                transaction
                    .run
                    .unless_cancelled(catalog.check_reachable(transaction.format))
                    .await?;
            }
            Ok(transaction)
        })
        .await?;
        let (memory, bookmarks) = (config.files.memory, transaction.head.bookmarks.clone());
        let state = watch::Sender::new(State {
            held: Held::default(),
            max_bytes: options.max_bytes.unwrap_or(memory / 8),
            reply: None,
            bookmarks: bookmarks.clone(),
            committed: 0,
        });
        // The records that are held come out of the budget.
        config.files.memory = (memory - memory / 4).max(16 << 20);
        let (table, transaction, tally) = (table.clone(), Some(transaction), Tally::default());
        Ok((
            Self { table, config, options, state: state.clone(), transaction, bookmarks, tally },
            state,
        ))
    }

    /// Commits until that fails. Each load is staged while the one before it is published.
    pub(super) async fn run(mut self) -> PipelineError {
        let (state, listener) = (self.state.clone(), self.options.listener.clone());
        let mut previous: Option<UnreportedCommit> = None;
        loop {
            let (finished, predecessor) = Predecessor::unfinished();
            let finishing = async {
                if let Some(previous) = previous.take() {
                    previous.finish(&state, listener.as_ref()).await?;
                }
                _ = finished.send(());
                Ok(())
            };
            // An error of the next load waits for the previous one, which has committed.
            previous = match try_join(finishing, self.next(predecessor).map(Ok)).await {
                Ok(((), Ok(next))) => Some(next),
                Ok(((), Err(error))) | Err(error) => return error,
            };
        }
    }

    async fn due(&self) {
        let mut state = self.state.subscribe();
        let is_urgent = |state: &State| state.reply.is_some() || state.is_full();
        _ = state.wait_for(|state| state.held.since.is_some() || is_urgent(state)).await;
        let age = state.borrow().held.since.map(|since| since.elapsed()).unwrap_or_default();
        _ = timeout(self.options.max_age.saturating_sub(age), state.wait_for(is_urgent)).await;
    }

    /// Waits until a commit is due, and makes it.
    async fn next(&mut self, predecessor: Predecessor) -> Result<UnreportedCommit, PipelineError> {
        self.due().await;
        let (mut held, mut reply, start) = (Held::default(), None, Instant::now());
        self.state.send_modify(|state| {
            (held, reply) = (std::mem::take(&mut state.held), state.reply.take());
        });
        self.config.bookmarks = std::mem::take(&mut held.bookmarks);
        let publishing = match held.since {
            Some(_) => self.commit(held.take_sources()?, predecessor).await?,
            None => std::future::ready(Ok(WriteReport::default())).boxed(),
        };
        Ok(UnreportedCommit {
            publishing,
            bookmarks: std::mem::take(&mut self.config.bookmarks),
            reply,
            start,
        })
    }

    async fn commit(
        &mut self,
        sources: Vec<Source>,
        predecessor: Predecessor,
    ) -> Result<Publishing, PipelineError> {
        let (mut pauses, mut saved_rejects) = (PAUSES.into_iter(), None);
        let (Decided { transaction, counts, has_committed }, publishing) = loop {
            let found = |name: &String| (name.clone(), self.bookmarks.get(name).cloned());
            let part = Part {
                load: Load::part_of_stream(sources.clone(), self.config.clone(), self.tally),
                follows: self.config.bookmarks.keys().map(found).collect(),
                predecessor: predecessor.clone(),
            };
            let was_kept = self.transaction.is_some();
            match part.commit(self.table.clone(), self.transaction.take(), &mut saved_rejects).await
            {
                Ok(decided) => break decided,
                Err(error) if error.effect() == Effect::Committed => return Err(error),
                // Another writer may have changed the table so that the records now fit.
                Err(_) if was_kept => {}
                Err(error) => {
                    sleep(pauses.next().filter(|_| error.is_transient()).ok_or(error)?).await;
                }
            }
        };

        self.transaction = Some(transaction);
        self.tally.read += counts.records_read;
        self.tally.rejected += counts.records_rejected;
        if !self.config.dry_run {
            // A Delta table cannot store a bookmark before it has a record.
            if !has_committed {
                self.config.bookmarks.clear();
            }
            self.bookmarks.extend(self.config.bookmarks.clone());
            if counts.records_written > 0 {
                // The stream has shown itself to belong to this table, whatever kinds of record follow.
                self.config.allow_new_schema = true;
                self.config.forget.clear();
            }
        }
        Ok(publishing)
    }
}

/// A commit that no one has been told of, since readers may not see it yet.
struct UnreportedCommit {
    publishing: Publishing,
    bookmarks: BTreeMap<String, String>,
    reply: Option<oneshot::Sender<WriteReport>>,
    start: Instant,
}

impl UnreportedCommit {
    async fn finish(
        self,
        state: &watch::Sender<State>,
        listener: Option<&Listener>,
    ) -> Result<(), PipelineError> {
        let report = self.publishing.await?;
        if !report.dry_run {
            state.send_modify(|state| {
                state.bookmarks.extend(self.bookmarks.clone());
                state.committed += report.records_written;
            });
        }
        let commit = Commit { report, bookmarks: self.bookmarks, elapsed: self.start.elapsed() };
        if commit.report.records_read > 0 || !commit.bookmarks.is_empty() {
            listener.iter().for_each(|listener| listener(&commit));
        }
        _ = self.reply.map(|reply| reply.send(commit.report).is_ok());
        Ok(())
    }
}

fn check_settings(config: &WriteConfig) -> Result<(), InvalidSetting> {
    let (setting, what) = match config {
        _ if config.strategy.action().is_replacement() => {
            (Setting::Strategy, "strategy that replaces data")
        }
        WriteConfig { new_files: true, .. } => (Setting::NewFiles, "record of input files"),
        WriteConfig { load_id: Some(_), .. } => (Setting::LoadId, "load id"),
        _ if !config.bookmarks.is_empty() => {
            (Setting::Bookmarks, "bookmark apart from its records")
        }
        _ => return Ok(()),
    };
    Err(InvalidSetting::NotForWriters { setting, what })
}
