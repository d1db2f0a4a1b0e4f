//! From text to a small tree in which every operator is a call.

mod dialect;
mod literal;
mod lower;
mod tokens;

use std::fmt;

use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Location, Token};

use crate::error::{Problem, quoted};
use crate::types::Type;

const TOO_DEEP: &str =
    "the expression is too long or too deeply nested; split it into several columns";

#[derive(Debug, Clone)]
pub(crate) struct Syntax {
    /// Where it starts, in characters.
    pub(crate) position: usize,
    pub(crate) kind: Kind,
}

#[derive(Debug, Clone)]
pub(crate) enum Kind {
    Column(Vec<String>),
    /// Text that casts to the type.
    Literal(Type, String),
    Cast {
        value: Box<Syntax>,
        to: Type,
        or_null: bool,
    },
    /// The name is in lower case.
    Call(String, Vec<Syntax>),
}

impl Syntax {
    pub(crate) fn parse(text: &str) -> Result<Self, Problem> {
        let source = Source(text);
        let mut parser =
            Parser::new(&dialect::Spark).with_tokens_with_locations(tokens::read(source)?);
        let tree = parser.parse_expr().map_err(|error| source.explain(error))?;
        let rest = parser.peek_token();
        if rest.token != Token::EOF {
            let message = format!(
                "unexpected {}; a name with spaces goes in `backticks`",
                quoted(&rest.to_string())
            );
            return Err(Problem::at(source.position(rest.span.start), message));
        }
        lower::lower(&tree, source)
    }

    /// Whether it calls, with no arguments, a function whose name passes `test`.
    pub(crate) fn calls_without_arguments(&self, test: fn(&str) -> bool) -> bool {
        match &self.kind {
            Kind::Column(_) | Kind::Literal(..) => false,
            Kind::Cast { value, .. } => value.calls_without_arguments(test),
            Kind::Call(name, args) if args.is_empty() => test(name),
            Kind::Call(_, args) => args.iter().any(|arg| arg.calls_without_arguments(test)),
        }
    }

    /// Replaces each column path for which `rename` has another.
    pub(crate) fn rename_columns(&mut self, rename: &dyn Fn(&[String]) -> Option<Vec<String>>) {
        match &mut self.kind {
            Kind::Column(path) => {
                if let Some(renamed) = rename(path) {
                    *path = renamed;
                }
            }
            Kind::Literal(..) => {}
            Kind::Cast { value, .. } => value.rename_columns(rename),
            Kind::Call(_, args) => args.iter_mut().for_each(|arg| arg.rename_columns(rename)),
        }
    }

    /// Adds the column paths that are not yet in `paths`.
    pub(crate) fn collect_columns(&self, paths: &mut Vec<Vec<String>>) {
        match &self.kind {
            Kind::Column(path) if !paths.contains(path) => paths.push(path.clone()),
            Kind::Column(_) | Kind::Literal(..) => {}
            Kind::Cast { value, .. } => value.collect_columns(paths),
            Kind::Call(_, args) => args.iter().for_each(|arg| arg.collect_columns(paths)),
        }
    }
}

/// The canonical form. Callers store it, so it must not change between versions.
impl fmt::Display for Syntax {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            Kind::Column(path) => {
                let parts: Vec<_> = path.iter().map(|part| part.replace('`', "``")).collect();
                write!(f, "`{}`", parts.join("`.`"))
            }
            Kind::Literal(ty, text) => write!(f, "{ty} '{}'", text.replace('\'', "''")),
            Kind::Cast { value, to, or_null: false } => write!(f, "cast({value} AS {to})"),
            Kind::Cast { value, to, or_null: true } => write!(f, "try_cast({value} AS {to})"),
            Kind::Call(name, args) => {
                let args: Vec<_> = args.iter().map(Self::to_string).collect();
                write!(f, "{name}({})", args.join(", "))
            }
        }
    }
}

/// The text, for turning sqlparser's lines and columns into positions.
#[derive(Clone, Copy)]
struct Source<'a>(&'a str);

impl Source<'_> {
    fn position(self, location: Location) -> usize {
        let Some(lines_before) = (location.line as usize).checked_sub(1) else {
            return self.0.chars().count();
        };
        let before: usize =
            self.0.split_inclusive('\n').take(lines_before).map(|line| line.chars().count()).sum();
        before + (location.column as usize).saturating_sub(1)
    }

    /// sqlparser gives the place only as the tail of its message.
    fn explain(self, error: ParserError) -> Problem {
        let (ParserError::ParserError(message) | ParserError::TokenizerError(message)) = error
        else {
            return Problem::at(0, TOO_DEEP);
        };
        let located = message.rsplit_once(" at Line: ").and_then(|(message, place)| {
            let (line, column) = place.split_once(", Column: ")?;
            Some((message, Location::new(line.parse().ok()?, column.parse().ok()?)))
        });
        let (message, location) = located.unwrap_or((&message, Location::empty()));
        let message =
            message.replacen("Expected:", "expected", 1).replace("found: EOF", "found the end");
        let message = message.replacen("found:", "found", 1).replace(char::is_control, " ");
        Problem::at(self.position(location), message)
    }
}
