//! Takes the values of some lookups from the batches of a probe.

use std::sync::Arc;

use arrow_array::{ArrayRef, UInt32Array};
use arrow_schema::{ArrowError, Field, Fields};
use arrow_select::take::take;
use lakeql_partition::{Groups, PartitionPath};
use lakeql_table::{Column, Dataset};

use super::lookup::{Lookup, Place, WouldBeKey};
use crate::bind::{StoredRows, batch_of, nested};
use crate::error::{PipelineError, internal};

pub(super) struct Extractor(Vec<Extract>);

enum Extract {
    /// The places that lead to it in a batch.
    Stored(Vec<usize>),
    /// Its value in each file.
    Constant(ArrayRef),
    Computed(Box<Lookup>, Arc<WouldBeKey>, Extractor),
}

impl Extractor {
    /// For files in these partitions. The columns that a probe must read join `columns`.
    pub(super) fn new<'a>(
        lookups: impl IntoIterator<Item = &'a Lookup>,
        dataset: &Dataset,
        partitions: &[PartitionPath],
        columns: &mut Vec<Column>,
    ) -> Result<Self, PipelineError> {
        let mut extracts = Vec::new();
        for lookup in lookups {
            match &lookup.place {
                Place::Stored(root, members) => {
                    let place = columns.iter().position(|own| own.name == root.name);
                    let place = place.unwrap_or_else(|| {
                        columns.push(Column::clone(root));
                        columns.len() - 1
                    });
                    extracts.push(Extract::Stored([&[place], &members[..]].concat()));
                }
                Place::Computed(key) => {
                    let inputs = Vec::from_iter(key.inputs.iter().map(|(_, input)| input));
                    let inputs = Self::new(inputs, dataset, partitions, columns)?;
                    extracts.push(Extract::Computed(lookup.clone().into(), key.clone(), inputs));
                }
                Place::Directory(_) | Place::Elsewhere => {
                    let values = lookup.constants(dataset, partitions.iter())?;
                    extracts.extend(values.map(Extract::Constant));
                }
            }
        }
        Ok(Self(extracts))
    }

    pub(super) fn extract(&self, rows: &StoredRows<'_>) -> Result<Vec<ArrayRef>, PipelineError> {
        self.arrays(rows).map_err(internal)
    }

    fn arrays(&self, rows: &StoredRows<'_>) -> Result<Vec<ArrayRef>, ArrowError> {
        let array = |extract: &Extract| match extract {
            Extract::Stored(places) => nested(rows.columns, places),
            Extract::Constant(values) => {
                take(values, &UInt32Array::from_value(rows.first.unit, rows.count), None)
            }
            Extract::Computed(lookup, key, inputs) => {
                compute(lookup, key, inputs.arrays(rows)?, rows.count)
            }
        };
        self.0.iter().map(array).collect()
    }
}

/// The key of each row. It is null for a row that would have no partition.
fn compute(
    lookup: &Lookup,
    key: &WouldBeKey,
    inputs: Vec<ArrayRef>,
    rows: usize,
) -> Result<ArrayRef, ArrowError> {
    let field = |(name, input): &(String, Lookup)| Field::new(name, input.data_type.clone(), true);
    let batch = batch_of(&Fields::from_iter(key.inputs.iter().map(field)), inputs, rows)?;
    let mut grouper = key.partitioner.batch_grouper();
    let ids = grouper.group(&batch).ids.into_iter();
    let ids = UInt32Array::from_iter(ids.map(|id| Some(id).filter(|&id| id != Groups::REJECTED)));
    let layout = key.partitioner.layout();
    let texts = grouper.paths().iter().map(|path| layout.values(path)?.swap_remove(key.level));
    take(&lookup.parse(texts, key.time_zone).0, &ids, None)
}
