//! Date and Z2 schemes, and feeds.

use serde_json::json;

use crate::lake::{Lake, QUERYABLE, Store, fails};
use crate::stores::ids_at;

const FIRST: &str = "id,dtg,geom\n1,2016-01-01T10:00:00Z,POINT (10 10)\n";
const SECOND: &str = "id,dtg,geom\n2,2016-01-01T11:00:00Z,POINT (10 10)\n\
                      3,2016-02-03T00:00:00Z,POINT (-75 38)\n";

#[test]
#[ignore = "needs servers"]
fn leaf_and_bucket_tables_return_every_row() {
    let cases = [
        ("daily", "2016/01/01_0001.parquet"),
        ("daily --bucket-storage", "2016/01/01/0002.parquet"),
        ("daily,z2-2bit", "2016/01/01/3_0001.parquet"),
        ("z2-2bit", "3_0001.parquet"),
    ];
    for store in QUERYABLE {
        for (scheme, second_file) in cases {
            let lake = Lake::on(store);
            lake.write(FIRST, &format!("append --scheme {scheme} TRINO"));
            lake.write(SECOND, "append TRINO");
            assert_eq!(lake.query("SELECT id FROM {t}"), ["1", "2", "3"], "{scheme} on {store:?}");
            assert!(lake.files("all.parquet").contains(&second_file.into()), "{scheme}");
        }
    }
}

#[test]
#[ignore = "needs servers"]
fn a_stock_catalog_refuses_a_scheme_before_the_commit() {
    let lake = Lake::in_catalog("stock", Store::S3);
    let property = "hive.allow-register-partition-procedure";
    fails(lake.load(FIRST, "append --scheme daily TRINO"), 1, &[property]);
    assert_eq!(lake.files(""), [""; 0]);
}

const FEED: &str = "append --source ads --load-time 2022-12-22T09:30:00Z";

#[test]
#[ignore = "needs servers"]
fn each_version_of_a_feed_is_a_table() {
    for store in QUERYABLE {
        let lake = Lake::in_catalog("stock", store);
        lake.write("id\n1\n", &format!("{FEED} TRINO"));
        lake.write("id\n2\n", "append --source ads --load-time 2022-12-23T09:30:00Z TRINO");
        let report = lake.write("id,clicks\n3,7\n", &format!("{FEED} TRINO"));
        assert_eq!(report["tables_registered"], json!([format!("{}_v2", lake.name)]));
        assert_eq!(lake.tables(), ["t_v1", "t_v2"]);
        assert_eq!(lake.query("SELECT * FROM {t}_v1"), ["1|20221222", "2|20221223"]);
        assert_eq!(lake.query("SELECT id, clicks FROM {t}_v2 WHERE dt = '20221222'"), ["3|7"]);
    }
}

#[test]
#[ignore = "needs servers"]
fn a_feed_on_azure_has_versions() {
    let lake = Lake::on(Store::Azure);
    lake.write("id\n1\n", FEED);
    let report = lake.write("id,clicks\n2,7\n", FEED);
    let file = report["files_written"][0].as_str().unwrap();
    assert!(file.starts_with("parquet/ads_v2/dt=20221222/"), "{file}");
    assert!(file.ends_with("_20221222093000.00000.SNAPPY.parquet"), "{file}");
    assert_eq!(ids_at(&format!("{}/{file}", lake.location)), ["2"]);
    assert_eq!(ids_at(&format!("{}/parquet/ads_v1", lake.location)), ["1"]);
}
