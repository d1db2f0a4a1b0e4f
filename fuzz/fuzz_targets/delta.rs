//! The bytes are the first commit of a Delta table.
#![no_main]

use std::sync::Arc;

use lakeql_storage::{ObjectStorage, StorageOperations};
use lakeql_table::delta::{Contents, DeltaLog};
use lakeql_table::{Access, Log, Selection, Staging, TableError};

libfuzzer_sys::fuzz_target!(|commit: &[u8]| {
    _ = futures::executor::block_on(read(commit));
});

async fn read(commit: &[u8]) -> Result<(), TableError> {
    let storage = Arc::new(ObjectStorage::memory());
    storage.upload("_delta_log/00000000000000000000.json", commit.to_vec().into()).await?;
    let log = DeltaLog::new(Staging::new(storage.clone(), None));
    let head = log.head(Access::Read, Some("a")).await?;
    log.entry(1).await?;
    for dataset in &head.definition.datasets {
        log.files(&head, dataset, Selection::All).await?;
    }
    for (file, _) in Contents::read(storage.clone()).await?.into_iter().flat_map(|own| own.files) {
        if let Some(vector) = file.deletion_vector {
            vector.read(&*storage).await?;
        }
    }
    Ok(())
}
