//! What the log knows of a data file, so that planning need not open it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize, Serializer};

/// The size, shape and value ranges of a data file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FileFacts {
    /// Its size. Facts are ignored for a file that has another size by now.
    pub bytes: u64,
    /// Its rows.
    pub rows: u64,
    /// A fingerprint of its columns and their types: its schema version. It is empty if only
    /// another writer's statistics are known, and so are the three fields below.
    pub schema: String,
    /// The codec of its pages, unless none is compressed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub codec: Option<String>,
    /// The columns that it records being sorted by.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sorted_by: Vec<String>,
    /// Which readers get its values right.
    pub portability: Portability,
    /// The ranges of up to 32 columns outside lists and maps, by their dotted names.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub columns: BTreeMap<String, ColumnFacts>,
}

/// Which readers get a file's values right.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Portability {
    /// All of them.
    #[default]
    Everywhere,
    /// Those that know the encodings of Parquet version 2.
    Version2,
    /// Not all deployed readers do, even among those.
    Misread,
}

/// The range of one column within a file. Whatever is `None` is unknown.
///
/// Bounds are text that casts to the column's type. They leave out nulls, and floats that include
/// a NaN have none. The bounds of text are cut to 32 bytes, so they enclose the values and need not
/// be among them.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "Compact")]
pub struct ColumnFacts {
    /// No value is less.
    pub min: Option<String>,
    /// No value is greater.
    pub max: Option<String>,
    /// The number of nulls.
    pub nulls: Option<u64>,
}

/// An array takes half the room of an object, and the log holds many.
type Compact = (Option<String>, Option<String>, Option<u64>);

impl From<Compact> for ColumnFacts {
    fn from((min, max, nulls): Compact) -> Self {
        Self { min, max, nulls }
    }
}

impl Serialize for ColumnFacts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.min, &self.max, self.nulls).serialize(serializer)
    }
}
