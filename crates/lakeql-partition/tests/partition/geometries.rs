use lakeql_partition::{BoundingBox, Filter, Geometry, Reason, Tz};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{generate, partitioner, path, scheme, try_layout};

/// Each line has one geometry in every form, with its type and bounds, as Shapely gives them.
fn cases() -> impl Iterator<Item = Value> {
    include_str!("../data/geometries.jsonl").lines().map(|line| line.parse().unwrap())
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02X}")).collect()
}

fn rectangle([west, south, east, north]: [f64; 4]) -> Value {
    let ring = [[west, south], [east, south], [east, north], [west, north], [west, south]];
    json!({ "geom": { "type": "Polygon", "coordinates": [ring] } })
}

#[test]
fn every_form_gives_the_same_wkb_type_and_bounds() {
    for case in cases() {
        let geojson = case["geojson"].to_string();
        let texts = ["wkt", "wkb", "ewkb"].map(|form| case[form].as_str().unwrap());
        for text in texts.into_iter().chain([geojson.as_str()]) {
            let (geometry, mut wkb) = (Geometry::from_text(text).expect(text), Vec::new());
            geometry.write_wkb(&mut wkb);
            assert_eq!(hex(&wkb), case["wkb"], "{text}");
            assert_eq!(geometry.types().names().concat(), case["type"], "{text}");
            let edges = geometry.bounds().map(|b| [b.west, b.south, b.east, b.north]);
            assert_eq!(json!(edges), case["bounds"], "{text}");
            assert!((0..wkb.len()).all(|cut| Geometry::from_wkb(&wkb[..cut]).is_none()));
        }
    }
}

#[cfg(feature = "arrow")]
#[test]
fn structs_with_coordinates_as_text_are_converted() {
    use std::sync::Arc;

    use lakeql_partition::arrow_array::{ArrayRef, StringArray, StructArray};

    let cases: Vec<_> = cases().filter(|case| case["geojson"]["coordinates"].is_array()).collect();
    let column = |text: fn(&Value) -> String| {
        let texts = cases.iter().map(|case| text(&case["geojson"]));
        Arc::new(StringArray::from_iter_values(texts)) as ArrayRef
    };
    let structs = StructArray::try_from(vec![
        ("type", column(|geometry| geometry["type"].as_str().unwrap().into())),
        ("coordinates", column(|geometry| geometry["coordinates"].to_string())),
    ]);
    for (wkb, case) in lakeql_partition::geometries_to_wkb(&structs.unwrap()).iter().zip(&cases) {
        assert_eq!(hex(wkb.unwrap()), case["wkb"]);
    }
}

#[test]
fn what_readers_cannot_open_is_refused() {
    let nested = "GEOMETRYCOLLECTION (".repeat(10_000);
    let refused = "LINESTRING (0 0)|POLYGON ((0 0, 1 0, 1 1, 0 1))|LINESTRING (0 0, 1 1 1)|\
        LINESTRING M (0 0 0, 1 1 1)|CIRCULARSTRING (0 0, 1 1, 2 0)|LINESTRING (0 0, 181 0)|\
        POINT (1 2) x|0102000000FFFFFFFF";
    for geom in refused.split('|').chain([nested.as_str()]) {
        let error = partitioner(&scheme("xz2")).path(&json!({ "geom": geom }), 0).unwrap_err();
        assert_eq!(error.reason, Reason::InvalidValue, "{geom}");
    }
    let empty = partitioner(&scheme("xz2")).path(&json!({ "geom": "POLYGON EMPTY" }), 0);
    assert_eq!(empty.unwrap_err().reason, Reason::Null);
    let under_z2 = partitioner(&scheme("z2")).path(&rectangle([0.0, 0.0, 1.0, 1.0]), 0);
    assert!(under_z2.unwrap_err().to_string().contains("xz2 takes any geometry"));
}

#[test]
fn cells_have_geomesas_numbers() {
    let layout = try_layout(json!({ "scheme": "xz2", "options": { "xz2-resolution": 10 } }));
    let layout = layout.unwrap();
    assert_eq!(layout, scheme("xz2-10bit"));
    assert_eq!(path(&layout, json!({ "geom": "POINT (10 10)" })), "1030");
    assert_eq!(path(&layout, rectangle([-10.0, -10.0, 30.0, 30.0])), "0257");
    assert_eq!(path(&layout, rectangle([-180.0, -90.0, 180.0, 90.0])), "0001");
    assert_eq!(path(&layout, json!({ "geom": "POINT (180 90)" })), "1364");
    let ignored = try_layout(json!({ "scheme": "z2", "options": { "xz2-resolution": 10 } }));
    assert!(ignored.unwrap_err().contains("only to the scheme `xz2`"));
}

#[test]
fn cells_that_cannot_reach_a_box_are_skipped() {
    let kept = |bounds: &str| {
        let filter = Filter { bbox: Some(bounds.parse().unwrap()), ..Filter::default() };
        let pruner = scheme("xz2-10bit").pruner(&filter, Tz::UTC).unwrap();
        (1..1365).filter(|cell| pruner.may_match(&format!("{cell:04}"))).count()
    };
    // A place lies in four doubled cells at each of the five depths, and in one at the map's corner.
    assert_eq!(kept("10,10,10,10"), 20);
    assert_eq!(kept("-179,-89,-179,-89"), 5);
    // Across the antimeridian there are three columns of two cells, but only two at the top.
    assert_eq!(kept("179,10,-179,10"), 28);
}

fn boxes() -> impl Strategy<Value = [f64; 4]> {
    let span = |max: f64| {
        (generate::degrees(max), generate::degrees(max), 0..12).prop_map(move |(start, size, k)| {
            (start, (start + size.abs() / f64::from(1 << k)).min(max))
        })
    };
    (span(180.0), span(90.0)).prop_map(|((west, east), (south, north))| [west, south, east, north])
}

proptest! {
    #[test]
    fn no_geometry_that_touches_a_box_is_pruned(
        own in boxes(),
        along in prop::array::uniform2(prop_oneof![Just(0.0_f64), Just(1.0), 0.0..1.0]),
        margins in prop::array::uniform4(prop_oneof![Just(0.0_f64), 0.0..40.0]),
        half_bits in 1..=31,
    ) {
        let [west, south, east, north] = own;
        let x = (west + (east - west) * along[0]).clamp(west, east);
        let y = (south + (north - south) * along[1]).clamp(south, north);
        let wrap = |x: f64| if x.abs() > 180.0 { x - 360.0 * x.signum() } else { x };
        let bbox = BoundingBox {
            west: wrap(x - margins[0]),
            south: (y - margins[1]).max(-90.0),
            east: wrap(x + margins[2]),
            north: (y + margins[3]).min(90.0),
        };
        let layout = scheme(&format!("xz2-{}bit", half_bits * 2));
        let pruner = layout.pruner(&Filter { bbox: Some(bbox), ..Filter::default() }, Tz::UTC)?;
        prop_assert!(pruner.may_match(&path(&layout, rectangle(own))));
    }
}
