//! All that a table remembers, apart from its files and its marks.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use lakeql_partition::{Dialect, Layout, Tz};
use serde::de::value::{Error as ValueError, StrDeserializer};
use serde::{Deserialize, Serialize};

use crate::dataset::{Dataset, Role};

/// Where a table keeps its data and its log. The first load sets it for good.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TableFormat {
    /// `latest.parquet/`, `all.parquet/` and feeds, with the log in `_lakeql/`.
    #[default]
    Hive,
    /// Partitions directly under the table's root, with the log in `_lakeql/`.
    Bare,
    /// A Delta Lake table.
    Delta,
}

impl TableFormat {
    /// A layout as a new table of this format spells its directories.
    pub fn spelled(self, layout: &Layout) -> Layout {
        match self {
            // Polars on S3 needs all but plain ASCII escaped. Instants are in UTC, where no hour repeats.
            Self::Delta => layout.with_spelling(Dialect::PyArrow.into()),
            _ => layout.clone(),
        }
    }
}

impl FromStr for TableFormat {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        Self::deserialize(StrDeserializer::new(&text.to_ascii_lowercase()))
    }
}

impl fmt::Display for TableFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A table's datasets and rules.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    /// In the order of their roles.
    pub datasets: Vec<Dataset>,
    /// What later loads apply without being told.
    #[serde(default)]
    pub rules: Rules,
    /// No numbered file gets a lower number. A delete can remove a partition's last file, and a
    /// stalled writer of that commit would remove a later file of the same name.
    #[serde(default)]
    pub first_free_number: u64,
}

/// The settings that a table applies to later loads. Columns are named as the user typed them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Rules {
    /// The codec of new files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compression: Option<String>,
    /// That codec's level.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compression_level: Option<i32>,
    /// The rows of a row group.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub row_group_size: Option<usize>,
    /// The columns that get bloom filters.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub bloom_filters: Vec<String>,
    /// The encodings that new files may use.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parquet_version: Option<String>,
    /// The size at which a file is split.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file_size: Option<u64>,
    /// The order of each file's rows.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sort_by: Vec<String>,
    /// The only columns to store.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub select: Vec<String>,
    /// Columns never to store.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub drop: Vec<String>,
    /// Pairs of an input's column and the name to store it under.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rename: Vec<(String, String)>,
    /// Conditions that every record must meet.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub require: Vec<String>,
    /// The columns by which a merge finds a record's row.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub key: Vec<String>,
    /// The column by which a merge tells the newer of a record and a row.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub order_by: Option<String>,
    /// The input columns that an expression has replaced, each with that expression. A later load
    /// that has such a column must replace it too.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub masks: BTreeMap<String, String>,
    /// What a Delta table's constraints ask of every stored row: conditions over the table's own
    /// column names, each under words that name it. A load cannot change them.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub constraints: BTreeMap<String, String>,
}

impl Definition {
    /// The dataset with this role.
    pub fn dataset(&self, role: &Role) -> Option<&Dataset> {
        self.datasets.iter().find(|dataset| dataset.role == *role)
    }

    /// The dataset that a load for `role` builds on. Of a feed, that is its last version.
    pub fn latest(&self, role: &Role) -> Option<&Dataset> {
        self.datasets.iter().rfind(|dataset| dataset.role.is_like(role))
    }

    /// The dataset that stands for the table: the history, or else the only one, or a feed's last.
    pub fn main(&self) -> Option<&Dataset> {
        self.datasets.last()
    }

    /// The zone of the main dataset, or UTC.
    pub fn time_zone(&self) -> Tz {
        self.main().map(|dataset| dataset.partitioning.time_zone).unwrap_or_default()
    }

    /// Adds a dataset, or replaces the one with its role.
    pub fn put(&mut self, dataset: Dataset) {
        match self.datasets.binary_search_by(|own| own.role.cmp(&dataset.role)) {
            Ok(place) => self.datasets[place] = dataset,
            Err(place) => self.datasets.insert(place, dataset),
        }
    }
}
