//! A column of a dataset's rows, whether files hold its values or directories name them.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, StringArray, new_null_array};
use arrow_cast::cast;
use arrow_schema::DataType;
use lakeql_partition::{Layout, PartitionPath, Partitioner, Transform, Tz};
use lakeql_read::{convert, type_name};
use lakeql_table::{Column, Dataset, Kind, Role, columns_along, key_column};

use crate::error::{PipelineError, Refusal};

#[derive(Clone)]
pub(super) struct Lookup {
    /// Its dotted name in the table.
    pub(super) name: String,
    pub(super) data_type: DataType,
    pub(super) place: Place,
}

#[derive(Clone)]
pub(super) enum Place {
    /// In the files: a top-level column, and the places of the struct fields within it.
    Stored(Box<Column>, Vec<usize>),
    /// In the name of the directory at this level.
    Directory(usize),
    /// In the directory that the row would have in another dataset.
    Computed(Arc<WouldBeKey>),
    /// Only another of the table's datasets has it, so it is null here.
    Elsewhere,
}

/// A directory key of the history, for the rows of the snapshot, which has no directories.
pub(super) struct WouldBeKey {
    pub(super) partitioner: Partitioner,
    pub(super) level: usize,
    pub(super) time_zone: Tz,
    /// Those of the layout's fields that the snapshot has.
    pub(super) inputs: Vec<(String, Lookup)>,
}

impl Lookup {
    /// The column at `places`, which must lead through structs alone.
    pub(super) fn column(dataset: &Dataset, places: &[usize]) -> Self {
        let path = columns_along(&dataset.columns, places);
        let name = Vec::from_iter(path.iter().map(|column| column.name.as_str())).join(".");
        let layout = dataset.layout();
        let segment = layout.segments().iter().find(|own| key_column(own) == Some(&path[0].name));
        let place = match segment.and_then(|segment| level_of(layout, segment.key.as_deref()?)) {
            Some(level) => Place::Directory(level),
            None => Place::Stored(Box::new(path[0].clone()), places[1..].to_vec()),
        };
        Self { name, data_type: path[path.len() - 1].kind.stored_type(), place }
    }

    /// The column that a dotted name means, unless it lies in a list or a map.
    pub(super) fn named(dataset: &Dataset, name: &str) -> Option<Self> {
        let places = dataset.column_names.resolve(&dataset.columns, name)?;
        let parents = columns_along(&dataset.columns, &places[..places.len() - 1]);
        let is_in_structs = parents.iter().all(|own| matches!(own.kind, Kind::Struct(_)));
        is_in_structs.then(|| Self::column(dataset, &places))
    }

    /// A key that is no column's own, such as `year`. It has the type that a catalog shows.
    pub(super) fn computed_key(layout: &Layout, name: &str) -> Option<Self> {
        let level = level_of(layout, name)?;
        let name = layout.level_keys()[level]?.to_owned();
        let segment = layout.segments().iter().find(|own| own.key.as_ref() == Some(&name));
        let data_type = match segment {
            Some(segment) if key_column(segment).is_some() => return None,
            Some(segment) if matches!(segment.transform, Transform::Component { .. }) => {
                DataType::Int32
            }
            _ => DataType::Utf8,
        };
        Some(Self { name, data_type, place: Place::Directory(level) })
    }

    /// A lookup of `other`, for the rows of `dataset`, which lacks it.
    pub(super) fn moved(self, other: &Dataset, dataset: &Dataset) -> Self {
        let level = match self.place {
            Place::Directory(level) if dataset.role == Role::Snapshot => level,
            _ => return Self { place: Place::Elsewhere, ..self },
        };
        let (layout, time_zone) = (other.layout(), other.partitioning.time_zone);
        let fields = layout.segments().iter().flat_map(|segment| segment.source.fields());
        let inputs = BTreeSet::from_iter(fields)
            .into_iter()
            .filter_map(|field| Some((field.to_owned(), Self::named(dataset, field)?)));
        let partitioner = Partitioner::new(layout.clone(), dataset.as_of.unwrap_or_default())
            .with_time_zone(time_zone)
            .with_null_partitions(true);
        let key = WouldBeKey { partitioner, level, time_zone, inputs: inputs.collect() };
        Self { place: Place::Computed(Arc::new(key)), ..self }
    }

    /// Its value in each of these partitions, unless the files hold it.
    pub(super) fn constants<'a>(
        &self,
        dataset: &Dataset,
        partitions: impl ExactSizeIterator<Item = &'a PartitionPath>,
    ) -> Result<Option<ArrayRef>, PipelineError> {
        let level = match self.place {
            Place::Stored(..) | Place::Computed(_) => return Ok(None),
            Place::Elsewhere => return Ok(Some(new_null_array(&self.data_type, partitions.len()))),
            Place::Directory(level) => level,
        };
        let partitions = Vec::from_iter(partitions);
        let texts = partitions.iter().map(|own| dataset.layout().values(own)?.swap_remove(level));
        let (values, misfit) = self.parse(texts, dataset.partitioning.time_zone);
        match misfit {
            None => Ok(Some(values)),
            Some(index) => {
                let reason = format!("its {} is no {}", self.name, type_name(&self.data_type));
                let path = dataset.path(partitions[index].as_str());
                Err(Refusal::UnreadableFile { path, reason }.into())
            }
        }
    }

    /// Texts as its values. Those that are not become null, and the first one's index is returned.
    pub(super) fn parse(
        &self,
        texts: impl Iterator<Item = Option<impl AsRef<str>>>,
        zone: Tz,
    ) -> (ArrayRef, Option<usize>) {
        let texts: ArrayRef = Arc::new(StringArray::from_iter(texts));
        let values = match &self.data_type {
            time if time.is_temporal() => convert(&texts, time, &self.name, zone).0,
            other => cast(&texts, other).unwrap_or_else(|_| new_null_array(other, texts.len())),
        };
        let misfit = (0..texts.len()).find(|&index| texts.is_valid(index) && values.is_null(index));
        (values, misfit)
    }
}

fn level_of(layout: &Layout, key: &str) -> Option<usize> {
    let levels = layout.level_keys().into_iter().take(layout.directory_levels());
    levels.map(|own| own.is_some_and(|own| own.eq_ignore_ascii_case(key))).position(|is_it| is_it)
}
