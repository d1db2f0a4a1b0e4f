//! Numbers a target's partitions, alike for all threads.

use foldhash::{HashMap, HashSet};
use lakeql_partition::{Layout, PartitionPath};

use crate::bind::Placement;
use crate::error::PipelineError;

#[derive(Default)]
pub(super) struct PartitionNumbers {
    /// By number.
    pub(super) paths: Vec<PartitionPath>,
    numbers: HashMap<PartitionPath, u32>,
}

impl PartitionNumbers {
    pub(super) fn number(&mut self, path: &PartitionPath) -> u32 {
        *self.numbers.entry(path.clone()).or_insert_with(|| {
            self.paths.push(path.clone());
            self.paths.len() as u32 - 1
        })
    }

    pub(super) fn check(&self, placement: &Placement, limit: usize) -> Result<(), PipelineError> {
        match placement {
            Placement::ByValues(partitioner, _) if self.paths.len() > limit => {
                Err(too_many_partitions(&self.paths, partitioner.layout(), limit))
            }
            _ => Ok(()),
        }
    }
}

/// Blames the level that has the most values.
fn too_many_partitions(paths: &[PartitionPath], layout: &Layout, limit: usize) -> PipelineError {
    let values_at = |level: usize| {
        let values = paths.iter().filter_map(|path| path.as_str().split('/').nth(level));
        values.collect::<HashSet<_>>().len()
    };
    let (values, level) =
        (0..layout.levels()).map(|level| (values_at(level), level)).max().unwrap_or_default();
    let key = match layout.level_keys().get(level) {
        Some(Some(key)) => key.to_string(),
        _ => format!("level {} of {layout}", level + 1),
    };
    PipelineError::TooManyPartitions { limit, key, values }
}
