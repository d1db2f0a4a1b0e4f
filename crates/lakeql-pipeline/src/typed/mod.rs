//! Rust values straight to Arrow, in the columns that their type or a given schema decides.

mod batches;
mod column;
mod error;
mod finite;
mod probe;
mod scalar;
mod schema;
mod serializer;

pub(crate) use self::batches::{BatchBuilder, source};
pub(crate) use self::finite::write_json;
pub use self::schema::record_schema;
