//! What only Glue does, against the fake.

use lakeql_hive::*;
use serde_json::{Value, json};

use crate::fake_glue::{FakeGlue, Fault, glue_config, manager_of};
use crate::{bigint, every_type, partition, row};

const BAD_REQUEST: &str = "400 Bad Request";

fn table(columns: Vec<Column>) -> TableDefinition {
    let name = TableName::parse_in_database("db.t").unwrap();
    let table = TableDefinition::new(name, "s3://b/t", columns).unwrap();
    table.partitioned_by(vec![bigint("n")], PartitionLayout::KeyValue).unwrap()
}

fn plain() -> TableDefinition {
    table(vec![bigint("id"), row("s", &["a"])])
}

fn numbered(count: usize) -> Vec<Partition> {
    (0..count).map(|n| partition(&[&n.to_string()])).collect()
}

/// A Glue that has the table `plain` with this many partitions, and then meets these faults.
async fn glue_with<const N: usize>(
    partitions: usize,
    faults: [(&'static str, Fault); N],
) -> (FakeGlue, HiveTableManager) {
    let glue = FakeGlue::start();
    let manager = manager_of(glue_config(&glue.url));
    manager.ensure_table(&plain()).await.unwrap();
    manager.add_partitions(&plain(), &numbered(partitions)).await.unwrap();
    glue.state().calls.clear();
    glue.state().faults = faults.into();
    (glue, manager)
}

fn columns(glue: &FakeGlue) -> Value {
    glue.state().tables["t"]["StorageDescriptor"]["Columns"].clone()
}

#[tokio::test]
async fn types_are_spelled_as_hive_spells_them() {
    let glue = FakeGlue::start();
    let table = TableDefinition::from_arrow(plain().name().clone(), "s3://b/t", &every_type());
    manager_of(glue_config(&glue.url)).ensure_table(&table.unwrap()).await.unwrap();
    let columns = columns(&glue);
    let types = columns.as_array().unwrap().iter().map(|column| column["Type"].as_str().unwrap());
    assert_eq!(
        types.collect::<Vec<_>>().join(" "),
        "boolean tinyint smallint int bigint float double decimal(18,2) decimal(38,0) string binary \
         date timestamp timestamp array<struct<x:double,at:timestamp>> \
         map<string,struct<x:double,at:timestamp>>"
    );
}

#[tokio::test]
async fn batches_and_pages_stay_within_the_limits() {
    let (glue, manager) = glue_with(1100, []).await;
    assert_eq!(manager.list_partitions(plain().name()).await.unwrap().len(), 1100);
    manager.set_partitions(&plain(), &numbered(1000)).await.unwrap();
    assert_eq!(glue.state().partitions["t"].len(), 1000);
}

#[tokio::test]
async fn a_load_that_adds_nothing_new_costs_two_reads() {
    let (glue, manager) = glue_with(200, []).await;
    manager.ensure_table(&plain()).await.unwrap();
    manager.add_partitions(&plain(), &numbered(3)).await.unwrap();
    assert_eq!(glue.state().calls, ["GetTable", "BatchGetPartition"]);
}

#[tokio::test]
async fn throttling_and_partial_failures_are_ridden_out() {
    let faults = [
        ("BatchGetPartition", Fault::Refuse(BAD_REQUEST, "ThrottlingException")),
        ("BatchGetPartition", Fault::FailHalf("")),
        ("BatchCreatePartition", Fault::Refuse("500 Oops", "InternalFailure")),
        ("BatchCreatePartition", Fault::FailHalf("InternalServiceException")),
        ("BatchCreatePartition", Fault::LoseAnswer),
        ("BatchDeletePartition", Fault::FailHalf("OperationTimeoutException")),
    ];
    let (glue, manager) = glue_with(4, faults).await;
    manager.add_partitions(&plain(), &numbered(20)).await.unwrap();
    assert_eq!(glue.state().partitions["t"].len(), 20);
    manager.remove_partitions(&plain(), &numbered(10)).await.unwrap();
    assert_eq!(glue.state().partitions["t"].len(), 10);
    assert!(glue.state().faults.is_empty());
}

#[tokio::test]
async fn lasting_failures_are_reported_without_the_token() {
    let throttled = || ("GetTable", Fault::Refuse(BAD_REQUEST, "ThrottlingException"));
    let faults = [
        ("BatchCreatePartition", Fault::FailHalf("ResourceNumberLimitExceededException")),
        ("GetTable", Fault::Refuse(BAD_REQUEST, "InvalidSignatureException")),
        throttled(),
        throttled(),
    ];
    let (glue, _) = glue_with(0, faults).await;
    let manager = manager_of(glue_config(&glue.url).with_retries(1));
    let full = manager.add_partitions(&plain(), &numbered(2)).await.unwrap_err();
    assert!(full.to_string().contains("LimitExceeded") && !full.is_transient(), "{full}");
    let refused = manager.ensure_table(&plain()).await.unwrap_err().to_string();
    assert!(refused.contains("refused the credentials") && refused.contains("token: ***"));
    assert!(manager.ensure_table(&plain()).await.unwrap_err().is_transient());
}

#[tokio::test]
async fn a_creation_whose_answer_is_lost_still_asks_for_all_partitions() {
    let (glue, manager) = glue_with(0, [("CreateTable", Fault::LoseAnswer)]).await;
    glue.state().tables.clear();
    assert_eq!(manager.ensure_table(&plain()).await.unwrap(), TableChange::Created);
}

#[tokio::test]
async fn a_concurrent_change_is_kept() {
    let other_writer = Fault::Precede(|table| {
        table["Description"] = "Orders".into();
        table["Parameters"]["team"] = "shop".into();
        let columns = table["StorageDescriptor"]["Columns"].as_array_mut().unwrap();
        columns[1]["Comment"] = "Sizes".into();
        columns.push(json!({ "Name": "code", "Type": "char(3)" }));
    });
    let (glue, manager) = glue_with(150, [("UpdateTable", other_writer)]).await;
    let wider = table(vec![row("s", &["b"]), bigint("New")]);
    assert_eq!(manager.ensure_table(&wider).await.unwrap(), TableChange::Altered);
    let expected = json!([
        { "Name": "id", "Type": "bigint" },
        { "Name": "s", "Type": "struct<a:bigint,b:bigint>", "Comment": "Sizes" },
        { "Name": "code", "Type": "char(3)" },
        { "Name": "new", "Type": "bigint" },
    ]);
    assert_eq!(columns(&glue), expected);
    let state = glue.state();
    assert_eq!(state.tables["t"]["Description"], "Orders");
    assert_eq!(state.tables["t"]["Parameters"]["team"], "shop");
    for partition in state.partitions["t"].values() {
        assert_eq!(partition["StorageDescriptor"]["Columns"][1]["Type"], expected[1]["Type"]);
    }
}

#[tokio::test]
async fn views_and_tables_of_other_formats_are_left_alone() {
    let (glue, manager) = glue_with(0, []).await;
    let original = glue.state().tables["t"].clone();
    for (field, value, message) in [
        ("TableType", json!("VIRTUAL_VIEW"), "not an external table"),
        ("Parameters", json!({ "table_type": "ICEBERG" }), "not an external table"),
        ("Parameters", json!({ "table_type": "delta" }), "is a Delta table"),
    ] {
        let mut other = original.clone();
        other[field] = value;
        glue.state().tables.insert("t".into(), other);
        let error = manager.ensure_table(&table(vec![bigint("new")])).await.unwrap_err();
        assert!(error.to_string().contains(message), "{error}");
    }
    assert_eq!(glue.state().calls, ["GetTable"; 3]);
}

#[tokio::test]
async fn partitions_that_point_elsewhere_are_neither_trusted_nor_dropped() {
    let (glue, manager) = glue_with(1, []).await;
    for partition in glue.state().partitions.get_mut("t").unwrap().values_mut() {
        assert_eq!(partition["StorageDescriptor"]["Location"], "s3://b/t/n=0");
        partition["StorageDescriptor"]["Location"] = "s3://b/t2/n=0".into();
    }
    let hidden = manager.add_partitions(&plain(), &numbered(1)).await;
    assert!(matches!(hidden, Err(HiveError::PartitionElsewhere { .. })), "{hidden:?}");
    manager.set_partitions(&plain(), &numbered(0)).await.unwrap();
    assert_eq!(glue.state().partitions["t"].len(), 1);
}

#[tokio::test]
async fn a_delta_table_is_marked_as_athena_expects() {
    let glue = FakeGlue::start();
    let manager = manager_of(glue_config(&glue.url));
    let delta = plain().partitioned_by(vec![bigint("n")], PartitionLayout::DeltaLog).unwrap();
    assert_eq!(manager.ensure_table(&delta).await.unwrap(), TableChange::Created);
    assert_eq!(manager.ensure_table(&delta).await.unwrap(), TableChange::Unchanged);
    manager.add_partitions(&delta, &numbered(1)).await.unwrap();
    let state = glue.state();
    assert_eq!(state.tables["t"]["Parameters"]["table_type"], "DELTA");
    assert_eq!(
        state.tables["t"]["StorageDescriptor"]["SerdeInfo"]["Parameters"]["path"],
        "s3://b/t"
    );
    assert!(state.partitions.is_empty());
}

#[test]
fn a_region_cannot_redirect_requests() {
    let keys = AwsKeys { key_id: "a".into(), secret_key: "b".into(), session_token: None };
    let config = |region| GlueConfig::new(region, std::sync::Arc::new(keys.clone()));
    assert!(config("x.invalid/").is_err() && config("").is_err());
    assert!(config("eu-west-1").unwrap().with_endpoint("http://u:p@127.0.0.1").is_err());
}
