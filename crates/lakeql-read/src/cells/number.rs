//! Numbers as text: their parts, what they are evidence of, and their exact values.

use lakeql_partition::float_text;

use crate::evidence::Evidence;
use crate::types::MAX_DECIMAL_DIGITS;

const LARGEST_EXACT_DOUBLE: u128 = 1 << 53;
/// From this many places, a number of 16 or 17 digits may be an approximation such as
/// `3.3333333333333333`. With fewer it is an amount, whose last digit counts.
const APPROXIMATE_PLACES: usize = 9;

/// A number in plain decimal notation, taken apart.
#[derive(Clone, Copy)]
pub(crate) struct Number<'a> {
    text: &'a [u8],
    whole: &'a [u8],
    has_point: bool,
    fraction: &'a [u8],
    exponent: Option<i32>,
}

fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().position(|byte| !byte.is_ascii_digit()).unwrap_or(text.len()))
}

impl<'a> Number<'a> {
    pub(crate) fn parse(text: &'a [u8]) -> Option<Self> {
        let unsigned = match text {
            [b'-' | b'+', rest @ ..] => rest,
            _ => text,
        };
        let (whole, rest) = split_digits(unsigned);
        let (has_point, (fraction, rest)) = match rest {
            [b'.', rest @ ..] => (true, split_digits(rest)),
            _ => (false, (&[][..], rest)),
        };
        let exponent = match rest {
            [] => None,
            [b'e' | b'E', digits @ ..] => {
                Some(str::from_utf8(digits).ok()?.parse::<i16>().ok()?.into())
            }
            _ => return None,
        };
        let has_digits = !whole.is_empty() || !fraction.is_empty();
        has_digits.then_some(Self { text, whole, has_point, fraction, exponent })
    }

    /// Whether the spelling says more than the value, as in `007` and `+49`.
    pub(crate) fn is_code(self) -> bool {
        self.text[0] == b'+' || matches!(self.whole, [b'0', _, ..])
    }

    /// `12E3` is as often a part number as twelve thousand.
    pub(crate) fn has_bare_exponent(self) -> bool {
        let signed = self.text[1..].iter().any(|byte| matches!(byte, b'+' | b'-'));
        self.exponent.is_some() && !self.has_point && self.whole.len() > 1 && !signed
    }

    pub(crate) fn has_point(self) -> bool {
        self.has_point
    }

    /// What the value is evidence of, its marks aside.
    pub(crate) fn evidence(self) -> Evidence {
        let shifted = |digits: usize, by: i32| digits.saturating_add_signed(by as isize);
        let exponent = self.exponent.unwrap_or(0);
        let digits = Evidence::digits(
            shifted(self.whole.len(), exponent),
            shifted(self.fraction.len(), -exponent),
        );
        let kind = match self.scaled(0).filter(|_| !self.has_point && self.exponent.is_none()) {
            _ if self.is_code() => return Evidence::TEXT,
            Some(n) if n.unsigned_abs() <= LARGEST_EXACT_DOUBLE => Evidence::INTEGER,
            Some(n) if i64::try_from(n).is_ok() => Evidence::LONG,
            Some(_) => Evidence::EXACT,
            None if self.whole.len() > MAX_DECIMAL_DIGITS.into() && !self.has_point => {
                Evidence::EXACT
            }
            None if self.double().is_some() => Evidence::FRACTION,
            None if self.approximate_double().is_some() => Evidence::APPROXIMATE,
            None => Evidence::EXACT,
        };
        kind | digits
    }

    /// The digits without the zeros at either end.
    fn significant(self) -> Vec<u8> {
        let digits = self.whole.iter().chain(self.fraction).copied();
        let mut digits: Vec<u8> = digits.skip_while(|&digit| digit == b'0').collect();
        while digits.pop_if(|digit| *digit == b'0').is_some() {}
        digits
    }

    /// The value times 10^`scale`, if that is a whole number within 128 bits.
    pub(crate) fn scaled(self, scale: i32) -> Option<i128> {
        let shift = scale + self.exponent.unwrap_or(0) - i32::try_from(self.fraction.len()).ok()?;
        let count = self.whole.len() + self.fraction.len();
        let kept = count.saturating_sub(shift.min(0).unsigned_abs() as usize);
        let mut digits =
            self.whole.iter().chain(self.fraction).map(|digit| i128::from(digit - b'0'));
        let mut value = digits
            .by_ref()
            .take(kept)
            .try_fold(0_i128, |n, digit| n.checked_mul(10)?.checked_add(digit))?;
        if shift > 0 && value != 0 {
            value = value.checked_mul(10_i128.checked_pow(shift as u32)?)?;
        }
        digits.all(|digit| digit == 0).then_some(if self.text[0] == b'-' { -value } else { value })
    }

    fn nearest_double(self) -> Option<f64> {
        fast_float2::parse(self.text).ok()
    }

    /// As [`double`](Self::double), but a fraction may lose its last digits.
    pub(crate) fn rounded_double(self) -> Option<f64> {
        let rounded = self.nearest_double().filter(|value| self.has_point && value.is_normal());
        rounded.or_else(|| self.double())
    }

    /// As [`double`](Self::double), but what looks computed may lose its last digit.
    pub(crate) fn approximate_double(self) -> Option<f64> {
        match self.fraction.len() >= APPROXIMATE_PLACES && self.is_within_17_digits() {
            true => self.rounded_double(),
            false => self.double(),
        }
    }

    /// The nearest double, if it prints as these digits.
    fn double(self) -> Option<f64> {
        let value = self.nearest_double()?;
        let is_short = self.whole.len() + self.fraction.len() <= 15;
        ((is_short && value.is_normal()) || self.is_printed_by(value)).then_some(value)
    }

    fn is_within_17_digits(self) -> bool {
        let zeros =
            self.whole.iter().chain(self.fraction).take_while(|&&digit| digit == b'0').count();
        self.whole.len() + self.fraction.len() - zeros <= 17
    }

    fn is_printed_by(self, value: f64) -> bool {
        let digits = self.significant();
        let prints = |text: String| {
            Number::parse(text.as_bytes()).is_some_and(|n| n.significant() == digits)
        };
        let places = digits.len().clamp(1, 800) - 1;
        digits.is_empty() || prints(format!("{value:.places$e}")) || prints(format!("{value:e}"))
    }
}

/// Whether `text` is a fraction that its double spells otherwise. As numbers, the keys `3.10` and
/// `3.1` would be one.
pub(crate) fn is_respelled_as_double(text: &[u8]) -> bool {
    let number = Number::parse(text).filter(|number| number.has_point);
    number
        .and_then(Number::nearest_double)
        .is_some_and(|value| float_text(value).as_bytes() != text)
}
