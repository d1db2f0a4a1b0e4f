//! Flattens a nested column into scalar ones, with Parquet's repetition and definition levels.

use std::ops::Range;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_buffer::NullBuffer;
use arrow_schema::{DataType, Field};

use super::bits::{bit_width, put_run, put_runs};
use crate::error::Result;

/// The shape of a column, as a list of slots. A slot has a value, or stands for a null or an empty
/// list at some depth.
#[derive(Clone, Default)]
pub(super) struct Levels {
    pub(super) slots: usize,
    /// For each slot, how many of the optional or repeated fields on its path are there. It is
    /// `None` while all are, which is `max_definition`.
    definitions: Option<Vec<u16>>,
    max_definition: u16,
    /// For each slot, the depth of the list that it continues. It is 0 where a row starts, and
    /// empty outside lists.
    repetitions: Vec<u16>,
    max_repetition: u16,
    /// The places of the values in the array, unless they are all of it.
    pub(super) places: Option<Vec<u32>>,
}

type Visit<'a> = dyn FnMut(&dyn Array, &Levels) -> Result<()> + 'a;

/// Visits the scalar columns within `array`, in the order of the schema.
pub(super) fn for_each_leaf(field: &Field, array: &dyn Array, visit: &mut Visit<'_>) -> Result<()> {
    descend(field, array, Levels { slots: array.len(), ..Levels::default() }, visit)
}

fn descend(
    field: &Field,
    array: &dyn Array,
    mut levels: Levels,
    visit: &mut Visit<'_>,
) -> Result<()> {
    if field.is_nullable() {
        // Unlike `nulls`, `logical_nulls` covers the type Null, but it is slow for a dictionary.
        let nulls = if field.data_type().is_null() {
            array.logical_nulls()
        } else {
            array.nulls().cloned()
        };
        levels.enter_optional(nulls.as_ref().filter(|nulls| nulls.null_count() > 0));
    }
    match field.data_type() {
        DataType::Struct(fields) => (fields.iter().zip(array.as_struct().columns()))
            .try_for_each(|(field, member)| descend(field, member, levels.clone(), visit)),
        DataType::List(item) => {
            let (offsets, items) =
                (array.as_list::<i32>().offsets(), array.as_list::<i32>().values());
            descend(item, items, levels.enter_lists(offsets, items.len()), visit)
        }
        DataType::Map(entry, _) => {
            let (offsets, entries) = (array.as_map().offsets(), array.as_map().entries());
            // Parquet's entries are never optional, whatever the field says.
            let entry = Field::clone(entry).with_nullable(false);
            descend(&entry, entries, levels.enter_lists(offsets, entries.len()), visit)
        }
        _ => visit(array, &levels),
    }
}

impl Levels {
    fn enter_optional(&mut self, nulls: Option<&NullBuffer>) {
        let outer = self.max_definition;
        self.max_definition += 1;
        let Some(nulls) = nulls else {
            let definitions = self.definitions.iter_mut().flatten();
            return definitions.for_each(|level| *level += u16::from(*level == outer));
        };
        if self.definitions.is_none() && self.places.is_none() {
            let places = Vec::from_iter(nulls.inner().set_indices_u32());
            let definitions = self.definitions.insert(vec![outer; self.slots]);
            places.iter().for_each(|&place| definitions[place as usize] += 1);
            self.places = Some(places);
            return;
        }
        let places = self.places.get_or_insert_with(|| (0..nulls.len() as u32).collect());
        let definitions = self.definitions.get_or_insert_with(|| vec![outer; self.slots]);
        let mut with_value = definitions.iter_mut().filter(|level| **level == outer);
        places.retain(|&place| {
            let is_valid = nulls.is_valid(place as usize);
            with_value.next().into_iter().for_each(|level| *level += u16::from(is_valid));
            is_valid
        });
    }

    /// Gives each item a slot. `item_count` is the length of the array that `offsets` points into.
    fn enter_lists(self, offsets: &[i32], item_count: usize) -> Self {
        let (max_definition, max_repetition) = (self.max_definition + 1, self.max_repetition + 1);
        // Room for every item, and for every list to be empty. Only a list's first slot differs.
        let mut definitions = vec![max_definition; self.slots + item_count];
        let mut repetitions = vec![max_repetition; self.slots + item_count];
        let items_of = |list: usize| {
            let place = self.places.as_ref().map_or(list, |places| places[list] as usize);
            offsets[place] as u32..offsets[place + 1] as u32
        };
        let (mut slots, mut lists, mut items) = (0, 0, 0);
        for slot in 0..self.slots {
            let level = self.definitions.as_ref().map_or(self.max_definition, |all| all[slot]);
            let is_there = level == self.max_definition;
            let length = if is_there { items_of(lists).len() } else { 0 };
            definitions[slots] = level + u16::from(length > 0);
            repetitions[slots] = self.repetitions.get(slot).copied().unwrap_or(0);
            slots += length.max(1);
            lists += usize::from(is_there);
            items += length;
        }
        definitions.truncate(slots);
        repetitions.truncate(slots);
        Self {
            slots,
            definitions: (items < slots).then_some(definitions),
            max_definition,
            repetitions,
            max_repetition,
            places: (items < item_count).then(|| (0..lists).flat_map(items_of).collect()),
        }
    }

    /// The first slot from `slot` on that starts a row, or the end.
    pub(super) fn next_row(&self, slot: usize) -> usize {
        let rest = self.repetitions.get(slot..).unwrap_or_default();
        slot + rest.iter().take_while(|&&level| level > 0).count()
    }

    pub(super) fn count_values(&self, slots: Range<usize>) -> usize {
        let Some(definitions) = &self.definitions else { return slots.len() };
        definitions[slots].iter().filter(|&&level| level == self.max_definition).count()
    }

    /// Writes the levels as a data page starts with them.
    pub(super) fn write(&self, slots: Range<usize>, out: &mut Vec<u8>) {
        let repetitions = (self.max_repetition, Some(&self.repetitions));
        for (max, levels) in [repetitions, (self.max_definition, self.definitions.as_ref())] {
            if max == 0 {
                continue;
            }
            let (start, width) = (out.len() + 4, bit_width(max.into()));
            out.resize(start, 0);
            match levels {
                Some(levels) => put_runs(&levels[slots.clone()], width, out),
                None => put_run(max, slots.len(), width, out),
            }
            let length = (out.len() - start) as u32;
            out[start - 4..start].copy_from_slice(&length.to_le_bytes());
        }
    }
}
