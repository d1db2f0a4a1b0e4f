//! Builds Arrow columns from cells, and widens the shape where a value asks for it.

use std::sync::Arc;

use arrow_array::{
    Array, ArrayRef, ListArray, MapArray, StructArray, new_empty_array, new_null_array,
};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field};

use super::cell::{Cell, Cells, Column, Syntax};
use super::misfit::misfit;
use super::scalar::ScalarParser;
use super::value::Text;
use crate::evidence::Evidence;
use crate::fault::{Fault, Position, RowFault, excerpt, lift_to_lists};
use crate::shape::{Example, Kind, Shape, within};
use crate::types::{entry_fields, entry_types};

pub(crate) struct ColumnBuilder<'a> {
    pub(crate) text: Text<'a>,
    pub(crate) chunk: u64,
    /// Where a cell of some row lies.
    pub(crate) locate: &'a dyn Fn(Cell, usize) -> Position,
    pub(crate) faults: Vec<RowFault>,
}

impl ColumnBuilder<'_> {
    /// An array for each member of `shape`, or `None` where `parent` has no such column.
    pub(crate) fn members(
        &mut self,
        parent: &Column<'_>,
        shape: &mut Shape,
        path: &[String],
    ) -> Vec<Option<ArrayRef>> {
        let mut columns: Vec<_> =
            parent.members.iter().filter(|(name, _)| shape.wants(name)).collect();
        if shape.rules.no_other_members {
            columns.retain(|(name, column)| {
                let is_declared = shape.members.iter().any(|member| member.name == *name);
                let undeclared = |cell: Cell| !is_declared && cell.syntax() != Syntax::Absent;
                self.blame(column.cells, undeclared, |_| {
                    Fault::Undeclared(within(path, name).join("."))
                });
                is_declared
            });
        }
        let names = columns.iter().map(|(name, _)| (*name, parent.spelling));
        let places = shape.places_by_spelling(names, self.chunk);
        let mut arrays = vec![None; shape.members.len()];
        for ((name, column), place) in columns.into_iter().zip(places) {
            let (member, path) = (&mut shape.members[place].shape, within(path, name));
            if member.rules.required {
                self.require(parent.cells, column.cells.iter(), member, &path);
            }
            arrays[place] = Some(self.array(column, member, &path));
        }
        for (member, array) in shape.members.iter().zip(&arrays) {
            if member.shape.rules.required && array.is_none() {
                let absent = std::iter::repeat(Cell::default());
                self.require(parent.cells, absent, &member.shape, &within(path, &member.name));
            }
        }
        arrays
    }

    pub(crate) fn array(
        &mut self,
        column: &Column<'_>,
        shape: &mut Shape,
        path: &[String],
    ) -> ArrayRef {
        let cells = column.cells;
        if shape.rules.not_null {
            self.blame(
                cells,
                |cell| cell.syntax() == Syntax::Null,
                |_| Fault::Required(path.join(".")),
            );
        }
        shape.has_endless_keys |= column.has_endless_keys;
        let is_inferred = shape.fixed.is_none();
        match shape.kind() {
            // The type found so far nearly always holds, and then one pass is enough.
            Kind::Scalar(data_type) if is_inferred && shape.declared.is_none() => {
                let (reading, faults) = (shape.reading(), self.faults.len());
                let array = self.scalars(cells, shape, &data_type, path);
                if shape.data_type() == data_type
                    && shape.reading() == reading
                    && self.faults.len() == faults
                {
                    return array;
                }
                self.faults.truncate(faults);
                self.observe(column, shape);
            }
            _ if is_inferred || shape.may_be_list() => self.observe(column, shape),
            _ => {}
        }
        match shape.kind() {
            Kind::Struct => self.structs(column, shape, path),
            Kind::List => self.lists(column, shape, path),
            Kind::Scalar(data_type @ DataType::Map(..)) => {
                self.maps(column, shape, &data_type, path)
            }
            Kind::Scalar(data_type) => self.scalars(cells, shape, &data_type, path),
            Kind::Void => new_null_array(&DataType::Null, cells.len()),
            Kind::Undecided => self.scalars(cells, shape, &DataType::Utf8, path),
        }
    }

    fn observe(&self, column: &Column<'_>, shape: &mut Shape) {
        // Numbers in earlier chunks outweigh a whole chunk of text.
        let mut numbers =
            if shape.evidence.has(Evidence::NUMBER) { column.cells.len() * 4 } else { 0 };
        let (mut strays, mut first_stray) = (0, None);
        // Containers of one kind are all evidence of the same, so the first stands for the rest.
        let are_all = |syntax| column.cells.iter().all(|cell| cell.syntax() == syntax);
        let are_alike = numbers == 0 && (are_all(Syntax::Object) || are_all(Syntax::List));
        let cells = column.cells.iter().take(if are_alike { 1 } else { usize::MAX });
        for (row, cell) in cells.enumerate().filter(|(_, cell)| !cell.is_null()) {
            let evidence = self.text.evidence(cell);
            shape.evidence |= evidence;
            if evidence.has(Evidence::AMBIGUOUS) && shape.ambiguous.is_none() {
                shape.ambiguous = Some(self.example(cell, row));
            }
            if evidence.has(Evidence::NUMBER) {
                numbers += 1;
            } else if evidence != Evidence::NULL_WORD {
                strays += 1;
                first_stray.get_or_insert((cell, row));
            }
        }
        if let Some((cell, row)) = first_stray.filter(|_| numbers >= 2 * strays) {
            shape.stray.get_or_insert_with(|| self.example(cell, row));
        }
        if shape.members.is_empty() {
            shape.places(column.members.iter().map(|(name, _)| *name), self.chunk);
        }
    }

    fn example(&self, cell: Cell, row: usize) -> Example {
        let (position, value) = ((self.locate)(cell, row), excerpt(self.text.bytes(cell)));
        Example { chunk: self.chunk, position, value, is_field: cell.syntax() == Syntax::Field }
    }

    fn scalars(
        &mut self,
        cells: Cells<'_>,
        shape: &mut Shape,
        data_type: &DataType,
        path: &[String],
    ) -> ArrayRef {
        let mut parser = ScalarParser::new(self.text, cells, shape);
        let array = parser.parse(data_type);
        let ScalarParser { evidence, misfits, .. } = parser;
        shape.evidence = evidence;
        for (row, cell) in misfits {
            let fault = misfit(self.text, cell, data_type, shape, path);
            self.faults.push(RowFault { row, fault });
        }
        array
    }

    fn structs(&mut self, column: &Column<'_>, shape: &mut Shape, path: &[String]) -> ArrayRef {
        let rows = column.cells.len();
        let nulls = self.containers(column.cells, Syntax::Object, shape, path);
        let arrays = self.members(column, shape, path);
        let fields = shape.fields();
        let or_null = |(array, field): (Option<ArrayRef>, &Arc<Field>)| {
            array.unwrap_or_else(|| new_null_array(field.data_type(), rows))
        };
        let arrays = arrays.into_iter().zip(&fields).map(or_null).collect();
        match fields.is_empty() {
            true => Arc::new(StructArray::new_empty_fields(rows, nulls)),
            false => Arc::new(StructArray::new(fields, arrays, nulls)),
        }
    }

    fn lists(&mut self, column: &Column<'_>, shape: &mut Shape, path: &[String]) -> ArrayRef {
        let nulls = self.containers(column.cells, Syntax::List, shape, path);
        let (items, offsets) = match &column.items {
            Some((items, offsets)) => {
                let faults = self.faults.len();
                let items = self.array(items, shape.item_mut(), path);
                lift_to_lists(&mut self.faults[faults..], offsets);
                (items, OffsetBuffer::new(offsets.to_vec().into()))
            }
            None => (
                new_empty_array(&shape.item_mut().data_type()),
                OffsetBuffer::new_zeroed(column.cells.len()),
            ),
        };
        let item = Field::new("element", items.data_type().clone(), true);
        Arc::new(ListArray::new(Arc::new(item), offsets, items, nulls))
    }

    /// JSON objects as maps of the given type, which no value widens.
    fn maps(
        &mut self,
        column: &Column<'_>,
        shape: &Shape,
        map: &DataType,
        path: &[String],
    ) -> ArrayRef {
        let Some((DataType::Utf8, value_type)) = entry_types(map) else {
            return self.scalars(column.cells, &mut shape.clone(), map, path);
        };
        let nulls = self.containers(column.cells, Syntax::Object, shape, path);
        let Some((values, offsets)) = &column.items else {
            return new_null_array(map, column.cells.len());
        };
        let faults = self.faults.len();
        let keys = self.scalars(column.keys, &mut Shape::default(), &DataType::Utf8, path);
        let mut value_shape = Shape::of_type(value_type, shape.origin());
        value_shape.close();
        let mut array = self.array(values, &mut value_shape, path);
        if array.data_type() != value_type {
            let text = self.text;
            let fault = |cell| misfit(text, cell, value_type, shape, path);
            self.blame(values.cells, |cell| !cell.is_null(), fault);
            array = new_null_array(value_type, array.len());
        }
        lift_to_lists(&mut self.faults[faults..], offsets);
        let entries = StructArray::new(
            entry_fields(DataType::Utf8, value_type.clone()),
            vec![keys, array],
            None,
        );
        let entry = Arc::new(Field::new("key_value", entries.data_type().clone(), false));
        let offsets = OffsetBuffer::new(offsets.to_vec().into());
        Arc::new(MapArray::new(entry, offsets, entries, nulls, false))
    }

    /// The nulls of a column of objects or lists. Any other value is a fault.
    fn containers(
        &mut self,
        cells: Cells<'_>,
        syntax: Syntax,
        shape: &Shape,
        path: &[String],
    ) -> Option<NullBuffer> {
        if cells.iter().all(|cell| cell.syntax() == syntax) {
            return None;
        }
        let text = self.text;
        self.blame(
            cells,
            |cell| !cell.is_null() && cell.syntax() != syntax && !text.is_null_word(cell),
            |cell| misfit(text, cell, &shape.data_type(), shape, path),
        );
        Some(cells.iter().map(|cell| cell.syntax() == syntax).collect())
    }

    fn require(
        &mut self,
        parents: Cells<'_>,
        cells: impl Iterator<Item = Cell>,
        shape: &Shape,
        path: &[String],
    ) {
        for (row, (parent, cell)) in parents.iter().zip(cells).enumerate() {
            // An empty CSV field is its only way to write null.
            let is_csv = parent.syntax() == Syntax::Field;
            let is_missing = cell.syntax() == Syntax::Absent && (shape.rules.not_null || !is_csv);
            if is_missing && !parent.is_null() {
                self.faults.push(RowFault { row, fault: Fault::Required(path.join(".")) });
            }
        }
    }

    fn blame(
        &mut self,
        cells: Cells<'_>,
        is_bad: impl Fn(Cell) -> bool,
        fault: impl Fn(Cell) -> Fault,
    ) {
        let bad = cells.iter().enumerate().filter(|(_, cell)| is_bad(*cell));
        self.faults.extend(bad.map(|(row, cell)| RowFault { row, fault: fault(cell) }));
    }
}
