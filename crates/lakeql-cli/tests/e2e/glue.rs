//! Each kind of table, as boto3 reads it back from moto's Glue.

use std::fs;

use crate::lake::{Lake, Store, all_succeed, fails, python, sorted};

const BY_KEY: &str = "--partition-column k GLUE";

#[track_caller]
fn assert_holds(lake: &Lake, expected: &[&str]) {
    let root = match lake.location.starts_with('/') {
        true => format!("file://{}", lake.location),
        false => lake.location.clone(),
    };
    let found = python(include_str!("glue.py"), &[&lake.id, &root]);
    assert_eq!(found, sorted(expected.iter().map(ToString::to_string)));
}

#[test]
#[ignore = "needs servers"]
fn a_pair_follows_new_columns_and_struct_fields() {
    let lake = Lake::on(Store::S3);
    let flags = format!("full_load_append {BY_KEY}");
    lake.write(r#"{"k":"a b/ü","old":1,"s":{"x":1}}"#, &flags);
    let report = lake.write(r#"{"k":"c","s":{"x":2,"y":"z"},"new":true}"#, &flags);
    assert_eq!(report["tables_registered"][0], format!("{}.t_all", lake.id));
    assert_holds(
        &lake,
        &[
            "t_all parquet at ./all.parquet (old:bigint s:struct<x:bigint,y:string> new:boolean) by (k:string)",
            "t_all a b/ü at ./k=a b%2Fü",
            "t_all c at ./k=c",
            "t_latest parquet at ./latest.parquet (k:string s:struct<x:bigint,y:string> new:boolean) by ()",
        ],
    );
}

#[test]
#[ignore = "needs servers"]
fn each_version_of_a_feed_is_a_table() {
    let lake = Lake::on(Store::S3);
    lake.write("id\n1\n", "append --source ads --load-time 2022-12-19 GLUE");
    lake.write("id,n\n2,x\n", "append --source ads --load-time 2022-12-20 GLUE");
    assert_holds(
        &lake,
        &[
            "t_v1 parquet at ./parquet/ads_v1 (id:bigint) by (dt:string)",
            "t_v1 20221219 at ./dt=20221219",
            "t_v2 parquet at ./parquet/ads_v2 (id:bigint n:string) by (dt:string)",
            "t_v2 20221220 at ./dt=20221220",
        ],
    );
}

#[test]
#[ignore = "needs servers"]
fn a_scheme_is_registered_by_location() {
    let lake = Lake::on(Store::S3);
    let records = "dtg,geom\n2016-01-01,POINT (10 10)\n2016-01-02,\"LINESTRING (0 0, 9 9)\"\n";
    lake.write(records, "append --scheme monthly,xz2-4bit GLUE");
    assert_holds(
        &lake,
        &[
            "t parquet at ./all.parquet (dtg:date geom:binary) by (partition_1:string partition_2:string)",
            "t 2016,01 at ./2016/01",
        ],
    );
}

#[test]
#[ignore = "needs servers"]
fn a_bare_table_loses_the_partitions_and_columns_that_a_full_load_lacks() {
    let lake = Lake::on(Store::S3);
    lake.write("k,v,old\na,1,1\nb,2,2\n", &format!("append --table-format bare {BY_KEY}"));
    lake.write("k,v\nb,3\nc,4\n", "full_load GLUE");
    assert_holds(
        &lake,
        &["t parquet at . (v:bigint) by (k:string)", "t b at ./k=b", "t c at ./k=c"],
    );
}

#[test]
#[ignore = "needs servers"]
fn a_delta_table_has_no_partitions_in_the_catalog() {
    let lake = Lake::on(Store::S3);
    lake.write("k,v\na,1\n", &format!("append --table-format delta {BY_KEY}"));
    assert_eq!(lake.write("k,v\nb,2\n", "append")["notes"], serde_json::json!([]));
    lake.write("k,v,new\nc,3,x\n", "append GLUE");
    assert_holds(&lake, &["t DELTA at . (v:bigint new:string) by (k:string)"]);
}

#[test]
#[ignore = "needs servers"]
fn register_catches_up_and_drops_what_is_gone() {
    let lake = Lake::on(Store::Disk);
    all_succeed(
        ["a", "b"].map(|k| lake.load(&format!("k,v\n{k},1\n"), &format!("append {BY_KEY}"))),
    );
    lake.write("k,v\nc,1\n", "append");
    fs::remove_dir_all(lake.directory.join("all.parquet/k=a")).unwrap();
    lake.run("register TABLE GLUE");
    assert_holds(
        &lake,
        &["t parquet at ./all.parquet (v:bigint) by (k:string)", "t b at ./k=b", "t c at ./k=c"],
    );
}

#[test]
#[ignore = "needs servers"]
fn a_table_over_another_location_is_left_alone() {
    let (owner, other) = (Lake::on(Store::S3), Lake::on(Store::S3));
    owner.write("k,v\na,1\n", &format!("append {BY_KEY}"));
    let taken = format!("--glue --table {}.t", owner.id);
    fails(other.load("k,w\nb,1\n", &format!("append {taken}")), 1, &["another name"]);
    assert_eq!(other.files(""), [""; 0]);
    other.write("k,w\nb,1\n", "append --partition-column k");
    fails(other.command(&format!("register TABLE {taken}")), 1, &["another name"]);
    assert_holds(&owner, &["t parquet at ./all.parquet (v:bigint) by (k:string)", "t a at ./k=a"]);
}

#[test]
#[ignore = "needs servers"]
fn credentials_come_from_a_profile_or_stop_the_load() {
    let lake = Lake::on(Store::Disk);
    let without_keys = || {
        let mut load = lake.load("v\n1\n", "full_load GLUE");
        load.env_remove("AWS_ACCESS_KEY_ID").env_remove("AWS_SECRET_ACCESS_KEY");
        load
    };
    fails(without_keys(), 1, &["no credentials"]);
    assert_eq!(lake.files(""), [""; 0]);

    let profile = "[profile p]\naws_access_key_id = a\naws_secret_access_key = b\n";
    let mut load = without_keys();
    load.env("AWS_CONFIG_FILE", lake.file("ini", profile)).env("AWS_PROFILE", "p");
    all_succeed([load]);
    assert_holds(&lake, &["t parquet at ./latest.parquet (v:bigint) by ()"]);
}
