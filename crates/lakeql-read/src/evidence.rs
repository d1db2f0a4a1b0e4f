//! What a column's values have shown so far.

use std::ops::{BitOr, BitOrAssign};

/// A set of kinds of value, and the size of the numbers among them. It only grows, so the order of
/// the records never changes the type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Evidence {
    kinds: u32,
    /// The most digits that a number has had before its decimal mark, and after it.
    pub(crate) whole_digits: u8,
    pub(crate) places: u8,
}

impl Evidence {
    pub(crate) const NONE: Self = Self::any_of(&[]);
    pub(crate) const BOOLEAN: Self = Self::kind(0);
    /// `NA`, `""` and the like: null among numbers, text among text.
    pub(crate) const NULL_WORD: Self = Self::kind(1);
    pub(crate) const TEXT: Self = Self::kind(2);
    pub(crate) const OBJECT: Self = Self::kind(3);
    pub(crate) const LIST: Self = Self::kind(4);

    /// An integer that a double holds too.
    pub(crate) const INTEGER: Self = Self::kind(5);
    /// An integer that needs 64 bits.
    pub(crate) const LONG: Self = Self::kind(6);
    /// A number that only a decimal holds.
    pub(crate) const EXACT: Self = Self::kind(7);
    /// A fraction that a double holds.
    pub(crate) const FRACTION: Self = Self::kind(8);
    /// A fraction that no double prints as, but that looks computed: `3.3333333333333333`.
    pub(crate) const APPROXIMATE: Self = Self::kind(9);
    pub(crate) const NON_FINITE: Self = Self::kind(10);

    /// `1.5`
    pub(crate) const DECIMAL_POINT: Self = Self::kind(11);
    /// `1,5`
    pub(crate) const DECIMAL_COMMA: Self = Self::kind(12);
    /// `1.234.567` or `1.234,5`
    pub(crate) const POINT_GROUPS: Self = Self::kind(13);
    /// `1,234,567` or `1,234.5`
    pub(crate) const COMMA_GROUPS: Self = Self::kind(14);
    /// `1.234`: a fraction, or a thousand and more.
    pub(crate) const AMBIGUOUS_POINT: Self = Self::kind(15);
    /// `1,234`
    pub(crate) const AMBIGUOUS_COMMA: Self = Self::kind(16);
    /// `"1,5"` in a comma-separated file, where it is as often a list.
    pub(crate) const COMMA_OR_LIST: Self = Self::kind(17);
    /// An ambiguous comma has stood in a comma-separated file.
    pub(crate) const AMONG_COMMAS: Self = Self::kind(18);
    /// `612 345 678`, which is as often a telephone number.
    pub(crate) const SPACE_GROUPS: Self = Self::kind(19);

    pub(crate) const DATE: Self = Self::kind(20);
    pub(crate) const LOCAL_TIME: Self = Self::kind(21);
    pub(crate) const INSTANT: Self = Self::kind(22);
    pub(crate) const NANOS: Self = Self::kind(23);
    /// A time that 64 bits of nanoseconds cannot reach.
    pub(crate) const DISTANT: Self = Self::kind(24);
    /// `31/12/2025`
    pub(crate) const DAY_FIRST: Self = Self::kind(25);
    /// `12/31/2025`
    pub(crate) const MONTH_FIRST: Self = Self::kind(26);
    /// `03/04/2025`
    pub(crate) const EITHER_FIRST: Self = Self::kind(27);
    /// `31/12/25`, whose century is unknown.
    pub(crate) const SHORT_YEAR: Self = Self::kind(28);
    /// MySQL's `0000-00-00`.
    pub(crate) const ZERO_DATE: Self = Self::kind(29);
    /// PostgreSQL's `infinity` and `-infinity`.
    pub(crate) const ENDLESS_TIME: Self = Self::kind(30);
    /// A count since 1970 that is too large to be one of a coarser unit.
    pub(crate) const EPOCH_IN_UNIT: Self = Self::kind(31);

    /// The kinds from `INTEGER` to `SPACE_GROUPS`.
    pub(crate) const NUMBER: Self = Self::from_to(Self::INTEGER, Self::SPACE_GROUPS);
    /// The kinds from `DATE` to `EPOCH_IN_UNIT`.
    pub(crate) const TIME: Self = Self::from_to(Self::DATE, Self::EPOCH_IN_UNIT);
    /// The values that cannot be read without knowing more of their column.
    pub(crate) const AMBIGUOUS: Self = Self::any_of(&[
        Self::AMBIGUOUS_POINT,
        Self::AMBIGUOUS_COMMA,
        Self::COMMA_OR_LIST,
        Self::SPACE_GROUPS,
        Self::EITHER_FIRST,
        Self::SHORT_YEAR,
    ]);

    const fn kind(bit: u32) -> Self {
        Self { kinds: 1 << bit, whole_digits: 0, places: 0 }
    }

    const fn from_to(first: Self, last: Self) -> Self {
        Self { kinds: (last.kinds - first.kinds) | last.kinds, ..first }
    }

    const fn any_of(all: &[Self]) -> Self {
        match all {
            [] => Self { kinds: 0, whole_digits: 0, places: 0 },
            [first, rest @ ..] => Self { kinds: first.kinds | Self::any_of(rest).kinds, ..*first },
        }
    }

    pub(crate) fn digits(whole_digits: usize, places: usize) -> Self {
        let [whole_digits, places] = [whole_digits, places].map(|n| n.min(100) as u8);
        Self { kinds: 0, whole_digits, places }
    }

    /// This evidence if `condition` holds, and none otherwise.
    pub(crate) fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::NONE }
    }

    pub(crate) fn has(self, any_of: Self) -> bool {
        self.kinds & any_of.kinds != 0
    }

    /// Whether every value, null words aside, is one of `kinds`.
    pub(crate) fn only(self, kinds: Self) -> bool {
        self.kinds & !(kinds | Self::NULL_WORD).kinds == 0
    }
}

impl BitOr for Evidence {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self {
            kinds: self.kinds | other.kinds,
            whole_digits: self.whole_digits.max(other.whole_digits),
            places: self.places.max(other.places),
        }
    }
}

impl BitOrAssign for Evidence {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}
