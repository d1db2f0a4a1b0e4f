//! Geometries, read from WKT, WKB or GeoJSON and written as WKB.

mod geojson;
mod shape;
mod wkb;
mod wkt;

use serde_json::Value;
pub use shape::GeometryTypes;
use shape::Shape;

use super::bounding_box::BoundingBox;
use super::point::Point;
use crate::hive::hex_byte;

/// A point, a line, a polygon or a collection, with finite coordinates that may still be off the map.
///
/// The readers refuse what GeoParquet cannot hold or its readers cannot open: curves, measures
/// (`POINT M`), reference systems other than WGS 84, heights on only some points, a line of one
/// point, and a ring that is not closed.
#[derive(Clone, Debug, PartialEq)]
pub struct Geometry {
    shape: Shape,
    has_z: bool,
}

impl Geometry {
    /// Reads WKT, EWKT with SRID 4326, GeoJSON, or WKB in hexadecimal as PostGIS exports it.
    pub fn from_text(text: &str) -> Option<Self> {
        let text = text.trim_ascii();
        match text.as_bytes().first()? {
            b'{' => Self::from_geojson(&serde_json::from_str(text).ok()?),
            b'0' => {
                let (pairs, []) = text.as_bytes().as_chunks() else { return None };
                Self::from_wkb(&pairs.iter().map(hex_byte).collect::<Option<Vec<_>>>()?)
            }
            _ => Self::checked(wkt::read(text)?),
        }
    }

    /// Reads a GeoJSON geometry.
    pub fn from_geojson(geometry: &Value) -> Option<Self> {
        Self::checked((geojson::read(geometry, 0)?, false))
    }

    /// Reads ISO or extended WKB, in either byte order.
    #[inline]
    pub fn from_wkb(bytes: &[u8]) -> Option<Self> {
        Self::checked(wkb::read(bytes)?)
    }

    /// Appends little-endian ISO WKB, as GeoParquet stores it.
    pub fn write_wkb(&self, out: &mut Vec<u8>) {
        wkb::write(&self.shape, self.has_z, out);
    }

    /// Its one type.
    pub fn types(&self) -> GeometryTypes {
        GeometryTypes::of(self.shape.kind(), self.has_z)
    }

    /// The least and greatest coordinates. An empty geometry has none.
    pub fn bounds(&self) -> Option<BoundingBox> {
        let mut bounds = None::<BoundingBox>;
        self.shape.for_each_point(&mut |&Point { x, y, .. }| {
            let own = BoundingBox { west: x, south: y, east: x, north: y };
            bounds = Some(bounds.map_or(own, |bounds| bounds.union(own)));
        });
        bounds
    }

    /// The point, if this is one and is not empty.
    pub fn as_point(&self) -> Option<Point> {
        if let Shape::Point(point) = self.shape { point } else { None }
    }

    #[inline]
    fn checked((shape, is_marked_z): (Shape, bool)) -> Option<Self> {
        let (mut has_z, mut lacks_z) = (is_marked_z, false);
        shape.for_each_point(&mut |point| {
            has_z |= point.z.is_some();
            lacks_z |= point.z.is_none();
        });
        (!(has_z && lacks_z) && shape.is_well_formed()).then_some(Self { shape, has_z })
    }
}

impl From<Point> for Geometry {
    fn from(point: Point) -> Self {
        Self { shape: Shape::Point(Some(point)), has_z: point.z.is_some() }
    }
}

impl Point {
    /// [`Geometry::from_text`], for a point.
    pub fn from_text(text: &str) -> Option<Self> {
        Geometry::from_text(text)?.as_point()
    }

    /// [`Geometry::from_wkb`], for a point.
    pub fn from_wkb(bytes: &[u8]) -> Option<Self> {
        Geometry::from_wkb(bytes)?.as_point()
    }

    /// [`Geometry::write_wkb`], for a point.
    pub fn write_wkb(&self, out: &mut Vec<u8>) {
        Geometry::from(*self).write_wkb(out);
    }
}
