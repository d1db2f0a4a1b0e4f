//! The schema depends neither on the order of the files nor on how the records are split among them.

use std::sync::Arc;

use arrow_array::{RecordBatch, new_null_array};
use arrow_schema::{DataType, Field, Schema};
use lakeql_read::{ColumnType, Source, common_type, type_name, widened_type, widens_without_loss};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use crate::{file, open_all, pinned, table};

const TYPES: &str = "void string boolean binary tinyint int bigint float double decimal(9,2) decimal(38,0) \
    decimal(30,20) date timestamp timestamp_ntz timestamp_ntz_ns array<void> array<int> array<decimal(38,0)> \
    array<double> map<string,int> map<string,double>";

fn parse(name: &str) -> DataType {
    name.parse::<ColumnType>().unwrap().data_type().clone()
}

#[test]
fn the_join_of_types_is_associative_and_commutative() {
    let types: Vec<_> = TYPES.split(' ').map(parse).collect();
    for (a, b) in types.iter().flat_map(|a| types.iter().map(move |b| (a, b))) {
        assert_eq!(common_type(a, b), common_type(b, a));
        for c in &types {
            assert_eq!(
                common_type(&common_type(a, b), c),
                common_type(a, &common_type(b, c)),
                "{a} {b} {c}"
            );
        }
    }
}

#[test]
fn widening_keeps_the_kind() {
    let widened = |a, b| widened_type(&parse(a), &parse(b)).map(|wider| type_name(&wider));
    assert_eq!(widened("array<int>", "array<double>").unwrap(), "array<double>");
    assert_eq!(widened("void", "string").unwrap(), "string");
    assert_eq!(widened("int", "string"), None);
    assert!(widens_without_loss(&parse("int"), &parse("double")));
    assert!(!widens_without_loss(&parse("bigint"), &parse("double")));
}

#[test]
fn a_type_for_items_waits_for_the_lists() {
    for texts in [["null", "[]", "[[1]]"], ["[[1]]", "null", "[]"]] {
        let sources = texts.map(|value| file("a.ndjson", format!("{{\"v\":{value}}}")));
        let found = table(Ok(pinned(open_all(sources.into()).unwrap(), "v", "double")));
        assert!(
            found.starts_with("v:array<array<double>> /") && found.contains("[[1.0]]"),
            "{found}"
        );
    }
}

#[derive(Clone, Debug)]
enum Part {
    Csv(&'static str, &'static str),
    Json(&'static str, &'static str),
    Typed(&'static str, &'static str),
}

impl Part {
    fn source(&self) -> Source {
        match *self {
            Self::Csv(name, value) => file("a.csv", format!("{name};k\n{value};1\n")),
            Self::Json(name, value) => file("a.ndjson", format!("{{\"{name}\":{value},\"k\":1}}")),
            Self::Typed(name, type_name) => {
                let schema = Arc::new(Schema::new(vec![Field::new(name, parse(type_name), true)]));
                let batch = RecordBatch::try_new(
                    schema.clone(),
                    vec![new_null_array(&parse(type_name), 1)],
                );
                Source::batches(schema, vec![batch.unwrap()])
            }
        }
    }
}

fn part() -> impl Strategy<Value = Part> {
    let name = || select(&["id", "ID", "Id"][..]);
    let fields = [
        "",
        "NA",
        "7",
        "1.5",
        "2,5",
        "1,234",
        "1.234,5",
        "987654321.12345678",
        "x",
        "31/12/2025",
        "03/04/2025",
    ];
    let values = ["null", "7", "0.125", "[]", "[1]", "[null]", "\"2025-03-20\""];
    let types: Vec<_> = TYPES.split(' ').filter(|name| !name.starts_with("map")).collect();
    prop_oneof![
        3 => (name(), select(fields.to_vec())).prop_map(|(name, value)| Part::Csv(name, value)),
        // Two JSON keys that differ in case are two columns, and a header could join either.
        1 => select(values.to_vec()).prop_map(|value| Part::Json("Id", value)),
        1 => (name(), select(types)).prop_map(|(name, type_name)| Part::Typed(name, type_name)),
    ]
}

/// The sorted columns after the whole input, once a pass has changed none.
fn schema(sources: Vec<Source>) -> Vec<String> {
    let survey = |reader: lakeql_read::Reader| reader.scan().survey(1, &|| false).unwrap();
    let fields = survey(survey(open_all(sources).unwrap())).fields();
    let mut columns: Vec<_> =
        fields.iter().map(|f| format!("{}:{}", f.name(), type_name(f.data_type()))).collect();
    columns.sort();
    columns
}

proptest! {
    #[test]
    fn files_join_in_any_order(
        (parts, shuffled) in prop::collection::vec(part(), 2..5)
            .prop_flat_map(|parts| (Just(parts.clone()), Just(parts).prop_shuffle()))
    ) {
        let [one, other] = [parts, shuffled].map(|parts| schema(parts.iter().map(Part::source).collect()));
        prop_assert_eq!(one, other);
    }

    #[test]
    fn records_may_be_split_among_files_in_any_way(
        records in subsequence(
            &[r#"{"v":1}"#, r#"{"v":1.5}"#, r#"{"V":[]}"#, r#"{"V":[{"a":1}]}"#, r#"{"v":null,"w":{}}"#, r#"{"w":{"a":"x"}}"#][..],
            1..6,
        ).prop_shuffle(),
        per_file in 1..3_usize,
    ) {
        let files = |size| records.chunks(size).map(|records| file("a.ndjson", records.join("\n"))).collect();
        prop_assert_eq!(schema(files(per_file)), schema(files(records.len())));
    }
}
