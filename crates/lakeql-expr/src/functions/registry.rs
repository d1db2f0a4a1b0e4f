//! All of the function tables, and finding a function in them by name.

use super::function::Function;
use super::signature::is_word;
use super::{
    arithmetic, calendar, conversion, date_math, date_text, hashing, json, logic, math, nested,
    origin, patterns, text,
};
use crate::error::{Fallible, quoted, suggestion};

/// The tables, under their headings in the reference.
pub(super) const SECTIONS: &[(&str, &[Function])] = &[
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

fn all() -> impl Iterator<Item = &'static Function> {
    SECTIONS.iter().flat_map(|(_, functions)| *functions)
}

pub(crate) fn find(name: &str) -> Fallible<&'static Function> {
    all().find(|function| function.has_name(name)).ok_or_else(|| unknown(name))
}

fn unknown(name: &str) -> String {
    if !is_word(name) {
        return format!("unknown operator {}", quoted(name));
    }
    let names = all().flat_map(|function| function.signature().names());
    let hint = suggestion(name, names.filter(|name| is_word(name))).unwrap_or_default();
    format!("unknown function {}{hint}", quoted(name))
}
