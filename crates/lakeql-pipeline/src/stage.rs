//! Reads an input to its end and stages its files.

use futures::future::join;
use lakeql_storage::StorageOperations;
use lakeql_table::{DatasetChange, NewFile, Replaces};
use uuid::Uuid;

use crate::bind::Plan;
use crate::error::{Effect, PipelineError};
use crate::keys::RowSet;
use crate::pass::{HeldRecords, Limits, Written, upload};
use crate::revision::{Finished, InferredInput, PassSettings, Try};
use crate::threads;
use crate::workspace::Workspace;

/// A pass that has reached the end of its input, and whose files are staged.
pub(crate) struct Attempt {
    pub(crate) id: Uuid,
    pub(crate) plan: Plan,
    pub(crate) written: Written,
    pub(crate) input: InferredInput,
}

pub(crate) struct Stager<'a> {
    pub(crate) storage: &'a dyn StorageOperations,
    pub(crate) workspace: &'a Workspace,
    pub(crate) settings: PassSettings,
}

impl Stager<'_> {
    /// Stages the input, durably.
    pub(crate) async fn stage(&self, input: InferredInput) -> Result<Attempt, PipelineError> {
        let attempt = self.until_finished(input).await?;
        let attempt = self.in_types_of_accepted_records(attempt).await?;
        self.seal(attempt).await
    }

    /// Stages the held records of a load with a key, but for those that are `superseded`.
    pub(crate) async fn release(
        &self,
        mut attempt: Attempt,
        held: HeldRecords,
        superseded: RowSet,
        expected: u64,
    ) -> Result<Attempt, PipelineError> {
        let (id, released) = self
            .with_uploads(false, move |one_try| {
                let targets = &attempt.plan.targets;
                attempt.written.files =
                    one_try.outlet().release(targets, &held, &superseded, expected)?;
                Ok(attempt)
            })
            .await;
        self.seal(Attempt { id, ..released? }).await
    }

    async fn seal(&self, attempt: Attempt) -> Result<Attempt, PipelineError> {
        self.storage
            .seal(&Vec::from_iter(self.workspace.files_of(attempt.id).into_values()))
            .await?;
        Ok(attempt)
    }

    /// Does blocking work as a new attempt, and meanwhile stores the files that it makes.
    /// Brief work is done on this thread, if that may block, and its files are stored afterwards.
    async fn with_uploads<T: Send + 'static>(
        &self,
        is_brief: bool,
        work: impl FnOnce(Try) -> Result<T, PipelineError> + Send + 'static,
    ) -> (Uuid, Result<T, PipelineError>) {
        let (run, stays_here) = (&self.settings.run, is_brief && threads::may_block());
        let limits = Limits::new(&self.settings.options, self.storage.disk().is_some());
        let (id, (uploader, uploads)) = (Uuid::now_v7(), upload::channel(limits, !stays_here));
        let one_try = Try { settings: self.settings.clone(), limits, uploader };
        let working = async {
            if stays_here { work(one_try) } else { run.blocking(move || work(one_try)).await }
        };
        let storing =
            uploads.run(|slot, content| self.workspace.stage(id, slot, content), run.cancelled());
        let (worked, stored) = join(working, storing).await;
        // A failed upload stops the workers, so it is the cause of whatever they report.
        (id, stored.and(run.check()).and(worked))
    }

    /// Each try that has written files and then met a revision leaves them for a new attempt.
    async fn until_finished(&self, mut input: InferredInput) -> Result<Attempt, PipelineError> {
        loop {
            let (id, tried) =
                self.with_uploads(input.is_brief, move |one_try| one_try.run(input)).await;
            if !matches!(tried, Ok((_, Some(_)))) {
                self.workspace.discard(id).await;
            }
            input = match tried? {
                (input, Some(Finished { plan, written })) => {
                    return Ok(Attempt { id, plan, written, input });
                }
                (revised, None) => revised,
            };
        }
    }

    /// If only rejected records have made a column text, the input is tried in the others' type.
    /// That stands unless it changes which records load, as it can through an expression.
    async fn in_types_of_accepted_records(&self, first: Attempt) -> Result<Attempt, PipelineError> {
        if first.written.rejects.count == 0 {
            return Ok(first);
        }
        let mut narrower = first.input.clone();
        if !narrower.reader.forget_rejects() {
            return Ok(first);
        }
        let mut second = match self.until_finished(narrower).await {
            Ok(second) => second,
            // An expression may take text and not the narrower type.
            Err(error) if error.effect() == Effect::Misconfigured => return Ok(first),
            Err(error) => return Err(error),
        };
        if second.written.rejects.identity() != first.written.rejects.identity() {
            self.workspace.discard(second.id).await;
            return Ok(first);
        }
        self.workspace.discard(first.id).await;
        // The first reasons are the true ones.
        second.written.rejects = first.written.rejects;
        Ok(second)
    }
}

impl Attempt {
    /// What the pass does to each of its datasets.
    pub(crate) fn take_changes(&mut self, workspace: &Workspace) -> Vec<DatasetChange> {
        let mut staged = workspace.files_of(self.id);
        let mut parts = Vec::from_iter(self.plan.targets.drain(..).map(|target| target.change));
        for file in self.written.files.drain(..) {
            let part = &mut parts[file.target];
            if let Replaces::Partitions(partitions) = &mut part.replaces {
                partitions.insert(file.partition.clone());
            }
            // A dry run has stored nothing.
            let staged = staged.remove(&file.slot.index).unwrap_or_default();
            part.added.push(NewFile {
                partition: file.partition,
                path: file.slot.path,
                staged,
                facts: file.facts,
            });
        }
        parts
    }
}
