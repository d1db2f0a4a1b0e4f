//! The pipeline through its public API. Property tests read `PROPTEST_CASES` and
//! `PROPTEST_RNG_SEED`.

mod faults;
mod guarantees;
mod histories;
mod inputs;
mod interleaving;
mod library;
mod log;
mod metastore;
mod new_files;
mod overlap;
mod round_trip;
mod rows;
mod scale;
mod store;
mod support;
mod tables;
mod traps;
mod typed;
mod writer;
