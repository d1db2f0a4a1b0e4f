use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use crate::definition_error::DefinitionError;

/// A table's full name, `catalog.schema.table`, or `database.table` in Glue. It is kept in lower case, as metastores keep it.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TableName {
    /// The catalog, the schema and the table. They are shared, since every error names its table.
    parts: Arc<[String; 3]>,
}

impl TableName {
    /// Checks the three parts, none of which may be empty or hold `.`, `/`, `\`, `:` or `$`.
    pub fn new(catalog: &str, schema: &str, table: &str) -> Result<Self, DefinitionError> {
        Ok(Self { parts: checked([catalog, schema, table])?.into() })
    }

    /// Parses `database.table`, for a metastore that has no catalogs. Its catalog is empty.
    pub fn parse_in_database(text: &str) -> Result<Self, DefinitionError> {
        let [schema, table] = split(text, "does not have two parts; write DATABASE.NAME")?;
        Ok(Self { parts: [String::new(), schema, table].into() })
    }

    /// The name of a sibling table, such as `events_all` or `events_v2` for `events`.
    pub fn with_suffix(&self, suffix: &str) -> Result<Self, DefinitionError> {
        let [table] = checked([&format!("{}{suffix}", self.table())])?;
        Ok(Self { parts: [self.catalog().into(), self.schema().into(), table].into() })
    }

    /// The Trino catalog.
    pub fn catalog(&self) -> &str {
        &self.parts[0]
    }

    /// The schema, which Spark and Hive call a database.
    pub fn schema(&self) -> &str {
        &self.parts[1]
    }

    /// The table's own name.
    pub fn table(&self) -> &str {
        &self.parts[2]
    }
}

fn split<const N: usize>(text: &str, reason: &'static str) -> Result<[String; N], DefinitionError> {
    fn unquote(part: &str) -> &str {
        part.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(part)
    }
    let parts: Vec<_> = text.split('.').map(unquote).collect();
    checked(parts.try_into().map_err(|_| DefinitionError::TableName { name: text.into(), reason })?)
}

fn checked<const N: usize>(parts: [&str; N]) -> Result<[String; N], DefinitionError> {
    match parts.into_iter().find_map(fault) {
        Some(reason) => Err(DefinitionError::TableName { name: parts.join("."), reason }),
        None => Ok(parts.map(str::to_lowercase)),
    }
}

fn fault(part: &str) -> Option<&'static str> {
    // Metastores turn names into paths, and Trino reads `$` as the start of a metadata table's name.
    let is_reserved = |c: char| c.is_control() || r"./\:$".contains(c);
    if part.is_empty() {
        Some("has an empty part")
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
        let parts = split(text, "does not have three parts; write CATALOG.SCHEMA.NAME")?;
        Ok(Self { parts: parts.into() })
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dot = if self.catalog().is_empty() { "" } else { "." };
        write!(f, "{}{dot}{}.{}", self.catalog(), self.schema(), self.table())
    }
}
