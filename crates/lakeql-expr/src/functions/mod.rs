//! The functions and operators. Each is one entry in a table: a signature, a line for the
//! reference, and a closure that compiles a call.

mod arithmetic;
mod calendar;
mod conversion;
mod date_math;
mod date_text;
mod format_cache;
mod hashing;
mod json;
mod logic;
mod math;
mod nested;
mod origin;
mod patterns;
mod reference;
mod signature;
mod text;

pub use reference::function_reference;

use crate::engine::{Call, Node};
use crate::error::{Fallible, quoted, suggestion};
use signature::Signature;

/// The tables, under their headings in the reference.
const SECTIONS: &[(&str, &[Function])] = &[
    ("Date and time fields", calendar::FUNCTIONS),
    ("Date and time arithmetic", date_math::FUNCTIONS),
    ("Dates and times as text", date_text::FUNCTIONS),
    ("Conversion", conversion::FUNCTIONS),
    ("Text", text::FUNCTIONS),
    ("Patterns", patterns::FUNCTIONS),
    ("Hashes", hashing::FUNCTIONS),
    ("Arithmetic", arithmetic::FUNCTIONS),
    ("Mathematics", math::FUNCTIONS),
    ("Conditions", logic::FUNCTIONS),
    ("Structs, arrays and maps", nested::FUNCTIONS),
    ("JSON text", json::FUNCTIONS),
    ("The load", origin::FUNCTIONS),
];

/// A [`Signature`], a summary, and what compiles a call whose arguments fit the signature.
pub(crate) struct Function(&'static str, &'static str, fn(Call) -> Fallible<Node>);

impl Function {
    fn signature(&self) -> Signature {
        Signature(self.0)
    }

    fn summary(&self) -> &'static str {
        self.1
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

fn is_word(name: &str) -> bool {
    name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

fn all() -> impl Iterator<Item = &'static Function> {
    SECTIONS.iter().flat_map(|(_, functions)| *functions)
}

pub(crate) fn find(name: &str) -> Fallible<&'static Function> {
    let has_name = |function: &&Function| function.signature().names().any(|known| known == name);
    all().find(has_name).ok_or_else(|| unknown(name))
}

fn unknown(name: &str) -> String {
    if !is_word(name) {
        return format!("unknown operator {}", quoted(name));
    }
    let names = all().flat_map(|function| function.signature().names());
    let hint = suggestion(name, names.filter(|name| is_word(name))).unwrap_or_default();
    format!("unknown function {}{hint}", quoted(name))
}

/// Compiles a call to another function.
fn invoke(name: &str, call: Call) -> Fallible<Node> {
    find(name)?.fit_and_build(call)
}
