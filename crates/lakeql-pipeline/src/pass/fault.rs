//! A record that cannot be loaded.

use lakeql_partition::PartitionFieldError;
use lakeql_read::{Fault, Position, ReadError, TypeOrigin};

use crate::bind::StepFault;
use crate::error::PipelineError;

pub(super) struct BadRecord {
    /// Within its chunk.
    pub(super) index: u64,
    pub(super) position: Position,
    pub(super) raw: String,
    pub(super) cause: Cause,
}

pub(super) enum Cause {
    Read(Fault),
    Step(StepFault),
    Partition(PartitionFieldError),
}

impl Cause {
    /// Whether it keeps a record from being stored, and not from deleting its key.
    pub(super) fn spares_deletes(&self) -> bool {
        matches!(
            self,
            Self::Partition(_)
                | Self::Step(StepFault::Unmet { .. })
                | Self::Read(Fault::Required(_))
        )
    }
}

impl BadRecord {
    /// `record_index` is its index in the whole input.
    pub(super) fn into_error(self, record_index: u64) -> PipelineError {
        let position = self.position;
        match self.cause {
            Cause::Read(fault) => ReadError::Record { position, fault: Box::new(fault) }.into(),
            Cause::Step(StepFault::Failed { subject, message }) => {
                PipelineError::Derive { subject, record_index, message, position }
            }
            Cause::Step(StepFault::Unmet { condition }) => {
                PipelineError::Unmet { condition, position }
            }
            Cause::Step(StepFault::NullKey { column }) => {
                PipelineError::NullKey { column, position }
            }
            Cause::Partition(error) => {
                let error = Box::new(PartitionFieldError { record_index, ..error });
                PipelineError::PartitionField { error, position }
            }
        }
    }

    /// What the file of rejects says about it.
    pub(super) fn reason(&self, record_index: u64) -> String {
        match &self.cause {
            Cause::Read(fault) => fault.to_string(),
            Cause::Step(StepFault::Failed { subject, message }) => {
                format!("cannot compute {subject}: {message}")
            }
            Cause::Step(StepFault::Unmet { condition }) => {
                format!("it does not meet the requirement {condition}")
            }
            Cause::Step(StepFault::NullKey { column }) => {
                format!("the key column {column:?} has no value")
            }
            Cause::Partition(error) => {
                PartitionFieldError { record_index, ..error.clone() }.to_string()
            }
        }
    }

    /// The path of its column, if a value does not fit the type that the table has for that.
    pub(super) fn drift(&self) -> Option<&Vec<String>> {
        match &self.cause {
            Cause::Read(Fault::Misfit { origin: TypeOrigin::Table, path, .. }) => Some(path),
            _ => None,
        }
    }
}
