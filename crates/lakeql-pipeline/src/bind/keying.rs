//! A load's key, the column that orders its records, and the condition that makes one a delete.

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_buffer::BooleanBuffer;
use lakeql_expr::{Origin, RowError};
use lakeql_table::{Column, Dataset, Kind, columns_along};

use super::arrays::nested;
use super::formula::{Formula, Gives};
use super::request::Resolved;
use super::scope::{ColumnId, Scope};
use super::shape::Stored;
use super::steps::{Shaped, StepFault, is_true};
use crate::config::LoadStrategy;
use crate::error::{InvalidSetting, PipelineError, internal};
use crate::keys::{Keys, Values};
use crate::remedy::Setting;

pub(crate) struct Keying {
    /// Each of the key's columns, with the name that the user gave.
    key: Vec<(String, KeyColumn)>,
    order: Option<KeyColumn>,
    delete_when: Option<Formula>,
}

enum KeyColumn {
    /// The places that lead to it among the columns of the first target, whose types it takes.
    Stored(Vec<usize>),
    /// It is only in the batch.
    Unstored(ColumnId),
}

/// The keys of a batch, and which of its records are deletes.
pub(crate) struct Keyed {
    pub(crate) keys: Keys,
    pub(crate) is_delete: BooleanBuffer,
}

impl Keying {
    /// `None` for a load without a key.
    pub(super) fn bind(
        resolved: &Resolved<'_>,
        scope: &Scope<'_>,
        stored: &Stored,
        dataset: &Dataset,
    ) -> Result<Option<Self>, PipelineError> {
        let (config, (key, order)) = (&resolved.request.config, resolved.key_names());
        let is_merge = config.strategy == LoadStrategy::Merge;
        if key.is_empty() && (is_merge || order.is_some()) {
            let what = if is_merge { "a merge" } else { "an order among records" };
            return Err(InvalidSetting::KeyNeeded(what).into());
        }
        if config.delete_when.is_some() && !is_merge {
            return Err(InvalidSetting::DeletesWithoutMerge.into());
        }
        if key.is_empty() || resolved.input.is_blank() {
            return Ok(None);
        }
        let column = |name: &String, setting| {
            let unsuitable =
                |problem| InvalidSetting::UnsuitableColumn { setting, name: name.clone(), problem };
            let column = KeyColumn::find(name, setting, scope, stored, dataset)?;
            let path = match &column {
                KeyColumn::Stored(places) => columns_along(&dataset.columns, places),
                KeyColumn::Unstored(_) if is_merge => {
                    return Err(unsuitable(
                        "is not stored, so a merge cannot find it in the table",
                    ));
                }
                KeyColumn::Unstored(id) => columns_along(scope.all(), &id.0),
            };
            match is_single_value(&path) {
                true => Ok(column),
                false => Err(unsuitable("holds several values: name one scalar field")),
            }
        };
        let key = key.iter().map(|name| Ok((name.clone(), column(name, Setting::Key)?)));
        let delete_when = config.delete_when.as_ref().map(|condition| {
            let subject = "the condition for deletes".into();
            let scope = with_absent_drops(scope, &resolved.rules.drop);
            Formula::bind(subject, condition, Gives::Boolean, &scope, &resolved.context)
        });
        Ok(Some(Self {
            key: key.collect::<Result<_, InvalidSetting>>()?,
            order: order.map(|name| column(name, Setting::OrderBy)).transpose()?,
            delete_when: delete_when.transpose()?,
        }))
    }

    fn columns(&self) -> impl Iterator<Item = &KeyColumn> {
        self.key.iter().map(|(_, column)| column).chain(&self.order)
    }

    /// The places of the batch's columns that it needs, besides the stored ones.
    pub(super) fn places_read(&self) -> impl Iterator<Item = usize> {
        let unstored = self.columns().filter_map(|column| match column {
            KeyColumn::Unstored(id) => Some(id),
            KeyColumn::Stored(_) => None,
        });
        let in_condition = self.delete_when.iter().flat_map(|own| &own.reads_present);
        unstored.chain(in_condition).map(ColumnId::root)
    }

    pub(crate) fn key_length(&self) -> usize {
        self.key.len()
    }

    /// Where a merge's columns are in its dataset: those of the key, and then any that orders.
    pub(crate) fn stored_places(&self) -> impl Iterator<Item = &Vec<usize>> {
        self.columns().filter_map(|column| match column {
            KeyColumn::Stored(places) => Some(places),
            KeyColumn::Unstored(_) => None,
        })
    }

    /// `conformed` is the batch in the columns of `dataset`. Faulty rows are added to `faults`.
    pub(crate) fn apply(
        &self,
        shaped: &Shaped,
        (dataset, conformed): (&Dataset, &[ArrayRef]),
        origin: &Origin<'_>,
        faults: &mut Vec<(usize, StepFault)>,
    ) -> Result<Keyed, PipelineError> {
        let values = |column: &KeyColumn| {
            let array = match column {
                KeyColumn::Stored(places) => nested(conformed, places),
                KeyColumn::Unstored(id) => nested(&shaped.columns, &id.0),
            };
            array.and_then(|array| Values::new(&array)).map_err(internal)
        };
        let mut columns = Vec::new();
        for (name, column) in &self.key {
            let mut values = values(column)?;
            // A directory's name cannot tell empty text from null.
            if matches!(column, KeyColumn::Stored(at) if dataset.is_key(&dataset.columns[at[0]])) {
                values = values.with_empty_as_null();
            }
            let is_null = |row| (row, StepFault::NullKey { column: name.clone() });
            faults.extend(values.null_rows().into_iter().map(is_null));
            columns.push(values);
        }
        let mut is_delete = BooleanBuffer::new_unset(shaped.rows);
        if let Some(formula) = &self.delete_when {
            let (truths, failures) = formula.evaluate(&shaped.columns, shaped.rows, origin)?;
            faults.extend(failures.into_iter().map(|RowError { row, message, .. }| {
                (row, StepFault::Failed { subject: formula.subject.clone(), message })
            }));
            is_delete = is_true(truths.as_boolean()).into_parts().0;
        }
        let order = self.order.as_ref().map(values).transpose()?;
        Ok(Keyed { keys: Keys::new(columns, order, shaped.rows), is_delete })
    }
}

impl KeyColumn {
    fn find(
        name: &str,
        setting: Setting,
        scope: &Scope<'_>,
        stored: &Stored,
        dataset: &Dataset,
    ) -> Result<Self, InvalidSetting> {
        let in_batch = scope.find(name).filter(|id| scope.is_present(id));
        let places = match in_batch.map(|id| (stored.along(&id), id)) {
            Some((Some(path), _)) => places_of(&dataset.columns, &path),
            Some((None, id)) => return Ok(Self::Unstored(id)),
            None => dataset.column_names.resolve(&dataset.columns, name),
        };
        places
            .map(Self::Stored)
            .ok_or_else(|| InvalidSetting::unknown_column(setting, name, scope.all()))
    }
}

/// A change feed's marker is seldom stored, and a batch without deletes may lack it. It is then null.
fn with_absent_drops<'a>(scope: &Scope<'a>, dropped: &[String]) -> Scope<'a> {
    let mut scope = scope.clone();
    for name in dropped.iter().filter(|name| !name.contains('.')) {
        if scope.find(name).is_none() {
            let column = Column::new(name, Kind::UNTYPED);
            scope.put(&ColumnId::child(None, usize::MAX), column, super::scope::Origin::Added);
        }
    }
    scope
}

/// The places among `columns` of those that have the names in `path`.
fn places_of(mut columns: &[Column], path: &[&Column]) -> Option<Vec<usize>> {
    let step = |wanted: &&Column| {
        let place = columns.iter().position(|column| column.name == wanted.name)?;
        columns = columns[place].kind.members();
        Some(place)
    };
    path.iter().map(step).collect()
}

/// Whether a path leads through structs alone to a scalar.
fn is_single_value(path: &[&Column]) -> bool {
    path.split_last().is_some_and(|(last, parents)| {
        matches!(last.kind, Kind::Scalar(_))
            && parents.iter().all(|parent| matches!(parent.kind, Kind::Struct(_)))
    })
}
