//! Keeps a Hive catalog in step with a table.

mod registrations;
mod view;

use std::collections::{BTreeMap, HashSet};

use lakeql_hive::{
    Dialect, HiveTableManager, Partition, PartitionLayout, S3Scheme, TableChange, TableDefinition,
    TableName, build_external_location,
};
use lakeql_table::schema::type_changes;
use lakeql_table::{
    Access, Action, Change, Definition, Entry, Head, Log, OpenTable, Role, TableFormat,
};

pub(crate) use self::registrations::Registrations;
use self::view::{View, views};
use crate::error::PipelineError;
use crate::remedy::{Note, Upkeep};
use crate::report::WriteReport;
use crate::table::Table;

/// A catalog, and a table's name in it.
///
/// A table with only `latest.parquet/` or only `all.parquet/` gets the name itself. One with both
/// gets `NAME_latest` and `NAME_all`, and a feed `NAME_v1`, `NAME_v2` and so on.
#[derive(Clone, Debug)]
pub struct Catalog {
    manager: HiveTableManager,
    name: TableName,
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
        use crate::error::InvalidSetting;
        let client = lakeql_hive::TrinoClient::from_env(url).map_err(InvalidSetting::value)?;
        let name = name.parse::<TableName>().map_err(InvalidSetting::value)?;
        Ok(Self::new(HiveTableManager::new(std::sync::Arc::new(client)), name))
    }

    /// The table's name, and the server that it is on.
    fn identity(&self) -> (String, String) {
        (self.name.to_string(), self.manager.server().to_owned())
    }

    pub(crate) async fn check_reachable(
        &self,
        format: Option<TableFormat>,
    ) -> Result<(), PipelineError> {
        let layout = match format {
            Some(TableFormat::Delta) => PartitionLayout::DeltaLog,
            _ => PartitionLayout::KeyValue,
        };
        Ok(self.manager.check_access(&self.name, layout).await?)
    }

    fn location(&self, table: &Table, view: &View<'_>) -> Result<String, PipelineError> {
        Ok(self
            .manager
            .build_external_location(&table.storage.url(), &view.dataset.role.directory())?)
    }

    /// Fails, before the commit, where the catalog could not show the load after it.
    pub(crate) async fn check_tables(
        &self,
        table: &Table,
        format: Option<TableFormat>,
        before: &Definition,
        change: &Change,
    ) -> Result<(), PipelineError> {
        let mut after = before.clone();
        change.datasets.iter().for_each(|part| after.put(part.dataset.clone()));
        for view in views(&after, format)
            .iter()
            .filter(|view| after.latest(&view.dataset.role) == Some(view.dataset))
        {
            let definition =
                view.definition(self.name.with_suffix(&view.suffix)?, self.location(table, view)?)?;
            if view.partition_layout() == PartitionLayout::ByLocation {
                self.manager.check_access(definition.name(), view.partition_layout()).await?;
            }
            self.manager.find_table_at(definition.name(), definition.location()).await?;
        }
        Ok(())
    }

    /// Registers the table as of `head`, whose `entry` a load has just committed. Returns the names.
    async fn register(
        &self,
        table: &Table,
        log: &dyn Log,
        registrations: &mut Registrations,
        mut head: Head,
        entry: Option<&Entry>,
    ) -> Result<Vec<String>, PipelineError> {
        let shown = registrations.shown_by(&self.identity());
        let is_in_step = entry.is_some() && shown.is_some_and(|shown| shown + 1 == head.number);
        let mut changes = self.register_views(table, log, &head, entry, is_in_step).await?;
        // A slow writer's statements may have undone those of a later one.
        while changes.values().any(|change| *change != TableChange::Unchanged) {
            let newer = log.head(Access::Write, None).await?;
            if newer.definition == head.definition {
                break;
            }
            head = newer;
            changes = self.register_views(table, log, &head, None, false).await?;
        }
        registrations.save(table, self.identity(), head.number).await?;
        Ok(changes.into_keys().collect())
    }

    /// A failure under one name does not keep the load from showing under the others.
    /// `is_in_step` says that the catalog shows everything before `entry`.
    async fn register_views(
        &self,
        table: &Table,
        log: &dyn Log,
        head: &Head,
        entry: Option<&Entry>,
        is_in_step: bool,
    ) -> Result<BTreeMap<String, TableChange>, PipelineError> {
        let views = views(&head.definition, log.format(head));
        // A name given out when the table had one directory stays in step too.
        let earlier = match views.iter().any(|view| view.suffix == "_all") {
            true => self.manager.find_table(&self.name).await?,
            false => None,
        };
        let mut outcomes = Vec::new();
        for view in &views {
            let added = entry.map(|entry| view.partitions_of(entry)).unwrap_or_default();
            if view.dataset.role.version().is_some() && is_in_step && added.is_empty() {
                continue;
            }
            let location = self.location(table, view)?;
            let has_plain_name = earlier.as_ref().is_some_and(|live| live.points_at(&location));
            let plain_name = has_plain_name.then(|| self.name.clone());
            for name in [self.name.with_suffix(&view.suffix)?].into_iter().chain(plain_name) {
                let definition = view.definition(name, location.clone())?;
                let outcome =
                    self.register_view((log, head), view, &definition, &added, is_in_step).await;
                outcomes.push(outcome.map(|change| (definition.name().to_string(), change)));
            }
        }
        outcomes.into_iter().collect()
    }

    async fn register_view(
        &self,
        (log, head): (&dyn Log, &Head),
        view: &View<'_>,
        definition: &TableDefinition,
        added: &[Partition],
        is_in_step: bool,
    ) -> Result<TableChange, PipelineError> {
        let ensured = match view.dataset.role == Role::Snapshot {
            true => self.manager.ensure_snapshot_table(definition).await,
            false => self.manager.ensure_table(definition).await,
        };
        // Even where a new column is denied, the new rows should show.
        let shown = async {
            if is_in_step && !ensured.as_ref().is_ok_and(|change| change.is_new()) {
                return Ok(self.manager.add_partitions(definition, added).await?);
            }
            match view.partition_layout() {
                PartitionLayout::KeyValue => self.manager.sync_partitions(definition).await?,
                _ => {
                    let partitions = view.all_partitions(log, head).await?;
                    self.manager.add_partitions(definition, &partitions).await?;
                }
            }
            // A sync also succeeds on a server that sees none of the files, so look for one.
            Ok(self.manager.add_partitions(definition, added.get(..1).unwrap_or_default()).await?)
        };
        let shown: Result<(), PipelineError> = shown.await;
        let change = ensured?;
        shown.map(|()| change)
    }
}

fn pending(error: PipelineError) -> PipelineError {
    PipelineError::CatalogPending(Box::new(error))
}

/// The last step of a commit. It also says which names, registered earlier, now lag.
pub(crate) async fn after_commit(
    (table, log): (&Table, &dyn Log),
    catalog: Option<&Catalog>,
    mut registrations: Registrations,
    (change, entry): (&Change, &Entry),
    mut report: WriteReport,
) -> Result<WriteReport, PipelineError> {
    if let Some(catalog) = catalog {
        let registered = catalog
            .register(table, log, &mut registrations, Head::after(Some(entry)), Some(entry))
            .await;
        report.tables_registered = registered.map_err(pending)?;
        if entry.definition.datasets.is_empty() {
            report
                .notes
                .push(format!("{} is created by the first load with records", catalog.name).into());
        }
    }
    // Readers of a Delta table find its files and columns in its log.
    if log.format(&Head::after(Some(entry))) == Some(TableFormat::Delta) {
        return Ok(report);
    }
    let changes_types = change.datasets.iter().any(|part| {
        let base = part.base.as_ref().filter(|base| base.role == part.dataset.role);
        base.is_some_and(|base| !type_changes(&base.columns, &part.dataset.columns).is_empty())
    });
    let lag = |name: &String| match changes_types {
        true => Some(format!("queries of {name} fail, since a type has changed")),
        false => {
            (entry.action != Action::Compact).then(|| format!("{name} may not show this load"))
        }
    };
    let notes = registrations.behind(entry.number).filter_map(lag);
    report
        .notes
        .extend(notes.map(|text| Note::with(text, Upkeep::Register.to("bring it in step"))));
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
    async fn with_datasets(&self, access: Access) -> Result<OpenTable, PipelineError> {
        let state = self.state(access).await?;
        if state.head.definition.datasets.is_empty() {
            Err(self.absence().await)
        } else {
            Ok(state)
        }
    }

    /// Brings the catalog in step with everything that the table holds. Returns the names there.
    pub async fn register(&self, catalog: &Catalog) -> Result<Vec<String>, PipelineError> {
        let OpenTable { log, head, .. } = self.with_datasets(Access::Write).await?;
        let mut registrations = Registrations::read(self).await;
        if registrations.shown_by(&catalog.identity()) == Some(head.number) {
            // If this makes the table anew and then fails, the next load must add every partition.
            registrations.save(self, catalog.identity(), 0).await?;
        }
        catalog.register(self, &*log, &mut registrations, head, None).await
    }

    /// The statements that would register the table under `name`, in an empty catalog.
    pub async fn registration_statements(
        &self,
        name: &TableName,
        dialect: Dialect,
    ) -> Result<Vec<String>, PipelineError> {
        let OpenTable { log, head, .. } = self.with_datasets(Access::Read).await?;
        let mut statements: Vec<String> = Vec::new();
        for view in views(&head.definition, log.format(&head)) {
            let location = build_external_location(
                &self.storage.url(),
                &view.dataset.role.directory(),
                S3Scheme::default(),
            )?;
            let script = view
                .definition(name.with_suffix(&view.suffix)?, location)?
                .statements(dialect, &view.all_partitions(&*log, &head).await?)?;
            statements.extend(script);
        }
        // The scripts share their settings and their schema.
        let mut seen = HashSet::new();
        statements.retain(|statement| seen.insert(statement.clone()));
        Ok(statements)
    }
}
