//! Every kind of input, on every kind of runtime.

use arrow_array::{RecordBatch, RecordBatchIterator};
use arrow_schema::{ArrowError, DataType};
use futures::{StreamExt, stream};
use lakeql_pipeline::LoadStrategy::Append;
use lakeql_pipeline::read::Source;
use lakeql_pipeline::{Input, execute_write_pipeline};
use serde::Serialize;
use serde_json::json;

use crate::support::*;

#[derive(Serialize)]
struct Order {
    id: i64,
    price: Option<f64>,
    placed: &'static str,
}

fn orders() -> Input {
    Input::records((1..=3).map(|id| Order { id, price: None, placed: "2025-03-20" }))
}

fn batches() -> Vec<RecordBatch> {
    [1..3, 3..3, 3..4].map(|ids| RecordBatch::try_from_iter([("id", int64(ids))]).unwrap()).into()
}

/// Its batches need the runtime's timers.
fn slow_stream(batches: Vec<Result<RecordBatch, ArrowError>>) -> Input {
    let delay = |batch| async {
        tokio::time::sleep(std::time::Duration::from_millis(1)).await;
        batch
    };
    Input::batch_stream(self::batches()[0].schema(), stream::iter(batches).then(delay))
}

async fn check_every_input() {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("orders.csv");
    std::fs::write(&file, "id,note\n1,a\n2,b\n3,c\n").unwrap();
    let inputs = [
        orders(),
        Input::batches(batches()),
        Input::batch_reader(RecordBatchIterator::new(
            batches().into_iter().map(Ok),
            batches()[0].schema(),
        )),
        slow_stream(batches().into_iter().map(Ok).collect()),
        Input::sources(vec![Source::bytes("orders.json", r#"[{"id":1},{"id":2},{"id":3}]"#)]),
        Input::locations([file.to_str().unwrap()]),
    ];
    for input in inputs {
        let table = memory();
        let report =
            execute_write_pipeline(input, &table, partitioned(Append, "true")).await.unwrap();
        assert_eq!((report.records_written, history(&table).await), (3, vec![1, 2, 3]));
    }
}

#[tokio::test(flavor = "current_thread")]
async fn every_input_loads_on_a_single_thread() {
    check_every_input().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn every_input_loads_in_a_spawned_task() {
    tokio::spawn(check_every_input()).await.unwrap();
}

#[tokio::test]
async fn a_json_schema_sets_the_types_of_records() {
    let properties = json!({ "id": { "type": "number" }, "price": { "type": ["number", "null"] }, "placed": { "type": "string" } });
    let typed = orders().with_json_schema(json!({ "type": "object", "properties": properties }));
    for (input, id, placed) in
        [(orders(), DataType::Int64, DataType::Date32), (typed, DataType::Float64, DataType::Utf8)]
    {
        let table = memory();
        execute_write_pipeline(input, &table, partitioned(Append, "false")).await.unwrap();
        let (_, file) = read(&table).await.pop_first().unwrap();
        assert_eq!((file["id"].data_type(), file["placed"].data_type()), (&id, &placed));
    }
}

#[tokio::test]
async fn an_input_that_breaks_off_loads_nothing() {
    let broken = slow_stream(vec![
        Ok(batches().remove(0)),
        Err(ArrowError::ComputeError("upstream is down".into())),
    ]);
    let not_a_number = Input::records([1.0, f64::NAN].map(|price| Order {
        id: 1,
        price: Some(price),
        placed: "",
    }));
    for (input, cause) in [(broken, "upstream is down"), (not_a_number, "NaN")] {
        let table = memory();
        assert_says(
            execute_write_pipeline(input, &table, partitioned(Append, "false")).await,
            &[cause],
        );
        assert_eq!(paths(&table).await, [""; 0]);
    }
}

#[tokio::test]
async fn each_record_is_written_or_rejected() {
    let (table, mut config, directory) = (memory(), by_day(Append), tempfile::tempdir().unwrap());
    let rejects = directory.path().join("rejects.ndjson");
    config.rejects = Some(rejects.clone());
    let report = execute_write_pipeline(rows(&[11, 20, 31]), &table, config.clone()).await.unwrap();
    assert_eq!((report.records_read, report.records_written, report.records_rejected), (3, 2, 1));
    assert!(std::fs::read_to_string(rejects).unwrap().contains("2025-01-00"));

    assert_says(execute_write_pipeline(rows(&[40]), &table, config).await, &["rejected"]);
    assert_eq!((history(&table).await, staged_paths(&table).await), (vec![11, 31], vec![]));
}
