//! The notation of the function tables, from which arity, implicit casts and the reference follow.

use crate::cast::remedy;
use crate::engine::{Call, Node};
use crate::error::Fallible;
use crate::types::Type;

/// For example `lpad, synonym(text: string, length: int, pad: string = ' ') -> string`.
///
/// A parameter's kind is a SQL type, or else:
/// - `any`, which is not cast;
/// - `number`, any numeric type;
/// - `datetime`, a timestamp with or without a zone;
/// - `wallclock`, which is the same to a user and reaches the function without a zone.
///
/// A kind that ends in `?` is optional, and one that ends in `...` repeats. If the result is no SQL
/// type, the function sets it. An operator's first name is its [usage](Self::usage).
#[derive(Clone, Copy)]
pub(super) struct Signature(pub(super) &'static str);

struct Parameter {
    name: &'static str,
    kind: &'static str,
    default: Option<&'static str>,
    is_optional: bool,
    repeats: bool,
}

impl Signature {
    /// The names, the parameters and the result.
    fn parts(self) -> (&'static str, &'static str, &'static str) {
        let (call, result) = self.0.rsplit_once(") -> ").unwrap_or_default();
        let (names, parameters) = call.rsplit_once('(').unwrap_or_default();
        (names, parameters, result)
    }

    pub(super) fn names(self) -> impl Iterator<Item = &'static str> {
        self.parts().0.split(", ")
    }

    pub(super) fn result(self) -> &'static str {
        self.parts().2
    }

    fn parameters(self) -> impl Iterator<Item = Parameter> {
        self.parts().1.split(", ").filter_map(|parameter| {
            let (name, kind) = parameter.split_once(": ")?;
            let (kind, default) =
                kind.split_once(" = ").map_or((kind, None), |(kind, text)| (kind, Some(text)));
            let (is_optional, repeats) =
                (default.is_some() || kind.contains('?'), kind.ends_with("..."));
            Some(Parameter {
                name,
                kind: kind.trim_end_matches(['?', '.']),
                default,
                is_optional,
                repeats,
            })
        })
    }

    /// How a call is written.
    pub(super) fn usage(self) -> String {
        let name = self.names().next().unwrap_or_default();
        if !is_word(name) {
            return name.to_owned();
        }
        format!("{name}({})", self.parts().1.replace("wallclock", "datetime"))
    }

    /// Checks the count of the arguments, adds the defaults, and casts each to its parameter's kind.
    pub(super) fn fit(self, mut call: Call) -> Fallible<Call> {
        let parameters: Vec<_> = self.parameters().collect();
        let given = call.args.len();
        let is_short = parameters.get(given).is_some_and(|missing| !missing.is_optional);
        let is_long =
            given > parameters.len() && !parameters.last().is_some_and(|last| last.repeats);
        if is_short || is_long {
            return Err(format!(
                "wrong number of arguments ({given}); the usage is {}",
                self.usage()
            ));
        }
        let defaults = parameters.iter().skip(given).filter_map(|parameter| parameter.default);
        call.args.extend(defaults.map(|text| Node::text(text.trim_matches('\''))));
        for arg in 0..call.args.len() {
            call = parameters[arg.min(parameters.len() - 1)].fit(call, arg)?;
        }
        Ok(call.returning(Type::from_sql(self.result()).unwrap_or(Type::Null)))
    }
}

impl Parameter {
    fn fit(&self, call: Call, arg: usize) -> Fallible<Call> {
        let from = call.ty(arg);
        let to = match (self.kind, from) {
            ("any", _)
            | ("datetime" | "wallclock", Type::TimestampNtz)
            | ("binary", Type::Binary) => from,
            ("number", _) if from.is_number() => from,
            ("number", _) => Type::Double,
            ("datetime" | "wallclock", _) => Type::Timestamp,
            // Text is read as its bytes.
            ("binary", _) => Type::String,
            (kind, _) => Type::from_sql(kind).ok_or_else(|| format!("unknown kind {kind}"))?,
        };
        if !is_implicit(from, to) {
            let kind = self.kind.replace("wallclock", "datetime").to_uppercase();
            return Err(format!("{} must be {kind}, but is {from}{}", self.name, remedy(from, to)));
        }
        let call = call.cast_arg(arg, to)?;
        if self.kind == "wallclock" { call.cast_arg(arg, Type::TimestampNtz) } else { Ok(call) }
    }
}

/// Whether a name is that of a function, not of an operator.
pub(super) fn is_word(name: &str) -> bool {
    name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

fn is_implicit(from: Type, to: Type) -> bool {
    from == to
        || matches!(from, Type::Null | Type::String)
        || (to == Type::String && from != Type::Nested)
        || (from.is_number() && to.is_number())
        || (from.is_datetime() && to.is_datetime())
}
