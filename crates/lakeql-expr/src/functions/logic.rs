//! Comparison, three-valued logic, and choosing between values.

use std::cmp::Ordering;

use arrow_array::{Array, Int64Array, new_null_array};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::ArrowError;
use arrow_select::interleave::interleave;

use super::function::{Function, invoke};
use crate::cast::common_type;
use crate::engine::{Call, Column, Node, Reader, Rows, Value};
use crate::error::Fallible;
use crate::types::Type;

#[rustfmt::skip]
pub(super) const FUNCTIONS: &[Function] = &[
    Function("a = b, =(a: any, b: any) -> boolean", "Equal, also written `==`. Its opposite is `<>` or `!=`.",
        |call| compare(call, Ordering::is_eq)),
    Function("a < b, <(a: any, b: any) -> boolean", "Less. Text is ordered by its bytes, and NaN is greatest.",
        |call| compare(call, Ordering::is_lt)),
    Function("a <= b, <=(a: any, b: any) -> boolean", "Less or equal.",
        |call| compare(call, Ordering::is_le)),
    Function("a > b, >(a: any, b: any) -> boolean", "Greater.",
        |call| compare(call, Ordering::is_gt)),
    Function("a >= b, >=(a: any, b: any) -> boolean", "Greater or equal.",
        |call| compare(call, Ordering::is_ge)),
    Function("a <=> b, <=>, equal_null(a: any, b: any) -> boolean",
        "Equal, where NULL equals NULL. Its opposite is `IS DISTINCT FROM`.",
        |call| compare(call.accepting_nulls(), Ordering::is_eq)),
    Function("a [NOT] BETWEEN low AND high, between(a: any, low: any, high: any) -> boolean",
        "`a >= low AND a <= high`.",
        between),
    Function("a [NOT] IN (x,y), in(a: any, options: any...) -> boolean", "Whether `a` equals any of the options.",
        is_in),
    Function("a IS NULL, isnull(a: any) -> boolean", "Whether `a` is NULL.",
        |call| call.accepting_nulls().map(|row| Ok(row.is_null(0).into()))),
    Function("a IS NOT NULL, isnotnull(a: any) -> boolean", "Whether `a` has a value.",
        |call| call.accepting_nulls().map(|row| Ok((!row.is_null(0)).into()))),
    Function("a IS [NOT] TRUE, is true(a: boolean) -> boolean", "Whether `a` is true. Never NULL.",
        |call| call.accepting_nulls().map(|row| Ok((row.value(0) == true.into()).into()))),
    Function("a IS [NOT] FALSE, is false(a: boolean) -> boolean", "Whether `a` is false. Never NULL.",
        |call| call.accepting_nulls().map(|row| Ok((row.value(0) == false.into()).into()))),
    Function("NOT a, not(a: boolean) -> boolean", "The opposite.",
        |call| call.map_ints(|truth| Some(truth ^ 1))),
    Function("a AND b, and(a: boolean, b: boolean) -> boolean", "Both. `b` is skipped where `a` is false.",
        |call| connect(call, false)),
    Function("a OR b, or(a: boolean, b: boolean) -> boolean", "Either. `b` is skipped where `a` is true.",
        |call| connect(call, true)),
    Function("CASE WHEN test THEN a ... [ELSE b] END, case when(parts: any...) -> common type",
        "The value after the first test that is true.",
        case_when),
    Function("CASE x WHEN y THEN a ... [ELSE b] END, case(x: any, parts: any...) -> common type",
        "The value after the first `y` that equals `x`.",
        case_of),
    Function("if, iff(test: any, then: any, otherwise: any) -> common type", "`then` if the test is true.",
        case_when),
    Function("coalesce(values: any...) -> common type", "The first value that is not NULL.",
        coalesce),
    Function("nvl, ifnull(value: any, otherwise: any) -> common type", "`coalesce` of two values.",
        coalesce),
    Function("nvl2(value: any, then: any, otherwise: any) -> common type", "`then` if the value is not NULL.",
        nvl2),
    Function("nullif(a: any, b: any) -> as a", "`a`, or NULL if it equals `b`.",
        nullif),
    Function("greatest(first: any, others: any...) -> common type", "The greatest value that is not NULL.",
        |call| extreme(call, |a, b| b.compare(a))),
    Function("least(first: any, others: any...) -> common type", "The least value that is not NULL.",
        |call| extreme(call, |a, b| a.compare(b))),
];

fn compare(call: Call, holds: fn(Ordering) -> bool) -> Fallible<Node> {
    call.unify()?
        .returning(Type::Boolean)
        .map(move |row| Ok(holds(row.value(0).compare(&row.value(1))).into()))
}

/// The value that comes first in `order`.
fn extreme(call: Call, order: fn(&Value<'_>, &Value<'_>) -> Ordering) -> Fallible<Node> {
    if call.args.iter().any(|arg| arg.ty == Type::String) && common_type(&call.args)?.is_number() {
        return Err("text and numbers do not mix here; CAST one to the other's type".into());
    }
    call.unify()?.accepting_nulls().map(move |row| Ok(row.values().min_by(order).into()))
}

fn between(call: Call) -> Fallible<Node> {
    let bound = |name, arg: usize| {
        invoke(FUNCTIONS, name, call.with_args([call.args[0].clone(), call.args[arg].clone()]))
    };
    connect(call.with_args([bound(">=", 1)?, bound("<=", 2)?]), false)
}

fn is_in(call: Call) -> Fallible<Node> {
    let count = call.args.len();
    call.unify()?.returning(Type::Boolean).accepting_nulls().map(move |row| {
        let wanted = row.value(0);
        let is_found =
            !row.is_null(0) && (1..count).any(|arg| row.value(arg).compare(&wanted).is_eq());
        Ok(if !is_found && (0..count).any(|arg| row.is_null(arg)) {
            Value::Null
        } else {
            is_found.into()
        })
    })
}

/// The rows on which a boolean column is `truth`, and not null.
fn rows_that_are(truth: bool, column: &Column, len: usize) -> BooleanBuffer {
    let reader = Reader::new(column);
    BooleanBuffer::collect_bool(len, |row| {
        reader.int(row) == i64::from(truth) && !reader.is_null(row)
    })
}

/// AND if `decisive` is false, and OR if it is true.
fn connect(call: Call, decisive: bool) -> Fallible<Node> {
    call.map_lazily(move |args, rows| {
        let left = args[0].evaluate(rows);
        let decided = rows_that_are(decisive, &left, rows.len);
        let right = args[1].evaluate(&rows.within(Some(!&decided)));
        let decided = &decided | &rows_that_are(decisive, &right, rows.len);
        let opposite = &rows_that_are(!decisive, &left, rows.len)
            & &rows_that_are(!decisive, &right, rows.len);
        let values = decided.iter().map(|is_decided| i64::from(is_decided == decisive)).collect();
        Ok(Column::new(Int64Array::new(values, Some(NullBuffer::new(&decided | &opposite)))))
    })
}

/// Gives the arguments at `results` one type, which is the call's.
fn unify_results(mut call: Call, results: &[usize]) -> Fallible<Call> {
    let nodes = || results.iter().map(|arg| &call.args[*arg]);
    let ty = common_type(nodes())?;
    let shape = nodes()
        .find(|node| node.ty == Type::Nested)
        .map_or(ty.to_arrow(), |node| node.data_type.clone());
    for &arg in results {
        match call.ty(arg) {
            Type::Null => call.args[arg] = Node::null(ty, shape.clone()),
            Type::Nested if call.args[arg].data_type != shape => {
                return Err("the values differ in shape".into());
            }
            _ => call = call.cast_arg(arg, ty)?,
        }
    }
    Ok(call.returning_shape(ty, shape))
}

/// Assembles a result from columns that each supply some of its rows.
struct Choice<'a> {
    /// The rows that have no value yet.
    open: Rows<'a>,
    parts: Vec<Column>,
    /// For each row, a part and an index in it. The part after the last is null.
    picks: Vec<Option<(usize, usize)>>,
}

impl<'a> Choice<'a> {
    fn new(rows: &Rows<'a>) -> Self {
        Self { open: rows.clone(), parts: Vec::new(), picks: vec![None; rows.len] }
    }

    /// Lets `column` supply the rows in `subset` that have no value yet.
    fn take(&mut self, column: Column, subset: Option<BooleanBuffer>) {
        let subset = subset.unwrap_or_else(|| BooleanBuffer::new_set(self.open.len));
        for row in subset.set_indices().filter(|row| self.open.wants(*row)) {
            self.picks[row] = Some((self.parts.len(), if column.is_constant { 0 } else { row }));
        }
        self.parts.push(column);
        self.open = self.open.within(Some(!&subset));
    }

    fn finish(self) -> Result<Column, ArrowError> {
        let mut parts = self.parts.iter().map(Column::plain).collect::<Result<Vec<_>, _>>()?;
        let null = (parts.len(), 0);
        parts.push(new_null_array(parts[0].data_type(), 1));
        let parts: Vec<&dyn Array> = parts.iter().map(AsRef::as_ref).collect();
        if self.parts.iter().all(|part| part.is_constant) {
            let each_once: Vec<_> = (0..self.parts.len()).map(|part| (part, 0)).collect();
            let keys = self.picks.iter().map(|pick| pick.map(|(part, _)| part as i32)).collect();
            return Column::lookup(&interleave(&parts, &each_once)?, keys);
        }
        let picks: Vec<_> = self.picks.into_iter().map(|pick| pick.unwrap_or(null)).collect();
        interleave(&parts, &picks).map(Column::from)
    }
}

/// The arguments are pairs of a test and a result, and then perhaps a default.
fn case_when(mut call: Call) -> Fallible<Node> {
    let count = call.args.len();
    let (results, tests): (Vec<_>, Vec<_>) =
        (0..count).partition(|arg| arg % 2 == 1 || arg + 1 == count);
    for arg in tests {
        if !matches!(call.ty(arg), Type::Boolean | Type::Null) {
            return Err(format!("a test must be BOOLEAN, but is {}", call.ty(arg)));
        }
        call = call.cast_arg(arg, Type::Boolean)?;
    }
    unify_results(call, &results)?.map_lazily(|args, rows| {
        let mut choice = Choice::new(rows);
        let (arms, default) = args.as_chunks();
        for [test, result] in arms {
            let passed = Some(rows_that_are(true, &test.evaluate(&choice.open), rows.len));
            choice.take(result.evaluate(&choice.open.within(passed.clone())), passed);
        }
        if let [default] = default {
            choice.take(default.evaluate(&choice.open), None);
        }
        choice.finish()
    })
}

fn case_of(mut call: Call) -> Fallible<Node> {
    let subject = call.args.remove(0);
    for arg in (1..call.args.len()).step_by(2) {
        call.args[arg - 1] =
            invoke(FUNCTIONS, "=", call.with_args([subject.clone(), call.args[arg - 1].clone()]))?;
    }
    case_when(call)
}

fn coalesce(call: Call) -> Fallible<Node> {
    let all: Vec<_> = (0..call.args.len()).collect();
    unify_results(call, &all)?.map_lazily(|args, rows| {
        let mut choice = Choice::new(rows);
        for arg in args {
            let column = arg.evaluate(&choice.open);
            match column.valid(rows.len) {
                None if choice.parts.is_empty() => return Ok(column),
                valid => choice.take(column, valid),
            }
        }
        choice.finish()
    })
}

fn nvl2(mut call: Call) -> Fallible<Node> {
    call.args[0] = invoke(FUNCTIONS, "isnotnull", call.with_args([call.args[0].clone()]))?;
    case_when(call)
}

fn nullif(call: Call) -> Fallible<Node> {
    let null = call.clone().returning(Type::Null).null()?;
    case_when(call.with_args([invoke(FUNCTIONS, "=", call.clone())?, null, call.args[0].clone()]))
}
