//! The writer through its public API. The `parquet` crate reads its files back.

mod contract;
mod footers;
mod support;
mod values;
