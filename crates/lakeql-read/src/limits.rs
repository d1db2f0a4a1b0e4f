//! The bounds on an input, which keep its memory in proportion to its size.

/// The deepest nesting of objects and lists in a record.
pub const MAX_DEPTH: usize = 64;
/// The longest text record.
pub const MAX_RECORD_BYTES: usize = 64 << 20;
/// The most scalar columns in an input, nested ones included.
pub const MAX_COLUMNS: usize = 10_000;
