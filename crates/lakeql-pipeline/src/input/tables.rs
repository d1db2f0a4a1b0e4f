//! Inputs that lie in a lakeql table, which may be the one that is being written.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use lakeql_expr::Expression;
use lakeql_read::ReadError;
use lakeql_storage::{FileInfo, StorageConfig};
use lakeql_table::paths::{is_hidden, is_named_by_a_writer, is_named_like_parquet};
use lakeql_table::{Access, Column, Dataset, Role, SavedExpression, key_column};

use crate::error::{PipelineError, Refusal};
use crate::table::Table;

pub(super) const HISTORY: &str = "all.parquet";
const SNAPSHOT: &str = "latest.parquet";

/// The `key=value` directories above a file.
pub(super) type Keys = Vec<(String, Option<String>)>;

pub(super) fn unreadable(location: &str, why: impl Into<String>) -> PipelineError {
    ReadError::Format { file: location.to_owned(), message: why.into() }.into()
}

/// A location within a data directory such as `all.parquet/`, as its table's root and the rest.
pub(super) fn split_at<'a>(location: &'a str, directory: &str) -> Option<(&'a str, &'a str)> {
    let (root, rest) = location.rsplit_once(directory)?;
    let is_directory = (root.is_empty() || root.ends_with('/')) && rest.starts_with('/');
    is_directory.then_some((if root.is_empty() { "." } else { root }, rest))
}

/// The table's root, as the identity of a file in it starts.
pub(super) fn root_of(table: &Table) -> PathBuf {
    let on_disk = table.storage.disk().and_then(|disk| disk.root().canonicalize().ok());
    on_disk.unwrap_or_else(|| PathBuf::from(table.storage.url()))
}

/// A file's path from the table's root, if it lies where the table keeps its data files.
pub(super) fn own_path(table: &Table, root: &Path, file: &Path) -> Option<String> {
    let path = file.strip_prefix(root).ok()?.to_str()?.replace(std::path::MAIN_SEPARATOR, "/");
    let is_among_data = match (path.split_once('/'), &table.feed) {
        (first, Some(_)) => first.is_some_and(|(first, _)| first == Role::FEEDS),
        (Some((first, _)), None) => [HISTORY, SNAPSHOT].contains(&first) || first.contains('='),
        (None, None) => is_named_by_a_writer(&path),
    };
    (is_among_data && is_named_like_parquet(&path) && !is_hidden(&path)).then_some(path)
}

/// Takes the destination's own data files out of those that `location` has found under `base`, or
/// each load would read back the ones before it. They stay if the location clearly means them.
pub(super) fn take_own_files(
    destination: &Table,
    location: &str,
    base: &Path,
    files: &mut Vec<FileInfo>,
) -> Result<Vec<FileInfo>, PipelineError> {
    let root = root_of(destination);
    let is_own = |file: &FileInfo| own_path(destination, &root, &base.join(&file.path)).is_some();
    let is_named = location.split('/').any(|name| [HISTORY, SNAPSHOT].contains(&name));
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
    histories: HashMap<String, Option<Dataset>>,
    /// Whether each table's files come from its history, and not its snapshot.
    is_history: HashMap<String, bool>,
    is_redundant: BTreeMap<String, bool>,
}

impl SourceTables {
    pub(super) fn check_no_rows_twice(&mut self, file: &str) -> Result<(), PipelineError> {
        for (directory, is_history) in [(HISTORY, true), (SNAPSHOT, false)] {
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
        // A bare table's root is where the keys begin.
        let above_keys = || file.rsplitn(keys.len() + 2, '/').last().filter(|_| !keys.is_empty());
        let root = split_at(file, HISTORY).map(|(root, _)| root).or_else(above_keys);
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

    /// Takes note of keys that only repeat what a Delta table's other columns say.
    #[cfg(feature = "delta")]
    pub(super) fn note_redundant(&mut self, keys: &[String]) {
        keys.iter().for_each(|key| _ = self.is_redundant.entry(key.clone()).or_insert(true));
    }

    /// The names of all keys, and of those that only repeat what the files' columns say.
    pub(super) fn keys(&self) -> (Vec<String>, Vec<String>) {
        let redundant = self.is_redundant.iter().filter(|(_, is_redundant)| **is_redundant);
        (
            self.is_redundant.keys().cloned().collect(),
            redundant.map(|(key, _)| key.clone()).collect(),
        )
    }

    /// A remembered `cost=cost*2` would change the rows of a table that has applied it already.
    pub(crate) fn check_nothing_applies_twice(&self, destination: &Dataset) -> Result<(), Refusal> {
        let canonical = |saved: &SavedExpression| parsed(saved).map(|own| own.canonical());
        for source in self.histories.values().flatten() {
            let is_repeated = |saved: &&SavedExpression| {
                let reads_itself = |path: &Vec<String>| {
                    source.column(&path.join(".")) == source.column(&saved.column)
                };
                saved.replaces
                    && source
                        .partitioning
                        .derived
                        .iter()
                        .any(|own| canonical(own) == canonical(saved))
                    && parsed(saved).is_some_and(|own| own.columns().iter().any(reads_itself))
            };
            if let Some(saved) = destination.partitioning.derived.iter().find(is_repeated) {
                let SavedExpression { column, expression, .. } = saved.clone();
                return Err(Refusal::AppliedTwice { column, expression });
            }
        }
        Ok(())
    }
}

fn parsed(saved: &SavedExpression) -> Option<Expression> {
    Expression::parse(&saved.expression).ok()
}

/// The partitioned dataset of the table at `root`. Whoever may read a table's files need not be
/// let into its state, so a failure means only that there is none.
async fn history_at(storage: &StorageConfig, root: &str) -> Option<Dataset> {
    let table = Table::new(storage.open(Some(root)).await.ok()?);
    let definition = table.state(Access::Read).await.ok()?.head.definition;
    definition.main().filter(|dataset| dataset.role != Role::Snapshot).cloned()
}

/// The column that the files leave out, since `key` holds its values.
fn column_in<'a>(history: &'a Dataset, key: &str) -> Option<&'a Column> {
    let mut segments = history.layout().segments().iter();
    let name = key_column(segments.find(|segment| segment.key.as_deref() == Some(key))?)?;
    history.columns.iter().find(|column| column.name == name)
}

/// A constant, or an expression that has replaced its input, is known only from the directory.
fn follows_from_columns(history: &Dataset, key: &str) -> bool {
    let Some(column) = column_in(history, key) else {
        return history.layout().keys().iter().any(|own| own == key);
    };
    history.partitioning.derived.iter().any(|saved| {
        history.column(&saved.column) == Some(column)
            && !saved.replaces
            && parsed(saved).is_some_and(|own| !own.columns().is_empty())
    })
}
