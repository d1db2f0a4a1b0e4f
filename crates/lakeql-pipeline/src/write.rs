//! One load from start to end: stage, commit, register.

use std::sync::Arc;

use chrono::{DateTime, SubsecRound, Utc};
use lakeql_read::{Reader, Source};

use crate::commit::{Commit, Mode};
use crate::control::Run;
use crate::input::Opened;
use crate::plan::foreign::{Foreign, as_failed_adoption};
use crate::plan::{Plan, Request};
use crate::rejects::Rejects;
use crate::stage::{Attempt, Planner, Stager};
use crate::state::entry::{Action, now};
use crate::state::log::{Head, Log};
use crate::state::staged::Staged;
use crate::{
    CommitOptions, Input, PipelineError, Table, WriteConfig, WriteReport, catalog, threads,
};

/// How often a load is staged again because other writers keep changing the table's schema.
const MAX_RESTAGES: usize = 8;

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
        Load::new(table, config, run)?.execute(input).await
    })
    .await
}

pub(crate) struct Load {
    pub(crate) table: Table,
    pub(crate) config: Arc<WriteConfig>,
    load_time: DateTime<Utc>,
    run: Run,
}

impl Load {
    pub(crate) fn new(table: Table, config: WriteConfig, run: Run) -> Result<Self, PipelineError> {
        config.files.validate()?;
        if table.feed.is_some() && config.strategy.writes_snapshot() {
            return Err(PipelineError::Config(format!(
                "a feed takes append or overwrite_partitions, not {}",
                config.strategy
            )));
        }
        config.rejects.iter().try_for_each(|path| Rejects::check_path(path, &table))?;
        let load_time = config.load_time.unwrap_or_else(now).trunc_subsecs(6);
        Ok(Self { table, config: Arc::new(config), load_time, run })
    }

    async fn execute(&self, input: Input) -> Result<WriteReport, PipelineError> {
        let Some(mut head) = self.head_unless_loaded().await? else {
            return self.already_loaded().await;
        };
        if let Some(catalog) = &self.config.catalog {
            self.run.unless_cancelled(catalog.check_reachable()).await?;
        }
        let (opened, reader) = self.open(input).await?;
        let (mode, options) = (Mode::direct_unless(self.config.dry_run), self.commit_options());
        for _ in 0..if reader.is_replayable() { MAX_RESTAGES } else { 1 } {
            let staged = self.stage(&mut head, &opened, reader.clone()).await?;
            let commit = Commit {
                table: &self.table,
                staged: &staged,
                mode,
                options: &options,
                rewrite: None,
            };
            if let Some(report) = commit.run(head, &self.run).await? {
                return Ok(report);
            }
            match self.head_unless_loaded().await? {
                Some(newer) => head = newer,
                None => return self.already_loaded().await,
            }
        }
        Err(PipelineError::Conflict(
            "another writer changed the table's columns meanwhile; nothing was written, so run \
             the load again"
                .into(),
        ))
    }

    fn commit_options(&self) -> CommitOptions {
        CommitOptions {
            load_id: self.config.load_id.clone(),
            allow_empty: self.config.allow_empty,
            catalog: self.config.catalog.clone(),
            control: self.config.control.clone(),
        }
    }

    /// The table's state, unless it has this load already.
    async fn head_unless_loaded(&self) -> Result<Option<Head>, PipelineError> {
        let (log, load_id) = (Log::of(&self.table), self.config.load_id.as_deref());
        let (head, unfinished) = match self.config.dry_run {
            true => log.peek().await?,
            false => (log.settle().await?, None),
        };
        let is_last = load_id.is_some()
            && unfinished.is_some_and(|entry| entry.load_id.as_deref() == load_id);
        Ok((!is_last && !log.has_load(load_id).await?).then_some(head))
    }

    async fn already_loaded(&self) -> Result<WriteReport, PipelineError> {
        let report = catalog::catch_up(
            &self.table,
            self.config.catalog.as_ref().filter(|_| !self.config.dry_run),
        )
        .await?;
        Ok(WriteReport { dry_run: self.config.dry_run, ..report })
    }

    pub(crate) async fn open(&self, input: Input) -> Result<(Opened, Reader), PipelineError> {
        let mut opened = self.run.unless_cancelled(input.open(&self.table, &self.config)).await?;
        let read = &self.config.read;
        let sources = std::mem::take(&mut opened.sources);
        let json_schema = read.json_schema.clone().or(opened.json_schema.take());
        let mut options = read.clone();
        options.json_schema = json_schema;
        let may_wait = sources.iter().any(Source::is_stream);
        let open = move || Ok(Reader::open(sources, options)?.with_void_as_text());
        let reader = match may_wait {
            true => self.run.blocking(open).await?,
            false => threads::briefly(open).await?,
        };
        Ok((opened, reader))
    }

    /// Another tool's files, if the table has no history of its own. Those of a first load that
    /// commits meanwhile look the same, so `head` may move on.
    async fn foreign(&self, head: &mut Head) -> Result<Option<Foreign>, PipelineError> {
        if head.definition.history.is_some() || !self.config.strategy.writes_history() {
            return Ok(None);
        }
        let found = Foreign::discover(&self.table).await;
        if !matches!(found, Ok(None)) {
            let (newer, _) = Log::of(&self.table).peek().await?;
            if newer.definition.history.is_some() {
                // The number stays, so that the commit clashes and checks everything anew.
                head.definition = newer.definition;
                return Ok(None);
            }
        }
        found
    }

    fn planner(&self, head: &Head, foreign: Option<Arc<Foreign>>, opened: &Opened) -> Planner {
        let (config, table) = (self.config.clone(), head.definition.clone());
        let (load_time, is_feed) = (self.load_time, self.table.feed.is_some());
        let redundant_keys = opened.tables.redundant_keys();
        Arc::new(move |reader, misfits| {
            let request = Request {
                config: &config,
                load_time,
                table: &table,
                foreign: foreign.as_deref(),
                is_feed,
                misfits,
                redundant_keys: &redundant_keys,
            };
            Plan::new(request, reader)
        })
    }

    pub(crate) async fn stage(
        &self,
        head: &mut Head,
        opened: &Opened,
        reader: Reader,
    ) -> Result<Staged, PipelineError> {
        let foreign = self.foreign(head).await?.map(Arc::new);
        if self.config.strategy.writes_history() {
            opened.tables.check_nothing_applies_twice(&head.definition)?;
        }
        let config = &self.config;
        let stager = Stager {
            table: &self.table,
            planner: self.planner(head, foreign.clone(), opened),
            options: &config.files,
            takes_rejects: config.rejects.is_some(),
            dry_run: config.dry_run,
            run: &self.run,
        };
        let attempt = stager.stage(reader).await;
        let Attempt { id, plan, written, reader } = attempt
            .map_err(|error| if foreign.is_some() { as_failed_adoption(error) } else { error })?;

        let preview = (config.dry_run && written.rejects.count > 0)
            .then(|| format!("the first rejected record is at {}", written.rejects.first));
        let staged = Staged {
            attempts: vec![id],
            action: Action::Load(config.strategy),
            load_time: self.load_time,
            compression: config.files.compression,
            // An input without records says nothing about the table's columns.
            definition: if written.records_read > 0 { plan.definition } else { Default::default() },
            files: written.files,
            records_read: written.records_read,
            records_rejected: written.rejects.count,
            renamed: plan.renamed,
            notes: [
                opened.notes.clone(),
                reader.notes().iter().map(ToString::to_string).collect(),
                plan.notes,
                Vec::from_iter(preview),
            ]
            .concat(),
        };
        let saved = match foreign.map(|foreign| foreign.check_spellings(&staged.files)) {
            Some(Err(refusal)) => Err(refusal),
            _ => self.save_rejects(written.rejects, staged.records_read).await,
        };
        if saved.is_err() && !config.dry_run {
            Log::of(&self.table).discard(&staged.attempts).await;
        }
        saved.map(|()| staged)
    }

    async fn save_rejects(
        &self,
        mut rejects: Rejects,
        records_read: u64,
    ) -> Result<(), PipelineError> {
        let (count, first) = (rejects.count, std::mem::take(&mut rejects.first));
        if let Some(path) = self.config.rejects.clone().filter(|_| !self.config.dry_run) {
            self.run.blocking(move || rejects.save(&path)).await?;
        }
        if count > 0 && count == records_read {
            Err(PipelineError::AllRejected { count, first })
        } else {
            Ok(())
        }
    }
}
