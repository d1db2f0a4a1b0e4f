//! What a SELECT returns after each kind of load.

use std::fs;

use serde_json::json;

use crate::lake::{Lake, QUERYABLE, Store, sorted};

const ORDERS: &str = "id,region,placed\n1,eu,2025-03-20\n2,us,2024-12-31\n";
const MORE_ORDERS: &str = "id,region,placed\n3,eu,2025-03-20\n4,asia,2025-04-01\n";

#[test]
#[ignore = "needs servers"]
fn each_strategy() {
    let cases: [(&str, &[(&str, &str)]); 4] = [
        ("full_load", &[("t", "3 4")]),
        ("append", &[("t", "1 2 3 4")]),
        ("overwrite_partitions", &[("t", "2 3 4")]),
        ("full_load_append", &[("t_all", "1 2 3 4"), ("t_latest", "3 4")]),
    ];
    for store in QUERYABLE {
        for (strategy, tables) in cases {
            let lake = Lake::on(store);
            lake.write(ORDERS, &format!("{strategy} --partitioning placed TRINO"));
            lake.write(MORE_ORDERS, &format!("{strategy} TRINO"));
            assert_eq!(lake.tables(), Vec::from_iter(tables.iter().map(|(name, _)| *name)));
            for (name, ids) in tables {
                let found = lake.query(&format!("SELECT id FROM {{t}}{}", &name[1..]));
                assert_eq!(found.join(" "), *ids, "{strategy} on {store:?}");
            }
        }
    }
}

#[test]
#[ignore = "needs servers"]
fn each_mode() {
    let cases = [
        ("false", "region, placed", "eu|2025-03-20"),
        ("true", "year, month, day, load_timestamp", "2026|2|3|2026-02-03 04:05:06.000"),
        ("placed --partitioning-format year/month", "year + 1, month + 1", "2026|4"),
        ("region/placed:year/placed:month", "region, year, month, placed", "eu|2025|3|2025-03-20"),
    ];
    for store in QUERYABLE {
        for (mode, columns, row) in cases {
            let lake = Lake::on(store);
            let time = "--load-time 2026-02-03T04:05:06Z";
            lake.write(ORDERS, &format!("append --partitioning {mode} {time} TRINO"));
            let found = lake.query(&format!("SELECT {columns} FROM {{t}} WHERE id = 1"));
            assert_eq!(found, [row], "{mode} on {store:?}");
        }
    }
}

#[test]
#[ignore = "needs servers"]
fn awkward_partition_values_load_twice() {
    let values = [
        "a b", " a", "a ", "a/b", "a%20b", "50%", "a+b", "k=v", "it's", "\"q\"", "a\\b", "a:b",
        "*", "?#", "[{^}]", "${x}", "a,b;c", "a\tb", "a\nb", ".", "..", "_a", "ü", "日本", "NULL",
        "007",
    ];
    let records = values.iter().map(|value| json!({ "k": value, "copy": value }));
    let records = records.chain([json!({ "k": null, "copy": null })]);
    let records = String::from_iter(records.map(|record| format!("{record}\n")));
    for store in QUERYABLE {
        let lake = Lake::on(store);
        for _ in 0..2 {
            lake.write(&records, "append --partition-column k --null-partitions TRINO");
        }
        let found =
            lake.query("SELECT k, count(*) FROM {t} WHERE k IS NOT DISTINCT FROM copy GROUP BY k");
        let expected = sorted(values.iter().chain(&["NULL"]).map(|value| format!("{value}|2")));
        assert_eq!(found, expected, "{store:?}");
    }
}

#[test]
#[ignore = "needs servers"]
fn a_new_column_and_a_new_struct_field_show() {
    for store in QUERYABLE {
        let lake = Lake::on(store);
        let flags = "full_load_append --partition-column k TRINO";
        lake.write(r#"{"k":"a","id":1,"s":{"x":1}}"#, flags);
        lake.write(r#"{"k":"b","id":2,"s":{"x":2},"note":"n"}"#, flags);
        assert_eq!(lake.query("SELECT id, note FROM {t}_all"), ["1|NULL", "2|n"]);

        lake.write(r#"{"k":"b","id":3,"s":{"x":3,"y":"new"}}"#, flags);
        let found = lake.query("SELECT k, s.x, s.y, note FROM {t}_all");
        assert_eq!(found, ["a|1|NULL|NULL", "b|2|NULL|n", "b|3|new|NULL"]);
        assert_eq!(lake.query("SELECT id, s.y FROM {t}_latest"), ["3|new"]);
    }
}

#[test]
#[ignore = "needs servers"]
fn a_snapshot_changes_its_columns_freely() {
    let lake = Lake::on(Store::S3);
    lake.write("id,gone\n1,x\n", "full_load TRINO");
    lake.write("id,new\nA,2\n", "full_load TRINO");
    assert_eq!(lake.query("SELECT * FROM {t}"), ["A|2"]);
    lake.write("other\n3\n", "full_load --allow-new-schema TRINO");
    assert_eq!(lake.query("SELECT * FROM {t}"), ["3"]);
}

#[test]
#[ignore = "needs servers"]
fn a_filter_on_keys_opens_no_other_partition() {
    let lake = Lake::on(Store::Disk);
    lake.write(ORDERS, "append --partitioning placed TRINO");
    let other = lake.directory.join("all.parquet").join(&lake.files("all.parquet")[0]);
    assert!(other.to_str().unwrap().contains("year=2024"));
    fs::write(other, "a query that opens this file fails").unwrap();
    assert_eq!(lake.query("SELECT id FROM {t} WHERE year = 2025 AND month = 3"), ["1"]);
}

#[test]
#[ignore = "needs servers"]
fn an_empty_replacement_empties_the_snapshot_alone() {
    for store in QUERYABLE {
        let lake = Lake::on(store);
        let flags = "full_load_append --allow-empty TRINO";
        lake.write("", flags);
        lake.write(ORDERS, flags);
        lake.write("", flags);
        assert_eq!(lake.query("SELECT count(id) FROM {t}_latest"), ["0"]);
        assert_eq!(lake.query("SELECT id FROM {t}_all"), ["1", "2"]);
    }
}

#[test]
#[ignore = "needs servers"]
fn compaction_widens_a_column_in_the_catalog_too() {
    for store in QUERYABLE {
        let lake = Lake::on(store);
        lake.write(ORDERS, "append --partition-column region TRINO");
        lake.write(MORE_ORDERS, "append TRINO");
        lake.run("compact TABLE --type id=double TRINO");
        assert_eq!(lake.partitions(), ["region=asia", "region=eu", "region=us"]);
        lake.write("id,region\n0.5,eu\n", "append TRINO");
        assert_eq!(lake.query("SELECT count(*), sum(id) FROM {t}"), ["5|10.5"]);
    }
}
