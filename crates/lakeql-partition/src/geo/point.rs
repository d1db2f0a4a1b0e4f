use std::fmt;

/// A point with finite coordinates, which may still be off the map.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    /// Longitude.
    pub x: f64,
    /// Latitude.
    pub y: f64,
    /// Height, which plays no part in paths.
    pub z: Option<f64>,
}

impl Point {
    /// Takes exactly two or three finite numbers.
    #[inline]
    pub(crate) fn from_coordinates(coordinates: impl Iterator<Item = Option<f64>>) -> Option<Self> {
        let mut finite = coordinates.map(|number| number.filter(|number| number.is_finite()));
        let (x, y) = (finite.next()??, finite.next()??);
        match finite.next() {
            None => Some(Self { x, y, z: None }),
            Some(z) => finite.next().is_none().then_some(Self { x, y, z: Some(z?) }),
        }
    }
}

/// Prints WKT.
impl fmt::Display for Point {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.z {
            Some(z) => write!(f, "POINT Z ({} {} {z})", self.x, self.y),
            None => write!(f, "POINT ({} {})", self.x, self.y),
        }
    }
}
