//! Finds the records and rows that share a key, within a memory budget.
//!
//! A load's keys go into a [`KeyStore`], which splits them by hash and spills. A [`KeyFilter`] of
//! them picks the few rows of a table that may match, and those go into a second store. [`settle`]
//! then takes one part of both stores at a time, and decides what is written and what goes.

mod contest;
mod filter;
mod row_set;
mod store;
mod values;

pub(crate) use contest::{Outcome, settle};
pub(crate) use filter::KeyFilter;
pub(crate) use row_set::{RowId, RowSet};
pub(crate) use store::{KeyStore, Keys};
pub(crate) use values::Values;
