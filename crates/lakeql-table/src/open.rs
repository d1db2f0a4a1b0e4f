//! Finds which format a table has, and reads its state.

use std::sync::Arc;

use crate::definition::TableFormat;
use crate::directory::DirectoryLog;
use crate::error::TableError;
use crate::log::{Access, Head, Log};
use crate::staging::Staging;

/// A table's log, and its state when it was opened.
#[derive(Clone, Debug)]
pub struct OpenTable {
    /// The log, in the table's format.
    pub log: Arc<dyn Log>,
    /// The state.
    pub head: Head,
    /// The table's format, or else the wanted one. `None` if neither is known.
    pub format: Option<TableFormat>,
}

/// Opens the table or the feed that `staging` belongs to. It need not exist.
///
/// `load_id` is looked up on the way, for [`Head::earlier_load`].
pub async fn open(
    staging: Staging,
    wanted: Option<TableFormat>,
    access: Access,
    load_id: Option<&str>,
) -> Result<OpenTable, TableError> {
    if wanted == Some(TableFormat::Delta) {
        return Err(TableError::UnsupportedFormat(TableFormat::Delta));
    }
    let log = Arc::new(DirectoryLog::new(staging));
    let head = log.head(access, load_id).await?;
    match (log.format(&head), wanted) {
        (Some(found), Some(wanted)) if found != wanted => {
            Err(TableError::OtherFormat { found, wanted })
        }
        (found, _) => Ok(OpenTable { log, head, format: found.or(wanted) }),
    }
}
