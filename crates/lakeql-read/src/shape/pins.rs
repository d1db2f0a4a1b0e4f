//! Sets the types of columns, in place of inferring them.

use arrow_schema::{DataType, Fields};

use super::{Kind, Shape};
use crate::column_type::ColumnType;
use crate::types::{TypeOrigin, storable};

impl Shape {
    /// The column at `path`, which names struct fields and passes through lists. It is added if new.
    pub(crate) fn at(&mut self, path: &[String]) -> &mut Self {
        path.iter().fold(self, |shape, name| {
            let shape = shape.innermost_item();
            let place = shape.places([name.as_str()], 0)[0];
            &mut shape.members[place].shape
        })
    }

    /// The items of a list, through any depth of lists. Any other column is its own.
    pub(crate) fn innermost_item(&mut self) -> &mut Self {
        if matches!(self.kind(), Kind::List) { self.item_mut().innermost_item() } else { self }
    }

    /// Whether `data_type` is set for a record's column, or for anything within it.
    pub(crate) fn has_set(&self, column: &str, data_type: &DataType) -> bool {
        let mut is_set = false;
        if let Some(member) =
            self.members.iter().find(|member| member.name.eq_ignore_ascii_case(column))
        {
            member.shape.walk(&[], &mut |_, shape| {
                is_set |= shape.fixed.is_some() && shape.data_type() == *data_type;
            });
        }
        is_set
    }

    /// As [`fix`](Self::fix), but for lists a scalar type other than text is that of their items.
    pub(crate) fn pin(&mut self, column_type: ColumnType, origin: TypeOrigin) {
        let data_type = &column_type.data_type;
        if data_type.is_nested() || data_type.is_string() || data_type.is_null() {
            return self.fix(column_type, origin);
        }
        if self
            .fixed
            .as_ref()
            .is_some_and(|(fixed, _)| matches!(fixed.data_type, DataType::List(_)))
        {
            return self.item_mut().pin(column_type, origin);
        }
        if let Some(item) = &mut self.item {
            item.pin(column_type.clone(), origin);
        }
        self.is_for_items |= self.fixed.is_none();
        self.fix(column_type, origin);
    }

    /// Overrides the type, unless something of higher rank has.
    pub(crate) fn fix(&mut self, column_type: ColumnType, origin: TypeOrigin) {
        match &column_type.data_type {
            DataType::Null => return,
            DataType::Struct(fields) => self.fix_members(fields, origin),
            DataType::List(item) => {
                self.item_mut().fix(item.data_type().clone().into(), origin);
                if std::mem::take(&mut self.is_for_items) {
                    self.fixed = None;
                }
            }
            DataType::Utf8 if origin >= self.origin() => self.is_for_items = false,
            _ => {}
        }
        match &mut self.fixed {
            // A date format leaves the unit of its times open.
            Some((formatted, _))
                if !formatted.is_named
                    && storable(&column_type.data_type) == formatted.data_type
                    && origin < TypeOrigin::User =>
            {
                (formatted.data_type, formatted.has_open_unit) = (column_type.data_type, false);
            }
            Some((_, higher)) if *higher > origin => {}
            Some((earlier, same)) if *same == origin => {
                self.fixed = Some((column_type.over(earlier), origin));
            }
            _ => self.fixed = Some((column_type, origin)),
        }
    }

    pub(crate) fn fix_members(&mut self, fields: &Fields, origin: TypeOrigin) {
        let places = self.places(fields.iter().map(|field| field.name().as_str()), 0);
        for (field, place) in fields.iter().zip(places) {
            self.members[place].shape.fix(field.data_type().clone().into(), origin);
        }
    }
}
