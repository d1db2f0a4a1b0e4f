use std::fs;
use std::sync::Arc;

use lakeql_read::{ReadOptions, Reader};
use lakeql_storage::ObjectStorage;

use crate::{Input, LoadStrategy, Table, WriteConfig};

const FILES: [&str; 6] = [
    "t/k=1/a.CSV",
    "t/k=2/000000_0",
    "t/k=2/_draft.csv",
    "t/README.md",
    "t/_SUCCESS",
    "t/_log/1.json",
];

/// The number of records, the columns and the notes of some locations among [`FILES`].
async fn load(locations: &[&str]) -> (usize, Vec<String>, String) {
    let root = tempfile::tempdir().unwrap();
    for path in FILES.map(|file| root.path().join(file)) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "v\n1\n").unwrap();
    }
    let locations = locations.iter().map(|name| format!("{}/{name}", root.path().display()));
    let config = WriteConfig::new(LoadStrategy::Append);
    let opened = Input::locations(locations)
        .open(&Table::new(Arc::new(ObjectStorage::memory())), &config)
        .await
        .unwrap();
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
async fn skipped_files_that_may_be_data_are_named() {
    let (.., notes) = load(&["t"]).await;
    assert!(notes.contains("_draft.csv") && notes.contains("README.md"), "{notes}");
    assert_eq!(notes.matches("skipped 1 file").count(), 2, "{notes}");
}
