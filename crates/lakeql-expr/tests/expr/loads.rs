//! What a load asks of an expression besides its values.

use arrow_schema::DataType;
use chrono_tz::Tz;
use lakeql_expr::{Context, Expression, Origin};

use crate::{compile, evaluate, numbers, show};

#[test]
fn the_origin_is_given_with_each_batch() {
    let batch = numbers(&[1, 2]);
    let text = r"concat(regexp_extract(input_file_name(), '(\\w+)[.]csv'), '-', load_id(), '-', n)";
    let compiled = compile(text, &batch).unwrap();
    for (file, expected) in [("in/a.csv", "a-r1-1, a-r1-2"), ("in/b.csv", "b-r1-1, b-r1-2")] {
        let (values, _) = compiled.evaluate_rows_with(&batch, &Origin::new(Some(file), Some("r1")));
        assert_eq!(show(&values), expected);
    }
    assert_eq!(evaluate("length(input_file_name())", &batch), "0, 0");
    assert_eq!(evaluate("load_id()", &batch), "NULL, NULL");
    assert_eq!(evaluate("coalesce(upper(load_id()), 'none')", &batch), "none, none");
}

#[test]
fn an_expression_says_what_it_reads() {
    let reads = |text| {
        let expression = Expression::parse(text).unwrap();
        [expression.reads_clock(), expression.reads_file_name(), expression.reads_load_id()]
    };
    assert_eq!(reads("year(now())"), [true, false, false]);
    assert_eq!(reads("upper(INPUT_FILE_NAME())"), [false, true, false]);
    assert_eq!(reads("cast(load_id() AS int)"), [false, false, true]);
}

#[test]
fn a_condition_is_boolean() {
    let context = Context { time_zone: Tz::UTC, now: Default::default() };
    let schema = numbers(&[]).schema();
    let condition =
        |text| Expression::parse(text).unwrap().compile_condition(&schema, &context, &|_| None);
    for text in ["n > 1", "NULL"] {
        assert_eq!(condition(text).unwrap().data_type(), &DataType::Boolean);
    }
    assert!(
        condition("n + 1").unwrap_err().message.contains("must be BOOLEAN, but this is BIGINT")
    );
    assert!(condition("nn > 1").unwrap_err().message.contains("did you mean 'n'"));
}

#[test]
fn renamed_columns_compare_equal() {
    let typed = Expression::parse("MD5(cast(`E Mail` AS string)) || b").unwrap();
    let renamed = typed.map_columns(|path| (path == ["E Mail"]).then(|| vec!["e_mail".into()]));
    let stored = Expression::parse("md5(CAST(e_mail AS STRING)) || b").unwrap();
    assert_eq!(renamed.canonical(), stored.canonical());
}
