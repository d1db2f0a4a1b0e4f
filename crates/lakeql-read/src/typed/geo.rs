//! What GeoParquet says of a file's geometry columns.

use serde_json::{Map, Value, json};

/// The `geo` metadata of the files so far, without what holds for only one file's rows.
#[derive(Clone, Debug, Default)]
pub(crate) struct Geometries {
    primary: Option<String>,
    columns: Map<String, Value>,
}

impl Geometries {
    pub(crate) const KEY: &str = "geo";

    /// Adds a file's columns, under the names that `read_as` gives them. The error is a column
    /// whose coordinates mean something else than in an earlier file.
    pub(crate) fn add(
        &mut self,
        geo: &str,
        read_as: impl Fn(&str) -> Option<String>,
    ) -> Result<(), String> {
        let Ok(geo) = serde_json::from_str::<Value>(geo) else { return Ok(()) };
        for (stored, column) in geo["columns"].as_object().into_iter().flatten() {
            let (Some(name), Some(column)) = (read_as(stored), column.as_object()) else {
                continue;
            };
            let mut column = column.clone();
            column.retain(|key, _| ["encoding", "crs", "edges", "epoch"].contains(&key.as_str()));
            column.insert("geometry_types".into(), json!([]));
            let column = Value::Object(column);
            if !is_same_geometry(self.columns.entry(&name).or_insert(column.clone()), &column) {
                return Err(name);
            }
            if geo["primary_column"] == **stored {
                self.primary.get_or_insert(name);
            }
        }
        Ok(())
    }

    pub(crate) fn metadata(&self) -> Option<Value> {
        let primary = self.primary.as_ref().or(self.columns.keys().next())?;
        Some(json!({ "version": "1.1.0", "primary_column": primary, "columns": self.columns }))
    }
}

/// Whether two columns of GeoParquet's metadata have one encoding and one reference system.
pub fn is_same_geometry(one: &Value, other: &Value) -> bool {
    meaning(one) == meaning(other)
}

/// Writers describe one reference system in different words.
fn meaning(column: &Value) -> [Value; 4] {
    let crs = match column.get("crs") {
        None => json!("EPSG:4326"),
        Some(crs) => match (crs["id"]["authority"].as_str(), &crs["id"]["code"]) {
            // GeoParquet puts the longitude first in both.
            (Some("OGC"), code) if code == "CRS84" => json!("EPSG:4326"),
            (Some(authority), code) => {
                json!(format!("{authority}:{}", code.to_string().trim_matches('"')))
            }
            _ => crs.clone(),
        },
    };
    [
        crs,
        column["encoding"].clone(),
        json!(column["edges"] == "spherical"),
        column["epoch"].clone(),
    ]
}
