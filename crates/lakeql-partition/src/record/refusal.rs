//! The reasons for which a value cannot name a partition.

use crate::error::Reason;

/// Why an input has no reading.
#[derive(Clone, Copy)]
pub(crate) struct Refusal {
    pub(super) reason: Reason,
    pub(super) detail: Option<&'static str>,
    /// Which of the source's fields is at fault.
    pub(crate) field: usize,
}

impl Refusal {
    pub(crate) const TOO_LONG: Self =
        Self::invalid("is too long for a directory name, which holds 255 bytes");
    pub(super) const NOT_PLAIN: Self =
        Self::invalid("is nested or binary, so it cannot be a directory name");
    pub(super) const YEAR_OUT_OF_RANGE: Self = Self {
        detail: Some("is outside the years 0001 to 9999"),
        ..Self::new(Reason::InvalidDate)
    };
    pub(super) const REPEATED_HOUR: Self = Self::invalid(
        "would share its directory with an earlier instant, since the clocks went back; \
         partition in UTC, or by its date",
    );
    pub(super) const READ_AS_NULL: Self =
        Self::invalid("holds text that readers would take for null");
    pub(super) const NOT_A_GEOMETRY: Self = Self::invalid(
        "is not a WKT, WKB or GeoJSON point, line or closed polygon, in WGS 84 and without measures",
    );
    pub(super) const NOT_A_POINT: Self =
        Self::invalid("is not a point, as the scheme z2 needs; xz2 takes any geometry");
    pub(super) const EMPTY_GEOMETRY: Self = Self {
        detail: Some("is an empty geometry, which counts as null"),
        ..Self::new(Reason::Null)
    };
    pub(super) const OFF_THE_MAP: Self =
        Self::invalid("is off the map (longitude comes first, within ±180; latitude within ±90)");
    pub(super) const NOT_DEGREES: [Self; 2] = [
        Self::invalid("is not a longitude from -180 to 180"),
        Self::invalid("is not a latitude from -90 to 90"),
    ];

    pub(super) const fn new(reason: Reason) -> Self {
        Self { reason, detail: None, field: 0 }
    }

    const fn invalid(detail: &'static str) -> Self {
        Self { detail: Some(detail), ..Self::new(Reason::InvalidValue) }
    }
}
