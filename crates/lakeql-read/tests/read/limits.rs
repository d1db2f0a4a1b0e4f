use std::io::{self, Read};

use lakeql_read::{MAX_COLUMNS, MAX_DEPTH, Source};

use crate::{assert_refused, columns, open, open_all, pinned};

#[test]
fn nesting() {
    let nested = |depth| "{\"a\":".repeat(depth) + "1" + &"}".repeat(depth);
    assert_eq!(open("a.ndjson", nested(MAX_DEPTH)).unwrap().read_all().unwrap().len(), 1);
    assert_refused(open("a.ndjson", nested(MAX_DEPTH + 1)), &["nested more than 64"]);
    assert_refused(open("a.json", nested(100_000)), &["nested more than 64"]);
}

#[test]
fn an_endless_record() {
    let endless = io::Cursor::new("a,b\n1,2\n3,\"").chain(io::repeat(b'x'));
    assert_refused(open_all(vec![Source::stream("a.csv", endless)]), &["line 3", "64 MiB"]);
}

#[test]
fn columns_of_csv() {
    let wide = |count| format!("{}\n{}\n", vec!["a"; count].join(","), vec!["1"; count].join(","));
    let batches = open("a.csv", wide(MAX_COLUMNS)).unwrap().read_all().unwrap();
    assert!(columns(&batches).ends_with(" a_10000:bigint"));
    assert_refused(open("a.csv", wide(MAX_COLUMNS + 1)), &["10000 columns"]);
}

#[test]
fn endless_keys_can_stay_json() {
    let text: String =
        (0..=MAX_COLUMNS).map(|key| format!("{{\"id\":1,\"m\":{{\"k{key}\":1}}}}\n")).collect();
    assert_refused(open("a.ndjson", &text), &["\"m\"", "json"]);
    let batches = pinned(open("a.ndjson", &text).unwrap(), "m", "json").read_all().unwrap();
    assert_eq!(columns(&batches), "id:bigint m:string");
    let map = pinned(open("a.ndjson", &text).unwrap(), "m", "map<string,int>").read_all().unwrap();
    assert_eq!(columns(&map), "id:bigint m:map<string,int>");
}
