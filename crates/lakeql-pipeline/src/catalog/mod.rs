//! Keeps a catalog in step with a table.

#[cfg(feature = "glue")]
mod aws;
mod registrations;
mod update;
mod view;

use std::collections::HashSet;

use lakeql_hive::{
    Dialect, HiveTableManager, PartitionLayout, S3Scheme, TableChange, TableName,
    build_external_location,
};
use lakeql_table::schema::type_changes;
use lakeql_table::{Access, Action, Change, Definition, Entry, Head, Log, OpenTable, TableFormat};

pub(crate) use self::registrations::Registrations;
use self::update::Update;
use self::view::{View, views};
use crate::error::PipelineError;
use crate::remedy::{Note, Upkeep};
use crate::report::WriteReport;
use crate::table::Table;

/// A catalog, and a table's name in it.
///
/// A table with one dataset gets the name itself. One with `latest.parquet/` and `all.parquet/`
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

    /// The table `DATABASE.NAME` of the AWS Glue Data Catalog. The credentials, the endpoint and,
    /// unless it is given, the region are found as AWS's own tools find them.
    #[cfg(feature = "glue")]
    #[cfg_attr(docsrs, doc(cfg(feature = "glue")))]
    pub async fn glue(name: &str, region: Option<&str>) -> Result<Self, PipelineError> {
        use crate::error::InvalidSetting;
        let name = TableName::parse_in_database(name).map_err(InvalidSetting::value)?;
        let glue = aws::glue_config(region).await.and_then(lakeql_hive::GlueMetastore::new);
        let glue = std::sync::Arc::new(glue.map_err(InvalidSetting::value)?);
        Ok(Self::new(HiveTableManager::over(glue), name))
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
        let is_current = |view: &View<'_>| after.latest(&view.dataset.role) == Some(view.dataset);
        for view in views(&after, format).into_iter().filter(is_current) {
            let name = self.name.with_suffix(&view.suffix)?;
            let definition = view.definition(name, view.location(&self.manager, table)?)?;
            if definition.layout() == PartitionLayout::ByLocation {
                self.manager.check_access(definition.name(), definition.layout()).await?;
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
        mut entry: Option<&Entry>,
    ) -> Result<Vec<String>, PipelineError> {
        let Self { manager, name } = self;
        let shown = registrations.shown_by(&self.identity());
        let changes = loop {
            let is_in_step = entry.is_some() && shown.is_some_and(|shown| shown + 1 == head.number);
            let update = Update { manager, name, table, log, head: &head, entry, is_in_step };
            let changes = update.apply().await?;
            if changes.values().all(|change| *change == TableChange::Unchanged) {
                break changes;
            }
            // A slow writer's changes may have undone those of a later one.
            let newer = log.head(Access::Write, None).await?;
            if newer.definition == head.definition {
                break changes;
            }
            (head, entry) = (newer, None);
        };
        // Readers of a Delta table follow its log, so its catalog never lags.
        if log.format(&head) != Some(TableFormat::Delta) {
            registrations.save(table, self.identity(), head.number).await?;
        }
        Ok(changes.into_keys().collect())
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

    /// Brings the catalog in step with everything that the table holds, and drops the partitions
    /// that are gone. Returns the names there.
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
            let definition = view.definition(name.with_suffix(&view.suffix)?, location)?;
            let partitions = match definition.layout() {
                PartitionLayout::ByLocation => view.all_partitions(&*log, &head).await?,
                _ => Vec::new(),
            };
            statements.extend(definition.statements(dialect, &partitions)?);
        }
        // The scripts share their settings and their schema.
        let mut seen = HashSet::new();
        statements.retain(|statement| seen.insert(statement.clone()));
        Ok(statements)
    }
}
