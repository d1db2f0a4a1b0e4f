//! `--config FILE`. Most keys are flags in camelCase, and are parsed as those flags.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use clap::parser::ValueSource;
use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser};
use lakeql_pipeline::partition::SchemeOptions;
use lakeql_pipeline::storage::StorageConfig;
use lakeql_pipeline::{DerivedColumn, PartitionColumn};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::args::Cli;
use crate::failure::{Failure, first_paragraph};
use crate::values::Parsed;

/// What a command other than `write` takes from the file.
const SHARED_FLAGS: [&str; 7] =
    ["source", "endpoint", "region", "trino", "glue", "table", "dry-run"];
/// The options of a scheme that have no flag. They may also stand outside `options`.
const SCHEME_OPTIONS: [&str; 6] =
    ["datetime-format", "step-unit", "step", "z2-resolution", "xz2-resolution", "leaf-storage"];
/// The keys that are no flag of `write`, as the sources of their names spell them.
const OWN_KEYS: [&str; 8] = [
    "loadStrategy",
    "bucket",
    "basePath",
    "options",
    "destination",
    "partition_columns",
    "additional_columns",
    "column_name_mode",
];
/// The flags that also have a key of another shape.
const TWO_FORMS: [(&str, &str); 2] =
    [("add-column", "additional-columns"), ("partition-column", "partition-columns")];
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
    /// The key `to`, which also serves the commands that take a TABLE.
    pub(crate) location: Option<String>,
    pub(crate) scheme_options: Option<SchemeOptions>,
    pub(crate) partition_columns: Vec<PartitionColumn>,
    pub(crate) added_columns: Vec<DerivedColumn>,
    pub(crate) json_schema: Option<Value>,
    /// Whether `--table` comes from the file, where it may stand ready for loads with a catalog.
    pub(crate) has_table: bool,
    flags: Vec<OsString>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = r#"an object such as {"column": "x"}"#)]
struct ColumnEntry {
    column: String,
    expression: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct TableEntry {
    catalog: Option<String>,
    #[serde(alias = "database")]
    schema: String,
    table_name: String,
}

/// The flags that the file gives join `arguments`.
pub(crate) fn parse(arguments: &mut Vec<OsString>) -> Result<(Cli, ConfigFile), Failure> {
    let matches = Cli::command().try_get_matches_from(&*arguments)?;
    let path =
        matches.subcommand().and_then(|(_, given)| given.try_get_one::<PathBuf>("config").ok()?);
    let (Some((name, given)), Some(path)) = (matches.subcommand(), path) else {
        return Ok((Cli::from_arg_matches(&matches)?, ConfigFile::default()));
    };
    let mut file = read(path)
        .and_then(|keys| ConfigFile::from_keys(keys, name, given))
        .map_err(|error| Failure::unusable(path.display(), error))?;
    // After the program and the command.
    arguments.splice(2..2, file.flags.drain(..));
    let cli = Cli::try_parse_from(&*arguments)
        .map_err(|error| Failure::unusable(path.display(), first_paragraph(&error)))?;
    Ok((cli, file))
}

pub(crate) fn read_text(path: &Path) -> io::Result<String> {
    Ok(fs::read_to_string(path)?.trim_start_matches('\u{feff}').to_owned())
}

pub(crate) fn read_json(path: &Path) -> Parsed<Value> {
    Ok(serde_json::from_str(&read_text(path)?)?)
}

fn read(path: &Path) -> Parsed<Map<String, Value>> {
    let text = read_text(path)?;
    let is_json = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
    // JSON's errors are the clearer ones, but only HOCON may leave out the outer braces.
    match is_json && text.trim_start().starts_with(['{', '[']) {
        true => regroup(serde_json::from_str(&text)?),
        false => read_hocon(&text, path),
    }
}

fn read_hocon(text: &str, path: &Path) -> Parsed<Map<String, Value>> {
    let includes_from = path.parent().map(|directory| directory.display().to_string());
    let options = hocon_rs::ConfigOptions::new(false, Vec::from_iter(includes_from));
    let keys = hocon_rs::Config::parse_str(text, Some(options)).map_err(|error| {
        format!("it is not valid HOCON ({error}); a value with : or brackets in it needs quotes")
    })?;
    let keys = regroup(keys)?;
    let needs_order = |(key, value): &(&String, &Value)| {
        TWO_FORMS.iter().any(|(flag, _)| *flag == kebab_case(key))
            && value.as_object().is_some_and(|pairs| pairs.len() > 1)
    };
    match keys.iter().find(needs_order) {
        Some((key, _)) => Err(format!(
            r#"{key}: a HOCON object has no order; give a list such as ["a=x+1", "b=a*2"]"#
        )
        .into()),
        None => Ok(keys),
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
        "name" => "scheme".into(),
        other => other.into(),
    }
}

/// Lifts the keys of `destination` to the top, and gathers a scheme's in `options`.
fn regroup(mut keys: Map<String, Value>) -> Parsed<Map<String, Value>> {
    let object = |value: Option<Value>| -> Parsed<Map<String, Value>> {
        Ok(serde_json::from_value::<Option<_>>(value.unwrap_or_default())?.unwrap_or_default())
    };
    let insert = |keys: &mut Map<String, Value>, key: String, value, group: &str| {
        let twice = format!("{key:?} stands both at the top and inside {group:?}");
        keys.insert(key, value).map_or(Ok(()), |_| Err(twice))
    };
    for (key, value) in object(keys.remove("destination"))? {
        insert(&mut keys, key, value, "destination")?;
    }
    let mut options = object(keys.remove("options"))?;
    let (loose, mut keys): (Map<_, _>, Map<_, _>) =
        keys.into_iter().partition(|(key, _)| SCHEME_OPTIONS.contains(&kebab_case(key).as_str()));
    for (key, value) in loose {
        insert(&mut options, kebab_case(&key), value, "options")?;
    }
    if !options.is_empty() {
        keys.insert("options".into(), options.into());
    }
    Ok(keys)
}

fn unknown_key(key: &str, write: Option<&clap::Command>) -> String {
    let flags = write.into_iter().flat_map(|write| write.get_arguments());
    let known = flags.filter_map(|flag| flag.get_long()).chain(OWN_KEYS).chain(SCHEME_OPTIONS);
    let plain = |name: &str| name.to_lowercase().replace(['-', '_'], "");
    let distances = known.map(|known| (strsim::osa_distance(&plain(key), &plain(known)), known));
    match distances.min().filter(|(distance, _)| (1..=key.len() / 4).contains(distance)) {
        Some((_, nearest)) => format!("unknown key {key:?}; did you mean {nearest:?}?"),
        None => format!(
            "unknown key {key:?}; the keys are the flags of `lakeql write --help`, in camelCase"
        ),
    }
}

impl ConfigFile {
    fn from_keys(keys: Map<String, Value>, command: &str, given: &ArgMatches) -> Parsed<Self> {
        let key_for = |long: &str| keys.keys().find(|key| kebab_case(key) == long);
        for (flag, list) in TWO_FORMS {
            if let Some((flag, list)) = key_for(flag).zip(key_for(list)) {
                return Err(format!("{flag:?} and {list:?} are one setting; keep one").into());
            }
        }
        let has_scheme = key_for("scheme").is_some();
        let mut cli = Cli::command();
        cli.build();
        let flag = |command: &str, long: &str| {
            cli.find_subcommand(command)?.get_arguments().find(|flag| flag.get_long() == Some(long))
        };
        let is_given = |long: &str| {
            flag(command, long).is_some_and(|flag| {
                given.value_source(flag.get_id().as_str()) == Some(ValueSource::CommandLine)
            })
        };
        let is_set_aside = |long: &str| {
            matches!(long, "trino" | "glue") && (is_given("trino") || is_given("glue"))
                || PARTITIONINGS.concat().contains(&long)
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
                return Err(unknown_key(&key, cli.find_subcommand("write")).into());
            };
            if long == "dry-run" && value == true && ["commit", "recover"].contains(&command) {
                return Err(format!("{key}: `{command}` has no dry run").into());
            }
            let applies = command == "write"
                || (SHARED_FLAGS.contains(&long.as_str()) && flag(command, &long).is_some());
            if applies && !is_given(&long) {
                file.has_table |= long == "table";
                file.add_flag(&long, known.get_action().takes_values(), value).map_err(in_key)?;
            }
        }
        if has_scheme && let Ok(Some(scheme)) = given.try_get_one::<String>("scheme") {
            file.keep_options_for(scheme);
        }
        Ok(file)
    }

    /// A `--scheme` that replaces the file's also sets aside the options that spelled that one out.
    fn keep_options_for(&mut self, scheme: &str) {
        let Some(options) = &mut self.scheme_options else { return };
        let has = |name: &str| scheme.split(',').any(|own| own.trim().eq_ignore_ascii_case(name));
        if !has("datetime") {
            (options.datetime_format, options.step, options.step_unit) = (None, None, None);
        }
        if !has("z2") {
            options.z2_resolution = None;
        }
        if !has("xz2") {
            options.xz2_resolution = None;
        }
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
                self.storage.kind = serde_json::from_value(value)?;
            }
            "to" => self.location = serde_json::from_value(value)?,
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
                let parts = Vec::from_iter(catalog.into_iter().chain([schema, table_name]));
                return Ok(Some(parts.join(".").into()));
            }
            _ => return Ok(Some(value)),
        }
        Ok(None)
    }

    /// A list repeats the flag, and an object gives it `KEY=VALUE` pairs.
    fn add_flag(&mut self, long: &str, takes_value: bool, value: Value) -> Parsed<()> {
        let text = |value: &Value| match value {
            Value::String(text) => Ok(text.clone()),
            // As a number, the id 2025.10 would be 2025.1.
            _ if value.is_f64() => Err("put the number in quotes, so that it keeps its digits"),
            _ => Ok(value.to_string()),
        };
        let values: Result<Vec<String>, &str> = match value {
            Value::Bool(is_set) if !takes_value => {
                self.flags.extend(is_set.then(|| format!("--{long}").into()));
                return Ok(());
            }
            _ if !takes_value => return Err("expected true or false".into()),
            Value::Array(items) => items.iter().map(text).collect(),
            Value::Object(pairs) => {
                pairs.iter().map(|(name, value)| Ok(format!("{name}={}", text(value)?))).collect()
            }
            scalar => text(&scalar).map(|text| vec![text]),
        };
        self.flags.extend(values?.iter().map(|value| format!("--{long}={value}").into()));
        Ok(())
    }
}
