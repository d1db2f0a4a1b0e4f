//! Drives the `lakeql` binary, and reads what it writes with the parquet crate.

mod adoption;
mod columns;
mod config;
#[cfg(feature = "delta")]
mod delta;
mod exports;
mod feeds;
mod health;
mod json_schema;
mod lake;
mod modes;
mod reloads;
mod rules;
mod schemes;
#[cfg(unix)]
mod signals;
mod upkeep;

#[cfg(feature = "trino")]
mod catalog;
#[cfg(unix)]
mod manual;
#[cfg(unix)]
mod pages;
mod processes;
