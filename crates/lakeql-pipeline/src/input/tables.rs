//! Inputs that lie in a lakeql table, which may be the one that is being written.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use lakeql_storage::{FileInfo, StorageConfig};

use super::{Keys, unreadable};
use crate::plan::layout::raw_field;
use crate::plan::names::{find, is_same_name, stored_as};
use crate::state::log::Log;
use crate::state::{Column, Definition, History, SavedExpression};
use crate::{PipelineError, Table};

/// A location within a data directory such as `all.parquet/`, as its table's root and the rest.
pub(super) fn split_at<'a>(location: &'a str, directory: &str) -> Option<(&'a str, &'a str)> {
    let (root, rest) = location.rsplit_once(directory)?;
    let is_directory = (root.is_empty() || root.ends_with('/')) && rest.starts_with('/');
    is_directory.then_some((if root.is_empty() { "." } else { root }, rest))
}

/// Takes the destination's own data files out of those that `location` has found under `base`, or
/// each load would read back the ones before it. They stay if the location clearly means them.
pub(super) fn take_own_files(
    destination: &Table,
    location: &str,
    base: &Path,
    files: &mut Vec<FileInfo>,
) -> Result<Vec<FileInfo>, PipelineError> {
    let on_disk = destination.storage.disk().and_then(|disk| disk.root().canonicalize().ok());
    let root = on_disk.unwrap_or_else(|| PathBuf::from(destination.storage.url()));
    let names: &[&str] = if destination.feed.is_some() {
        &[Table::FEEDS]
    } else {
        &[Table::HISTORY, Table::SNAPSHOT]
    };
    let directories: Vec<PathBuf> = names.iter().map(|name| root.join(name)).collect();
    let is_own = |file: &FileInfo| {
        let path = base.join(&file.path);
        file.path.ends_with(".parquet") && directories.iter().any(|own| path.starts_with(own))
    };
    let is_named =
        location.split('/').any(|name| [Table::HISTORY, Table::SNAPSHOT].contains(&name));
    let is_within = base.starts_with(&root);
    if is_named || (is_within && files.iter().all(is_own)) {
        Ok(Vec::new())
    } else if is_within && files.iter().any(is_own) {
        let why = "it holds the table that is being written, and other data too; name the files, \
                   or the table's all.parquet or latest.parquet";
        Err(unreadable(location, why))
    } else {
        Ok(files.extract_if(.., |file| is_own(file)).collect())
    }
}

/// What the input's files mean where they lie in lakeql tables.
#[derive(Default)]
pub(crate) struct SourceTables {
    histories: HashMap<String, Option<History>>,
    /// Whether each table's files come from its history, and not its snapshot.
    is_history: HashMap<String, bool>,
    is_redundant: BTreeMap<String, bool>,
}

impl SourceTables {
    pub(super) fn check_no_rows_twice(&mut self, file: &str) -> Result<(), PipelineError> {
        for (directory, is_history) in [(Table::HISTORY, true), (Table::SNAPSHOT, false)] {
            if let Some((root, _)) = split_at(file, directory)
                && *self.is_history.entry(root.to_owned()).or_insert(is_history) != is_history
            {
                let why = "it holds both all.parquet and latest.parquet, which share rows; name \
                           one of them";
                return Err(unreadable(root, why));
            }
        }
        Ok(())
    }

    /// Takes note of a file's directory keys, and gives each the name of the column that it holds.
    pub(super) async fn observe(
        &mut self,
        storage: &StorageConfig,
        file: &str,
        keys: Keys,
    ) -> Keys {
        let root = split_at(file, Table::HISTORY).map(|(root, _)| root);
        if let Some(root) = root.filter(|root| !self.histories.contains_key(*root)) {
            self.histories.insert(root.to_owned(), history_at(storage, root).await);
        }
        let history = root.and_then(|root| self.histories.get(root)?.as_ref());
        let column = |key: &str| column_in(history?, key).map(|column| &column.name);
        let mut named = Keys::new();
        for (key, value) in &keys {
            // With `sold:year/model_year=year`, the column `year` is not the key `year`.
            if column(key).is_none() && keys.iter().any(|(other, _)| column(other) == Some(key)) {
                continue;
            }
            let name = column(key).unwrap_or(key);
            *self.is_redundant.entry(name.clone()).or_insert(true) &=
                history.is_some_and(|history| follows_from_columns(history, key));
            named.push((name.clone(), value.clone()));
        }
        named
    }

    /// The keys that only repeat what the files' columns say.
    pub(crate) fn redundant_keys(&self) -> Vec<String> {
        self.is_redundant.iter().filter(|(_, is)| **is).map(|(key, _)| key.clone()).collect()
    }

    /// A remembered `cost=cost*2` would change the rows of a table that has applied it already.
    pub(crate) fn check_nothing_applies_twice(
        &self,
        table: &Definition,
    ) -> Result<(), PipelineError> {
        for source in self.histories.values().flatten() {
            let is_repeated = |saved: &&SavedExpression| {
                let column = |name: &str| find(&source.current().columns, name);
                saved.replaces
                    && source
                        .partitioning
                        .derived
                        .iter()
                        .any(|own| own.canonical() == saved.canonical())
                    && saved.columns().iter().any(|path| column(&path[0]) == column(&saved.column))
            };
            let mut remembered =
                table.history.iter().flat_map(|history| &history.partitioning.derived);
            if let Some(SavedExpression { column, expression, .. }) = remembered.find(is_repeated) {
                return Err(PipelineError::Refused(format!(
                    "the input's rows have had {column} = {expression} applied, and this table \
                     would apply it again; use `lakeql compact`, or load into a new table"
                )));
            }
        }
        Ok(())
    }
}

/// Whoever may read a table's files need not be let into its state.
async fn history_at(storage: &StorageConfig, root: &str) -> Option<History> {
    let table = Table::new(storage.open(Some(root)).await.ok()?);
    Log::of(&table).peek().await.ok()?.0.definition.history
}

/// The column that the files leave out, since `key` holds its values.
fn column_in<'a>(history: &'a History, key: &str) -> Option<&'a Column> {
    let mut segments = history.layout().segments().iter();
    let segment = segments.find(|segment| segment.key.as_deref() == Some(key))?;
    stored_as(&history.current().columns, raw_field(segment)?)
}

/// A constant, or an expression that has replaced its input, is known only from the directory.
fn follows_from_columns(history: &History, key: &str) -> bool {
    let Some(column) = column_in(history, key) else {
        return history.layout().keys().iter().any(|own| own == key);
    };
    history.partitioning.derived.iter().any(|saved| {
        is_same_name(&saved.column, &column.source)
            && !saved.replaces
            && !saved.columns().is_empty()
    })
}
