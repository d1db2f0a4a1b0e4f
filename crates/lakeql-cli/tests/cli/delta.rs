//! Delta tables through the command. The commits of other writers are made by hand.

use std::fs;

use serde_json::{Value, json};

use crate::lake::{Lake, fail};

const BY_KEY: &str = "--table-format delta --partition-column k";

/// The table's live rows, as a load that takes it as its input finds them.
fn live_rows(lake: &Lake, columns: &str) -> Vec<String> {
    let copy = Lake::with(&format!("@{}", lake.path("table").display()), "--partitioning false");
    copy.rows(columns)
}

fn commit_path(version: u64) -> String {
    format!("table/_delta_log/{version:020}.json")
}

/// The first action of a kind in the table's first commit.
fn first_action(lake: &Lake, kind: &str) -> Value {
    let commit = fs::read_to_string(lake.path(&commit_path(0))).unwrap();
    commit.lines().find_map(|line| line.parse::<Value>().unwrap().get(kind).cloned()).unwrap()
}

fn commit(lake: &Lake, version: u64, actions: &[Value]) {
    lake.file(
        &commit_path(version),
        String::from_iter(actions.iter().map(|own| format!("{own}\n"))),
    );
}

#[test]
fn strategies_replace_rows_and_keep_their_files() {
    let lake = Lake::with(r#"{"k":"007","v":1} {"k":" a/é ","v":2}"#, BY_KEY);
    lake.write(r#"{"k":"007","v":3,"late":1.5}"#, "--strategy overwrite_partitions");
    assert_eq!(live_rows(&lake, "k,v,late"), [" a/é ,2,-", "007,3,1.5"]);
    lake.write(r#"{"k":"c","v":4}"#, "--strategy full_load");
    lake.run("recover table");
    assert_eq!(live_rows(&lake, "k,v"), ["c,4"]);
    assert_eq!(lake.rows_under("k=", "v"), ["1", "2", "3", "4"]);
    assert!(lake.paths().iter().any(|path| path.starts_with("k=%20a%2F%C3%A9%20/")));
    lake.refuse("k,v\nc,5\n", "--strategy full_load_append", 2, &["delta"]);
}

#[test]
fn a_type_changes_along_with_the_older_files() {
    let lake = Lake::with(r#"{"k":"a","v":1,"n":null}"#, BY_KEY);
    lake.write(r#"{"k":"b","v":2.5,"n":7}"#, "--widen");
    assert_eq!(live_rows(&lake, "v,n"), ["1.0,-", "2.5,7"]);
    let nanos = r#"{"k":"a","v":1,"t":"2025-01-01T00:00:00.123456789Z"}"#;
    lake.refuse(nanos, "", 1, &["--type t=timestamp"]);
}

#[test]
fn a_copy_computes_its_keys_anew() {
    let flags = "--table-format delta --partitioning d:year/d:month";
    let source = Lake::with("d,v\n2025-03-20,1\n", flags);
    assert_eq!(live_rows(&source, "v,year,month"), ["1,2025,3"]);
    let copy = Lake::with(&format!("@{}", source.path("table").display()), flags);
    assert_eq!(copy.names(&copy.paths()[1]), "d,v");
}

#[test]
fn an_empty_first_load_commits_nothing() {
    let lake = Lake::with("", "--table-format delta --load-id one");
    assert_eq!(lake.paths(), [""; 0]);
}

#[test]
fn every_row_is_held_to_the_constraints() {
    let lake = Lake::with("k,v\na,1\n", BY_KEY);
    let mut metadata = first_action(&lake, "metaData");
    metadata["configuration"]["delta.constraints.small"] = json!(r#""v" < 9 AND k <> '"v"'"#);
    commit(&lake, 1, &[json!({ "metaData": metadata })]);
    lake.refuse("k,v\na,2\na,9\n", "", 1, &["line 3", "constraint small"]);
    lake.refuse("k,v\na,\n", "", 1, &["constraint small"]);
    lake.write("k,v\na,2\na,9\n", "--rejects rejects.ndjson");
    assert_eq!(live_rows(&lake, "v"), ["1", "2"]);
}

/// A table of one file, whose second row a deletion vector has deleted.
fn with_deletion_vector() -> Lake {
    let lake = Lake::with("k,v\na,1\na,2\na,3\n", BY_KEY);
    let mut add = first_action(&lake, "add");
    let remove = json!({"remove": {"path": add["path"], "dataChange": true}});
    let second_row = "^Bg9^0rr910000000000iXQKl0rr91000005c8Xg0rr91";
    add["deletionVector"] = json!({"storageType": "i", "pathOrInlineDv": second_row, "sizeInBytes": 34, "cardinality": 1});
    let protocol = json!({"protocol": {
        "minReaderVersion": 3, "minWriterVersion": 7,
        "readerFeatures": ["deletionVectors"], "writerFeatures": ["deletionVectors"],
    }});
    commit(&lake, 1, &[protocol, remove, json!({ "add": add })]);
    lake
}

#[test]
fn merges_and_deletes_see_only_live_rows() {
    let lake = with_deletion_vector();
    lake.run("delete table --rows v=3");
    assert_eq!(live_rows(&lake, "v"), ["1"]);

    let lake = with_deletion_vector();
    lake.file("changes.csv", "k,v\nb,2\nb,3\n");
    lake.file("merge.json", r#"{"to": "table", "strategy": "merge", "key": ["v"]}"#);
    let report: Value =
        serde_json::from_str(&lake.run("write changes.csv --config merge.json --json")).unwrap();
    assert_eq!([&report["records_inserted"], &report["records_updated"]], [1, 1]);
    assert_eq!(live_rows(&lake, "k,v"), ["a,1", "b,2", "b,3"]);
}

#[test]
fn deleted_rows_never_come_back() {
    let lake = with_deletion_vector();
    assert_eq!(live_rows(&lake, "k,v"), ["a,1", "a,3"]);

    lake.write("k,v,new\na,4,x\n", "");
    lake.run("compact table");
    assert_eq!(lake.run("ls table").lines().count(), 1);
    assert_eq!(live_rows(&lake, "v,new"), ["1,-", "3,-", "4,x"]);
}

#[test]
fn mapped_columns_are_read_and_not_written() {
    let lake = Lake::with(r#"{"k":"a","gone":1,"tags":[{"x":2,"gone":3}]}"#, BY_KEY);
    let field = |name: &str, physical: &str, kind: Value| {
        let metadata = json!({"delta.columnMapping.physicalName": physical});
        json!({"name": name, "type": kind, "nullable": true, "metadata": metadata})
    };
    let item = json!({"type": "struct", "fields": [field("y", "x", json!("long"))]});
    let list = json!({"type": "array", "elementType": item, "containsNull": true});
    let fields = [
        field("key", "k", json!("string")),
        field("gone", "new", json!("long")),
        field("items", "tags", list),
    ];
    let mut metadata = first_action(&lake, "metaData");
    metadata["schemaString"] = json!({"type": "struct", "fields": fields}).to_string().into();
    metadata["partitionColumns"] = json!(["key"]);
    metadata["configuration"]["delta.columnMapping.mode"] = json!("name");
    let protocol = json!({"protocol": {"minReaderVersion": 2, "minWriterVersion": 5}});
    commit(&lake, 1, &[protocol, json!({ "metaData": metadata })]);

    assert_eq!(live_rows(&lake, "key,gone,items,tags"), ["a,-,[{y: 2}],-"]);
    lake.refuse("key,gone\na,1\n", "", 1, &["columnMapping"]);
}

#[test]
fn tickets_commit_once() {
    let lake = Lake::new();
    let ticket = |k: &str| {
        lake.file("share.csv", format!("k,v\n{k},1\n"));
        lake.run(&format!("write share.csv --to table --strategy append --stage-only {BY_KEY}"))
    };
    let commit = format!("commit table {} {}", ticket("a"), ticket("b"));
    lake.run(&format!("{commit} --load-id one"));
    lake.run(&format!("{commit} --load-id one"));
    fail(lake.command(&commit), 1, &["were committed"]);
    assert_eq!(live_rows(&lake, "k"), ["a", "b"]);
}

#[test]
fn a_check_looks_at_storage() {
    let lake = Lake::with("k,v\na,1\nb,2\nc,3\n", BY_KEY);
    lake.run("check table");
    let paths = lake.paths();
    fs::remove_file(lake.path("table").join(&paths[1])).unwrap();
    lake.file(&format!("table/{}", paths[2]), "cut");
    let found: Value =
        serde_json::from_slice(&lake.command("check table --json").output().unwrap().stdout)
            .unwrap();
    assert_eq!((&found["missing"], &found["resized"]), (&json!([paths[1]]), &json!([paths[2]])));
}
