//! Delta's schema, and how it maps to a table's columns.

use arrow_schema::DataType;
use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::column::{Column, Kind, scalar_named};
use crate::error::TableError;
use crate::schema::by_name;

pub(super) const LOCAL_TIMESTAMP: &str = "timestamp_ntz";
const PHYSICAL_NAME: &str = "delta.columnMapping.physicalName";

/// Delta's name and lakeql's for each type that both have, besides decimals.
const SCALARS: [(&str, &str); 12] = [
    ("string", "string"),
    ("long", "bigint"),
    ("integer", "int"),
    ("short", "smallint"),
    ("byte", "tinyint"),
    ("double", "double"),
    ("float", "float"),
    ("boolean", "boolean"),
    ("binary", "binary"),
    ("date", "date"),
    ("timestamp", "timestamp"),
    (LOCAL_TIMESTAMP, "timestamp_ntz"),
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Field {
    pub(super) name: String,
    #[serde(rename = "type")]
    pub(super) kind: Type,
    pub(super) nullable: bool,
    /// Comments, rules and physical names.
    #[serde(default)]
    pub(super) metadata: Map<String, Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(super) enum Type {
    Struct {
        fields: Vec<Field>,
    },
    Array {
        element_type: Box<Type>,
        contains_null: bool,
    },
    Map {
        key_type: Box<Type>,
        value_type: Box<Type>,
        value_contains_null: bool,
    },
    #[serde(untagged)]
    Scalar(String),
}

pub(super) fn parse(json: &str) -> Result<Vec<Field>, TableError> {
    match serde_json::from_str(json) {
        Ok(Type::Struct { fields }) => Ok(fields),
        Ok(_) => Err(TableError::damaged_delta("the schema", "it is not a struct")),
        Err(error) => Err(TableError::damaged_delta("the schema", error)),
    }
}

pub(super) fn to_json(fields: Vec<Field>) -> String {
    serde_json::to_string(&Type::Struct { fields }).expect("a schema's maps have text keys")
}

/// The columns that `fields` describe. The `remembered` ones add what Delta does not keep.
pub(super) fn columns_of(
    fields: &[Field],
    remembered: &[Column],
) -> Result<Vec<Column>, TableError> {
    let remembered = by_name(remembered);
    let column = |Field { name, kind, .. }: &Field| {
        let known = remembered.get(name.as_str());
        let kind = kind.to_kind(name, known.map(|known| &known.kind))?;
        Ok(match known {
            Some(known) => known.with_kind(kind),
            None => Column::new(name, kind),
        })
    };
    fields.iter().map(column).collect()
}

/// The fields for `columns`. Those that exist keep their order, their comments and their rules.
pub(super) fn fields_of(columns: &[Column], existing: &[Field]) -> Result<Vec<Field>, TableError> {
    let places: HashMap<&str, usize> =
        existing.iter().enumerate().map(|(place, field)| (&*field.name, place)).collect();
    let (mut fields, mut names) = (Vec::new(), HashSet::default());
    for Column { name, kind, .. } in columns {
        if !names.insert(name.to_lowercase()) {
            let problem = format!("two columns are named {name:?} when case is ignored");
            return Err(TableError::NotDelta(problem));
        }
        let old = places.get(name.as_str()).map(|&place| &existing[place]);
        fields.push(Field {
            name: name.clone(),
            kind: Type::of(name, kind, old.map(|old| &old.kind))?,
            nullable: old.is_none_or(|old| old.nullable),
            metadata: old.map(|old| old.metadata.clone()).unwrap_or_default(),
        });
    }
    fields.sort_by_key(|field| places.get(field.name.as_str()).copied().unwrap_or(usize::MAX));
    Ok(fields)
}

impl Field {
    pub(super) fn text(&self, key: &str) -> Option<&str> {
        self.metadata.get(key)?.as_str()
    }

    /// Its name in files, statistics and partition values, if the table maps its columns.
    pub(super) fn physical_name(&self) -> &str {
        self.text(PHYSICAL_NAME).unwrap_or(&self.name)
    }

    /// Physical names mean nothing in a table that does not map its columns.
    pub(super) fn forget_physical_names(&mut self) {
        fn within(kind: &mut Type) {
            match kind {
                Type::Struct { fields } => fields.iter_mut().for_each(Field::forget_physical_names),
                Type::Array { element_type, .. } => within(element_type),
                Type::Map { key_type, value_type, .. } => {
                    within(key_type);
                    within(value_type);
                }
                Type::Scalar(_) => {}
            }
        }
        self.metadata.remove(PHYSICAL_NAME);
        within(&mut self.kind);
    }
}

impl Type {
    fn of(column: &str, kind: &Kind, old: Option<&Self>) -> Result<Self, TableError> {
        let (old_key, old_item, has_nulls) = match old {
            Some(Self::Array { element_type, contains_null }) => {
                (None, Some(&**element_type), *contains_null)
            }
            Some(Self::Map { key_type, value_type, value_contains_null }) => {
                (Some(&**key_type), Some(&**value_type), *value_contains_null)
            }
            _ => (None, None, true),
        };
        let inner = |kind, old| Self::of(column, kind, old).map(Box::new);
        Ok(match kind {
            Kind::Struct(members) => {
                Self::Struct { fields: fields_of(members, old.map_or(&[], Self::fields))? }
            }
            Kind::List(item) => {
                Self::Array { element_type: inner(item, old_item)?, contains_null: has_nulls }
            }
            Kind::Map(key, value) => Self::Map {
                key_type: inner(key, old_key)?,
                value_type: inner(value, old_item)?,
                value_contains_null: has_nulls,
            },
            Kind::Scalar(_) => {
                let own = Kind::Scalar(kind.stored_type()).to_string();
                match SCALARS.iter().find(|(_, name)| *name == own) {
                    Some((name, _)) => Self::Scalar(name.to_string()),
                    None if is_decimal(&own) => Self::Scalar(own),
                    None => {
                        let (column, kind) = (column.to_owned(), kind.clone());
                        return Err(TableError::NotADeltaType { column, kind });
                    }
                }
            }
        })
    }

    pub(super) fn to_kind(&self, column: &str, known: Option<&Kind>) -> Result<Kind, TableError> {
        let (known_key, known_item) = match known {
            Some(Kind::List(item)) => (None, Some(&**item)),
            Some(Kind::Map(key, value)) => (Some(&**key), Some(&**value)),
            _ => (None, None),
        };
        let inner = |own: &Self, known| own.to_kind(column, known).map(Box::new);
        Ok(match self {
            Self::Struct { fields } => {
                Kind::Struct(columns_of(fields, known.map_or(&[], Kind::members))?)
            }
            Self::Array { element_type, .. } => Kind::List(inner(element_type, known_item)?),
            Self::Map { key_type, value_type, .. } => {
                Kind::Map(inner(key_type, known_key)?, inner(value_type, known_item)?)
            }
            Self::Scalar(name) => match (self.scalar(), known) {
                (Some(DataType::Utf8), Some(known)) if *known == Kind::UNTYPED => Kind::UNTYPED,
                (Some(scalar), _) => Kind::Scalar(scalar),
                (None, _) => {
                    return Err(TableError::delta_feature(format!(
                        "the type {name} (in {column})"
                    )));
                }
            },
        })
    }

    pub(super) fn scalar(&self) -> Option<DataType> {
        let Self::Scalar(name) = self else { return None };
        match SCALARS.iter().find(|(own, _)| own == name) {
            Some((_, name)) => scalar_named(name),
            None => scalar_named(name).filter(|_| is_decimal(name)),
        }
    }

    /// The fields of a struct. Other types have none.
    pub(super) fn fields(&self) -> &[Field] {
        if let Self::Struct { fields } = self { fields } else { &[] }
    }

    /// Whether this type, or any within it, passes `test`.
    pub(super) fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::Struct { fields } => fields.iter().any(|field| field.kind.any(test)),
                Self::Array { element_type, .. } => element_type.any(test),
                Self::Map { key_type, value_type, .. } => {
                    key_type.any(test) || value_type.any(test)
                }
                Self::Scalar(_) => false,
            }
    }
}

fn is_decimal(name: &str) -> bool {
    matches!(
        scalar_named(name),
        Some(DataType::Decimal64(precision, scale) | DataType::Decimal128(precision, scale))
            if (1..=38).contains(&precision) && (0..=precision as i8).contains(&scale)
    )
}
