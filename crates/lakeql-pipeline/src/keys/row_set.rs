//! Sets of rows, by their positions.

use std::collections::BTreeMap;
use std::ops::Range;

use roaring::RoaringBitmap;

/// A row of a numbered unit: a batch of a load's records, or one of a table's files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RowId {
    pub(crate) unit: u32,
    pub(crate) row: u32,
}

impl RowId {
    /// The row that comes `rows` after this one.
    pub(crate) fn plus(self, rows: usize) -> Self {
        Self { row: self.row + rows as u32, ..self }
    }
}

/// It takes at most two bytes for each row in it, and at most one bit for each row of its units.
#[derive(Clone, Debug, Default)]
pub(crate) struct RowSet(BTreeMap<u32, RoaringBitmap>);

impl RowSet {
    /// Returns whether the row is new to the set.
    pub(crate) fn insert(&mut self, id: RowId) -> bool {
        self.0.entry(id.unit).or_default().insert(id.row)
    }

    pub(crate) fn absorb(&mut self, other: Self) {
        for (unit, rows) in other.0 {
            *self.0.entry(unit).or_default() |= rows;
        }
    }

    /// The rows in the set among the `count` that start at `first`, counted from there.
    pub(crate) fn among(&self, first: RowId, count: usize) -> impl Iterator<Item = usize> {
        let range: Range<u32> = first.row..first.plus(count).row;
        let rows = self.0.get(&first.unit).map(|rows| rows.range(range));
        rows.into_iter().flatten().map(move |row| (row - first.row) as usize)
    }

    /// Each unit that has rows in the set, with those rows.
    pub(crate) fn into_units(self) -> impl Iterator<Item = (usize, RoaringBitmap)> {
        self.0.into_iter().map(|(unit, rows)| (unit as usize, rows))
    }
}

/// Numbers the units in their order.
impl FromIterator<RoaringBitmap> for RowSet {
    fn from_iter<I: IntoIterator<Item = RoaringBitmap>>(units: I) -> Self {
        Self((0..).zip(units).collect())
    }
}
