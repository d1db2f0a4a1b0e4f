use lakeql_read::{ColumnType, Reader, TypeOrigin, Tz};
use proptest::prelude::*;
use proptest::sample::subsequence;

use crate::{
    assert_refused, chunks_of, columns, file, notes, open, open_all, open_with, options, pinned,
    rows, table,
};

fn csv(values: &[&str]) -> String {
    format!("sep=;\nv\n{}\n", values.join("\n"))
}

fn ndjson(values: &[&str]) -> String {
    values.iter().map(|value| format!("{{\"v\":{value}}}\n")).collect()
}

#[test]
fn csv_types() {
    for (values, expected) in [
        (
            &["1", "-2", "na", "N/A", "null", "\\N", "\"\""][..],
            "bigint / 1 / -2 / ∅ / ∅ / ∅ / ∅ / ∅",
        ),
        (&["DE", "NA"], "string / DE / NA"),
        (&["NA"], "string / NA"),
        (&["1", "2.5", "1e3", "NaN"], "double / 1.0 / 2.5 / 1000.0 / NaN"),
        (&["TRUE", "false", "NULL"], "boolean / true / false / ∅"),
        (&["1", "9223372036854775808"], "decimal(38,0) / 1 / 9223372036854775808"),
        (&["2025-03-20", "2001/1/31", "NA"], "date / 2025-03-20 / 2001-01-31 / ∅"),
        (
            &["2001/01/31 00:47", "2025-03-20"],
            "timestamp_ntz / 2001-01-31T00:47:00 / 2025-03-20T00:00:00",
        ),
        (&["2025-03-20T14:30:45+01:00"], "timestamp / 2025-03-20T13:30:45Z"),
        (&["2025-03-20 14:30:45.123456789"], "timestamp_ntz_ns / 2025-03-20T14:30:45.123456789"),
    ] {
        assert_eq!(table(open("a.csv", csv(values))), format!("v:{expected}"));
    }
}

#[test]
fn what_a_type_would_change_stays_text() {
    let too_long = "9".repeat(39);
    for values in [
        ["90210", "02134"],
        ["1", "+4930123"],
        ["1", "12E3"],
        ["1", "true"],
        ["1", &too_long],
        ["0.5", "0.12345678901234567890123"],
        ["0.5", "1e999"],
        ["0.5", "1,5"],
        ["1", "1,234"],
        ["2025-03-20", "03/04/2025"],
        ["2025-03-20", "2025-02-30"],
    ] {
        assert_eq!(
            table(open("a.csv", csv(&values))),
            format!("v:string / {}", values.join(" / "))
        );
    }
}

#[test]
fn json_types() {
    for (values, expected) in [
        (&["\"Heat\"", "1941", "1.50"][..], "string / Heat / 1941 / 1.50"),
        (&["\"1\"", "\"2\""], "string / 1 / 2"),
        (&["1", "\"NA\""], "string / 1 / NA"),
        (&["{}", "{ }"], "string / {} / {}"),
        (&["{}", "{\"k\":1}", "null"], "struct<k:bigint> / {k: ∅} / {k: 1} / ∅"),
        (&["[]", "[1]", "[2.5,null]"], "array<double> / [] / [1.0] / [2.5, ∅]"),
        (&["[1, 2]", "{\"k\": \"a b\"}"], "string / [1,2] / {\"k\":\"a b\"}"),
        (&["18446744073709551616"], "decimal(38,0) / 18446744073709551616"),
        (&["\"2025-03-20\""], "date / 2025-03-20"),
    ] {
        assert_eq!(table(open("a.ndjson", ndjson(values))), format!("v:{expected}"));
    }
}

#[test]
fn late_values_and_keys_count_on_a_stream_too() {
    let text = "{\"q\":1}\n".repeat(150_000) + "{\"q\":2.5,\"coupon\":{\"code\":\"X\"}}\n";
    let stream = lakeql_read::Source::stream("-", std::io::Cursor::new(text));
    let batches = open_all(vec![stream]).unwrap().read_all().unwrap();
    assert_eq!(columns(&batches), "q:double coupon:struct<code:string>");
    assert_eq!(batches.iter().map(|batch| batch.num_rows()).sum::<usize>(), 150_001);
}

#[test]
fn the_notes_explain_text_columns() {
    let late = format!("a,b\n{}n.a.,\n?,\n", "1,\n".repeat(30_000));
    assert_eq!(
        notes(open("a.csv", late)),
        "column \"b\" has no values, and so no type\n\
         column \"a\" is mostly numbers, but is text because of \"n.a.\" (a.csv, line 30002); \
         take \"n.a.\" for null"
    );
}

#[test]
fn null_words_can_be_set() {
    let options = options(|o| o.null_words = Some(vec!["-999".into()]));
    let reader = open_with("a.csv", "a,b\n1,1\n-999,NA\n", options);
    assert_eq!(table(reader), "a:bigint b:string / 1|1 / ∅|NA");
}

#[test]
fn a_pinned_type_converts_or_refuses() {
    let read = |value, to| Ok(pinned(open("a.csv", csv(&[value])).unwrap(), "v", to));
    for (value, to, expected) in [
        ("007", "int", "7"),
        ("1.50", "string", "1.50"),
        ("1.5", "decimal(5,2)", "1.50"),
        ("1,234", "double", "1.234"),
        ("1", "boolean", "true"),
        ("NA", "date", "∅"),
        ("2025-03-20T14:30:45.123456789Z", "timestamp", "2025-03-20T14:30:45.123456Z"),
    ] {
        assert_eq!(table(read(value, to)), format!("v:{to} / {expected}"));
    }
    for (value, to) in [
        ("1.5", "int"),
        ("128", "tinyint"),
        ("1.234", "decimal(5,2)"),
        ("2025-03-20 01:00", "date"),
    ] {
        assert_refused(read(value, to), &["line 3", "\"v\"", value]);
    }
}

#[test]
fn date_formats() {
    for (value, format, expected) in [
        ("03/04/2025", "dd/MM/yyyy", "date / 2025-04-03"),
        ("20250403", "yyyyMMdd", "date / 2025-04-03"),
        ("03.04.2025 14:30", "dd.MM.yyyy HH:mm", "timestamp_ntz / 2025-04-03T14:30:00"),
        ("-1.5", "epoch_seconds", "timestamp / 1969-12-31T23:59:58.500Z"),
        ("1742481045123", "epoch_millis", "timestamp / 2025-03-20T14:30:45.123Z"),
    ] {
        let mut reader = open("a.csv", csv(&[value])).unwrap();
        reader.set_type(&["v".into()], ColumnType::date_format(format).unwrap(), TypeOrigin::User);
        assert_eq!(table(Ok(reader)), format!("v:{expected}"));
    }
}

#[test]
fn local_times_among_instants_are_in_the_given_zone() {
    let options = options(|o| o.time_zone = Tz::Europe__Berlin);
    let reader = open_with("a.csv", csv(&["2025-01-01 12:00", "2025-01-01 12:00Z"]), options);
    assert_eq!(table(reader), "v:timestamp / 2025-01-01T11:00:00Z / 2025-01-01T12:00:00Z");
}

/// Values as written, and as each type that may hold them prints them.
const SPELLINGS: [(&str, &[&str]); 16] = [
    ("7", &["7.0", "7.00", "7.000"]),
    ("-123456789012345", &["-123456789012345.0", "-123456789012345.00", "-123456789012345.000"]),
    ("9007199254740993", &["9007199254740993.0", "9007199254740993.00", "9007199254740993.000"]),
    (
        "89014103211118510721",
        &["89014103211118510721.0", "89014103211118510721.00", "89014103211118510721.000"],
    ),
    ("007", &[]),
    ("2.50", &["2.5"]),
    ("2,5", &["2.5", "2.500"]),
    ("1,234", &["1.234", "1234.0", "1234.00"]),
    ("NA", &["∅"]),
    ("True", &["true"]),
    ("x", &[]),
    ("2025-03-20", &["2025-03-20T00:00:00", "2025-03-20T00:00:00Z"]),
    ("0000-00-00", &["∅"]),
    ("2025-03-20 01:02", &["2025-03-20T01:02:00", "2025-03-20T01:02:00Z"]),
    ("2025-03-20T01:02:03+01:00", &["2025-03-20T00:02:03Z"]),
    ("2025-03-20T01:02:03.000000001", &["2025-03-20T01:02:03.000000001Z"]),
];

proptest! {
    #[test]
    fn order_and_chunks_change_no_type_and_no_value_is_lost(
        values in subsequence(&SPELLINGS[..], 1..4).prop_shuffle(),
        size in 1..40_usize,
    ) {
        let written: Vec<&str> = values.iter().map(|(written, _)| *written).collect();
        let whole = open("a.csv", csv(&written)).and_then(Reader::read_all).unwrap();
        // Only the first file is sampled, so each of the others can widen the type.
        let files = written.iter().rev().map(|value| file("a.csv", csv(&[value, value]))).collect();
        let cut = open_all(files).unwrap().read_in_chunks(chunks_of(size)).unwrap();
        prop_assert_eq!(columns(&cut), columns(&whole));
        prop_assert_eq!(rows(&cut).into_iter().rev().step_by(2).collect::<Vec<_>>(), rows(&whole));

        let is_text = columns(&whole) == "v:string";
        for (row, (written, printed)) in rows(&whole).iter().zip(values) {
            prop_assert!(row[0] == written || (!is_text && printed.contains(&row[0].as_str())), "{row:?}");
        }
    }
}

#[test]
fn a_pattern_that_would_make_up_part_of_a_date_is_refused() {
    for (pattern, hint) in [
        ("yyyy-mm-dd", "MM the month"),
        ("yyyy-dd", "no month"),
        ("dd/MM/yyyy hh:mm", "HH is"),
        ("MMM d HH:mm:ss", "no year"),
        ("%Y-%m-%d", "Java pattern"),
    ] {
        let message = ColumnType::date_format(pattern).unwrap_err().to_string();
        assert!(message.contains(hint), "{message}");
    }
    for pattern in ["yyyy-MM", "yyyy/DDD", "M/d/yy h:mm a", "YYYY-ww"] {
        ColumnType::date_format(pattern).unwrap();
    }
}

#[test]
fn a_date_in_another_pattern_names_the_pattern() {
    let mut reader = open("a.csv", "v\n2025-03-20").unwrap();
    reader.set_type(
        &["v".into()],
        ColumnType::date_format("dd/MM/yyyy").unwrap(),
        TypeOrigin::User,
    );
    assert_refused(Ok(reader), &["2025-03-20", "does not match", "dd/MM/yyyy"]);
}

#[test]
fn postgres_booleans_are_read_on_request() {
    let reader = pinned(open("a.csv", "v\nt\nf").unwrap(), "v", "boolean");
    assert_eq!(table(Ok(reader)), "v:boolean / true / false");
}

#[test]
fn a_double_that_is_asked_for_may_round() {
    let amount = open("a.csv", "v\n99999999999.999999").unwrap();
    assert_eq!(table(Ok(pinned(amount, "v", "double"))), "v:double / 100000000000.0");
}
