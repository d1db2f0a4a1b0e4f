//! Starts a writer's loads when they are due.

use std::future::ready;
use std::sync::Arc;

use futures::{StreamExt, stream};
use tokio::sync::watch;
use tokio::time::timeout;

use super::basis::Basis;
use super::held::Held;
use super::load::WriterLoad;
use super::options::WriterOptions;
use super::state::State;
use super::turn::Turn;
use crate::config::WriteConfig;
use crate::control::Run;
use crate::error::{InvalidSetting, PipelineError, internal};
use crate::remedy::Setting;
use crate::table::Table;
use crate::transaction::Transaction;
use crate::write::Load;

/// One load commits and publishes, while the next is staged.
const LOADS_AT_ONCE: usize = 2;

pub(super) struct Committer {
    table: Table,
    config: WriteConfig,
    options: WriterOptions,
    run: Run,
    pub(super) state: watch::Sender<State>,
}

impl Committer {
    pub(super) async fn open(
        table: &Table,
        mut config: WriteConfig,
        options: WriterOptions,
        run: Run,
    ) -> Result<Self, PipelineError> {
        check_settings(&config)?;
        let settings = Load::commit_settings(&config, table)?;
        let transaction = run
            .clone()
            .spawn(table, |table, run| async move {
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
        let state = State::new(Basis::new(transaction), options.max_bytes.unwrap_or(memory / 8));
        // The records that are held come out of the budget.
        config.files.memory = (memory - memory / 4).max(16 << 20);
        Ok(Self { table: table.clone(), config, options, run, state: watch::Sender::new(state) })
    }

    /// Commits until that fails. The load after a failed one is stopped, and removes its files.
    pub(super) async fn run(self) -> PipelineError {
        let committer = &Arc::new(self);
        let (turns, starting) = stream::abortable(stream::repeat(()).then(|()| committer.due()));
        let lanes = turns.map(|turn| committer.clone().lane(turn)).buffer_unordered(LOADS_AT_ONCE);
        let errors = lanes.filter_map(|ended| ready(ended.err())).boxed();
        let stop = |_: &PipelineError| {
            starting.abort();
            committer.run.cancel();
        };
        let errors: Vec<_> = errors.inspect(stop).collect().await;
        errors.into_iter().next().unwrap_or_else(|| internal("a writer ended without an error"))
    }

    async fn due(&self) -> (Turn, Held) {
        let (mut state, max_age) = (self.state.subscribe(), self.options.max_age);
        loop {
            let has_work = |state: &State| state.held.since.is_some() || state.is_urgent();
            _ = state.wait_for(|state| has_work(state) && state.has_room()).await;
            let age = state.borrow().held.age();
            _ = timeout(max_age.saturating_sub(age), state.wait_for(State::is_urgent)).await;
            if let Some(turn) = self.take_if_due() {
                return turn;
            }
        }
    }

    fn take_if_due(&self) -> Option<(Turn, Held)> {
        Turn::take_if_due(&self.state, self.options.max_age, self.config.load_time)
    }

    /// Runs loads one after another, until none is due.
    async fn lane(self: Arc<Self>, first: (Turn, Held)) -> Result<(), PipelineError> {
        self.run.clone().spawn(&self.table, |_, _| self.clone().load_while_due(first)).await
    }

    /// Going straight on to the next load spares a busy writer two hand-overs between threads.
    async fn load_while_due(self: Arc<Self>, first: (Turn, Held)) -> Result<(), PipelineError> {
        let mut next = Some(first);
        while let Some((mut turn, held)) = next {
            let load = WriterLoad::run(held, &mut turn, &self.config, &self.state, &self.run);
            let Some(outcome) = Box::pin(load).await? else { break };
            turn.end(outcome, &self.state, self.options.listener.as_ref());
            next = self.take_if_due();
        }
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
