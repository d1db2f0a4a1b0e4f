//! Takes one chunk from the reader to rows, each with its partition.

use std::sync::Arc;

use arrow_array::{ArrayRef, NullArray, RecordBatch};
use lakeql_expr::Origin;
use lakeql_parquet::Rows;
use lakeql_partition::{BatchGrouper, Groups, PartitionFieldError, PartitionPath, Reason};
use lakeql_read::{Batch, Chunk, RowFault};

use super::fault::{BadRecord, Cause};
use super::held::{KeyedBatch, Shelf};
use crate::bind::{Keyed, Placement, Plan, Shaped, StoredRows, Target};
use crate::error::{PipelineError, internal};
use crate::keys::RowId;

/// What became of a chunk.
#[derive(Default)]
pub(super) struct Routed {
    pub(super) records: u64,
    pub(super) filtered: u64,
    /// In the order of the records. Without a rejects file, only the first.
    pub(super) bad_records: Vec<BadRecord>,
    /// The batches of a load with a key.
    pub(super) held: Vec<KeyedBatch>,
}

/// Gives partitions of a target their numbers.
pub(super) type Register<'a> =
    dyn Fn(usize, &[PartitionPath]) -> Result<Vec<u32>, PipelineError> + 'a;

/// One thread's state.
pub(super) struct Router<'a> {
    plan: &'a Plan,
    load_id: Option<&'a str>,
    lanes: Vec<Lane<'a>>,
    takes_rejects: bool,
    shelf: &'a Shelf,
}

/// The way to one target.
struct Lane<'a> {
    target: &'a Target,
    grouper: Option<BatchGrouper>,
    /// The shared number for each of the grouper's ids.
    partitions: Vec<u32>,
}

/// The faulty rows of a batch, by their places in it as the reader gave it.
type Faults = Vec<(usize, Cause)>;

impl<'a> Router<'a> {
    pub(super) fn new(
        plan: &'a Plan,
        load_id: Option<&'a str>,
        takes_rejects: bool,
        shelf: &'a Shelf,
    ) -> Self {
        let lane = |target: &'a Target| Lane {
            target,
            grouper: match &target.placement {
                Placement::ByValues(partitioner, _) => Some(partitioner.batch_grouper()),
                Placement::BySource(_) => None,
            },
            partitions: Vec::new(),
        };
        Self { plan, load_id, lanes: plan.targets.iter().map(lane).collect(), takes_rejects, shelf }
    }

    pub(super) fn route(
        &mut self,
        mut chunk: Chunk<'_>,
        out: &mut Rows<'_>,
        register: &Register<'_>,
    ) -> Result<Routed, PipelineError> {
        let mut routed = Routed::default();
        while (self.takes_rejects || routed.bad_records.is_empty())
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
        Batch { records, faults }: Batch,
        chunk: &mut Chunk<'_>,
        out: &mut Rows<'_>,
        register: &Register<'_>,
        routed: &mut Routed,
    ) -> Result<(), PipelineError> {
        let mut bad: Faults =
            faults.into_iter().map(|RowFault { row, fault }| (row, Cause::Read(fault))).collect();
        let mut shaped = Shaped::new(self.input_columns(&records), records.num_rows());
        let origin = Origin::new(Some(chunk.source_name()), self.load_id);
        shaped.apply(&self.plan.steps, &origin)?;
        bad.extend(shaped.faults.drain(..).map(|(row, fault)| (row, Cause::Step(fault))));
        let placed = self.lanes.iter_mut().map(|lane| lane.place(&shaped, chunk, &mut bad));
        let placed: Vec<(Vec<ArrayRef>, Vec<u32>)> = placed.collect::<Result<_, _>>()?;
        let keyed = self.keys(&shaped, &placed[0].0, &origin, &mut bad)?;
        let mut faulty = Vec::new();

        // A row's first fault is the cause of its later ones.
        bad.sort_by_key(|(row, _)| *row);
        bad.dedup_by_key(|(row, _)| *row);
        bad.truncate(if self.takes_rejects { usize::MAX } else { 1 });
        let mut filtered = records.num_rows() - shaped.rows;
        for (row, cause) in bad {
            match shaped.current_row(row) {
                Some(row) => faulty.push(row),
                // The filter has seen nulls in place of what could not be read, and proves nothing.
                None => filtered -= 1,
            }
            chunk.reject(row);
            let (index, position) = (routed.records + row as u64, chunk.position(row));
            routed.bad_records.push(BadRecord {
                index,
                position,
                raw: chunk.raw_record(row),
                cause,
            });
        }
        routed.records += records.num_rows() as u64;
        routed.filtered += filtered as u64;

        if !self.takes_rejects && !routed.bad_records.is_empty() {
            return Ok(());
        }
        let mut shelved = Vec::new();
        for (index, (lane, (conformed, mut ids))) in self.lanes.iter_mut().zip(placed).enumerate() {
            let columns = lane.target.stored_arrays(&conformed);
            let deletes = keyed.iter().flat_map(|keyed| keyed.is_delete.set_indices());
            faulty.iter().copied().chain(deletes).for_each(|row| ids[row] = Groups::REJECTED);
            lane.renumber(index, &mut ids, register)?;
            if let Some(sieve) = &self.plan.sieve {
                let (first, count) = (first_row(chunk, ids.len())?, ids.len());
                sieve.sift(&StoredRows { first, count, columns: &columns }, &mut ids)?;
                routed.filtered += ids.iter().filter(|&&id| id == Rows::SKIP).count() as u64;
            }
            match keyed {
                Some(_) => shelved.push(self.shelf.put(columns, ids)?),
                None => out.push(index, &columns, &ids)?,
            }
        }
        let rows = shaped.rows;
        routed.held.extend(keyed.map(|keyed| KeyedBatch { shelved, keyed, rows, faulty }));
        Ok(())
    }

    /// The keys of a batch, if the load has a key. A delete loses the faults that do not concern it.
    fn keys(
        &self,
        shaped: &Shaped,
        conformed: &[ArrayRef],
        origin: &Origin<'_>,
        bad: &mut Faults,
    ) -> Result<Option<Keyed>, PipelineError> {
        let Some(keying) = &self.plan.keying else { return Ok(None) };
        let (dataset, mut faults) = (&self.plan.targets[0].change.dataset, Vec::new());
        let keyed = keying.apply(shaped, (dataset, conformed), origin, &mut faults)?;
        let is_delete = |row| shaped.current_row(row).is_some_and(|row| keyed.is_delete.value(row));
        bad.retain(|(row, cause)| !(cause.spares_deletes() && is_delete(*row)));
        bad.extend(
            faults.into_iter().map(|(row, fault)| (shaped.original_row(row), Cause::Step(fault))),
        );
        Ok(Some(keyed))
    }

    /// An array for each of the plan's input columns. Those that nothing needs may not be read.
    fn input_columns(&self, records: &RecordBatch) -> Vec<ArrayRef> {
        if records.num_columns() == self.plan.input.len() {
            return records.columns().to_vec();
        }
        let unread: ArrayRef = Arc::new(NullArray::new(records.num_rows()));
        let mut read = records.schema_ref().fields().iter().zip(records.columns()).peekable();
        let column = |name: &String| {
            read.next_if(|(own, _)| own.name() == name).map_or(&unread, |(_, array)| array).clone()
        };
        self.plan.input.iter().map(|field| field.name()).map(column).collect()
    }
}

/// Where the last batch of a chunk, which has `rows` rows, starts in a table's own file.
fn first_row(chunk: &Chunk<'_>, rows: usize) -> Result<RowId, PipelineError> {
    let first = chunk.first_row().filter(|first| first + rows as u64 <= u32::MAX.into());
    let first = first.ok_or_else(|| internal("the rows of a file cannot be numbered"))?;
    Ok(RowId { unit: chunk.source_index() as u32, row: first as u32 })
}

impl Lane<'_> {
    /// The columns of the target's dataset, and the partition of each row.
    fn place(
        &mut self,
        shaped: &Shaped,
        chunk: &Chunk<'_>,
        bad: &mut Faults,
    ) -> Result<(Vec<ArrayRef>, Vec<u32>), PipelineError> {
        let (target, mut misfits) = (self.target, Vec::new());
        let conformed = target.conform(&shaped.columns, shaped.rows, &mut misfits)?;
        bad.extend(
            misfits
                .into_iter()
                .map(|RowFault { row, fault }| (shaped.original_row(row), Cause::Read(fault))),
        );
        let unmet = target.constraints.faults(&conformed, shaped.rows)?.into_iter();
        bad.extend(unmet.map(|(row, fault)| (shaped.original_row(row), Cause::Step(fault))));
        let Groups { ids, errors } = match &mut self.grouper {
            Some(grouper) => {
                grouper.group(&target.keys(&shaped.columns, &conformed, shaped.rows)?)
            }
            None => {
                Groups { ids: vec![chunk.source_index() as u32; shaped.rows], errors: Vec::new() }
            }
        };
        for error in errors {
            let row = shaped.original_row(error.record_index as usize);
            bad.push((row, Cause::Partition(self.in_source_terms(error, chunk, row))));
        }
        Ok((conformed, ids))
    }

    /// The grouper has seen the table's names, and an absent key as null.
    fn in_source_terms(
        &self,
        error: PartitionFieldError,
        chunk: &Chunk<'_>,
        row: usize,
    ) -> PartitionFieldError {
        let Some(key) = self.target.key_inputs().iter().find(|key| key.field == error.field_name)
        else {
            return error;
        };
        let field_name = key.source.clone();
        match error.reason {
            Reason::Null if key.is_from_input && chunk.lacks(row, &field_name) => {
                PartitionFieldError::new(field_name, Reason::Missing, error.record_index, None)
            }
            _ => PartitionFieldError { field_name, ..error },
        }
    }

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
            (None, Placement::ByValues(..)) => &[],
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
