//! Compares a dataset's directories with the log.

use std::collections::BTreeMap;

use foldhash::HashSet;
use futures::future::try_join;
use futures::{StreamExt, TryStreamExt, stream};

use super::checkpoint::LedgerCache;
use super::ledger::StoredFacts;
use super::store::{HELPED, Store};
use super::{head, listing};
use crate::dataset::Dataset;
use crate::error::TableError;
use crate::files::Inventory;
use crate::log::{Access, Head, Selection};
use crate::paths::CONCURRENCY;

pub(super) async fn take(
    store: &Store,
    ledgers: &LedgerCache,
    head: &Head,
    access: Access,
    dataset: &Dataset,
    selection: Selection<'_>,
) -> Result<Inventory, TableError> {
    let listing = listing::list(store.storage(), dataset, selection);
    let (mut partitions, ledger) =
        try_join(listing, ledgers.at(store, head.number, access)).await?;
    let (mut unknown, mut resized, mut listed) = (BTreeMap::new(), Vec::new(), HashSet::default());
    for file in partitions.values_mut().flatten() {
        let (path, size) = (file.info.path.clone(), file.info.size);
        match ledger.files.get_key_value(&path) {
            Some((known, facts)) => {
                listed.insert(known);
                let facts = facts.as_ref().and_then(StoredFacts::parse);
                let is_resized =
                    facts.as_ref().is_some_and(|facts| ![0, size].contains(&facts.bytes));
                resized.extend(is_resized.then_some(path));
                file.facts = facts.filter(|facts| facts.bytes == size);
            }
            None => _ = unknown.insert(path, size),
        }
    }
    let is_selected = |path: &&String| {
        dataset.locate(path).is_some_and(|(partition, _)| match selection {
            Selection::All => true,
            Selection::Matching(pruner) => pruner.may_match(partition.as_str()),
            Selection::Only(wanted) => wanted.contains(&partition),
        })
    };
    let missing = ledger.files.keys().filter(|path| !listed.contains(path)).filter(is_selected);
    let missing = missing.cloned().collect();

    let late_copies = late_copies(store, ledgers, head, &unknown).await?;
    unknown.retain(|path, _| !late_copies.contains(path));
    for files in partitions.values_mut() {
        files.retain(|file| !late_copies.contains(&file.info.path));
    }
    partitions.retain(|_, files| !files.is_empty());
    Ok(Inventory {
        partitions,
        unknown: unknown.into_keys().collect(),
        resized,
        missing,
        late_copies,
    })
}

/// Those of the `unknown` files, given with their sizes, that are provably late copies.
///
/// Such a file was added by an entry that two writers published, and has been removed since.
async fn late_copies(
    store: &Store,
    ledgers: &LedgerCache,
    head: &Head,
    unknown: &BTreeMap<String, u64>,
) -> Result<Vec<String>, TableError> {
    if unknown.is_empty() || store.storage().disk().is_some() {
        return Ok(Vec::new());
    }
    let mut helped = store.numbered(HELPED, 0).await?;
    helped.retain(|(number, _)| *number < head.number);
    let mut entries =
        stream::iter(helped).map(|(number, _)| store.entry(number)).buffered(CONCURRENCY);
    let mut late = Vec::new();
    while let Some(entry) = entries.try_next().await? {
        let added = entry.into_iter().flat_map(|entry| entry.added);
        for file in added.filter(|file| file.staged.is_some()) {
            let size = file.facts.map(|facts| facts.bytes);
            if unknown.get(&file.path).is_some_and(|&own| size.is_none_or(|size| size == own)) {
                late.push(file.path);
            }
        }
    }
    if !late.is_empty() {
        // Numbers start again in a partition that someone has emptied by hand, so a load that came
        // after `head` may have used such a name anew.
        let newest = head::read(store, Access::Read, None).await?.number;
        let ledger = ledgers.at(store, newest, Access::Read).await?;
        late.retain(|path| !ledger.files.contains_key(path) && ledger.gaps.is_empty());
    }
    late.sort_unstable();
    late.dedup();
    Ok(late)
}
