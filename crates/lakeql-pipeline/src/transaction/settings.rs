//! The settings of a transaction, and how they open a table.

use lakeql_table::{Access, OpenTable, TableFormat};

use crate::catalog::Catalog;
use crate::error::{Effect, PipelineError};
use crate::table::Table;

/// The settings that concern the commit.
#[derive(Clone, Default)]
pub(crate) struct CommitSettings {
    pub(crate) format: Option<TableFormat>,
    pub(crate) load_id: Option<String>,
    pub(crate) catalog: Option<Catalog>,
    pub(crate) dry_run: bool,
}

impl CommitSettings {
    pub(crate) fn access(&self) -> Access {
        if self.dry_run { Access::Read } else { Access::Write }
    }

    pub(super) async fn open(
        &self,
        table: &Table,
        access: Access,
    ) -> Result<OpenTable, PipelineError> {
        Ok(lakeql_table::open(table.staging(), self.format, access, self.load_id.as_deref())
            .await?)
    }

    /// A retry of a load that has committed must not claim that nothing has changed.
    pub(super) async fn explain(&self, table: &Table, error: PipelineError) -> PipelineError {
        let is_about_state = matches!(error, PipelineError::Storage(_) | PipelineError::Table(_));
        if !is_about_state || self.load_id.is_none() || error.effect() == Effect::Misconfigured {
            return error;
        }
        match self.open(table, Access::Read).await.map(|state| state.head.earlier_load) {
            Ok(Some(_)) => PipelineError::PublishPending(Box::new(error)),
            Err(_) if error.kind() != "refused" => PipelineError::StateUnknown(Box::new(error)),
            _ => error,
        }
    }
}
