//! Tables that another tool has started.

use std::sync::Arc;

use lakeql_pipeline::arrow_array::{ArrayRef, Int64Array};

use crate::lake::Lake;

fn number(value: i64) -> ArrayRef {
    Arc::new(Int64Array::from(vec![value]))
}

#[test]
fn adopted_files_may_hold_a_column_that_a_key_hides() {
    let lake = Lake::new();
    lake.foreign("year=2025/a.parquet", vec![("id", number(0)), ("year", number(1998))]);
    for id in 1..=3 {
        lake.write(&format!("id,placed,year\n{id},2025-03-20,1999"), "--partitioning placed:year");
    }
    lake.run("compact table");
    lake.write("id,placed,year\n4,2025-03-20,1999", "");
    assert_eq!(
        lake.rows("id,year,year_source"),
        ["0,-,1998", "1,-,1999", "2,-,1999", "3,-,1999", "4,-,1999"]
    );
}

#[test]
fn a_hidden_column_gets_one_name_however_often_it_is_compacted() {
    let lake = Lake::new();
    for (year, file) in [(2023, "a"), (2023, "b"), (2024, "a")] {
        lake.foreign(&format!("year={year}/{file}.parquet"), vec![("year", number(year))]);
    }
    lake.write("placed\n2025-03-20", "--partitioning placed:year");
    lake.run("compact table --where year=2023");
    lake.run("compact table");
    assert_eq!(lake.rows("year_source"), ["-", "2023", "2023", "2024"]);
}

#[test]
fn compaction_joins_names_that_differ_in_case() {
    let lake = Lake::new();
    lake.foreign("0.parquet", vec![("ID", number(1))]);
    lake.foreign("1.parquet", vec![("id", number(2))]);
    lake.write("id\n3", "--partitioning false");
    lake.run("compact table");
    let name = lake.names(&lake.paths()[0]);
    assert_eq!(name.to_lowercase(), "id");
    assert_eq!(lake.rows(&name), ["1", "2", "3"]);
}

fn with_directories(directories: &[&str]) -> Lake {
    let lake = Lake::new();
    for directory in directories {
        lake.foreign(&format!("{directory}/a.parquet"), vec![("id", number(1))]);
    }
    lake
}

#[test]
fn a_key_is_replaced_in_its_own_spelling() {
    for (directory, input, key) in [
        ("k=03", "id,k\n2,03", "k"),
        ("k=03", r#"{"id":2,"k":3}"#, "k=lpad(k,2,'0')"),
        ("k=7.0", r#"{"id":2,"k":7.0}"#, "k"),
        ("k=7", r#"{"id":2,"k":7.0}"#, "k"),
        ("k=1", r#"{"id":2,"k":"1"}"#, "k --type k=string"),
    ] {
        let lake = with_directories(&[directory]);
        lake.write(input, &format!("--strategy overwrite_partitions --partition-column {key}"));
        assert_eq!(lake.layout(), [format!("{directory}/*.parquet")]);
        assert_eq!(lake.rows("id"), ["2"]);
    }
}

#[test]
fn a_version_is_not_taken_for_a_number() {
    let lake = with_directories(&["k=1.1"]);
    lake.write("id,k\n2,1.10", "--strategy overwrite_partitions --partition-column k");
    assert_eq!(lake.layout(), ["k=1.1/a.parquet", "k=1.10/*.parquet"]);
}

#[test]
fn a_key_that_would_be_spelled_anew_is_refused() {
    for (directories, input, key, says) in [
        (&["k=03"][..], r#"{"id":2,"k":3}"#, "k", "k=3, and the table's directories k=03"),
        (&["k=03"], "id,k\n2,4", "k", "k=4, and the table's directories k=03"),
        (
            &["k=03"],
            "id,day\n2,2025-03-01",
            "k=month(day)",
            "k=3, and the table's directories k=03",
        ),
        (&["k=7.0"], "id,k\n2,7", "k", "k=7, and the table's directories k=7.0"),
        (&["k=7", "k=1.5"], r#"{"id":2,"k":7.0}"#, "k", "k=7.0, and the table's directories k=7"),
        (&["k=1"], r#"{"id":2,"k":"1"}"#, "k", "--type k=string"),
    ] {
        let flags = format!("--strategy overwrite_partitions --partition-column {key}");
        with_directories(directories).refuse(input, &flags, 1, &[says]);
    }
}

#[test]
fn times_replace_their_partitions_in_the_spelling_that_is_there() {
    for (directory, value) in [
        ("k=2025-01-01%2003%3A04%3A00.000000", "2025-01-01T03:04:00"),
        ("k=2025-01-01%2003%3A04%3A00%2B00", "2025-01-01T04:04:00+01:00"),
    ] {
        let lake = with_directories(&[directory]);
        lake.write(&format!("id,k\n2,{value}"), "--strategy overwrite_partitions");
        assert_eq!(lake.layout(), [format!("{directory}/*.parquet")]);
    }
    let lake = with_directories(&["k=2025-01-01T03%3A04%3A00"]);
    lake.refuse("id,k\n2,2025-01-01 03:04:00", "", 1, &["spells"]);
}

#[test]
fn a_file_that_trino_has_inserted_is_replaced_with_its_partition() {
    let lake = Lake::with("k,id\na,1", "--partition-column k");
    let own = lake.path("table").join(&lake.paths()[0]);
    std::fs::copy(&own, own.with_file_name("20250320_101500_00007_abcde")).unwrap();
    lake.write("k,id\na,2", "--strategy overwrite_partitions");
    assert_eq!(lake.rows("id"), ["2"]);
}

#[test]
fn a_ticket_for_a_hive_table_does_not_commit_into_a_bare_one() {
    let lake = Lake::new();
    lake.file("ticket", lake.write("id\n1", "--stage-only").to_string());
    lake.write("id\n2", "--table-format bare");
    assert!(!lake.command("commit table ticket").output().unwrap().status.success());
    assert_eq!(lake.rows_under("", "id"), ["2"]);
}
