//! Where a record comes from.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int32Array, StringArray};
use arrow_schema::DataType;

use super::function::Function;
use crate::context::Origin;
use crate::engine::{Column, Node, Rows};
use crate::types::Type;

#[rustfmt::skip]
pub(super) const FUNCTIONS: &[Function] = &[
    Function("input_file_name() -> string", "The file that the record was read from, or empty text if there is none.",
        |_| Ok(of_origin(|origin| origin.file_name.or(Some(""))))),
    Function("load_id() -> string", "The id of the load, or NULL if it has none.",
        |_| Ok(of_origin(|origin| origin.load_id))),
];

/// The text is a dictionary of one value, so that a function of it runs once for each batch.
fn of_origin(text: fn(Origin<'_>) -> Option<&str>) -> Node {
    let kernel = move |rows: &Rows<'_>| {
        let Some(text) = text(rows.origin()) else { return Ok(Column::null(&DataType::Utf8)) };
        let values: ArrayRef = Arc::new(StringArray::from(vec![text]));
        Column::lookup(&values, Int32Array::from(vec![0; rows.len]))
    };
    Node::varying(Type::String, DataType::Utf8, Arc::new(kernel))
}
