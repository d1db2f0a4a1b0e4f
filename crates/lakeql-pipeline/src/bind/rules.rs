//! Combines a load's settings with the rules that its table remembers.

use lakeql_expr::Expression;
use lakeql_parquet::{Output, ParquetOptions};
use lakeql_table::{ColumnNames, Rules};

use super::input::InputOrigin;
use crate::config::{FileOptions, LoadStrategy, WriteConfig};
use crate::error::{PipelineError, Refusal};

/// In a selection, every column.
const EVERYTHING: &str = "*";

/// The rules that hold for this load and after it.
///
/// A selection or a set of requirements replaces the table's. Drops and renames are rules about one
/// column each, so a new one leaves the others in force.
pub(super) fn of_load(table: &Rules, config: &WriteConfig, mode: ColumnNames) -> Rules {
    let mut rules = table.clone();
    config.forget.iter().for_each(|column| forget(&mut rules, column, mode));
    let mut rules = with_file_options(&rules, &config.files);
    if !config.select.is_empty() {
        let is_everything = config.select.iter().any(|name| name == EVERYTHING);
        rules.select = if is_everything { Vec::new() } else { config.select.clone() };
    }
    if !config.require.is_empty() {
        rules.require = config.require.iter().map(ToString::to_string).collect();
    }
    if config.strategy == LoadStrategy::Merge {
        if !config.key.is_empty() {
            rules.key.clone_from(&config.key);
        }
        rules.order_by = config.order_by.clone().or(rules.order_by);
    }
    for column in &config.drop {
        if !rules.drop.contains(column) {
            rules.drop.push(column.clone());
        }
    }
    for pair @ (column, _) in &config.rename {
        match rules.rename.iter_mut().find(|(known, _)| mode.are_same(known, column)) {
            Some(known) => known.clone_from(pair),
            None => rules.rename.push(pair.clone()),
        }
    }
    rules
}

/// The columns that `rules` drop, rename or require something of, by their paths in the input.
pub(super) fn paths(rules: &Rules) -> Vec<Vec<String>> {
    let named = rules.drop.iter().chain(rules.rename.iter().map(|(old, _)| old));
    let named =
        named.flat_map(|name| [vec![name.clone()], name.split('.').map(String::from).collect()]);
    named.chain(rules.require.iter().flat_map(|condition| paths_read(condition))).collect()
}

/// The columns that a remembered condition reads.
fn paths_read(condition: &str) -> Vec<Vec<String>> {
    Expression::parse(condition).map(|own| own.columns()).unwrap_or_default()
}

/// `rules`, as they apply to an input. The table's own files have the names that its `earlier`
/// rules gave them, and have met its requirements.
pub(super) fn for_input(
    rules: &Rules,
    earlier: &Rules,
    input: &InputOrigin,
    mode: ColumnNames,
) -> Result<Rules, Refusal> {
    let mut rules = rules.clone();
    let new_name = |name: &String| {
        rules.rename.iter().find(|(old, _)| mode.are_same(old, name)).map(|(_, new)| new.clone())
    };
    // A column that comes under its new name is as selected as one that is renamed.
    let also_selected = Vec::from_iter(rules.select.iter().filter_map(new_name));
    rules.select.extend(also_selected);
    if input.is_own_table {
        let is_new_name =
            |name: &String| earlier.rename.iter().any(|(_, new)| mode.are_same(new, name));
        rules.drop.retain(|name| !(earlier.drop.contains(name) && is_new_name(name)));
        rules.rename.retain(|pair| !earlier.rename.contains(pair));
        rules.require.retain(|condition| !earlier.require.contains(condition));
    } else if input.has_own_files && !earlier.rename.is_empty() {
        return Err(Refusal::PartlyRenamedInput);
    }
    Ok(rules)
}

/// Under another way of cleaning names, a rule that keeps a column out might no longer find it.
pub(super) fn check_none_is_lost(
    table: &Rules,
    config: &WriteConfig,
    earlier: ColumnNames,
) -> Result<(), Refusal> {
    let mut left = table.clone();
    config.forget.iter().for_each(|column| forget(&mut left, column, earlier));
    match left.drop.into_iter().chain(left.masks.into_keys()).next() {
        Some(column) => Err(Refusal::RuleUnderOtherNames { column }),
        None => Ok(()),
    }
}

/// The names of `config.select` that stand for columns.
pub(super) fn selected(config: &WriteConfig) -> impl Iterator<Item = &String> {
    config.select.iter().filter(|name| *name != EVERYTHING)
}

/// `table`, with the settings that `files` states in place of its own. They must go together even if
/// no file is written now, since later loads get them.
pub(crate) fn to_remember(table: &Rules, files: &FileOptions) -> Result<Rules, PipelineError> {
    let rules = with_file_options(table, files);
    let Output { options, compression, .. } = output(&rules)?;
    options.validate(compression)?;
    Ok(rules)
}

fn with_file_options(table: &Rules, files: &FileOptions) -> Rules {
    let mut rules = table.clone();
    rules.compression = files.compression.map(|own| own.to_string()).or(rules.compression);
    let ParquetOptions { compression_level, row_group_size, bloom_filters, .. } = &files.parquet;
    if files.compression.is_some() || compression_level.is_some() {
        rules.compression_level = *compression_level;
    }
    rules.row_group_size = row_group_size.or(rules.row_group_size);
    if !bloom_filters.is_empty() {
        rules.bloom_filters.clone_from(bloom_filters);
    }
    rules.parquet_version =
        files.parquet_version.map(|own| own.to_string()).or(rules.parquet_version);
    rules.file_size = files.file_size.or(rules.file_size);
    if !files.sort_by.is_empty() {
        rules.sort_by.clone_from(&files.sort_by);
    }
    rules
}

/// The settings of files under these rules, for no columns yet.
pub(crate) fn output(rules: &Rules) -> Result<Output, PipelineError> {
    let mut output = Output::new(arrow_schema::Schema::empty());
    output.compression = rules.compression.as_deref().map_or(Ok(output.compression), str::parse)?;
    output.version = rules.parquet_version.as_deref().map_or(Ok(output.version), str::parse)?;
    output.file_size = rules.file_size.unwrap_or(output.file_size);
    output.options.compression_level = rules.compression_level;
    output.options.row_group_size = rules.row_group_size;
    Ok(output)
}

/// Ends the rules about a column, so that it is stored as it comes.
pub(super) fn forget(rules: &mut Rules, column: &str, mode: ColumnNames) {
    let is_it = |name: &String| mode.are_same(name, column);
    let reads_it =
        |condition: &String| paths_read(condition).iter().any(|path| is_it(&path.join(".")));
    rules.drop.retain(|name| !is_it(name));
    rules.sort_by.retain(|name| !is_it(name));
    rules.bloom_filters.retain(|name| !is_it(name));
    rules.rename.retain(|(old, new)| !is_it(old) && !is_it(new));
    rules.require.retain(|condition| !reads_it(condition));
    rules.masks.retain(|name, _| !is_it(name));
    rules.order_by.take_if(|name| is_it(name));
    // The rest of a key would make different rows one.
    if rules.key.iter().any(is_it) {
        rules.key.clear();
    }
    if !rules.select.is_empty() && !rules.select.iter().any(is_it) {
        rules.select.push(column.to_owned());
    }
}
