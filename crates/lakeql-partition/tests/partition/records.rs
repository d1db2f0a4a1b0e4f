use lakeql_partition::{DEFAULT_PARTITION, Reason, Tz, parse_hive_segment};
use proptest::prelude::*;
use serde_json::json;

use crate::{generate, mode, partitioner, path, scheme};

#[test]
fn raw_values_print_as_in_hive() {
    for (value, expected) in [
        (json!("N/A"), "N%2FA"),
        (json!("1%3A2"), "1%253A2"),
        (json!("a b+c} Köln"), "a b+c} Köln"),
        (json!("it's#1\n"), "it%27s%231%0A"),
        (json!(true), "true"),
        (json!(u64::MAX), "18446744073709551615"),
        (json!(-2.0), "-2.0"),
        (json!(0.001), "0.001"),
        (json!(1e7), "1.0E7"),
        (json!(1.5e-5), "1.5E-5"),
    ] {
        assert_eq!(path(&mode("k=k"), json!({ "k": value })), format!("k={expected}"));
    }
}

#[test]
fn bad_fields_have_a_reason() {
    for (partitioning, record, reason) in [
        ("k", json!({}), Reason::Missing),
        ("k", json!({ "k": null }), Reason::Null),
        ("k", json!({ "k": "" }), Reason::Null),
        ("k.a", json!({ "k": null }), Reason::Null),
        ("k.a", json!({ "k": {} }), Reason::Missing),
        ("k", json!({ "k": 20250320 }), Reason::InvalidDate),
        ("k", json!({ "k": "0000-12-31" }), Reason::InvalidDate),
        ("k", json!({ "k": "9999-12-31T23:00:00-05:00" }), Reason::InvalidDate),
        ("k=k", json!({ "k": [1] }), Reason::InvalidValue),
        ("k=k", json!({ "k": "\\N" }), Reason::InvalidValue),
        ("k=k", json!({ "k": DEFAULT_PARTITION }), Reason::InvalidValue),
        ("k=k", json!({ "k": "/".repeat(85) }), Reason::InvalidValue),
    ] {
        let error = partitioner(&mode(partitioning)).path(&record, 7).unwrap_err();
        assert_eq!((error.reason, error.record_index), (reason, 7), "{record}");
        assert_eq!(error.value.is_none(), reason == Reason::Missing);
    }
    assert_eq!(path(&mode("k=k"), json!({ "k": "x".repeat(253) })).len(), 255);
}

#[test]
fn an_error_is_short_and_safe_to_print() {
    let record = json!({ "d": format!("\u{1b}\u{9b}\u{202e}{}", "x".repeat(500)) });
    let error = partitioner(&mode("d")).path(&record, 3).unwrap_err();
    let message = error.to_string();
    assert!(
        message.starts_with(
            r#"partition field "d" of record 3 is not an ISO 8601 date: "\u001b\u{9b}\u{202e}xx"#
        ),
        "{message}"
    );
    assert!(message.len() < 200);
    let expected = json!({ "field_name": "d", "reason": "invalid_date", "record_index": 3, "value": record["d"] });
    assert_eq!(serde_json::to_value(error).unwrap(), expected);
}

#[test]
fn null_partitions_are_never_hidden() {
    for (layout, expected) in [
        (mode("k/dtg:year"), "k=__HIVE_DEFAULT_PARTITION__/year=__HIVE_DEFAULT_PARTITION__"),
        (scheme("monthly"), "%5F_HIVE_DEFAULT_PARTITION__/%5F_HIVE_DEFAULT_PARTITION__"),
    ] {
        let path =
            partitioner(&layout).with_null_partitions(true).path(&json!({ "k": "" }), 0).unwrap();
        assert_eq!((path.as_str(), layout.values(&path)), (expected, Some(vec![None, None])));
    }
}

#[test]
fn only_instants_move_with_the_zone() {
    let new_york = partitioner(&mode("t:day")).with_time_zone(Tz::America__New_York);
    for (time, day) in [
        ("2025-03-02T04:30:00Z", "day=01"),
        ("2025-03-02T04:30:00", "day=02"),
        ("2025-03-02", "day=02"),
    ] {
        assert_eq!(new_york.path(&json!({ "t": time }), 0).unwrap().as_str(), day);
    }
}

#[test]
fn a_whole_name_wins_over_a_dotted_path() {
    assert_eq!(path(&mode("k=a.b"), json!({ "a": { "b": 1 }, "a.b": 2 })), "k=2");
}

#[test]
fn groups_keep_input_order_and_stop_at_the_first_bad_record() {
    let records = [
        json!({ "k": "b", "n": 0 }),
        json!({ "k": "a" }),
        json!({ "k": "b" }),
        json!({}),
        json!({}),
    ];
    let partitioner = partitioner(&mode("k=k"));
    let groups: Vec<_> = partitioner.group(&records[..3]).unwrap().into_values().collect();
    assert_eq!(groups, [vec![&records[1]], vec![&records[0], &records[2]]]);
    assert_eq!(partitioner.group(records).unwrap_err().record_index, 3);
}

proptest! {
    #[test]
    fn paths_parse_back(text in generate::text(), number: i64) {
        prop_assume!(text != "\\N");
        let layout = mode("k/n");
        let path = partitioner(&layout).path(&json!({ "k": text, "n": number }), 0)?;
        prop_assert_eq!(layout.values(&path), Some(vec![Some(text.clone()), Some(number.to_string())]));
        prop_assert_eq!(parse_hive_segment(path.as_str().split('/').next().unwrap()), Some(("k".to_owned(), Some(text))));
    }
}
