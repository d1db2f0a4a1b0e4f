//! What a service relies on beside loading: errors, metadata, its own store, and layers that agree.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StructArray};
use arrow_schema::{DataType, Field, Schema};
use lakeql_pipeline::LoadStrategy::Append;
use lakeql_pipeline::chrono::{DateTime, TimeDelta, Utc};
use lakeql_pipeline::partition::{Filter, Partitioner, PartitioningConfig, Tz};
use lakeql_pipeline::storage::object_store::memory::InMemory;
use lakeql_pipeline::{CompactOptions, Effect, Input, Table, TableFormat, execute_write_pipeline};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::store::{Request, Verdict, judged, killed_at};
use crate::support::*;

#[tokio::test]
async fn a_failed_retry_of_a_committed_load_never_says_unchanged() {
    let retry = async |table: &Table| {
        execute_write_pipeline(rows(&[1]), table, with_id(by_day(Append), "once")).await
    };
    let (finished, unfinished) = (memory(), memory());
    retry(&finished).await.unwrap();
    let error = retry(&killed_at(&unfinished, Request::CopyStarts)).await.unwrap_err();
    assert_eq!(error.effect(), Effect::Committed);

    let mut failures = 0;
    for (table, outage) in [(&finished, 1), (&finished, 999), (&unfinished, 1), (&unfinished, 999)]
    {
        for first in 0..30 {
            let (table, mut count) = (copy(&**table.storage(), memory()).await, 0);
            let failing = judged(&table, move |_| {
                count += 1;
                if (first + 1..=first + outage).contains(&count) {
                    Verdict::Fail
                } else {
                    Verdict::Pass
                }
            });
            if let Err(error) = retry(&failing).await {
                assert!(matches!(error.effect(), Effect::Committed | Effect::Unknown), "{error}");
                failures += 1;
            }
            assert!(retry(&table).await.unwrap().already_loaded);
            assert_eq!(history(&table).await, [1]);
        }
    }
    assert!(failures > 10);
}

#[tokio::test]
async fn only_what_may_pass_is_transient() {
    use lakeql_pipeline::storage::StorageError;
    use lakeql_pipeline::{Outdated, PipelineError};

    let failed = |kind: std::io::ErrorKind| {
        PipelineError::from(StorageError::other("write", "a", std::io::Error::from(kind)))
    };
    let timed_out = || failed(std::io::ErrorKind::TimedOut);
    let transient = [
        timed_out(),
        PipelineError::PublishPending(Box::new(timed_out())),
        PipelineError::StateUnknown(Box::new(timed_out())),
        Outdated::Definition.into(),
    ];
    assert!(transient.iter().all(PipelineError::is_transient));
    let lasting = [
        failed(std::io::ErrorKind::PermissionDenied),
        Outdated::BookmarkMoved("offset".into()).into(),
        load(&memory(), Append, &[0]).await.unwrap_err(),
    ];
    assert!(!lasting.iter().any(PipelineError::is_transient));
}

#[tokio::test]
async fn a_table_lies_on_the_callers_own_store() {
    let store = Arc::new(InMemory::new());
    let open = || Table::on_object_store(store.clone(), "s3://lake/orders").unwrap();
    load(&open(), Append, &[1, 2]).await.unwrap();
    assert_eq!(history(&open()).await, [1, 2]);
}

#[tokio::test]
async fn arrow_metadata_is_kept_and_a_columns_survives_compaction() {
    let described =
        |name, unit| Field::new(name, DataType::Int64, true).with_metadata([("unit", unit)]);
    let nested = StructArray::from(vec![(Arc::new(described("Depth", "m")), int64([2]))]);
    let fields =
        vec![described("Weight", "kg"), Field::new_struct("at", nested.fields().clone(), true)];
    let schema = Schema::new(fields).with_metadata([("origin", "scale"), ("pandas", "{}")]);
    let columns: Vec<ArrayRef> = vec![int64([1]), Arc::new(nested)];
    let batch = RecordBatch::try_new(Arc::new(schema), columns).unwrap();
    let units = |schema: &Schema| {
        let fields = schema.flattened_fields().into_iter();
        Vec::from_iter(fields.filter_map(|field| field.metadata().get("unit").cloned()))
    };

    let table = memory();
    execute_write_pipeline(Input::batches(vec![batch]), &table, partitioned(Append, "false"))
        .await
        .unwrap();
    let file = read(&table).await.into_values().next().unwrap().schema();
    assert_eq!(units(&file), ["kg", "m"]);
    assert_eq!(Vec::from_iter(file.metadata().iter().map(|(key, _)| key.as_str())), ["origin"]);

    append_json(&table, json!([{ "weight": 3 }])).await.unwrap();
    assert_eq!(table.compact(CompactOptions::default()).await.unwrap().files_removed.len(), 2);
    assert_eq!(units(read(&table).await.into_values().next().unwrap().schema_ref()), ["kg", "m"]);
    assert_eq!(units(&table.schema().await.unwrap()), ["kg", "m"]);
}

#[tokio::test]
async fn a_rewrite_keeps_the_footer_metadata_that_all_its_files_have() {
    let table = memory();
    for job in ["1", "2"] {
        let mut config = partitioned(Append, "false");
        let pairs = [("job", job), ("source", "shop")];
        config.files.parquet.metadata = pairs.map(|(key, value)| (key.into(), value.into())).into();
        execute_write_pipeline(Input::records([json!({ "id": job })]), &table, config)
            .await
            .unwrap();
    }
    table.compact(CompactOptions::default()).await.unwrap();
    let [file] = Vec::from_iter(read(&table).await.into_values()).try_into().unwrap();
    let kept = file.schema_ref().metadata().iter().map(|(key, value)| format!("{key}={value}"));
    assert_eq!(Vec::from_iter(kept), ["source=shop"]);
}

fn records() -> impl Strategy<Value = Vec<Value>> {
    let record = ("x[a-c /=%:é]{0,3}x", -3..3_i64, any::<bool>(), 1_735_500_000..1_736_000_000_i64);
    let numbered = |(id, (name, n, flag, at)): (usize, (String, i64, bool, i64))| {
        let at = DateTime::from_timestamp(at, 0).unwrap();
        json!({ "id": id, "name": name, "n": n, "flag": flag, "at": at, "on": at.date_naive() })
    };
    prop::collection::vec(record, 1..8)
        .prop_map(move |all| all.into_iter().enumerate().map(numbered).collect())
}

proptest! {
    #![proptest_config(proptest_config(40))]

    #[test]
    fn a_load_a_partitioner_and_a_pruner_agree(
        records in records(),
        by in prop::sample::select(vec!["at", "on", "name/at:year/at:month/at:day", "on/n", "flag/at:year/name"]),
        zone in prop::sample::select(vec![Tz::UTC, Tz::Asia__Tokyo, Tz::America__Los_Angeles]),
        format in prop::sample::select(vec![TableFormat::Hive, TableFormat::Bare]),
    ) {
        block_on(async {
            let (table, mut config, now) = (memory(), partitioned(Append, by), DateTime::UNIX_EPOCH);
            (config.time_zone, config.table_format) = (Some(zone), Some(format));
            execute_write_pipeline(Input::records(records.clone()), &table, config).await.unwrap();

            let layout = table.layout().await.unwrap();
            assert_eq!(layout.to_string().parse(), Ok(layout.clone()));
            let alone = PartitioningConfig { partitioning: by.parse().unwrap(), ..Default::default() };
            let alone = Partitioner::new(format.spelled(&alone.resolve().unwrap().layout().unwrap()), now);
            let partitioners = [table.partitioner(now).await.unwrap(), alone.with_time_zone(zone)];
            let mut file_of = BTreeMap::new();
            for (path, batch) in read(&table).await {
                file_of.extend(integers(&batch, "id").into_iter().map(|id| (id as usize, path.clone())));
            }
            for (id, record) in records.iter().enumerate() {
                let directory = file_of[&id].trim_start_matches("all.parquet/").rsplit_once('/').unwrap().0;
                for partitioner in &partitioners {
                    assert_eq!(partitioner.path(record, 0).unwrap().as_str(), directory);
                }
            }

            let from: DateTime<Utc> = serde_json::from_value(records[0]["at"].clone()).unwrap();
            // A date is a day in the table's zone, which may be another than the instant's.
            let filter = Filter { from: Some(from - TimeDelta::days(1)), ..Filter::default() };
            let (pruner, found) = (table.pruner(&filter).await.unwrap(), table.files(&filter).await.unwrap());
            let mut all = table.files(&Filter::default()).await.unwrap();
            all.retain(|path| pruner.may_match(path));
            assert_eq!(all, found);
            assert!(found.contains(&file_of[&0]));
            let files = table.files_with_facts(&Filter::default()).await.unwrap();
            let rows: u64 = files.iter().map(|file| file.facts.as_ref().unwrap().rows).sum();
            assert_eq!(rows, records.len() as u64);
        });
    }
}
