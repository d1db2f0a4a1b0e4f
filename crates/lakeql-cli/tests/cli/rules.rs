//! What a table remembers, and the guards that keep a wrong load out of it.

use serde_json::json;

use crate::lake::Lake;

const FLAT: &str = "--partitioning false";

#[test]
fn a_column_of_nulls_takes_the_type_of_its_first_values_in_every_file() {
    let lake = Lake::with(r#"{"id":1,"n":null,"s":null,"o":{"at":null},"l":[]}"#, FLAT);
    lake.write(r#"{"id":2,"n":5,"s":{"a":1},"o":{"at":"2025-03-20"},"l":[1.5]}"#, "");
    assert_eq!(lake.rows("id,n,s,o,l"), ["1,-,-,{at: -},[]", "2,5,{a: 1},{at: 2025-03-20},[1.5]"]);
    let schemas = Vec::from_iter(lake.paths().iter().map(|path| lake.open(path).schema().clone()));
    assert!(schemas.iter().all(|schema| schema.fields() == schemas[0].fields()));
    assert!(schemas[0].field_with_name("n").unwrap().data_type().is_integer());
}

#[test]
fn a_column_that_is_declared_as_text_stays_text() {
    let lake = Lake::with(r#"{"id":1,"zip":null}"#, "--type zip=string");
    assert_eq!(lake.write("id,zip\n2,90210", "")["schema"][1]["type"], "string");
}

#[test]
fn an_input_that_shares_no_column_is_refused() {
    let lake = Lake::with("name,city\nAda,Oslo", "--strategy full_load");
    let advice = ["--header false", "--allow-new-schema"];
    lake.refuse("Bo,Lund\nCy,Rome", "--strategy full_load", 1, &advice);
    lake.write("other\n1", "--strategy full_load --allow-new-schema");
}

#[test]
fn a_mask_replaces_a_nested_field_and_cannot_be_left_out() {
    let (record, mask) =
        (r#"{"u":{"Mail":"a@example.org","n":1}}"#, "--add-column u.mail=left(u.mail,1)");
    let lake = Lake::with(record, &format!("{FLAT} {mask}"));
    lake.refuse(record, "", 1, &["u.mail", "--forget"]);
    lake.refuse(r#"{"U":{"MAIL":"b@example.org"}}"#, "", 1, &["--forget"]);
    lake.write(r#"{"u":{"n":2}}"#, "");
    lake.write(r#"{"u":{"mail":"clear"}}"#, "--forget u.mail");
    assert_eq!(lake.rows("u"), ["{mail: -, n: 2}", "{mail: a, n: 1}", "{mail: clear, n: -}"]);
}

#[test]
fn a_repeated_header_does_not_get_past_a_drop_but_a_numbered_column_does() {
    let lake = Lake::with("id,phone\n1,x", "--partitioning false");
    lake.refuse("id,ssn,ssn\n2,y,z", "--drop ssn", 1, &["--drop ssn_2"]);
    lake.write("id,phone\n2,y", "--drop phone");
    lake.write("id,phone,phone_2\n3,y,z", "");
    assert!(lake.paths().iter().any(|path| lake.names(path).ends_with("phone_2")));
}

#[test]
fn an_expression_reads_null_for_an_absent_column_that_is_renamed_or_dropped() {
    let rules = "--rename a=b --drop pin --drop user.ssn --require a~IS~NULL~OR~a~<>~'z'";
    let first = r#"{"id":1,"a":"x","pin":"1","user":{"ssn":"2","name":"n"}}"#;
    let lake = Lake::with(first, &format!("--partitioning false {rules}"));
    let later = "--filter user.ssn~IS~NULL --add-column hash=sha2(pin,256)";
    lake.write(r#"{"id":2,"user":{"name":"m"}}"#, later);
    lake.write(r#"{"id":3}"#, later);
    lake.refuse(r#"{"id":4,"a":"z"}"#, "", 1, &["a <> 'z'"]);
    lake.refuse(r#"{"id":4}"#, "--filter pun~IS~NULL", 2, &["unknown column"]);
    assert_eq!(lake.paths().len(), 3);
}

#[test]
fn a_delete_keeps_the_settings_of_the_tables_files() {
    let settings = "--compression zstd --compression-level 9 --row-group-size 2 --bloom-filter v";
    let lake = Lake::with("v\n1\n2\n3\n4\n5", &format!("--partitioning false {settings}"));
    lake.run("delete table --rows v=1 --compression-level 3");
    let file = std::fs::File::open(lake.path("table").join(&lake.paths()[0])).unwrap();
    let footer =
        parquet::file::metadata::ParquetMetaDataReader::new().parse_and_finish(&file).unwrap();
    let groups = footer.row_groups().iter();
    let groups = groups.map(|own| (own.num_rows(), own.column(0).bloom_filter_offset().is_some()));
    assert_eq!(Vec::from_iter(groups), [(2, true), (2, true)]);
    lake.write("v\n6", "--compression snappy --forget v");
    assert!(!lake.run("show table").contains("--bloom-filter"));
}

#[test]
fn a_misspelt_partition_column_does_not_start_a_table_of_nulls() {
    let flags = "--partitioning plcaed --null-partitions";
    Lake::new().refuse("id,placed\n1,2025-03-20", flags, 2, &["plcaed", "placed"]);
}

#[test]
fn a_second_spelling_does_not_get_past_a_drop_or_a_mask() {
    let lake = Lake::with("id,ssn\n1,x", "--partitioning false --drop ssn");
    lake.refuse("id,SSN,ssn\n2,y,z", "", 1, &["--drop SSN"]);
    lake.refuse("id,ssn,ssn\n2,y,z", "", 1, &["--drop ssn_2"]);
    lake.write("id,SSN,ssn\n2,y,z", "--drop SSN");
    assert!(lake.paths().iter().all(|path| lake.names(path) == "id"));

    let (input, mask) = ("mail,MAIL\nab,cd", "--add-column mail=left(mail,1)");
    Lake::new().refuse(input, mask, 1, &["--rename"]);
    let lake = Lake::with(input, &format!("{mask} --rename MAIL=other"));
    assert_eq!(lake.rows("mail,other"), ["a,cd"]);
}

#[test]
fn a_drop_takes_every_column_that_its_name_can_mean() {
    let lake = Lake::with(r#"{"id":1,"user":{"ssn":"x","n":1}}"#, "--drop user.ssn");
    lake.write("{\"user.ssn\":\"y\"}\n{\"id\":2,\"user\":{\"ssn\":\"z\",\"n\":2}}", "");
    assert_eq!(lake.rows("user,user_ssn"), ["-,-", "{n: 1},-", "{n: 2},-"]);

    let lake = Lake::with("id,ssn\n1,xyz", "--partition-column ssn=left(ssn,1) --drop ssn");
    assert_eq!(
        (lake.layout(), lake.names(&lake.paths()[0])),
        (vec!["ssn=x/*.parquet".into()], "id".into())
    );
}

#[test]
fn a_rule_is_remembered_from_a_load_that_has_nothing_for_it() {
    let lake = Lake::with(r#"{"id":1,"user":null}"#, "--add-column user.ssn='*'");
    lake.refuse(r#"{"id":2,"user":{"ssn":"x"}}"#, "", 1, &["user.ssn"]);
    lake.write("id,pin\n3,x", "--drop pin --filter id>5");
    lake.write("id,pin\n4,x", "");
    assert_eq!(lake.rows("id,pin"), ["1,-", "4,-"]);
    lake.refuse("id,pin\n5,x", "--column-names preserve", 1, &["--forget"]);
}

#[test]
fn a_table_that_is_rewritten_from_itself_is_not_shaped_twice() {
    for (flags, columns, expected) in [
        ("--select k,a,b --rename a=name --require a<>''", "name,b", "x,y"),
        ("--drop a --rename b=a", "a,b", "y,-"),
        ("--rename a=b --rename b=a", "a,b", "y,x"),
    ] {
        let lake = Lake::with("k,a,b\n1,x,y", &format!("--partition-column k {flags}"));
        for again in ["", flags] {
            lake.write("@table/all.parquet", &format!("--strategy overwrite_partitions {again}"));
            assert_eq!(lake.rows(columns), [expected], "{flags}");
        }
    }
}

#[test]
fn an_added_column_does_not_replace_another_spelling_when_names_are_kept() {
    let flags = "--partitioning false --column-names preserve --add-column unit_price=7";
    assert_eq!(Lake::with("Unit Price\n3", flags).rows("Unit Price,unit_price"), ["3,7"]);
}

#[test]
fn a_backfill_leaves_the_newer_snapshot() {
    let lake = Lake::with("v\nnew", "--strategy full_load_append --load-time 2025-03-20");
    let report = lake.write("v\nold", "--strategy full_load_append --load-time 2025-03-13");
    assert!(report["notes"].to_string().contains("backfill"));
    assert_eq!(lake.rows_under("latest.parquet", "v"), ["new"]);
    assert_eq!(lake.rows("v"), ["new", "old"]);
}

#[test]
fn rejects_add_up_and_a_mostly_rejected_input_replaces_nothing() {
    let lake = Lake::with("d,v\n2025-01-01,1", "--partitioning d");
    let (broken, flags) =
        ("d,v\n2025-01-01,2\n?,3\n?,4", "--strategy overwrite_partitions --rejects r");
    lake.refuse(broken, flags, 1, &["2 of 3", "--max-rejects"]);
    lake.refuse(broken, &format!("{flags} --max-rejects 50%"), 1, &["2 of 3", "50%"]);
    lake.write(broken, &format!("{flags} --max-rejects 2"));
    assert_eq!(lake.rows("v"), ["2"]);
    assert_eq!(std::fs::read_to_string(lake.path("r")).unwrap().lines().count(), 6);
}

#[test]
fn a_replacement_may_not_shrink_past_its_limit() {
    let lake = Lake::with("v\n1\n2\n3\n4\n5", "--strategy full_load");
    lake.refuse("v\n1\n2\n3", "--strategy full_load --max-shrink 20%", 1, &["5 rows with 3"]);
    lake.write("v\n1\n2\n3\n4", "--strategy full_load --max-shrink 20%");
}

#[test]
fn drops_and_renames_are_remembered_and_a_filter_is_not() {
    let records = [1, 2].map(|id| json!({ "id": id, "ssn": "x", "u": { "pin": 1, "age": 3 } }));
    let flags = "--partitioning false --filter id<2 --drop ssn,u.pin --rename id=order_id";
    let lake = Lake::new();
    assert_eq!(
        lake.write(&format!("{}\n{}", records[0], records[1]), flags)["records_filtered"],
        1
    );
    lake.write(&records[1].to_string(), "");
    assert_eq!(lake.rows("order_id,id,ssn,u"), ["1,-,-,{age: 3}", "2,-,-,{age: 3}"]);
    let shown = lake.run("show table");
    assert!(["ssn", "u.pin", "order_id"].iter().all(|rule| shown.contains(rule)), "{shown}");
    lake.refuse(&records[1].to_string(), "--drop snn", 2, &["\"snn\"", "\"ssn\""]);
}

#[test]
fn a_selection_keeps_later_columns_out() {
    let lake = Lake::with("a,b\n1,2", "--partitioning false --select a");
    lake.write("a,c\n3,4", "");
    lake.write("a,c\n5,6", "--select *");
    assert_eq!(lake.rows("a,b,c"), ["1,-,-", "3,-,-", "5,-,6"]);
}

#[test]
fn a_requirement_holds_for_later_loads() {
    let lake = Lake::with("total\n1", "--require total>=0");
    lake.refuse("total\n2\n-5", "", 1, &["line 3", "total"]);
    assert_eq!(lake.write("total,x\n2,a\n-5,b\n,c", "--rejects r")["records_rejected"], 2);
}

#[test]
fn widening_rewrites_the_older_files_in_the_same_commit() {
    let lake = Lake::with("amount\n1", FLAT);
    lake.refuse("amount\n1.5", "", 1, &["--widen"]);
    assert_eq!(lake.write("amount\n1.5", "--widen")["files_removed"].as_array().unwrap().len(), 1);
    assert_eq!(lake.rows("amount"), ["1.0", "1.5"]);

    let lake = Lake::with("amount\n9007199254740993", FLAT);
    lake.refuse("amount\n1.5", "--widen --type amount=double", 1, &["9007199254740993"]);
}

#[test]
fn a_bookmark_commits_with_its_data_or_not_at_all() {
    let lake = Lake::with("d\n2025-01-01", "--partitioning d --bookmark orders=17");
    lake.refuse("d\nsoon", "--bookmark orders=18", 1, &["soon"]);
    lake.write("d\n2025-01-02", "--bookmark users=a=b");
    let shown: serde_json::Value = lake.run("show table --json").parse().unwrap();
    assert_eq!(shown["bookmarks"], json!({ "orders": "17", "users": "a=b" }));
}

#[test]
fn new_files_take_no_strategy_that_replaces() {
    Lake::new().refuse("v\n1", "--new-files --strategy full_load", 2, &["--new-files", "append"]);
}
