use super::bounding_box::BoundingBox;
use super::z2::Cell;
use super::{xz2, z2};

/// A way to number the cells of the map, with its resolution in bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Curve {
    Z2(u32),
    Xz2(u32),
}

impl Curve {
    /// The cell of a geometry with these bounds, which for Z2 are a point's. `None` off the map.
    pub(crate) fn number(self, bounds: BoundingBox) -> Option<u64> {
        match self {
            Self::Z2(bits) => Cell::containing(bounds.west, bounds.south, bits).map(Cell::number),
            Self::Xz2(bits) => xz2::number(bounds, bits),
        }
    }

    /// Whether something in a cell can touch `bounds`.
    pub(crate) fn touches(self, bounds: BoundingBox, number: u64) -> bool {
        match self {
            Self::Z2(bits) => bounds.touches(Cell::from_number(number), bits),
            Self::Xz2(bits) => xz2::touches(bounds, number, bits),
        }
    }

    /// The width to which numbers are padded.
    pub(crate) fn digits(self) -> usize {
        match self {
            Self::Z2(bits) => z2::digits(bits),
            Self::Xz2(bits) => xz2::digits(bits),
        }
    }
}
