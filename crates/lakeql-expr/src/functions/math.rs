//! Rounding, and the functions of real numbers.

use super::function::Function;
use crate::cast::{cast, exact_value, truncate};
use crate::engine::{Call, Node, Value};
use crate::error::{Fallible, overflow};
use crate::types::{MAX_PRECISION, Type};
use crate::values::{Exact, Rounding};

#[rustfmt::skip]
pub(super) const FUNCTIONS: &[Function] = &[
    Function("abs(x: number) -> as x", "The absolute value.",
        abs),
    Function("sign, signum(x: double) -> double", "-1, 0 or 1.",
        |call| real(call, |x| Some(if x == 0.0 { x } else { x.signum() }))),
    Function("floor(x: number, places: int?) -> bigint or decimal", "Rounds down.",
        |call| to_whole(call, Rounding::Floor, f64::floor)),
    Function("ceil, ceiling(x: number, places: int?) -> bigint or decimal", "Rounds up.",
        |call| to_whole(call, Rounding::Ceiling, f64::ceil)),
    Function("round(x: number, places: int = 0) -> as x", "Rounds a half away from zero. `places` may be negative.",
        |call| round(call, Rounding::HalfUp)),
    Function("bround(x: number, places: int = 0) -> as x", "Rounds a half to the even digit.",
        |call| round(call, Rounding::HalfEven)),
    Function("sqrt(x: double) -> double", "The square root.",
        |call| real(call, |x| Some(x.sqrt()))),
    Function("power, pow(x: double, y: double) -> double", "`x` to the power `y`.",
        |call| call.map(|row| Ok(row.float(0).powf(row.float(1)).into()))),
    Function("exp(x: double) -> double", "e to the power `x`.",
        |call| real(call, |x| Some(x.exp()))),
    Function("ln(x: double) -> double", "The natural logarithm, or NULL unless `x` is positive.",
        |call| real(call, ln)),
    Function("log10(x: double) -> double", "The same, in base 10.",
        |call| real(call, |x| ln(x).map(|_| x.log10()))),
    Function("log2(x: double) -> double", "The same, in base 2.",
        |call| real(call, |x| Some(ln(x)? / std::f64::consts::LN_2))),
    Function("log(base: double, x: double?) -> double", "The logarithm of `x`. With one argument, the same as `ln`.",
        log),
    Function("isnan(x: double) -> boolean", "Whether `x` is NaN. NULL is not.",
        |call| call.accepting_nulls().map(|row| Ok((!row.is_null(0) && row.float(0).is_nan()).into()))),
];

fn real(call: Call, function: fn(f64) -> Option<f64>) -> Fallible<Node> {
    call.map(move |row| Ok(function(row.float(0)).into()))
}

fn ln(x: f64) -> Option<f64> {
    (x > 0.0 || x.is_nan()).then(|| x.ln())
}

fn log(call: Call) -> Fallible<Node> {
    if call.args.len() == 1 {
        return real(call, ln);
    }
    call.map(|row| Ok(ln(row.float(1)).zip(ln(row.float(0))).map(|(x, base)| x / base).into()))
}

fn abs(call: Call) -> Fallible<Node> {
    let ty = call.ty(0);
    let call = call.returning(ty);
    match ty {
        Type::Decimal(..) => call.map(|row| Ok(Value::Decimal(row.unscaled(0).saturating_abs()))),
        Type::Float | Type::Double => real(call, |x| Some(x.abs())),
        _ => call.map_ints(move |value| value.checked_abs().filter(|value| ty.holds(*value))),
    }
}

fn to_whole(call: Call, rounding: Rounding, on_float: fn(f64) -> f64) -> Fallible<Node> {
    let ty = call.ty(0);
    if call.args.len() == 2 {
        let decimal = match ty {
            Type::Float => Type::Decimal(14, 7),
            Type::Double => Type::Decimal(30, 15),
            _ => Type::Decimal(ty.digits().0, ty.digits().1),
        };
        return round(call.cast_arg(0, decimal)?, rounding);
    }
    match ty {
        Type::Decimal(precision, scale) => {
            let whole = Type::Decimal(precision - scale + u8::from(scale > 0), 0);
            round_exact(call, 0, rounding, whole)
        }
        Type::Float | Type::Double => call.returning(Type::BigInt).map(move |row| {
            let whole =
                if row.float(0).is_nan() { Some(0) } else { truncate(on_float(row.float(0))) };
            whole.map(Value::Int).ok_or_else(|| overflow(Type::BigInt))
        }),
        _ => cast(call, Type::BigInt),
    }
}

fn round(call: Call, rounding: Rounding) -> Fallible<Node> {
    /// Beyond any digit of any type.
    const FAR: i64 = 400;
    let ty = call.ty(0);
    let Value::Int(places) = call.constant(1)? else { return call.returning(ty).null() };
    let places = places.clamp(-FAR, FAR) as i32;
    match ty {
        Type::Float | Type::Double => call.returning(ty).map(move |row| {
            let rounded =
                Exact::from_float(row.float(0)).and_then(|exact| exact.round(places, rounding));
            Ok(rounded.map_or(row.float(0), Exact::to_float).into())
        }),
        Type::Decimal(precision, scale) => {
            let kept = places.clamp(0, scale.into());
            let precision =
                (i32::from(precision - scale) + 1 + kept).max(1 - places).min(MAX_PRECISION.into());
            round_exact(call, places, rounding, Type::Decimal(precision as u8, kept as u8))
        }
        _ => round_exact(call, places, rounding, ty),
    }
}

fn round_exact(call: Call, places: i32, rounding: Rounding, ty: Type) -> Fallible<Node> {
    let (_, scale) = call.ty(0).digits();
    call.returning(ty).map(move |row| {
        let rounded = Exact::new(row.unscaled(0), scale).round(places, rounding);
        rounded.and_then(|exact| exact_value(exact, ty)).ok_or_else(|| overflow(ty))
    })
}
