//! Loads that outgrow their memory or their files.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{RecordBatch, StringArray};
use lakeql_pipeline::LoadStrategy::Append;
use lakeql_pipeline::{CompactOptions, Input, WriteConfig, execute_write_pipeline};

use crate::support::*;

const SMALLEST_BUDGET: u64 = 16 << 20;

fn rank(id: i64) -> i64 {
    id * 7919 % 101
}

/// 256 bytes that no dictionary can hold.
fn padding(id: i64) -> String {
    format!("{:016x}", (id as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)).repeat(16)
}

/// Rows that go round the partitions. 100,000 of them take over 25 MiB.
fn padded(rows: i64, partitions: i64) -> Input {
    let batch = |start: i64| {
        let ids = start..rows.min(start + 5000);
        RecordBatch::try_from_iter([
            ("id", int64(ids.clone())),
            ("part", int64(ids.clone().map(|id| id % partitions))),
            ("rank", int64(ids.clone().map(rank))),
            ("padding", Arc::new(StringArray::from_iter_values(ids.map(padding)))),
        ])
        .unwrap()
    };
    Input::batches((0..rows).step_by(5000).map(batch).collect())
}

fn by_part() -> WriteConfig {
    let mut config = partitioned(Append, "key=part");
    config.files.memory = SMALLEST_BUDGET;
    config
}

/// The ids in file order, having checked that each row is whole.
fn ids<'a>(files: impl IntoIterator<Item = &'a RecordBatch>) -> Vec<i64> {
    let ids_of = |file: &RecordBatch| {
        let ids = integers(file, "id");
        let paddings = file["padding"].as_string::<i32>().iter();
        assert!(paddings.zip(&ids).all(|(text, &id)| text == Some(&padding(id))));
        ids
    };
    files.into_iter().flat_map(ids_of).collect()
}

#[tokio::test]
async fn thousands_of_partitions_get_one_file_each_in_input_order() {
    let table = memory();
    execute_write_pipeline(padded(100_000, 2000), &table, by_part()).await.unwrap();
    let files = read(&table).await;
    assert_eq!(files.len(), 2000);
    for (path, file) in &files {
        let part: i64 = path.split(['=', '/']).nth(2).unwrap().parse().unwrap();
        assert_eq!(ids([file]), Vec::from_iter((part..100_000).step_by(2000)), "{path}");
    }
}

#[tokio::test]
async fn a_sort_that_spills_is_stable() {
    let (table, mut config) = (memory(), by_part());
    config.files.sort_by = vec!["rank".into()];
    execute_write_pipeline(padded(100_000, 1), &table, config).await.unwrap();
    let mut expected = Vec::from_iter(0..100_000);
    expected.sort_by_key(|&id| rank(id));
    assert!(ids(read(&table).await.values()) == expected);
}

#[tokio::test]
async fn files_are_split_at_their_size_and_compaction_joins_them_in_order() {
    let (table, mut config) = (memory(), by_part());
    config.files.file_size = 64 << 10;
    execute_write_pipeline(padded(10_000, 1), &table, config.clone()).await.unwrap();
    let files = table.storage().list("all.parquet").await.unwrap();
    let sizes: Vec<u64> = files.iter().map(|file| file.size >> 10).collect();
    let (last, full) = sizes.split_last().unwrap();
    assert!(
        full.len() > 3 && *last <= 72 && full.iter().all(|size| (32..=72).contains(size)),
        "{sizes:?} KiB"
    );
    assert!(ids(read(&table).await.values()).into_iter().eq(0..10_000));

    let mut options = CompactOptions::default();
    options.files = config.files;
    assert_eq!(table.compact(options).await.unwrap().files_removed, [""; 0]);
    assert_eq!(table.compact(CompactOptions::default()).await.unwrap().files_written.len(), 1);
    assert!(ids(read(&table).await.values()).into_iter().eq(0..10_000));
}

#[tokio::test]
async fn too_many_partitions_are_refused() {
    let (table, mut config) = (memory(), by_part());
    config.files.max_partitions = 10;
    assert_says(
        execute_write_pipeline(padded(100, 11), &table, config).await,
        &["key", "--max-partitions"],
    );
    assert_eq!(paths(&table).await, [""; 0]);
}
