//! The Delta log, without a pipeline. Data files hold no Parquet here, since the log never opens one.

mod other_writers;
mod own;
mod support;
