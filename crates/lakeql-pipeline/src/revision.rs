//! Binds a plan and runs it, until something shows that the plan is out of date.
//!
//! Everything here blocks, and runs on lakeql's own threads.

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;

use arrow_array::RecordBatch;
use lakeql_read::{ChunkSize, ReadError, Reader, Scan, Typing};

use crate::bind::{InputColumns, Plan, Planner};
use crate::config::FileOptions;
use crate::control::Run;
use crate::error::{InvalidSetting, PipelineError, Refusal, internal};
use crate::pass::upload::Uploader;
use crate::pass::{Limits, Outlet, Pass, Passed, Stamp, Written};

/// Why a plan must be made again.
enum Revision {
    /// Reading the input in the table's types has changed its columns.
    Retyped(Box<Reader>),
    /// A setting names a column, or needs a type, that only later records can have.
    Unseen(Box<Reader>),
    /// A late record has a new column, or needs a wider type.
    Widened(Box<Scan>),
    /// A value at this path does not fit the table's type, which may follow it.
    Drifted(Vec<String>),
    /// An input that was taken for brief has made too many files, or too large ones.
    Overflowed,
}

/// What a step gives, unless it has shown the plan to be out of date.
type Revisable<T> = ControlFlow<Revision, T>;

/// What the passes so far have learned about an input.
#[derive(Clone)]
pub(crate) struct InferredInput {
    pub(crate) reader: Reader,
    /// The reader before any of the table's types was imposed on it.
    original: Reader,
    drifted: Vec<Vec<String>>,
    is_surveyed: bool,
    /// Whether a pass is likely to end so soon that it is not worth a thread.
    pub(crate) is_brief: bool,
}

impl InferredInput {
    pub(crate) fn new(reader: Reader) -> Self {
        let original = reader.clone();
        Self { original, reader, drifted: Vec::new(), is_surveyed: false, is_brief: false }
    }

    /// An input in memory, for a writer whose previous load keeps another thread busy.
    pub(crate) fn beside_other_work(reader: Reader) -> Self {
        const BRIEF_BYTES: u64 = 32 << 10;
        let is_brief = reader.plain_size().is_some_and(|bytes| bytes <= BRIEF_BYTES);
        Self { is_brief, ..Self::new(reader) }
    }
}

/// A pass that has reached the end of its input.
pub(crate) struct Finished {
    pub(crate) plan: Plan,
    pub(crate) written: Written,
}

/// All that stays the same from one pass to the next.
#[derive(Clone)]
pub(crate) struct PassSettings {
    pub(crate) planner: Arc<dyn Planner>,
    pub(crate) options: FileOptions,
    pub(crate) takes_rejects: bool,
    pub(crate) load_id: Option<String>,
    pub(crate) stamp: Stamp,
    pub(crate) run: Run,
}

/// One try, with the place for its files.
pub(crate) struct Try {
    pub(crate) settings: PassSettings,
    pub(crate) limits: Limits,
    pub(crate) uploader: Uploader,
}

impl Try {
    /// Returns no pass if a revision came after files were written. Those are then of no use, and
    /// the input is ready for the next try.
    pub(crate) fn run(
        &self,
        mut input: InferredInput,
    ) -> Result<(InferredInput, Option<Finished>), PipelineError> {
        loop {
            let revision = match self.bind(&input)? {
                Continue((plan, reader)) => match self.pass(plan, reader, &input)? {
                    Continue((finished, reader)) => {
                        return Ok((InferredInput { reader, ..input }, Some(finished)));
                    }
                    Break(revision) => revision,
                },
                Break(revision) => revision,
            };
            self.revise(&mut input, revision)?;
            if self.uploader.has_started() {
                return Ok((input, None));
            }
        }
    }

    pub(crate) fn outlet(&self) -> Outlet<'_> {
        let Self { settings: PassSettings { options, stamp, run, .. }, uploader, .. } = self;
        Outlet { options, limits: self.limits, stamp, uploader, run }
    }

    fn revise(&self, input: &mut InferredInput, revision: Revision) -> Result<(), PipelineError> {
        let (threads, run) = (self.settings.options.resources().thread_count(), &self.settings.run);
        let survey = |reader: Reader| reader.scan().survey(threads, &|| run.is_cancelled());
        input.is_surveyed |= matches!(revision, Revision::Unseen(_) | Revision::Drifted(_));
        input.reader = match revision {
            Revision::Overflowed => {
                input.is_brief = false;
                return Ok(());
            }
            Revision::Retyped(reader) => *reader,
            Revision::Unseen(reader) => survey(*reader)?,
            Revision::Widened(scan) => scan.settle(threads, &|| run.is_cancelled())?,
            Revision::Drifted(path) => {
                if input.drifted.is_empty() {
                    input.original = survey(input.original.clone())?;
                }
                input.drifted.push(path);
                input.original.clone()
            }
        };
        run.check()
    }

    fn bind(&self, input: &InferredInput) -> Result<Revisable<(Plan, Reader)>, PipelineError> {
        let (planner, mut reader) = (&self.settings.planner, input.reader.clone());
        let sample = match planner.needs_sample() || reader.fields().is_empty() {
            true => match first_records(&reader)? {
                Continue(sample) => sample,
                Break(revision) => return Ok(Break(revision)),
            },
            false => None,
        };
        let columns = InputColumns {
            fields: reader.fields(),
            typing: reader.typing(),
            is_listed: reader.declares_columns(),
            is_empty: sample.is_none()
                && reader.is_replayable()
                && (planner.needs_sample() || reader.fields().is_empty()),
            sample,
            geo: reader.geo_metadata(),
            annotations: reader.annotations().clone(),
            repeats: reader.repeated_names().clone(),
            drifted: input.drifted.clone(),
        };
        let planned = planner.draft(&columns).and_then(|draft| {
            draft.read_as.apply(&mut reader)?;
            let is_settled = *reader.schema()?.fields() == columns.fields;
            is_settled.then(draft.finish).transpose()
        });
        let may_show_more = !input.is_surveyed && reader.may_widen() && !reader.is_fully_read();
        Ok(match planned {
            Ok(None) => Break(Revision::Retyped(reader.into())),
            // The footers of the other files tell which columns they have, and so which to skip.
            Ok(Some(plan)) if may_show_more && self.projection(&plan, &reader).is_some() => {
                Break(Revision::Unseen(reader.into()))
            }
            // They also tell which of the first file's metadata holds for all.
            Ok(Some(_)) if may_show_more && !columns.annotations.of_schema().is_empty() => {
                Break(Revision::Unseen(reader.into()))
            }
            Ok(Some(plan)) => Continue((plan, reader)),
            Err(error) if may_show_more && later_records_may_mend(&error, &reader) => {
                Break(Revision::Unseen(reader.into()))
            }
            Err(error) => return Err(error),
        })
    }

    /// The only columns to decode, if that saves work. A rejected record is saved whole.
    fn projection(&self, plan: &Plan, reader: &Reader) -> Option<Vec<String>> {
        plan.needed_columns()
            .filter(|_| reader.typing() == Typing::Declared && !self.settings.takes_rejects)
    }

    fn pass(
        &self,
        plan: Plan,
        reader: Reader,
        input: &InferredInput,
    ) -> Result<Revisable<(Finished, Reader)>, PipelineError> {
        let PassSettings { takes_rejects, load_id, run, .. } = &self.settings;
        run.control.start_pass(reader.size());
        let (plain_size, is_replayable) = (reader.plain_size(), reader.is_replayable());
        let mut scanned = reader.clone();
        let projection = self.projection(&plan, &reader).filter(|_| reader.is_fully_read());
        projection.iter().for_each(|columns| scanned.keep_columns(columns));
        let scan = if *takes_rejects { scanned.scan_with_rejects() } else { scanned.scan() };

        let pass = Pass {
            scan: &scan,
            plan: &plan,
            outlet: self.outlet(),
            plain_size,
            takes_rejects: *takes_rejects,
            may_drift: &|path| plan.follows_drift && is_replayable && !input.drifted.contains(path),
            load_id: load_id.as_deref(),
        };
        Ok(match pass.run()? {
            Passed::Whole(written) => {
                Continue((Finished { plan, written: *written }, scan.finish()))
            }
            Passed::Widened if projection.is_some() => {
                return Err(internal("a final schema has widened"));
            }
            Passed::Widened => Break(Revision::Widened(scan.into())),
            Passed::Drifted(path) => Break(Revision::Drifted(path)),
            Passed::Overflowed => Break(Revision::Overflowed),
        })
    }
}

/// Whether the records that have not been read could make a setting valid.
fn later_records_may_mend(error: &PipelineError, reader: &Reader) -> bool {
    // The header of a single file has told every name, though not yet every type.
    let may_gain_columns = reader.typing() == Typing::Json || reader.source_count() > 1;
    match error {
        PipelineError::Config(InvalidSetting::UnknownColumn { .. }) => may_gain_columns,
        PipelineError::Expression { source, .. } if source.message.starts_with("unknown") => {
            source.message.starts_with("unknown column") && may_gain_columns
        }
        PipelineError::Config(InvalidSetting::SchemeColumn { .. })
        | PipelineError::Expression { .. } => true,
        PipelineError::Refused(refusal) => {
            matches!(**refusal, Refusal::UnrelatedInput { .. }) && may_gain_columns
        }
        _ => false,
    }
}

/// The first records, where reading them does not use them up.
fn first_records(reader: &Reader) -> Result<Revisable<Option<RecordBatch>>, ReadError> {
    if !reader.is_replayable() {
        return Ok(Continue(None));
    }
    let (scan, size) =
        (reader.clone().scan(), ChunkSize { batch_bytes: 32 << 10, ..ChunkSize::default() });
    let batches = std::iter::from_fn(|| scan.next_chunk(size)).map(|mut chunk| chunk.next_batch());
    let first = batches
        .filter_map(Result::transpose)
        .find(|own| own.as_ref().map_or(true, |own| own.records.num_rows() > 0));
    match first.transpose() {
        Err(ReadError::Widened) => Ok(Break(Revision::Widened(scan.into()))),
        first => Ok(Continue(first?.map(|batch| batch.records))),
    }
}
