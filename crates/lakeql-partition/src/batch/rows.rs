//! The loops over rows. Each derives a cheap key, such that rows with equal keys print the same,
//! so that [`Names::code`] runs once for each key instead of once for each row.

use arrow_array::cast::AsArray;
use arrow_array::types::{ArrowPrimitiveType, Date32Type, Float64Type, Int32Type, Int64Type};
use arrow_array::{Array, GenericStringArray, OffsetSizeTrait};
use arrow_schema::DataType;
use chrono_tz::Tz;
use foldhash::HashMap;

use super::column::{Columns, ticks};
use super::groups::Groups;
use super::memo::Memo;
use super::names::Names;
use crate::geo::Curve;
use crate::geo::z2::Cell;
use crate::record::{Kind, Reading, Scalar};
use crate::time::{Moment, SECONDS_PER_DAY, offset_at};

/// How many more keys than codes the caches may hold before they are emptied.
const SPARE_KEYS: usize = 1 << 17;

#[derive(Default)]
pub(super) struct Caches {
    /// What a key means depends on the types of the columns.
    types: Vec<DataType>,
    by_number: Memo,
    by_short_text: HashMap<u128, u32>,
    by_long_text: HashMap<Box<[u8]>, u32>,
    offsets_by_day: Memo,
}

impl Caches {
    pub(super) fn prepare(&mut self, columns: &Columns, code_count: usize) {
        let types = || columns.0.iter().flatten().map(|column| column.array.data_type());
        let keys = self.by_number.len()
            + self.by_short_text.len()
            + self.by_long_text.len()
            + self.offsets_by_day.len();
        if keys > code_count + SPARE_KEYS || !types().eq(&self.types) {
            *self = Self { types: types().cloned().collect(), ..Self::default() };
        }
    }
}

/// One batch on its way through a coder.
pub(super) struct Rows<'a> {
    pub(super) names: &'a mut Names,
    pub(super) caches: &'a mut Caches,
    pub(super) columns: &'a Columns<'a>,
    pub(super) count: usize,
}

impl Rows<'_> {
    pub(super) fn codes(mut self, bucket_seconds: i64) -> Vec<u32> {
        match (self.columns.0.as_slice(), self.names.input.kind) {
            _ if self.count == 0 => Vec::new(),
            ([] | [None], _) => vec![self.names.code(self.columns, 0); self.count],
            ([Some(column)], _) if column.array.as_any_dictionary_opt().is_some() => {
                self.dictionary(column.array)
            }
            ([Some(column)], Kind::Raw) => self.raw(column.array),
            ([Some(column)], Kind::Time { .. }) => self.times(column.array, bucket_seconds),
            (_, Kind::Place(curve)) => self.places(curve),
            _ => self.uncached(),
        }
    }

    /// Calls `code` for the rows that hold a value. What lies under a null is never looked at.
    #[inline(always)]
    fn map(&mut self, mut code: impl FnMut(&mut Names, &mut Caches, usize) -> u32) -> Vec<u32> {
        let mut codes = vec![0; self.count];
        let mut fill = |names: &mut Names, start: usize, run: &mut [u32]| {
            for (row, slot) in (start..).zip(run) {
                *slot = code(names, self.caches, row);
            }
        };
        let Some(nulls) = self.columns.nulls().filter(|nulls| nulls.null_count() > 0) else {
            fill(self.names, 0, &mut codes);
            return codes;
        };
        let mut null_code = None;
        for row in (!nulls.inner()).set_indices() {
            // With two columns, the outcome also depends on the one that is not null.
            null_code = null_code.filter(|_| self.columns.0.len() == 1);
            codes[row] = *null_code.get_or_insert_with(|| self.names.code(self.columns, row));
        }
        for (start, end) in nulls.valid_slices() {
            fill(self.names, start, &mut codes[start..end]);
        }
        codes
    }

    fn uncached(&mut self) -> Vec<u32> {
        let columns = self.columns;
        self.map(|names, _, row| names.code(columns, row))
    }

    /// Spells out one row for each distinct key, and every row that has no key.
    fn by_key(&mut self, mut key: impl FnMut(&Names, &mut Memo, usize) -> Option<i64>) -> Vec<u32> {
        let columns = self.columns;
        self.map(
            #[inline(always)]
            |names, caches, row| match key(names, &mut caches.offsets_by_day, row) {
                Some(key) => caches.by_number.get_or(key, move || names.code(columns, row)),
                None => names.code(columns, row),
            },
        )
    }

    fn by_value<T: ArrowPrimitiveType<Native: TryInto<i64>>>(
        &mut self,
        array: &dyn Array,
    ) -> Vec<u32> {
        let values: &[T::Native] = array.as_primitive::<T>().values();
        self.by_key(move |_, _, row| values[row].try_into().ok())
    }

    fn dictionary(&mut self, array: &dyn Array) -> Vec<u32> {
        let (dictionary, columns) = (array.as_any_dictionary(), self.columns);
        if dictionary.values().is_empty() {
            return self.uncached();
        }
        let keys = dictionary.normalized_keys();
        let mut codes = vec![None; dictionary.values().len()];
        self.map(|names, _, row| *codes[keys[row]].get_or_insert_with(|| names.code(columns, row)))
    }

    fn raw(&mut self, array: &dyn Array) -> Vec<u32> {
        let columns = self.columns;
        match array.data_type() {
            DataType::Int32 => self.by_value::<Int32Type>(array),
            DataType::Int64 => self.by_value::<Int64Type>(array),
            DataType::Date32 => self.by_value::<Date32Type>(array),
            DataType::Utf8 => self.strings(array.as_string::<i32>()),
            DataType::LargeUtf8 => self.strings(array.as_string::<i64>()),
            DataType::Utf8View => {
                let strings = array.as_string_view();
                let views: &[u128] = strings.views();
                // A view starts with the text's length, and holds up to 12 bytes of text itself.
                let inlined = |row: usize| Some(views[row]).filter(|&view| view as u32 <= 12);
                self.by_text(inlined, |row| strings.value(row))
            }
            &DataType::Timestamp(unit, _) => {
                let (ticks, _) = ticks(array, unit);
                self.by_key(move |_, _, row| Some(ticks[row]))
            }
            _ => self.by_key(|_, _, row| number_key(columns.get(0)?.scalar(row))),
        }
    }

    fn strings<O: OffsetSizeTrait>(&mut self, strings: &GenericStringArray<O>) -> Vec<u32> {
        let (offsets, bytes) = (strings.value_offsets(), strings.value_data());
        // Up to 15 bytes of text, with the length in the top byte.
        let packed = move |row: usize| {
            let (start, length) =
                (offsets[row].as_usize(), (offsets[row + 1] - offsets[row]).as_usize());
            let word =
                u128::from_le_bytes(*bytes.get(start..).filter(|_| length < 16)?.first_chunk()?);
            Some(word & !(u128::MAX << (8 * length)) | (length as u128) << 120)
        };
        self.by_text(packed, |row| strings.value(row))
    }

    /// Short text that fits one integer is hashed and compared as that.
    fn by_text<'t>(
        &mut self,
        packed: impl Fn(usize) -> Option<u128>,
        text: impl Fn(usize) -> &'t str,
    ) -> Vec<u32> {
        let columns = self.columns;
        self.map(
            #[inline(always)]
            |names, caches, row| {
                let key = packed(row);
                let known = match key {
                    Some(key) => caches.by_short_text.get(&key),
                    None => caches.by_long_text.get(text(row).as_bytes()),
                };
                known.copied().unwrap_or_else(|| {
                    let code = names.code(columns, row);
                    match key {
                        Some(key) => caches.by_short_text.insert(key, code),
                        None if code == Groups::REJECTED => None,
                        None => caches.by_long_text.insert(text(row).as_bytes().into(), code),
                    };
                    code
                })
            },
        )
    }

    fn times(&mut self, array: &dyn Array, bucket_seconds: i64) -> Vec<u32> {
        const MICROS_PER_DAY: i64 = SECONDS_PER_DAY * 1_000_000;
        let (zone, columns) = (self.names.settings.zone, self.columns);
        match *array.data_type() {
            DataType::Date32 => self.by_value::<Date32Type>(array),
            DataType::Timestamp(unit, ref column_zone)
                if column_zone.is_none() || zone == Tz::UTC =>
            {
                let (ticks, per_second) = ticks(array, unit);
                match per_second * bucket_seconds {
                    // Dividing by a constant is several times faster, and this is the usual one.
                    MICROS_PER_DAY => {
                        self.by_key(move |_, _, row| Some(ticks[row].div_euclid(MICROS_PER_DAY)))
                    }
                    per_bucket => {
                        self.by_key(move |_, _, row| Some(ticks[row].div_euclid(per_bucket)))
                    }
                }
            }
            DataType::Timestamp(unit, _) => {
                let (ticks, per_second) = ticks(array, unit);
                let instant = |row: usize| Moment::Instant {
                    seconds: ticks[row].div_euclid(per_second),
                    nanos: 0,
                };
                self.by_bucket(bucket_seconds, |row| Some(instant(row)))
            }
            DataType::Utf8 => {
                let strings = array.as_string::<i32>();
                self.by_bucket(bucket_seconds, |row| Moment::parse(strings.value(row).as_bytes()))
            }
            _ => self.by_bucket(bucket_seconds, |row| columns.get(0)?.scalar(row).moment()),
        }
    }

    fn by_bucket(
        &mut self,
        bucket_seconds: i64,
        moment: impl Fn(usize) -> Option<Moment>,
    ) -> Vec<u32> {
        let zone = self.names.settings.zone;
        self.by_key(|_, offsets, row| {
            let seconds = match moment(row)? {
                Moment::Instant { seconds, .. } if zone != Tz::UTC => {
                    wall_clock(seconds, zone, offsets)?
                }
                moment => moment.parts().0,
            };
            Some(seconds.div_euclid(bucket_seconds))
        })
    }

    fn places(&mut self, curve: Curve) -> Vec<u32> {
        let columns = self.columns;
        let doubles = |field| {
            Some(&columns.get(field)?.array.as_primitive_opt::<Float64Type>()?.values()[..])
        };
        match (doubles(0).zip(doubles(1)), curve) {
            (Some((xs, ys)), Curve::Z2(bits)) => self.by_key(move |_, _, row| {
                let cell = Cell::containing(xs[row], ys[row], bits)?;
                Some(i64::from(cell.row) << (bits / 2) | i64::from(cell.column))
            }),
            _ => self.by_key(|names, _, row| match names.read(columns, row) {
                Ok(Reading::Cell(number)) => Some(number.cast_signed()),
                _ => None,
            }),
        }
    }
}

/// A key that tells apart the values of one column, if they are numbers.
fn number_key(scalar: Scalar) -> Option<i64> {
    match scalar {
        Scalar::Boolean(flag) => Some(flag.into()),
        Scalar::Decimal { digits, .. } => digits.try_into().ok(),
        Scalar::Float(_) | Scalar::Double(_) => {
            // A memo indexes by the low bits, which are zero in most round floats.
            Some(scalar.number()?.to_bits().swap_bytes().cast_signed())
        }
        Scalar::Moment(Moment::Date(days)) => Some(days.into()),
        _ => None,
    }
}

/// Converts an instant, searching the zone's rules only once for a day on which the clocks do not change.
#[inline]
fn wall_clock(instant: i64, zone: Tz, offsets_by_day: &mut Memo) -> Option<i64> {
    const CHANGES: i32 = i32::MIN;
    let day = instant.div_euclid(SECONDS_PER_DAY);
    let steady_offset = || {
        let midnight = day.checked_mul(SECONDS_PER_DAY)?;
        let offset = offset_at(midnight, zone)?;
        i32::try_from(offset)
            .ok()
            .filter(|_| offset_at(midnight + SECONDS_PER_DAY, zone) == Some(offset))
    };
    match offsets_by_day
        .get_or(day, || steady_offset().unwrap_or(CHANGES).cast_unsigned())
        .cast_signed()
    {
        CHANGES => Some(instant + offset_at(instant, zone)?),
        offset => Some(instant + i64::from(offset)),
    }
}
