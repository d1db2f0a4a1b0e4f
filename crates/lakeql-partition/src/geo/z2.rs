/// The largest longitude and latitude, in degrees. The smallest are their negatives.
pub(crate) const MAX_DEGREES: [f64; 2] = [180.0, 90.0];

/// How far across the map a longitude or a latitude is, from 0 to 1.
pub(super) fn fraction(degrees: f64, max: f64) -> f64 {
    (degrees + max) / (2.0 * max)
}

/// A cell of the grid that has `2^(bits / 2)` columns of longitude and as many rows of latitude.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Cell {
    pub(crate) column: u32,
    pub(crate) row: u32,
}

impl Cell {
    /// `None` for a point that is off the map.
    #[inline]
    pub(crate) fn containing(longitude: f64, latitude: f64, bits: u32) -> Option<Self> {
        let cells = 1_u32 << (bits / 2);
        let index = |degrees: f64, max: f64| {
            (degrees.abs() <= max)
                .then(|| ((fraction(degrees, max) * f64::from(cells)) as u32).min(cells - 1))
        };
        Some(Self {
            column: index(longitude, MAX_DEGREES[0])?,
            row: index(latitude, MAX_DEGREES[1])?,
        })
    }

    /// The position on the curve: the column in the even bits, the row in the odd ones.
    pub(crate) fn number(self) -> u64 {
        spread(self.column) | spread(self.row) << 1
    }

    pub(crate) fn from_number(number: u64) -> Self {
        Self { column: gather(number), row: gather(number >> 1) }
    }
}

/// Moves bit `n` to bit `2n`.
fn spread(index: u32) -> u64 {
    let bits = u64::from(index);
    let bits = (bits | bits << 16) & 0x0000_ffff_0000_ffff;
    let bits = (bits | bits << 8) & 0x00ff_00ff_00ff_00ff;
    let bits = (bits | bits << 4) & 0x0f0f_0f0f_0f0f_0f0f;
    let bits = (bits | bits << 2) & 0x3333_3333_3333_3333;
    (bits | bits << 1) & 0x5555_5555_5555_5555
}

/// Moves bit `2n` to bit `n`.
fn gather(bits: u64) -> u32 {
    (0..32).filter(|n| bits >> (2 * n) & 1 == 1).map(|n| 1 << n).sum()
}

/// The width to which cell numbers are padded: `ceil(bits × log10 2)`.
pub(crate) fn digits(bits: u32) -> usize {
    (1_u64 << bits).ilog10() as usize + 1
}
