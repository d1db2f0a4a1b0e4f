//! Derived columns, audit columns, clean names, and drift between loads.

use crate::lake::{Lake, fail};

const FLAT: &str = "--partitioning false";

#[test]
fn expressions_see_the_load_time() {
    for expression in
        ["CAST(__updated_at~AS~DATE)", "date(current_timestamp())", "date(NOW())", "current_date"]
    {
        let flags = format!("--partition-column day={expression} --load-time 2026-01-05T23:59:59Z");
        assert_eq!(Lake::with("id\n1", &flags).layout(), ["day=2026-01-05/*.parquet"]);
    }
}

#[test]
fn audit_columns_stand_between_added_and_partition_columns() {
    let lake = Lake::with("a\n1", "--audit-columns --add-column b=a --partition-column c=b");
    assert_eq!(lake.names(&lake.paths()[0]), "a,b,__created_at,__updated_at,__updated_by");
}

#[test]
fn a_table_remembers_the_expressions_of_its_partitions() {
    let lake = Lake::with(
        "Gross Price,Sales Region\n31,EU",
        "--add-column net=`Gross~Price`-1 --partition-column Band=net~DIV~10 --partition-column Sales~Region",
    );
    let input = "gross_price,SALES REGION\n31,EU";
    for flags in [
        "",
        "--add-column double=net*2",
        "--partition-column band --partition-column sales_region",
        "--partition-column band=NET~div~10 --partition-column sales_region",
        "--add-column net=gross_price~-~1",
    ] {
        lake.write(input, flags);
    }
    assert_eq!(lake.layout(), ["band=3/sales_region=EU/*.parquet"; 6]);
    assert_eq!(lake.rows("gross_price,net"), ["31,30"; 6]);
    assert_eq!(lake.rows("double")[5], "60");

    lake.refuse(input, "--add-column net=gross_price+1", 1, &["`Gross Price`-1", "gross_price+1"]);
    let own = "--partition-column band --partition-column sales_region";
    lake.refuse("gross_price,sales_region,band\n31,EU,9", own, 1, &["net DIV 10"]);
}

#[test]
fn an_expression_reads_null_for_a_column_that_only_the_table_has() {
    let flags = "--add-column y=coalesce(x*2,-1) --add-column os=upper(d.OS)";
    let lake = Lake::with(r#"{"id":1,"x":2,"d":{"OS":"a"}}"#, &format!("{FLAT} {flags}"));
    lake.write(r#"{"id":2}"#, flags);
    lake.write(r#"{"id":3,"d":{"other":1}}"#, flags);
    lake.write(&format!("{}{}", "{\"id\":4}\n".repeat(200_000), r#"{"id":5,"x":5}"#), flags);
    let mut rows = lake.rows("id,y,os");
    rows.dedup();
    assert_eq!(rows, ["1,4,A", "2,-1,-", "3,-1,-", "4,-1,-", "5,10,-"]);

    lake.refuse(
        r#"{"id":6}"#,
        "--add-column a=y --add-column y=1",
        2,
        &["column \"y\", which only a later"],
    );
}

#[test]
fn an_expression_reads_null_for_a_field_that_a_lists_items_lack() {
    let flags = "--add-column first=get(items,0).sku";
    let lake = Lake::with(r#"{"items":[{"sku":"a"}]}"#, &format!("{FLAT} {flags}"));
    lake.write(r#"{"items":[]}"#, flags);
    lake.write(r#"{"items":[{"price":1}]}"#, flags);
    assert_eq!(lake.rows("first"), ["-", "-", "a"]);
}

#[test]
fn a_bad_expression_is_refused() {
    for (expression, status, word) in [
        ("yaer(ts)", 2, "did you mean 'year'"),
        ("year(tz)", 2, "did you mean 'ts'"),
        ("(SELECT~1)", 2, "SELECT"),
        ("1~DIV~n", 1, "line 2"),
        ("nullif(n,0)", 1, "--null-partitions"),
    ] {
        let flags = format!("--partition-column p={expression}");
        Lake::new().refuse("ts,n\n2025-01-01,0", &flags, status, &[word]);
    }
}

#[test]
fn names_are_cleaned() {
    for (mode, header, names) in [
        (
            "lower",
            "Order Date,a.b-c,userID,Cost $,1 Rank,_id,价格",
            "order_date,a_b_c,userid,cost,rank,_id,价格",
        ),
        ("lower", "1960,2023 Sales,2024 Sales,%", "_1960,_2023_sales,_2024_sales,column_4"),
        ("snake", "userID,HTTPStatus", "user_id,http_status"),
        ("preserve", "Order Date,userID", "Order Date,userID"),
    ] {
        let row = vec!["x"; header.split(',').count()].join(",");
        let lake =
            Lake::with(&format!("{header}\n{row}"), &format!("{FLAT} --column-names {mode}"));
        assert_eq!(lake.names(&lake.paths()[0]), names);
    }
}

#[test]
fn clashing_names_never_swap_between_loads() {
    let lake = Lake::with("Unit Price,UNIT-PRICE\n1,2", FLAT);
    lake.write("UNIT-PRICE,Unit Price\n2,1", "");
    lake.write("UNIT-PRICE\n2", "");
    assert_eq!(lake.rows("unit_price,unit_price_2"), ["-,2", "1,2", "1,2"]);
}

#[test]
fn flags_take_source_and_clean_names() {
    for (date, zip) in [("Order~Date", "Zip~Code"), ("order_date", "zip_code")] {
        let flags = format!(
            "--date-format {date}=dd/MM/yyyy --partitioning {date}:year --type {zip}=string --sort-by {zip}"
        );
        let lake = Lake::with("Order Date,Zip Code\n20/03/2025,9\n21/03/2025,10", &flags);
        assert_eq!(
            lake.rows_of(&lake.paths()[0], "order_date,zip_code"),
            ["2025-03-21,10", "2025-03-20,9"]
        );
    }
}

#[test]
fn the_tables_types_win_and_new_columns_join_at_the_end() {
    let lake = Lake::with(r#"{"n":1,"f":1.5,"s":{"a":1}}"#, FLAT);
    let report = lake.write(r#"{"new":true,"f":2,"s":{"b":2}}"#, "");
    let path = report["files_written"][0].as_str().unwrap();
    assert_eq!(lake.names(path), "n,f,s,new");
    assert_eq!(lake.rows_of(path, "n,f,s"), ["-,2.0,{a: -, b: 2}"]);
    lake.refuse(r#"{"n":1.5}"#, "", 1, &["bigint", "double", "1.5", "lakeql compact"]);
}

#[test]
fn a_column_that_steps_aside_is_not_mixed_with_a_namesake() {
    let flags = "--partition-column region=upper(region)";
    let lake = Lake::with("region\neu", flags);
    lake.refuse("region,region_source\nus,crm", "", 1, &["rename"]);

    let lake = Lake::with("region,region_source\nus,crm", flags);
    lake.write("Region\neu", "");
    assert_eq!(lake.rows("region_source,region_source_2"), ["-,eu", "crm,us"]);

    let lake = Lake::with("region,region_source_2\nus,crm", flags);
    lake.write("region,region_source_2\neu,web", "");
    assert_eq!(lake.rows("region_source,region_source_2"), ["eu,web", "us,crm"]);
}

#[test]
fn a_code_does_not_become_a_number_in_a_later_load() {
    let lake = Lake::with("code\n1234", "--partitioning false");
    lake.refuse("code\n12E3", "", 1, &["--type code=string"]);
}

#[test]
fn the_advice_on_a_type_can_be_followed() {
    let lake = Lake::with("v,note\n1.5,x", "--partitioning false");
    lake.refuse("v\n9007199254740993", "", 1, &["--type v=string"]);
    fail(lake.command("compact table --type note=double"), 1, &["cannot become double", "\"x\""]);
    let notes = lake.write("v,at\n1,2025-01-01T00:00:00.000000001", "")["notes"].to_string();
    assert!(notes.contains("--type at=timestamp_ntz"), "{notes}");
    let nested = r#"{"s":{"n":1,"at":["2025-01-01T00:00:00.000000001"]}}"#;
    let notes = Lake::new().write(nested, "")["notes"].to_string();
    assert!(notes.contains("--type s.at=timestamp_ntz"), "{notes}");
    assert_eq!(Lake::new().write(nested, "--type s.at=timestamp_ntz")["notes"].to_string(), "[]");
}

#[test]
fn a_new_column_is_pointed_out() {
    let lake = Lake::with("id\n1", "--partitioning false");
    assert_eq!(lake.write("id\n2", "")["notes"].to_string(), "[]");
    let notes = lake.write("id,extra\n3,x", "")["notes"].to_string();
    assert!(notes.contains("new column extra") && notes.contains("lakeql compact"), "{notes}");
}

#[test]
fn a_rejected_record_has_no_say_in_the_types() {
    let rows: String = (0..60_000).map(|id| format!("{id},2025-01-01,1.5,{id}\n")).collect();
    let header = "id,day,amount,code\n";
    let csv = format!("{header}{rows}No,When,Sum,Tag\n7,2025-01-01,2,x7\nTotal,,\"90,002\",\n");
    let json = r#"{"id":1,"day":"2025-01-01","amount":1.5,"code":"7"}
                  {"id":"?","day":"soon","amount":[],"code":7} {"amount":{},"code":7}"#;
    for (input, written) in [(csv.as_str(), 60_001), (json, 1)] {
        let report = Lake::new().write(input, "--partitioning day --rejects rejects.ndjson");
        let columns = report["schema"].as_array().unwrap().iter();
        let types: Vec<_> = columns.map(|column| column["type"].as_str().unwrap()).collect();
        assert_eq!(types, ["bigint", "date", "double", "string"]);
        assert_eq!([&report["records_written"], &report["records_rejected"]], [written, 2]);
    }
}

#[test]
fn a_narrower_type_changes_no_records_fate() {
    let flags = "--partition-column k --rejects rejects.ndjson";
    let input = "k,v\na,1\nb,\n,x";
    for (expression, rows) in [("coalesce(v,'none')", ["1", "none"]), ("nullif(v,'x')", ["-", "1"])]
    {
        let lake = Lake::with(input, &format!("{flags} --add-column w={expression}"));
        assert_eq!(lake.rows("w"), rows);
    }
    let lake = Lake::with(input, flags);
    let rejects = std::fs::read_to_string(lake.path("rejects.ndjson")).unwrap();
    assert!(rejects.contains("null") && !rejects.contains("bigint"), "{rejects}");
    assert!(!lake.run("show table").contains("staged"));
}

#[test]
fn a_column_answers_to_its_name_in_an_earlier_load() {
    let lake = Lake::with(r#"{"Cost $":1,"1 Day":"2025-01-01","s":{"Tax %":1}}"#, FLAT);
    lake.write(
        r#"{"cost":2,"day":"02/01/2025","s":{"tax":3}}"#,
        "--add-column x=`Cost~$`*s.`Tax~%` --date-format 1~Day=dd/MM/yyyy",
    );
    assert_eq!(lake.rows("cost,day,x"), ["1,2025-01-01,-", "2,2025-01-02,6"]);
}

#[test]
fn an_added_column_replaces_the_one_with_its_clean_name() {
    let flags = "--column-names snake --add-column user_id=concat('u',user_id*2)";
    let lake = Lake::with("userID,n\n1,1", &format!("{FLAT} {flags}"));
    lake.write("userID,n\n2,2", flags);
    assert!(lake.paths().iter().all(|path| lake.names(path) == "user_id,n"));
    assert_eq!(lake.rows("user_id"), ["u2", "u4"]);

    let lake = Lake::with("Cost $,n\n1,1", "--add-column cost=cost*2 --partition-column Cost~$");
    lake.write("Cost $,n\n2,2", "");
    lake.write("cost,n\n3,3", "");
    assert_eq!(lake.layout(), ["cost=2/*.parquet", "cost=4/*.parquet", "cost=6/*.parquet"]);

    let lake = Lake::with("Unit Price,UNIT-PRICE\n1,2", "--add-column unit_price_2=0");
    assert_eq!(lake.rows("unit_price,unit_price_2"), ["1,0"]);
}

#[test]
fn a_derived_key_keeps_its_name_beside_a_column_that_cleans_to_it() {
    let lake = Lake::with("Cost $\n11", "--partition-column cost=`Cost~$`~DIV~10");
    lake.write("Cost $\n22", "");
    assert_eq!(lake.layout(), ["cost=1/*.parquet", "cost=2/*.parquet"]);
    lake.write("Cost,Cost $\n1,33", "");
    assert_eq!(lake.rows("cost_source,cost_source_2"), ["11,-", "22,-", "33,1"]);
}

#[test]
fn partitions_of_the_load_time_are_replaced_only_by_name() {
    for key in ["day=CAST(__updated_at~AS~DATE)", "day=date_sub(current_date,1)"] {
        let flags = format!("--strategy overwrite_partitions --partition-column {key}");
        let lake = Lake::with("id\n1", &format!("{flags} --load-time 2026-01-05"));
        lake.refuse("id\n2", &flags, 2, &["--load-time"]);
        lake.refuse("id\n2", "--strategy overwrite_partitions", 2, &["--load-time"]);
    }
    let flags = "--strategy overwrite_partitions --partition-column k --add-column at=now()";
    assert_eq!(Lake::with("k,id\na,1", flags).rows("id"), ["1"]);
}

#[test]
fn a_snapshot_remembers_its_time_zone() {
    let input = "at\n2025-03-01T10:00:00Z\n2025-03-01 23:30:00";
    for lake in [Lake::new(), Lake::with(input, FLAT)] {
        lake.write(input, "--strategy full_load --time-zone Asia/Tokyo");
        lake.write(input, "--strategy full_load");
        assert_eq!(
            lake.rows_under("latest", "at"),
            ["2025-03-01T10:00:00Z", "2025-03-01T14:30:00Z"]
        );
    }
}

#[test]
fn a_dry_run_checks_the_rejects_file_and_shows_the_first() {
    let (lake, input) = (Lake::new(), "k,v\na,1\n,2");
    let flags = "--partition-column k --dry-run --rejects";
    lake.refuse(input, &format!("{flags} absent/rejects.ndjson"), 1, &["absent"]);
    let notes = lake.write(input, &format!("{flags} rejects.ndjson"))["notes"].to_string();
    assert!(notes.contains("line 3"), "{notes}");
}

#[test]
fn an_added_column_goes_to_the_tables_column_of_that_source_name() {
    let lake = Lake::with("Discount %,discount,price\n10,20,200", FLAT);
    lake.write("Discount %,price\n5,1000", "--add-column discount=price*`Discount~%`~DIV~100");
    assert_eq!(lake.rows("discount,discount_2"), ["10,20", "5,50"]);

    let report = Lake::new().write("2023 Sales,n\n1,2", "--add-column sales=n*100");
    assert!(report["notes"].to_string().contains(r#"replaces \"2023 Sales"#), "{report}");
}

#[test]
fn a_derived_column_answers_to_its_clean_name() {
    let flags = "--column-names snake --add-column orderDay=ts --partition-column order_day";
    let lake = Lake::with("id,ts\n1,2025-01-01", flags);
    lake.write("id,ts\n2,2025-01-01", flags);
    lake.write("id,ts\n3,2025-01-01", "");
    assert_eq!(lake.layout(), ["order_day=2025-01-01/*.parquet"; 3]);

    let lake = Lake::with("id\n1", "--column-names snake --partition-column loadDay=current_date");
    lake.refuse("id\n2", "--strategy overwrite_partitions", 2, &["--load-time"]);
}

#[test]
fn rejects_may_lie_in_a_directory_that_the_load_creates() {
    let lake = Lake::new();
    lake.file("in.csv", "k,v\na,1\n,2");
    lake.run("write in.csv --to lake/t --strategy append --partition-column k --rejects lake/bad");
    assert_eq!(std::fs::read_to_string(lake.path("lake/bad")).unwrap().lines().count(), 1);
}

#[test]
fn an_offset_wins_over_the_name_of_its_zone() {
    let input =
        "at\n2025-11-02 01:30-04:00 America/New_York\n2025-11-02 01:30-05:00 America/New_York";
    let lake = Lake::with(input, "--date-format at=yyyy-MM-dd~HH:mmXXX~VV");
    assert_eq!(lake.rows("at"), ["2025-11-02T05:30:00Z", "2025-11-02T06:30:00Z"]);
}

#[test]
fn a_repeated_load_puts_clashing_columns_where_they_were() {
    for (header, flags) in [
        ("Discount %,Discount", "--partition-column discount=`Discount~%`>0"),
        ("Discount $,Discount %", "--partition-column discount=`Discount~%`>0"),
        ("Cost $,Cost %", "--partition-column cost_2=1"),
        ("Store #,Store", "--add-column Store=Store+1 --partition-column Store~#"),
    ] {
        let (lake, input) = (Lake::new(), format!("{header}\n10,200"));
        let [first, second] = [(); 2].map(|()| lake.write(&input, flags));
        assert_eq!(first["schema"], second["schema"], "{header}");
        let names = lake.names(&lake.paths()[0]);
        assert_eq!(lake.rows(&names)[0], lake.rows(&names)[1], "{header}");
    }
}

#[test]
fn a_date_format_drops_nanoseconds_only_beside_a_type() {
    let input = "at\n01/02/2025 10:00:00.123456789";
    let format = "--date-format at=dd/MM/yyyy~HH:mm:ss.SSSSSSSSS";
    assert_eq!(Lake::with(input, format).rows("at"), ["2025-02-01T10:00:00.123456789"]);
    let in_micros = Lake::with("at\n2025-02-01T10:00:00", FLAT);
    in_micros.refuse(input, format, 1, &["--type at=timestamp_ntz"]);
    for (name, fraction) in [("timestamp_ntz_ns", "123456789"), ("timestamp_ntz", "123456")] {
        let lake = Lake::with(input, &format!("{format} --type at={name}"));
        assert_eq!(lake.rows("at"), [format!("2025-02-01T10:00:00.{fraction}")]);
    }
    let lake = Lake::with("at\n2025-02-01T10:00:00.123456789", FLAT);
    lake.write(input, format);
    assert_eq!(lake.rows("at"), ["2025-02-01T10:00:00.123456789"; 2]);
}

#[test]
fn a_late_decimal_comma_settles_a_column_of_the_table() {
    let lake = Lake::with("id;p\n1;1,5", FLAT);
    let report = lake.write(&format!("id;p\n{}2;2,5", "1;1,234\n".repeat(200_000)), "");
    assert_eq!(report["records_written"], 200_001);
    let alone = lake.write("id;p\n1;1,234", "");
    assert_eq!(lake.rows_of(alone["files_written"][0].as_str().unwrap(), "p"), ["1.234"]);
}
