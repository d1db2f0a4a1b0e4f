//! One pass over an input under one plan: the source and the sink of [`lakeql_parquet::write`].

mod fault;
mod files;
mod held;
mod limits;
mod partitions;
mod route;
mod run;
mod stamp;
pub(crate) mod upload;

pub(crate) use held::HeldRecords;
pub(crate) use limits::Limits;
pub(crate) use run::{Outlet, Pass, Passed, Written};
pub(crate) use stamp::Stamp;
