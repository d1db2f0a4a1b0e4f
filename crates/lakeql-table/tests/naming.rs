//! The rules of naming, as properties of any list of headers.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow_schema::{DataType, Field};
use lakeql_table::{Column, ColumnNames};
use proptest::collection::btree_set;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

/// Few letters, so that spellings of one name often meet.
fn headers() -> impl Strategy<Value = Vec<String>> {
    let name = "(a|A|b|Id|ß|É|_| |-|\\$|2){1,4}";
    btree_set(name, 1..7).prop_map(Vec::from_iter).prop_shuffle()
}

fn modes() -> impl Strategy<Value = ColumnNames> {
    select(vec![ColumnNames::Lower, ColumnNames::Snake, ColumnNames::Preserve])
}

fn named(mode: ColumnNames, headers: &[String], known: &[Column]) -> Vec<Column> {
    let field = |name| Arc::new(Field::new(name, DataType::Int64, true));
    mode.name_columns(&Vec::from_iter(headers.iter().map(field)), known, &[])
}

fn names(columns: &[Column]) -> Vec<String> {
    columns.iter().map(|column| column.name.clone()).collect()
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_two_columns_share_a_name(mode in modes(), first in headers(), second in headers()) {
        let columns = named(mode, &second, &named(mode, &first, &[]));
        let distinct = BTreeSet::from_iter(names(&columns));
        prop_assert_eq!(distinct.len(), second.len());
    }

    #[test]
    fn a_later_input_fills_the_same_columns_in_any_order(mode in modes(), mut headers in headers()) {
        let known = named(mode, &headers, &[]);
        headers.reverse();
        let mut again = named(mode, &headers, &known);
        again.reverse();
        prop_assert_eq!(again, known);
    }

    #[test]
    fn one_column_of_an_earlier_input_finds_its_own(mode in modes(), headers in headers()) {
        let known = named(mode, &headers, &[]);
        for (place, header) in headers.iter().enumerate() {
            prop_assert_eq!(mode.find(&known, header), Some(place));
        }
    }

    #[test]
    fn the_tables_own_files_fill_the_same_columns(mode in modes(), headers in headers()) {
        let known = named(mode, &headers, &[]);
        let is_ambiguous = BTreeSet::from_iter(names(&known)) == BTreeSet::from_iter(headers);
        if !is_ambiguous {
            prop_assert_eq!(names(&named(mode, &names(&known), &known)), names(&known));
        }
    }

    #[test]
    fn a_typed_name_means_the_column_that_a_header_would_fill(
        mode in modes(), first in headers(), typed in headers(),
    ) {
        let known = named(mode, &first, &[]);
        let filled = &named(mode, &typed[..1], &known)[0].name;
        let found = mode.resolve(&known, &typed[0]).map(|places| &known[places[0]].name);
        prop_assert_eq!(found, known.iter().map(|column| &column.name).find(|own| *own == filled));
    }
}
