//! From one record to its path.

use std::borrow::Borrow;
use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use chrono_tz::Tz;
use serde_json::Value;

use crate::error::PartitionFieldError;
use crate::layout::{Layout, PartitionPath};
use crate::record::{Refusal, Scalar, Settings, splits};

/// Computes the partition paths of one load's records.
#[derive(Clone, Debug)]
pub struct Partitioner {
    layout: Layout,
    pub(crate) settings: Settings,
}

impl Partitioner {
    /// A partitioner that works in UTC and refuses nulls.
    pub fn new(layout: Layout, load_time: DateTime<Utc>) -> Self {
        Self { layout, settings: Settings { load_time, zone: Tz::UTC, null_partitions: false } }
    }

    /// Takes the dates of instants in `zone`. Times with no offset already are wall-clock times in it.
    #[must_use]
    pub fn with_time_zone(mut self, zone: Tz) -> Self {
        self.settings.zone = zone;
        self
    }

    /// Files missing, null and empty values under [`DEFAULT_PARTITION`](crate::DEFAULT_PARTITION).
    ///
    /// In a level with no key, the name's first `_` is written `%5F`, or readers would skip it as hidden.
    #[must_use]
    pub fn with_null_partitions(mut self, allowed: bool) -> Self {
        self.settings.null_partitions = allowed;
        self
    }

    /// The layout that paths follow.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The path of one record. `record_index` only labels the error.
    pub fn path(
        &self,
        record: &Value,
        record_index: u64,
    ) -> Result<PartitionPath, PartitionFieldError> {
        let mut path = String::with_capacity(self.layout.levels() * 16);
        for levels in self.layout.levels.chunk_by(|left, right| left.input == right.input) {
            let input = &self.layout.inputs[levels[0].input];
            let value =
                |field| input.source.fields().nth(field).and_then(|name| lookup(record, name));
            let error = |refusal: Refusal| {
                input.error(refusal, record_index, value(refusal.field).cloned())
            };
            let reading = input
                .read(&self.settings, |field| Scalar::from_json(value(field)))
                .map_err(error)?;
            for level in levels {
                level.print(&reading, &mut path).map_err(error)?;
                path.push('/');
            }
        }
        path.pop();
        Ok(PartitionPath(path))
    }

    /// Sorts records, owned or borrowed, into their partitions, keeping their order. Stops at the first bad one.
    pub fn group<R: Borrow<Value>>(
        &self,
        records: impl IntoIterator<Item = R>,
    ) -> Result<BTreeMap<PartitionPath, Vec<R>>, PartitionFieldError> {
        let mut groups = foldhash::HashMap::<_, Vec<R>>::default();
        for (index, record) in (0..).zip(records) {
            groups.entry(self.path(record.borrow(), index)?).or_default().push(record);
        }
        Ok(groups.into_iter().collect())
    }
}

/// Finds a field by its whole name, or else by a dotted path. The fields of a null object are null.
fn lookup<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    object.get(name).or_else(|| {
        splits(name).find_map(|(parent, rest)| match object.get(parent)? {
            null @ Value::Null => Some(null),
            child => lookup(child, rest),
        })
    })
}
