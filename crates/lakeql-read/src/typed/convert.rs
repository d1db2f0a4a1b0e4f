//! Converts arrays to other types, where no value changes.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{TimestampMicrosecondType, TimestampNanosecondType};
use arrow_array::{Array, ArrayRef, ListArray, MapArray, StringArray, StructArray, new_null_array};
use arrow_buffer::OffsetBuffer;
use arrow_cast::display::{ArrayFormatter, FormatOptions, array_value_to_string};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{ArrowError, DataType, Field, FieldRef, Fields, TimeUnit};
use lakeql_partition::Tz;

use crate::cells::cell::{Cell, Cells, Syntax};
use crate::cells::misfit::misfit;
use crate::cells::scalar::ScalarParser;
use crate::cells::search::PADDING;
use crate::cells::value::Text;
use crate::fault::{Fault, Malformed, RowFault, lift_to_lists};
use crate::shape::{Member, Shape, within};
use crate::types::{TypeOrigin, digits, storable, timestamp};

/// Converts `array` to the type that a table has for `column`. Struct fields are matched by name,
/// and absent ones are null. `Null` converts to any type. A row whose value would change is null, and is listed.
pub fn convert(
    array: &ArrayRef,
    data_type: &DataType,
    column: &str,
    zone: Tz,
) -> (ArrayRef, Vec<RowFault>) {
    let shape = Shape::of_type(data_type, TypeOrigin::Table);
    let mut converter = Converter { zone, faults: Vec::new() };
    (converter.column(array, &shape, &[column.to_owned()]), converter.faults)
}

fn cast(array: &dyn Array, to: &DataType) -> Result<ArrayRef, ArrowError> {
    cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() })
}

pub(crate) struct Converter {
    pub(crate) zone: Tz,
    pub(crate) faults: Vec<RowFault>,
}

impl Converter {
    /// A top-level column. Text may stay a dictionary there.
    pub(crate) fn column(&mut self, array: &ArrayRef, shape: &Shape, path: &[String]) -> ArrayRef {
        if let DataType::Dictionary(_, values) = array.data_type()
            && values.is_string()
            && shape.data_type() == DataType::Utf8
            && let Ok(dictionary) = cast(array, &text_dictionary())
        {
            return dictionary;
        }
        self.array(array, shape, path)
    }

    /// Fails all `rows`, if the column that they lack is required.
    pub(crate) fn note_absent(&mut self, shape: &Shape, path: &[String], rows: usize) {
        if shape.rules.required {
            self.lack_value(0..rows, path);
        }
    }

    fn lack_value(&mut self, rows: impl Iterator<Item = usize>, path: &[String]) {
        self.faults
            .extend(rows.map(|row| RowFault { row, fault: Fault::Required(path.join(".")) }));
    }

    fn array(&mut self, array: &ArrayRef, shape: &Shape, path: &[String]) -> ArrayRef {
        let target = shape.data_type();
        if shape.rules.required
            && shape.rules.not_null
            && let Some(nulls) = array.logical_nulls()
        {
            self.lack_value((0..array.len()).filter(|&row| nulls.is_null(row)), path);
        }
        if array.data_type() == &target && !target.is_nested() {
            return array.clone();
        }
        if array.logical_null_count() == array.len() {
            return new_null_array(&target, array.len());
        }
        self.try_array(array, shape, &target, path).unwrap_or_else(|_| {
            self.blame_every_value(array, shape, path);
            new_null_array(&target, array.len())
        })
    }

    fn blame_every_value(&mut self, array: &ArrayRef, shape: &Shape, path: &[String]) {
        let nulls = array.logical_nulls();
        let has_value = |row: &usize| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(*row));
        for row in (0..array.len()).filter(has_value) {
            let value = array_value_to_string(array, row).unwrap_or_default();
            let expected = (shape.data_type(), shape.origin());
            let fault =
                Fault::misfit(path, expected, storable(array.data_type()), value.as_bytes());
            self.faults.push(RowFault { row, fault });
        }
    }

    fn try_array(
        &mut self,
        array: &ArrayRef,
        shape: &Shape,
        target: &DataType,
        path: &[String],
    ) -> Result<ArrayRef, ArrowError> {
        let array = unwrapped(array)?;
        let faults = self.faults.len();
        let converted: ArrayRef = match (array.data_type(), target) {
            (DataType::Struct(_), DataType::Struct(fields)) => {
                Arc::new(self.structs(array.as_struct(), fields, shape, path)?)
            }
            (DataType::List(_), DataType::List(item)) => {
                let list = array.as_list::<i32>();
                let (offsets, items) = used_items(list.offsets(), list.values());
                let items =
                    self.array(&items, shape.item.as_deref().unwrap_or(&Shape::default()), path);
                lift_to_lists(&mut self.faults[faults..], &offsets);
                Arc::new(ListArray::try_new(item.clone(), offsets, items, list.nulls().cloned())?)
            }
            (DataType::Map(..), DataType::Map(entry, _)) => {
                Arc::new(self.maps(array.as_map(), entry, shape.origin(), path)?)
            }
            (from, to) if from.is_nested() || to.is_nested() || to.is_null() => {
                return Err(ArrowError::CastError(path.join(".")));
            }
            _ => return self.scalars(&array, shape, target, path),
        };
        // What lies under a null is not data.
        let visible =
            self.faults.split_off(faults).into_iter().filter(|fault| array.is_valid(fault.row));
        self.faults.extend(visible);
        Ok(converted)
    }

    fn structs(
        &mut self,
        array: &StructArray,
        fields: &Fields,
        shape: &Shape,
        path: &[String],
    ) -> Result<StructArray, ArrowError> {
        let convert = |(member, field): (&Member, &FieldRef)| {
            let path = &within(path, &member.name);
            let Some(column) = array.column_by_name(&member.name) else {
                self.note_absent(&member.shape, path, array.len());
                return new_null_array(field.data_type(), array.len());
            };
            self.array(column, &member.shape, path)
        };
        let columns = shape.members.iter().zip(fields).map(convert).collect();
        StructArray::try_new_with_length(
            fields.clone(),
            columns,
            array.nulls().cloned(),
            array.len(),
        )
    }

    fn maps(
        &mut self,
        map: &MapArray,
        entry: &FieldRef,
        origin: TypeOrigin,
        path: &[String],
    ) -> Result<MapArray, ArrowError> {
        let DataType::Struct(pair) = entry.data_type() else {
            return Err(ArrowError::CastError(path.join(".")));
        };
        let (offsets, entries) = used_items(map.offsets(), map.entries());
        let faults = self.faults.len();
        let convert = |(column, field): (&ArrayRef, &FieldRef)| {
            self.array(column, &Shape::of_type(field.data_type(), origin), path)
        };
        let columns = entries.as_struct().columns().iter().zip(pair).map(convert).collect();
        lift_to_lists(&mut self.faults[faults..], &offsets);
        let entries = StructArray::try_new(pair.clone(), columns, None)?;
        MapArray::try_new(entry.clone(), offsets, entries, map.nulls().cloned(), false)
    }

    fn scalars(
        &mut self,
        array: &ArrayRef,
        shape: &Shape,
        target: &DataType,
        path: &[String],
    ) -> Result<ArrayRef, ArrowError> {
        if let Some(converted) = exact_cast(array, target) {
            return Ok(converted);
        }
        // Any other pair goes through text, whose parsers already know what fits exactly.
        let strings = cast(array, &DataType::Utf8).or_else(|_| self.printable(array, path))?;
        if target == &DataType::Utf8 {
            return Ok(strings);
        }
        let syntax = if array.data_type().is_string() { Syntax::String } else { Syntax::Literal };
        let (padded, cells) = as_cells(strings.as_string(), syntax);
        let text = Text::plain(&padded, self.zone);
        let mut parser = ScalarParser::new(text, Cells::strided(&cells, 1), shape);
        let converted = parser.parse(target);
        let fault = |&(row, cell): &(usize, Cell)| RowFault {
            row,
            fault: misfit(text, cell, target, shape, path),
        };
        self.faults.extend(parser.misfits.iter().map(fault));
        Ok(converted)
    }

    /// Prints one value at a time, to blame only those that are out of their type's range.
    fn printable(&mut self, array: &ArrayRef, path: &[String]) -> Result<ArrayRef, ArrowError> {
        if array.data_type().primitive_width().is_none() {
            return Err(ArrowError::CastError(path.join(".")));
        }
        let values = ArrayFormatter::try_new(array, &FormatOptions::new())?;
        let print = |row| {
            let printed = array.is_valid(row).then(|| values.value(row).try_to_string())?;
            let blame = |error: &ArrowError| {
                let (column, cause) = (path.join("."), error.to_string());
                self.faults.push(RowFault::malformed(row, Malformed::OutOfRange { column, cause }));
            };
            printed.inspect_err(blame).ok()
        };
        Ok(Arc::new((0..array.len()).map(print).collect::<StringArray>()))
    }
}

pub(crate) fn text_dictionary() -> DataType {
    DataType::Dictionary(Box::new(DataType::Int32), Box::new(DataType::Utf8))
}

/// The same values without a dictionary, run lengths or a rarer kind of list.
pub(crate) fn unwrapped(array: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    use DataType::*;
    match array.data_type() {
        Dictionary(_, values) => unwrapped(&cast(array, values)?),
        RunEndEncoded(_, values) => unwrapped(&cast(array, values.data_type())?),
        LargeList(item) | ListView(item) | LargeListView(item) | FixedSizeList(item, _) => {
            cast(array, &List(Arc::new(Field::new(item.name(), item.data_type().clone(), true))))
        }
        _ => Ok(array.clone()),
    }
}

/// The items that a slice of lists refers to, and offsets into them.
pub(crate) fn used_items(
    offsets: &OffsetBuffer<i32>,
    items: &dyn Array,
) -> (OffsetBuffer<i32>, ArrayRef) {
    let (first, last) = (offsets[0], offsets[offsets.len() - 1]);
    let items = items.slice(first as usize, (last - first) as usize);
    match first {
        0 => (offsets.clone(), items),
        _ => (OffsetBuffer::from_lengths(offsets.lengths()), items),
    }
}

pub(crate) fn needs_nanos(array: &dyn Array) -> bool {
    let nanos = array.as_primitive_opt::<TimestampNanosecondType>();
    nanos.is_some_and(|nanos| nanos.iter().flatten().any(|value| value % 1000 != 0))
}

/// Arrow's cast, for the pairs where it is exact or fails.
fn exact_cast(array: &ArrayRef, target: &DataType) -> Option<ArrayRef> {
    use DataType::*;
    let source = array.data_type();
    let is_exact = match (source, target) {
        (Timestamp(TimeUnit::Nanosecond, _), Timestamp(TimeUnit::Microsecond, _))
            if needs_nanos(array) =>
        {
            false
        }
        (Timestamp(_, from), Timestamp(_, to)) => from.is_some() == to.is_some(),
        (Date64, Date32) => {
            let times = cast(array, &timestamp(TimeUnit::Microsecond, false)).ok()?;
            times
                .as_primitive::<TimestampMicrosecondType>()
                .iter()
                .flatten()
                .all(|time| time % 86_400_000_000 == 0)
        }
        (Float16 | Float32, Float32 | Float64) => true,
        (_, Binary) => source.is_binary() || source.is_string(),
        _ => digits(source).zip(digits(target)).is_some_and(|(from, to)| from.1 <= to.1),
    };
    if is_exact { cast(array, target).ok() } else { None }
}

fn as_cells(strings: &StringArray, syntax: Syntax) -> (Vec<u8>, Vec<Cell>) {
    let mut padded = Vec::new();
    let cell = |value: Option<&str>| {
        let start = padded.len();
        padded.extend_from_slice(value.unwrap_or_default().as_bytes());
        Cell::new(if value.is_some() { syntax } else { Syntax::Null }, start, padded.len())
    };
    let cells = strings.iter().map(cell).collect();
    padded.extend([0; PADDING]);
    (padded, cells)
}
