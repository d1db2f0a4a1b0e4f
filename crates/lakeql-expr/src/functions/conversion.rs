//! Casts that are written as functions, and counts since 1970.

use super::function::Function;
use crate::cast::cast;
use crate::types::Type;
use crate::values::SECOND;

#[rustfmt::skip]
pub(super) const FUNCTIONS: &[Function] = &[
    Function("date(value: any) -> date", "`CAST(value AS DATE)`.",
        |call| cast(call, Type::Date)),
    Function("timestamp(value: any) -> timestamp", "`CAST(value AS TIMESTAMP)`.",
        |call| cast(call, Type::Timestamp)),
    Function("string(value: any) -> string", "`CAST(value AS STRING)`.",
        |call| cast(call, Type::String)),
    Function("boolean(value: any) -> boolean", "`CAST(value AS BOOLEAN)`.",
        |call| cast(call, Type::Boolean)),
    Function("int(value: any) -> int", "`CAST(value AS INT)`.",
        |call| cast(call, Type::Int)),
    Function("bigint(value: any) -> bigint", "`CAST(value AS BIGINT)`.",
        |call| cast(call, Type::BigInt)),
    Function("float(value: any) -> float", "`CAST(value AS FLOAT)`.",
        |call| cast(call, Type::Float)),
    Function("double(value: any) -> double", "`CAST(value AS DOUBLE)`.",
        |call| cast(call, Type::Double)),
    Function("timestamp_seconds(seconds: number) -> timestamp", "The time so many seconds after 1970 began in UTC.",
        |call| cast(call, Type::Timestamp)),
    Function("timestamp_millis(milliseconds: bigint) -> timestamp", "The same, in milliseconds.",
        |call| call.map_ints(|millis| millis.checked_mul(1000))),
    Function("timestamp_micros(microseconds: bigint) -> timestamp", "The same, in microseconds.",
        |call| call.map_ints(Some)),
    Function("unix_seconds(time: timestamp) -> bigint", "The seconds since 1970 began in UTC.",
        |call| call.map_ints(|micros| Some(micros.div_euclid(SECOND)))),
    Function("unix_millis(time: timestamp) -> bigint", "The same, in milliseconds.",
        |call| call.map_ints(|micros| Some(micros.div_euclid(1000)))),
    Function("unix_micros(time: timestamp) -> bigint", "The same, in microseconds.",
        |call| call.map_ints(Some)),
    Function("date_from_unix_date(days: int) -> date", "The date so many days after 1970-01-01.",
        |call| call.map_ints(Some)),
    Function("unix_date(date: date) -> int", "The days since 1970-01-01.",
        |call| call.map_ints(Some)),
];
