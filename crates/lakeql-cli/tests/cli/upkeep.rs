//! `ls`, `show`, `compact` and `commit`.

use serde_json::Value;

use crate::lake::{Lake, fail, succeed};

#[test]
fn ls_filters_by_time_and_place() {
    let input =
        "dtg,geom\n2017-01-03,POINT (10 10)\n2017-01-03,POINT (-75 38)\n2017-01-04,POINT (10 -10)";
    let lake = Lake::with(input, "--scheme daily,z2-2bit");
    for (flags, names) in [
        ("--from 2017-01-03 --until 2017-01-04 --bbox 1,1,20,20", &["03/3"][..]),
        ("--from 2017-01-04", &["04/1"]),
        ("--until 2017-01-03", &[]),
        ("--bbox 170,1,-170,20", &["03/2", "03/3"]),
    ] {
        let line = |name| format!("table/all.parquet/2017/01/{name}_0000.parquet\n");
        assert_eq!(
            lake.run(&format!("ls table {flags}")),
            names.iter().map(line).collect::<String>()
        );
    }
}

#[test]
fn ls_filters_by_key() {
    let lake = Lake::with("Sales Region,v\na/b,1\nc,2\nd,3", "--partition-column Sales~Region");
    assert_eq!(
        lake.run("ls table --where Sales~Region=a/b --where sales_region=c").lines().count(),
        2
    );
    fail(lake.command("ls table --where region=c"), 2, &["sales_region"]);
    fail(lake.command("ls absent"), 1, &["no lakeql table"]);
}

#[test]
fn show_stays_short_and_points_out_trouble() {
    let rows: String = (0..300).map(|k| format!("{k},1\n")).collect();
    let lake = Lake::with(&format!("k,v\n{rows}"), "--partition-column k --load-id first");
    lake.write("k,v\n0,2", "");
    lake.file("table/all.parquet/k=7/cut.parquet", "PAR1");
    let text = lake.run("show table");
    assert!(text.lines().count() < 50, "{text}");
    for words in
        ["301 rows", "300 partitions", "first", "cut.parquet is unreadable", "lakeql compact"]
    {
        assert!(text.contains(words), "{text} lacks {words}");
    }
    let json: Value = serde_json::from_str(&lake.run("show table --json")).unwrap();
    assert_eq!(json["tables"][0]["directories"][0]["partitions"].as_array().unwrap().len(), 300);
}

#[test]
fn compaction_merges_files_into_the_current_schema() {
    let lake = Lake::with("k,v\na,1\nb,2", "--partition-column k");
    lake.write("k,v,new\nb,3,x", "");
    lake.run("compact table --type v=double");
    assert_eq!(lake.paths().iter().map(|path| lake.names(path)).collect::<Vec<_>>(), ["v,new"; 2]);
    lake.write("k,v\na,1.5", "");
    assert_eq!(lake.rows("v,new"), ["1.0,-", "1.5,-", "2.0,-", "3.0,x"]);
}

#[test]
fn sorted_files_say_so_in_their_footer() {
    let rows: String = (0..10_007).map(|v| format!("{}\n", v * 7919 % 10_007)).collect();
    let lake = Lake::with(&format!("v\n{rows}"), "--partitioning false --sort-by v");
    let path = &lake.paths()[0];
    assert!(lake.rows_of(path, "v").into_iter().eq((0..10_007).map(|v| v.to_string())));
    assert!(lake.open(path).metadata().row_group(0).sorting_columns().is_some());
}

#[test]
fn only_committed_tickets_become_visible() {
    let lake = Lake::new();
    for (name, input) in [("first", "v\n1"), ("abandoned", "v\n2"), ("second", "v\n2")] {
        lake.file(name, succeed(lake.load(input, "--partitioning false --stage-only")));
    }
    assert!(lake.paths().is_empty());
    for _ in 0..2 {
        lake.run("commit table first second --load-id job");
    }
    assert_eq!(lake.rows("v"), ["1", "2"]);
}

#[test]
fn ls_prunes_by_a_computed_key_only_if_it_is_the_records_day() {
    for (expression, files) in [
        ("date_trunc('month',placed)", 2),
        ("date_format(placed,'yyyy-MM-01')", 2),
        ("date_trunc('day',placed)", 2),
        ("to_date(placed)", 1),
        ("CAST(placed~AS~DATE)", 1),
    ] {
        let input = "placed\n2025-03-20T10:00:00\n2025-02-01T10:00:00";
        let lake = Lake::with(input, &format!("--partition-column Key={expression}"));
        let listed = lake.run("ls table --from 2025-03-20T09:00:00");
        assert!(listed.contains("key=2025-03-") && listed.lines().count() == files, "{listed}");
    }
}

#[test]
fn a_new_type_may_not_change_the_directories() {
    for (input, partitioning, column_type) in [
        (r#"{"d":{"v":1},"x":1}"#, "--partition-column d.v", "d.v=double"),
        ("n\n5", "--partition-column k=concat('s',n)", "n=double"),
        ("k,x\n2025-03-20T10:00:00Z,1", "--partition-column k", "k=string"),
        ("k,x\n700,1", "--partition-column k", "k=tinyint"),
        ("geom\nPOINT (1 1)", "--scheme z2", "geom=string"),
    ] {
        let lake = Lake::with(input, partitioning);
        fail(lake.command(&format!("compact table --type {column_type}")), 2, &["a new one"]);
    }
    let lake = Lake::with("k,x\n1,1", "--partition-column k");
    lake.run("compact table --type k=string");
    lake.write("k,x\n1,2\na,3", "--strategy overwrite_partitions");
    assert_eq!(lake.rows("x"), ["2", "3"]);
}

#[test]
fn compaction_ignores_no_setting() {
    let snapshot = Lake::with("v\n1", "--strategy full_load");
    fail(snapshot.command("compact table --type v=double"), 2, &["full_load"]);
    let history = Lake::with("v\n1", "--partitioning false");
    fail(history.command("compact table --sort-by w"), 2, &["\"w\""]);
}

#[test]
fn each_version_of_a_feed_is_sorted_by_the_columns_that_it_has() {
    let lake = Lake::new();
    for input in ["a\n2", "a\n1", "b\n2", "b\n1"] {
        lake.write(input, "--source s --load-time 2025-01-01 --allow-new-schema");
    }
    lake.run("compact table --source s --sort-by a,b");
    let rows: Vec<_> = lake.paths().iter().map(|path| lake.rows_of(path, "a,b")).collect();
    assert_eq!(rows, [["1,-", "2,-"], ["-,1", "-,2"]]);
}

#[cfg(unix)]
#[test]
fn compaction_does_not_merge_a_file_twice_through_a_link() {
    let lake = Lake::with("k,v\na,1", "--partition-column k");
    lake.write("k,v\na,2", "");
    std::os::unix::fs::symlink("k=a", lake.path("table/all.parquet/k=b")).unwrap();
    fail(lake.command("compact table"), 1, &["symbolic link"]);
    assert_eq!(lake.rows_under("all.parquet/k=a", "v"), ["1", "2"]);
}

#[test]
fn a_new_type_rewrites_a_file_whose_footer_does_not_show_it() {
    let lake = Lake::with(r#"{"s":{"t":"2025-01-01T00:00:00.123456789Z"}}"#, "");
    fail(lake.command("compact table --type s.t=timestamp"), 1, &["cannot become timestamp"]);
}

#[test]
fn a_feed_that_has_not_committed_does_not_hide_the_others() {
    let lake = Lake::with("v\n1", "--source a");
    succeed(lake.load("v\n2", "--source b --stage-only"));
    std::fs::create_dir_all(lake.path("table/_lakeql/feeds/failed/staging")).unwrap();
    assert_eq!(lake.run("ls table").lines().count(), 1);
    lake.run("compact table --sort-by v");
    let json: Value = serde_json::from_str(&lake.run("show table --json")).unwrap();
    assert_eq!([&json["tables"][0]["source"], &json["tables"][1]["source"]], ["a", "b"]);
}

#[test]
fn a_new_type_is_for_the_table_and_not_the_feeds_under_it() {
    let lake = Lake::with("v\n1", "");
    lake.write("v\n2", "--source s");
    lake.run("compact table --type v=double");
    assert_eq!(lake.rows_under("", "v"), ["1.0", "2"]);
}

#[test]
fn a_ticket_that_is_used_up_says_whether_its_rows_are_in() {
    let lake = Lake::new();
    lake.file("ticket", succeed(lake.load("v\n1", "--stage-only")));
    fail(lake.command("commit other ticket"), 1, &["has not committed"]);
    lake.run("commit table ticket");
    fail(lake.command("commit table ticket"), 1, &["do not load them again"]);
}

#[test]
fn a_time_range_is_about_one_column() {
    for (input, partitioning) in [
        ("ts,born\n2025-03-20,1990-01-01", "--partitioning ts:month/born"),
        ("day,shipped\n2025-03-20,2025-04-02", "--partitioning day/shipped:month"),
        ("day,shipped\n2025-03-20,", "--partitioning day/shipped:month --null-partitions"),
        ("ts,day\n2025-03-20T10:00:00,2025-03-20", "--partitioning ts:hour/day"),
        ("lot,day,n\n1234-5-6,2025-03-20,1\nabc,2025-03-20,1", "--partitioning lot/day"),
    ] {
        let lake = Lake::with(input, partitioning);
        let listed = |range| lake.run(&format!("ls table {range}")).lines().count();
        assert_eq!(listed("--from 2025-03-01 --until 2025-04-01"), lake.paths().len(), "{input}");
        assert_eq!(listed("--from 2025-05-01 --until 2025-06-01"), 0, "{input}");
    }
}

#[test]
fn a_double_key_matches_however_it_is_spelled() {
    let lake = Lake::with("k,v\n1.5,1\n2,1\n20000000,1\n3,1", "--partition-column k");
    let listed = lake.run("ls table --where k=1.50 --where k=2 --where k=20000000");
    assert_eq!(listed.lines().count(), 3, "{listed}");
}

#[test]
fn a_printed_script_keeps_the_settings_that_a_later_table_needs() {
    let lake = Lake::new();
    for input in ["id\n1", "id,${env:HOME}\n1,2"] {
        lake.write(input, "--source s --column-names preserve");
    }
    let script = lake.run("register table --source s --print spark");
    assert!(script.find("substitute=false").unwrap() < script.find("${env").unwrap(), "{script}");
    assert_eq!(
        script.matches("CREATE SCHEMA").count() + script.matches("CREATE DATABASE").count(),
        1
    );
}

#[test]
fn a_connection_string_in_place_of_a_table_is_not_echoed() {
    let line = "ls AccountKey=c2VjcmV0;BlobEndpoint=http://127.0.0.1/a";
    let output = fail(Lake::new().command(line), 2, &["use a path"]);
    assert!(!String::from_utf8_lossy(&output.stderr).contains("c2VjcmV0"));
}
