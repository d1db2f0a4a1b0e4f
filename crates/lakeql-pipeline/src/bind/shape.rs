//! Applies `select`, `drop` and `rename`, and gives what is left its names in a dataset.

use std::collections::BTreeMap;

use lakeql_table::{Column, ColumnNames, Kind, Rules};

use super::arrays::Pick;
use super::scope::{ColumnId, Origin, Scope, source_field};
use crate::error::Refusal;

/// Which of a scope's columns are stored, and under which labels.
pub(super) struct Shape {
    /// `None` selects everything.
    selected: Option<Vec<ColumnId>>,
    dropped: Vec<ColumnId>,
    renamed: BTreeMap<ColumnId, String>,
    /// Columns whose values name directories. They are part of the table whatever the rules say.
    pinned: Vec<ColumnId>,
}

/// The stored columns of a batch.
pub(super) struct Stored {
    /// Each has its label as its source: its new name if it is renamed.
    pub(super) columns: Vec<Column>,
    /// Where each is in the batch.
    pub(super) picks: Vec<Pick>,
}

impl Shape {
    /// A rule about a column that is not in the scope does not apply.
    pub(super) fn new(rules: &Rules, scope: &Scope<'_>, pinned: Vec<ColumnId>) -> Self {
        let find =
            |names: &[String]| Vec::from_iter(names.iter().filter_map(|name| scope.find(name)));
        let renamed = rules.rename.iter().filter_map(|(old, new)| {
            let id = scope.find(old)?;
            // `u.a=u.b` and `u.a=b` both rename the field within its struct.
            let label =
                new.rsplit_once('.').filter(|_| !id.is_top_level()).map_or(&**new, |(_, own)| own);
            Some((id, label.to_owned()))
        });
        Self {
            selected: (!rules.select.is_empty()).then(|| find(&rules.select)),
            dropped: rules.drop.iter().flat_map(|name| scope.find_all(name)).collect(),
            renamed: renamed.collect(),
            pinned,
        }
    }

    /// Only the renames of `rules`.
    pub(super) fn renaming(rules: &Rules, scope: &Scope<'_>) -> Self {
        Self { selected: None, dropped: Vec::new(), ..Self::new(rules, scope, Vec::new()) }
    }

    pub(super) fn keeps(&self, id: &ColumnId) -> bool {
        let is_selected = |own: &ColumnId| own.contains(id) || id.contains(own);
        self.pinned.contains(id)
            || self.selected.as_ref().is_none_or(|selected| selected.iter().any(is_selected))
                && !self.dropped.iter().any(|own| own.contains(id))
    }

    pub(super) fn renames(&self, id: &ColumnId) -> bool {
        self.renamed.contains_key(id)
    }

    pub(super) fn apply(&self, columns: &[Column]) -> Stored {
        self.apply_within(columns, None)
    }

    fn apply_within(&self, columns: &[Column], parent: Option<&ColumnId>) -> Stored {
        let mut stored = Stored { columns: Vec::new(), picks: Vec::new() };
        for (place, column) in columns.iter().enumerate() {
            let id = ColumnId::child(parent, place);
            let members = self.apply_within(column.kind.members(), Some(&id));
            // Parquet cannot hold a struct without fields.
            let is_emptied = members.columns.is_empty() && !column.kind.members().is_empty();
            if self.keeps(&id) && !is_emptied {
                let source = self.renamed.get(&id).unwrap_or(&column.source).clone();
                stored.columns.push(Column {
                    source,
                    ..column.with_kind(with_members(&column.kind, members.columns))
                });
                stored.picks.push(Pick { place, members: members.picks });
            }
        }
        stored
    }

    /// Refuses a rename onto the name of a column that is stored too.
    pub(super) fn check_renames(&self, scope: &Scope<'_>) -> Result<(), Refusal> {
        let is_stored = |id: &ColumnId| scope.is_present(id) && self.keeps(id);
        for (id, label) in self.renamed.iter().filter(|(id, _)| is_stored(id)) {
            for other in scope.siblings(id) {
                let other_label = self.renamed.get(&other).unwrap_or(&scope.column(&other).source);
                if is_stored(&other) && scope.mode.are_same(other_label, label) {
                    let [first, second] = [&other, id].map(|id| scope.source_path(id).join("."));
                    return Err(Refusal::RenameClash { first, second, name: label.clone() });
                }
            }
        }
        Ok(())
    }
}

fn with_members(kind: &Kind, members: Vec<Column>) -> Kind {
    match kind {
        Kind::Struct(_) => Kind::Struct(members),
        Kind::List(item) => Kind::List(Box::new(with_members(item, members))),
        Kind::Map(key, value) => Kind::Map(key.clone(), Box::new(with_members(value, members))),
        Kind::Scalar(_) => kind.clone(),
    }
}

impl Stored {
    /// Gives the columns the names that they have, or will have, among a dataset's `known` ones.
    ///
    /// `computed_name` gives the name of a computed column, which comes before any input's claim.
    pub(super) fn name(
        &mut self,
        scope: &Scope<'_>,
        known: &[Column],
        computed_name: impl Fn(&str) -> String,
    ) {
        let is_computed =
            |pick: &Pick| scope.origin(&ColumnId(vec![pick.place])) == Some(Origin::Computed);
        let (computed, others): (Vec<_>, Vec<_>) =
            self.columns.iter_mut().zip(&self.picks).partition(|(_, pick)| is_computed(pick));
        let mut reserved = Vec::new();
        for (column, _) in computed {
            column.name = computed_name(&column.source);
            reserved.push(column.name.clone());
        }
        let fields = Vec::from_iter(others.iter().map(|(column, _)| source_field(column)));
        let named = scope.mode.name_columns(&fields, known, &reserved);
        others.into_iter().zip(named).for_each(|((column, _), named)| *column = named);
    }

    /// The stored columns that lead to one of the scope's, unless it is not stored.
    pub(super) fn along(&self, id: &ColumnId) -> Option<Vec<&Column>> {
        let (mut columns, mut picks) = (&self.columns[..], &self.picks[..]);
        let step = |&place: &usize| {
            let index = picks.iter().position(|pick| pick.place == place)?;
            let column = &columns[index];
            (columns, picks) = (column.kind.members(), &picks[index].members);
            Some(column)
        };
        id.0.iter().map(step).collect()
    }

    /// The path in the scope and the path in the dataset of each column, at every level.
    pub(super) fn paths(&mut self, scope: &Scope<'_>) -> Vec<(Vec<String>, Vec<String>)> {
        let (mut paths, mut table_path) = (Vec::new(), Vec::new());
        self.walk(&mut |id, column| {
            table_path.truncate(id.0.len() - 1);
            table_path.push(column.name.clone());
            paths.push((scope.source_path(id), table_path.clone()));
        });
        paths
    }

    /// Calls `visit` with each column, at every level, and its id in the scope.
    pub(super) fn walk(&mut self, visit: &mut impl FnMut(&ColumnId, &mut Column)) {
        fn walk(
            columns: &mut [Column],
            picks: &[Pick],
            parent: Option<&ColumnId>,
            visit: &mut impl FnMut(&ColumnId, &mut Column),
        ) {
            for (column, pick) in columns.iter_mut().zip(picks) {
                let id = ColumnId::child(parent, pick.place);
                visit(&id, column);
                walk(column.kind.members_mut(), &pick.members, Some(&id), visit);
            }
        }
        walk(&mut self.columns, &self.picks, None, visit);
    }
}

/// The scope of an input's columns. A renamed column has the name of the one that it will fill, so
/// that it is read in that column's type.
pub(super) fn input_scope<'a>(
    fields: &[arrow_schema::FieldRef],
    known: &'a [Column],
    reserved: Vec<String>,
    rules: &Rules,
    mode: ColumnNames,
) -> Scope<'a> {
    let scope =
        Scope::new(mode.name_columns(fields, known, &reserved), known, reserved.clone(), mode);
    if rules.rename.is_empty() {
        return scope;
    }
    let mut stored = Shape::renaming(rules, &scope).apply(scope.present());
    let labelled = Vec::from_iter(stored.columns.iter().map(source_field));
    stored.columns = mode.name_columns(&labelled, known, &reserved);
    stored.walk(&mut |id, column| column.source.clone_from(&scope.column(id).source));
    Scope::new(stored.columns, known, reserved, mode)
}
