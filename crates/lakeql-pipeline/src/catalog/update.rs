//! Brings a catalog's tables in step with one state of a table.

use std::collections::{BTreeMap, HashSet};
use std::error::Error;

use futures::{StreamExt, TryStreamExt, stream};
use lakeql_hive::{
    ExtraColumns, HiveTableManager, Partition, PartitionSource, TableChange, TableDefinition,
    TableName, async_trait,
};
use lakeql_table::paths::{CONCURRENCY, is_hidden};
use lakeql_table::{Action, Entry, Head, Log, Role};

use super::view::{View, views};
use crate::error::PipelineError;
use crate::table::Table;

/// One round of changes to a catalog.
pub(super) struct Update<'a> {
    pub(super) manager: &'a HiveTableManager,
    pub(super) name: &'a TableName,
    pub(super) table: &'a Table,
    pub(super) log: &'a dyn Log,
    pub(super) head: &'a Head,
    /// The entry of `head`, if this writer has just committed it.
    pub(super) entry: Option<&'a Entry>,
    /// Whether the catalog shows everything before `entry`, so that only its partitions need work.
    pub(super) is_in_step: bool,
}

/// The partitions of one view that an entry has changed.
#[derive(Default)]
struct Touched {
    filled: Vec<Partition>,
    /// Those that have lost files and gained none.
    thinned: Vec<Partition>,
}

impl Update<'_> {
    /// A failure under one name does not keep the load from showing under the others.
    pub(super) async fn apply(&self) -> Result<BTreeMap<String, TableChange>, PipelineError> {
        let views = views(&self.head.definition, self.log.format(self.head));
        // A name given out when the table had one directory stays in step too.
        let earlier = match views.iter().any(|view| view.suffix == "_all") {
            true => self.manager.find_table(self.name).await?,
            false => None,
        };
        let mut outcomes = Vec::new();
        for view in &views {
            let touched = self.entry.map(|entry| Touched::of(view, entry)).unwrap_or_default();
            let is_untouched = touched.filled.is_empty() && touched.thinned.is_empty();
            if view.dataset.role.version().is_some() && self.is_in_step && is_untouched {
                continue;
            }
            let location = view.location(self.manager, self.table)?;
            let has_plain_name = earlier.as_ref().is_some_and(|live| live.points_at(&location));
            let plain_name = has_plain_name.then(|| self.name.clone());
            for name in [self.name.with_suffix(&view.suffix)?].into_iter().chain(plain_name) {
                let definition = view.definition(name, location.clone())?;
                let outcome = self.update_table(view, &definition, &touched).await;
                outcomes.push(outcome.map(|change| (definition.name().to_string(), change)));
            }
        }
        outcomes.into_iter().collect()
    }

    async fn update_table(
        &self,
        view: &View<'_>,
        definition: &TableDefinition,
        touched: &Touched,
    ) -> Result<TableChange, PipelineError> {
        let listing = Listing { view, log: self.log, head: self.head };
        let ensured = self.manager.ensure_table_with(definition, self.extra(view), &listing).await;
        // Where a new column is denied, the new rows should still show. A table that is not this
        // one's must not be touched.
        let is_own = match &ensured {
            Ok(_) => true,
            Err(error) if error.statement_error().is_none() => false,
            Err(_) => {
                let found = self.manager.find_table_at(definition.name(), definition.location());
                matches!(found.await, Ok(Some(_)))
            }
        };
        let is_in_step = self.is_in_step && !ensured.as_ref().is_ok_and(|change| change.is_new());
        let shown = match (is_own, is_in_step) {
            (false, _) => Ok(()),
            (true, true) => self.update_touched(view, definition, touched).await,
            (true, false) => self.update_all(definition, &listing, touched).await,
        };
        let change = ensured?;
        shown.map(|()| change)
    }

    async fn update_all(
        &self,
        definition: &TableDefinition,
        listing: &Listing<'_>,
        touched: &Touched,
    ) -> Result<(), PipelineError> {
        self.manager.set_partitions(definition, listing).await?;
        // A sync also succeeds on a server that sees none of the files, so look for one.
        let one = touched.filled.get(..1).unwrap_or_default();
        Ok(self.manager.add_partitions(definition, one).await?)
    }

    fn extra(&self, view: &View<'_>) -> ExtraColumns {
        let is_replaced = match view.dataset.role {
            Role::Snapshot => true,
            Role::Whole => self.entry.is_some_and(|entry| entry.action == Action::FullLoad),
            _ => false,
        };
        if is_replaced { ExtraColumns::Drop } else { ExtraColumns::Keep }
    }

    async fn update_touched(
        &self,
        view: &View<'_>,
        definition: &TableDefinition,
        touched: &Touched,
    ) -> Result<(), PipelineError> {
        let emptied = self.select(view, &touched.thinned, false).await?;
        // A partition that was rewritten in another spelling must make way for its new directory.
        let filled = HashSet::<_>::from_iter(touched.filled.iter().map(Partition::values));
        let (respelled, gone): (Vec<_>, Vec<_>) =
            emptied.into_iter().partition(|partition| filled.contains(partition.values()));
        self.manager.remove_partitions(definition, &respelled).await?;
        self.manager.add_partitions(definition, &touched.filled).await?;
        self.manager.remove_partitions(definition, &gone).await?;
        // Another writer may have filled one again, and found it still registered.
        let refilled = self.select(view, &gone, true).await?;
        Ok(self.manager.add_partitions(definition, &refilled).await?)
    }

    /// Those of `partitions` whose directories now have files, or those that have none.
    async fn select(
        &self,
        view: &View<'_>,
        partitions: &[Partition],
        with_files: bool,
    ) -> Result<Vec<Partition>, PipelineError> {
        let check = |partition: Partition| async move {
            let directory = view.dataset.path(partition.directory().unwrap_or_default());
            let files = self.table.storage.list_directory(&directory, None).await?.files;
            let mut paths = files.iter().filter_map(|file| view.dataset.relative(&file.path));
            let has_files = paths.any(|path| !is_hidden(path));
            Ok::<_, PipelineError>((has_files == with_files).then_some(partition))
        };
        let checked = stream::iter(partitions.to_vec()).map(check).buffered(CONCURRENCY);
        Ok(checked.try_collect::<Vec<_>>().await?.into_iter().flatten().collect())
    }
}

impl Touched {
    fn of(view: &View<'_>, entry: &Entry) -> Self {
        let filled = view.partitions_of(entry.added.iter().map(|file| &file.path));
        let mut thinned = view.partitions_of(&entry.removed);
        thinned.retain(|partition| filled.binary_search(partition).is_err());
        Self { filled, thinned }
    }
}

/// Lists a view's partitions when the catalog asks for all of them.
struct Listing<'a> {
    view: &'a View<'a>,
    log: &'a dyn Log,
    head: &'a Head,
}

#[async_trait]
impl PartitionSource for Listing<'_> {
    async fn partitions(&self) -> Result<Vec<Partition>, Box<dyn Error + Send + Sync>> {
        Ok(self.view.all_partitions(self.log, self.head).await?)
    }
}
