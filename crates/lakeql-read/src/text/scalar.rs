//! Parses a column of cells as one scalar type.

use std::sync::Arc;

use arrow_array::types::*;
use arrow_array::{
    ArrayRef, ArrowPrimitiveType, BinaryArray, BooleanArray, PrimitiveArray, new_null_array,
};
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder, NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, TimeUnit};
use lakeql_partition::time::Moment;

use super::cell::{Cell, Cells, Syntax};
use super::number::{Number, plain_double, plain_integer};
use super::search::load;
use super::value::{Clock, Text, boolean, days, non_finite};
use crate::column_type::DateFormat;
use crate::evidence::Evidence;
use crate::into_strings;
use crate::json::minify;
use crate::types::TypeOrigin;

/// Each type has a quick parser for its usual spelling, which teaches inference nothing new, and
/// a thorough one for the rest, whose evidence is kept.
pub(crate) struct ScalarParser<'a> {
    pub(crate) text: Text<'a>,
    pub(crate) cells: Cells<'a>,
    pub(crate) origin: TypeOrigin,
    pub(crate) date_format: Option<&'a DateFormat>,
    pub(crate) may_truncate: bool,
    pub(crate) evidence: Evidence,
    /// The rows whose values the type cannot hold. They are null in the array.
    pub(crate) misfits: Vec<(usize, Cell)>,
}

impl ScalarParser<'_> {
    pub(crate) fn parse(&mut self, data_type: &DataType) -> ArrayRef {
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
        let may_hurry = self.date_format.is_none()
            && !words.iter().any(|word| word.bytes().any(|byte| byte.is_ascii_digit()));
        let mut values = vec![T::default(); self.cells.len()];
        let mut others = Vec::new();
        for (row, (value, cell)) in values.iter_mut().zip(self.cells.iter()).enumerate() {
            match quick(cell) {
                Some(parsed) if may_hurry => *value = parsed,
                _ => others.push((row, cell)),
            }
        }
        if others.is_empty() {
            return (values, None);
        }

        let mut valid = BooleanBufferBuilder::new(values.len());
        valid.append_n(values.len(), true);
        for (row, cell) in others {
            if !cell.is_null() {
                let evidence = self.text.evidence(cell);
                self.evidence |= evidence;
                if evidence != Evidence::NULL_WORD {
                    if let Some(parsed) = thorough(self, cell) {
                        values[row] = parsed;
                        continue;
                    }
                    self.misfits.push((row, cell));
                }
            }
            valid.set_bit(row, false);
        }
        (values, Some(NullBuffer::new(valid.finish())).filter(|nulls| nulls.null_count() > 0))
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

    fn number(&self, cell: Cell) -> Option<Number<'_>> {
        let number = self.text.number(cell).filter(|_| self.may_convert(cell))?;
        let unsettled =
            number.has_ambiguous_comma() && !self.evidence.has(Evidence::COMMA_FRACTION);
        let is_code =
            number.is_code() || (cell.syntax() == Syntax::Field && number.has_bare_exponent());
        (self.origin == TypeOrigin::User || !(is_code || unsettled)).then_some(number)
    }

    fn double(&self, cell: Cell) -> Option<f64> {
        match self.number(cell) {
            Some(number) if self.origin == TypeOrigin::User => number.rounded_double(),
            Some(number) => number.double(),
            None => non_finite(self.text.trimmed(cell)).filter(|_| self.may_convert(cell)),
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
            |cell| {
                let value = plain_integer(padded, cell.start as usize, cell.len(), max_digits)?;
                value.try_into().ok().filter(|_| is_bare(cell))
            },
            |parser, cell| i64::try_from(parser.number(cell)?.scaled(0)?).ok()?.try_into().ok(),
        )
    }

    #[inline(never)]
    fn doubles(&mut self) -> ArrayRef {
        let text = self.text;
        let has_commas = self.evidence.has(Evidence::COMMA_FRACTION);
        let point = if has_commas { b',' } else { b'.' };
        self.primitives::<Float64Type>(
            &DataType::Float64,
            |cell| {
                let is_usual = is_bare(cell) && (text.decimal_comma || !has_commas);
                plain_double(text.padded, cell.start as usize, cell.len(), point)
                    .filter(|_| is_usual)
            },
            Self::double,
        )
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
            let value = parser.number(cell)?.scaled(scale.into())?;
            value.try_into().ok().filter(|_| value.unsigned_abs() < limit)
        };
        self.primitives::<T>(data_type, |_| None, thorough)
    }

    #[inline(never)]
    fn dates(&mut self) -> ArrayRef {
        let text = self.text;
        self.primitives::<Date32Type>(
            &DataType::Date32,
            |cell| match Moment::parse(text.bytes(cell))? {
                Moment::Date(days) => Some(days),
                _ => None,
            },
            |parser, cell| days(text.moment(cell, parser.date_format)?),
        )
    }

    #[inline(never)]
    fn timestamps<T: ArrowTimestampType>(
        &mut self,
        data_type: &DataType,
        unit: TimeUnit,
        zoned: bool,
    ) -> ArrayRef {
        let text = self.text;
        let zone = zoned.then_some(text.zone);
        let clock = Clock { unit, zone, may_truncate: self.may_truncate };
        self.primitives::<T>(
            data_type,
            |cell| clock.ticks(Moment::parse(text.bytes(cell))?),
            |parser, cell| clock.ticks(text.moment(cell, parser.date_format)?),
        )
    }

    #[inline(never)]
    fn strings(&mut self) -> ArrayRef {
        /// Copying a fixed length is several times quicker than a call to `memcpy`.
        const SHORT: usize = 32;
        let (padded, cells) = (self.text.padded, self.cells);
        let mut bytes = vec![0; self.cells.iter().map(Cell::len).sum::<usize>() + SHORT];
        let mut offsets = vec![0; self.cells.len() + 1];
        let (mut end, mut has_nulls) = (0, false);
        for (offset, cell) in offsets[1..].iter_mut().zip(cells.iter()) {
            has_nulls |= cell.is_null();
            if matches!(cell.syntax(), Syntax::Object | Syntax::List) {
                end += minify(self.text.bytes(cell), &mut bytes[end..]);
            } else {
                match cell.len() {
                    ..=SHORT => bytes[end..end + SHORT]
                        .copy_from_slice(&load::<SHORT>(padded, cell.start as usize)),
                    length => bytes[end..end + length].copy_from_slice(self.text.bytes(cell)),
                }
                end += cell.len();
            }
            *offset = end as i32;
        }
        bytes.truncate(end);
        if self.origin == TypeOrigin::Schema {
            let is_text = |cell: &Cell| {
                cell.is_null() || matches!(cell.syntax(), Syntax::String | Syntax::Field)
            };
            self.misfits.extend(self.cells.iter().enumerate().filter(|(_, cell)| !is_text(cell)));
        }
        let valid =
            || BooleanBuffer::collect_bool(self.cells.len(), |row| !self.cells.get(row).is_null());
        let nulls = has_nulls.then(|| NullBuffer::new(valid()));
        let binary = BinaryArray::new(OffsetBuffer::new(offsets.into()), bytes.into(), nulls);
        Arc::new(into_strings(binary).expect("cells are cut from valid UTF-8 at ASCII bytes"))
    }
}

#[inline(always)]
fn is_bare(cell: Cell) -> bool {
    matches!(cell.syntax(), Syntax::Field | Syntax::Literal)
}
