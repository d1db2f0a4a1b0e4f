//! The way from a table's state to a commit, which every operation that writes takes.
//!
//! ```text
//! open ─ prepare ─ commit ─ publish ─ register
//!           ▲         │
//!           └ outdated┘
//! ```

mod decision;
mod settings;

use std::sync::Arc;

use futures::future::join;
use lakeql_table::{Backoff, Change, Head, Log, OpenTable, Outcome, Outdated, TableFormat};

pub(crate) use self::decision::Decision;
use self::decision::{Round, described};
pub(crate) use self::settings::CommitSettings;
use crate::catalog::Registrations;
use crate::control::Run;
use crate::error::{Effect, PipelineError};
use crate::report::WriteReport;
use crate::table::Table;
use crate::workspace::Workspace;

/// What an operation proposes to do to a table as it has found it.
pub(crate) struct Proposal {
    /// `None` if there is nothing to commit.
    pub(crate) change: Option<Change>,
    /// Its counts and notes. The files and the schema are filled in from the commit.
    pub(crate) report: WriteReport,
}

/// Something that changes a table: a load, a commit of tickets, a delete, a compaction.
pub(crate) trait Operation: Send {
    /// Stages files and describes the change. It is called again if another writer outdates that.
    fn prepare(
        &mut self,
        transaction: &Transaction,
    ) -> impl Future<Output = Result<Proposal, PipelineError>> + Send;

    /// Called when other writers have added files to a dataset of which the change needs all.
    /// With `true`, it is committed as it is.
    fn is_unaffected_by_new_files(
        &mut self,
        _transaction: &Transaction,
    ) -> impl Future<Output = Result<bool, PipelineError>> + Send {
        async { Ok(false) }
    }

    /// Called when the change is outdated for the `count`th time. An error gives up.
    fn outdated(&mut self, why: Outdated, count: usize) -> Result<(), PipelineError>;
}

/// One operation's hold on a table.
#[derive(Clone)]
pub(crate) struct Transaction {
    pub(crate) table: Table,
    pub(crate) log: Arc<dyn Log>,
    pub(crate) head: Head,
    /// The table's format or the wanted one, if either is known.
    pub(crate) format: Option<TableFormat>,
    pub(crate) workspace: Arc<Workspace>,
    pub(crate) settings: CommitSettings,
    pub(crate) run: Run,
}

impl Transaction {
    /// Reads the table's state, and finishes another writer's commit.
    pub(crate) async fn open(
        table: Table,
        settings: CommitSettings,
        run: Run,
    ) -> Result<Self, PipelineError> {
        let OpenTable { log, head, format } =
            match run.unless_cancelled(settings.open(&table, settings.access())).await {
                Ok(state) => state,
                Err(error) => return Err(settings.explain(&table, error).await),
            };
        let workspace = Arc::new(Workspace::new((!settings.dry_run).then(|| log.clone())));
        Ok(Self { table, log, head, format, workspace, settings, run })
    }

    /// Another operation's hold on the table, from the same state.
    pub(crate) fn at_same_head(&self, run: &Run) -> Self {
        Self { workspace: Arc::new(self.workspace.sibling()), run: run.clone(), ..self.clone() }
    }

    /// Another hold on the table, from its current state.
    pub(crate) async fn at_current_head(&self, run: &Run) -> Result<Self, PipelineError> {
        Self::open(self.table.clone(), self.settings.clone(), run.clone()).await
    }

    /// Moves on to the table's current state, with a new workspace.
    pub(crate) async fn reopen(&mut self) -> Result<(), PipelineError> {
        *self = self.at_current_head(&self.run).await?;
        Ok(())
    }

    /// Prepares and commits `operation`, as often as it takes, and then publishes and registers it.
    pub(crate) async fn execute(
        &mut self,
        operation: &mut impl Operation,
    ) -> Result<WriteReport, PipelineError> {
        let decision = self.decide(operation).await?;
        self.finish(decision).await
    }

    /// The part of [`execute`](Self::execute) up to the commit.
    pub(crate) async fn decide(
        &mut self,
        operation: &mut impl Operation,
    ) -> Result<Decision, PipelineError> {
        if let Some(catalog) =
            self.settings.catalog.as_ref().filter(|_| self.head.earlier_load.is_none())
        {
            self.run.unless_cancelled(catalog.check_reachable(self.format)).await?;
        }
        let table = self.table.clone();
        let (round, registrations) =
            join(self.until_committed(operation), Registrations::read(&table)).await;
        if let Ok(Round::Committed(entry, ..)) = &round {
            self.head = Head::after(Some(entry));
            self.format = self.format.or(self.log.format(&self.head));
        }
        Ok(Decision { round: round?, registrations })
    }

    /// Publishes and registers what has been committed.
    pub(crate) async fn finish(&self, decision: Decision) -> Result<WriteReport, PipelineError> {
        decision.carry_out(&self.table, &*self.log, &self.settings).await
    }

    async fn until_committed(
        &mut self,
        operation: &mut impl Operation,
    ) -> Result<Round, PipelineError> {
        let (mut backoff, mut count) = (Backoff::start(), 0);
        loop {
            let workspace = self.workspace.clone();
            // Without optimization, each future around a large one would copy it on the stack.
            let round = workspace.keeping_alive(Box::pin(self.round(operation))).await;
            match &round {
                Ok(Round::Committed(..)) => workspace.hand_over(),
                Err(error) if error.effect() == Effect::Committed => workspace.hand_over(),
                _ => workspace.discard_all().await,
            }
            count += 1;
            match round {
                Err(PipelineError::Conflict(why)) => operation.outdated(why, count)?,
                Err(error) => return Err(self.settings.explain(&self.table, error).await),
                round => return round,
            }
            // The first time is bad luck. After that, rivals are in step and must be spread out.
            if count > 1 {
                backoff.wait().await;
            }
            self.reopen().await?;
        }
    }

    async fn round(&mut self, operation: &mut impl Operation) -> Result<Round, PipelineError> {
        if let Some(receipt) = self.head.earlier_load.clone() {
            return Ok(Round::AlreadyLoaded(receipt));
        }
        let Proposal { change, report } = match Box::pin(operation.prepare(self)).await {
            // A rival with the same id may have used up the tickets, or replaced what is being read.
            Err(error) if self.settings.load_id.is_some() && error.kind() == "refused" => {
                let receipt = self
                    .settings
                    .open(&self.table, self.settings.access())
                    .await?
                    .head
                    .earlier_load;
                return receipt.map(Round::AlreadyLoaded).ok_or(error);
            }
            proposal => proposal?,
        };
        let Some(mut change) = change else { return Ok(Round::Done(report)) };
        let is_new_delta_table = self.format == Some(TableFormat::Delta) && self.head.number == 0;
        if is_new_delta_table && change.datasets.is_empty() {
            let note = "nothing is committed, since a Delta table begins with its first records";
            return Ok(Round::Done(WriteReport { notes: vec![note.to_owned().into()], ..report }));
        }
        change.marks.load_id.clone_from(&self.settings.load_id);
        if let Some(catalog) = &self.settings.catalog {
            self.run
                .unless_cancelled(catalog.check_tables(
                    &self.table,
                    self.format,
                    &self.head.definition,
                    &change,
                ))
                .await?;
        }
        if self.settings.dry_run {
            let entry = lakeql_table::preview(&*self.log, &self.head, &change).await??;
            return Ok(Round::Done(described(report, &change, &entry)));
        }
        match self.commit(operation, &mut change).await? {
            Outcome::Committed(entry) => Ok(Round::Committed(entry, Box::new(change), report)),
            Outcome::AlreadyLoaded(receipt) => Ok(Round::AlreadyLoaded(receipt)),
            Outcome::Outdated(why) => Err(why.into()),
            Outcome::Stopped => Err(PipelineError::Cancelled),
        }
    }

    /// Commits `change`, past the new files that do not concern `operation`.
    async fn commit(
        &mut self,
        operation: &mut impl Operation,
        change: &mut Change,
    ) -> Result<Outcome, PipelineError> {
        let run = self.run.clone();
        loop {
            let outcome =
                lakeql_table::commit(&*self.log, &mut self.head, change, &|| !run.begin_commit())
                    .await?;
            if !matches!(outcome, Outcome::Outdated(Outdated::FileAdded(_)))
                || !operation.is_unaffected_by_new_files(self).await?
            {
                return Ok(outcome);
            }
            change.additions_checked = self.head.number;
        }
    }
}
