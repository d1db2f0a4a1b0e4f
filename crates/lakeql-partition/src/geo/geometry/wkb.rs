//! Well-known binary: ISO's, and the extended form of PostGIS.

use super::shape::{Kind, MAX_DEPTH, Shape};
use crate::geo::point::Point;

const ISO_Z: u32 = 1000;
const EXTENDED_Z: u32 = 0x8000_0000;
const EXTENDED_SRID: u32 = 0x2000_0000;
const WGS84: u32 = 4326;

/// The shape, and whether it is marked as having heights.
#[inline]
pub(super) fn read(bytes: &[u8]) -> Option<(Shape, bool)> {
    let mut reader = Reader { rest: bytes, is_big_endian: false, has_z: false };
    let shape = reader.shape(0)?;
    reader.rest.is_empty().then_some((shape, reader.has_z))
}

/// Each part has a header of its own, which sets the byte order and the dimensions.
struct Reader<'a> {
    rest: &'a [u8],
    is_big_endian: bool,
    has_z: bool,
}

impl Reader<'_> {
    fn shape(&mut self, depth: usize) -> Option<Shape> {
        Some(match self.header()? {
            Kind::Point => Shape::Point(self.point_or_empty()?),
            Kind::LineString => Shape::Line(self.points()?),
            Kind::Polygon => Shape::Polygon(self.counted(Self::points)?),
            _ if depth == MAX_DEPTH => return None,
            kind => Shape::Parts(kind, self.counted(|reader| reader.shape(depth + 1))?),
        })
    }

    fn header(&mut self) -> Option<Kind> {
        let [order @ (0 | 1)] = self.little_endian()? else { return None };
        self.is_big_endian = order == 0;
        let code = self.integer()?;
        if code & EXTENDED_SRID != 0 && self.integer()? != WGS84 {
            return None;
        }
        let number = code & !(EXTENDED_SRID | EXTENDED_Z);
        self.has_z = code & EXTENDED_Z != 0 || number > ISO_Z;
        Kind::from_number(number.checked_sub(ISO_Z).unwrap_or(number))
    }

    fn counted<T>(&mut self, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.integer()?).map(|_| item(self)).collect()
    }

    fn points(&mut self) -> Option<Vec<Point>> {
        self.counted(|reader| reader.point_or_empty()?)
    }

    /// An empty point is written as NaNs.
    fn point_or_empty(&mut self) -> Option<Option<Point>> {
        let (x, y) = (self.double()?, self.double()?);
        let z = if self.has_z { Some(self.double()?) } else { None };
        if x.is_nan() && y.is_nan() {
            return Some(None);
        }
        Point::from_coordinates([x, y].into_iter().chain(z).map(Some)).map(Some)
    }

    fn integer(&mut self) -> Option<u32> {
        self.little_endian().map(u32::from_le_bytes)
    }

    fn double(&mut self) -> Option<f64> {
        self.little_endian().map(f64::from_le_bytes)
    }

    fn little_endian<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (&(mut bytes), rest) = self.rest.split_first_chunk()?;
        self.rest = rest;
        if self.is_big_endian {
            bytes.reverse();
        }
        Some(bytes)
    }
}

pub(super) fn write(shape: &Shape, has_z: bool, out: &mut Vec<u8>) {
    let count = |count: usize, out: &mut Vec<u8>| out.extend((count as u32).to_le_bytes());
    let point = |point: &Point, out: &mut Vec<u8>| {
        for coordinate in [point.x, point.y].into_iter().chain(point.z) {
            out.extend(coordinate.to_le_bytes());
        }
    };
    let points = |points: &[Point], out: &mut Vec<u8>| {
        count(points.len(), out);
        points.iter().for_each(|each| point(each, out));
    };
    out.push(1);
    out.extend((shape.kind() as u32 + if has_z { ISO_Z } else { 0 }).to_le_bytes());
    match shape {
        Shape::Point(Some(only)) => point(only, out),
        Shape::Point(None) => {
            point(&Point { x: f64::NAN, y: f64::NAN, z: has_z.then_some(f64::NAN) }, out);
        }
        Shape::Line(line) => points(line, out),
        Shape::Polygon(rings) => {
            count(rings.len(), out);
            rings.iter().for_each(|ring| points(ring, out));
        }
        Shape::Parts(_, parts) => {
            count(parts.len(), out);
            parts.iter().for_each(|part| write(part, has_z, out));
        }
    }
}
