//! Parquet and Arrow as other engines write them.

use std::sync::Arc;

use arrow_array::*;
use arrow_schema::{DataType, Field, Schema};
use lakeql_read::{ChunkSize, Source, TypeOrigin};
use parquet::arrow::ArrowWriter;
use parquet::data_type::{ByteArrayType, FixedLenByteArrayType};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use serde_json::{Value, json};

use crate::typed::{batch, file_of};
use crate::{assert_refused, file, open, open_all, table};

fn parquet(batch: &RecordBatch, pairs: &[(&str, &str)]) -> Vec<u8> {
    let pairs = pairs.iter().map(|&(key, value)| KeyValue::new(key.into(), value.to_owned()));
    let properties = WriterProperties::builder()
        .set_dictionary_enabled(false)
        .set_write_batch_size(8)
        .set_key_value_metadata(Some(pairs.collect()));
    let mut writer =
        ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build())).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn row_groups_outrank_the_footers_count() {
    let mut bytes = parquet(&batch(Int64Array::from(vec![1, 2, 3])), &[]);
    // The footer's count of 3, between its schema and its row groups.
    let count = bytes.windows(4).position(|window| window == b"\0\x16\x06\x19").unwrap();
    bytes[count + 2] = 0;
    assert_eq!(table(open("a.parquet", bytes)), "v:bigint / 1 / 2 / 3");
}

#[test]
fn decimals_may_be_byte_arrays() {
    let values = [vec![0x07, 0xcf].into(), vec![0xfb].into()];
    let bytes =
        file_of::<ByteArrayType>("message m { required binary v (DECIMAL(9,2)); }", &[&values]);
    assert_eq!(table(open("a.parquet", bytes)), "v:decimal(9,2) / 19.99 / -0.05");
}

#[test]
fn sparks_legacy_calendar_is_rebased() {
    let legacy = [("org.apache.spark.version", "3.5.1"), ("org.apache.spark.legacyDateTime", "")];
    let days = batch(Date32Array::from(vec![-719_164, -354_280, -141_428, -141_427]));
    for marks in [&legacy[..], &[("org.apache.spark.version", "2.4.8")]] {
        let expected = "v:date / 0001-01-01 / 1000-01-01 / 1582-10-04 / 1582-10-15";
        assert_eq!(table(open("a.parquet", parquet(&days, marks))), expected);
    }
    assert!(
        table(open("a.parquet", parquet(&days, &legacy[..1]))).starts_with("v:date / 0000-12-30")
    );

    let times = batch(
        TimestampMicrosecondArray::from(vec![-719_164 * 86_400_000_000 + 5, 0])
            .with_timezone("UTC"),
    );
    assert_eq!(
        table(open("a.parquet", parquet(&times, &legacy))),
        "v:timestamp / 0001-01-01T00:00:00.000005Z / 1970-01-01T00:00:00Z"
    );
}

#[test]
fn a_pandas_period_is_its_start() {
    let period = |frequency: &str, count: i64| {
        let about = json!({ "freq": frequency }).to_string();
        let extension =
            [("ARROW:extension:name", "pandas.period"), ("ARROW:extension:metadata", &about)];
        let schema =
            Schema::new(vec![Field::new("v", DataType::Int64, true).with_metadata(extension)]);
        let batch =
            RecordBatch::try_new(schema.into(), vec![Arc::new(Int64Array::from(vec![count]))]);
        open("a.parquet", parquet(&batch.unwrap(), &[]))
    };
    assert_eq!(table(period("M", 662)), "v:date / 2025-03-01");
    assert_eq!(table(period("Q-DEC", -1)), "v:date / 1969-10-01");
    assert_eq!(table(period("W-SUN", 2882)), "v:date / 2025-03-17");
    assert_eq!(table(period("h", 1)), "v:timestamp_ntz / 1970-01-01T01:00:00");
    assert_refused(period("B", 1), &["periods", "\"B\""]);
}

#[test]
fn a_uuid_is_its_text_unless_the_table_has_its_bytes() {
    let schema = "message m { required group v { required fixed_len_byte_array(16) id (UUID); } }";
    let bytes = file_of::<FixedLenByteArrayType>(schema, &[&[Vec::from_iter(0..16).into()]]);
    assert_eq!(
        table(open("a.parquet", &bytes)),
        "v:struct<id:string> / {id: 00010203-0405-0607-0809-0a0b0c0d0e0f}"
    );

    let mut reader = open("a.parquet", &bytes).unwrap();
    reader.set_type(&["v".into(), "id".into()], DataType::Binary.into(), TypeOrigin::Table);
    assert_eq!(table(Ok(reader)), "v:struct<id:binary> / {id: 000102030405060708090a0b0c0d0e0f}");
}

#[test]
fn geoparquet_keeps_its_reference_system() {
    let source = |code: u32| -> Source {
        let crs = json!({ "id": { "authority": "EPSG", "code": code } });
        let column = json!({ "encoding": "WKB", "crs": crs, "bbox": [0, 0, 1, 1], "geometry_types": ["Point"] });
        let geo = json!({ "primary_column": "v", "columns": { "v": column } }).to_string();
        file("a.parquet", parquet(&batch(BinaryArray::from_vec(vec![b"x"])), &[("geo", &geo)]))
    };
    let geo: Value = open_all(vec![source(25832)]).unwrap().geo_metadata().unwrap();
    let crs = json!({ "id": { "authority": "EPSG", "code": 25832 } });
    assert_eq!(
        geo["columns"],
        json!({ "v": { "encoding": "WKB", "crs": crs, "geometry_types": [] } })
    );
    assert_refused(open_all(vec![source(25832), source(4326)]), &["reference system"]);
}

#[test]
fn long_values_that_lie_together_come_in_small_chunks() {
    let long = "x".repeat(100_000);
    let text = |row: usize| {
        if (100_000..100_200).contains(&row) { &long[row % 9..] } else { &long[..row % 9] }
    };
    let values = StringArray::from_iter_values((0..300_000).map(text));
    let reader = open("a.parquet", parquet(&batch(values.clone()), &[])).unwrap();
    let (scan, mut batches) = (reader.scan(), Vec::new());
    while let Some(mut chunk) =
        scan.next_chunk(ChunkSize { batch_bytes: 512 << 10, max_bytes: 2 << 20 })
    {
        let own: Vec<_> =
            std::iter::from_fn(|| chunk.next_batch().unwrap()).map(|batch| batch.records).collect();
        assert!(own.iter().map(RecordBatch::get_array_memory_size).sum::<usize>() < 12 << 20);
        batches.extend(own);
    }
    assert!(batches.len() < 1000, "{}", batches.len());
    let all = arrow_select::concat::concat_batches(batches[0].schema_ref(), &batches).unwrap();
    assert!(all == batch(values));
}
