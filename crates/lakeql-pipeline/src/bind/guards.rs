//! Refuses a load whose settings or input would do harm, before any record is written.

use lakeql_table::{Column, ColumnNames, Kind, Replaces, vacated_name};

use super::derive::Derived;
use super::request::Resolved;
use super::rules;
use super::scope::{ColumnId, Origin};
use super::shape::Shape;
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

/// A column that earlier loads have masked or dropped must not be stored as it comes: not under
/// another spelling, and not inside its parent.
pub(super) fn check_masks(
    resolved: &Resolved<'_>,
    derived: &Derived<'_>,
    shape: &Shape,
) -> Result<(), Refusal> {
    let (scope, rules) = (&derived.scope, &resolved.rules);
    if resolved.request.input.is_own_table {
        return Ok(());
    }
    let is_raw = |id: &ColumnId| {
        scope.origin(id) == Some(Origin::Input) && !derived.writes(id) && shape.keeps(id)
    };
    for (column, expression) in &rules.masks {
        // The input's own scope is asked, since a derived key may have taken the name since.
        let input = &resolved.scope;
        if input.find_all(column).iter().any(|id| input.is_present(id) && is_raw(id)) {
            return Err(Refusal::MaskLeftOut {
                column: column.clone(),
                expression: expression.clone(),
            });
        }
    }
    // Whoever states a mask beside `Store #` and `Store` has seen both, so there only case counts.
    let stated = derived.masks.iter().map(|mask| (&mask.name, ColumnNames::Preserve));
    let standing = rules.masks.keys().chain(&rules.drop).map(|name| (name, scope.mode));
    for (name, likeness) in standing.chain(stated) {
        let Some(id) = resolved.scope.find(name).filter(|id| scope.is_present(id)) else {
            continue;
        };
        let source = |id: &ColumnId| &scope.column(id).source;
        // A header that repeats `ssn` comes as `ssn_2`. A first load may well have `address_2`.
        let table = &resolved.request.table.rules;
        let may_repeat = table.drop.contains(name) || table.masks.contains_key(name);
        let is_repeat = |own: &ColumnId| {
            let number = source(own).strip_prefix(&format!("{}_", source(&id)));
            may_repeat && number.is_some_and(|number| number.parse::<u8>().is_ok())
        };
        let twin = scope.siblings(&id).find(|own| {
            is_raw(own)
                && !shape.renames(own)
                && (likeness.are_same(source(own), source(&id)) || is_repeat(own))
                && !resolved.has_seen(&scope.source_path(own))
        });
        if let Some(twin) = twin {
            let (column, twin) = (name.clone(), scope.source_path(&twin).join("."));
            return Err(Refusal::SecondSpellingKept { column, twin });
        }
    }
    for field in rules
        .masks
        .keys()
        .chain(&rules.drop)
        .filter(|name| scope.find(name).is_none_or(|id| !scope.is_present(&id)))
    {
        let mut parents =
            field.rmatch_indices('.').filter_map(|(dot, _)| scope.find(&field[..dot]));
        let hides_fields = |id: &ColumnId| may_hide_fields(&scope.column(id).kind);
        if parents.any(|id| is_raw(&id) && hides_fields(&id)) {
            return Err(Refusal::FieldOutOfReach { field: field.clone() });
        }
    }
    Ok(())
}

/// Objects of mixed kinds are stored as JSON text.
fn may_hide_fields(kind: &Kind) -> bool {
    match kind {
        Kind::Scalar(scalar) => scalar.is_string(),
        Kind::List(item) => may_hide_fields(item),
        Kind::Map(..) => true,
        Kind::Struct(_) => false,
    }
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
