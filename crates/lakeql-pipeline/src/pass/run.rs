//! Runs a pass, and accounts for every record.

use std::mem::take;
use std::sync::{Arc, Mutex};

use lakeql_parquet::{Chunk, ChunkSize, Input, Rows};
use lakeql_read::{ReadError, Scan};

use super::files::{self, Files, WrittenFile};
use super::held::{Held, HeldRecords, Shelf, Survivors};
use super::limits::Limits;
use super::partitions::PartitionNumbers;
use super::route::{Routed, Router};
use super::stamp::Stamp;
use super::upload::Uploader;
use crate::bind::{Plan, Target};
use crate::config::FileOptions;
use crate::control::Run;
use crate::error::{PipelineError, internal};
use crate::keys::RowSet;
use crate::rejects::Rejects;
use crate::sync::lock;

/// Where the files of one attempt go.
pub(crate) struct Outlet<'a> {
    pub(crate) options: &'a FileOptions,
    pub(crate) limits: Limits,
    pub(crate) stamp: &'a Stamp,
    pub(crate) uploader: &'a Uploader,
    pub(crate) run: &'a Run,
}

pub(crate) struct Pass<'a> {
    pub(crate) scan: &'a Scan,
    pub(crate) plan: &'a Plan,
    pub(crate) outlet: Outlet<'a>,
    /// About the size of the input, if that is not compressed.
    pub(crate) plain_size: Option<u64>,
    pub(crate) takes_rejects: bool,
    /// Whether a value that does not fit the table's type at this path calls for another plan.
    pub(crate) may_drift: &'a (dyn Fn(&Vec<String>) -> bool + Sync),
    pub(crate) load_id: Option<&'a str>,
}

/// How a pass has ended.
pub(crate) enum Passed {
    Whole(Box<Written>),
    /// A late record has a new column, or needs a wider type than the input had shown.
    Widened,
    /// A value at this path does not fit the table's type, which may change.
    Drifted(Vec<String>),
    /// Its files were to be stored after its end, and have outgrown the room for that.
    Overflowed,
}

#[derive(Default)]
pub(crate) struct Written {
    pub(crate) files: Vec<WrittenFile>,
    pub(crate) records_read: u64,
    pub(crate) records_filtered: u64,
    pub(crate) rejects: Rejects,
    /// The records of a load with a key, which are in no file yet.
    pub(crate) held: Option<Held>,
}

impl Written {
    /// The records that are neither filtered nor rejected.
    pub(crate) fn records_taken(&self) -> u64 {
        self.records_read - self.records_filtered - self.rejects.count
    }
}

/// What the reading threads share.
struct Records<'a> {
    pass: &'a Pass<'a>,
    /// One for each target.
    partitions: &'a [Mutex<PartitionNumbers>],
    shelf: &'a Shelf,
    tally: Mutex<Written>,
    drifted: Mutex<Option<Vec<String>>>,
}

impl Pass<'_> {
    pub(crate) fn run(&self) -> Result<Passed, PipelineError> {
        let targets = &self.plan.targets;
        let partitions: Arc<[_]> = targets.iter().map(|_| Mutex::default()).collect();
        // Held records and their keys take the room that rows waiting for their files would have.
        let room = self.outlet.options.memory / 8;
        let shelf = Arc::new(Shelf::new(room));
        let held =
            self.plan.keying.as_ref().map(|_| Held::new(shelf.clone(), partitions.clone(), room));
        let records = Records {
            pass: self,
            partitions: &partitions,
            shelf: &shelf,
            tally: Mutex::new(Written { held, ..Written::default() }),
            drifted: Mutex::default(),
        };
        let files = self.outlet.write(targets, &partitions, &records);

        let drifted = lock(&records.drifted).take();
        match (files, drifted) {
            (Err(_), Some(path)) => Ok(Passed::Drifted(path)),
            (Err(PipelineError::Read(ReadError::Widened)), _) => Ok(Passed::Widened),
            (Err(_), _) if self.outlet.uploader.has_overflowed() => Ok(Passed::Overflowed),
            (files, _) => {
                let written = Written { files: files?, ..take(&mut *lock(&records.tally)) };
                let expected = if written.held.is_some() { 0 } else { written.records_taken() };
                check_row_counts(targets, &written.files, expected)?;
                Ok(Passed::Whole(Box::new(written)))
            }
        }
    }
}

impl Outlet<'_> {
    /// Writes the held records that are not `superseded`, of which `expected` are no deletes.
    pub(crate) fn release(
        &self,
        targets: &[Target],
        held: &HeldRecords,
        superseded: &RowSet,
        expected: u64,
    ) -> Result<Vec<WrittenFile>, PipelineError> {
        let survivors = Survivors { held, superseded, next: 0.into() };
        let files = self.write(targets, &held.partitions, &survivors)?;
        check_row_counts(targets, &files, expected).map(|()| files)
    }

    fn write(
        &self,
        targets: &[Target],
        partitions: &[Mutex<PartitionNumbers>],
        input: &impl Input<Error = PipelineError>,
    ) -> Result<Vec<WrittenFile>, PipelineError> {
        let outputs = Vec::from_iter(targets.iter().map(|target| target.output.clone()));
        let files = Files {
            targets,
            partitions,
            uploader: self.uploader,
            idle_streams: self.limits.streams,
            control: &self.run.control,
            stamp: self.stamp,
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
        lakeql_parquet::write(&outputs, self.options.resources(), input, &files, check)?;
        Ok(files.into_written())
    }
}

/// For each target, the footers must count every record that was to be written.
fn check_row_counts(
    targets: &[Target],
    files: &[WrittenFile],
    expected: u64,
) -> Result<(), PipelineError> {
    for target in 0..targets.len() {
        let files = files.iter().filter(|file| file.target == target);
        let rows = files.map(|file| file.facts.rows).sum::<u64>();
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
        Router::new(self.pass.plan, self.pass.load_id, self.pass.takes_rejects, self.shelf)
    }

    fn read(
        &self,
        router: &mut Router<'a>,
        ChunkSize { batch_bytes, max_bytes, .. }: ChunkSize,
        rows: &mut Rows<'_>,
    ) -> Option<Chunk<Self>> {
        let Pass { scan, plan, outlet: Outlet { options, .. }, .. } = self.pass;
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
        Routed { records, filtered, bad_records, held }: Routed,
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
        if let Some(all) = &mut tally.held {
            held.into_iter().try_for_each(|batch| all.add(batch))?;
        }
        tally.records_read += records;
        tally.records_filtered += filtered;
        self.pass.outlet.run.control.set_read(tally.records_read, self.pass.scan.bytes_read());
        Ok(())
    }

    fn size_hint(&self) -> Option<u64> {
        self.pass.plain_size
    }
}
