//! Compares and joins two lists of a table's columns. Columns pair up by their names in the table.

use foldhash::HashMap;

use crate::column::{Column, Kind};

/// Looks columns up by their names in the table.
pub fn by_name(columns: &[Column]) -> HashMap<&str, &Column> {
    columns.iter().map(|column| (column.name.as_str(), column)).collect()
}

/// The `known` columns, and after them the new ones. A known type wins, unless there is none yet.
pub fn joined(known: &[Column], other: &[Column]) -> Vec<Column> {
    let (known_names, other_names) = (by_name(known), by_name(other));
    let join = |column: &Column| match other_names.get(column.name.as_str()) {
        Some(other) => Column {
            reading: column.reading.clone().or_else(|| other.reading.clone()),
            geometry: column.geometry.clone().or_else(|| other.geometry.clone()),
            metadata: column.metadata_with(other),
            ..column.with_kind(joined_kind(&column.kind, &other.kind))
        },
        None => column.clone(),
    };
    let new = other.iter().filter(|column| !known_names.contains_key(column.name.as_str()));
    known.iter().map(join).chain(new.cloned()).collect()
}

fn joined_kind(known: &Kind, other: &Kind) -> Kind {
    let join = |known, other| Box::new(joined_kind(known, other));
    match (known, other) {
        _ if *known == Kind::UNTYPED => other.clone(),
        (Kind::Struct(known), Kind::Struct(other)) => Kind::Struct(joined(known, other)),
        (Kind::List(known), Kind::List(other)) => Kind::List(join(known, other)),
        (Kind::Map(key, value), Kind::Map(other_key, other_value)) => {
            Kind::Map(join(key, other_key), join(value, other_value))
        }
        _ => known.clone(),
    }
}

/// A column that files hold in two types.
#[derive(Clone, Debug, PartialEq)]
pub struct TypeChange {
    /// The names that lead to it, outermost first.
    pub path: Vec<String>,
    /// Its type before.
    pub from: Kind,
    /// Its type after.
    pub to: Kind,
}

/// The columns that both lists have, and that files hold in different types.
pub fn type_changes(old: &[Column], new: &[Column]) -> Vec<TypeChange> {
    let old = by_name(old);
    let within = |column: &Column| {
        let Some(before) = old.get(column.name.as_str()) else { return Vec::new() };
        let mut changes = kind_changes(&before.kind, &column.kind);
        changes.iter_mut().for_each(|change| change.path.insert(0, column.name.clone()));
        changes
    };
    new.iter().flat_map(within).collect()
}

fn kind_changes(old: &Kind, new: &Kind) -> Vec<TypeChange> {
    match (old, new) {
        (Kind::Struct(old), Kind::Struct(new)) => type_changes(old, new),
        (Kind::List(old), Kind::List(new)) => kind_changes(old, new),
        (Kind::Map(old_key, old_value), Kind::Map(key, value)) => {
            [kind_changes(old_key, key), kind_changes(old_value, value)].concat()
        }
        _ if old.stored_type() == new.stored_type() => Vec::new(),
        _ => vec![TypeChange { path: Vec::new(), from: old.clone(), to: new.clone() }],
    }
}

/// What differs between two lists, in words. A first type for an untyped column does not count.
pub fn differences(old: &[Column], new: &[Column]) -> Vec<String> {
    let old = with_first_types(old, new);
    let (old_names, new_names) = (by_name(&old), by_name(new));
    let changed = new.iter().filter_map(|Column { name, kind, .. }| {
        match old_names.get(name.as_str()).map(|before| &before.kind) {
            None => Some(format!("new column {name}")),
            Some(before) if before.data_type() == kind.data_type() => None,
            Some(before) => Some(format!("{name} changed from {before} to {kind}")),
        }
    });
    let gone = old.iter().filter(|column| !new_names.contains_key(column.name.as_str()));
    changed.chain(gone.map(|column| format!("column {} is gone", column.name))).collect()
}

/// `columns`, where those without a type take the one that `other` has for them.
pub fn with_first_types(columns: &[Column], other: &[Column]) -> Vec<Column> {
    fn typed(kind: &Kind, other: &Kind) -> Kind {
        match (kind, other) {
            _ if *kind == Kind::UNTYPED => other.clone(),
            (Kind::Struct(own), Kind::Struct(other)) => Kind::Struct(with_first_types(own, other)),
            (Kind::List(own), Kind::List(other)) => Kind::List(Box::new(typed(own, other))),
            (Kind::Map(key, own), Kind::Map(_, other)) => {
                Kind::Map(key.clone(), Box::new(typed(own, other)))
            }
            _ => kind.clone(),
        }
    }
    let other = by_name(other);
    let column = |column: &Column| match other.get(column.name.as_str()) {
        Some(other) => column.with_kind(typed(&column.kind, &other.kind)),
        None => column.clone(),
    };
    columns.iter().map(column).collect()
}
