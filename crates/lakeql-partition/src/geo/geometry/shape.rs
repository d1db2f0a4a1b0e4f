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

/// Each kind in the order of their numbers, with its name.
const KINDS: [(Kind, &str); 7] = [
    (Kind::Point, "Point"),
    (Kind::LineString, "LineString"),
    (Kind::Polygon, "Polygon"),
    (Kind::MultiPoint, "MultiPoint"),
    (Kind::MultiLineString, "MultiLineString"),
    (Kind::MultiPolygon, "MultiPolygon"),
    (Kind::GeometryCollection, "GeometryCollection"),
];

/// A set of types of geometry, as GeoParquet lists them for a column.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct GeometryTypes(u16);

impl GeometryTypes {
    pub(super) fn of(kind: Kind, has_z: bool) -> Self {
        Self(1 << (2 * kind as u16 + u16::from(has_z)))
    }

    /// The types that are in either set.
    #[must_use]
    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Names such as `MultiPolygon` and `Point Z`.
    pub fn names(self) -> Vec<String> {
        let all = Kind::all().flat_map(|kind| [(kind, false), (kind, true)]);
        all.filter(|&(kind, has_z)| self.union(Self::of(kind, has_z)) == self)
            .map(|(kind, has_z)| [kind.name(), if has_z { " Z" } else { "" }].concat())
            .collect()
    }
}

impl Kind {
    pub(super) fn all() -> impl Iterator<Item = Self> {
        KINDS.into_iter().map(|(kind, _)| kind)
    }

    pub(super) fn from_number(number: u32) -> Option<Self> {
        KINDS.get(number.checked_sub(1)? as usize).map(|(kind, _)| *kind)
    }

    pub(super) fn name(self) -> &'static str {
        KINDS[self as usize - 1].1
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
