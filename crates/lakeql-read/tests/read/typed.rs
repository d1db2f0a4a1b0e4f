use std::io::Cursor;
use std::sync::Arc;

use arrow_array::builder::{MapBuilder, StringBuilder, UInt8Builder};
use arrow_array::types::{Int8Type, TimestampNanosecondType, UInt32Type};
use arrow_array::*;
use arrow_ipc::writer::{FileWriter, StreamWriter};
use lakeql_read::Source;
use parquet::arrow::ArrowWriter;
use parquet::data_type::{DataType, FixedLenByteArrayType, Int96, Int96Type};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use crate::{assert_refused, chunks_of, columns, file, open, open_all, pinned, rows, table};

pub(crate) fn batch(array: impl Array + 'static) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable([("v", Arc::new(array) as ArrayRef, true)]).unwrap()
}

fn in_memory(batch: &RecordBatch) -> Source {
    Source::batches(batch.schema(), vec![batch.clone()])
}

fn parquet(batch: &RecordBatch, group_rows: usize) -> Source {
    let properties = WriterProperties::builder().set_max_row_group_row_count(Some(group_rows));
    let mut writer =
        ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build())).unwrap();
    writer.write(batch).unwrap();
    Source::stream("-", Cursor::new(writer.into_inner().unwrap()))
}

/// A Parquet file of these columns, in a type that Arrow does not write.
pub(crate) fn file_of<T: DataType>(schema: &str, columns: &[&[T::T]]) -> Vec<u8> {
    let schema = Arc::new(parse_message_type(schema).unwrap());
    let mut writer = SerializedFileWriter::new(Vec::new(), schema, Default::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    for values in columns {
        let mut column = group.next_column().unwrap().unwrap();
        column.typed::<T>().write_batch(values, None, None).unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    writer.into_inner().unwrap()
}

fn in_every_format(batch: &RecordBatch) -> [Source; 4] {
    let mut whole = FileWriter::try_new(Vec::new(), batch.schema_ref()).unwrap();
    let mut stream = StreamWriter::try_new(Vec::new(), batch.schema_ref()).unwrap();
    whole.write(batch).and_then(|()| stream.write(batch)).unwrap();
    let [whole, stream] = [whole.into_inner(), stream.into_inner()].map(|b| file("-", b.unwrap()));
    [in_memory(batch), parquet(batch, 1), whole, stream]
}

fn map() -> MapArray {
    let mut map = MapBuilder::new(None, StringBuilder::new(), UInt8Builder::new());
    for key in ["a", "b"] {
        map.keys().append_value(key);
        map.values().append_value(255);
        map.append(true).unwrap();
    }
    map.finish()
}

#[test]
fn types_become_ones_that_lake_readers_know() {
    let lists = [Some(vec![Some(1)]), None, Some(vec![Some(u32::MAX), None])];
    let nanos = [Some(vec![Some(1)]), Some(vec![Some(1000)])];
    let nanos = ListArray::from_iter_primitive::<TimestampNanosecondType, _, _>(nanos);
    let uuid = FixedSizeBinaryArray::try_from_iter([[0xab; 16]].into_iter()).unwrap();
    for (batch, expected) in [
        (batch(UInt8Array::from(vec![255])), "smallint / 255"),
        (batch(UInt32Array::from(vec![u32::MAX])), "bigint / 4294967295"),
        (batch(UInt64Array::from(vec![u64::MAX])), "decimal(20,0) / 18446744073709551615"),
        (
            batch(Decimal128Array::from(vec![150]).with_precision_and_scale(5, 2).unwrap()),
            "decimal(5,2) / 1.50",
        ),
        (batch(Date64Array::from(vec![86_400_000])), "date / 1970-01-02"),
        (
            batch(TimestampSecondArray::from(vec![1]).with_timezone("Asia/Tokyo")),
            "timestamp / 1970-01-01T00:00:01Z",
        ),
        (
            batch(TimestampNanosecondArray::from(vec![1000])),
            "timestamp_ntz / 1970-01-01T00:00:00.000001",
        ),
        (
            batch(TimestampNanosecondArray::from(vec![0, 1])),
            "timestamp_ntz_ns / 1970-01-01T00:00:00 / 1970-01-01T00:00:00.000000001",
        ),
        (batch(Time64MicrosecondArray::from(vec![3_600_000_001])), "string / 01:00:00.000001"),
        (batch(DurationMillisecondArray::from(vec![1500])), "string / PT1.5S"),
        (batch(DictionaryArray::<Int8Type>::from_iter([Some("007"), None])), "string / 007 / ∅"),
        (batch(StringViewArray::from(vec!["2025-03-20"])), "string / 2025-03-20"),
        (batch(LargeBinaryArray::from(vec![&[0xff_u8][..]])), "binary / ff"),
        (batch(uuid), "binary / abababababababababababababababab"),
        (batch(NullArray::new(1)), "void / ∅"),
        (batch(map().slice(1, 1)), "map<string,smallint> / {b: 255}"),
        (
            batch(LargeListArray::from_iter_primitive::<UInt32Type, _, _>(lists).slice(1, 2)),
            "array<bigint> / ∅ / [4294967295, ∅]",
        ),
        (batch(nanos.slice(1, 1)), "array<timestamp_ntz> / [1970-01-01T00:00:00.000001]"),
    ] {
        for source in in_every_format(&batch) {
            assert_eq!(table(open_all(vec![source])), format!("v:{expected}"));
        }
    }
}

#[test]
fn int96_keeps_its_range_or_its_nanoseconds() {
    let int96 = |julian_day: u32, nanos: u32| {
        let value = Int96::from(vec![nanos, 0, julian_day]);
        table(open(
            "a.parquet",
            file_of::<Int96Type>("message m { required int96 v; }", &[&[value]]),
        ))
    };
    assert_eq!(int96(5_373_484, 0), "v:timestamp / 9999-12-31T00:00:00Z");
    assert_eq!(int96(2_440_588, 1), "v:timestamp_ns / 1970-01-01T00:00:00.000000001Z");
}

#[test]
fn each_int96_column_has_its_own_unit() {
    let (distant, fine) = (Int96::from(vec![0, 0, 5_373_484]), Int96::from(vec![1, 0, 2_440_588]));
    let schema = "message m { required int96 a; required int96 b; required int96 both; }";
    let content = file_of::<Int96Type>(schema, &[&[fine; 2], &[distant; 2], &[distant, fine]]);
    let first = "a:timestamp_ns b:timestamp both:timestamp / \
                 1970-01-01T00:00:00.000000001Z|9999-12-31T00:00:00Z|9999-12-31T00:00:00Z /";
    assert!(table(open("a.parquet", &content)).starts_with(first));
    assert!(crate::notes(open("a.parquet", &content)).contains("\"both\" loses its nanoseconds"));
}

#[test]
fn arrow_streams_that_are_joined_are_refused() {
    let values = batch(Int64Array::from(vec![1]));
    let mut writer = StreamWriter::try_new(Vec::new(), &values.schema()).unwrap();
    writer.write(&values).unwrap();
    assert_refused(open("a.arrows", writer.into_inner().unwrap().repeat(2)), &["its own input"]);
}

#[test]
fn a_feather_file_keeps_its_named_range_index() {
    let values = batch(Int64Array::from(vec![7, 8]));
    let pandas = r#"{"index_columns":[{"kind":"range","name":"id","start":1,"stop":3,"step":1}]}"#;
    let schema = values.schema_ref().as_ref().clone().with_metadata([("pandas", pandas)]);
    let mut writer = FileWriter::try_new(Vec::new(), &schema).unwrap();
    writer.write(&values).unwrap();
    assert_eq!(
        table(open("a.feather", writer.into_inner().unwrap())),
        "id:bigint v:bigint / 1|7 / 2|8"
    );
}

#[test]
fn maps_of_different_widths_are_one_column() {
    let map = |values: &dyn Array| {
        in_memory(&batch(MapArray::new_from_strings(["k"].into_iter(), values, &[0, 1]).unwrap()))
    };
    let sources = vec![map(&Int32Array::from(vec![1])), map(&Int64Array::from(vec![1 << 40]))];
    assert_eq!(table(open_all(sources)), "v:map<string,bigint> / {k: 1} / {k: 1099511627776}");
}

#[test]
fn row_groups_are_read_once_and_in_order() {
    let lists = (0..1000).map(|n| Some(vec![Some(n); n as usize % 3]));
    for batch in [
        batch(Int64Array::from_iter_values(0..1000)),
        batch(ListArray::from_iter_primitive::<UInt32Type, _, _>(lists)),
    ] {
        for (group_rows, size) in [(7, 1 << 20), (300, 100), (1000, 333)] {
            let reader = open_all(vec![parquet(&batch, group_rows)]).unwrap();
            let batches = reader.read_in_chunks(chunks_of(size)).unwrap();
            assert_eq!(rows(&batches), rows(std::slice::from_ref(&batch)));
        }
    }
}

#[test]
fn a_batch_stream_can_need_nanoseconds_late() {
    let batches = [0, 1].map(|nanos| batch(TimestampNanosecondArray::from(vec![nanos])));
    let stream = RecordBatchIterator::new(batches.clone().map(Ok), batches[0].schema());
    let found = open_all(vec![Source::batch_reader(stream)]).unwrap().read_all().unwrap();
    assert_eq!((columns(&found), rows(&found)), ("v:timestamp_ntz_ns".into(), rows(&batches)));
}

#[test]
fn types_that_differ_meet_without_loss() {
    let long = |value| in_memory(&batch(Int64Array::from(vec![value])));
    let double = || in_memory(&batch(Float64Array::from(vec![0.5])));
    assert_eq!(table(open_all(vec![long(1), double()])), "v:double / 1.0 / 0.5");
    assert_eq!(table(open_all(vec![long(1), file("a.csv", "v\n007")])), "v:string / 1 / 007");
    assert_refused(open_all(vec![long(i64::MAX), double()]), &["row 1", "ChooseType"]);
    assert_refused(Ok(pinned(open_all(vec![double()]).unwrap(), "v", "bigint")), &["0.5"]);
}

#[test]
fn an_interval_never_loses_its_months() {
    let interval = |months: u32| {
        let schema = "message m { required fixed_len_byte_array(12) v (INTERVAL); }";
        let value = [months, 3, 0].map(u32::to_le_bytes).concat();
        open("a.parquet", file_of::<FixedLenByteArrayType>(schema, &[&[value.into()]]))
    };
    assert_eq!(table(interval(0)), "v:string / 3 days");
    assert_refused(interval(14), &["\"v\"", "months", "as text"]);
}

#[test]
fn a_value_out_of_range_is_blamed_alone() {
    let times = batch(Time64MicrosecondArray::from(vec![0, 86_400_000_000, 1]));
    assert_refused(open_all(vec![in_memory(&times)]), &["row 2", "out of range"]);
}

#[test]
fn a_named_range_index_of_pandas_is_a_column() {
    let with_index = |index: &str| {
        let values = batch(Int64Array::from(vec![7, 8, 9]));
        let pandas = format!(r#"{{"index_columns":[{{"kind":"range",{index}}}]}}"#);
        let properties = WriterProperties::builder()
            .set_max_row_group_row_count(Some(2))
            .set_key_value_metadata(Some(vec![KeyValue::new("pandas".into(), pandas)]));
        let mut writer =
            ArrowWriter::try_new(Vec::new(), values.schema(), Some(properties.build())).unwrap();
        writer.write(&values).unwrap();
        table(open("a.parquet", writer.into_inner().unwrap()))
    };
    let indexed = with_index(r#""name":"id","start":10,"stop":5,"step":-2"#);
    assert_eq!(indexed, "id:bigint v:bigint / 10|7 / 8|8 / 6|9");
    for other in [
        r#""name":null,"start":0,"stop":3,"step":1"#,
        r#""name":"id","start":0,"stop":100,"step":1"#,
        r#""name":"id","start":0,"stop":0,"step":0"#,
    ] {
        assert_eq!(with_index(other), "v:bigint / 7 / 8 / 9");
    }
}

#[test]
fn the_case_of_a_name_does_not_count_between_files() {
    let named = |name, value| {
        let column = Arc::new(Int64Array::from(vec![value])) as ArrayRef;
        parquet(&RecordBatch::try_from_iter([(name, column)]).unwrap(), 1)
    };
    assert_eq!(table(open_all(vec![named("ID", 1), named("id", 2)])), "id:bigint / 1 / 2");
}
