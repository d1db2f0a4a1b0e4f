//! Numbers, dates and lines as people and their spreadsheets write them.

use lakeql_read::{DecimalMark, ReadError, Reader, TypeOrigin};

use crate::{assert_refused, notes, open, open_with, options, rejects, table};

/// A column `v` that a table has in this type and reading.
fn for_table(values: &str, type_name: &str, reading: Option<&str>) -> Result<Reader, ReadError> {
    let mut reader = open("a.csv", format!("sep=;\nv\n{values}"))?;
    reader.set_type(&["v".into()], type_name.parse()?, TypeOrigin::Table);
    reading.map_or(Ok(()), |reading| reader.set_reading(&["v".into()], reading))?;
    Ok(reader)
}

fn reading(text: &str) -> String {
    let reader = open("a.csv", text).unwrap().scan().survey(1, &|| false).unwrap();
    reader.readings().into_iter().map(|(_, reading)| reading).collect()
}

#[test]
fn thousands_marks_are_read_where_they_have_one_reading() {
    for (text, expected) in [
        (
            "a,b\n1,\"1,234\"\n2,99.5\n3,\"2,000,000.00\"",
            "bigint b:double / 1|1234.0 / 2|99.5 / 3|2000000.0",
        ),
        ("a,b\n\"1,234\",1.5\n\"-12,345\",2", "bigint b:double / 1234|1.5 / -12345|2.0"),
        ("a,b\n\"1,23,456\",\"1.234,5\"", "bigint b:double / 123456|1234.5"),
        ("a;b\n1.234;2,5\n12.500;1.234,56", "bigint b:double / 1234|2.5 / 12500|1234.56"),
        ("a;b\n1.234;1,234\n1.234.567;0,5", "bigint b:double / 1234|1.234 / 1234567|0.5"),
        ("a;b\n1\u{a0}234;1 234,5", "bigint b:double / 1234|1234.5"),
        ("a;b\n1'234;1'234.50", "bigint b:double / 1234|1234.5"),
        ("a;b\n1.234;2,5\n1.5;3", "double b:double / 1.234|2.5 / 1.5|3.0"),
        ("a;b\n45.123;x", "double b:string / 45.123|x"),
        ("a;b\n612 345 678;10.100.200.123", "string b:string / 612 345 678|10.100.200.123"),
        ("a,b\n\"1,234\",\"1,5\"", "string b:string / 1,234|1,5"),
        ("a;b\n1,234;12,34,5", "string b:string / 1,234|12,34,5"),
    ] {
        assert_eq!(table(open("a.csv", text)), format!("a:{expected}"), "{text}");
    }
}

#[test]
fn a_point_beside_decimal_commas_needs_its_mark_stated() {
    let with = |text, mark| open_with("a.csv", text, options(|o| o.decimal_mark = Some(mark)));
    for text in [
        "a;b\n1.234;2,5\n",
        "a\tb\n1.234\t1\n7\t2,5\n",
        "a;b\n1.234;1\n2,5;1\n",
        "a;b\n1.234;1.234.567\n",
    ] {
        assert_refused(open("a.csv", text), &["line 2", "1.234", "DecimalMark(',')"]);
    }
    assert_eq!(table(with("a;b\n1.234;2,5", DecimalMark::Comma)), "a:bigint b:double / 1234|2.5");
    assert_eq!(table(with("a;b\n1.234;2,5", DecimalMark::Point)), "a:double b:double / 1.234|2.5");
    assert_eq!(
        table(with("a,b\n\"1,5\",1 234", DecimalMark::Comma)),
        "a:double b:bigint / 1.5|1234"
    );
    assert_eq!(table(with("a;b\n1,234;1", DecimalMark::Point)), "a:bigint b:bigint / 1234|1");
    assert!(notes(open("a.csv", "a;b\n1,234;1")).contains("take commas for decimal marks"));
}

#[test]
fn an_amount_that_no_double_prints_as_is_a_decimal() {
    for (values, expected) in [
        ("987654321.12345678\n1.25", "decimal(38,8) / 987654321.12345678 / 1.25000000"),
        (
            "0.123456789012\n99999999999.999999",
            "decimal(38,12) / 0.123456789012 / 99999999999.999999000000",
        ),
        ("9007199254740993\n-0.5", "decimal(38,1) / 9007199254740993.0 / -0.5"),
        ("1700000000.1234567\n0.10000000000000001", "double / 1700000000.1234567 / 0.1"),
        ("3.3333333333333333\nNaN", "double / 3.3333333333333335 / NaN"),
        ("987654321.12345678\nNaN", "string / 987654321.12345678 / NaN"),
    ] {
        assert_eq!(table(open("a.csv", format!("v\n{values}"))), format!("v:{expected}"));
    }
    assert_refused(for_table("987654321.12345678", "double", None), &["decimal(38,8)"]);
}

#[test]
fn keys_keep_their_spelling() {
    let as_key = |reader: Result<Reader, ReadError>| {
        let mut reader = reader?;
        reader.keep_spelling(&["v".into()]);
        Ok(reader)
    };
    assert_eq!(table(as_key(open("a.csv", "v\n3.1\n3.10"))), "v:string / 3.1 / 3.10");
    assert_eq!(table(as_key(open("a.csv", "v\n3.1\n3.0"))), "v:double / 3.1 / 3.0");
    assert_refused(as_key(for_table("3.10", "double", None)), &["3.10", "string"]);
}

#[test]
fn the_whole_column_settles_its_dates() {
    for (values, expected) in [
        ("02.01.2026\n31.12.2025", "date / 2026-01-02 / 2025-12-31"),
        ("1/2/2026\n2025-03-20\n12/31/2025", "date / 2026-01-02 / 2025-03-20 / 2025-12-31"),
        (
            "31-Dec-2025\n2 january 2026\nSept. 3rd, 2025\n04JUL2025",
            "date / 2025-12-31 / 2026-01-02 / 2025-09-03 / 2025-07-04",
        ),
        (
            "12/31/2025 12:05 AM\n1/2/2026 2:30:45 pm",
            "timestamp_ntz / 2025-12-31T00:05:00 / 2026-01-02T14:30:45",
        ),
        (
            "Wed, 31 Dec 2025 14:30:45 GMT\n31/Dec/2025:14:30:45 +0100",
            "timestamp / 2025-12-31T14:30:45Z / 2025-12-31T13:30:45Z",
        ),
    ] {
        assert_eq!(table(open("a.csv", format!("sep=;\nv\n{values}"))), format!("v:{expected}"));
    }
    for (values, note) in [
        ("03/04/2025\n05/06/2025", "read it as d/M/yyyy, or read it as M/d/yyyy"),
        ("31/12/2025\n12/31/2025", "others with the month"),
        ("31-Dec-25", "no century"),
        ("1.2.10\n10-12-4567\n31/02/2025\nMay 2025", ""),
    ] {
        let read = || open("a.csv", format!("v\n{values}"));
        assert_eq!(table(read()), format!("v:string / {}", values.replace('\n', " / ")));
        assert!(notes(read()).contains(note), "{}", notes(read()));
    }
}

#[test]
fn later_loads_keep_the_reading_or_are_refused() {
    let day_first = reading("v\n31/12/2025");
    assert_eq!(table(for_table("03/04/2025", "date", Some(&day_first))), "v:date / 2025-04-03");
    assert_refused(
        for_table("03/04/2025\n12/31/2025", "date", Some(&day_first)),
        &["line 4", "another order"],
    );
    assert_refused(for_table("03/04/2025", "date", None), &["DateFormat"]);
    assert_eq!(
        table(for_table("03/04/2025\n12/31/2025", "date", None)),
        "v:date / 2025-03-04 / 2025-12-31"
    );

    let (commas, groups) = (reading("sep=;\nv\n2,5"), reading("sep=;\nv\n1.234,5"));
    assert_eq!(table(for_table("1,234", "double", Some(&commas))), "v:double / 1.234");
    assert_refused(for_table("1.234", "double", Some(&commas)), &["DecimalMark"]);
    assert_eq!(table(for_table("1.234", "double", Some(&groups))), "v:double / 1234.0");
    assert_eq!(table(for_table("1.234\n1.5", "double", Some(&groups))), "v:double / 1.234 / 1.5");
    assert_eq!(reading("a,b\n1.5,2025-03-20"), "");
    assert_refused(for_table("1", "double", Some("sideways")), &["sideways"]);
}

#[test]
fn a_header_may_come_again() {
    let joined = "\u{feff}\"id\",city\r\n1,Köln\r\n".repeat(3);
    assert_eq!(table(open("a.csv", &joined)), "id:bigint city:string / 1|Köln / 1|Köln / 1|Köln");
    assert!(notes(open("a.csv", joined)).contains("repeat the header"));
    assert_eq!(table(open("a.csv", "a,b\n1,2\n\"A\",\"B\"\n3,4")), "a:bigint b:bigint / 1|2 / 3|4");
    assert_eq!(table(open("a.csv", "word\nword\nx")), "word:string / word / x");
    assert_refused(open("a.csv", "from,to\nA,B\nto,from\nC,D"), &["line 3", "another order"]);
}

#[test]
fn comments_are_skipped_on_request() {
    let with =
        |text, start: &str| open_with("a.csv", text, options(|o| o.comment = Some(start.into())));
    let text = "#made at noon\ntag,n\nrow #1,1\n# a gap,\"and a quote\n\"#2\",2\n#end";
    assert_eq!(table(with(text, "#")), "tag:string n:bigint / row #1|1 / #2|2");
    assert_eq!(table(with("a\r\n// x\r\n1\r\n", "//")), "a:bigint / 1");

    for text in
        ["id,x\n1,a\n#swapped, reset\n", "tag,n\na,1\n# swapped, reset\n", "a,b\n1,2\n#end\n"]
    {
        assert_refused(open("a.csv", text), &["line 3", "Comment(\"#\")"]);
    }
    assert_eq!(table(with("id,x\n1,a\n#2,b", "")), "id:string x:string / 1|a / #2|b");
    assert_eq!(
        table(open("a.csv", "a,n\nx,1\n#fff,2\n# of items,3")),
        "a:string n:bigint / x|1 / #fff|2 / # of items|3"
    );
    assert_eq!(table(open("a.csv", "a,b\n1,2\n#N/A,3")), "a:bigint b:bigint / 1|2 / ∅|3");
}

#[test]
fn one_cut_character_is_no_other_encoding() {
    let text = ["id,city\n1,Köln\n2,Łódź\n".as_bytes(), b"3,Malm\xc3\n"].concat();
    assert_refused(open("a.csv", text), &["line 4", "otherwise UTF-8", "[Rejects]"]);
}

#[test]
fn a_row_of_many_separators_is_blank_or_faulty() {
    let commas = ",".repeat(1000);
    let reader = open("a.csv", format!("a,b\n1,2\n{commas}\n{commas}3\n")).unwrap();
    assert_refused(Ok(reader.clone()), &["line 4", "1001 fields"]);
    assert_eq!(rejects(reader, 64).0, 1);
}
