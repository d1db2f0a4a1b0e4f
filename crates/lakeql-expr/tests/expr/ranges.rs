use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, StringArray};
use arrow_schema::{DataType, Field, Schema};
use chrono::DateTime;
use chrono_tz::Tz;
use lakeql_expr::Verdict::{EveryRow, NoRow, Unknown};
use lakeql_expr::{ColumnRanges, Context, Expression, Verdict};

/// The verdicts on four groups, whose `n` is 1 to 5, 7 or null, only null, and unknown.
fn judge(text: &str) -> Vec<Verdict> {
    let numbers =
        |values: [Option<i64>; 4]| Arc::new(Int64Array::from(values.to_vec())) as ArrayRef;
    let texts = |text: &str| Arc::new(StringArray::from(vec![text; 4])) as ArrayRef;
    let ranges = [
        ColumnRanges::Between {
            least: numbers([Some(1), Some(7), None, None]),
            greatest: numbers([Some(5), Some(7), None, None]),
            nulls: vec![NoRow, Unknown, EveryRow, Unknown],
        },
        ColumnRanges::Constant(numbers([Some(0), Some(1), Some(2), None])),
        ColumnRanges::Between { least: texts("10"), greatest: texts("9"), nulls: vec![NoRow; 4] },
    ];
    let types = [("n", DataType::Int64), ("key", DataType::Int64), ("s", DataType::Utf8)];
    let schema = Schema::new(types.map(|(name, own)| Field::new(name, own, true)).to_vec());
    let context = Context { time_zone: Tz::UTC, now: DateTime::UNIX_EPOCH };
    Expression::parse(text).unwrap().judge(&schema, &context, &ranges, 4)
}

#[test]
fn ranges_prove_only_what_holds_for_every_row() {
    for (text, expected) in [
        ("n < 6", [EveryRow, NoRow, NoRow, Unknown]),
        ("6 < n", [NoRow, Unknown, NoRow, Unknown]),
        ("n <> 7", [EveryRow, NoRow, NoRow, Unknown]),
        ("n = 3", [Unknown, NoRow, NoRow, Unknown]),
        ("n NOT IN (0, 6)", [EveryRow, Unknown, NoRow, Unknown]),
        ("n BETWEEN 0.5 AND 5", [EveryRow, NoRow, NoRow, Unknown]),
        ("n IS NULL", [NoRow, Unknown, EveryRow, Unknown]),
        ("n > key + 4", [Unknown, Unknown, NoRow, Unknown]),
        ("key % 2 = 0", [EveryRow, NoRow, EveryRow, NoRow]),
        ("1 / key > 0", [Unknown, EveryRow, EveryRow, NoRow]),
        ("key = 1 OR n % 2 = 0", [Unknown, EveryRow, Unknown, Unknown]),
        ("key = 1 AND n % 2 = 0", [NoRow, Unknown, NoRow, NoRow]),
        ("s > 'a'", [NoRow; 4]),
        // As numbers, texts have another order than their bounds.
        ("s > 100", [Unknown; 4]),
    ] {
        assert_eq!(judge(text), expected, "{text}");
    }
}
