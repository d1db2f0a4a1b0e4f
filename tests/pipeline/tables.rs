//! What a table remembers, and how loads fit into it: drift, adoption and the state format.

use std::path::Path;

use arrow_array::RecordBatch;
use arrow_schema::DataType;
use lakeql_pipeline::LoadStrategy::{Append, FullLoad, OverwritePartitions};
use lakeql_pipeline::partition::Filter;
use lakeql_pipeline::storage::DiskStorage;
use lakeql_pipeline::{CompactOptions, Table, WriteConfig, WriteReport, execute_write_pipeline};
use parquet::arrow::ArrowWriter;
use serde_json::json;

use crate::store::{Request, Stalled, folding_case};
use crate::support::*;

fn schema(report: &WriteReport) -> Vec<String> {
    report.schema.iter().map(|column| format!("{} {}", column.name, column.data_type)).collect()
}

fn widening(column: &str, data_type: &str) -> CompactOptions {
    let mut options = CompactOptions::default();
    options.column_types = vec![(column.into(), data_type.parse().unwrap())];
    options
}

#[tokio::test]
async fn a_later_load_may_omit_the_partitioning_but_not_change_it() {
    let table = memory();
    load(&table, Append, &[11]).await.unwrap();
    let report =
        execute_write_pipeline(rows(&[22]), &table, WriteConfig::new(Append)).await.unwrap();
    assert!(report.files_written[0].starts_with("all.parquet/year=2025/month=01/day=02/"));
    let changed =
        execute_write_pipeline(rows(&[33]), &table, partitioned(Append, "id/dtg:year")).await;
    assert_says(changed, &["partitioning", "month", "id"]);
}

#[tokio::test]
async fn overwriting_needs_partitions_that_the_user_chose() {
    for (by, remedy) in [("false", "full_load"), ("true", "load_time")] {
        assert_says(
            execute_write_pipeline(rows(&[11]), &memory(), partitioned(OverwritePartitions, by))
                .await,
            &[remedy],
        );
    }
}

#[tokio::test]
async fn the_tables_types_win_and_new_columns_join_at_the_end() {
    let table = memory();
    append_json(&table, json!([{ "price": 1.5, "old": "x", "at": { "x": 1 } }])).await.unwrap();
    let report =
        append_json(&table, json!([{ "new": true, "at": { "y": 2 }, "price": 2 }])).await.unwrap();
    assert_eq!(
        schema(&report),
        ["price double", "old string", "at struct<x:bigint,y:bigint>", "new boolean"]
    );
    let file = &read(&table).await[&report.files_written[0]];
    assert_eq!((file["price"].data_type(), file["old"].null_count()), (&DataType::Float64, 1));
}

#[tokio::test]
async fn a_value_that_does_not_fit_is_refused_until_the_column_is_widened() {
    let table = memory();
    append_json(&table, json!([{ "count": 1 }])).await.unwrap();
    let (before, drifted) =
        (paths(&table).await, json!([{ "count": 2 }, { "count": 1.5 }, { "count": 2.5 }]));
    assert_says(append_json(&table, drifted.clone()).await, &["count", "bigint", "double", "1.5"]);
    assert_eq!(paths(&table).await, before);

    table.compact(widening("count", "double")).await.unwrap();
    append_json(&table, drifted).await.unwrap();
    assert!(read(&table).await.values().all(|file| file["count"].data_type().is_floating()));
    assert_says(table.compact(widening("count", "bigint")).await, &["1.5"]);
}

#[tokio::test]
async fn widening_also_covers_a_load_that_commits_meanwhile() {
    let table = memory();
    load(&table, Append, &[11]).await.unwrap();
    let widen = |client: Table| async move { client.compact(widening("id", "double")).await };
    let stalled = Stalled::at(&table, Request::Create, widen).await;
    load(&table, Append, &[22]).await.unwrap();
    assert_eq!(stalled.finish().await.unwrap().records_written, 2);
    assert!(read(&table).await.values().all(|file| file["id"].data_type().is_floating()));
}

#[tokio::test]
async fn a_full_load_may_change_the_schema_freely() {
    let table = memory();
    load(&table, FullLoad, &[11]).await.unwrap();
    let report = execute_write_pipeline(
        json_records(json!([{ "id": "x" }])),
        &table,
        WriteConfig::new(FullLoad),
    )
    .await;
    assert_eq!(schema(&report.unwrap()), ["id string"]);
}

/// A table of files with `id` 1, as another tool leaves them.
async fn foreign(directories: &[&str]) -> Table {
    let (table, batch) = (memory(), RecordBatch::try_from_iter([("id", int64([1]))]).unwrap());
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    let content = writer.into_inner().unwrap();
    for directory in directories {
        let path = format!("all.parquet/{directory}/part-00000.snappy.parquet");
        table.storage().upload(&path, content.clone().into()).await.unwrap();
    }
    table
}

#[tokio::test]
async fn another_tools_table_is_adopted_with_its_spelling_and_its_types() {
    let table = foreign(&["year=2025/month=1/day=1", "year=2025/month=1/day=2"]).await;
    let drifted = json_records(json!([{ "id": 1.5, "dtg": "2025-01-01" }]));
    assert_says(execute_write_pipeline(drifted, &table, by_day(Append)).await, &["1.5"]);
    for strategy in [OverwritePartitions, Append] {
        let report = load(&table, strategy, &[11]).await.unwrap();
        assert!(report.files_written[0].starts_with("all.parquet/year=2025/month=1/day=1/"));
    }
    assert_eq!(history(&table).await, [1, 11, 11]);
}

#[tokio::test]
async fn other_keys_or_mixed_spellings_are_not_adopted() {
    for directories in
        [&["region=eu"][..], &["year=2025/month=1/day=1", "year=2025/month=01/day=02"]]
    {
        let table = foreign(directories).await;
        assert_says(load(&table, Append, &[11]).await, &["cannot be adopted"]);
        assert_eq!(paths(&table).await.len(), directories.len());
    }
}

#[tokio::test]
async fn keys_that_differ_in_case_are_refused_only_where_they_would_share_a_directory() {
    let add = async |table: &Table, countries: &[&str]| {
        let records =
            countries.iter().map(|country| json!({ "country": country, "dtg": "2025-01-01" }));
        execute_write_pipeline(
            json_records(records.collect()),
            table,
            partitioned(Append, "country/dtg:year"),
        )
        .await
    };
    assert_eq!(add(&memory(), &["de", "DE"]).await.unwrap().partitions, 2);

    let table = folding_case(&memory());
    assert_says(add(&table, &["de", "DE"]).await, &["country=de", "country=DE"]);
    add(&table, &["de"]).await.unwrap();
    add(&table, &["de", "FR"]).await.unwrap();
    assert_says(add(&table, &["DE"]).await, &["ignores case"]);
}

#[tokio::test]
async fn a_newer_format_is_refused_by_name() {
    let table = memory();
    load(&table, Append, &[11]).await.unwrap();
    table.storage().upload("_lakeql/log/0000000002.json", r#"{"format":3}"#.into()).await.unwrap();
    let before = paths(&table).await;
    assert_says(load(&table, Append, &[21]).await, &["format version 3", "upgrade"]);
    assert_says(table.recover(Default::default()).await, &["format version 3"]);
    assert_eq!(paths(&table).await, before);
}

/// The fixture is never regenerated: later versions must open it as it is.
#[tokio::test]
async fn a_table_and_a_feed_of_format_1_still_open() {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("data/format-1");
    let root = copy(&DiskStorage::new(fixture).unwrap(), memory()).await;
    let [table, feed] = &root.parts().await.unwrap()[..] else { panic!("a table and a feed") };
    assert!(table.describe().await.unwrap().has_unfinished_load);

    for (table, files) in [(table, 4), (feed, 2)] {
        let repeat =
            execute_write_pipeline(rows(&[11]), table, with_id(WriteConfig::new(Append), "first"))
                .await;
        assert!(repeat.unwrap().already_loaded);
        assert_eq!(table.files(&Filter::default()).await.unwrap().len(), files);
    }
    let report =
        execute_write_pipeline(rows(&[41]), table, WriteConfig::new(Append)).await.unwrap();
    assert!(report.files_written[0].starts_with("all.parquet/year=2025/month=01/day=01/"));
    assert_eq!(
        schema(&report),
        [
            "id bigint",
            "dtg date",
            "unit_price double",
            "place struct<city:string,tags:array<string>>"
        ]
    );
    let report = execute_write_pipeline(rows(&[71]), feed, WriteConfig::new(Append)).await.unwrap();
    assert!(report.files_written[0].starts_with("parquet/orders_v2/dt=20250101/"));
    assert_eq!(
        Contents::of(&root).await,
        Contents { history: vec![11, 12, 23, 41, 51, 61, 71], snapshot: vec![11, 12] }
    );
}
