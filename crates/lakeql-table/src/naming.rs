//! The one rule for when a name means a column.
//!
//! It decides both where an input's column goes in the table, and which column a user has typed.

use std::borrow::Cow;

use arrow_schema::{DataType, FieldRef};
use foldhash::{HashMap, HashSet};

use crate::cleaning::{ColumnNames, MOVED_ASIDE};
use crate::column::{Column, Kind};

/// One way for a name to match a column. Earlier ways win.
#[derive(Clone, Copy)]
enum Match {
    /// The column's name in its first input, to the letter.
    Source,
    /// Its name in the table, to the letter.
    Name,
    /// Another spelling of its source, such as `order date` for `Order Date`.
    LikeSource,
    /// Another spelling of its name.
    LikeName,
    /// Its source in another case, which differs from `LikeSource` only where camelCase is split.
    SourceInAnyCase,
    /// The name that it would have, had it not moved aside.
    VacatedName,
}

impl Match {
    const EXACT: [Self; 2] = [Self::Source, Self::Name];
    const LOOSE: [Self; 4] =
        [Self::LikeSource, Self::LikeName, Self::SourceInAnyCase, Self::VacatedName];

    fn key(self, name: &str, mode: ColumnNames) -> Cow<'_, str> {
        match self {
            Self::Source | Self::Name => name.into(),
            Self::SourceInAnyCase => name.to_lowercase().into(),
            _ => mode.spelling_key(name).into(),
        }
    }

    fn name_of(self, column: &Column) -> Option<&str> {
        match self {
            Self::Source | Self::LikeSource | Self::SourceInAnyCase => Some(&column.source),
            Self::Name | Self::LikeName => Some(&column.name),
            Self::VacatedName => vacated_name(column),
        }
    }
}

/// The name that a column has left to a computed column or a directory key.
pub fn vacated_name(column: &Column) -> Option<&str> {
    let (vacated, _) = column.name.rsplit_once(MOVED_ASIDE)?;
    (!column.source.to_lowercase().contains(&MOVED_ASIDE[1..])).then_some(vacated)
}

impl ColumnNames {
    /// For each name, the place of the column that it means. No two share one, and none gets a
    /// column with a `reserved` name.
    fn places(self, names: &[&str], columns: &[Column], reserved: &[String]) -> Vec<Option<usize>> {
        let mut places = vec![None; names.len()];
        let mut open: Vec<usize> = (0..columns.len()).collect();
        open.retain(|&place| !reserved.contains(&columns[place].name));
        // A computed column and the one that has moved aside for it have the same source.
        open.sort_by_key(|&place| vacated_name(&columns[place]).is_some());

        for way in exact_ways(names, columns).into_iter().chain(Match::LOOSE) {
            if open.is_empty() {
                break;
            }
            let keyed =
                |&place: &usize| Some((way.key(way.name_of(&columns[place])?, self), place));
            let mut by_key: HashMap<_, usize> = open.iter().rev().filter_map(keyed).collect();
            // Names of nothing but punctuation are not spellings of one another.
            if !matches!(way, Match::Source) {
                by_key.remove("");
            }
            for (name, place) in names.iter().zip(&mut places).filter(|(_, place)| place.is_none())
            {
                *place = by_key.remove(&way.key(name, self));
            }
            if places.iter().all(Option::is_some) {
                break;
            }
            let claimed: HashSet<usize> = places.iter().flatten().copied().collect();
            open.retain(|place| !claimed.contains(place));
        }
        places
    }

    /// The place of the column that `name` means.
    pub fn find(self, columns: &[Column], name: &str) -> Option<usize> {
        self.places(&[name], columns, &[])[0]
    }

    /// Whether two names would mean one column.
    pub fn are_same(self, a: &str, b: &str) -> bool {
        let means = |source: &str, name| {
            let column = Column { name: self.clean(source), ..Column::new(source, Kind::UNTYPED) };
            self.find(&[column], name).is_some()
        };
        means(a, b) || means(b, a)
    }

    /// The places that lead to the column that a dotted name means, outermost first.
    pub fn resolve(self, columns: &[Column], name: &str) -> Option<Vec<usize>> {
        let whole = self.find(columns, name);
        let is_exact =
            |&place: &usize| columns[place].source == name || columns[place].name == name;
        let nested = || {
            name.match_indices('.').find_map(|(dot, _)| {
                let parent = self.find(columns, &name[..dot])?;
                let rest = self.resolve(columns[parent].kind.members(), &name[dot + 1..])?;
                Some([vec![parent], rest].concat())
            })
        };
        let top_level = |place| vec![place];
        whole.filter(is_exact).map(top_level).or_else(nested).or(whole.map(top_level))
    }

    /// An input's columns, in its own order and types, under the names that they have or will have
    /// among the `known` ones. None gets a `reserved` name.
    pub fn name_columns(
        self,
        fields: &[FieldRef],
        known: &[Column],
        reserved: &[String],
    ) -> Vec<Column> {
        let sources: Vec<&str> = fields.iter().map(|field| field.name().as_str()).collect();
        let places = self.places(&sources, known, reserved);
        let mut new = Vec::from_iter(sources.into_iter().enumerate());
        new.retain(|(position, _)| places[*position].is_none());
        let taken = known.iter().filter(|_| !new.is_empty()).map(|column| column.name.clone());
        let mut new_names = self.new_names(&new, reserved, &mut taken.collect()).into_iter();

        let column = |(field, place): (&FieldRef, Option<usize>)| {
            let known = place.map(|place| &known[place]);
            let name = known.map(|known| known.name.clone()).or_else(|| new_names.next());
            let kind = self.name_kind(field.data_type(), known.map(|known| &known.kind));
            Column { name: name.unwrap_or_default(), ..Column::new(field.name(), kind) }
        };
        fields.iter().zip(places).map(column).collect()
    }

    /// A type, with its struct fields named as [`name_columns`](Self::name_columns) does.
    pub fn name_kind(self, data_type: &DataType, known: Option<&Kind>) -> Kind {
        let inner = |field: &FieldRef| Box::new(self.name_kind(field.data_type(), known));
        match data_type {
            DataType::Struct(fields) => {
                Kind::Struct(self.name_columns(fields, known.map_or(&[], Kind::members), &[]))
            }
            DataType::List(item) => Kind::List(inner(item)),
            DataType::Map(entry, _) if let DataType::Struct(pair) = entry.data_type() => {
                let known_key = match known {
                    Some(Kind::Map(key, _)) => Some(&**key),
                    _ => None,
                };
                Kind::Map(Box::new(self.name_kind(pair[0].data_type(), known_key)), inner(&pair[1]))
            }
            scalar => Kind::Scalar(scalar.clone()),
        }
    }

    /// Whether both lists give the same name to every source that they share, and no name to two
    /// different sources.
    pub(crate) fn name_alike(self, known: &[Column], other: &[Column]) -> bool {
        let sources: Vec<&str> = other.iter().map(|column| column.source.as_str()).collect();
        let by_name: HashMap<&str, &Column> =
            known.iter().map(|column| (column.name.as_str(), column)).collect();
        other.iter().zip(self.places(&sources, known, &[])).all(|(column, place)| {
            let namesake = by_name.get(column.name.as_str());
            let is_same = match namesake {
                Some(namesake) if namesake.source == column.source => true,
                _ => namesake.copied() == place.map(|place| &known[place]),
            };
            let members = namesake.map_or(&[][..], |namesake| namesake.kind.members());
            is_same && self.name_alike(members, column.kind.members())
        })
    }
}

/// Sources go first, unless the names are evidently the table's own, as in one of its files.
fn exact_ways(names: &[&str], columns: &[Column]) -> [Match; 2] {
    let hits = |way: Match| {
        let own: HashSet<&str> = columns.iter().filter_map(|column| way.name_of(column)).collect();
        names.iter().filter(|name| own.contains(*name)).count()
    };
    let [by_source, by_name] = Match::EXACT;
    if hits(by_name) > hits(by_source) { [by_name, by_source] } else { Match::EXACT }
}

/// The columns that `places` lead through, outermost first.
pub fn columns_along<'a>(mut columns: &'a [Column], places: &[usize]) -> Vec<&'a Column> {
    let step = |&place: &usize| {
        let column = &columns[place];
        columns = column.kind.members();
        column
    };
    places.iter().map(step).collect()
}
