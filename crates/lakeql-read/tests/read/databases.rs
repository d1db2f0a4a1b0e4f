//! Dumps of databases, and logs.

use lakeql_read::{ColumnType, ReadError, Reader, TypeOrigin};

use crate::{assert_refused, notes, open, open_with, options, pinned, rejects, table};

fn escaped(name: &str, text: &str) -> Result<Reader, ReadError> {
    open_with(name, text, options(|o| o.backslash_escapes = Some(true)))
}

#[test]
fn a_first_row_that_looks_like_a_record_is_refused() {
    for text in [
        "1,Köln,1.5\n2,Oslo,20.25\n",
        "1,2,3\n4,5,6\n",
        "Köln,2025-03-20\n",
        "DE,2020,2021\nFR,2019,2022\n",
        "ada@example.org,Ada\nalan@example.org,Alan\n",
        "Köln,DE\nBonn,DE\nKiel,DE\n",
        "a\x01b\nc\x01d\n",
        "2025-03-20 12:00:00 INFO started up\n2025-03-20 12:00:01 WARN disk is nearly full\n",
    ] {
        assert_refused(open("a.csv", text), &["NoHeader", "Columns", "Header"]);
    }
    for text in
        ["country,2020,2021\nDE,1,2\n", "city,2025-01-01\nKöln,5\n", "id,1\n7,8\n", ",a\n0,1\n"]
    {
        assert_eq!(open("a.csv", text).unwrap().read_all().unwrap()[0].num_rows(), 1, "{text}");
    }
}

#[test]
fn columns_are_numbered_or_named() {
    let (text, names) = ("1;Köln\n2;Oslo\n", Some(vec!["id".into(), "city".into()]));
    let read = |text: &str, header, columns| {
        table(open_with("a.csv", text, options(|o| (o.header, o.columns) = (header, columns))))
    };
    assert_eq!(read(text, Some(false), None), "c1:bigint c2:string / 1|Köln / 2|Oslo");
    assert_eq!(read(text, Some(true), None), "1:bigint Köln:string / 2|Oslo");
    let named = "id:bigint city:string / 1|Köln / 2|Oslo";
    assert_eq!(read(text, None, names.clone()), named);
    assert_eq!(read(&format!("ID;City\n{text}"), None, names.clone()), named);
    assert_eq!(read(&format!("a;b\n{text}"), Some(true), names.clone()), named);
    assert_eq!(read("1 Köln\n2 Oslo", None, names), named);
}

#[test]
fn backslash_escapes_are_undone_on_request() {
    let dump = "id\tnote\n1\tup\\ndown\\tleft\n2\t\\N\n3\tC:\\\\new\n4\t\\\\N\n5\t\"a\\\nb\\\tc\"\n\\N\t\\N\n";
    assert_refused(open("a.tsv", dump), &["line 2", "Backslashes(true)", "Backslashes(false)"]);
    assert_eq!(
        table(escaped("a.tsv", dump)),
        "id:bigint note:string / 1|up\ndown\tleft / 2|∅ / 3|C:\\new / 4|\\N / 5|\"a\nb\tc\" / ∅|∅"
    );
    let spark = "id,t\r\n1,\"say \\\"hi\\\", \\\\\"\r\n2,a\\,b\\d\r\n3,\"\"\r\n";
    assert_eq!(
        table(escaped("a.csv", spark)),
        "id:bigint t:string / 1|say \"hi\", \\ / 2|a,b\\d / 3|"
    );
    let unclosed = escaped("a.csv", "a,b\n1,\"x\n2,y\n").unwrap();
    assert_eq!(rejects(unclosed, 3), (1, vec![(2, "1,\"x".into())]));
}

#[test]
fn other_backslashes_are_text() {
    for (name, text, expected) in [
        ("a.tsv", "a\tb\nx\t\\N\n\"\\N\"\ty\n", "x|∅ / \\N|y"),
        ("a.tsv", "a\tb\nx\tC:\\new\\table\n", "x|C:\\new\\table"),
        ("a.tsv", "a\tb\nx\t\\\\host\\new\ny\t\\d+\n", "x|\\\\host\\new / y|\\d+"),
        ("a.csv", "a,b\nx,up\\ndown\n", "x|up\\ndown"),
    ] {
        assert_eq!(table(open(name, text)), format!("a:string b:string / {expected}"));
    }
    assert_refused(open("a.csv", "a,b\nx,up\\ndown\ny,\\N\n"), &["line 2", "escapes"]);
    let plain =
        open_with("a.tsv", "a\tb\n\\N\tup\\n\n", options(|o| o.backslash_escapes = Some(false)));
    assert_eq!(table(plain), "a:string b:string / \\N|up\\n");
}

#[test]
fn stand_ins_leave_a_column_temporal() {
    for (values, expected) in [
        ("2025-03-20\n0000-00-00\n9999-12-31", "date / 2025-03-20 / ∅ / 9999-12-31"),
        ("0000-00-00 00:00:00", "timestamp_ntz / ∅"),
        ("infinity\n2025-03-20\n-infinity", "date / 9999-12-31 / 2025-03-20 / 0001-01-01"),
        (
            "2025-03-20 01:00Z\ninfinity",
            "timestamp / 2025-03-20T01:00:00Z / 9999-12-31T23:59:59.999999Z",
        ),
        ("9999-12-31 23:59:59.9999999", "timestamp_ntz / 9999-12-31T23:59:59.999999"),
        ("x\n0000-00-00\ninfinity", "string / x / 0000-00-00 / infinity"),
    ] {
        assert_eq!(table(open("a.csv", format!("v\n{values}"))), format!("v:{expected}"));
    }
    assert!(notes(open("a.csv", "v\n2025-03-20\n0000-00-00")).contains("0000-00-00 became null"));

    let both = || open("a.csv", "v\n2025-03-20 14:30:45.1234567\n9999-12-31 23:59:59.9999999");
    assert_refused(both(), &["line 2", "timestamp_ntz", "string"]);
    assert_eq!(
        table(Ok(pinned(both().unwrap(), "v", "timestamp_ntz"))),
        "v:timestamp_ntz / 2025-03-20T14:30:45.123456 / 9999-12-31T23:59:59.999999"
    );
}

#[test]
fn epochs_are_read_in_their_own_unit_only() {
    let read = |values: &str, unit| {
        let mut reader = open("a.csv", format!("v\n{values}"))?;
        reader.set_type(&["v".into()], ColumnType::date_format(unit)?, TypeOrigin::User);
        Ok(reader)
    };
    let micros = "v:timestamp / 2025-03-20T14:30:45.123456Z";
    assert_eq!(table(read("1742481045123456", "epoch_micros")), micros);
    assert_eq!(table(read("1742481045123456000", "epoch_nanos")), micros);
    assert_eq!(
        table(read("1742481045123456789", "epoch_nanos")),
        "v:timestamp_ns / 2025-03-20T14:30:45.123456789Z"
    );
    assert_refused(read("1742481045123456", "epoch_millis"), &["1742481045123456", "epoch_micros"]);
    assert_refused(read("0\n1742481045", "epoch_millis"), &["line 3", "epoch_seconds"]);
    assert_eq!(
        table(read("864000000\n1742481045000", "epoch_millis")),
        "v:timestamp / 1970-01-11T00:00:00Z / 2025-03-20T14:30:45Z"
    );
}

#[test]
fn a_log_names_its_fields_in_a_comment() {
    let expected = "edge:string bytes:bigint / FRA2|200 / OSL1|∅";
    for text in [
        "#Version: 1.0\n#Fields: edge bytes\nFRA2\t200\nOSL1\t-\n",
        "#Fields: edge bytes\r\nFRA2 200\r\n#Date: today\r\n#Fields: edge bytes\r\nOSL1 -\r\n",
        "#separator \\x09\n#fields\tedge\tbytes\n#types\tstring\tcount\nFRA2\t200\nOSL1\t-\n#close\n",
    ] {
        assert_eq!(table(open("a.log", text)), expected, "{text}");
    }
    assert_refused(
        open("a.log", "#Fields: a b\n1 2\n#Fields: b a\n3 4\n"),
        &["line 3", "other columns"],
    );
}

#[test]
fn spaces_separate_only_a_plain_table() {
    let flows = "version account action\n2 123 ACCEPT\n2 456 REJECT\n";
    assert_eq!(
        table(open("a.log", flows)),
        "version:bigint account:bigint action:string / 2|123|ACCEPT / 2|456|REJECT"
    );
    assert_eq!(
        table(open("a.csv", "Full name\nAda Lovelace\n")),
        "Full name:string / Ada Lovelace"
    );
    let lined_up = "id  name  n\n1   ab    3\n22  c     4\n";
    assert_eq!(table(open("a.log", lined_up)), "id:bigint name:string n:bigint / 1|ab|3 / 22|c|4");
    assert!(notes(open("a.csv", "id city\n1 Köln\n")).contains("name the separator"));
}
