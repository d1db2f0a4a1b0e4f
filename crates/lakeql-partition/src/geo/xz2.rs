//! The XZ-ordering of Böhm, Klump and Kriegel, numbered as GeoMesa numbers it.
//!
//! The map is a quadtree. A box belongs to the deepest cell that holds its south-west corner and,
//! if doubled to the north and east, all of it. Cells are numbered depth first, from 0 for the root.

use super::bounding_box::BoundingBox;
use super::z2::{Cell, MAX_DEGREES, fraction};

/// The number of a box's cell in a tree that is `bits / 2` deep. `None` if it is off the map.
pub(super) fn number(bounds: BoundingBox, bits: u32) -> Option<u64> {
    let corner = Cell::containing(bounds.west, bounds.south, bits)?;
    Cell::containing(bounds.east, bounds.north, bits)?;
    let (east, north) =
        (fraction(bounds.east, MAX_DEGREES[0]), fraction(bounds.north, MAX_DEGREES[1]));
    let mut number = 0;
    for depth in 1..=bits / 2 {
        let below = bits / 2 - depth;
        let (column, row) = (corner.column >> below, corner.row >> below);
        if east > reach(column, depth).1 || north > reach(row, depth).1 {
            break;
        }
        number += 1 + u64::from(column & 1 | (row & 1) << 1) * tree_size(below);
    }
    Some(number)
}

/// Whether something in the cell with this number can touch `bounds`. A number that no cell has may.
pub(super) fn touches(bounds: BoundingBox, mut number: u64, bits: u32) -> bool {
    if number >= tree_size(bits / 2) {
        return true;
    }
    let (mut column, mut row, mut depth) = (0, 0, 0);
    while number > 0 {
        depth += 1;
        let subtree = tree_size(bits / 2 - depth);
        let quarter = ((number - 1) / subtree) as u32;
        (column, row) = (column << 1 | quarter & 1, row << 1 | quarter >> 1);
        number = (number - 1) % subtree;
    }
    let ((west, east), (south, north)) = (reach(column, depth), reach(row, depth));
    let [x_max, y_max] = MAX_DEGREES;
    bounds.joins_columns(east >= fraction(bounds.west, x_max), west <= fraction(bounds.east, x_max))
        && north >= fraction(bounds.south, y_max)
        && south <= fraction(bounds.north, y_max)
}

/// The width to which numbers are padded.
pub(super) fn digits(bits: u32) -> usize {
    tree_size(bits / 2).ilog10() as usize + 1
}

/// Where a doubled column or row starts and ends, as fractions of the map.
fn reach(index: u32, depth: u32) -> (f64, f64) {
    let width = 1.0 / f64::from(1_u32 << depth);
    (f64::from(index) * width, (f64::from(index) + 2.0) * width)
}

/// The cells in a tree with this many levels below its root: `(4^(levels + 1) - 1) / 3`.
fn tree_size(levels: u32) -> u64 {
    (u64::MAX >> (62 - 2 * levels)) / 3
}
