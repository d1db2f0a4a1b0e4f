//! Reads the answer to `SHOW CREATE TABLE`, the one statement that reveals a table's location.

use super::tokens::Token::{self, Group, Text, Word};
use super::tokens::tokenize;
use crate::live::{LiveColumn, LiveFormat, LiveTable};
use crate::types::{Column, HiveType};

pub(super) fn parse(statement: &str) -> Option<LiveTable> {
    let tokens = tokenize(statement)?;
    let mut groups = tokens.iter().filter_map(|token| match token {
        Group(items) => Some(items),
        _ => None,
    });
    let columns = groups.next()?.iter().map(|item| parse_column(item)).collect::<Option<_>>()?;
    let properties: Vec<_> = groups.flatten().collect();
    let property = |name: &str| {
        properties.iter().find_map(|property| match property.as_slice() {
            [Word(key), value @ ..] if key == name => Some(value),
            _ => None,
        })
    };
    let text_of = |name| property(name).and_then(text);
    // Iceberg's tables have a `location` too, but also a `format`.
    let (format, location) = match (text_of("format").as_deref(), text_of("location")) {
        (None, location @ Some(_)) => (LiveFormat::Delta, location),
        (Some("PARQUET"), _) => (LiveFormat::Parquet, text_of("external_location")),
        _ => (LiveFormat::Other, text_of("external_location")),
    };
    let partitioned_by = match property("partitioned_by") {
        Some([_array, Group(items)]) => items.iter().filter_map(|item| text(item)).collect(),
        _ => Vec::new(),
    };
    let (comment, native) = (comment(&tokens), statement.to_owned());
    Some(LiveTable { location, format, columns, partitioned_by, comment, native })
}

fn comment(tokens: &[Token]) -> Option<String> {
    tokens.windows(2).find_map(|pair| match pair {
        [Word(word), Text(text)] if word == "comment" => Some(text.clone()),
        _ => None,
    })
}

fn text(tokens: &[Token]) -> Option<String> {
    match tokens {
        [Text(text)] => Some(text.clone()),
        _ => None,
    }
}

fn parse_column(tokens: &[Token]) -> Option<LiveColumn> {
    let [Word(name), rest @ ..] = tokens else { return None };
    Some(LiveColumn { name: name.clone(), data_type: parse_type(rest), comment: comment(rest) })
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
