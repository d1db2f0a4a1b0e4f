//! The arithmetic operators. Overflow and division by zero are errors.

use super::date_math;
use super::function::{Function, invoke};
use crate::cast::{exact_value, truncate};
use crate::engine::{Call, Node, Row, Value};
use crate::error::{Fallible, overflow};
use crate::types::{MAX_PRECISION, Type};
use crate::values::{Exact, Rounding};

const DIVISION_BY_ZERO: &str = "division by zero; nullif(divisor, 0) gives NULL instead";

#[rustfmt::skip]
pub(super) const FUNCTIONS: &[Function] = &[
    Function("a + b, +(a: any, b: any) -> common type",
        "Adds numbers, an interval to a date or a time, or days to a date.",
        add),
    Function("a - b, -(a: any, b: any) -> common type",
        "Subtracts in the same way. Two dates or times give an interval.",
        subtract),
    Function("a * b, *(a: any, b: any) -> common type", "Multiplies numbers, or an interval by a number.",
        multiply),
    Function("a / b, /(a: any, b: any) -> double or decimal", "Divides, and keeps the fraction.",
        |call| numeric(call, Operator::Divide)),
    Function("a DIV b, div(a: any, b: any) -> bigint", "Divides integers or decimals, and drops the fraction.",
        |call| numeric(call, Operator::Quotient)),
    Function("a % b, %, mod(a: any, b: any) -> common type", "The remainder, with the sign of `a`.",
        |call| numeric(call, Operator::Remainder)),
    Function("pmod(a: any, b: any) -> common type", "The remainder, never negative if `b` is positive.",
        |call| numeric(call, Operator::Modulus)),
    Function("try_divide(a: any, b: any) -> double or decimal", "`a / b`, or NULL if `b` is zero.",
        |call| numeric(call.or_null(true), Operator::Divide)),
    Function("-a, negative(a: any) -> as a", "Negates a number or an interval.",
        negative),
    Function("a & b, &(a: any, b: any) -> common type", "Bitwise AND.",
        |call| integers(call)?.map(|row| Ok((row.int(0) & row.int(1)).into()))),
    Function("a | b, |(a: any, b: any) -> common type", "Bitwise OR.",
        |call| integers(call)?.map(|row| Ok((row.int(0) | row.int(1)).into()))),
    Function("a ^ b, ^(a: any, b: any) -> common type", "Bitwise exclusive OR.",
        |call| integers(call)?.map(|row| Ok((row.int(0) ^ row.int(1)).into()))),
    Function("~a, ~(a: any) -> as a", "Bitwise NOT.",
        |call| integers(call)?.map_ints(|value| Some(!value))),
    Function("a << n, <<, shiftleft(a: number, n: int) -> int or bigint", "Shifts the bits left.",
        |call| shift(call, i32::wrapping_shl, i64::wrapping_shl)),
    Function("a >> n, >>, shiftright(a: number, n: int) -> int or bigint", "Shifts the bits right, and keeps the sign.",
        |call| shift(call, i32::wrapping_shr, i64::wrapping_shr)),
];

#[derive(Clone, Copy, PartialEq)]
enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Quotient,
    Remainder,
    Modulus,
}

impl Operator {
    fn has_divisor(self) -> bool {
        !matches!(self, Self::Add | Self::Subtract | Self::Multiply)
    }
}

fn is_time(ty: Type) -> bool {
    ty.is_datetime() || matches!(ty, Type::String | Type::Null)
}

fn add(mut call: Call) -> Fallible<Node> {
    if call.ty(1).is_datetime() || (call.ty(0).is_interval() && is_time(call.ty(1))) {
        call.args.swap(0, 1);
    }
    match (call.ty(0), call.ty(1)) {
        (time, interval) if is_time(time) && interval.is_interval() => {
            date_math::add_interval(call, 1)
        }
        (Type::Date, days) if days.is_integer() || days == Type::Null => {
            invoke(date_math::FUNCTIONS, "date_add", call)
        }
        _ => numeric(call, Operator::Add),
    }
}

fn subtract(call: Call) -> Fallible<Node> {
    match (call.ty(0), call.ty(1)) {
        (time, interval) if is_time(time) && interval.is_interval() => {
            date_math::add_interval(call, -1)
        }
        (Type::Date, days) if days.is_integer() => invoke(date_math::FUNCTIONS, "date_sub", call),
        (end, start)
            if is_time(end) && is_time(start) && (end.is_datetime() || start.is_datetime()) =>
        {
            date_math::subtract_times(call)
        }
        _ => numeric(call, Operator::Subtract),
    }
}

fn multiply(mut call: Call) -> Fallible<Node> {
    if call.ty(1).is_interval() {
        call.args.swap(0, 1);
    }
    let (interval, factor) = (call.ty(0), call.ty(1));
    if !(interval.is_interval() && factor.is_number()) {
        return numeric(call, Operator::Multiply);
    }
    let ty = if interval == Type::Months { interval } else { Type::Duration };
    let call = call.returning(ty);
    if factor.is_integer() {
        return call.map(move |row| {
            Ok(row.int(0).checked_mul(row.int(1)).ok_or_else(|| overflow(ty))?.into())
        });
    }
    call.cast_arg(1, Type::Double)?.map(move |row| {
        Ok(truncate((row.int(0) as f64 * row.float(1)).round()).ok_or_else(|| overflow(ty))?.into())
    })
}

fn negative(call: Call) -> Fallible<Node> {
    let ty = call.ty(0);
    let call = call.returning(ty);
    match ty {
        Type::Decimal(..) => call.map(|row| Ok(Value::Decimal(-row.unscaled(0)))),
        Type::Float | Type::Double => call.map(|row| Ok((-row.float(0)).into())),
        Type::String | Type::Null => negative(call.cast_all(Type::Double)?),
        _ if ty.is_integer() || ty.is_interval() => {
            call.map_ints(move |value| value.checked_neg().filter(|value| ty.holds(*value)))
        }
        _ => Err(format!("cannot negate {ty}")),
    }
}

fn integers(call: Call) -> Fallible<Call> {
    let call = call.unify()?;
    if call.ty(0).is_integer() {
        Ok(call)
    } else {
        Err(format!("bitwise operators need integers, not {}", call.ty(0)))
    }
}

fn shift(call: Call, narrow: fn(i32, u32) -> i32, wide: fn(i64, u32) -> i64) -> Fallible<Node> {
    if call.ty(0) == Type::BigInt {
        return call
            .returning(Type::BigInt)
            .map(move |row| Ok(wide(row.int(0), row.int(1) as u32).into()));
    }
    call.cast_all(Type::Int)?
        .map(move |row| Ok(narrow(row.int(0) as i32, row.int(1) as u32).into()))
}

fn numeric(call: Call, operator: Operator) -> Fallible<Node> {
    let (left, right) = (call.ty(0), call.ty(1));
    let wrong_types = || format!("cannot do this arithmetic on {left} and {right}");
    let common = left.common(right).map_err(|_| wrong_types())?;
    let (is_divide, is_quotient) = (operator == Operator::Divide, operator == Operator::Quotient);
    match common {
        Type::Decimal(..) if left.is_number() && right.is_number() => on_decimals(call, operator),
        Type::Decimal(..) => on_decimals(call.cast_all(common)?, operator),
        Type::Null if is_quotient => on_integers(call.cast_all(Type::BigInt)?, operator),
        Type::Null => on_floats(call.cast_all(Type::Double)?, operator),
        Type::Float | Type::Double if is_quotient => {
            Err("DIV needs integers or decimals; use floor(a / b), or CAST first".into())
        }
        Type::Float if is_divide => on_floats(call.cast_all(Type::Double)?, operator),
        Type::Float | Type::Double => on_floats(call.cast_all(common)?, operator),
        _ if common.is_integer() && is_divide => {
            on_floats(call.cast_all(common)?.cast_all(Type::Double)?, operator)
        }
        _ if common.is_integer() && is_quotient => {
            on_integers(call.cast_all(Type::BigInt)?, operator)
        }
        _ if common.is_integer() => on_integers(call.cast_all(common)?, operator),
        _ if common.is_interval() && matches!(operator, Operator::Add | Operator::Subtract) => {
            on_integers(call.cast_all(common)?, operator)
        }
        Type::String => {
            Err(format!("{}; CAST one side to a number, or join text with ||", wrong_types()))
        }
        _ => Err(wrong_types()),
    }
}

fn on_integers(call: Call, operator: Operator) -> Fallible<Node> {
    let ty = call.ty(0);
    call.map(move |row| {
        let (a, b) = (row.int(0), row.int(1));
        let result = match operator {
            Operator::Add => a.checked_add(b),
            Operator::Subtract => a.checked_sub(b),
            Operator::Multiply => a.checked_mul(b),
            _ if b == 0 => return Err(DIVISION_BY_ZERO.into()),
            Operator::Divide | Operator::Quotient => a.checked_div(b),
            Operator::Modulus if b > 0 => Some(a.rem_euclid(b)),
            Operator::Remainder | Operator::Modulus => Some(a.wrapping_rem(b)),
        };
        result.map(Value::Int).ok_or_else(|| overflow(ty))
    })
}

fn on_floats(call: Call, operator: Operator) -> Fallible<Node> {
    call.map(move |row| {
        let (a, b) = (row.float(0), row.float(1));
        Ok(Value::Float(match operator {
            Operator::Add => a + b,
            Operator::Subtract => a - b,
            Operator::Multiply => a * b,
            _ if b == 0.0 => return Err(DIVISION_BY_ZERO.into()),
            Operator::Divide | Operator::Quotient => a / b,
            Operator::Modulus if a % b < 0.0 => (a % b + b) % b,
            Operator::Remainder | Operator::Modulus => a % b,
        }))
    })
}

fn on_decimals(call: Call, operator: Operator) -> Fallible<Node> {
    let (left, right) = (operand_digits(&call.args[0]), operand_digits(&call.args[1]));
    let ty = decimal_result(operator, left, right);
    let compute = move |row: Row<'_>| {
        let (a, b) = (Exact::new(row.unscaled(0), left.1), Exact::new(row.unscaled(1), right.1));
        match operator {
            Operator::Add => a.add(b),
            Operator::Subtract => a.subtract(b),
            Operator::Multiply => a.multiply(b),
            Operator::Divide => a.divide(b, ty.digits().1, Rounding::HalfUp),
            Operator::Quotient => a.divide(b, 0, Rounding::TowardZero),
            Operator::Modulus if a.is_negative() => a.remainder(b)?.add(b)?.remainder(b),
            Operator::Remainder | Operator::Modulus => a.remainder(b),
        }
    };
    call.returning(ty).map(move |row| {
        if operator.has_divisor() && row.unscaled(1) == 0 {
            return Err(DIVISION_BY_ZERO.into());
        }
        compute(row).and_then(|exact| exact_value(exact, ty)).ok_or_else(|| overflow(ty))
    })
}

/// Beside a decimal, an integer constant counts only the digits that it has.
fn operand_digits(operand: &Node) -> (u8, u8) {
    let constant = match operand.value() {
        Some(Value::Int(value)) => Exact::new(value.into(), 0).narrowest_type(),
        _ => None,
    };
    constant.unwrap_or(operand.ty).digits()
}

fn decimal_result(operator: Operator, (p1, s1): (u8, u8), (p2, s2): (u8, u8)) -> Type {
    const MIN_SCALE: u8 = 6;
    let (whole, scale) = match operator {
        Operator::Add | Operator::Subtract => ((p1 - s1).max(p2 - s2) + 1, s1.max(s2)),
        Operator::Multiply => (p1 - s1 + p2 - s2 + 1, s1 + s2),
        Operator::Divide => (p1 - s1 + s2, MIN_SCALE.max(s1 + p2 + 1)),
        Operator::Quotient => return Type::BigInt,
        Operator::Remainder | Operator::Modulus => ((p1 - s1).min(p2 - s2), s1.max(s2)),
    };
    // As in Spark, a result of over 38 digits loses decimal places, but keeps up to six.
    let scale = scale.min(MAX_PRECISION.saturating_sub(whole).max(MIN_SCALE));
    Type::Decimal((whole + scale).min(MAX_PRECISION), scale)
}
