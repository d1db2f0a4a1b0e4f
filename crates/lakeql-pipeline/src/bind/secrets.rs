//! Refuses a load that would store a masked or dropped column as it comes.

use lakeql_table::{ColumnNames, Kind};

use super::derive::Derived;
use super::request::Resolved;
use super::scope::{ColumnId, Origin};
use super::shape::Shape;
use crate::error::Refusal;

/// What a load does with the columns that are not to be stored as they are.
pub(super) struct Secrets<'a> {
    pub(super) resolved: &'a Resolved<'a>,
    pub(super) derived: &'a Derived<'a>,
    pub(super) shape: &'a Shape,
}

impl Secrets<'_> {
    pub(super) fn check(&self) -> Result<(), Refusal> {
        if self.resolved.request.input.is_own_table {
            return Ok(());
        }
        self.check_masks_are_applied()?;
        self.check_twins()?;
        self.check_parents()
    }

    fn is_stored_raw(&self, id: &ColumnId) -> bool {
        self.derived.scope.origin(id) == Some(Origin::Input)
            && !self.derived.writes(id)
            && self.shape.keeps(id)
    }

    /// The columns that the rules mask or drop.
    fn names(&self) -> impl Iterator<Item = &String> {
        self.resolved.rules.masks.keys().chain(&self.resolved.rules.drop)
    }

    fn check_masks_are_applied(&self) -> Result<(), Refusal> {
        // The input's own scope is asked, since a derived key may have taken the name since.
        let input = &self.resolved.scope;
        for (column, expression) in &self.resolved.rules.masks {
            if input
                .find_all(column)
                .iter()
                .any(|id| input.is_present(id) && self.is_stored_raw(id))
            {
                let (column, expression) = (column.clone(), expression.clone());
                return Err(Refusal::MaskLeftOut { column, expression });
            }
        }
        Ok(())
    }

    /// The values must not come in under another spelling, or through a header that repeats a name.
    fn check_twins(&self) -> Result<(), Refusal> {
        let (resolved, scope) = (self.resolved, &self.derived.scope);
        let as_written = |id: &ColumnId| {
            let source = &scope.column(id).source;
            resolved.input.repeats.get(source).filter(|_| id.is_top_level()).unwrap_or(source)
        };
        // Whoever states a mask beside `Store #` and `Store` has seen both, so there only case counts.
        let stated = self.derived.masks.iter().map(|mask| (&mask.name, ColumnNames::Preserve));
        for (name, likeness) in self.names().map(|name| (name, scope.mode)).chain(stated) {
            let Some(id) = resolved.scope.find(name).filter(|id| scope.is_present(id)) else {
                continue;
            };
            let twin = scope.siblings(&id).find(|own| {
                self.is_stored_raw(own)
                    && !self.shape.renames(own)
                    && likeness.are_same(as_written(own), &scope.column(&id).source)
                    && !resolved.has_seen(&scope.source_path(own))
            });
            if let Some(twin) = twin {
                let (column, twin) = (name.clone(), scope.source_path(&twin).join("."));
                return Err(Refusal::SecondSpellingKept { column, twin });
            }
        }
        Ok(())
    }

    /// A field that the input does not show may still be inside its parent.
    fn check_parents(&self) -> Result<(), Refusal> {
        let scope = &self.derived.scope;
        let is_absent = |name: &&String| scope.find(name).is_none_or(|id| !scope.is_present(&id));
        for field in self.names().filter(is_absent) {
            let mut parents =
                field.rmatch_indices('.').filter_map(|(dot, _)| scope.find(&field[..dot]));
            if parents.any(|id| self.is_stored_raw(&id) && may_hide_fields(&scope.column(&id).kind))
            {
                return Err(Refusal::FieldOutOfReach { field: field.clone() });
            }
        }
        Ok(())
    }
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
