//! One of the directories that a load writes, and how a batch becomes its rows.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, new_null_array};
use arrow_schema::{DataType, Fields};
use foldhash::HashMap;
use lakeql_partition::{Layout, PartitionPath, Partitioner, Tz, points_to_wkb};
use lakeql_read::RowFault;

use super::columns::relabel;
use super::derive::batch_of;
use super::layout::raw_field;
use super::names::{resolve, unknown_column};
use crate::PipelineError;
use crate::error::internal;
use crate::state::{Area, Column, fields_of};

/// How a row finds its partition.
pub(crate) enum Placement {
    ByValues(Partitioner),
    /// Each source lies in one partition already.
    BySource(Vec<PartitionPath>),
}

pub(crate) struct Target {
    pub(crate) area: Area,
    /// The feed version, or 1.
    pub(crate) version: u32,
    pub(crate) placement: Placement,
    /// All the table's columns, and where each comes from.
    fields: Fields,
    origins: Vec<Option<Origin>>,
    zone: Tz,
    /// The columns that the files hold: all but the directories' own.
    pub(crate) stored: Fields,
    stored_places: Vec<usize>,
    /// The point column, among all and among the stored.
    geometry: Option<usize>,
    pub(crate) stored_geometry: Option<usize>,
    /// Indexes into `stored`.
    pub(crate) sort_by: Vec<usize>,
    /// The input's columns under the table's names.
    pub(crate) named: Vec<Column>,
}

struct Origin {
    place: usize,
    /// The input's type under the table's field names.
    relabelled: DataType,
}

pub(crate) struct TargetSpec<'a> {
    pub(crate) area: Area,
    pub(crate) version: u32,
    pub(crate) placement: Placement,
    pub(crate) layout: &'a Layout,
    pub(crate) columns: &'a [Column],
    pub(crate) named: Vec<Column>,
    pub(crate) geometry: Option<&'a str>,
    pub(crate) sort_by: &'a [String],
    pub(crate) zone: Tz,
}

/// Whether a column's values are directory names, so that the files leave it out.
pub(crate) fn is_directory_column(layout: &Layout, column: &Column) -> bool {
    layout.segments().iter().any(|segment| raw_field(segment) == Some(&column.name))
}

/// The columns that the files hold.
pub(crate) fn stored_columns(layout: &Layout, columns: &[Column]) -> Vec<Column> {
    columns.iter().filter(|column| !is_directory_column(layout, column)).cloned().collect()
}

impl Target {
    pub(crate) fn new(spec: TargetSpec<'_>) -> Result<Self, PipelineError> {
        let TargetSpec { columns, named, layout, .. } = spec;
        let places: HashMap<&str, usize> =
            named.iter().map(|column| column.name.as_str()).zip(0..).collect();
        let origin = |column: &Column| {
            let place = *places.get(column.name.as_str())?;
            Some(Origin { place, relabelled: named[place].kind.data_type() })
        };
        let fields = fields_of(columns);
        let stored_places: Vec<usize> = (0..columns.len())
            .filter(|&place| !is_directory_column(layout, &columns[place]))
            .collect();
        let stored: Fields = stored_places.iter().map(|&place| fields[place].clone()).collect();

        let mut sort_by = Vec::new();
        for name in spec.sort_by {
            match resolve(&named, name).or_else(|| resolve(columns, name)).as_deref() {
                // A directory's column is not stored, and is the same throughout a file.
                Some([column]) if !column.kind.data_type().is_nested() => {
                    sort_by.extend(stored.find(&column.name).map(|(place, _)| place));
                }
                Some(_) => {
                    return Err(PipelineError::Config(format!(
                        "--sort-by takes top-level scalar columns; derive one from {name:?} \
                         with --add-column"
                    )));
                }
                None => return Err(unknown_column("--sort-by", name, columns)),
            }
        }
        Ok(Self {
            area: spec.area,
            version: spec.version,
            placement: spec.placement,
            origins: columns.iter().map(origin).collect(),
            zone: spec.zone,
            geometry: spec.geometry.and_then(|name| Some(fields.find(name)?.0)),
            stored_geometry: spec.geometry.and_then(|name| Some(stored.find(name)?.0)),
            fields,
            stored,
            stored_places,
            sort_by,
            named,
        })
    }

    /// The table's columns. Points are still as the input has them, for errors to show.
    pub(crate) fn conform(
        &self,
        input: &[ArrayRef],
        rows: usize,
        faults: &mut Vec<RowFault>,
    ) -> Result<RecordBatch, PipelineError> {
        let mut columns = Vec::with_capacity(self.fields.len());
        for (place, (field, origin)) in self.fields.iter().zip(&self.origins).enumerate() {
            columns.push(match origin {
                None => new_null_array(field.data_type(), rows),
                Some(origin) if self.geometry == Some(place) => input[origin.place].clone(),
                Some(origin) => {
                    let array =
                        relabel(&input[origin.place], &origin.relabelled).map_err(internal)?;
                    if origin.relabelled == *field.data_type() {
                        array
                    } else {
                        let (array, misfits) = lakeql_read::convert(
                            &array,
                            field.data_type(),
                            field.name(),
                            self.zone,
                        );
                        faults.extend(misfits);
                        array
                    }
                }
            });
        }
        batch_of(&self.fields, &columns, rows)
    }

    /// The columns of a conformed batch that go into the files.
    pub(crate) fn stored_arrays(&self, batch: &RecordBatch) -> Vec<ArrayRef> {
        let column = |&place: &usize| match batch.column(place) {
            points if self.geometry == Some(place) && points.data_type() != &DataType::Binary => {
                Arc::new(points_to_wkb(points))
            }
            array => array.clone(),
        };
        self.stored_places.iter().map(column).collect()
    }
}
