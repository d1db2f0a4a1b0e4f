//! One of the datasets that a pass writes, and how a batch becomes its rows.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, RecordBatch, new_null_array};
use arrow_schema::{DataType, Field, Fields, Metadata, Schema};
use foldhash::HashMap;
use lakeql_parquet::Output;
use lakeql_partition::{PartitionPath, Partitioner, geometries_to_wkb};
use lakeql_read::RowFault;
use lakeql_table::{Column, DatasetChange, described_fields, stored_fields};

use super::arrays::{Pick, batch_of, nested, picked};
use super::constraints::Constraints;
use super::geometry;
use super::scope::ColumnId;
use super::shape::Stored;
use crate::error::{PipelineError, internal};

/// How a row finds its partition.
pub(crate) enum Placement {
    /// By the values of these columns.
    ByValues(Partitioner, Vec<KeyInput>),
    /// Each source lies in one partition already.
    BySource(Vec<PartitionPath>),
}

/// A column that the layout reads.
pub(crate) struct KeyInput {
    /// The layout's name for it.
    pub(crate) field: String,
    /// Its name in the input, for errors, and whether the input is where its values come from.
    pub(crate) source: String,
    pub(crate) is_from_input: bool,
    pub(super) values: KeyValues,
}

pub(super) enum KeyValues {
    /// It is, or lies within, the dataset's column at this place, and has the dataset's type.
    Stored(usize),
    /// It is this column of the batch, which the dataset does not store.
    Unstored(ColumnId),
    /// Neither the batch nor the dataset has it.
    Missing,
}

pub(crate) struct Target {
    /// What the pass does to the dataset, so far without its files.
    pub(crate) change: DatasetChange,
    pub(crate) placement: Placement,
    pub(crate) output: Output,
    pub(crate) constraints: Constraints,
    /// All the dataset's columns, and what fills each.
    fields: Fields,
    fillers: Vec<Option<Filler>>,
    /// The places of the columns that files hold: all but the directories' own.
    stored_places: Vec<usize>,
    geometry: Option<usize>,
}

struct Filler {
    pick: Pick,
    /// The batch's type for the picked fields, under the dataset's names.
    data_type: DataType,
}

impl Target {
    /// `output` has the settings of the files. `geometry` names a column to store as WKB.
    pub(super) fn new(
        change: DatasetChange,
        placement: Placement,
        stored: &Stored,
        mut output: Output,
        geometry: Option<&str>,
    ) -> Self {
        let dataset = &change.dataset;
        let indexes: HashMap<&str, usize> =
            stored.columns.iter().map(|own| own.name.as_str()).zip(0..).collect();
        let filler = |column: &Column| {
            let index = *indexes.get(column.name.as_str())?;
            Some(Filler {
                pick: stored.picks[index].clone(),
                data_type: stored.columns[index].kind.data_type(),
            })
        };
        let fillers = dataset.columns.iter().map(filler).collect();
        let fields = stored_fields(&dataset.columns);
        let mut stored_places = Vec::from_iter(0..fields.len());
        stored_places.retain(|&place| !dataset.is_key(&dataset.columns[place]));

        let in_files = Schema::new(Fields::from_iter(
            stored_places.iter().map(|&place| fields[place].clone()),
        ));
        output.geometry = geometry.and_then(|name| in_files.index_of(name).ok());
        let geo = geometry::metadata(&dataset.columns).map(|geo| (geometry::KEY.to_owned(), geo));
        output.described_fields = Some(described_fields(&dataset.stored_columns()));
        output.schema = Arc::new(in_files.with_metadata(Metadata::from_iter(geo)));
        let geometry = geometry.and_then(|name| Some(fields.find(name)?.0));
        let constraints = Constraints::default();
        Self { change, placement, output, constraints, fields, fillers, stored_places, geometry }
    }

    /// The places of the batch's columns that it reads.
    pub(super) fn places_read(&self) -> impl Iterator<Item = usize> {
        let keys = self.key_inputs().iter().filter_map(|key| match &key.values {
            KeyValues::Unstored(id) => Some(id.root()),
            _ => None,
        });
        self.fillers.iter().flatten().map(|filler| filler.pick.place).chain(keys)
    }

    pub(crate) fn key_inputs(&self) -> &[KeyInput] {
        if let Placement::ByValues(_, keys) = &self.placement { keys } else { &[] }
    }

    /// The dataset's columns. Geometries are still as the input has them, for errors to show.
    pub(crate) fn conform(
        &self,
        batch: &[ArrayRef],
        rows: usize,
        faults: &mut Vec<RowFault>,
    ) -> Result<Vec<ArrayRef>, PipelineError> {
        let zone = self.change.dataset.partitioning.time_zone;
        let mut columns = Vec::with_capacity(self.fields.len());
        for (place, (field, filler)) in self.fields.iter().zip(&self.fillers).enumerate() {
            let Some(Filler { pick, data_type }) =
                filler.as_ref().filter(|own| !own.data_type.is_null())
            else {
                columns.push(new_null_array(field.data_type(), rows));
                continue;
            };
            if self.geometry == Some(place) {
                columns.push(batch[pick.place].clone());
                continue;
            }
            let array = picked(&batch[pick.place], &pick.members, data_type).map_err(internal)?;
            if data_type == field.data_type() {
                columns.push(array);
            } else {
                let (array, misfits) =
                    lakeql_read::convert(&array, field.data_type(), field.name(), zone);
                faults.extend(misfits);
                columns.push(array);
            }
        }
        Ok(columns)
    }

    /// The columns that the layout reads, from a batch and from what it has been conformed to.
    pub(crate) fn keys(
        &self,
        batch: &[ArrayRef],
        conformed: &[ArrayRef],
        rows: usize,
    ) -> Result<RecordBatch, PipelineError> {
        let (mut fields, mut columns) = (Vec::new(), Vec::new());
        for KeyInput { field, values, .. } in self.key_inputs() {
            let (name, array) = match values {
                KeyValues::Stored(place) => (self.fields[*place].name(), conformed[*place].clone()),
                KeyValues::Unstored(id) => (field, nested(batch, &id.0).map_err(internal)?),
                KeyValues::Missing => continue,
            };
            fields.push(Field::new(name, array.data_type().clone(), true));
            columns.push(array);
        }
        batch_of(&fields.into(), columns, rows).map_err(internal)
    }

    /// Those of the conformed columns that go into the files.
    pub(crate) fn stored_arrays(&self, conformed: &[ArrayRef]) -> Vec<ArrayRef> {
        let column = |&place: &usize| match &conformed[place] {
            array if self.geometry == Some(place) => as_wkb(array),
            array => array.clone(),
        };
        self.stored_places.iter().map(column).collect()
    }
}

/// Binary values are converted too, since GeoParquet does not allow PostGIS's extensions. They stay
/// as they are if that would lose one, which can happen when another tool's file is compacted.
fn as_wkb(geometries: &ArrayRef) -> ArrayRef {
    let wkb = geometries_to_wkb(geometries);
    let is_kept =
        geometries.data_type() == &DataType::Binary && wkb.null_count() > geometries.null_count();
    if is_kept { geometries.clone() } else { Arc::new(wkb) }
}
