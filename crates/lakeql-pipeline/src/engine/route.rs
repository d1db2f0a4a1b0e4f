//! Takes one chunk from the reader to rows, each with its partition.

use arrow_array::ArrayRef;
use lakeql_parquet::Rows;
use lakeql_partition::{BatchGrouper, Groups, PartitionFieldError, PartitionPath, Reason};
use lakeql_read::{Batch, Chunk, Fault, Position, ReadError, RowFault, TypeOrigin};

use crate::PipelineError;
use crate::plan::Plan;
use crate::plan::names::resolve;
use crate::plan::target::{Placement, Target};

/// What became of a chunk.
#[derive(Default)]
pub(super) struct Routed {
    pub(super) records: u64,
    /// In the order of the records. Without a rejects file, only the first.
    pub(super) bad_records: Vec<BadRecord>,
}

pub(super) struct BadRecord {
    /// Within the chunk.
    pub(super) index: u64,
    pub(super) position: Position,
    pub(super) raw: String,
    cause: Cause,
}

enum Cause {
    Read(Fault),
    Derive { column: String, message: String },
    Partition(PartitionFieldError),
}

impl BadRecord {
    /// `first_index` is that of the chunk's first record.
    pub(super) fn error(&self, first_index: u64) -> PipelineError {
        let (position, record_index) = (self.position.clone(), first_index + self.index);
        match &self.cause {
            Cause::Read(fault) => {
                ReadError::Record { position, fault: Box::new(fault.clone()) }.into()
            }
            Cause::Derive { column, message } => PipelineError::Derive {
                column: column.clone(),
                record_index,
                message: message.clone(),
                position,
            },
            Cause::Partition(error) => PipelineError::PartitionField {
                error: Box::new(PartitionFieldError { record_index, ..error.clone() }),
                position,
            },
        }
    }

    pub(super) fn reason(&self, first_index: u64) -> String {
        match &self.cause {
            Cause::Read(fault) => fault.to_string(),
            Cause::Derive { column, message } => {
                format!("cannot derive column {column:?}: {message}")
            }
            Cause::Partition(error) => {
                PartitionFieldError { record_index: first_index + self.index, ..error.clone() }
                    .to_string()
            }
        }
    }

    /// Whether a value does not fit the type that the table has for its column.
    pub(super) fn is_drift(&self) -> bool {
        matches!(self.cause, Cause::Read(Fault::Misfit { origin: TypeOrigin::Table, .. }))
    }
}

/// Gives partitions of a target their numbers.
pub(super) type Register<'a> =
    dyn Fn(usize, &[PartitionPath]) -> Result<Vec<u32>, PipelineError> + 'a;

/// One thread's state.
pub(super) struct Router<'a> {
    plan: &'a Plan,
    lanes: Vec<Lane<'a>>,
    keeps_going: bool,
}

/// The way to one target.
struct Lane<'a> {
    target: &'a Target,
    grouper: Option<BatchGrouper>,
    /// The shared number for each of the grouper's ids.
    partitions: Vec<u32>,
}

impl<'a> Router<'a> {
    pub(super) fn new(plan: &'a Plan, keeps_going: bool) -> Self {
        let lane = |target: &'a Target| Lane {
            target,
            grouper: match &target.placement {
                Placement::ByValues(partitioner) => Some(partitioner.batch_grouper()),
                Placement::BySource(_) => None,
            },
            partitions: Vec::new(),
        };
        Self { plan, lanes: plan.targets.iter().map(lane).collect(), keeps_going }
    }

    pub(super) fn route(
        &mut self,
        mut chunk: Chunk<'_>,
        out: &mut Rows<'_>,
        register: &Register<'_>,
    ) -> Result<Routed, PipelineError> {
        let mut routed = Routed::default();
        while (self.keeps_going || routed.bad_records.is_empty())
            && let Some(batch) = chunk.next_batch()?
        {
            if batch.records.num_rows() > 0 {
                self.route_batch(batch, &mut chunk, out, register, &mut routed)?;
            }
        }
        Ok(routed)
    }

    fn route_batch(
        &mut self,
        batch: Batch,
        chunk: &mut Chunk<'_>,
        out: &mut Rows<'_>,
        register: &Register<'_>,
        routed: &mut Routed,
    ) -> Result<(), PipelineError> {
        let rows = batch.records.num_rows();
        let read_fault = |RowFault { row, fault }| (row, Cause::Read(fault));
        let mut bad: Vec<(usize, Cause)> = batch.faults.into_iter().map(read_fault).collect();
        let columns = self.plan.deriver.apply(&batch.records, |column, error| {
            bad.push((
                error.row,
                Cause::Derive { column: column.to_owned(), message: error.message },
            ));
        })?;

        let mut grouped: Vec<(Vec<ArrayRef>, Vec<u32>)> = Vec::new();
        for lane in &mut self.lanes {
            let mut misfits = Vec::new();
            let conformed = lane.target.conform(&columns, rows, &mut misfits)?;
            bad.extend(misfits.into_iter().map(read_fault));
            let Groups { ids, errors } = match &mut lane.grouper {
                Some(grouper) => grouper.group(&conformed),
                None => Groups { ids: vec![chunk.source_index() as u32; rows], errors: Vec::new() },
            };
            bad.extend(
                errors
                    .into_iter()
                    .map(|error| (error.record_index as usize, Cause::Partition(error))),
            );
            grouped.push((lane.target.stored_arrays(&conformed), ids));
        }

        // A row's first fault is the cause of its later ones.
        bad.sort_by_key(|(row, _)| *row);
        bad.dedup_by_key(|(row, _)| *row);
        bad.truncate(if self.keeps_going { usize::MAX } else { 1 });
        for (row, cause) in bad {
            grouped.iter_mut().for_each(|(_, ids)| ids[row] = Groups::REJECTED);
            chunk.reject(row);
            let cause = match cause {
                Cause::Partition(error) => {
                    Cause::Partition(in_source_terms(error, self.plan, chunk, row))
                }
                other => other,
            };
            routed.bad_records.push(BadRecord {
                index: routed.records + row as u64,
                position: chunk.position(row),
                raw: chunk.raw_record(row),
                cause,
            });
        }
        routed.records += rows as u64;
        if self.keeps_going || routed.bad_records.is_empty() {
            for (index, (lane, (columns, mut ids))) in
                self.lanes.iter_mut().zip(grouped).enumerate()
            {
                lane.renumber(index, &mut ids, register)?;
                out.push(index, &columns, &ids)?;
            }
        }
        Ok(())
    }
}

/// The batch has the table's names, and shows an absent key as null.
fn in_source_terms(
    error: PartitionFieldError,
    plan: &Plan,
    chunk: &Chunk<'_>,
    row: usize,
) -> PartitionFieldError {
    let source = resolve(&plan.targets[0].named, &error.field_name)
        .map(|path| path.iter().map(|column| &*column.source).collect::<Vec<_>>().join("."));
    let is_derived = |name: &String| plan.deriver.derives(name);
    let is_missing = source.as_ref().is_none_or(|name| !is_derived(name) && chunk.lacks(row, name));
    let field_name = source.unwrap_or(error.field_name);
    match error.reason {
        Reason::Null if is_missing => {
            PartitionFieldError::new(field_name, Reason::Missing, error.record_index, None)
        }
        _ => PartitionFieldError { field_name, ..error },
    }
}

impl Lane<'_> {
    /// Replaces this thread's ids with the numbers that all threads share.
    fn renumber(
        &mut self,
        target: usize,
        ids: &mut [u32],
        register: &Register<'_>,
    ) -> Result<(), PipelineError> {
        let paths = match (&self.grouper, &self.target.placement) {
            (Some(grouper), _) => grouper.paths(),
            (None, Placement::BySource(paths)) => paths,
            (None, Placement::ByValues(_)) => &[],
        };
        if self.partitions.len() < paths.len() {
            self.partitions.extend(register(target, &paths[self.partitions.len()..])?);
        }
        for id in ids {
            *id = self.partitions.get(*id as usize).copied().unwrap_or(Rows::SKIP);
        }
        Ok(())
    }
}
