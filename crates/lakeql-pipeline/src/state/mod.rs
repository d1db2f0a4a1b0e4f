//! What lakeql keeps under `_lakeql/`, and the commit protocol over it.

mod case;
pub(crate) mod commit;
mod definition;
mod draft;
pub(crate) mod entry;
pub(crate) mod files;
pub(crate) mod foreign;
pub(crate) mod log;
pub(crate) mod staged;

pub(crate) use definition::{
    Area, Column, Definition, History, Kind, SavedExpression, SavedPartitioning, Snapshot, Version,
    fields_of,
};
