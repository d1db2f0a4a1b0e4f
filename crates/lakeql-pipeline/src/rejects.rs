//! The records that a load sets aside.

use std::fs::File;
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, BufWriter, Seek, Write};
use std::path::Path;

use lakeql_read::Position;
use serde_json::json;
use tempfile::SpooledTempFile;

use crate::{PipelineError, Table};

/// Held back until the pass is over, since it may have to be run again.
pub(crate) struct Rejects {
    lines: BufWriter<SpooledTempFile>,
    pub(crate) count: u64,
    /// The first one's place and reason.
    pub(crate) first: String,
    /// Of the records' indexes in the input.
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
        self.digest.write_u64(index);
        let Position { file, line, .. } = position;
        let line = json!({ "file": file, "line": line, "reason": reason, "record": record });
        writeln!(self.lines, "{line}")
    }

    pub(crate) fn has_same_records(&self, other: &Self) -> bool {
        (self.count, self.digest.finish()) == (other.count, other.digest.finish())
    }

    /// Finds the usual faults before the input is read, and in a dry run.
    pub(crate) fn check_path(path: &Path, table: &Table) -> Result<(), PipelineError> {
        let absolute = std::path::absolute(path)?;
        let directory = absolute.parent().unwrap_or(&absolute);
        let comes_with_table =
            table.storage.disk().is_some_and(|disk| disk.root().starts_with(directory));
        let error = match directory.metadata() {
            _ if path.is_dir() => io::ErrorKind::IsADirectory.into(),
            Err(error) if !comes_with_table => error,
            _ => return Ok(()),
        };
        Err(PipelineError::Rejects { path: path.to_owned(), error })
    }

    /// Writes them durably, before the load that leaves them out commits.
    pub(crate) fn save(self, path: &Path) -> Result<(), PipelineError> {
        let save = || {
            let mut lines = self.lines.into_inner()?;
            lines.rewind()?;
            let mut file = File::create(path)?;
            io::copy(&mut lines, &mut file)?;
            if file.metadata()?.is_file() { file.sync_all() } else { Ok(()) }
        };
        save().map_err(|error| PipelineError::Rejects { path: path.to_owned(), error })
    }
}
