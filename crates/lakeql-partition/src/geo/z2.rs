use super::MAX_DEGREES;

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
                .then(|| (((degrees + max) / (2.0 * max) * f64::from(cells)) as u32).min(cells - 1))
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
        let gather = |bits: u64| {
            (0..32).fold(0, |index, bit| index | u32::from(bits >> (2 * bit) & 1 == 1) << bit)
        };
        Self { column: gather(number), row: gather(number >> 1) }
    }
}

/// Moves bit `n` to bit `2n`.
fn spread(index: u32) -> u64 {
    [16, 8, 4, 2, 1].into_iter().fold(index.into(), |bits: u64, shift| {
        (bits | bits << shift) & (u64::MAX / ((1 << shift) + 1))
    })
}

/// The width to which cell numbers are padded: `ceil(bits × log10 2)`.
pub(crate) fn digits(bits: u32) -> usize {
    (1_u64 << bits).ilog10() as usize + 1
}
