use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Float64Type, Int64Type};
use arrow_schema::DataType;
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{assert_refused, chunks_of, notes, open, open_with, options, pinned, rejects, table};

#[test]
fn every_framing_gives_the_same_records() {
    for text in [
        "{\"a\":1}\n{\"a\":2}\n",
        "\u{feff}\r\n{\"a\":1}\r\n\r\n{\"a\":2}",
        r#"{"a":1}{"a":2}"#,
        "{\n  \"a\" : 1\n}\n{\n  \"\\u0061\": 2\n}\n",
        r#" [ {"a":1} , {"a":2} ] "#,
        "[{\"a\":1}]\n[]\n[{\"a\":2}]",
        r#"{"people":[{"a":1},{"a":2}]}"#,
        r#"{"totalCount":2,"people":[{"a":1},{"a":2}],"next_page":null}"#,
        r#"{"status":"ok","data":[{"a":1},{"a":2}]}"#,
        r#"{"fields":[{"id":"a"}],"records":[{"a":1},{"a":2}]}"#,
    ] {
        assert_eq!(table(open("a.json", text)), "a:bigint / 1 / 2", "{text}");
    }
}

#[test]
fn data_beside_an_array_is_not_dropped() {
    let order = r#"{"country":"DE","items":[{"a":1}]}"#;
    assert_refused(open("a.json", order), &["country", "Records(\"items\")", "WholeObjects"]);
    assert_refused(open("a.json", r#"{"items":[{"a":1}],"id":7}"#), &["Records(\"items\")"]);
    let options = options(|o| o.records = Some("items".into()));
    assert_eq!(table(open_with("a.json", order, options)), "a:bigint / 1");
    assert_eq!(
        table(open("a.ndjson", order)),
        "country:string items:array<struct<a:bigint>> / DE|[{a: 1}]"
    );
    assert!(notes(open("a.json", r#"{"count":1,"data":[{"a":1}]}"#)).contains("nothing beside it"));
}

#[test]
fn the_array_may_lie_in_nested_objects() {
    let response = r#"{"took":1, "hits": {"total":[2], "hits": [{"a":1},{"a":2}], "x":0}, "y":{}}"#;
    let at = |key: &str| options(|o| o.records = Some(key.into()));
    assert_eq!(table(open_with("a.json", response, at("hits.hits"))), "a:bigint / 1 / 2");
    assert_eq!(table(open_with("a.json", r#"{"a.b":[{"c":1}]}"#, at("a.b"))), "c:bigint / 1");
    assert_refused(open_with("a.json", response, at("hits.none")), &["hits.none"]);
    let cut = &response[..response.len() - 1];
    assert_refused(open_with("a.json", cut, at("hits.hits")), &["after the array"]);
}

#[test]
fn geojson_properties_are_columns() {
    let collection = r#"{"type":"FeatureCollection","features":[
        {"type":"Feature","id":7,"geometry":{"type": "Point", "coordinates": [1.50, 2]},"properties":{"name":"a"}},
        {"type":"Feature","id":8,"properties":null,"geometry":null}]}"#;
    assert_eq!(
        table(open("a.geojson", collection)),
        r#"id:bigint geometry:string name:string / 7|{"type":"Point","coordinates":[1.50,2]}|a / 8|∅|∅"#
    );
    let clash =
        r#"{"features":[{"type":"Feature","id":1,"geometry":null,"properties":{"id":"x"}}]}"#;
    assert_eq!(
        table(open("a.json", clash)),
        "id:bigint geometry:void properties.id:string / 1|∅|x"
    );
    let tickets = r#"{"features":[{"type":"Bug"},{"type":"Feature"}]}"#;
    assert_eq!(table(open("a.json", tickets)), "type:string / Bug / Feature");
}

#[test]
fn a_log_line_opens_no_array() {
    let reader = open("a.ndjson", "[INFO] started\n{\"a\":1}\n").unwrap();
    assert_eq!(rejects(reader, 64), (1, vec![(1, "[INFO] started".into())]));
}

#[test]
fn malformed_json_is_refused() {
    for (text, words) in [
        ("{\"a\":1}\n{\"a\":01}", &["line 2", "leading zeros"][..]),
        (r#"{"a":1,"a":2}"#, &["same key twice"]),
        (r#"{"a":"\ud80"}"#, &["Unicode escape"]),
        (r#"{"a":1,}"#, &["quoted key"]),
        (r#"{"a":"x"#, &["cut short"]),
        (r#"[{"a":1},"#, &["cut short"]),
        (r#"[{"a":1}] x"#, &["after the array"]),
        ("[1]", &["an object"]),
    ] {
        assert_refused(open("a.json", text), words);
    }
}

#[test]
fn a_faulty_line_costs_only_itself() {
    for bad in [r#"{"a":"#, r#"{"a":[{"b":1},"#, r#"{"a":"x"#, "oops", "}", "7", r#"{"a":1,"a":2}"#]
    {
        let text = format!("{{\"a\":1}}\n{bad}\n{{\"a\":3}}\n{{\"a\":4}}\n");
        for size in 1..text.len() {
            let found = rejects(open("a.ndjson", &text).unwrap(), size);
            assert_eq!(found, (3, vec![(2, bad.to_owned())]), "size {size}");
        }
    }
}

/// Whether a row of `array` stands for `value`.
fn holds(array: &dyn Array, row: usize, value: &Value) -> bool {
    let is_null = array.is_null(row) || array.data_type().is_null();
    if is_null || value.is_null() {
        return is_null && value.is_null();
    }
    match (array.data_type(), value) {
        (DataType::Boolean, _) => *value == array.as_boolean().value(row),
        (DataType::Int64, _) => *value == array.as_primitive::<Int64Type>().value(row),
        (DataType::Float64, _) => *value == array.as_primitive::<Float64Type>().value(row),
        (DataType::Decimal128(_, scale), Value::Number(number)) => {
            let stored = array.as_primitive::<Decimal128Type>().value_as_string(row);
            let stored = if *scale > 0 {
                stored.trim_end_matches('0').trim_end_matches('.')
            } else {
                &stored
            };
            match number.as_i64() {
                Some(integer) => stored.parse() == Ok(integer),
                None => stored.parse().ok() == number.as_f64(),
            }
        }
        (DataType::Utf8, Value::String(text)) => array.as_string::<i32>().value(row) == text,
        (DataType::Utf8, _) => {
            serde_json::from_str(array.as_string::<i32>().value(row)).ok().as_ref() == Some(value)
        }
        (DataType::List(_), Value::Array(values)) => {
            let items = array.as_list::<i32>().value(row);
            items.len() == values.len()
                && values.iter().enumerate().all(|(row, value)| holds(&items, row, value))
        }
        (DataType::Struct(fields), Value::Object(members)) => {
            let mut columns = fields.iter().zip(array.as_struct().columns());
            members.keys().all(|key| fields.find(key).is_some())
                && columns.all(|(field, column)| holds(column, row, &value[field.name()]))
        }
        _ => false,
    }
}

fn object(value: impl Strategy<Value = Value>) -> impl Strategy<Value = Value> {
    let key = prop_oneof![4 => "[ab]", 1 => "a_key_of_many_bytes[é\"]?"];
    btree_map(key, value, 0..4).prop_map(Value::from_iter)
}

fn record() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        (-99..99).prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        "[a😀é\"\\\\/\n\u{1}{}\\[\\], ]{0,70}".prop_map(Value::from),
    ];
    object(scalar.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![vec(inner.clone(), 0..3).prop_map(Value::from), object(inner)]
    }))
}

/// Without a key of its own, a record with a list of objects may be a page.
fn with_ids(mut records: Vec<Value>) -> Vec<Value> {
    records.iter_mut().for_each(|record| record["id"] = 1.into());
    records
}

fn framed(records: &[Value], framing: u8) -> String {
    match framing {
        0 => records.iter().map(|record| format!("{record}\n")).collect(),
        1 => records.iter().map(|record| format!("{record:#}")).collect(),
        2 => json!(records).to_string().replace('😀', "\\ud83d\\ude00"),
        _ => format!("{:#}", json!({ "data": records, "total": 1 })),
    }
}

proptest! {
    #[test]
    fn agrees_with_serde_json_at_every_chunk_size(
        records in vec(record(), 2..6).prop_map(with_ids),
        framing in 0..4_u8,
        sizes in vec(1..300_usize, 3),
    ) {
        let reader = open("a.json", framed(&records, framing)).unwrap();
        for size in sizes.into_iter().chain([1, 1 << 20]) {
            let mut expected = records.iter();
            for batch in reader.clone().read_in_chunks(chunks_of(size)).unwrap() {
                let found = arrow_array::StructArray::from(batch);
                for row in 0..found.len() {
                    prop_assert!(holds(&found, row, expected.next().unwrap()), "size {size}: {found:?}");
                }
            }
            prop_assert_eq!(expected.next(), None);
        }
    }
}

#[test]
fn a_faulty_element_of_a_one_line_array_costs_only_itself() {
    let reader = open("a.json", r#"[{"a":"x"}, {"a":"\q,}"} ,{"a":tru},{"a":"z"}]"#).unwrap();
    for size in [1, 16, 100] {
        let faulty = vec![(1, r#"{"a":"\q,}"}"#.into()), (1, r#"{"a":tru}"#.into())];
        assert_eq!(rejects(reader.clone(), size), (2, faulty));
    }
}

#[test]
fn a_column_without_values_has_no_type() {
    let text = r#"{"a":null,"b":{"c":null},"d":[null]}"#;
    assert_eq!(
        table(open("a.ndjson", text)),
        "a:void b:struct<c:void> d:array<void> / ∅|{c: ∅}|[∅]"
    );
    assert_eq!(
        table(Ok(pinned(open("a.ndjson", r#"{"a":5}"#).unwrap(), "a", "void"))),
        "a:bigint / 5"
    );
}

#[test]
fn objects_can_be_maps() {
    let read = |text: &str, to| Ok(pinned(open("a.ndjson", text).unwrap(), "m", to));
    let text = "{\"m\":{\"a\":1,\"b\\n\":null}}\n{}\n{\"m\":{}}\n{\"m\":{\"c\":2}}";
    assert_eq!(
        table(read(text, "map<string, int>")),
        "m:map<string,int> / {a: 1, b\n: ∅} / ∅ / {} / {c: 2}"
    );
    let nested = r#"{"m":{"a":[1],"b":[]}}"#;
    assert_eq!(
        table(read(nested, "map<string,array<int>>")),
        "m:map<string,array<int>> / {a: [1], b: []}"
    );
    assert_eq!(table(read(nested, "map<string,json>")), "m:map<string,string> / {a: [1], b: []}");
    for faulty in [r#"{"m":{"a":"x"}}"#, r#"{"m":[1]}"#, r#"{"m":{"a":1,"a":2}}"#] {
        let reader = read(&format!("{text}\n{faulty}\n{text}"), "map<string,int>").unwrap();
        assert_eq!(rejects(reader, 1000), (8, vec![(5, faulty.into())]));
    }
}
