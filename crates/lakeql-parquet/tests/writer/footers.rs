//! Statistics, row groups, bloom filters and metadata.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::*;
use arrow_schema::{DataType, Field, Schema};
use lakeql_parquet::{Compression, ParquetVersion, Value, is_portable, summarize};
use lakeql_partition::Point;
use parquet::arrow::ArrowWriter;
use parquet::basic::{ColumnOrder, Encoding, SortOrder};
use parquet::bloom_filter::Sbbf;
use parquet::file::metadata::ParquetMetaData;
use parquet::file::properties::WriterProperties;
use serde_json::json;

use crate::support::{batch_of, file_of, footer, noise, read};

fn one(column: impl Array + 'static) -> RecordBatch {
    batch_of([Arc::new(column) as ArrayRef])
}

fn bounds(column: impl Array + 'static, max_text_bytes: usize) -> Option<(Value, Value)> {
    let file = file_of(&one(column), |output| output.options.row_group_size = Some(2));
    let summary = summarize(&footer(&file), 0, max_text_bytes);
    summary.min.zip(summary.max)
}

fn key_value<'a>(footer: &'a ParquetMetaData, key: &str) -> Option<&'a str> {
    let pairs = footer.file_metadata().key_value_metadata()?;
    pairs.iter().find(|pair| pair.key == key)?.value.as_deref()
}

#[test]
fn floats_conform_to_the_type_defined_order() {
    let columns = [[0.0, 1.0], [-1.0, -0.0], [1.0, f64::NAN], [-f64::NAN, 1.0]];
    let batch = batch_of(columns.map(|values| Arc::new(Float64Array::from(values.to_vec())) as _));
    let footer = footer(&file_of(&batch, |_| {}));
    let orders = footer.file_metadata().column_orders().unwrap();
    assert_eq!(*orders, [ColumnOrder::TYPE_DEFINED_ORDER(SortOrder::SIGNED); 4]);

    let found = footer.row_group(0).columns().iter().map(|chunk| {
        let statistics = chunk.statistics().unwrap();
        let bits = |bytes: &[u8]| u64::from_le_bytes(bytes.try_into().unwrap());
        statistics.min_bytes_opt().map(bits).zip(statistics.max_bytes_opt().map(bits))
    });
    let bits = |min: f64, max: f64| Some((min.to_bits(), max.to_bits()));
    assert_eq!(Vec::from_iter(found), [bits(-0.0, 1.0), bits(-1.0, 0.0), None, None]);
}

#[test]
fn what_deployed_readers_misread_is_not_portable() {
    let is_portable = |batch: RecordBatch, encoding| {
        let properties = WriterProperties::builder().set_dictionary_enabled(false);
        let properties = Some(properties.set_encoding(encoding).build());
        let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), properties).unwrap();
        writer.write(&batch).unwrap();
        is_portable(&footer(&writer.into_inner().unwrap().into()), ParquetVersion::V2)
    };
    assert!(is_portable(one(StringArray::from(vec!["a"])), Encoding::PLAIN));
    assert!(!is_portable(one(StringArray::from(vec!["a"])), Encoding::DELTA_LENGTH_BYTE_ARRAY));
    assert!(!is_portable(one(Float32Array::from(vec![1.0])), Encoding::PLAIN));
}

#[test]
fn a_summary_covers_every_row_group() {
    let integers = Int64Array::from(vec![Some(3), Some(-4), None, None, Some(9)]);
    assert_eq!(summarize(&footer(&file_of(&one(integers.clone()), |_| {})), 0, 0).nulls, Some(2));
    assert_eq!(bounds(integers, 0), Some((Value::Integer(-4), Value::Integer(9))));
    assert_eq!(bounds(Int64Array::new_null(3), 0), None);
    assert_eq!(bounds(Float64Array::from(vec![1.0, 2.0, f64::NAN]), 0), None);

    let floats = Some((Value::Float(-1.5), Value::Float(2.0)));
    assert_eq!(bounds(Float32Array::from(vec![1.0, 2.0, -1.5]), 0), floats);
    let times = Some((Value::Timestamp(-1000), Value::Timestamp(2000)));
    assert_eq!(bounds(TimestampMicrosecondArray::from(vec![2, 0, -1]), 0), times);
    let decimal = |unscaled| Value::Decimal { unscaled, scale: 2 };
    let decimals = Decimal128Array::from(vec![5, -300, 1 << 65]).with_precision_and_scale(22, 2);
    assert_eq!(bounds(decimals.unwrap(), 0), Some((decimal(-300), decimal(1 << 65))));
}

#[test]
fn long_text_is_cut_to_bounds_that_still_hold() {
    let text = |min: &str, max: &str| Some((Value::Text(min.into()), Value::Text(max.into())));
    let long = |part: &str| StringArray::from(vec![part.repeat(100)]);
    assert_eq!(bounds(StringArray::from(vec!["pear", "fig", "apple"]), 4), text("appl", "pear"));
    assert_eq!(bounds(long("é"), 5), text("éé", "éê"));
    assert_eq!(bounds(long("a"), 999), text(&"a".repeat(64), &("a".repeat(63) + "b")));
    assert_eq!(bounds(long("a\u{7f}"), 4), text("a\u{7f}a\u{7f}", "a\u{7f}b"));
    assert_eq!(bounds(long("\u{10ffff}"), 999), None);
}

#[test]
fn row_groups_have_the_given_size_and_bloom_filters() {
    let word = |row: i64| format!("word {row}");
    let batch = batch_of([
        Arc::new(Int64Array::from_iter_values(0..25_000)) as ArrayRef,
        Arc::new(StringArray::from_iter_values((0..25_000).map(word))),
        Arc::new(Int64Array::from_iter_values(0..25_000)),
    ]);
    let file = file_of(&batch, |output| {
        output.options.row_group_size = Some(6000);
        output.options.bloom_filters = vec!["c0".into(), "c1".into()];
    });
    assert!(read(&file) == batch);

    let footer = footer(&file);
    let sizes = footer.row_groups().iter().map(|group| group.num_rows());
    assert_eq!(Vec::from_iter(sizes), [6000, 6000, 6000, 6000, 1000]);
    let filter = |column| Sbbf::read_from_column_chunk(footer.row_group(2).column(column), &file);
    let [Some(integers), Some(words), None] = [0, 1, 2].map(|column| filter(column).unwrap())
    else {
        panic!("the wrong columns have filters")
    };
    assert!((12_000..18_000).all(|row| integers.check(&row) && words.check(&*word(row))));
    assert!((0..12_000_i64).filter(|row| integers.check(row)).count() < 240);
}

#[test]
fn a_higher_level_makes_a_smaller_file() {
    let lines =
        (0..5000).map(|row| format!("{row} sold {} of {}", noise(row) % 9, noise(row) % 70));
    let batch = one(StringArray::from_iter_values(lines));
    for compression in [Compression::Zstd, Compression::Gzip] {
        let [low, high] = [1, 9].map(|level| {
            file_of(&batch, |output| {
                (output.compression, output.options.compression_level) = (compression, Some(level));
            })
        });
        assert!(high.len() < low.len() && read(&high) == batch, "{compression}");
    }
}

#[test]
fn metadata_is_kept() {
    let pairs = |key: &str, value: &str| HashMap::from([(key.to_owned(), value.to_owned())]);
    let field = Field::new("c0", DataType::Int64, true).with_metadata(pairs("unit", "kg"));
    let schema = Schema::new(vec![field.clone()]).with_metadata(pairs("owner", "sales"));
    let batch = one(Int64Array::from(vec![1]));
    assert_eq!(footer(&file_of(&batch, |_| {})).file_metadata().key_value_metadata(), None);

    let file = file_of(&batch, |output| {
        output.schema = schema.into();
        output.options.metadata.push(("run".into(), "7".into()));
    });
    assert_eq!(*read(&file).schema().field(0), field);
    assert_eq!(
        ["owner", "run"].map(|key| key_value(&footer(&file), key).unwrap().to_owned()),
        ["sales", "7"]
    );
}

#[test]
fn geo_metadata_keeps_no_box_that_is_not_the_files_own() {
    let wkb = |x, y| {
        let mut bytes = Vec::new();
        Point { x, y, z: None }.write_wkb(&mut bytes);
        bytes
    };
    let points: ArrayRef = Arc::new(BinaryArray::from_iter_values([wkb(1.0, 4.0), wkb(3.0, 2.0)]));
    let column = json!({ "encoding": "WKB", "crs": null, "bbox": [0, 0, 9, 9] });
    let columns = json!({ "c0": column, "c1": column, "gone": column });
    let given = json!({ "version": "1.0.0", "primary_column": "c1", "columns": columns });
    let file = file_of(&batch_of([points.clone(), points]), |output| {
        output.options.metadata.push(("geo".into(), given.to_string()));
        (output.geometry, output.options.row_group_size) = (Some(0), Some(1));
    });

    let geo: serde_json::Value =
        serde_json::from_str(key_value(&footer(&file), "geo").unwrap()).unwrap();
    let columns = json!({
        "c0": {
            "encoding": "WKB", "crs": null,
            "bbox": [1.0, 2.0, 3.0, 4.0], "geometry_types": ["Point"],
        },
        "c1": { "encoding": "WKB", "crs": null },
    });
    assert_eq!(geo, json!({ "version": "1.0.0", "primary_column": "c1", "columns": columns }));
}
