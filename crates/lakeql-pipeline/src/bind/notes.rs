//! What a load's report says about its columns.

use arrow_schema::{DataType, TimeUnit};
use lakeql_read::type_name;
use lakeql_table::{Column, Kind};

use crate::remedy::{Note, Remedy};

pub(super) fn on_nanoseconds(columns: &[Column]) -> impl Iterator<Item = Note> {
    columns.iter().filter_map(|Column { name, kind, .. }| {
        let text = format!("column {name:?} keeps its nanoseconds, which Spark cannot read");
        Some(Note::with(text, Remedy::Read(in_microseconds(name, kind)?)))
    })
}

/// The type that cuts the first nanoseconds within `kind`, and changes nothing else.
fn in_microseconds(path: &str, kind: &Kind) -> Option<lakeql_read::Remedy> {
    match kind {
        Kind::Scalar(DataType::Timestamp(TimeUnit::Nanosecond, zone)) => {
            let type_name = type_name(&DataType::Timestamp(TimeUnit::Microsecond, zone.clone()));
            Some(lakeql_read::Remedy::Type { column: path.to_owned(), type_name })
        }
        Kind::Scalar(_) => None,
        Kind::List(inner) | Kind::Map(_, inner) => in_microseconds(path, inner),
        Kind::Struct(members) => members
            .iter()
            .find_map(|member| in_microseconds(&format!("{path}.{}", member.name), &member.kind)),
    }
}
