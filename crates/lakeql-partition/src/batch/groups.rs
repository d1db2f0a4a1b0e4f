//! What grouping a batch gives.

use crate::error::PartitionFieldError;

/// The partition of each row of one batch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Groups {
    /// For each row, its index in [`BatchGrouper::paths`](crate::BatchGrouper::paths), or [`Groups::REJECTED`].
    pub ids: Vec<u32>,
    /// One error for each rejected row, in row order. `record_index` is the row in the batch.
    pub errors: Vec<PartitionFieldError>,
}

impl Groups {
    /// The id of a row that has no partition.
    pub const REJECTED: u32 = u32::MAX;
}
