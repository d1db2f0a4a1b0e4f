//! The Delta log, without a pipeline. Data files hold no Parquet here, since the log never opens one.

mod damage;
mod other_writers;
mod own;
mod support;
