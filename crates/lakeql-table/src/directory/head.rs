//! Finds the last entry, in two requests in a row when the hint is current.

use futures::future::try_join3;

use super::publish;
use super::store::{ENTRIES, Store};
use crate::entry::{Entry, Receipt};
use crate::error::TableError;
use crate::log::{Access, Head};

pub(super) async fn read(
    store: &Store,
    access: Access,
    load_id: Option<&str>,
) -> Result<Head, TableError> {
    let mut finished = store.hint().await?;
    loop {
        // Receipts are written before the hint is, so this finds that of any entry up to the hint.
        let hinted = async { if finished > 0 { store.entry(finished).await } else { Ok(None) } };
        let is_followed = async { Ok(finished == 0 || store.has_entry(finished + 1).await?) };
        let (hinted, is_followed, receipt) =
            try_join3(hinted, is_followed, load_receipt(store, load_id)).await?;

        let is_current = hinted.is_some() && !is_followed;
        let has_later_receipt = receipt.as_ref().is_some_and(|receipt| receipt.number > finished);
        if is_current && !has_later_receipt {
            return Ok(Head { earlier_load: receipt, ..Head::after(hinted.as_ref()) });
        }
        let Some(&(last, _)) = store.numbered(ENTRIES, finished).await?.last() else {
            return match hinted {
                None if finished > 0 => Err(missing(store, finished)),
                _ => Ok(Head { earlier_load: receipt, ..Head::after(hinted.as_ref()) }),
            };
        };
        match store.entry(last).await? {
            Some(entry) => return after_unfinished(store, access, load_id, entry).await,
            None => finished = last,
        }
    }
}

async fn after_unfinished(
    store: &Store,
    access: Access,
    load_id: Option<&str>,
    entry: Entry,
) -> Result<Head, TableError> {
    if access == Access::Write {
        publish::help(store, &entry).await?;
    }
    let earlier_load = match load_id {
        Some(_) if entry.load_id.as_deref() == load_id => Some(entry.receipt()),
        // The receipt of a still later entry is found when this head's successor clashes with it.
        _ => load_receipt(store, load_id).await?.filter(|receipt| receipt.number < entry.number),
    };
    let head = Head::after(Some(&entry));
    Ok(Head { earlier_load, unfinished: Some(entry), ..head })
}

async fn load_receipt(store: &Store, load_id: Option<&str>) -> Result<Option<Receipt>, TableError> {
    match load_id {
        Some(load_id) => store.receipt(&store.load_path(load_id)).await,
        None => Ok(None),
    }
}

fn missing(store: &Store, number: u64) -> TableError {
    TableError::MissingEntry { path: store.entry_path(number) }
}
