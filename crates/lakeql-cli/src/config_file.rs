//! `--config FILE`. Most keys are flags in camelCase, and are parsed as those flags.

use std::ffi::OsString;
use std::path::Path;

use clap::parser::ValueSource;
use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser};
use lakeql_pipeline::partition::SchemeOptions;
use lakeql_pipeline::storage::StorageConfig;
use lakeql_pipeline::{DerivedColumn, PartitionColumn};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::args::Cli;
use crate::failure::Failure;
use crate::values::Parsed;

/// What a command other than `write` takes from the file.
const SHARED_FLAGS: [&str; 5] = ["source", "endpoint", "region", "trino", "table"];
/// A flag for one kind of partitioning sets aside the file's keys for the other kinds.
const PARTITIONINGS: [&[&str]; 3] = [
    &["partitioning", "partitioning-format"],
    &["scheme", "options", "dtg-attribute", "geom-attribute", "bucket-storage"],
    &["partition-column", "partition-columns"],
];

/// The settings that have no flag, or no form as one.
#[derive(Default)]
pub(crate) struct ConfigFile {
    pub(crate) storage: StorageConfig,
    pub(crate) scheme_options: Option<SchemeOptions>,
    pub(crate) partition_columns: Vec<PartitionColumn>,
    pub(crate) added_columns: Vec<DerivedColumn>,
    pub(crate) json_schema: Option<Value>,
    /// Whether `--table` comes from the file, where it may stand ready for loads with `--trino`.
    pub(crate) has_table: bool,
    flags: Vec<OsString>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ColumnEntry {
    column: String,
    expression: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct TableEntry {
    catalog: String,
    schema: String,
    table_name: String,
}

pub(crate) fn parse(mut arguments: Vec<OsString>) -> Result<(Cli, ConfigFile), Failure> {
    let matches = Cli::command().try_get_matches_from(&arguments)?;
    let path = matches
        .subcommand()
        .and_then(|(_, given)| given.try_get_one::<std::path::PathBuf>("config").ok()?);
    let (Some((name, given)), Some(path)) = (matches.subcommand(), path) else {
        return Ok((Cli::from_arg_matches(&matches)?, ConfigFile::default()));
    };
    let in_file =
        |error: &dyn std::fmt::Display| Failure::Usage(format!("{}: {error}", path.display()));
    let mut file = read(path)
        .and_then(|keys| ConfigFile::from_keys(keys, name, given))
        .map_err(|error| in_file(&error))?;
    arguments.splice(2..2, file.flags.drain(..));
    let cli = Cli::try_parse_from(arguments)
        .map_err(|error| in_file(&crate::failure::first_paragraph(&error)))?;
    Ok((cli, file))
}

pub(crate) fn read_text(path: &Path) -> std::io::Result<String> {
    Ok(std::fs::read_to_string(path)?.trim_start_matches('\u{feff}').to_owned())
}

fn read(path: &Path) -> Parsed<Map<String, Value>> {
    let text = read_text(path)?;
    match path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
        true => Ok(serde_json::from_str(&text)?),
        false => Ok(hocon_rs::Config::parse_str(&text, None)?),
    }
}

/// `skipRows`, `skip_rows` and `skip-rows` are one key.
fn kebab_case(key: &str) -> String {
    let spell = |character: char| match character {
        '_' => "-".to_owned(),
        'A'..='Z' => format!("-{}", character.to_ascii_lowercase()),
        _ => character.to_string(),
    };
    match key.chars().map(spell).collect::<String>().as_str() {
        "load-strategy" => "strategy".into(),
        "column-name-mode" => "column-names".into(),
        other => other.into(),
    }
}

impl ConfigFile {
    fn from_keys(mut keys: Map<String, Value>, command: &str, given: &ArgMatches) -> Parsed<Self> {
        if let Some(destination) = keys.remove("destination") {
            for (key, value) in serde_json::from_value::<Map<String, Value>>(destination)? {
                if keys.insert(key.clone(), value).is_some() {
                    return Err(format!(
                        "{key:?} stands both at the top and inside \"destination\""
                    )
                    .into());
                }
            }
        }
        let cli = Cli::command();
        let flag = |command: &str, long: &str| {
            cli.find_subcommand(command)?.get_arguments().find(|flag| flag.get_long() == Some(long))
        };
        let is_given = |long: &str| {
            flag(command, long).is_some_and(|flag| {
                given.value_source(flag.get_id().as_str()) == Some(ValueSource::CommandLine)
            })
        };
        let is_set_aside = |long: &str| {
            PARTITIONINGS.concat().contains(&long)
                && PARTITIONINGS.iter().any(|kind| is_given(kind[0]) && !kind.contains(&long))
        };

        let mut file = Self::default();
        for (key, value) in keys.into_iter().filter(|(_, value)| !value.is_null()) {
            let long = kebab_case(&key);
            let in_key = |error| format!("{key}: {error}");
            if is_set_aside(&long) {
                continue;
            }
            let Some(value) = file.take_own(&long, value).map_err(in_key)? else { continue };
            let Some(known) = flag("write", &long).filter(|_| long != "config") else {
                return Err(format!("unknown key {key:?}; the keys are the flags of `lakeql write --help`, in camelCase").into());
            };
            let applies = command == "write"
                || (SHARED_FLAGS.contains(&long.as_str()) && flag(command, &long).is_some());
            if applies && !is_given(&long) {
                file.has_table |= long == "table";
                file.add_flag(&long, known.get_action().takes_values(), value).map_err(in_key)?;
            }
        }
        Ok(file)
    }

    /// Takes a key that is no flag. Otherwise returns the value for the flag.
    fn take_own(&mut self, key: &str, value: Value) -> Parsed<Option<Value>> {
        let columns = |value| -> Parsed<Vec<PartitionColumn>> {
            let parse = |ColumnEntry { column, expression }| {
                Ok(PartitionColumn {
                    name: column,
                    expression: expression.map(|text| text.parse()).transpose()?,
                })
            };
            serde_json::from_value::<Vec<ColumnEntry>>(value)?.into_iter().map(parse).collect()
        };
        match key {
            "type" if value.as_str().is_some_and(|kind| !kind.contains('=')) => {
                self.storage.kind = serde_json::from_value(value)?
            }
            "bucket" => self.storage.bucket = serde_json::from_value(value)?,
            "base-path" => self.storage.base_path = serde_json::from_value(value)?,
            "options" => self.scheme_options = serde_json::from_value(value)?,
            "schema" if value.is_object() => self.json_schema = Some(value),
            "partition-columns" => self.partition_columns = columns(value)?,
            "additional-columns" => {
                for PartitionColumn { name, expression } in columns(value)? {
                    let expression = expression
                        .ok_or_else(|| format!("column {name:?} needs an \"expression\""))?;
                    self.added_columns.push(DerivedColumn { name, expression });
                }
            }
            "table" if value.is_object() => {
                let TableEntry { catalog, schema, table_name } = serde_json::from_value(value)?;
                return Ok(Some(format!("{catalog}.{schema}.{table_name}").into()));
            }
            _ => return Ok(Some(value)),
        }
        Ok(None)
    }

    /// A list repeats the flag, and an object gives it `KEY=VALUE` pairs.
    fn add_flag(&mut self, long: &str, takes_value: bool, value: Value) -> Parsed<()> {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let values: Vec<String> = match value {
            Value::Bool(is_set) if !takes_value => {
                self.flags.extend(is_set.then(|| format!("--{long}").into()));
                return Ok(());
            }
            _ if !takes_value => return Err("expected true or false".into()),
            Value::Array(items) => items.iter().map(text).collect(),
            Value::Object(pairs) => {
                pairs.iter().map(|(name, value)| format!("{name}={}", text(value))).collect()
            }
            scalar => vec![text(&scalar)],
        };
        self.flags.extend(values.iter().map(|value| format!("--{long}={value}").into()));
        Ok(())
    }
}
