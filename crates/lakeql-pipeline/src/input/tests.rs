use std::fs;
use std::path::Path;
use std::sync::Arc;

use lakeql_read::{ReadOptions, Reader};
use lakeql_storage::ObjectStorage;

use super::Opened;
use crate::{Input, LoadStrategy, PipelineError, Table, WriteConfig};

const FILES: [&str; 6] = [
    "t/k=1/a.CSV",
    "t/k=2/000000_0",
    "t/k=2/_schema.json",
    "t/README.md",
    "t/_SUCCESS",
    "t/_log/1.json",
];

async fn open(root: &Path, files: &[&str], locations: &[&str]) -> Result<Opened, PipelineError> {
    for path in files.iter().map(|file| root.join(file)) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "v\n1\n").unwrap();
    }
    let locations = locations.iter().map(|name| format!("{}/{name}", root.display()));
    let table = Table::new(Arc::new(ObjectStorage::memory()));
    Input::locations(locations).open(&table, &WriteConfig::new(LoadStrategy::Append)).await
}

/// The number of sources that some locations among `files` have, or the refusal.
async fn sources(files: &[&str], locations: &[&str]) -> Result<usize, String> {
    let opened = open(tempfile::tempdir().unwrap().path(), files, locations).await;
    opened.map(|opened| opened.sources.len()).map_err(|error| error.to_string())
}

/// The number of records, the columns and the notes of some locations among [`FILES`].
async fn load(locations: &[&str]) -> (usize, Vec<String>, String) {
    let root = tempfile::tempdir().unwrap();
    let opened = open(root.path(), &FILES, locations).await.unwrap();
    let batches = Reader::open(opened.sources, ReadOptions::default()).unwrap().read_all().unwrap();
    let columns = batches[0].schema_ref().fields().iter().map(|field| field.name().clone());
    (
        batches.iter().map(|batch| batch.num_rows()).sum(),
        columns.collect(),
        opened.notes.iter().map(|note| format!("{note}\n")).collect(),
    )
}

#[tokio::test]
async fn every_spelling_of_a_table_keeps_its_keys() {
    for locations in [
        &["t"][..],
        &["t/", "t/k=1/a.CSV"],
        &["t/*/*"],
        &["t/k=*"],
        &["t/k=1", "t/k=2"],
        &["t/k=1/a.CSV", "t/k=2/000000_0"],
    ] {
        let (records, columns, _) = load(locations).await;
        assert_eq!((records, columns.join(" ").as_str()), (2, "v k"), "{locations:?}");
    }
}

#[tokio::test]
async fn one_partition_alone_has_no_keys() {
    assert_eq!(load(&["t/k=1"]).await, (1, vec!["v".to_owned()], String::new()));
}

#[tokio::test]
async fn only_files_that_cannot_hold_records_are_skipped() {
    let (.., notes) = load(&["t"]).await;
    assert!(notes.contains("skipped 1 file") && notes.contains("README.md"), "{notes}");
    let logs = ["t/a.csv", "t/a.csv.1", "t/a.csv-20250320", "t/clicks-1-2025", "t/a.csv.md5"];
    assert_eq!(sources(&logs, &["t"]).await, Ok(4));
    assert_eq!(sources(&["t/a.log", "t/a.log.1"], &["t"]).await, Ok(2));
    for doubtful in ["_draft.csv", "notes.txt", "a.csv.bak"] {
        let refusal = sources(&["t/a.csv", &format!("t/{doubtful}")], &["t"]).await.unwrap_err();
        assert!(refusal.contains(doubtful), "{refusal}");
    }
}

#[tokio::test]
async fn the_files_of_a_table_with_a_log_are_refused() {
    for (mark, format) in [
        ("t/_delta_log/0.json", "Delta"),
        ("t/.hoodie/hoodie.properties", "Hudi"),
        ("t/metadata/v1.metadata.json", "Iceberg"),
    ] {
        let files = [mark, "t/data/k=1/a.parquet", "t/data/k=1/b.parquet"];
        for locations in [&["."][..], &["t/*"], &["t/data/k=1"], &["t/**/*.parquet"], &files[1..]] {
            let refusal = sources(&files, locations).await.unwrap_err();
            assert!(refusal.contains(format), "{refusal}");
        }
        assert_eq!(sources(&files, &files[1..2]).await, Ok(1));
    }
}

#[tokio::test]
async fn a_manifest_is_refused() {
    for manifest in ["t/manifest-files.json", "t/unload_manifest", "t/cur-Manifest.json"] {
        for location in ["t", "t/*", manifest] {
            let refusal = sources(&[manifest, "t/a.json"], &[location]).await.unwrap_err();
            assert!(refusal.contains("manifest of an export"), "{refusal}");
        }
    }
    assert_eq!(sources(&["t/cargo-manifest.csv"], &["t"]).await, Ok(1));
}
