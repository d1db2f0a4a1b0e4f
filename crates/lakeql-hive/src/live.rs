//! What a catalog holds under a name, and how that differs from a definition.

use crate::definition::TableDefinition;
use crate::location;
use crate::types::{Column, HiveType};

/// A table or view that exists in the catalog. The default value stands for a view.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct LiveTable {
    /// Where an external table points. A managed table or a view has no such location.
    pub location: Option<String>,
    /// How its files are read.
    pub format: LiveFormat,
    /// The columns, with the partition columns among them.
    pub columns: Vec<LiveColumn>,
    /// The names of the partition columns, in lower case.
    pub partitioned_by: Vec<String>,
    /// The table's comment.
    pub comment: Option<String>,
    /// The table as the metastore described it, for that metastore's own use.
    pub native: String,
}

/// How a catalog reads a table's files.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum LiveFormat {
    /// By listing directories of Parquet files.
    Parquet,
    /// Through a Delta log.
    Delta,
    /// In any other way.
    #[default]
    Other,
}

/// A column of a [`LiveTable`].
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct LiveColumn {
    /// The name, in lower case.
    pub name: String,
    /// `None` for a type that no definition can ask for, such as `char(3)`.
    pub data_type: Option<HiveType>,
    /// The column's comment.
    pub comment: Option<String>,
}

/// What becomes of the columns and struct fields that a catalog has and a definition lacks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ExtraColumns {
    /// They stay, so that a writer with an older definition does not hide what a newer one added.
    Keep,
    /// No file has them any more. If the catalog forbids dropping them, they read as null.
    Drop,
}

/// What it takes to make a live table read all of a definition's columns.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ColumnChanges {
    /// Columns that the table lacks.
    pub added: Vec<Column>,
    /// Columns of the table with the types that they need, as for a new struct field.
    pub retyped: Vec<Column>,
    /// The names of the columns to remove.
    pub dropped: Vec<String>,
}

impl LiveTable {
    /// Whether this is an external table over `location`, however either is spelled.
    pub fn points_at(&self, location: &str) -> bool {
        self.location.as_ref().is_some_and(|own| location::is_same(own, location))
    }

    /// The column with this name, in any case.
    pub fn column(&self, name: &str) -> Option<&LiveColumn> {
        let name = name.to_lowercase();
        self.columns.iter().find(|column| column.name == name)
    }

    pub(crate) fn has_keys_of(&self, table: &TableDefinition) -> bool {
        let keys = table.partition_columns().iter().map(|key| key.name.to_lowercase());
        keys.eq(self.partitioned_by.iter().cloned())
    }

    pub(crate) fn changes_for(
        &self,
        table: &TableDefinition,
        extra: ExtraColumns,
    ) -> ColumnChanges {
        let mut changes = ColumnChanges::default();
        for column in table.all_columns() {
            match self.column(&column.name).map(|live| live.data_type.as_ref()) {
                None => changes.added.push(column.clone()),
                Some(Some(live)) if live.reads(&column.data_type) => {}
                Some(Some(live)) if extra == ExtraColumns::Keep => {
                    changes.retyped.push(Column::new(&column.name, live.grown(&column.data_type)));
                }
                Some(_) => changes.retyped.push(column.clone()),
            }
        }
        if extra == ExtraColumns::Drop {
            let names = self.columns.iter().map(|live| live.name.clone());
            changes.dropped =
                names.filter(|name| !table.all_columns().any(|own| own.is_named(name))).collect();
        }
        changes
    }

    /// The columns after `changes`, less any whose type no definition can hold.
    pub(crate) fn columns_after(&self, changes: &ColumnChanges) -> Vec<Column> {
        let kept = self.columns.iter().filter(|live| !changes.dropped.contains(&live.name));
        let kept = kept.filter_map(|live| {
            let retyped = changes.retyped.iter().find(|column| column.is_named(&live.name));
            retyped.cloned().or_else(|| Some(Column::new(&live.name, live.data_type.clone()?)))
        });
        kept.chain(changes.added.iter().cloned()).collect()
    }
}
