//! What GeoParquet asks of a file with geometries.

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_schema::Schema;
use lakeql_partition::{BoundingBox, Geometry, GeometryTypes};
use serde_json::{Value, json};

/// The types of some geometries, and the box around them.
#[derive(Clone, Copy, Default)]
pub(crate) struct Bounds {
    types: GeometryTypes,
    area: Option<BoundingBox>,
    /// Whether a value could not be read, as one with measures cannot. Nothing is then claimed.
    has_unknown: bool,
}

impl Bounds {
    pub(crate) fn of(geometries: &dyn Array) -> Option<Self> {
        let of_one = |wkb| match Geometry::from_wkb(wkb) {
            Some(found) => Self { types: found.types(), area: found.bounds(), has_unknown: false },
            None => Self { has_unknown: true, ..Self::default() },
        };
        geometries.as_binary::<i32>().iter().flatten().map(of_one).reduce(Self::union)
    }

    pub(crate) fn union(self, other: Self) -> Self {
        Self {
            types: self.types.union(other.types),
            area: self.area.into_iter().chain(other.area).reduce(BoundingBox::union),
            has_unknown: self.has_unknown || other.has_unknown,
        }
    }
}

/// The `geo` value that an output's files share, without any bounding box.
pub(crate) struct GeoMetadata {
    value: Value,
    /// The column whose types and box are known for each file.
    geometry: Option<String>,
}

impl GeoMetadata {
    pub(crate) const KEY: &str = "geo";

    /// `given` may describe other data that these rows were taken from. So its boxes go, and so do
    /// the columns that the schema lacks. Returns `None` if no column is left.
    pub(crate) fn new(
        given: Option<&str>,
        schema: &Schema,
        geometry: Option<usize>,
    ) -> Option<Self> {
        let given = given.and_then(|text| serde_json::from_str::<Value>(text).ok());
        let mut value = given
            .filter(|value| value["columns"].is_object())
            .unwrap_or_else(|| json!({ "version": "1.1.0", "primary_column": "", "columns": {} }));
        let primary = value["primary_column"].as_str().map(str::to_owned);
        let columns = value["columns"].as_object_mut()?;
        columns.retain(|name, column| column.is_object() && schema.fields().find(name).is_some());
        for column in columns.values_mut().filter_map(Value::as_object_mut) {
            column.remove("bbox");
        }
        let geometry = geometry.map(|place| schema.field(place).name().clone());
        if let Some(name) = &geometry {
            // An empty list of types allows any.
            let column = columns.entry(name).or_insert(json!({}));
            (column["encoding"], column["geometry_types"]) = ("WKB".into(), json!([]));
        }
        let primary = primary.filter(|name| columns.contains_key(name));
        value["primary_column"] = primary.or_else(|| columns.keys().next().cloned())?.into();
        Some(Self { value, geometry })
    }

    pub(crate) fn for_file(&self, bounds: Option<Bounds>) -> String {
        let mut value = self.value.clone();
        if let Some((name, bounds)) =
            self.geometry.as_ref().zip(bounds.filter(|all| !all.has_unknown))
        {
            let column = &mut value["columns"][name];
            column["geometry_types"] = bounds.types.names().into();
            if let Some(BoundingBox { west, south, east, north }) = bounds.area {
                column["bbox"] = json!([west, south, east, north]);
            }
        }
        value.to_string()
    }
}
