//! The records that a load sets aside.

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufWriter, Seek, Write};
use std::path::Path;

use lakeql_read::Position;
use serde_json::json;
use tempfile::SpooledTempFile;

use crate::error::PipelineError;
use crate::table::Table;

/// Held back until the pass is over, since it may have to be run again.
pub(crate) struct Rejects {
    lines: BufWriter<SpooledTempFile>,
    pub(crate) count: u64,
    /// The first one's place and reason.
    pub(crate) first: String,
    /// Of the records' files, and their indexes in the input.
    digest: DefaultHasher,
}

impl Default for Rejects {
    fn default() -> Self {
        Self {
            lines: BufWriter::new(SpooledTempFile::new(1 << 20)),
            count: 0,
            first: String::new(),
            digest: DefaultHasher::new(),
        }
    }
}

impl Rejects {
    pub(crate) fn add(
        &mut self,
        index: u64,
        position: &Position,
        reason: &str,
        record: &str,
    ) -> io::Result<()> {
        if self.count == 0 {
            self.first = format!("{position}: {reason}");
        }
        self.count += 1;
        let Position { file, line, .. } = position;
        (file, index).hash(&mut self.digest);
        let line = json!({ "file": file, "line": line, "reason": reason, "record": record });
        writeln!(self.lines, "{line}")
    }

    /// Equal for two passes that have rejected the same records.
    pub(crate) fn identity(&self) -> (u64, u64) {
        (self.count, self.digest.finish())
    }

    /// Finds the usual faults before the input is read, and in a dry run.
    pub(crate) fn check_path(path: &Path, table: &Table) -> Result<(), PipelineError> {
        let absolute = std::path::absolute(path)?;
        let directory = absolute.parent().unwrap_or(&absolute);
        let comes_with_table =
            table.storage.disk().is_some_and(|disk| disk.root().starts_with(directory));
        let source = match directory.metadata() {
            _ if path.is_dir() => io::ErrorKind::IsADirectory.into(),
            Err(error) if !comes_with_table => error,
            _ => return Ok(()),
        };
        Err(PipelineError::Rejects { path: path.to_owned(), source })
    }

    /// Adds them to the file durably, before the load that leaves them out commits.
    pub(crate) fn save(self, path: &Path) -> Result<(), PipelineError> {
        let save = || {
            let mut lines = self.lines.into_inner()?;
            lines.rewind()?;
            let mut file = File::options().create(true).append(true).open(path)?;
            // Another load may be adding to the same file. Not every file system has locks.
            _ = file.lock();
            io::copy(&mut lines, &mut file)?;
            if file.metadata()?.is_file() { file.sync_all() } else { Ok(()) }
        };
        save().map_err(|source| PipelineError::Rejects { path: path.to_owned(), source })
    }
}
