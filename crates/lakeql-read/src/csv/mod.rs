//! Separated values.

mod dialect;
mod quoting;
mod tokenizer;

pub(crate) use dialect::Dialect;
pub(crate) use tokenizer::tokenize;
