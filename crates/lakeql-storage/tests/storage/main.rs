//! The storage layer, seen from outside.

mod config;
mod disk;
#[cfg(target_os = "linux")]
mod durability;
#[cfg(feature = "s3")]
mod faults;
#[cfg(feature = "s3")]
mod s3;
mod support;

use std::sync::Arc;

use lakeql_storage::object_store::ObjectStoreExt;
use lakeql_storage::object_store::memory::InMemory;
use lakeql_storage::{ObjectStorage, StorageOperations, conformance};

#[tokio::test]
async fn a_client_that_is_brought_conforms_under_its_base() {
    let client = Arc::new(InMemory::new());
    let storage = ObjectStorage::new(client.clone(), "s3://lake/a b/").unwrap();
    assert_eq!(storage.url(), "s3://lake/a b");
    conformance::run(&storage).await;
    client.head(&"a b/read/a".into()).await.unwrap();
    assert!(ObjectStorage::new(client, "lake/a").unwrap_err().is_config());
}

#[tokio::test]
async fn a_trailing_dot_is_refused_where_it_would_be_trimmed() {
    for (url, is_refused) in [("abfss://lake@me.dfs.core.windows.net", true), ("s3://lake", false)]
    {
        let storage: &dyn StorageOperations =
            &ObjectStorage::new(Arc::new(InMemory::new()), url).unwrap();
        let outcome = storage.check_destinations(&["k=Inc./a".into()]).await;
        assert_eq!(outcome.is_err_and(|error| error.to_string().contains("k=Inc.")), is_refused);
    }
}

#[tokio::test]
async fn memory_conforms() {
    conformance::run(&ObjectStorage::memory()).await;
}

#[tokio::test]
async fn a_directorys_marker_is_no_file() {
    let storage = ObjectStorage::memory();
    for path in ["t/year=2025", "t/year=2025/empty"] {
        storage.upload(path, Default::default()).await.unwrap();
    }
    let files = storage.list("t").await.unwrap();
    assert_eq!(Vec::from_iter(files.iter().map(|file| &file.path)), ["t/year=2025/empty"]);
}

#[cfg(feature = "azure")]
#[tokio::test]
#[ignore = "needs Azurite: run `cargo xtask e2e`"]
async fn azurite_conforms() {
    use lakeql_storage::StorageConfig;

    use crate::support::{e2e_variable, open, unique};

    let endpoint = Some(e2e_variable("AZURE_STORAGE_ENDPOINT"));
    let mut config = StorageConfig::default();
    config.endpoint = endpoint;
    conformance::run(&*open(&config, &format!("az://lakeql/{}", unique("conformance"))).await)
        .await;
}
