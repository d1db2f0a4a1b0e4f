//! What a table remembers of where it is registered. Without it, every partition is looked at.

use std::collections::BTreeMap;

use lakeql_table::document::{from_json, to_json};
use serde::{Deserialize, Serialize};

use crate::error::PipelineError;
use crate::table::Table;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Registrations {
    /// The last log entry that each catalog name is known to show.
    tables: BTreeMap<String, u64>,
    /// Where each was last registered. The same name on another server may lack any load.
    #[serde(default)]
    servers: BTreeMap<String, String>,
}

fn path(table: &Table) -> String {
    table.staging().state_path("catalog.json")
}

impl Registrations {
    pub(crate) async fn read(table: &Table) -> Self {
        let path = path(table);
        let json = table.storage.get(&path).await.ok().flatten();
        json.and_then(|json| from_json(&path, &json).ok()).unwrap_or_default()
    }

    pub(super) fn shown_by(&self, (name, server): &(String, String)) -> Option<u64> {
        self.servers.get(name).filter(|own| *own == server)?;
        self.tables.get(name).copied()
    }

    /// The names that may not show entry `number`.
    pub(super) fn behind(&self, number: u64) -> impl Iterator<Item = &String> {
        self.tables.iter().filter(move |(_, shown)| **shown < number).map(|(name, _)| name)
    }

    pub(super) async fn save(
        &mut self,
        table: &Table,
        (name, server): (String, String),
        shown: u64,
    ) -> Result<(), PipelineError> {
        self.tables.insert(name.clone(), shown);
        self.servers.insert(name, server);
        Ok(table.storage.upload(&path(table), to_json(self)).await?)
    }
}
