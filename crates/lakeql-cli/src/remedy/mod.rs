//! Turns the libraries' remedies into advice that names this command's flags.

mod read;

use lakeql_pipeline::read::shell_word;
use lakeql_pipeline::{Remedy, Setting};

/// `text`, and then each remedy as an alternative.
pub(crate) fn with_advice(text: &str, remedies: &[Remedy]) -> String {
    match Vec::from_iter(remedies.iter().map(advice)).join(", or ") {
        advice if advice.is_empty() => text.to_owned(),
        advice => format!("{text}; {advice}"),
    }
}

fn advice(remedy: &Remedy) -> String {
    match remedy {
        Remedy::Read(remedy) => read::advice(remedy),
        Remedy::Set { purpose, setting, value } => {
            let value = value.as_deref().map(|value| format!(" {}", shell_word(value)));
            format!("{purpose} with --{}{}", flag(*setting), value.unwrap_or_default())
        }
        Remedy::Run { purpose, operation } => format!("{purpose} with `lakeql {operation}`"),
        other => other.to_string(),
    }
}

/// Most flags are named as their settings are.
fn flag(setting: Setting) -> String {
    match setting {
        Setting::AddedColumns => "add-column".into(),
        Setting::BloomFilters => "bloom-filter".into(),
        Setting::Bookmarks => "bookmark".into(),
        Setting::Catalog => "table".into(),
        Setting::ColumnTypes => "type".into(),
        Setting::Feed => "source".into(),
        Setting::PartitionBy => "partitioning".into(),
        Setting::PartitionColumns => "partition-column".into(),
        other => other.to_string().replace('_', "-"),
    }
}
