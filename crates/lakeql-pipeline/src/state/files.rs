//! Finding a table's data files, and reading their footers.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, TryStreamExt, stream};
use lakeql_partition::{Layout, PartitionPath, Pruner};
use lakeql_storage::{FileInfo, Listing, StorageOperations};
use parquet::file::metadata::{FooterTail, ParquetMetaData, ParquetMetaDataReader};

use crate::PipelineError;

/// Storage calls in flight, few enough for a small limit on open files.
pub(crate) const CONCURRENCY: usize = 16;

pub(crate) fn join(directory: &str, name: &str) -> String {
    match (directory, name) {
        ("", path) | (path, "") => path.to_owned(),
        _ => format!("{directory}/{name}"),
    }
}

/// Readers skip what starts with `_` or `.`.
pub(crate) fn is_hidden(relative: &str) -> bool {
    relative.split('/').any(|name| name.starts_with(['_', '.']))
}

#[derive(Clone, Debug)]
pub(crate) struct DataFile {
    pub(crate) info: FileInfo,
    pub(crate) number: Option<u64>,
}

/// The files of each partition, in the order that they were written.
pub(crate) type Partitions = BTreeMap<PartitionPath, Vec<DataFile>>;

/// `latest.parquet/`, `all.parquet/`, or one version of a feed.
#[derive(Clone)]
pub(crate) struct DataDirectory<'a> {
    pub(crate) storage: &'a dyn StorageOperations,
    pub(crate) path: String,
    pub(crate) layout: Layout,
}

impl DataDirectory<'_> {
    fn relative<'p>(&self, path: &'p str) -> &'p str {
        path.get(self.path.len() + 1..).unwrap_or_default()
    }

    /// Keeps the table's own data files: visible `.parquet` files where the layout has them.
    fn partitions(&self, files: impl IntoIterator<Item = FileInfo>) -> Partitions {
        let mut partitions = Partitions::new();
        for info in files {
            let relative = self.relative(&info.path);
            let is_data = relative.ends_with(".parquet") && !is_hidden(relative);
            if let Some((partition, number)) = self.layout.locate(relative).filter(|_| is_data) {
                partitions.entry(partition).or_default().push(DataFile { info, number });
            }
        }
        partitions.values_mut().for_each(|files| files.sort_by_key(|file| file.number));
        partitions
    }

    async fn list_each(&self, directories: Vec<String>) -> Result<Vec<Listing>, PipelineError> {
        let list =
            |directory: String| async move { self.storage.list_directory(&directory, None).await };
        Ok(stream::iter(directories).map(list).buffered(CONCURRENCY).try_collect().await?)
    }

    /// Lists just these partitions.
    pub(crate) async fn files_of(
        &self,
        wanted: &BTreeSet<&PartitionPath>,
    ) -> Result<Partitions, PipelineError> {
        let directories: BTreeSet<String> =
            wanted.iter().map(|path| join(&self.path, self.layout.directory(path))).collect();
        let listings = self.list_each(directories.into_iter().collect()).await?;
        let mut partitions =
            self.partitions(listings.into_iter().flat_map(|listing| listing.files));
        partitions.retain(|path, _| wanted.contains(path));
        Ok(partitions)
    }

    /// Lists the partitions that may match, without entering the directories that cannot.
    pub(crate) async fn files(&self, pruner: Option<&Pruner>) -> Result<Partitions, PipelineError> {
        let Some(pruner) = pruner else {
            return Ok(self.partitions(self.storage.list(&self.path).await?));
        };
        let (mut files, mut directories) = (Vec::new(), vec![self.path.clone()]);
        for _ in 0..=self.layout.levels() {
            for listing in self.list_each(std::mem::take(&mut directories)).await? {
                files.extend(listing.files);
                directories.extend(
                    listing
                        .directories
                        .into_iter()
                        .filter(|path| pruner.may_match(self.relative(path))),
                );
            }
        }
        let mut partitions = self.partitions(files);
        partitions.retain(|path, _| pruner.may_match(path.as_str()));
        Ok(partitions)
    }
}

/// A file's footer, or why it is not Parquet.
pub(crate) async fn read_footer(
    storage: &dyn StorageOperations,
    file: &FileInfo,
) -> Result<Result<ParquetMetaData, String>, PipelineError> {
    const FIRST_READ: u64 = 32 << 10;
    const TAIL: usize = 8;
    let last = |length: u64| storage.get_range(file, file.size.saturating_sub(length)..file.size);
    if file.size < TAIL as u64 {
        return Ok(Err("it is too short to be Parquet".into()));
    }
    let mut end = last(FIRST_READ).await?;
    let length = match FooterTail::try_from(&end[end.len() - TAIL..]) {
        Ok(tail) if (tail.metadata_length() + TAIL) as u64 <= file.size => {
            tail.metadata_length() + TAIL
        }
        _ => return Ok(Err("it does not end with a Parquet footer".into())),
    };
    if length > end.len() {
        end = last(length as u64).await?;
    }
    Ok(ParquetMetaDataReader::decode_metadata(&end[end.len() - length..end.len() - TAIL])
        .map_err(|error| error.to_string()))
}
