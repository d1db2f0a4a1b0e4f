//! Date and Z2 schemes, in leaf and bucket storage.

use std::sync::Arc;

use lakeql_pipeline::arrow_array::BinaryArray;

use crate::lake::Lake;

pub(crate) const FIX: &str = "id,dtg,geom\n1,2017-01-03T10:17:30Z,POINT (10 10)";

#[test]
fn each_named_scheme_has_its_path() {
    for (scheme, name) in [
        ("minute", "2017/01/03/10/17"),
        ("hourly", "2017/01/03/10"),
        ("daily", "2017/01/03"),
        ("weekly", "2017/01"),
        ("monthly", "2017/01"),
        ("julian-minute", "2017/003/10/17"),
        ("julian-hourly", "2017/003/10"),
        ("julian-daily", "2017/003"),
        ("z2-2bit", "3"),
        ("z2-4bit", "12"),
        ("z2-20bit", "0789456"),
        ("hourly,z2-2bit", "2017/01/03/10/3"),
        ("julian-daily,z2-10bit", "2017/003/0770"),
    ] {
        assert_eq!(
            Lake::with(FIX, &format!("--scheme {scheme}")).layout(),
            [format!("{name}_0000.parquet")]
        );
    }
}

#[test]
fn numbers_continue_across_loads() {
    for (flags, names) in [
        ("--scheme monthly", ["2017/01_0000.parquet", "2017/01_0001.parquet"]),
        ("--scheme monthly --bucket-storage", ["2017/01/0001.parquet", "2017/01/0002.parquet"]),
    ] {
        let lake = Lake::with(FIX, flags);
        lake.write(FIX, "");
        assert_eq!(lake.layout(), names);
    }
}

#[test]
fn overwriting_one_leaf_spares_its_neighbours() {
    let lake = Lake::with("id,dtg\n1,2017-01-03\n2,2017-01-04", "--scheme daily");
    lake.write("id,dtg\n3,2017-01-03", "--strategy overwrite_partitions");
    assert_eq!(lake.rows("id"), ["2", "3"]);
}

#[test]
fn weeks_belong_to_their_week_based_year() {
    let lake = Lake::with("dtg\n2024-01-02\n2024-12-30\n2021-01-01", "--scheme weekly");
    assert_eq!(
        lake.layout(),
        ["2020/53", "2024/01", "2025/01"].map(|week| format!("{week}_0000.parquet"))
    );
}

#[test]
fn every_form_of_a_point_is_found() {
    for (input, flags) in [
        (r#"{"g":"POINT(-75 38)"}"#, ""),
        (r#"{"g":"SRID=4326;POINT Z (-75 38 9)"}"#, ""),
        (r#"{"g":"01010000000000000000C052C00000000000004340"}"#, ""),
        (r#"{"g":{"type":"Point","coordinates":[-75,38]}}"#, ""),
        (r#"{"other":"POINT(1 1)","Geometry":"POINT(-75 38)"}"#, ""),
        (r#"{"Lon":-75,"Lat":38.0}"#, ""),
        (r#"{"x":-75,"y":38.0}"#, "--geom-attribute x,y"),
        (r#"{"x":-75,"y":38}"#, "--add-column g=concat('POINT(',x,'~',y,')')"),
    ] {
        let lake = Lake::with(input, &format!("--scheme z2-20bit {flags}"));
        assert_eq!(lake.layout(), ["0632516_0000.parquet"], "{input}");
    }
}

#[test]
fn wkb_points_reach_the_corners_of_the_world() {
    let wkb = |x: f64, y: f64| [&[1, 1, 0, 0, 0][..], &x.to_le_bytes(), &y.to_le_bytes()].concat();
    let points = BinaryArray::from_iter_values([wkb(-180.0, -90.0), wkb(180.0, 90.0)]);
    let lake = Lake::new();
    lake.write(lake.parquet(vec![("geom", Arc::new(points))]), "--scheme z2-4bit");
    assert_eq!(lake.layout(), ["00_0000.parquet", "15_0000.parquet"]);
}

#[test]
fn every_form_of_a_polygon_is_found() {
    let ring = "[[-10,-10],[30,-10],[30,30.0],[-10,-10]]";
    for input in [
        r#"{"g":"POLYGON((-10 -10,30 -10,30 30,-10 -10))"}"#.to_owned(),
        format!(r#"{{"g":{{"type":"Polygon","coordinates":[{ring}]}}}}"#),
        format!(
            r#"{{"g":{{"type":"Polygon","coordinates":[{ring}]}}}}
               {{"g":{{"type":"LineString","coordinates":{ring}}}}}
               {{"g":{{"type":"GeometryCollection","geometries":[{{"type":"MultiPoint","coordinates":{ring}}}]}}}}"#
        ),
    ] {
        assert_eq!(
            Lake::with(&input, "--scheme xz2-10bit").layout(),
            ["0257_0000.parquet"],
            "{input}"
        );
    }
}

#[test]
fn an_added_column_can_be_the_only_date() {
    let flags = "--scheme daily --add-column t=timestamp_seconds(s) --add-column by=__updated_by";
    assert_eq!(Lake::with("s\n1700000000", flags).layout(), ["2023/11/14_0000.parquet"]);
}

#[test]
fn bad_points_and_unclear_attributes_are_refused() {
    for (input, scheme, status, word) in [
        ("geom\nPOINT (38 -122)", "z2-2bit", 1, "-122"),
        (r#"{"geom":"LINESTRING (0 0,1 1)"}"#, "z2-2bit", 1, "xz2"),
        (r#"{"geom":"POLYGON ((0 0,1 0,1 1))"}"#, "xz2", 1, "closed"),
        ("p,q\nPOINT(1 1),POINT(2 2)", "z2-2bit", 2, r#"["p", "q"]"#),
        ("a,b\n2020-01-01,2020-01-02", "daily", 2, r#"["a", "b"]"#),
        ("a\n1", "daily", 2, "--dtg-attribute"),
        ("a\n1", "z2-3bit", 2, "even"),
        (FIX, "dayly", 2, "julian-daily"),
    ] {
        Lake::new().refuse(input, &format!("--scheme {scheme}"), status, &[word]);
    }
}
