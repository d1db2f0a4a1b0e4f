//! One load, from its input to the change that it proposes.

use std::sync::Arc;

use futures::future::try_join;
use lakeql_read::{Reader, Source, TypeOrigin};
use lakeql_table::{
    Access, Change, Dataset, DatasetChange, Definition, Outdated, Replaces, Role, TableFormat,
};

use crate::bind::{Destination, LoadRequest, destinations};
use crate::config::WriteConfig;
use crate::control::Run;
use crate::error::PipelineError;
use crate::guards::Tally;
use crate::input::{Input, Opened};
use crate::new_files::{Candidates, Choice};
use crate::pass::Stamp;
use crate::rejects::Rejects;
use crate::report::WriteReport;
use crate::revision::{InferredInput, PassSettings};
use crate::rows::{Merge, write_one_record_a_key};
use crate::stage::{Attempt, Stager};
use crate::table::Table;
use crate::transaction::{CommitSettings, Operation, Proposal, Transaction};
use crate::{adopt, guards, rewrite, threads};

/// How often a load is staged again because other writers keep changing the table.
const MAX_RESTAGES: usize = 32;

/// Loads `input` into `table`.
///
/// Nothing is visible before the load commits, and a load that has committed is always completed:
/// by this call, by the next load, or by [`Table::recover`]. Dropping the future stops a load that
/// has not committed yet. It needs a Tokio runtime with timers, of either flavour, and does its CPU
/// work on threads of its own.
pub async fn execute_write_pipeline(
    input: Input,
    table: &Table,
    config: WriteConfig,
) -> Result<WriteReport, PipelineError> {
    Run::detached(table, config.control.clone(), |table, run| async move {
        let (mut transaction, mut load) = Load::open(input, table, config, run).await?;
        transaction.execute(&mut load).await
    })
    .await
}

pub(crate) struct Load {
    pub(crate) config: Arc<WriteConfig>,
    stamp: Stamp,
    /// A retry of a load that has committed succeeds although its input is gone, so an error in
    /// finding the input waits here.
    input: Result<Opened, Option<PipelineError>>,
    reader: Option<Reader>,
    /// All the input's files, of a load that reads only the new ones.
    candidates: Option<Candidates>,
    /// The last entry before the table's own files were listed, if those are among the input.
    read_own_files_at: Option<u64>,
    /// The rejects that are in their file already, from a try that another writer outdated.
    pub(crate) saved_rejects: Option<(u64, u64)>,
    /// The records of the earlier commits, if this is one of a writer's.
    pub(crate) earlier: Option<Tally>,
    /// Files that are staged already, for the next try.
    ahead: Option<(Attempt, PassSettings)>,
    /// What the last try of a merge does to the table's rows.
    merge: Option<Merge>,
}

impl Load {
    /// Finds the input while the table's state is read.
    pub(crate) async fn open(
        mut input: Input,
        table: Table,
        mut config: WriteConfig,
        run: Run,
    ) -> Result<(Transaction, Self), PipelineError> {
        config.bookmarks.extend(input.take_bookmarks());
        let settings = Self::commit_settings(&config, &table)?;
        let again = input.try_clone();
        let finding = async { Ok(run.unless_cancelled(input.open(&table, &config)).await) };
        let (transaction, mut input) =
            try_join(Transaction::open(table.clone(), settings, run.clone()), finding).await?;
        // The table's own files must be listed after its state is read, or a replacement between
        // the two would go unnoticed.
        let reads_own_files = input.as_ref().is_ok_and(|opened| !opened.own_files.is_empty());
        if let Some(again) = again.filter(|_| reads_own_files) {
            input = run.unless_cancelled(again.open(&table, &config)).await;
        }
        let read_own_files_at = reads_own_files.then_some(transaction.head.number);
        let stamp = Stamp::new(config.load_time);
        Ok((transaction, Self { read_own_files_at, ..Self::new(input, config, stamp) }))
    }

    /// One of a writer's loads.
    pub(crate) fn for_writer(sources: Vec<Source>, config: WriteConfig, stamp: Stamp) -> Self {
        Self::new(Ok(Opened::of(sources)), config, stamp)
    }

    fn new(input: Result<Opened, PipelineError>, config: WriteConfig, stamp: Stamp) -> Self {
        Self {
            stamp,
            config: Arc::new(config),
            input: input.map_err(Some),
            reader: None,
            candidates: None,
            read_own_files_at: None,
            saved_rejects: None,
            earlier: None,
            ahead: None,
            merge: None,
        }
    }

    /// Checks what can be checked without the input and the table's state.
    pub(crate) fn commit_settings(
        config: &WriteConfig,
        table: &Table,
    ) -> Result<CommitSettings, PipelineError> {
        config.files.validate()?;
        if config.new_files {
            Candidates::check_settings(config)?;
        }
        config.rejects.iter().try_for_each(|path| Rejects::check_path(path, table))?;
        let WriteConfig { table_format: format, load_id, catalog, dry_run, .. } = config.clone();
        Ok(CommitSettings { format, load_id, catalog, dry_run })
    }

    fn opened(&mut self) -> Result<&mut Opened, PipelineError> {
        self.input.as_mut().map_err(|error| error.take().unwrap_or(PipelineError::Cancelled))
    }

    /// A reader that no pass has touched. The first call samples the input.
    async fn reader(&mut self, run: &Run) -> Result<Reader, PipelineError> {
        if let Some(reader) = &self.reader {
            return Ok(reader.clone());
        }
        let mut options = self.config.read.clone();
        let opened = self.opened()?;
        let sources = std::mem::take(&mut opened.sources);
        options.json_schema = options.json_schema.or(opened.json_schema.take());
        let may_wait = opened.is_remote || sources.iter().any(|source| source.is_stream());
        let declared = opened.declared.clone();
        let open = move || {
            let mut reader = Reader::open(sources, options)?;
            reader.set_types(&declared.into(), TypeOrigin::Input);
            Ok(reader)
        };
        let reader =
            if may_wait { run.blocking(open).await? } else { threads::briefly(open).await? };
        Ok(self.reader.insert(reader).clone())
    }

    /// Narrows the input to the files that the table has not loaded, if only those are wanted.
    async fn choose_files(
        &mut self,
        transaction: &Transaction,
    ) -> Result<Option<Choice>, PipelineError> {
        if !self.config.new_files {
            return Ok(None);
        }
        let mut candidates = match self.candidates.take() {
            Some(candidates) => candidates,
            None => Candidates::take(self.opened()?)?,
        };
        let choice = candidates.choose(transaction, &self.config);
        let choice = transaction.run.unless_cancelled(choice).await?;
        (self.candidates, self.reader) = (Some(candidates), None);
        self.opened()?.sources.clone_from(&choice.sources);
        Ok(Some(choice))
    }

    /// The datasets to write, and the table's definition with another tool's dataset adopted.
    async fn definition(
        &self,
        transaction: &Transaction,
    ) -> Result<(TableFormat, Vec<Destination>, Definition), PipelineError> {
        let Transaction { table, head, log, format, .. } = transaction;
        let (config, mut definition) = (&*self.config, head.definition.clone());
        let format = match format.filter(|_| !definition.datasets.is_empty()) {
            Some(format) => format,
            None => adopt::format_at_root(table, *format).await?,
        };
        let destinations = destinations(config, format, table.feed.as_deref())?;
        let role = &destinations[0].role;

        // A snapshot is replaced whatever it holds, and a Delta table's files are all in its log.
        if definition.latest(role).is_none()
            && *role != Role::Snapshot
            && format != TableFormat::Delta
        {
            let found = adopt::discover(table, role, config).await;
            // A concurrent first load can publish files between our read of the log and our
            // listing. Read the log again before treating them as another tool's.
            if !matches!(found, Ok(None))
                && log.head(Access::Read, None).await?.definition.latest(role).is_some()
            {
                return Err(Outdated::Definition.into());
            }
            found?.into_iter().for_each(|dataset| definition.put(dataset));
        }
        definition.datasets.iter_mut().try_for_each(|dataset| adopt::restate(dataset, config))?;
        Ok((format, destinations, definition))
    }

    /// Reads the input to its end. Of a table that has a dataset, it needs only the definition.
    async fn attempt(
        &mut self,
        transaction: &Transaction,
        input: fn(Reader) -> InferredInput,
    ) -> Result<(Attempt, PassSettings), PipelineError> {
        let Transaction { table, workspace, run, .. } = transaction;
        self.opened()?;
        let (format, destinations, definition) =
            run.unless_cancelled(self.definition(transaction)).await?;
        let (reader, config, stamp) =
            (self.reader(run).await?, self.config.clone(), self.stamp.clone());
        let opened = self.opened()?;
        if let Some(dataset) = definition.latest(&destinations[0].role) {
            opened.tables.check_nothing_applies_twice(dataset)?;
        }
        let request = LoadRequest {
            config: config.clone(),
            load_time: stamp.load_time,
            format,
            table: definition,
            destinations,
            input: opened.origin(),
        };
        let settings = PassSettings {
            planner: Arc::new(request),
            options: config.files.clone(),
            takes_rejects: config.rejects.is_some(),
            load_id: config.load_id.clone(),
            stamp,
            run: run.clone(),
        };
        let stager = Stager { storage: &*table.storage, workspace, settings };
        let attempt = stager.stage(input(reader)).await?;
        Ok((attempt, stager.settings))
    }

    /// Does the first part of [`stage`](Self::stage) now, for a later state with the same definition.
    pub(crate) async fn stage_ahead(
        &mut self,
        transaction: &Transaction,
    ) -> Result<(), PipelineError> {
        let attempt = Box::pin(self.attempt(transaction, InferredInput::beside_other_work)).await?;
        self.ahead = Some(attempt);
        Ok(())
    }

    /// Stages the input, and describes what committing it alone would do.
    pub(crate) async fn stage(
        &mut self,
        transaction: &Transaction,
    ) -> Result<(Change, WriteReport), PipelineError> {
        let Transaction { table, head, workspace, run, .. } = transaction;
        self.merge = None;
        let (attempt, settings) = match self.ahead.take() {
            Some(staged) => staged,
            None => Box::pin(self.attempt(transaction, InferredInput::new)).await?,
        };
        let (stager, config) =
            (Stager { storage: &*table.storage, workspace, settings }, self.config.clone());
        let mut counts =
            WriteReport { records_written: attempt.written.records_taken(), ..Default::default() };
        let (mut attempt, merge) =
            write_one_record_a_key(transaction, &stager, attempt, &config, &mut counts).await?;

        let (opened, mut parts) = (self.opened()?, attempt.take_changes(workspace));
        let readings = attempt.input.reader.readings();
        parts.iter_mut().for_each(|part| attempt.plan.keep_readings(&mut part.dataset, &readings));
        let parts = parts.into_iter().filter_map(|part| unless_empty(part, &head.definition));
        let (mut datasets, mut notes) = (Vec::from_iter(parts), opened.notes.clone());
        datasets.iter_mut().for_each(|part| replace_only_files_read(part, opened));
        let Attempt { id, plan, written, input } = attempt;
        let mut change =
            Change::new(config.strategy.action(), self.read_own_files_at.unwrap_or(head.number));
        (change.records, change.attempts, change.datasets) =
            (counts.records_written, vec![id], datasets);
        let renamed = plan.renames();
        change.rules = Some((head.definition.rules.clone(), plan.rules));
        change.marks.bookmarks.clone_from(&config.bookmarks);

        notes.extend(input.reader.notes().into_iter().map(Into::into).chain(plan.notes));
        if config.dry_run && written.rejects.count > 0 {
            notes.push(format!("the first rejected record is at {}", written.rejects.first).into());
        }
        let report = WriteReport {
            records_read: written.records_read,
            records_rejected: written.rejects.count,
            records_filtered: written.records_filtered,
            renamed,
            notes,
            ..counts
        };
        self.merge = merge;
        let verdict = guards::check_rejects(&config, &written, self.earlier);
        self.save_rejects(written.rejects, run).await?;
        verdict.map(|()| (change, report))
    }

    async fn save_rejects(&mut self, rejects: Rejects, run: &Run) -> Result<(), PipelineError> {
        let is_new = self.saved_rejects.replace(rejects.identity()) != Some(rejects.identity());
        match self.config.rejects.clone().filter(|_| is_new && !self.config.dry_run) {
            Some(path) => run.blocking(move || rejects.save(&path)).await,
            None => Ok(()),
        }
    }
}

/// A pass's part of a change, on the table's own definition. `None` if it does nothing.
fn unless_empty(mut part: DatasetChange, table: &Definition) -> Option<DatasetChange> {
    // Adoption may have restated the dataset that the plan built on.
    part.base = table.latest(&part.dataset.role).cloned().or(part.base);
    if part.added.is_empty() {
        // An input without records says nothing about the table's columns.
        let base = part.base.clone().filter(|_| part.replaces == Replaces::Everything)?;
        part.dataset = Dataset { as_of: part.dataset.as_of, ..base };
    }
    Some(part)
}

/// A load that rewrites a dataset from itself replaces the files that it has read, and not their
/// partitions, so that a concurrent append stays.
fn replace_only_files_read(part: &mut DatasetChange, input: &Opened) {
    let locate = |path: &String| Some((part.dataset.locate(path)?.0, path.clone()));
    let located = Vec::from_iter(input.own_files.iter().filter_map(locate));
    if located.is_empty() || part.replaces == Replaces::Nothing {
        return;
    }
    let replaces = std::mem::take(&mut part.replaces);
    for (partition, path) in &located {
        let files = if replaces.covers(partition) { &mut part.removed } else { &mut part.read };
        files.push(path.clone());
    }
    // The input's other files replace their partitions as in any load.
    if let Replaces::Partitions(mut unread) = replaces
        && !input.origin().is_own_table
    {
        located.iter().for_each(|(partition, _)| _ = unread.remove(partition));
        part.replaces = Replaces::Partitions(unread);
    }
}

impl Operation for Load {
    async fn prepare(&mut self, transaction: &Transaction) -> Result<Proposal, PipelineError> {
        let choice = self.choose_files(transaction).await?;
        if let Some(Choice { old, notes, .. }) =
            choice.as_ref().filter(|own| own.sources.is_empty())
        {
            let notes = [self.opened()?.notes.clone(), notes.clone()].concat();
            let report = WriteReport { already_loaded: *old > 0, notes, ..WriteReport::default() };
            return Ok(Proposal { change: None, report });
        }
        let (mut change, mut report) = self.stage(transaction).await?;
        // Files without a record do not start a table.
        let has_table = transaction.head.number > 0 || !change.datasets.is_empty();
        if let Some(choice) = choice.filter(|_| has_table) {
            change.marks.inputs = choice.marks;
            report.notes.extend(choice.notes);
        }
        let config = &self.config;
        if let Some(merge) = &mut self.merge {
            merge.add_to(transaction, &mut change, config).await?;
        }
        if !guards::is_worth_committing(&change, config.allow_empty)? {
            return Ok(Proposal { change: None, report });
        }
        guards::check_shrinking(transaction, &change, config.max_shrink).await?;
        rewrite::retype_older_files(transaction, &mut change, &config.files, config.widen).await?;
        Ok(Proposal { change: Some(change), report })
    }

    async fn is_unaffected_by_new_files(
        &mut self,
        transaction: &Transaction,
    ) -> Result<bool, PipelineError> {
        let Some(merge) = &mut self.merge else { return Ok(false) };
        merge.is_unaffected(transaction).await
    }

    fn outdated(&mut self, why: Outdated, count: usize) -> Result<(), PipelineError> {
        let has_lost_input =
            self.read_own_files_at.is_some() && matches!(why, Outdated::FileRemoved(_));
        let is_replayable = self.reader.as_ref().is_none_or(Reader::is_replayable);
        if is_replayable && !has_lost_input && count < MAX_RESTAGES {
            Ok(())
        } else {
            Err(why.into())
        }
    }
}
