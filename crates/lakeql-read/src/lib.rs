//! JSON, CSV, Parquet and Arrow IPC to typed Arrow batches, with exact type inference.
