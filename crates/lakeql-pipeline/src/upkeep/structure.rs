//! What a program needs to read a table's files, or to compute its paths as a load does.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_schema::{Schema, SchemaRef};
use chrono::{DateTime, Utc};
use lakeql_partition::{Filter, Layout, Partitioner, Pruner};
use lakeql_table::{Access, Dataset, described_fields};

use super::prune::pruner_for;
use crate::error::PipelineError;
use crate::table::Table;

impl Table {
    /// The table's columns with their metadata, also those that only directory names hold.
    ///
    /// This and the methods below are about the history, or else the only dataset, or a feed's
    /// last version. They fail for a table that has none yet.
    pub async fn schema(&self) -> Result<SchemaRef, PipelineError> {
        Ok(Arc::new(Schema::new(described_fields(&self.main_dataset().await?.columns))))
    }

    /// How its directories and files are named, over the table's own column names.
    pub async fn layout(&self) -> Result<Layout, PipelineError> {
        Ok(self.main_dataset().await?.partitioning.layout)
    }

    /// Gives the partition in which a load at `load_time` would put a record.
    ///
    /// The record must be as the table stores it: under the names of [`schema`](Self::schema), which
    /// are in lower case by default, and with any derived columns. The partition is a path within the
    /// dataset, so in a `hive` table the paths of [`files`](Self::files) have `all.parquet/` before it.
    pub async fn partitioner(
        &self,
        load_time: DateTime<Utc>,
    ) -> Result<Partitioner, PipelineError> {
        let partitioning = self.main_dataset().await?.partitioning;
        Ok(Partitioner::new(partitioning.layout, load_time).with_time_zone(partitioning.time_zone))
    }

    /// Tests paths as [`files`](Self::files) does, such as those of an earlier call.
    pub async fn pruner(&self, filter: &Filter) -> Result<Pruner, PipelineError> {
        pruner_for(&self.main_dataset().await?, filter)
    }

    /// The committed bookmarks. A table that does not exist has none.
    pub async fn bookmarks(&self) -> Result<BTreeMap<String, String>, PipelineError> {
        Ok(self.state(Access::Read).await?.head.bookmarks)
    }

    async fn main_dataset(&self) -> Result<Dataset, PipelineError> {
        match self.state(Access::Read).await?.head.definition.main() {
            Some(dataset) => Ok(dataset.clone()),
            None => Err(self.absence().await),
        }
    }
}
