//! The functions and operators. Each is one entry in a table: a signature, a line for the
//! reference, and a closure that compiles a call.

mod arithmetic;
mod calendar;
mod conversion;
mod date_math;
mod date_text;
mod format_cache;
mod function;
mod hashing;
mod json;
mod logic;
mod math;
mod nested;
mod origin;
mod patterns;
mod reference;
mod registry;
mod signature;
mod text;

pub use reference::function_reference;
pub(crate) use registry::find;
