//! The threads of one pass. Each takes whatever work is ready, so none has a fixed role.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, PoisonError};

use arrow_select::take::take;
use foldhash::HashSet;
use lakeql_partition::PartitionPath;
use lakeql_read::Scan;

use super::assemble::{OpenFile, Sent, send_alone};
use super::buffer::{Buffer, Filing, Job, Partition};
use super::encode::{Encoder, Group};
use super::route::{Routed, Router};
use super::sort::Sorter;
use super::spill::Spill;
use super::unpack::{FewValues, Unpacker};
use super::upload::Uploader;
use super::vocabulary::{Vocabulary, vocabularies};
use super::{Limits, lock};
use crate::control::Run;
use crate::error::internal;
use crate::plan::Plan;
use crate::plan::target::Placement;
use crate::rejects::Rejects;
use crate::state::staged::StagedFile;
use crate::{Compression, PipelineError};

/// One pass over the input.
pub(crate) struct Pass<'a> {
    pub(crate) scan: &'a Scan,
    pub(crate) plan: &'a Plan,
    pub(crate) limits: Limits,
    pub(crate) compression: Compression,
    pub(crate) takes_rejects: bool,
    /// In a feed, a value that does not fit starts a version, and is no reason to reject a record.
    pub(crate) stops_at_drift: bool,
    pub(crate) uploader: &'a Uploader,
    pub(crate) run: &'a Run,
}

pub(crate) struct Written {
    /// By target and partition, and then in the order of their rows.
    pub(crate) files: Vec<StagedFile>,
    pub(crate) records_read: u64,
    pub(crate) rejects: Rejects,
}

struct Workers<'a> {
    pass: &'a Pass<'a>,
    vocabularies: &'a [Vec<Vocabulary>],
    encoders: Vec<Encoder<'a>>,
    spill: &'a Spill,
    state: Mutex<State<'a>>,
    /// Signalled when a chunk joins the buffer, or the pass fails.
    advanced: Condvar,
}

struct State<'a> {
    buffer: Buffer<'a>,
    /// Chunks join the buffer in the input's order. These are done and wait for earlier ones.
    chunks_joined: u64,
    early: BTreeMap<u64, Result<Routed, PipelineError>>,
    records_read: u64,
    rejects: Rejects,
    files: Vec<(usize, StagedFile)>,
    failure: Option<PipelineError>,
}

impl Pass<'_> {
    fn sorts(&self) -> bool {
        self.plan.targets.iter().any(|target| !target.sort_by.is_empty())
    }

    pub(crate) fn run(&self) -> Result<Written, PipelineError> {
        let targets = &self.plan.targets;
        let share = self.limits.vocabulary_bytes() / targets.len();
        let vocabularies: Vec<_> =
            targets.iter().map(|target| vocabularies(&target.stored, share)).collect();
        let encoders = targets
            .iter()
            .map(|target| Encoder::new(target, self.compression))
            .collect::<Result<_, _>>();
        let spill = Spill::default();
        let state = State {
            buffer: Buffer::new(self.limits, &spill, !self.sorts()),
            chunks_joined: 0,
            early: BTreeMap::new(),
            records_read: 0,
            rejects: Rejects::default(),
            files: Vec::new(),
            failure: None,
        };
        let workers = Workers {
            pass: self,
            vocabularies: &vocabularies,
            encoders: encoders.map_err(internal)?,
            spill: &spill,
            state: Mutex::new(state),
            advanced: Condvar::new(),
        };

        workers.on_all_threads(|| workers.read())?;
        if self.sorts() {
            let next = AtomicUsize::new(0);
            workers.on_all_threads(|| workers.sort_large_partitions(&next))?;
        }
        let unfiled = Mutex::new(lock(&workers.state).buffer.close());
        workers.on_all_threads(|| {
            workers.encode_ready()?;
            std::iter::from_fn(|| lock(&unfiled).pop()).try_for_each(|id| workers.send_files(id))
        })?;

        let State { mut files, records_read, rejects, .. } =
            workers.state.into_inner().unwrap_or_else(PoisonError::into_inner);
        files.sort_by(|(i, a), (j, b)| (a.area, &a.partition, i).cmp(&(b.area, &b.partition, j)));
        Ok(Written {
            files: files.into_iter().map(|(_, file)| file).collect(),
            records_read,
            rejects,
        })
    }
}

impl Workers<'_> {
    fn on_all_threads(
        &self,
        work: impl Fn() -> Result<(), PipelineError> + Sync,
    ) -> Result<(), PipelineError> {
        let work = || {
            let panicked = |panic: Box<dyn std::any::Any + Send>| {
                let message = panic
                    .downcast_ref::<String>()
                    .map(String::as_str)
                    .or_else(|| panic.downcast_ref().copied());
                Err(internal(message.unwrap_or("a worker thread panicked")))
            };
            if let Err(error) = catch_unwind(AssertUnwindSafe(&work)).unwrap_or_else(panicked) {
                lock(&self.state).failure.get_or_insert(error);
                self.advanced.notify_all();
            }
        };
        std::thread::scope(|scope| {
            for _ in 1..self.pass.limits.threads {
                // Fewer threads do the same work.
                _ = std::thread::Builder::new().name("lakeql".into()).spawn_scoped(scope, work);
            }
            work();
        });
        lock(&self.state).failure.take().map_or(Ok(()), Err)
    }

    fn check(&self, state: &State<'_>) -> Result<(), PipelineError> {
        let has_failed = state.failure.is_some() || self.pass.uploader.has_failed();
        if has_failed { Err(PipelineError::Cancelled) } else { self.pass.run.check() }
    }

    fn read(&self) -> Result<(), PipelineError> {
        let Pass { plan, limits, scan, .. } = self.pass;
        let mut router = Router::new(plan, self.vocabularies, self.pass.takes_rejects);
        loop {
            if !self.pass.sorts() {
                self.encode_ready()?;
            }
            let is_far_ahead = |state: &mut State<'_>| {
                state.failure.is_none() && state.early.len() as u64 >= limits.chunks_ahead()
            };
            let state = self
                .advanced
                .wait_while(lock(&self.state), is_far_ahead)
                .unwrap_or_else(PoisonError::into_inner);
            self.check(&state)?;
            let size = limits.chunk_size(state.buffer.partitions.len(), plan.deriver.fields.len());
            drop(state);

            let Some(chunk) = scan.next_chunk(size) else { return Ok(()) };
            let sequence = chunk.sequence();
            let routed = router.route(chunk, &|target, paths| self.register(target, paths));
            let mut state = lock(&self.state);
            state.early.insert(sequence, routed);
            // The failure is set under this lock, so that no later chunk can fail first.
            if state.failure.is_none() {
                state.failure = self.join_chunks(&mut state).err();
            }
            self.advanced.notify_all();
        }
    }

    fn join_chunks(&self, state: &mut State<'_>) -> Result<(), PipelineError> {
        while let Some(routed) = state.early.remove(&state.chunks_joined) {
            let Routed { records, pieces, bad_records } = routed?;
            for bad in bad_records {
                if !self.pass.takes_rejects || (self.pass.stops_at_drift && bad.is_drift()) {
                    return Err(bad.error(state.records_read));
                }
                state.rejects.add(&bad.position, &bad.reason(state.records_read), &bad.raw)?;
            }
            pieces.into_iter().for_each(|(partition, piece)| state.buffer.add(partition, piece));
            state.buffer.make_room()?;
            state.records_read += records;
            state.chunks_joined += 1;
        }
        self.pass.run.control.set_read(state.records_read, self.pass.scan.bytes_read());
        Ok(())
    }

    fn register(
        &self,
        target: usize,
        paths: &[PartitionPath],
    ) -> Result<Vec<usize>, PipelineError> {
        let buffer = &mut lock(&self.state).buffer;
        let partitions = paths.iter().map(|path| buffer.partition(target, path)).collect();
        let limit = self.pass.limits.max_partitions;
        let Placement::ByValues(partitioner) = &self.pass.plan.targets[target].placement else {
            return Ok(partitions);
        };
        let paths = || {
            buffer
                .partitions
                .iter()
                .filter(|partition| partition.target == target)
                .map(|partition| &partition.path)
        };
        if buffer.partitions.len() <= limit || paths().count() <= limit {
            return Ok(partitions);
        }
        let values_at = |level: usize| {
            paths()
                .filter_map(|path| path.as_str().split('/').nth(level))
                .collect::<HashSet<_>>()
                .len()
        };
        let layout = partitioner.layout();
        let (values, level) =
            (0..layout.levels()).map(|level| (values_at(level), level)).max().unwrap_or_default();
        let key = layout
            .level_keys()
            .get(level)
            .copied()
            .flatten()
            .map_or_else(|| format!("level {} of {layout}", level + 1), str::to_owned);
        Err(PipelineError::TooManyPartitions { limit, key, values })
    }

    fn sort_large_partitions(&self, next: &AtomicUsize) -> Result<(), PipelineError> {
        loop {
            let id = next.fetch_add(1, Relaxed);
            let mut state = lock(&self.state);
            let Some(target) = state.buffer.partitions.get(id).map(|partition| partition.target)
            else {
                return Ok(());
            };
            let Some(sorter) = self.sorter(target)? else { continue };
            let Some(backlogs) = state.buffer.take_unsorted(id) else { continue };
            drop(state);
            sorter.sort(backlogs, self.spill, &mut |piece| {
                let mut state = lock(&self.state);
                self.check(&state)?;
                state.buffer.add(id, piece);
                Ok(state.buffer.make_room()?)
            })?;
        }
    }

    fn sorter(&self, target: usize) -> Result<Option<Sorter<'_>>, PipelineError> {
        let spec = &self.pass.plan.targets[target];
        (!spec.sort_by.is_empty())
            .then(|| Sorter::new(spec, &self.vocabularies[target]))
            .transpose()
    }

    /// Encodes the full backlogs, and sends the files that they complete.
    fn encode_ready(&self) -> Result<(), PipelineError> {
        loop {
            let mut state = lock(&self.state);
            self.check(&state)?;
            let Some(job) = state.buffer.next_job() else { return Ok(()) };
            let (id, index) = (job.partition, job.group);
            let partition = &state.buffer.partitions[id];
            let (target, is_sorted) = (partition.target, partition.is_sorted);
            drop(state);

            let group = self.encode(job, target, is_sorted)?;
            lock(&self.state).buffer.add_group(id, index, group);
            self.send_files(id)?;
            lock(&self.state).buffer.make_room()?;
        }
    }

    /// Sends those of a partition's row groups that are due.
    fn send_files(&self, id: usize) -> Result<(), PipelineError> {
        let (spill, uploader) = (self.spill, self.pass.uploader);
        loop {
            let mut state = lock(&self.state);
            let Some(Filing { mut groups, file, completes }) = state.buffer.next_filing(id) else {
                return Ok(());
            };
            let Partition { target, path, .. } = &state.buffer.partitions[id];
            let (encoder, partition) = (&self.encoders[*target], path.clone());
            drop(state);

            let Sent { path, rows, bytes } = if file.is_none() && groups.len() == 1 {
                send_alone(groups.remove(0), spill, uploader)?
            } else {
                let mut file = file.map_or_else(|| OpenFile::new(encoder, uploader), Ok)?;
                groups.into_iter().try_for_each(|group| file.append(group, spill))?;
                if completes.is_none() {
                    lock(&self.state).buffer.keep_open(id, file);
                    continue;
                }
                file.finish(encoder)?
            };
            let (area, version) = (encoder.target.area, encoder.target.version);
            let file = StagedFile { path, area, version, partition, rows, bytes };
            lock(&self.state).files.extend(completes.map(|index| (index, file)));
            self.pass.run.control.add_file();
        }
    }

    fn encode(&self, job: Job, target: usize, is_sorted: bool) -> Result<Group, PipelineError> {
        let (encoder, rows) = (&self.encoders[target], job.backlog.rows);
        if encoder.target.stored.is_empty() {
            return Err(PipelineError::Refused(
                "there is no column to store: the records are empty, or every column is a \
                 directory key"
                    .into(),
            ));
        }
        let loaded = job.backlog.load(self.spill)?;
        let group = match self.sorter(target)?.filter(|_| !is_sorted) {
            Some(sorter) => {
                let (columns, order) = sorter.order(loaded.pieces())?;
                drop(loaded);
                encoder
                    .encode(rows, || columns.iter().map(|column| Ok(take(column, &order, None)?)))
            }
            None => encoder.encode(rows, || {
                let mut unpacker = Unpacker::new(
                    loaded.pieces(),
                    &self.vocabularies[target],
                    FewValues::Dictionary,
                );
                encoder
                    .target
                    .stored
                    .iter()
                    .map(move |field| Ok(unpacker.next_column(field.data_type())?))
            }),
        };
        group.map_err(internal)
    }
}
