//! Which files a table has.

use lakeql_expr::Expression;
use lakeql_partition::{Filter, Pruner, Tz};

use crate::plan::layout::raw_field;
use crate::plan::names::{find, resolve};
use crate::state::files::Partitions;
use crate::state::log::Log;
use crate::state::{Definition, History};
use crate::{PipelineError, Table};

/// `None` where everything matches, so that one listing does.
pub(super) fn pruner(history: &History, filter: &Filter) -> Result<Option<Pruner>, PipelineError> {
    let is_empty = filter.from.is_none()
        && filter.until.is_none()
        && filter.bbox.is_none()
        && filter.values.is_empty();
    if is_empty {
        return Ok(None);
    }
    let pruner = history.layout().pruner(filter, history.partitioning.time_zone)?;
    Ok(Some(timeless_keys(history).into_iter().fold(pruner, Pruner::without_time_of)))
}

/// The keys whose values may look like dates, and are not the time that a range is about.
fn timeless_keys(history: &History) -> Vec<&str> {
    let columns = &history.current().columns;
    let (mut timeless, mut undecided, mut has_time) = (Vec::new(), Vec::new(), false);
    for segment in history.layout().segments() {
        let column = raw_field(segment).and_then(|name| resolve(columns, name)?.pop());
        let Some((key, column)) = segment.key.as_deref().zip(column) else { continue };
        let mut derived = history.partitioning.derived.iter();
        match derived.find(|saved| find(columns, &saved.column) == Some(column)) {
            _ if has_time => timeless.push(key),
            Some(saved) if !is_a_columns_day(&saved.expression) => timeless.push(key),
            None if !column.kind.data_type().is_temporal() => undecided.push(key),
            _ => has_time = true,
        }
    }
    // Text is taken for the time only where no key is known to be one.
    if has_time { [timeless, undecided].concat() } else { timeless }
}

/// Any other expression may give a date on which none of its records lie.
fn is_a_columns_day(expression: &str) -> bool {
    const DAYS: [&str; 4] =
        ["to_date(c)", "date(c)", "cast(c AS date)", "date_format(c, 'yyyy-MM-dd')"];
    let Ok(expression) = Expression::parse(expression) else { return false };
    let [column] = &expression.columns()[..] else { return false };
    let general = expression.canonical().replace(&format!("`{}`", column.join("`.`")), "`c`");
    DAYS.into_iter().flat_map(Expression::parse).any(|day| day.canonical() == general)
}

impl Table {
    /// The data files, from the table's root, whose partitions can hold a record that `filter`
    /// matches. Directories that cannot are not listed. `latest.parquet/` has no partitions, so
    /// it shows only without a filter.
    pub async fn files(&self, filter: &Filter) -> Result<Vec<String>, PipelineError> {
        let (head, _) = Log::of(self).peek().await?;
        self.check_begun(&head.definition).await?;
        let listings = self.listings(&head.definition, filter).await?.into_iter();
        let files = listings.flat_map(|partitions| partitions.into_values().flatten());
        Ok(files.map(|file| file.info.path).collect())
    }

    /// The matching files of each data directory.
    pub(super) async fn listings(
        &self,
        definition: &Definition,
        filter: &Filter,
    ) -> Result<Vec<Partitions>, PipelineError> {
        let (mut listings, mut is_filtered) = (Vec::new(), false);
        if let Some(history) = &definition.history {
            let pruner = pruner(history, filter)?;
            is_filtered = pruner.is_some();
            for version in &history.versions {
                listings.push(self.history(history, version.number).files(pruner.as_ref()).await?);
            }
        }
        if definition.snapshot.is_some() && !is_filtered {
            listings.push(self.snapshot().files(None).await?);
        }
        Ok(listings)
    }

    /// The table's zone, in which a time without an offset is meant.
    pub async fn time_zone(&self) -> Result<Tz, PipelineError> {
        Ok(Log::of(self).peek().await?.0.definition.time_zone())
    }

    /// This feed; or at a root, the table there and every feed under it that a load has begun.
    pub async fn parts(&self) -> Result<Vec<Table>, PipelineError> {
        if self.feed.is_some() {
            return Ok(vec![self.clone()]);
        }
        let directories = self.storage.list_directory(Log::FEEDS, None).await?.directories;
        let feeds = directories.iter().filter_map(|path| self.feed(path.rsplit('/').next()?).ok());
        let mut parts = Vec::new();
        for part in std::iter::once(self.clone()).chain(feeds) {
            if part.is_begun(&Log::of(&part).peek().await?.0.definition).await? {
                parts.push(part);
            }
        }
        Ok(if parts.is_empty() { vec![self.clone()] } else { parts })
    }

    /// Whether a first load has committed, or is staged.
    async fn is_begun(&self, definition: &Definition) -> Result<bool, PipelineError> {
        Ok(*definition != Definition::default() || !Log::of(self).attempts().await?.is_empty())
    }

    pub(super) async fn check_begun(&self, definition: &Definition) -> Result<(), PipelineError> {
        if self.is_begun(definition).await? { Ok(()) } else { self.check_exists(definition).await }
    }

    pub(crate) async fn check_exists(&self, definition: &Definition) -> Result<(), PipelineError> {
        if *definition != Definition::default() {
            return Ok(());
        }
        let what = self.feed.as_ref().map_or("table".into(), |feed| format!("feed {feed:?}"));
        let has_feeds =
            !self.storage.list_directory(Log::FEEDS, None).await?.directories.is_empty();
        let remedy = if has_feeds {
            "name one of its feeds with --source"
        } else {
            "check the location, or load into it first"
        };
        Err(PipelineError::Refused(format!(
            "{} holds no lakeql {what}; {remedy}",
            self.storage.url()
        )))
    }
}
