//! Spark SQL expressions over Arrow batches.
//!
//! An [`Expression`] is parsed once, compiled against a schema, and evaluated a batch at a time.
//! Types, casts and errors are those of Spark in ANSI mode. [`function_reference`] lists what an
//! expression can use.
//!
//! ```
//! use std::sync::Arc;
//!
//! use lakeql_expr::arrow_array::{ArrayRef, Int32Array, RecordBatch, StringArray};
//! use lakeql_expr::{Context, Expression, chrono::DateTime, chrono_tz::Tz};
//!
//! let times = StringArray::from(vec!["2025-03-20T14:30:45Z", "2024-12-31T23:30:00Z"]);
//! let batch = RecordBatch::try_from_iter([("at", Arc::new(times) as ArrayRef)])?;
//!
//! let context = Context { time_zone: Tz::Europe__Paris, now: DateTime::UNIX_EPOCH };
//! let hour = Expression::parse("hour(at)")?.compile(&batch.schema(), &context, &|_| None)?;
//! assert_eq!(hour.evaluate(&batch)?.as_ref(), &Int32Array::from(vec![15, 0]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bind;
mod cast;
mod context;
mod engine;
mod error;
mod expression;
mod fields;
mod functions;
mod ranges;
mod syntax;
mod types;
mod values;

pub use context::{Context, Origin};
pub use error::{ExprError, RowError};
pub use expression::{Compiled, Expression};
pub use functions::function_reference;
pub use ranges::{ColumnRanges, Verdict};
pub use {arrow_array, arrow_schema, chrono, chrono_tz};
