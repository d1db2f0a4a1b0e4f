//! What a catalog holds under a name. `SHOW CREATE TABLE` is the one statement that reveals a
//! table's location, so its answer is parsed for everything.

mod tokens;

use self::tokens::Token::{self, Group, Text, Word};
use crate::{Column, HiveType, TableDefinition, location};

/// A table or view that exists in the catalog.
#[derive(Debug, Clone, Default)]
pub struct LiveTable {
    pub(crate) create_statement: String,
    location: Option<String>,
    is_parquet: bool,
    columns: Vec<LiveColumn>,
    partitioned_by: Vec<String>,
}

#[derive(Debug, Clone)]
struct LiveColumn {
    name: String,
    /// `None` for a type that no definition can ask for, such as `char(3)`.
    data_type: Option<HiveType>,
}

impl LiveTable {
    /// Where an external table points. A managed table or a view has no such location.
    pub fn location(&self) -> Option<&str> {
        self.location.as_deref()
    }

    /// Whether this is an external table over `location`, however either is spelled.
    pub fn points_at(&self, location: &str) -> bool {
        self.location().is_some_and(|own| location::is_same(own, location))
    }

    /// The names of the partition columns.
    pub fn partitioned_by(&self) -> &[String] {
        &self.partitioned_by
    }

    pub(crate) fn parse(create_statement: &str) -> Option<Self> {
        let tokens = tokens::tokenize(create_statement)?;
        let mut groups = tokens.iter().filter_map(|token| match token {
            Group(items) => Some(items),
            _ => None,
        });
        let columns =
            groups.next()?.iter().map(|item| parse_column(item)).collect::<Option<_>>()?;
        let mut table =
            Self { create_statement: create_statement.into(), columns, ..Self::default() };
        for property in groups.flatten() {
            match property.as_slice() {
                [Word(key), Text(value)] if key == "external_location" => {
                    table.location = Some(value.clone());
                }
                [Word(key), Text(value)] if key == "format" => {
                    table.is_parquet = value == "PARQUET";
                }
                [Word(key), _array, Group(items)] if key == "partitioned_by" => {
                    table.partitioned_by = items.iter().filter_map(|item| text(item)).collect();
                }
                _ => {}
            }
        }
        Some(table)
    }

    /// The columns to add so that this table reads all of `wanted`, or `None` if that is not enough.
    pub(crate) fn missing_columns<'a>(
        &self,
        wanted: &'a TableDefinition,
    ) -> Option<Vec<&'a Column>> {
        let keys = wanted.partition_columns().iter().map(|key| key.name.to_lowercase());
        if !self.is_parquet || !keys.eq(self.partitioned_by.iter().cloned()) {
            return None;
        }
        let mut missing = Vec::new();
        for column in wanted.all_columns() {
            let name = column.name.to_lowercase();
            match self.columns.iter().find(|live| live.name == name) {
                None => missing.push(column),
                Some(live) if live.data_type.as_ref()?.reads(&column.data_type) => {}
                Some(_) => return None,
            }
        }
        Some(missing)
    }

    pub(crate) fn extra_columns(&self, wanted: &TableDefinition) -> impl Iterator<Item = &str> {
        let names = self.columns.iter().map(|live| live.name.as_str());
        names.filter(move |name| !wanted.all_columns().any(|column| column.is_named(name)))
    }
}

fn text(tokens: &[Token]) -> Option<String> {
    match tokens {
        [Text(text)] => Some(text.clone()),
        _ => None,
    }
}

fn parse_column(tokens: &[Token]) -> Option<LiveColumn> {
    let [Word(name), rest @ ..] = tokens else { return None };
    Some(LiveColumn { name: name.clone(), data_type: parse_type(rest) })
}

/// Parses the type that `tokens` start with. A comment or column properties may follow it.
fn parse_type(tokens: &[Token]) -> Option<HiveType> {
    let (name, arguments) = match tokens {
        [Word(name), Group(arguments), ..] => (name, arguments.as_slice()),
        [Word(name), ..] => (name, &[][..]),
        _ => return None,
    };
    let inner = |tokens: &[Token]| parse_type(tokens).map(Box::new);
    let number = |tokens: &[Token]| match tokens {
        [Word(digits)] => digits.parse().ok(),
        _ => None,
    };
    Some(match (name.as_str(), arguments) {
        ("boolean", []) => HiveType::Boolean,
        ("tinyint", []) => HiveType::TinyInt,
        ("smallint", []) => HiveType::SmallInt,
        ("integer", []) => HiveType::Integer,
        ("bigint", []) => HiveType::BigInt,
        ("real", []) => HiveType::Real,
        ("double", []) => HiveType::Double,
        ("decimal", [precision, scale]) => {
            HiveType::Decimal { precision: number(precision)?, scale: number(scale)? }
        }
        ("varchar", []) => HiveType::Varchar,
        ("varbinary", []) => HiveType::Varbinary,
        ("date", []) => HiveType::Date,
        // The precision shown is the session's: a metastore keeps none.
        ("timestamp", _) => HiveType::Timestamp,
        ("array", [item]) => HiveType::Array(inner(item)?),
        ("map", [key, value]) => HiveType::Map(inner(key)?, inner(value)?),
        ("row", fields) => {
            let fields = fields.iter().map(|tokens| {
                let field = parse_column(tokens)?;
                Some(Column::new(field.name, field.data_type?))
            });
            HiveType::Struct(fields.collect::<Option<_>>()?)
        }
        _ => return None,
    })
}
