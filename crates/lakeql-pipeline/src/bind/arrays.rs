//! Rearranges the fields of nested arrays. No value is copied or changed.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, BooleanArray, ListArray, MapArray, RecordBatch, RecordBatchOptions,
    StructArray, new_null_array,
};
use arrow_schema::{ArrowError, DataType, Field, FieldRef, Fields, Schema};
use arrow_select::nullif::nullif;

/// Which of a column's fields to keep.
#[derive(Clone, Debug)]
pub(super) struct Pick {
    /// The column's place among its siblings.
    pub(super) place: usize,
    /// The fields of its struct, also within lists and maps. A scalar has none.
    pub(super) members: Vec<Pick>,
}

/// The picked fields of `array`, under the names that `data_type` has for them.
pub(super) fn picked(
    array: &ArrayRef,
    picks: &[Pick],
    data_type: &DataType,
) -> Result<ArrayRef, ArrowError> {
    map_structs(array, data_type, &|array, fields| {
        let member = |(pick, field): (&Pick, &FieldRef)| {
            picked(array.column(pick.place), &pick.members, field.data_type())
        };
        picks.iter().zip(fields).map(member).collect()
    })
}

/// `array`, with nulls for the fields that `data_type` has after its own.
pub(super) fn filled(array: &ArrayRef, data_type: &DataType) -> Result<ArrayRef, ArrowError> {
    if array.data_type().is_null() {
        return Ok(new_null_array(data_type, array.len()));
    }
    map_structs(array, data_type, &|array, fields| {
        let member = |(place, field): (usize, &FieldRef)| match array.columns().get(place) {
            Some(member) => filled(member, field.data_type()),
            None => Ok(new_null_array(field.data_type(), array.len())),
        };
        fields.iter().enumerate().map(member).collect()
    })
}

type Members<'a> = &'a dyn Fn(&StructArray, &Fields) -> Result<Vec<ArrayRef>, ArrowError>;

/// Rebuilds the outermost struct within `array`, through lists and maps.
fn map_structs(
    array: &ArrayRef,
    data_type: &DataType,
    members: Members<'_>,
) -> Result<ArrayRef, ArrowError> {
    let within = |array: &ArrayRef, field: &FieldRef| match array.data_type().is_null() {
        true => Ok(new_null_array(field.data_type(), array.len())),
        false => map_structs(array, field.data_type(), members),
    };
    Ok(match data_type {
        DataType::Struct(fields) => {
            let (columns, nulls) = (members(array.as_struct(), fields)?, array.nulls().cloned());
            Arc::new(StructArray::try_new_with_length(
                typed(fields, &columns),
                columns,
                nulls,
                array.len(),
            )?)
        }
        DataType::List(item) => {
            let (_, offsets, items, nulls) = array.as_list::<i32>().clone().into_parts();
            Arc::new(ListArray::try_new(item.clone(), offsets, within(&items, item)?, nulls)?)
        }
        DataType::Map(entry, _) if let DataType::Struct(pair) = entry.data_type() => {
            let (_, offsets, entries, nulls, _) = array.as_map().clone().into_parts();
            let columns = vec![entries.column(0).clone(), within(entries.column(1), &pair[1])?];
            let entries = StructArray::try_new(typed(pair, &columns), columns, None)?;
            let entry = entry.as_ref().clone().with_data_type(entries.data_type().clone());
            Arc::new(MapArray::try_new(Arc::new(entry), offsets, entries, nulls, false)?)
        }
        _ => array.clone(),
    })
}

/// Replaces the array at `places` among `columns` and their structs, or adds it at the end of its level.
pub(super) fn put(
    columns: &mut Vec<ArrayRef>,
    places: &[usize],
    name: &str,
    values: ArrayRef,
) -> Result<(), ArrowError> {
    match *places {
        [place] if place < columns.len() => columns[place] = values,
        [] | [_] => columns.push(values),
        [place, ref rest @ ..] => {
            let rows = columns[place].len();
            let (fields, mut members, nulls) = columns[place].as_struct().clone().into_parts();
            put(&mut members, rest, name, values)?;
            let new = Arc::new(Field::new(name, DataType::Null, true));
            let fields = typed(&fields.iter().cloned().chain([new]).collect(), &members);
            columns[place] =
                Arc::new(StructArray::try_new_with_length(fields, members, nulls, rows)?);
        }
    }
    Ok(())
}

/// The array at `places`, which is null wherever a struct around it is.
pub(crate) fn nested(columns: &[ArrayRef], places: &[usize]) -> Result<ArrayRef, ArrowError> {
    let (array, rest) = (&columns[places[0]], &places[1..]);
    if rest.is_empty() {
        return Ok(array.clone());
    }
    let member = nested(array.as_struct().columns(), rest)?;
    match array.nulls() {
        Some(nulls) if !member.data_type().is_null() => {
            nullif(&member, &BooleanArray::new(!nulls.inner(), None))
        }
        _ => Ok(member),
    }
}

/// The names of `fields` with the arrays' own types, which may be dictionaries.
fn typed(fields: &Fields, columns: &[ArrayRef]) -> Fields {
    let field =
        |(field, array): (&FieldRef, &ArrayRef)| match field.data_type() == array.data_type() {
            true => field.clone(),
            false => Arc::new(field.as_ref().clone().with_data_type(array.data_type().clone())),
        };
    fields.iter().zip(columns).map(field).collect()
}

pub(crate) fn batch_of(
    fields: &Fields,
    columns: Vec<ArrayRef>,
    rows: usize,
) -> Result<RecordBatch, ArrowError> {
    let schema = Arc::new(Schema::new(typed(fields, &columns)));
    RecordBatch::try_new_with_options(
        schema,
        columns,
        &RecordBatchOptions::new().with_row_count(Some(rows)),
    )
}
