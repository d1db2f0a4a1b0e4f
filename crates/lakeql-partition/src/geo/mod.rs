//! Geometries, boxes, and their cells on the Z2 and XZ2 curves.

mod bounding_box;
mod curve;
mod geometry;
mod point;
mod xz2;
pub(crate) mod z2;

pub use bounding_box::BoundingBox;
pub(crate) use curve::Curve;
pub use geometry::{Geometry, GeometryTypes};
pub use point::Point;
