//! Turns paths, globs and URLs into sources.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use glob::{MatchOptions, Pattern};
use lakeql_partition::parse_hive_segment;
use lakeql_read::{Format, ReadError, Source};
use lakeql_storage::{FileInfo, StorageConfig, StorageOperations};
use lakeql_table::paths::{DELTA_LOG, is_hidden, join};

use super::opened::Opened;
use super::stored::stored_source;
use super::tables::{HISTORY, Keys, own_path, root_of, split_at, take_own_files, unreadable};
use crate::config::WriteConfig;
use crate::error::{InvalidSetting, PipelineError};
use crate::table::Table;
use crate::threads;

const AS_A_SHELL: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: true,
};

/// The directories in which writers keep their logs.
const LOGS: [&str; 3] = ["_lakeql", DELTA_LOG, "_spark_metadata"];
/// What else they leave beside their data.
const LEFTOVERS: [&str; 4] = ["_temporary", "_metadata", "_common_metadata", "_SUCCESS"];

/// What one location stands for.
enum Found {
    File,
    /// Paths from the location's directory: all its files, or those that its pattern matches.
    Directory {
        base: String,
        files: Vec<FileInfo>,
        is_pattern: bool,
    },
}

pub(super) async fn resolve(
    mut locations: Vec<String>,
    storage: &StorageConfig,
    destination: &Table,
    config: &WriteConfig,
) -> Result<Opened, PipelineError> {
    let mut resolver = Resolver {
        storage,
        destination,
        root: root_of(destination),
        has_format: config.read.format.is_some(),
        rejects: config.rejects.as_ref().and_then(|path| path.canonicalize().ok()),
        seen: HashSet::new(),
        keys_above: Vec::new(),
        opened: Opened::default(),
    };
    resolver.opened.notes.extend(drop_bookkeeping(&mut locations).into_iter().map(Into::into));
    // A shell turns `table/*/*.parquet` into files, which would otherwise lose their keys.
    let has_several_partitions =
        locations.windows(2).any(|pair| keys_above(&pair[0]) != keys_above(&pair[1]));
    for location in locations {
        resolver.keys_above = match split_at(&location, HISTORY) {
            _ if has_several_partitions => keys_above(&location),
            Some((_, within_table)) => keys_above(within_table),
            None => Vec::new(),
        };
        resolver.add(location.strip_prefix("file://").unwrap_or(&location)).await?;
    }
    Ok(resolver.opened)
}

struct Resolver<'a> {
    storage: &'a StorageConfig,
    destination: &'a Table,
    root: PathBuf,
    has_format: bool,
    /// It is about to grow, so it may not be among the inputs.
    rejects: Option<PathBuf>,
    /// A file that two locations name is loaded once.
    seen: HashSet<PathBuf>,
    /// The keys that the current location gives to all its files.
    keys_above: Keys,
    opened: Opened,
}

/// Leaves out what a shell's `table/*` names beside the data, and returns the notes that say so.
fn drop_bookkeeping(locations: &mut Vec<String>) -> Vec<String> {
    let is_bookkeeping = |path: &str| {
        let names: Vec<&str> = path.split_terminator('/').collect();
        let is_hadoop_job =
            |pair: &[&str]| pair[0] == "_temporary" && pair[1].parse::<u32>().is_ok();
        names.iter().any(|name| LOGS.contains(name))
            || names.last().is_some_and(|name| LEFTOVERS.contains(name))
            || names.windows(2).any(is_hadoop_job)
    };
    if locations.iter().all(|location| is_bookkeeping(location)) {
        return Vec::new();
    }
    let dropped: Vec<String> = locations.extract_if(.., |path| is_bookkeeping(path)).collect();
    let skipped = dropped.first().map(|first| {
        format!("skipped {} input(s) of a writer's bookkeeping, such as {first:?}", dropped.len())
    });
    let delta = dropped.iter().find(|location| location.contains(DELTA_LOG));
    skipped.into_iter().chain(delta.map(|location| delta_note(location))).collect()
}

fn delta_note(location: &str) -> String {
    format!(
        "{location}: the Delta log is not read, so rows that it has deleted may be loaded; name the table's own directory"
    )
}

/// The directory before the first wildcard, and the pattern from there.
fn split_pattern(location: &str) -> Option<(&str, &str)> {
    let wildcard = location.find(['*', '?', '['])?;
    Some(location.split_at(location[..wildcard].rfind('/').map_or(0, |slash| slash + 1)))
}

impl Resolver<'_> {
    async fn add(&mut self, location: &str) -> Result<(), PipelineError> {
        if location == "-" {
            if self.seen.insert(location.into()) {
                self.opened.has_other_files = true;
                self.opened.sources.push(Source::stream("standard input", io::stdin()));
            }
            return Ok(());
        }
        if location.contains("://") {
            return self.add_remote(location).await;
        }
        if Path::new(location).join(DELTA_LOG).is_dir()
            && self.add_delta(self.storage.open(Some(location)).await?).await?
        {
            return Ok(());
        }
        let path = location.to_owned();
        match threads::briefly(move || find_local(&path)).await? {
            Found::File => self.add_local(location, Vec::new()).await,
            Found::Directory { base, files, is_pattern } => {
                let real_base = Path::new(".").join(&base).canonicalize().unwrap_or_default();
                for file in self.data_files(location, &real_base, files, is_pattern)? {
                    self.add_local(&format!("{base}{}", file.path), keys(&file.path)).await?;
                }
                Ok(())
            }
        }
    }

    async fn add_local(&mut self, path: &str, keys: Keys) -> Result<(), PipelineError> {
        let identity = Path::new(path).canonicalize().unwrap_or_else(|_| path.into());
        if self.rejects.as_ref() == Some(&identity) {
            return Err(InvalidSetting::RejectsAmongInputs(path.to_owned()).into());
        }
        self.opened.tables.check_no_rows_twice(&identity.to_string_lossy())?;
        if self.seen.insert(identity.clone()) {
            self.note_owner(&identity);
            self.push(Source::file(path), path, keys).await;
        }
        Ok(())
    }

    async fn add_remote(&mut self, url: &str) -> Result<(), PipelineError> {
        let is_bucket = url.trim_end_matches('/').matches('/').count() == 2;
        let (parent, name) = url
            .rsplit_once('/')
            .filter(|(_, name)| !is_bucket && !name.is_empty())
            .unwrap_or((url, ""));
        let pattern = split_pattern(url);
        let mut storage = self.storage.open(Some(pattern.map_or(parent, |(base, _)| base))).await?;
        let single = match pattern {
            None if !name.is_empty() => storage.head(name).await?,
            _ => None,
        };
        let mut files = match (single, pattern) {
            (Some(file), _) => vec![file],
            (None, Some((_, pattern))) => {
                let patterns: Result<Vec<_>, _> =
                    with_contents(pattern).iter().map(|pattern| Pattern::new(pattern)).collect();
                let patterns = patterns.map_err(|error| unreadable(url, error.to_string()))?;
                let mut files = storage.list("").await?;
                files.retain(|file| {
                    patterns.iter().any(|pattern| pattern.matches_with(&file.path, AS_A_SHELL))
                });
                self.data_files(url, storage.url().as_ref(), files, true)?
            }
            (None, None) => {
                storage = self.storage.open(Some(url)).await?;
                if self.add_delta(storage.clone()).await? {
                    return Ok(());
                }
                self.data_files(url, storage.url().as_ref(), storage.list("").await?, false)?
            }
        };
        files.retain(|file| self.seen.insert(join(&storage.url(), &file.path).into()));
        self.opened.is_remote = true;
        for file in files {
            let (url, keys) = (join(&storage.url(), &file.path), keys(&file.path));
            self.opened.tables.check_no_rows_twice(&url)?;
            self.note_owner(url.as_ref());
            self.push(stored_source(&storage, file), &url, keys).await;
        }
        Ok(())
    }

    /// Adds the live rows of the Delta table at the root of `storage`, and says whether there is one.
    #[cfg(feature = "delta")]
    async fn add_delta(
        &mut self,
        storage: Arc<dyn StorageOperations>,
    ) -> Result<bool, PipelineError> {
        let Some(mut table) = lakeql_table::delta::Contents::read(storage.clone()).await? else {
            return Ok(false);
        };
        let root = root_of(&Table::new(storage.clone()));
        table.files.retain(|(file, _)| self.seen.insert(root.join(&file.info.path)));
        match root == self.root {
            true => {
                self.opened.own_files.extend(table.files.iter().map(|own| own.0.info.path.clone()));
            }
            false => self.opened.has_other_files = true,
        }
        self.opened.is_remote |= storage.disk().is_none();
        self.opened.tables.note_redundant(&table.computed_keys);
        self.opened.declared.extend(lakeql_table::stored_fields(&table.columns).iter().cloned());
        self.opened.sources.extend(super::delta::table_sources(&storage, table).await?);
        Ok(true)
    }

    /// Opening a Delta table fails in a build that cannot read one.
    #[cfg(not(feature = "delta"))]
    async fn add_delta(
        &mut self,
        storage: Arc<dyn StorageOperations>,
    ) -> Result<bool, PipelineError> {
        Table::new(storage).state(lakeql_table::Access::Read).await.map(|_| false)
    }

    fn note_owner(&mut self, file: &Path) {
        match own_path(self.destination, &self.root, file) {
            Some(path) => self.opened.own_files.push(path),
            None => self.opened.has_other_files = true,
        }
    }

    async fn push(&mut self, source: Source, file: &str, keys: Keys) {
        let keys = [self.keys_above.clone(), keys].concat();
        let keys = self.opened.tables.observe(self.storage, file, keys).await;
        self.opened.sources.push(source.with_keys(keys));
    }

    /// Leaves out what readers of a lake leave out, and says what else it skips.
    fn data_files(
        &mut self,
        location: &str,
        base: &Path,
        mut files: Vec<FileInfo>,
        is_pattern: bool,
    ) -> Result<Vec<FileInfo>, PipelineError> {
        if files.iter().any(|file| file.path.split('/').any(|name| name == DELTA_LOG)) {
            self.opened.notes.push(delta_note(location).into());
        }
        let is_visible = |path: &str| !is_hidden(path);
        let is_known = |file: &FileInfo| Format::of_file(&file.path).is_some();
        let hidden = files.extract_if(.., |file| !is_visible(&file.path)).filter(|file| {
            let (directory, name) = file.path.rsplit_once('/').unwrap_or(("", &file.path));
            is_visible(directory) && name.starts_with('_') && is_known(file)
        });
        self.note_skipped(location, hidden.collect(), "whose names start with _");
        if !is_pattern && (!self.has_format || files.iter().any(is_known)) {
            let unknown = files.extract_if(.., |file| !is_known(file) && !may_be_data(file));
            self.note_skipped(location, unknown.collect(), "of unknown format");
        }
        let own = take_own_files(self.destination, location, base, &mut files)?;
        self.note_skipped(location, own, "of the table that is being written");
        if files.is_empty() {
            Err(unreadable(location, "no data file is there"))
        } else {
            Ok(files)
        }
    }

    fn note_skipped(&mut self, location: &str, files: Vec<FileInfo>, why: &str) {
        if let Some(first) = files.first() {
            self.opened.notes.push(
                format!(
                    "{location}: skipped {} file(s) {why}, such as {:?}; name a file to load it",
                    files.len(),
                    first.path
                )
                .into(),
            );
        }
    }
}

/// Hive and Trino give their files no extension.
fn may_be_data(file: &FileInfo) -> bool {
    let name = file.path.rsplit('/').next().unwrap_or_default();
    !name.contains('.') && name.contains(|c: char| c.is_ascii_digit())
}

fn keys(path: &str) -> Keys {
    path.rsplit_once('/').map_or(Vec::new(), |(directories, _)| {
        directories.split('/').filter_map(parse_hive_segment).collect()
    })
}

/// The `key=value` directories that a location spells out.
fn keys_above(location: &str) -> Keys {
    match split_pattern(location) {
        Some((base, _)) => keys(base),
        None if Path::new(location).is_file() || Format::of_file(location).is_some() => {
            keys(location)
        }
        None => keys(&format!("{location}/")),
    }
}

/// A pattern stands for the files that it matches, and for those in the directories that it does.
fn with_contents(pattern: &str) -> [String; 2] {
    [pattern.to_owned(), format!("{}/**/*", pattern.trim_end_matches('/'))]
}

fn find_local(location: &str) -> Result<Found, PipelineError> {
    let (base, pattern) = match (Path::new(location).metadata(), split_pattern(location)) {
        (Ok(found), _) if found.is_dir() => (format!("{}/", location.trim_end_matches('/')), None),
        (Ok(_), _) => return Ok(Found::File),
        (Err(_), Some((base, pattern))) => (base.to_owned(), Some(pattern)),
        (Err(source), None) => {
            return Err(ReadError::Io { file: location.to_owned(), source }.into());
        }
    };
    // An absolute base comes back as it was given, and so can be cut off again.
    let root = std::path::absolute(if base.is_empty() { "." } else { &base })?;
    let escaped_root = Pattern::escape(root.to_string_lossy().trim_end_matches('/'));
    let walks = pattern
        .map_or(vec!["**/*".to_owned()], |pattern| with_contents(pattern).into())
        .into_iter()
        .map(|pattern| glob::glob_with(&format!("{escaped_root}/{pattern}"), AS_A_SHELL))
        .collect::<Result<Vec<_>, _>>()
        .map_err(|error| unreadable(location, error.to_string()))?;
    let mut files = Vec::new();
    for path in walks.into_iter().flatten() {
        let path = path.map_err(|error| unreadable(location, error.to_string()))?;
        if path.is_dir() {
            continue;
        }
        let relative = path
            .strip_prefix(&root)
            .ok()
            .and_then(Path::to_str)
            .ok_or_else(|| unreadable(location, format!("the name {path:?} is not UTF-8")))?;
        files.push(FileInfo {
            path: relative.to_owned(),
            size: 0,
            modified: std::time::UNIX_EPOCH,
            version: None,
        });
    }
    Ok(Found::Directory { base, files, is_pattern: pattern.is_some() })
}
