//! The task that commits a writer's records, one load after another.

use std::collections::BTreeMap;
use std::time::Duration;

use lakeql_read::Source;
use lakeql_table::Outdated;
use tokio::sync::{oneshot, watch};
use tokio::time::{Instant, sleep, timeout};

use super::held::Held;
use super::options::{Commit, WriterOptions};
use crate::config::WriteConfig;
use crate::control::Run;
use crate::error::{Effect, InvalidSetting, PipelineError};
use crate::guards::Tally;
use crate::remedy::Setting;
use crate::report::WriteReport;
use crate::table::Table;
use crate::transaction::{Operation, Proposal, Transaction};
use crate::write::Load;

/// The pauses before a commit is tried again. The records of a pipe cannot be had a second time.
const PAUSES: [Duration; 3] =
    [Duration::from_millis(200), Duration::from_secs(2), Duration::from_secs(10)];
/// A state that is older than this is read again, in case the table was removed or made anew.
const FRESH: Duration = Duration::from_secs(10);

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
    /// The table's state after the last commit.
    transaction: Option<Transaction>,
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
        let memory = config.files.memory;
        let state = watch::Sender::new(State {
            held: Held::default(),
            max_bytes: options.max_bytes.unwrap_or(memory / 8),
            reply: None,
            bookmarks: transaction.head.bookmarks.clone(),
            committed: 0,
        });
        // The records that are held come out of the budget.
        config.files.memory = (memory - memory / 4).max(16 << 20);
        let (table, transaction, tally) = (table.clone(), Some(transaction), Tally::default());
        Ok((Self { table, config, options, state: state.clone(), transaction, tally }, state))
    }

    /// Commits until that fails.
    pub(super) async fn run(mut self) -> PipelineError {
        loop {
            self.due().await;
            let (mut held, mut reply) = (Held::default(), None);
            self.state.send_modify(|state| {
                (held, reply) = (std::mem::take(&mut state.held), state.reply.take());
            });
            match self.commit(held).await {
                Ok(report) => _ = reply.map(|reply| reply.send(report).is_ok()),
                Err(error) => return error,
            }
        }
    }

    async fn due(&self) {
        let mut state = self.state.subscribe();
        let is_urgent = |state: &State| state.reply.is_some() || state.is_full();
        _ = state.wait_for(|state| state.held.since.is_some() || is_urgent(state)).await;
        let age = state.borrow().held.since.map(|since| since.elapsed()).unwrap_or_default();
        _ = timeout(self.options.max_age.saturating_sub(age), state.wait_for(is_urgent)).await;
    }

    async fn commit(&mut self, mut held: Held) -> Result<WriteReport, PipelineError> {
        if held.since.is_none() {
            return Ok(WriteReport::default());
        }
        let (start, sources, mut pauses) =
            (Instant::now(), held.take_sources()?, PAUSES.into_iter());
        self.config.bookmarks = held.bookmarks;
        let mut saved_rejects = None;
        let report = loop {
            let was_kept = self.transaction.is_some();
            match self.load(sources.clone(), &mut saved_rejects).await {
                Ok(report) => break report,
                Err(error) if error.effect() == Effect::Committed => return Err(error),
                // Another writer may have changed the table so that the records now fit.
                Err(_) if was_kept => {}
                Err(error) => {
                    sleep(pauses.next().filter(|_| error.is_transient()).ok_or(error)?).await;
                }
            }
        };

        self.tally.read += report.records_read;
        self.tally.rejected += report.records_rejected;
        if report.records_written > 0 && !report.dry_run {
            // The stream has shown itself to belong to this table, whatever kinds of record follow.
            self.config.allow_new_schema = true;
            self.config.forget.clear();
        }
        let bookmarks = std::mem::take(&mut self.config.bookmarks);
        if !report.dry_run {
            self.state.send_modify(|state| {
                state.bookmarks.extend(bookmarks.clone());
                state.committed += report.records_written;
            });
        }
        let commit = Commit { report, bookmarks, elapsed: start.elapsed() };
        if commit.report.records_read > 0 || !commit.bookmarks.is_empty() {
            self.options.listener.iter().for_each(|listener| listener(&commit));
        }
        Ok(commit.report)
    }

    /// Keeps the table's state for the next load only if this one succeeds.
    async fn load(
        &mut self,
        sources: Vec<Source>,
        saved_rejects: &mut Option<(u64, u64)>,
    ) -> Result<WriteReport, PipelineError> {
        let found =
            |name: &String| (name.clone(), self.state.borrow().bookmarks.get(name).cloned());
        let mut part = Part {
            follows: self.config.bookmarks.keys().map(found).collect(),
            load: Load::part_of_stream(sources, self.config.clone(), self.tally),
        };
        part.load.saved_rejects = *saved_rejects;
        let is_fresh =
            |kept: &Transaction| kept.head.read_at.elapsed().is_ok_and(|age| age < FRESH);
        let kept = self.transaction.take().filter(is_fresh);
        let load = |table: Table, run: Run| async move {
            let outcome = async {
                let mut transaction = match kept {
                    Some(kept) => Transaction { run, ..kept },
                    None => {
                        let settings = Load::commit_settings(&part.load.config, &table)?;
                        Transaction::open(table, settings, run).await?
                    }
                };
                let report = Box::pin(transaction.execute(&mut part)).await?;
                transaction.format =
                    transaction.format.or(transaction.log.format(&transaction.head));
                Ok((transaction, report))
            };
            let outcome: Result<_, PipelineError> = outcome.await;
            Ok((outcome, part.load.saved_rejects))
        };
        let outcome;
        (outcome, *saved_rejects) =
            Run::detached(&self.table, self.config.control.clone(), load).await?;
        let (transaction, report) = outcome?;
        self.transaction = Some(transaction);
        Ok(report)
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

/// A load that is committed only while its bookmarks are where the writer last saw them.
struct Part {
    load: Load,
    follows: BTreeMap<String, Option<String>>,
}

impl Operation for Part {
    async fn prepare(&mut self, transaction: &Transaction) -> Result<Proposal, PipelineError> {
        let mut proposal = self.load.prepare(transaction).await?;
        proposal
            .change
            .iter_mut()
            .for_each(|change| change.marks.follows.clone_from(&self.follows));
        Ok(proposal)
    }

    async fn is_unaffected_by_new_files(
        &mut self,
        transaction: &Transaction,
    ) -> Result<bool, PipelineError> {
        Box::pin(self.load.is_unaffected_by_new_files(transaction)).await
    }

    fn outdated(&mut self, why: Outdated, count: usize) -> Result<(), PipelineError> {
        match why {
            Outdated::BookmarkMoved(_) => Err(why.into()),
            _ => self.load.outdated(why, count),
        }
    }
}
