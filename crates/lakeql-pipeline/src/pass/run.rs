//! Runs a pass, and accounts for every record.

use std::mem::take;
use std::sync::Mutex;

use chrono::{DateTime, Utc};
use lakeql_parquet::{Chunk, ChunkSize, Input, Rows};
use lakeql_read::{ReadError, Scan};
use uuid::Uuid;

use super::files::{self, Files, WrittenFile};
use super::limits::Limits;
use super::partitions::PartitionNumbers;
use super::route::{Routed, Router};
use super::upload::Uploader;
use crate::bind::Plan;
use crate::config::FileOptions;
use crate::control::Run;
use crate::error::{PipelineError, internal};
use crate::rejects::Rejects;
use crate::sync::lock;

pub(crate) struct Pass<'a> {
    pub(crate) scan: &'a Scan,
    pub(crate) plan: &'a Plan,
    pub(crate) limits: Limits,
    pub(crate) options: &'a FileOptions,
    /// The size of the input, if it is uncompressed text.
    pub(crate) text_size: Option<u64>,
    pub(crate) takes_rejects: bool,
    /// Whether a value that does not fit the table's type at this path calls for another plan.
    pub(crate) may_drift: &'a (dyn Fn(&Vec<String>) -> bool + Sync),
    pub(crate) attempt: Uuid,
    pub(crate) load_id: Option<&'a str>,
    pub(crate) load_time: DateTime<Utc>,
    pub(crate) uploader: &'a Uploader,
    pub(crate) run: &'a Run,
}

/// How a pass has ended.
pub(crate) enum Passed {
    Whole(Box<Written>),
    /// A late record has a new column, or needs a wider type than the input had shown.
    Widened,
    /// A value at this path does not fit the table's type, which may change.
    Drifted(Vec<String>),
}

#[derive(Default)]
pub(crate) struct Written {
    pub(crate) files: Vec<WrittenFile>,
    pub(crate) records_read: u64,
    pub(crate) records_filtered: u64,
    pub(crate) rejects: Rejects,
}

impl Written {
    pub(crate) fn records_written(&self) -> u64 {
        self.records_read - self.records_filtered - self.rejects.count
    }
}

/// What the reading threads share.
struct Records<'a> {
    pass: &'a Pass<'a>,
    /// One for each target.
    partitions: &'a [Mutex<PartitionNumbers>],
    tally: Mutex<Written>,
    drifted: Mutex<Option<Vec<String>>>,
}

impl Pass<'_> {
    pub(crate) fn run(&self) -> Result<Passed, PipelineError> {
        let targets = &self.plan.targets;
        let outputs = Vec::from_iter(targets.iter().map(|target| target.output.clone()));
        let partitions = &Vec::from_iter(targets.iter().map(|_| Mutex::default()));
        let records =
            Records { pass: self, partitions, tally: Mutex::default(), drifted: Mutex::default() };
        let files = Files {
            targets,
            partitions,
            uploader: self.uploader,
            idle_streams: self.limits.streams,
            control: &self.run.control,
            attempt: self.attempt,
            load_time: self.load_time,
            schemas: files::schemas(targets),
            written: Mutex::default(),
        };
        let check = || {
            if self.uploader.has_failed() {
                Err(PipelineError::Cancelled)
            } else {
                self.run.check()
            }
        };
        let outcome =
            lakeql_parquet::write(&outputs, self.options.resources(), &records, &files, check);

        let drifted = lock(&records.drifted).take();
        match (outcome, drifted) {
            (Err(_), Some(path)) => Ok(Passed::Drifted(path)),
            (Err(PipelineError::Read(ReadError::Widened)), _) => Ok(Passed::Widened),
            (outcome, _) => {
                outcome?;
                let written =
                    Written { files: files.into_written(), ..take(&mut *lock(&records.tally)) };
                check_row_counts(targets.len(), &written).map(|()| Passed::Whole(Box::new(written)))
            }
        }
    }
}

/// For each target, the footers must count every record that was neither filtered nor rejected.
fn check_row_counts(targets: usize, written: &Written) -> Result<(), PipelineError> {
    for target in 0..targets {
        let files = written.files.iter().filter(|file| file.target == target);
        let (rows, expected) =
            (files.map(|file| file.facts.rows).sum::<u64>(), written.records_written());
        if rows != expected {
            return Err(internal(format!(
                "{expected} records were to be written, and the files hold {rows}"
            )));
        }
    }
    Ok(())
}

impl<'a> Input for Records<'a> {
    type Error = PipelineError;
    type Worker = Router<'a>;
    type Payload = Routed;

    fn worker(&self) -> Router<'a> {
        Router::new(self.pass.plan, self.pass.load_id, self.pass.takes_rejects)
    }

    fn read(
        &self,
        router: &mut Router<'a>,
        ChunkSize { batch_bytes, max_bytes, .. }: ChunkSize,
        rows: &mut Rows<'_>,
    ) -> Option<Chunk<Self>> {
        let Pass { scan, plan, options, .. } = self.pass;
        let chunk = scan.next_chunk(lakeql_read::ChunkSize { batch_bytes, max_bytes })?;
        let number = chunk.sequence();
        let payload = router.route(chunk, rows, &|target, paths| {
            let mut known = lock(&self.partitions[target]);
            let numbers = paths.iter().map(|path| known.number(path)).collect();
            known.check(&plan.targets[target].placement, options.max_partitions).map(|()| numbers)
        });
        Some(Chunk { number, payload })
    }

    fn accept(
        &self,
        Routed { records, filtered, bad_records }: Routed,
    ) -> Result<(), PipelineError> {
        let tally = &mut *lock(&self.tally);
        for bad in bad_records {
            let index = tally.records_read + bad.index;
            let drift = bad.drift().filter(|path| (self.pass.may_drift)(path));
            if drift.is_some() || !self.pass.takes_rejects {
                *lock(&self.drifted) = drift.cloned();
                return Err(bad.into_error(index));
            }
            tally.rejects.add(index, &bad.position, &bad.reason(index), &bad.raw)?;
        }
        tally.records_read += records;
        tally.records_filtered += filtered;
        self.pass.run.control.set_read(tally.records_read, self.pass.scan.bytes_read());
        Ok(())
    }

    fn size_hint(&self) -> Option<u64> {
        self.pass.text_size
    }
}
