//! Carries GeoParquet's description of a column from an input into the table, and into its files.

use lakeql_read::is_same_geometry;
use lakeql_table::Column;
use serde_json::{Map, Value, json};

use crate::error::Refusal;

/// The key of a file's metadata.
pub(super) const KEY: &str = "geo";
/// Marks the primary column in a [`Column::geometry`].
const IS_PRIMARY: &str = "is_primary";

/// What an input's `geo` metadata says of its column `source`.
pub(super) fn description(geo: Option<&Value>, source: &str) -> Option<Value> {
    let mut column = geo?["columns"].get(source)?.clone();
    column[IS_PRIMARY] = (geo?["primary_column"] == source).into();
    Some(column)
}

/// Refuses coordinates that mean something else than those that a column has.
pub(super) fn check_same(known: &[Column], input: &[Column]) -> Result<(), Refusal> {
    for (column, geometry) in
        input.iter().filter_map(|own| Some((&own.name, own.geometry.as_ref()?)))
    {
        let known = known
            .iter()
            .find(|known| known.name == *column)
            .and_then(|known| known.geometry.as_ref());
        if known.is_some_and(|known| !is_same_geometry(known, geometry)) {
            return Err(Refusal::OtherGeometry { column: column.clone() });
        }
    }
    Ok(())
}

/// The `geo` metadata of files with these columns, if any of them has geometries.
pub(super) fn metadata(columns: &[Column]) -> Option<String> {
    let (mut described, mut primary) = (Map::new(), None);
    for Column { name, geometry, .. } in columns {
        let Some(Value::Object(mut column)) = geometry.clone() else { continue };
        if column.remove(IS_PRIMARY) == Some(true.into()) {
            primary.get_or_insert(name);
        }
        described.insert(name.clone(), column.into());
    }
    let geo = json!({ "version": "1.1.0", "primary_column": primary, "columns": described });
    (!described.is_empty()).then(|| geo.to_string())
}
