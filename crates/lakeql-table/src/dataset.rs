//! One directory of a table's data files.

use std::fmt;
use std::mem::discriminant;

use chrono::{DateTime, Utc};
use lakeql_partition::{Layout, PartitionPath, Segment, Source, Transform, Tz};
use serde::{Deserialize, Serialize};

use crate::cleaning::ColumnNames;
use crate::column::Column;
use crate::paths::join;

/// A directory, the layout of its files, and the columns that they hold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dataset {
    /// Which of the table's directories it is.
    pub role: Role,
    /// How rows find their partitions.
    pub partitioning: Partitioning,
    /// How the names of new columns are cleaned.
    pub column_names: ColumnNames,
    /// Its columns, with those that only the directory names hold.
    pub columns: Vec<Column>,
    /// Why this version of a feed began.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The load time of the last load that replaced all of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub as_of: Option<DateTime<Utc>>,
    /// Whether another tool began it, and so may spell its directories in other ways.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_adopted: bool,
}

/// Which of a table's directories a [`Dataset`] is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// `latest.parquet/`
    Snapshot,
    /// `all.parquet/`
    History,
    /// `parquet/<source>_v<number>/`
    FeedVersion {
        /// The feed's name.
        source: String,
        /// From 1.
        number: u32,
    },
    /// The table's own directory, as in a bare or a Delta table.
    Whole,
}

impl Role {
    /// The directory that holds every feed.
    pub const FEEDS: &str = "parquet";

    /// The directory, from the table's root.
    pub fn directory(&self) -> String {
        match self {
            Self::Snapshot => "latest.parquet".into(),
            Self::History => "all.parquet".into(),
            Self::FeedVersion { source, number } => format!("{}/{source}_v{number}", Self::FEEDS),
            Self::Whole => String::new(),
        }
    }

    /// The role of the dataset that takes over when the columns change, if a new one does.
    pub fn successor(&self) -> Option<Self> {
        let Self::FeedVersion { source, number } = self else { return None };
        Some(Self::FeedVersion { source: source.clone(), number: number + 1 })
    }

    /// The number of a feed's version.
    pub fn version(&self) -> Option<u32> {
        if let Self::FeedVersion { number, .. } = self { Some(*number) } else { None }
    }

    /// Whether both are the same dataset, or versions of the same feed.
    pub fn is_like(&self, other: &Self) -> bool {
        discriminant(self) == discriminant(other)
    }
}

/// How a load may change the columns of a [`Dataset`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SchemaChange {
    /// Older files stay beside the new ones, so columns may only join.
    Extend,
    /// Columns keep their types while values fit them, and otherwise follow the input.
    Follow,
    /// The columns become those of the input.
    Replace,
}

/// How the rows of a [`Dataset`] find their partitions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Partitioning {
    /// Over the table's own column names.
    pub layout: Layout,
    /// The derived columns that the layout reads, so that later loads need not repeat them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub derived: Vec<SavedExpression>,
    /// The zone of date components.
    pub time_zone: Tz,
    /// Whether only the directories' shape is known. The next load says what fills them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_provisional: bool,
}

/// A derived column that a table remembers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SavedExpression {
    /// The column, as the user named it.
    pub column: String,
    /// Spark SQL.
    pub expression: String,
    /// Whether it replaces an input column of its name, which otherwise moves aside.
    pub replaces: bool,
}

impl Partitioning {
    /// A layout that reads no derived column.
    pub fn new(layout: Layout, time_zone: Tz) -> Self {
        Self { layout, derived: Vec::new(), time_zone, is_provisional: false }
    }
}

impl fmt::Display for Partitioning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.layout)?;
        for SavedExpression { column, expression, .. } in &self.derived {
            write!(f, ", where {column} = {expression}")?;
        }
        write!(f, " ({})", self.time_zone)
    }
}

/// The column whose own value names a segment's directories, as in `region=eu`.
pub fn key_column(segment: &Segment) -> Option<&str> {
    match (&segment.source, &segment.transform, &segment.key) {
        (Source::Field(name), Transform::Identity, Some(_)) => Some(name),
        _ => None,
    }
}

impl Dataset {
    /// A dataset with default settings.
    pub fn new(role: Role, partitioning: Partitioning, columns: Vec<Column>) -> Self {
        let column_names = ColumnNames::default();
        Self {
            role,
            partitioning,
            column_names,
            columns,
            reason: None,
            as_of: None,
            is_adopted: false,
        }
    }

    /// The layout of its files.
    pub fn layout(&self) -> &Layout {
        &self.partitioning.layout
    }

    /// Whether a column's values are directory names, so that the files leave it out.
    pub fn is_key(&self, column: &Column) -> bool {
        self.layout().segments().iter().any(|segment| key_column(segment) == Some(&column.name))
    }

    /// The columns that the files hold.
    pub fn stored_columns(&self) -> Vec<Column> {
        self.columns.iter().filter(|column| !self.is_key(column)).cloned().collect()
    }

    /// The column that a user means by a dotted name.
    pub fn column(&self, name: &str) -> Option<&Column> {
        let places = self.column_names.resolve(&self.columns, name)?;
        crate::naming::columns_along(&self.columns, &places).pop()
    }

    /// A path within the dataset, as a path from the table's root.
    pub fn path(&self, within: &str) -> String {
        join(&self.role.directory(), within)
    }

    /// The inverse of [`path`](Self::path).
    pub fn relative<'a>(&self, path: &'a str) -> Option<&'a str> {
        match self.role.directory().as_str() {
            "" => Some(path),
            directory => path.strip_prefix(directory)?.strip_prefix('/'),
        }
    }

    /// The partition of a file, given from the table's root, and its number if files have one.
    pub fn locate(&self, path: &str) -> Option<(PartitionPath, Option<u64>)> {
        self.layout().locate(self.relative(path)?)
    }
}
