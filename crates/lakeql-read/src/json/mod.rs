//! JSON records: one after another, in an array, in an API's pages, or as GeoJSON features.

mod boundaries;
pub(crate) mod envelope;
pub(crate) mod framing;
mod layout;
mod lexer;
pub(crate) mod tokenizer;
mod tree;
mod values;
