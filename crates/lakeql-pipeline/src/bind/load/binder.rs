//! What the parts of a load's plan are made from.

use lakeql_table::key_column;

use crate::bind::derive::Derived;
use crate::bind::layout;
use crate::bind::request::Resolved;
use crate::bind::scope::ColumnId;
use crate::bind::shape::{Shape, Stored};
use crate::error::PipelineError;
use crate::remedy::Note;

/// A load whose expressions are bound, and whose datasets are yet to be.
pub(super) struct Binder<'a> {
    pub(super) resolved: &'a Resolved<'a>,
    pub(super) derived: Derived<'a>,
    pub(super) shape: Shape,
    /// Each of the layout's fields, and the column that it means.
    pub(super) keys: Vec<(String, Option<ColumnId>)>,
    pub(super) notes: Vec<Note>,
}

impl<'a> Binder<'a> {
    pub(super) fn new(resolved: &'a Resolved<'a>) -> Result<Self, PipelineError> {
        let Resolved { recipes, conditions, names, context, layout, .. } = resolved;
        let mut derived = Derived::new(resolved.scope.clone(), &resolved.request.table.rules)
            .bind(recipes, conditions, *names, context)?;
        let column = |field: &str| resolved.layout_column(&derived.scope, field);
        let keys = layout::fields(layout)
            .into_iter()
            .map(|field| (field.clone(), column(&field)))
            .collect();
        let directory_columns = layout.segments().iter().filter_map(key_column).filter_map(column);
        let pinned = directory_columns.filter(ColumnId::is_top_level).collect();
        let shape = Shape::new(&resolved.rules, &derived.scope, pinned);
        Ok(Self { notes: std::mem::take(&mut derived.notes), resolved, derived, shape, keys })
    }

    pub(super) fn key_ids(&self) -> Vec<ColumnId> {
        let ids = self.keys.iter().filter_map(|(_, id)| id.clone());
        ids.filter(|id| self.derived.scope.is_present(id)).collect()
    }

    /// The dotted name in the table of the column that one of the layout's fields means.
    pub(super) fn table_name(&self, field: &str, stored: &Stored) -> String {
        let id = self.keys.iter().find(|(own, _)| own == field).and_then(|(_, id)| id.as_ref());
        let path = match id.map(|id| (id, stored.along(id))) {
            Some((_, Some(path))) => path.into_iter().map(|column| column.name.clone()).collect(),
            Some((id, None)) => self.derived.scope.table_path(id),
            None => {
                Vec::from_iter(field.split('.').map(|part| self.resolved.names.mode.clean(part)))
            }
        };
        path.join(".")
    }
}
