//! The way from a table's state to a commit, which every operation that writes takes.
//!
//! ```text
//! open ─ prepare ─ commit ─ publish ─ register
//!           ▲         │
//!           └ outdated┘
//! ```

use std::collections::BTreeSet;
use std::sync::Arc;

use chrono::SubsecRound;
use futures::future::join;
use lakeql_table::{
    Access, Backoff, Change, Entry, Head, Log, OpenTable, Outcome, Outdated, Receipt, Role,
    TableFormat,
};

use crate::catalog::{self, Catalog, Registrations};
use crate::control::Run;
use crate::error::{Effect, PipelineError};
use crate::predecessor::Predecessor;
use crate::report::{ColumnInfo, WriteReport};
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

/// The settings that concern the commit.
#[derive(Clone, Default)]
pub(crate) struct CommitSettings {
    pub(crate) format: Option<TableFormat>,
    pub(crate) load_id: Option<String>,
    pub(crate) catalog: Option<Catalog>,
    pub(crate) dry_run: bool,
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
    pub(crate) predecessor: Predecessor,
}

/// An operation that has committed or has nothing to commit, and is still to be finished.
pub(crate) struct Decision(Round, Registrations);

impl Decision {
    /// A report with only the operation's own counts and notes.
    pub(crate) fn counts(&self) -> WriteReport {
        match &self.0 {
            Round::Committed(.., report) | Round::Done(report) => report.clone(),
            Round::AlreadyLoaded(_) => WriteReport::default(),
        }
    }
}

/// How one round of preparing and committing has ended.
enum Round {
    Committed(Box<Entry>, Box<Change>, WriteReport),
    Done(WriteReport),
    AlreadyLoaded(Receipt),
}

impl CommitSettings {
    pub(crate) fn access(&self) -> Access {
        if self.dry_run { Access::Read } else { Access::Write }
    }

    async fn open(&self, table: &Table, access: Access) -> Result<OpenTable, PipelineError> {
        Ok(lakeql_table::open(table.staging(), self.format, access, self.load_id.as_deref())
            .await?)
    }

    /// A retry of a load that has committed must not claim that nothing has changed.
    async fn explain(&self, table: &Table, error: PipelineError) -> PipelineError {
        let is_about_state = matches!(error, PipelineError::Storage(_) | PipelineError::Table(_));
        if !is_about_state || self.load_id.is_none() || error.effect() == Effect::Misconfigured {
            return error;
        }
        match self.open(table, Access::Read).await.map(|state| state.head.earlier_load) {
            Ok(Some(_)) => PipelineError::PublishPending(Box::new(error)),
            Err(_) if error.kind() != "refused" => PipelineError::StateUnknown(Box::new(error)),
            _ => error,
        }
    }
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
        Ok(Self {
            table,
            log,
            head,
            format,
            workspace,
            settings,
            run,
            predecessor: Predecessor::default(),
        })
    }

    /// Moves on to the table's current state, with a new workspace.
    pub(crate) async fn reopen(&mut self) -> Result<(), PipelineError> {
        self.predecessor.finished().await?;
        *self = Self::open(self.table.clone(), self.settings.clone(), self.run.clone()).await?;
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
        let (table, predecessor) = (self.table.clone(), self.predecessor.clone());
        let registrations = async {
            // If that has failed, so does this operation.
            _ = predecessor.finished().await;
            Registrations::read(&table).await
        };
        let (round, registrations) = join(self.until_committed(operation), registrations).await;
        if let Ok(Round::Committed(entry, ..)) = &round {
            self.head = Head::after(Some(entry));
        }
        Ok(Decision(round?, registrations))
    }

    /// Publishes and registers what has been committed.
    pub(crate) async fn finish(
        &self,
        Decision(round, registrations): Decision,
    ) -> Result<WriteReport, PipelineError> {
        let table = &self.table;
        let report = match round {
            Round::Committed(entry, change, report) => {
                self.log
                    .publish(&entry)
                    .await
                    .map_err(|error| PipelineError::PublishPending(Box::new(error.into())))?;
                let (report, catalog) =
                    (described(report, &change, &entry), self.settings.catalog.as_ref());
                catalog::after_commit(
                    (table, &*self.log),
                    catalog,
                    registrations,
                    (&change, &entry),
                    report,
                )
                .await?
            }
            Round::AlreadyLoaded(Receipt { time, records, .. }) => {
                let catalog = self.settings.catalog.as_ref().filter(|_| !self.settings.dry_run);
                let (time, unit) =
                    (time.trunc_subsecs(0), if records == 1 { "record" } else { "records" });
                let note =
                    format!("this load id was first loaded at {time}, with {records} {unit}");
                WriteReport { notes: vec![note.into()], ..catalog::catch_up(table, catalog).await? }
            }
            // The load that brought these records may have stopped before it registered them.
            Round::Done(report) if report.already_loaded && !self.settings.dry_run => {
                let caught_up = catalog::catch_up(table, self.settings.catalog.as_ref()).await?;
                WriteReport { notes: report.notes, ..caught_up }
            }
            Round::Done(report) => report,
        };
        Ok(WriteReport { dry_run: self.settings.dry_run, ..report })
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

/// `report`, with what the entry says about files and columns.
fn described(report: WriteReport, change: &Change, entry: &Entry) -> WriteReport {
    let partitioned = change.datasets.iter().filter(|part| part.dataset.role != Role::Snapshot);
    let partitions =
        BTreeSet::from_iter(partitioned.flat_map(|part| &part.added).map(|file| &file.partition));
    let dataset =
        change.datasets.first().and_then(|part| entry.definition.dataset(&part.dataset.role));
    WriteReport {
        records_written: entry.records,
        files_written: entry.added.iter().map(|file| file.path.clone()).collect(),
        files_removed: entry.removed.clone(),
        partitions: partitions.len(),
        bytes_written: change.files().map(|file| file.facts.bytes).sum(),
        schema: dataset.map(|dataset| ColumnInfo::of(&dataset.columns)).unwrap_or_default(),
        feed_version: dataset.and_then(|dataset| dataset.role.version()),
        ..report
    }
}
