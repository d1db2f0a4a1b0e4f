//! Every type, from Arrow through Parquet to Trino.

use std::sync::Arc;

use arrow_ipc::writer::StreamWriter;
use lakeql_pipeline::arrow_array::builder::{Int64Builder, MapBuilder, StringBuilder};
use lakeql_pipeline::arrow_array::types::{Int8Type, Int32Type};
use lakeql_pipeline::arrow_array::*;

use crate::lake::{Lake, QUERYABLE, Store, succeeds};

/// 2025-03-20T10:11:12.123Z.
const MILLISECONDS: i64 = 1_742_465_472_123;

/// A column of one value, and a Trino expression of that value and type.
fn cases() -> Vec<(ArrayRef, &'static str)> {
    fn case(array: impl Array + 'static, sql: &str) -> (ArrayRef, &str) {
        (Arc::new(array), sql)
    }
    let decimal = |value, precision, scale| {
        Decimal128Array::from(vec![value]).with_precision_and_scale(precision, scale).unwrap()
    };
    let moment = "TIMESTAMP '2025-03-20 10:11:12.123'";
    let instant = TimestampMicrosecondArray::from(vec![MILLISECONDS * 1_000]);
    let instant = instant.with_timezone("Europe/Berlin");
    let members = vec![("at", Arc::new(instant.clone()) as ArrayRef)];
    let mut map = MapBuilder::new(None, StringBuilder::new(), Int64Builder::new());
    map.keys().append_value("k");
    map.values().append_value(1);
    map.append(true).unwrap();
    vec![
        case(BooleanArray::from(vec![true]), "true"),
        case(Int8Array::from(vec![-8]), "TINYINT '-8'"),
        case(Int16Array::from(vec![-16]), "SMALLINT '-16'"),
        case(Int32Array::from(vec![-32]), "-32"),
        case(Int64Array::from(vec![i64::MIN]), "BIGINT '-9223372036854775808'"),
        case(UInt8Array::from(vec![u8::MAX]), "SMALLINT '255'"),
        case(UInt16Array::from(vec![u16::MAX]), "65535"),
        case(UInt32Array::from(vec![u32::MAX]), "4294967295"),
        case(UInt64Array::from(vec![u64::MAX]), "DECIMAL '18446744073709551615'"),
        case(Float32Array::from(vec![1.5]), "REAL '1.5'"),
        case(Float64Array::from(vec![0.1]), "DOUBLE '0.1'"),
        case(decimal(-12_345, 5, 2), "-123.45"),
        case(decimal(1, 18, 4), "CAST(0.0001 AS decimal(18, 4))"),
        case(decimal(1, 38, 10), "CAST(0.0000000001 AS decimal(38, 10))"),
        case(StringArray::from(vec!["ü"]), "VARCHAR 'ü'"),
        case(StringViewArray::from(vec!["view"]), "VARCHAR 'view'"),
        case(DictionaryArray::<Int8Type>::from_iter(["word"]), "VARCHAR 'word'"),
        case(BinaryArray::from_vec(vec![b"\0\xff"]), "X'00ff'"),
        case(FixedSizeBinaryArray::try_from_iter([b"ab"].into_iter()).unwrap(), "X'6162'"),
        case(Date32Array::from(vec![-1]), "DATE '1969-12-31'"),
        case(Date64Array::from(vec![86_400_000]), "DATE '1970-01-02'"),
        case(Time32SecondArray::from(vec![3_723]), "VARCHAR '01:02:03'"),
        case(TimestampSecondArray::from(vec![1]), "TIMESTAMP '1970-01-01 00:00:01.000'"),
        case(TimestampMillisecondArray::from(vec![MILLISECONDS]), moment),
        case(TimestampNanosecondArray::from(vec![MILLISECONDS * 1_000_000 + 1]), moment),
        case(instant, moment),
        case(NullArray::new(1), "CAST(NULL AS varchar)"),
        case(
            ListArray::from_iter_primitive::<Int32Type, _, _>([Some([Some(1), None])]),
            "ARRAY[1, NULL]",
        ),
        case(map.finish(), "MAP(ARRAY[VARCHAR 'k'], ARRAY[BIGINT '1'])"),
        case(
            StructArray::try_from(members).unwrap(),
            "CAST(ROW(TIMESTAMP '2025-03-20 10:11:12.123') AS row(at timestamp(3)))",
        ),
    ]
}

fn arrow_stream(columns: impl IntoIterator<Item = ArrayRef>) -> Vec<u8> {
    let named = columns.into_iter().enumerate().map(|(n, array)| (format!("c{n}"), array));
    let batch = RecordBatch::try_from_iter(named).unwrap();
    let mut writer = StreamWriter::try_new(Vec::new(), &batch.schema()).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

#[test]
#[ignore = "needs servers"]
fn every_column_type_reads_back() {
    let (columns, expected): (Vec<_>, Vec<_>) = cases().into_iter().unzip();
    let input = arrow_stream(columns);
    let check = |(n, sql)| {
        format!(
            "IF(c{n} IS DISTINCT FROM {sql} OR typeof(c{n}) <> typeof({sql}), 'c{n} ' || typeof(c{n}))"
        )
    };
    let checks = Vec::from_iter(expected.into_iter().enumerate().map(check)).join(", ");
    for store in QUERYABLE {
        let lake = Lake::on(store);
        succeeds(lake.load_from(lake.file("arrow", &input), "append --partitioning false TRINO"));
        assert_eq!(lake.query(&format!("SELECT concat_ws(', ', {checks}) FROM {{t}}")), [""]);
    }
}

#[test]
#[ignore = "needs servers"]
fn keys_keep_their_types() {
    let lake = Lake::on(Store::S3);
    let keys = ["n", "b", "d", "x", "m", "ts"].map(|key| format!("--partition-column {key}"));
    let flags = format!("append {} --type m=decimal(5,2) TRINO", keys.join(" "));
    for _ in 0..2 {
        lake.write("id,n,b,d,x,m,ts\n1,-7,true,2025-03-20,1.5,2.50,2025-03-20T10:11:12Z\n", &flags);
    }
    let query = "SELECT count(*) FROM {t} WHERE n = -7 AND b AND d = DATE '2025-03-20' \
                 AND x = 1.5 AND m = 2.5 AND ts = TIMESTAMP '2025-03-20 10:11:12'";
    assert_eq!(lake.query(query), ["2"]);
}
