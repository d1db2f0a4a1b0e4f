//! Quick parsers for numbers in their usual spelling. Anything else is left to the thorough ones.

use std::hint::select_unpredictable;

use wide::u8x16;

use super::search::{equals, load};

/// The value of the first `length` bytes of a little-endian word, if they are 1 to 8 digits.
#[inline(always)]
fn eight_digits(word: u64, length: usize) -> Option<u64> {
    if !(1..=8).contains(&length) {
        return None;
    }
    let digits = (word ^ 0x3030_3030_3030_3030) << (64 - 8 * length);
    if (digits.wrapping_add(0x7676_7676_7676_7676) | digits) & 0x8080_8080_8080_8080 != 0 {
        return None;
    }
    let pairs = (digits.wrapping_mul(2561) >> 8) & 0x00ff_00ff_00ff_00ff;
    let quads = (pairs.wrapping_mul(6_553_601) >> 16) & 0x0000_ffff_0000_ffff;
    Some(quads.wrapping_mul(42_949_672_960_001) >> 32)
}

const POWERS_OF_TEN: [u64; 20] = {
    let mut powers = [1; 20];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

#[inline(always)]
fn word(padded: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(load(padded, at))
}

/// The value of 1 to 19 digits.
#[inline(always)]
fn digits(padded: &[u8], at: usize, length: usize) -> Option<u64> {
    let eight = |at, length| eight_digits(word(padded, at), length);
    match length {
        0..=8 => eight(at, length),
        9..=16 => Some(eight(at, length - 8)? * 100_000_000 + eight(at + length - 8, 8)?),
        17..=19 => {
            let high = eight(at, length - 16)? * 100_000_000 + eight(at + length - 16, 8)?;
            Some(high * 100_000_000 + eight(at + length - 8, 8)?)
        }
        _ => None,
    }
}

/// A plainly written integer of at most `max_digits`, which is 8 or more.
#[inline(always)]
pub(crate) fn plain_integer(
    padded: &[u8],
    at: usize,
    length: usize,
    max_digits: usize,
) -> Option<i64> {
    /// By the number of digits, the least value that has no leading zero.
    const LEAST: [u64; 9] = [u64::MAX, 0, 10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000];
    let start = word(padded, at);
    let is_negative = start as u8 == b'-';
    let sign = usize::from(is_negative);
    let magnitude = if (1..=8).contains(&length) {
        let zero_for_sign = start + sign as u64 * u64::from(b'0' - b'-');
        eight_digits(zero_for_sign, length).filter(|&value| value >= LEAST[length - sign])? as i64
    } else if length > 8 && length - sign <= max_digits && padded[at + sign] != b'0' {
        digits(padded, at + sign, length - sign)?.try_into().ok()?
    } else {
        return None;
    };
    Some(select_unpredictable(is_negative, -magnitude, magnitude))
}

/// A plainly written number, without its sign.
pub(super) struct Plain {
    is_negative: bool,
    units: u64,
    fraction: u64,
    /// The number of its characters, of those before its point, and of those after it.
    length: usize,
    whole: usize,
    pub(super) places: usize,
}

impl Plain {
    #[inline(always)]
    pub(super) fn parse(padded: &[u8], at: usize, length: usize, point: u8) -> Option<Self> {
        let sign = usize::from(padded[at] == b'-');
        let (at, length) = (at + sign, length.checked_sub(sign)?);
        let points = equals(u8x16::from_array(load(padded, at)), point).to_bitmask();
        let whole = (points | 1 << length.min(16)).trailing_zeros() as usize;
        if (padded[at] == b'0') & (whole > 1) | (whole == 16) {
            return None;
        }
        let places = length.saturating_sub(whole + 1);
        let fraction = if whole < length { digits(padded, at + whole + 1, places)? } else { 0 };
        let units = digits(padded, at, whole)?;
        Some(Self { is_negative: sign == 1, units, fraction, length, whole, places })
    }

    /// The nearest double, if it surely prints as this number.
    #[inline(always)]
    pub(super) fn double(&self) -> Option<f64> {
        let scale = *POWERS_OF_TEN.get(self.places)?;
        let magnitude = if self.length <= 15 {
            // Both are exact as doubles, so one division rounds correctly.
            (self.units * scale + self.fraction) as i64 as f64 / scale as i64 as f64
        } else {
            let mantissa = self.units.checked_mul(scale)?.checked_add(self.fraction)?;
            let (nearest, prints_back) =
                (mantissa < POWERS_OF_TEN[17]).then(|| nearest_quotient(mantissa, scale))?;
            prints_back.then_some(nearest)?
        };
        Some(if self.is_negative { -magnitude } else { magnitude })
    }

    /// The value times 10^`scale`, if that has at most `precision` digits and drops none.
    #[inline(always)]
    pub(super) fn scaled(&self, precision: usize, scale: usize) -> Option<i128> {
        let power = |exponent: usize| POWERS_OF_TEN.get(exponent).copied().map(i128::from);
        let fraction = i128::from(self.fraction) * power(scale.checked_sub(self.places)?)?;
        let magnitude = i128::from(self.units) * power(scale)? + fraction;
        (self.whole + scale <= precision).then_some(if self.is_negative {
            -magnitude
        } else {
            magnitude
        })
    }
}

/// Divides to at least nine bits more than a double keeps. The last of them also says whether there is a
/// remainder, so that only a true tie is rounded as one.
///
/// Also returns whether the result is surely nearer to `dividend / divisor` than to its neighbours.
#[inline(always)]
fn nearest_quotient(dividend: u64, divisor: u64) -> (f64, bool) {
    let shift = 62 + (dividend | 1).leading_zeros() - divisor.leading_zeros();
    let wide = u128::from(dividend) << shift;
    let quotient = wide / u128::from(divisor);
    let is_inexact = quotient * u128::from(divisor) != wide;
    let two_to_minus_shift = f64::from_bits(u64::from(1023 - shift) << 52);
    let rounded = (quotient as i64 | i64::from(is_inexact)) as f64;
    let error = (rounded as u64).abs_diff(quotient as u64) + 1;
    (rounded * two_to_minus_shift, u128::from(error) * u128::from(divisor) < 1 << (shift - 1))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::cells::number::Number;
    use crate::cells::search::PADDING;

    proptest! {
        #[test]
        fn a_plain_integer_is_one_that_prints_as_it_was_written(
            texts in proptest::collection::vec(r"-?[0-9]{0,20}|-?0[0-9]?|[-+0-9 .:/]{1,9}", 64)
        ) {
            for text in texts {
                let padded = [text.as_bytes(), b"7", &[0; PADDING]].concat();
                let expected = text.parse::<i64>().ok().filter(|value| value.to_string() == text || text == "-0");
                prop_assert_eq!(plain_integer(&padded, 0, text.len(), 19), expected, "{}", text);
            }
        }

        #[test]
        fn a_plain_double_is_the_nearest_and_prints_as_it_was_written(
            texts in proptest::collection::vec(
                r"-?(0\.0{0,2}[0-9]{13,17}|[1-9]\.[0-9]{14,16}|[1-9][0-9]{7,13}\.[0-9]{2,3}|[1-9][0-9]{10}\.[0-9]{4,6}|0\.(0|5|25)0{15})",
                64,
            )
        ) {
            for text in texts {
                let padded = [text.as_bytes(), &[0; PADDING]].concat();
                let Some(quick) = Plain::parse(&padded, 0, text.len(), b'.').unwrap().double() else {
                    prop_assert!(text.len() > 15, "{}", text);
                    continue;
                };
                prop_assert_eq!(quick.to_bits(), text.parse::<f64>().unwrap().to_bits(), "{}", text);
                let evidence = Number::parse(text.as_bytes()).unwrap().evidence();
                prop_assert!(evidence.has(crate::evidence::Evidence::FRACTION), "{}", text);
            }
        }
    }
}
