//! Loads whose input is a table, or holds one.

use crate::lake::Lake;

const OVERWRITE: &str = "--strategy overwrite_partitions";

#[test]
fn a_table_loads_into_itself_or_its_like_unchanged() {
    for (flags, columns) in [
        ("--partitioning placed", "id,year_source,placed"),
        ("--partition-column year=year(placed)", "id,year_source,placed"),
    ] {
        let lake = Lake::with("id,year,placed\n1,1999,2025-03-02", flags);
        for _ in 0..2 {
            lake.write("@table", OVERWRITE);
        }
        lake.file("more.csv", "id,year,placed\n2,1998,2024-04-02");
        lake.run(&format!("write more.csv --to other --strategy append {flags}"));
        lake.write("@other/all.parquet", "");
        assert!(lake.paths().iter().all(|path| lake.names(path) == columns));
        assert_eq!(lake.rows("id,year_source"), ["1,1999", "2,1998"]);
    }
}

#[test]
fn a_key_that_is_data_survives_a_computed_one() {
    for (input, key) in
        [("year,placed\n1999,2025-03-02", "year"), ("placed\n2025-03-02", "year=1999")]
    {
        let lake = Lake::new();
        lake.file("in.csv", input);
        lake.run(&format!("write in.csv --to other --strategy append --partition-column {key}"));
        lake.write("@other", "--partitioning placed");
        assert_eq!(lake.rows("year_source"), ["1999"]);
    }
}

#[test]
fn one_partition_of_a_table_keeps_its_key() {
    let lake = Lake::with("id,k\n1,a\n2,", "--partition-column k --null-partitions");
    lake.write("@table/all.parquet/k=a", &format!("{OVERWRITE} --null-partitions"));
    assert_eq!(lake.rows("id"), ["1", "2"]);
}

#[test]
fn keys_that_differ_as_text_stay_apart() {
    let lake = Lake::new();
    for (directory, id) in [("v=1.10", 1), ("V=1.1", 2)] {
        lake.file(&format!("in/{directory}/a.csv"), format!("id\n{id}"));
    }
    lake.write("@in", "--partitioning false");
    assert_eq!(lake.rows("id,v"), ["1,1.10", "2,1.1"]);
}

#[test]
fn a_table_within_its_input_is_not_read_back() {
    for location in ["@.", "@**/*"] {
        let lake = Lake::new();
        lake.file("in.csv", "id,k\n1,a");
        for _ in 0..3 {
            lake.write(location, &format!("{OVERWRITE} --partition-column k"));
        }
        assert_eq!(lake.rows("id"), ["1"]);
    }
}

#[test]
fn a_table_beside_other_data_must_be_named() {
    let lake = Lake::with("id\n1", "--strategy full_load");
    lake.file("table/README.md", "Orders");
    lake.write("@table", "--strategy full_load");
    lake.file("table/new.csv", "id\n2");
    lake.refuse("@table", "--strategy full_load", 1, &["other data too"]);
    lake.write("@*/latest.parquet", "--strategy full_load");
    assert_eq!(lake.rows_under("latest.parquet", "id"), ["1"]);
}

#[test]
fn a_key_comes_back_as_the_column_that_it_stands_for() {
    for (input, flags, stored) in [
        ("_id,n\na,1", "--partition-column _id", "n"),
        ("region,n\neu,1", "--partitioning r=region", "n"),
        ("sold,year\n2025-01-02,1999", "--partitioning sold:year/model_year=year", "sold"),
        ("ts\n2025-01-02", "--column-names snake --partition-column orderDay=ts", "ts"),
        (r#"{"device":{"os":"a"},"n":1}"#, "--partition-column device.os", "device,n"),
    ] {
        let lake = Lake::with(input, flags);
        let layout = lake.layout();
        lake.write("@table/all.parquet", OVERWRITE);
        assert_eq!((lake.layout(), lake.names(&lake.paths()[0])), (layout, stored.into()));
    }
}

#[test]
fn a_snapshot_and_its_history_are_never_loaded_together() {
    let lake = Lake::new();
    lake.file("in.csv", "id\n1");
    lake.run("write in.csv --to lake/orders --strategy full_load_append");
    for input in ["@lake", "@lake/*", "@lake/orders/all.parquet ./lake/orders/latest.parquet"] {
        lake.refuse(input, "", 1, &["lake/orders", "share rows"]);
    }
}

#[test]
fn a_tables_state_is_no_input_when_a_shell_names_it() {
    let lake = Lake::new();
    lake.file("in.csv", "id\n1");
    lake.run("write in.csv --to orders --strategy full_load");
    lake.write("@orders/_lakeql orders/latest.parquet", "--partitioning false");
    assert_eq!((lake.names(&lake.paths()[0]), lake.rows("id")), ("id".into(), vec!["1".into()]));
}

#[test]
fn a_key_fills_the_json_records_that_lack_it() {
    let lake = Lake::new();
    let records = r#"{"id":1,"region":"us","n":1} {"id":2} {"id":3,"region":null,"n":3}"#;
    lake.file("in/region=eu/n=x/a.json", records);
    lake.write("@in", "--partitioning false");
    assert_eq!(lake.rows("id,region,n"), ["1,us,1", "2,eu,x", "3,-,3"]);
}

#[test]
fn a_file_under_a_name_like_bookkeeping_still_loads() {
    let lake = Lake::new();
    lake.file("_temporary/a.csv", "id\n1");
    lake.file("b.csv", "id\n2");
    lake.file("_temporary/0/copy.csv", "id\n2");
    let input = "@_temporary/a.csv b.csv _temporary/0/copy.csv _temporary/";
    assert_eq!(lake.write(input, "")["records_written"], 2);
}

#[test]
fn a_remembered_replacement_is_not_applied_twice() {
    let lake = Lake::with("cost,n\n11,1", "--add-column cost=cost*2 --partition-column cost");
    lake.refuse("@table/all.parquet", OVERWRITE, 1, &["cost*2", "again"]);
    lake.write("@table/all.parquet", "--strategy full_load");
    assert_eq!(lake.rows_under("latest", "cost"), ["22"]);
}

#[test]
fn a_key_and_a_header_in_another_case_are_one_column() {
    let lake = Lake::new();
    lake.file("in/orderday=2/a.csv", "id,orderDay\n1,1");
    lake.file("in/orderday=2/b.csv", "id\n2");
    lake.write("@in", "--partitioning false --column-names snake");
    assert_eq!(lake.rows("id,order_day"), ["1,1", "2,2"]);
}

#[test]
fn other_inputs_beside_the_tables_own_files_replace_their_partitions() {
    let lake = Lake::with("k,v\n1,a\n2,b", "--partition-column k");
    lake.file("new.csv", "k,v\n2,c");
    lake.write("@table/all.parquet/k=1 new.csv", "--strategy overwrite_partitions");
    assert_eq!(lake.rows("v"), ["a", "c"]);
}
