//! Keeps a Hive catalog in step with a table.

use std::collections::{BTreeMap, BTreeSet};

use arrow_schema::Schema;
use lakeql_hive::{
    Column as HiveColumn, Dialect, HiveTableManager, HiveType, Partition, PartitionLayout,
    S3Scheme, TableDefinition, TableName, build_external_location,
};
use lakeql_partition::{Layout, PartitionPath, Segment, Transform};
use serde::{Deserialize, Serialize};

use crate::plan::layout::raw_field;
use crate::plan::names::{resolve, unique};
use crate::plan::target::is_directory_column;
use crate::state::entry::{Entry, from_json, to_json};
use crate::state::files::{DataDirectory, join};
use crate::state::log::Log;
use crate::state::{Column, Definition, fields_of};
use crate::{PipelineError, Table, WriteReport};

/// A catalog, and a table's name in it.
///
/// A table with only `latest.parquet/` or only `all.parquet/` gets the name itself. One with both
/// gets `NAME_latest` and `NAME_all`, and a feed `NAME_v1`, `NAME_v2` and so on.
#[derive(Clone, Debug)]
pub struct Catalog {
    manager: HiveTableManager,
    name: TableName,
}

/// The last log entry that each catalog name is known to show.
#[derive(Default, Serialize, Deserialize)]
struct Registrations {
    tables: BTreeMap<String, u64>,
}

/// One data directory as a table of the catalog.
struct View<'a> {
    directory: DataDirectory<'a>,
    columns: &'a [Column],
    suffix: String,
    is_snapshot: bool,
}

fn views<'a>(table: &'a Table, definition: &'a Definition) -> Vec<View<'a>> {
    let has_both = definition.snapshot.is_some() && definition.history.is_some();
    let suffix = |own: &str| if has_both { own.to_owned() } else { String::new() };
    let snapshot = definition.snapshot.iter().map(|snapshot| View {
        directory: table.snapshot(),
        columns: &snapshot.columns,
        suffix: suffix("_latest"),
        is_snapshot: true,
    });
    let versions = definition
        .history
        .iter()
        .flat_map(|history| history.versions.iter().map(move |version| (history, version)));
    let history = versions.map(|(history, version)| View {
        directory: table.history(history, version.number),
        columns: &version.columns,
        suffix: if table.feed.is_some() { format!("_v{}", version.number) } else { suffix("_all") },
        is_snapshot: false,
    });
    snapshot.chain(history).collect()
}

/// The levels that are directories: under leaf storage, not the last.
fn directory_levels(layout: &Layout) -> usize {
    layout.levels() - usize::from(layout.naming() == lakeql_partition::FileNaming::Leaf)
}

impl View<'_> {
    fn partition_layout(&self) -> PartitionLayout {
        let layout = &self.directory.layout;
        if layout.keys().len() == directory_levels(layout) {
            PartitionLayout::KeyValue
        } else {
            PartitionLayout::ByLocation
        }
    }

    fn definition(
        &self,
        name: TableName,
        location: String,
    ) -> Result<TableDefinition, PipelineError> {
        let layout = &self.directory.layout;
        let stored: Vec<Column> = self
            .columns
            .iter()
            .filter(|column| !is_directory_column(layout, column))
            .cloned()
            .collect();
        let mut taken = stored.iter().map(|column| column.name.to_lowercase()).collect();
        let mut keys = Vec::new();
        for (level, key) in
            layout.level_keys().into_iter().take(directory_levels(layout)).enumerate()
        {
            let segment = layout
                .segments()
                .iter()
                .find(|segment| key.is_some() && segment.key.as_deref() == key);
            let name = key.map_or_else(
                || unique(&format!("partition_{}", level + 1), &mut taken),
                str::to_owned,
            );
            keys.push(self.key_column(&name, segment)?);
        }
        Ok(TableDefinition::from_arrow(name, location, &Schema::new(fields_of(&stored)))?
            .partitioned_by(keys, self.partition_layout())?)
    }

    fn key_column(
        &self,
        name: &str,
        segment: Option<&Segment>,
    ) -> Result<HiveColumn, PipelineError> {
        let own = segment.and_then(raw_field).and_then(|field| resolve(self.columns, field)?.pop());
        Ok(match (own, segment.map(|segment| &segment.transform)) {
            (Some(column), _) => HiveColumn::from_arrow(name, &column.kind.data_type())?,
            (None, Some(Transform::Component { .. })) => HiveColumn::new(name, HiveType::Integer),
            _ => HiveColumn::new(name, HiveType::Varchar),
        })
    }

    fn partitions<'p>(&self, paths: impl IntoIterator<Item = &'p PartitionPath>) -> Vec<Partition> {
        let layout = &self.directory.layout;
        let by_directory: BTreeMap<&str, &PartitionPath> =
            paths.into_iter().map(|path| (layout.directory(path), path)).collect();
        let partition = |(directory, path): (&str, &PartitionPath)| {
            Some(
                Partition::new(layout.values(path)?.into_iter().take(directory_levels(layout)))
                    .at(directory),
            )
        };
        by_directory
            .into_iter()
            .filter(|(directory, _)| !directory.is_empty())
            .filter_map(partition)
            .collect()
    }

    async fn all_partitions(&self) -> Result<Vec<Partition>, PipelineError> {
        match self.partition_layout() {
            // The server finds these itself.
            PartitionLayout::KeyValue => Ok(Vec::new()),
            _ => Ok(self.partitions(self.directory.files(None).await?.keys())),
        }
    }

    /// The partitions that an entry has added files to, if it has touched this directory at all.
    fn partitions_of(&self, entry: &Entry) -> Option<Vec<Partition>> {
        let prefix = format!("{}/", self.directory.path);
        let added = entry
            .moves
            .iter()
            .filter_map(|(_, to)| self.directory.layout.locate(to.strip_prefix(&prefix)?));
        let paths: BTreeSet<PartitionPath> = added.map(|(path, _)| path).collect();
        (!paths.is_empty()).then(|| self.partitions(&paths))
    }
}

impl Catalog {
    /// The table `name`, through a manager over any client.
    pub fn new(manager: HiveTableManager, name: TableName) -> Self {
        Self { manager, name }
    }

    /// The table `CATALOG.SCHEMA.NAME` of the Trino server at `url`. Credentials come from
    /// `TRINO_USER`, `TRINO_PASSWORD` and `TRINO_TOKEN`, and a CA from `TRINO_CA_FILE`.
    #[cfg(feature = "trino")]
    #[cfg_attr(docsrs, doc(cfg(feature = "trino")))]
    pub fn trino(url: &str, name: &str) -> Result<Self, PipelineError> {
        let client = lakeql_hive::TrinoClient::from_env(url)
            .map_err(|error| PipelineError::Config(error.to_string()))?;
        let name = name.parse().map_err(|error: lakeql_hive::DefinitionError| {
            PipelineError::Config(error.to_string())
        })?;
        Ok(Self::new(HiveTableManager::new(std::sync::Arc::new(client)), name))
    }

    pub(crate) async fn check_reachable(&self) -> Result<(), PipelineError> {
        Ok(self.manager.check_access(&self.name, PartitionLayout::KeyValue).await?)
    }

    fn location(&self, table: &Table, view: &View<'_>) -> Result<String, PipelineError> {
        Ok(self.manager.build_external_location(&table.storage.url(), &view.directory.path)?)
    }

    /// Fails, before the commit, where the catalog could not show the load after it.
    pub(crate) async fn check_tables(
        &self,
        table: &Table,
        before: &Definition,
        staged: &Definition,
    ) -> Result<(), PipelineError> {
        let after = Definition {
            snapshot: staged.snapshot.clone().or_else(|| before.snapshot.clone()),
            history: staged.history.clone().or_else(|| before.history.clone()),
        };
        for view in views(table, &after).iter().rev().take(if table.feed.is_some() { 1 } else { 2 })
        {
            let definition =
                view.definition(self.name.with_suffix(&view.suffix)?, self.location(table, view)?)?;
            if view.partition_layout() != PartitionLayout::KeyValue {
                self.manager.check_access(definition.name(), view.partition_layout()).await?;
            }
            self.manager.find_table_at(definition.name(), definition.location()).await?;
        }
        Ok(())
    }

    /// Registers the table as of entry `number`. Given that `entry`, and a catalog that shows the
    /// one before, only its own partitions are looked at.
    async fn register(
        &self,
        table: &Table,
        number: u64,
        definition: &Definition,
        entry: Option<&Entry>,
    ) -> Result<Vec<String>, PipelineError> {
        let mut registrations = Registrations::read(table).await?;
        let entry = entry
            .filter(|_| registrations.tables.get(&self.name.to_string()) == Some(&(number - 1)));
        let views = views(table, definition);
        // A name given out when the table had one directory stays in step too.
        let earlier = match views.iter().any(|view| view.suffix == "_all") {
            true => self.manager.find_table(&self.name).await?,
            false => None,
        };
        let (mut registered, mut failure) = (Vec::new(), None);
        for view in &views {
            let location = self.location(table, view)?;
            let has_plain_name = earlier.as_ref().is_some_and(|live| live.points_at(&location));
            for name in [self.name.with_suffix(&view.suffix)?]
                .into_iter()
                .chain(has_plain_name.then(|| self.name.clone()))
            {
                registered.push(name.to_string());
                let result = self
                    .register_view(table, view, &view.definition(name, location.clone())?, entry)
                    .await;
                failure = failure.or(result.err());
            }
        }
        failure.map_or(Ok(()), Err)?;
        registrations.tables.insert(self.name.to_string(), number);
        table.storage.upload(&Registrations::path(table), to_json(&registrations)?).await?;
        Ok(registered)
    }

    async fn register_view(
        &self,
        table: &Table,
        view: &View<'_>,
        definition: &TableDefinition,
        entry: Option<&Entry>,
    ) -> Result<(), PipelineError> {
        let added = entry.map(|entry| view.partitions_of(entry));
        if table.feed.is_some() && added.as_ref().is_some_and(Option::is_none) {
            return Ok(());
        }
        let ensured = match view.is_snapshot {
            true => self.manager.ensure_snapshot_table(definition).await,
            false => self.manager.ensure_table(definition).await,
        };
        // Even where a new column is denied, the new rows should show.
        let shown = async {
            match added.filter(|_| !ensured.as_ref().is_ok_and(|change| change.is_new())) {
                Some(added) => {
                    self.manager.add_partitions(definition, &added.unwrap_or_default()).await?
                }
                None if view.partition_layout() == PartitionLayout::KeyValue => {
                    self.manager.sync_partitions(definition).await?
                }
                None => {
                    self.manager.add_partitions(definition, &view.all_partitions().await?).await?
                }
            }
            Ok(())
        };
        let shown = shown.await;
        ensured.map_err(PipelineError::from).and(shown)
    }
}

impl Registrations {
    fn path(table: &Table) -> String {
        join(&Log::of(table).root, "catalog.json")
    }

    async fn read(table: &Table) -> Result<Self, PipelineError> {
        let path = Self::path(table);
        table.storage.get(&path).await?.map_or(Ok(Self::default()), |json| from_json(&path, &json))
    }
}

fn pending(error: PipelineError) -> PipelineError {
    PipelineError::CatalogPending(Box::new(error))
}

/// The last step of a load. Without a catalog, it says which names now lag.
pub(crate) async fn after_commit(
    table: &Table,
    catalog: Option<&Catalog>,
    number: u64,
    entry: &Entry,
    mut report: WriteReport,
) -> Result<WriteReport, PipelineError> {
    match catalog {
        Some(catalog) => {
            report.tables_registered = catalog
                .register(table, number, &entry.definition, Some(entry))
                .await
                .map_err(pending)?
        }
        None => {
            let names = Registrations::read(table).await.unwrap_or_default().tables.into_keys();
            report.notes.extend(names.map(|name| format!("{name} may not show this load until you run `lakeql register` or a load with --trino")));
        }
    }
    Ok(report)
}

/// The report of a load that the table has already. Its registration may have been left pending.
pub(crate) async fn catch_up(
    table: &Table,
    catalog: Option<&Catalog>,
) -> Result<WriteReport, PipelineError> {
    let mut report = WriteReport { already_loaded: true, ..WriteReport::default() };
    if let Some(catalog) = catalog {
        report.tables_registered = table.register(catalog).await.map_err(pending)?;
    }
    Ok(report)
}

impl Table {
    /// Brings the catalog in step with everything that the table holds. Returns the names there.
    pub async fn register(&self, catalog: &Catalog) -> Result<Vec<String>, PipelineError> {
        let head = Log::of(self).settle().await?;
        self.check_exists(&head.definition).await?;
        catalog.register(self, head.number, &head.definition, None).await
    }

    /// The statements that would register the table under `name`, in an empty catalog.
    pub async fn registration_statements(
        &self,
        name: &TableName,
        dialect: Dialect,
    ) -> Result<Vec<String>, PipelineError> {
        let (head, _) = Log::of(self).peek().await?;
        self.check_exists(&head.definition).await?;
        let mut statements: Vec<String> = Vec::new();
        for view in views(self, &head.definition) {
            let location = build_external_location(
                &self.storage.url(),
                &view.directory.path,
                S3Scheme::default(),
            )?;
            let script = view
                .definition(name.with_suffix(&view.suffix)?, location)?
                .statements(dialect, &view.all_partitions().await?)?;
            // Each script starts by creating the schema.
            statements.extend(script.into_iter().skip(usize::from(!statements.is_empty())));
        }
        Ok(statements)
    }
}
