//! What CSV and JSON share. A stream is cut into chunks of whole records; a tokenizer splits a
//! chunk into columns of cells; and the cells are typed a column at a time.

pub(crate) mod chunk;
pub(crate) mod piece;
pub(crate) mod stream;
mod utf8;
