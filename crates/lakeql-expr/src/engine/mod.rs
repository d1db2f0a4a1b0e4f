//! Compiled nodes, the columns that pass between them, and the helpers that build functions.

mod builder;
mod call;
mod column;
mod node;
mod row;

pub(crate) use call::Call;
pub(crate) use column::Column;
pub(crate) use node::{Node, Rows};
pub(crate) use row::{Reader, Row, Value};
