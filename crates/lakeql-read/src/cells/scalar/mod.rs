//! Parses a column of cells as one scalar type.

mod times;

use std::sync::Arc;

use arrow_array::types::*;
use arrow_array::{ArrayRef, ArrowPrimitiveType, BooleanArray, PrimitiveArray, new_null_array};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer, bit_util};
use arrow_schema::{DataType, TimeUnit};
use lakeql_partition::time::Moment;

use super::cell::{Cell, Cells, Syntax};
use super::notation::is_ambiguous;
use super::number::{Number, is_respelled_as_double};
use super::plain::{Plain, plain_integer};
use super::search::load;
use super::strings::strings;
use super::time::moment_evidence;
use super::value::{Text, boolean, non_finite};
use crate::evidence::Evidence;
use crate::inference::Reading;
use crate::options::DecimalMark;
use crate::shape::Shape;
use crate::types::TypeOrigin;

/// Each type has a quick parser for its usual spelling, which teaches inference nothing new, and
/// a thorough one for the rest, whose evidence is kept.
pub(crate) struct ScalarParser<'a> {
    text: Text<'a>,
    cells: Cells<'a>,
    shape: &'a Shape,
    origin: TypeOrigin,
    reading: Reading,
    /// What makes a cell null, besides being a null word.
    null_kinds: Evidence,
    pub(crate) evidence: Evidence,
    /// The rows whose values the type cannot hold.
    pub(crate) misfits: Vec<(usize, Cell)>,
}

impl<'a> ScalarParser<'a> {
    pub(crate) fn new(text: Text<'a>, cells: Cells<'a>, shape: &'a Shape) -> Self {
        Self {
            text,
            cells,
            shape,
            origin: shape.origin(),
            reading: shape.reading(),
            null_kinds: Evidence::NONE,
            evidence: shape.evidence,
            misfits: Vec::new(),
        }
    }

    pub(crate) fn parse(&mut self, data_type: &DataType) -> ArrayRef {
        self.null_kinds = Evidence::ZERO_DATE.when(data_type.is_temporal());
        match *data_type {
            DataType::Utf8 => self.strings(),
            DataType::Boolean => self.booleans(),
            DataType::Int8 => self.integers::<Int8Type>(),
            DataType::Int16 => self.integers::<Int16Type>(),
            DataType::Int32 => self.integers::<Int32Type>(),
            DataType::Int64 => self.integers::<Int64Type>(),
            DataType::Float32 => self.floats(),
            DataType::Float64 => self.doubles(),
            DataType::Decimal64(p, s) => self.decimals::<Decimal64Type>(data_type, p, s),
            DataType::Decimal128(p, s) => self.decimals::<Decimal128Type>(data_type, p, s),
            DataType::Date32 => self.dates(),
            DataType::Timestamp(unit @ TimeUnit::Nanosecond, ref zone) => {
                self.timestamps::<TimestampNanosecondType>(data_type, unit, zone.is_some())
            }
            DataType::Timestamp(unit @ TimeUnit::Microsecond, ref zone) => {
                self.timestamps::<TimestampMicrosecondType>(data_type, unit, zone.is_some())
            }
            _ => {
                self.values::<()>(|_| None, |_, _| None);
                new_null_array(data_type, self.cells.len())
            }
        }
    }

    #[inline(always)]
    fn values<T: Default + Clone>(
        &mut self,
        quick: impl Fn(Cell) -> Option<T>,
        thorough: impl Fn(&Self, Cell) -> Option<T>,
    ) -> (Vec<T>, Option<NullBuffer>) {
        // A user's null word may look like a value, as -999 does.
        let words = self.text.null_words.unwrap_or_default();
        let may_hurry = self.shape.date_format().is_none()
            && !words.iter().any(|word| word.bytes().any(|byte| byte.is_ascii_digit()));
        let cells = self.cells;
        let mut valid = vec![0; cells.len().div_ceil(8)];
        let mut values = match may_hurry {
            true => quickly(cells, quick, &mut valid),
            false => vec![T::default(); cells.len()],
        };
        let others =
            BooleanBuffer::new(Buffer::from_iter(valid.iter().map(|bits| !bits)), 0, cells.len());
        for row in others.set_indices() {
            let cell = cells.get(row);
            if !cell.is_null() {
                let evidence = self.evidence_of(cell);
                self.evidence |= evidence;
                if !evidence.has(Evidence::NULL_WORD | self.null_kinds) {
                    if let Some(parsed) = thorough(self, cell) {
                        values[row] = parsed;
                        bit_util::set_bit(&mut valid, row);
                        continue;
                    }
                    self.misfits.push((row, cell));
                }
            }
        }
        let nulls = NullBuffer::new(BooleanBuffer::new(valid.into(), 0, cells.len()));
        (values, Some(nulls).filter(|nulls| nulls.null_count() > 0))
    }

    #[inline(always)]
    fn primitives<T: ArrowPrimitiveType>(
        &mut self,
        data_type: &DataType,
        quick: impl Fn(Cell) -> Option<T::Native>,
        thorough: impl Fn(&Self, Cell) -> Option<T::Native>,
    ) -> ArrayRef {
        let (values, nulls) = self.values(quick, thorough);
        Arc::new(PrimitiveArray::<T>::new(values.into(), nulls).with_data_type(data_type.clone()))
    }

    /// Whether the cell may be read as a number or a boolean.
    fn may_convert(&self, cell: Cell) -> bool {
        is_bare(cell) || (cell.syntax() == Syntax::String && self.origin == TypeOrigin::User)
    }

    fn evidence_of(&self, cell: Cell) -> Evidence {
        let formatted =
            self.shape.date_format().and_then(|format| self.text.formatted_moment(cell, format));
        match formatted {
            Some(moment) if !self.text.is_null_word(cell) => {
                let is_zero = moment == Moment::Instant { seconds: 0, nanos: 0 };
                moment_evidence(moment)
                    | Evidence::EPOCH_IN_UNIT.when(!is_zero && !self.is_of_coarser_epoch(cell))
            }
            _ if self.would_respell(cell) => Evidence::TEXT,
            _ => self.text.evidence(cell),
        }
    }

    fn would_respell(&self, cell: Cell) -> bool {
        self.shape.keeps_spelling()
            && cell.syntax() == Syntax::Field
            && is_respelled_as_double(self.text.trimmed(cell))
    }

    /// The `value` of the cell's number, if it is one.
    fn number<T>(&self, cell: Cell, value: impl Fn(Number<'_>) -> Option<T>) -> Option<T> {
        let plain = self.text.plain_number(cell, self.reading.mark)?;
        let number = Number::parse(&plain).filter(|_| self.may_convert(cell))?;
        let is_code =
            number.is_code() || (cell.syntax() == Syntax::Field && number.has_bare_exponent());
        (self.origin == TypeOrigin::User || !is_code).then(|| value(number))?
    }

    fn double(&self, cell: Cell) -> Option<f64> {
        let number = self.number(cell, |number| match self.origin {
            TypeOrigin::User => number.rounded_double(),
            _ => number.approximate_double().filter(|_| !self.would_respell(cell)),
        });
        number.or_else(|| non_finite(self.text.trimmed(cell)).filter(|_| self.may_convert(cell)))
    }

    /// Parses fractions, and keeps the little evidence that their quick parser passes over.
    #[inline(always)]
    fn fractions<T: ArrowPrimitiveType>(
        &mut self,
        data_type: &DataType,
        quick: impl Fn(&Plain) -> Option<T::Native>,
        thorough: impl Fn(&Self, Cell) -> Option<T::Native>,
    ) -> ArrayRef {
        let (padded, places) = (self.text.padded, std::cell::Cell::new(0));
        let mark = self.reading.mark.filter(|_| !self.shape.keeps_spelling());
        let (may_hurry, point) = (mark.is_some(), mark.map_or(b'.', DecimalMark::byte));
        let quick = |cell: Cell| {
            let number = Plain::parse(padded, cell.start as usize, cell.len(), point)?;
            let value = quick(&number).filter(|_| is_bare(cell) & may_hurry)?;
            places.set(number.places.max(places.get()));
            Some(value)
        };
        let array = self.primitives::<T>(data_type, quick, thorough);
        self.evidence |= Evidence::digits(0, places.get());
        if places.get() > 0 {
            self.observe_marks(point);
        }
        array
    }

    /// Looks for a value that shows `point` to be the decimal mark, unless one has.
    fn observe_marks(&mut self, point: u8) {
        let (ambiguous, certain) = match point {
            b'.' => (Evidence::AMBIGUOUS_POINT, Evidence::DECIMAL_POINT),
            _ => (Evidence::AMBIGUOUS_COMMA, Evidence::DECIMAL_COMMA | Evidence::COMMA_OR_LIST),
        };
        for cell in self.cells.iter() {
            let text = self.text.bytes(cell);
            if self.evidence.has(certain) {
                break;
            } else if !(self.evidence.has(ambiguous) && is_ambiguous(text, point))
                && text.contains(&point)
            {
                self.evidence |= self.text.evidence(cell);
            }
        }
    }

    #[inline(never)]
    fn booleans(&mut self) -> ArrayRef {
        let text = self.text;
        let (values, nulls) = self.values(
            |cell| {
                // Without a branch, since which of the two comes next is anyone's guess.
                let word =
                    u64::from_le_bytes(load(text.padded, cell.start as usize)) | 0x20_2020_2020;
                let is_true = (cell.len() == 4) & (word as u32 == u32::from_le_bytes(*b"true"));
                let is_false =
                    (cell.len() == 5) & (word << 24 == u64::from_le_bytes(*b"\0\0\0false"));
                ((is_true | is_false) & is_bare(cell)).then_some(is_true)
            },
            |parser, cell| match text.trimmed(cell) {
                b"1" | b"t" | b"T" if parser.origin == TypeOrigin::User => Some(true),
                b"0" | b"f" | b"F" if parser.origin == TypeOrigin::User => Some(false),
                word => boolean(word).filter(|_| parser.may_convert(cell)),
            },
        );
        Arc::new(BooleanArray::new(BooleanBuffer::from(values), nulls))
    }

    #[inline(never)]
    fn integers<T: ArrowPrimitiveType<Native: TryFrom<i64>>>(&mut self) -> ArrayRef {
        let padded = self.text.padded;
        let max_digits = if self.evidence.has(Evidence::LONG) { 19 } else { 15 };
        self.primitives::<T>(
            &T::DATA_TYPE,
            move |cell| {
                let value = plain_integer(padded, cell.start as usize, cell.len(), max_digits)?;
                value.try_into().ok().filter(|_| is_bare(cell))
            },
            |parser, cell| {
                i64::try_from(parser.number(cell, |n| n.scaled(0))?).ok()?.try_into().ok()
            },
        )
    }

    #[inline(never)]
    fn doubles(&mut self) -> ArrayRef {
        self.fractions::<Float64Type>(&DataType::Float64, Plain::double, Self::double)
    }

    fn floats(&mut self) -> ArrayRef {
        let thorough = |parser: &Self, cell| {
            let wide = parser.double(cell)?;
            let narrow = wide as f32;
            let is_same = || f64::from(narrow) == wide || narrow.to_string().parse() == Ok(wide);
            (wide.is_nan()
                || (parser.origin == TypeOrigin::User && narrow.is_finite())
                || is_same())
            .then_some(narrow)
        };
        self.primitives::<Float32Type>(&DataType::Float32, |_| None, thorough)
    }

    fn decimals<T: ArrowPrimitiveType<Native: TryFrom<i128>>>(
        &mut self,
        data_type: &DataType,
        precision: u8,
        scale: i8,
    ) -> ArrayRef {
        let limit = 10_u128.pow(precision.into());
        let thorough = |parser: &Self, cell| {
            let value = parser.number(cell, |number| number.scaled(scale.into()))?;
            value.try_into().ok().filter(|_| value.unsigned_abs() < limit)
        };
        let quick = |number: &Plain| {
            number.scaled(precision.into(), scale.try_into().ok()?)?.try_into().ok()
        };
        self.fractions::<T>(data_type, quick, thorough)
    }

    fn strings(&mut self) -> ArrayRef {
        if self.origin == TypeOrigin::Schema {
            let is_text = |cell: &Cell| {
                cell.is_null() || matches!(cell.syntax(), Syntax::String | Syntax::Field)
            };
            self.misfits.extend(self.cells.iter().enumerate().filter(|(_, cell)| !is_text(cell)));
        }
        Arc::new(strings(self.text, self.cells))
    }
}

/// Sets the bit in `parsed` of each row that `quick` takes. The other rows get the default.
#[inline(never)]
fn quickly<T: Default>(
    cells: Cells<'_>,
    quick: impl Fn(Cell) -> Option<T>,
    parsed: &mut [u8],
) -> Vec<T> {
    parsed.fill(u8::MAX);
    let mut values = Vec::with_capacity(cells.len());
    values.extend((0..cells.len()).map(
        #[inline(always)]
        move |row| {
            quick(cells.get(row)).unwrap_or_else(|| {
                bit_util::unset_bit(parsed, row);
                T::default()
            })
        },
    ));
    values
}

#[inline(always)]
fn is_bare(cell: Cell) -> bool {
    matches!(cell.syntax(), Syntax::Field | Syntax::Literal)
}
