//! Reads the input and stages its files, running again when a late value changes the plan.

use std::mem::swap;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::future::{join, select};
use lakeql_read::{Fault, ReadError, Reader, TypeOrigin};
use lakeql_storage::StorageOperations;
use tokio::task::JoinSet;
use uuid::Uuid;

use crate::control::Run;
use crate::engine::{Limits, Pass, Written, upload};
use crate::error::internal;
use crate::plan::Plan;
use crate::state::log::Log;
use crate::{FileOptions, PipelineError, Table};

/// How often a writer shows `recover` that it is alive.
const HEARTBEAT: Duration = Duration::from_secs(30);

/// Makes a plan for the input as it is known so far. A feed's also takes its changed columns.
pub(crate) type Planner =
    Arc<dyn Fn(&mut Reader, &[String]) -> Result<Plan, PipelineError> + Send + Sync>;

pub(crate) struct Stager<'a> {
    pub(crate) table: &'a Table,
    pub(crate) planner: Planner,
    pub(crate) options: &'a FileOptions,
    pub(crate) takes_rejects: bool,
    pub(crate) dry_run: bool,
    pub(crate) run: &'a Run,
}

/// A pass that has reached the end of the input.
pub(crate) struct Attempt {
    pub(crate) id: Uuid,
    pub(crate) plan: Plan,
    pub(crate) written: Written,
    pub(crate) reader: Reader,
}

/// What a pass hands to the next.
struct Knowledge {
    reader: Reader,
    misfits: Vec<String>,
    is_surveyed: bool,
}

enum Passed {
    Done(Box<Attempt>),
    Again(Box<Knowledge>),
}

impl Stager<'_> {
    /// If only rejected records have made a column text, the input is tried in the others' type.
    /// That stands unless it changes which records load, as it can through an expression.
    pub(crate) async fn stage(&self, reader: Reader) -> Result<Attempt, PipelineError> {
        let mut kept = self.whole_input(reader).await?;
        if kept.written.rejects.count > 0
            && let mut narrower = kept.reader.clone()
            && narrower.forget_rejects()
            && let Ok(mut other) = self.keeping_alive(kept.id, self.whole_input(narrower)).await
        {
            if other.written.rejects.has_same_records(&kept.written.rejects) {
                // The first reasons are the true ones.
                swap(&mut other.written.rejects, &mut kept.written.rejects);
                swap(&mut other, &mut kept);
            }
            self.discard(other.id).await;
        }
        Ok(kept)
    }

    fn storage(&self) -> Option<&dyn StorageOperations> {
        (!self.dry_run).then_some(&*self.table.storage)
    }

    /// Awaits `work`, and meanwhile shows `recover` that the attempt is not abandoned.
    async fn keeping_alive<T>(&self, attempt: Uuid, work: impl Future<Output = T>) -> T {
        let directory = Log::of(self.table).staging(attempt);
        select(pin!(work), pin!(beat(self.storage(), &directory))).await.factor_first().0
    }

    async fn discard(&self, attempt: Uuid) {
        if !self.dry_run {
            Log::of(self.table).discard(&[attempt]).await;
        }
    }

    async fn whole_input(&self, reader: Reader) -> Result<Attempt, PipelineError> {
        let mut known =
            Knowledge { reader: reader.clone(), misfits: Vec::new(), is_surveyed: false };
        loop {
            let id = Uuid::now_v7();
            let passed = self.pass(id, known, reader.clone()).await;
            if !matches!(passed, Ok(Passed::Done(_))) {
                self.discard(id).await;
            }
            match passed? {
                Passed::Done(attempt) => return Ok(*attempt),
                Passed::Again(more) => known = *more,
            }
        }
    }

    async fn pass(
        &self,
        id: Uuid,
        known: Knowledge,
        untyped: Reader,
    ) -> Result<Passed, PipelineError> {
        let limits = Limits::new(self.options, self.table.storage.disk().is_some());
        let directory = Log::of(self.table).staging(id);
        let (uploader, uploads) = upload::channel(directory.clone(), &limits);
        let work = Work {
            id,
            planner: self.planner.clone(),
            limits,
            options: self.options.clone(),
            takes_rejects: self.takes_rejects,
            is_feed: self.table.feed.is_some(),
            run: self.run.clone(),
        };
        let storage = self.storage();
        let working = self.run.blocking(move || work.pass(known, untyped, &uploader));
        let storing = uploads.run(storage, self.run.cancelled());
        let (passed, stored) = self.keeping_alive(id, join(working, storing)).await;
        // A failed upload stops the workers, so it is the cause of whatever they report.
        stored?;
        let passed = self.run.check().and(passed)?;
        if let (Passed::Done(attempt), Some(storage)) = (&passed, storage)
            && !attempt.written.files.is_empty()
        {
            storage.seal(&[format!("{directory}/0")]).await?;
        }
        Ok(passed)
    }
}

/// Never ends. The timer is a task, since one polled from another thread would panic if the runtime
/// shut down meanwhile.
async fn beat<T>(storage: Option<&dyn StorageOperations>, directory: &str) -> T {
    let mut timer = JoinSet::new();
    while let Some(storage) = storage {
        timer.spawn(async { tokio::time::sleep(HEARTBEAT).await });
        let Some(Ok(())) = timer.join_next().await else { break };
        _ = storage.upload(&format!("{directory}/alive"), Default::default()).await;
    }
    std::future::pending().await
}

/// The part of a pass that runs off the runtime.
struct Work {
    id: Uuid,
    planner: Planner,
    limits: Limits,
    options: FileOptions,
    takes_rejects: bool,
    is_feed: bool,
    run: Run,
}

impl Work {
    fn pass(
        &self,
        mut known: Knowledge,
        untyped: Reader,
        uploader: &upload::Uploader,
    ) -> Result<Passed, PipelineError> {
        let (threads, is_cancelled) =
            (self.options.resources().thread_count(), &|| self.run.is_cancelled());
        let again = |reader, misfits, is_surveyed| {
            Ok(Passed::Again(Box::new(Knowledge { reader, misfits, is_surveyed })))
        };
        let plan = match (self.planner)(&mut known.reader, &known.misfits) {
            Ok(plan) => plan,
            // The column that a setting names may come later, or have another type by the end.
            Err(PipelineError::Config(_) | PipelineError::Expression { .. })
                if !known.is_surveyed && known.reader.may_widen() =>
            {
                return again(
                    known.reader.scan().survey(threads, is_cancelled)?,
                    known.misfits,
                    true,
                );
            }
            Err(error) => return Err(error),
        };

        let text_size = known.reader.text_size();
        self.run.control.start_pass(known.reader.size());
        let scan = match self.takes_rejects {
            true => known.reader.scan_with_rejects(),
            false => known.reader.scan(),
        };
        let pass = Pass {
            scan: &scan,
            plan: &plan,
            limits: self.limits,
            options: &self.options,
            text_size,
            takes_rejects: self.takes_rejects,
            stops_at_drift: self.is_feed,
            uploader,
            run: &self.run,
        };
        match pass.run() {
            Ok(written) => {
                check_row_counts(&plan, &written)?;
                let reader = scan.finish();
                Ok(Passed::Done(Box::new(Attempt { id: self.id, plan, written, reader })))
            }
            Err(PipelineError::Read(ReadError::Widened)) => {
                again(scan.settle(threads, is_cancelled)?, known.misfits, known.is_surveyed)
            }
            Err(error) => match drifted_column(&error)
                .filter(|column| self.is_feed && !known.misfits.contains(column))
            {
                Some(column) if untyped.is_replayable() => {
                    known.misfits.push(column);
                    again(untyped.scan().survey(threads, is_cancelled)?, known.misfits, true)
                }
                _ => Err(error),
            },
        }
    }
}

fn drifted_column(error: &PipelineError) -> Option<String> {
    let PipelineError::Read(ReadError::Record { fault, .. }) = error else { return None };
    let Fault::Misfit { column, origin: TypeOrigin::Table, .. } = &**fault else { return None };
    Some(column.clone())
}

/// Records read = rows in the footers + records rejected, for each directory.
fn check_row_counts(plan: &Plan, written: &Written) -> Result<(), PipelineError> {
    for target in &plan.targets {
        let rows: u64 = written
            .files
            .iter()
            .filter(|file| file.area == target.area)
            .map(|file| file.rows)
            .sum();
        let (read, rejected) = (written.records_read, written.rejects.count);
        if rows + rejected != read {
            return Err(internal(format!(
                "{read} records were read, but {rows} written and {rejected} rejected"
            )));
        }
    }
    Ok(())
}
