//! Which of a dataset's partitions a filter can match.

use lakeql_expr::Expression;
use lakeql_partition::{Filter, Pruner};
use lakeql_table::{Dataset, Definition, Role, key_column};

use crate::error::PipelineError;

pub(super) fn is_empty(filter: &Filter) -> bool {
    filter.from.is_none()
        && filter.until.is_none()
        && filter.bbox.is_none()
        && filter.values.is_empty()
}

/// The datasets that a filter applies to. A snapshot has no partitions, so it has none to offer.
pub(super) fn filtered<'a>(definition: &'a Definition, filter: &Filter) -> Vec<&'a Dataset> {
    let (snapshots, others): (Vec<_>, Vec<_>) =
        definition.datasets.iter().partition(|own| own.role == Role::Snapshot);
    if is_empty(filter) || others.is_empty() { [others, snapshots].concat() } else { others }
}

/// `None` where everything matches, so that one listing does.
pub(super) fn pruner(dataset: &Dataset, filter: &Filter) -> Result<Option<Pruner>, PipelineError> {
    if is_empty(filter) || dataset.role == Role::Snapshot {
        return Ok(None);
    }
    pruner_for(dataset, filter).map(Some)
}

pub(super) fn pruner_for(dataset: &Dataset, filter: &Filter) -> Result<Pruner, PipelineError> {
    let pruner = dataset.layout().pruner(filter, dataset.partitioning.time_zone)?;
    Ok(timeless_keys(dataset).into_iter().fold(pruner, Pruner::without_time_of))
}

/// The keys whose values may look like dates, and are not the time that a range is about.
fn timeless_keys(dataset: &Dataset) -> Vec<&str> {
    let (mut timeless, mut undecided, mut has_time) = (Vec::new(), Vec::new(), false);
    for segment in dataset.layout().segments() {
        let column = key_column(segment).and_then(|name| dataset.column(name));
        let Some((key, column)) = segment.key.as_deref().zip(column) else { continue };
        let mut derived = dataset.partitioning.derived.iter();
        match derived.find(|saved| dataset.column(&saved.column) == Some(column)) {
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
