//! The bytes are the first commit of a Delta table, or its checkpoint if they end as Parquet does.
#![no_main]

use std::sync::Arc;

use lakeql_storage::{ObjectStorage, StorageOperations};
use lakeql_table::delta::{Contents, DeltaLog};
use lakeql_table::{Access, Log, Selection, Staging, TableError};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    _ = futures::executor::block_on(read(bytes));
});

async fn read(bytes: &[u8]) -> Result<(), TableError> {
    let storage = Arc::new(ObjectStorage::memory());
    let kind = if bytes.ends_with(b"PAR1") { "checkpoint.parquet" } else { "json" };
    storage.upload(&format!("_delta_log/{:020}.{kind}", 0), bytes.to_vec().into()).await?;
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
