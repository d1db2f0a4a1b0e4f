use arrow_array::StringArray;
use lakeql_expr::Expression;

use crate::spark::edge_values;
use crate::{batch_of, compile, evaluate, numbers, show};

#[test]
fn an_error_points_at_the_place_and_suggests_a_name() {
    let error = compile("1 + yaer(ts)", &edge_values()).unwrap_err();
    assert_eq!(
        error.to_string(),
        "unknown function 'yaer'; did you mean 'year'?\n  1 + yaer(ts)\n      ^"
    );
}

#[test]
fn bad_expressions_say_what_and_where() {
    let batch = edge_values();
    for (text, position, words) in [
        ("'é' ||\n year(tz)", 13, "unknown column 'tz'; did you mean"),
        ("nothing_like_it", 0, "the columns are ['b', "),
        ("(SELECT 1)", 1, "SELECT is not allowed"),
        ("year(d", 6, "found the end"),
        ("", 0, "expected an expression"),
        ("Order Date", 6, "backticks"),
        ("k + 'open", 4, "Unterminated"),
        ("k + lpad(s)", 4, "the usage is lpad(text: string, length: int"),
        ("year(n)", 0, "timestamp_seconds"),
        ("date_format(d, 'YYYY')", 0, "week-based"),
        ("k + 1 DIV 0", 4, "division by zero"),
        ("CAST(k AS MONEY)", 5, "unknown type 'MONEY'"),
        ("ts - tn", 0, "an interval cannot be stored"),
        ("s.name", 0, "STRING has no fields"),
        ("sum(k) OVER ()", 0, "not supported"),
        ("from_utc_timestamp(ts, 'Mars')", 0, "unknown time zone 'Mars'"),
    ] {
        let error = compile(text, &batch).unwrap_err();
        assert!(error.message.contains(words) && error.position == position, "{error}");
    }
}

#[test]
fn deep_or_long_expressions_are_errors() {
    let nested = [
        ("(", ")"),
        ("abs(", ")"),
        ("- ", ""),
        ("NOT ", ""),
        ("CAST(", " AS INT)"),
        ("CASE WHEN ", " THEN 1 END"),
        ("n[", "]"),
    ];
    let chained = [" + 1", " DIV 1", " IS NULL", "::int", "[0]", " OR n"].map(|link| ("", link));
    for (open, close) in nested.into_iter().chain(chained) {
        for count in [200, 990, 2400, 4900, 20_000] {
            let text = format!("{}n{}", open.repeat(count), close.repeat(count));
            assert!(Expression::parse(&text).is_err(), "{open}n{close} {count} times");
        }
    }
    for text in [
        format!("CAST(n AS {}INT)", "ARRAY<".repeat(2400)),
        format!("CAST(n AS INT{})", "[]".repeat(2400)),
    ] {
        assert!(Expression::parse(&text).is_err());
    }
    let doubling = format!("{}n{}", "nullif(".repeat(22), ", 1)".repeat(22));
    assert!(compile(&doubling, &numbers(&[1])).unwrap_err().message.contains("too complex"));
}

#[test]
fn long_lists_and_modest_chains_work() {
    assert_eq!(evaluate(&format!("n{}", " + 1".repeat(120)), &numbers(&[1])), "121");
    let options: Vec<_> = (0..6000).map(|option| option.to_string()).collect();
    assert_eq!(
        evaluate(&format!("n IN ({})", options.join(",")), &numbers(&[5999, 6000])),
        "true, false"
    );
}

#[test]
fn failing_rows_are_listed_in_order_with_their_first_failure() {
    let batch = batch_of("s", StringArray::from(vec!["5", "0", "x", "2", "0"]));
    let compiled = compile("coalesce(10 DIV int(s), 1 DIV 0, -1)", &batch).unwrap();
    assert_eq!(compiled.evaluate(&batch).unwrap_err().row, 1);
    let (values, failures) = compiled.evaluate_rows(&batch);
    assert_eq!(show(&values), "2, NULL, NULL, 5, NULL");
    assert_eq!(failures.iter().map(|failure| failure.row).collect::<Vec<_>>(), [1, 2, 4]);
    assert!(
        failures[0].message.contains("zero")
            && failures[1].message.contains("cannot cast 'x' to INT")
    );
}

#[test]
fn a_batch_of_another_schema_fails_on_its_rows() {
    let compiled = compile("n + 1", &numbers(&[1])).unwrap();
    let error = compiled.evaluate(&batch_of("n", StringArray::from(vec!["1"]))).unwrap_err();
    assert!(error.message.contains("is not BIGINT"), "{error}");
}
