//! Types as Hive's metastore spells them, such as `array<struct<id:bigint>>`.

use crate::types::{Column, HiveType};

/// Bounds the recursion on an answer that is not Glue's.
const MAX_DEPTH: usize = 256;

const SIMPLE: [(&str, HiveType); 13] = [
    ("boolean", HiveType::Boolean),
    ("tinyint", HiveType::TinyInt),
    ("smallint", HiveType::SmallInt),
    ("int", HiveType::Integer),
    ("integer", HiveType::Integer),
    ("bigint", HiveType::BigInt),
    ("float", HiveType::Real),
    ("double", HiveType::Double),
    ("string", HiveType::Varchar),
    ("binary", HiveType::Varbinary),
    ("date", HiveType::Date),
    ("timestamp", HiveType::Timestamp),
    ("timestamp", HiveType::LocalTimestamp),
];

pub(super) fn print(data_type: &HiveType) -> String {
    match data_type {
        HiveType::Decimal { precision, scale } => format!("decimal({precision},{scale})"),
        HiveType::Array(item) => format!("array<{}>", print(item)),
        HiveType::Map(key, value) => format!("map<{},{}>", print(key), print(value)),
        HiveType::Struct(fields) => {
            let field = |field: &Column| {
                format!("{}:{}", field.name.to_lowercase(), print(&field.data_type))
            };
            format!("struct<{}>", fields.iter().map(field).collect::<Vec<_>>().join(","))
        }
        simple => {
            let found = SIMPLE.iter().find(|(_, known)| known == simple);
            found.map_or("string", |(name, _)| name).to_owned()
        }
    }
}

/// `None` for a type that no definition can ask for, such as `char(3)`.
pub(super) fn parse(text: &str) -> Option<HiveType> {
    parse_at(&text.to_lowercase(), 0)
}

fn parse_at(text: &str, depth: usize) -> Option<HiveType> {
    let Some((name, inside)) = text.trim().split_once(['<', '(']) else {
        return SIMPLE.into_iter().find(|(name, _)| *name == text.trim()).map(|(_, found)| found);
    };
    let inner = |text| parse_at(text, depth + 1);
    let field = |text: &&str| {
        let (name, data_type) = text.split_once(':')?;
        Some(Column::new(name.trim().trim_matches('`'), parse_at(data_type, depth + 1)?))
    };
    Some(match (name.trim(), &arguments(inside.strip_suffix(['>', ')'])?)[..]) {
        _ if depth == MAX_DEPTH => return None,
        ("decimal", [precision, scale]) => HiveType::Decimal {
            precision: precision.trim().parse().ok()?,
            scale: scale.trim().parse().ok()?,
        },
        ("array", [item]) => HiveType::Array(inner(item)?.into()),
        ("map", [key, value]) => HiveType::Map(inner(key)?.into(), inner(value)?.into()),
        ("struct", fields) => HiveType::Struct(fields.iter().map(field).collect::<Option<_>>()?),
        _ => return None,
    })
}

/// Splits at the commas that are outside all brackets.
fn arguments(text: &str) -> Vec<&str> {
    let mut depth = 0_isize;
    let is_separator = |character| {
        depth += isize::from(matches!(character, '<' | '('));
        depth -= isize::from(matches!(character, '>' | ')'));
        character == ',' && depth == 0
    };
    text.split(is_separator).collect()
}
