//! A run of typed rows, and its conversion to the input's one schema.

use std::slice;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_cast::display::array_value_to_string;
use arrow_schema::{DataType, Fields, TimeUnit};
use foldhash::HashSet;

use super::convert::{Converter, needs_nanos, unwrapped, used_items};
use super::meaning::Meaning;
use crate::decoded::Decoded;
use crate::error::ReadError;
use crate::evidence::Evidence;
use crate::fault::{Fault, Position};
use crate::limits::MAX_DEPTH;
use crate::options::ReadOptions;
use crate::shape::{Shape, Spelling};
use crate::source::Batches;
use crate::types::{item_type, storable, timestamp};

pub(crate) struct TypedChunk {
    fields: Fields,
    meanings: Arc<[Meaning]>,
    batches: Batches,
    /// The last batch's columns, its length, and where it starts.
    current: Vec<ArrayRef>,
    rows: usize,
    start: Position,
}

impl TypedChunk {
    pub(super) fn new(
        fields: Fields,
        meanings: Arc<[Meaning]>,
        batches: Batches,
        file: &str,
        first_row: u64,
    ) -> Self {
        let start = Position { file: file.to_owned(), line: first_row + 1, is_text: false };
        Self { fields, meanings, batches, current: Vec::new(), rows: 0, start }
    }

    /// Adds the declared columns to `shape`. Returns whether the values could still change a type.
    pub(crate) fn declare(&self, shape: &mut Shape, chunk: u64) -> Result<bool, ReadError> {
        declare_members(shape, &self.fields, chunk, 0)
            .map_err(|why| ReadError::format(&self.start.file, why))?;
        Ok(has_nanos(&DataType::Struct(self.fields.clone())))
    }

    pub(crate) fn decode(
        &mut self,
        shape: &mut Shape,
        options: &ReadOptions,
        chunk: u64,
    ) -> Result<Option<Decoded>, ReadError> {
        self.start.line += std::mem::take(&mut self.rows) as u64;
        self.current.clear();
        let Some(batch) = self.batches.next() else { return Ok(None) };
        let restated = batch.and_then(|batch| {
            self.rows = batch.num_rows();
            self.meanings
                .iter()
                .zip(batch.columns())
                .map(|(meaning, array)| meaning.restate(array))
                .collect()
        });
        self.current = restated.map_err(|error| {
            ReadError::decode(&self.start.file, "cannot decode its rows", error)
        })?;
        let places = places(shape, &self.fields, chunk, 0);
        let mut converter = Converter { zone: options.time_zone, faults: Vec::new() };
        let mut arrays = vec![None; shape.members.len()];
        for (array, place) in self.current.iter().zip(places) {
            let member = &mut shape.members[place];
            observe_nanos(array, &mut member.shape);
            arrays[place] =
                Some(converter.column(array, &member.shape, slice::from_ref(&member.name)));
        }
        let rows = self.rows;
        for (member, _) in shape.members.iter().zip(&arrays).filter(|(_, array)| array.is_none()) {
            converter.note_absent(&member.shape, slice::from_ref(&member.name), rows);
        }
        Ok(Some(Decoded { rows, arrays, faults: converter.faults }))
    }

    pub(crate) fn position(&self, row: usize) -> Position {
        Position { line: self.start.line + row as u64, ..self.start.clone() }
    }

    /// The row as a JSON object of its values' text.
    pub(crate) fn raw_record(&self, row: usize) -> String {
        let text = |array: &ArrayRef| {
            let has_value = array.is_valid(row) && !array.data_type().is_null();
            has_value.then(|| array_value_to_string(array, row).ok()).flatten()
        };
        let members = self
            .fields
            .iter()
            .zip(&self.current)
            .map(|(field, array)| (field.name().clone(), text(array).into()));
        serde_json::Value::Object(members.collect()).to_string()
    }
}

/// Only at the top are names that differ in case one column.
fn places(shape: &mut Shape, fields: &Fields, chunk: u64, depth: usize) -> Vec<usize> {
    let spelling = if depth == 0 { Spelling::AnyCase } else { Spelling::Exact };
    shape.places_by_spelling(fields.iter().map(|field| (field.name().as_str(), spelling)), chunk)
}

fn declare_members(
    shape: &mut Shape,
    fields: &Fields,
    chunk: u64,
    depth: usize,
) -> Result<(), String> {
    shape.evidence |= Evidence::OBJECT;
    let is_new = |name: &&String| shape.members.iter().all(|member| member.name != **name);
    if shape.rules.no_other_members
        && let Some(name) = fields.iter().map(|field| field.name()).find(is_new)
    {
        return Err(Fault::Undeclared(name.clone()).to_string());
    }
    let mut names = HashSet::default();
    if let Some(field) = fields.iter().find(|field| !names.insert(field.name())) {
        return Err(format!("two columns are named {:?}; rename one", field.name()));
    }
    for (field, place) in fields.iter().zip(places(shape, fields, chunk, depth)) {
        declare(&mut shape.members[place].shape, field.data_type(), chunk, depth + 1)?;
    }
    Ok(())
}

fn declare(
    shape: &mut Shape,
    data_type: &DataType,
    chunk: u64,
    depth: usize,
) -> Result<(), String> {
    use DataType::*;
    match data_type {
        _ if depth > MAX_DEPTH => {
            return Err(format!("a column is nested more than {MAX_DEPTH} levels deep"));
        }
        Null => {}
        Struct(fields) => declare_members(shape, fields, chunk, depth)?,
        Dictionary(_, values) => declare(shape, values, chunk, depth)?,
        other => match item_type(other) {
            Some(item) => {
                shape.evidence |= Evidence::LIST;
                declare(shape.item_mut(), item, chunk, depth + 1)?;
            }
            None => shape.declare(&storable(other)),
        },
    }
    Ok(())
}

pub(crate) fn has_nanos(data_type: &DataType) -> bool {
    use DataType::*;
    match data_type {
        Timestamp(unit, _) => *unit == TimeUnit::Nanosecond,
        Struct(fields) => fields.iter().any(|field| has_nanos(field.data_type())),
        Dictionary(_, values) => has_nanos(values),
        other => item_type(other).is_some_and(has_nanos),
    }
}

fn observe_nanos(array: &ArrayRef, shape: &mut Shape) {
    if !has_nanos(array.data_type()) {
        return;
    }
    let Ok(array) = unwrapped(array) else { return };
    match array.data_type() {
        DataType::Timestamp(unit, zone) if needs_nanos(&array) => {
            shape.declare(&timestamp(*unit, zone.is_some()));
        }
        DataType::List(_) => {
            let list = array.as_list::<i32>();
            observe_nanos(&used_items(list.offsets(), list.values()).1, shape.item_mut());
        }
        DataType::Struct(_) => {
            for member in &mut shape.members {
                if let Some(column) = array.as_struct().column_by_name(&member.name) {
                    observe_nanos(column, &mut member.shape);
                }
            }
        }
        _ => {}
    }
}
