//! Finishes what a killed writer committed, and removes what it only staged.

use std::time::Duration;

use lakeql_table::{Access, Recovery};

use crate::error::PipelineError;
use crate::table::Table;

impl Table {
    /// Finishes a committed load, and removes staging that has not changed for `older_than`.
    ///
    /// A live writer touches its staging every 30 seconds; tickets waiting for their commit do
    /// not. Whatever the age, no data is lost: a load whose staging is removed fails to commit.
    pub async fn recover(&self, older_than: Duration) -> Result<Recovery, PipelineError> {
        Ok(self.state(Access::Read).await?.log.recover(older_than).await?)
    }
}
