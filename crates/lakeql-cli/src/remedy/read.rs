//! The flags that settle how an input is read.

use lakeql_pipeline::read::{Remedy, shell_word};

/// The remedy in words, with a flag that can be pasted into a shell.
pub(crate) fn advice(remedy: &Remedy) -> String {
    match setting(remedy) {
        Some(setting) => format!("{remedy} with {setting}"),
        None => remedy.to_string(),
    }
}

fn setting(remedy: &Remedy) -> Option<String> {
    let flag = |name: &str, value: &str| format!("--{name} {}", shell_word(value));
    let of_column =
        |name: &str, column: &str, value: &str| flag(name, &format!("{column}={value}"));
    Some(match remedy {
        Remedy::Type { column, type_name } => of_column("type", column, type_name),
        Remedy::ChooseType { column } => of_column("type", column, "TYPE"),
        Remedy::DateFormat { column, pattern } => {
            of_column("date-format", column, pattern.as_deref().unwrap_or("PATTERN"))
        }
        Remedy::WidenColumn { column, type_name } => {
            let wider = of_column("type", column, type_name);
            format!("--widen {wider}, or with `lakeql compact TABLE {wider}`")
        }
        Remedy::Rejects => flag("rejects", "FILE"),
        Remedy::NullWord(word) => flag("null", word),
        Remedy::NoHeader => flag("header", "false"),
        Remedy::Header => flag("header", "true"),
        Remedy::Columns => flag("columns", "A,B,..."),
        Remedy::Delimiter => flag("delimiter", "CHAR"),
        Remedy::SkipRows(lines) => flag("skip-rows", &lines.map_or("N".into(), |n| n.to_string())),
        Remedy::Quotes(quotes) => flag("quotes", &quotes.to_string()),
        Remedy::Backslashes(true) => flag("escape", "backslash"),
        Remedy::Backslashes(false) => flag("escape", "none"),
        Remedy::DecimalMark(',') => flag("decimal", "comma"),
        Remedy::DecimalMark(_) => flag("decimal", "point"),
        Remedy::Comment(start) => flag("comment", start),
        Remedy::Encoding => "--encoding, as in --encoding windows-1252".into(),
        Remedy::Format(Some(format)) => flag("format", format),
        Remedy::Format(None) => "--format csv, tsv, json, ndjson, parquet or arrow".into(),
        Remedy::Records(key) => flag("records", key),
        Remedy::WholeObjects => flag("format", "ndjson"),
        Remedy::TemporaryDirectory => "TMPDIR".into(),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_suggested_flag_can_be_pasted_into_a_shell() {
        let remedy = Remedy::Type { column: "unit price".into(), type_name: "double".into() };
        assert!(advice(&remedy).ends_with(" with --type 'unit price=double'"));
        assert!(advice(&Remedy::Records("it's".into())).ends_with(r" --records 'it'\''s'"));
    }
}
