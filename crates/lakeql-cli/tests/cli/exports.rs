//! What a table keeps of the exports that it is loaded from.

use std::sync::Arc;

use lakeql_pipeline::read::arrow_array::{ArrayRef, BinaryArray, RecordBatch};
use parquet::arrow::ArrowWriter;
use parquet::file::metadata::KeyValue;
use serde_json::{Value, json};

use crate::lake::Lake;

const FLAT: &str = "--partitioning false";

#[test]
fn a_dump_loads_with_its_flags() {
    let (lake, dump) = (Lake::new(), "1\u{1}up\\ndown\u{1}1.234\n#end\n");
    lake.refuse(dump, FLAT, 1, &["--header false", "--columns"]);
    let flags =
        r"--delimiter \x01 --columns id,note,n --escape backslash --decimal comma --comment #";
    lake.write(dump, &format!("{FLAT} {flags}"));
    assert_eq!(lake.rows("id,note,n"), ["1,up\ndown,1234"]);
}

#[test]
fn later_loads_keep_the_order_of_day_and_month() {
    let lake = Lake::with("sold\n31/12/2025", FLAT);
    lake.write("sold\n03/04/2025", "");
    lake.refuse("sold\n12/31/2025", "", 1, &["12/31/2025", "--date-format"]);
    assert_eq!(lake.rows("sold"), ["2025-04-03", "2025-12-31"]);
}

#[test]
fn partition_values_that_differ_in_a_trailing_zero_stay_apart() {
    let lake = Lake::with("v,n\n3.1,1\n3.10,2", "--partition-column v");
    assert_eq!(lake.layout(), ["v=3.1/*.parquet", "v=3.10/*.parquet"]);
    Lake::with("v,n\n3.1,1", "--partition-column v").refuse(
        "v,n\n3.10,2",
        "",
        1,
        &["3.10", "--type"],
    );
}

#[test]
fn geoparquet_keeps_its_reference_system_through_loads_and_compaction() {
    let lake = Lake::new();
    let crs = |code: u32| json!({ "id": { "authority": "EPSG", "code": code } });
    let input = |code| {
        let shapes = Arc::new(BinaryArray::from_vec(vec![b"x"])) as ArrayRef;
        let batch = RecordBatch::try_from_iter([("Shape", shapes)]).unwrap();
        let columns = json!({ "Shape": { "encoding": "WKB", "crs": crs(code) } });
        let geo = json!({ "primary_column": "Shape", "columns": columns }).to_string();
        let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
        writer.write(&batch).unwrap();
        writer.append_key_value_metadata(KeyValue::new("geo".into(), geo));
        lake.file("geo.parquet", writer.into_inner().unwrap());
        "@geo.parquet"
    };
    lake.write(input(25832), FLAT);
    lake.write(input(25832), "");
    lake.refuse(input(4326), "", 1, &["reference system"]);
    lake.run("compact table");

    let [path] = &lake.paths()[..] else { panic!("{:?}", lake.paths()) };
    let geo: Value =
        serde_json::from_str(lake.open(path).schema().metadata().get("geo").unwrap()).unwrap();
    assert_eq!(geo["primary_column"], "shape");
    assert_eq!(
        geo["columns"],
        json!({ "shape": { "encoding": "WKB", "crs": crs(25832), "geometry_types": [] } })
    );
}
