//! A geometry as the readers of WKT, WKB and GeoJSON find it, before it is checked.

use crate::geo::point::Point;

/// How deep collections may lie within collections.
pub(super) const MAX_DEPTH: usize = 32;

/// The seven simple kinds of geometry, with their numbers in WKB.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Point = 1,
    LineString,
    Polygon,
    MultiPoint,
    MultiLineString,
    MultiPolygon,
    GeometryCollection,
}

/// Each kind in the order of their numbers, with its name without and with heights.
const KINDS: [(Kind, &str, &str); 7] = [
    (Kind::Point, "Point", "Point Z"),
    (Kind::LineString, "LineString", "LineString Z"),
    (Kind::Polygon, "Polygon", "Polygon Z"),
    (Kind::MultiPoint, "MultiPoint", "MultiPoint Z"),
    (Kind::MultiLineString, "MultiLineString", "MultiLineString Z"),
    (Kind::MultiPolygon, "MultiPolygon", "MultiPolygon Z"),
    (Kind::GeometryCollection, "GeometryCollection", "GeometryCollection Z"),
];

impl Kind {
    pub(super) fn all() -> impl Iterator<Item = Self> {
        KINDS.into_iter().map(|(kind, ..)| kind)
    }

    pub(super) fn from_number(number: u32) -> Option<Self> {
        KINDS.get(number.checked_sub(1)? as usize).map(|(kind, ..)| *kind)
    }

    pub(super) fn name(self, has_z: bool) -> &'static str {
        let (_, flat, with_z) = KINDS[self as usize - 1];
        if has_z { with_z } else { flat }
    }

    /// The kind of every part, if this is one of the `Multi` kinds.
    pub(super) fn part(self) -> Option<Self> {
        match self {
            Self::MultiPoint => Some(Self::Point),
            Self::MultiLineString => Some(Self::LineString),
            Self::MultiPolygon => Some(Self::Polygon),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Shape {
    Point(Option<Point>),
    Line(Vec<Point>),
    Polygon(Vec<Vec<Point>>),
    Parts(Kind, Vec<Shape>),
}

impl Shape {
    pub(super) fn empty(kind: Kind) -> Self {
        match kind {
            Kind::Point => Self::Point(None),
            Kind::LineString => Self::Line(Vec::new()),
            Kind::Polygon => Self::Polygon(Vec::new()),
            _ => Self::Parts(kind, Vec::new()),
        }
    }

    pub(super) fn kind(&self) -> Kind {
        match self {
            Self::Point(_) => Kind::Point,
            Self::Line(_) => Kind::LineString,
            Self::Polygon(_) => Kind::Polygon,
            Self::Parts(kind, _) => *kind,
        }
    }

    pub(super) fn for_each_point(&self, visit: &mut impl FnMut(&Point)) {
        match self {
            Self::Point(point) => point.iter().for_each(visit),
            Self::Line(points) => points.iter().for_each(visit),
            Self::Polygon(rings) => rings.iter().flatten().for_each(visit),
            Self::Parts(_, parts) => parts.iter().for_each(|part| part.for_each_point(visit)),
        }
    }

    /// Readers refuse a whole file over one line with a single point, or one open ring.
    pub(super) fn is_well_formed(&self) -> bool {
        let is_ring = |ring: &Vec<Point>| match ring[..] {
            [first, _, _, .., last] => (first.x, first.y) == (last.x, last.y),
            _ => false,
        };
        match self {
            Self::Point(_) => true,
            Self::Line(points) => points.len() != 1,
            Self::Polygon(rings) => rings.iter().all(is_ring),
            Self::Parts(kind, parts) => parts.iter().all(|part| {
                kind.part().is_none_or(|kind| kind == part.kind()) && part.is_well_formed()
            }),
        }
    }
}
