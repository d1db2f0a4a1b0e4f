//! Reduces sqlparser's tree to [`Syntax`].

use sqlparser::ast::{
    AccessExpr, BinaryOperator, CaseWhen, CastKind, DataType, Expr, Function, FunctionArg,
    FunctionArgExpr, FunctionArguments, Ident, InTarget, Subscript, TrimWhereField, UnaryOperator,
    Value, ValueWithSpan,
};

use super::literal;
use super::source::{Source, TOO_DEEP};
use super::tree::{Kind, Syntax};
use crate::error::{Fallible, Problem, quoted};
use crate::types::Type;
use crate::values::parse_interval;

/// Limits nesting, because later stages recurse over the tree and would overflow the stack.
const MAX_DEPTH: usize = 128;

type Lowered = Result<Syntax, Problem>;

pub(super) fn lower(tree: &Expr, source: Source<'_>) -> Lowered {
    Lowering { source, depth: 0, position: 0 }.expr(tree)
}

#[derive(Clone, Copy)]
struct Lowering<'a> {
    source: Source<'a>,
    depth: usize,
    /// The nearest enclosing place that is known.
    position: usize,
}

impl Lowering<'_> {
    fn expr(self, expr: &Expr) -> Lowered {
        let inner = self.deeper()?;
        match expr {
            Expr::Identifier(name) => Ok(self.column(std::slice::from_ref(name))),
            Expr::CompoundIdentifier(path) => Ok(self.column(path)),
            Expr::CompoundFieldAccess { root, access_chain } => inner.access(root, access_chain),
            Expr::Nested(expr) | Expr::UnaryOp { op: UnaryOperator::Plus, expr } => {
                inner.expr(expr)
            }
            Expr::Value(value) => self.value(value, ""),
            Expr::TypedString(typed) => self.typed_string(&typed.data_type, &typed.value),
            Expr::Interval(interval) => inner.interval(&interval.value),
            Expr::Cast { kind, expr, data_type, format: None } => inner.cast(kind, expr, data_type),
            Expr::Function(function) => inner.function(function),
            Expr::Extract { field, expr, .. } => inner.extract(&field.to_string(), expr),
            Expr::UnaryOp { op: UnaryOperator::Minus, expr } => match &**expr {
                Expr::Value(value) if matches!(value.value, Value::Number(..)) => {
                    self.value(value, "-")
                }
                _ => inner.call("negative", &[expr]),
            },
            _ => inner.operator(expr),
        }
    }

    fn deeper(self) -> Result<Self, Problem> {
        if self.depth >= MAX_DEPTH {
            return Err(Problem::at(self.position, TOO_DEEP));
        }
        Ok(Self { depth: self.depth + 1, ..self })
    }

    fn unsupported(self) -> Problem {
        Problem::at(self.position, "this kind of SQL is not supported in an expression")
    }

    fn operator(self, expr: &Expr) -> Lowered {
        let (name, args, negated) = as_call(expr).ok_or_else(|| self.unsupported())?;
        let syntax = self.call(&name, &args)?;
        Ok(if negated { call("not", vec![syntax]) } else { syntax })
    }

    fn call(self, name: &str, args: &[&Expr]) -> Lowered {
        let mut lowered = Vec::with_capacity(args.len());
        for arg in args {
            lowered.push(self.expr(arg)?);
        }
        Ok(call(name, lowered))
    }

    fn column(self, path: &[Ident]) -> Syntax {
        let position = path.first().map_or(0, |name| self.source.position(name.span.start));
        Syntax {
            position,
            kind: Kind::Column(path.iter().map(|name| name.value.clone()).collect()),
        }
    }

    fn access(mut self, root: &Expr, chain: &[AccessExpr]) -> Lowered {
        for _ in chain {
            self = self.deeper()?;
        }
        let mut syntax = self.expr(root)?;
        for step in chain {
            let key = match (step, &mut syntax.kind) {
                (AccessExpr::Dot(Expr::Identifier(name)), Kind::Column(path)) => {
                    path.push(name.value.clone());
                    continue;
                }
                (AccessExpr::Dot(Expr::Identifier(name)), _) => {
                    string(&name.value, syntax.position)
                }
                (AccessExpr::Subscript(Subscript::Index { index }), _) => self.expr(index)?,
                _ => return Err(self.unsupported()),
            };
            syntax = call("[]", vec![syntax, key]);
        }
        Ok(syntax)
    }

    fn value(self, value: &ValueWithSpan, sign: &str) -> Lowered {
        let position = self.source.position(value.span.start);
        let kind = match &value.value {
            Value::Null => Kind::Literal(Type::Null, String::new()),
            Value::Boolean(truth) => Kind::Literal(Type::Boolean, truth.to_string()),
            Value::SingleQuotedString(text) => Kind::Literal(Type::String, text.clone()),
            Value::HexStringLiteral(digits) => {
                Kind::Call("unhex".into(), vec![string(digits, position)])
            }
            Value::Number(digits, is_long) => {
                let suffix = if *is_long { "L" } else { "" };
                placed(position, literal::number(&format!("{sign}{digits}{suffix}")))?
            }
            _ => return Err(Self { position, ..self }.unsupported()),
        };
        Ok(Syntax { position, kind })
    }

    fn typed_string(self, data_type: &DataType, value: &ValueWithSpan) -> Lowered {
        let Syntax { position, kind: Kind::Literal(_, text) } = self.value(value, "")? else {
            return Err(self.unsupported());
        };
        Ok(Syntax { position, kind: Kind::Literal(placed(position, named_type(data_type))?, text) })
    }

    fn interval(self, value: &Expr) -> Lowered {
        let Syntax { position, kind: Kind::Literal(_, text) } = self.expr(value)? else {
            return Err(self.unsupported());
        };
        let (ty, amount) = placed(position, parse_interval(&text))?;
        Ok(Syntax { position, kind: Kind::Literal(ty, amount.to_string()) })
    }

    fn cast(self, kind: &CastKind, value: &Expr, data_type: &DataType) -> Lowered {
        let value = Box::new(self.expr(value)?);
        let (position, or_null) =
            (value.position, matches!(kind, CastKind::TryCast | CastKind::SafeCast));
        let to = placed(position, named_type(data_type))?;
        Ok(Syntax { position, kind: Kind::Cast { value, to, or_null } })
    }

    fn extract(self, field: &str, value: &Expr) -> Lowered {
        let value = self.expr(value)?;
        let field = string(&field.trim_matches('\'').to_ascii_lowercase(), value.position);
        Ok(call("date_part", vec![field, value]))
    }

    fn function(mut self, function: &Function) -> Lowered {
        let written = function
            .name
            .0
            .first()
            .and_then(|part| part.as_ident())
            .ok_or_else(|| self.unsupported())?;
        self.position = self.source.position(written.span.start);
        let name = written.value.to_lowercase();
        let args = match &function.args {
            // sqlparser takes a bare `localtime` or `current_time` for a call.
            FunctionArguments::None if name.ends_with("time") => {
                return Ok(self.column(std::slice::from_ref(written)));
            }
            _ => plain_arguments(function).ok_or_else(|| self.unsupported())?,
        };
        let mut syntax = self.call(&name, &args)?;
        syntax.position = self.position;
        if let Kind::Call(name, args) = &mut syntax.kind {
            quote_unit(name, args);
        }
        Ok(syntax)
    }
}

fn placed<T>(position: usize, outcome: Fallible<T>) -> Result<T, Problem> {
    outcome.map_err(|message| Problem::at(position, message))
}

fn call(name: &str, args: Vec<Syntax>) -> Syntax {
    let position = args.iter().map(|arg| arg.position).min().unwrap_or(0);
    Syntax { position, kind: Kind::Call(name.to_owned(), args) }
}

fn string(text: &str, position: usize) -> Syntax {
    Syntax { position, kind: Kind::Literal(Type::String, text.to_owned()) }
}

fn named_type(data_type: &DataType) -> Fallible<Type> {
    let name = data_type.to_string();
    Type::from_sql(&name).ok_or_else(|| {
        format!(
            "unknown type {}; use BOOLEAN, INT, BIGINT, DOUBLE, DECIMAL(p,s) with p up to 38, STRING, DATE or TIMESTAMP",
            quoted(&name)
        )
    })
}

/// In `timestampadd(HOUR, 1, ts)` and its synonyms, the first word is no column.
fn quote_unit(name: &mut String, args: &mut [Syntax]) {
    let [unit, _, _] = args else { return };
    *name = match name.as_str() {
        "timestampadd" | "dateadd" | "date_add" => "timestampadd".into(),
        "timestampdiff" | "datediff" | "date_diff" => "timestampdiff".into(),
        _ => return,
    };
    if let Kind::Column(path) = &unit.kind {
        *unit = string(&path.join(".").to_lowercase(), unit.position);
    }
}

/// The arguments of a call that has no trace of aggregation, windows or named arguments.
fn plain_arguments(function: &Function) -> Option<Vec<&Expr>> {
    let is_plain = function.name.0.len() == 1
        && function.parameters == FunctionArguments::None
        && function.over.is_none()
        && function.filter.is_none()
        && function.null_treatment.is_none()
        && function.within_group.is_empty();
    match &function.args {
        FunctionArguments::None => Some(Vec::new()),
        FunctionArguments::List(list)
            if is_plain && list.duplicate_treatment.is_none() && list.clauses.is_empty() =>
        {
            let plain = list.args.iter().map(|arg| match arg {
                FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => Some(expr),
                _ => None,
            });
            plain.collect()
        }
        _ => None,
    }
}

/// The function behind an operator or a special form, its arguments, and whether NOT applies.
fn as_call(expr: &Expr) -> Option<(String, Vec<&Expr>, bool)> {
    let (name, args, negated): (&str, Vec<&Expr>, bool) = match expr {
        Expr::BinaryOp { left, op: BinaryOperator::NotEq, right } => ("=", vec![left, right], true),
        Expr::BinaryOp { left, op, right } => {
            return Some((op.to_string().to_ascii_lowercase(), vec![left, right], false));
        }
        Expr::UnaryOp { op: UnaryOperator::Not | UnaryOperator::BangNot, expr } => {
            ("not", vec![expr], false)
        }
        Expr::UnaryOp { op: UnaryOperator::BitwiseNot, expr } => ("~", vec![expr], false),
        Expr::IsNull(value) | Expr::IsUnknown(value) => ("isnull", vec![value], false),
        Expr::IsNotNull(value) | Expr::IsNotUnknown(value) => ("isnotnull", vec![value], false),
        Expr::IsTrue(value) => ("is true", vec![value], false),
        Expr::IsNotTrue(value) => ("is true", vec![value], true),
        Expr::IsFalse(value) => ("is false", vec![value], false),
        Expr::IsNotFalse(value) => ("is false", vec![value], true),
        Expr::IsDistinctFrom(left, right) => ("<=>", vec![left, right], true),
        Expr::IsNotDistinctFrom(left, right) => ("<=>", vec![left, right], false),
        Expr::Between { expr, negated, low, high } => ("between", vec![expr, low, high], *negated),
        Expr::In { expr, target: InTarget::List(list), negated, .. } => {
            ("in", [&**expr].into_iter().chain(list).collect(), *negated)
        }
        Expr::Like { negated, any: false, expr, pattern, escape_char } => {
            ("like", present([Some(expr), Some(pattern), escape_char.as_deref()]), *negated)
        }
        Expr::ILike { negated, any: false, expr, pattern, escape_char } => {
            ("ilike", present([Some(expr), Some(pattern), escape_char.as_deref()]), *negated)
        }
        Expr::RLike { negated, expr, pattern, .. } => ("rlike", vec![expr, pattern], *negated),
        Expr::Position { expr, r#in } => ("position", vec![expr, r#in], false),
        Expr::Substring { expr, substring_from: from @ Some(_), substring_for, .. } => {
            ("substring", present([Some(expr), from.as_deref(), substring_for.as_deref()]), false)
        }
        // With a comma, Spark's TRIM takes the characters first.
        Expr::Trim { expr, trim_characters: Some(rest), .. } => {
            ("btrim", rest.iter().chain([&**expr]).collect(), false)
        }
        Expr::Trim { expr, trim_where: None | Some(TrimWhereField::Both), trim_what, .. } => {
            ("btrim", present([Some(expr), trim_what.as_deref(), None]), false)
        }
        Expr::Trim { expr, trim_where: Some(side), trim_what, .. } => {
            let name = if *side == TrimWhereField::Leading { "ltrim" } else { "rtrim" };
            (name, present([trim_what.as_deref(), Some(expr), None]), false)
        }
        Expr::Case { operand, conditions, else_result, .. } => {
            let arms =
                conditions.iter().flat_map(|CaseWhen { condition, result }| [condition, result]);
            let args = operand.as_deref().into_iter().chain(arms).chain(else_result.as_deref());
            (if operand.is_some() { "case" } else { "case when" }, args.collect(), false)
        }
        _ => return None,
    };
    Some((name.to_owned(), args, negated))
}

fn present(args: [Option<&Expr>; 3]) -> Vec<&Expr> {
    args.into_iter().flatten().collect()
}
