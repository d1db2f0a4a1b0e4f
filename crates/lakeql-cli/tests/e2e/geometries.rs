//! Lines and polygons, as GeoPandas reads them back.

use serde_json::json;

use crate::lake::{Lake, Store, python, succeeds};

#[test]
#[ignore = "needs servers"]
fn geopandas_reads_a_partitioned_table_of_polygons() {
    let lake = Lake::on(Store::Disk);
    let feature = |name, kind, coordinates| {
        let geometry = json!({ "type": kind, "coordinates": coordinates });
        json!({ "type": "Feature", "geometry": geometry, "properties": { "name": name, "dtg": "2016-01-01" } })
    };
    let features = [
        feature("field", "Polygon", json!([[[10, 10], [11, 10], [11, 11.5], [10, 10]]])),
        feature("isles", "MultiPolygon", json!([[[[-75, 38], [-74, 38], [-74, 39], [-75, 38]]]])),
    ];
    let input = json!({ "type": "FeatureCollection", "features": features }).to_string();
    succeeds(lake.load_from(lake.file("geojson", input), "append --scheme daily,xz2-6bit"));
    lake.write("name,dtg,geometry\nroad,2016-01-01,\"LINESTRING (9 9, 12 10)\"\n", "append");

    let directory = lake.directory.join("all.parquet").display().to_string();
    let expected = [
        "field POLYGON ((10 10, 11 10, 11 11.5, 10 10)) OGC:CRS84",
        "isles MULTIPOLYGON (((-75 38, -74 38, -74 39, -75 38))) OGC:CRS84",
        "road LINESTRING (9 9, 12 10) OGC:CRS84",
    ];
    assert_eq!(python(include_str!("geometries.py"), &[&directory]), expected);
    lake.run("compact TABLE");
    assert_eq!(lake.files("all.parquet").len(), 2);
    assert_eq!(python(include_str!("geometries.py"), &[&directory]), expected);
}
