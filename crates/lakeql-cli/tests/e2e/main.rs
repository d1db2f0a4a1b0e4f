//! The command against real MinIO, Azurite and Trino. Run it with `cargo xtask e2e`.

mod catalog;
mod commit;
mod delta;
mod lake;
mod layouts;
mod readers;
mod stores;
mod tables;
mod types;
