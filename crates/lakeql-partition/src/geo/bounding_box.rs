use std::fmt;
use std::str::FromStr;

use super::z2::Cell;
use crate::error::ConfigError;

/// An area of the map, in degrees, edges included. It crosses the antimeridian if `west > east`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BoundingBox {
    /// The longitude at which the box starts.
    pub west: f64,
    /// The lowest latitude.
    pub south: f64,
    /// The longitude at which the box ends.
    pub east: f64,
    /// The highest latitude.
    pub north: f64,
}

impl BoundingBox {
    /// The least box that holds two boxes, neither of which crosses the antimeridian.
    #[must_use]
    pub fn union(self, other: Self) -> Self {
        Self {
            west: self.west.min(other.west),
            south: self.south.min(other.south),
            east: self.east.max(other.east),
            north: self.north.max(other.north),
        }
    }

    pub(crate) fn validate(&self) -> Result<(), ConfigError> {
        let problem = match self.corners(2) {
            None => "longitudes run from -180 to 180, and latitudes from -90 to 90",
            Some(_) if self.south > self.north => {
                "south is above north; the order is WEST,SOUTH,EAST,NORTH"
            }
            Some(_) => return Ok(()),
        };
        Err(ConfigError::invalid("bounding box", self, problem))
    }

    pub(crate) fn touches(&self, cell: Cell, bits: u32) -> bool {
        let Some((first, last)) = self.corners(bits) else { return false };
        self.joins_columns(cell.column >= first.column, cell.column <= last.column)
            && (first.row..=last.row).contains(&cell.row)
    }

    /// Whether an area shares a longitude with the box, given whether it reaches each edge.
    pub(super) fn joins_columns(&self, reaches_west_edge: bool, reaches_east_edge: bool) -> bool {
        if self.west > self.east {
            reaches_west_edge || reaches_east_edge
        } else {
            reaches_west_edge && reaches_east_edge
        }
    }

    fn corners(&self, bits: u32) -> Option<(Cell, Cell)> {
        Cell::containing(self.west, self.south, bits)
            .zip(Cell::containing(self.east, self.north, bits))
    }
}

/// Reads `WEST,SOUTH,EAST,NORTH`.
impl FromStr for BoundingBox {
    type Err = ConfigError;

    fn from_str(text: &str) -> Result<Self, ConfigError> {
        let edges: Result<Vec<f64>, _> = text.split(',').map(|edge| edge.trim().parse()).collect();
        let Ok(&[west, south, east, north]) = edges.as_deref() else {
            return Err(ConfigError::invalid(
                "bounding box",
                text,
                "expected four numbers: WEST,SOUTH,EAST,NORTH",
            ));
        };
        let bounds = Self { west, south, east, north };
        bounds.validate().map(|()| bounds)
    }
}

impl fmt::Display for BoundingBox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{},{},{},{}", self.west, self.south, self.east, self.north)
    }
}
