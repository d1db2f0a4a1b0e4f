//! Points, boxes, and their cells on the Z2 curve.

mod bounding_box;
mod point;
pub(crate) mod z2;

pub use bounding_box::BoundingBox;
pub use point::Point;

/// The largest longitude and latitude, in degrees. The smallest are their negatives.
pub(crate) const MAX_DEGREES: [f64; 2] = [180.0, 90.0];
