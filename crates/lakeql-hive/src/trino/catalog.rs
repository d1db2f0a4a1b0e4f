//! The steps that Trino's operations share: running a statement, and looking things up.

use std::sync::Arc;

use super::show_create;
use crate::definition::{PartitionLayout, TableDefinition};
use crate::error::HiveError;
use crate::executor::{Row, StatementError, StatementExecutor};
use crate::live::LiveTable;
use crate::name::TableName;
use crate::sql::trino::{self as sql, Precision};

pub(super) const NOT_FOUND: &[&str] = &["TABLE_NOT_FOUND", "SCHEMA_NOT_FOUND", "NOT_FOUND"];

/// What Trino reports when another writer changes the same table at the same time.
const CONFLICTS: &[&str] = &[
    "ALREADY_EXISTS",
    "COLUMN_ALREADY_EXISTS",
    "COLUMN_NOT_FOUND",
    "HIVE_CONCURRENT_MODIFICATION_DETECTED",
    "HIVE_METASTORE_ERROR",
    "HIVE_PARTITION_DROPPED_DURING_QUERY",
    "HIVE_TABLE_DROPPED_DURING_QUERY",
    "NOT_FOUND",
    "SCHEMA_ALREADY_EXISTS",
    "TABLE_ALREADY_EXISTS",
    "TABLE_NOT_FOUND",
    "TRANSACTION_CONFLICT",
];

/// What a statement is for, and the catalog property without which a stock Trino 434 denies it.
#[derive(Clone, Copy)]
pub(super) struct Action(&'static str, Option<&'static str>);

impl Action {
    pub(super) const LOOK_UP: Self = Self("look up", None);
    pub(super) const CREATE_SCHEMA: Self = Self("create the schema of", None);
    pub(super) const CREATE: Self = Self("create", None);
    pub(super) const RENAME: Self =
        Self("replace the definition of", Some("hive.allow-rename-table"));
    pub(super) const DROP: Self = Self("drop", Some("hive.allow-drop-table"));
    pub(super) const ADD_COLUMN: Self = Self("add a column to", Some("hive.allow-add-column"));
    pub(super) const DROP_COLUMN: Self = Self("drop a column of", Some("hive.allow-drop-column"));
    pub(super) const SYNC: Self = Self("sync the partitions of", None);
    pub(super) const REGISTER: Self =
        Self("register partitions of", Some("hive.allow-register-partition-procedure"));
    pub(super) const UNREGISTER: Self = Self("unregister partitions of", None);
    pub(super) const REGISTER_DELTA: Self =
        Self("register", Some("delta.register-table-procedure.enabled"));
}

/// The catalogs of one Trino server.
pub(super) struct Catalogs(pub(super) Arc<dyn StatementExecutor>);

impl Catalogs {
    pub(super) async fn run(
        &self,
        action: Action,
        name: &TableName,
        sql: &str,
    ) -> Result<Vec<Row>, HiveError> {
        tracing::debug!(sql, "running a statement");
        self.0.execute(sql).await.map_err(|cause| match (action, &cause) {
            (Action(action, Some(property)), StatementError::Rejected { code, .. })
                if code == "PERMISSION_DENIED" =>
            {
                HiveError::Denied { action, table: name.clone(), property, cause }
            }
            (Action(action, _), _) => HiveError::of_request(action, name, cause, CONFLICTS),
        })
    }

    /// The first value of each row.
    pub(super) async fn look_up(
        &self,
        name: &TableName,
        query: &str,
    ) -> Result<Vec<String>, HiveError> {
        let rows = self.run(Action::LOOK_UP, name, query).await?;
        Ok(rows.into_iter().filter_map(|row| row.into_iter().next()?).collect())
    }

    pub(super) async fn find_table(
        &self,
        name: &TableName,
    ) -> Result<Option<LiveTable>, HiveError> {
        let answer = match self.look_up(name, &sql::show_create_table(name)).await {
            Err(error) if error.has_code(NOT_FOUND) => return Ok(None),
            Err(error) if is_about_a_view(&error) => return Ok(Some(LiveTable::default())),
            result => result?.concat(),
        };
        match show_create::parse(&answer) {
            None => Err(HiveError::UnexpectedAnswer { table: name.clone(), answer }),
            table => Ok(table),
        }
    }

    pub(super) async fn schema_exists(&self, name: &TableName) -> Result<bool, HiveError> {
        Ok(!self.look_up(name, &sql::find_schema(name)).await?.is_empty())
    }

    /// Trino checks that a procedure is allowed before it looks at the arguments, so a call that
    /// can register nothing tells whether a real one would be denied.
    pub(super) async fn check_layout(
        &self,
        name: &TableName,
        layout: PartitionLayout,
    ) -> Result<(), HiveError> {
        let (action, call) = match layout {
            PartitionLayout::KeyValue => return Ok(()),
            PartitionLayout::ByLocation => (Action::REGISTER, sql::register_no_partition(name)),
            PartitionLayout::DeltaLog => (Action::REGISTER_DELTA, sql::register_delta(name, "")),
        };
        match self.run(action, name, &call).await {
            Err(error @ HiveError::Denied { .. }) => Err(error),
            Err(error) if error.has_code(&["PROCEDURE_NOT_FOUND"]) => {
                let connector =
                    if layout == PartitionLayout::DeltaLog { "delta_lake" } else { "hive" };
                Err(HiveError::OtherConnector { table: name.clone(), connector })
            }
            Err(error) if !error.is_rejection() => Err(error),
            _ => Ok(()),
        }
    }

    pub(super) async fn timestamp_precision(
        &self,
        table: &TableDefinition,
    ) -> Result<Precision, HiveError> {
        if !table.has_timestamp() {
            return Ok(Precision::DEFAULT);
        }
        let property = format!("{}.timestamp_precision", table.name().catalog());
        let rows = self.run(Action::LOOK_UP, table.name(), sql::show_timestamp_precision()).await?;
        let setting = rows.iter().find_map(|row| match row.as_slice() {
            [Some(name), Some(value), ..] if *name == property => Some(value.as_str()),
            _ => None,
        });
        Ok(setting.map_or(Precision::DEFAULT, Precision::from_setting))
    }
}

fn is_about_a_view(error: &HiveError) -> bool {
    matches!(error.statement_error(),
        Some(StatementError::Rejected { message, .. }) if message.contains("view, not a table"))
}
