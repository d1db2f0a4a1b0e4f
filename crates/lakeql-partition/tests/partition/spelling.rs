//! The expected names are those that DuckDB 2.0, PyArrow 27 and Polars 2.2 write.

use lakeql_partition::{Dialect, Layout, normal_form};
use proptest::prelude::*;
use serde_json::json;

use crate::{generate, mode, path};

const DIALECTS: [Dialect; 4] = [Dialect::Hive, Dialect::DuckDb, Dialect::PyArrow, Dialect::Polars];

#[test]
fn each_dialect_spells_as_its_tool_does() {
    let record = json!({ "s": " !#%+-./:=?[^_~\té", "f": 1e7 });
    let expected = [
        "s= !%23%25+-.%2F%3A%3D%3F%5B%5E_~%09é/f=1.0E7",
        "s=%20%21%23%25%2B-.%2F%3A%3D%3F%5B%5E_~%09%C3%A9/f=10000000.0",
        "s=%20%21%23%25%2B-.%2F%3A%3D%3F%5B%5E_~%09%C3%A9/f=10000000",
        "s=%20!#%25+-.%2F%3A%3D?[^_~%09%C3%A9/f=10000000.0",
    ];
    for (dialect, expected) in DIALECTS.into_iter().zip(expected) {
        assert_eq!(path(&mode("s/f").with_spelling(dialect.into()), record.clone()), expected);
    }
}

#[test]
fn existing_directories_are_continued() {
    let layout = Layout::of_files(&["Home%20City=New%20York/month=3/n=07/a.parquet"]).unwrap();
    assert_eq!(layout.keys(), ["home_city", "month", "n"]);
    assert_eq!(
        path(&layout, json!({ "Home City": "São Paulo", "month": 4, "n": 8 })),
        "Home%20City=S%C3%A3o%20Paulo/month=4/n=08"
    );
    assert_eq!(serde_json::from_value::<Layout>(json!(layout)).unwrap(), layout);

    let by_date = mode("d:year/d:month").spelled_like(&["Year=2025/Month=3/a.parquet"]);
    assert_eq!(path(&by_date, json!({ "d": "2025-04-01" })), "Year=2025/Month=4");
    assert_eq!(Layout::of_files(&["k=a b/n=1/000000_0"]), Ok(mode("k/n")));
    assert!(json!(mode("k/n")).get("spelling").is_none());
}

#[test]
fn the_spelling_is_found_from_values_and_then_from_file_names() {
    for (file, spelling) in [
        ("k=a/data_0.parquet", "duckdb"),
        ("k=a/part-0.parquet", "pyarrow.6"),
        ("k=a/00000000.parquet", "polars.6"),
        ("k=a b/data_0.parquet", "hive"),
        ("k=a%20(b)/x", "polars.6"),
        ("t=2025-03-01 04%3A05%3A06.12/x", "hive"),
        ("t=2025-03-01%2004%3A05%3A06%2B00/x", "duckdb"),
        ("t=2025-03-01%2004%3A05%3A06.000000Z/x", "pyarrow.6"),
        ("t=2025-03-01%2004%3A05%3A06.000000000/part-0.parquet", "pyarrow.9"),
        ("t=2025-03-01%2004%3A05%3A06.000000+00%3A00/x", "polars.6"),
    ] {
        assert_eq!(Layout::of_files(&[file]).unwrap().spelling().to_string(), spelling, "{file}");
    }
}

#[test]
fn files_that_share_no_layout_are_refused() {
    for other in ["j=1/b.parquet", "b.parquet", "2025/b.parquet", "k=1/j=1/b.parquet"] {
        let error = Layout::of_files(&["k=1/a.parquet", other]).unwrap_err();
        assert!(error.to_string().contains(other), "{error}");
    }
}

proptest! {
    #[test]
    fn all_spellings_have_one_normal_form(text in generate::text()) {
        let record = json!({ "k": text });
        let hive = path(&mode("k=k"), record.clone());
        for dialect in DIALECTS {
            let spelled = mode("k=k").with_spelling(format!("{dialect}/K").parse().unwrap());
            let directory = path(&spelled, record.clone());
            prop_assert_eq!(&normal_form(&directory), &hive);
            let found = Layout::of_files(&[format!("{directory}/a.parquet")]).unwrap();
            prop_assert_eq!(path(&found, json!({ "K": text })), directory);
        }
    }
}
