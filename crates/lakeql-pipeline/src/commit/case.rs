//! Where the file system folds case, `de` and `DE` would share a directory.

use std::collections::BTreeSet;

use foldhash::HashMap;
use lakeql_partition::Layout;

use super::Commit;
use crate::PipelineError;
use crate::state::History;
use crate::state::entry::Entry;
use crate::state::files::join;

impl Commit<'_> {
    pub(super) async fn check_case(&self, entry: &Entry) -> Result<(), PipelineError> {
        let Some(history) = &entry.definition.history else { return Ok(()) };
        let directories = self.cased_directories(history.layout(), history);
        let Some(probe) = self.staged.files.first().filter(|_| !directories.is_empty()) else {
            return Ok(());
        };
        let shouted = probe.path.replacen("/staging/", "/STAGING/", 1);
        if self.table.storage.head(&shouted).await?.is_none() {
            return Ok(());
        }
        let parents: BTreeSet<&str> =
            directories.iter().filter_map(|path| Some(path.rsplit_once('/')?.0)).collect();
        let mut spellings = HashMap::default();
        for parent in parents {
            let existing = self.table.storage.list_directory(parent, None).await?.directories;
            spellings.extend(existing.into_iter().map(|path| (path.to_lowercase(), path)));
        }
        for path in &directories {
            let other = spellings.entry(path.to_lowercase()).or_insert_with(|| path.clone());
            if other != path {
                return Err(PipelineError::Refused(format!(
                    "{path:?} and {other:?} would be one directory, since this file system ignores case; \
                     partition by lower(...) with --partition-column, or use another file system"
                )));
            }
        }
        Ok(())
    }

    /// The directories, at every level, whose values have letters.
    fn cased_directories(&self, layout: &Layout, history: &History) -> BTreeSet<String> {
        let has_case = |path: &&str| {
            path.rsplit(['=', '/'])
                .next()
                .is_some_and(|value| value.to_lowercase() != value.to_uppercase())
        };
        let root = self.table.history_directory(history.current().number);
        let paths = self.staged.files.iter().map(|file| layout.directory(&file.partition));
        let levels = paths
            .flat_map(|path| path.match_indices('/').map(|(end, _)| &path[..end]).chain([path]));
        levels.filter(has_case).map(|path| join(&root, path)).collect()
    }
}
