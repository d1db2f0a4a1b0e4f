//! Finds which format a table has, and reads its state.

use std::sync::Arc;

use futures::future::join;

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
    let delta = open_delta(&staging, wanted, access, load_id);
    let directory = read(Arc::new(DirectoryLog::new(staging.clone())), access, load_id);
    // A Delta log wins, since its readers would never see a file that is only in a directory.
    let table = if wanted == Some(TableFormat::Delta) {
        match delta.await? {
            Some(new) if new.head.number == 0 => {
                Some(directory.await?).filter(|other| other.format.is_some()).unwrap_or(new)
            }
            existing => existing.ok_or(TableError::UnsupportedFormat(TableFormat::Delta))?,
        }
    } else {
        // Both are asked for at once, so that neither kind of table waits for the other's requests.
        let (delta, directory) = join(delta, directory).await;
        delta?.filter(|table| table.head.number > 0).map_or(directory, Ok)?
    };
    let can_be_delta = staging.feed.is_none();
    match (table.format, wanted) {
        (Some(found @ TableFormat::Delta), _) if !can_be_delta => {
            Err(TableError::OtherFormat { found, wanted: TableFormat::Hive })
        }
        (Some(found), Some(wanted)) if found != wanted => {
            Err(TableError::OtherFormat { found, wanted })
        }
        (found, _) => Ok(OpenTable { format: found.or(wanted), ..table }),
    }
}

async fn read(
    log: Arc<dyn Log>,
    access: Access,
    load_id: Option<&str>,
) -> Result<OpenTable, TableError> {
    let head = log.head(access, load_id).await?;
    Ok(OpenTable { format: log.format(&head), log, head })
}

#[cfg(feature = "delta")]
async fn open_delta(
    staging: &Staging,
    wanted: Option<TableFormat>,
    access: Access,
    load_id: Option<&str>,
) -> Result<Option<OpenTable>, TableError> {
    use crate::delta::DeltaLog;
    let log = if wanted == Some(TableFormat::Delta) { DeltaLog::new } else { DeltaLog::probe };
    read(Arc::new(log(staging.clone())), access, load_id).await.map(Some)
}

#[cfg(not(feature = "delta"))]
async fn open_delta(
    staging: &Staging,
    _: Option<TableFormat>,
    _: Access,
    _: Option<&str>,
) -> Result<Option<OpenTable>, TableError> {
    match staging.storage.list_directory(crate::paths::DELTA_LOG, None).await?.files.is_empty() {
        true => Ok(None),
        false => Err(TableError::UnsupportedFormat(TableFormat::Delta)),
    }
}
