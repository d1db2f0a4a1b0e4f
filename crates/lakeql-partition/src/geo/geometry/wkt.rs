//! Well-known text.

use super::shape::{Kind, MAX_DEPTH, Shape};
use crate::geo::point::Point;

/// The shape, and whether it is marked `Z`.
pub(super) fn read(text: &str) -> Option<(Shape, bool)> {
    let mut reader = Reader { rest: text, is_marked_z: false };
    reader.take("SRID=4326;");
    let shape = reader.tagged(0)?;
    reader.rest.is_empty().then_some((shape, reader.is_marked_z))
}

struct Reader<'a> {
    /// It never starts with a space.
    rest: &'a str,
    is_marked_z: bool,
}

impl Reader<'_> {
    fn take(&mut self, word: &str) -> Option<()> {
        let (head, rest) = self.rest.split_at_checked(word.len())?;
        head.eq_ignore_ascii_case(word).then(|| self.rest = rest.trim_ascii_start())
    }

    fn tagged(&mut self, depth: usize) -> Option<Shape> {
        let kind = Kind::all().find(|kind| self.take(kind.name()).is_some())?;
        self.is_marked_z |= self.take("Z").is_some();
        self.body(kind, depth)
    }

    fn body(&mut self, kind: Kind, depth: usize) -> Option<Shape> {
        if self.take("EMPTY").is_some() {
            return Some(Shape::empty(kind));
        }
        Some(match kind {
            Kind::Point => {
                self.take("(")?;
                let point = self.point()?;
                self.take(")")?;
                Shape::Point(Some(point))
            }
            Kind::LineString => Shape::Line(self.list(Self::point)?),
            Kind::Polygon => Shape::Polygon(self.list(|reader| reader.list(Self::point))?),
            _ if depth == MAX_DEPTH => return None,
            _ => Shape::Parts(kind, self.list(|reader| reader.part(kind, depth + 1))?),
        })
    }

    fn part(&mut self, whole: Kind, depth: usize) -> Option<Shape> {
        match whole.part() {
            // The points of a MULTIPOINT may go without their own parentheses.
            Some(Kind::Point) if !self.rest.starts_with(['(', 'E', 'e']) => {
                Some(Shape::Point(Some(self.point()?)))
            }
            Some(kind) => self.body(kind, depth),
            None => self.tagged(depth),
        }
    }

    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        self.take("(")?;
        let mut items = vec![item(self)?];
        while self.take(",").is_some() {
            items.push(item(self)?);
        }
        self.take(")").map(|()| items)
    }

    fn point(&mut self) -> Option<Point> {
        let end = self.rest.bytes().position(|byte| matches!(byte, b',' | b')'))?;
        let (numbers, rest) = self.rest.split_at(end);
        self.rest = rest;
        Point::from_coordinates(numbers.split_ascii_whitespace().map(|number| number.parse().ok()))
    }
}
