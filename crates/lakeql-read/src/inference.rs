//! From a column's evidence to its type, and to the reading of values such as `1,234` and `03/04/2025`.

use arrow_schema::{DataType, TimeUnit};

use crate::evidence::Evidence;
use crate::options::DecimalMark;
use crate::types::{MAX_DECIMAL_DIGITS, timestamp};

/// The quick parsers take numbers of this many whole digits without counting them.
const UNCOUNTED_DIGITS: u8 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DateOrder {
    DayFirst,
    MonthFirst,
}

/// What is known of a column's conventions, apart from its own values.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Hints {
    pub(crate) stated_mark: Option<DecimalMark>,
    /// The evidence of the record's columns of numbers.
    pub(crate) beside: Evidence,
    /// The marks that earlier loads have found in the column.
    pub(crate) earlier_marks: Evidence,
    /// The order that earlier loads have found. It is binding.
    pub(crate) earlier_order: Option<DateOrder>,
    /// Whether the user has named the column's type.
    pub(crate) is_pinned: bool,
}

/// How a column's ambiguous values are read. Where nothing settles that, they cannot be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Reading {
    pub(crate) mark: Option<DecimalMark>,
    pub(crate) order: Option<DateOrder>,
}

enum Marks {
    Settled(DecimalMark),
    /// `1.234` where commas mark decimals. It is a number either way, so text would not do.
    PointInDoubt,
    /// It may not be a number at all, unless a later value says so.
    Unsettled,
    Contradictory,
}

impl Evidence {
    pub(crate) fn reading(self, hints: &Hints) -> Reading {
        let mark = match self.marks(hints) {
            Marks::Settled(mark) => Some(mark),
            // What may be a list of numbers casts no doubt on the points.
            Marks::Contradictory if !self.has(Self::DECIMAL_COMMA | Self::POINT_GROUPS) => {
                Some(DecimalMark::Point)
            }
            _ => None,
        };
        let own_order = match (self.has(Self::DAY_FIRST), self.has(Self::MONTH_FIRST)) {
            (true, false) => Some(DateOrder::DayFirst),
            (false, true) => Some(DateOrder::MonthFirst),
            _ => None,
        };
        Reading { mark, order: hints.earlier_order.or(own_order) }
    }

    /// The column's own values count first, then the stated mark, and then the other columns.
    fn marks(self, hints: &Hints) -> Marks {
        use DecimalMark::{Comma, Point};
        let for_point = Self::DECIMAL_POINT | Self::COMMA_GROUPS;
        let for_comma = Self::DECIMAL_COMMA | Self::POINT_GROUPS;
        let needs_comma = self.has(for_comma | Self::COMMA_OR_LIST);
        let (has_point, has_comma) =
            (self.has(Self::AMBIGUOUS_POINT), self.has(Self::AMBIGUOUS_COMMA));
        let around = hints.beside | hints.earlier_marks | self;
        match hints.stated_mark {
            _ if self.has(for_point) && needs_comma => return Marks::Contradictory,
            _ if self.has(for_point) || !(needs_comma || has_point || has_comma) => {
                return Marks::Settled(Point);
            }
            _ if self.has(Self::POINT_GROUPS) || self.has(for_comma) && !has_point => {
                return Marks::Settled(Comma);
            }
            Some(Point) if needs_comma => return Marks::Unsettled,
            Some(stated) => return Marks::Settled(stated),
            None => {}
        }
        let all_use_commas = around.has(Self::DECIMAL_COMMA) && !around.has(for_point);
        let all_use_points = around.has(for_point) && !around.has(for_comma);
        match has_point {
            true if all_use_commas && around.has(Self::POINT_GROUPS) => Marks::Settled(Comma),
            true if around.has(Self::DECIMAL_COMMA) => Marks::PointInDoubt,
            true if around.has(Self::POINT_GROUPS) && !around.has(for_point) => Marks::PointInDoubt,
            true if !has_comma && !needs_comma => Marks::Settled(Point),
            false if all_use_commas => Marks::Settled(Comma),
            false if hints.is_pinned && (needs_comma || !self.has(Self::AMONG_COMMAS)) => {
                Marks::Settled(Comma)
            }
            _ if all_use_points && !needs_comma => Marks::Settled(Point),
            _ => Marks::Unsettled,
        }
    }

    /// The scalar type of these values. `None` is text for now, which a later value can change.
    pub(crate) fn scalar_type(self, hints: &Hints) -> Option<DataType> {
        match self {
            _ if self.only(Self::NONE) => None,
            _ if self.only(Self::BOOLEAN) => Some(DataType::Boolean),
            _ if self.only(Self::NUMBER) => self.number_type(hints),
            _ if self.only(Self::TIME) => self.time_type(hints),
            _ => Some(DataType::Utf8),
        }
    }

    fn number_type(mut self, hints: &Hints) -> Option<DataType> {
        let ambiguous_fractions = match self.marks(hints) {
            Marks::Settled(DecimalMark::Comma) => Self::AMBIGUOUS_COMMA,
            Marks::Settled(_) | Marks::PointInDoubt => Self::AMBIGUOUS_POINT,
            Marks::Unsettled => return None,
            Marks::Contradictory => return Some(DataType::Utf8),
        };
        self |= (Self::FRACTION | Self::digits(3, 3)).when(self.has(ambiguous_fractions));
        let has_fractions = self.has(Self::FRACTION | Self::APPROXIMATE | Self::NON_FINITE);
        if self.has(Self::SPACE_GROUPS) && !has_fractions && hints.stated_mark.is_none() {
            return None;
        }
        let digits = self.whole_digits.max(UNCOUNTED_DIGITS) + self.places;
        let fits_decimal = digits <= MAX_DECIMAL_DIGITS && !self.has(Self::NON_FINITE);
        let is_exact = self.has(Self::EXACT | Self::LONG);
        Some(match self {
            _ if !has_fractions && !self.has(Self::EXACT) => DataType::Int64,
            _ if fits_decimal && (is_exact || self.has(Self::APPROXIMATE)) => {
                DataType::Decimal128(MAX_DECIMAL_DIGITS, self.places as i8)
            }
            _ if is_exact => DataType::Utf8,
            _ => DataType::Float64,
        })
    }

    fn time_type(self, hints: &Hints) -> Option<DataType> {
        let has_both_orders = self.has(Self::DAY_FIRST) && self.has(Self::MONTH_FIRST);
        let is_unsettled = self.has(Self::EITHER_FIRST) && self.reading(hints).order.is_none();
        let in_nanos = self.has(Self::NANOS) && !self.has(Self::DISTANT | Self::ENDLESS_TIME);
        let unit = if in_nanos { TimeUnit::Nanosecond } else { TimeUnit::Microsecond };
        match self {
            _ if self.has(Self::SHORT_YEAR) || has_both_orders => Some(DataType::Utf8),
            _ if is_unsettled => None,
            _ if self.has(Self::LOCAL_TIME | Self::INSTANT) => {
                Some(timestamp(unit, self.has(Self::INSTANT)))
            }
            _ => self.has(Self::DATE).then_some(DataType::Date32),
        }
    }
}

const DAY_FIRST: &str = "day-first";
const MONTH_FIRST: &str = "month-first";
const DECIMAL_COMMA: &str = "decimal-comma";
const POINT_GROUPS: &str = "decimal-comma-with-groups";
const COMMA_GROUPS: &str = "decimal-point-with-groups";

impl DateOrder {
    pub(crate) fn name(self) -> &'static str {
        if self == Self::DayFirst { DAY_FIRST } else { MONTH_FIRST }
    }
}

impl Hints {
    /// The name of the marks in a column of numbers, unless they are the plain ones.
    pub(crate) fn name_marks(&self, own: Evidence) -> Option<&'static str> {
        let all = own | self.earlier_marks;
        let has_own =
            own.has(Evidence::AMBIGUOUS | Evidence::DECIMAL_POINT | Evidence::COMMA_GROUPS);
        match own.reading(self).mark? {
            DecimalMark::Point if has_own || !all.has(Evidence::DECIMAL_COMMA) => {
                all.has(Evidence::COMMA_GROUPS | Evidence::AMBIGUOUS_COMMA).then_some(COMMA_GROUPS)
            }
            _ if all.has(Evidence::POINT_GROUPS | Evidence::AMBIGUOUS_POINT) => Some(POINT_GROUPS),
            _ => Some(DECIMAL_COMMA),
        }
    }

    /// Takes a name from [`name_marks`](Self::name_marks) or [`DateOrder::name`]. Returns whether
    /// it is one.
    pub(crate) fn recall(&mut self, name: &str) -> bool {
        match name {
            DAY_FIRST => self.earlier_order = Some(DateOrder::DayFirst),
            MONTH_FIRST => self.earlier_order = Some(DateOrder::MonthFirst),
            DECIMAL_COMMA => self.earlier_marks = Evidence::DECIMAL_COMMA,
            POINT_GROUPS => self.earlier_marks = Evidence::DECIMAL_COMMA | Evidence::POINT_GROUPS,
            COMMA_GROUPS => self.earlier_marks = Evidence::COMMA_GROUPS,
            _ => return false,
        }
        true
    }
}
