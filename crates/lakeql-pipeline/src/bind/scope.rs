//! Resolves the names that a user types. Nothing after this compares names.

use std::borrow::Cow;
use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef};
use lakeql_read::{list_of, map_of};
use lakeql_table::schema::by_name;
use lakeql_table::{Column, ColumnNames, Kind, columns_along, vacated_name};

use crate::error::InvalidSetting;
use crate::remedy::Setting;

/// A column of a [`Scope`]: its place, and for a struct's field the places that lead to it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ColumnId(pub(super) Vec<usize>);

impl ColumnId {
    /// The place of the top-level column that it is, or lies in.
    pub(crate) fn root(&self) -> usize {
        self.0[0]
    }

    pub(crate) fn is_top_level(&self) -> bool {
        self.0.len() == 1
    }

    /// Whether `other` is this column or lies within it.
    pub(super) fn contains(&self, other: &Self) -> bool {
        other.0.starts_with(&self.0)
    }

    pub(super) fn child(parent: Option<&Self>, place: usize) -> Self {
        Self(parent.iter().flat_map(|parent| &parent.0).copied().chain([place]).collect())
    }
}

/// Where a top-level column's values come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// The input has it. An added column may since have replaced its values.
    Input,
    /// An added column that the input lacks.
    Added,
    /// A derived key or a built-in column. An input column of its name has moved aside.
    Computed,
}

/// The columns that a batch has at one point of a load, and behind them those that only the table
/// has, which read as null.
#[derive(Clone)]
pub(crate) struct Scope<'a> {
    pub(super) mode: ColumnNames,
    known: &'a [Column],
    /// The table's names for the computed columns, whether they are in the batch yet or not.
    reserved: Vec<String>,
    /// The batch's columns. Each has the batch's name as its source, and the table's as its name.
    present: Vec<Column>,
    origins: Vec<Origin>,
    /// `present`, followed at each level by what only the table has.
    all: Vec<Column>,
    /// `all`, under the sources that the columns had in earlier loads.
    earlier: Vec<Column>,
}

impl<'a> Scope<'a> {
    /// `present` is the input's columns, as [`ColumnNames::name_columns`] has named them.
    pub(super) fn new(
        present: Vec<Column>,
        known: &'a [Column],
        reserved: Vec<String>,
        mode: ColumnNames,
    ) -> Self {
        let origins = vec![Origin::Input; present.len()];
        let mut scope =
            Self { mode, known, reserved, present, origins, all: Vec::new(), earlier: Vec::new() };
        scope.complete();
        scope
    }

    fn complete(&mut self) {
        let known = self.known.iter().filter(|column| {
            !self.reserved.contains(&column.name)
                || self.present.iter().any(|own| own.name == column.name)
        });
        let known = Vec::from_iter(known.cloned());
        self.all = completed(&self.present, &known, false);
        self.earlier = completed(&self.present, &known, true);
    }

    /// The scope with a column of nulls at each of `paths` that it has none for.
    pub(super) fn with_nulls_at<'p>(
        &self,
        paths: impl Iterator<Item = &'p Vec<String>>,
    ) -> Cow<'_, Self> {
        let mut scope = Cow::Borrowed(self);
        for path in paths {
            let known = scope.find_start(path).map(|id| scope.table_path(&id)).unwrap_or_default();
            if known.len() == path.len() {
                continue;
            }
            let names = known.iter().chain(&path[known.len()..]);
            let around = |kind, name: &String| Kind::Struct(vec![Column::new(name, kind)]);
            let record = names.rfold(Kind::UNTYPED, around);
            let Self { all, earlier, .. } = scope.to_mut();
            for columns in [all, earlier] {
                *columns = completed(columns, record.members(), false);
            }
        }
        scope
    }

    /// Every column that a dotted name can mean: also a nested field beside a column that has the
    /// dot in its name, and an input's column that has moved aside for a computed one.
    pub(super) fn find_all(&self, name: &str) -> Vec<ColumnId> {
        let path = Vec::from_iter(name.split('.').map(String::from));
        let nested = self.find_start(&path).filter(|id| id.0.len() == path.len());
        let with_namesakes = |id: ColumnId| {
            let is_namesake = |own: &ColumnId| {
                let (own, found) = (self.column(own), self.column(&id));
                own.source == found.source || vacated_name(own) == Some(&found.name)
            };
            let namesakes = Vec::from_iter(self.siblings(&id).filter(is_namesake));
            namesakes.into_iter().chain([id])
        };
        self.find(name).into_iter().chain(nested).flat_map(with_namesakes).collect()
    }

    /// The column that a dotted name means, or the likeliest if it can mean several.
    pub(crate) fn find(&self, name: &str) -> Option<ColumnId> {
        self.choose(name, |columns| self.mode.resolve(columns, name))
    }

    /// The column that the start of an expression's path means. The rest may be a map's key.
    pub(super) fn find_start(&self, path: &[String]) -> Option<ColumnId> {
        self.choose(&path.join("."), |mut columns| {
            let step = |name: &String| {
                let place = self.mode.find(columns, name)?;
                let kind = &columns[place].kind;
                columns = if matches!(kind, Kind::Map(..)) { &[] } else { kind.members() };
                Some(place)
            };
            Some(Vec::from_iter(path.iter().map_while(step))).filter(|places| !places.is_empty())
        })
    }

    /// A column answers to its name in this input first, then to its name in an earlier one, and
    /// only then to other spellings.
    fn choose(
        &self,
        typed: &str,
        find: impl Fn(&[Column]) -> Option<Vec<usize>>,
    ) -> Option<ColumnId> {
        let [now, earlier] = [&self.all, &self.earlier].map(|columns| {
            let places = find(columns)?;
            let sources = columns_along(columns, &places).into_iter().map(|column| &*column.source);
            Some((Vec::from_iter(sources).join(".") == typed, ColumnId(places)))
        });
        match (now, earlier) {
            (Some((true, id)), _) | (_, Some((true, id))) => Some(id),
            (now, earlier) => now
                .into_iter()
                .chain(earlier)
                .map(|(_, id)| id)
                .max_by_key(|id| (id.0.len(), self.is_present(id))),
        }
    }

    /// The column that has this dotted name in the table.
    pub(super) fn find_by_table_name(&self, name: &str) -> Option<ColumnId> {
        let own = |id: &ColumnId| self.table_path(id).join(".") == name;
        let top_level = self.all.iter().position(|column| column.name == name);
        let found = self.find(name);
        found.clone().filter(own).or(top_level.map(|place| ColumnId(vec![place]))).or(found)
    }

    /// As [`find`](Self::find), for a name that `setting` has given.
    pub(crate) fn require(&self, name: &str, setting: Setting) -> Result<ColumnId, InvalidSetting> {
        self.find(name).ok_or_else(|| InvalidSetting::unknown_column(setting, name, &self.all))
    }

    /// Whether the batch has the column, and not only the table.
    pub(crate) fn is_present(&self, id: &ColumnId) -> bool {
        let mut columns = &self.present[..];
        id.0.iter().all(|&place| {
            let column = columns.get(place);
            columns = column.map_or(&[], |column| column.kind.members());
            column.is_some()
        })
    }

    /// The batch's other columns at the level of this one.
    pub(super) fn siblings(&self, id: &ColumnId) -> impl Iterator<Item = ColumnId> {
        let parent = ColumnId(id.0[..id.0.len() - 1].to_vec());
        let places = (0..).map(move |place| ColumnId::child(Some(&parent), place));
        places.take_while(|own| self.is_present(own)).filter(move |own| own != id)
    }

    pub(super) fn origin(&self, id: &ColumnId) -> Option<Origin> {
        self.origins.get(id.root()).copied().filter(|_| self.is_present(id))
    }

    pub(super) fn present(&self) -> &[Column] {
        &self.present
    }

    pub(super) fn all(&self) -> &[Column] {
        &self.all
    }

    pub(crate) fn column(&self, id: &ColumnId) -> &Column {
        columns_along(&self.all, &id.0)[id.0.len() - 1]
    }

    /// The names that lead to a column in the batch.
    pub(super) fn source_path(&self, id: &ColumnId) -> Vec<String> {
        columns_along(&self.all, &id.0).into_iter().map(|column| column.source.clone()).collect()
    }

    /// The names that lead to it in the table.
    pub(super) fn table_path(&self, id: &ColumnId) -> Vec<String> {
        columns_along(&self.all, &id.0).into_iter().map(|column| column.name.clone()).collect()
    }

    /// Whether only structs of the batch lead to the column, so that it has one value in a row.
    pub(super) fn is_in_structs(&self, id: &ColumnId) -> bool {
        let parents = ColumnId(id.0[..id.0.len() - 1].to_vec());
        self.is_present(&parents)
            && columns_along(&self.present, &parents.0)
                .iter()
                .all(|own| matches!(own.kind, Kind::Struct(_)))
    }

    /// Gives a column of the batch new values, or adds it at the end of its level if it is new.
    /// `id` must lie [in structs](Self::is_in_structs). Returns where the column is then.
    pub(super) fn put(&mut self, id: &ColumnId, column: Column, origin: Origin) -> ColumnId {
        let (&place, parents) = id.0.split_last().unwrap_or((&usize::MAX, &[]));
        let mut level = &mut self.present;
        for &parent in parents {
            let Kind::Struct(members) = &mut level[parent].kind else {
                unreachable!("the caller checks")
            };
            level = members;
        }
        let place = place.min(level.len());
        level.splice(place..level.len().min(place + 1), [column]);
        self.origins.resize(self.present.len(), origin);
        self.complete();
        ColumnId([parents, &[place]].concat())
    }

    /// The table's name for a new column that is to follow `siblings`.
    pub(super) fn name_for(&self, source: &str, siblings: &[Column]) -> String {
        let mut taken = siblings
            .iter()
            .map(|column| column.name.clone())
            .chain(self.reserved.clone())
            .collect();
        lakeql_table::unique_name(&self.mode.clean(source), &mut taken)
    }
}

/// `present`, and after them the `known` columns that they lack, at every level.
fn completed(present: &[Column], known: &[Column], has_known_sources: bool) -> Vec<Column> {
    fn kind(present: &Kind, known: &Kind, has_known_sources: bool) -> Kind {
        match (present, known) {
            _ if *present == Kind::UNTYPED => known.clone(),
            (Kind::Struct(own), Kind::Struct(known)) => {
                Kind::Struct(completed(own, known, has_known_sources))
            }
            (Kind::List(own), Kind::List(known)) => {
                Kind::List(Box::new(kind(own, known, has_known_sources)))
            }
            _ => present.clone(),
        }
    }
    let (present_names, known_names) = (by_name(present), by_name(known));
    let complete = |column: &Column| match known_names.get(column.name.as_str()) {
        Some(known) => {
            let named = if has_known_sources { known } else { column };
            named.with_kind(kind(&column.kind, &known.kind, has_known_sources))
        }
        None => column.clone(),
    };
    let absent = known.iter().filter(|column| !present_names.contains_key(column.name.as_str()));
    present.iter().map(complete).chain(absent.cloned()).collect()
}

/// A column as a batch has it: under its source, at every level.
pub(super) fn source_field(column: &Column) -> FieldRef {
    Arc::new(Field::new(&column.source, source_type(&column.kind), true))
}

fn source_type(kind: &Kind) -> DataType {
    match kind {
        Kind::Struct(members) => DataType::Struct(members.iter().map(source_field).collect()),
        Kind::List(item) => list_of(source_type(item)),
        Kind::Map(key, value) => map_of(source_type(key), source_type(value)),
        Kind::Scalar(scalar) => scalar.clone(),
    }
}
