//! One entry of the function tables.

use super::signature::{Signature, is_word};
use crate::engine::{Call, Node};
use crate::error::Fallible;

/// A [`Signature`], a summary, and what compiles a call whose arguments fit the signature.
pub(crate) struct Function(
    pub(super) &'static str,
    pub(super) &'static str,
    pub(super) fn(Call) -> Fallible<Node>,
);

impl Function {
    pub(super) fn signature(&self) -> Signature {
        Signature(self.0)
    }

    pub(super) fn summary(&self) -> &'static str {
        self.1
    }

    pub(super) fn has_name(&self, name: &str) -> bool {
        self.signature().names().any(|known| known == name)
    }

    /// Compiles a call that a user wrote. An error starts with the function's name.
    pub(crate) fn compile(&self, call: Call) -> Fallible<Node> {
        self.fit_and_build(call).map_err(|message| {
            match self.signature().names().find(|name| is_word(name)) {
                Some(name) => format!("{name}: {message}"),
                None => message,
            }
        })
    }

    fn fit_and_build(&self, call: Call) -> Fallible<Node> {
        self.signature().fit(call).and_then(self.2)
    }
}

/// Compiles a call to the function of this name in `table`, for one that is defined through it.
pub(super) fn invoke(table: &[Function], name: &str, call: Call) -> Fallible<Node> {
    let function = table.iter().find(|function| function.has_name(name));
    function.ok_or_else(|| format!("unknown function {name}"))?.fit_and_build(call)
}
