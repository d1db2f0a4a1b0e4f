//! The one write that commits, in every format.

use bytes::Bytes;
use lakeql_storage::StorageOperations;

use crate::error::TableError;

/// Creates a log's next file, and says whether it holds `content`, which must be unique.
pub(crate) async fn claim(
    storage: &dyn StorageOperations,
    path: &str,
    content: Bytes,
) -> Result<bool, TableError> {
    const TRIES: usize = 3;
    let mut failure = TableError::EntryNotReturned { path: path.to_owned() };
    for earlier_tries in 0..TRIES {
        match storage.create(path, content.clone()).await {
            Ok(true) => return Ok(true),
            Ok(false) => {}
            Err(error) if error.had_no_effect() && earlier_tries == 0 => return Err(error.into()),
            Err(error) => failure = error.into(),
        }
        // Neither a clash nor an error proves that the file there is not this one.
        match storage.get(path).await {
            Ok(Some(found)) => return Ok(found == content),
            Ok(None) => {}
            Err(error) => failure = error.into(),
        }
    }
    Err(TableError::OutcomeUnknown(Box::new(failure)))
}
