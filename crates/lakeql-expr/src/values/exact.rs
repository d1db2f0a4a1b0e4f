//! Decimal arithmetic, with room for the product of two 38-digit numbers.

use std::fmt;

use arrow_buffer::i256;

use crate::types::Type;

/// The most digits that always fit an `i256`.
const MAX_DIGITS: usize = 76;

/// The number `digits / 10^scale`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Exact {
    digits: i256,
    scale: i32,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Rounding {
    HalfUp,
    HalfEven,
    Floor,
    Ceiling,
    TowardZero,
}

impl Exact {
    pub(crate) fn new(digits: i128, scale: impl Into<i32>) -> Self {
        Self { digits: i256::from_i128(digits), scale: scale.into() }
    }

    /// Reads `-12.5`, `.5` or `1e3`.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (number, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let unsigned = number.strip_prefix(['-', '+']).unwrap_or(number);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let all = || whole.bytes().chain(fraction.bytes());
        if all().next().is_none() || !all().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let significant = || all().skip_while(|byte| *byte == b'0');
        let dropped = significant().count().saturating_sub(MAX_DIGITS);
        let digits = significant().take(MAX_DIGITS).fold(i256::ZERO, |digits, byte| {
            digits * i256::from_i128(10) + i256::from_i128((byte - b'0').into())
        });
        let scale = i64::try_from(fraction.len()).ok()? - i64::try_from(dropped).ok()?;
        let scale = i16::try_from(scale.checked_sub(exponent.parse().ok()?)?).ok()?;
        Some(Self {
            digits: if number.starts_with('-') { -digits } else { digits },
            scale: scale.into(),
        })
    }

    /// The shortest decimal that reads back as `value`, which is the one that Spark rounds.
    pub(crate) fn from_float(value: f64) -> Option<Self> {
        Self::parse(&format!("{value:e}"))
    }

    pub(crate) fn to_float(self) -> f64 {
        const EXACT_INTEGERS: u128 = 1 << f64::MANTISSA_DIGITS;
        match self.digits.to_i128() {
            Some(digits)
                if digits.unsigned_abs() <= EXACT_INTEGERS && (0..=18).contains(&self.scale) =>
            {
                digits as i64 as f64 / 10_i64.pow(self.scale.unsigned_abs()) as f64
            }
            _ => format!("{}e{}", self.digits, -self.scale).parse().unwrap_or(f64::NAN),
        }
    }

    pub(crate) fn narrowest_type(self) -> Option<Type> {
        let scale = u8::try_from(self.scale.max(0)).ok()?;
        let precision = self.unscaled(scale)?.unsigned_abs().checked_ilog10().unwrap_or(0) + 1;
        Type::checked_decimal(u8::try_from(precision).ok()?.max(scale), scale)
    }

    /// The digits of this number at `scale`, rounded half up.
    pub(crate) fn unscaled(self, scale: u8) -> Option<i128> {
        self.digits_at(scale.into(), Rounding::HalfUp)?.to_i128()
    }

    /// Keeps at most `scale` decimal places.
    pub(crate) fn round(self, scale: i32, rounding: Rounding) -> Option<Self> {
        let scale = scale.min(self.scale);
        Some(Self { digits: self.digits_at(scale, rounding)?, scale })
    }

    pub(crate) fn add(self, other: Self) -> Option<Self> {
        self.aligned(other, i256::checked_add)
    }

    pub(crate) fn subtract(self, other: Self) -> Option<Self> {
        self.aligned(other, i256::checked_sub)
    }

    pub(crate) fn remainder(self, other: Self) -> Option<Self> {
        self.aligned(other, i256::checked_rem)
    }

    pub(crate) fn multiply(self, other: Self) -> Option<Self> {
        Some(Self {
            digits: self.digits.checked_mul(other.digits)?,
            scale: self.scale + other.scale,
        })
    }

    pub(crate) fn divide(self, other: Self, scale: u8, rounding: Rounding) -> Option<Self> {
        let shift = i32::from(scale) + other.scale - self.scale;
        let dividend = self.digits.checked_mul(power_of_ten(shift.max(0))?)?;
        let divisor = other.digits.checked_mul(power_of_ten((-shift).max(0))?)?;
        Some(Self { digits: divide(dividend, divisor, rounding)?, scale: scale.into() })
    }

    pub(crate) fn is_negative(self) -> bool {
        self.digits.is_negative()
    }

    fn aligned(self, other: Self, combine: fn(i256, i256) -> Option<i256>) -> Option<Self> {
        let scale = self.scale.max(other.scale);
        let widen = |number: Self| number.digits_at(scale, Rounding::HalfUp);
        Some(Self { digits: combine(widen(self)?, widen(other)?)?, scale })
    }

    fn digits_at(self, scale: i32, rounding: Rounding) -> Option<i256> {
        match scale.saturating_sub(self.scale) {
            shift if shift == 0 || self.digits == i256::ZERO => Some(self.digits),
            shift @ 1.. => self.digits.checked_mul(power_of_ten(shift)?),
            shift => divide(
                self.digits,
                power_of_ten(shift.saturating_neg()).unwrap_or(i256::MAX),
                rounding,
            ),
        }
    }
}

/// Plain notation, for a scale of zero or more.
impl fmt::Display for Exact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scale = self.scale.unsigned_abs() as usize;
        let digits = format!("{:0>1$}", self.digits.wrapping_abs().to_string(), scale + 1);
        let (whole, fraction) = digits.split_at(digits.len() - scale);
        let sign = if self.is_negative() { "-" } else { "" };
        write!(f, "{sign}{whole}{}{fraction}", if scale > 0 { "." } else { "" })
    }
}

fn power_of_ten(exponent: i32) -> Option<i256> {
    let exponent = exponent.unsigned_abs();
    10_i128
        .checked_pow(exponent)
        .map(i256::from_i128)
        .or_else(|| i256::from_i128(10).checked_pow(exponent))
}

fn divide(dividend: i256, divisor: i256, rounding: Rounding) -> Option<i256> {
    let quotient = dividend.checked_div(divisor)?;
    let below = (dividend - quotient * divisor).wrapping_abs();
    let above = divisor.wrapping_abs() - below;
    let is_negative = dividend.is_negative() != divisor.is_negative();
    let is_odd = quotient.as_i128() & 1 == 1;
    let away_from_zero = match rounding {
        _ if below == i256::ZERO => false,
        Rounding::HalfUp => below >= above,
        Rounding::HalfEven => below > above || (below == above && is_odd),
        Rounding::Floor => is_negative,
        Rounding::Ceiling => !is_negative,
        Rounding::TowardZero => false,
    };
    let step = if is_negative { i256::MINUS_ONE } else { i256::ONE };
    Some(if away_from_zero { quotient + step } else { quotient })
}
