//! The examples that need a server or another engine: the guide's job on S3, the lines for each
//! reader, and the Spark example.

use std::process::Command;

use lakeql_pipeline::storage::StorageConfig;
use tempfile::TempDir;

use crate::lake::{Lake, Store, setting};
use crate::pages::{path_with_lakeql, repository, script, shell};
use crate::readers::CURRENT;

#[track_caller]
fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[tokio::test]
#[ignore = "needs MinIO"]
async fn the_landing_zone_on_s3_loads_each_file_once() {
    let (lake, scratch) = (Lake::on(Store::S3), TempDir::new().unwrap());
    let bucket = StorageConfig::default().open(Some(&lake.location)).await.unwrap();
    let job = script("docs/guide.md", "sh s3").replace("s3://lake", &lake.location);
    let minio = Vec::from_iter(std::env::vars().filter(|(name, _)| name.starts_with("AWS_")));
    for id in 1..=3 {
        let record = format!(r#"{{"id": {id}, "at": "2025-03-20T10:00:00Z"}}"#);
        bucket.upload(&format!("landing/{id}.ndjson"), record.into()).await.unwrap();
        run(shell(&job, scratch.path()).envs(minio.clone()));
    }
    let shown =
        run(shell(&format!("lakeql show {}/clicks", lake.location), scratch.path()).envs(minio));
    assert!(shown.contains("3 rows, 1 file") && shown.contains("source_file"), "{shown}");
}

#[test]
#[ignore = "needs readers"]
fn each_reader_s_line_gets_the_rows() {
    let (page, scratch) = ("docs/reading.md", TempDir::new().unwrap());
    run(&mut shell(&script(page, "sh"), scratch.path()));
    let mut python = Command::new(setting(CURRENT));
    python.arg(repository().join("crates/lakeql-cli/tests/e2e/reading.py"));
    run(python.arg(script(page, "python")).current_dir(&scratch));
}

#[test]
#[ignore = "needs MinIO and readers"]
fn the_spark_example_loads_each_row_once() {
    let scratch = TempDir::new().unwrap();
    let mut python = Command::new(setting(CURRENT));
    python.arg(repository().join("examples/spark/check.py")).arg("--rows=10000");
    run(python.env("PATH", path_with_lakeql()).current_dir(&scratch));
}
