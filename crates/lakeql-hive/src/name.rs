use std::fmt;
use std::str::FromStr;

use crate::DefinitionError;

/// A table's full name, `catalog.schema.table`. It is kept in lower case, as metastores keep it.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TableName {
    catalog: String,
    schema: String,
    table: String,
}

impl TableName {
    /// Checks the three parts, none of which may be empty or hold `.`, `/`, `\`, `:` or `$`.
    pub fn new(catalog: &str, schema: &str, table: &str) -> Result<Self, DefinitionError> {
        let parts = [catalog, schema, table];
        if let Some(reason) = parts.into_iter().find_map(fault) {
            return Err(DefinitionError::TableName { name: parts.join("."), reason });
        }
        let [catalog, schema, table] = parts.map(str::to_lowercase);
        Ok(Self { catalog, schema, table })
    }

    /// The name of a sibling table, such as `events_all` or `events_v2` for `events`.
    pub fn with_suffix(&self, suffix: &str) -> Result<Self, DefinitionError> {
        Self::new(&self.catalog, &self.schema, &format!("{}{suffix}", self.table))
    }

    /// The Trino catalog.
    pub fn catalog(&self) -> &str {
        &self.catalog
    }

    /// The schema, which Spark and Hive call a database.
    pub fn schema(&self) -> &str {
        &self.schema
    }

    /// The table's own name.
    pub fn table(&self) -> &str {
        &self.table
    }
}

fn fault(part: &str) -> Option<&'static str> {
    // Metastores turn names into paths, and Trino reads `$` as the start of a metadata table's name.
    let is_reserved = |c: char| c.is_control() || r"./\:$".contains(c);
    if part.is_empty() {
        Some("has an empty part; write CATALOG.SCHEMA.NAME")
    } else if part.contains(is_reserved) {
        Some(r"has a part with a control character or one of . / \ : $")
    } else if part.trim() != part {
        Some("has a part that starts or ends with a space")
    } else {
        None
    }
}

impl FromStr for TableName {
    type Err = DefinitionError;

    /// Parses `catalog.schema.table`. A part may stand in double quotes, but never needs them.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        fn unquote(part: &str) -> &str {
            part.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(part)
        }
        match text.split('.').map(unquote).collect::<Vec<_>>()[..] {
            [catalog, schema, table] => Self::new(catalog, schema, table),
            _ => Err(DefinitionError::TableName {
                name: text.to_owned(),
                reason: "does not have three parts; write CATALOG.SCHEMA.NAME",
            }),
        }
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.catalog, self.schema, self.table)
    }
}
