//! The command against real MinIO, Azurite, Trino and moto. Run it with `cargo xtask e2e`.

mod catalog;
mod commit;
mod delta;
mod geometries;
mod glue;
mod lake;
mod layouts;
mod manual;
#[path = "../cli/pages.rs"]
mod pages;
mod readers;
mod stores;
mod tables;
mod types;
