//! The tree of an expression.

use std::fmt;

use crate::types::Type;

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
