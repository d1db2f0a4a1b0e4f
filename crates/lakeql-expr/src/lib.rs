//! Spark SQL expressions over Arrow batches.
