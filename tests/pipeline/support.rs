//! Sample loads, and a table as a reader without lakeql sees it.

use std::collections::BTreeMap;
use std::future::Future;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Int64Array, RecordBatch};
use lakeql_pipeline::partition::SchemeConfig;
use lakeql_pipeline::storage::{
    DiskStorage, ObjectStorage, StorageConfig, StorageOperations, StorageType,
};
use lakeql_pipeline::{
    Input, LoadStrategy, PartitionBy, PipelineError, Recovery, Table, Ticket, WriteConfig,
    WriteReport, execute_write_pipeline,
};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

pub(crate) type Loaded = Result<WriteReport, PipelineError>;

pub(crate) fn on_disk(directory: &tempfile::TempDir) -> Table {
    Table::new(Arc::new(DiskStorage::new(directory.path().join("table")).unwrap()))
}

pub(crate) fn memory() -> Table {
    Table::new(Arc::new(ObjectStorage::memory()))
}

/// A new table on the MinIO that `cargo xtask e2e` has started on loopback.
pub(crate) async fn on_minio() -> Table {
    let endpoint = std::env::var("LAKEQL_E2E_S3_ENDPOINT").expect("run `cargo xtask e2e`");
    let mut config = StorageConfig::default();
    config.kind = Some(StorageType::Minio);
    config.endpoint = Some(endpoint);
    config.region = Some("us-east-1".into());
    let unique = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_nanos();
    Table::new(config.open(Some(&format!("s3://lakeql/pipeline-{unique}"))).await.unwrap())
}

/// One record for each id. Its last digit is the day, and so picks the partition.
pub(crate) fn rows(ids: &[i64]) -> Input {
    let record = |id: &i64| json!({ "id": id, "dtg": format!("2025-01-0{}", id % 10) });
    Input::records(ids.iter().map(record).collect::<Vec<_>>())
}

pub(crate) fn partitioned(strategy: LoadStrategy, by: &str) -> WriteConfig {
    WriteConfig::new(strategy).partitioning(by).unwrap()
}

pub(crate) fn by_day(strategy: LoadStrategy) -> WriteConfig {
    let mut config = partitioned(strategy, "dtg");
    config.files.threads = Some(1);
    config
}

/// As [`by_day`], with numbered files.
pub(crate) fn numbered(strategy: LoadStrategy, leaf_storage: bool) -> WriteConfig {
    let (mut config, mut scheme) = (by_day(strategy), SchemeConfig::new("daily"));
    scheme.options.leaf_storage = Some(leaf_storage);
    config.partition_by = Some(PartitionBy::Scheme(scheme));
    config
}

pub(crate) fn with_id(mut config: WriteConfig, load_id: &str) -> WriteConfig {
    config.load_id = Some(load_id.into());
    config
}

pub(crate) async fn load(table: &Table, strategy: LoadStrategy, ids: &[i64]) -> Loaded {
    execute_write_pipeline(rows(ids), table, by_day(strategy)).await
}

/// Appends the records of a JSON array, without partitioning.
pub(crate) async fn append_json(table: &Table, records: Value) -> Loaded {
    execute_write_pipeline(json_records(records), table, partitioned(LoadStrategy::Append, "false"))
        .await
}

pub(crate) fn json_records(records: Value) -> Input {
    Input::records(records.as_array().unwrap().clone())
}

pub(crate) async fn stage(
    table: &Table,
    config: &WriteConfig,
    shares: &[&[i64]],
) -> Result<Vec<Ticket>, PipelineError> {
    let mut tickets = Vec::new();
    for ids in shares {
        tickets.push(table.stage(rows(ids), config.clone()).await?);
    }
    Ok(tickets)
}

/// Recovers, taking every attempt for abandoned.
pub(crate) async fn recover(table: &Table) -> Recovery {
    table.recover(Duration::ZERO).await.unwrap()
}

pub(crate) async fn paths(table: &Table) -> Vec<String> {
    table.storage().list("").await.unwrap().into_iter().map(|file| file.path).collect()
}

pub(crate) async fn staged_paths(table: &Table) -> Vec<String> {
    paths(table).await.into_iter().filter(|path| path.contains("/staging/")).collect()
}

pub(crate) async fn copy(from: &dyn StorageOperations, table: Table) -> Table {
    for file in from.list("").await.unwrap() {
        let content = from.get(&file.path).await.unwrap().unwrap();
        table.storage().upload(&file.path, content).await.unwrap();
    }
    table
}

/// Every file that a reader would take for data, by path.
pub(crate) async fn read(table: &Table) -> BTreeMap<String, RecordBatch> {
    let (mut files, mut paths) = (BTreeMap::new(), paths(table).await);
    if paths.iter().any(|path| path.starts_with("_delta_log/")) {
        paths = table.files(&Default::default()).await.unwrap();
    }
    for path in paths {
        if path.starts_with("_lakeql/") {
            assert!(!path.ends_with(".parquet"), "a recursive glob would read {path}");
            continue;
        }
        let content = table.storage().get(&path).await.unwrap().unwrap();
        let file = ParquetRecordBatchReaderBuilder::try_new(content).unwrap();
        let schema = file.schema().clone();
        let batches: Vec<_> = file.build().unwrap().map(Result::unwrap).collect();
        files.insert(path, arrow_select::concat::concat_batches(&schema, &batches).unwrap());
    }
    files
}

pub(crate) fn integers(batch: &RecordBatch, column: &str) -> Vec<i64> {
    batch[column].as_primitive::<Int64Type>().values().to_vec()
}

pub(crate) fn int64(values: impl IntoIterator<Item = i64>) -> ArrayRef {
    Arc::new(Int64Array::from_iter_values(values))
}

/// The sorted ids that readers see.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Contents {
    /// Of `all.parquet/` or a feed.
    pub(crate) history: Vec<i64>,
    pub(crate) snapshot: Vec<i64>,
}

impl Contents {
    pub(crate) async fn of(table: &Table) -> Self {
        let mut contents = Self::default();
        for (path, batch) in read(table).await {
            let is_snapshot = path.starts_with("latest.parquet/");
            let ids = if is_snapshot { &mut contents.snapshot } else { &mut contents.history };
            ids.extend(integers(&batch, "id"));
        }
        contents.sorted()
    }

    /// What a load of [`rows`] should make of them.
    pub(crate) fn after(mut self, strategy: LoadStrategy, ids: &[i64]) -> Self {
        if strategy == LoadStrategy::OverwritePartitions {
            self.history.retain(|old| ids.iter().all(|new| new % 10 != old % 10));
        }
        if strategy != LoadStrategy::FullLoad {
            self.history.extend(ids);
        }
        if matches!(strategy, LoadStrategy::FullLoad | LoadStrategy::FullLoadAppend) {
            self.snapshot = ids.to_vec();
        }
        self.sorted()
    }

    fn sorted(mut self) -> Self {
        self.history.sort_unstable();
        self.snapshot.sort_unstable();
        self
    }
}

pub(crate) async fn history(table: &Table) -> Vec<i64> {
    Contents::of(table).await.history
}

#[track_caller]
pub(crate) fn assert_says<T: std::fmt::Debug>(result: Result<T, PipelineError>, words: &[&str]) {
    let error = result.unwrap_err();
    let remedies = Vec::from_iter(error.remedies().iter().map(ToString::to_string));
    let message = format!("{error}; {}", remedies.join(", or "));
    assert!(words.iter().all(|word| message.contains(word)), "{message:?} lacks one of {words:?}");
}

/// Waits for work that goes on in the background.
pub(crate) async fn eventually(condition: impl AsyncFn() -> bool) {
    let wait = async {
        while !condition().await {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), wait).await.unwrap();
}

pub(crate) fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap().block_on(work)
}

/// A few cases with a fixed seed, unless the environment asks for others.
pub(crate) fn proptest_config(cases: u32) -> Config {
    let (config, is_set) = (Config::default(), |name| std::env::var_os(name).is_some());
    Config {
        cases: if is_set("PROPTEST_CASES") { config.cases } else { cases },
        rng_seed: if is_set("PROPTEST_RNG_SEED") { config.rng_seed } else { RngSeed::Fixed(1) },
        failure_persistence: None,
        max_shrink_iters: 300,
        ..config
    }
}
