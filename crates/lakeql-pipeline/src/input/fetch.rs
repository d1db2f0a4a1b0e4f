//! Makes stored files readable as sources.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use futures::{StreamExt, TryStreamExt, stream};
use lakeql_read::Source;
use lakeql_storage::{FileInfo, StorageOperations};
use tempfile::TempDir;
use uuid::Uuid;

use crate::state::files::join;
use crate::{PipelineError, threads};

/// A source for each file. Those of an object store are copied to `downloads` first, since an
/// input may be read twice.
pub(crate) async fn fetch(
    storage: &dyn StorageOperations,
    files: &[FileInfo],
    downloads: &mut Option<TempDir>,
) -> Result<Vec<Source>, PipelineError> {
    if let Some(paths) =
        files.iter().map(|file| storage.disk()?.local_path(&file.path)).collect::<Option<Vec<_>>>()
    {
        return Ok(paths.into_iter().map(Source::file).collect());
    }
    let directory = match downloads {
        Some(directory) => directory.path(),
        None => downloads.insert(tempfile::tempdir()?).path(),
    };
    stream::iter(files.to_vec())
        .map(|file| download(storage, file, directory))
        .buffered(8)
        .try_collect()
        .await
}

async fn download(
    storage: &dyn StorageOperations,
    file: FileInfo,
    directory: &Path,
) -> Result<Source, PipelineError> {
    const PART_BYTES: u64 = 4 << 20;
    let path = directory.join(Uuid::now_v7().to_string());
    let mut copy = File::create(&path)?;
    let ranges = (0..file.size)
        .step_by(PART_BYTES as usize)
        .map(|start| start..file.size.min(start + PART_BYTES));
    let mut parts = stream::iter(ranges).map(|range| storage.get_range(&file, range)).buffered(2);
    while let Some(part) = parts.try_next().await? {
        copy = threads::briefly(move || Ok(copy.write_all(&part).map(|()| copy)?)).await?;
    }
    Ok(Source::file(path).named(join(&storage.url(), &file.path)))
}
