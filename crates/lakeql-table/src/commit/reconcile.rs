//! Combines a change's definition with the table's, which other writers may have changed.

use crate::change::{Change, DatasetChange, Replaces};
use crate::dataset::{Dataset, Role, SchemaChange};
use crate::definition::Definition;
use crate::entry::Action;
use crate::schema::{differences, joined, type_changes, with_first_types};

/// The definition after `change`, unless its files no longer fit the table.
pub(super) fn reconcile(table: &Definition, change: &Change) -> Option<Definition> {
    let mut definition = table.clone();
    if let Some((found, wanted)) = &change.rules {
        let (mut found, mut wanted) = (found.clone(), wanted.clone());
        // Only a merge's rows depend on the key, so other changes take it as it is by now.
        let keeps_key = found.key == wanted.key && found.order_by == wanted.order_by;
        if keeps_key && change.action != Action::Merge {
            for rules in [&mut found, &mut wanted] {
                rules.key.clone_from(&table.rules.key);
                rules.order_by.clone_from(&table.rules.order_by);
            }
        }
        if table.rules != found && table.rules != wanted {
            return None;
        }
        definition.rules = wanted;
    }
    for part in &change.datasets {
        let role = &part.dataset.role;
        let current = match part.schema_change {
            SchemaChange::Follow => table.latest(role),
            _ => table.dataset(role),
        };
        match current {
            Some(current) => definition.put(combined(current, part)?),
            // A base that the table lacks was adopted, and may be an earlier version of a feed.
            None => {
                part.base.iter().chain([&part.dataset]).for_each(|own| definition.put(own.clone()));
            }
        }
    }
    // A bare table's one dataset fills its root, so a first load of another format cannot join it.
    let is_whole = |dataset: &Dataset| dataset.role == Role::Whole;
    (definition.datasets.len() == 1 || !definition.datasets.iter().any(is_whole))
        .then_some(definition)
}

fn combined(current: &Dataset, part: &DatasetChange) -> Option<Dataset> {
    let ours = &part.dataset;
    if part.unless_newer_than.is_some_and(|time| current.as_of > Some(time)) {
        return None;
    }
    if part.base.as_ref() == Some(current) {
        return Some(ours.clone());
    }
    match disagreement(current, ours, part.schema_change) {
        None => Some(with_columns_of(current, part)),
        // Nothing of the current columns remains, so it does not matter what they are.
        Some(_) if part.replaces == Replaces::Everything && has_same_partitions(current, ours) => {
            Some(ours.clone())
        }
        Some(_) => None,
    }
}

/// `current`, with the columns that `part` adds and the settings that it changes.
fn with_columns_of(current: &Dataset, part: &DatasetChange) -> Dataset {
    let ours = &part.dataset;
    let keeps_mode = part.base.as_ref().is_some_and(|base| base.column_names == ours.column_names);
    let is_replaced = part.replaces == Replaces::Everything;
    Dataset {
        partitioning: ours.partitioning.clone(),
        column_names: if keeps_mode { current.column_names } else { ours.column_names },
        columns: joined(&current.columns, &ours.columns),
        as_of: if is_replaced { ours.as_of } else { current.as_of },
        ..current.clone()
    }
}

fn has_same_partitions(a: &Dataset, b: &Dataset) -> bool {
    let (a, b) = (&a.partitioning, &b.partitioning);
    let is_flat = a.layout.segments().is_empty() && b.layout.segments().is_empty();
    is_flat || a == b || (a.is_provisional && a.layout.keys() == b.layout.keys())
}

/// What keeps the files of both from lying in one dataset, in words.
fn disagreement(a: &Dataset, b: &Dataset, rule: SchemaChange) -> Option<String> {
    if a.role != b.role {
        return Some(format!("the directory: {}, and {}", a.role.directory(), b.role.directory()));
    }
    let is_in_same_zone = a.partitioning.time_zone == b.partitioning.time_zone;
    if !has_same_partitions(a, b) || !(is_in_same_zone || a.partitioning.is_provisional) {
        return Some(format!("the partitioning: {}, and {}", a.partitioning, b.partitioning));
    }
    let retyped = type_changes(&a.columns, &b.columns).into_iter().map(|change| {
        format!("{} is {} in one and {} in another", change.path.join("."), change.from, change.to)
    });
    let mut changes = Vec::from_iter(retyped);
    if changes.is_empty() && rule != SchemaChange::Extend {
        changes = differences(&a.columns, &with_first_types(&b.columns, &a.columns));
    }
    if !changes.is_empty() {
        return Some(format!("the schema: {}", changes.join("; ")));
    }
    let is_named_alike = b.column_names.name_alike(&a.columns, &b.columns);
    (!is_named_alike).then(|| "the schema: clashing names are cleaned differently".into())
}

/// Adds one worker's share of a load to those of the others. The error says what they disagree on.
pub fn combine_shares(all: &mut Change, share: Change) -> Result<(), String> {
    if all.action != share.action {
        return Err(format!("the strategy: {}, and {}", all.action, share.action));
    }
    let wanted = |change: &Change| change.rules.as_ref().map(|(_, wanted)| wanted.clone());
    match (wanted(all), wanted(&share)) {
        (Some(a), Some(b)) if a != b => return Err("the rules for the table to remember".into()),
        (None, _) => all.rules = share.rules,
        _ => {}
    }
    for part in share.datasets {
        match all.datasets.iter_mut().find(|own| own.dataset.role.is_like(&part.dataset.role)) {
            Some(own) => combine_parts(own, part)?,
            None => all.datasets.push(part),
        }
    }
    all.attempts.extend(share.attempts);
    all.records += share.records;
    all.since = all.since.min(share.since);
    all.marks.bookmarks.extend(share.marks.bookmarks);
    all.marks.inputs.extend(share.marks.inputs);
    Ok(())
}

fn combine_parts(all: &mut DatasetChange, share: DatasetChange) -> Result<(), String> {
    // A share without records says nothing about the columns.
    if all.added.is_empty() {
        (all.base, all.dataset) = (share.base.clone(), share.dataset.clone());
    } else if !share.added.is_empty() {
        if let Some(subject) = disagreement(&all.dataset, &share.dataset, share.schema_change) {
            return Err(subject);
        }
        all.dataset = with_columns_of(&all.dataset, &share);
    }
    match (&mut all.replaces, share.replaces) {
        (Replaces::Partitions(all), Replaces::Partitions(share)) => all.extend(share),
        (Replaces::Everything, _) | (_, Replaces::Nothing) => {}
        (all, share) => *all = share,
    }
    all.added.extend(share.added);
    all.removed.extend(share.removed);
    all.read.extend(share.read);
    all.needs_all_files |= share.needs_all_files;
    Ok(())
}
