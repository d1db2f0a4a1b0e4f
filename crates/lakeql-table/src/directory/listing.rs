//! Finds a dataset's data files by listing its directories.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, TryStreamExt, stream};
use lakeql_partition::{PartitionPath, normal_form};
use lakeql_storage::{FileInfo, Listing, StorageOperations};

use crate::dataset::Dataset;
use crate::error::TableError;
use crate::files::{DataFile, Partitions};
use crate::log::Selection;
use crate::paths::{CONCURRENCY, is_hidden, is_named_like_parquet, list_root};

pub(super) async fn list(
    storage: &dyn StorageOperations,
    dataset: &Dataset,
    selection: Selection<'_>,
) -> Result<Partitions, TableError> {
    match selection {
        Selection::All => Ok(by_partition(dataset, list_all(storage, dataset).await?)),
        Selection::Matching(pruner) => {
            let files = walk(storage, dataset, |directory| pruner.may_match(directory)).await?;
            let mut partitions = by_partition(dataset, files);
            partitions.retain(|path, _| pruner.may_match(path.as_str()));
            Ok(partitions)
        }
        Selection::Only(wanted) if dataset.is_adopted => {
            in_any_spelling(storage, dataset, wanted).await
        }
        Selection::Only(wanted) => {
            let directories =
                wanted.iter().map(|path| dataset.path(dataset.layout().directory(path)));
            let listings = list_each(storage, BTreeSet::from_iter(directories)).await?;
            let mut partitions =
                by_partition(dataset, listings.into_iter().flat_map(|own| own.files));
            partitions.retain(|path, _| wanted.contains(path));
            Ok(partitions)
        }
    }
}

/// Every file under the dataset's directory. A table's own state is not listed along with it.
async fn list_all(
    storage: &dyn StorageOperations,
    dataset: &Dataset,
) -> Result<Vec<FileInfo>, TableError> {
    match dataset.role.directory().as_str() {
        "" => Ok(list_root(storage, dataset.layout().levels() > 0).await?),
        directory => Ok(storage.list(directory).await?),
    }
}

/// Another tool may have written `city=New%20York` beside `city=New York`.
async fn in_any_spelling(
    storage: &dyn StorageOperations,
    dataset: &Dataset,
    wanted: &BTreeSet<PartitionPath>,
) -> Result<Partitions, TableError> {
    let wanted: BTreeMap<String, &PartitionPath> =
        wanted.iter().map(|path| (normal_form(path.as_str()), path)).collect();
    let leads_to_wanted = |directory: &str| {
        let (directory, below) = (normal_form(directory), format!("{}/", normal_form(directory)));
        let next = wanted.range(below.clone()..).next();
        wanted.contains_key(&directory) || next.is_some_and(|(path, _)| path.starts_with(&below))
    };
    let mut partitions = Partitions::new();
    for (path, files) in by_partition(dataset, walk(storage, dataset, leads_to_wanted).await?) {
        if let Some(&own) = wanted.get(&normal_form(path.as_str())) {
            partitions.entry(own.clone()).or_default().extend(files);
        }
    }
    Ok(partitions)
}

/// The files in the directories that `enters` accepts, found level by level.
async fn walk(
    storage: &dyn StorageOperations,
    dataset: &Dataset,
    enters: impl Fn(&str) -> bool,
) -> Result<Vec<FileInfo>, TableError> {
    let (mut files, mut directories) = (Vec::new(), BTreeSet::from([dataset.role.directory()]));
    let is_entered =
        |path: &String| dataset.relative(path).is_some_and(|own| !is_hidden(own) && enters(own));
    for _ in 0..=dataset.layout().levels() {
        for listing in list_each(storage, std::mem::take(&mut directories)).await? {
            files.extend(listing.files);
            directories.extend(listing.directories.into_iter().filter(is_entered));
        }
    }
    Ok(files)
}

pub(super) async fn list_each(
    storage: &dyn StorageOperations,
    directories: BTreeSet<String>,
) -> Result<Vec<Listing>, TableError> {
    let list = |directory: String| async move { storage.list_directory(&directory, None).await };
    Ok(stream::iter(directories).map(list).buffered(CONCURRENCY).try_collect().await?)
}

/// Keeps the dataset's own data files: visible Parquet files where the layout has them.
fn by_partition(dataset: &Dataset, files: impl IntoIterator<Item = FileInfo>) -> Partitions {
    let is_data = |file: &FileInfo| {
        (file.path.ends_with(".parquet") || file.size > 0 && is_named_like_parquet(&file.path))
            && dataset.relative(&file.path).is_some_and(|path| !is_hidden(path))
    };
    let mut partitions = Partitions::new();
    for info in files.into_iter().filter(is_data) {
        if let Some((partition, number)) = dataset.locate(&info.path) {
            partitions
                .entry(partition)
                .or_default()
                .push(DataFile { number, ..DataFile::new(info) });
        }
    }
    partitions.values_mut().for_each(|files| files.sort_by_key(|file| file.number));
    partitions
}
