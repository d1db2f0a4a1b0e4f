//! Loads that outgrow their memory or their files.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{RecordBatch, StringArray};
use lakeql_pipeline::LoadStrategy::Append;
use lakeql_pipeline::{
    CompactOptions, Compression, Input, Table, WriteConfig, execute_write_pipeline,
};
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use parquet::file::statistics::Statistics;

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
    config.files.file_size = Some(64 << 10);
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
    assert_eq!(table.compact(options.clone()).await.unwrap().files_removed, [""; 0]);
    options.files.file_size = Some(256 << 20);
    assert_eq!(table.compact(options).await.unwrap().files_written.len(), 1);
    assert!(ids(read(&table).await.values()).into_iter().eq(0..10_000));
}

#[tokio::test]
async fn too_many_partitions_are_refused() {
    let (table, mut config) = (memory(), by_part());
    config.files.max_partitions = 10;
    assert_says(
        execute_write_pipeline(padded(100, 11), &table, config).await,
        &["key", "max_partitions"],
    );
    assert_eq!(paths(&table).await, [""; 0]);
}

async fn footers(table: &Table) -> Vec<ParquetMetaData> {
    let mut footers = Vec::new();
    for file in table.storage().list("all.parquet").await.unwrap() {
        let content = table.storage().get(&file.path).await.unwrap().unwrap();
        footers.push(ParquetMetaDataReader::new().parse_and_finish(&content).unwrap());
    }
    footers
}

#[tokio::test]
async fn files_streamed_side_by_side_have_every_row_and_true_statistics() {
    let (directory, mut config) = (tempfile::tempdir().unwrap(), by_part());
    let table = on_disk(&directory);
    // Room for four streams, so that two partitions have to wait.
    config.files.memory = 64 << 20;
    execute_write_pipeline(padded(300_000, 6), &table, config).await.unwrap();

    let (files, footers) = (read(&table).await, footers(&table).await);
    assert_eq!(files.len(), 6);
    for ((file, footer), part) in files.values().zip(footers).zip(0..) {
        let ids = ids([file]);
        assert!(ids.iter().copied().eq((part..300_000).step_by(6)));
        assert!(footer.num_row_groups() > 2);
        let mut rest = &ids[..];
        for group in footer.row_groups() {
            let own = rest.split_off(..group.num_rows() as usize).unwrap();
            let Some(Statistics::Int64(range)) = group.column(0).statistics() else { panic!() };
            assert_eq!((range.min_opt(), range.max_opt()), (own.first(), own.last()));
        }
    }
}

#[tokio::test]
async fn snappy_is_left_out_only_where_it_saves_nothing() {
    let noise = |id: i64| (id * id).wrapping_mul(0x1e37_79b9_7f4a_7c15).rotate_left(23) ^ id;
    for (compression, expected) in
        [(Compression::Snappy, ["UNCOMPRESSED", "SNAPPY"]), (Compression::Zstd, ["ZSTD"; 2])]
    {
        let (table, mut config) = (memory(), by_part());
        config.files.compression = Some(compression);
        let batch = RecordBatch::try_from_iter([
            ("part", int64((0..8000).map(|id| id % 4))),
            ("noise", int64((0..8000).map(noise))),
            ("padding", Arc::new(StringArray::from_iter_values((0..8000).map(padding)))),
        ]);
        execute_write_pipeline(Input::batches(vec![batch.unwrap()]), &table, config).await.unwrap();
        let footer = footers(&table).await.pop().unwrap();
        let columns = footer.row_group(0).columns();
        let codecs = columns.iter().map(|column| column.compression_codec().to_string());
        assert_eq!(Vec::from_iter(codecs), expected);
    }
}
