//! Everything known about the input's columns, from which the schema follows.

mod members;
pub(crate) mod outline;
mod pins;

use std::sync::Arc;

use arrow_schema::{DataType, Field, Fields, TimeUnit};
use foldhash::HashSet;

use crate::column_type::{ColumnType, DateFormat};
use crate::evidence::Evidence;
use crate::fault::Position;
use crate::findings::Findings;
use crate::inference::{Hints, Reading};
use crate::join::common_type;
use crate::limits::MAX_COLUMNS;
use crate::types::{TypeOrigin, list_of, timestamp};

/// One column, or at the root one record.
#[derive(Clone, Debug, Default)]
pub(crate) struct Shape {
    pub(crate) evidence: Evidence,
    /// What the records that were not rejected have shown, if the whole pass keeps track of it.
    pub(crate) kept: Option<Evidence>,
    /// The scalar type that typed inputs give the column.
    pub(crate) declared: Option<DataType>,
    /// A type that overrides the input's. Of a struct or list only the kind counts.
    pub(crate) fixed: Option<(ColumnType, TypeOrigin)>,
    pub(crate) rules: Rules,
    pub(crate) members: Vec<Member>,
    pub(crate) item: Option<Box<Shape>>,
    /// The first text in a column that is otherwise numbers.
    pub(crate) stray: Option<Example>,
    /// The first value that can be read in two ways.
    pub(crate) ambiguous: Option<Example>,
    pub(crate) hints: Hints,
    /// Whether a fixed scalar type is that of the items, should the values all be lists.
    is_for_items: bool,
    /// Whether its objects have more distinct keys than a table can have columns.
    pub(crate) has_endless_keys: bool,
    /// Of a record, what the tokenizers have met.
    pub(crate) findings: Findings,
    /// Of a record, the lower-case names of the only members to read, if not all.
    pub(crate) wanted: Option<Arc<HashSet<String>>>,
}

/// What is demanded of a column beyond a type.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Rules {
    pub(crate) required: bool,
    pub(crate) not_null: bool,
    pub(crate) no_other_members: bool,
    /// Whether a fraction is a number only if that keeps its spelling, as a key has to.
    pub(crate) keeps_spelling: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Member {
    pub(crate) name: String,
    /// The first chunk to show it, and its place there. Keeps the order free of thread timing.
    rank: (u64, usize),
    spelling: Spelling,
    pub(crate) shape: Shape,
}

#[derive(Clone, Debug)]
pub(crate) struct Example {
    pub(crate) chunk: u64,
    pub(crate) position: Position,
    pub(crate) value: String,
    /// Whether it comes from CSV.
    pub(crate) is_field: bool,
}

/// Whether the case of a name counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Spelling {
    /// A JSON key, or a name that a header tells from another by its case.
    Exact,
    /// Any other name of a header or a schema.
    AnyCase,
}

pub(crate) enum Kind {
    Struct,
    List,
    Scalar(DataType),
    /// Text, unless a later value says otherwise.
    Undecided,
    /// There has been no value.
    Void,
}

impl Shape {
    pub(crate) fn of_type(data_type: &DataType, origin: TypeOrigin) -> Self {
        let mut shape = Self::default();
        shape.fix(data_type.clone().into(), origin);
        shape
    }

    pub(crate) fn kind(&self) -> Kind {
        let is_only = |kind| self.evidence.has(kind) && self.evidence.only(kind);
        if let Some((fixed, _)) = &self.fixed {
            return match &fixed.data_type {
                DataType::Struct(_) => Kind::Struct,
                DataType::List(_) => Kind::List,
                _ if self.may_be_list() && is_only(Evidence::LIST) => Kind::List,
                DataType::Timestamp(_, zone)
                    if fixed.has_open_unit && self.evidence.has(Evidence::NANOS) =>
                {
                    Kind::Scalar(timestamp(TimeUnit::Nanosecond, zone.is_some()))
                }
                scalar => Kind::Scalar(scalar.clone()),
            };
        }
        match (&self.declared, self.evidence.scalar_type(&self.hints)) {
            (Some(declared), Some(inferred)) => Kind::Scalar(common_type(declared, &inferred)),
            (Some(declared), None) => Kind::Scalar(declared.clone()),
            _ if is_only(Evidence::OBJECT) && self.members.is_empty() => Kind::Undecided,
            _ if is_only(Evidence::OBJECT) => Kind::Struct,
            _ if is_only(Evidence::LIST) => Kind::List,
            (None, Some(inferred)) => Kind::Scalar(inferred),
            (None, None) if self.evidence == Evidence::NONE => Kind::Void,
            (None, None) => Kind::Undecided,
        }
    }

    pub(crate) fn data_type(&self) -> DataType {
        match self.kind() {
            Kind::Struct => DataType::Struct(self.fields()),
            Kind::List => {
                let pinned = self.fixed.as_ref().filter(|_| self.is_for_items);
                let unseen = || pinned.map_or(DataType::Null, |(fixed, _)| fixed.data_type.clone());
                list_of(self.item.as_ref().map_or_else(unseen, |item| item.data_type()))
            }
            Kind::Scalar(data_type) => data_type,
            Kind::Undecided => DataType::Utf8,
            Kind::Void => DataType::Null,
        }
    }

    pub(crate) fn fields(&self) -> Fields {
        self.members.iter().map(|m| Field::new(&m.name, m.shape.data_type(), true)).collect()
    }

    pub(crate) fn origin(&self) -> TypeOrigin {
        self.fixed.as_ref().map_or(TypeOrigin::Input, |(_, origin)| *origin)
    }

    pub(crate) fn date_format(&self) -> Option<&DateFormat> {
        self.fixed.as_ref().and_then(|(fixed, _)| fixed.date_format.as_ref())
    }

    /// Only a type that the user has named drops nanoseconds.
    pub(crate) fn may_truncate(&self) -> bool {
        matches!(&self.fixed, Some((fixed, TypeOrigin::User)) if fixed.is_named)
    }

    pub(crate) fn keeps_spelling(&self) -> bool {
        self.rules.keeps_spelling && self.origin() != TypeOrigin::User
    }

    /// Whether a fixed scalar type may yet turn out to be that of a list's items.
    pub(crate) fn may_be_list(&self) -> bool {
        self.is_for_items && self.declared.is_none() && self.evidence.only(Evidence::LIST)
    }

    pub(crate) fn reading(&self) -> Reading {
        self.evidence.reading(&self.all_hints())
    }

    pub(crate) fn all_hints(&self) -> Hints {
        Hints { is_pinned: self.origin() == TypeOrigin::User, ..self.hints }
    }

    /// Whether the column's type takes objects whole, so that their keys are not columns.
    fn takes_any_keys(&self) -> bool {
        self.fixed
            .as_ref()
            .is_some_and(|(fixed, _)| matches!(fixed.data_type, DataType::Utf8 | DataType::Map(..)))
    }

    pub(crate) fn wants(&self, member: &str) -> bool {
        self.wanted.as_ref().is_none_or(|wanted| wanted.contains(&member.to_lowercase()))
    }

    /// Allows no other members than those that it has, at any depth.
    pub(crate) fn close(&mut self) {
        self.rules.no_other_members = true;
        let members = self.members.iter_mut().map(|member| &mut member.shape);
        members.chain(self.item.as_deref_mut()).for_each(Self::close);
    }

    /// Whether the column is inferred as text, though some of its values are not.
    pub(crate) fn is_mixed(&self) -> bool {
        self.fixed.is_none()
            && self.declared.is_none()
            && self.evidence.has(Evidence::NUMBER | Evidence::TIME | Evidence::BOOLEAN)
            && self.data_type() == DataType::Utf8
    }

    /// Gives a mixed column the type of the records that were kept. Returns whether it differs.
    pub(crate) fn narrow_to_kept(&mut self) -> bool {
        let Some(kept) = self.kept.filter(|_| self.is_mixed()) else { return false };
        let narrower =
            kept.scalar_type(&self.hints).filter(|data_type| *data_type != DataType::Utf8);
        let Some(narrower) = narrower else { return false };
        self.evidence = kept;
        self.fix(narrower.into(), TypeOrigin::Input);
        true
    }

    pub(crate) fn item_mut(&mut self) -> &mut Shape {
        let pinned = self.fixed.as_ref().filter(|_| self.is_for_items);
        self.item.get_or_insert_with(|| {
            Box::new(Self {
                fixed: pinned.cloned(),
                is_for_items: pinned.is_some(),
                ..Self::default()
            })
        })
    }

    pub(crate) fn declare(&mut self, scalar: &DataType) {
        let known = self.declared.as_ref().unwrap_or(scalar);
        self.declared = Some(common_type(known, scalar));
    }

    /// Adds what another copy of this shape has learned.
    pub(crate) fn merge(&mut self, other: Shape) {
        self.evidence |= other.evidence;
        self.kept = self.kept.zip(other.kept).map(|(ours, theirs)| ours | theirs);
        if let Some(declared) = &other.declared {
            self.declare(declared);
        }
        for (ours, theirs) in
            [(&mut self.stray, other.stray), (&mut self.ambiguous, other.ambiguous)]
        {
            *ours = ours.take().into_iter().chain(theirs).min_by_key(|example| example.chunk);
        }
        self.findings.merge(other.findings);
        if let Some(item) = other.item {
            self.item_mut().merge(*item);
        }
        self.has_endless_keys |= other.has_endless_keys;
        if self.has_endless_keys {
            return self.members.clear();
        }
        let places = self.places_by_spelling(
            other.members.iter().map(|m| (m.name.as_str(), m.spelling)),
            u64::MAX,
        );
        for (theirs, place) in other.members.into_iter().zip(places) {
            let ours = &mut self.members[place];
            ours.rank = ours.rank.min(theirs.rank);
            ours.shape.merge(theirs.shape);
        }
        self.members.sort_by_key(|member| member.rank);
    }

    /// The members or the item that the schema shows, with the names that lead to them.
    fn children(&self) -> impl Iterator<Item = (Option<&str>, &Shape)> {
        let (members, item) = match self.kind() {
            Kind::Struct => (&self.members[..], None),
            Kind::List => (&[][..], self.item.as_deref()),
            _ => (&[][..], None),
        };
        let members = members.iter().map(|member| (Some(member.name.as_str()), &member.shape));
        members.chain(item.map(|item| (None, item)))
    }

    /// The number of scalar columns.
    pub(crate) fn width(&self) -> usize {
        self.children().map(|(_, child)| child.width()).sum::<usize>().max(1)
    }

    /// Calls `visit` with this column and each one within it, and their paths.
    pub(crate) fn walk(&self, path: &[String], visit: &mut impl FnMut(&[String], &Shape)) {
        visit(path, self);
        for (name, child) in self.children() {
            child.walk(&name.map_or(path.to_vec(), |name| within(path, name)), visit);
        }
    }

    /// The object to blame, if there are too many columns. The record itself is `""`.
    pub(crate) fn overflow(&self) -> Option<String> {
        let too_wide = self.width() > MAX_COLUMNS;
        let mut widest = None;
        self.walk(&[], &mut |path, shape| {
            let keys = match shape.has_endless_keys {
                true if !shape.takes_any_keys() => usize::MAX,
                false if too_wide => shape.children().count(),
                _ => return,
            };
            if widest.as_ref().is_none_or(|(most, _)| keys > *most) {
                widest = Some((keys, path.join(".")));
            }
        });
        widest.map(|(_, path)| path)
    }
}

/// The path of a member of the struct at `parent`.
pub(crate) fn within(parent: &[String], name: &str) -> Vec<String> {
    [parent, &[name.to_owned()]].concat()
}
