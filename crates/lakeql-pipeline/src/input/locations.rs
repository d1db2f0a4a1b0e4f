//! Turns paths, globs and URLs into sources.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use glob::Pattern;
use lakeql_partition::parse_hive_segment;
use lakeql_read::{Format, Source};
use lakeql_storage::{FileInfo, StorageConfig, StorageOperations};
use lakeql_table::InputFile;
use lakeql_table::paths::{DELTA_LOG, join};

use super::data_files::{Wanted, is_unfinished};
use super::managed::{ManagedTable, check_not_manifest, local_table, table_above, tables_among};
use super::opened::Opened;
use super::patterns::{AS_A_SHELL, Found, find_local, split_pattern, with_contents};
use super::stored::stored_source;
use super::tables::{HISTORY, Keys, own_path, root_of, split_at, take_own_files, unreadable};
use crate::config::WriteConfig;
use crate::error::{InvalidSetting, PipelineError};
use crate::table::Table;
use crate::threads;

pub(super) async fn resolve(
    locations: Vec<String>,
    storage: &StorageConfig,
    destination: &Table,
    config: &WriteConfig,
) -> Result<Opened, PipelineError> {
    let mut resolver = Resolver {
        storage,
        destination,
        root: root_of(destination),
        has_format: config.read.format.is_some(),
        is_alone: locations.len() == 1,
        plain_directories: HashSet::new(),
        wants_new_files: config.new_files,
        rejects: config.rejects.as_ref().and_then(|path| path.canonicalize().ok()),
        seen: HashSet::new(),
        keys_above: Vec::new(),
        opened: Opened::default(),
    };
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
    /// Whether there is only one location. A file that is named alone is surely meant.
    is_alone: bool,
    /// The local directories that are known to be in no [`ManagedTable`].
    plain_directories: HashSet<PathBuf>,
    /// Such a load is not surprised by a directory in which nothing has arrived.
    wants_new_files: bool,
    /// It is about to grow, so it may not be among the inputs.
    rejects: Option<PathBuf>,
    /// A file that two locations name is loaded once.
    seen: HashSet<PathBuf>,
    /// The keys that the current location gives to all its files.
    keys_above: Keys,
    opened: Opened,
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
            Found::File => {
                self.check_named_file(location)?;
                if !self.is_alone {
                    self.check_not_managed(location, location)?;
                }
                self.add_local(location, Vec::new()).await
            }
            Found::Directory { base, files, is_pattern } => {
                let real_base = Path::new(".").join(&base).canonicalize().unwrap_or_default();
                let tables = tables_among(&files);
                for file in self.data_files(location, &real_base, files, &tables, is_pattern)? {
                    let path = format!("{base}{}", file.path);
                    self.check_not_managed(location, &path)?;
                    self.add_local(&path, keys(&file.path)).await?;
                }
                Ok(())
            }
        }
    }

    fn check_named_file(&self, path: &str) -> Result<(), PipelineError> {
        if self.is_alone && self.has_format { Ok(()) } else { check_not_manifest(path) }
    }

    /// A table's marks may lie outside what a location names, or be hidden from a glob.
    fn check_not_managed(&mut self, location: &str, file: &str) -> Result<(), PipelineError> {
        let may_be_in_table = Format::of_file(file).is_none_or(|format| format == Format::Parquet);
        let file = std::path::absolute(file)?;
        let directory = file.parent().filter(|_| may_be_in_table);
        match directory.and_then(|directory| local_table(directory, &mut self.plain_directories)) {
            Some(table) => Err(table.refusal(location)),
            None => Ok(()),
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
            if self.wants_new_files {
                let name = identity.to_string_lossy().into_owned();
                self.opened.files.extend(local_version(&identity).map(|file| (name, file)));
            }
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
            (Some(file), _) => self.check_named_file(url).map(|()| vec![file])?,
            (None, Some((_, pattern))) => {
                let patterns: Result<Vec<_>, _> =
                    with_contents(pattern).iter().map(|pattern| Pattern::new(pattern)).collect();
                let patterns = patterns.map_err(|error| unreadable(url, error.to_string()))?;
                let mut files = storage.list("").await?;
                let tables = self.remote_tables(&storage.url(), &files).await;
                files.retain(|file| {
                    patterns.iter().any(|pattern| pattern.matches_with(&file.path, AS_A_SHELL))
                });
                self.data_files(url, storage.url().as_ref(), files, &tables, true)?
            }
            (None, None) => {
                storage = self.storage.open(Some(url)).await?;
                if self.add_delta(storage.clone()).await? {
                    return Ok(());
                }
                let files = storage.list("").await?;
                let tables = self.remote_tables(&storage.url(), &files).await;
                self.data_files(url, storage.url().as_ref(), files, &tables, false)?
            }
        };
        files.retain(|file| self.seen.insert(join(&storage.url(), &file.path).into()));
        self.opened.is_remote = true;
        for file in files {
            let (url, keys) = (join(&storage.url(), &file.path), keys(&file.path));
            self.opened.tables.check_no_rows_twice(&url)?;
            self.note_owner(url.as_ref());
            if self.wants_new_files {
                let (bytes, version) = (file.size, file.version.clone());
                self.opened.files.push((url.clone(), InputFile { bytes, version, digest: None }));
            }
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

    async fn remote_tables(&self, directory: &str, files: &[FileInfo]) -> Vec<ManagedTable> {
        let mut tables = tables_among(files);
        if files.iter().any(|file| Format::of_file(&file.path) == Some(Format::Parquet)) {
            tables.extend(table_above(directory, self.storage).await);
        }
        tables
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

    /// The files to load. A note names what else was there.
    fn data_files(
        &mut self,
        location: &str,
        base: &Path,
        mut files: Vec<FileInfo>,
        tables: &[ManagedTable],
        is_pattern: bool,
    ) -> Result<Vec<FileInfo>, PipelineError> {
        let wanted = Wanted { location, is_pattern, has_format: self.has_format };
        let others = wanted.leave_out_others(&mut files)?;
        self.note_skipped(location, others, "that cannot hold records");
        // A later run finds such a file under its final name.
        let unfinished =
            files.extract_if(.., |own| self.wants_new_files && is_unfinished(&own.path));
        let unfinished = unfinished.collect();
        self.note_skipped(location, unfinished, "named as unfinished");
        let own = take_own_files(self.destination, location, base, &mut files)?;
        self.note_skipped(location, own, "of the table that is being written");
        wanted.check(&files, tables)?;
        if files.is_empty() && !self.wants_new_files {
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

/// `None` for a pipe. The time of the last change of status is one that no tool can set back.
fn local_version(path: &Path) -> Option<InputFile> {
    let file = path.metadata().ok().filter(std::fs::Metadata::is_file)?;
    #[cfg(unix)]
    let version = {
        use std::os::unix::fs::MetadataExt;
        format!("{:x}-{:x}.{:x}", file.len(), file.ctime(), file.ctime_nsec())
    };
    #[cfg(not(unix))]
    let version = format!("{:x}-{:?}", file.len(), file.modified().ok()?);
    Some(InputFile { bytes: file.len(), version: Some(version), digest: None })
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
