//! What a condition gives for groups of rows, when only the range of each column is known.

use std::ops::{BitAnd, BitOr, Not};

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, BooleanArray};
use arrow_schema::{DataType, Schema};
use chrono_tz::Tz;

use crate::bind::Binder;
use crate::context::{Context, Origin};
use crate::engine::{Node, Rows};
use crate::syntax::{Kind, Syntax};
use crate::types::Type;

/// What is known of one column in each of several groups of rows, such as files.
#[derive(Clone, Debug)]
pub enum ColumnRanges {
    /// Within a group, every row has the same value.
    Constant(ArrayRef),
    /// Within a group, the values lie between two bounds, which need not be among them.
    Between {
        /// No value is less. Null if that is unknown.
        least: ArrayRef,
        /// No value is greater, and NaN counts as the greatest. Null if that is unknown.
        greatest: ArrayRef,
        /// Which rows are null.
        nulls: Vec<Verdict>,
    },
}

/// For which of a group's rows something is true.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Certainly for none.
    NoRow,
    /// Certainly for all.
    EveryRow,
    /// Only the rows can tell.
    Unknown,
}

/// The values that a condition may take within one group.
#[derive(Clone, Copy)]
struct Possible {
    yes: bool,
    no: bool,
    null: bool,
}

impl Possible {
    const ANYTHING: Self = Self { yes: true, no: true, null: true };

    fn verdict(self) -> Verdict {
        match self {
            Self { yes: false, .. } => Verdict::NoRow,
            Self { no: false, null: false, .. } => Verdict::EveryRow,
            _ => Verdict::Unknown,
        }
    }
}

impl Not for Possible {
    type Output = Self;

    fn not(self) -> Self {
        Self { yes: self.no, no: self.yes, ..self }
    }
}

impl BitAnd for Possible {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        let null = self.null && (other.yes || other.null) || other.null && self.yes;
        Self { yes: self.yes && other.yes, no: self.no || other.no, null }
    }
}

impl BitOr for Possible {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        !(!self & !other)
    }
}

/// Bounds are compared by the same code as rows are, so the two cannot disagree on types or order.
pub(crate) struct Judge<'a> {
    pub(crate) schema: &'a Schema,
    pub(crate) context: Context,
    pub(crate) ranges: &'a [ColumnRanges],
    pub(crate) groups: usize,
}

impl Judge<'_> {
    pub(crate) fn verdicts(&self, condition: &Syntax) -> Vec<Verdict> {
        self.judge(condition).into_iter().map(Possible::verdict).collect()
    }

    fn judge(&self, condition: &Syntax) -> Vec<Possible> {
        self.try_judge(condition).unwrap_or_else(|| vec![Possible::ANYTHING; self.groups])
    }

    fn try_judge(&self, condition: &Syntax) -> Option<Vec<Possible>> {
        if self.is_constant(condition) {
            return self.of_constant(condition);
        }
        let Kind::Call(name, args) = &condition.kind else {
            let truth = Syntax { position: 0, kind: Kind::Literal(Type::Boolean, "true".into()) };
            return self.compare("=", condition, &truth);
        };
        Some(match (name.as_str(), &args[..]) {
            ("not", [inner]) => self.judge(inner).into_iter().map(Not::not).collect(),
            ("and", [a, b]) => combine(self.judge(a), self.judge(b), BitAnd::bitand),
            ("or", [a, b]) => combine(self.judge(a), self.judge(b), BitOr::bitor),
            ("isnull", [column]) => self.is_null(column)?.collect(),
            ("isnotnull", [column]) => self.is_null(column)?.map(Not::not).collect(),
            ("between", [column, low, high]) => {
                let above = self.compare(">=", column, low)?;
                combine(above, self.compare("<=", column, high)?, BitAnd::bitand)
            }
            ("in", [column, options @ ..]) => self.is_in(column, options)?,
            (operator, [a, b]) if self.is_constant(a) => self.compare(mirrored(operator)?, b, a)?,
            (operator, [a, b]) => self.compare(operator, a, b)?,
            _ => return None,
        })
    }

    fn range(&self, path: &[String]) -> Option<&ColumnRanges> {
        self.ranges.get(self.schema.index_of(path.first()?).ok()?)
    }

    fn is_constant(&self, syntax: &Syntax) -> bool {
        let mut paths = Vec::new();
        syntax.collect_columns(&mut paths);
        paths.iter().all(|path| matches!(self.range(path), Some(ColumnRanges::Constant(_))))
    }

    /// Which rows are null, if `syntax` is a whole column and nothing more.
    fn nulls(&self, syntax: &Syntax) -> Option<&[Verdict]> {
        let Kind::Column(path) = &syntax.kind else { return None };
        match self.range(path).filter(|_| path.len() == 1)? {
            ColumnRanges::Between { nulls, .. } => Some(nulls),
            ColumnRanges::Constant(_) => None,
        }
    }

    fn is_null(&self, column: &Syntax) -> Option<impl Iterator<Item = Possible>> {
        Some(self.nulls(column)?.iter().map(|&nulls| Possible {
            yes: nulls != Verdict::NoRow,
            no: nulls != Verdict::EveryRow,
            null: false,
        }))
    }

    fn of_constant(&self, condition: &Syntax) -> Option<Vec<Possible>> {
        let (values, failed) = self.evaluate(condition, Side::Least)?;
        let exactly = |value: Option<bool>| Possible {
            yes: value == Some(true),
            no: value == Some(false),
            null: value.is_none(),
        };
        let mut possible = Vec::from_iter(values.iter().map(exactly));
        failed.into_iter().for_each(|group| possible[group] = Possible::ANYTHING);
        Some(possible)
    }

    /// `IN` casts all its values to one type, so it equals a row of `=` only if they are alike.
    fn is_in(&self, column: &Syntax, options: &[Syntax]) -> Option<Vec<Possible>> {
        let kind = |option| {
            self.bind(option).map(|node| if node.ty.is_integer() { Type::BigInt } else { node.ty })
        };
        let (first, rest) = options.split_first()?;
        let first_kind = kind(first)?;
        rest.iter().try_fold(self.compare("=", column, first)?, |so_far, option| {
            kind(option).filter(|own| *own == first_kind)?;
            Some(combine(so_far, self.compare("=", column, option)?, BitOr::bitor))
        })
    }

    fn compare(&self, operator: &str, column: &Syntax, other: &Syntax) -> Option<Vec<Possible>> {
        let nulls = self.nulls(column).filter(|_| self.is_constant(other))?;
        if !self.keeps_order(self.bind(column)?.ty, self.bind(other)?.ty) {
            return None;
        }
        let (at_least, at_greatest) = match operator {
            "<" | "<=" | ">" | ">=" => {
                let test = |side| self.test(operator, column, other, side);
                (test(Side::Least)?, test(Side::Greatest)?)
            }
            "=" | "==" => {
                let above = self.compare(">=", column, other)?;
                return Some(combine(above, self.compare("<=", column, other)?, BitAnd::bitand));
            }
            _ => return None,
        };
        // Between two bounds on which an inequality agrees, it cannot change.
        let (decides_no, decides_yes) = if operator.starts_with('<') {
            (at_least, at_greatest)
        } else {
            (at_greatest, at_least)
        };
        let groups = nulls.iter().zip(decides_no.into_iter().zip(decides_yes));
        let possible = |(&nulls, bounds): (&Verdict, (Option<bool>, Option<bool>))| Possible {
            yes: nulls != Verdict::EveryRow && bounds.0 != Some(false),
            no: nulls != Verdict::EveryRow && bounds.1 != Some(true),
            null: nulls != Verdict::NoRow || bounds == (None, None),
        };
        Some(groups.map(possible).collect())
    }

    /// Whether a column's values stay in their order when they are cast for a comparison.
    fn keeps_order(&self, column: Type, other: Type) -> bool {
        match column {
            Type::String => other == Type::String,
            // A time that a change of the clocks skips is read as a later one.
            Type::TimestampNtz => other != Type::Timestamp || self.context.time_zone == Tz::UTC,
            _ => column != Type::Nested,
        }
    }

    /// The comparison at one bound of each group. `None` where that is unknown.
    fn test(
        &self,
        operator: &str,
        column: &Syntax,
        other: &Syntax,
        side: Side,
    ) -> Option<Vec<Option<bool>>> {
        let kind = Kind::Call(operator.to_owned(), vec![column.clone(), other.clone()]);
        let (values, failed) = self.evaluate(&Syntax { position: 0, kind }, side)?;
        let mut values = Vec::from_iter(values.iter());
        failed.into_iter().for_each(|group| values[group] = None);
        Some(values)
    }

    fn bind(&self, syntax: &Syntax) -> Option<Node> {
        Binder::new(self.schema, self.context, &|_| None).bind_result(syntax).ok()
    }

    /// The condition's value at one bound of each group, and the groups on which it fails.
    fn evaluate(&self, condition: &Syntax, side: Side) -> Option<(BooleanArray, Vec<usize>)> {
        let node = self.bind(condition).filter(|node| node.ty == Type::Boolean)?;
        let bounds = self.ranges.iter().map(|range| match (range, side) {
            (ColumnRanges::Constant(bound), _)
            | (ColumnRanges::Between { least: bound, .. }, Side::Least)
            | (ColumnRanges::Between { greatest: bound, .. }, Side::Greatest) => bound.clone(),
        });
        let (values, failures) =
            Rows::run(&Vec::from_iter(bounds), Origin::default(), self.groups, |rows| {
                node.evaluate(rows).export(&DataType::Boolean, rows.len)
            });
        let failed = failures.into_iter().map(|failure| failure.row).collect();
        Some((values.ok()?.as_boolean().clone(), failed))
    }
}

#[derive(Clone, Copy)]
enum Side {
    Least,
    Greatest,
}

fn combine(
    a: Vec<Possible>,
    b: Vec<Possible>,
    connective: fn(Possible, Possible) -> Possible,
) -> Vec<Possible> {
    a.into_iter().zip(b).map(|(a, b)| connective(a, b)).collect()
}

/// The operator that gives the same result when its arguments change places.
fn mirrored(operator: &str) -> Option<&str> {
    Some(match operator {
        "<" => ">",
        "<=" => ">=",
        ">" => "<",
        ">=" => "<=",
        "=" | "==" => operator,
        _ => return None,
    })
}
