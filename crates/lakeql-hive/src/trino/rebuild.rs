//! Replacing a table. Trino can neither change a type nor swap two tables at once.
//!
//! The new table is built under another name, with its partitions and comments. The old one is then
//! set aside, and the new one takes the name. So the name is always that of a whole table or of
//! none, and a writer that finds none brings back the one that was set aside.

use std::hash::{BuildHasher, RandomState};

use super::catalog::{Action, Catalogs, NOT_FOUND};
use super::partitions;
use crate::definition::TableDefinition;
use crate::error::HiveError;
use crate::metastore::Update;
use crate::name::TableName;
use crate::sql::trino as sql;

const BUILT: &str = "__lakeql_new_";
const SET_ASIDE: &str = "__lakeql_old_";

struct Rebuild<'a> {
    catalogs: &'a Catalogs,
    update: Update<'a>,
    built: TableDefinition,
    aside: TableName,
}

pub(super) async fn replace(catalogs: &Catalogs, updates: &[Update<'_>]) -> Result<(), HiveError> {
    let mut rebuilds = Vec::new();
    for &update in updates {
        let rebuild = Rebuild::new(catalogs, update)?;
        rebuild.check_rights().await?;
        rebuilds.push(rebuild);
    }
    let result = async {
        for rebuild in &rebuilds {
            rebuild.build().await?;
        }
        for rebuild in &rebuilds {
            rebuild.swap().await?;
        }
        Ok(())
    };
    let result = result.await;
    for rebuild in rebuilds.iter().filter(|_| result.is_err()) {
        rebuild.discard(rebuild.built.name()).await;
    }
    result
}

/// Gives the name back to a table that an unfinished rebuild has set aside, if there is one. Creating
/// the table is then a conflict, after which the manager finds it.
pub(super) async fn bring_back(
    catalogs: &Catalogs,
    table: &TableDefinition,
) -> Result<(), HiveError> {
    let name = table.name();
    let query = sql::find_tables_starting_with(&name.with_suffix(SET_ASIDE)?);
    for found in catalogs.look_up(name, &query).await? {
        let aside = TableName::new(name.catalog(), name.schema(), &found)?;
        if catalogs.find_table(&aside).await?.is_some_and(|live| live.points_at(table.location())) {
            return catalogs.run(Action::RENAME, name, &sql::rename(&aside, name)).await.map(drop);
        }
    }
    Ok(())
}

impl<'a> Rebuild<'a> {
    fn new(catalogs: &'a Catalogs, update: Update<'a>) -> Result<Self, HiveError> {
        let id = RandomState::new().hash_one(()) as u32;
        let name = |role| update.table.name().with_suffix(&format!("{role}{id:08x}"));
        let (built, aside) = (update.table.renamed(name(BUILT)?), name(SET_ASIDE)?);
        Ok(Self { catalogs, update, built, aside })
    }

    fn name(&self) -> &TableName {
        self.update.table.name()
    }

    /// A stock catalog creates tables but neither renames nor drops them, so each attempt would
    /// leave one behind. Only a rename tells whether renaming is allowed.
    async fn check_rights(&self) -> Result<(), HiveError> {
        self.catalogs.check_layout(self.name(), self.built.layout()).await?;
        self.rename(self.name(), &self.aside).await?;
        self.rename(&self.aside, self.name()).await
    }

    async fn build(&self) -> Result<(), HiveError> {
        let precision = self.catalogs.timestamp_precision(&self.built).await?;
        let statement = sql::create_table(&self.built, self.update.live, precision);
        self.catalogs.run(Action::CREATE, self.name(), &statement).await?;
        if self.built.registers_partitions() {
            partitions::add_all(self.catalogs, &self.built, self.update.partitions).await?;
        }
        Ok(())
    }

    async fn swap(&self) -> Result<(), HiveError> {
        self.rename(self.name(), &self.aside).await?;
        let renamed = self.rename(self.built.name(), self.name()).await;
        let is_taken = renamed.as_ref().err().is_none_or(|e| e.has_code(&["TABLE_ALREADY_EXISTS"]));
        if is_taken {
            self.discard(&self.aside).await;
        } else if let Err(error) = self.rename(&self.aside, self.name()).await {
            tracing::warn!(%error, aside = %self.aside, "the next registration restores the table");
        }
        renamed
    }

    async fn rename(&self, from: &TableName, to: &TableName) -> Result<(), HiveError> {
        self.catalogs.run(Action::RENAME, self.name(), &sql::rename(from, to)).await.map(drop)
    }

    /// A table that stays behind troubles no query, so a failure is only logged.
    async fn discard(&self, name: &TableName) {
        match self.catalogs.run(Action::DROP, name, &sql::drop_table(name)).await {
            Err(error) if !error.has_code(NOT_FOUND) => {
                tracing::warn!(%error, "a table is left over");
            }
            _ => {}
        }
    }
}
