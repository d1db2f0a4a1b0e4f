use std::sync::LazyLock;

use arrow_array::{Date32Array, RecordBatch, UInt32Array};
use arrow_schema::DataType;
use chrono::NaiveDate;
use chrono_tz::Tz;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::spark::{edge_values, questions};
use crate::{batch_of, compile_in, evaluate, texts};

static EDGE_VALUES: LazyLock<RecordBatch> = LazyLock::new(edge_values);

/// The batch with its text as dictionaries.
fn with_dictionaries(batch: &RecordBatch) -> RecordBatch {
    let coded = DataType::Dictionary(Box::new(DataType::Int32), Box::new(DataType::Utf8));
    let columns = batch.schema_ref().fields().iter().zip(batch.columns()).map(|(field, column)| {
        let is_text = column.data_type() == &DataType::Utf8;
        (
            field.name(),
            if is_text { arrow_cast::cast(column, &coded).unwrap() } else { column.clone() },
        )
    });
    RecordBatch::try_from_iter(columns).unwrap()
}

#[test]
fn a_rows_result_does_not_depend_on_its_batch() {
    let plain = &*EDGE_VALUES;
    let order = [6, 5, 4, 3, 2, 1, 0, 0, 1, 2, 3, 4, 5, 6];
    let shuffled =
        arrow_select::take::take_record_batch(plain, &UInt32Array::from(order.to_vec())).unwrap();
    let coded = with_dictionaries(&shuffled);
    for (zone, text) in questions() {
        let Ok(compiled) = compile_in(zone, &format!("string({text})"), plain) else { continue };
        let outcomes = |batch: &RecordBatch| {
            let (values, failures) = compiled.evaluate_rows(batch);
            let mut outcomes: Vec<_> = texts(&values).into_iter().map(Ok).collect();
            failures.into_iter().for_each(|failure| outcomes[failure.row] = Err(failure.message));
            outcomes
        };
        let expected = outcomes(plain);
        let expected = order.map(|row| expected[row as usize].clone());
        for (start, len) in [(0, 14), (1, 12), (3, 1), (2, 0)] {
            assert_eq!(outcomes(&coded.slice(start, len)), expected[start..start + len], "{text}");
        }
    }
}

/// Calls of any documented function, and any operator, on any arguments.
fn any_expression() -> impl Strategy<Value = String> {
    let reference = lakeql_expr::function_reference();
    let names = reference
        .lines()
        .filter_map(|line| Some(line.strip_prefix("| `")?.split_once('(')?.0.to_owned()));
    let names: Vec<_> =
        names.filter(|name| !name.contains([' ', '`']) && name != "repeat").collect();
    let leaves = "b y i k n f x m w s q u z d ts tn NULL 0 -1 '' 'day' 'yyyy' timestamp_micros(n) date_from_unix_date(i)";
    let leaves = leaves.split(' ').chain([
        "INTERVAL 1 DAY",
        "INTERVAL 9 HOURS * n",
        "INTERVAL 1 MONTH * i",
        "split(s, '')",
    ]);
    select(leaves.map(str::to_owned).collect::<Vec<_>>()).prop_recursive(2, 6, 3, move |inner| {
        let operators = select(&["+", "-", "*", "/", "%", "DIV", "<", "||", "AND", "&", "<<", "LIKE"][..]);
        prop_oneof![
            3 => (select(names.clone()), vec(inner.clone(), 0..4)).prop_map(|(name, args)| format!("{name}({})", args.join(", "))),
            1 => (inner.clone(), operators, inner).prop_map(|(a, operator, b)| format!("({a} {operator} {b})")),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_call_gives_an_error_or_a_value_of_its_type(
        texts in vec(any_expression(), 16),
        zone in select(&[Tz::UTC, Tz::America__New_York][..]),
    ) {
        for text in texts {
            let Ok(compiled) = compile_in(zone, &text, &EDGE_VALUES) else { continue };
            let (values, failures) = compiled.evaluate_rows(&EDGE_VALUES);
            prop_assert_eq!(values.len(), EDGE_VALUES.num_rows(), "{}", text);
            let is_coded = compiled.data_type() == &DataType::Utf8 && matches!(values.data_type(), DataType::Dictionary(..));
            prop_assert!(is_coded || values.data_type() == compiled.data_type(), "{}", text);
            prop_assert!(failures.iter().all(|failure| values.is_null(failure.row)), "{}", text);
        }
    }

    #[test]
    fn date_fields_agree_with_chrono(days in vec(prop_oneof![-30_000..30_000, -90_000_000..90_000_000], 64)) {
        let date = |day: &i32| NaiveDate::from_epoch_days(*day).unwrap().format("%-Y/%-m/%-d").to_string().replace('+', "");
        let expected: Vec<_> = days.iter().map(date).collect();
        let batch = batch_of("d", Date32Array::from(days));
        prop_assert_eq!(evaluate("concat_ws('/', year(d), month(d), day(d))", &batch), expected.join(", "));
    }

    #[test]
    fn any_text_gives_an_expression_or_an_error_within_it(
        text in r#"([ns1é.,()\[\]'"`\\:+\n -]|INTERVAL |DAY |CAST\(| AS |CASE |DATE ){0,14}"#,
    ) {
        if let Err(error) = compile_in(Tz::UTC, &text, &EDGE_VALUES) {
            prop_assert!(error.position <= text.chars().count() && error.to_string().ends_with('^'));
        }
    }
}
