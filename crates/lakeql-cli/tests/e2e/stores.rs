//! Object stores as a place for tables, and for input.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::lake::{BUCKET, Lake, Store, fails, setting, sorted, succeeds};

const AWS_KEYS: [&str; 2] = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"];

/// The `id`s that an input location holds, by way of a copy on disk that Trino reads.
pub(crate) fn ids_at(input: &str) -> Vec<String> {
    let copy = Lake::on(Store::Disk);
    succeeds(copy.load_from(input, "full_load TRINO"));
    copy.query("SELECT id FROM {t}")
}

#[test]
#[ignore = "needs servers"]
fn each_strategy_leaves_its_keys_escaped_once() {
    let lake = Lake::on(Store::S3);
    let records = "id,k\n1,a/b\n2,50% + tax\n3,ü?#\n4,a%2Fb\n";
    let keys = ["k=50%25 + tax", "k=a%252Fb", "k=a%2Fb", "k=ü%3F%23"];

    lake.write(records, "full_load");
    let first = lake.files("latest.parquet");
    assert_eq!((first.len(), lake.partitions().len()), (1, 0));

    lake.write(records, "append --partition-column k");
    assert_eq!(lake.partitions(), keys);
    assert_eq!(lake.files("latest.parquet"), first);

    let report = lake.write(records, "full_load_append");
    assert_eq!(lake.partitions(), keys.map(|key| [key; 2]).concat());
    assert_eq!(report["files_removed"], json!([format!("latest.parquet/{}", first[0])]));
    assert_eq!(lake.files("latest.parquet").len(), 1);

    lake.write(records, "overwrite_partitions");
    assert_eq!(lake.partitions(), keys);
    assert_eq!(lake.files("_lakeql/staging"), [""; 0]);
}

#[test]
#[ignore = "needs servers"]
fn a_minio_config_needs_only_minio_keys() {
    let lake = Lake::on(Store::S3);
    let config = json!({
        "type": "minio",
        "endpoint": setting("LAKEQL_E2E_S3_ENDPOINT"),
        "region": setting("AWS_REGION"),
        "bucket": BUCKET,
        "basePath": lake.id,
        "loadStrategy": "append",
        "partitioning": "day",
    });
    let mut command = lake.command("write");
    command.arg("--config").arg(lake.file("json", config.to_string()));
    command.arg(lake.file("csv", "id,day\n1,2025-03-20\n"));
    command.env_remove(AWS_KEYS[0]).env_remove(AWS_KEYS[1]);
    succeeds(command);
    assert_eq!(lake.partitions(), ["year=2025/month=03/day=20"]);
}

#[test]
#[ignore = "needs servers"]
fn missing_keys_are_reported_at_once() {
    let lake = Lake::on(Store::S3);
    let mut command = lake.load("id\n1\n", "append");
    command.env_remove(AWS_KEYS[0]).env_remove(AWS_KEYS[1]);
    // A search for a role would end at MinIO too.
    command.env("AWS_METADATA_ENDPOINT", setting("LAKEQL_E2E_S3_ENDPOINT"));
    let start = Instant::now();
    fails(command, 2, &AWS_KEYS[..1]);
    assert!(start.elapsed() < Duration::from_secs(5));
}

#[test]
#[ignore = "needs servers"]
fn a_wrong_key_or_bucket_is_named() {
    let mut lake = Lake::on(Store::S3);
    let mut command = lake.load("id\n1\n", "append");
    command.env(AWS_KEYS[1], "wrong");
    fails(command, 1, &["SignatureDoesNotMatch"]);

    lake.location = "s3://absent/table".into();
    fails(lake.load("id\n1\n", "append"), 1, &["s3://absent", "NoSuchBucket"]);
}

#[test]
#[ignore = "needs servers"]
fn input_is_an_object_a_prefix_or_a_glob() {
    let source = Lake::on(Store::S3);
    let report = source.write("id,k\n1,a b\n2,b/c\n3,b2\n", "append --partition-column k");
    let (root, first) = (&source.location, report["files_written"][0].as_str().unwrap());
    assert_eq!(ids_at(&format!("{root}/{first}")), ["1"]);
    assert_eq!(ids_at(&format!("{root}/all.parquet")), ["1", "2", "3"]);
    assert_eq!(ids_at(&format!("{root}/all.parquet/k=b*/*.parquet")), ["2", "3"]);
    fails(source.load_from(format!("{root}/absent/*.csv"), "append"), 1, &["absent/*.csv"]);
}

/// About 10 MB that no encoding shrinks, which is more than one part of an upload.
fn large_csv() -> String {
    let hash = |seed: (u32, u32)| {
        let mut hasher = DefaultHasher::new();
        seed.hash(&mut hasher);
        format!("{:016x}", hasher.finish())
    };
    let row = |id| format!("{id},x{}\n", String::from_iter((0..64).map(|word| hash((id, word)))));
    format!("id,pad\n{}", String::from_iter((0..10_000).map(row)))
}

#[test]
#[ignore = "needs servers"]
fn a_file_of_several_parts_reads_back() {
    let records = large_csv();
    for store in [Store::S3, Store::Azure] {
        let lake = Lake::on(store);
        let report = lake.write(&records, "full_load --compression none");
        assert_eq!(report["files_written"].as_array().unwrap().len(), 1);
        assert!(report["bytes_written"].as_u64().unwrap() > 8 << 20);

        let copy = Lake::on(Store::Disk);
        succeeds(copy.load_from(format!("{}/latest.parquet", lake.location), "full_load TRINO"));
        let lines = copy.query("SELECT format('%s,%s', id, pad) FROM {t}");
        assert!(lines == sorted(records.lines().skip(1).map(Into::into)), "{store:?}");
    }
}

#[test]
#[ignore = "needs servers"]
fn azure_takes_every_strategy() {
    let lake = Lake::on(Store::Azure);
    lake.write("id,k\n1,a/b\n2,ü %\n", "full_load_append --partition-column k");
    lake.write("id,k\n3,ü %\n", "overwrite_partitions");
    lake.write("id,k\n4,a/b\n", "append --load-id once");
    assert_eq!(lake.write("id,k\n4,a/b\n", "append --load-id once")["already_loaded"], true);
    lake.write("id\n5\n", "full_load");
    assert_eq!(lake.run("compact TABLE")["records_written"], 2);
    assert_eq!(ids_at(&format!("{}/all.parquet", lake.location)), ["1", "3", "4"]);
    assert_eq!(ids_at(&format!("{}/latest.parquet", lake.location)), ["5"]);
}
