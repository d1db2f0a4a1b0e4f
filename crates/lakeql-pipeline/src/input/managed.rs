//! Refuses the files of tables and exports whose log or manifest says which of them count.
//!
//! Their directories also hold files that were deleted, replaced or never committed.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use lakeql_storage::{FileInfo, StorageConfig};
use lakeql_table::paths::DELTA_LOG;

use super::tables::unreadable;
use crate::error::PipelineError;

/// The directories below a table's root in which its marks lie.
const MARKED_DIRECTORIES: [&str; 3] = [DELTA_LOG, ".hoodie", "metadata"];

const DELTA: &str = "a Delta";

/// A table that only its own log can read.
#[derive(PartialEq)]
pub(super) struct ManagedTable {
    format: &'static str,
    /// Empty, or with a slash at its end.
    root: String,
}

impl ManagedTable {
    /// The table that the file at `path` is a mark of.
    pub(super) fn marked_by(path: &str) -> Option<Self> {
        let before = |directory: &str| {
            let (at, _) = format!("/{path}").match_indices(&format!("/{directory}/")).next()?;
            Some(path[..at].to_owned())
        };
        let is_iceberg =
            [".metadata.json", ".metadata.json.gz"].iter().any(|end| path.ends_with(end));
        let (format, root) = match (before(DELTA_LOG), before(".hoodie")) {
            (Some(root), _) => (DELTA, root),
            (_, Some(root)) => ("a Hudi", root),
            _ if let Some(root) = path.strip_suffix(".hoodie_partition_metadata") => {
                ("a Hudi", root.to_owned())
            }
            _ => ("an Iceberg", before("metadata").filter(|_| is_iceberg)?),
        };
        Some(Self { format, root })
    }

    pub(super) fn holds(&self, path: &str) -> bool {
        path.starts_with(&self.root)
    }

    pub(super) fn refusal(&self, location: &str) -> PipelineError {
        let format = self.format;
        let remedy = if format == DELTA {
            "name the table's own directory"
        } else {
            "export it as plain Parquet"
        };
        let why = format!(
            "it has files of {format} table, whose deleted rows would be loaded too; {remedy}"
        );
        unreadable(location, why)
    }
}

/// The tables that have their marks among `files`.
pub(super) fn tables_among(files: &[FileInfo]) -> Vec<ManagedTable> {
    let mut tables: Vec<_> =
        files.iter().filter_map(|file| ManagedTable::marked_by(&file.path)).collect();
    tables.dedup();
    tables
}

/// Whether a table's root may lie further up than a directory of this name.
fn is_within_table(name: &str) -> bool {
    name.contains('=') || name == "data"
}

/// The table that a directory on disk is, or is a partition of. `checked` spares repeated looks.
pub(super) fn local_table(
    mut directory: &Path,
    checked: &mut HashSet<PathBuf>,
) -> Option<ManagedTable> {
    while checked.insert(directory.to_owned()) {
        let marks = MARKED_DIRECTORIES.into_iter().flat_map(|marked| {
            let files = directory.join(marked).read_dir().into_iter().flatten().flatten();
            files.map(move |file| format!("{marked}/{}", file.file_name().display()))
        });
        let partition = Some(".hoodie_partition_metadata".to_owned())
            .filter(|mark| directory.join(mark).exists());
        if let Some(table) = marks.chain(partition).find_map(|mark| ManagedTable::marked_by(&mark))
        {
            return Some(table);
        }
        directory = directory.parent().filter(|_| {
            directory.file_name().and_then(|name| name.to_str()).is_some_and(is_within_table)
        })?;
    }
    None
}

/// The table that a remote directory is a partition of. Any other directory costs no request.
pub(super) async fn table_above(url: &str, config: &StorageConfig) -> Option<ManagedTable> {
    let directory = url.trim_end_matches('/');
    let mut root = directory;
    while let Some((parent, _)) = root
        .rsplit_once('/')
        .filter(|(parent, name)| is_within_table(name) && !parent.ends_with('/'))
    {
        root = parent;
    }
    // A role that may read the partition need not be able to list what is above it.
    let storage = config.open(Some(Some(root).filter(|root| *root != directory)?)).await.ok()?;
    let listings =
        futures::future::join_all(MARKED_DIRECTORIES.map(|marked| storage.list(marked))).await;
    listings.into_iter().flatten().flatten().find_map(|file| ManagedTable::marked_by(&file.path))
}

/// Refuses the list of an export's files, by the names that Redshift, DynamoDB, RDS, Athena and S3 give it.
pub(super) fn check_not_manifest(path: &str) -> Result<(), PipelineError> {
    let name = path.rsplit('/').next().unwrap_or(path).to_ascii_lowercase();
    let is_manifest = match name.rsplit_once('.').unwrap_or((&name, "")) {
        (_, "manifest") | ("symlink", "txt") => true,
        (stem, "" | "json") => {
            stem.ends_with("manifest")
                || ["manifest-files", "manifest-summary", "export_info_", "export_tables_info_"]
                    .iter()
                    .any(|start| stem.starts_with(start))
        }
        // Athena's starts with the id of its query.
        (stem, "csv") => {
            stem.strip_suffix("-manifest").is_some_and(|id| id.parse::<uuid::Uuid>().is_ok())
        }
        _ => false,
    };
    let why = "it is named as the manifest of an export, which lists files and has no records; \
               give the export's data files, or this file alone with its format";
    if is_manifest { Err(unreadable(path, why)) } else { Ok(()) }
}
