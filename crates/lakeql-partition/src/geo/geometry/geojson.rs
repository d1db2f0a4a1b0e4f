//! GeoJSON geometry objects.

use serde_json::Value;

use super::shape::{Kind, MAX_DEPTH, Shape};
use crate::geo::point::Point;

pub(super) fn read(geometry: &Value, depth: usize) -> Option<Shape> {
    match Kind::all().find(|kind| geometry["type"] == kind.name())? {
        Kind::GeometryCollection if depth == MAX_DEPTH => None,
        kind @ Kind::GeometryCollection => {
            Some(Shape::Parts(kind, list(&geometry["geometries"], |part| read(part, depth + 1))?))
        }
        kind => shape(kind, &geometry["coordinates"]),
    }
}

fn shape(kind: Kind, coordinates: &Value) -> Option<Shape> {
    Some(match kind {
        _ if coordinates.as_array()?.is_empty() => Shape::empty(kind),
        Kind::Point => Shape::Point(Some(point(coordinates)?)),
        Kind::LineString => Shape::Line(list(coordinates, point)?),
        Kind::Polygon => Shape::Polygon(list(coordinates, |ring| list(ring, point))?),
        _ => Shape::Parts(kind, list(coordinates, |part| shape(kind.part()?, part))?),
    })
}

fn list<T>(items: &Value, item: impl FnMut(&Value) -> Option<T>) -> Option<Vec<T>> {
    items.as_array()?.iter().map(item).collect()
}

fn point(position: &Value) -> Option<Point> {
    Point::from_coordinates(position.as_array()?.iter().map(Value::as_f64))
}
