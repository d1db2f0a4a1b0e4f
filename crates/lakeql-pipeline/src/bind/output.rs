//! Applies those settings of a file that depend on its columns or its input.

use lakeql_parquet::Output;
use lakeql_read::Annotations;
use lakeql_table::{Column, Rules};

use crate::error::InvalidSetting;
use crate::remedy::Setting;

/// Gives the table's columns that lead to the one that a name means.
pub(super) type Find<'a> = &'a dyn Fn(&str, Setting) -> Result<Option<Vec<Column>>, InvalidSetting>;

/// Sets the sort order and the bloom filters of an output whose schema is known.
///
/// A column that the files do not hold is passed over: a directory's is the same throughout a file.
pub(super) fn configure(
    output: &mut Output,
    rules: &Rules,
    find: Find<'_>,
) -> Result<(), InvalidSetting> {
    for name in &rules.sort_by {
        match find(name, Setting::SortBy)?.as_deref() {
            None => {}
            Some([column]) if !column.kind.data_type().is_nested() => {
                output.sort_by.extend(output.schema.index_of(&column.name).ok());
            }
            Some(_) => {
                let problem =
                    "is nested, and only a top-level scalar can be sorted by: derive one first";
                return Err(InvalidSetting::UnsuitableColumn {
                    setting: Setting::SortBy,
                    name: name.clone(),
                    problem,
                });
            }
        }
    }
    for name in &rules.bloom_filters {
        let path = find(name, Setting::BloomFilters)?;
        if let Some(path) = path.filter(|path| output.schema.index_of(&path[0].name).is_ok()) {
            output
                .options
                .bloom_filters
                .push(Vec::from_iter(path.into_iter().map(|own| own.name)).join("."));
        }
    }
    Ok(())
}

/// Gives the footers what all the input's files say, and then the `stated` pairs, which so win.
pub(super) fn set_metadata(output: &mut Output, input: &Annotations, stated: &[(String, String)]) {
    output.options.metadata = input.of_schema().into_iter().chain(stated.iter().cloned()).collect();
}
