use std::collections::HashSet;
use std::sync::Arc;

use arrow_array::types::{Float64Type, Int8Type};
use arrow_array::*;
use arrow_schema::Field;
use chrono::DateTime;
use lakeql_partition::{Groups, Layout, Point, Reason, geometries_to_wkb};
use proptest::option::weighted;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{generate, mode, partitioner, scheme};

fn array(array: impl Array + 'static) -> ArrayRef {
    Arc::new(array)
}

fn object(fields: Vec<(&str, ArrayRef)>, valid: Vec<bool>) -> ArrayRef {
    let schema = fields
        .iter()
        .map(|(name, child)| Field::new(*name, child.data_type().clone(), true))
        .collect();
    array(StructArray::new(
        schema,
        fields.into_iter().map(|(_, child)| child).collect(),
        Some(valid.into()),
    ))
}

/// Each row's path, or the reason that it has none.
fn outcomes(layout: &Layout, name: &str, column: ArrayRef) -> Vec<String> {
    let mut grouper = partitioner(layout).batch_grouper();
    let groups = grouper.group(&RecordBatch::try_from_iter([(name, column)]).unwrap());
    let mut reasons = groups.errors.iter().map(|error| error.reason.to_string());
    let outcome = |id| {
        if id == Groups::REJECTED { reasons.next().unwrap() } else { grouper.path(id).to_string() }
    };
    groups.ids.iter().copied().map(outcome).collect()
}

#[test]
fn typed_values_print_as_in_spark() {
    let decimals = Decimal128Array::from(vec![1250, -5]).with_precision_and_scale(9, 2).unwrap();
    let times = TimestampMillisecondArray::from(vec![1_742_481_045_000, -500]);
    for (column, expected) in [
        (array(decimals), ["k=12.50", "k=-0.05"]),
        (array(times), ["k=2025-03-20 14%3A30%3A45", "k=1969-12-31 23%3A59%3A59.5"]),
        (array(Date32Array::from(vec![20_167, i32::MAX])), ["k=2025-03-20", "invalid_date"]),
        (array(Date64Array::from(vec![-1, i64::MIN])), ["k=1969-12-31", "invalid_date"]),
        (array(Float32Array::from(vec![0.1, f32::NEG_INFINITY])), ["k=0.1", "k=-Infinity"]),
        (array(Float64Array::from(vec![f64::NAN, -0.0])), ["k=NaN", "k=-0.0"]),
        (array(UInt64Array::from(vec![u64::MAX, 0])), ["k=18446744073709551615", "k=0"]),
        (array(BooleanArray::from(vec![Some(true), None])), ["k=true", "null"]),
        (array(BinaryArray::from_opt_vec(vec![Some(b"a"), None])), ["invalid_value", "null"]),
        (array(NullArray::new(2)), ["null", "null"]),
    ] {
        assert_eq!(outcomes(&mode("k=k"), "k", column), expected);
    }
}

#[test]
fn extreme_timestamps_are_invalid_dates() {
    let column = array(TimestampSecondArray::from(vec![i64::MIN, i64::MAX]).with_timezone("UTC"));
    let batch = RecordBatch::try_from_iter([("d", column)]).unwrap();
    let groups = partitioner(&mode("d"))
        .with_time_zone(lakeql_partition::Tz::Japan)
        .batch_grouper()
        .group(&batch);
    assert_eq!(
        groups.errors.iter().map(|error| error.reason).collect::<Vec<_>>(),
        [Reason::InvalidDate; 2]
    );
}

#[test]
fn a_null_struct_has_null_fields_and_an_absent_column_is_missing() {
    let device =
        object(vec![("os", array(StringArray::from(vec!["ios", "hidden"])))], vec![true, false]);
    assert_eq!(outcomes(&mode("os=device.os"), "device", device.clone()), ["os=ios", "null"]);
    assert_eq!(outcomes(&mode("os=other"), "device", device), ["missing", "missing"]);
}

#[test]
fn geojson_structs_are_points() {
    let coordinates =
        ListArray::from_iter_primitive::<Float64Type, _, _>(vec![
            Some([Some(-75.0), Some(38.0)]);
            3
        ]);
    let kinds = StringArray::from(vec!["Point", "Circle", "Point"]);
    let geom = object(
        vec![("type", array(kinds)), ("coordinates", array(coordinates))],
        vec![true, true, false],
    );
    let wkb = geometries_to_wkb(&geom);
    assert_eq!(
        wkb.iter().map(|bytes| bytes.and_then(Point::from_wkb)).collect::<Vec<_>>(),
        [Point::from_text("POINT(-75 38)"), None, None]
    );
    assert_eq!(outcomes(&scheme("z2-10bit"), "geom", geom), ["0617", "invalid_value", "null"]);
    assert_eq!(outcomes(&scheme("z2-10bit"), "geom", array(wkb)), ["0617", "null", "null"]);
}

#[test]
fn ids_stay_exact_past_the_size_of_the_caches() {
    let mut grouper = partitioner(&mode("a/b/t:second")).batch_grouper();
    let column = |values: Vec<i64>| array(Int64Array::from(values));
    for start in [0, 70_000, 140_000] {
        let rows = start..start + 70_000;
        let keys = column(rows.clone().map(|row| (row % 600) << 20).collect());
        let times = array(TimestampSecondArray::from_iter_values(rows.clone()));
        let groups = grouper.group(
            &RecordBatch::try_from_iter([("a", keys.clone()), ("b", keys), ("t", times)]).unwrap(),
        );
        assert!(rows.zip(groups.ids).all(|(row, id)| i64::from(id) == row % 600));
    }
    assert_eq!(grouper.path(61).as_str(), "a=63963136/b=63963136/second=01");
}

#[derive(Clone, Debug)]
struct Row {
    text: Option<String>,
    number: Option<i64>,
    seconds: Option<i64>,
    x: Option<f64>,
    y: Option<f64>,
}

fn rows() -> impl Strategy<Value = Vec<Row>> {
    let odd_text = proptest::sample::select(vec![String::new(), "\\N".into(), "x".repeat(300)]);
    let text = prop_oneof![9 => generate::text(), 1 => odd_text];
    let number = prop_oneof![-20..20_i64, any::<i64>()];
    let (x, y) = (generate::degrees(190.0), generate::degrees(90.0));
    let fields = (
        weighted(0.9, text),
        weighted(0.9, number),
        weighted(0.9, generate::seconds()),
        weighted(0.9, x),
        weighted(0.9, y),
    );
    proptest::collection::vec(
        fields.prop_map(|(text, number, seconds, x, y)| Row { text, number, seconds, x, y }),
        1..30,
    )
}

/// The same rows as JSON and as a batch. `variant` picks the Arrow types.
fn both_forms(rows: &[Row], variant: usize) -> (Vec<Value>, RecordBatch) {
    let time_text = |seconds| match (variant % 5, DateTime::from_timestamp(seconds, 0).unwrap()) {
        (0, at) => at.date_naive().to_string(),
        (1, at) => at.naive_utc().to_string(),
        (_, at) => at.to_rfc3339(),
    };
    let wkt = |row: &Row| row.x.zip(row.y).map(|(x, y)| format!("POINT ({x} {y})"));
    let record = |row: &Row| json!({ "k": row.text, "n": row.number, "dtg": row.seconds.map(time_text), "x": row.x, "y": row.y, "geom": wkt(row) });
    let texts = rows.iter().map(|row| row.text.as_deref());
    let k = match variant % 4 {
        0 => array(StringArray::from_iter(texts)),
        1 => array(LargeStringArray::from_iter(texts)),
        2 => array(StringViewArray::from_iter(texts)),
        _ => array(DictionaryArray::<Int8Type>::from_iter(texts)),
    };
    let times = |scale: i64| rows.iter().map(move |row| row.seconds.map(|seconds| seconds * scale));
    let dtg = match variant % 5 {
        0 => array(Date32Array::from_iter(
            times(1).map(|time| time.map(|seconds| seconds.div_euclid(86_400) as i32)),
        )),
        1 => array(TimestampMillisecondArray::from_iter(times(1_000))),
        2 => array(TimestampSecondArray::from_iter(times(1)).with_timezone("+09:00")),
        3 => array(TimestampMicrosecondArray::from_iter(times(1_000_000)).with_timezone("UTC")),
        _ => array(StringArray::from_iter(times(1).map(|time| time.map(time_text)))),
    };
    let n = array(Int64Array::from_iter(rows.iter().map(|row| row.number)));
    let x = array(Float64Array::from_iter(rows.iter().map(|row| row.x)));
    let y = array(Float64Array::from_iter(rows.iter().map(|row| row.y)));
    let geom = array(StringArray::from_iter(rows.iter().map(wkt)));
    let batch = RecordBatch::try_from_iter([
        ("k", k),
        ("n", n),
        ("dtg", dtg),
        ("x", x),
        ("y", y),
        ("geom", geom),
    ]);
    (rows.iter().map(record).collect(), batch.unwrap())
}

proptest! {
    #[test]
    fn the_kernel_agrees_with_the_one_record_form(
        layout in generate::layouts(),
        zone in generate::zones(),
        null_partitions: bool,
        batches in proptest::collection::vec((rows(), prop_oneof![Just(3), 0..20_usize], 0..2_usize), 1..4),
    ) {
        let partitioner = partitioner(&layout).with_time_zone(zone).with_null_partitions(null_partitions);
        let mut grouper = partitioner.batch_grouper();
        let (mut placed, mut seen) = (Vec::new(), HashSet::new());
        for (rows, variant, skipped) in batches {
            let (records, batch) = both_forms(&rows, variant);
            let groups = grouper.group(&batch.slice(skipped, rows.len() - skipped));
            prop_assert_eq!(groups.ids.len(), rows.len() - skipped);
            let mut errors = Vec::new();
            for ((index, record), id) in (0..).zip(&records[skipped..]).zip(groups.ids) {
                let outcome = partitioner.path(record, index);
                prop_assert_eq!(outcome.is_err(), id == Groups::REJECTED);
                match outcome {
                    Ok(path) => placed.push((id, path)),
                    Err(error) => errors.push(error.to_string()),
                }
            }
            prop_assert_eq!(groups.errors.iter().map(ToString::to_string).collect::<Vec<_>>(), errors);
        }
        for (id, path) in placed {
            prop_assert_eq!(grouper.path(id), &path);
            seen.insert(path);
        }
        prop_assert_eq!(grouper.paths().len(), seen.len());
    }
}
