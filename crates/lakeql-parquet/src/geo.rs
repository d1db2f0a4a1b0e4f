//! What GeoParquet asks of a file with geometries.

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_schema::Schema;
use lakeql_partition::Point;
use serde_json::{Value, json};

/// The box around some points: west, south, east, north.
#[derive(Clone, Copy)]
pub(crate) struct Bounds([f64; 4]);

impl Bounds {
    pub(crate) fn of(points: &dyn Array) -> Option<Self> {
        let points = points.as_binary::<i32>().iter().flatten().filter_map(Point::from_wkb);
        points.map(|Point { x, y, .. }| Self([x, y, x, y])).reduce(Self::union)
    }

    pub(crate) fn union(self, Self(b): Self) -> Self {
        let Self(a) = self;
        Self([a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2]), a[3].max(b[3])])
    }
}

/// The `geo` value that an output's files share, without any bounding box.
pub(crate) struct GeoMetadata {
    value: Value,
    /// The column whose box is known for each file.
    points: Option<String>,
}

impl GeoMetadata {
    pub(crate) const KEY: &str = "geo";

    /// `given` may describe other data that these rows were taken from. So its boxes go, and so do
    /// the columns that the schema lacks. Returns `None` if no column is left.
    pub(crate) fn new(given: Option<&str>, schema: &Schema, points: Option<usize>) -> Option<Self> {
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
        let points = points.map(|place| schema.field(place).name().clone());
        if let Some(name) = &points {
            // An empty list of types allows points with and without a third coordinate.
            columns.entry(name).or_insert(json!({ "geometry_types": [] }))["encoding"] =
                "WKB".into();
        }
        let primary = primary.filter(|name| columns.contains_key(name));
        value["primary_column"] = primary.or_else(|| columns.keys().next().cloned())?.into();
        Some(Self { value, points })
    }

    pub(crate) fn for_file(&self, bounds: Option<Bounds>) -> String {
        let mut value = self.value.clone();
        if let Some((name, Bounds(corners))) = self.points.as_ref().zip(bounds) {
            value["columns"][name]["bbox"] = corners.to_vec().into();
        }
        value.to_string()
    }
}
