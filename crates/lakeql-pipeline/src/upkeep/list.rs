//! Which files a table has.

use lakeql_partition::{Filter, Tz};
use lakeql_table::{Access, DataFile, OpenTable, Selection, Staging};

use super::prune::{filtered, pruner};
use crate::error::PipelineError;
use crate::facts::describe_the_rest;
use crate::table::Table;

impl Table {
    /// The data files, from the table's root, whose partitions can hold a record that `filter`
    /// matches. Directories that cannot are not listed. `latest.parquet/` has no partitions, so
    /// it shows only without a filter.
    pub async fn files(&self, filter: &Filter) -> Result<Vec<String>, PipelineError> {
        let OpenTable { log, head, .. } = self.existing(Access::Read).await?;
        let mut paths = Vec::new();
        for dataset in filtered(&head.definition, filter) {
            let pruner = pruner(dataset, filter)?;
            let partitions = log
                .files(&head, dataset, pruner.as_ref().map_or(Selection::All, Selection::Matching))
                .await?;
            paths.extend(partitions.into_values().flatten().map(|file| file.info.path));
        }
        Ok(paths)
    }

    /// As [`files`](Self::files), with each one's size and [facts](DataFile::facts): its rows and
    /// the ranges of its columns. Only files that the log does not know are opened, and one whose
    /// footer cannot be read has no facts.
    pub async fn files_with_facts(&self, filter: &Filter) -> Result<Vec<DataFile>, PipelineError> {
        let OpenTable { log, head, .. } = self.existing(Access::Read).await?;
        let mut files = Vec::new();
        for dataset in filtered(&head.definition, filter) {
            let pruner = pruner(dataset, filter)?;
            let selection = pruner.as_ref().map_or(Selection::All, Selection::Matching);
            let mut found =
                log.inventory(&head, Access::Read, dataset, selection).await?.partitions;
            describe_the_rest(&*self.storage, &mut found).await?;
            files.extend(found.into_values().flatten());
        }
        Ok(files)
    }

    /// The table's zone, in which a time without an offset is meant.
    pub async fn time_zone(&self) -> Result<Tz, PipelineError> {
        Ok(self.state(Access::Read).await?.head.definition.time_zone())
    }

    /// This feed; or at a root, the table there and every feed under it that a load has begun.
    pub async fn parts(&self) -> Result<Vec<Table>, PipelineError> {
        if self.feed.is_some() {
            return Ok(vec![self.clone()]);
        }
        let directories = self.storage.list_directory(Staging::FEEDS, None).await?.directories;
        let feeds = directories.iter().filter_map(|path| self.feed(path.rsplit('/').next()?).ok());
        let mut parts = Vec::new();
        for part in std::iter::once(self.clone()).chain(feeds).filter(|_| !directories.is_empty()) {
            if part.is_begun(&part.state(Access::Read).await?).await? {
                parts.push(part);
            }
        }
        Ok(if parts.is_empty() { vec![self.clone()] } else { parts })
    }
}
