//! Gives types and values to the cells that the CSV and JSON tokenizers find, a column at a time.

pub(crate) mod cell;
pub(crate) mod column;
mod dates;
pub(crate) mod misfit;
mod notation;
pub(crate) mod number;
mod plain;
pub(crate) mod scalar;
pub(crate) mod search;
pub(crate) mod strings;
mod time;
pub(crate) mod value;
