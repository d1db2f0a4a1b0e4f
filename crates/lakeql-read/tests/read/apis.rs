//! What APIs and loggers write.

use lakeql_read::Format;

use crate::{assert_refused, file, notes, open, open_all, open_with, options, rejects, table};

const IDS: &str = "id:bigint / 1 / 2 / 3";

fn records_at(key: &str, name: &str, text: &str) -> String {
    table(open_with(name, text, options(|o| o.records = Some(key.into()))))
}

#[test]
fn an_empty_page_is_empty_input() {
    for text in [
        r#"{"orders":[]}"#,
        r#"{"orders":[],"total_orders":0,"nextPageToken":null}"#,
        r#"{"data":null,"errors":[]}"#,
        r#"{"object":"list","url":"/v1/x","has_more":false,"data":[]}"#,
        r#"{"data":{"orders":[]}}"#,
        r#"{"kind":"list","resultSizeEstimate":0}"#,
        r#"{"columns":["a"],"index":[],"data":[]}"#,
        r#"{"type":"FeatureCollection","name":"x","features":[]}"#,
        "{}",
        "null",
        "[]",
    ] {
        assert!(open("a.json", text).unwrap().read_all().unwrap().is_empty(), "{text}");
    }
    for text in [r#"{"id":1,"tags":[]}"#, r#"{"data":null,"errors":[{"message":"x"}]}"#] {
        assert_eq!(open("a.json", text).unwrap().read_all().unwrap().len(), 1, "{text}");
    }
}

#[test]
fn pages_give_the_same_records_however_they_are_saved() {
    let pages = [
        r#"{"data":[{"id":1},{"id":2}],"next":"b"}"#,
        r#"{"next":"c","data":[]}"#,
        r#"{"data":[{"id":3}],"next":null}"#,
    ];
    assert_eq!(table(open_all(pages.map(|page| file("a.json", page)).into())), IDS);
    for text in [pages.join("\nnull\n"), pages.concat(), format!("[{}]", pages.join(",\n"))] {
        for name in ["a.json", "a.ndjson"] {
            assert_eq!(table(open(name, &text)), IDS, "{name} {text}");
            assert_eq!(records_at("data", name, &text), IDS, "{name} {text}");
        }
    }
    let whole = file("a.json", pages.join("\n")).with_format(Format::Ndjson);
    assert!(table(open_all(vec![whole])).starts_with("data:array<"));
}

#[test]
fn a_named_array_is_taken_from_every_page() {
    let text = r#"{"day":1,"a":{"b":[{"id":1}],"c":2}} {"total":0} {"a":{"b":null}}
                  {"a":{"b":[{"id":2},null,{"id":3}]},"day":2}"#;
    assert_eq!(records_at("a.b", "a.json", text), IDS);
    assert!(records_at("a", "a.json", "{\"a\":[]}\n{\"b\":[{}]}").contains("line 2 has no array"));
    assert!(records_at("a", "a.json", "{\"a\":[]}\n{\"error\":\"denied\"}").contains("no array"));
    let reader =
        open("a.json", "{\"data\":[{\"a\":1}],\n\"next\":1}\n{\"data\":[\n{\"a\":}]}").unwrap();
    assert_eq!(rejects(reader, 1000), (1, vec![(4, "{\"a\":}".into())]));
}

#[test]
fn what_may_be_a_record_is_not_unwrapped() {
    let record = r#"{"id":1,"data":[{"x":1}]}"#;
    assert_refused(open("a.json", record), &["\"id\" beside", "WholeObjects"]);
    assert!(table(open("a.json", record.repeat(2))).starts_with("id:bigint data:array<"));
    assert_refused(open("a.json", r#"{"order_status":1,"items":[{"x":1}]}"#), &["order_status"]);
    assert_refused(
        open("a.json", format!(r#"{{"data":[],"next":1}}{record}"#)),
        &["\"id\" beside"],
    );
    assert_refused(open("a.ndjson", r#"{"data":[{"x":1}],"total":1}"#), &["Records(\"data\")"]);

    let cart = "{\"items\":[{\"x\":1}],\"total\":5}\n";
    assert!(notes(open("a.ndjson", cart)).contains("may be a page"));
    assert_refused(open("a.json", cart.repeat(2)), &["Records(\"items\")"]);
    assert_refused(open("a.json", format!("{{\"items\":[]}}{cart}")), &["Records"]);
    assert!(table(open("a.json", format!("{cart}{{\"total\":7}}"))).starts_with("items:array<"));
}

#[test]
fn rows_may_be_arrays_beside_their_names() {
    for text in [
        r#"{"columns":["id","city"],"index":[0,1],"data":[[1,"Köln"],[2,null]]}"#,
        r#"{"rows":[[1,"Köln"],[2,null]],"fields":[{"name":"id"},{"name":"city"}]}"#,
        r#"{"meta":[{"name":"id"},{"name":"city"}],"data":[[1,"Köln"],[2,null]],"rows":2}"#,
        r#"{"columns":["id","city"],"values":[[1,"Köln"]]}{"columns":["city","id"],"values":[[null,2]]}"#,
    ] {
        assert_eq!(table(open("a.json", text)), "id:bigint city:string / 1|Köln / 2|∅", "{text}");
    }
    assert_refused(open("a.json", r#"{"columns":["a","b"],"data":[[1]]}"#), &["1 values for 2"]);
    assert_refused(open("a.json", r#"{"columns":["a"],"index":["x"],"data":[[1]]}"#), &["index"]);
    let named = options(|o| o.columns = Some(vec!["id".into()]));
    assert_eq!(table(open_with("a.json", "[[1],[2],[3]]", named)), IDS);
}

#[test]
fn harmless_faults_are_mended() {
    assert_eq!(
        table(open("a.ndjson", "null\n{\"id\":1}\nnull\r\n{\"id\":2,\"id\":2}\n{\"id\":3}\nnull")),
        IDS
    );
    assert_eq!(
        table(open("a.ndjson", r#"{"a":{"b":[1]},"a":{"b":[1]}}"#)),
        "a:struct<b:array<bigint>> / {b: [1]}"
    );
    assert_refused(open("a.ndjson", r#"{"a":1,"a":"1"}"#), &["same key twice"]);

    let halves = r#"{"t":"\ud83d \ude00\ud83d\u0041\ud83d\ude00"}"#;
    assert_eq!(table(open("a.ndjson", halves)), "t:string / \u{fffd} \u{fffd}\u{fffd}A😀");
    assert!(notes(open("a.ndjson", halves)).contains("U+FFFD"));
}

#[test]
fn one_bad_record_on_a_line_of_many_is_the_only_reject() {
    for bad in [r#"{"id":2,}"#, r#"{"id":2"#, r#"{"id":"ab"#, r#"{"a":[{"x":1}{"x":2}{"x":3}]}"#] {
        let reader = open("a.json", format!(r#"{{"id":1}}{bad}{{"id":3}}{{"id":4}}"#)).unwrap();
        assert_eq!(rejects(reader, 1000), (3, vec![(1, bad.into())]));
    }
}
