use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::{
    assert_refused, chunks_of, notes, open, open_with, options, pinned, rejects, rows, table,
};

const CLEAN: &str = "id,city,price\n1,Köln,1.5\n2,Oslo,20.25\n";
const TABLE: &str = "id:bigint city:string price:double / 1|Köln|1.5 / 2|Oslo|20.25";

#[test]
fn ordinary_files_give_the_clean_table() {
    for text in [
        CLEAN.trim_end().to_owned(),
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', "\r\r\n"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace(',', ";").replace('.', ","),
        CLEAN.replace(',', ", "),
        CLEAN.replace(',', ", ").replace("Oslo", "\"Oslo\""),
        CLEAN.replace("1.5", "  1.5 "),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace("5\n", "5,\n"),
        CLEAN.replace("price", "price,"),
        CLEAN.replace("\n2", "\n\n  \n2") + ",,\n,,\n",
        CLEAN.replace("id,city,", "id ,\"city\" ,"),
        format!("sep=|\n{}", CLEAN.replace(',', "|")),
        format!("\n\n{CLEAN}"),
        format!("Price list\n\n{CLEAN}"),
        format!("Price list,,\nMarch,,\n{CLEAN}"),
        format!("# Prices\n# net, in euros, rounded\n{CLEAN}"),
        format!("#Prices\n#net\n{CLEAN}"),
        format!("Prices, in euros\n\n{CLEAN}"),
    ] {
        assert_eq!(table(open("a.CSV", &text)), TABLE, "{text:?}");
    }
}

#[test]
fn encodings_are_marked_or_named() {
    let utf16: Vec<u8> =
        format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(table(open("a.csv", utf16)), TABLE);

    let latin: Vec<u8> = CLEAN.chars().map(|character| character as u8).collect();
    assert_refused(open("a.csv", &latin), &["line 2", "Encoding"]);
    let named = |label: &str| options(|o| o.encoding = Some(label.into()));
    assert_eq!(table(open_with("a.csv", &latin, named("windows-1252"))), TABLE);
    assert_refused(open_with("a.csv", &latin, named("klingon")), &["not an encoding"]);
}

#[test]
fn fields_and_names() {
    for (text, expected) in [
        ("a,b\n1,5\" nail\n2,7\" nail\n", "a:bigint b:string / 1|5\" nail / 2|7\" nail"),
        ("a,b\n1,\"Heat\" (1995)\n", "a:bigint b:string / 1|\"Heat\" (1995)"),
        ("a,b\r\n1,\"up\n2,\"\"x\"\"\"\r\n", "a:bigint b:string / 1|up\n2,\"x\""),
        ("a,b\n1,\n2,\"\"\n3, x \n", "a:bigint b:string / 1|∅ / 2| / 3| x "),
        ("a,a,,a_2\n1,2,3,4\n", "a:bigint a_3:bigint column_3:bigint a_2:bigint / 1|2|3|4"),
        (",column_1\n1,2\n", "column_1_2:bigint column_1:bigint / 1|2"),
        ("a,\n1,\n2,x\n", "a:bigint column_2:string / 1|∅ / 2|x"),
        ("name\nAda Lovelace\nx;y\n", "name:string / Ada Lovelace / x;y"),
        ("a;b\nx,y,z;1\n", "a:string b:bigint / x,y,z|1"),
        ("a;b\n1,234;1,234\n2,345;0,5\n", "a:double b:double / 1.234|1.234 / 2.345|0.5"),
        ("a,b\n\"1,5\",1\n", "a:string b:bigint / 1,5|1"),
        ("", ""),
    ] {
        assert_eq!(table(open("a.csv", text)), expected, "{text:?}");
    }
}

#[test]
fn faults_name_their_line() {
    assert_refused(open("a.csv", "a,b\n1,\"x\ny\"\n\n2\n"), &["a.csv, line 5", "1 field "]);
    assert_refused(open("a.csv", "a,b\r1,2\r3,4,5\r"), &["line 3", "3 fields"]);
    assert_refused(open("a.csv", "a,b\n1,\"x\n2,\"y\"\n"), &["line 2", "quote"]);
    assert_refused(open("a.csv", "Full name\nDoe, Jane\nRoe, Ann\n"), &["line 2", "2 fields"]);
    assert_refused(open("a.csv", "\"a,b\n1,2\n"), &["quote"]);
    assert_refused(open("a.csv", "a,\"b\n1,2\n"), &["header", "quote"]);
}

#[test]
fn a_faulty_row_costs_only_itself() {
    let reader = open("a.csv", "a,b\n1,2\n3\n4,5\n6,\"7\r\n8,9\n10,11\n").unwrap();
    for size in 1..40 {
        assert_eq!(rejects(reader.clone(), size), (4, vec![(3, "3".into()), (5, "6,\"7".into())]));
    }
}

#[test]
fn a_stray_quote_does_not_take_the_rows_up_to_the_next_quoted_field() {
    let reader = open("a.csv", "id,s\n1,\"oops\n2,x\n3,y\n4,\"a,\nb\"\n5,z\n").unwrap();
    for size in 1..40 {
        assert_eq!(rejects(reader.clone(), size), (4, vec![(2, "1,\"oops".into())]), "{size}");
    }
}

#[test]
fn quotes_that_are_escaped_by_a_backslash_are_refused() {
    assert_refused(
        open("a.csv", "id,t\n1,\"say \\\"hi\\\" now\"\n"),
        &["line 2", "Backslashes(true)"],
    );
}

#[test]
fn a_row_that_is_not_utf8_changes_no_type() {
    let reader = open("a.csv", b"a,b\n1,2\n3,\xff\n").unwrap();
    assert_eq!(reader.schema().unwrap().field(1).data_type(), &arrow_schema::DataType::Int64);
}

#[test]
fn flags_settle_the_separator_and_the_header() {
    let options = options(|o| {
        o.delimiter = Some(b':');
        o.skip_rows = Some(1);
    });
    assert_eq!(table(open_with("a.csv", "x:y\na:b\n1:2\n", options)), "a:bigint b:bigint / 1|2");
}

#[test]
fn stray_quotes_do_not_join_the_rows_of_a_database_export() {
    let text = "id\ttitle\n1\t\"Weird Al\n2\tx\n3\t12\"\n4\t\"Heroes\"\n";
    let with = |quotes| open_with("a.tsv", text, options(|o| o.quotes = quotes));
    for line_end in ["\n", "\r", "\r\n", "\n\n", "\t\n"] {
        assert_refused(open("a.tsv", text.replace('\n', line_end)), &["Quotes(false)"]);
    }
    assert_eq!(
        table(with(Some(false))),
        "id:bigint title:string / 1|\"Weird Al / 2|x / 3|12\" / 4|\"Heroes\""
    );
    assert_eq!(
        table(with(Some(true))),
        "id:bigint title:string / 1|Weird Al\n2\tx\n3\t12 / 4|Heroes"
    );
    assert_eq!(table(open("a.tsv", "id\tnote\n1\t\"a\nb\"\n")), "id:bigint note:string / 1|a\nb");
}

#[test]
fn doubts_are_reported() {
    assert!(notes(open("a.csv", "Price list\n\na,b\n1,2\n")).contains("\"Price list\" above"));
    assert_eq!(notes(open("a.csv", CLEAN)), "");
}

fn field() -> impl Strategy<Value = String> {
    prop_oneof![
        "[aé1 \"]{0,70}".prop_map(|text| format!("x{text}")),
        "[aé,;|\t \"\r\n]{0,70}".prop_map(|text| format!("\"{}\"", text.replace('"', "\"\""))),
        "[,\r\n]{0,2}".prop_map(|text| format!("\"{text}\"")),
        Just(String::new()),
    ]
}

proptest! {
    #[test]
    fn agrees_with_the_csv_crate_at_every_chunk_size(
        records in vec((vec(field(), 3), select(&["\n", "\r\n", "\r", "\n\n"][..])), 0..8),
        delimiter in select(&[",", ";", "\t", "|"][..]),
        has_last_break: bool,
        sizes in vec(1..300_usize, 4),
    ) {
        let mut text = ["a", "b", "c"].join(delimiter) + "\n";
        text.extend(records.iter().map(|(fields, end)| fields.join(delimiter) + end));
        let text = if has_last_break { &text } else { text.trim_end_matches(['\r', '\n']) };

        let delimiter = delimiter.as_bytes()[0];
        let mut reference = ::csv::ReaderBuilder::new().delimiter(delimiter).from_reader(text.as_bytes());
        // The reference has no null, and keeps rows of bare separators.
        let expected: Vec<Vec<String>> = reference.records().zip(&records)
            .filter(|(_, (written, _))| !written.concat().is_empty())
            .map(|(record, (written, _))| {
                let value = |(value, written): (&str, &String)| if written.is_empty() { "∅" } else { value }.to_owned();
                record.unwrap().iter().zip(written).map(value).collect()
            })
            .collect();

        let options = options(|o| { o.delimiter = Some(delimiter); o.quotes = Some(true); o.skip_rows = Some(0); });
        let reader = pinned(open_with("a.csv", text, options).unwrap(), "a", "string");
        for size in sizes.into_iter().chain([1, 1 << 20]) {
            let batches = reader.clone().read_in_chunks(chunks_of(size)).unwrap();
            prop_assert_eq!(&rows(&batches), &expected, "size {}", size);
        }
    }
}

#[test]
fn small_chunks_cut_small_inputs() {
    let batches = open("a.csv", CLEAN).unwrap().read_in_chunks(chunks_of(1)).unwrap();
    assert_eq!(batches.len(), 2);
}
