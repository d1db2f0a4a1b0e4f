//! Reaching into JSON text.

mod cursor;
mod path;

use super::function::Function;
use crate::engine::{Call, Node};
use crate::error::Fallible;
use path::JsonPath;

#[rustfmt::skip]
pub(super) const FUNCTIONS: &[Function] = &[
    Function("get_json_object(json: string, path: string) -> string",
        "The value at a path such as `$.items[0].id`, `$['a b']` or `$.items[*].id`: text without its quotes, and \
         anything else as JSON. NULL if there is none, or if the JSON or the path is not valid.",
        get_json_object),
];

fn get_json_object(call: Call) -> Fallible<Node> {
    let paths = call.prepare(1, |text| Ok(JsonPath::parse(text)))?;
    call.map(move |row| {
        let path = paths.get(row)?;
        Ok(Option::as_ref(&path).and_then(|path| path.select(row.text(0))).into())
    })
}
