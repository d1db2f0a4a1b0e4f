//! Refuses a load whose settings or input would do harm, before any record is written.

use lakeql_table::{Column, Replaces, vacated_name};

use super::derive::Derived;
use super::layout;
use super::request::Resolved;
use super::rules;
use super::scope::{ColumnId, Origin};
use crate::error::{InvalidSetting, PipelineError, Refusal};
use crate::remedy::Setting;

/// A name that this load states must be the input's or the table's, or one that a rule has already.
pub(super) fn check_stated_names(
    resolved: &Resolved<'_>,
    derived: &Derived<'_>,
) -> Result<(), InvalidSetting> {
    let (config, table, mode) =
        (&resolved.request.config, &resolved.request.table.rules, resolved.names.mode);
    let check = |name: &String, setting, is_remembered: bool| match is_remembered {
        true => Ok(()),
        false => derived.scope.require(name, setting).map(drop),
    };
    let is_among = |names: &[String], name| names.iter().any(|own| mode.are_same(own, name));
    for name in rules::selected(config) {
        check(name, Setting::Select, is_among(&table.select, name))?;
    }
    for name in &config.drop {
        check(name, Setting::Drop, is_among(&table.drop, name))?;
    }
    for (name, _) in &config.rename {
        check(name, Setting::Rename, table.rename.iter().any(|(own, _)| mode.are_same(own, name)))?;
    }
    for name in &config.forget {
        let mut forgotten = table.clone();
        forgotten.select.clear();
        let before = forgotten.clone();
        rules::forget(&mut forgotten, name, mode);
        check(name, Setting::Forget, forgotten != before)?;
    }
    Ok(())
}

/// A misspelt partition column would file every record under null, and stay the table's for good.
pub(super) fn check_null_partitions(
    resolved: &Resolved<'_>,
    derived: &Derived<'_>,
) -> Result<(), InvalidSetting> {
    let is_new = resolved.base.is_none() && resolved.partition_by.is_some();
    if !(is_new && resolved.input.is_listed && resolved.request.config.null_partitions) {
        return Ok(());
    }
    let is_column = |field: &String| derived.scope.require(field, Setting::PartitionBy).map(drop);
    layout::fields(&resolved.layout).iter().try_for_each(is_column)
}

/// An input that shares no column with its dataset is the wrong file, or lacks its header.
pub(super) fn check_related(
    resolved: &Resolved<'_>,
    derived: &Derived<'_>,
    keys: &[ColumnId],
) -> Result<(), Refusal> {
    let (request, scope) = (resolved.request, &derived.scope);
    let Some(base) =
        resolved.base.filter(|_| !request.config.allow_new_schema && !resolved.input.is_empty)
    else {
        return Ok(());
    };
    let known = lakeql_table::schema::by_name(&base.columns);
    let in_steps = derived.steps.iter().flat_map(|step| step.places_read());
    let read = Vec::from_iter(in_steps.chain(keys.iter().map(ColumnId::root)));
    let own = scope.present().iter().enumerate().filter(|(place, column)| {
        scope.origin(&ColumnId(vec![*place])) == Some(Origin::Input)
            && !request.input.keys.contains(&column.source)
    });
    let own = Vec::from_iter(own);
    let is_shared = |(place, column): &(usize, &Column)| {
        known.contains_key(column.name.as_str())
            || read.contains(place)
            || base.column_names.find(&base.columns, &column.source).is_some()
    };
    if own.is_empty() || own.iter().any(is_shared) {
        return Ok(());
    }
    const LISTED: usize = 5;
    Err(Refusal::UnrelatedInput {
        input: own.iter().take(LISTED).map(|(_, column)| column.source.clone()).collect(),
        table: base.columns.iter().take(LISTED).map(|column| column.source.clone()).collect(),
    })
}

/// A column that has moved aside for a derived one must not be mixed with a later input's column
/// that happens to have its new name.
pub(super) fn check_namesakes(resolved: &Resolved<'_>) -> Result<(), Refusal> {
    let (present, mode) = (resolved.scope.present(), resolved.names.mode);
    for known in resolved.names.known.iter().filter(|own| vacated_name(own).is_some()) {
        let is_its_source = |own: &&Column| mode.are_same(&own.source, &known.source);
        let namesake = present.iter().find(|own| own.name == known.name && !is_its_source(own));
        if let Some((namesake, displaced)) = namesake.zip(present.iter().find(is_its_source))
            && !resolved.names.known.iter().any(|own| own.name == displaced.name)
        {
            let [first, second] = [namesake, displaced].map(|own| own.source.clone());
            return Err(Refusal::RenameClash { first, second, name: known.name.clone() });
        }
    }
    Ok(())
}

/// Refuses a replacement whose partitions do not follow from its records.
pub(super) fn check_overwrite(
    resolved: &Resolved<'_>,
    derived: &Derived<'_>,
    keys: &[ColumnId],
) -> Result<(), PipelineError> {
    if !matches!(resolved.request.destinations[0].replaces, Replaces::Partitions(_)) {
        return Ok(());
    }
    let reads_clock = derived.needed_for(keys).iter().any(|recipe| recipe.expression.reads_clock());
    if resolved.layout.segments().is_empty() {
        Err(InvalidSetting::OverwriteWithoutPartitions.into())
    } else if (resolved.layout.uses_load_time() || reads_clock)
        && resolved.request.config.load_time.is_none()
    {
        Err(InvalidSetting::OverwriteByLoadTime.into())
    } else {
        Ok(())
    }
}
