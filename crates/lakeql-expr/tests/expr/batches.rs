//! Names, the context, and the forms that columns take.

use std::sync::Arc;

use arrow_array::builder::{Int32Builder, MapBuilder, StringBuilder};
use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, Int64Type};
use arrow_array::{
    ArrayRef, Date32Array, Int64Array, ListArray, RecordBatch, StructArray,
    TimestampNanosecondArray,
};
use arrow_schema::{DataType, Field};
use chrono::DateTime;
use chrono_tz::Tz;
use lakeql_expr::{Compiled, Context, Expression};

use crate::{batch_of, compile, compile_in, evaluate, numbers, show};

fn named(names: &[&str]) -> RecordBatch {
    let columns = names
        .iter()
        .zip(0..)
        .map(|(name, value)| (name, Arc::new(Int64Array::from(vec![value])) as ArrayRef));
    RecordBatch::try_from_iter(columns).unwrap()
}

#[test]
fn an_expression_keeps_its_text_and_lists_its_columns() {
    let text = "concat(geo.`the city`, tags[i],  i, timestampadd(DAY, 1, current_date))";
    let expression = Expression::parse(text).unwrap();
    assert_eq!(expression.to_string(), text);
    assert_eq!(expression.columns(), [vec!["geo", "the city"], vec!["tags"], vec!["i"]]);
    fn is_shareable<T: Clone + Send + Sync>() {}
    is_shareable::<(Expression, Compiled)>();
}

#[test]
fn the_canonical_form_ignores_only_spelling() {
    let canonical = |text| Expression::parse(text).unwrap().canonical();
    assert_eq!(
        canonical("YEAR( cast(ts as date) )div 10"),
        "div(year(cast(`ts` AS DATE)), INT '10')"
    );
    assert_eq!(
        canonical("year(CAST(`ts` AS DATE)) DIV 10"),
        "div(year(cast(`ts` AS DATE)), INT '10')"
    );
    assert_ne!(canonical("date_format(d, 'MM')"), canonical("date_format(d, 'mm')"));
    assert_ne!(canonical("(a + b) * c"), canonical("a + b * c"));
}

#[test]
fn names_match_exactly_then_in_any_case_then_by_alias() {
    let batch = named(&["id", "ID", "Gross Price", "a.b"]);
    let alias = |path: &[String]| {
        (path == ["gross_price"] || path == ["id"]).then(|| vec!["Gross Price".to_owned()])
    };
    let context = Context { time_zone: Tz::UTC, now: DateTime::UNIX_EPOCH };
    let expression = Expression::parse("concat(id, ID, `gross price`, gross_price, a.b)").unwrap();
    let compiled = expression.compile(&batch.schema(), &context, &alias).unwrap();
    assert_eq!(show(&compiled.evaluate(&batch).unwrap()), "01223");
    assert!(compile("Id", &batch).unwrap_err().message.contains("could be 'id' or 'ID'"));
}

#[test]
fn keywords_and_any_script_can_name_columns() {
    let names = [
        "date",
        "timestamp",
        "year",
        "interval",
        "Div",
        "user",
        "order",
        "position",
        "floor",
        "end",
        "value",
        "trim",
        "r",
        "x",
        "价格",
        "localtime",
    ];
    let batch = named(&names);
    for (index, name) in names.iter().enumerate() {
        assert_eq!(
            evaluate(&format!("abs({name} + 1) - 1 + 0 * {name}"), &batch),
            index.to_string()
        );
    }
}

#[test]
fn the_clock_is_the_contexts() {
    let batch = numbers(&[1, 2]);
    assert_eq!(
        evaluate("concat(NOW(), ' ', current_date)", &batch.slice(0, 1)),
        "2026-01-05 23:59:59 2026-01-05"
    );
    let in_tokyo = compile_in(Tz::Asia__Tokyo, "date(current_timestamp)", &batch).unwrap();
    assert_eq!(show(&in_tokyo.evaluate(&batch).unwrap()), "2026-01-06, 2026-01-06");
    assert_eq!(
        compile("NULL", &batch).unwrap().evaluate(&batch).unwrap().data_type(),
        &DataType::Utf8
    );
}

#[test]
fn nanoseconds_round_down_to_microseconds() {
    let batch = batch_of("ts", TimestampNanosecondArray::from(vec![-1, 1999]).with_timezone("UTC"));
    assert_eq!(evaluate("unix_micros(ts)", &batch), "-1, 1");
}

#[test]
fn nested_values_are_reached_into() {
    let list = ListArray::from_iter_primitive::<Int64Type, _, _>([
        Some(vec![Some(1), Some(2)]),
        Some(vec![]),
        None,
    ]);
    let batch = batch_of("a", list);
    assert_eq!(
        evaluate("concat_ws(' ', size(a), get(a, 1), try_element_at(a, -2))", &batch),
        "2 2 1, 0, "
    );
    assert_eq!(evaluate("size(if(size(a) > 0, a, NULL))", &batch), "2, NULL, NULL");
    assert_eq!(compile("a[0]", &batch).unwrap().evaluate(&batch).unwrap_err().row, 1);

    let mut map = MapBuilder::new(None, StringBuilder::new(), Int32Builder::new());
    for (key, value) in [("x", 1), ("y", 2)] {
        map.keys().append_value(key);
        map.values().append_value(value);
        map.append(true).unwrap();
    }
    assert_eq!(evaluate("coalesce(m['y'] * 10, m.x)", &batch_of("m", map.finish())), "1, 20");

    let fields = vec![Field::new("Inner", DataType::Int64, true)].into();
    let parent = StructArray::new(
        fields,
        numbers(&[1, 2]).columns().to_vec(),
        Some(vec![true, false].into()),
    );
    assert_eq!(evaluate("s.inner", &batch_of("s", parent)), "1, NULL");
}

#[test]
fn date_format_shares_one_small_dictionary_between_batches() {
    let batch = |days: Vec<Option<i32>>| batch_of("d", Date32Array::from(days));
    let compiled = compile("date_format(d, 'yyyy-MM')", &batch(vec![])).unwrap();
    let first = compiled.evaluate(&batch((0..59).map(Some).collect())).unwrap();
    assert_eq!(show(first.as_dictionary::<Int32Type>().values()), "1970-01, 1970-02");

    let later = batch(vec![Some(31), None, Some(2_932_896), Some(i32::MAX), Some(-1)]);
    for _ in 0..2 {
        let (values, failures) = compiled.evaluate_rows(&later);
        assert_eq!(show(&values), "1970-02, NULL, 9999-12, NULL, 1969-12");
        assert_eq!(failures.iter().map(|failure| failure.row).collect::<Vec<_>>(), [3]);
    }
    let nulls = batch(vec![None, None]);
    assert_eq!(evaluate("date_format(d, 'yyyy')", &nulls), "NULL, NULL");
}
