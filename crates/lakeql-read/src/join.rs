//! The type of a column whose values come in two types.

use std::sync::Arc;

use arrow_schema::{DataType, FieldRef, TimeUnit};

use crate::types::{MAX_DECIMAL_DIGITS, decimal, digits, timestamp};

/// The type to try for the values of two [`storable`](crate::storable) types. `Null` gives way to
/// any type, and text is the last resort.
///
/// The join is associative and commutative, but for the order of a struct's fields. Some values may
/// not fit the result, as 2^53 + 1 does not fit a double: [`convert`](crate::convert) finds them.
pub fn common_type(a: &DataType, b: &DataType) -> DataType {
    use DataType::*;
    match (a, b, digits(a), digits(b)) {
        _ if a == b => a.clone(),
        (Null, other, ..) | (other, Null, ..) => other.clone(),
        (_, _, Some(x), Some(y)) if a.is_integer() && b.is_integer() => {
            if x > y { a } else { b }.clone()
        }
        (_, _, Some(x), Some(y)) => {
            let scale = x.1.max(y.1);
            decimal((x.0.max(y.0) + scale).min(MAX_DECIMAL_DIGITS), scale).unwrap_or(Utf8)
        }
        _ if a.is_numeric() && b.is_numeric() => Float64,
        (Timestamp(x, zone_a), Timestamp(y, zone_b), ..) => {
            timestamp(*x.max(y), zone_a.is_some() || zone_b.is_some())
        }
        (Date32, time @ Timestamp(..), ..) | (time @ Timestamp(..), Date32, ..) => time.clone(),
        (Map(x, sorted), Map(y, _), ..) => Map(common_field(x, y), *sorted),
        (List(x), List(y), ..) => List(common_field(x, y)),
        (Struct(xs), Struct(ys), ..) => {
            let joined =
                |x: &FieldRef| ys.find(x.name()).map_or(x.clone(), |(_, y)| common_field(x, y));
            let new = ys.iter().filter(|y| xs.find(y.name()).is_none()).cloned();
            Struct(xs.iter().map(joined).chain(new).collect())
        }
        _ => Utf8,
    }
}

fn common_field(a: &FieldRef, b: &FieldRef) -> FieldRef {
    Arc::new(a.as_ref().clone().with_data_type(common_type(a.data_type(), b.data_type())))
}

/// As [`common_type`], for types of one kind: numbers stay numbers, and times stay times.
/// `None` if only text would hold both, as for a number and a word.
pub fn widened_type(a: &DataType, b: &DataType) -> Option<DataType> {
    let common = common_type(a, b);
    (keeps_kind(a, &common) && keeps_kind(b, &common)).then_some(common)
}

fn keeps_kind(from: &DataType, to: &DataType) -> bool {
    all_scalars(from, to, &|from, to| from == to || from.is_null() || *to != DataType::Utf8)
}

/// Whether every value of `from` is also one of `to`, so that no value needs a check. That holds
/// for `int` to `double`, and not for `bigint` to `double`.
pub fn widens_without_loss(from: &DataType, to: &DataType) -> bool {
    use DataType::*;
    all_scalars(from, to, &|from, to| match (from, to, digits(from), digits(to)) {
        _ if from == to => true,
        (Null, ..) | (Float32, Float64, ..) => true,
        (_, _, Some(x), Some(y)) => {
            x.0 <= y.0 && x.1 <= y.1 && (from.is_integer() || !to.is_integer())
        }
        (_, Float64, Some((whole, 0)), _) => whole <= 15,
        (Date32, Timestamp(TimeUnit::Microsecond, None), ..) => true,
        _ => false,
    })
}

/// Whether `test` holds for each scalar within `from` and its counterpart in `to`.
fn all_scalars(
    from: &DataType,
    to: &DataType,
    test: &dyn Fn(&DataType, &DataType) -> bool,
) -> bool {
    use DataType::*;
    match (from, to) {
        (List(x), List(y)) | (Map(x, _), Map(y, _)) => {
            all_scalars(x.data_type(), y.data_type(), test)
        }
        (Struct(xs), Struct(ys)) => xs.iter().all(|x| {
            ys.find(x.name()).is_some_and(|(_, y)| all_scalars(x.data_type(), y.data_type(), test))
        }),
        _ => test(from, to),
    }
}
