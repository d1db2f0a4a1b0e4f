//! Decides whose type a column takes: the table's or the input's.

use arrow_schema::{DataType, Field, Fields};
use lakeql_expr::Expression;
use lakeql_read::{Typing, common_type, list_of, widened_type};
use lakeql_table::schema::{TypeChange, by_name, with_first_types};
use lakeql_table::{Column, Dataset, Kind, SchemaChange, key_column};

use super::layout::geometry_field;
use crate::error::InvalidSetting;

/// The rule of one dataset, and what the load has shown. Paths are of the table's names.
pub(super) struct TypeRule {
    pub(super) schema_change: SchemaChange,
    pub(super) may_widen: bool,
    pub(super) typing: Typing,
    /// Whether a column that the input lacks is gone, and not just absent from these records.
    pub(super) is_listed: bool,
    /// Where a value has failed to fit the table's type.
    pub(super) drifted: Vec<Vec<String>>,
    /// Where the user has named a type.
    pub(super) named: Vec<Vec<String>>,
}

impl TypeRule {
    /// The table's types for those of the input's columns that are to be read in them, under the
    /// input's names. The columns at the `exempt` paths keep their own.
    pub(super) fn to_impose(
        &self,
        input: &[Column],
        known: &[Column],
        exempt: &[Vec<String>],
    ) -> Fields {
        match self.schema_change {
            SchemaChange::Replace => Fields::empty(),
            _ => self.imposed_fields(input, known, &[], exempt),
        }
    }

    fn imposed_fields(
        &self,
        input: &[Column],
        known: &[Column],
        parent: &[String],
        exempt: &[Vec<String>],
    ) -> Fields {
        let known = by_name(known);
        let typed = |column: &Column| {
            let (known, path) = (known.get(column.name.as_str())?, child(parent, &column.name));
            let imposed = self.imposed(&column.kind, &known.kind, &path, exempt);
            Some(Field::new(&column.source, imposed.filter(|_| !exempt.contains(&path))?, true))
        };
        input.iter().filter_map(typed).collect()
    }

    fn imposed(
        &self,
        input: &Kind,
        known: &Kind,
        path: &[String],
        exempt: &[Vec<String>],
    ) -> Option<DataType> {
        Some(match (input, known) {
            (Kind::Struct(own), Kind::Struct(known)) => {
                DataType::Struct(self.imposed_fields(own, known, path, exempt))
            }
            (Kind::List(own), Kind::List(known)) => {
                list_of(self.imposed(own, known, path, exempt)?)
            }
            // A map's values may bring new fields, so it is converted after they have joined.
            (Kind::Map(..), Kind::Map(..)) => return None,
            _ if *known == Kind::UNTYPED || !self.expects_fit(input, known, path) => return None,
            (_, Kind::Struct(_)) => DataType::Struct(Fields::empty()),
            (_, Kind::List(item)) => {
                list_of(self.imposed(&Kind::UNTYPED, item, path, exempt).unwrap_or(DataType::Null))
            }
            _ => known.data_type(),
        })
    }

    /// Whether to try the input's values in the table's type.
    fn expects_fit(&self, input: &Kind, known: &Kind, path: &[String]) -> bool {
        let (has_drifted, input, known) =
            (self.has_drifted(path), input.data_type(), known.data_type());
        if self.schema_change == SchemaChange::Extend {
            return !has_drifted || widened_type(&known, &input).is_none();
        }
        // Text has no types of its own, so there only a value that does not fit proves a change.
        let may_fit = match self.typing {
            Typing::Declared => false,
            Typing::Json => input.is_temporal() || known != DataType::Utf8,
            Typing::Csv => true,
        };
        !has_drifted && (may_fit || input.is_null() || is_plainly_same(&input, &known))
    }

    fn has_drifted(&self, path: &[String]) -> bool {
        self.drifted.iter().any(|own| own == path)
    }

    /// The dataset's columns after a load that brings `input`.
    pub(super) fn columns(&self, known: &[Column], input: &[Column]) -> Vec<Column> {
        match self.schema_change {
            SchemaChange::Replace => with_first_types(input, known),
            _ => self.members(known, input, &[]),
        }
    }

    fn members(&self, known: &[Column], input: &[Column], parent: &[String]) -> Vec<Column> {
        let (known_names, input_names) = (by_name(known), by_name(input));
        let keeps_absent = self.schema_change == SchemaChange::Extend || !self.is_listed;
        let carried =
            known.iter().filter_map(|column| match input_names.get(column.name.as_str()) {
                Some(own) => Some(Column {
                    reading: own.reading.clone().or_else(|| column.reading.clone()),
                    geometry: column.geometry.clone().or_else(|| own.geometry.clone()),
                    metadata: column.metadata_with(own),
                    ..column.with_kind(self.kind(
                        &column.kind,
                        &own.kind,
                        &child(parent, &column.name),
                    ))
                }),
                None => keeps_absent.then(|| column.clone()),
            });
        let new = input.iter().filter(|column| !known_names.contains_key(column.name.as_str()));
        carried.chain(new.cloned()).collect()
    }

    fn kind(&self, known: &Kind, input: &Kind, path: &[String]) -> Kind {
        let within = |known, input| Box::new(self.kind(known, input, path));
        let (old, new) = match (known, input) {
            _ if *known == Kind::UNTYPED => return input.clone(),
            _ if *input == Kind::UNTYPED => return known.clone(),
            (Kind::Struct(known), Kind::Struct(own)) => {
                return Kind::Struct(self.members(known, own, path));
            }
            (Kind::List(known), Kind::List(own)) => return Kind::List(within(known, own)),
            (Kind::Map(key, known), Kind::Map(_, own)) => {
                return Kind::Map(key.clone(), within(known, own));
            }
            _ => (known.data_type(), input.data_type()),
        };
        let is_named = self.named.iter().any(|own| own == path);
        let wider = match self.schema_change {
            SchemaChange::Extend if !self.may_widen || old.is_nested() || new.is_nested() => None,
            SchemaChange::Extend if is_named => {
                Some(common_type(&old, &new)).filter(|common| *common == new)
            }
            SchemaChange::Extend => widened_type(&old, &new).filter(|_| self.has_drifted(path)),
            _ if is_plainly_same(&new, &old) && !self.has_drifted(path) => None,
            _ => return input.clone(),
        };
        wider.map_or(known.clone(), Kind::Scalar)
    }
}

fn child(parent: &[String], name: &str) -> Vec<String> {
    parent.iter().cloned().chain([name.to_owned()]).collect()
}

fn is_plainly_same(input: &DataType, known: &DataType) -> bool {
    match (input, known) {
        (DataType::Timestamp(_, a), DataType::Timestamp(_, b)) => a == b,
        _ => input == known || (input.is_integer() && known.is_floating()),
    }
}

/// Refuses a new type that would spell a value's directory in another way. A later replacement
/// would miss the old directory, and double its rows.
pub(crate) fn check_directories_stay(
    dataset: &Dataset,
    change: &TypeChange,
) -> Result<(), InvalidSetting> {
    let column = change.path.join(".");
    let is_within = |field: &str| {
        let places = dataset.column_names.resolve(&dataset.columns, field).unwrap_or_default();
        let read = lakeql_table::columns_along(&dataset.columns, &places).into_iter();
        !places.is_empty()
            && change.path.starts_with(&Vec::from_iter(read.map(|own| own.name.clone())))
    };
    let expressions =
        dataset.partitioning.derived.iter().flat_map(|saved| Expression::parse(&saved.expression));
    let mut expression_inputs = expressions.flat_map(|expression| expression.columns());
    let (old, new, layout) = (change.from.data_type(), change.to.data_type(), dataset.layout());
    let prints_alike = match new {
        DataType::Utf8 => old.is_integer() || matches!(old, DataType::Date32 | DataType::Boolean),
        _ => old.is_integer() && new.is_integer() && new.primitive_width() > old.primitive_width(),
    };

    let reason = if change.from == Kind::UNTYPED {
        return Ok(());
    } else if geometry_field(layout).is_some_and(is_within) {
        "holds the geometries of the scheme"
    } else if expression_inputs.any(|input| is_within(&input.join("."))) {
        "is read by the expression of a directory key"
    } else if !prints_alike && layout.segments().iter().filter_map(key_column).any(is_within) {
        "names the directories, which that type may not hold or spell alike"
    } else {
        return Ok(());
    };
    Err(InvalidSetting::FixedType { column, reason })
}
